//! Queues: where buffers are made, copied and waited for.

mod event;
mod timeline;

use std::fmt;
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

pub(crate) use event::Batch;
pub use event::Event;
use isokern_lang::Element;
use timeline::Timeline;

use crate::buffer::{Access, Bytes};
use crate::sync::lock;
use crate::{Buffer, BufferSlice, Device, Error, ErrorKind, Result, console};

/// Runs launches and copies on one device, in the order that it is given them.
///
/// Threads may share a queue. Work on one buffer is ordered across the queues of a device too.
///
/// ```
/// # use isokern_runtime::Device;
/// let queue = Device::from_env()?.queue()?;
/// let mut buffer = queue.zeros::<f32>(3)?;
/// queue.write(&mut buffer, &[1.0, 2.0, 3.0])?;
/// assert_eq!(queue.download(&buffer)?, [1.0, 2.0, 3.0]);
/// # Ok::<(), isokern_runtime::Error>(())
/// ```
///
/// # Faults
///
/// A launch returns an error only if it is refused. If one of its items faults, the buffers that it
/// could write are *marked*, and so are those written by any launch that is given marked data. A
/// mark stays until [`write`](Self::write) or [`fill`](Self::fill) replaces the data, or
/// [`BufferSlice::clear_fault`] removes it. Downloading marked data gives the fault. A fault that
/// nobody has seen comes from [`wait`](Self::wait), or else is printed when the queue drops. The
/// queue stays usable throughout.
pub struct Queue {
    device: Device,
    timeline: Arc<Mutex<Timeline>>,
}

impl Queue {
    pub(crate) fn new(device: &Device) -> Result<Self> {
        let stream = device.driver().stream()?;
        let timeline = Arc::new_cyclic(|this| Mutex::new(Timeline::new(stream, this.clone())));
        device.queues().add(&timeline);
        Ok(Self { device: device.clone(), timeline })
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Makes a buffer with a copy of `values`, and has finished reading them when it returns.
    pub fn upload<T: Element>(&self, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer = Buffer::allocate(&self.device, values.len())?;
        self.write(&mut buffer, values)?;
        Ok(buffer)
    }

    /// Makes a buffer of `len` elements whose bytes are all zero.
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        let buffer = Buffer::allocate(&self.device, len)?;
        if let Some(bytes) = &buffer.elements().bytes
            && !bytes.span().memory.starts_zeroed()
        {
            self.fill_bytes(bytes, &[0])?;
        }
        Ok(buffer)
    }

    /// Waits for the work that writes `from`, and gives its elements, or the fault that marks them.
    pub fn download<T: Element>(&self, from: &BufferSlice<T>) -> Result<Vec<T>> {
        let bytes = from.elements().on(&self.device, "the buffer")?;
        let (mut values, len) = (Vec::<T>::new(), from.len());
        values.try_reserve_exact(len).map_err(|_| {
            let message = format!("the host has no room to download {from:?}; take it in slices");
            Error::new(ErrorKind::OutOfMemory, message)
        })?;
        // SAFETY: the vector has room for the elements, and once they are read all are initialised.
        unsafe {
            self.read_bytes(bytes, values.as_mut_ptr().cast())?;
            values.set_len(len);
        }
        Ok(values)
    }

    /// Like [`download`](Self::download), into a slice of the same length. A fault leaves it alone.
    pub fn read<T: Element>(&self, from: &BufferSlice<T>, to: &mut [T]) -> Result<()> {
        let bytes = from.elements().on(&self.device, "the buffer")?;
        same_length(from.len(), to.len())?;
        // SAFETY: the slice is as long as the buffer, and any bytes are a valid `T`.
        unsafe { self.read_bytes(bytes, to.as_mut_ptr().cast()) }
    }

