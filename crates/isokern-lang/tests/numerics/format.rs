//! The two precisions, and errors in units in the last place.

use isokern_lang::Float;

pub trait Format: Float {
    const NAME: &str;
    const DIGITS: i32;
    /// The exponents of the least normal number and of the greatest finite one.
    const EXPONENTS: (i32, i32);

    fn narrow(value: f64) -> Self;
    fn widen(self) -> f64;
    /// The number whose bits are this one's plus `steps`, wrapping.
    fn step(self, steps: i64) -> Self;
}

macro_rules! format {
    ($float:ident, $bits:ident) => {
        impl Format for $float {
            const NAME: &str = stringify!($float);
            const DIGITS: i32 = $float::MANTISSA_DIGITS as i32;
            const EXPONENTS: (i32, i32) = ($float::MIN_EXP - 1, $float::MAX_EXP - 1);

            fn narrow(value: f64) -> Self {
                value as $float
            }

            fn widen(self) -> f64 {
                self.into()
            }

            fn step(self, steps: i64) -> Self {
                $float::from_bits(self.to_bits().wrapping_add(steps as $bits))
            }
        }
    };
}

format!(f32, u32);
format!(f64, u64);

/// The error of `got` in ULP of the true value, of which `expected` is the nearest `f64`.
/// `distance` measures from `got` to the true value in units of a given power of two.
///
/// A wrong sign, even of zero, and a wrong NaN or infinity are infinite errors.
#[inline]
pub fn error<F: Format>(got: F, expected: f64, distance: impl FnOnce(f64, i32) -> f64) -> f64 {
    let (got, rounded) = (got.widen(), F::narrow(expected).widen());
    if got.is_nan() || expected.is_nan() {
        return if got.is_nan() == expected.is_nan() { 0.0 } else { f64::INFINITY };
    }
    if got.is_sign_negative() != expected.is_sign_negative() {
        return f64::INFINITY;
    }
    if got.is_infinite() || rounded.is_infinite() {
        return if got == rounded { 0.0 } else { f64::INFINITY };
    }
    let exponent = (expected.abs().to_bits() >> 52) as i32 - 1023;
    distance(got, exponent.max(F::EXPONENTS.0) + 1 - F::DIGITS)
}
