//! Starting and stopping profilers, and handing them samples.

use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::Profile;
use super::profile::Sample;
use crate::schedule::{Point, QueueId, SCHEDULER};
use crate::sync::lock;
use crate::{Result, process};

const TRACE_LIMIT: usize = 1_000_000;

static RUNNING: Mutex<Audience> = Mutex::new(Audience(Vec::new()));
static ANY_RUNNING: AtomicBool = AtomicBool::new(false);

/// Times what every thread of the process asks of every device, until it is finished or dropped.
///
/// Queued work is timed by the device's own timestamps. Several profilers may run at once.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::{Activity, Profiler};
///
/// let profiler = Profiler::start()?;
/// queue.download(&queue.upload(&[0u8; 1000])?)?;
/// let profile = profiler.finish()?;
/// println!("{profile}");
/// assert!(profile.rows().any(|row| row.activity() == Activity::Copy));
/// # Ok::<(), isokern::Error>(())
/// ```
#[must_use = "a profiler stops when it is dropped"]
pub struct Profiler(Arc<Recording>);

/// `None` once the profiler has stopped.
type Recording = Mutex<Option<Progress>>;

struct Progress {
    profile: Profile,
    /// For each queue with operations that are yet to be recorded, the number of the last.
    expected: HashMap<QueueId, u64>,
}

impl Profiler {
    /// Starts one whose trace keeps the first million calls.
    pub fn start() -> Result<Self> {
        Self::with_trace_limit(TRACE_LIMIT)
    }

    /// Starts one whose trace keeps this many calls, at 56 bytes each. Its totals count them all.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let totals_only = isokern::Profiler::with_trace_limit(0)?;
    /// queue.callback(|| ())?;
    /// assert!(totals_only.finish()?.untraced() > 0);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn with_trace_limit(calls: usize) -> Result<Self> {
        process::watch_for_forks();
        process::refuse_if_forked()?;
        let progress = Progress { profile: Profile::new(calls), expected: HashMap::new() };
        let recording = Arc::new(Mutex::new(Some(progress)));
        let mut running = lock(&RUNNING);
        running.0.push(recording.clone());
        ANY_RUNNING.store(true, Relaxed);
        Ok(Self(recording))
    }

    /// Waits for the work that was queued while it ran, and gives what it recorded.
    ///
    /// That work's faults stay with their queues and buffers. Within a callback, work that must
    /// come after the callback is left out.
    pub fn finish(self) -> Result<Profile> {
        process::refuse_if_forked()?;
        self.leave();
        let expected = lock(&self.0).as_ref().map(|progress| progress.expected.clone());
        for (queue, number) in expected.unwrap_or_default() {
            _ = SCHEDULER.wait(Point { queue, number }, None);
        }
        Ok(self.stop())
    }

    /// Gives what it has recorded so far.
    pub(super) fn stop(self) -> Profile {
        lock(&self.0).take().map(|progress| progress.profile).unwrap_or_default()
    }

    /// What begins from now on is not recorded.
    fn leave(&self) {
        let mut running = lock(&RUNNING);
        running.0.retain(|recording| !Arc::ptr_eq(recording, &self.0));
        ANY_RUNNING.store(!running.0.is_empty(), Relaxed);
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        if !process::is_forked() {
            self.leave();
            *lock(&self.0) = None;
        }
    }
}

impl fmt::Debug for Profiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profiler").finish_non_exhaustive()
    }
}

#[inline]
pub(super) fn is_profiling() -> bool {
    ANY_RUNNING.load(Relaxed)
}

/// The profilers that were running when something began.
#[derive(Clone)]
pub(super) struct Audience(Vec<Arc<Recording>>);

impl Audience {
    pub fn now() -> Self {
        lock(&RUNNING).clone()
    }

    pub fn expect(&self, point: Point) {
        self.each(|progress| _ = progress.expected.insert(point.queue, point.number));
    }

    pub fn arrived(&self, point: Point) {
        self.each(|progress| {
            if progress.expected.get(&point.queue) == Some(&point.number) {
                progress.expected.remove(&point.queue);
            }
        });
    }

    pub fn record(&self, sample: &Sample<'_>) {
        self.each(|progress| progress.profile.add(sample));
    }

    fn each(&self, step: impl Fn(&mut Progress)) {
        for recording in &self.0 {
            lock(recording).as_mut().map(&step);
        }
    }
}
