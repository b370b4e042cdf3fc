//! Counting a pool's memory.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// How much memory of one kind a device holds, from [`Device::memory_usage`].
///
/// Sizes are in bytes. While other threads allocate, the figures may be from different moments.
///
/// [`Device::memory_usage`]: crate::Device::memory_usage
///
/// ```
/// # use isokern::prelude::*;
/// let queue = Device::check(0).queue()?; // A device that nothing else uses.
/// for _ in 0..3 {
///     queue.download(&queue.zeros::<u8>(1000)?)?;
/// }
/// let usage = queue.device().memory_usage(MemoryKind::Device);
/// assert_eq!((usage.in_use, usage.peak_in_use, usage.allocations + usage.reuses), (0, 1000, 3));
/// assert!(usage.cached <= usage.reserved && usage.reserved <= usage.peak_reserved);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUsage {
    /// What the buffers and raw allocations that exist now asked for.
    pub in_use: u64,
    /// What is kept for reuse, and [`trim_memory`](crate::Device::trim_memory) would give back.
    pub cached: u64,
    /// All that is held from the driver: the above, rounding, and dropped buffers that work still
    /// uses.
    pub reserved: u64,
    /// The most that `in_use` has been.
    pub peak_in_use: u64,
    /// The most that `reserved` has been.
    pub peak_reserved: u64,
    /// How many requests the driver has served.
    pub allocations: u64,
    /// How many requests were served with memory that had been used before.
    pub reuses: u64,
}

#[derive(Default)]
pub(super) struct Tally {
    in_use: Gauge,
    reserved: Gauge,
    cached: AtomicU64,
    allocations: AtomicU64,
    reuses: AtomicU64,
}

#[derive(Default)]
struct Gauge {
    now: AtomicU64,
    peak: AtomicU64,
}

impl Gauge {
    fn add(&self, bytes: u64) {
        self.peak.fetch_max(self.now.fetch_add(bytes, Relaxed) + bytes, Relaxed);
    }
}

impl Tally {
    pub fn leased(&self, bytes: u64, is_new: bool) {
        self.in_use.add(bytes);
        if is_new { &self.allocations } else { &self.reuses }.fetch_add(1, Relaxed);
    }

    pub fn released(&self, bytes: u64) {
        self.in_use.now.fetch_sub(bytes, Relaxed);
    }

    pub fn set_cached(&self, bytes: u64) {
        self.cached.store(bytes, Relaxed);
    }

    pub fn reserve(&'static self, bytes: u64) -> Reservation {
        self.reserved.add(bytes);
        Reservation(self, bytes)
    }

    pub fn read(&self) -> MemoryUsage {
        MemoryUsage {
            in_use: self.in_use.now.load(Relaxed),
            cached: self.cached.load(Relaxed),
            reserved: self.reserved.now.load(Relaxed),
            peak_in_use: self.in_use.peak.load(Relaxed),
            peak_reserved: self.reserved.peak.load(Relaxed),
            allocations: self.allocations.load(Relaxed),
            reuses: self.reuses.load(Relaxed),
        }
    }
}

/// Counts a block as reserved until the driver has it back.
pub(crate) struct Reservation(&'static Tally, u64);

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.reserved.now.fetch_sub(self.1, Relaxed);
    }
}
