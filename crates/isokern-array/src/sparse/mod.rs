//! Sparse matrices, their files, and iterative solvers.

mod csr;
mod iterations;
mod layout;
mod market;
mod product;
mod scalar;
mod shares;
mod solver;
mod spread;
#[cfg(feature = "sprs-0_11")]
mod sprs;

use std::fmt;
use std::ops::Mul;
use std::sync::Arc;

use isokern_lang::Int;
use isokern_runtime::{Queue, Result};

use crate::spread::{Team, agreed};
use crate::{Array, Expr, IntoExpr, room};
use csr::{Csr, Triplet, check_shape};
use layout::Layout;
pub use market::MtxField;
pub use scalar::Scalar;
pub use solver::{Operator, Outcome, Solution, Solver};
use spread::Spread;

/// How a matrix is stored, which follows from the lengths of its rows. It changes no result.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::sparse::{Format, SparseMatrix};
///
/// let format = |row_lengths: &[usize]| {
///     let rows = row_lengths.iter().enumerate();
///     let triplets = rows.flat_map(|(row, &len)| (0..len).map(move |column| (row, column, 1.0)));
///     SparseMatrix::<f32>::from_triplets(&queue, [row_lengths.len(), 30], triplets)
///         .map(|it| it.format())
/// };
/// assert_eq!(format(&[3, 3, 3, 3])?, Format::Ell);
/// assert_eq!(format(&[3, 3, 3, 30])?, Format::Hybrid);
/// assert_eq!(format(&[0, 0, 0, 30])?, Format::Csr);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Row after row.
    Csr,
    /// All the first entries, then all the second ones, with short rows padded.
    Ell,
    /// As many entries as a third of the rows have in ELL form, and the rest in CSR form.
    Hybrid,
}

/// A matrix on a device that stores only some entries. `I` is the type of its indices.
///
/// `&matrix * x` is an expression, for a vector or for an array with a vector in each column. A matrix
/// never changes, and cloning one is cheap.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::sparse::{Format, SparseMatrix};
///
/// let a = SparseMatrix::<f32>::from_triplets(&queue, [2, 2], [(0, 0, 1.0), (1, 0, 3.0)])?;
/// assert_eq!((a.shape(), a.nnz(), a.format()), ([2, 2], 2, Format::Ell));
/// assert_eq!((&a * Array::from_slice(a.queue(), &[2.0, 5.0])?).to_vec()?, [2.0, 6.0]);
/// assert_eq!(a.diagonal()?.to_vec()?, [1.0, 0.0]);
///
/// let (offsets, columns, values) = a.transpose()?.to_csr()?;
/// let b = SparseMatrix::from_csr(&queue, [2, 2], &offsets, &columns, &values)?;
/// assert_eq!(b.to_dense()?.to_vec()?, [1.0, 3.0, 0.0, 0.0]);
/// assert_eq!(b.adjoint()?.to_csr()?, a.to_csr()?);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone)]
pub struct SparseMatrix<T, I = u32> {
    storage: Storage<T, I>,
}

#[derive(Clone)]
enum Storage<T, I> {
    Whole(Arc<Layout<T, I>>),
    Spread(Arc<Spread<T, I>>),
}

impl<T: Scalar, I: Int> SparseMatrix<T, I> {
    fn upload(queue: &Queue, csr: &Csr<T, I>) -> Result<Self> {
        Ok(Self { storage: Storage::Whole(Arc::new(Layout::upload(queue, csr)?)) })
    }

    fn spread(spread: Result<Spread<T, I>>) -> Result<Self> {
        Ok(Self { storage: Storage::Spread(Arc::new(spread?)) })
    }

    fn download(&self) -> Result<Csr<T, I>> {
        match &self.storage {
            Storage::Whole(layout) => layout.download(),
            Storage::Spread(spread) => spread.to_csr(),
        }
    }

    /// From each entry's row, column and value, in any order. Those at one place are summed.
    ///
    /// Under MPI, each rank keeps those of its own rows, and need not be given the others.
    pub fn from_triplets(
        queue: &Queue,
        shape: [usize; 2],
        triplets: impl IntoIterator<Item = (usize, usize, T)>,
    ) -> Result<Self> {
        if let Some(team) = Team::of(queue) {
            return Self::spread(Spread::from_triplets(team, shape, triplets.into_iter()));
        }
        check_shape::<I>(queue, shape, shape[0])?;
        Self::upload(queue, &Csr::from_triplets(shape, room::collect(triplets)?)?)
    }

