//! The thread that starts a queue's operations when nobody else does.
//!
//! A queue that has an operation to start, and nobody starting one, has a worker that is awake or
//! about to be. The exception is an operation whose submitter waits for it, or holds it back for now.
//! Where there can be no worker, operations run when they are waited for.

use std::task::Waker;
use std::time::{Duration, Instant};

use super::lock::Locked;
use super::news::Console;
use super::step::{Stage, Step};
use super::wait::Role;
use super::work::Label;
use super::{Point, QueueId, SCHEDULER, Scheduler};
use crate::console;
use crate::threads::Threads;

/// A program that waits for each launch runs it too, and waking the worker would be most of its
/// cost. So while that goes on the worker is not woken, but looks by itself this often.
pub(super) const NAP: Duration = Duration::from_micros(200);

/// A worker that has had nothing to do for this long ends.
const LINGER: Duration = Duration::from_secs(2);

/// How long an exit waits for workers to come back from their drivers.
const EXIT_PATIENCE: Duration = Duration::from_secs(10);

pub(super) enum Worker {
    Absent,
    Awake,
    Napping(Waker),
    Asleep(Waker),
}

impl<T: Threads> Locked<T> {
    /// Makes sure that someone will see to the queue's remaining operations soon.
    pub fn hand_over(&mut self, queue: QueueId) {
        let Some(timeline) = self.timelines.get(&queue) else { return };
        if timeline.is_unattended()
            && !matches!(timeline.worker, Worker::Napping(_))
            && !self.call_worker(queue)
        {
            self.wake_sleepers(queue, u64::MAX);
        }
    }

    /// Wakes or starts the queue's worker, and says whether it has one.
    pub fn call_worker(&mut self, queue: QueueId) -> bool {
        if self.exiting {
            return false;
        }
        let scheduler = self.scheduler;
        match std::mem::replace(&mut self.timeline(queue).worker, Worker::Awake) {
            Worker::Awake => {}
            Worker::Napping(waker) | Worker::Asleep(waker) => self.to_wake.push(waker),
            Worker::Absent => {
                if !T::spawn(format!("isokern-q{}", queue.0), move || scheduler.lock().work(queue))
                {
                    self.timeline(queue).worker = Worker::Absent;
                    return false;
                }
            }
        }
        true
    }

    fn work(&mut self, queue: QueueId) {
        let (role, mut seen, mut lingered) = (Role::Worker(queue), 0, false);
        while !self.exiting {
            let Some(timeline) = self.timelines.get_mut(&queue) else { return };
            // One at a time: a worker that slept for a later one would not notice if the thread that
            // is starting them left off.
            let next = Point { queue, number: timeline.started + 1 };
            if timeline.is_unattended() || timeline.abandoned && timeline.starting {
                self.drive(next, Stage::Started, role, None);
                (seen, lingered) = (next.number, false);
            } else if timeline.abandoned {
                if self.drive(Point { queue, number: next.number - 1 }, Stage::Retired, role, None)
                {
                    self.in_driver(role, Step::Retire(queue), |this| this.remove(queue));
                }
            } else if lingered {
                timeline.worker = Worker::Absent;
                return;
            } else {
                let naps = std::mem::replace(&mut seen, timeline.started) != timeline.started;
                self.sleep(Some(if naps { NAP } else { LINGER }), |state, waker| {
                    let worker = if naps { Worker::Napping } else { Worker::Asleep };
                    state.timeline(queue).worker = worker(waker);
                });
                if let Some(timeline) = self.timelines.get_mut(&queue) {
                    let was = std::mem::replace(&mut timeline.worker, Worker::Awake);
                    lingered = matches!(was, Worker::Asleep(_));
                }
            }
        }
        self.wake_sleepers(queue, u64::MAX);
    }

    /// Takes a step, and counts a worker that may be inside another library meanwhile.
    pub fn in_driver<R>(&mut self, role: Role, step: Step, take: impl FnOnce(&mut Self) -> R) -> R {
        let timeline = || self.timelines.get(&step.queue());
        let counts = matches!(role, Role::Worker(_)) && timeline().is_some_and(|timeline| {
            let label = |number| &timeline.entry(number).completion.label;
            !timeline.immediate
                && !matches!(step, Step::Start(point) if matches!(label(point.number), Label::Callback))
        });
        self.workers_in_drivers += usize::from(counts);
        let result = take(self);
        self.workers_in_drivers -= usize::from(counts);
        result
    }

    pub fn begin_exit(&mut self) {
        self.exiting = true;
        let queues: Vec<_> = self.timelines.keys().copied().collect();
        for queue in queues {
            self.wake_sleepers(queue, u64::MAX);
        }
    }

    /// Ends a dropped queue whose operations have all retired.
    fn remove(&mut self, queue: QueueId) {
        self.write_output_for(queue);
        let last = self.last_of(queue);
        self.see(last);
        let mut timeline = self.timelines.remove(&queue).expect("a queue is dropped once");
        if let Worker::Napping(waker) | Worker::Asleep(waker) = &timeline.worker {
            self.to_wake.push(waker.clone());
        }
        self.unlocked(move || {
            let warnings = timeline.news.last_words("a queue was dropped");
            warnings.iter().for_each(|warning| console::warn(warning));
        });
    }

    /// Tells what the work that is over has printed, and its faults that nobody has seen.
    fn say_last_words(&mut self) {
        let queues: Vec<_> = self.timelines.keys().copied().collect();
        for queue in queues {
            let Some(timeline) = self.timelines.get(&queue) else { continue };
            let last = Point { queue, number: timeline.started };
            self.drive(last, Stage::Retired, Role::Watcher, Some(Instant::now()));
            let Some(timeline) = self.timelines.get_mut(&queue) else { continue };
            let warnings = timeline.news.last_words("the process ended");
            if !warnings.is_empty() {
                self.keep_output(queue, Console { text: String::new(), warnings });
            }
        }
        self.have_output_written();
    }
}

impl<T: Threads> Scheduler<T> {
    /// Waits for a dropped queue's operations, and prints the failures that nobody has seen.
    ///
    /// That is left to its worker if this thread is one of its callbacks. So it is in a panic, which
    /// may have skipped whatever a callback is waiting for.
    pub fn close(&'static self, queue: QueueId) {
        let mut state = self.lock();
        let last = state.last_of(queue);
        let may_wait = !std::thread::panicking() || state.is_retired(last);
        if may_wait && state.wait(last, None).is_ok() {
            state.remove(queue);
        } else {
            state.timeline(queue).abandoned = true;
            state.call_worker(queue);
        }
    }

    /// Keeps workers out of the drivers, which are about to be torn down.
    pub(super) fn stop_workers(&'static self) {
        let (mut state, began) = (self.lock(), Instant::now());
        state.begin_exit();
        while state.workers_in_drivers > 0 && began.elapsed() < EXIT_PATIENCE {
            state.sleep(Some(NAP), |_, _| ());
        }
        state.say_last_words();
    }
}

pub(crate) fn stop_workers() {
    SCHEDULER.stop_workers();
}
