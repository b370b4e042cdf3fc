//! Buffers in the host's memory.

use std::ptr::NonNull;

use super::capacity::Claim;
use crate::driver::Memory;
use crate::system::memory::Block;
use crate::{Error, ErrorKind, Result};

/// Zeroed bytes, aligned to 64 or more.
pub struct HostMemory {
    start: NonNull<u8>,
    bytes: usize,
    block: Block,
    _claim: Claim,
}

// SAFETY: it owns plain bytes, and gives access to them only as a raw pointer.
unsafe impl Send for HostMemory {}
// SAFETY: as above.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    pub fn new(bytes: u64) -> Result<Self> {
        let claim = Claim::new(bytes)?;
        // The claim is at most `isize::MAX`.
        let size = bytes as usize;
        let (block, start) = Block::new(size.max(1)).ok_or_else(|| {
            let message = format!("cannot allocate {bytes} bytes: the system refused them");
            Error::new(ErrorKind::OutOfMemory, message)
        })?;
        Ok(Self { start, bytes: size, block, _claim: claim })
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Gives up the contents, and as much of the memory as can be without freeing its addresses.
    pub(crate) fn into_addresses(mut self) -> Addresses {
        self.block.discard();
        Addresses(self.block)
    }
}

/// Addresses that no other allocation can have.
pub(crate) struct Addresses(Block);

// SAFETY: nothing is reached through it.
unsafe impl Send for Addresses {}

impl Addresses {
    /// About how much memory holding them takes.
    pub fn cost(&self) -> usize {
        self.0.discarded_cost()
    }
}

impl Memory for HostMemory {
    fn address(&self) -> u64 {
        self.start.as_ptr().expose_provenance() as u64
    }

    fn on_host(&self) -> Option<*mut u8> {
        Some(self.as_ptr())
    }

    fn starts_zeroed(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_and_large_allocations_are_aligned_zeroed_and_writable() {
        for bytes in [1, 63, 4097, (2 << 20) - 1, 2 << 20, (4 << 20) + 1] {
            let memory = HostMemory::new(bytes).unwrap();
            assert_eq!(memory.address() % 64, 0);
            // SAFETY: the allocation has this many bytes, and nothing else uses it.
            let all = unsafe { std::slice::from_raw_parts_mut(memory.as_ptr(), memory.bytes()) };
            assert!(*all == *vec![0; bytes as usize]);
            all.fill(1);
        }
    }
}
