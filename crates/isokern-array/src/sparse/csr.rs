//! A sparse matrix on the host.

use std::ops::Range;

use isokern_lang::{Int, Number};
use isokern_runtime::library::error;
use isokern_runtime::{ErrorKind, Queue, Result};

use super::Scalar;
use crate::invalid;
use crate::room::{self, Room};

/// A row, a column and a value.
pub(super) type Triplet<T> = (usize, usize, T);

/// Its parts have been checked.
pub(super) struct Csr<T, I> {
    pub shape: [usize; 2],
    pub starts: Vec<I>,
    pub columns: Vec<I>,
    pub values: Vec<T>,
}

pub(super) fn check_count<I: Int>(count: usize, what: &str) -> Result<()> {
    let (most, name) = (I::MAX.cast::<usize>(), std::any::type_name::<I>());
    match count <= most {
        true => Ok(()),
        false => Err(invalid(format!(
            "{count} {what} are too many for indices of `{name}`, which count to {most}"
        ))),
    }
}

/// Refuses a shape that the indices cannot count, or of which the `held` rows alone would not fit.
pub(super) fn check_shape<I: Int>(
    queue: &Queue,
    shape @ [rows, columns]: [usize; 2],
    held: usize,
) -> Result<()> {
    check_count::<I>(rows, "rows")?;
    check_count::<I>(columns, "columns")?;
    let (device, bytes) = (queue.device(), held as u128 * size_of::<I>() as u128);
    if bytes >= device.limits().memory_bytes as u128 {
        let message = format!(
            "the rows of the shape {shape:?} take {bytes} bytes, which is more than {device} has"
        );
        return Err(error(ErrorKind::OutOfMemory, message));
    }
    Ok(())
}

pub(super) fn check_triplet<T>(
    at: usize,
    &(row, column, _): &Triplet<T>,
    shape: [usize; 2],
) -> Result<()> {
    match row < shape[0] && column < shape[1] {
        true => Ok(()),
        false => Err(invalid(format!(
            "triplet {at} is at ({row}, {column}), outside the shape {shape:?}"
        ))),
    }
}

impl<T: Scalar, I: Int> Csr<T, I> {
    /// Each row is sorted, and duplicates are summed in their order. The shape has been checked.
    pub fn from_triplets(shape: [usize; 2], triplets: Vec<Triplet<T>>) -> Result<Self> {
        triplets.iter().enumerate().try_for_each(|(at, it)| check_triplet(at, it, shape))?;
        let mut ends = room::filled(0, shape[0] + 1)?;
        triplets.iter().for_each(|it| ends[it.0 + 1] += 1);
        (1..ends.len()).for_each(|row| ends[row] += ends[row - 1]);
        let mut by_row = room::filled(0, triplets.len())?;
        for (at, &(row, ..)) in triplets.iter().enumerate() {
            by_row[ends[row]] = at;
            ends[row] += 1;
        }

        let (columns, values) = (room::empty(triplets.len())?, room::empty(triplets.len())?);
        let mut csr = Self { shape, starts: room::filled(I::ZERO, ends.len())?, columns, values };
        let mut start = 0;
        for (row, &end) in ends[..shape[0]].iter().enumerate() {
            let entries = &mut by_row[std::mem::replace(&mut start, end)..end];
            entries.sort_unstable_by_key(|&at| (triplets[at].1, at));
            for alike in entries.chunk_by(|&a, &b| triplets[a].1 == triplets[b].1) {
                let (_, column, first) = triplets[alike[0]];
                csr.columns.push(column.cast());
                csr.values.push(alike[1..].iter().fold(first, |sum, &at| sum + triplets[at].2));
            }
            csr.starts[row + 1] = csr.values.len().cast();
        }
        check_count::<I>(csr.values.len(), "entries").map(|()| csr)
    }

