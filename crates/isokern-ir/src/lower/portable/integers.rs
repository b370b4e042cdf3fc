//! Keeps from integer instructions the inputs that targets leave undefined, and builds the
//! instructions that they lack.

use super::Features;
use crate::code::{V, expand};
use crate::{Binary, Cast, Function, Op, Type, Unary};

pub(super) fn lower_integers(function: &mut Function, features: &Features) {
    expand(function, |code, inst, args| {
        let to = code.get(*inst.results.first()?).ty();
        match (inst.op, args) {
            (Op::Unary(op), &[value]) => unary(op, value),
            (Op::Binary(op), &[left, right]) => binary(op, left, right, features),
            (Op::Cast(Cast::ZeroExtend), &[truth]) if truth.ty() == Type::Bool => {
                Some(truth.select(code.constant(to, 1), code.constant(to, 0)))
            }
            (Op::Cast(op @ (Cast::FloatToSigned | Cast::FloatToUnsigned)), &[value]) => {
                Some(saturating(op, value, to))
            }
            _ => None,
        }
    });
}

fn halves(value: V<'_>) -> [V<'_>; 2] {
    let high = value.known().map_or_else(|| value >> 32, |known| value.like(known.bits() >> 32));
    [value.to(Type::I32), high.to(Type::I32)]
}

fn wide_product<'c>(left: V<'c>, right: V<'c>) -> V<'c> {
    left.to(Type::I64) * right.to(Type::I64)
}

fn unary(op: Unary, value: V<'_>) -> Option<V<'_>> {
    let each_half = || halves(value).map(|half| half.unary(op).to(Type::I64));
    Some(match (op, value.ty()) {
        (Unary::TrailingZeros, _) => {
            let below = !value & (value - 1);
            unary(Unary::CountOnes, below).unwrap_or_else(|| below.unary(Unary::CountOnes))
        }
        (Unary::CountOnes | Unary::LeadingZeros | Unary::ReverseBits, Type::I64) => {
            let [low, high] = each_half();
            match op {
                Unary::CountOnes => low + high,
                Unary::LeadingZeros => high.unless(high.eq(32), low + 32),
                _ => low << 32 | high,
            }
        }
        _ => return None,
    })
}

fn binary<'c>(op: Binary, left: V<'c>, right: V<'c>, features: &Features) -> Option<V<'c>> {
    let (ty, known) = (left.ty(), right.known());
    let top = u64::from(ty.bits() - 1);
    let is_plain_divisor = known.is_some_and(|known| !matches!(known.signed(), 0 | -1));
    Some(match op {
        Binary::Shl | Binary::SShr | Binary::UShr => match known {
            Some(count) => left.binary(op, count.bits() & top),
            None => left.binary(op, right & top),
        },
        Binary::SDiv | Binary::UDiv | Binary::URem if is_plain_divisor => return None,
        Binary::UDiv | Binary::URem => {
            let by_zero = right.eq(0);
            let result = left.binary(op, right.unless(by_zero, 1));
            result.unless(by_zero, if op == Binary::URem { left } else { left.like(0) })
        }
        // Dividing by 0 or by -1 gives the product.
        Binary::SDiv => {
            let is_special = (right + 1).lt(2);
            left.binary(op, right.unless(is_special, 1)).unless(is_special, -left & right)
        }
        Binary::SRem => {
            let quotient = binary(Binary::SDiv, left, right, features);
            left - quotient.unwrap_or_else(|| left.binary(Binary::SDiv, right)) * right
        }
        Binary::UMulHigh => high_product(left, right),
        Binary::SMulHigh => {
            let if_negative = |sign: V<'c>, value| sign.binary(Binary::SShr, top) & value;
            high_product(left, right) - if_negative(left, right) - if_negative(right, left)
        }
        Binary::Mul if ty == Type::I64 && features.multiply_in_halves => {
            known.or(left.known()).filter(|factor| !factor.bits().is_power_of_two())?;
            let ([a_low, a_high], [b_low, b_high]) = (halves(left), halves(right));
            wide_product(a_low, b_low) + ((a_high * b_low + a_low * b_high).to(Type::I64) << 32)
        }
        _ => return None,
    })
}

fn high_product<'c>(left: V<'c>, right: V<'c>) -> V<'c> {
    if left.ty() == Type::I32 {
        return (wide_product(left, right) >> 32).to(Type::I32);
    }
    let ([a_low, a_high], [b_low, b_high]) = (halves(left), halves(right));
    let first = wide_product(a_high, b_low) + (wide_product(a_low, b_low) >> 32);
    let second = wide_product(a_low, b_high) + (first & 0xffff_ffff);
    wide_product(a_high, b_high) + (first >> 32) + (second >> 32)
}

fn saturating(op: Cast, value: V<'_>, to: Type) -> V<'_> {
    let signed = op == Cast::FloatToSigned;
    let most = to.mask() >> u32::from(signed);
    let end = 2f64.powi(most.count_ones() as i32);
    let start = if signed { -end } else { 0.0 };
    let inside = (value.gt(start) & value.lt(end)).select(value, value.like(0.0));
    let result = inside.cast(op, to).unless(value.ge(end), most);
    if signed { result.unless(value.le(start), !most) } else { result }
}
