//! Powers: `|x|ʸ = exp(y · ln|x|)` in pairs, and repeated squaring for small integers.

use super::Real;
use super::exponential::exp_of_pair;
use super::format::{BIAS, DIGITS, flip_sign, two_to};
use super::log::ln_as_pair;
use super::pair::{self, Pair};
use crate::func;

/// Exponents of up to this many bits are done by squaring.
const SQUARING_BITS: u32 = 5;
const SQUARING_LIMIT: i32 = 1 << SQUARING_BITS;
/// Between these, neither half of a pair or of its reciprocal leaves the normal range.
const LEAST_SAFE: Real = two_to(2 * DIGITS - BIAS);
const GREATEST_SAFE: Real = two_to(BIAS - 2 * DIGITS);

/// `baseʸ`, where `base` has no sign.
#[func]
fn power_of_magnitude(base: Real, y: Pair) -> Real {
    let is_ordinary = (base > 0.0) & (base < Real::INFINITY) & (y.0.abs() < Real::INFINITY);
    if is_ordinary {
        exp_of_pair(pair::multiply(ln_as_pair(base), y))
    } else {
        // This has the sign of the result's logarithm, and is NaN if either argument is.
        let direction = (base - 1.0) * y.0;
        let unless_growing = if direction < 0.0 { 0.0 } else { Real::NAN };
        let limit = if direction > 0.0 { Real::INFINITY } else { unless_growing };
        if (base == 1.0) | (y.0 == 0.0) { 1.0 } else { limit }
    }
}

#[func]
pub fn powf(x: Real, y: Real) -> Real {
    let magnitude = power_of_magnitude(x.abs(), (y, 0.0));
    let is_integer = y.trunc() == y;
    let is_odd = is_integer & ((y * 0.5).trunc() != y * 0.5);
    let has_no_real_value = (x < 0.0) & (x > Real::NEG_INFINITY) & !is_integer;
    let signed = if is_odd { magnitude.copysign(x) } else { magnitude };
    if has_no_real_value { Real::NAN } else { signed }
}

/// `xⁿ` for `n < SQUARING_LIMIT`. With a constant `n`, only the needed products remain.
#[func]
fn power_by_squaring(x: Real, n: u32) -> Pair {
    let mut square: Pair = (x, 0.0);
    let mut power: Pair = (if n & 1 == 1 { x } else { 1.0 }, 0.0);
    for bit in 1..SQUARING_BITS {
        square = pair::multiply(square, square);
        if (n >> bit) & 1 == 1 {
            power = pair::multiply(power, square);
        }
    }
    power
}

#[func]
pub fn powi(x: Real, n: i32) -> Real {
    // Two roundings are within the error bound, so these need no pairs.
    if n == 2 {
        return x * x;
    }
    if n == 3 {
        return x * x * x;
    }
    if n == -1 {
        return 1.0 / x;
    }
    if (n > -SQUARING_LIMIT) & (n < SQUARING_LIMIT) {
        let power = power_by_squaring(x, (if n < 0 { -n } else { n }) as u32);
        if (power.0.abs() > LEAST_SAFE) & (power.0.abs() < GREATEST_SAFE) {
            let (high, low) = if n < 0 { pair::divide((1.0, 0.0), power) } else { power };
            return high + low;
        }
    }
    // An `f32` cannot hold every `n`, but it can hold these two parts.
    let y = pair::ordered_sum((n & !0xff) as Real, (n & 0xff) as Real);
    flip_sign(power_of_magnitude(x.abs(), y), if n & 1 == 1 { x.to_bits() } else { 0 })
}
