//! What real and complex numbers have in common.

use std::ops::{Add, Div, Mul, Sub};

use crate::{Complex, Element, Float, Int, Number, f16, func};

/// A [`Number`] or a [`Complex`] one. This trait is sealed.
///
/// ```
/// # use isokern::prelude::*;
/// #[func]
/// fn square<T: isokern::Numeric>(x: T) -> T {
///     x * x
/// }
///
/// assert_eq!(square(3u8), 9);
/// assert_eq!(square(Complex::new(0.0, 2.0)), Complex::new(-4.0, 0.0));
/// ```
#[func]
pub trait Numeric:
    NumericParts
    + Element
    + Default
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    /// The type of its absolute value.
    type Real: Number;

    #[doc(hidden)]
    fn __magnitude(self) -> Self::Real;
    #[doc(hidden)]
    fn __squared_magnitude(self) -> Self::Real;
    #[doc(hidden)]
    fn __conjugate(self) -> Self;
}

/// Methods that integers and floats get from different traits.
#[func]
pub trait SharedMethods: Element {
    fn __absolute_of(value: Self) -> Self;
    fn __sign_of(value: Self) -> Self;
    #[track_caller]
    fn __div_euclid_of(a: Self, b: Self) -> Self;
    #[track_caller]
    fn __rem_euclid_of(a: Self, b: Self) -> Self;
}

macro_rules! shared_methods {
    ($($ty:ident)*: $family:ident) => {$(
        #[func]
        impl SharedMethods for $ty {
            #[inline(always)]
            fn __absolute_of(value: Self) -> Self {
                $family::abs(value)
            }

            #[inline(always)]
            fn __sign_of(value: Self) -> Self {
                $family::signum(value)
            }

            #[track_caller]
            fn __div_euclid_of(a: Self, b: Self) -> Self {
                $family::div_euclid(a, b)
            }

            #[track_caller]
            fn __rem_euclid_of(a: Self, b: Self) -> Self {
                $family::rem_euclid(a, b)
            }
        }
    )*};
}

shared_methods!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize: Int);
shared_methods!(f16 f32 f64: Float);

/// Users cannot name it, which seals [`Numeric`].
#[func]
pub trait NumericParts: Element {
    const __UNIT: Self;

    /// `a * b + c`, with no rounding of the product where devices can do that quickly.
    fn __multiply_add(a: Self, b: Self, c: Self) -> Self;
}

#[func]
impl<T: Number> Numeric for T {
    type Real = T;

    #[inline(always)]
    fn __magnitude(self) -> T {
        T::__absolute_of(self)
    }

    #[inline(always)]
    fn __squared_magnitude(self) -> T {
        self * self
    }

    #[inline(always)]
    fn __conjugate(self) -> Self {
        self
    }
}

#[func]
impl<T: Float> Numeric for Complex<T> {
    type Real = T;

    fn __magnitude(self) -> T {
        self.norm()
    }

    fn __squared_magnitude(self) -> T {
        self.norm_sqr()
    }

    #[inline(always)]
    fn __conjugate(self) -> Self {
        self.conj()
    }
}

macro_rules! parts {
    ($($ty:ident)*: $one:expr, |$a:ident, $b:ident, $c:ident| $body:expr) => {$(
        #[func]
        impl NumericParts for $ty {
            const __UNIT: Self = $one;

            #[inline(always)]
            fn __multiply_add($a: Self, $b: Self, $c: Self) -> Self {
                $body
            }
        }
    )*};
}

parts!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize: 1, |a, b, c| a.wrapping_mul(b).wrapping_add(c));
parts!(f32 f64: 1.0, |a, b, c| a.mul_add(b, c));
parts!(f16: f16::ONE, |a, b, c| a * b + c);

#[func]
impl<T: Float> NumericParts for Complex<T> {
    const __UNIT: Self = Self::ONE;

    #[inline(always)]
    fn __multiply_add(a: Self, b: Self, c: Self) -> Self {
        let re = T::__multiply_add(-a.im, b.im, T::__multiply_add(a.re, b.re, c.re));
        Complex::new(re, T::__multiply_add(a.im, b.re, T::__multiply_add(a.re, b.im, c.im)))
    }
}
