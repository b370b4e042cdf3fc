//! The types that each operation takes and gives.

use super::{Checked, Types, check_alignment, check_types, require, types_of};
use crate::Type::{Bool, F32, F64, I16, I32, I64, Ptr};
use crate::field::{Access, Action, MAX_AXES, Role};
use crate::{Atomic, AtomicOp, Binary, Cast, Compare, Module, Op, Order, Type, Unary};

pub(super) fn check(module: &Module, op: Op, args: &[Type], results: &[Type]) -> Checked {
    let is = |takes: &[Type], gives: &[Type]| {
        check_types("its arguments", args, takes)?;
        check_types("its results", results, gives)
    };
    let arg = |index: usize| args.get(index).copied().ok_or("it has too few arguments");
    let result = || results.first().copied().ok_or("it has no result");
    match op {
        Op::Const(constant) => {
            require(constant.ty() != Ptr || constant.bits() == 0, "a constant pointer is null")?;
            is(&[], &[constant.ty()])
        }
        Op::Undefined => is(&[], &[result()?]),
        Op::Builtin(_) => is(&[], &[I64]),
        Op::Unary(op) => {
            let ty = suited(arg(0)?, |ty| unary_takes(op, ty))?;
            is(&[ty], &[ty])
        }
        Op::Binary(op) => {
            let logical = matches!(op, Binary::And | Binary::Or | Binary::Xor);
            let ty = suited(arg(0)?, |ty| is_operand(ty, op.is_float(), logical))?;
            is(&[ty, ty], &[ty])
        }
        Op::Compare(op) => {
            let logical = matches!(op, Compare::Eq | Compare::Ne);
            let ty = suited(arg(0)?, |ty| is_operand(ty, op.is_float(), logical))?;
            is(&[ty, ty], &[Bool])
        }
        Op::Cast(op) => {
            let (from, to) = (arg(0)?, result()?);
            if !converts(op, from, to) {
                return Err(format!("it does not convert {from} to {to}"));
            }
            is(&[from], &[to])
        }
        Op::Fma => {
            let ty = suited(arg(0)?, Type::is_float)?;
            is(&[ty, ty, ty], &[ty])
        }
        Op::Select => is(&[Bool, arg(1)?, arg(1)?], &[arg(1)?]),
        Op::Offset => is(&[Ptr, I64], &[Ptr]),
        Op::Private(layout) | Op::Shared(layout) => {
            check_alignment(layout.align)?;
            is(&[], &[Ptr])
        }
        Op::LaunchShared => is(&[], &[Ptr]),
        Op::Data(id) => {
            require((id.0 as usize) < module.data.len(), "its data does not exist")?;
            is(&[], &[Ptr])
        }
        Op::Global { id, writable } => {
            let global = module.globals.get(id.0 as usize).ok_or("its global does not exist")?;
            require(!(writable && global.constant), "a constant cannot be written")?;
            is(&[], &[Ptr])
        }
        Op::Load { .. } => is(&[Ptr], &[suited(result()?, |ty| ty != Bool)?]),
        Op::Store { .. } => is(&[Ptr, suited(arg(1)?, |ty| ty != Bool)?], &[]),
        Op::Atomic(atomic) => {
            require(order_suits(atomic), "it cannot have that order")?;
            let ty = if atomic.op == AtomicOp::Load { result()? } else { arg(1)? };
            let ty = suited(ty, |ty| atomic_takes(atomic.op, ty))?;
            match atomic.op {
                AtomicOp::Load => is(&[Ptr], &[ty]),
                AtomicOp::Store => is(&[Ptr, ty], &[]),
                AtomicOp::CompareExchange => is(&[Ptr, ty, ty], &[ty]),
                _ => is(&[Ptr, ty], &[ty]),
            }
        }
        Op::Fence(order, _) => {
            require(order != Order::Relaxed, "a fence cannot be relaxed")?;
            is(&[], &[])
        }
        Op::Barrier => is(&[], &[]),
        Op::SubGroupBarrier => is(&[I32], &[]),
        Op::Ballot => is(&[I32, Bool], &[I32]),
        Op::Shuffle => {
            let ty = suited(arg(1)?, |ty| ty.is_int() || ty.is_float())?;
            is(&[I32, ty, I32], &[ty])
        }
        Op::Check(id) | Op::Print(id) => {
            let message = module.messages.get(id.0 as usize).ok_or("its message does not exist")?;
            let checks = matches!(op, Op::Check(_));
            require(message.fault.is_some() == checks, "checks, and only they, report faults")?;
            let condition = checks.then_some(Bool).into_iter();
            is(&condition.chain(message.value_types()).collect::<Types>(), &[])
        }
        Op::Field(access) => {
            let (takes, gives) = field_signature(access, args)?;
            is(&takes, &gives)
        }
        Op::Touch(role, id) => {
            let message = module.messages.get(id.0 as usize).ok_or("its message does not exist")?;
            let pointer = (role == Role::Names).then_some(Ptr).into_iter();
            is(&pointer.chain(message.value_types()).collect::<Types>(), &[])
        }
        Op::Faulted => is(&[], &[Bool]),
        Op::Call(id) => {
            let callee = module.functions.get(id.0 as usize).ok_or("its callee does not exist")?;
            let is_kernel = module.kernels.iter().any(|kernel| kernel.function == id);
            require(!is_kernel, "a kernel cannot be called")?;
            is(&types_of(callee, &callee.body.params)?, &callee.results)
        }
        Op::If => is(&[Bool], results),
        Op::Block(_) => is(&[], results),
        Op::Loop(_) => Ok(()),
    }
}

