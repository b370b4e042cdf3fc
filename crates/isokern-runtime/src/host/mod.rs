//! What the drivers that run in the host's own memory share.

mod capacity;
mod copy;
mod floats;
mod memory;
mod stream;

pub(crate) use capacity::{Claim, total as memory_bytes};
pub(crate) use copy::copy;
pub(crate) use floats::StandardFloats;
pub(crate) use memory::Addresses;
pub use memory::HostMemory;
pub(crate) use stream::fill;
pub use stream::{HostStream, Runner};

use crate::Limits;

/// The limits of `cpu` and `check`. They are alike so that whatever one runs, the other does.
pub fn limits(threads: u32) -> Limits {
    Limits {
        group_items: 1024,
        group_size: [1024; 3],
        group_count: [isokern_ir::MAX_GROUP_COUNT as usize; 3],
        shared_bytes: 1 << 20,
        memory_bytes: capacity::total(),
        compute_units: threads as usize,
        capabilities: crate::device::Capabilities::ALL,
    }
}
