//! The methods of numbers, for each element.

use std::marker::PhantomData;

use isokern_lang::{Complex, Float, Int, Number, Numeric};
use isokern_macros::on_arrays;

use crate::function::elementwise::*;
use crate::function::stateless;
use crate::{Expr, IntoExpr, Max, Min, zip};

macro_rules! unary {
    ($bound:ident -> $output:ty: $($method:ident)*) => {$(
        const _: () = {
            stateless!(Method[T: $bound] |x: T| -> $output { x.$method() });

            #[on_arrays]
            impl<T: $bound> Expr<T> {
                #[doc = concat!("[`", stringify!($bound), "::", stringify!($method), "`] of each element.")]
                #[track_caller]
                pub fn $method(&self) -> Expr<$output> {
                    self.map(Method)
                }
            }
        };
    )*};
}

macro_rules! binary {
    ($bound:ident -> $output:ty: $($method:ident)*) => {$(
        const _: () = {
            stateless!(Method[T: $bound] |(x, y): (T, T)| -> $output { x.$method(y) });

            #[on_arrays]
            impl<T: $bound> Expr<T> {
                #[doc = concat!("[`", stringify!($bound), "::", stringify!($method), "`] of each pair.")]
                pub fn $method(&self, other: impl IntoExpr<T>) -> Expr<$output> {
                    zip::<(T, T)>((self, other)).map(Method)
                }
            }
        };
    )*};
}

unary! {
    Float -> T: sqrt cbrt recip floor ceil trunc round round_ties_even fract exp exp2 exp_m1 ln log2
    log10 ln_1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh to_degrees to_radians
    next_up next_down
}
unary!(Float -> (T, T): sin_cos);
unary!(Float -> T::Bits: to_bits);
unary!(Float -> bool: is_nan is_finite is_infinite is_normal is_subnormal);
unary!(Float -> bool: is_sign_positive is_sign_negative);
unary!(Int -> u32: count_ones leading_zeros trailing_zeros ilog2);
unary!(Int -> T: isqrt);
binary!(Float -> T: powf log atan2 hypot copysign midpoint);
binary!(Int -> T: saturating_add saturating_sub saturating_mul);

#[on_arrays]
impl<T: Numeric> Expr<T> {
    /// The absolute value of each element.
    pub fn abs(&self) -> Expr<T::Real> {
        self.map(Magnitude)
    }
}

#[on_arrays]
impl<T: Number> Expr<T> {
    /// `as U` for each element.
    pub fn cast<U: Number>(&self) -> Expr<U> {
        self.map(Cast(PhantomData))
    }

    /// The lesser of each pair. It skips a NaN, and puts -0 below +0.
    pub fn minimum(&self, other: impl IntoExpr<T>) -> Expr<T> {
        zip::<(T, T)>((self, other)).map(Min)
    }

    /// The greater of each pair. It skips a NaN, and puts -0 below +0.
    pub fn maximum(&self, other: impl IntoExpr<T>) -> Expr<T> {
        zip::<(T, T)>((self, other)).map(Max)
    }

    /// Each element, brought within the bounds. A NaN stays, and `most` wins if they are out of order.
    pub fn clamp(&self, least: impl IntoExpr<T>, most: impl IntoExpr<T>) -> Expr<T> {
        stateless!(Clamp[T: Number] |(x, least, most): (T, T, T)| -> T {
            let raised = if x < least { least } else { x };
            if raised > most { most } else { raised }
        });
        zip::<(T, T, T)>((self, least, most)).map(Clamp)
    }

    /// [`Int::signum`] or [`Float::signum`] of each element.
    pub fn signum(&self) -> Expr<T> {
        self.map(Sign)
    }

    /// [`Int::div_euclid`] or [`Float::div_euclid`] of each pair.
    #[track_caller]
    pub fn div_euclid(&self, divisor: impl IntoExpr<T>) -> Expr<T> {
        zip::<(T, T)>((self, divisor)).map(EuclideanQuotient)
    }

    /// [`Int::rem_euclid`] or [`Float::rem_euclid`] of each pair.
    #[track_caller]
    pub fn rem_euclid(&self, divisor: impl IntoExpr<T>) -> Expr<T> {
        zip::<(T, T)>((self, divisor)).map(EuclideanRemainder)
    }
}

#[on_arrays]
impl<T: Int> Expr<T> {
    /// [`Int::pow`] of each pair.
    pub fn pow(&self, exponent: impl IntoExpr<u32>) -> Expr<T> {
        zip::<(T, u32)>((self, exponent)).map(IntegerPower)
    }
}

#[on_arrays]
impl<T: Float> Expr<T> {
    /// [`Float::powi`] of each pair.
    pub fn powi(&self, exponent: impl IntoExpr<i32>) -> Expr<T> {
        zip::<(T, i32)>((self, exponent)).map(PowerByInteger)
    }

    /// `self * factor + addend`, rounded once.
    pub fn mul_add(&self, factor: impl IntoExpr<T>, addend: impl IntoExpr<T>) -> Expr<T> {
        zip::<(T, T, T)>((self, factor, addend)).map(MultiplyAdd)
    }

    /// Complex numbers with these real parts, and those imaginary ones.
    pub fn to_complex(&self, im: impl IntoExpr<T>) -> Expr<Complex<T>> {
        stateless!(Pair[T: Float] |(re, im): (T, T)| -> Complex<T> { Complex::new(re, im) });
        zip::<(T, T)>((self, im)).map(Pair)
    }

    /// The error function of each element.
    pub fn erf(&self) -> Expr<T> {
        self.map(Erf)
    }
}

#[on_arrays]
impl<T: Float> Expr<Complex<T>> {
    /// The conjugate of each element.
    pub fn conj(&self) -> Expr<Complex<T>> {
        self.map(Conjugate)
    }

    /// The real part of each element.
    pub fn re(&self) -> Expr<T> {
        stateless!(Real[T: Float] |z: Complex<T>| -> T { z.re });
        self.map(Real)
    }

    /// The imaginary part of each element.
    pub fn im(&self) -> Expr<T> {
        stateless!(Imaginary[T: Float] |z: Complex<T>| -> T { z.im });
        self.map(Imaginary)
    }

    /// The angle of each element, from -π to π.
    pub fn arg(&self) -> Expr<T> {
        stateless!(Angle[T: Float] |z: Complex<T>| -> T { z.arg() });
        self.map(Angle)
    }
}

#[on_arrays]
impl Expr<bool> {
    /// One for each true element, and zero for each false one.
    pub fn to_number<U: Number>(&self) -> Expr<U> {
        self.map(ZeroOrOne(PhantomData))
    }
}
