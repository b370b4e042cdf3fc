//! [`Number`] and [`Float`] for [`f16`](struct@f16), by way of `f32`.

use super::half::SIGN;
use super::{Float, FloatParts, Number, NumberParts, f16};
use crate::func;
use crate::math::{Half, with_unary_functions};

#[func]
impl Number for f16 {
    const ZERO: Self = f16::from_bits(0);
    const ONE: Self = f16::from_f32(1.0);
    const MIN: Self = f16::from_f32(-65504.0);
    const MAX: Self = f16::from_f32(65504.0);

    #[inline(always)]
    fn cast<U: Number>(self) -> U {
        U::__cast_from_f32(self.to_f32())
    }
}

// An `f32` holds every integer exactly until long after a half has overflowed.
#[func]
impl NumberParts for f16 {
    fn __cast_from_i32(value: i32) -> Self {
        f16::from_f32(value as f32)
    }

    fn __cast_from_u32(value: u32) -> Self {
        f16::from_f32(value as f32)
    }

    fn __cast_from_i64(value: i64) -> Self {
        f16::from_f32(value as f32)
    }

    fn __cast_from_u64(value: u64) -> Self {
        f16::from_f32(value as f32)
    }

    fn __cast_from_f32(value: f32) -> Self {
        f16::from_f32(value)
    }

    fn __cast_from_f64(value: f64) -> Self {
        f16::from_f64(value)
    }

    fn __lesser_of(a: Self, b: Self) -> Self {
        a.min(b)
    }

    fn __greater_of(a: Self, b: Self) -> Self {
        a.max(b)
    }
}

#[func]
impl FloatParts for f16 {
    type __Maths = Half;

    const __ONE_HALF: Self = f16::from_f32(0.5);
    const __BELOW_ONE_HALF: Self = f16::from_bits(Self::__ONE_HALF.to_bits() - 1);
    const __DEGREES_IN_RADIAN: Self = f16::from_f32(f32::__DEGREES_IN_RADIAN);
    const __RADIANS_IN_DEGREE: Self = f16::from_f32(f32::__RADIANS_IN_DEGREE);
}

macro_rules! float {
    ($($(#[$doc:meta])* $method:ident)*) => {
        #[func]
        impl Float for f16 {
            type Bits = u16;

            const EPSILON: Self = f16::from_f32(1.0 / 1024.0);
            const MIN_POSITIVE: Self = f16::from_f32(1.0 / 16384.0);
            const INFINITY: Self = f16::from_f32(f32::INFINITY);
            const NEG_INFINITY: Self = f16::from_f32(f32::NEG_INFINITY);
            const NAN: Self = f16::from_f32(f32::NAN);
            const PI: Self = f16::from_f32(std::f32::consts::PI);

            fn to_bits(self) -> u16 {
                self.half_bits
            }

            fn from_bits(bits: u16) -> Self {
                Self { half_bits: bits }
            }

            fn abs(self) -> Self {
                Self { half_bits: self.half_bits & !SIGN }
            }

            fn copysign(self, sign: Self) -> Self {
                Self { half_bits: (self.half_bits & !SIGN) | (sign.half_bits & SIGN) }
            }

            fn min(self, other: Self) -> Self {
                f16::from_f32(f32::__lesser_of(self.to_f32(), other.to_f32()))
            }

            fn max(self, other: Self) -> Self {
                f16::from_f32(f32::__greater_of(self.to_f32(), other.to_f32()))
            }

            fn mul_add(self, factor: Self, addend: Self) -> Self {
                // The product is exact, and `excess` is exactly what the sum lost.
                let (product, addend) = (self.to_f32() * factor.to_f32(), addend.to_f32());
                let sum = product + addend;
                let from_addend = sum - product;
                let excess = (product - (sum - from_addend)) + (addend - from_addend);
                f16::from_inexact(sum, excess < 0.0, excess > 0.0)
            }

            $(
                fn $method(self) -> Self {
                    f16::from_f32(self.to_f32().$method())
                }
            )*

            fn sin_cos(self) -> (Self, Self) {
                let (sine, cosine) = self.to_f32().sin_cos();
                (f16::from_f32(sine), f16::from_f32(cosine))
            }

            fn atan2(self, x: Self) -> Self {
                f16::from_f32(self.to_f32().atan2(x.to_f32()))
            }

            fn hypot(self, other: Self) -> Self {
                f16::from_f32(self.to_f32().hypot(other.to_f32()))
            }

            fn powf(self, exponent: Self) -> Self {
                f16::from_f32(self.to_f32().powf(exponent.to_f32()))
            }

            fn powi(self, exponent: i32) -> Self {
                f16::from_f32(self.to_f32().powi(exponent))
            }
        }
    };
}

with_unary_functions!(float: sqrt floor ceil trunc round_ties_even);
