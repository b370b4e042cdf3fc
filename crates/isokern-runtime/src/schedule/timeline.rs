//! One queue's operations that have not retired.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::task::Waker;
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::backlog::Backlog;
use super::news::News;
use super::work::{Label, Work};
use super::worker::Worker;
use super::{Occasion, Point};
use crate::Device;
use crate::buffer::Failure;
use crate::driver::{Fence, Outcome, Stream};
use crate::observe::Watched;

#[derive(Clone, Copy, Default)]
pub(crate) struct Options {
    /// Whether each operation's start and end are timed.
    pub timed: bool,
    /// How long a wait may take before it says what it is waiting for.
    pub watchdog: Option<Duration>,
}

pub(super) struct Timeline {
    pub device: Device,
    pub stream: Arc<dyn Stream>,
    /// Whether an operation is over as soon as its start is.
    pub immediate: bool,
    pub options: Options,
    /// From operation `retired + 1` on.
    pub log: VecDeque<Entry>,
    /// The last operation that the stream has been given.
    pub started: u64,
    /// The last operation that is known to be over.
    pub over: u64,
    pub retired: u64,
    /// A thread is starting operation `started + 1`.
    pub starting: bool,
    /// A thread is retiring the first operations.
    pub retiring: bool,
    /// In order, each with the last operation before it. `None` where the driver gave none.
    pub fences: VecDeque<(u64, Option<Arc<dyn Fence>>)>,
    /// The last operation of each other queue that something here already comes after.
    pub followed: SmallVec<[Point; 2]>,
    /// Each is woken once `started` has reached its number.
    pub sleepers: Vec<(u64, Waker)>,
    pub worker: Worker,
    pub backlog: Backlog,
    /// The queue has been dropped, and its worker is to finish up.
    pub abandoned: bool,
    pub news: News,
    /// The first failure of each of the last few batches that had one.
    pub failed_batches: VecDeque<(u64, Failure)>,
}

pub(super) struct Entry {
    pub completion: Arc<Completion>,
    /// Operations of other queues, one of each at most.
    pub after: SmallVec<[Point; 2]>,
    /// The first of the operations that were held back with it, or else 0.
    pub batch: u64,
    /// Its share of the backlog.
    pub weight: usize,
    /// `None` while a thread starts or retires it.
    pub task: Option<Box<Task>>,
}

pub(super) struct Task {
    pub work: Work,
    pub occasion: Option<Arc<Occasion>>,
    pub timed: bool,
    pub watched: Option<Box<Watched>>,
    /// The fences before and after it, if it is timed by the device.
    pub clock: Option<[Arc<dyn Fence>; 2]>,
    /// Why it could not be started, or how the device failed.
    pub failure: Option<Failure>,
    /// That of a launch which was over at once, on a stream that has to be followed.
    pub outcome: Option<Box<Outcome>>,
    /// What its fault shares with others, under a [`OneFault`](super::one_fault::OneFault).
    pub told: Option<Arc<crate::buffer::Told>>,
}

impl Task {
    pub fn needs_times(&self) -> bool {
        self.timed || self.watched.is_some()
    }
}

/// What an operation's events share.
pub(crate) struct Completion {
    pub label: Label,
    /// Set when it retires.
    pub verdict: OnceLock<Verdict>,
}

pub(crate) struct Verdict {
    /// Its own, or that of marked data that it was given.
    pub failure: Option<Failure>,
    pub times: Option<Range<Instant>>,
}

impl Timeline {
    pub fn new(device: Device, stream: Arc<dyn Stream>, options: Options) -> Self {
        Self {
            device,
            immediate: stream.progress().is_none(),
            stream,
            options,
            log: VecDeque::new(),
            started: 0,
            over: 0,
            retired: 0,
            starting: false,
            retiring: false,
            fences: VecDeque::new(),
            followed: SmallVec::new(),
            sleepers: Vec::new(),
            worker: Worker::Absent,
            backlog: Backlog::EMPTY,
            abandoned: false,
            news: News::default(),
            failed_batches: VecDeque::new(),
        }
    }

    pub fn submitted(&self) -> u64 {
        self.retired + self.log.len() as u64
    }

    /// For an operation that has not retired.
    pub fn entry(&self, number: u64) -> &Entry {
        &self.log[(number - self.retired - 1) as usize]
    }

    pub fn entry_mut(&mut self, number: u64) -> &mut Entry {
        &mut self.log[(number - self.retired - 1) as usize]
    }

    /// Whether there is an operation to start, and nobody is at it.
    pub fn is_unattended(&self) -> bool {
        !self.starting && self.started < self.submitted()
    }

    /// The first fence that comes after this operation.
    pub fn fence_after(&self, number: u64) -> Option<&(u64, Option<Arc<dyn Fence>>)> {
        self.fences.get(self.fences.partition_point(|&(last, _)| last < number))
    }

    pub fn add_fence(&mut self, last: u64, fence: Option<Arc<dyn Fence>>) {
        let place = self.fences.partition_point(|&(earlier, _)| earlier <= last);
        self.fences.insert(place, (last, fence));
    }

    /// What the event of an operation that is retiring gives: its batch's first failure.
    pub fn first_failure(&mut self, batch: u64, own: Option<Failure>) -> Option<Failure> {
        // More than the threads that would give one queue a batch at once.
        const REMEMBERED: usize = 256;
        if let Some((_, first)) = self.failed_batches.iter().rfind(|it| it.0 == batch) {
            return Some(first.clone());
        }
        if let Some(own) = own.clone() {
            self.failed_batches.push_back((batch, own));
            self.failed_batches.drain(..self.failed_batches.len().saturating_sub(REMEMBERED));
        }
        own
    }

    /// Takes the sleepers that wait for no operation later than this.
    pub fn sleepers_until(&mut self, number: u64) -> impl Iterator<Item = Waker> {
        self.sleepers.extract_if(.., move |(wanted, _)| *wanted <= number).map(|(_, waker)| waker)
    }
}
