//! Giving blocks back to their pools, zeroed.

use isokern_ir::field::pool::{CHANGED, DEAD, EXHAUSTED, PEAK, USED};
use isokern_ir::field::{Kind, Part};
use isokern_lang::Ordering::Relaxed;
use isokern_lang::{Atomic, Scope, global_id, group_id, kernel, local_id};
use isokern_runtime::{Grid, Queue, Result};

use super::{Store, zeroing};

const GROUP: usize = 128;
/// A group zeroes up to this many words of a block at a time, for so many turns.
const PIECE_WORDS: usize = 4096;
const PIECES_EACH: usize = 4;
/// An item frees this many blocks, so that the counter is not fought over.
const FREED_EACH: usize = 16;

/// A block is in use exactly if the slot that owns it still names it.
#[kernel]
fn condemn_blocks(owners: &mut [u32], slots: &[u32], state: &mut [u32]) {
    let at = global_id().x;
    if at == 0 {
        state[PEAK] = state[PEAK].max(state[USED]).max(2 * owners.len() as u32 * state[EXHAUSTED]);
    }
    let owner = owners[at];
    if owner != 0 && owner & DEAD == 0 && slots[owner as usize - 1] != at as u32 + 1 {
        owners[at] = DEAD;
    }
}

/// For blocks of many whole words.
#[kernel(group = GROUP)]
fn zero_large_blocks(owners: &[u32], words: &mut [u32], each: usize, pieces: u32) {
    for turn in 0..PIECES_EACH {
        let task = (group_id().x * PIECES_EACH + turn) as u32;
        let (at, first) = ((task / pieces) as usize, (task % pieces) as usize * PIECE_WORDS);
        if at < owners.len() && owners[at] & DEAD != 0 {
            let (start, length) = ((at + 1) * each + first, (each - first).min(PIECE_WORDS));
            for row in 0..length.div_ceil(GROUP) {
                let word = row * GROUP + local_id().x;
                if word < length {
                    words[start + word] = 0;
                }
            }
        }
    }
}

/// The words at either end of a block may hold other blocks' bits too.
#[kernel]
#[allow(clippy::needless_range_loop)]
fn zero_small_blocks(owners: &[u32], words: &[Atomic<u32>], bits: usize) {
    let at = global_id().x;
    if owners[at] & DEAD != 0 {
        let (start, end) = ((at + 1) * bits, (at + 2) * bits);
        for word in start / 32..end.div_ceil(32) {
            let (from, to) = (start.max(32 * word), end.min(32 * word + 32));
            let ones = ((1u64 << (to - from)) - 1) << (from % 32);
            words[word].fetch_and(!ones as u32, Relaxed, Scope::Device);
        }
    }
}

#[kernel]
fn free_blocks(owners: &mut [u32], state: &[Atomic<u32>]) {
    let first = global_id().x * FREED_EACH;
    let mut freed = 0;
    for at in first..owners.len().min(first + FREED_EACH) {
        if owners[at] & DEAD != 0 {
            owners[at] = 0;
            freed += 1;
        }
    }
    if freed > 0 {
        state[USED].fetch_sub(freed, Relaxed, Scope::Device);
        state[CHANGED].store(1, Relaxed, Scope::Device);
        state[EXHAUSTED].store(0, Relaxed, Scope::Device);
    }
}

#[kernel]
fn cut_lists(lengths: &mut [u32], slots: &mut [u32], each: usize, chunk: usize) {
    let (list, mut is_cut) = (global_id().x, false);
    for at in 0..(lengths[list] as usize).div_ceil(chunk).min(each) {
        if is_cut {
            slots[list * each + at] = 0;
        } else if slots[list * each + at] == 0 {
            (lengths[list], is_cut) = ((at * chunk) as u32, true);
        }
    }
}

