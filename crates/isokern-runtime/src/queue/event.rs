//! Following one operation.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::buffer::Failure;
use crate::schedule::{Completion, Point, SCHEDULER};
use crate::{Error, ErrorKind, Result, process};

/// A launch, a copy or a callback that may still be running.
///
/// It can be ignored: later work on the same buffers is ordered after it, and its fault is reported
/// anyway. It keeps no buffer alive, and may outlive its queue.
///
/// ```
/// # use isokern::prelude::*;
/// use std::time::Duration;
///
/// let queue = Device::from_env()?.timed_queue()?;
/// let event = queue.fill(&mut queue.zeros(100)?, 1u32)?;
/// event.wait()?;
/// assert!(event.is_finished() && event.wait_timeout(Duration::ZERO)?);
/// let times = event.timestamps()?;
/// assert!(times.start <= times.end);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone)]
pub struct Event {
    point: Point,
    completion: Arc<Completion>,
}

impl Event {
    pub(crate) fn new(point: Point, completion: Arc<Completion>) -> Self {
        Self { point, completion }
    }

    pub(crate) fn point(&self) -> Point {
        self.point
    }

    /// Waits until the operation is over. Gives its fault, or that of marked data that it was given.
    pub fn wait(&self) -> Result<()> {
        self.finish(None)?;
        self.result()
    }

    /// Like [`wait`](Self::wait), but gives `false` if the operation is not over in time.
    pub fn wait_timeout(&self, limit: Duration) -> Result<bool> {
        if self.finish(Some(limit))? { self.result().map(|()| true) } else { Ok(false) }
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_finished(&self) -> bool {
        if process::is_forked() {
            return true;
        }
        let is_over = self.completion.verdict.get().is_some() || SCHEDULER.try_retire(self.point);
        if is_over {
            SCHEDULER.see(self.point);
        }
        is_over
    }

    /// Waits until the operation is over, and gives when it started and ended on its device.
    ///
    /// Only the operations of a [`Device::timed_queue`](crate::Device::timed_queue) are timed.
    pub fn timestamps(&self) -> Result<Range<Instant>> {
        self.finish(None)?;
        let verdict = self.completion.verdict.get();
        if let Some(times) = verdict.and_then(|verdict| verdict.times.clone()) {
            return Ok(times);
        }
        self.result()?;
        let message = format!(
            "{} on {} was not timed; make the queue with `Device::timed_queue`",
            self.completion.label, self.point.queue
        );
        Err(Error::new(ErrorKind::InvalidArgument, message))
    }

    /// Whether the operation has retired, and so has let go of its memory.
    pub(crate) fn finish(&self, limit: Option<Duration>) -> Result<bool> {
        process::refuse_if_forked()?;
        super::tape::spoil();
        if self.completion.verdict.get().is_none() {
            return SCHEDULER.wait(self.point, limit);
        }
        SCHEDULER.see(self.point);
        SCHEDULER.write_output_for(self.point.queue);
        Ok(true)
    }

    fn result(&self) -> Result<()> {
        let failure = self.completion.verdict.get().and_then(|verdict| verdict.failure.as_ref());
        failure.map(Failure::report).map_or(Ok(()), Err)
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event({} on {})", self.completion.label, self.point.queue)
    }
}
