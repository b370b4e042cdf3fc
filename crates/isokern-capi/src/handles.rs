//! The numbers by which HIP's and CUDA's calls know streams, events, graphs, nodes and modules.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// None is used twice, so a stale one is always refused.
pub type Handle = usize;

/// It is above the numbers that stand for the default streams.
pub fn new_handle() -> Handle {
    static NEXT: AtomicUsize = AtomicUsize::new(0x100);
    NEXT.fetch_add(0x10, Relaxed)
}
