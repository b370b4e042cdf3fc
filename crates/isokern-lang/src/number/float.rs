//! The float methods, for generic and concrete code alike.

use std::cmp::Ordering;
use std::ops::Neg;

use super::{Int, Number};
use crate::func;
use crate::math::Elementary;

/// What each float supplies to this crate. Users cannot name it.
#[func]
pub trait FloatParts: Number {
    /// Where `isokern::math` finds the functions of this precision.
    type __Maths: Elementary<Self>;

    const __ONE_HALF: Self;
    const __BELOW_ONE_HALF: Self;
    const __DEGREES_IN_RADIAN: Self;
    const __RADIANS_IN_DEGREE: Self;
}

/// [`f16`](struct@crate::f16), `f32` or `f64`. This trait is sealed.
///
/// In a kernel, `exp`, `sin` and their kin are those of [`math`](crate::math). On the host they are
/// `std`'s, whose last bits may differ.
///
/// ```
/// # use isokern::prelude::*;
/// use std::cmp::Ordering::Less;
///
/// #[func]
/// fn sigmoid<T: Float>(x: T) -> T {
///     (T::ONE + (-x).exp()).recip()
/// }
///
/// assert_eq!(sigmoid(0.0f32), 0.5);
/// assert_eq!(sigmoid(f16::ZERO), f16::from_f32(0.5));
///
/// // The methods are those of `f32`, for any of the three types.
/// fn tour<T: Float>() {
///     let n = |number: f64| number.cast::<T>();
///     let near = |a: T, b: T| (a - b).abs() <= n(8.0) * T::EPSILON * b.abs();
///     let (x, half) = (n(-2.5), n(0.5));
///
///     assert_eq!([x.floor(), x.ceil(), x.trunc(), x.fract()], [-3.0, -2.0, -2.0, -0.5].map(n));
///     assert_eq!([x.round(), x.round_ties_even()], [-3.0, -2.0].map(n));
///     assert_eq!([x.signum(), half.copysign(x), x.midpoint(half)], [-1.0, -0.5, -1.0].map(n));
///     assert_eq!([x.min(T::NAN), x.max(half), x.clamp(-half, half)], [x, half, -half]);
///     assert_eq!([x.div_euclid(T::ONE), x.rem_euclid(T::ONE)], [n(-3.0), half]);
///     assert_eq!(x.mul_add(x, half), n(6.75));
///
///     assert!(near(n(9.0).sqrt(), n(27.0).cbrt()) && near(n(3.0).hypot(n(4.0)), n(5.0)));
///     assert!(near(half.powi(2), half.powf(n(2.0))) && near(half.exp2().log2(), half));
///     assert!(near(half.exp_m1().ln_1p(), half) && near(half.log(n(10.0)), half.log10()));
///     assert!(near(half.exp().ln(), half));
///     assert!(near(half.sin().asin(), half.cos().acos()) && near(half.tan().atan(), half));
///     assert!(near(half.sinh().asinh(), half.cosh().acosh()) && near(half.tanh().atanh(), half));
///     let (sine, cosine) = half.sin_cos();
///     assert!(near(sine.atan2(cosine), half));
///     assert!(near(T::PI.to_degrees().to_radians(), T::PI));
///
///     assert!(T::NAN.is_nan() && T::INFINITY.is_infinite() && x.is_finite());
///     assert!(T::MIN_POSITIVE.is_normal() && T::MIN_POSITIVE.next_down().is_subnormal());
///     assert!(half.is_sign_positive() && T::NEG_INFINITY.is_sign_negative());
///     assert_eq!(T::ONE.next_up(), T::ONE + T::EPSILON);
///     assert_eq!((T::from_bits(x.to_bits()), x.total_cmp(&half)), (x, Less));
/// }
///
/// tour::<f32>();
/// tour::<f64>();
/// ```
#[func]
pub trait Float: FloatParts + Number + Neg<Output = Self> {
    /// The unsigned integer of the same width.
    type Bits: Int;

    /// The gap between one and the next number.
    const EPSILON: Self;
    /// The least positive normal number.
    const MIN_POSITIVE: Self;
    /// Infinity.
    const INFINITY: Self;
    /// Negative infinity.
    const NEG_INFINITY: Self;
    /// Not a number.
    const NAN: Self;
    /// The number nearest to π.
    const PI: Self;

