//! What a device can take.

use crate::device::Capabilities;

/// The largest launches and buffers that a device takes.
///
/// ```
/// # use isokern::prelude::*;
/// let limits = *Device::from_env()?.limits();
/// assert!(limits.group_items >= limits.group_size[0] && limits.group_count[0] >= 65_535);
/// assert!(limits.memory_bytes > limits.shared_bytes as u64 && limits.compute_units >= 1);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most items in one group.
    pub group_items: usize,
    /// The most items along each axis of a group.
    pub group_size: [usize; 3],
    /// The most groups along each axis of a grid.
    pub group_count: [usize; 3],
    /// The most shared memory for one group, fixed and sized at launch together.
    pub shared_bytes: usize,
    /// The memory that all buffers come from.
    pub memory_bytes: u64,
    /// How many groups run side by side, at least: threads on a CPU, multiprocessors on a GPU.
    pub compute_units: usize,
    pub(crate) capabilities: Capabilities,
}
