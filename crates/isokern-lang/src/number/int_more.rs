//! The rest of `std`'s integer methods, which kernels have on concrete types only.

use super::Int;
use super::int::{has_quotient, quotient_overflows, saturated, unless_overflowed};
use crate::func;

/// `MIN / 1` and `MIN % 1` are the wrapped results of `MIN / -1` and `MIN % -1`.
#[func]
fn wrapping_divisor<T: Int>(dividend: T, divisor: T) -> T {
    if quotient_overflows(dividend, divisor) { T::ONE } else { divisor }
}

/// Adds an integer of the same width and the other signedness.
#[func]
fn add_mixed<T: Int, U: Int>(a: T, b: U) -> (T, bool) {
    let sum = a.wrapping_add(b.cast::<T>());
    (sum, (sum < a) != (b < U::ZERO))
}

#[func]
fn sub_mixed<T: Int, U: Int>(a: T, b: U) -> (T, bool) {
    let difference = a.wrapping_sub(b.cast::<T>());
    (difference, (difference > a) != (b < U::ZERO))
}

#[func]
fn count_divisions<T: Int>(mut value: T, base: T) -> u32 {
    let mut count = 0u32;
    while value >= base {
        value /= base;
        count += 1;
    }
    count
}

/// The host's compiler has already refused those that a type lacks, such as `checked_abs` of a `u8`.
#[func(std)]
pub trait MoreIntMethods: Int {
    fn wrapping_div(self, other: Self) -> Self {
        self / wrapping_divisor(self, other)
    }

    fn overflowing_div(self, other: Self) -> (Self, bool) {
        (self.wrapping_div(other), quotient_overflows(self, other))
    }

    fn wrapping_rem(self, other: Self) -> Self {
        self % wrapping_divisor(self, other)
    }

    fn overflowing_rem(self, other: Self) -> (Self, bool) {
        (self.wrapping_rem(other), quotient_overflows(self, other))
    }

    fn wrapping_div_euclid(self, other: Self) -> Self {
        self.div_euclid(wrapping_divisor(self, other))
    }

    fn overflowing_div_euclid(self, other: Self) -> (Self, bool) {
        (self.wrapping_div_euclid(other), quotient_overflows(self, other))
    }

    fn wrapping_rem_euclid(self, other: Self) -> Self {
        self.rem_euclid(wrapping_divisor(self, other))
    }

    fn overflowing_rem_euclid(self, other: Self) -> (Self, bool) {
        (self.wrapping_rem_euclid(other), quotient_overflows(self, other))
    }

    fn checked_div_euclid(self, other: Self) -> Option<Self> {
        if has_quotient(self, other) { Some(self.div_euclid(other)) } else { None }
    }

    fn checked_rem_euclid(self, other: Self) -> Option<Self> {
        if has_quotient(self, other) { Some(self.rem_euclid(other)) } else { None }
    }

    fn saturating_div(self, other: Self) -> Self {
        saturated(self.overflowing_div(other), false)
    }

    fn overflowing_neg(self) -> (Self, bool) {
        Self::ZERO.overflowing_sub(self)
    }

    fn checked_neg(self) -> Option<Self> {
        unless_overflowed(self.overflowing_neg())
    }

    fn saturating_neg(self) -> Self {
        saturated(self.overflowing_neg(), false)
    }

    fn wrapping_abs(self) -> Self {
        self.abs()
    }

    fn overflowing_abs(self) -> (Self, bool) {
        (self.abs(), self == Self::MIN)
    }

    fn checked_abs(self) -> Option<Self> {
        unless_overflowed(self.overflowing_abs())
    }

    fn saturating_abs(self) -> Self {
        saturated(self.overflowing_abs(), false)
    }

    fn is_negative(self) -> bool {
        self < Self::ZERO
    }

    fn is_positive(self) -> bool {
        self > Self::ZERO
    }

    fn wrapping_pow(self, exponent: u32) -> Self {
        self.pow(exponent)
    }

    fn checked_pow(self, exponent: u32) -> Option<Self> {
        unless_overflowed(self.overflowing_pow(exponent))
    }

    fn saturating_pow(self, exponent: u32) -> Self {
        saturated(self.overflowing_pow(exponent), (self < Self::ZERO) & (exponent & 1 == 1))
    }

    fn overflowing_shl(self, count: u32) -> (Self, bool) {
        (self << count, count >= Self::BITS)
    }

    fn checked_shl(self, count: u32) -> Option<Self> {
        unless_overflowed(self.overflowing_shl(count))
    }

    fn unbounded_shl(self, count: u32) -> Self {
        if count < Self::BITS { self << count } else { Self::ZERO }
    }

    fn overflowing_shr(self, count: u32) -> (Self, bool) {
        (self >> count, count >= Self::BITS)
    }

    fn checked_shr(self, count: u32) -> Option<Self> {
        unless_overflowed(self.overflowing_shr(count))
    }

    fn unbounded_shr(self, count: u32) -> Self {
        if count < Self::BITS { self >> count } else { self >> (Self::BITS - 1) >> 1u32 }
    }

