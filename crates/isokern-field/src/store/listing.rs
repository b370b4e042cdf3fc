//! Listing a pool's blocks, for launches over active cells.
//!
//! The order is that of the parent's list and then of the slots, so it is the same on every run and
//! device, whichever blocks the slots were given.

use std::collections::hash_map::Entry;

use isokern_array::{Sum, exclusive_scan};
use isokern_ir::field::entry::{BLOCK, CELL, CONTAINER, WORDS};
use isokern_ir::field::pool::{CHANGED, LISTING};
use isokern_ir::field::{Kind, MAX_AXES, Part, Sweep, Tree};
use isokern_lang::{Value, func, global_id, kernel};
use isokern_runtime::library::Untyped;
use isokern_runtime::{Grid, Queue, Result};

use super::{Staleness, Store, zeros};

/// An item looks at this many slots.
const SPAN: u32 = 32;

/// The slots of the parent's blocks, as one sequence.
#[derive(Clone, Copy, Value)]
struct Candidates {
    /// In each of those blocks.
    each: u32,
    /// Without a parent, there is one block, numbered 0.
    has_parent: bool,
}

#[func]
impl Candidates {
    fn count(self, parents: &[u32]) -> u32 {
        self.each * if self.has_parent { parents[0] } else { 1 }
    }

    /// A word of the entry of a candidate's parent.
    fn of_parent(self, parents: &[u32], candidate: u32, word: usize) -> u32 {
        if self.has_parent {
            parents[(candidate / self.each + 1) as usize * WORDS + word]
        } else {
            0
        }
    }

    fn slot(self, parents: &[u32], candidate: u32) -> usize {
        if self.has_parent {
            (self.of_parent(parents, candidate, BLOCK) * self.each + candidate % self.each) as usize
        } else {
            candidate as usize
        }
    }
}

#[kernel]
fn count_blocks(
    candidates: Candidates,
    parents: &[u32],
    slots: &[u32],
    is_forced: bool,
    state: &mut [u32],
    counts: &mut [u32],
) {
    let (at, mut count) = (global_id().x, 0);
    let is_needed = is_forced || state[CHANGED] != 0;
    if is_needed {
        let first = at as u32 * SPAN;
        for candidate in first..candidates.count(parents).min(first + SPAN) {
            count += (slots[candidates.slot(parents, candidate)] != 0) as u32;
        }
    }
    counts[at] = count;
    if at == 0 {
        state[LISTING] = is_needed as u32;
    }
}

/// `starts` ends with the total. `shapes` are those that a slot's number folds, innermost first. For
/// a hash level, its key stands for that number, and has `key_words` words.
#[kernel]
#[allow(clippy::too_many_arguments)]
fn list_blocks(
    candidates: Candidates,
    parents: &[u32],
    slots: &[u32],
    starts: &[u32],
    shapes: &[[u32; MAX_AXES]],
    keys: &[u32],
    key_words: usize,
    state: &mut [u32],
    list: &mut [u32],
) {
    let at = global_id().x;
    if state[LISTING] == 0 {
        return;
    }
    if at == 0 {
        state[CHANGED] = 0;
        list[0] = starts[starts.len() - 1];
    }
    let mut candidate = at as u32 * SPAN;
    for entry in starts[at] + 1..starts[at + 1] + 1 {
        while slots[candidates.slot(parents, candidate)] == 0 {
            candidate += 1;
        }
        let (slot, first) = (candidates.slot(parents, candidate), entry as usize * WORDS);
        let mut number = match key_words {
            0 => (candidate % candidates.each) as u64,
            1 => keys[slot] as u64 - 1,
            _ => ((keys[2 * slot + 1] as u64) << 32 | keys[2 * slot] as u64) - 1,
        };
        let (mut inner, mut span) = ([0; MAX_AXES], [1; MAX_AXES]);
        for &shape in shapes {
            for axis in (0..MAX_AXES).rev() {
                if shape[axis] > 1 {
                    inner[axis] += (number % shape[axis] as u64) as u32 * span[axis];
                    number /= shape[axis] as u64;
                    span[axis] *= shape[axis];
                }
            }
        }
        for axis in 0..MAX_AXES {
            let outer = candidates.of_parent(parents, candidate, CELL + axis);
            list[first + CELL + axis] = outer * span[axis] + inner[axis];
        }
        // Only lists use their containers, and their slots lie along one axis.
        let along = shapes[0][0].max(shapes[0][1]).max(shapes[0][2]).max(shapes[0][3]);
        list[first + CONTAINER] = slot as u32 / along;
        list[first + BLOCK] = slots[slot];
        candidate += 1;
    }
}

