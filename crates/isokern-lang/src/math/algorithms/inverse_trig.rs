//! The inverse trigonometric functions. Each is a multiple of π/2, plus or minus a small angle.

use super::constants::{HALF_PI, HALF_PI_LOW, asin_tail, atan_tail};
use super::pair::{self, Pair};
use super::{Real, SignedBits};
use crate::func;

/// `quarters · π/2 + factor · angle`, where both multipliers are small integers.
#[func]
fn offset(quarters: Real, factor: Real, angle: Pair) -> Real {
    let (high, low) = pair::ordered_sum(quarters * HALF_PI, factor * angle.0);
    high + factor.mul_add(angle.1, quarters.mul_add(HALF_PI_LOW, low))
}

/// `asin(a)` up to a half, and above that `asin(√((1 - a) / 2))`, which is `acos(a) / 2`.
#[func]
fn small_arcsine(a: Real) -> Pair {
    let folded = a.mul_add(-0.5, 0.5);
    let (near_one, near_zero) = ((folded.sqrt(), folded), (a, a * a));
    let (s, square) = if a > 0.5 { near_one } else { near_zero };
    (s, s * square * asin_tail(square))
}

#[func]
pub fn asin(x: Real) -> Real {
    let a = x.abs();
    let (quarters, factor) = if a > 0.5 { (1.0, -2.0) } else { (0.0, 1.0) };
    offset(quarters, factor, small_arcsine(a)).copysign(x)
}

#[func]
pub fn acos(x: Real) -> Real {
    let a = x.abs();
    let sign = Real::copysign(1.0, x);
    let (quarters, factor) = if a > 0.5 { (1.0 - sign, sign + sign) } else { (1.0, -sign) };
    offset(quarters, factor, small_arcsine(a))
}

/// `atan(q)` for `q` from 0 to 1.
#[func]
fn small_arctangent(q: Real) -> Pair {
    let square = q * q;
    (q, q * square * atan_tail(square))
}

#[func]
pub fn atan(x: Real) -> Real {
    let a = x.abs();
    let reciprocal = 1.0 / a;
    let (quarters, factor, q) = if a > 1.0 { (1.0, -1.0, reciprocal) } else { (0.0, 1.0, a) };
    offset(quarters, factor, small_arctangent(q)).copysign(x)
}

#[func]
pub fn atan2(y: Real, x: Real) -> Real {
    let (rise, run) = (y.abs(), x.abs());
    let is_steep = rise > run;
    let (small, large) = if is_steep { (run, rise) } else { (rise, run) };
    // Two zeros count as flat and two infinities as diagonal, where their quotient is a NaN.
    let (quotient, if_equal) = (small / large, if large == 0.0 { 0.0 } else { 1.0 });
    let q = if small == large { if_equal } else { quotient };
    let side: Real = if (x.to_bits() as SignedBits) < 0 { -1.0 } else { 1.0 };
    let (quarters, factor) = if is_steep { (1.0, -side) } else { (1.0 - side, side) };
    offset(quarters, factor, small_arctangent(q)).copysign(y)
}
