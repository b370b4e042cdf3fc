//! Typed device memory.

mod allocation;
mod kind;
mod marks;
pub(crate) mod raw;
mod reinterpret;
mod slice;
mod split;
pub(crate) mod untyped;
mod view;

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};

pub(crate) use allocation::{Access, Bytes, WeakBytes};
pub use kind::MemoryKind;
pub(crate) use marks::{Failure, Told, overlap};
pub use slice::BufferSlice;
pub use view::{BufferView, BufferViewMut};

use crate::driver::Memory;
use crate::pool::{Lease, Purpose};
use crate::{Device, Error, ErrorKind, Queue, Result};

/// What every driver aligns its allocations to.
pub(crate) const ALIGN: usize = 64;

/// Elements on a device, without their type.
#[derive(Clone)]
pub(crate) struct Elements {
    pub device: Device,
    pub kind: MemoryKind,
    pub len: usize,
    /// `None` if they take no memory.
    pub bytes: Option<Bytes>,
    /// Whether an array's views may read them during an exclusive borrow.
    pub has_readers: bool,
    /// Whether they only stand in for an array whose elements are on several devices.
    pub are_spread: bool,
}

impl Elements {
    pub fn new(device: Device, kind: MemoryKind, len: usize, bytes: Option<Bytes>) -> Self {
        Self { device, kind, len, bytes, has_readers: false, are_spread: false }
    }

    /// A range that lies within them, if each has this size.
    fn part(&self, range: Range<usize>, size: usize) -> Self {
        let [start, end] = [range.start, range.end].map(|index| (index * size) as u64);
        let bytes = self.bytes.as_ref().and_then(|bytes| bytes.part(start..end));
        Self { device: self.device.clone(), len: range.len(), bytes, ..*self }
    }

    /// The bytes, if a queue of this device may use them.
    pub fn on(&self, device: &Device, what: impl fmt::Display) -> Result<Option<&Bytes>> {
        self.refuse_if_spread(&what)?;
        if self.device != *device {
            let message = format!(
                "{what} is on {}, but the queue is on {device}; use a queue of its own device, \
                 or `Queue::copy` it to a buffer of this one",
                self.device
            );
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        Ok(self.bytes.as_ref())
    }

    pub fn refuse_if_spread(&self, what: &dyn fmt::Display) -> Result<()> {
        if self.are_spread {
            let message = format!(
                "{what} is an array of a context, which has no one buffer; use its `parts` or \
                 `parts_mut`"
            );
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        Ok(())
    }
}

/// An array in a device's memory, made by [`Queue::upload`], [`Queue::zeros`] or their kin.
///
/// It dereferences to a [`BufferSlice`], as a `Vec` does to a slice. Every queue of its device may
/// use it, and it may be dropped while they do.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let mut buffer: Buffer<u32> = queue.zeros(3)?;
/// queue.write(&mut buffer, &[1, 2, 3])?;
/// assert_eq!((buffer.len(), queue.download(&buffer)?), (3, vec![1, 2, 3]));
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct Buffer<T> {
    elements: Elements,
    /// `None` if it takes no memory, or the memory is not from a pool.
    lease: Option<Lease>,
    element: PhantomData<T>,
}

impl<T> Buffer<T> {
    /// Unless it [is zeroed](Self::is_zeroed), the queue writes all of it before anything reads it.
    pub(crate) fn allocate(queue: &Queue, kind: MemoryKind, len: usize) -> Result<Self> {
        queue.usable()?;
        let device = queue.device().clone();
        let lease = lease_elements::<T>(&device, kind, len, Purpose::Buffer(queue))?;
        let bytes = lease.as_ref().map(Lease::bytes);
        Ok(Self { elements: Elements::new(device, kind, len, bytes), lease, element: PhantomData })
    }

    /// A buffer in `memory`, which holds `len` elements, and drops after the last work on them.
    pub(crate) fn adopt(
        device: &Device,
        kind: MemoryKind,
        memory: Box<dyn Memory>,
        len: usize,
    ) -> Result<Self> {
        let (address, align) = (memory.address(), align_of::<T>() as u64);
        let refuse = |why: &dyn fmt::Display| {
            let name = std::any::type_name::<T>();
            let message = format!("cannot make a buffer of {len} `{name}` at {address:#x}: {why}");
            Error::new(ErrorKind::InvalidArgument, message)
        };
        let fits = |&bytes: &u64| address.checked_add(bytes).is_some();
        let bytes = (len as u64).checked_mul(size_of::<T>() as u64).filter(fits);
        let bytes = bytes.ok_or_else(|| refuse(&"it would end past the last address"))?;
        if !address.is_multiple_of(align) {
            return Err(refuse(&format_args!("the type is aligned to {align}")));
        }
        let bytes = (bytes > 0).then(|| Bytes::new(device, kind, memory, bytes, None));
        let elements = Elements::new(device.clone(), kind, len, bytes);
        Ok(Self { elements, lease: None, element: PhantomData })
    }

    /// Whether it held only zeros when it was allocated.
    pub(crate) fn is_zeroed(&self) -> bool {
        self.lease.as_ref().is_some_and(Lease::is_zeroed)
    }
}

/// Room for `len` elements, unless they take none.
fn lease_elements<T>(
    device: &Device,
    kind: MemoryKind,
    len: usize,
    purpose: Purpose<'_>,
) -> Result<Option<Lease>> {
    let name = &format_args!("`{}`", std::any::type_name::<T>());
    Request { name, size: size_of::<T>(), align: align_of::<T>() }.lease(device, kind, len, purpose)
}

/// The elements that room is wanted for.
struct Request<'a> {
    name: &'a dyn fmt::Display,
    size: usize,
    align: usize,
}

impl Request<'_> {
    fn lease(
        self,
        device: &Device,
        kind: MemoryKind,
        len: usize,
        purpose: Purpose<'_>,
    ) -> Result<Option<Lease>> {
        let Self { name, size, align } = self;
        let refuse = |error: ErrorKind, why: &dyn fmt::Display| {
            let asked =
                format!("{len} {name} ({} bytes) in {kind} memory", len as u128 * size as u128);
            Error::new(error, format!("cannot make room for {asked}: {why}"))
        };
        device.usable()?;
        if align > ALIGN {
            let why = format!("the type is aligned to {align}, and buffers to {ALIGN}");
            return Err(refuse(ErrorKind::Unsupported, &why));
        }
        let bytes = (len as u64).saturating_mul(size as u64);
        let lease = (bytes > 0).then(|| device.pools().of(kind).lease(device, bytes, purpose));
        lease.transpose().map_err(|error| refuse(error.kind(), &error))
    }
}