impl Store {
    pub fn deactivate_all(&mut self, queue: &Queue, node: usize) -> Result<()> {
        if node == 0 {
            // Nothing that a failed launch wrote is left, though kernels do some of the overwriting.
            self.parts.values().try_for_each(|part| part.unmark(queue))?;
        }
        let (layout, home) = (self.layout.clone(), self.layout.containers(node).0);
        let is_below = |other| layout.is_within(other, node);
        (0..layout.nodes.len())
            .filter(|&it| is_below(it))
            .for_each(|it| self.note_deactivation(it));
        let beside = self.blocked.iter().filter(|it| is_below(it.node) && it.pool == home);
        let table = (layout.nodes[node].kind == Kind::Hash).then_some(Part::Slots(node));
        for part in beside.map(|it| it.part).chain(table) {
            queue.fill(self.part(part).as_slice_mut(), 0u32)?;
        }
        self.collect(queue)?;
        // The next launch that activates would ask, and then wait for longer.
        if layout.pools().any(|pool| self.may_grow(pool, false)) {
            self.ask_for_usage(queue)?;
        }
        Ok(())
    }

    /// Cuts each list at its first chunk that no block could be found for.
    pub(super) fn mend_lists(&mut self, queue: &Queue) -> Result<()> {
        for pool in 0..self.pools.len() {
            let Kind::Dynamic { chunk } = self.layout.nodes[pool].kind else { continue };
            let (mut lengths, mut slots) =
                (self.part(Part::Lengths(pool)), self.part(Part::Slots(pool)));
            let (above, lists) = self.layout.containers(pool);
            let grid = Grid::items((lists * above.map_or(1, |it| self.capacity(it) + 1)) as usize);
            let (each, chunk) = (self.layout.level(pool).slots as usize, chunk as usize);
            cut_lists::launch(
                queue,
                grid,
                lengths.as_slice_mut(),
                slots.as_slice_mut(),
                each,
                chunk,
            )?;
            self.note_deactivation(pool);
        }
        self.collect(queue)
    }

    /// Frees what has been deactivated. A freed block's slots are zeroed, which condemns those below.
    pub fn collect(&mut self, queue: &Queue) -> Result<()> {
        for pool in 0..self.pools.len() {
            if self.pools[pool].may_have_dead {
                self.collect_pool(queue, pool)?;
                self.settle(queue, pool)?;
                self.pools[pool].may_have_dead = false;
            }
        }
        Ok(())
    }

    fn collect_pool(&self, queue: &Queue, pool: usize) -> Result<()> {
        let (mut owners, slots) = (self.part(Part::Owners(pool)), self.part(Part::Slots(pool)));
        let (blocks, owners) = (owners.len(), owners.as_slice_mut());
        let mut state = self.state(pool);
        let state = state.as_slice_mut();
        condemn_blocks::launch(queue, Grid::items(blocks), owners, slots.as_slice(), state)?;
        for blocked in self.blocked.iter().filter(|it| it.pool == Some(pool)) {
            let (mut words, bits) = (self.part(blocked.part), blocked.bits as usize);
            let is_large = bits.is_multiple_of(32) && bits >= 32 * 16;
            if is_large && zeroing::is_for_the_host(queue) {
                zeroing::zero_dead(queue, &self.part(Part::Owners(pool)), &words, bits / 32)?;
            } else if is_large {
                let (each, pieces) = (bits / 32, bits.div_ceil(32 * PIECE_WORDS));
                let grid = Grid::groups((blocks * pieces).div_ceil(PIECES_EACH), GROUP);
                zero_large_blocks::launch(
                    queue,
                    grid,
                    owners,
                    words.as_slice_mut(),
                    each,
                    pieces as u32,
                )?;
            } else {
                zero_small_blocks::launch(
                    queue,
                    Grid::items(blocks),
                    owners,
                    words.as_slice_mut(),
                    bits,
                )?;
            }
        }
        let grid = Grid::items(blocks.div_ceil(FREED_EACH));
        free_blocks::launch(queue, grid, owners, state).map(drop)
    }
}
