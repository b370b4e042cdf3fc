//! Chooses the functions of a precision from generic code.

use isokern_ir::Type;

use super::{double, single, with_unary_functions};
use crate::twin::{Call, Callee, Twin};
use crate::{f16, func};

pub struct Double;
pub struct Single;
/// Computes in `f32`, and rounds the result.
pub struct Half;

macro_rules! elementary {
    ($($(#[$doc:meta])* $name:ident)*) => {
        #[func]
        pub trait Elementary<T> {
            $(fn $name(x: T) -> T;)*
            fn sin_cos(x: T) -> (T, T);
            fn atan2(y: T, x: T) -> T;
            fn hypot(x: T, y: T) -> T;
            fn powf(x: T, y: T) -> T;
            fn powi(x: T, n: i32) -> T;
        }

        precision!(Double, f64, double, unchanged, unchanged: $($name)*);
        precision!(Single, f32, single, unchanged, unchanged: $($name)*);
        precision!(Half, f16, single, f16::to_f32, f16::from_f32: $($name)*);
    };
}

macro_rules! precision {
    ($precision:ident, $t:ident, $module:ident, $widen:path, $narrow:path: $($name:ident)*) => {
        #[func]
        impl Elementary<$t> for $precision {
            $(
                #[inline(always)]
                fn $name(x: $t) -> $t {
                    $narrow($module::$name($widen(x)))
                }
            )*

            #[inline(always)]
            fn sin_cos(x: $t) -> ($t, $t) {
                let (sine, cosine) = $module::sin_cos($widen(x));
                ($narrow(sine), $narrow(cosine))
            }

            #[inline(always)]
            fn atan2(y: $t, x: $t) -> $t {
                $narrow($module::atan2($widen(y), $widen(x)))
            }

            #[inline(always)]
            fn hypot(x: $t, y: $t) -> $t {
                $narrow($module::hypot($widen(x), $widen(y)))
            }

            #[inline(always)]
            fn powf(x: $t, y: $t) -> $t {
                $narrow($module::powf($widen(x), $widen(y)))
            }

            #[inline(always)]
            fn powi(x: $t, n: i32) -> $t {
                $narrow($module::powi($widen(x), n))
            }
        }
    };
}

with_unary_functions!(elementary: erf);

#[func]
#[inline(always)]
fn unchanged<T: crate::Float>(x: T) -> T {
    x
}

/// The function behind `%` on floats of this type.
pub fn remainder_twin(ty: Type) -> Callee {
    fn twin_of<F, T: Twin>(_sibling: fn(F, F) -> Call<F, T>) -> Callee {
        T::describe
    }
    match ty {
        Type::F32 => twin_of(single::remainder::__kernel_version),
        _ => twin_of(double::remainder::__kernel_version),
    }
}
