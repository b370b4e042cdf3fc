//! Holding a thread's operations back, so that they start together.

use std::cell::Cell;

use super::Queue;
use crate::schedule::{Pace, QueueId, SCHEDULER};

thread_local! {
    /// The queue, and whether it has been given anything yet.
    static HELD: Cell<Option<(QueueId, bool)>> = const { Cell::new(None) };
}

/// When an operation that this thread submits now is to start.
#[inline]
pub(super) fn pace(queue: QueueId) -> Pace {
    match HELD.get() {
        Some((held, has_any)) if held == queue => {
            HELD.set(Some((queue, true)));
            if has_any { Pace::Joined } else { Pace::Held }
        }
        _ => Pace::Prompt,
    }
}

/// Runs `work`, and only then starts what it has given the queue. Launches in a row then reach
/// `cuda` as one CUDA graph, and `vulkan` in one command buffer. A wait in between is no error.
pub fn together<T>(queue: &Queue, work: impl FnOnce() -> T) -> T {
    struct Release(QueueId, Option<(QueueId, bool)>);
    impl Drop for Release {
        fn drop(&mut self) {
            if HELD.replace(self.1).is_some_and(|(_, has_any)| has_any) {
                SCHEDULER.release(self.0);
            }
        }
    }
    let _release = Release(queue.id(), HELD.replace(Some((queue.id(), false))));
    work()
}
