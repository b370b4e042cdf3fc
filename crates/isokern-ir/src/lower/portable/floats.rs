//! Gives float operations their exact results on hardware that comes only close.

use rustc_hash::FxHashSet;

use super::Features;
use super::soft_float::{self, Format};
use crate::code::{V, expand};
use crate::{Binary, Cast, Function, Op, Type, Unary, Value};

/// More than the relative error of a reciprocal and of a reciprocal root, with a few roundings.
const SLACK: f64 = 1.0 / (1 << 18) as f64;

pub(super) fn lower_floats(
    function: &mut Function,
    features: &Features,
    fast_math: bool,
    zero: Option<Value>,
) {
    let seen = seen_as_bits(function);
    expand(function, |code, inst, args| {
        let result = *inst.results.first()?;
        let ty = code.get(result).ty();
        let float = features.of(ty);
        let sign = || code.constant(ty.as_int(), 1 << (ty.bits() - 1)).hidden(zero);
        Some(match (inst.op, args) {
            (Op::Unary(Unary::FNeg), &[x]) if seen.contains(&result) => (x.bits() ^ sign()).to(ty),
            (Op::Unary(Unary::FAbs), &[x]) if seen.contains(&result) => (x.bits() & !sign()).to(ty),
            (Op::Binary(Binary::CopySign), &[a, b]) => {
                (a.bits() & !sign() | b.bits() & sign()).to(ty)
            }
            (Op::Binary(Binary::FMin), &[a, b]) => (precedes(a, b) | b.ne(b)).select(a, b),
            (Op::Binary(Binary::FMax), &[a, b]) => (precedes(b, a) | b.ne(b)).select(a, b),
            (Op::Cast(Cast::HalfToFloat), &[half]) => from_half(half),
            (Op::Cast(Cast::FloatToHalf), &[x]) => to_half(x),
            // NVIDIA's OpenCL compiler folds a NaN whose payload is all in the low bits to an infinity.
            (Op::Cast(Cast::FloatResize), &[x]) if ty == Type::F32 && zero.is_some() => {
                x.cast(Cast::FloatResize, ty).unless(x.ne(x), f64::NAN)
            }
            (
                Op::Unary(op @ (Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::RoundEven)),
                &[x],
            ) if !float.exact_rounding => to_whole(op, x),
            (Op::Fma, _) if float.fused => return None,
            (Op::Fma, &[a, b, c]) if ty == Type::F32 && features.double.is_some() => {
                fma_in_double(a, b, c)
            }
            (Op::Fma, &[a, b, c]) => soft_float::fma(a, b, c),
            _ if fast_math => return None,
            (Op::Binary(Binary::FDiv), &[a, b]) if !float.exact_division => {
                if float.fused {
                    divide(a, b)
                } else {
                    soft_float::divide(a, b)
                }
            }
            (Op::Unary(Unary::Sqrt), &[x]) if !float.exact_root => {
                if float.fused {
                    root(x)
                } else {
                    soft_float::root(x)
                }
            }
            _ => return None,
        })
    });
}

/// The values that go anywhere but into arithmetic. Hardware negates by an addition, which may
/// change a NaN or flush a subnormal, and only arithmetic hides that.
fn seen_as_bits(function: &Function) -> FxHashSet<Value> {
    let mut seen = FxHashSet::default();
    function.body.walk(&mut |inst| match inst.op {
        Op::Binary(Binary::FAdd | Binary::FSub | Binary::FMul) | Op::Compare(_) | Op::Fma => {}
        _ => seen.extend(&inst.args),
    });
    function.body.for_each_exit(&mut |exit| seen.extend(&exit.args));
    seen
}

/// Whether `a` will do as the lesser, with -0 below +0.
fn precedes<'c>(a: V<'c>, b: V<'c>) -> V<'c> {
    a.lt(b) | (a.eq(b) & a.bits().is_negative())
}

