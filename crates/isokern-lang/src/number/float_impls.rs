//! [`Float`] for `f32` and `f64`: operations of the IR, and calls into [`crate::math`].

use isokern_ir::{Binary, Cast, Op, Unary};

use super::{Float, FloatParts};
use crate::func;
use crate::math::{self, Double, Single, with_unary_functions};

macro_rules! float {
    ($t:ident $bits:ident $maths:ident; $($(#[$doc:meta])* $function:ident)*) => {
        float! {
            @ $t $bits $maths; $($function)*;
            abs FAbs, sqrt Sqrt, floor Floor, ceil Ceil, trunc Trunc, round_ties_even RoundEven
        }
    };
    (@ $t:ident $bits:ident $maths:ident; $($function:ident)*; $($method:ident $op:ident),*) => {
        #[func]
        impl FloatParts for $t {
            type __Maths = $maths;

            const __ONE_HALF: Self = 0.5;
            const __BELOW_ONE_HALF: Self = $t::next_down(0.5);
            const __DEGREES_IN_RADIAN: Self = $t::to_degrees(1.0);
            const __RADIANS_IN_DEGREE: Self = $t::to_radians(1.0);
        }

        #[func]
        impl Float for $t {
            type Bits = $bits;

            const EPSILON: Self = $t::EPSILON;
            const MIN_POSITIVE: Self = $t::MIN_POSITIVE;
            const INFINITY: Self = $t::INFINITY;
            const NEG_INFINITY: Self = $t::NEG_INFINITY;
            const NAN: Self = $t::NAN;
            const PI: Self = std::$t::consts::PI;

            #[op(Op::Cast(Cast::Bits))]
            fn to_bits(self) -> $bits {
                $t::to_bits(self)
            }

            #[op(Op::Cast(Cast::Bits))]
            fn from_bits(bits: $bits) -> Self {
                $t::from_bits(bits)
            }

            #[op(Op::Binary(Binary::CopySign))]
            fn copysign(self, sign: Self) -> Self {
                $t::copysign(self, sign)
            }

            // `std` leaves the order of the zeros open.
            #[op(Op::Binary(Binary::FMin))]
            fn min(self, other: Self) -> Self {
                let is_tied_below = self == other && self.is_sign_negative();
                if other.is_nan() || self < other || is_tied_below { self } else { other }
            }

            #[op(Op::Binary(Binary::FMax))]
            fn max(self, other: Self) -> Self {
                -Float::min(-self, -other)
            }

            #[op(Op::Fma)]
            fn mul_add(self, factor: Self, addend: Self) -> Self {
                $t::mul_add(self, factor, addend)
            }

            $(
                #[op(Op::Unary(Unary::$op))]
                fn $method(self) -> Self {
                    $t::$method(self)
                }
            )*

            $(
                #[inline(always)]
                #[host($t::$function(self))]
                fn $function(self) -> Self {
                    math::$function(self)
                }
            )*

            #[inline(always)]
            #[host($t::sin_cos(self))]
            fn sin_cos(self) -> (Self, Self) {
                math::sin_cos(self)
            }

            #[inline(always)]
            #[host($t::atan2(self, x))]
            fn atan2(self, x: Self) -> Self {
                math::atan2(self, x)
            }

            #[inline(always)]
            #[host($t::hypot(self, other))]
            fn hypot(self, other: Self) -> Self {
                math::hypot(self, other)
            }

            #[inline(always)]
            #[host($t::powf(self, exponent))]
            fn powf(self, exponent: Self) -> Self {
                math::powf(self, exponent)
            }

            #[inline(always)]
            #[host($t::powi(self, exponent))]
            fn powi(self, exponent: i32) -> Self {
                math::powi(self, exponent)
            }
        }
    };
}

with_unary_functions!(float: f32 u32 Single;);
with_unary_functions!(float: f64 u64 Double;);
