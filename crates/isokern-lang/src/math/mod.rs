//! Elementary functions that give the same bits on the host and on every device.
//!
//! In a kernel, `x.exp()` is `math::exp(x)`. On the host the method is `std`'s, whose last bits vary
//! between platforms, so call these to predict a kernel's result exactly.
//!
//! Each is within 2 ULP of the true value, for every argument. Zeros, infinities and NaNs follow
//! IEEE 754. Angles are in radians.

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
            exp
            /// `2ˣ`
            exp2
            /// `eˣ - 1`, accurate near zero too.
            exp_m1
            /// The natural logarithm.
            ln
            /// The logarithm to base 2.
            log2
            /// The logarithm to base 10.
            log10
            /// `ln(1 + x)`, accurate near zero too.
            ln_1p
            /// The sine.
            sin
            /// The cosine.
            cos
            /// The tangent.
            tan
            /// The arcsine, from -π/2 to π/2.
            asin
            /// The arccosine, from 0 to π.
            acos
            /// The arctangent, from -π/2 to π/2.
            atan
            /// The hyperbolic sine.
            sinh
            /// The hyperbolic cosine.
            cosh
            /// The hyperbolic tangent.
            tanh
            /// The inverse hyperbolic sine.
            asinh
            /// The inverse hyperbolic cosine.
            acosh
            /// The inverse hyperbolic tangent.
            atanh
            /// The cube root.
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
            T::Maths::$name(x)
        }
    )*};
}

with_unary_functions! {
    unary_functions:
    /// The error function, `2/√π` times the integral of `exp(-t²)` from 0 to `x`.
    erf
}

/// The sine and the cosine, for little more than the price of one.
#[func]
#[inline(always)]
pub fn sin_cos<T: Float>(x: T) -> (T, T) {
    T::Maths::sin_cos(x)
}

/// The angle of the point `(x, y)`, from -π to π.
#[func]
#[inline(always)]
pub fn atan2<T: Float>(y: T, x: T) -> T {
    T::Maths::atan2(y, x)
}

/// `√(x² + y²)`, without overflow or underflow on the way.
#[func]
#[inline(always)]
pub fn hypot<T: Float>(x: T, y: T) -> T {
    T::Maths::hypot(x, y)
}

/// `xʸ`
#[func]
#[inline(always)]
pub fn powf<T: Float>(x: T, y: T) -> T {
    T::Maths::powf(x, y)
}

/// `xⁿ`. Unlike `std`'s, its error does not grow with `n`.
#[func]
#[inline(always)]
pub fn powi<T: Float>(x: T, n: i32) -> T {
    T::Maths::powi(x, n)
}
