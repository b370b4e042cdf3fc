//! Arithmetic on unevaluated sums of two floats, which carry about twice the digits.

use super::Real;
use crate::func;

/// A value, and a correction that is far smaller.
pub type Pair = (Real, Real);

/// `a + b` exactly.
#[func]
pub fn sum(a: Real, b: Real) -> Pair {
    let high = a + b;
    let from_b = high - a;
    (high, (a - (high - from_b)) + (b - from_b))
}

/// `a + b` exactly, if `a` is zero or its exponent is at least `b`'s.
#[func]
pub fn ordered_sum(a: Real, b: Real) -> Pair {
    let high = a + b;
    (high, b - (high - a))
}

/// `a · b` exactly.
#[func]
pub fn product(a: Real, b: Real) -> Pair {
    let high = a * b;
    (high, a.mul_add(b, -high))
}

/// `a + b`, with the order that [`ordered_sum`] needs.
#[func]
pub fn add_smaller(a: Pair, b: Pair) -> Pair {
    let (high, low) = ordered_sum(a.0, b.0);
    (high, low + (a.1 + b.1))
}

#[func]
pub fn multiply(a: Pair, b: Pair) -> Pair {
    let (high, low) = product(a.0, b.0);
    (high, a.0.mul_add(b.1, a.1.mul_add(b.0, low)))
}

#[func]
pub fn divide(a: Pair, b: Pair) -> Pair {
    let reciprocal = 1.0 / b.0;
    let high = a.0 * reciprocal;
    let rest = (-high).mul_add(b.1, (-high).mul_add(b.0, a.0) + a.1);
    (high, rest * reciprocal)
}

#[func]
pub fn square_root(a: Pair) -> Pair {
    let high = (a.0 + a.1).sqrt();
    let rest = (-high).mul_add(high, a.0) + a.1;
    // The tiny term only keeps the root of zero from dividing by zero.
    (high, rest / high.mul_add(2.0, Real::MIN_POSITIVE))
}