/// A range of a buffer, borrowed for reading by [`BufferSlice::slice`].
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let buffer = queue.upload(&[1, 2, 3])?;
/// let tail: isokern::SubBuffer<i32> = buffer.slice(1..)?;
/// assert_eq!(queue.download(&tail)?, [2, 3]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct SubBuffer<'a, T> {
    elements: Elements,
    borrow: PhantomData<&'a T>,
}

/// A range of a buffer, borrowed for writing by [`BufferSlice::slice_mut`].
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let mut buffer = queue.upload(&[1, 2, 3])?;
/// let mut tail: isokern::SubBufferMut<i32> = buffer.slice_mut(1..)?;
/// queue.fill(&mut tail, 0)?;
/// assert_eq!(queue.download(&buffer)?, [1, 0, 0]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct SubBufferMut<'a, T> {
    elements: Elements,
    borrow: PhantomData<&'a mut T>,
}

impl<T> SubBuffer<'_, T> {
    fn new(elements: Elements) -> Self {
        Self { elements, borrow: PhantomData }
    }
}

impl<T> SubBufferMut<'_, T> {
    fn new(elements: Elements) -> Self {
        Self { elements, borrow: PhantomData }
    }
}

macro_rules! dereferences_to_a_slice {
    ($owner:ty $(, $mutably:ident)?) => {
        impl<T> Deref for $owner {
            type Target = BufferSlice<T>;

            fn deref(&self) -> &BufferSlice<T> {
                BufferSlice::new(&self.elements)
            }
        }

        $(impl<T> $mutably for $owner {
            fn deref_mut(&mut self) -> &mut BufferSlice<T> {
                BufferSlice::new_mut(&mut self.elements)
            }
        })?

        impl<T> fmt::Debug for $owner {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                (**self).fmt(f)
            }
        }
    };
}

dereferences_to_a_slice!(Buffer<T>, DerefMut);
dereferences_to_a_slice!(SubBuffer<'_, T>);
dereferences_to_a_slice!(SubBufferMut<'_, T>, DerefMut);
