//! The layout of a float, and steps that work on its bits.

use super::{Bits, Real};
use crate::func;

pub const WIDTH: u32 = Bits::BITS;
pub const FRACTION_WIDTH: u32 = Real::MANTISSA_DIGITS - 1;
pub const DIGITS: i32 = Real::MANTISSA_DIGITS as i32;
pub const BIAS: i32 = Real::MAX_EXP - 1;

pub const SIGN_MASK: Bits = 1 << (WIDTH - 1);
pub const FRACTION_MASK: Bits = (1 << FRACTION_WIDTH) - 1;
pub const EXPONENT_MASK: Bits = !(SIGN_MASK | FRACTION_MASK);
pub const ONE_BITS: Bits = two_to(0).to_bits();

/// Adding this rounds a small number to an integer, and leaves that integer, in two's complement,
/// in the low bits of the sum. It is much cheaper than a saturating cast.
pub const ROUNDER: Real = 1.5 * two_to(DIGITS - 1);

/// Below this, `x + x³` rounds to `x` or its neighbour.
pub const NEGLIGIBLE_SQUARE: Real = two_to(-DIGITS / 2 - 1);

/// Multiplying by this makes any subnormal number normal.
pub const NORMALIZER: Real = two_to(DIGITS);

pub const fn two_to(exponent: i32) -> Real {
    Real::from_bits(((BIAS + exponent) as Bits) << FRACTION_WIDTH)
}

/// `x · 2ⁿ`, where `rounded` is `n + ROUNDER`. Both `x` and the result must be normal.
#[func]
pub fn scale_normal(x: Real, rounded: Real) -> Real {
    Real::from_bits(x.to_bits().wrapping_add(rounded.to_bits() << FRACTION_WIDTH))
}

/// `x`, negated if `sign` has its top bit set.
#[func]
pub fn flip_sign(x: Real, sign: Bits) -> Real {
    Real::from_bits(x.to_bits() ^ (sign & SIGN_MASK))
}

/// Unlike `min`, this keeps a NaN, and is one instruction on x86.
#[func]
pub fn at_most(x: Real, limit: Real) -> Real {
    if x > limit { limit } else { x }
}

/// Unlike `max`, this keeps a NaN, and is one instruction on x86.
#[func]
pub fn at_least(x: Real, limit: Real) -> Real {
    if x < limit { limit } else { x }
}
