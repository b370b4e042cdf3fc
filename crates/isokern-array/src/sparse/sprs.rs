//! Conversions from and to the matrices of `sprs`.

use isokern_lang::{Complex, Int};
use isokern_runtime::{Queue, Result};
use rustfft::num_complex;
use sprs::{CsMatI, CsMatViewI, SpIndex};

use super::{Csr, Scalar, SparseMatrix};
use crate::spread::agreed;

/// Users cannot name it.
pub trait InSprs: Scalar {
    /// The same float, or a complex number of `num-complex`.
    type Theirs: Copy;

    fn __from_theirs(value: Self::Theirs) -> Self;
    fn __to_theirs(self) -> Self::Theirs;
}

macro_rules! in_sprs {
    ($($ours:ty => $theirs:ty, $from:expr, $to:expr;)*) => {$(
        impl InSprs for $ours {
            type Theirs = $theirs;

            fn __from_theirs(value: $theirs) -> Self {
                $from(value)
            }

            fn __to_theirs(self) -> $theirs {
                $to(self)
            }
        }
    )*};
}

fn ours<T: isokern_lang::Float>(z: num_complex::Complex<T>) -> Complex<T> {
    Complex::new(z.re, z.im)
}

fn theirs<T: isokern_lang::Float>(z: Complex<T>) -> num_complex::Complex<T> {
    num_complex::Complex::new(z.re, z.im)
}

in_sprs! {
    f32 => f32, f32::from, f32::from;
    f64 => f64, f64::from, f64::from;
    Complex<f32> => num_complex::Complex32, ours, theirs;
    Complex<f64> => num_complex::Complex64, ours, theirs;
}

impl<T: InSprs, I: Int> SparseMatrix<T, I> {
    /// A copy of a matrix of `sprs` 0.11, stored by rows or by columns.
    pub fn from_sprs<J: SpIndex, P: SpIndex>(
        queue: &Queue,
        matrix: CsMatViewI<'_, T::Theirs, J, P>,
    ) -> Result<Self> {
        let triplets = matrix
            .iter()
            .map(|(&value, (row, column))| (row.index(), column.index(), T::__from_theirs(value)));
        Self::from_triplets(queue, [matrix.rows(), matrix.cols()], triplets)
    }

    /// A copy for `sprs` 0.11, stored by rows.
    pub fn to_sprs(&self) -> Result<CsMatI<T::Theirs, usize>> {
        let [rows, columns] = self.shape();
        let csr = Csr::<T, I>::from_triplets([rows, columns], self.listed(|triplet| triplet)?);
        let csr = agreed(self.queue(), csr)?;
        let widened = |indices: Vec<I>| indices.into_iter().map(I::cast).collect();
        let values = csr.values.into_iter().map(T::__to_theirs).collect();
        Ok(CsMatI::new((rows, columns), widened(csr.starts), widened(csr.columns), values))
    }
}
