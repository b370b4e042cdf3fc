//! The active cells of a level, as arrays.

use isokern_array::{Array, Sum, exclusive_scan};
use isokern_ir::field::{Kind, Part};
use isokern_lang::{Element, func, kernel};
use isokern_runtime::{Buffer, Grid, Result};

use crate::kernel::position;
use crate::{Field, FieldMut, Level, TreeField, TreeLevel};

/// Where an item's cell comes among the active ones. No `ranks` stand for positions without gaps.
///
/// Another thread may have activated cells since they were counted, so it may be any number.
#[func]
#[inline(always)]
fn rank<const D: usize>(level: Level<D>, ranks: &[u32]) -> usize {
    let position = position::<D>(level.handle);
    if position < ranks.len() { ranks[position] as usize } else { position }
}

#[kernel]
fn flag_cells<const D: usize>(level: Level<D>, flags: &mut [u32]) {
    if position::<D>(level.handle) + 1 < flags.len() {
        flags[position::<D>(level.handle)] = 1;
    }
}

#[kernel]
fn collect_cells<const D: usize>(level: Level<D>, ranks: &[u32], cells: &mut [[i32; D]]) {
    if rank(level, ranks) < cells.len() {
        cells[rank(level, ranks)] = level.cell();
    }
}

#[kernel]
fn collect_values<T: Element, const D: usize>(field: Field<T, D>, ranks: &[u32], values: &mut [T]) {
    if rank(field.level(), ranks) < values.len() {
        values[rank(field.level(), ranks)] = field[field.cell()];
    }
}

#[kernel]
fn fill_cells<T: Element, const D: usize>(mut field: FieldMut<T, D>, value: &[T]) {
    let cell = field.cell();
    field[cell] = value[0];
}

/// For graphs, whose constants are values.
#[kernel]
pub fn fill_with<T: Element, const D: usize>(mut field: FieldMut<T, D>, value: T) {
    let cell = field.cell();
    field[cell] = value;
}

impl<const D: usize> TreeLevel<D> {
    /// Waits for the work on the tree, and gives how many of the level's cells are active.
    #[track_caller]
    pub fn count(&self) -> Result<usize> {
        self.ranks().map(|(count, _)| count)
    }

    /// The active cells. It waits for their count.
    ///
    /// Their order depends on the layout, but is the same on every run and device.
    #[track_caller]
    pub fn coordinates(&self) -> Result<Array<[i32; D]>> {
        let (count, ranks) = self.ranks()?;
        let mut cells = Array::from_buffer(self.queue(), self.queue().zeros(count)?)?;
        collect_cells::launch(self.queue(), Grid::active(), self, &ranks, &mut cells)?;
        Ok(cells)
    }

    /// The count of active cells, and what [`rank`] takes.
    #[track_caller]
    fn ranks(&self) -> Result<(usize, Buffer<u32>)> {
        let (queue, tree, node) = (self.queue(), &self.target().tree, self.target().node);
        let level = tree.layout.level(node);
        let mut positions = level.contents as usize;
        if let Some(pool) = level.pool {
            let list = {
                let mut store = tree.lock();
                store.list(queue, pool).map(|()| store.part(Part::List(pool)))?
            };
            positions *= queue.download::<u32>(list.part(0..1).as_slice())?[0] as usize;
        }
        let kind = |node: usize| tree.layout.nodes[node].kind;
        let is_masked =
            tree.layout.path_within(node, level.pool).any(|it| kind(it) == Kind::Bitmasked);
        if !is_masked && !kind(node).is_dynamic() {
            return Ok((positions, queue.zeros(0)?));
        }
        let (mut flags, mut ranks) = (queue.zeros(positions + 1)?, queue.zeros(positions + 1)?);
        flag_cells::launch(queue, Grid::active(), self, &mut flags)?;
        exclusive_scan(queue, &flags, &mut ranks, 0, Sum)?;
        let count = queue.download(&ranks.slice(positions..)?)?[0];
        Ok((count as usize, ranks))
    }
}

impl<T: Element, const D: usize> TreeField<T, D> {
    /// The values of the active cells, in the order of [`TreeLevel::coordinates`]. It waits for their
    /// count.
    ///
    /// This is how a field enters a reduction: `field.values()?.sum()`.
    #[track_caller]
    pub fn values(&self) -> Result<Array<T>> {
        let (count, ranks) = self.level().ranks()?;
        let mut values = Array::from_buffer(self.queue(), self.queue().zeros(count)?)?;
        collect_values::launch(self.queue(), Grid::active(), self, &ranks, &mut values)?;
        Ok(values)
    }

    /// Writes a value to every active cell. It returns at once.
    #[track_caller]
    pub fn fill(&mut self, value: T) -> Result<()> {
        let (queue, value) = (self.queue().clone(), self.queue().upload(&[value])?);
        fill_cells::launch(&queue, Grid::active(), self, &value).map(drop)
    }
}
