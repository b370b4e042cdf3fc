//! Boxes of cells as bytes, for a field whose type is known only at run time.

use isokern_lang::{global_id, kernel};
use isokern_runtime::{BufferSlice, Grid, Result};

use super::dense::{Block, is_set, try_block};
use crate::erased::Handle;
use crate::kernel::{read_any, write_any};
use crate::{Level, LevelMut, TreeLevel};

/// The handle of each of these is a field's, whose elements have `size` bytes.
#[kernel]
fn read_bytes<const D: usize>(field: Level<D>, block: Block<D>, size: usize, bytes: &mut [u8]) {
    let element = read_any(field.handle, block.cell());
    for at in 0..size {
        bytes[global_id().x * size + at] = element.0[at];
    }
}

#[kernel]
fn write_bytes<const D: usize>(field: LevelMut<D>, block: Block<D>, size: usize, bytes: &[u8]) {
    if is_set(bytes, size) || field.is_active(block.cell()) {
        let element = write_any(field.handle, block.cell());
        for at in 0..size {
            element.0[at] = bytes[global_id().x * size + at];
        }
    }
}

impl<const D: usize> TreeLevel<D> {
    /// The field is of this level, and the buffer has exactly the block's bytes.
    pub(crate) fn read_bytes(
        &self,
        field: &Handle,
        corner: [i32; D],
        shape: [usize; D],
        size: usize,
        to: &mut BufferSlice<u8>,
    ) -> Result<()> {
        self.check_region(corner, shape)?;
        let (grid, field) = (Grid::items(to.len() / size), Self(field.0.clone()));
        read_bytes::launch(self.queue(), grid, &field, Block { corner, shape }, size, to).map(drop)
    }

    /// As for [`read_bytes`](Self::read_bytes).
    pub(crate) fn write_bytes(
        &mut self,
        field: &Handle,
        corner: [i32; D],
        shape: [usize; D],
        size: usize,
        from: &BufferSlice<u8>,
    ) -> Result<()> {
        self.check_region(corner, shape)?;
        let (tree, grid, block) =
            (&field.0.tree, Grid::items(from.len() / size), Block { corner, shape });
        tree.make_room(field.0.node, || {
            try_block::launch(&tree.queue, grid, self, block, from, size).map(drop)
        })?;
        write_bytes::launch(&tree.queue, grid, &mut Self(field.0.clone()), block, size, from)
            .map(drop)
    }
}
