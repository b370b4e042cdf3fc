//! Holding a thread's operations back, so that they start together.

use std::cell::Cell;

use super::Queue;
use crate::Event;
use crate::schedule::{Pace, QueueId, SCHEDULER};

thread_local! {
    /// The queue, and the number of the first operation that it has been given, or else 0.
    static HELD: Cell<Option<(QueueId, u64)>> = const { Cell::new(None) };
}

/// When an operation that this thread submits now is to start.
#[inline]
pub(super) fn pace(queue: QueueId) -> Pace {
    match HELD.get() {
        Some((held, 0)) if held == queue => Pace::Held,
        Some((held, first)) if held == queue => Pace::Joined(first),
        _ => Pace::Prompt,
    }
}

/// For the operation that was [`Pace::Held`].
pub(super) fn note_first(event: &Event) {
    HELD.set(Some((event.point().queue, event.point().number)));
}

/// Runs `work`, and only then starts what it has given the queue. Launches in a row then reach
/// `cuda` as one CUDA graph, and `vulkan` in one command buffer. A wait in between is no error.
///
/// An operation's event also gives the first failure of those before it.
pub fn together<T>(queue: &Queue, work: impl FnOnce() -> T) -> T {
    struct Release(QueueId, Option<(QueueId, u64)>);
    impl Drop for Release {
        fn drop(&mut self) {
            if HELD.replace(self.1).is_some_and(|(_, first)| first > 0) {
                SCHEDULER.release(self.0);
            }
        }
    }
    let _release = Release(queue.id(), HELD.replace(Some((queue.id(), 0))));
    work()
}