fn to_whole(op: Unary, x: V<'_>) -> V<'_> {
    let (Format { fraction, bias, .. }, bits) = (Format::of(x.ty()), x.bits());
    let sign = bits & 1 << (x.ty().bits() - 1);
    let exponent = (bits ^ sign) >> fraction;
    let places = exponent.like(bias + fraction) - exponent.binary(Binary::UMin, bias + fraction);
    let cut = (bits >> places << places).unless(exponent.lt(bias), sign);
    let (toward_zero, one) = (cut.to(x.ty()), (sign | bias << fraction).to(x.ty()));
    let is_further = match op {
        Unary::Floor => x.lt(toward_zero),
        Unary::Ceil => x.gt(toward_zero),
        Unary::RoundEven => {
            // The bit of the units. For 1 it is the exponent's lowest, which is set too.
            let is_odd = (cut >> places & 1).ne(0);
            let rest = (x - toward_zero).unary(Unary::FAbs);
            rest.gt(0.5) | rest.eq(0.5) & is_odd
        }
        _ => return toward_zero,
    };
    is_further.select(toward_zero + one, toward_zero)
}

fn from_half(half: V<'_>) -> V<'_> {
    let bits = half.to(Type::I32);
    let size = bits & 0x7fff;
    let subnormal = size.cast(Cast::UnsignedToFloat, Type::F32) * 2f64.powi(-24);
    let magnitude = ((size << 13) + (112 << 23))
        .unless(size.lt(0x400), subnormal.bits())
        .unless(size.eq(0x7c00), 0x7f80_0000)
        .unless(size.gt(0x7c00), size << 13 | 0x7fc0_0000);
    (magnitude | (bits & 0x8000) << 16).to(Type::F32)
}

fn to_half(x: V<'_>) -> V<'_> {
    let size = x.bits() & 0x7fff_ffff;
    // The last place of a half's subnormals is that of a single near 0.5, so an addition rounds.
    let subnormal = (size.to(Type::F32) + 0.5).bits() - 0x3f00_0000;
    let normal = (size - (112 << 23) + 0xfff + ((size >> 13) & 1)) >> 13;
    let magnitude = (normal.binary(Binary::UMin, 0x7c00))
        .unless(size.lt(113 << 23), subnormal)
        .unless(size.gt(0x7f80_0000), (size >> 13) & 0x3ff | 0x7e00);
    (magnitude | (x.bits() >> 16) & 0x8000).to(Type::I16)
}

/// The product is exact as a double. Rounding the sum to odd keeps the second rounding right.
fn fma_in_double<'c>(a: V<'c>, b: V<'c>, c: V<'c>) -> V<'c> {
    let [a, b, c] = [a, b, c].map(|single| single.cast(Cast::FloatResize, Type::F64));
    let product = a * b;
    let sum = product + c;
    let from_c = sum - product;
    let error = (product - (sum - from_c)) + (c - from_c);
    let toward_zero = sum.bits() - ((sum.bits() ^ error.bits()) >> 63);
    let odd = sum.unless(error.abs().gt(0.0), (toward_zero | 1).to(Type::F64));
    odd.cast(Cast::FloatResize, Type::F32)
}

/// The answer is `guess + residue * rate` for some rate within [`SLACK`] of this one. If both ends
/// of that interval round alike, so does the answer. About once in 100,000 they do not.
fn corrected<'c>(guess: V<'c>, residue: V<'c>, rate: V<'c>, scale: f64) -> (V<'c>, V<'c>) {
    let [low, high] = [-SLACK, SLACK].map(|off| residue.fma(rate * (scale + scale * off), guess));
    (low, low.eq(high))
}

fn divide<'c>(a: V<'c>, b: V<'c>) -> V<'c> {
    let format = Format::of(a.ty());
    let reciprocal = a.like(1.0) / b;
    let guess = a * reciprocal;
    let (quotient, is_sure) = corrected(guess, (-b).fma(guess, a), reciprocal, 1.0);
    let least = format.least_safe();
    let in_range = a.abs().ge(format.least_with_residue())
        & b.abs().ge(least)
        & b.abs().le(1.0 / least)
        & quotient.abs().ge(least);
    (is_sure & in_range).branch(|| quotient, || soft_float::divide(a, b))
}

fn root(x: V<'_>) -> V<'_> {
    let reciprocal = x.like(1.0) / x.unary(Unary::Sqrt);
    let guess = x * reciprocal;
    let (root, is_sure) = corrected(guess, (-guess).fma(guess, x), reciprocal, 0.5);
    let in_range = x.ge(Format::of(x.ty()).least_with_residue());
    (is_sure & in_range).branch(|| root, || soft_float::root(x))
}
