//! Matrices from and to Matrix Market files.

mod lines;
mod read;
#[cfg(test)]
mod tests;
mod write;

use std::fs::File;
use std::path::Path;

use isokern_lang::Int;
use isokern_macros::on_arrays;
use isokern_runtime::library::error;
use isokern_runtime::{Queue, Result};

use super::scalar::negated;
use super::{Scalar, SparseMatrix};
use crate::problem::failure;
use crate::room;
use crate::spread::{Team, agreed};
use crate::{Array, Expr, invalid};
use read::Contents;

/// What a Matrix Market file holds for each entry.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("example");
/// use isokern::sparse::{MtxField, SparseMatrix};
///
/// let matrix = SparseMatrix::<f32>::from_triplets(&queue, [1, 2], [(0, 1, 3.0)])?;
/// for (field, last_line) in [
///     (MtxField::Real, "1 2 3.0\n"),
///     (MtxField::Integer, "1 2 3\n"),
///     (MtxField::Complex, "1 2 3.0 0.0\n"),
///     (MtxField::Pattern, "1 2\n"),
/// ] {
///     matrix.save_mtx_as(&path, field)?;
///     assert!(std::fs::read_to_string(&path).unwrap().ends_with(last_line));
/// }
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MtxField {
    /// A real number.
    Real,
    /// A whole number.
    Integer,
    /// A real and an imaginary part.
    Complex,
    /// Nothing but its place. It loads as one.
    Pattern,
}

impl MtxField {
    const NAMED: [(&str, Self); 4] = [
        ("real", Self::Real),
        ("integer", Self::Integer),
        ("complex", Self::Complex),
        ("pattern", Self::Pattern),
    ];

    fn of<T: Scalar>() -> Self {
        if T::__IS_COMPLEX { Self::Complex } else { Self::Real }
    }