    /// The shape has been checked.
    pub fn from_parts(
        shape: [usize; 2],
        starts: &[I],
        columns: &[I],
        values: &[T],
    ) -> Result<Self> {
        let (rows, entries) = (shape[0], columns.len());
        let is_outside = |column: &I| *column < I::ZERO || column.cast::<usize>() >= shape[1];
        let mistake = if starts.len().checked_sub(1) != Some(rows) {
            format!("{rows} rows take {} offsets, not {}", rows as u128 + 1, starts.len())
        } else if values.len() != entries {
            format!("there are {entries} column indices, but {} values", values.len())
        } else if starts[0] != I::ZERO {
            format!("offset 0 is {}, not 0", starts[0])
        } else if let Some(at) = starts.windows(2).position(|pair| pair[1] < pair[0]) {
            format!("offset {} is {}, which goes back from {}", at + 1, starts[at + 1], starts[at])
        } else if starts[rows].cast::<usize>() != entries {
            format!("offset {rows} is {}, but there are {entries} entries", starts[rows])
        } else if let Some(at) = columns.iter().position(is_outside) {
            let row = starts.partition_point(|start| start.cast::<usize>() <= at) - 1;
            format!(
                "entry {at}, in row {row}, has the column {}, outside the shape {shape:?}",
                columns[at]
            )
        } else {
            return Ok(Self {
                shape,
                starts: room::copy(starts)?,
                columns: room::copy(columns)?,
                values: room::copy(values)?,
            });
        };
        Err(invalid(mistake))
    }

    pub fn row(&self, row: usize) -> Range<usize> {
        self.starts[row].cast()..self.starts[row + 1].cast()
    }

    /// Those of some rows.
    pub fn entries(&self, rows: &Range<usize>) -> Range<usize> {
        self.starts[rows.start].cast()..self.starts[rows.end].cast()
    }

    /// With no rows.
    pub fn empty(columns: usize) -> Self {
        Self { shape: [0, columns], starts: vec![I::ZERO], columns: Vec::new(), values: Vec::new() }
    }

    /// Adds some rows of another, with each entry in the column that `place` gives for its own.
    fn append_rows(
        &mut self,
        other: &Self,
        rows: &Range<usize>,
        place: impl Fn(usize) -> usize,
    ) -> Result<()> {
        let (entries, before) = (other.entries(rows), self.values.len());
        let ends = other.starts[rows.start + 1..rows.end + 1].iter();
        self.starts.try_extend(
            ends.map(|end| (end.cast::<usize>() - entries.start + before).cast::<I>()),
        )?;
        self.columns.try_extend(
            other.columns[entries.clone()].iter().map(|it| place(it.cast()).cast::<I>()),
        )?;
        self.values.try_extend(other.values[entries].iter().copied())?;
        self.shape[0] += rows.len();
        Ok(())
    }

    pub fn append(&mut self, other: &Self, place: impl Fn(usize) -> usize) -> Result<()> {
        self.append_rows(other, &(0..other.shape[0]), place)
    }

    /// Some of its rows, as a matrix with this many columns.
    pub fn block(
        &self,
        rows: &Range<usize>,
        columns: usize,
        place: impl Fn(usize) -> usize,
    ) -> Result<Self> {
        let mut block = Self::empty(columns);
        block.append_rows(self, rows, place).map(|()| block)
    }

    /// The first `len` elements of the diagonal that begins in this column.
    pub fn diagonal(&self, column: usize, len: usize) -> Result<Vec<T>> {
        let mut diagonal = room::filled(T::default(), len)?;
        for (row, _, value) in self.triplets().filter(|it| it.0 + column == it.1) {
            diagonal[row] = diagonal[row] + value;
        }
        Ok(diagonal)
    }

    pub fn triplets(&self) -> impl Iterator<Item = Triplet<T>> {
        let of_row =
            move |row| self.row(row).map(move |at| (row, self.columns[at].cast(), self.values[at]));
        (0..self.shape[0]).flat_map(of_row)
    }
}

#[test]
fn the_most_rows_with_no_offsets_are_refused() {
    assert!(Csr::<f32, usize>::from_parts([usize::MAX, 1], &[], &[], &[]).is_err());
}
