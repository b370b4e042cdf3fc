//! Where buffers get their memory: for each device and kind, a pool of the blocks that dropped
//! buffers left.
//!
//! A block comes back as soon as its buffer drops, while work may still be using it. It keeps its
//! record of that work, so the scheduler orders the next owner's work after it.

mod cache;
mod staging;
mod usage;

use std::fmt::Display;
use std::sync::{Mutex, Once};

use cache::Cache;
use staging::Staging;
pub use usage::MemoryUsage;
pub(crate) use usage::Reservation;
use usage::Tally;

use crate::buffer::Bytes;
use crate::sync::lock;
use crate::{
    Device, Error, ErrorKind, MemoryKind, Queue, Result, host, observe, process, schedule,
};

const MIB: u64 = 1 << 20;

/// The devices that have allocated anything.
static DEVICES: Mutex<Vec<Device>> = Mutex::new(Vec::new());

/// The pools of one device.
pub(crate) struct Pools {
    device: Pool,
    host: Pool,
    shared: Pool,
    staging: Staging,
    listed: Once,
}

impl Pools {
    pub fn new(memory_bytes: u64) -> Self {
        let limit = memory_bytes / 16;
        Self {
            device: Pool::new(MemoryKind::Device, limit),
            // A GPU's size says nothing of how much the host can spare.
            host: Pool::new(MemoryKind::Host, limit.min(1024 * MIB)),
            shared: Pool::new(MemoryKind::Shared, limit.min(1024 * MIB)),
            staging: Staging::new(),
            listed: Once::new(),
        }
    }

    pub fn of(&self, kind: MemoryKind) -> &Pool {
        match kind {
            MemoryKind::Device => &self.device,
            MemoryKind::Host => &self.host,
            MemoryKind::Shared => &self.shared,
        }
    }

    fn each(&self) -> [&Pool; 3] {
        [&self.device, &self.host, &self.shared]
    }
}

impl Device {
    /// How much memory of this kind its buffers and raw allocations hold.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// let queue = Device::check(0).queue()?; // A device that nothing else uses.
    /// let _buffer = queue.zeros::<u32>(250)?;
    /// assert_eq!(queue.device().memory_usage(MemoryKind::Device).in_use, 1000);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn memory_usage(&self, kind: MemoryKind) -> MemoryUsage {
        self.pools().of(kind).tally.read()
    }

    /// Gives the memory that is kept for reuse back to the driver. What work still uses goes when
    /// that work ends.
    ///
    /// An allocation that finds no room does this by itself, so call it only to make room for
    /// another library or process.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// let queue = Device::check(0).queue()?; // A device that nothing else uses.
    /// drop(queue.zeros::<u32>(250)?);
    /// queue.wait()?;
    /// queue.device().trim_memory();
    /// assert_eq!(queue.device().memory_usage(MemoryKind::Device).cached, 0);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn trim_memory(&self) {
        if !process::is_forked() {
            self.pools().staging.trim();
            self.pools().each().into_iter().for_each(Pool::trim);
        }
    }
}

/// For when memory that several devices draw on runs out.
pub(crate) fn trim_every_device() {
    let devices = lock(&DEVICES).clone();
    devices.iter().for_each(Device::trim_memory);
}

/// Whether the address is in a block that has come back to any pool.
pub(crate) fn is_cached(address: u64) -> bool {
    let devices = lock(&DEVICES).clone();
    let mut pools = devices.iter().flat_map(|device| device.pools().each());
    pools.any(|pool| lock(&pool.cache).contains(address))
}

/// What memory is for, which decides what earlier work may still be using it.
#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    /// This queue overwrites it first, after the work that it already has.
    Buffer(&'a Queue),
    /// The host may use it at once.
    Raw,
    /// The host writes it at once.
    Staging,
}

pub(crate) struct Pool {
    kind: MemoryKind,
    /// The most that it keeps for reuse.
    limit: u64,
    cache: Mutex<Cache>,
    tally: Tally,
}

impl Pool {
    fn new(kind: MemoryKind, limit: u64) -> Self {
        Self { kind, limit, cache: Mutex::default(), tally: Tally::default() }
    }

