//! What a profiler found: totals for each name, and a bounded trace.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

use super::{file, table, trace};
use crate::{Device, Result};

/// The kinds of thing that a [`Profiler`](crate::Profiler) times.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::{Activity, Profiler};
///
/// let profiler = Profiler::start()?;
/// queue.callback(|| ())?;
/// let profile = profiler.finish()?;
/// let on_the_host =
///     |activity| matches!(activity, Activity::Compile | Activity::Load | Activity::Wait);
/// let queued =
///     Vec::from_iter(profile.rows().map(|row| row.activity()).filter(|&it| !on_the_host(it)));
/// assert_eq!(queued, [Activity::Callback]);
/// for other in [Activity::Kernel, Activity::Copy, Activity::Fill, Activity::Foreign] {
///     assert!(!queued.contains(&other));
/// }
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Activity {
    /// A launch.
    Kernel,
    /// A copy, an upload or a download.
    Copy,
    /// A fill, or the clearing of a new buffer.
    Fill,
    /// Host code that took its turn in a queue.
    Callback,
    /// Another library's work on a queue's stream.
    Foreign,
    /// Compiling a kernel.
    Compile,
    /// Loading a kernel from the disk cache, in place of compiling it.
    Load,
    /// A host thread's wait for queued work.
    Wait,
}

impl Activity {
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Copy => "copy",
            Self::Fill => "fill",
            Self::Callback => "callback",
            Self::Foreign => "foreign",
            Self::Compile => "compile",
            Self::Load => "load",
            Self::Wait => "wait",
        }
    }

    pub(super) fn is_queued(self) -> bool {
        !matches!(self, Self::Compile | Self::Load | Self::Wait)
    }
}

/// The totals for one kernel, kind of copy or the like, on one device.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::{Activity, Profiler};
///
/// let mut buffer = queue.zeros::<u8>(100)?;
/// let profiler = Profiler::start()?;
/// queue.fill(&mut buffer, 1)?;
/// queue.fill(&mut buffer, 2)?;
/// let profile = profiler.finish()?;
///
/// let row = profile.rows().find(|row| row.activity() == Activity::Fill).unwrap();
/// println!("{} took {:?}", row.name(), row.total());
/// assert_eq!((row.device(), row.calls(), row.bytes()), (queue.device(), 2, 200));
/// assert!(row.least() <= row.mean() && row.mean() <= row.most());
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ProfileRow {
    device: Device,
    activity: Activity,
    name: String,
    calls: u64,
    total: Duration,
    least: Duration,
    most: Duration,
    bytes: u64,
}

impl ProfileRow {
    /// The device that it was done on, or for.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// What was done.
    pub fn activity(&self) -> Activity {
        self.activity
    }

    /// The kernel's name, or a description such as `pageable to device`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How often it was done: at least once.
    pub fn calls(&self) -> u64 {
        self.calls
    }

    /// The time of all the calls together.
    pub fn total(&self) -> Duration {
        self.total
    }

    /// The total time, divided by the calls.
    pub fn mean(&self) -> Duration {
        self.total.div_f64(self.calls as f64)
    }

    /// The time of the quickest call.
    pub fn least(&self) -> Duration {
        self.least
    }

    /// The time of the slowest call.
    pub fn most(&self) -> Duration {
        self.most
    }

    /// How many bytes were copied or filled in all. It is 0 for the other activities.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }
}

/// One thing that was timed.
pub(super) struct Sample<'a> {
    pub device: &'a Device,
    pub activity: Activity,
    pub name: &'a str,
    pub track: Track,
    pub time: Range<Instant>,
    /// Items for a launch, and bytes for a copy or a fill.
    pub amount: u64,
}

/// A line of the trace. Slices on one line nest, or do not overlap.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Track {
    /// By the queue's number.
    Queue(u64),
    /// By the thread's number.
    Compilation(u64),
    Waits(u64),
}

