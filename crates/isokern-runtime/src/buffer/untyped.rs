//! Buffers without a type and with several handles, on which arrays are built.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use isokern_lang::Element;

use super::{Buffer, BufferSlice, Elements};
use crate::pool::Lease;
use crate::schedule::Work;
use crate::{Device, Event, MemoryKind, Queue, Result};

/// A range of elements of some size. Any handle may read it, but only one that its holder knows to
/// be the owner's may write.
#[derive(Clone)]
pub struct Untyped {
    elements: Elements,
    size: usize,
    /// `None` for a borrowed buffer.
    owner: Option<Arc<Option<Lease>>>,
}

impl Untyped {
    /// Room for `len` elements whose contents are unspecified, and which have no fault marks.
    pub fn allocate(queue: &Queue, len: usize, size: usize, align: usize) -> Result<Self> {
        let (device, kind) = (queue.device().clone(), MemoryKind::Device);
        let request =
            super::Request { name: &format_args!("elements of {size} bytes"), size, align };
        let lease = request.lease(&device, kind, len, crate::pool::Purpose::Buffer(queue))?;
        let bytes = lease.as_ref().map(Lease::bytes);
        let elements = Elements::new(device, kind, len, bytes);
        let made = Self { elements, size, owner: Some(lease.into()) };
        // A kernel writes it first, and no kernel removes marks.
        made.unmark(queue)?;
        crate::queue::tape::keep(&made);
        Ok(made)
    }

    /// Removes its fault marks, after the work that is queued for it. It does not wait.
    pub fn unmark(&self, queue: &Queue) -> Result<()> {
        match &self.elements.bytes {
            Some(bytes) if bytes.is_idle() => bytes.set_mark(None),
            // SAFETY: it touches no memory.
            Some(bytes) => _ = unsafe { queue.submit(Work::Unmark(bytes.clone())) }?,
            None => {}
        }
        Ok(())
    }

    /// Stands in for elements that are on several devices. Whatever is given it refuses it.
    pub fn spread(queue: &Queue, len: usize, size: usize) -> Self {
        let none = Elements::new(queue.device().clone(), MemoryKind::Device, len, None);
        Self { elements: Elements { are_spread: true, ..none }, size, owner: None }
    }

    pub fn of<T>(Buffer { elements, lease, .. }: Buffer<T>) -> Self {
        Self { elements, size: size_of::<T>(), owner: Some(lease.into()) }
    }

    /// # Safety
    ///
    /// No handle is used after the borrow ends, and none writes unless the borrow is exclusive.
    pub unsafe fn borrowed<T>(buffer: &BufferSlice<T>) -> Self {
        Self { elements: buffer.elements().clone(), size: size_of::<T>(), owner: None }
    }

    /// The buffer, unless there is another handle.
    pub fn into_buffer<T>(self) -> Result<Buffer<T>, Self> {
        assert_eq!(self.size, size_of::<T>());
        let Self { mut elements, size, owner } = self;
        match owner.map(Arc::try_unwrap) {
            Some(Ok(lease)) => {
                elements.has_readers = false;
                Ok(Buffer { elements, lease, element: PhantomData })
            }
            owner => Err(Self { elements, size, owner: owner.and_then(Result::err) }),
        }
    }

    pub fn len(&self) -> usize {
        self.elements.len
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn device(&self) -> &Device {
        &self.elements.device
    }

    /// Where it starts, for comparing with what it overlaps.
    pub fn address(&self) -> u64 {
        self.elements.bytes.as_ref().map_or(0, |bytes| bytes.pointer())
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        matches!((&self.elements.bytes, &other.elements.bytes), (Some(a), Some(b)) if a.overlaps(b))
    }

    /// Whether both start at the same byte.
    pub fn is_at(&self, other: &Self) -> bool {
        self.overlaps(other) && self.address() == other.address()
    }

    /// All the elements of both, if they overlap element by element.
    pub fn joined(&self, other: &Self) -> Option<Self> {
        let bytes = self.elements.bytes.as_ref()?.joined(other.elements.bytes.as_ref()?)?;
        let size = self.size as u64;
        if other.size != self.size || !self.address().abs_diff(other.address()).is_multiple_of(size)
        {
            return None;
        }
        let len = (bytes.span().bytes / size) as usize;
        let elements = Elements { len, bytes: Some(bytes), ..self.elements.clone() };
        Some(Self { elements, size: self.size, owner: self.owner.clone() })
    }

    pub fn part(&self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len());
        let elements = self.elements.part(range, self.size);
        Self { elements, size: self.size, owner: self.owner.clone() }
    }

    /// The same bytes as other elements.
    pub fn reinterpret<T: Element, U: Element>(&self) -> Result<Self> {
        let elements = self.as_slice::<T>().reinterpret::<U>()?.elements().clone();
        Ok(Self { elements, size: size_of::<U>(), owner: self.owner.clone() })
    }

    /// The same, as elements of one byte.
    pub fn bytes(&self) -> Self {
        let elements = Elements { len: self.len() * self.size, ..self.elements.clone() };
        Self { elements, size: 1, owner: self.owner.clone() }
    }

    pub fn as_slice<T>(&self) -> &BufferSlice<T> {
        assert_eq!(self.size, size_of::<T>());
        BufferSlice::new(&self.elements)
    }

    /// For the owner's handle.
    pub fn as_slice_mut<T>(&mut self) -> &mut BufferSlice<T> {
        assert_eq!(self.size, size_of::<T>());
        if let Some(owner) = &mut self.owner {
            self.elements.has_readers = Arc::get_mut(owner).is_none();
        }
        BufferSlice::new_mut(&mut self.elements)
    }

    /// As [`BufferSlice::clear_fault`].
    pub fn clear_fault(&self) -> Result<Option<crate::Error>> {
        self.elements.bytes.as_ref().map_or(Ok(None), super::Bytes::clear_fault)
    }

    /// To the owner's handle of as many bytes, on any device.
    #[track_caller]
    pub fn copy_to(&self, queue: &Queue, to: &Self) -> Result<Event> {
        queue.copy::<u8>(self.bytes().as_slice(), to.bytes().as_slice_mut())
    }

    /// For the owner's handle of elements that could not be computed. It zeroes them, and marks them
    /// as a fault would, with an error that the caller reports.
    pub fn spoil(&self, queue: &Queue, why: &crate::Error) {
        let (Some(bytes), failure) = (&self.elements.bytes, super::Failure::new(why.clone()))
        else {
            return;
        };
        // If these fail, so does whatever reads the elements.
        _ = self.fill(queue, &[0]).and_then(|_| bytes.clear_fault());
        _ = failure.report();
        bytes.set_mark(Some(&failure));
    }

    /// For the owner's handle, with a pattern whose length divides its own.
    #[track_caller]
    pub fn fill(&self, queue: &Queue, pattern: &[u8]) -> Result<Event> {
        assert!((self.len() * self.size).is_multiple_of(pattern.len()));
        queue.repeat(&self.elements, pattern)
    }

    pub(crate) fn elements(&self) -> &Elements {
        &self.elements
    }
}
