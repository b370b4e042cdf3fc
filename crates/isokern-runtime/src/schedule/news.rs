//! What retired operations have to tell the user.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::lock::Locked;
use super::worker::NAP;
use super::{QueueId, Scheduler};
use crate::buffer::Failure;
use crate::threads::Threads;
use crate::{Error, ErrorKind, console};

/// Bounds the memory of a program that faults in a loop and never looks.
const MAX_UNSEEN: usize = 64;

const OUTPUT_PATIENCE: Duration = Duration::from_secs(1);

/// One queue's.
#[derive(Default)]
pub(super) struct News {
    unseen: VecDeque<Failure>,
    /// How many failures `unseen` had no room for, less those that have been seen since.
    dropped: Arc<AtomicU64>,
    /// Takes printed text in place of the standard output.
    pub captured: Option<String>,
}

impl News {
    pub fn add(&mut self, failure: Failure) {
        self.unseen.retain(|earlier| !earlier.is_seen());
        if self.unseen.iter().any(|earlier| earlier.is_told_with(&failure)) {
            return;
        }
        if self.unseen.len() < MAX_UNSEEN {
            self.unseen.push_back(failure);
        } else {
            failure.count_until_seen(&self.dropped);
        }
    }

    /// The oldest failure that nobody has been told of.
    pub fn next_unseen(&mut self) -> Option<Error> {
        let mut oldest_first = std::iter::from_fn(|| self.unseen.pop_front());
        if let Some(failure) = oldest_first.find(|failure| !failure.is_seen()) {
            return Some(failure.report());
        }
        let dropped = std::mem::take(&mut self.dropped).load(Relaxed);
        (dropped > 0).then(|| {
            let message = format!(
                "{dropped} more launches faulted while {MAX_UNSEEN} faults were waiting to be seen"
            );
            Error::new(ErrorKind::Fault, message)
        })
    }

    /// A warning for each, when no wait is left to give them.
    pub fn last_words(&mut self, occasion: &str) -> Vec<String> {
        let warning = |error| format!("{occasion} with an error that nobody saw: {error}");
        std::iter::from_fn(|| self.next_unseen()).map(warning).collect()
    }
}

/// Output that waits for one of the user's threads. A worker that wrote it could be held up for
/// ever, by a thread that has locked the standard output and waits for that worker.
#[derive(Default)]
pub(super) struct Console {
    pub text: String,
    pub warnings: Vec<String>,
}

/// All that waits to be written.
pub(super) struct Unwritten {
    console: Console,
    /// Whose it is.
    queues: Vec<QueueId>,
    /// When a thread that writes it, and that has not ended, was started.
    printer: Option<Instant>,
}

impl Unwritten {
    pub const fn new() -> Self {
        let console = Console { text: String::new(), warnings: Vec::new() };
        Self { console, queues: Vec::new(), printer: None }
    }
}

impl<T: Threads> Locked<T> {
    /// Keeps a launch's output, and wakes those who wait for its queue so that they write it.
    pub fn keep_output(&mut self, queue: QueueId, output: Console) {
        let state = &mut **self;
        let timeline = state.timelines.get_mut(&queue).expect("the launch has not retired");
        let Unwritten { console, queues, .. } = &mut state.unwritten;
        *timeline.news.captured.as_mut().unwrap_or(&mut console.text) += &output.text;
        console.warnings.extend(output.warnings);
        if !queues.contains(&queue) {
            queues.push(queue);
        }
        state.to_wake.extend(timeline.sleepers_until(u64::MAX));
        self.scheduler.has_text.store(true, Relaxed);
    }

    /// Writes the output if some is this queue's, and says whether none is left.
    ///
    /// That blocks while another thread has locked the standard output, as a `println!` in the
    /// kernel's place would. So a callback, which that thread may be waiting for, leaves it.
    pub fn write_own_output(&mut self, queue: QueueId) -> bool {
        let scheduler = self.scheduler;
        if !scheduler.has_text.load(Relaxed) {
            return true;
        }
        let may = self.unwritten.queues.contains(&queue) && !self.is_visiting() && !self.exiting;
        if may {
            self.unlocked(|| scheduler.write_output());
        }
        may
    }

    /// What a wait for this queue does with the output.
    pub fn write_output_for(&mut self, queue: QueueId) {
        if !self.write_own_output(queue) {
            self.have_output_written();
        }
    }

    /// Leaves the writing to a thread of its own, and gives up if the output stays locked.
    pub fn have_output_written(&mut self) {
        let scheduler = self.scheduler;
        let print = move || {
            scheduler.write_output();
            scheduler.lock().unwritten.printer = None;
        };
        // A thread that is at it already may have missed the latest text.
        self.wait_for_printer();
        if scheduler.has_text.load(Relaxed)
            && self.unwritten.printer.is_none()
            && T::spawn("isokern-output".into(), print)
        {
            self.unwritten.printer = Some(Instant::now());
        }
        self.wait_for_printer();
    }

    fn wait_for_printer(&mut self) {
        let ours = self.unwritten.printer.filter(|began| began.elapsed() < OUTPUT_PATIENCE);
        while self.unwritten.printer == ours
            && ours.is_some_and(|began| began.elapsed() < OUTPUT_PATIENCE)
        {
            self.sleep(Some(NAP), |_, _| ());
        }
    }
}

impl<T: Threads> Scheduler<T> {
    pub fn write_output_for(&'static self, queue: QueueId) {
        if self.has_text.load(Relaxed) {
            self.lock().write_output_for(queue);
        }
    }

    pub fn next_unseen(&'static self, queue: QueueId) -> Option<Error> {
        self.lock().timeline(queue).news.next_unseen()
    }

    fn write_output(&'static self) {
        // Taken first, so that nothing that another thread prints later can overtake the text.
        let _turn = std::io::stdout().lock();
        let mut state = self.lock();
        let output = std::mem::take(&mut state.unwritten.console);
        state.unwritten.queues.clear();
        self.has_text.store(false, Relaxed);
        drop(state);
        console::print(&output.text);
        output.warnings.iter().for_each(|warning| console::warn(warning));
    }

    /// Starts or stops collecting a queue's printed text, and gives what was collected.
    pub fn capture(&'static self, queue: QueueId, on: bool) -> Option<String> {
        let mut state = self.lock();
        let last = state.last_of(queue);
        _ = state.wait(last, None);
        std::mem::replace(&mut state.timeline(queue).news.captured, on.then(String::new))
    }
}