    fn numbers(self) -> usize {
        match self {
            Self::Pattern => 0,
            Self::Real | Self::Integer => 1,
            Self::Complex => 2,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Symmetry {
    General,
    Symmetric,
    Skew,
    Hermitian,
}

impl Symmetry {
    const NAMED: [(&str, Self); 4] = [
        ("general", Self::General),
        ("symmetric", Self::Symmetric),
        ("skew-symmetric", Self::Skew),
        ("hermitian", Self::Hermitian),
    ];

    /// The value on the other side of the diagonal.
    fn mirror<T: Scalar>(self, value: T) -> T {
        match self {
            Self::General | Self::Symmetric => value,
            Self::Skew => negated(value),
            Self::Hermitian => value.__conjugate(),
        }
    }

    /// The first row that a file stores of a column.
    fn first_row(self, column: usize) -> usize {
        match self {
            Self::General => 0,
            Self::Skew => column.saturating_add(1),
            Self::Symmetric | Self::Hermitian => column,
        }
    }
}

fn load<T: Scalar>(queue: &Queue, path: &Path, is_dense: bool) -> Result<Contents<T>> {
    let contents = File::open(path).map_err(Into::into).and_then(|file| read::read(file, is_dense));
    agreed(queue, contents.map_err(|problem| failure("load", path, problem)))
}

/// Of several ranks, the first writes.
fn save<T: Scalar>(
    queue: &Queue,
    path: &Path,
    mut contents: Contents<T>,
    field: MtxField,
) -> Result<()> {
    contents.triplets.sort_unstable_by_key(|it| (it.1, it.0));
    let write =
        || write::write(path, &contents, field).map_err(|problem| failure("save", path, problem));
    match Team::of(queue) {
        Some(team) => team.agree(if team.owns(0) { write() } else { Ok(()) }),
        None => write(),
    }
}

impl<T: Scalar, I: Int> SparseMatrix<T, I> {
    /// Reads a Matrix Market file, which may be gzipped. Of an array, it keeps what is not zero.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("example");
    /// use isokern::sparse::SparseMatrix;
    ///
    /// std::fs::write(&path, "%%MatrixMarket matrix coordinate real symmetric\n2 2 1\n2 1 4.5\n")
    ///     .unwrap();
    /// assert_eq!(SparseMatrix::<f32>::load_mtx(&queue, &path)?.nnz(), 2);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn load_mtx(queue: &Queue, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let Contents { shape, mut triplets, is_array } = load::<T>(queue, path, false)?;
        triplets.retain(|it| !is_array || it.2 != T::default());
        Self::from_triplets(queue, shape, triplets)
            .map_err(|why| error(why.kind(), format!("cannot load {path:?}: {why}")))
    }

    /// Writes a Matrix Market file of coordinates, gzipped if its name ends in `.gz`. One that is there
    /// already stays as it was unless all goes well.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("example");
    /// use isokern::sparse::SparseMatrix;
    ///
    /// let matrix = SparseMatrix::<f32>::from_triplets(&queue, [1, 2], [(0, 1, 0.1)])?;
    /// matrix.save_mtx(&path)?;
    /// assert_eq!(SparseMatrix::<f32>::load_mtx(&queue, &path)?.to_csr()?, matrix.to_csr()?);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn save_mtx(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_mtx_as(path, MtxField::of::<T>())
    }

    /// The same with another field. It is an error if a value does not fit that.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("example");
    /// use isokern::sparse::{MtxField, SparseMatrix};
    ///
    /// let matrix = SparseMatrix::<f32>::from_triplets(&queue, [1, 2], [(0, 1, 0.5)])?;
    /// matrix.save_mtx_as(&path, MtxField::Pattern)?;
    /// assert!(matrix.save_mtx_as(&path, MtxField::Integer).is_err());
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn save_mtx_as(&self, path: impl AsRef<Path>, field: MtxField) -> Result<()> {
        let triplets = self.listed(|triplet| triplet)?;
        save(
            self.queue(),
            path.as_ref(),
            Contents { shape: self.shape(), triplets, is_array: false },
            field,
        )
    }
}

impl<T: Scalar> Array<T> {
    /// Reads a Matrix Market file, which may be gzipped, onto two axes.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("example");
    /// Array::from_slice(&queue, &[0.5f32, 2.0])?.save_mtx(&path)?;
    /// assert_eq!(Array::<f32>::load_mtx(&queue, &path)?.shape(), [2, 1]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn load_mtx(queue: &Queue, path: impl AsRef<Path>) -> Result<Self> {
        let Contents { shape, triplets, is_array } = load::<T>(queue, path.as_ref(), true)?;
        let mut elements = agreed(queue, room::filled(T::default(), shape[0] * shape[1]))?;
        for (row, column, value) in triplets {
            let element = &mut elements[row * shape[1] + column];
            *element = if is_array { value } else { *element + value };
        }
        Self::from_shape_vec(queue, shape, elements)
    }
}

#[on_arrays]
impl<T: Scalar> Expr<T> {
    /// Writes two axes, or one as a column, as a Matrix Market array. See [`SparseMatrix::save_mtx`].
    pub fn save_mtx(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_mtx_as(path, MtxField::of::<T>())
    }

    /// The same with another field. It is an error if a value does not fit that.
    pub fn save_mtx_as(&self, path: impl AsRef<Path>, field: MtxField) -> Result<()> {
        let shape = match self.shape()? {
            &[rows] => [rows, 1],
            &[rows, columns] => [rows, columns],
            shape => return Err(invalid(format!("the shape {shape:?} is not that of a matrix"))),
        };
        let placed =
            (0..).zip(self.to_vec()?).map(|(at, value)| (at / shape[1], at % shape[1], value));
        let queue = self.borrow_tree()?.own_queue()?;
        let triplets = agreed(queue, room::collect(placed))?;
        save(queue, path.as_ref(), Contents { shape, triplets, is_array: true }, field)
    }
}
