//! Where each part of an array begins.

use std::ops::Range;
use std::sync::Arc;

use crate::reduce::RUN;

/// A part that begins on a run's boundary is summed with nothing from its neighbours. That is given up
/// where it would leave fewer than this many choices of a beginning for each part.
const CHOICES: usize = 8;

/// The row-major position at which each part begins, and then the length.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct Bounds(Arc<[usize]>);

impl Bounds {
    /// Whole rows of the first axis, in proportion to the weights.
    pub fn of_shape(shape: &[usize], weights: &[f64]) -> Self {
        let (rows, row) =
            (shape.first().copied().unwrap_or(1), shape.iter().skip(1).product::<usize>());
        Self::of_rows(rows, row, weights).scaled(row)
    }

    /// The same, counted in rows of this length.
    pub fn of_rows(rows: usize, row: usize, weights: &[f64]) -> Self {
        let aligned = RUN >> row.trailing_zeros().min(RUN.trailing_zeros());
        let unit = if row == 1 || rows / aligned >= CHOICES * weights.len() { aligned } else { 1 };
        Self::shared_out(rows, unit, weights)
    }

    /// At multiples of `unit`.
    pub fn shared_out(rows: usize, unit: usize, weights: &[f64]) -> Self {
        let (units, total) = (rows.div_ceil(unit), weights.iter().sum::<f64>());
        let mut so_far = 0.0;
        let ends = weights.iter().map(|weight| {
            so_far += weight;
            match so_far < total {
                true => rows.min((so_far / total * units as f64).round() as usize * unit),
                false => rows,
            }
        });
        Self([0].into_iter().chain(ends).collect())
    }

    pub fn of_lengths(lengths: impl IntoIterator<Item = usize>) -> Self {
        let ends = lengths.into_iter().scan(0, |end, len| {
            *end += len;
            Some(*end)
        });
        Self([0].into_iter().chain(ends).collect())
    }

    pub fn map(&self, change: impl Fn(usize) -> usize) -> Self {
        Self(self.0.iter().map(|&bound| change(bound)).collect())
    }

    pub fn scaled(&self, factor: usize) -> Self {
        self.map(|bound| bound * factor)
    }

    /// Counted in units of this many elements. Each unit goes with its first.
    pub fn in_units(&self, unit: usize) -> Self {
        self.map(|bound| bound.div_ceil(unit))
    }

    pub fn are_multiples_of(&self, unit: usize) -> bool {
        self.0.iter().all(|bound| bound.is_multiple_of(unit))
    }

    pub fn total(&self) -> usize {
        self.0[self.0.len() - 1]
    }

    pub fn range(&self, part: usize) -> Range<usize> {
        self.0[part]..self.0[part + 1]
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.0.windows(2).map(|pair| pair[0]..pair[1])
    }

    /// The position is below the total.
    pub fn owner(&self, position: usize) -> usize {
        self.0.partition_point(|&bound| bound <= position) - 1
    }
}

#[test]
fn parts_follow_the_weights_and_begin_on_runs_where_that_costs_little() {
    let ends = |shape: &[usize], weights: &[f64]| Bounds::of_shape(shape, weights).0[1..].to_vec();
    assert_eq!(ends(&[10_000], &[1.0, 1.0, 3.0]), [2048, 4096, 10_000]);
    assert_eq!(ends(&[10_000], &[0.0, 1.0, 0.0]), [0, 10_000, 10_000]);
    assert_eq!(ends(&[3], &[1.0; 4]), [0, 3, 3, 3]);
    assert_eq!(ends(&[0, 7], &[1.0; 2]), [0, 0]);
    assert_eq!(ends(&[7, 0], &[1.0; 2]), [0, 0]);
    assert_eq!(ends(&[9, 101], &[1.0; 3]), [303, 606, 909]);
    assert_eq!(ends(&[1001, 96], &[1.0; 1]), [96_096]);
    assert_eq!(ends(&[2001, 96], &[1.0; 2]), [1024 * 96, 2001 * 96]);
    assert_eq!(ends(&[isize::MAX as usize], &[0.1, 0.2])[1], isize::MAX as usize);
}
