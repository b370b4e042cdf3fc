//! How a matrix lies on a device.
//!
//! The first entries of each row are in ELL form, so that neighbouring items read neighbours. The rest,
//! up to [`HEAD`], are in CSR form. Any later ones are in chunks, for each of which the CSR part has an entry
//! whose column is the chunk's number.

use isokern_lang::{Element, Int, Number};
use isokern_runtime::{Queue, Result};

use super::csr::Csr;
use super::{Format, Scalar};
use crate::Array;
use crate::room::{self, Room};

/// The entries of a row that one item sums in order. Like [`CHUNK`], it decides a product's last bits.
pub(super) const HEAD: usize = 32;
/// The entries that one sub-group sums.
const CHUNK: usize = 4096;

pub(super) struct Entries<T, I> {
    pub columns: Array<I>,
    pub values: Array<T>,
}

pub(super) struct Layout<T, I> {
    pub shape: [usize; 2],
    pub stored: usize,
    pub width: usize,
    /// Entry by entry, and within that row by row. A row that is short has the column `I::MAX`.
    pub ell: Entries<T, I>,
    /// Empty if `ell` has all.
    pub starts: Array<I>,
    pub rest: Entries<T, I>,
    pub chunk_starts: Array<I>,
    pub chunks: Entries<T, I>,
}

type OnHost<T, I> = (Vec<I>, Vec<T>);

impl<T: Element, I: Int> Entries<T, I> {
    fn upload(queue: &Queue, (columns, values): OnHost<T, I>) -> Result<Self> {
        Ok(Self {
            columns: Array::from_vec(queue, columns)?,
            values: Array::from_vec(queue, values)?,
        })
    }

    fn download(&self) -> Result<Vec<(I, T)>> {
        room::collect(self.columns.to_vec()?.into_iter().zip(self.values.to_vec()?))
    }
}

/// That of the longest row if little would be padding, and otherwise what a third of the rows fill.
fn ell_width(lengths: impl Iterator<Item = usize>) -> usize {
    let mut rows_of = [0; HEAD + 2];
    lengths.for_each(|len| rows_of[len.min(HEAD + 1)] += 1);
    let reaching = |len: usize| rows_of[len..].iter().sum::<usize>();
    let longest = rows_of.iter().rposition(|&rows| rows > 0).unwrap_or(0);
    if longest <= HEAD
        && 4 * (1..=longest).map(reaching).sum::<usize>() >= 3 * longest * reaching(0)
    {
        return longest;
    }
    (2..=HEAD).rfind(|&len| 3 * reaching(len) >= reaching(0)).unwrap_or(0)
}

impl<T: Scalar, I: Int> Layout<T, I> {
    pub fn upload(queue: &Queue, csr: &Csr<T, I>) -> Result<Self> {
        let rows = csr.shape[0];
        let width = ell_width((0..rows).map(|row| csr.row(row).len()));
        let mut ell =
            (room::filled(I::MAX, width * rows)?, room::filled(T::default(), width * rows)?);
        let (mut rest, mut chunks) = (OnHost::default(), OnHost::default());
        let (mut starts, mut chunk_starts) = (vec![I::ZERO], vec![I::ZERO]);
        let append = |(columns, values): &mut OnHost<T, I>, start: usize, end: usize| {
            columns.try_extend(csr.columns[start..end].iter().copied())?;
            values.try_extend(csr.values[start..end].iter().copied())
        };
        for row in 0..rows {
            let entries = csr.row(row);
            let after = |count: usize| entries.end.min(entries.start + count);
            for (k, at) in (entries.start..after(width)).enumerate() {
                (ell.0[k * rows + row], ell.1[k * rows + row]) = (csr.columns[at], csr.values[at]);
            }
            append(&mut rest, after(width), after(HEAD))?;
            for start in (after(HEAD)..entries.end).step_by(CHUNK) {
                rest.0.try_push((chunk_starts.len() - 1).cast())?;
                rest.1.try_push(T::default())?;
                append(&mut chunks, start, entries.end.min(start + CHUNK))?;
                chunk_starts.try_push(chunks.0.len().cast())?;
            }
            starts.try_push(rest.0.len().cast())?;
        }
        Ok(Self {
            shape: csr.shape,
            stored: csr.values.len(),
            width,
            ell: Entries::upload(queue, ell)?,
            starts: Array::from_slice(queue, if rest.0.is_empty() { &[] } else { &starts })?,
            rest: Entries::upload(queue, rest)?,
            chunk_starts: Array::from_vec(queue, chunk_starts)?,
            chunks: Entries::upload(queue, chunks)?,
        })
    }

    pub fn download(&self) -> Result<Csr<T, I>> {
        let (ell, rest, chunks) =
            (self.ell.download()?, self.rest.download()?, self.chunks.download()?);
        let (starts, chunk_starts, rows) =
            (self.starts.to_vec()?, self.chunk_starts.to_vec()?, self.shape[0]);
        let span = |starts: &[I], at: usize| {
            starts.get(at..at + 2).map_or(0..0, |it| it[0].cast()..it[1].cast())
        };
        let mut entries = (room::empty(self.stored)?, room::empty(self.stored)?);
        let mut own_starts = vec![I::ZERO];
        for row in 0..rows {
            entries
                .extend((0..self.width).map(|k| ell[k * rows + row]).filter(|it| it.0 != I::MAX));
            for (k, &entry) in rest[span(&starts, row)].iter().enumerate() {
                match self.width + k < HEAD {
                    true => entries.extend([entry]),
                    false => {
                        entries.extend(chunks[span(&chunk_starts, entry.0.cast())].iter().copied())
                    }
                }
            }
            own_starts.try_push(entries.0.len().cast())?;
        }
        Ok(Csr { shape: self.shape, starts: own_starts, columns: entries.0, values: entries.1 })
    }

    pub fn format(&self) -> Format {
        match (self.width, self.starts.is_empty()) {
            (0, _) => Format::Csr,
            (_, true) => Format::Ell,
            (_, false) => Format::Hybrid,
        }
    }
}
