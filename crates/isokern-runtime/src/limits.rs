//! What a device can take.

/// The largest launches and buffers that a device takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most items in one group.
    pub group_items: u32,
    /// The most items along each axis of a group.
    pub group_size: [u32; 3],
    /// The most groups along each axis of a grid.
    pub group_count: [u64; 3],
    /// The most shared memory for one group, fixed and sized at launch together.
    pub shared_bytes: u64,
    /// The memory that all buffers come from.
    pub memory_bytes: u64,
    /// How many groups run side by side, at least: threads on a CPU, multiprocessors on a GPU.
    pub compute_units: u32,
    /// Whether an item that spins lets the other items of every started group run.
    pub progress: bool,
}
