//! Conversions from and to the matrices of `sprs`.

use isokern_lang::Int;
use isokern_runtime::{Queue, Result};
use sprs::{CsMatI, CsMatViewI, SpIndex};

use super::{Scalar, SparseMatrix};

impl<T: Scalar, I: Int> SparseMatrix<T, I> {
    /// A copy of a matrix of `sprs` 0.11, stored by rows or by columns.
    pub fn from_sprs<J: SpIndex, P: SpIndex>(
        queue: &Queue,
        matrix: CsMatViewI<'_, T, J, P>,
    ) -> Result<Self> {
        let triplets =
            matrix.iter().map(|(&value, (row, column))| (row.index(), column.index(), value));
        Self::from_triplets(queue, [matrix.rows(), matrix.cols()], triplets)
    }

    /// A copy for `sprs` 0.11, stored by rows.
    pub fn to_sprs(&self) -> Result<CsMatI<T, usize>> {
        let (csr, [rows, columns]) = (self.canonical()?, self.shape());
        let widened = |indices: Vec<I>| indices.into_iter().map(I::cast).collect();
        Ok(CsMatI::new((rows, columns), widened(csr.starts), widened(csr.columns), csr.values))
    }
}