/// A sample, as the trace keeps it.
#[derive(Clone)]
pub(super) struct Slice {
    pub row: usize,
    pub track: Track,
    pub start: Instant,
    pub nanoseconds: u64,
    pub amount: u64,
}

/// What a [`Profiler`](crate::Profiler) recorded. `Display` prints it as a table for each device.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("example");
/// let profiler = isokern::Profiler::with_trace_limit(1)?;
/// queue.callback(|| ())?;
/// queue.callback(|| ())?;
/// let profile = profiler.finish()?;
/// assert!(profile.rows().any(|row| row.calls() == 2) && profile.untraced() > 0);
/// profile.save_trace(&path)?;
/// assert!(std::fs::read_to_string(&path).unwrap().contains("traceEvents"));
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Profile {
    pub(super) rows: Vec<ProfileRow>,
    /// The indices of the rows that have each name.
    named: HashMap<String, Vec<usize>>,
    pub(super) slices: Vec<Slice>,
    trace_limit: usize,
    untraced: u64,
}

impl Profile {
    pub(super) fn new(trace_limit: usize) -> Self {
        Self { trace_limit, ..Self::default() }
    }

    /// The rows of the tables: by device, with queued work first and the longest total at the top.
    pub fn rows(&self) -> impl Iterator<Item = &ProfileRow> {
        let mut rows: Vec<_> = self.rows.iter().collect();
        rows.sort_by_cached_key(|row| {
            let on_host = (!row.activity.is_queued()).then_some(row.activity);
            let device = (row.device.to_string(), row.device.id());
            (device, on_host, std::cmp::Reverse(row.total))
        });
        rows.into_iter()
    }

    /// How many calls came after the trace was full. The rows count them all the same.
    pub fn untraced(&self) -> u64 {
        self.untraced
    }

    /// Writes the trace as JSON in Chrome's trace event format, which Perfetto opens.
    ///
    /// The file is replaced in one step, so after an error it is as it was.
    pub fn save_trace(&self, path: impl AsRef<Path>) -> Result<()> {
        file::replace(path.as_ref(), |out| trace::write(self, out))
    }

    pub(super) fn add(&mut self, sample: &Sample<'_>) {
        let time = sample.time.end.saturating_duration_since(sample.time.start);
        let index = self.row_for(sample);
        let row = &mut self.rows[index];
        row.calls += 1;
        row.total = row.total.saturating_add(time);
        (row.least, row.most) = (row.least.min(time), row.most.max(time));
        if matches!(sample.activity, Activity::Copy | Activity::Fill) {
            row.bytes = row.bytes.saturating_add(sample.amount);
        }
        if self.untraced == 0 && self.has_room() {
            let Sample { track, amount, time: Range { start, .. }, .. } = *sample;
            let nanoseconds = time.as_nanos() as u64;
            self.slices.push(Slice { row: index, track, start, nanoseconds, amount });
        } else {
            self.untraced += 1;
        }
    }

    fn has_room(&mut self) -> bool {
        self.slices.len() < self.trace_limit && self.slices.try_reserve(1).is_ok()
    }

    fn row_for(&mut self, &Sample { device, activity, name, .. }: &Sample<'_>) -> usize {
        let is_it = |&&index: &&usize| {
            self.rows[index].activity == activity && self.rows[index].device == *device
        };
        if let Some(&index) = self.named.get(name).and_then(|rows| rows.iter().find(is_it)) {
            return index;
        }
        self.named.entry(name.into()).or_default().push(self.rows.len());
        self.rows.push(ProfileRow {
            device: device.clone(),
            activity,
            name: name.into(),
            calls: 0,
            total: Duration::ZERO,
            least: Duration::MAX,
            most: Duration::ZERO,
            bytes: 0,
        });
        self.rows.len() - 1
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        table::write(self, f)
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut debug = f.debug_struct("Profile");
        debug.field("rows", &self.rows).field("untraced", &self.untraced).finish_non_exhaustive()
    }
}
