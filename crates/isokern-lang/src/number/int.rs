//! The integer methods that generic code can call.

use std::ops::{
    BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Not, Shl, ShlAssign, Shr,
    ShrAssign,
};

use super::Number;
use crate::func;

/// What each integer supplies to this crate. Users cannot name it.
#[func]
pub trait IntParts: Number {
    /// The high half of the double-width product.
    fn __mul_high(self, other: Self) -> Self;
    /// `>>` that brings in zeros, whatever the sign. The count is taken modulo the width.
    fn __shr_zeros(self, count: u32) -> Self;
    fn __ones_counted(self) -> Self;
    fn __leading_zeros_counted(self) -> Self;
    fn __trailing_zeros_counted(self) -> Self;
}

#[func]
#[inline(always)]
pub(super) fn unless_overflowed<T: Int>(result: (T, bool)) -> Option<T> {
    if result.1 { None } else { Some(result.0) }
}

/// The bound that an overflow has passed.
#[func]
#[inline(always)]
pub(super) fn saturated<T: Int>(result: (T, bool), is_downward: bool) -> T {
    let bound = if is_downward { T::MIN } else { T::MAX };
    if result.1 { bound } else { result.0 }
}

/// Whether this is `MIN / -1`.
#[func]
#[inline(always)]
pub(super) fn quotient_overflows<T: Int>(dividend: T, divisor: T) -> bool {
    (dividend < T::ZERO) & (dividend == T::MIN) & (divisor == !T::ZERO)
}

#[func]
#[inline(always)]
pub(super) fn has_quotient<T: Int>(dividend: T, divisor: T) -> bool {
    (divisor != T::ZERO) & !quotient_overflows(dividend, divisor)
}

