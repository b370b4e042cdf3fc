//! When and how pools grow.
//!
//! Growth depends on the exact count of blocks in use, and never on whether that has happened to reach
//! the host yet. So a program that exhausts a pool does so on every run and device.

use std::sync::Arc;

use isokern_ir::field::pool::{EXHAUSTED, PEAK, STATE_WORDS, USED};
use isokern_ir::field::{Kind, Part, entry};
use isokern_runtime::library::Glance;
use isokern_runtime::{ErrorKind, Queue, Result};

use super::{Locked, Shared, Staleness, Store, words, zeros};

/// A pool starts with this much, unless its layout says otherwise.
const FIRST_BYTES: u64 = 16 << 20;
const MOST_FIRST_BLOCKS: u64 = 1 << 16;

/// What the host knows of [`Part::State`] after all the work that has been queued.
pub(super) enum Usage {
    Unknown,
    Coming(Arc<Glance>),
    Known(Vec<u32>),
}

impl Shared {
    fn lock_with_usage(&self) -> Result<Locked<'_>> {
        loop {
            let mut store = self.lock();
            let Some(glance) = store.awaited_usage(&self.queue)? else { return Ok(store) };
            drop(store);
            glance.wait()?;
        }
    }

    /// Runs a kernel that only tries to activate cells of a level, until the pools have room for it or
    /// cannot grow. It does nothing if they have all that they could need.
    pub fn make_room(&self, node: usize, mut attempt: impl FnMut() -> Result<()>) -> Result<()> {
        let path = || self.layout.path(node);
        while path().any(|pool| self.lock().may_grow(pool, false)) {
            attempt()?;
            let (mut store, mut has_grown) = (self.lock_with_usage()?, false);
            for pool in path() {
                if store.known(pool, EXHAUSTED) == Some(1) && store.may_grow(pool, false) {
                    let blocks = store.wanted(pool, false);
                    store.grow(&self.queue, pool, blocks)?;
                    has_grown = true;
                }
            }
            if !has_grown {
                break;
            }
        }
        Ok(())
    }
}

impl Store {
    pub fn ask_for_usage(&mut self, queue: &Queue) -> Result<()> {
        if let Usage::Unknown = self.usage {
            let glance = Glance::start(queue, self.part(Part::State).as_slice())?;
            self.usage = Usage::Coming(glance.into());
        }
        Ok(())
    }

    /// What must be waited for, without the lock, before the usage is known. Another thread may
    /// queue more work meanwhile, so the caller then asks again.
    pub fn awaited_usage(&mut self, queue: &Queue) -> Result<Option<Arc<Glance>>> {
        self.ask_for_usage(queue)?;
        match &self.usage {
            Usage::Coming(glance) if !glance.has_arrived() => Ok(Some(glance.clone())),
            _ => self.receive_usage().map(|()| None),
        }
    }

    /// It does not wait.
    pub(super) fn receive_usage(&mut self) -> Result<()> {
        if let Usage::Coming(glance) = &self.usage
            && glance.has_arrived()
        {
            self.usage = Usage::Known(glance.wait()?);
        }
        Ok(())
    }

    pub(super) fn known(&self, pool: usize, word: usize) -> Option<u64> {
        let Usage::Known(state) = &self.usage else { return None };
        Some(state[pool * STATE_WORDS + word].into())
    }

    /// No fewer than the blocks in use.
    pub(super) fn most_used(&self, pool: usize) -> u64 {
        self.known(pool, USED).unwrap_or(self.capacity(pool))
    }

    /// `reuses` is for a launch in which a slot may lose its block and take another, any number of
    /// times. Those are only freed afterwards.
    fn ceiling(&self, pool: usize, reuses: bool) -> u64 {
        let needed = if reuses { u64::MAX } else { self.layout.possible_blocks(pool) };
        needed.min(self.layout.most_blocks(pool))
    }

    pub fn may_grow(&self, node: usize, reuses: bool) -> bool {
        self.layout.nodes[node].kind.has_pool() && self.capacity(node) < self.ceiling(node, reuses)
    }

    pub(super) fn first_capacity(&self, pool: usize, reuses: bool) -> u64 {
        let bits: u64 =
            self.blocked.iter().filter(|it| it.pool == Some(pool)).map(|it| it.bits).sum();
        let fitting = (8 * FIRST_BYTES / bits.max(1)).clamp(1, MOST_FIRST_BLOCKS);
        let usual = self.layout.possible_blocks(pool).saturating_mul(1 + u64::from(reuses));
        let chosen = self.layout.nodes[pool].capacity.unwrap_or(fitting.min(usual));
        chosen.min(self.layout.most_blocks(pool))
    }

    /// Enough to have been half free at all times, and four times as much after it ran out.
    fn wanted(&self, pool: usize, reuses: bool) -> u64 {
        let (capacity, known) = (self.capacity(pool), |word| self.known(pool, word).unwrap_or(0));
        let demand = known(USED).max(known(PEAK)).max(2 * capacity * known(EXHAUSTED));
        let enough = capacity * (2 * demand).div_ceil(capacity).next_power_of_two();
        enough.max(self.first_capacity(pool, reuses)).min(self.ceiling(pool, reuses))
    }

    /// Before a launch that may activate a node's cells.
    pub fn keep_room(&mut self, queue: &Queue, node: usize, reuses: bool) -> Result<()> {
        if !self.may_grow(node, reuses) {
            return Ok(());
        }
        match self.grow(queue, node, self.wanted(node, reuses)) {
            // The launch may well fit in what is left, and faults if it does not.
            Err(error) if error.kind() == ErrorKind::OutOfMemory => Ok(()),
            grown => grown,
        }
    }

    /// After an error, nothing has changed.
    pub fn grow(&mut self, queue: &Queue, pool: usize, capacity: u64) -> Result<()> {
        if capacity <= self.capacity(pool) {
            return Ok(());
        }
        let own = self.blocked.iter().filter(|it| it.pool == Some(pool));
        let sizes = own.map(|it| (it.part, words(it, capacity))).chain([
            (Part::Owners(pool), capacity),
            (Part::List(pool), (capacity + 1) * entry::WORDS as u64),
        ]);
        let mut grown = Vec::new();
        for (part, words) in sizes {
            let new = zeros(queue, words)?;
            if let Some(old) = self.parts.get(&part) {
                old.copy_to(queue, &new.part(0..old.len()))?;
            }
            grown.push((part, new));
        }
        let is_hash = self.layout.nodes[pool].kind == Kind::Hash;
        if is_hash {
            let owners = grown[grown.len() - 2].1.clone();
            grown.extend(self.larger_table(queue, pool, owners)?);
        }
        // A launch that believed a greater size than the buffers have would stray outside them.
        let mut size = self.parts[&Part::Sizes].part(pool..pool + 1);
        queue.fill(size.as_slice_mut(), capacity as u32)?;
        self.parts.retain(|part, _| !matches!(part, Part::Replicas(_) | Part::Snapshot(_)));
        self.parts.extend(grown);
        self.pools[pool].capacity = capacity;
        // The order of a table's places is that of every list below it.
        for below in self.layout.pools().filter(|&it| is_hash && self.layout.is_within(it, pool)) {
            self.pools[below].list = Staleness::Surely;
        }
        if let Usage::Known(state) = &mut self.usage {
            state[pool * STATE_WORDS + EXHAUSTED] = 0;
        }
        let mut exhausted = self.state(pool).part(EXHAUSTED..EXHAUSTED + 1);
        queue.fill(exhausted.as_slice_mut(), 0u32).map(drop)
    }
}
