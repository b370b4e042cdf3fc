//! Random layouts and operations, against a [`Model`].

use std::collections::BTreeSet;
use std::ops::Range;

use super::model::{Kind, Model};
use super::prelude::*;
use crate::seeded::{Choices, Choose};

const OPERATIONS: usize = 14;
const MOST_CELLS_EACH: u64 = 40;

#[kernel]
fn add_to<const D: usize>(x: FieldMut<i32, D>, cells: &[[i32; D]]) {
    x.add(cells[global_id().x], global_id().x as i32);
}

/// Reads one step back along the first axis, and two on along the last.
#[kernel]
fn mix_neighbours<const D: usize>(x: Field<i32, D>, mut y: FieldMut<u8, D>) {
    let cell = x.cell();
    let (mut back, mut on, mut sum) = (cell, cell, x[cell]);
    back[0] -= 1;
    on[D - 1] += 2;
    if x.contains(back) {
        sum += 3 * x[back];
    }
    if x.contains(on) {
        sum += 5 * x[on];
    }
    y[cell] = sum as u8;
}

#[kernel]
fn probe<const D: usize>(
    x: Field<i32, D>,
    y: Field<u8, D>,
    upper: Level<D>,
    cells: &[[i32; D]],
    found: &mut [[i32; 4]],
) {
    let cell = cells[global_id().x];
    let is_held = upper.is_active(x.rescale(cell, upper));
    found[global_id().x] = [x[cell], y[cell] as i32, x.is_active(cell) as i32, is_held as i32];
}

fn random_levels<const D: usize>(dice: &mut Choices) -> Vec<(Kind, [usize; D])> {
    let (count, ends_in_lists) = (1 + dice.below(3) as usize, dice.one_in(4));
    let sizes: &[usize] = if D < 3 { &[1, 2, 3, 4, 5, 8] } else { &[1, 2, 2, 3] };
    let mut levels = Vec::new();
    for level in 0..count {
        let kinds = [Kind::Hash, Kind::Pointer, Kind::Pointer, Kind::Bitmasked, Kind::Dense];
        let kind = dice.pick(&kinds[usize::from(level > 0)..]);
        let is_flat = |axis| ends_in_lists && axis == D - 1;
        let scale = if kind == Kind::Hash { dice.pick(&[1, 41]) } else { 1 };
        let size = |axis| if is_flat(axis) { 1 } else { scale * dice.pick(sizes) };
        levels.push((kind, std::array::from_fn(size)));
    }
    if ends_in_lists {
        let length = 1 + dice.below(40) as usize;
        let shape = std::array::from_fn(|axis| if axis == D - 1 { length } else { 1 });
        levels.push((Kind::Dynamic(1 + dice.below(length as u64) as usize), shape));
    }
    levels
}

fn layout_of<const D: usize>(levels: &[(Kind, [usize; D])], dice: &mut Choices) -> Layout<D> {
    let (mut layout, mut origin) = (Layout::new(), [0; D].map(|_| dice.pick(&[0, -7, -64, 1000])));
    for (level, &(kind, shape)) in levels.iter().enumerate() {
        layout = match kind {
            Kind::Dense => layout.dense(shape),
            Kind::Bitmasked => layout.bitmasked(shape),
            Kind::Pointer => layout.pointer(shape).capacity(1),
            Kind::Hash => layout.hash(shape).capacity(1),
            Kind::Dynamic(chunk) => {
                origin[D - 1] = 0;
                layout.dynamic(shape[D - 1], chunk).capacity(1)
            }
        };
        layout = layout.named(&level.to_string());
    }
    let layout = layout.origin(origin).field::<i32>("x");
    if dice.one_in(2) { layout.interleave::<u8>("y") } else { layout.field::<u8>("y") }
}

struct Trial<const D: usize> {
    dice: Choices,
    model: Model<D>,
    queue: Queue,
    levels: Vec<TreeLevel<D>>,
    x: TreeField<i32, D>,
    y: TreeField<u8, D>,
    /// Each level that is used takes kernels of its own, so only this one and the last are.
    upper: usize,
}

impl<const D: usize> Trial<D> {
    fn new(queue: &Queue, seed: u64) -> Result<Self> {
        let mut dice = Choices::seeded(seed);
        let model = Model::new(random_levels(&mut dice));
        let tree = Tree::new(queue, &layout_of(&model.levels, &mut dice))?;
        let levels = (0..=model.leaf()).map(|level| tree.level(&level.to_string()));
        let (levels, x, y) = (levels.collect::<Result<_>>()?, tree.field("x")?, tree.field("y")?);
        let upper = dice.below(model.leaf().max(1) as u64) as usize;
        Ok(Self { dice, model, queue: queue.clone(), levels, x, y, upper })
    }

    /// Half are active or near a cell that is. They may repeat.
    fn random_cells(&mut self, level: usize) -> Vec<[i32; D]> {
        let (active, extent) = (self.model.cells(level), self.model.extent(level));
        let draw = |dice: &mut Choices| match active.is_empty() || dice.one_in(2) {
            true => extent.map(|size| dice.below(size as u64) as i32),
            false => {
                let near = dice.pick(&active);
                std::array::from_fn(|at| (near[at] + i32::from(dice.one_in(4))) % extent[at] as i32)
            }
        };
        (0..=self.dice.below(MOST_CELLS_EACH)).map(|_| draw(&mut self.dice)).collect()
    }

