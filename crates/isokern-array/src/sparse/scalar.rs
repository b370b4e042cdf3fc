//! The elements of sparse matrices.

use isokern_lang::{Complex, Float, Number, Numeric, func};

/// `f32`, `f64` or a [`Complex`] of either. It is sealed.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::sparse::{Scalar, SparseMatrix};
///
/// fn diagonal<T: Scalar>(queue: &Queue, len: usize, value: T) -> isokern::Result<SparseMatrix<T>> {
///     SparseMatrix::from_triplets(queue, [len, len], (0..len).map(|i| (i, i, value)))
/// }
///
/// assert_eq!(diagonal(&queue, 3, 2.0f32)?.nnz(), 3);
/// # Ok::<(), isokern::Error>(())
/// ```
pub trait Scalar: Numeric<Real: Float> + PartialEq + InKernels + Parts {}

/// Users cannot name it.
#[func]
pub trait InKernels: Numeric {
    /// Whether it is finite, and not zero.
    fn __is_usable(self) -> bool;
}

/// Users cannot name it.
pub trait Parts: Numeric + Send + Sync + 'static {
    const __IS_COMPLEX: bool;

    fn __parts(self) -> [Self::Real; 2];
    /// A real number drops the second.
    fn __from_parts(parts: [Self::Real; 2]) -> Self;
    /// To the nearest number, which it would not always be by way of an `f64`.
    fn __parse(text: &str) -> Option<Self::Real>;
}

macro_rules! scalars {
    ($($real:ident),*) => {$(
        impl Scalar for $real {}
        impl Scalar for Complex<$real> {}

        #[func]
        impl InKernels for $real {
            #[inline(always)]
            fn __is_usable(self) -> bool {
                self.is_finite() & (self != 0.0)
            }
        }

        #[func]
        impl InKernels for Complex<$real> {
            #[inline(always)]
            fn __is_usable(self) -> bool {
                self.re.is_finite() & self.im.is_finite() & ((self.re != 0.0) | (self.im != 0.0))
            }
        }

        impl Parts for $real {
            const __IS_COMPLEX: bool = false;

            fn __parts(self) -> [$real; 2] {
                [self, 0.0]
            }

            fn __from_parts([re, _]: [$real; 2]) -> Self {
                re
            }

            fn __parse(text: &str) -> Option<$real> {
                text.parse().ok()
            }
        }

        impl Parts for Complex<$real> {
            const __IS_COMPLEX: bool = true;

            fn __parts(self) -> [$real; 2] {
                [self.re, self.im]
            }

            fn __from_parts([re, im]: [$real; 2]) -> Self {
                Self::new(re, im)
            }

            fn __parse(text: &str) -> Option<$real> {
                text.parse().ok()
            }
        }
    )*};
}

scalars!(f32, f64);

pub(super) fn from_real<T: Scalar>(re: T::Real) -> T {
    T::__from_parts([re, T::Real::ZERO])
}

pub(super) fn negated<T: Scalar>(value: T) -> T {
    T::__from_parts(value.__parts().map(|part| -part))
}
