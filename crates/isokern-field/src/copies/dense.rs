//! Boxes of cells, as dense arrays.

use isokern_array::Array;
use isokern_lang::{Element, Value, func, global_id, kernel};
use isokern_runtime::{BufferSlice, Grid, Result};

use super::unwritten;
use crate::kernel::try_activate;
use crate::{Field, FieldMut, LevelMut, TreeField, invalid};

#[derive(Clone, Copy, Value)]
pub(super) struct Block<const D: usize> {
    pub corner: [i32; D],
    pub shape: [usize; D],
}

#[func]
impl<const D: usize> Block<D> {
    /// That of the item's element, in row-major order.
    pub fn cell(self) -> [i32; D] {
        let (mut cell, mut rest) = (self.corner, global_id().x);
        for axis in (1..D).rev() {
            cell[axis] += (rest % self.shape[axis]) as i32;
            rest /= self.shape[axis];
        }
        cell[0] += rest as i32;
        cell
    }
}

/// Whether the item's element, which has this many bytes, has a bit set.
#[func]
pub(super) fn is_set(bytes: &[u8], size: usize) -> bool {
    let mut bits = 0;
    for at in 0..size {
        bits |= bytes[global_id().x * size + at];
    }
    bits != 0
}

#[kernel]
fn read_region<T: Element, const D: usize>(field: Field<T, D>, block: Block<D>, values: &mut [T]) {
    values[global_id().x] = field[block.cell()];
}

#[kernel]
pub(super) fn try_block<const D: usize>(
    level: LevelMut<D>,
    block: Block<D>,
    bytes: &[u8],
    size: usize,
) {
    if is_set(bytes, size) {
        try_activate(level.handle, block.cell());
    }
}

#[kernel]
fn write_region<T: Element, const D: usize>(
    mut field: FieldMut<T, D>,
    block: Block<D>,
    values: &[T],
    bytes: &[u8],
) {
    let cell = block.cell();
    if is_set(bytes, const { size_of::<T>() }) || field.is_active(cell) {
        field[cell] = values[global_id().x];
    }
}

impl<T: Element, const D: usize> TreeField<T, D> {
    /// Its whole extent, with zeros for the inactive cells. It returns at once.
    #[track_caller]
    pub fn to_array(&self) -> Result<Array<T>> {
        self.read_region(self.level().origin(), self.level().extent())
    }

    /// Like [`to_array`](Self::to_array), for the cells of this shape whose least is `corner`.
    #[track_caller]
    pub fn read_region(&self, corner: [i32; D], shape: [usize; D]) -> Result<Array<T>> {
        self.level().check_region(corner, shape)?;
        let len = shape.iter().fold(1usize, |len, &size| len.saturating_mul(size));
        let (mut values, block) = (unwritten(self.queue(), len)?, Block { corner, shape });
        read_region::launch(self.queue(), Grid::items(len), self, block, &mut values)?;
        values.into_shape(shape)
    }

    /// Replaces its values with those of an array in the shape of its extent.
    ///
    /// An element whose bytes are all zero activates nothing. The pools grow as far as the rest need.
    #[track_caller]
    pub fn copy_from(&mut self, values: &Array<T>) -> Result<()> {
        let (shape, extent) = (values.shape(), self.level().extent());
        if shape != extent {
            let name = self.name();
            return Err(invalid(format!("`{name}` has {extent:?} cells, but the array {shape:?}")));
        }
        self.write_region(self.level().origin(), values)
    }

    /// Like [`copy_from`](Self::copy_from), for an array of `D` axes whose first element is `corner`'s.
    #[track_caller]
    pub fn write_region(&mut self, corner: [i32; D], values: &Array<T>) -> Result<()> {
        let (mut level, shape) = (self.level(), values.shape());
        let shape = shape.try_into();
        let shape = shape.map_err(|_| {
            invalid(format!("the shape {:?} does not have {D} axes", values.shape()))
        })?;
        level.check_region(corner, shape)?;
        let (target, block) = (self.target().clone(), Block { corner, shape });
        let (queue, grid, bytes) =
            (&target.tree.queue, Grid::items(values.len()), BufferSlice::reinterpret(values)?);
        target.tree.make_room(target.node, || {
            try_block::launch(queue, grid, &mut level, block, &bytes, size_of::<T>()).map(drop)
        })?;
        write_region::launch(queue, grid, self, block, values, &bytes).map(drop)
    }
}