    fn checked_isqrt(self) -> Option<Self> {
        if self < Self::ZERO { None } else { Some(self.isqrt()) }
    }

    fn ilog(self, base: Self) -> u32 {
        assert!(base > Self::ONE, "base of integer logarithm must be at least 2");
        assert!(self > Self::ZERO, "argument of integer logarithm must be positive");
        count_divisions(self, base)
    }

    fn ilog10(self) -> u32 {
        self.ilog(10u32.cast::<Self>())
    }

    fn checked_ilog(self, base: Self) -> Option<u32> {
        if (self > Self::ZERO) & (base > Self::ONE) { Some(self.ilog(base)) } else { None }
    }

    fn checked_ilog2(self) -> Option<u32> {
        if self > Self::ZERO { Some(self.ilog2()) } else { None }
    }

    fn checked_ilog10(self) -> Option<u32> {
        self.checked_ilog(10u32.cast::<Self>())
    }

    fn is_power_of_two(self) -> bool {
        (self != Self::ZERO) & (self & (self - Self::ONE) == Self::ZERO)
    }

    // Past the greatest power, this wraps to zero.
    fn next_power_of_two(self) -> Self {
        let below = self.max(Self::ONE) - Self::ONE;
        Self::ONE.unbounded_shl(Self::BITS - below.leading_zeros())
    }

    fn checked_next_power_of_two(self) -> Option<Self> {
        let power = self.next_power_of_two();
        unless_overflowed((power, power == Self::ZERO))
    }

    fn div_ceil(self, other: Self) -> Self {
        let quotient = self / other;
        quotient + if quotient * other == self { Self::ZERO } else { Self::ONE }
    }

    fn next_multiple_of(self, other: Self) -> Self {
        self.div_ceil(other) * other
    }

    fn checked_next_multiple_of(self, other: Self) -> Option<Self> {
        if other == Self::ZERO { None } else { self.div_ceil(other).checked_mul(other) }
    }

    fn is_multiple_of(self, other: Self) -> bool {
        if other == Self::ZERO { self == Self::ZERO } else { self % other == Self::ZERO }
    }

    fn carrying_add(self, other: Self, carry: bool) -> (Self, bool) {
        let (sum, first) = self.overflowing_add(other);
        let (sum, second) = sum.overflowing_add((carry as u32).cast::<Self>());
        (sum, first | second)
    }

    fn borrowing_sub(self, other: Self, borrow: bool) -> (Self, bool) {
        let (difference, first) = self.overflowing_sub(other);
        let (difference, second) = difference.overflowing_sub((borrow as u32).cast::<Self>());
        (difference, first | second)
    }

    fn carrying_mul(self, other: Self, carry: Self) -> (Self, Self) {
        let (low, carried) = (self * other).overflowing_add(carry);
        (low, self.__mul_high(other) + (carried as u32).cast::<Self>())
    }

    // Every device is little-endian.
    fn to_le(self) -> Self {
        self
    }

    fn from_le(value: Self) -> Self {
        value
    }

    fn to_be(self) -> Self {
        self.swap_bytes()
    }

    fn from_be(value: Self) -> Self {
        value.swap_bytes()
    }
}

#[func(std)]
impl<T: Int> MoreIntMethods for T {}

/// Declares the methods of one signedness that take or give the other.
macro_rules! mixed {
    ($name:ident for $($t:ident $other:ident),*; $cast:ident;
     $($op:ident $subtracts:literal: $wrapping:ident $overflowing:ident $checked:ident $saturating:ident;)*) => {
        #[func(std)]
        pub trait $name: Int {
            type Other: Int;

            fn $cast(self) -> Self::Other {
                self.cast::<Self::Other>()
            }

            $(
                fn $wrapping(self, other: Self::Other) -> Self {
                    $op(self, other).0
                }

                fn $overflowing(self, other: Self::Other) -> (Self, bool) {
                    $op(self, other)
                }

                fn $checked(self, other: Self::Other) -> Option<Self> {
                    unless_overflowed($op(self, other))
                }

                fn $saturating(self, other: Self::Other) -> Self {
                    saturated($op(self, other), other.is_negative() != $subtracts)
                }
            )*
        }

        $(
            #[func(std)]
            impl $name for $t {
                type Other = $other;
            }
        )*
    };
}

mixed! {
    UnsignedMethods for u8 i8, u16 i16, u32 i32, u64 i64, usize isize;
    cast_signed;
    add_mixed false: wrapping_add_signed overflowing_add_signed checked_add_signed saturating_add_signed;
    sub_mixed true: wrapping_sub_signed overflowing_sub_signed checked_sub_signed saturating_sub_signed;
}

mixed! {
    SignedMethods for i8 u8, i16 u16, i32 u32, i64 u64, isize usize;
    cast_unsigned;
    add_mixed false: wrapping_add_unsigned overflowing_add_unsigned checked_add_unsigned
        saturating_add_unsigned;
    sub_mixed true: wrapping_sub_unsigned overflowing_sub_unsigned checked_sub_unsigned
        saturating_sub_unsigned;
}
