//! Blocks of a shape.

use std::ops::Range;

use isokern_runtime::Result;
use smallvec::SmallVec;

use crate::shape::{self, Shape};
use crate::tree::{Along, Tree};

/// Evenly spaced indices of one axis, rising.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Line {
    pub start: usize,
    pub step: usize,
    pub len: usize,
}

impl From<Range<usize>> for Line {
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start, step: 1, len: range.len() }
    }
}

impl Line {
    /// From the first index to the last.
    pub fn hull(self) -> Range<usize> {
        self.start..self.start + (self.len * self.step).saturating_sub(self.step - 1)
    }

    /// How many of its indices are below this.
    fn below(self, index: usize) -> usize {
        index.saturating_sub(self.start).div_ceil(self.step).min(self.len)
    }
}

/// A line for each axis.
#[derive(Clone, Default, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Region(pub SmallVec<[Line; 3]>);

impl Region {
    pub fn whole(shape: &[usize]) -> Self {
        Self(shape.iter().map(|&len| (0..len).into()).collect())
    }

    /// Some indices of one axis, and all of the others.
    pub fn slab(shape: &[usize], axis: usize, range: Range<usize>) -> Self {
        Self::whole(shape).with(axis, range.into())
    }

    pub fn with(mut self, axis: usize, line: Line) -> Self {
        self.0[axis] = line;
        self
    }

    /// The least region that has these row-major positions. Its own are consecutive too.
    pub fn around(shape: &[usize], positions: Range<usize>) -> Self {
        let mut region = Self::whole(shape);
        for (axis, stride) in shape::strides(shape).into_iter().enumerate() {
            let [first, last] =
                [positions.start, positions.end - 1].map(|at| at / stride % shape[axis]);
            region.0[axis] = (first..last + 1).into();
            if first != last {
                break;
            }
        }
        region
    }

    /// Regions of consecutive positions that make up these, in order.
    pub fn covering(shape: &[usize], mut positions: Range<usize>) -> SmallVec<[Self; 1]> {
        let (mut regions, strides) = (SmallVec::new(), shape::strides(shape));
        while !positions.is_empty() {
            let Range { start, end } = positions;
            let fits = |&stride: &usize| start.is_multiple_of(stride) && stride <= end - start;
            let len = strides.iter().position(fits).map_or(1, |axis| {
                let stride = strides[axis];
                ((end - start) / stride).min(shape[axis] - start / stride % shape[axis]) * stride
            });
            regions.push(Self::around(shape, start..start + len));
            positions.start += len;
        }
        regions
    }

    pub fn shape(&self) -> Shape {
        self.0.iter().map(|line| line.len).collect()
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|line| line.len).product()
    }

    /// From the position of its first element to that of its last. It is not empty.
    pub fn positions(&self, shape: &[usize]) -> Range<usize> {
        let axes = self.0.iter().zip(shape::strides(shape));
        axes.fold(0..1, |all, (line, stride)| {
            all.start + line.start * stride..all.end + (line.hull().end - 1) * stride
        })
    }

    /// Its elements that are in a region whose steps are 1, and how many of its own come before them.
    pub fn common(&self, other: &Self) -> Option<(Self, usize)> {
        let (mut common, mut before) = (self.clone(), 0);
        for (line, bounds) in common.0.iter_mut().zip(&other.0) {
            let [first, end] = [bounds.start, bounds.hull().end].map(|index| line.below(index));
            before = before * line.len + first;
            (line.start, line.len) = (line.start + first * line.step, end - first);
        }
        (common.len() > 0).then_some((common, before))
    }

    /// The same elements, counted from the corner of a region whose steps are 1.
    pub fn within(&self, outer: &Self) -> Self {
        let moved =
            |(line, outer): (&Line, &Line)| Line { start: line.start - outer.start, ..*line };
        Self(self.0.iter().zip(&outer.0).map(moved).collect())
    }

    /// These elements of a tree.
    pub fn of(&self, tree: &Tree) -> Result<Tree> {
        if *self == Self::whole(&tree.shape) {
            return Ok(tree.clone());
        }
        let walk = |(axis, line): (usize, &Line)| Along::Line {
            start: line.start,
            step: line.step as i64,
            axis,
        };
        tree.reindex(self.shape(), self.0.iter().enumerate().map(walk).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn elements(region: &Region, shape: &[usize]) -> Vec<usize> {
        region.0.iter().zip(shape).fold(vec![0], |outer, (line, &len)| {
            let indices = line.hull().step_by(line.step);
            outer.iter().flat_map(|at| indices.clone().map(move |index| at * len + index)).collect()
        })
    }

    #[test]
    fn any_positions_are_covered_and_meet_a_region_in_consecutive_elements_of_it() {
        let shape = [3, 1, 4, 3];
        let spaced = Region::slab(&shape, 3, 1..3).with(2, Line { start: 1, step: 2, len: 2 });
        let wanted = elements(&spaced, &shape);
        for (start, end) in (0..36).flat_map(|start| (start + 1..=36).map(move |end| (start, end)))
        {
            let (regions, around) =
                (Region::covering(&shape, start..end), Region::around(&shape, start..end));
            assert!(regions.iter().flat_map(|it| elements(it, &shape)).eq(start..end));
            let hull = around.positions(&shape);
            assert!(hull.len() == around.len() && hull.start <= start && end <= hull.end);
            let mut found = Vec::new();
            for (common, before) in regions.iter().filter_map(|it| spaced.common(it)) {
                assert_eq!(elements(&common, &shape), wanted[before..][..common.len()]);
                found.extend(elements(&common, &shape));
            }
            assert!(wanted.iter().filter(|at| (start..end).contains(at)).eq(&found));
        }
    }
}