fn field_signature(access: Access, args: &[Type]) -> Checked<(Types, Types)> {
    let Access { action, axes, bytes } = access;
    require((1..=MAX_AXES).contains(&axes.into()), "a field has 1 to 4 axes")?;
    require(action.is_typed() == (bytes > 0), "uses of values, and only they, have a size")?;
    let cell = Types::from_elem(I32, axes.into());
    let mut takes = Types::from_elem(I32, if action.takes_cell() { 1 + cell.len() } else { 1 });
    if action == Action::Add {
        let numbers = args.get(takes.len()..).unwrap_or_default();
        let is_whole = numbers.iter().map(|ty| ty.bytes()).sum::<u64>() == u64::from(bytes);
        let are_atomic = numbers.iter().all(|ty| matches!(ty, I32 | I64 | F32 | F64));
        require(
            is_whole && are_atomic,
            "it should add a whole element, in numbers of 32 or 64 bits",
        )?;
        takes.extend_from_slice(numbers);
    }
    let gives = match action {
        Action::Read | Action::Write => &[Ptr][..],
        Action::IsActive => &[Bool],
        Action::Append | Action::Length => &[I32],
        Action::Position => &[I64],
        Action::Cell | Action::Origin | Action::Extent => &cell,
        _ => &[],
    };
    Ok((takes, gives.into()))
}

fn suited(ty: Type, takes: impl Fn(Type) -> bool) -> Checked<Type> {
    if takes(ty) { Ok(ty) } else { Err(format!("it does not work on {ty}")) }
}

fn is_operand(ty: Type, float: bool, logical: bool) -> bool {
    if float { ty.is_float() } else { ty.is_int() || (logical && ty == Bool) }
}

fn unary_takes(op: Unary, ty: Type) -> bool {
    use Unary::*;
    let float = matches!(op, FNeg | FAbs | Sqrt | Floor | Ceil | Trunc | RoundEven);
    is_operand(ty, float, op == Not)
}

fn converts(op: Cast, from: Type, to: Type) -> bool {
    let (widens, ints) = (from.bits() < to.bits(), from.is_int() && to.is_int());
    let (to_float, to_int) = (from.is_int() && to.is_float(), from.is_float() && to.is_int());
    match op {
        Cast::Truncate => ints && from.bits() > to.bits(),
        Cast::ZeroExtend => (ints && widens) || (from == Bool && to.is_int()),
        Cast::SignExtend => ints && widens,
        Cast::SignedToFloat | Cast::UnsignedToFloat => to_float,
        Cast::FloatToSigned | Cast::FloatToUnsigned => to_int,
        Cast::FloatResize => matches!((from, to), (F32, F64) | (F64, F32)),
        Cast::HalfToFloat => (from, to) == (I16, F32),
        Cast::FloatToHalf => (from, to) == (F32, I16),
        Cast::Bits => (to_float || to_int) && from.bits() == to.bits(),
        Cast::PtrToInt => (from, to) == (Ptr, I64),
        Cast::IntToPtr => (from, to) == (I64, Ptr),
    }
}

fn atomic_takes(op: AtomicOp, ty: Type) -> bool {
    let int = matches!(ty, I32 | I64);
    match op {
        AtomicOp::Load | AtomicOp::Store | AtomicOp::Swap => int || ty.is_float(),
        AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax => ty.is_float(),
        _ => int,
    }
}

fn order_suits(atomic: Atomic) -> bool {
    !matches!(
        (atomic.op, atomic.order),
        (AtomicOp::Load, Order::Release | Order::AcqRel)
            | (AtomicOp::Store, Order::Acquire | Order::AcqRel)
    )
}