    /// `bytes` is not zero, and `device` is the pool's, and usable.
    pub fn lease(
        &'static self,
        device: &Device,
        bytes: u64,
        purpose: Purpose<'_>,
    ) -> Result<Lease> {
        let (owner, most): (&dyn Display, _) = match self.kind {
            MemoryKind::Host => (&"the host", host::memory_bytes()),
            MemoryKind::Device | MemoryKind::Shared => (device, device.limits().memory_bytes),
        };
        if bytes > most {
            let message = format!("{owner} has {most} bytes of memory");
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        // A spare byte keeps a pointer past the end from being the start of another allocation.
        let needed = bytes.saturating_add(matches!(purpose, Purpose::Raw).into());
        // The checker knows a raw allocation by its address, so it must have one of its own.
        let is_pooled = !(matches!(purpose, Purpose::Raw) && device.checker().is_some());
        let (block, is_new) = match is_pooled.then(|| self.reuse(needed, purpose)).flatten() {
            Some(block) => (block, false),
            None => (self.allocate(device, needed)?, true),
        };
        self.tally.leased(bytes, is_new);
        let lease = Lease { pool: self, block: Some(block), bytes, is_new, is_pooled };
        observe::allocated(device, self.kind, bytes, !is_new);
        Ok(lease)
    }

    fn reuse(&self, bytes: u64, purpose: Purpose<'_>) -> Option<Bytes> {
        let size = block_size(bytes);
        let take = |cache: &mut Cache| {
            let found = cache.take(bytes..=size.saturating_add(size / 8), |block| match purpose {
                Purpose::Buffer(queue) => block.is_free_for(queue),
                Purpose::Raw | Purpose::Staging => block.is_idle(),
            });
            self.tally.set_cached(cache.kept());
            found
        };
        let mut cache = lock(&self.cache);
        if let Some(block) = take(&mut cache) {
            return Some(block);
        }
        // Larger blocks don't count, so that a small allocation never waits behind a large one.
        let allowed = self.limit.min(256 * MIB).max(size.saturating_mul(4));
        let Some(oldest) = cache.backlog(size.saturating_mul(2), allowed) else {
            // The backlog may be short only because some of it has ended since the first look.
            return take(&mut cache);
        };
        drop(cache);
        let is_over = oldest.settle_unless_held_up();
        let mut cache = lock(&self.cache);
        if !is_over {
            cache.excuse_backlog();
        }
        take(&mut cache)
    }

    fn allocate(&'static self, device: &Device, bytes: u64) -> Result<Bytes> {
        device.pools().listed.call_once(|| lock(&DEVICES).push(device.clone()));
        let attempt = |size| {
            let memory = device.driver().allocate(self.kind, size)?;
            Ok(Bytes::new(device, self.kind, memory, size, Some(self.tally.reserve(size))))
        };
        let is_full = |result: &Result<Bytes>| {
            result.as_ref().is_err_and(|error| error.kind() == ErrorKind::OutOfMemory)
        };
        let mut result = attempt(block_size(bytes));
        if is_full(&result) {
            device.trim_memory();
            result = attempt(bytes);
        }
        if is_full(&result) {
            // Work keeps dropped buffers alive until it is over.
            schedule::finish_devices(|other| other == device);
            device.trim_memory();
            result = attempt(bytes);
        }
        if is_full(&result) {
            // Several devices may draw on one memory, as all do on the host's.
            schedule::finish_devices(|other| other != device);
            result = attempt(bytes);
        }
        result
    }

    fn give_back(&self, block: Bytes) {
        let mut cache = lock(&self.cache);
        let surplus = cache.put(block, self.limit);
        self.tally.set_cached(cache.kept());
        // A driver may take long to free memory.
        drop(cache);
        drop(surplus);
    }

    fn trim(&self) {
        let mut cache = lock(&self.cache);
        let surplus = cache.shrink_to(0);
        self.tally.set_cached(0);
        drop(cache);
        drop(surplus);
    }
}

/// Rounds up by at most an eighth, or to 256 bytes, so that near sizes share blocks.
fn block_size(bytes: u64) -> u64 {
    let step = (1u64 << bytes.ilog2() >> 3).clamp(256, 2 * MIB);
    bytes.checked_next_multiple_of(step).unwrap_or(bytes)
}

/// The sole right to submit work on a block. Dropping it gives the block back.
pub(crate) struct Lease {
    pool: &'static Pool,
    /// Present until the drop.
    block: Option<Bytes>,
    bytes: u64,
    is_new: bool,
    is_pooled: bool,
}

impl Lease {
    /// As many as were asked for.
    pub fn bytes(&self) -> Bytes {
        let bytes = self.block.as_ref().and_then(|block| block.part(0..self.bytes));
        bytes.expect("a lease has a block, and is not empty")
    }

    /// Whether it holds only zeros, and no mark.
    pub fn is_zeroed(&self) -> bool {
        self.is_new && self.block.as_ref().is_some_and(|block| block.span().memory.starts_zeroed())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.pool.tally.released(self.bytes);
        match self.block.take() {
            // A thread that the child lacks may hold the pool's lock.
            block if process::is_forked() => std::mem::forget(block),
            Some(block) if self.is_pooled => self.pool.give_back(block),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn block_sizes_waste_little() {
        let sizes = [1, 256, 257, 4097, 1 << 20, (1 << 20) + 1, (1 << 36) + 1, u64::MAX];
        let blocks = [256, 256, 512, 4608, 1 << 20, 9 << 17, (1 << 36) + (2 << 20), u64::MAX];
        assert_eq!(sizes.map(block_size), blocks);
    }
}
