//! A library's look at its own counters, which waits for no later work and reports no fault.

use crate::{Buffer, BufferSlice, Event, MemoryKind, Queue, Result};

/// A copy of some words that is on its way to the host.
pub struct Glance {
    copy: Buffer<u32>,
    event: Event,
}

impl Glance {
    #[track_caller]
    pub fn start(queue: &Queue, words: &BufferSlice<u32>) -> Result<Self> {
        let mut copy = Buffer::allocate(queue, MemoryKind::Host, words.len())?;
        let event = queue.copy(words, &mut copy)?;
        Ok(Self { copy, event })
    }

    pub fn has_arrived(&self) -> bool {
        self.event.is_finished()
    }

    /// Waits for the words. A fault that marks them is left for the user to find.
    pub fn wait(&self) -> Result<Vec<u32>> {
        self.event.finish(None)?;
        let bytes = self.copy.elements().bytes.as_ref();
        let Some(start) = bytes.and_then(|bytes| bytes.on_host()) else { return Ok(Vec::new()) };
        // SAFETY: the only work that writes the copy is over.
        Ok(unsafe { std::slice::from_raw_parts(start.cast(), self.copy.len()) }.to_vec())
    }
}
