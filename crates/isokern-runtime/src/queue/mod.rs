//! Queues: where work is given its order, and waited for.

mod event;
mod spanning;
pub(crate) mod tape;
mod together;

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::Duration;

pub use event::Event;
pub use spanning::{Spanning, spanning_of, spanning_queue};
pub use together::together;

use crate::buffer::{Access, Bytes};
use crate::driver::Stream;
use crate::observe::{self, Waiting};
use crate::schedule::{Options, Pace, QueueId, SCHEDULER, Work};
use crate::transfer::Helpers;
use crate::{Device, Error, ErrorKind, Result, process, settings};

/// Runs launches, copies and callbacks on one device, in the order that it is given them.
///
/// Threads may share a queue, and queues run side by side. Where two operations use overlapping
/// ranges of a buffer and either writes, the later one waits for the earlier, on any queue.
///
/// ```
/// # use isokern::prelude::*;
/// let device = Device::from_env()?;
/// let queue = device.queue()?;
/// let (mut a, b) = (queue.zeros::<f32>(3)?, queue.upload(&[7.0; 3])?);
/// queue.write(&mut a, &[1.0, 2.0, 3.0])?;
/// queue.fill(&mut a.slice_mut(..1)?, 0.5)?;
/// assert_eq!(queue.download(&a)?, [0.5, 2.0, 3.0]);
///
/// let mut values = [0.0; 3];
/// queue.read(&b, &mut values)?;
/// assert_eq!((values, queue.device()), ([7.0; 3], &device));
/// queue.wait()?;
/// # Ok::<(), isokern::Error>(())
/// ```
///
/// # Faults
///
/// A launch returns an error only if it is refused. If one of its items faults, the buffers that it
/// could write are *marked*, and so are those written by any launch or copy that is given marked
/// data. A mark stays until [`write`](Self::write), [`fill`](Self::fill) or a copy replaces the
/// data, or [`clear_fault`](crate::BufferSlice::clear_fault) removes it. Downloading marked data
/// gives the fault. A fault that nobody has seen comes from [`wait`](Self::wait), or else is printed
/// when the queue drops. The queue stays usable throughout.
///
/// A clone is another handle of the same queue, which drops with the last of them.
#[derive(Clone)]
pub struct Queue(Arc<Open>);

struct Open {
    device: Device,
    id: QueueId,
    helpers: Helpers,
    /// What it stands for, if it takes no work of its own.
    spanning: Option<Arc<dyn Spanning>>,
}

impl Queue {
    pub(crate) fn on_stream(device: &Device, stream: Arc<dyn Stream>, timed: bool) -> Result<Self> {
        let options = Options { timed, watchdog: settings::watchdog()? };
        device.prepare_for_queues()?;
        let id = SCHEDULER.open(device, stream, options);
        let (device, helpers) = (device.clone(), Helpers::default());
        Ok(Self(Arc::new(Open { device, id, helpers, spanning: None })))
    }

    /// The device that it runs on. Of a context, it is the first that this process holds.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// Waits for all the work that the queue has been given. Gives its oldest fault that nobody has
    /// seen yet, so each call reports another until none is left.
    pub fn wait(&self) -> Result<()> {
        self.wait_within(None).map(drop)
    }

