//! A copy as rows of bytes.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::buffer::Bytes;
use crate::schedule::{End, Location, Transfer, Work};

/// A copy that lies within its source and its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Plan {
    /// Bytes a row, rows and layers. None is zero.
    pub extent: [u64; 3],
    pub from: Layout,
    pub to: Layout,
}

/// Where the rows of one side are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Layout {
    pub start: u64,
    /// From one row to the next, and from one layer to the next.
    pub pitch: [u64; 2],
}

impl Layout {
    fn packed([width, rows, _]: [u64; 3]) -> Self {
        Self { start: 0, pitch: [width, width * rows] }
    }

    fn offset(&self, [x, y, z]: [u64; 3]) -> u64 {
        self.start + x + y * self.pitch[0] + z * self.pitch[1]
    }

    /// From the first byte to the last.
    fn range(&self, [width, rows, layers]: [u64; 3]) -> Range<u64> {
        self.start..self.offset([width, rows - 1, layers - 1])
    }

    pub fn rows(self, extent: [u64; 3]) -> impl Iterator<Item = Range<u64>> {
        let from_start = move |row: Range<u64>| self.start + row.start..self.start + row.end;
        crate::driver::rows(self.pitch, extent).map(from_start)
    }

    /// This side, in host memory that starts at `base`.
    pub fn on_host(&self, base: *mut u8, owner: Option<Arc<dyn Any + Send + Sync>>) -> End {
        let start = base.wrapping_add(self.start as usize);
        End { place: Location::Host { start, _owner: owner }, pitch: self.pitch }
    }

    fn within(&self, bytes: &Bytes, extent: [u64; 3]) -> Bytes {
        bytes.part(self.range(extent)).expect("a plan moves some bytes")
    }
}

impl Plan {
    pub fn contiguous(bytes: u64) -> Self {
        let (extent, packed) = ([bytes, 1, 1], Layout::packed([bytes, 1, 1]));
        Self { extent, from: packed, to: packed }
    }

    pub fn bytes(&self) -> u64 {
        self.extent.iter().product()
    }

    pub fn source(&self, bytes: &Bytes) -> End {
        End {
            place: Location::Buffer(self.from.within(bytes, self.extent)),
            pitch: self.from.pitch,
        }
    }

    pub fn target(&self, bytes: &Bytes) -> End {
        End { place: Location::Buffer(self.to.within(bytes, self.extent)), pitch: self.to.pitch }
    }

    pub fn work(&self, from: End, to: End) -> Work {
        Work::Copy(Transfer { from, to, extent: self.extent })
    }

    /// Whether the sides have any bytes in common, counting those between their rows.
    pub fn overlaps(&self, from: &Bytes, to: &Bytes) -> bool {
        self.from.within(from, self.extent).overlaps(&self.to.within(to, self.extent))
    }

    /// The copies into and out of [`bytes`](Self::bytes) packed bytes that add up to this one.
    pub fn by_way_of_packed(self) -> [Self; 2] {
        let packed = Layout::packed(self.extent);
        [Self { to: packed, ..self }.folded(), Self { from: packed, ..self }.folded()]
    }

    /// Copies of at most `most` bytes that add up to this one.
    pub fn pieces(self, most: u64) -> impl Iterator<Item = Self> {
        let [width, rows, layers] = self.extent;
        let step = [most, most / width, most / (width * rows)].map(|step| step.max(1));
        let along = move |axis: usize, end: u64| (0..end).step_by(step[axis] as usize);
        let layer =
            move |z| along(1, rows).flat_map(move |y| along(0, width).map(move |x| [x, y, z]));
        along(2, layers).flat_map(layer).map(move |at| {
            let extent = std::array::from_fn(|axis| step[axis].min(self.extent[axis] - at[axis]));
            let shifted = |side: Layout| Layout { start: side.offset(at), ..side };
            Self { extent, from: shifted(self.from), to: shifted(self.to) }.folded()
        })
    }

    /// The same copy along as few axes as will do, since drivers are faster at those.
    pub fn folded(self) -> Self {
        let Self { extent: [mut width, rows, layers], mut from, mut to } = self;
        let mut axes = SmallVec::<[(u64, [u64; 2]); 2]>::new();
        for (axis, count) in [rows, layers].into_iter().enumerate().filter(|&(_, count)| count > 1)
        {
            let pitches = [from.pitch[axis], to.pitch[axis]];
            match axes.last_mut() {
                None if pitches == [width; 2] => width *= count,
                Some((inner, steps)) if pitches == steps.map(|step| step * *inner) => {
                    *inner *= count
                }
                _ => axes.push((count, pitches)),
            }
        }
        let (rows, row) = axes.first().copied().unwrap_or((1, [width; 2]));
        let (layers, layer) = axes.get(1).copied().unwrap_or((1, row.map(|pitch| pitch * rows)));
        (from.pitch, to.pitch) = ([row[0], layer[0]], [row[1], layer[1]]);
        Self { extent: [width, rows, layers], from, to }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moves(plan: Plan) -> impl Iterator<Item = (u64, u64)> {
        plan.from.rows(plan.extent).flatten().zip(plan.to.rows(plan.extent).flatten())
    }

    #[test]
    fn pieces_of_any_size_move_each_byte_once() {
        let (from, to) = (Layout { start: 3, pitch: [7, 28] }, Layout { start: 1, pitch: [5, 20] });
        let whole = Plan { extent: [5, 3, 4], from, to };
        for most in 1..=61 {
            assert!(whole.pieces(most).all(|piece| piece.bytes() <= most));
            assert!(whole.pieces(most).flat_map(moves).eq(moves(whole)), "{most}");
        }
        assert_eq!(whole.pieces(30).count(), 2);
    }
}
