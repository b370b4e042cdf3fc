//! The geometry of pitched copies.

use super::plan::{Layout, Plan};
use crate::{Error, ErrorKind, Result};

/// A block to copy between two arrays of up to three axes, whose rows may differ in length.
///
/// Sizes count elements, and are ordered as a view's are: `[y, x]` or `[z, y, x]`, with `x`
/// contiguous. A side that is not described is the block alone, tightly packed.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::Region;
///
/// let image = queue.upload(&[0, 1, 2, 3, 10, 11, 12, 13, 20, 21, 22, 23])?;
/// let mut framed = [0; 6];
/// let corner = Region::new([2, 2]).source([3, 4], [1, 2]).target([2, 3], [0, 1]);
/// queue.read_region(&image, &mut framed, corner)?;
/// assert_eq!(framed, [0, 12, 13, 0, 22, 23]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region<const D: usize> {
    extent: [usize; D],
    source: Array<D>,
    target: Array<D>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Array<const D: usize> {
    shape: [usize; D],
    origin: [usize; D],
}

impl<const D: usize> Region<D> {
    /// A block with this many elements along each axis.
    pub const fn new(extent: [usize; D]) -> Self {
        const { assert!(1 <= D && D <= 3, "a region has one, two or three axes") };
        let packed = Array { shape: extent, origin: [0; D] };
        Self { extent, source: packed, target: packed }
    }

    /// Takes the block from `origin` in an array of this shape.
    #[must_use]
    pub const fn source(self, shape: [usize; D], origin: [usize; D]) -> Self {
        Self { source: Array { shape, origin }, ..self }
    }

    /// Puts the block at `origin` in an array of this shape.
    #[must_use]
    pub const fn target(self, shape: [usize; D], origin: [usize; D]) -> Self {
        Self { target: Array { shape, origin }, ..self }
    }

    /// Checks it against the lengths of its source and target. It is `None` if no byte moves.
    pub(super) fn plan(&self, size: usize, from: usize, to: usize) -> Result<Option<Plan>> {
        self.check(&self.source, "source", from)?;
        self.check(&self.target, "target", to)?;
        if size == 0 || self.extent.contains(&0) {
            return Ok(None);
        }
        let size = size as u64;
        let [width, rows, layers] = innermost_first(self.extent, 1);
        let (from, to) = (self.source.layout(size), self.target.layout(size));
        Ok(Some(Plan { extent: [width * size, rows, layers], from, to }.folded()))
    }

    /// The array may run past the `len` elements that hold it, so that a last row needs no padding.
    fn check(&self, array: &Array<D>, side: &str, len: usize) -> Result<()> {
        let (extent, Array { shape, origin }) = (self.extent, array);
        let refuse = |why: String| {
            let message = format!(
                "cannot copy a region of {extent:?} at {origin:?} in a {side} of shape {shape:?}: \
                 {why}"
            );
            Err(Error::new(ErrorKind::InvalidArgument, message))
        };
        let end = |axis: usize| origin[axis] as u128 + extent[axis] as u128;
        if let Some(axis) = (0..D).find(|&axis| end(axis) > shape[axis] as u128) {
            return refuse(format!("it ends at {} on an axis of {}", end(axis), shape[axis]));
        }
        if extent.contains(&0) {
            return Ok(());
        }
        let last = (0..D).try_fold(0usize, |index, axis| {
            index.checked_mul(shape[axis])?.checked_add(end(axis) as usize - 1)
        });
        match last {
            Some(last) if last < len => Ok(()),
            Some(last) => refuse(format!("it reaches element {last}, and the {side} has {len}")),
            None => refuse(format!("it reaches past any index, and the {side} has {len} elements")),
        }
    }
}

impl<const D: usize> Array<D> {
    /// The region has been checked, so only the pitch of an axis that is never stepped along can
    /// overflow.
    fn layout(&self, size: u64) -> Layout {
        let ([width, rows, _], [x, y, z]) =
            (innermost_first(self.shape, 1), innermost_first(self.origin, 0));
        let row = width.saturating_mul(size);
        let layer = row.saturating_mul(rows);
        Layout { start: x * size + y * row + z * layer, pitch: [row, layer] }
    }
}

fn innermost_first<const D: usize>(sizes: [usize; D], missing: u64) -> [u64; 3] {
    std::array::from_fn(|axis| if axis < D { sizes[D - 1 - axis] as u64 } else { missing })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source<const D: usize>(region: Region<D>) -> ([u64; 3], u64, [u64; 2]) {
        let Plan { extent, from, .. } = region.plan(4, 1000, 1000).unwrap().unwrap();
        (extent, from.start, from.pitch)
    }

    #[test]
    fn axes_fold_where_both_sides_allow() {
        let block = Region::new([2, 3, 5]);
        assert_eq!(source(block), ([120, 1, 1], 0, [120, 120]));
        assert_eq!(source(block.source([2, 4, 5], [0, 1, 0])), ([60, 2, 1], 20, [80, 160]));
        assert_eq!(source(block.source([3, 3, 6], [1, 0, 1])), ([20, 6, 1], 76, [24, 144]));
        assert_eq!(source(block.target([2, 4, 6], [0, 0, 0])), ([20, 3, 2], 0, [20, 60]));
        let column = Region::new([2, 1, 5]).source([2, 4, 6], [0, 0, 0]);
        assert_eq!(source(column), ([20, 2, 1], 0, [96, 192]));
    }

    #[test]
    fn a_pitch_that_is_never_used_may_be_any_size() {
        let row = Region::new([1, 1, 5]).source([usize::MAX; 3], [0, 0, 2]);
        assert_eq!(source(row), ([20, 1, 1], 8, [20, 20]));
    }
}
