//! Cells that a list of coordinates names.

use isokern_array::Array;
use isokern_lang::{Element, global_id, kernel};
use isokern_runtime::{BufferSlice, Grid, Result};

use super::unwritten;
use crate::kernel::try_activate;
use crate::{Field, FieldMut, Level, LevelMut, TreeField, TreeLevel, invalid};

#[kernel]
fn gather_cells<T: Element, const D: usize>(
    field: Field<T, D>,
    cells: &[[i32; D]],
    values: &mut [T],
) {
    values[global_id().x] = field[cells[global_id().x]];
}

#[kernel]
fn scatter_cells<T: Element, const D: usize>(
    mut field: FieldMut<T, D>,
    cells: &[[i32; D]],
    values: &[T],
) {
    field[cells[global_id().x]] = values[global_id().x];
}

#[kernel]
fn try_cells<const D: usize>(level: LevelMut<D>, cells: &[[i32; D]]) {
    let cell = cells[global_id().x];
    if level.contains(cell) {
        try_activate(level.handle, cell);
    }
}

#[kernel]
fn activate_cells<const D: usize>(level: LevelMut<D>, cells: &[[i32; D]]) {
    level.activate(cells[global_id().x]);
}

#[kernel]
fn deactivate_cells<const D: usize>(mut level: LevelMut<D>, cells: &[[i32; D]]) {
    level.deactivate(cells[global_id().x]);
}

#[kernel]
fn test_cell<const D: usize>(level: Level<D>, cell: [i32; D], answer: &mut [u32]) {
    answer[0] = level.is_active(cell) as u32;
}

impl<const D: usize> TreeLevel<D> {
    /// Waits for the work on the tree, and gives whether a cell is active.
    #[track_caller]
    pub fn is_active(&self, cell: [i32; D]) -> Result<bool> {
        self.check_region(cell, [1; D])?;
        let mut answer = unwritten(self.queue(), 1)?;
        test_cell::launch(self.queue(), Grid::items(1), self, cell, &mut answer)?;
        Ok(answer.item()? != 0)
    }

    /// Activates these cells, growing the pools as far as that needs.
    #[track_caller]
    pub fn activate(&mut self, cells: &BufferSlice<[i32; D]>) -> Result<()> {
        self.make_room_for(cells)?;
        activate_cells::launch(&self.queue().clone(), Grid::items(cells.len()), self, cells)
            .map(drop)
    }

    /// Deactivates these cells, as [`LevelMut::deactivate`] does. It returns at once.
    #[track_caller]
    pub fn deactivate(&mut self, cells: &BufferSlice<[i32; D]>) -> Result<()> {
        deactivate_cells::launch(&self.queue().clone(), Grid::items(cells.len()), self, cells)
            .map(drop)
    }

    fn make_room_for(&mut self, cells: &BufferSlice<[i32; D]>) -> Result<()> {
        let (target, grid) = (self.target().clone(), Grid::items(cells.len()));
        let attempt = || try_cells::launch(&target.tree.queue, grid, &mut *self, cells).map(drop);
        target.tree.make_room(target.node, attempt)
    }

    /// An error unless all the cells of a block are inside the extent.
    pub(crate) fn check_region(&self, corner: [i32; D], shape: [usize; D]) -> Result<()> {
        let (origin, extent) = (self.origin(), self.extent());
        let fits = |axis: usize| {
            let start = i128::from(corner[axis]) - i128::from(origin[axis]);
            start >= 0 && start + shape[axis] as i128 <= extent[axis] as i128
        };
        if (0..D).all(fits) {
            return Ok(());
        }
        let label = self.target().tree.layout.label(self.target().node);
        let what = match shape == [1; D] {
            true => format!("cell {corner:?} is"),
            false => format!("{shape:?} cells from {corner:?} reach"),
        };
        Err(invalid(format!("{what} outside {label}, which has {extent:?} from {origin:?}")))
    }
}

impl<T: Element, const D: usize> TreeField<T, D> {
    /// Waits for the value of one cell, and gives it.
    #[track_caller]
    pub fn get(&self, cell: [i32; D]) -> Result<T> {
        self.level().check_region(cell, [1; D])?;
        self.gather(&self.queue().upload(&[cell])?)?.item()
    }

    /// Writes one cell, which activates it.
    #[track_caller]
    pub fn set(&mut self, cell: [i32; D], value: T) -> Result<()> {
        self.level().check_region(cell, [1; D])?;
        self.scatter(&self.queue().upload(&[cell])?, &self.queue().upload(&[value])?)
    }

    /// The values of these cells. It returns at once.
    #[track_caller]
    pub fn gather(&self, cells: &BufferSlice<[i32; D]>) -> Result<Array<T>> {
        let mut values = unwritten(self.queue(), cells.len())?;
        gather_cells::launch(self.queue(), Grid::items(cells.len()), self, cells, &mut values)?;
        Ok(values)
    }

    /// Writes a value to each of these cells, growing the pools as far as that needs. It is a race if
    /// a cell is named twice.
    #[track_caller]
    pub fn scatter(
        &mut self,
        cells: &BufferSlice<[i32; D]>,
        values: &BufferSlice<T>,
    ) -> Result<()> {
        let (count, given) = (cells.len(), values.len());
        if count != given {
            return Err(invalid(format!("there are {count} cells, but {given} values for them")));
        }
        self.level().make_room_for(cells)?;
        scatter_cells::launch(&self.queue().clone(), Grid::items(count), self, cells, values)
            .map(drop)
    }
}
