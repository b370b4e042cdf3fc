//! Uploads and downloads that return at once, and own their host memory until they end.

use std::fmt;
use std::sync::Arc;

use isokern_lang::Element;

use super::plan::Plan;
use super::{same_length, vector_for};
use crate::schedule::{Transfer, Work};
use crate::{Buffer, BufferSlice, Error, Event, MemoryKind, Queue, Result};

impl Queue {
    /// Like [`upload`](Self::upload), but it returns at once. The [`Pending`] may be dropped unless
    /// the vector is wanted back.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let (buffer, pending) = queue.upload_async(vec![1, 2, 3])?;
    /// assert_eq!(queue.download(&buffer)?, pending.wait()?);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn upload_async<T: Element>(
        &self,
        values: Vec<T>,
    ) -> Result<(Buffer<T>, Pending<T>), TransferError<T>> {
        match Buffer::allocate(self, MemoryKind::Device, values.len()) {
            Ok(mut buffer) => self.write_async(&mut buffer, values).map(|copy| (buffer, copy)),
            Err(error) => Err(TransferError { error, values: Some(values) }),
        }
    }

    /// Like [`write`](Self::write), but it returns at once.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let mut buffer = queue.zeros(2)?;
    /// queue.write_async(&mut buffer, vec![1, 2])?;
    /// assert_eq!(queue.download(&buffer)?, [1, 2]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    #[track_caller]
    pub fn write_async<T: Element>(
        &self,
        to: &mut BufferSlice<T>,
        from: Vec<T>,
    ) -> Result<Pending<T>, TransferError<T>> {
        self.start(to, from.len(), from, Direction::ToBuffer)
    }

    /// Like [`download`](Self::download), but it returns at once. The elements are those that the
    /// work before it leaves, whatever comes later.
    ///
    /// ```
    /// # use isokern::Device;
    /// # let queue = Device::from_env()?.queue()?;
    /// let mut buffer = queue.upload(&[1, 2, 3])?;
    /// let before = queue.download_async(&buffer)?;
    /// queue.fill(&mut buffer, 0)?;
    /// assert_eq!(before.wait()?, [1, 2, 3]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    #[track_caller]
    pub fn download_async<T: Element>(&self, from: &BufferSlice<T>) -> Result<Pending<T>> {
        Ok(self.start(from, from.len(), vector_for(from)?, Direction::ToHost)?)
    }

    /// Like [`download_async`](Self::download_async), into a vector of the same length.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let pending = queue.read_async(&queue.upload(&[1, 2])?, vec![0; 2])?;
    /// assert_eq!(pending.wait()?, [1, 2]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    #[track_caller]
    pub fn read_async<T: Element>(
        &self,
        from: &BufferSlice<T>,
        to: Vec<T>,
    ) -> Result<Pending<T>, TransferError<T>> {
        self.start(from, to.len(), to, Direction::ToHost)
    }

    /// The vector has room for `len` elements, and holds them if it is the source. The buffer is
    /// borrowed mutably if it is the target.
    #[track_caller]
    fn start<T: Element>(
        &self,
        buffer: &BufferSlice<T>,
        len: usize,
        mut values: Vec<T>,
        direction: Direction,
    ) -> Result<Pending<T>, TransferError<T>> {
        let start = values.as_mut_ptr().cast();
        let values = Arc::new(Owned(values));
        // SAFETY: the vector has room for `len`, and nothing else can reach its elements until the
        // work lets go of it.
        match unsafe { self.submit_owning(buffer, (start, len), values.clone(), direction) } {
            Ok(event) => Ok(Pending { event, values, len }),
            Err(error) => Err(TransferError { error, values: Owned::take(values) }),
        }
    }

    /// # Safety
    ///
    /// `owner` keeps the host's elements for the copy alone.
    #[track_caller]
    unsafe fn submit_owning<T: Element>(
        &self,
        buffer: &BufferSlice<T>,
        (start, len): (*mut u8, usize),
        owner: Arc<Owned<T>>,
        direction: Direction,
    ) -> Result<Event> {
        let bytes = self.own(buffer.elements())?;
        same_length(buffer.len(), len)?;
        let Some(bytes) = bytes else { return self.event() };
        let plan = Plan::contiguous(bytes.span().bytes);
        let host = plan.from.on_host(start, Some(owner));
        let (from, to) = match direction {
            Direction::ToBuffer => (host, plan.target(bytes)),
            Direction::ToHost => (plan.source(bytes), host),
        };
        // SAFETY: the lengths are equal, and the caller's promise.
        unsafe { self.submit(Work::Copy(Transfer { from, to, extent: plan.extent })) }
    }
}

#[derive(Clone, Copy)]
enum Direction {
    ToBuffer,
    ToHost,
}

/// A vector that work may be using for as long as it holds a reference.
struct Owned<T>(Vec<T>);

// SAFETY: elements are plain bytes.
unsafe impl<T: Element> Send for Owned<T> {}
// SAFETY: as above.
unsafe impl<T: Element> Sync for Owned<T> {}

impl<T> Owned<T> {
    fn take(this: Arc<Self>) -> Option<Vec<T>> {
        Arc::try_unwrap(this).ok().map(|owned| owned.0)
    }
}

/// A copy between a buffer and a vector, which it owns until the copy ends.
///
/// Dropping or leaking it is safe, and does not stop the copy.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let pending: isokern::Pending<i32> = queue.download_async(&queue.upload(&[1, 2])?)?;
/// pending.event().wait()?;
/// assert_eq!(pending.wait()?, [1, 2]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct Pending<T> {
    event: Event,
    values: Arc<Owned<T>>,
    /// How many elements the vector holds once the copy has succeeded.
    len: usize,
}

impl<T> Pending<T> {
    /// The copy's event, to ask whether it is over or to wait for a limited time.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Waits for the copy, and gives the vector back. A download of marked data gives its fault.
    pub fn wait(self) -> Result<Vec<T>, TransferError<T>> {
        if let Err(error) = self.event.wait() {
            return Err(TransferError { error, values: Owned::take(self.values) });
        }
        let mut values = Owned::take(self.values).expect("work that is over holds no memory");
        // SAFETY: it held as many before, or the copy has written them.
        unsafe { values.set_len(self.len) };
        Ok(values)
    }
}

impl<T> fmt::Debug for Pending<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").field("len", &self.len).finish_non_exhaustive()
    }
}

/// Why an asynchronous copy was refused or failed, with its vector. `?` turns it into an [`Error`].
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let too_long = queue.write_async(&mut queue.zeros(2)?, vec![1, 2, 3]).unwrap_err();
/// assert_eq!(too_long.error().kind(), isokern::ErrorKind::InvalidArgument);
/// assert_eq!(too_long.into_values(), Some(vec![1, 2, 3]));
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct TransferError<T> {
    error: Error,
    values: Option<Vec<T>>,
}

impl<T> TransferError<T> {
    /// What went wrong.
    pub fn error(&self) -> &Error {
        &self.error
    }

    /// The vector, unless the copy may still be using it. It is unchanged if the copy was refused.
    /// After a download that failed, its contents are unspecified.
    pub fn into_values(self) -> Option<Vec<T>> {
        self.values
    }
}

impl<T> From<TransferError<T>> for Error {
    fn from(failed: TransferError<T>) -> Self {
        failed.error
    }
}

impl<T> fmt::Display for TransferError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.error, f)
    }
}

impl<T> fmt::Debug for TransferError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.error, f)
    }
}

impl<T> std::error::Error for TransferError<T> {}
