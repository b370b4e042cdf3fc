//! Elementary functions that give the same bits on the host and on every device.
//!
//! In a kernel, `x.exp()` is `math::exp(x)`. On the host the method is `std`'s, whose last bits vary
//! between platforms, so call these to predict a kernel's result exactly.
//!
//! Each is within 2 ULP of the true value, for every argument. Zeros, infinities and NaNs follow
//! IEEE 754. Angles are in radians.
//!
//! ```
//! # use isokern::prelude::*;
//! # let queue = Device::from_env()?.queue()?;
//! use isokern::math;
//!
//! #[kernel]
//! fn grow(values: &mut [f32]) {
//!     values[0] = values[0].exp();
//! }
//!
//! let mut values = queue.upload(&[0.7])?;
//! grow::launch(&queue, Grid::items(1), &mut values)?;
//! assert_eq!(queue.download(&values)?, [math::exp(0.7f32)]);
//! # Ok::<(), isokern::Error>(())
//! ```

mod double;
mod precision;
mod single;

use crate::{Float, func};

pub(crate) use precision::{Double, Elementary, Half, Single, remainder_twin};

/// Passes the functions of one argument that `std` also has to another macro.
macro_rules! with_unary_functions {
    ($receiver:ident: $($arguments:tt)*) => {
        $receiver! {
            $($arguments)*
            /// `eˣ`
            ///
            /// ```
            /// assert!((isokern::math::exp(1.0f32) - std::f32::consts::E).abs() < 1e-6);
            /// ```
            exp
            /// `2ˣ`
            ///
            /// ```
            /// assert_eq!(isokern::math::exp2(10.0f32), 1024.0);
            /// ```
            exp2
            /// `eˣ - 1`, accurate near zero too.
            ///
            /// ```
            /// assert_eq!(isokern::math::exp_m1(1e-20f32), 1e-20);
            /// ```
            exp_m1
            /// The natural logarithm.
            ///
            /// ```
            /// assert!((isokern::math::ln(2.0f32) - std::f32::consts::LN_2).abs() < 1e-6);
            /// ```
            ln
            /// The logarithm to base 2.
            ///
            /// ```
            /// assert_eq!(isokern::math::log2(1024.0f32), 10.0);
            /// ```
            log2
            /// The logarithm to base 10.
            ///
            /// ```
            /// assert!((isokern::math::log10(1000.0f32) - 3.0).abs() < 1e-6);
            /// ```
            log10
            /// `ln(1 + x)`, accurate near zero too.
            ///
            /// ```
            /// assert_eq!(isokern::math::ln_1p(1e-20f32), 1e-20);
            /// ```
            ln_1p
            /// The sine.
            ///
            /// ```
            /// assert!((isokern::math::sin(30f32.to_radians()) - 0.5).abs() < 1e-6);
            /// ```
            sin
            /// The cosine.
            ///
            /// ```
            /// assert!((isokern::math::cos(60f32.to_radians()) - 0.5).abs() < 1e-6);
            /// ```
            cos
            /// The tangent.
            ///
            /// ```
            /// assert!((isokern::math::tan(45f32.to_radians()) - 1.0).abs() < 1e-6);
            /// ```
            tan
            /// The arcsine, from -π/2 to π/2.
            ///
            /// ```
            /// assert!((isokern::math::asin(0.5f32) - 30f32.to_radians()).abs() < 1e-6);
            /// ```
            asin
            /// The arccosine, from 0 to π.
            ///
            /// ```
            /// assert!((isokern::math::acos(0.5f32) - 60f32.to_radians()).abs() < 1e-6);
            /// ```
            acos
            /// The arctangent, from -π/2 to π/2.
            ///
            /// ```
            /// assert!((isokern::math::atan(1.0f32) - 45f32.to_radians()).abs() < 1e-6);
            /// ```
            atan
            /// The hyperbolic sine.
            ///
            /// ```
            /// assert!((isokern::math::sinh(2f32.ln()) - 0.75).abs() < 1e-6);
            /// ```
            sinh
            /// The hyperbolic cosine.
            ///
            /// ```
            /// assert!((isokern::math::cosh(2f32.ln()) - 1.25).abs() < 1e-6);
            /// ```
            cosh
            /// The hyperbolic tangent.
            ///
            /// ```
            /// assert!((isokern::math::tanh(2f32.ln()) - 0.6).abs() < 1e-6);
            /// ```
            tanh
            /// The inverse hyperbolic sine.
            ///
            /// ```
            /// assert!((isokern::math::asinh(0.75f32) - 2f32.ln()).abs() < 1e-6);
            /// ```
            asinh
            /// The inverse hyperbolic cosine.
            ///
            /// ```
            /// assert!((isokern::math::acosh(1.25f32) - 2f32.ln()).abs() < 1e-6);
            /// ```
            acosh
            /// The inverse hyperbolic tangent.
            ///
            /// ```
            /// assert!((isokern::math::atanh(0.6f32) - 2f32.ln()).abs() < 1e-6);
            /// ```
            atanh
            /// The cube root.
            ///
            /// ```
            /// assert_eq!(isokern::math::cbrt(-27.0f32), -3.0);
            /// ```
            cbrt
        }
    };
}
pub(crate) use with_unary_functions;

macro_rules! unary_functions {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[func]
        #[inline(always)]
        pub fn $name<T: Float>(x: T) -> T {
            T::__Maths::$name(x)
        }
    )*};
}

with_unary_functions! {
    unary_functions:
    /// The error function, `2/√π` times the integral of `exp(-t²)` from 0 to `x`.
    ///
    /// ```
    /// assert!((isokern::math::erf(1.0f32) - 0.842_700_8).abs() < 1e-6);
    /// ```
    erf
}

/// The sine and the cosine, for little more than the price of one.
///
/// ```
/// use isokern::math::{cos, sin, sin_cos};
///
/// assert_eq!(sin_cos(2.0f32), (sin(2.0), cos(2.0)));
/// ```
#[func]
#[inline(always)]
pub fn sin_cos<T: Float>(x: T) -> (T, T) {
    T::__Maths::sin_cos(x)
}

/// The angle of the point `(x, y)`, from -π to π.
///
/// ```
/// assert!((isokern::math::atan2(1.0f32, -1.0) - 135f32.to_radians()).abs() < 1e-6);
/// ```
#[func]
#[inline(always)]
pub fn atan2<T: Float>(y: T, x: T) -> T {
    T::__Maths::atan2(y, x)
}

/// `√(x² + y²)`, without overflow or underflow on the way.
///
/// ```
/// assert!((isokern::math::hypot(3e30f32, 4e30) / 5e30 - 1.0).abs() < 1e-6);
/// ```
#[func]
#[inline(always)]
pub fn hypot<T: Float>(x: T, y: T) -> T {
    T::__Maths::hypot(x, y)
}

/// `xʸ`
///
/// ```
/// assert_eq!(isokern::math::powf(16.0f32, 0.25), 2.0);
/// ```
#[func]
#[inline(always)]
pub fn powf<T: Float>(x: T, y: T) -> T {
    T::__Maths::powf(x, y)
}

/// `xⁿ`. Unlike `std`'s, its error does not grow with `n`.
///
/// ```
/// assert_eq!(isokern::math::powi(2.0f32, -3), 0.125);
/// ```
#[func]
#[inline(always)]
pub fn powi<T: Float>(x: T, n: i32) -> T {
    T::__Maths::powi(x, n)
}
