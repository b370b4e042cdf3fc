//! Making buffers, and moving data into, out of and between them.

mod copy;
mod glance;
mod map;
mod pending;
pub(crate) mod pitched;
mod plan;
mod raw;
mod region;

pub(crate) use copy::Helpers;
pub use glance::Glance;
use isokern_lang::Element;
pub use map::{Mapping, MappingMut};
pub use pending::{Pending, TransferError};
use plan::Plan;
pub use region::Region;

use crate::buffer::{Access, Bytes, Elements};
use crate::schedule::Work;
use crate::{Buffer, BufferSlice, Error, ErrorKind, Event, MemoryKind, Queue, Result};

impl Queue {
    /// Makes a buffer with a copy of `values`, and has finished reading them when it returns.
    pub fn upload<T: Element>(&self, values: &[T]) -> Result<Buffer<T>> {
        self.upload_in(MemoryKind::Device, values)
    }

    /// Like [`upload`](Self::upload), in memory of any kind.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let pinned = queue.upload_in(MemoryKind::Host, &[1, 2])?;
    /// assert_eq!(*queue.map(&pinned)?, [1, 2]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn upload_in<T: Element>(&self, kind: MemoryKind, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer = Buffer::allocate(self, kind, values.len())?;
        self.write(&mut buffer, values)?;
        Ok(buffer)
    }

    /// Makes a buffer of `len` elements whose bytes are all zero.
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        self.zeros_in(MemoryKind::Device, len)
    }

    /// Like [`zeros`](Self::zeros), in memory of any kind.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let pinned = queue.zeros_in::<u32>(MemoryKind::Host, 2)?;
    /// assert_eq!(*queue.map(&pinned)?, [0, 0]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn zeros_in<T: Element>(&self, kind: MemoryKind, len: usize) -> Result<Buffer<T>> {
        let buffer = Buffer::allocate(self, kind, len)?;
        if !buffer.is_zeroed() {
            self.repeat(buffer.elements(), &[0])?;
        }
        Ok(buffer)
    }

    /// Waits for the work that writes `from`, and gives its elements, or the fault that marks them.
    #[track_caller]
    pub fn download<T: Element>(&self, from: &BufferSlice<T>) -> Result<Vec<T>> {
        let mut values = vector_for(from)?;
        // SAFETY: the vector has room for the elements, and once they are read all are initialised.
        unsafe {
            self.fetch(from.elements(), values.as_mut_ptr().cast(), whole(from))?;
            values.set_len(from.len());
        }
        Ok(values)
    }

    /// Like [`download`](Self::download), into a slice of the same length. A fault leaves it alone.
    #[track_caller]
    pub fn read<T: Element>(&self, from: &BufferSlice<T>, to: &mut [T]) -> Result<()> {
        same_length(from.len(), to.len())?;
        // SAFETY: the slice is as long as the buffer, and any bytes are a valid `T`.
        unsafe { self.fetch(from.elements(), to.as_mut_ptr().cast(), whole(from)) }.map(drop)
    }

    /// Like [`read`](Self::read), for a block of a 2D or 3D array. The rest of `to` is unchanged.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let (image, mut row) = (queue.upload(&[1, 2, 3, 4])?, [0; 2]);
    /// queue.read_region(&image, &mut row, isokern::Region::new([1, 2]).source([2, 2], [1, 0]))?;
    /// assert_eq!(row, [3, 4]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    #[track_caller]
    pub fn read_region<T: Element, const D: usize>(
        &self,
        from: &BufferSlice<T>,
        to: &mut [T],
        region: Region<D>,
    ) -> Result<()> {
        let Some(plan) = region.plan(size_of::<T>(), from.len(), to.len())? else {
            return self.own(from.elements()).map(drop);
        };
        // SAFETY: the plan lies within both, and any bytes are a valid `T`.
        unsafe { self.fetch(from.elements(), to.as_mut_ptr().cast(), plan) }.map(drop)
    }

    /// Replaces the elements of `to` with as many from the host, and has finished reading those when
    /// it returns.
    ///
    /// Up to 64 KiB are set aside, and it returns at once. More than that waits for the queue.
    #[track_caller]
    pub fn write<T: Element>(&self, to: &mut BufferSlice<T>, from: &[T]) -> Result<()> {
        same_length(to.len(), from.len())?;
        // SAFETY: the slice is as long as the buffer.
        unsafe { self.send(to.elements(), from.as_ptr().cast(), whole(to)) }.map(drop)
    }

    /// Like [`write`](Self::write), for a block of a 2D or 3D array. The rest of `to` is unchanged.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let mut image = queue.zeros(4)?;
    /// queue.write_region(&mut image, &[7, 8], isokern::Region::new([2, 1]).target([2, 2], [0, 1]))?;
    /// assert_eq!(queue.download(&image)?, [0, 7, 0, 8]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    #[track_caller]
    pub fn write_region<T: Element, const D: usize>(
        &self,
        to: &mut BufferSlice<T>,
        from: &[T],
        region: Region<D>,
    ) -> Result<()> {
        let Some(plan) = region.plan(size_of::<T>(), from.len(), to.len())? else {
            return self.own(to.elements()).map(drop);
        };
        // SAFETY: the plan lies within both.
        unsafe { self.send(to.elements(), from.as_ptr().cast(), plan) }.map(drop)
    }

    /// Sets every element of `to` to `value`, and returns at once.
    #[track_caller]
    pub fn fill<T: Element>(&self, to: &mut BufferSlice<T>, value: T) -> Result<Event> {
        self.repeat(to.elements(), bytemuck::bytes_of(&value))
    }

    fn own<'a>(&self, elements: &'a Elements) -> Result<Option<&'a Bytes>> {
        elements.refuse_if_spread(&"the buffer")?;
        self.usable()?;
        elements.on(self.device(), "the buffer")
    }

    /// The caller has the right to write `to`, whose length the pattern's divides.
    #[track_caller]
    pub(crate) fn repeat(&self, to: &Elements, pattern: &[u8]) -> Result<Event> {
        let Some(to) = self.own(to)? else { return self.event() };
        // SAFETY: the bytes are this device's, and the pattern divides them.
        unsafe { self.submit(Work::Fill { to: to.clone(), pattern: pattern.into() }) }
    }

    /// Copies from the host, and has finished reading there when it returns.
    ///
    /// # Safety
    ///
    /// The plan lies within both sides, and the caller has the right to write `to`.
    #[track_caller]
    unsafe fn send(&self, to: &Elements, from: *const u8, plan: Plan) -> Result<Event> {
        let Some(to) = self.own(to)? else { return self.event() };
        let pack = |mut next: *mut u8| {
            for row in plan.from.rows(plan.extent) {
                let width = plan.extent[0] as usize;
                // SAFETY: the row is the caller's, and the staged bytes have room for all the rows.
                unsafe {
                    next.copy_from_nonoverlapping(from.add(row.start as usize), width);
                    next = next.add(width);
                }
            }
        };
        if let Some(staged) = self.device().stage(plan.bytes(), pack) {
            let [_, plan] = plan.by_way_of_packed();
            // SAFETY: both sides are this device's, and the plan lies within them.
            return unsafe { self.submit(plan.work(plan.source(&staged.bytes), plan.target(to))) };
        }
        let work = plan.work(plan.from.on_host(from.cast_mut(), None), plan.target(to));
        // SAFETY: the caller's promise, and the host's memory is borrowed until the work is over.
        let event = unsafe { self.submit_and_wait(work) }?;
        event.wait().map(|()| event)
    }

    /// Copies to the host, unless what would be copied is marked.
    ///
    /// # Safety
    ///
    /// The plan lies within both sides, and no work that writes `from` is submitted meanwhile.
    #[track_caller]
    unsafe fn fetch(&self, from: &Elements, to: *mut u8, plan: Plan) -> Result<Event> {
        let Some(from) = self.own(from)? else { return self.event() };
        if from.orders_work() {
            from.settle(Access::Read)?;
        }
        if let Some(failure) = from.mark_in(plan.from.rows(plan.extent)) {
            return Err(failure.report());
        }
        let work = plan.work(plan.source(from), plan.to.on_host(to, None));
        // SAFETY: the caller's promise, and the host's memory is borrowed until the work is over.
        let event = unsafe { self.submit_and_wait(work) }?;
        event.wait().map(|()| event)
    }
}

/// It is only used if the buffer has bytes.
fn whole<T>(buffer: &BufferSlice<T>) -> Plan {
    Plan::contiguous((buffer.len() * size_of::<T>()) as u64)
}

/// An empty vector with room for the buffer's elements.
fn vector_for<T>(buffer: &BufferSlice<T>) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(buffer.len()).map_err(|_| {
        let message = format!("the host has no room to download {buffer:?}; take it in slices");
        Error::new(ErrorKind::OutOfMemory, message)
    })?;
    crate::system::memory::prefer_huge_pages(values.spare_capacity_mut());
    Ok(values)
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