    /// Row `r` has the entries from `offsets[r]` to `offsets[r + 1]`. They keep their order, and may
    /// repeat a column.
    pub fn from_csr(
        queue: &Queue,
        shape: [usize; 2],
        offsets: &[I],
        columns: &[I],
        values: &[T],
    ) -> Result<Self> {
        let team = Team::of(queue);
        let csr = check_shape::<I>(queue, shape, if team.is_some() { 0 } else { shape[0] })
            .and_then(|()| Csr::from_parts(shape, offsets, columns, values));
        match team {
            Some(team) => Self::spread(Spread::from_csr(team, shape, csr)),
            None => Self::upload(queue, &csr?),
        }
    }

    /// Downloads what [`from_csr`](Self::from_csr) takes.
    pub fn to_csr(&self) -> Result<(Vec<I>, Vec<I>, Vec<T>)> {
        self.download().map(|csr| (csr.starts, csr.columns, csr.values))
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        match &self.storage {
            Storage::Whole(layout) => layout.shape,
            Storage::Spread(spread) => spread.shape,
        }
    }

    /// The number of entries that it stores, of which some may be zero.
    pub fn nnz(&self) -> usize {
        match &self.storage {
            Storage::Whole(layout) => layout.stored,
            Storage::Spread(spread) => spread.stored,
        }
    }

    /// How it is stored. In a context, that is how most of this process's first part is.
    pub fn format(&self) -> Format {
        match &self.storage {
            Storage::Whole(layout) => layout.format(),
            Storage::Spread(spread) => spread.largest_block().format(),
        }
    }

    /// The queue that it was made on.
    pub fn queue(&self) -> &Queue {
        match &self.storage {
            Storage::Whole(layout) => layout.starts.queue(),
            Storage::Spread(spread) => &spread.team.queue,
        }
    }

    /// A new matrix, made by way of the host.
    pub fn transpose(&self) -> Result<Self> {
        self.mirrored(|value| value)
    }

    /// The conjugate of the [`transpose`](Self::transpose).
    pub fn adjoint(&self) -> Result<Self> {
        self.mirrored(T::__conjugate)
    }

    fn mirrored(&self, change: fn(T) -> T) -> Result<Self> {
        if let Storage::Spread(spread) = &self.storage {
            return Self::spread(spread.mirrored(change));
        }
        let (csr, [rows, columns]) = (self.download()?, self.shape());
        let triplets = csr.triplets().map(|(row, column, value)| (column, row, change(value)));
        Self::from_triplets(self.queue(), [columns, rows], triplets)
    }

    /// The main diagonal, found by way of the host.
    pub fn diagonal(&self) -> Result<Array<T>> {
        let [rows, columns] = self.shape();
        match &self.storage {
            Storage::Whole(layout) => {
                Array::from_vec(self.queue(), layout.download()?.diagonal(0, rows.min(columns))?)
            }
            Storage::Spread(spread) => spread.diagonal(),
        }
    }

    /// Every element, on two axes.
    pub fn to_dense(&self) -> Result<Array<T>> {
        let (mut dense, columns) = (Array::zeros(self.queue(), self.shape())?, self.shape()[1]);
        let entries = self.listed(|(row, column, value)| (row * columns + column, value))?;
        let (places, values) = Array::from_vec(self.queue(), entries)?.unzip();
        if !places.is_empty() {
            dense.scatter(&places).assign(&values)?;
        }
        Ok(dense)
    }

    /// Something of each entry, in row-major order and with no place twice.
    fn listed<E>(&self, of: impl Fn(Triplet<T>) -> E) -> Result<Vec<E>> {
        let listed = room::collect(self.download()?.triplets())
            .and_then(|triplets| Csr::<T, I>::from_triplets(self.shape(), triplets))
            .and_then(|sorted| room::collect(sorted.triplets().map(of)));
        agreed(self.queue(), listed)
    }
}

impl<T: Scalar, I: Int, X: IntoExpr<T>> Mul<X> for &SparseMatrix<T, I> {
    type Output = Expr<T>;

    #[track_caller]
    fn mul(self, x: X) -> Expr<T> {
        Expr::new(match (Expr::operand(x).borrow_tree(), &self.storage) {
            (Ok(x), Storage::Whole(layout)) => layout.product(x),
            (Ok(x), Storage::Spread(spread)) => spread.product(x),
            (Err(error), _) => Err(error),
        })
    }
}

impl<T: Scalar, I: Int> fmt::Debug for SparseMatrix<T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("SparseMatrix");
        fields.field("shape", &self.shape()).field("nnz", &self.nnz());
        fields.field("format", &self.format()).finish()
    }
}
