//! Atomic accesses.

use isokern_ir::{Atomic, AtomicOp, Binary, Compare, ExitKind, Op, Order, Type, Unary, Value};

use super::function::Translator;
use crate::Result;
use crate::llvm::{Instruction, Synchronisation};

impl<'a> Translator<'_, '_, 'a> {
    pub(super) fn atomic(
        &mut self,
        instruction: &Instruction<'a>,
        operation: &str,
        (order, scope): Synchronisation,
    ) -> Result<Vec<Value>> {
        let ty = instruction.operands.get(1).map_or(&instruction.ty, |value| &value.ty).scalar()?;
        if ty.bytes() < 4 {
            Err("atomic operations on fewer than 4 bytes are not supported in device code")?;
        }
        let held = if ty == Type::Ptr { Type::I64 } else { ty };
        let mut args = vec![self.value(&instruction.operands[0])?];
        for operand in &instruction.operands[1..] {
            let value = self.value(operand)?;
            args.push(if ty == Type::Ptr { self.bits_of(value) } else { value });
        }
        let op = match operation {
            "access" if args.len() == 1 => AtomicOp::Load,
            "access" => {
                self.builder.effect(Op::Atomic(Atomic::new(AtomicOp::Store, order, scope)), &args);
                return Ok(Vec::new());
            }
            "xchg" => AtomicOp::Swap,
            "cmpxchg" => AtomicOp::CompareExchange,
            "add" => AtomicOp::Add,
            "sub" => {
                let zero = self.constant(held, 0);
                args[1] = self.builder.binary(Binary::Sub, zero, args[1]);
                AtomicOp::Add
            }
            "and" => AtomicOp::And,
            "or" => AtomicOp::Or,
            "xor" => AtomicOp::Xor,
            "min" => AtomicOp::SMin,
            "max" => AtomicOp::SMax,
            "umin" => AtomicOp::UMin,
            "umax" => AtomicOp::UMax,
            "fadd" => AtomicOp::FAdd,
            "fsub" => {
                args[1] = self.builder.unary(Unary::FNeg, args[1]);
                AtomicOp::FAdd
            }
            "fmin" => AtomicOp::FMin,
            "fmax" => AtomicOp::FMax,
            "nand" => return Ok(vec![self.nand([args[0], args[1]], (order, scope))]),
            _ => Err(format!("the atomic operation `{operation}` is not supported"))?,
        };
        let old = self.builder.value(Op::Atomic(Atomic::new(op, order, scope)), &args, held);
        let mut results = vec![if ty == Type::Ptr { self.reinterpret(old, ty) } else { old }];
        if op == AtomicOp::CompareExchange {
            results.push(self.builder.compare(Compare::Eq, old, args[1]));
        }
        Ok(results)
    }

    fn nand(&mut self, [pointer, operand]: [Value; 2], (order, scope): Synchronisation) -> Value {
        let builder = &mut self.builder;
        let (ty, label) = (builder.ty(operand), builder.new_label());
        let load = Atomic::new(AtomicOp::Load, Order::Relaxed, scope);
        let first = builder.value(Op::Atomic(load), &[pointer], ty);
        let expected = builder.open(&[ty])[0];
        let both = builder.binary(Binary::And, expected, operand);
        let new = builder.unary(Unary::Not, both);
        let exchange = Atomic::new(AtomicOp::CompareExchange, order, scope);
        let old = builder.value(Op::Atomic(exchange), &[pointer, expected, new], ty);
        let is_done = builder.compare(Compare::Eq, old, expected);
        builder.exit_if(is_done, ExitKind::Break(label), &[old]);
        let body = builder.close(ExitKind::Continue(label), &[old]);
        builder.nest(Op::Loop(label), &[first], vec![body], &[ty])[0]
    }
}
