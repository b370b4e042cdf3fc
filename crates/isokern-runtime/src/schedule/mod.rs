//! Orders and runs the operations of all queues.
//!
//! An operation is *submitted* to its queue's [`Timeline`] with the operations of other queues that
//! it must come after. Those were submitted before it, so they cannot form a cycle. It is *started*
//! when the stream is given it, and *retired* once it is over, its fault marks have been passed on
//! and its buffers let go. A queue starts and retires its operations in order.
//!
//! Nothing here belongs to one thread. Whoever wants an operation retired asks [`step`] what stands
//! in the way, and does that or sleeps until another thread has. Each queue has a [`worker`] that
//! wants its operations started, so they run whether or not anyone waits.
//!
//! One lock guards all of it. It is never held across a call of a driver or of the user's code.

mod backlog;
mod causes;
mod lock;
mod news;
pub(crate) mod one_fault;
mod perform;
mod run;
mod stall;
mod step;
mod submit;
#[cfg(test)]
mod tests;
mod timeline;
mod users;
mod wait;
mod work;
mod worker;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Waker;

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use self::causes::Causes;
pub use self::causes::Occasion;
use self::news::Unwritten;
use self::stall::Visit;
pub(crate) use self::submit::Pace;
use self::timeline::Timeline;
pub(crate) use self::timeline::{Completion, Options};
pub(crate) use self::users::Users;
pub(crate) use self::work::{End, Label, Launch, Location, Transfer, Work};
pub(crate) use self::worker::stop_workers;
use crate::driver::Stream;
use crate::threads::{System, Threads};
use crate::{Device, process};

pub(crate) static SCHEDULER: Scheduler<System> =
    Scheduler::new(std::sync::Mutex::new(State::new()));

pub(crate) struct Scheduler<T: Threads> {
    state: T::Mutex<State>,
    /// Whether [`State::unwritten`] has anything, to be read without the lock.
    has_text: AtomicBool,
    /// The same for [`State::causes`].
    has_causes: AtomicBool,
}

struct State {
    /// A queue's goes when all its operations have retired and it has been dropped.
    timelines: HashMap<QueueId, Timeline, FxBuildHasher>,
    queues_made: u64,
    /// The operations that are running the user's code.
    visits: Vec<Visit>,
    unwritten: Unwritten,
    causes: Option<Causes>,
    /// Woken when the lock is next released, so that they don't wake only to wait for it.
    to_wake: SmallVec<[Waker; 2]>,
    /// Set when the process exits. Workers stop, and leave everything to threads that wait.
    exiting: bool,
    workers_in_drivers: usize,
}

/// Counts from 1, and is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct QueueId(pub u64);

/// One operation. Those of a queue count from 1, so 0 is one that has always retired.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Point {
    pub queue: QueueId,
    pub number: u64,
}

impl fmt::Display for QueueId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "queue {}", self.0)
    }
}

impl State {
    const fn new() -> Self {
        Self {
            timelines: HashMap::with_hasher(FxBuildHasher),
            queues_made: 0,
            visits: Vec::new(),
            unwritten: Unwritten::new(),
            causes: None,
            to_wake: SmallVec::new_const(),
            exiting: false,
            workers_in_drivers: 0,
        }
    }

    /// For a queue that is alive, or has an operation that has not retired.
    fn timeline(&mut self, queue: QueueId) -> &mut Timeline {
        self.timelines.get_mut(&queue).expect("a timeline outlives its queue and its operations")
    }

    /// The host has learnt that an operation is over.
    fn see(&mut self, point: Point) {
        self.causes.iter_mut().for_each(|causes| causes.see(point));
    }

    fn is_retired(&self, point: Point) -> bool {
        self.timelines.get(&point.queue).is_none_or(|timeline| timeline.retired >= point.number)
    }
}

impl<T: Threads> Scheduler<T> {
    const fn new(state: T::Mutex<State>) -> Self {
        Self { state, has_text: AtomicBool::new(false), has_causes: AtomicBool::new(false) }
    }

    /// For a thread that has found an operation retired without asking here.
    pub fn see(&'static self, point: Point) {
        if self.has_causes.load(Relaxed) {
            self.lock().see(point);
        }
    }

    pub fn open(
        &'static self,
        device: &Device,
        stream: Arc<dyn Stream>,
        options: Options,
    ) -> QueueId {
        let timeline = Timeline::new(device.clone(), stream, options);
        let mut state = self.lock();
        if device.checker().is_some() {
            state.causes.get_or_insert(Causes::new());
            self.has_causes.store(true, Relaxed);
        }
        state.queues_made += 1;
        let queue = QueueId(state.queues_made);
        state.timelines.insert(queue, timeline);
        queue
    }
}

/// Waits for all the work of some devices, but for what this thread may itself be holding up.
pub(crate) fn finish_devices(wanted: impl Fn(&Device) -> bool) {
    if !process::is_forked() {
        SCHEDULER.finish_devices(&wanted);
    }
}
