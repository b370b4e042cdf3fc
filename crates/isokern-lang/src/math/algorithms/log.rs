//! Logarithms: `x = 2ᵉ · (1 + f)`, with `1 + f` between `√½` and `√2`.

use super::constants::{
    LN_2, LN_2_LOW, LOG2_E, LOG2_E_LOW, LOG10_2, LOG10_2_LOW, LOG10_E, LOG10_E_LOW, ROOT_HALF,
    TWO_THIRDS, TWO_THIRDS_LOW, ln_ratio_tail, ln_tail,
};
use super::format::{DIGITS, EXPONENT_MASK, FRACTION_MASK, NORMALIZER, WIDTH, two_to};
use super::pair::{self, Pair};
use super::{Bits, Real};
use crate::func;

const ROOT_HALF_BITS: Bits = ROOT_HALF.to_bits();
const FOUR_BITS: Bits = two_to(2).to_bits();
const LEAST_NORMAL_BITS: Bits = Real::MIN_POSITIVE.to_bits();
const NORMAL_COUNT: Bits = EXPONENT_MASK - LEAST_NORMAL_BITS;

/// Only the top 32 bits are converted, since AVX2 cannot convert wider integers.
const TOP_WORD_SHIFT: u32 = WIDTH - 32;
/// `e` is converted where it lies in its word, which saves a shift. Times this, it is `e` again.
const STEP: Real = two_to(TOP_WORD_SHIFT as i32 + 1 - DIGITS);
const LN_2_STEP: Real = LN_2 * STEP;
const LOG10_2_STEP: Real = LOG10_2 * STEP;
const LOG10_2_LOW_STEP: Real = LOG10_2_LOW * STEP;
const NORMALIZER_STEPS: Real = DIGITS as Real / STEP;

/// `e`, in the place of a float's exponent and sign.
#[func]
fn exponent_field(x: Real) -> Bits {
    x.to_bits().wrapping_sub(ROOT_HALF_BITS) & !FRACTION_MASK
}

/// `f` and `e / STEP` of a positive normal number.
#[func]
fn split_normal(x: Real) -> (Real, Real) {
    let field = exponent_field(x);
    let f = Real::from_bits(x.to_bits().wrapping_sub(field)) - 1.0;
    (f, (field >> TOP_WORD_SHIFT) as i32 as Real)
}

/// The logarithm of zero, infinity, a negative number or a NaN.
#[func]
fn log_of_special(x: Real) -> Real {
    let unless_zero = if x > 0.0 { x } else { Real::NAN };
    if x == 0.0 { Real::NEG_INFINITY } else { unless_zero }
}

/// `f` and `e / STEP`. Where the logarithm is infinite or NaN, so is `e`, and `f` is finite.
#[func]
fn split(x: Real) -> (Real, Real) {
    if x.to_bits().wrapping_sub(LEAST_NORMAL_BITS) < NORMAL_COUNT {
        split_normal(x)
    } else {
        let (f, steps) = split_normal(x * NORMALIZER);
        let is_subnormal = (x > 0.0) & (x < 1.0);
        (f, if is_subnormal { steps - NORMALIZER_STEPS } else { log_of_special(x) })
    }
}

#[func]
pub fn ln(x: Real) -> Real {
    let (f, steps) = split(x);
    steps.mul_add(LN_2_STEP, (ln_tail(f) * f).mul_add(f, f))
}

#[func]
pub fn log2(x: Real) -> Real {
    let (f, steps) = split(x);
    let small = (ln_tail(f) * f).mul_add(LOG2_E, LOG2_E_LOW) * f;
    steps.mul_add(STEP, f.mul_add(LOG2_E, small))
}

#[func]
pub fn log10(x: Real) -> Real {
    let (f, steps) = split(x);
    let small = (ln_tail(f) * f).mul_add(LOG10_E, LOG10_E_LOW) * f;
    let rest = f.mul_add(LOG10_E, steps.mul_add(LOG10_2_LOW_STEP, small));
    let result = steps.mul_add(LOG10_2_STEP, rest);
    // The two parts of the constant may differ in sign, and so make a NaN of an infinity.
    if steps.abs() == Real::INFINITY { steps } else { result }
}

/// `ln(x · 2^doublings)`, where `x` is positive, finite and far from subnormal.
#[func]
pub fn ln_of_pair(x: Pair, doublings: Real) -> Real {
    let (f, steps) = split_normal(x.0);
    // The correction is `x.1 / x.0`, of which a few bits are enough. 4 / 2ᵉ cannot underflow.
    let scaled = x.1 * Real::from_bits(FOUR_BITS.wrapping_sub(exponent_field(x.0)));
    let correction = scaled * f.mul_add(0.25, -0.25).mul_add(f, 0.25);
    let e = steps.mul_add(STEP, doublings);
    let small = (ln_tail(f) * f).mul_add(f, e.mul_add(LN_2_LOW, correction));
    e.mul_add(LN_2, f) + small
}

#[func]
pub fn ln_1p(x: Real) -> Real {
    let sum = 1.0 + x;
    let result = ln_of_pair((sum, x - (sum - 1.0)), 0.0);
    if sum.to_bits().wrapping_sub(LEAST_NORMAL_BITS) < NORMAL_COUNT {
        if sum == 1.0 { x } else { result }
    } else {
        log_of_special(sum)
    }
}

/// `ln(x)` with the dozen extra bits that a power needs. `x` must be positive and finite.
#[func]
pub fn ln_as_pair(x: Real) -> Pair {
    let (f, steps) = split(x);
    // ln(1 + f) = 2s + s³ · (2/3 + ...), where s = f / (2 + f).
    let s = pair::divide((f, 0.0), pair::ordered_sum(2.0, f));
    let square = pair::multiply(s, s);
    let tail = ln_ratio_tail(square.0);
    let factor = pair::add_smaller(
        (TWO_THIRDS, tail.mul_add(square.1, TWO_THIRDS_LOW)),
        pair::product(tail, square.0),
    );
    let cubic = pair::multiply(pair::multiply(square, s), factor);
    let of_fraction = pair::add_smaller((s.0 + s.0, s.1 + s.1), cubic);
    let e = steps * STEP;
    let (high, low) = pair::product(e, LN_2);
    pair::add_smaller((high, e.mul_add(LN_2_LOW, low)), of_fraction)
}
