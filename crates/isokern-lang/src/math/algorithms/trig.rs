//! Sine, cosine and tangent: `|x| = n · π/2 + r`, with `|r| ≤ π/4`.

use super::constants::{
    HALF_PI, HALF_PI_LOW, HALF_PI_LOWEST, TWO_OVER_PI, TWO_OVER_PI_WORDS, cos_tail, sin_tail,
    tan_tail,
};
use super::format::{
    BIAS, DIGITS, FRACTION_MASK, FRACTION_WIDTH, ROUNDER, WIDTH, flip_sign, two_to,
};
use super::pair::{self, Pair};
use super::{Bits, Real, SignedBits};
use crate::func;
use crate::number::IntParts;

/// Below this, three floats hold enough of π/2.
const MODERATE: Real = two_to(if WIDTH == 32 { 17 } else { 30 });

const HALF_WIDTH: u32 = WIDTH / 2;
const HALF_MASK: Bits = (1 << HALF_WIDTH) - 1;
const HALF_WORD: Real = two_to(-(HALF_WIDTH as i32));
const WORD_SHIFT: u32 = WIDTH.ilog2();
/// A biased exponent less this is the position of the first bit of 2/π that matters.
const WINDOW_BIAS: u32 = (BIAS + DIGITS + 1) as u32 - WIDTH;
const LAST_WINDOW: u32 = TWO_OVER_PI_WORDS.len() as u32 - 4;

/// The word that begins `shift` bits into `high` and goes on in `low`.
#[func]
fn straddle(high: Bits, low: Bits, shift: u32) -> Bits {
    (high << shift) | (low >> 1 >> (WIDTH - 1 - shift))
}

/// `n` modulo 4 and `r`, for `a ≥ MODERATE` (Payne and Hanek's method). The leading bits of 2/π add
/// only whole turns to `a · 2/π`, so the significand is multiplied by three words from further on.
#[func]
fn reduce_large(a: Real) -> (Bits, Pair) {
    let significand = (a.to_bits() & FRACTION_MASK) | (FRACTION_MASK + 1);
    let position = ((a.to_bits() >> FRACTION_WIDTH) as u32).wrapping_sub(WINDOW_BIAS);
    // The bound always holds. Stating it lets the compiler drop the index checks.
    let at = (position >> WORD_SHIFT).min(LAST_WINDOW) as usize;
    let shift = position & (WIDTH - 1);
    let words = TWO_OVER_PI_WORDS;
    let first = straddle(words[at], words[at + 1], shift);
    let second = straddle(words[at + 1], words[at + 2], shift);
    let third = straddle(words[at + 2], words[at + 3], shift);

    // Quarter turns in fixed point, with two bits before the point.
    let partial = significand.wrapping_mul(second);
    let low = partial.wrapping_add(significand.__mul_high(third));
    let carried = significand.__mul_high(second).wrapping_add((low < partial) as Bits);
    let high = significand.wrapping_mul(first).wrapping_add(carried);
    let quadrant = high.wrapping_add(1 << (WIDTH - 3)) >> (WIDTH - 2);

    // Read as signed, the fraction is the distance to the nearest quadrant. Half words convert exactly.
    let (upper, lower) = (straddle(high, low, 2), low << 2);
    let leading = pair::ordered_sum(
        (upper as SignedBits >> HALF_WIDTH) as Real * HALF_WORD,
        (upper & HALF_MASK) as SignedBits as Real * (HALF_WORD * HALF_WORD),
    );
    let trailing = (
        (lower >> HALF_WIDTH) as SignedBits as Real * (HALF_WORD * HALF_WORD * HALF_WORD),
        (lower & HALF_MASK) as SignedBits as Real * (HALF_WORD * HALF_WORD * HALF_WORD * HALF_WORD),
    );
    let r = pair::multiply(pair::add_smaller(leading, trailing), (HALF_PI, HALF_PI_LOW));
    // `a * 0.0` makes a NaN of an infinity.
    (quadrant, pair::ordered_sum(r.0, a.mul_add(0.0, r.1)))
}

/// `n` in the low bits, and `r`.
#[func]
fn reduce(a: Real) -> (Bits, Real) {
    if a >= MODERATE {
        let (quadrant, r) = reduce_large(a);
        (quadrant, r.0)
    } else {
        let rounded = a.mul_add(TWO_OVER_PI, ROUNDER);
        let n = rounded - ROUNDER;
        let r = n.mul_add(-HALF_PI_LOW, n.mul_add(-HALF_PI, a));
        (rounded.to_bits(), n.mul_add(-HALF_PI_LOWEST, r))
    }
}

/// As [`reduce`], with the digits that the tangent's slope would magnify.
#[func]
fn reduce_to_pair(a: Real) -> (Bits, Pair) {
    if a >= MODERATE {
        reduce_large(a)
    } else {
        let rounded = a.mul_add(TWO_OVER_PI, ROUNDER);
        let n = rounded - ROUNDER;
        let middle = pair::product(n, -HALF_PI_LOW);
        let (high, low) = pair::sum(n.mul_add(-HALF_PI, a), middle.0);
        (rounded.to_bits(), pair::ordered_sum(high, n.mul_add(-HALF_PI_LOWEST, low + middle.1)))
    }
}

/// The sine and the cosine. A caller that uses one pays little for the other, since the quadrant
/// decides which polynomial gives which.
#[func]
pub fn sin_cos(x: Real) -> (Real, Real) {
    let (quadrant, r) = reduce(x.abs());
    let square = r * r;
    let sine = (sin_tail(square) * square).mul_add(r, r);
    let cosine = cos_tail(square).mul_add(square, 1.0);
    let (sine, cosine) = if quadrant & 1 == 0 { (sine, cosine) } else { (cosine, sine) };
    (
        flip_sign(sine, (quadrant << (WIDTH - 2)) ^ x.to_bits()),
        flip_sign(cosine, quadrant.wrapping_add(1) << (WIDTH - 2)),
    )
}

#[func]
pub fn sin(x: Real) -> Real {
    sin_cos(x).0
}

#[func]
pub fn cos(x: Real) -> Real {
    sin_cos(x).1
}

#[func]
pub fn tan(x: Real) -> Real {
    let (quadrant, (r, r_low)) = reduce_to_pair(x.abs());
    let square = r * r;
    let factor = tan_tail(square) * square;
    let rough = factor.mul_add(r, r);
    let correction = (rough * rough).mul_add(r_low, r_low);
    let low = factor.mul_add(r, r - rough) + correction;
    let reciprocal = -1.0 / rough;
    let residual = reciprocal.mul_add(low, reciprocal.mul_add(rough, 1.0));
    let (even, odd) = (rough + low, reciprocal.mul_add(residual, reciprocal));
    flip_sign(if quadrant & 1 == 0 { even } else { odd }, x.to_bits())
}
