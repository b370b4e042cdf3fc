//! The borrowed form of a buffer.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};

use super::{Bytes, Elements, SubBuffer, SubBufferMut};
use crate::{Device, Error, ErrorKind, MemoryKind, Result};

/// All or part of a [`Buffer`](super::Buffer), behind a reference: what `[T]` is to `Vec<T>`.
///
/// Launches and copies take `&BufferSlice<T>` or `&mut BufferSlice<T>`, so a reference to a buffer,
/// a [`SubBuffer`] or a [`SubBufferMut`] will do.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let mut buffer = queue.upload(&[1, 2, 3, 4])?;
/// queue.fill(&mut buffer.slice_mut(2..)?, 0)?;
/// assert_eq!(queue.download(&buffer.slice(1..3)?)?, [2, 0]);
/// assert_eq!((buffer.len(), buffer.is_empty()), (4, false));
/// assert_eq!((buffer.device(), buffer.kind()), (queue.device(), MemoryKind::Device));
/// assert!(buffer.view([2, 2]).is_ok() && buffer.view_mut([2, 3]).is_err());
/// assert!(buffer.clear_fault()?.is_none());
/// # Ok::<(), isokern::Error>(())
/// ```
#[repr(transparent)]
pub struct BufferSlice<T> {
    element: PhantomData<T>,
    /// Always one. Being unsized keeps `mem::swap` from moving a range out of its borrow, where two
    /// threads could then write it at once.
    elements: [Elements],
}

impl<T> BufferSlice<T> {
    pub(super) fn new(elements: &Elements) -> &Self {
        // SAFETY: `Self` is a transparent wrapper of the slice.
        unsafe { &*(std::ptr::from_ref(std::slice::from_ref(elements)) as *const Self) }
    }

    pub(super) fn new_mut(elements: &mut Elements) -> &mut Self {
        // SAFETY: `Self` is a transparent wrapper of the slice.
        unsafe { &mut *(std::ptr::from_mut(std::slice::from_mut(elements)) as *mut Self) }
    }

    pub(crate) fn elements(&self) -> &Elements {
        &self.elements[0]
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.elements().len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The device whose memory it is in.
    pub fn device(&self) -> &Device {
        &self.elements().device
    }

    /// The kind of memory that it is in.
    pub fn kind(&self) -> MemoryKind {
        self.elements().kind
    }

    /// Borrows a range for reading. A kernel sees it as a slice that starts at index 0.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<SubBuffer<'_, T>> {
        Ok(SubBuffer::new(self.part(self.checked(range)?)))
    }

    /// Borrows a range for writing.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SubBufferMut<'_, T>> {
        Ok(SubBufferMut::new(self.part(self.checked(range)?)))
    }

    /// Waits for the work that uses these elements, then removes their fault mark and gives its
    /// fault, if they have one. The contents stay as the failed launch left them.
    pub fn clear_fault(&mut self) -> Result<Option<Error>> {
        self.elements().bytes.as_ref().map_or(Ok(None), Bytes::clear_fault)
    }

    pub(super) fn checked(&self, range: impl RangeBounds<usize>) -> Result<Range<usize>> {
        let len = self.len();
        let start = match range.start_bound() {
            Bound::Included(&start) => start as u128,
            Bound::Excluded(&start) => start as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => len as u128,
        };
        if start > end || end > len as u128 {
            let message = format!("the range {start}..{end} is not within the buffer's 0..{len}");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        Ok(start as usize..end as usize)
    }

    /// The range has been [`checked`](Self::checked).
    pub(super) fn part(&self, range: Range<usize>) -> Elements {
        self.elements().part(range, size_of::<T>())
    }
}

impl<T> fmt::Debug for BufferSlice<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}; {}] on {}", std::any::type_name::<T>(), self.len(), self.device())
    }
}
