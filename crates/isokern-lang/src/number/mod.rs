//! The sealed traits of generic kernels. Their methods are also what `std`'s methods of the same
//! names mean in a kernel, so each is written once for all widths.

mod bytes;
mod float;
mod float_impls;
mod half;
mod half_impls;
mod int;
mod int_impls;
mod int_more;
mod numeric;

use std::fmt::{Debug, Display};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Rem, RemAssign, Sub, SubAssign};

use crate::{Element, func};

pub use bytes::Bytes;
pub use float::{Float, FloatParts};
pub use half::f16;
pub use int::{Int, IntParts};
pub use int_more::{MoreIntMethods, SignedMethods, UnsignedMethods};
pub use numeric::{Numeric, NumericParts, SharedMethods};

/// An [`Int`] or a [`Float`]. This trait is sealed.
///
/// ```
/// # use isokern::prelude::*;
/// #[func]
/// fn mean<T: Number>(values: &[T]) -> T {
///     values.iter().fold(T::ZERO, |sum, &value| sum + value) / values.len().cast::<T>()
/// }
///
/// assert_eq!((mean(&[1, 2]), mean(&[1.0, 2.0])), (i32::ONE, 1.5));
/// assert_eq!(1e9f32.cast::<i8>(), <i8 as Number>::MAX);
/// assert_eq!(<f16 as Number>::MIN.to_f32(), -65504.0);
/// ```
#[func]
pub trait Number:
    NumberParts
    + NumericParts
    + SharedMethods
    + Element
    + Default
    + Debug
    + Display
    + PartialEq
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
    + RemAssign
{
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// The least finite value.
    const MIN: Self;
    /// The greatest finite value.
    const MAX: Self;

    /// `self as U`, for generic code and for [`f16`](struct@f16): `0.5.cast::<T>()`.
    fn cast<U: Number>(self) -> U;
}

/// What each number supplies to this crate. Users cannot name it, which seals [`Number`].
#[func]
pub trait NumberParts: Element {
    fn __cast_from_i32(value: i32) -> Self;
    fn __cast_from_u32(value: u32) -> Self;
    fn __cast_from_i64(value: i64) -> Self;
    fn __cast_from_u64(value: u64) -> Self;
    fn __cast_from_f32(value: f32) -> Self;
    fn __cast_from_f64(value: f64) -> Self;
    /// `min`, which integers and floats get from different traits.
    fn __lesser_of(a: Self, b: Self) -> Self;
    fn __greater_of(a: Self, b: Self) -> Self;
}

/// A cast widens exactly to one of six types, which the target type knows.
macro_rules! primitive_numbers {
    ($($t:ident: $order:ident, $cast:ident($wide:ident);)*) => {$(
        #[func]
        impl Number for $t {
            const ZERO: Self = 0 as $t;
            const ONE: Self = 1 as $t;
            const MIN: Self = $t::MIN;
            const MAX: Self = $t::MAX;

            #[inline(always)]
            fn cast<U: Number>(self) -> U {
                U::$cast(self as $wide)
            }
        }

        primitive_numbers! {
            @parts $t $order: __cast_from_i32(i32) __cast_from_u32(u32) __cast_from_i64(i64) __cast_from_u64(u64)
            __cast_from_f32(f32) __cast_from_f64(f64)
        }
    )*};
    (@parts $t:ident $order:ident: $($cast:ident($from:ident))*) => {
        #[func]
        impl NumberParts for $t {
            $(
                #[inline(always)]
                fn $cast(value: $from) -> Self {
                    value as $t
                }
            )*

            #[inline(always)]
            #[host($order::min(a, b))]
            fn __lesser_of(a: Self, b: Self) -> Self {
                a.min(b)
            }

            #[inline(always)]
            #[host($order::max(a, b))]
            fn __greater_of(a: Self, b: Self) -> Self {
                a.max(b)
            }
        }
    };
}

primitive_numbers! {
    i8: Ord, __cast_from_i32(i32);
    i16: Ord, __cast_from_i32(i32);
    i32: Ord, __cast_from_i32(i32);
    i64: Ord, __cast_from_i64(i64);
    isize: Ord, __cast_from_i64(i64);
    u8: Ord, __cast_from_u32(u32);
    u16: Ord, __cast_from_u32(u32);
    u32: Ord, __cast_from_u32(u32);
    u64: Ord, __cast_from_u64(u64);
    usize: Ord, __cast_from_u64(u64);
    f32: Float, __cast_from_f32(f32);
    f64: Float, __cast_from_f64(f64);
}
