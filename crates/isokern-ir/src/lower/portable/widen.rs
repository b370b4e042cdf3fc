//! Keeps integers of 8 and 16 bits in the low bits of `I32`s, with zeros above them.

use crate::code::{V, rebuild};
use crate::{Binary, Cast, Compare, Function, Inst, Op, Type, Unary, Value};

fn is_narrow(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16)
}

pub(super) fn widen(function: &mut Function, zero: Option<Value>) {
    let types = function.types.clone();
    function.types.iter_mut().filter(|ty| is_narrow(**ty)).for_each(|ty| *ty = Type::I32);
    rebuild(function, |code, body| {
        code.rewrite(body, &mut |inst| {
            let last = inst.args.last().map(|arg| types[arg.index()]);
            let result = inst.results.first().map(|result| types[result.index()]);
            let args = code.all(&inst.args);
            let value = match (inst.op, last, result) {
                _ if ![last, result].into_iter().flatten().any(is_narrow) => None,
                (Op::Const(constant), ..) => Some(code.constant(Type::I32, constant.bits())),
                (Op::Undefined, ..) => Some(code.constant(Type::I32, 0)),
                (Op::Load { .. }, _, Some(ty)) => {
                    Some(code.value(inst.op, &args, ty).to(Type::I32))
                }
                (Op::Store { .. }, Some(ty), _) => {
                    return code.effect(inst.op, &[args[0], args[1].cast(Cast::Truncate, ty)]);
                }
                (Op::Cast(op), Some(from), Some(to)) => Some(cast(op, args[0], from, to, zero)),
                (_, Some(ty), _) => arithmetic(&inst, &args, ty, zero),
                _ => None,
            };
            match value {
                Some(value) => code.replace(inst.results[0], value),
                None => code.keep(inst),
            }
        })
    });
}

fn with_sign(value: V<'_>, ty: Type, zero: Option<Value>) -> V<'_> {
    let unused = u64::from(32 - ty.bits());
    (value << unused).hidden(zero).binary(Binary::SShr, unused)
}

/// `None` where the same instruction is right.
fn arithmetic<'c>(inst: &Inst, args: &[V<'c>], ty: Type, zero: Option<Value>) -> Option<V<'c>> {
    let (width, mask, a) = (u64::from(ty.bits()), ty.mask(), args[0]);
    let signed = |at: usize| with_sign(args[at], ty, zero);
    let count = || args[1] & (width - 1);
    Some(match inst.op {
        Op::Unary(Unary::Not) => a ^ mask,
        Op::Unary(op @ Unary::LeadingZeros) => a.unary(op) - (32 - width),
        Op::Unary(op @ Unary::TrailingZeros) => (a | (1 << width)).unary(op),
        Op::Unary(op @ Unary::ReverseBits) => a.unary(op) >> (32 - width),
        Op::Compare(op @ (Compare::SLt | Compare::SLe)) => signed(0).compare(op, signed(1)),
        Op::Binary(op) => match op {
            Binary::Add | Binary::Sub | Binary::Mul => a.binary(op, args[1]) & mask,
            Binary::UMulHigh => (a * args[1]) >> width,
            Binary::SMulHigh => ((signed(0) * signed(1)) >> width) & mask,
            Binary::SDiv | Binary::SRem | Binary::SMin | Binary::SMax => {
                signed(0).binary(op, signed(1)) & mask
            }
            Binary::Shl => (a << count()) & mask,
            Binary::SShr => signed(0).binary(op, count()) & mask,
            Binary::UShr => a >> count(),
            _ => return None,
        },
        _ => return None,
    })
}

fn cast(op: Cast, value: V<'_>, from: Type, to: Type, zero: Option<Value>) -> V<'_> {
    let most = to.mask();
    match op {
        Cast::Truncate => value.to(Type::I32) & most,
        Cast::ZeroExtend => value.to(to.max(Type::I32)),
        Cast::SignExtend if to == Type::I64 => with_sign(value, from, zero).cast(op, to),
        Cast::SignExtend => with_sign(value, from, zero) & most,
        Cast::SignedToFloat => with_sign(value, from, zero).cast(op, to),
        Cast::FloatToUnsigned => value.cast(op, Type::I32).binary(Binary::UMin, most),
        Cast::FloatToSigned => {
            let below = value.cast(op, Type::I32).binary(Binary::SMin, most >> 1);
            below.binary(Binary::SMax, !(most >> 1)) & most
        }
        _ => value.cast(op, to),
    }
}
