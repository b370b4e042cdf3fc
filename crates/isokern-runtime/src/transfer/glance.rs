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

    /// Waits for the words. There are none if a fault marks them, which is left for the user to find.
    pub fn wait(&self, queue: &Queue) -> Result<Option<Vec<u32>>> {
        self.event.finish(None)?;
        if self.copy.elements().bytes.as_ref().is_some_and(|bytes| bytes.mark().is_some()) {
            return Ok(None);
        }
        Ok(Some(queue.map(&self.copy)?.to_vec()))
    }
}
