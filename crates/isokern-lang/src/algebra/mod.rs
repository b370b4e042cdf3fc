//! Small vectors and matrices, and complex numbers.

/// Implements `a += b` and its kin as `a = a + b`.
macro_rules! assignments {
    (@ [$($generics:tt)*] $t:ty: $assign:ident<$other:ty> $method:ident $sign:tt) => {
        #[func]
        impl<$($generics)*> std::ops::$assign<$other> for $t {
            #[inline(always)]
            fn $method(&mut self, other: $other) {
                *self = *self $sign other;
            }
        }
    };
    ($generics:tt $t:ty: $($assign:ident<$other:ty> $method:ident $sign:tt),* $(,)?) => {
        $(assignments!(@ $generics $t: $assign<$other> $method $sign);)*
    };
}

mod complex;
mod decompose;
mod matrix;
mod vector;

pub use complex::Complex;
pub use matrix::Matrix;
pub use vector::{Vector, vec2, vec3, vec4};
