//! Builds the float atomics that a device lacks, or gets wrong, from compare-exchange.

use super::rewrite;
use crate::{
    Atomic, AtomicOp, Builder, Cast, Compare, ExitKind, Function, Inst, Op, Order, Type, Unary,
    Value,
};

/// What a device does with one float atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    Exact,
    /// An `F32` addition that treats subnormal operands and results as zero.
    FlushesSubnormals,
    Missing,
}

/// Flushing cannot change a sum with an addend of at least this size, 2^-100: a subnormal is less
/// than a quarter of the addend's last place, and what cancellation leaves is zero or normal.
const LEAST_SAFE_ADDEND: f32 = f32::from_bits((127 - 100) << 23);

/// Makes every `FAdd`, `FMin` and `FMax` atomic exact. `support` is given the operation, the type
/// and the pointer.
pub fn expand_float_atomics(
    function: &mut Function,
    support: impl Fn(AtomicOp, Type, Value) -> Support,
) {
    let body = function.body.take();
    let mut b = Builder::new(function);
    b.function().body = rewrite(&mut b, body, &mut |b, inst| {
        let Op::Atomic(atomic) = inst.op else { return b.push(inst) };
        if !atomic.op.combiner().is_some_and(|op| op.is_float()) {
            return b.push(inst);
        }
        let (pointer, operand) = (inst.args[0], inst.args[1]);
        let ty = b.ty(operand);
        match support(atomic.op, ty, pointer) {
            Support::Exact => b.push(inst),
            Support::Missing => {
                let bits = exchange_loop(b, atomic, pointer, operand);
                b.push(Inst::new(Op::Cast(Cast::Bits), &[bits], &inst.results, inst.location));
            }
            Support::FlushesSubnormals => {
                let (size, least) = (b.unary(Unary::FAbs, operand), b.constant(LEAST_SAFE_ADDEND));
                let tiny = b.compare(Compare::FLt, size, least);
                b.open(&[]);
                let bits = exchange_loop(b, atomic, pointer, operand);
                let old = b.cast(Cast::Bits, bits, ty);
                let exact = b.close(ExitKind::Yield, &[old]);
                b.open(&[]);
                let old = b.value(inst.op, &inst.args, ty);
                let regions = vec![exact, b.close(ExitKind::Yield, &[old])];
                b.push(Inst { op: Op::If, args: [tiny][..].into(), regions, ..inst });
            }
        }
    });
}

/// Gives the bits of the old value.
fn exchange_loop(
    b: &mut Builder<&mut Function>,
    atomic: Atomic,
    pointer: Value,
    operand: Value,
) -> Value {
    let (float, int) = (b.ty(operand), b.ty(operand).as_int());
    let load = Atomic { op: AtomicOp::Load, order: Order::Relaxed, ..atomic };
    let first = b.value(Op::Atomic(load), &[pointer], int);

    let retry = b.new_label();
    let expected = b.open(&[int])[0];
    let old = b.cast(Cast::Bits, expected, float);
    let new = b.binary(atomic.op.combiner().expect("a float atomic combines"), old, operand);
    let new = b.cast(Cast::Bits, new, int);
    if atomic.order == Order::Relaxed {
        // Most minima, maxima and additions of zero change nothing, and need not contend.
        let unchanged = b.compare(Compare::Eq, new, expected);
        b.exit_if(unchanged, ExitKind::Break(retry), &[expected]);
    }
    let exchange = Atomic { op: AtomicOp::CompareExchange, ..atomic };
    let found = b.value(Op::Atomic(exchange), &[pointer, expected, new], int);
    let exchanged = b.compare(Compare::Eq, found, expected);
    b.exit_if(exchanged, ExitKind::Break(retry), &[found]);
    let body = b.close(ExitKind::Continue(retry), &[found]);
    b.nest(Op::Loop(retry), &[first], vec![body], &[int])[0]
}
