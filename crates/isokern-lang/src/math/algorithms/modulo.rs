//! The `%` of floats, which is exact: long division, nearly a significand of quotient at a time.

use super::Real;
use super::format::{DIGITS, EXPONENT_MASK, FRACTION_MASK, NORMALIZER, at_least, two_to};
use crate::func;

/// Keeps each step's quotient so small that it is wrong by less than one, even with the approximate
/// division of `fast_math`.
const STEP: Real = two_to(5 - DIGITS);
const SHRINKER: Real = two_to(-DIGITS);

#[func]
pub fn remainder(x: Real, y: Real) -> Real {
    let divisor = y.abs();
    let is_defined = (x.abs() < Real::INFINITY) & (divisor > 0.0);
    let mut rest = if is_defined { x.abs() } else { Real::NAN };
    let normal = if divisor < Real::MIN_POSITIVE { divisor * NORMALIZER } else { divisor };
    let fraction = normal.to_bits() & FRACTION_MASK;
    while rest >= divisor {
        let aligned = Real::from_bits((rest.to_bits() & EXPONENT_MASK) | fraction);
        let multiple = at_least(aligned * STEP, divisor);
        // At either end of the range, an approximate quotient can be zero, and the loop endless.
        let scale = if multiple > 1.0 { SHRINKER } else { NORMALIZER };
        let quotient = ((rest * scale) / (multiple * scale)).round_ties_even();
        let left = quotient.mul_add(-multiple, rest);
        rest = if left < 0.0 { left + multiple } else { left };
    }
    rest.copysign(x)
}