/// An integer of 8 to 64 bits, `usize` or `isize`. This trait is sealed.
///
/// As in a release build, results wrap, and a method faults only where `std`'s always panics.
///
/// ```
/// # use isokern::prelude::*;
/// #[func]
/// fn gcd<T: Int>(mut a: T, mut b: T) -> T {
///     while b != T::ZERO {
///         (a, b) = (b, a.rem_euclid(b));
///     }
///     a.abs()
/// }
///
/// assert_eq!((gcd(12u8, 18), gcd(-14i64, 21)), (6, 7));
///
/// // The methods are those of `i32`, for any integer.
/// fn tour<T: Int>() {
///     let n = |number: i32| number.cast::<T>();
///     let (zero, one, max, min) = (T::ZERO, T::ONE, T::MAX, T::MIN);
///
///     assert_eq!([max.wrapping_add(one), min.wrapping_sub(one)], [min, max]);
///     assert_eq!([max.wrapping_mul(max), one.wrapping_neg()], [one, !zero]);
///     assert_eq!([one.wrapping_shl(T::BITS), one.wrapping_shr(T::BITS)], [one; 2]);
///     assert!(max.overflowing_add(one).1 && min.overflowing_sub(one).1);
///     assert!(max.overflowing_mul(max).1 && n(2).overflowing_pow(T::BITS).1);
///     assert_eq!([max.checked_add(one), min.checked_sub(one), max.checked_mul(max)], [None; 3]);
///     assert_eq!([one.checked_div(zero), one.checked_rem(zero)], [None; 2]);
///     assert_eq!([max.saturating_add(one), max.saturating_mul(max)], [max; 2]);
///     assert_eq!(min.saturating_sub(one), min);
///
///     assert_eq!([n(7).div_euclid(n(2)), n(10).isqrt(), n(2).midpoint(n(4))], [n(3); 3]);
///     assert_eq!((n(2).pow(5).ilog2(), n(5).signum()), (5, one));
///     assert_eq!(n(2).abs_diff(n(7)), n(5).unsigned_abs());
///
///     let bits = n(0b1011);
///     assert_eq!([bits.count_ones(), bits.count_zeros()], [3, T::BITS - 3]);
///     assert_eq!([bits.trailing_ones(), bits.trailing_zeros()], [2, 0]);
///     assert_eq!([bits.leading_ones(), bits.leading_zeros()], [0, T::BITS - 4]);
///     assert_eq!(one.reverse_bits(), one.rotate_right(1));
///     assert_eq!(one.swap_bytes(), one.rotate_left(T::BITS - 8));
/// }
///
/// tour::<i32>();
/// tour::<u8>();
/// ```
#[func]
pub trait Int:
    IntParts
    + Number
    + Ord
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
    + BitAndAssign
    + BitOrAssign
    + BitXorAssign
    + ShlAssign<u32>
    + ShrAssign<u32>
{
    /// The unsigned integer of the same width.
    type Unsigned: Int;

    /// The width.
    const BITS: u32;

    /// As [`i32::wrapping_add`].
    fn wrapping_add(self, other: Self) -> Self;
    /// As [`i32::wrapping_sub`].
    fn wrapping_sub(self, other: Self) -> Self;
    /// As [`i32::wrapping_mul`].
    fn wrapping_mul(self, other: Self) -> Self;
    /// As [`i32::wrapping_shl`].
    fn wrapping_shl(self, count: u32) -> Self;
    /// As [`i32::wrapping_shr`].
    fn wrapping_shr(self, count: u32) -> Self;
    /// As [`i32::reverse_bits`].
    fn reverse_bits(self) -> Self;

    /// As [`i32::wrapping_neg`].
    #[inline(always)]
    fn wrapping_neg(self) -> Self {
        Self::ZERO.wrapping_sub(self)
    }

    /// As [`i32::overflowing_add`].
    fn overflowing_add(self, other: Self) -> (Self, bool) {
        let sum = self.wrapping_add(other);
        (sum, (sum < self) != (other < Self::ZERO))
    }

    /// As [`i32::overflowing_sub`].
    fn overflowing_sub(self, other: Self) -> (Self, bool) {
        let difference = self.wrapping_sub(other);
        (difference, (difference > self) != (other < Self::ZERO))
    }

    /// As [`i32::overflowing_mul`].
    fn overflowing_mul(self, other: Self) -> (Self, bool) {
        let low = self.wrapping_mul(other);
        let extension = if low < Self::ZERO { !Self::ZERO } else { Self::ZERO };
        (low, self.__mul_high(other) != extension)
    }

    /// As [`i32::checked_add`].
    fn checked_add(self, other: Self) -> Option<Self> {
        unless_overflowed(self.overflowing_add(other))
    }

    /// As [`i32::checked_sub`].
    fn checked_sub(self, other: Self) -> Option<Self> {
        unless_overflowed(self.overflowing_sub(other))
    }

    /// As [`i32::checked_mul`].
    fn checked_mul(self, other: Self) -> Option<Self> {
        unless_overflowed(self.overflowing_mul(other))
    }

    /// As [`i32::checked_div`].
    fn checked_div(self, other: Self) -> Option<Self> {
        if has_quotient(self, other) { Some(self / other) } else { None }
    }

    /// As [`i32::checked_rem`].
    fn checked_rem(self, other: Self) -> Option<Self> {
        if has_quotient(self, other) { Some(self % other) } else { None }
    }

    /// As [`i32::saturating_add`].
    fn saturating_add(self, other: Self) -> Self {
        saturated(self.overflowing_add(other), other < Self::ZERO)
    }

    /// As [`i32::saturating_sub`].
    fn saturating_sub(self, other: Self) -> Self {
        saturated(self.overflowing_sub(other), other >= Self::ZERO)
    }

    /// As [`i32::saturating_mul`].
    fn saturating_mul(self, other: Self) -> Self {
        saturated(self.overflowing_mul(other), (self ^ other) < Self::ZERO)
    }

    /// As [`i32::rem_euclid`].
    #[track_caller]
    fn rem_euclid(self, other: Self) -> Self {
        let rest = self % other;
        rest.wrapping_add(if rest < Self::ZERO { other.abs() } else { Self::ZERO })
    }

    /// As [`i32::div_euclid`].
    #[track_caller]
    fn div_euclid(self, other: Self) -> Self {
        let quotient = self / other;
        let rest = self.wrapping_sub(quotient.wrapping_mul(other));
        quotient.wrapping_sub(if rest < Self::ZERO { other.signum() } else { Self::ZERO })
    }

    /// As [`i32::abs`]. An unsigned integer is its own absolute value.
    fn abs(self) -> Self {
        if self < Self::ZERO { self.wrapping_neg() } else { self }
    }

    /// As [`i32::unsigned_abs`].
    fn unsigned_abs(self) -> Self::Unsigned {
        self.abs().cast::<Self::Unsigned>()
    }

    /// As [`i32::abs_diff`].
    fn abs_diff(self, other: Self) -> Self::Unsigned {
        self.max(other).wrapping_sub(self.min(other)).cast::<Self::Unsigned>()
    }

    /// As [`i32::signum`].
    fn signum(self) -> Self {
        if self < Self::ZERO { !Self::ZERO } else { self.min(Self::ONE) }
    }

    /// As [`i32::midpoint`].
    fn midpoint(self, other: Self) -> Self {
        let floor = (self & other).wrapping_add((self ^ other) >> 1u32);
        floor.wrapping_add(if floor < Self::ZERO { (self ^ other) & Self::ONE } else { Self::ZERO })
    }

    /// As [`i32::pow`].
    fn pow(self, exponent: u32) -> Self {
        self.overflowing_pow(exponent).0
    }

    /// As [`i32::overflowing_pow`].
    fn overflowing_pow(self, exponent: u32) -> (Self, bool) {
        let mut power = if exponent & 1 == 1 { self } else { Self::ONE };
        let (mut square, mut rest, mut overflowed) = (self, exponent >> 1, false);
        while rest != 0 {
            let squared = square.overflowing_mul(square);
            square = squared.0;
            let product = power.overflowing_mul(if rest & 1 == 1 { square } else { Self::ONE });
            power = product.0;
            overflowed |= squared.1 | product.1;
            rest >>= 1;
        }
        (power, overflowed)
    }

    /// As [`i32::isqrt`].
    #[track_caller]
    fn isqrt(self) -> Self {
        assert!(self >= Self::ZERO, "argument of integer square root cannot be negative");
        // Digit by digit, from the highest power of four that the type holds.
        let (mut rest, mut root) = (self, Self::ZERO);
        let mut bit = Self::ONE << (Self::BITS - 2);
        while bit != Self::ZERO {
            let trial = root | bit;
            root >>= 1u32;
            if rest >= trial {
                rest -= trial;
                root |= bit;
            }
            bit >>= 2u32;
        }
        root
    }

    /// As [`i32::ilog2`].
    #[track_caller]
    fn ilog2(self) -> u32 {
        assert!(self > Self::ZERO, "argument of integer logarithm must be positive");
        Self::BITS - 1 - self.leading_zeros()
    }

    /// As [`i32::count_ones`].
    #[inline(always)]
    fn count_ones(self) -> u32 {
        self.__ones_counted().cast::<u32>()
    }

    /// As [`i32::count_zeros`].
    #[inline(always)]
    fn count_zeros(self) -> u32 {
        (!self).count_ones()
    }

    /// As [`i32::leading_zeros`].
    #[inline(always)]
    fn leading_zeros(self) -> u32 {
        self.__leading_zeros_counted().cast::<u32>()
    }

    /// As [`i32::trailing_zeros`].
    #[inline(always)]
    fn trailing_zeros(self) -> u32 {
        self.__trailing_zeros_counted().cast::<u32>()
    }

    /// As [`i32::leading_ones`].
    #[inline(always)]
    fn leading_ones(self) -> u32 {
        (!self).leading_zeros()
    }

    /// As [`i32::trailing_ones`].
    #[inline(always)]
    fn trailing_ones(self) -> u32 {
        (!self).trailing_zeros()
    }

    /// As [`i32::rotate_left`].
    #[inline(always)]
    fn rotate_left(self, count: u32) -> Self {
        self.wrapping_shl(count) | self.__shr_zeros(count.wrapping_neg())
    }

    /// As [`i32::rotate_right`].
    #[inline(always)]
    fn rotate_right(self, count: u32) -> Self {
        self.rotate_left(count.wrapping_neg())
    }

    /// As [`i32::swap_bytes`].
    fn swap_bytes(self) -> Self {
        let mut swapped = Self::ZERO;
        for byte in 0..Self::BITS / 8 {
            swapped = swapped.wrapping_shl(8) | ((self >> (8 * byte)) & 0xffu32.cast::<Self>());
        }
        swapped
    }
}
