//! A queue that stands for those of several devices, so that arrays take either kind alike.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use crate::{Device, Error, ErrorKind, Queue, Result};

/// What the arrays' library keeps behind such a queue.
pub trait Spanning: Any + Send + Sync {
    /// As [`Queue::wait_timeout`], for all the queues.
    fn wait(&self, limit: Option<Duration>) -> Result<bool>;

    /// One for each device that this process has.
    fn own_queues(&self) -> Vec<Queue>;
}

pub fn spanning_queue(first: &Device, spanning: Arc<dyn Spanning>) -> Result<Queue> {
    let mut queue = first.queue()?;
    Arc::get_mut(&mut queue.0).expect("a new queue has one handle").spanning = Some(spanning);
    Ok(queue)
}

#[inline]
pub fn spanning_of(queue: &Queue) -> Option<&Arc<dyn Spanning>> {
    queue.0.spanning.as_ref()
}

#[cold]
pub(super) fn refusal() -> Error {
    let message = "this takes the queue of one device, not a context; use those of an \
                   array's `parts`, or move the array with `to_queue`";
    Error::new(ErrorKind::Unsupported, message)
}
