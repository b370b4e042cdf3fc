//! Rebuilding a hash level's table.
//!
//! Racing items leave keys in any order, and deactivation leaves them behind. A rebuilt table has only
//! the keys with blocks, and where each lies depends on nothing but their set: the greater of two keys
//! keeps a contested place, and the lesser moves on.

use isokern_ir::field::hashing::{MIXER, SPREADER, places};
use isokern_ir::field::pool::CHANGED;
use isokern_ir::field::{Kind, Part};
use isokern_lang::Ordering::Relaxed;
use isokern_lang::{Atomic, AtomicInt, Int, Scope, func, global_id, kernel};
use isokern_runtime::library::Untyped;
use isokern_runtime::{Grid, Queue, Result};

use super::{Store, zeros};

#[func]
fn first_place<K: Int>(key: K, places: usize) -> usize {
    let key = key.cast::<u64>();
    let hash = (key as u32 ^ ((key >> 32) as u32).wrapping_mul(MIXER)).wrapping_mul(SPREADER);
    (hash ^ (hash >> 16)) as usize & (places - 1)
}

/// Saves no key unless `changed` says so, and then the next three do nothing.
#[kernel]
fn save_keys<K: Int + AtomicInt>(changed: &[u32], owners: &[u32], keys: &[K], saved: &mut [K]) {
    let at = global_id().x;
    let is_kept = changed[0] != 0 && owners[at] != 0;
    saved[at] = if is_kept { keys[owners[at] as usize - 1] } else { K::ZERO };
}

#[kernel]
fn empty_table<K: Int + AtomicInt>(changed: &[u32], keys: &mut [K], slots: &mut [u32]) {
    if changed[0] != 0 {
        keys[global_id().x] = K::ZERO;
        slots[global_id().x] = 0;
    }
}

#[kernel]
fn enter_keys<K: Int + AtomicInt>(saved: &[K], keys: &[Atomic<K>]) {
    let mut key = saved[global_id().x];
    let mut place = first_place(key, keys.len());
    while key != K::ZERO {
        let other = keys[place].fetch_max(key, Relaxed, Scope::Device);
        key = if other < key { other } else { key };
        place = (place + 1) & (keys.len() - 1);
    }
}

#[kernel]
fn link_blocks<K: Int + AtomicInt>(saved: &[K], keys: &[K], owners: &mut [u32], slots: &mut [u32]) {
    let at = global_id().x;
    let key = saved[at];
    if key != K::ZERO {
        let first = first_place(key, keys.len());
        for step in 0..keys.len() {
            let place = (first + step) & (keys.len() - 1);
            if keys[place] == key {
                owners[at] = place as u32 + 1;
                slots[place] = at as u32 + 1;
                break;
            }
        }
    }
}

struct Rebuild {
    changed: Untyped,
    owners: Untyped,
    old_keys: Untyped,
    keys: Untyped,
    slots: Untyped,
}

impl Rebuild {
    fn run<K: Int + AtomicInt>(mut self, queue: &Queue) -> Result<()> {
        let (old, mut keys) =
            (self.old_keys.reinterpret::<u32, K>()?, self.keys.reinterpret::<u32, K>()?);
        let (blocks, places) = (Grid::items(self.owners.len()), Grid::items(keys.len()));
        let mut saved =
            Untyped::allocate(queue, self.owners.len(), size_of::<K>(), align_of::<K>())?;
        let (saved, keys) = (saved.as_slice_mut::<K>(), keys.as_slice_mut::<K>());
        let (owners, slots) = (self.owners.as_slice_mut(), self.slots.as_slice_mut());
        let changed = self.changed.as_slice();
        save_keys::launch(queue, blocks, changed, owners, old.as_slice(), saved)?;
        empty_table::launch(queue, places, changed, keys, slots)?;
        enter_keys::launch(queue, blocks, saved, keys)?;
        link_blocks::launch(queue, blocks, saved, keys, owners, slots).map(drop)
    }
}

impl Store {
    /// Rebuilds a node's table, if it has one that may have changed.
    pub(super) fn settle(&mut self, queue: &Queue, node: usize) -> Result<()> {
        if self.layout.nodes[node].kind == Kind::Hash && self.pools[node].is_unsettled {
            let [owners, keys, slots] =
                [Part::Owners, Part::Keys, Part::Slots].map(|it| self.part(it(node)));
            let changed = self.state(node).part(CHANGED..CHANGED + 1);
            self.rebuild(
                queue,
                node,
                Rebuild { changed, owners, old_keys: keys.clone(), keys, slots },
            )?;
            self.pools[node].is_unsettled = false;
        }
        Ok(())
    }

    /// The parts of a table for these owners, which are a longer copy of the node's, and are changed.
    pub(super) fn larger_table(
        &self,
        queue: &Queue,
        node: usize,
        owners: Untyped,
    ) -> Result<[(Part, Untyped); 2]> {
        let (places, is_wide) = (places(owners.len() as u64), self.layout.has_wide_keys(node));
        let (keys, slots) = (zeros(queue, places << u32::from(is_wide))?, zeros(queue, places)?);
        let parts = [(Part::Keys(node), keys.clone()), (Part::Slots(node), slots.clone())];
        if let Some(old_keys) = self.parts.get(&Part::Keys(node)).cloned() {
            let changed = Untyped::of(queue.upload(&[1u32])?);
            self.rebuild(queue, node, Rebuild { changed, owners, old_keys, keys, slots })?;
        }
        Ok(parts)
    }

    fn rebuild(&self, queue: &Queue, node: usize, rebuild: Rebuild) -> Result<()> {
        match self.layout.has_wide_keys(node) {
            true => rebuild.run::<u64>(queue),
            false => rebuild.run::<u32>(queue),
        }
    }
}
