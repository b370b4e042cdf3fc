//! What a chain of levels holds, in hash maps. Cells are counted from their level's origin.

use std::collections::{HashMap, HashSet};

use super::prelude::cells_of;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Dense,
    Bitmasked,
    Pointer,
    Hash,
    /// With its chunk.
    Dynamic(usize),
}

pub struct Model<const D: usize> {
    pub levels: Vec<(Kind, [usize; D])>,
    /// By level. A dense one's stays empty.
    active: Vec<HashSet<[i32; D]>>,
    /// Of the last level's two fields.
    pub values: HashMap<[i32; D], (i32, u8)>,
}

impl<const D: usize> Model<D> {
    pub fn new(levels: Vec<(Kind, [usize; D])>) -> Self {
        Self { active: vec![HashSet::new(); levels.len()], levels, values: HashMap::new() }
    }

    pub fn leaf(&self) -> usize {
        self.levels.len() - 1
    }

    pub fn extent(&self, level: usize) -> [usize; D] {
        std::array::from_fn(|axis| self.levels[..=level].iter().map(|it| it.1[axis]).product())
    }

    pub fn coarser(&self, level: usize, above: usize, cell: [i32; D]) -> [i32; D] {
        let (fine, coarse) = (self.extent(level), self.extent(above));
        std::array::from_fn(|axis| cell[axis] / (fine[axis] / coarse[axis]) as i32)
    }

    pub fn value(&self, cell: [i32; D]) -> (i32, u8) {
        self.values.get(&cell).copied().unwrap_or_default()
    }

    pub fn write(&mut self, cell: [i32; D]) -> &mut (i32, u8) {
        self.activate(self.leaf(), cell);
        self.values.entry(cell).or_default()
    }

    pub fn activate(&mut self, level: usize, cell: [i32; D]) {
        for above in 0..=level {
            let mut cell = self.coarser(level, above, cell);
            match self.levels[above].0 {
                Kind::Dense => {}
                Kind::Dynamic(_) => {
                    for place in 0..=cell[D - 1] {
                        cell[D - 1] = place;
                        self.active[above].insert(cell);
                    }
                }
                _ => _ = self.active[above].insert(cell),
            }
        }
    }

    pub fn deactivate(&mut self, level: usize, cell: [i32; D]) {
        let stays = matches!(self.levels[level].0, Kind::Dynamic(_));
        for below in level + usize::from(stays)..self.levels.len() {
            let mut active = std::mem::take(&mut self.active[below]);
            active.retain(|&other| self.coarser(below, level, other) != cell);
            self.active[below] = active;
        }
        let mut values = std::mem::take(&mut self.values);
        values.retain(|&other, _| self.coarser(self.leaf(), level, other) != cell);
        self.values = values;
    }

    pub fn deactivate_all(&mut self, level: usize) {
        self.active[level..].iter_mut().for_each(HashSet::clear);
        self.values.clear();
    }

    /// Sorted.
    pub fn cells(&self, level: usize) -> Vec<[i32; D]> {
        let mut cells = match self.levels[level] {
            (Kind::Dense, shape) => {
                let outer = level.checked_sub(1).map_or(vec![[0; D]], |above| self.cells(above));
                let within = |outer: [i32; D]| {
                    cells_of(shape).map(move |inner| {
                        std::array::from_fn(|axis| outer[axis] * shape[axis] as i32 + inner[axis])
                    })
                };
                outer.into_iter().flat_map(within).collect()
            }
            _ => Vec::from_iter(self.active[level].iter().copied()),
        };
        cells.sort_unstable();
        cells
    }
}