    fn placed(&self, level: usize, cells: &[[i32; D]]) -> Vec<[i32; D]> {
        let origin = self.levels[level].origin();
        cells.iter().map(|cell| std::array::from_fn(|axis| cell[axis] + origin[axis])).collect()
    }

    fn upload(&self, level: usize, cells: &[[i32; D]]) -> Result<Buffer<[i32; D]>> {
        self.queue.upload(&self.placed(level, cells))
    }

    fn operate(&mut self) -> Result<()> {
        let (leaf, queue) = (self.model.leaf(), &self.queue.clone());
        let level = self.dice.pick(&[self.upper, leaf]);
        match self.dice.below(10) {
            0..3 => {
                let cells = Vec::from_iter(BTreeSet::from_iter(self.random_cells(leaf)));
                let values = Vec::from_iter(cells.iter().map(|_| self.dice.below(1000) as i32));
                cells.iter().zip(&values).for_each(|(&at, &value)| self.model.write(at).0 = value);
                self.x.scatter(&self.upload(leaf, &cells)?, &queue.upload(&values)?)
            }
            3..5 => self.add(),
            5 => {
                let cells = self.random_cells(level);
                cells.iter().for_each(|&cell| self.model.activate(level, cell));
                let cells = self.upload(level, &cells)?;
                self.levels[level].activate(&cells)
            }
            6 if self.dice.one_in(2) => {
                self.model.deactivate_all(level);
                self.levels[level].deactivate_all()
            }
            6..8 => {
                let cells = &self.random_cells(level);
                let cells = &cells[..cells.len().div_ceil(4)];
                cells.iter().for_each(|&cell| self.model.deactivate(level, cell));
                let cells = self.upload(level, cells)?;
                self.levels[level].deactivate(&cells)
            }
            _ => {
                for cell in self.model.cells(leaf) {
                    let (mut back, mut on, x) = (cell, cell, |at| self.model.value(at).0);
                    (back[0], on[D - 1]) = (cell[0] - 1, cell[D - 1] + 2);
                    self.model.write(cell).1 = (x(cell) + 3 * x(back) + 5 * x(on)) as u8;
                }
                mix_neighbours::launch(queue, Grid::active(), &self.x, &mut self.y).map(drop)
            }
        }
    }

    /// Racing items take blocks, from pools that have just enough.
    fn add(&mut self) -> Result<()> {
        let cells = self.random_cells(self.model.leaf());
        cells.iter().zip(0..).for_each(|(&cell, item)| self.model.write(cell).0 += item);
        for (index, level) in self.levels.iter_mut().enumerate() {
            let active = self.model.cells(index).into_iter();
            match self.model.levels[index].0 {
                Kind::Dense | Kind::Bitmasked => {}
                Kind::Dynamic(chunk) => {
                    level.reserve(active.filter(|cell| cell[D - 1] % chunk as i32 == 0).count())?;
                }
                _ => level.reserve(active.count())?,
            }
        }
        let cells = self.upload(self.model.leaf(), &cells)?;
        add_to::launch(&self.queue, Grid::items(cells.len()), &mut self.x, &cells).map(drop)
    }

    fn compare(&mut self, context: &str) -> Result<()> {
        let (leaf, upper) = (self.model.leaf(), self.upper);
        let [active, held] = [leaf, upper].map(|level| self.model.cells(level));
        assert_eq!(sorted_cells(&self.levels[upper])?, self.placed(upper, &held), "{context}");
        assert_eq!(sorted_cells(&self.levels[leaf])?, self.placed(leaf, &active), "{context}");

        let cells = [self.random_cells(leaf), active.clone()].concat();
        let (grid, mut found) = (Grid::items(cells.len()), self.queue.zeros(cells.len())?);
        let (queue, listed) = (&self.queue, self.upload(leaf, &cells)?);
        probe::launch(queue, grid, &self.x, &self.y, &self.levels[upper], &listed, &mut found)?;
        for (&cell, found) in cells.iter().zip(queue.download(&found)?) {
            let ((x, y), is_active) = (self.model.value(cell), active.binary_search(&cell).is_ok());
            let is_held = held.binary_search(&self.model.coarser(leaf, upper, cell)).is_ok();
            let expected = [x, y.into(), is_active.into(), is_held.into()];
            assert_eq!(found, expected, "at {cell:?}, {context}");
        }
        Ok(())
    }
}

fn agree<const D: usize>(queue: &Queue, seed: u64) -> Result<()> {
    let mut trial = Trial::<D>::new(queue, seed)?;
    for done in 1..=OPERATIONS {
        trial.operate()?;
        // Comparing brings the lists up to date, so some operations follow one another without it.
        if trial.dice.one_in(2) || done == OPERATIONS {
            trial.compare(&format!("after {done} with seed {seed}: {:?}", trial.model.levels))?;
        }
    }
    Ok(())
}

pub fn fields_agree(queue: &Queue, seeds: Range<u64>) -> Result<()> {
    let ranks = [agree::<1>, agree::<2>, agree::<3>, agree::<4>];
    seeds.into_iter().try_for_each(|seed| ranks[seed as usize % 4](queue, seed))
}

fn one_layout_matches_a_hash_map(queue: &Queue) -> Result<()> {
    fields_agree(queue, 1..2)
}

fn four_more_layouts_match_a_hash_map(queue: &Queue) -> Result<()> {
    fields_agree(queue, 2..6)
}

cases![one_layout_matches_a_hash_map, four_more_layouts_match_a_hash_map];
