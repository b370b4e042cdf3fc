//! Half precision: its bits, its conversions and its operators.
//!
//! An `f32` has more than twice the digits, so a sum, product, quotient or root that is computed in
//! `f32` and rounded again is the correctly rounded one.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{
    Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign,
};

use isokern_ir::{Cast, Op, Type};

use crate::lower::{Lowering, Val};
use crate::{Element, Value, func};

/// An IEEE 754 half-precision float, for the host, kernels and buffers.
///
/// It converts by methods, not by `as`. Operators round correctly, and [`Float`](crate::Float) gives
/// it the methods of `f32`. Each operation converts to `f32` and back, so convert once around a
/// longer computation.
///
/// ```
/// # use isokern::prelude::*;
/// let third = f16::from_f32(1.0) / f16::from_f64(3.0);
/// assert_eq!((third.to_bits(), third.to_f64()), (0x3555, 1365.0 / 4096.0));
/// assert_eq!(f16::from_bits(0x4400).sqrt().to_f32(), 2.0);
/// ```
#[allow(non_camel_case_types)]
#[derive(Clone, Copy, Default, Element)]
#[repr(transparent)]
pub struct f16 {
    pub(super) half_bits: u16,
}

#[func]
impl f16 {
    /// The number with these bits.
    #[inline(always)]
    pub const fn from_bits(bits: u16) -> Self {
        Self { half_bits: bits }
    }

    /// The number's bits.
    #[inline(always)]
    pub const fn to_bits(self) -> u16 {
        self.half_bits
    }

    /// The nearest half, with ties to even.
    #[op(Op::Cast(Cast::FloatToHalf))]
    pub const fn from_f32(value: f32) -> Self {
        Self { half_bits: half::f16::from_f32_const(value).to_bits() }
    }

    /// The same number.
    #[op(Op::Cast(Cast::HalfToFloat))]
    pub const fn to_f32(self) -> f32 {
        half::f16::from_bits(self.half_bits).to_f32_const()
    }

    /// The nearest half, with ties to even. It rounds once, which going through `f32` would not.
    pub const fn from_f64(value: f64) -> Self {
        let rounded = value as f32;
        let excess = value - rounded as f64;
        Self::from_inexact(rounded, excess < 0.0, excess > 0.0)
    }

    /// The same number.
    #[inline(always)]
    pub const fn to_f64(self) -> f64 {
        self.to_f32() as f64
    }

    /// The half nearest to a number that lies just below, at or just above `rounded`. An inexact
    /// number moves to its odd neighbour, which can never be taken for a tie.
    pub(super) const fn from_inexact(rounded: f32, is_below: bool, is_above: bool) -> Self {
        let is_nearer_zero = if rounded.is_sign_negative() { is_above } else { is_below };
        let truncated = rounded.to_bits() - is_nearer_zero as u32;
        Self::from_f32(f32::from_bits(truncated | (is_below | is_above) as u32))
    }
}

impl Lowering {
    /// A half as an `f32`, and anything else as it is. The lowering compares and shows halves
    /// through this, so that they work wherever `f32` does, as in tuples and generic code.
    pub(crate) fn widen_half(&mut self, value: Val) -> Val {
        if value.ty != f16::__ty() {
            return value;
        }
        Val::new(f32::__ty(), &[self.cast(Cast::HalfToFloat, value.parts[0], Type::F32)])
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $assign:ident $assign_method:ident $sign:tt,)*) => {$(
        #[func]
        impl $operator for f16 {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::from_f32(self.to_f32() $sign other.to_f32())
            }
        }

        #[func]
        impl $assign for f16 {
            #[inline(always)]
            fn $assign_method(&mut self, other: Self) {
                *self = *self $sign other;
            }
        }
    )*};
}

operators! {
    Add add AddAssign add_assign +,
    Sub sub SubAssign sub_assign -,
    Mul mul MulAssign mul_assign *,
    Div div DivAssign div_assign /,
    Rem rem RemAssign rem_assign %,
}

pub(super) const SIGN: u16 = 0x8000;

#[func]
impl Neg for f16 {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self { half_bits: self.half_bits ^ SIGN }
    }
}

impl PartialEq for f16 {
    fn eq(&self, other: &Self) -> bool {
        self.to_f32() == other.to_f32()
    }
}

impl PartialOrd for f16 {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.to_f32().partial_cmp(&other.to_f32())
    }
}

#[func]
impl From<f16> for f32 {
    fn from(value: f16) -> Self {
        value.to_f32()
    }
}

#[func]
impl From<f16> for f64 {
    fn from(value: f16) -> Self {
        value.to_f64()
    }
}

/// As the same `f32`.
impl fmt::Debug for f16 {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_f32(), formatter)
    }
}

/// As the same `f32`.
impl fmt::Display for f16 {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.to_f32(), formatter)
    }
}