    /// As [`f32::to_bits`].
    fn to_bits(self) -> Self::Bits;
    /// As [`f32::from_bits`].
    fn from_bits(bits: Self::Bits) -> Self;
    /// As [`f32::abs`].
    fn abs(self) -> Self;
    /// As [`f32::copysign`].
    fn copysign(self, sign: Self) -> Self;
    /// The lesser number. It skips a NaN, and puts -0 below +0.
    fn min(self, other: Self) -> Self;
    /// The greater number. It skips a NaN, and puts -0 below +0.
    fn max(self, other: Self) -> Self;
    /// `self * factor + addend`, rounded once.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// As [`f32::sqrt`].
    fn sqrt(self) -> Self;
    /// As [`f32::floor`].
    fn floor(self) -> Self;
    /// As [`f32::ceil`].
    fn ceil(self) -> Self;
    /// As [`f32::trunc`].
    fn trunc(self) -> Self;
    /// As [`f32::round_ties_even`].
    fn round_ties_even(self) -> Self;
    /// As [`f32::exp`].
    fn exp(self) -> Self;
    /// As [`f32::exp2`].
    fn exp2(self) -> Self;
    /// As [`f32::exp_m1`].
    fn exp_m1(self) -> Self;
    /// As [`f32::ln`].
    fn ln(self) -> Self;
    /// As [`f32::log2`].
    fn log2(self) -> Self;
    /// As [`f32::log10`].
    fn log10(self) -> Self;
    /// As [`f32::ln_1p`].
    fn ln_1p(self) -> Self;
    /// As [`f32::sin`].
    fn sin(self) -> Self;
    /// As [`f32::cos`].
    fn cos(self) -> Self;
    /// As [`f32::tan`].
    fn tan(self) -> Self;
    /// As [`f32::asin`].
    fn asin(self) -> Self;
    /// As [`f32::acos`].
    fn acos(self) -> Self;
    /// As [`f32::atan`].
    fn atan(self) -> Self;
    /// As [`f32::sinh`].
    fn sinh(self) -> Self;
    /// As [`f32::cosh`].
    fn cosh(self) -> Self;
    /// As [`f32::tanh`].
    fn tanh(self) -> Self;
    /// As [`f32::asinh`].
    fn asinh(self) -> Self;
    /// As [`f32::acosh`].
    fn acosh(self) -> Self;
    /// As [`f32::atanh`].
    fn atanh(self) -> Self;
    /// As [`f32::cbrt`].
    fn cbrt(self) -> Self;
    /// As [`f32::sin_cos`].
    fn sin_cos(self) -> (Self, Self);
    /// As [`f32::atan2`].
    fn atan2(self, x: Self) -> Self;
    /// As [`f32::hypot`].
    fn hypot(self, other: Self) -> Self;
    /// As [`f32::powf`].
    fn powf(self, exponent: Self) -> Self;
    /// As [`f32::powi`].
    fn powi(self, exponent: i32) -> Self;

    /// `self.ln() / base.ln()`
    fn log(self, base: Self) -> Self {
        self.ln() / base.ln()
    }

    /// As [`f32::round`].
    fn round(self) -> Self {
        // A full half would carry the number just below a half up to one.
        (self + Self::__BELOW_ONE_HALF.copysign(self)).trunc()
    }

    /// As [`f32::fract`].
    #[inline(always)]
    fn fract(self) -> Self {
        self - self.trunc()
    }

    /// As [`f32::recip`].
    #[inline(always)]
    fn recip(self) -> Self {
        Self::ONE / self
    }

    /// As [`f32::signum`].
    fn signum(self) -> Self {
        if self.is_nan() { self } else { Self::ONE.copysign(self) }
    }

    /// As [`f32::clamp`].
    #[track_caller]
    fn clamp(self, min: Self, max: Self) -> Self {
        assert!(min <= max, "clamp needs min <= max, and neither may be NaN");
        let raised = if self < min { min } else { self };
        if raised > max { max } else { raised }
    }

    /// As [`f32::rem_euclid`].
    fn rem_euclid(self, other: Self) -> Self {
        let rest = self % other;
        if rest < Self::ZERO { rest + other.abs() } else { rest }
    }

    /// As [`f32::div_euclid`].
    fn div_euclid(self, other: Self) -> Self {
        let quotient = (self / other).trunc();
        if self % other < Self::ZERO { quotient - Self::ONE.copysign(other) } else { quotient }
    }

    /// As [`f32::midpoint`].
    fn midpoint(self, other: Self) -> Self {
        // Halving first would lose a subnormal's last bit, so it is only done to avoid overflow.
        let (sum, half) = (self + other, Self::__ONE_HALF);
        if sum.is_infinite() { self * half + other * half } else { sum * half }
    }

    /// As [`f32::to_degrees`].
    #[inline(always)]
    fn to_degrees(self) -> Self {
        self * Self::__DEGREES_IN_RADIAN
    }

    /// As [`f32::to_radians`].
    #[inline(always)]
    fn to_radians(self) -> Self {
        self * Self::__RADIANS_IN_DEGREE
    }

    /// As [`f32::is_nan`].
    #[inline(always)]
    #[allow(clippy::eq_op, reason = "only a NaN differs from itself")]
    fn is_nan(self) -> bool {
        self != self
    }

    /// As [`f32::is_infinite`].
    #[inline(always)]
    fn is_infinite(self) -> bool {
        self.abs() == Self::INFINITY
    }

    /// As [`f32::is_finite`].
    #[inline(always)]
    fn is_finite(self) -> bool {
        self.abs() < Self::INFINITY
    }

    /// As [`f32::is_normal`].
    fn is_normal(self) -> bool {
        self.is_finite() & (self.abs() >= Self::MIN_POSITIVE)
    }

    /// As [`f32::is_subnormal`].
    fn is_subnormal(self) -> bool {
        (self != Self::ZERO) & (self.abs() < Self::MIN_POSITIVE)
    }

    /// As [`f32::is_sign_positive`].
    fn is_sign_positive(self) -> bool {
        self.to_bits() == self.abs().to_bits()
    }

    /// As [`f32::is_sign_negative`].
    fn is_sign_negative(self) -> bool {
        !self.is_sign_positive()
    }

    /// As [`f32::total_cmp`].
    fn total_cmp(&self, other: &Self) -> Ordering {
        rank(*self).cmp(&rank(*other))
    }

    /// As [`f32::next_up`].
    fn next_up(self) -> Self {
        let one = <Self::Bits as Number>::ONE;
        let step = if self < Self::ZERO { one.wrapping_neg() } else { one };
        // Adding zero turns -0 into +0.
        let next = Self::from_bits((self + Self::ZERO).to_bits().wrapping_add(step));
        if self < Self::INFINITY { next } else { self }
    }

    /// As [`f32::next_down`].
    fn next_down(self) -> Self {
        -(-self).next_up()
    }
}

/// Bits whose order is IEEE 754's total order.
#[func]
fn rank<T: Float>(x: T) -> T::Bits {
    if x.is_sign_negative() { !x.to_bits() } else { (-x).to_bits() }
}
