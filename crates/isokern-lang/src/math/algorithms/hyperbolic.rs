//! The hyperbolic functions and their inverses.

use super::Real;
use super::constants::{LN_2, cosh_tail, sinh_tail};
use super::exponential::{beyond_linear, reduce};
use super::format::{
    BIAS, DIGITS, FRACTION_WIDTH, NEGLIGIBLE_SQUARE, ONE_BITS, ROUNDER, at_most, scale_normal,
    two_to,
};
use super::log::ln_of_pair;
use super::pair::{self, Pair};
use crate::func;

/// `cosh` has overflowed here, yet `n` is still only `BIAS + 2`.
const OVERFLOWED: Real = (BIAS as Real + 2.25) * LN_2;
/// From this `n + ROUNDER` on, `2⁻ⁿ` is nothing beside `2ⁿ`.
const ONE_SIDED: Real = ROUNDER + DIGITS as Real;
/// From here on, `tanh` rounds to 1.
const TANH_SATURATED: Real = (DIGITS + 3) as Real * LN_2 / 2.0;
/// From here on, `asinh` and `acosh` are both `ln(2x)`.
const LOGARITHMIC: Real = two_to(DIGITS / 2);

/// Half of `sinh(a)` and of `cosh(a)`, by the addition formulas for `a = n · ln(2) + r`. They need
/// no division, and the halves do not overflow early.
#[func]
fn halves(a: Real) -> (Real, Real) {
    let (rounded, (r, r_low)) = reduce(at_most(a, OVERFLOWED));
    let rising = scale_normal(0.25, rounded);
    let down = at_most(rounded, ONE_SIDED).to_bits() << FRACTION_WIDTH;
    let falling = Real::from_bits(ONE_BITS.wrapping_sub(down)) * 0.25;
    let (sinh_n, cosh_n) = (rising - falling, rising + falling);

    let whole = r + r_low;
    let square = whole * whole;
    let sinh_rest = (sinh_tail(square) * square).mul_add(whole, r_low);
    let cosh_rest = cosh_tail(square) * square;
    (
        cosh_n.mul_add(r, sinh_n) + sinh_n.mul_add(cosh_rest, cosh_n * sinh_rest),
        cosh_n + sinh_n.mul_add(r, cosh_n.mul_add(cosh_rest, sinh_n * sinh_rest)),
    )
}

/// An odd function with slope 1 at zero, from its value at `|x|`.
#[func]
fn odd(x: Real, magnitude: Real) -> Real {
    let signed = magnitude.copysign(x);
    if x.abs() < NEGLIGIBLE_SQUARE { x } else { signed }
}

#[func]
pub fn sinh(x: Real) -> Real {
    odd(x, halves(x.abs()).0 * 2.0)
}

#[func]
pub fn cosh(x: Real) -> Real {
    halves(x.abs()).1 * 2.0
}

/// `m / (m + 2)`, where `m = exp(2x) - 1`.
#[func]
pub fn tanh(x: Real) -> Real {
    let (rounded, r) = reduce(2.0 * at_most(x.abs(), TANH_SATURATED));
    let power = scale_normal(1.0, rounded);
    let m = pair::ordered_sum(power.mul_add(r.0, power - 1.0), power * beyond_linear(r));
    let (high, low) = pair::sum(m.0, 2.0);
    let quotient = pair::divide(m, (high, low + m.1));
    odd(x, quotient.0 + quotient.1)
}

/// `ln(a + root)`, where `root` is close to `a` once `a` is large.
#[func]
fn ln_of_sum(a: Real, root: Pair) -> Real {
    let (high, low) = pair::sum(a, root.0);
    let exact = (high, low + root.1);
    let (argument, doublings) = if a < LOGARITHMIC { (exact, 0.0) } else { ((a, 0.0), 1.0) };
    let result = ln_of_pair(argument, doublings);
    if a < Real::INFINITY { result } else { a }
}

#[func]
pub fn asinh(x: Real) -> Real {
    let square = pair::product(x, x);
    let (high, low) = pair::sum(square.0, 1.0);
    odd(x, ln_of_sum(x.abs(), pair::square_root((high, low + square.1))))
}

#[func]
pub fn acosh(x: Real) -> Real {
    let square = pair::product(x, x);
    let result = ln_of_sum(x, pair::square_root((square.0 - 1.0, square.1)));
    if x < 1.0 { Real::NAN } else { result }
}

/// `ln((1 + x) / (1 - x)) / 2`
#[func]
pub fn atanh(x: Real) -> Real {
    let a = x.abs();
    let ratio = pair::divide(pair::ordered_sum(1.0, a), pair::ordered_sum(1.0, -a));
    let inside = 0.5 * ln_of_pair(ratio, 0.0);
    let outside = if a == 1.0 { Real::INFINITY } else { Real::NAN };
    odd(x, if a < 1.0 { inside } else { outside })
}
