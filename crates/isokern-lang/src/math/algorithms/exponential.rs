//! Exponentials: `eˣ = 2ⁿ · eʳ`, with `n` an integer and `|r| ≤ ln(2) / 2`.

use super::Real;
use super::constants::{LN_2, LN_2_LOW, LOG2_E, exp_slope, exp_tail, exp2_slope};
use super::format::{BIAS, DIGITS, ROUNDER, at_least, at_most, scale_normal, two_to};
use super::pair::{self, Pair};
use crate::func;

/// Within this of zero, `2ˣ` is a normal number.
const EXP2_NORMAL: Real = (BIAS - 1) as Real - 0.25;
const EXP_NORMAL: Real = EXP2_NORMAL * LN_2;
/// Beyond this, `2ˣ` rounds to zero or infinity.
const EXP2_SATURATED: Real = (BIAS + DIGITS + 2) as Real;
/// `eˣ` has overflowed here, yet `n` is still only `BIAS + 1`.
const EXP_OVERFLOWED: Real = (BIAS as Real + 1.25) * LN_2;
/// Below this, `eˣ - 1` rounds to -1.
const EXP_M1_SATURATED: Real = -(DIGITS + 2) as Real * LN_2;
const EXP_M1_LINEAR: Real = two_to(-DIGITS);

/// Splits `x` into `n · ln(2) + r`. Gives `n + ROUNDER`, and `r` as an exact part and the rest.
#[func]
pub fn reduce(x: Real) -> (Real, Pair) {
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let n = rounded - ROUNDER;
    (rounded, (n.mul_add(-LN_2, x), n * -LN_2_LOW))
}

/// `eʳ - 1 - r.0`
#[func]
pub fn beyond_linear(r: Pair) -> Real {
    let whole = r.0 + r.1;
    (whole * whole).mul_add(exp_tail(whole), r.1)
}

/// `near_one · 2ⁿ` for any `n`, where `rounded` is `n + ROUNDER`. If `n` is so large that the result
/// is zero or infinite, `near_one` may be anything.
#[func]
fn scale(near_one: Real, rounded: Real) -> Real {
    let n = rounded - ROUNDER;
    // In two steps, so that both factors are normal and only the second rounds.
    let first = n.mul_add(0.5, ROUNDER);
    let second = rounded - (first - ROUNDER);
    let scaled = near_one * scale_normal(1.0, first) * scale_normal(1.0, second);
    let saturated = if n > 0.0 { Real::INFINITY } else { 0.0 };
    if n.abs() > EXP2_SATURATED { saturated } else { scaled }
}

/// `eˣ / 2ⁿ` and `n + ROUNDER`.
#[func]
pub fn exp_unscaled(x: Real) -> (Real, Real) {
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let n = rounded - ROUNDER;
    let r = n.mul_add(-LN_2_LOW, n.mul_add(-LN_2, x));
    (exp_slope(r).mul_add(r, 1.0), rounded)
}

#[func]
pub fn exp(x: Real) -> Real {
    let (near_one, rounded) = exp_unscaled(x);
    if x.abs() < EXP_NORMAL { scale_normal(near_one, rounded) } else { scale(near_one, rounded) }
}

#[func]
pub fn exp2(x: Real) -> Real {
    let rounded = x + ROUNDER;
    let r = x - (rounded - ROUNDER);
    let near_one = exp2_slope(r).mul_add(r, 1.0);
    if x.abs() < EXP2_NORMAL { scale_normal(near_one, rounded) } else { scale(near_one, rounded) }
}

/// `eˣ` with little more error than one rounding, so that exact powers come out exact.
#[func]
pub fn exp_of_pair(x: Pair) -> Real {
    let (rounded, r) = reduce(x.0);
    let (high, low) = pair::ordered_sum(1.0, r.0);
    let near_one = high + (low + beyond_linear((r.0, r.1 + x.1)));
    if x.0.abs() < EXP_NORMAL { scale_normal(near_one, rounded) } else { scale(near_one, rounded) }
}

#[func]
pub fn exp_m1(x: Real) -> Real {
    let (rounded, r) = reduce(at_least(at_most(x, EXP_OVERFLOWED), EXP_M1_SATURATED));
    // Half the result is computed, because 2ⁿ can overflow where the result does not.
    let power = scale_normal(0.5, rounded);
    let half = power.mul_add(beyond_linear(r), power.mul_add(r.0, power - 0.5));
    let result = half + half;
    if x.abs() < EXP_M1_LINEAR { x } else { result }
}