    /// Like [`wait`](Self::wait), but gives `false` if the work is not over in time.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// use std::time::Duration;
    ///
    /// let (go, gate) = std::sync::mpsc::channel::<()>();
    /// queue.callback(move || _ = gate.recv())?;
    /// assert!(!queue.wait_timeout(Duration::from_millis(1))?);
    /// drop(go);
    /// assert!(queue.wait_timeout(Duration::from_secs(60))?);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn wait_timeout(&self, limit: Duration) -> Result<bool> {
        self.wait_within(Some(limit))
    }

    fn wait_within(&self, limit: Option<Duration>) -> Result<bool> {
        process::refuse_if_forked()?;
        tape::spoil();
        if let Some(spanning) = &self.0.spanning {
            return spanning.wait(limit);
        }
        let finished = SCHEDULER.wait_for_queue(self.0.id, limit)?;
        self.0.device.usable().map(|()| finished)
    }

    /// An event that is over when all the work that the queue has been given is.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let work = queue.callback(|| ())?;
    /// queue.event()?.wait()?;
    /// assert!(work.is_finished());
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn event(&self) -> Result<Event> {
        // SAFETY: a marker touches no memory.
        unsafe { self.submit(Work::Marker) }
    }

    /// Holds this queue's later work back until an event of any queue, of any device, is over. It
    /// returns at once.
    ///
    /// Work on buffers is ordered without it. A fault of that event is not passed on.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let other = Device::select("check")?.queue()?;
    /// let first = other.callback(|| println!("first"))?;
    /// queue.wait_for(&first)?;
    /// queue.callback(|| println!("second"))?.wait()?;
    /// assert!(first.is_finished());
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        self.usable()?;
        // SAFETY: a marker touches no memory.
        unsafe { SCHEDULER.submit(self.0.id, Work::Marker, Some(event.point())) };
        Ok(())
    }

    /// Calls a function on another thread, after the queue's earlier work and before its later work.
    ///
    /// It may use isokern freely. A wait that could only end after it has returned, as one for its
    /// own queue, gives an error of the kind [`ErrorKind::Deadlock`]. If it panics, its event and
    /// [`wait`](Self::wait) give an error, and the queue goes on.
    ///
    /// ```
    /// # use isokern::Device;
    /// let queue = Device::from_env()?.queue()?;
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// queue.callback(move || sender.send("done").unwrap())?;
    /// assert_eq!(receiver.recv(), Ok("done"));
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn callback(&self, function: impl FnOnce() + Send + 'static) -> Result<Event> {
        // SAFETY: a callback is safe code.
        unsafe { self.submit(Work::Callback(Some(Box::new(function)))) }
    }

    /// An error if it can take no work.
    pub(crate) fn usable(&self) -> Result<()> {
        // Every call that is not a plain submission begins here.
        tape::spoil();
        self.takes_work()
    }

    fn takes_work(&self) -> Result<()> {
        match self.0.spanning {
            Some(_) => Err(spanning::refusal()),
            None => self.0.device.usable(),
        }
    }

    pub(crate) fn helpers(&self) -> &Helpers {
        &self.0.helpers
    }

    pub(crate) fn id(&self) -> QueueId {
        self.0.id
    }

    /// # Safety
    ///
    /// At its turn, the work meets the requirements of [`Stream`].
    #[track_caller]
    pub(crate) unsafe fn submit(&self, work: Work) -> Result<Event> {
        self.takes_work()?;
        let _span = observe::submitting(self, &work);
        tape::note(self, &work);
        let pace = together::pace(self.0.id);
        // SAFETY: the caller's promise is passed on.
        let event = unsafe { SCHEDULER.submit_at(pace, self.0.id, work, None) };
        if pace == Pace::Held {
            together::note_first(&event);
        }
        Ok(event)
    }

    /// For work that borrows the host's memory: it has either retired on return, or never runs.
    ///
    /// # Safety
    ///
    /// As for [`submit`](Self::submit).
    #[track_caller]
    pub(crate) unsafe fn submit_and_wait(&self, work: Work) -> Result<Event> {
        self.usable()?;
        let _span = observe::submitting(self, &work);
        let _wait =
            Waiting::is_observed().then(|| Waiting::begin(&self.0.device, self.0.id, work.label()));
        // SAFETY: the caller's promise is passed on.
        unsafe { SCHEDULER.submit_and_wait(self.0.id, work) }
    }

    /// Calls `borrower` on this thread, when it is its turn to give the stream work.
    ///
    /// # Safety
    ///
    /// That work touches the queues' memory only as `uses` says.
    pub(crate) unsafe fn lend<T>(
        &self,
        uses: Vec<(Bytes, Access)>,
        borrower: impl FnOnce(&dyn Stream) -> T,
    ) -> Result<(T, Event)> {
        self.usable()?;
        let (mut borrower, mut result) = (Some(borrower), None);
        let mut call = |stream: &dyn Stream| {
            result = borrower.take().map(|call| catch_unwind(AssertUnwindSafe(|| call(stream))));
        };
        // SAFETY: the caller's promise is passed on.
        let event = unsafe { SCHEDULER.lend(self.0.id, uses, &mut call) }?;
        match result {
            Some(result) => Ok((result.unwrap_or_else(|panic| resume_unwind(panic)), event)),
            None => Err(event.wait().err().unwrap_or_else(|| {
                Error::new(ErrorKind::Driver, "the queue's stream could not be lent")
            })),
        }
    }
}

/// Waits for the queue's work, and prints the faults that nobody has seen.
impl Drop for Open {
    fn drop(&mut self) {
        if !process::is_forked() {
            SCHEDULER.close(self.id);
            // A device is never dropped, and there may be one of these for each seed.
            if self.device.checker().is_some_and(|checker| checker.is_independent) {
                self.device.trim_memory();
            }
        }
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.0.id, self.0.device)
    }
}