    /// Replaces the elements of `to` with as many from the host, and has finished reading those when
    /// it returns.
    pub fn write<T: Element>(&self, to: &mut BufferSlice<T>, from: &[T]) -> Result<()> {
        let bytes = to.elements().on(&self.device, "the buffer")?;
        same_length(to.len(), from.len())?;
        let Some(bytes) = bytes else { return Ok(()) };
        let from = bytemuck::cast_slice(from);
        let mut timeline = self.timeline_for(&[(bytes, Access::Write)]);
        // SAFETY: the lengths are equal, the bytes are this device's, and no other queue uses them.
        timeline.overwrite(bytes, |stream| unsafe { stream.write(bytes.span(), from) })
    }

    /// Sets every element of `to` to `value`.
    pub fn fill<T: Element>(&self, to: &mut BufferSlice<T>, value: T) -> Result<()> {
        let bytes = to.elements().on(&self.device, "the buffer")?;
        bytes.map_or(Ok(()), |bytes| self.fill_bytes(bytes, bytemuck::bytes_of(&value)))
    }

    /// Waits for all the work that the queue was given. Gives its oldest fault that nobody has seen
    /// yet, so each call reports another until none is left.
    pub fn wait(&self) -> Result<()> {
        let mut timeline = self.timeline_for(&[]);
        timeline.finish();
        timeline.next_unseen().map_or(Ok(()), Err)
    }

    /// Locks this queue, once no other has work that conflicts with these accesses.
    pub(crate) fn timeline_for(&self, used: &[(&Bytes, Access)]) -> MutexGuard<'_, Timeline> {
        for &(bytes, access) in used {
            bytes.settle(access, |batch| batch.is_on(&self.timeline));
        }
        lock(&self.timeline)
    }

    /// `to` is this device's, borrowed mutably, and holds whole elements as long as the pattern.
    fn fill_bytes(&self, to: &Bytes, pattern: &[u8]) -> Result<()> {
        let mut timeline = self.timeline_for(&[(to, Access::Write)]);
        // SAFETY: the pattern divides the span, which is this device's and in no other queue's use.
        timeline.overwrite(to, |stream| unsafe { stream.fill(to.span(), pattern) })
    }

    /// # Safety
    ///
    /// `from` is this device's, and `to` has room for it.
    unsafe fn read_bytes(&self, from: Option<&Bytes>, to: *mut MaybeUninit<u8>) -> Result<()> {
        let Some(from) = from else { return Ok(()) };
        // SAFETY: the caller's promise, and no other queue writes the bytes by then.
        unsafe {
            let to = std::slice::from_raw_parts_mut(to, from.span().bytes as usize);
            self.timeline_for(&[(from, Access::Read)]).read(from, to)
        }
    }
}

fn same_length(buffer: usize, host: usize) -> Result<()> {
    if buffer != host {
        let message = format!(
            "cannot copy between a buffer of {buffer} elements and a slice of {host}; \
             `slice` and `slice_mut` give part of a buffer"
        );
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    Ok(())
}

/// Waits for the queue's work, and prints the faults that nobody has seen.
impl Drop for Queue {
    fn drop(&mut self) {
        while let Err(error) = self.wait() {
            console::warn(&format!("a queue was dropped with an error that nobody saw: {error}"));
        }
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue").field("device", &self.device).finish_non_exhaustive()
    }
}

/// The queues of one device.
#[derive(Default)]
pub(crate) struct Queues(Mutex<Vec<Weak<Mutex<Timeline>>>>);

impl Queues {
    fn add(&self, timeline: &Arc<Mutex<Timeline>>) {
        let mut all = lock(&self.0);
        all.retain(|timeline| timeline.strong_count() > 0);
        all.push(Arc::downgrade(timeline));
    }

    /// Finishes the work of each, and says whether there was any.
    pub fn finish(&self) -> bool {
        let all: Vec<_> = lock(&self.0).iter().filter_map(Weak::upgrade).collect();
        all.iter().filter(|timeline| lock(timeline).finish()).count() > 0
    }
}
