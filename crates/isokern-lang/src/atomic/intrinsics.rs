//! The IR of atomics and fences.

use isokern_ir::{
    self as ir, AtomicOp, Binary, Cast, Compare, FaultKind, Op, Order, Shown, Type, Unary,
};

use super::{Ordering, Scope};
use crate::lower::{Flow, Kind, Lowering, Place, Ty, Val};

#[derive(Clone, Copy)]
pub(super) enum Update {
    Plain(AtomicOp),
    /// For signed, unsigned and floating-point values.
    ByKind([AtomicOp; 3]),
    Subtract,
}

/// The address, the type of the value, the operands, and the order and scope.
struct Access {
    pointer: ir::Value,
    ty: Shown,
    operands: Vec<ir::Value>,
    synchronisation: [ir::Value; 2],
}

fn access(lowering: &mut Lowering, arguments: &[Place]) -> Flow<Access> {
    let atomic = lowering.peel(arguments[0].clone())?;
    let values = arguments[1..].iter().map(|argument| Ok(lowering.read(argument)?.parts[0]));
    let values = values.collect::<Flow<Vec<_>>>()?;
    match (lowering.part(&atomic, 0)?, &values[..]) {
        (Place::Memory(Ty::Scalar(ty), pointer), &[ref operands @ .., order, scope]) => {
            Ok(Access { pointer, ty, operands: operands.into(), synchronisation: [order, scope] })
        }
        _ => lowering.error("an atomic must be in a buffer or in shared memory"),
    }
}

pub(super) fn update(lowering: &mut Lowering, arguments: &[Place], update: Update) -> Flow<Val> {
    let mut access = access(lowering, arguments)?;
    let op = match (update, access.ty) {
        (Update::Plain(op), _)
        | (Update::ByKind([op, _, _]), Shown::Signed(_))
        | (Update::ByKind([_, _, op]), Shown::Float(_))
        | (Update::ByKind([_, op, _]), _) => op,
        (Update::Subtract, Shown::Float(_)) => {
            access.operands[0] = lowering.unary(Unary::FNeg, access.operands[0]);
            AtomicOp::FAdd
        }
        (Update::Subtract, ty) => {
            let zero = lowering.bits(ty.ty(), 0);
            access.operands[0] = lowering.binary(Binary::Sub, zero, access.operands[0]);
            AtomicOp::Add
        }
    };
    emit(lowering, op, &access)
}

pub(super) fn compare_exchange(lowering: &mut Lowering, arguments: &[Place]) -> Flow<Val> {
    let mut access = access(lowering, arguments)?;
    let (ty, bits) = (access.ty, access.ty.ty().as_int());
    let is_float = ty.ty().is_float();
    if is_float {
        access
            .operands
            .iter_mut()
            .for_each(|value| *value = lowering.cast(Cast::Bits, *value, bits));
        access.ty = Shown::Unsigned(bits);
    }
    let mut old = emit(lowering, AtomicOp::CompareExchange, &access)?.parts[0];
    let exchanged = lowering.compare(Compare::Eq, old, access.operands[0]);
    if is_float {
        old = lowering.cast(Cast::Bits, old, ty.ty());
    }
    lowering.record(Kind::Tuple, vec![Val::new(Ty::Scalar(ty), &[old]), Val::bool(exchanged)])
}

fn emit(lowering: &mut Lowering, op: AtomicOp, access: &Access) -> Flow<Val> {
    let (name, forbidden, result): (_, &[_], _) = match op {
        AtomicOp::Load => ("load", &[Order::Release, Order::AcqRel], Ty::Scalar(access.ty)),
        AtomicOp::Store => ("store", &[Order::Acquire, Order::AcqRel], Ty::unit()),
        _ => ("update", &[], Ty::Scalar(access.ty)),
    };
    let operands = [&[access.pointer][..], &access.operands].concat();
    synchronised(lowering, access.synchronisation, name, forbidden, |lowering, order, scope| {
        let op = Op::Atomic(ir::Atomic::new(op, order, scope));
        let parts = lowering.builder().nest(op, &operands, Vec::new(), &result.registers());
        Val::new(result.clone(), &parts)
    })
}

pub(super) fn lower_fence(lowering: &mut Lowering, arguments: &[Place]) -> Flow<Val> {
    let chosen = [lowering.read(&arguments[0])?.parts[0], lowering.read(&arguments[1])?.parts[0]];
    synchronised(lowering, chosen, "fence", &[Order::Relaxed], |lowering, order, scope| {
        lowering.builder().effect(Op::Fence(order, scope), &[]);
        Val::unit()
    })
}

/// The IR fixes an order and a scope in each instruction. If they are not constants here, as in a
/// function that takes them, this branches on them, and inlining usually leaves one branch.
fn synchronised(
    lowering: &mut Lowering,
    [order, scope]: [ir::Value; 2],
    name: &str,
    forbidden: &[Order],
    emit: impl Fn(&mut Lowering, Order, ir::Scope) -> Val,
) -> Flow<Val> {
    let mut orders = vec![
        (Ordering::Relaxed as u64, Order::Relaxed),
        (Ordering::Acquire as u64, Order::Acquire),
        (Ordering::Release as u64, Order::Release),
        (Ordering::AcqRel as u64, Order::AcqRel),
        (Ordering::SeqCst as u64, Order::SeqCst),
    ];
    let scopes = [
        (Scope::SubGroup as u64, ir::Scope::SubGroup),
        (Scope::Group as u64, ir::Scope::Group),
        (Scope::Device as u64, ir::Scope::Device),
        (Scope::System as u64, ir::Scope::System),
    ];
    for (number, wrong) in orders.extract_if(.., |(_, order)| forbidden.contains(order)) {
        let message = format!("a {name} cannot have the order `{wrong:?}`");
        if lowering.known(order) == Some(number) {
            return lowering.error(message);
        }
        let number = lowering.bits(Type::I32, number);
        let is_allowed = lowering.compare(Compare::Ne, order, number);
        lowering.check(is_allowed, FaultKind::Assertion, &message, &[]);
    }
    choose(lowering, order, &orders, &|lowering, order| {
        choose(lowering, scope, &scopes, &|lowering, scope| Ok(emit(lowering, order, scope)))
    })
}

/// Lowers the case whose number the value is, or else the last.
fn choose<T: Copy>(
    lowering: &mut Lowering,
    value: ir::Value,
    cases: &[(u64, T)],
    lower: &dyn Fn(&mut Lowering, T) -> Flow<Val>,
) -> Flow<Val> {
    let (number, case) = cases[0];
    let number = lowering.bits(Type::I32, number);
    let is_it = if cases.len() == 1 {
        lowering.constant(true)
    } else {
        lowering.compare(Compare::Eq, value, number)
    };
    let side = |lowering: &mut Lowering, is_it| match is_it {
        true => lower(lowering, case),
        false => choose(lowering, value, &cases[1..], lower),
    };
    match lowering.known(is_it) {
        Some(is_it) => side(lowering, is_it != 0),
        None => lowering.branch(is_it, side),
    }
}
