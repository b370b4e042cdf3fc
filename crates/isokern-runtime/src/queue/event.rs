//! Waiting for one launch.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::timeline::Timeline;
use crate::Result;
use crate::buffer::Failure;
use crate::sync::lock;

/// The work that a queue was given since it last finished. It all finishes together.
pub(crate) struct Batch {
    /// A queue finishes its work before it lets go of its timeline.
    timeline: Weak<Mutex<Timeline>>,
    /// Set on finishing: the launches that left a mark, by their place in the batch.
    failed: OnceLock<Vec<(usize, Failure)>>,
}

impl Batch {
    pub(super) fn new(timeline: Weak<Mutex<Timeline>>) -> Arc<Self> {
        Arc::new(Self { timeline, failed: OnceLock::new() })
    }

    /// Records that this batch has finished, and gives the next.
    pub(super) fn close(&self, failed: Vec<(usize, Failure)>) -> Arc<Self> {
        self.failed.get_or_init(|| failed);
        Self::new(self.timeline.clone())
    }

    pub(super) fn is_on(&self, timeline: &Arc<Mutex<Timeline>>) -> bool {
        self.timeline.as_ptr() == Arc::as_ptr(timeline)
    }

    pub fn is_finished(&self) -> bool {
        self.failed.get().is_some()
    }

    pub fn finish(&self) {
        if !self.is_finished()
            && let Some(timeline) = self.timeline.upgrade()
        {
            let mut timeline = lock(&timeline);
            if !self.is_finished() {
                timeline.finish();
            }
        }
    }
}

/// A launch that may still be running. It can be ignored: later work on the same buffers is
/// ordered after it, and its fault is reported anyway.
#[derive(Clone)]
pub struct Event(State);

#[derive(Clone)]
enum State {
    Finished(Option<Failure>),
    Queued(Arc<Batch>, usize),
}

impl Event {
    pub(crate) fn finished(failure: Option<Failure>) -> Self {
        Self(State::Finished(failure))
    }

    pub(super) fn queued(batch: Arc<Batch>, place: usize) -> Self {
        Self(State::Queued(batch, place))
    }

    /// Waits until the launch is over. Gives its fault, or that of marked data that it was given.
    pub fn wait(&self) -> Result<()> {
        let failure = match &self.0 {
            State::Finished(failure) => failure.as_ref(),
            State::Queued(batch, place) => {
                batch.finish();
                let mut failed = batch.failed.get().into_iter().flatten();
                failed.find(|(launch, _)| launch == place).map(|(_, failure)| failure)
            }
        };
        failure.map_or(Ok(()), |failure| Err(failure.report()))
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").finish_non_exhaustive()
    }
}