fn shapes(layout: &Tree, pool: usize) -> Vec<[u32; MAX_AXES]> {
    let shape = |node: usize| {
        let mut shape = layout.nodes[node].shape;
        if layout.nodes[node].kind.is_dynamic() {
            shape[layout.axes - 1] = layout.level(node).slots;
        }
        shape.map(|size| size as u32)
    };
    layout.path_within(pool, layout.containers(pool).0).map(shape).collect()
}

impl Store {
    /// Queues what a launch over a level's cells needs, and gives how many blocks it must cover.
    pub fn prepare_sweep(&mut self, queue: &Queue, sweep: Sweep) -> Result<u64> {
        if let Some((part, node)) = sweep.filter.filter(|_| sweep.needs_snapshot) {
            let (live, snapshot) = (self.part(part), Part::Snapshot(node));
            if let Entry::Vacant(entry) = self.parts.entry(snapshot) {
                entry.insert(zeros(queue, live.len() as u64)?);
            }
            live.copy_to(queue, &self.parts[&snapshot])?;
        }
        let Some(pool) = self.layout.level(sweep.node).pool else { return Ok(1) };
        self.list(queue, pool)?;
        Ok(self.most_used(pool))
    }

    /// Brings a pool's list up to date.
    pub fn list(&mut self, queue: &Queue, pool: usize) -> Result<()> {
        self.receive_usage()?;
        if self.pools[pool].list == Staleness::Fresh {
            return Ok(());
        }
        let (parent, containers) = self.layout.containers(pool);
        parent.map_or(Ok(()), |parent| self.list(queue, parent))?;
        self.settle(queue, pool)?;
        let (slots, mut list) = (self.part(Part::Slots(pool)), self.part(Part::List(pool)));
        let (keys, each) = match self.layout.nodes[pool].kind {
            Kind::Hash => (self.part(Part::Keys(pool)), slots.len() as u64),
            _ => (slots.part(0..0), containers * self.layout.level(pool).slots),
        };
        let parents = parent.map_or(slots.part(0..0), |parent| self.part(Part::List(parent)));
        let candidates = Candidates { each: each as u32, has_parent: parent.is_some() };
        let most = each * parent.map_or(1, |parent| self.most_used(parent));
        let spans = most.div_ceil(SPAN.into()).max(1) as usize;

        let mut counts = Untyped::allocate(queue, spans + 1, 4, 4)?;
        let mut starts = Untyped::allocate(queue, spans + 1, 4, 4)?;
        let (counts, starts) = (counts.as_slice_mut::<u32>(), starts.as_slice_mut::<u32>());
        let (mut state, shapes) = (self.state(pool), queue.upload(&shapes(&self.layout, pool))?);
        let (state, parents, slots) = (state.as_slice_mut(), parents.as_slice(), slots.as_slice());
        let is_forced = self.pools[pool].list == Staleness::Surely;
        count_blocks::launch(
            queue,
            Grid::items(spans + 1),
            candidates,
            parents,
            slots,
            is_forced,
            state,
            counts,
        )?;
        exclusive_scan(queue, &*counts, &mut *starts, 0, Sum)?;
        let (grid, key_words) = (Grid::items(spans), keys.len() / slots.len());
        let (keys, list) = (keys.as_slice(), list.as_slice_mut());
        list_blocks::launch(
            queue, grid, candidates, parents, slots, starts, &shapes, keys, key_words, state, list,
        )?;
        self.pools[pool].list = Staleness::Fresh;
        Ok(())
    }
}
