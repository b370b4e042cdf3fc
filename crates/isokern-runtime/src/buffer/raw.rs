//! Allocations that are known by their addresses, as in SYCL's unified shared memory.

use std::any::type_name;
use std::collections::BTreeMap;
use std::ptr;
use std::sync::{Arc, Mutex, Weak};

use isokern_findings::Code;
use isokern_lang::Element;

use super::{BufferSlice, Bytes, Elements, SubBuffer, SubBufferMut, lease_elements};
use crate::pool::{self, Lease, Purpose};
use crate::sync::lock;
use crate::{Device, Error, ErrorKind, MemoryKind, Result, check, process};

/// Those of all devices, by their first addresses.
static ALLOCATIONS: Mutex<BTreeMap<u64, Raw>> = Mutex::new(BTreeMap::new());

/// Those that were freed while a launch kept them [`live`], and so are not yet in a pool.
static HELD: Mutex<Vec<Weak<Lease>>> = Mutex::new(Vec::new());

struct Raw {
    device: Device,
    kind: MemoryKind,
    lease: Arc<Lease>,
    orders_work: bool,
}

impl Device {
    /// Allocates `len` elements, which stay until they are [freed](Self::free). Their contents are
    /// unspecified. The pointer is aligned to 64 bytes, or null if they take no memory.
    ///
    /// The host may use a pointer to [`Host`](MemoryKind::Host) or [`Shared`](MemoryKind::Shared)
    /// memory while no work conflicts with that.
    ///
    /// ```
    /// # use isokern::{Device, MemoryKind};
    /// let device = Device::from_env()?;
    /// let queue = device.queue()?;
    /// let numbers = device.allocate::<u32>(MemoryKind::Shared, 100)?;
    /// // SAFETY: nothing else uses the allocation, and the host waits before it reads.
    /// unsafe {
    ///     queue.fill_raw(numbers, 7, 100)?.wait()?;
    ///     assert_eq!(*numbers.add(99), 7);
    ///     device.free(numbers)?;
    /// }
    /// # Ok::<(), isokern::Error>(())
    /// ```
    #[track_caller]
    pub fn allocate<T>(&self, kind: MemoryKind, len: usize) -> Result<*mut T> {
        self.allocate_raw(kind, len, true)
    }

    #[track_caller]
    pub(crate) fn allocate_raw<T>(
        &self,
        kind: MemoryKind,
        len: usize,
        orders_work: bool,
    ) -> Result<*mut T> {
        let lease = lease_elements::<T>(self, kind, len, Purpose::Raw)?;
        let Some(lease) = lease.map(Arc::new) else { return Ok(ptr::null_mut()) };
        let bytes = lease.bytes();
        bytes.set_mark(None);
        if let Some(checker) = self.checker() {
            checker.note_allocation(bytes.span());
        }
        lock(&ALLOCATIONS)
            .insert(bytes.pointer(), Raw { device: self.clone(), kind, lease, orders_work });
        Ok(ptr::with_exposed_provenance_mut(bytes.pointer() as usize))
    }

    /// Frees what [`allocate`](Self::allocate) gave, without waiting. Work that was given a pointer
    /// into it keeps the memory until it ends. Freeing null does nothing.
    ///
    /// Any other pointer is an error: one from another device, one into the middle of an
    /// allocation, or one that was freed already and has not been handed out again.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// let device = Device::from_env()?;
    /// let numbers = device.allocate::<u32>(MemoryKind::Device, 4)?;
    /// // SAFETY: it is ours, and nothing uses it.
    /// unsafe {
    ///     assert!(device.free(numbers.add(1)).is_err());
    ///     device.free(numbers)?;
    /// }
    /// # Ok::<(), isokern::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// The allocation at this address, if there is one, is the caller's, and nothing uses it later.
    #[track_caller]
    pub unsafe fn free<T>(&self, pointer: *mut T) -> Result<()> {
        let address = pointer.addr() as u64;
        if address == 0 {
            return Ok(());
        }
        if process::is_forked() {
            return self.usable();
        }
        let freed = self.take_allocation(address);
        if let Err(error) = &freed
            && !check::note_use_if_freed(address, "frees")
        {
            check::note_misuse(self, Code::UseAfterFree, &error.to_string());
        }
        let lease = freed?;
        if let Some(checker) = self.checker() {
            checker.note_free(address);
        }
        if Arc::strong_count(&lease) > 1 {
            let mut held = lock(&HELD);
            held.retain(|earlier| earlier.strong_count() > 0);
            held.push(Arc::downgrade(&lease));
        }
        Ok(())
    }

    fn take_allocation(&self, address: u64) -> Result<Arc<Lease>> {
        let refuse = |why: &dyn std::fmt::Display| {
            Error::new(ErrorKind::InvalidArgument, format!("cannot free a pointer: {why}"))
        };
        let Located { device, bytes, offset, .. } =
            find(address).ok_or_else(|| refuse(&unknown(address)))?;
        if offset != 0 {
            let start = bytes.pointer();
            let why = format!("{address:#x} is {offset} bytes into the allocation at {start:#x}");
            return Err(refuse(&why));
        }
        if device != *self {
            return Err(refuse(&format!("{address:#x} is from {device}, not {self}")));
        }
        let freed = lock(&ALLOCATIONS).remove(&address);
        freed.map(|raw| raw.lease).ok_or_else(|| refuse(&unknown(address)))
    }
}

/// The raw allocation that a pointer points into.
///
/// ```
/// # use isokern::prelude::*;
/// let device = Device::from_env()?;
/// let numbers = device.allocate::<u32>(MemoryKind::Device, 10)?;
/// let info = isokern::PointerInfo::of(numbers.wrapping_add(2)).unwrap();
/// assert_eq!((info.device(), info.kind()), (&device, MemoryKind::Device));
/// assert_eq!((info.offset(), info.bytes()), (8, 40));
/// // SAFETY: it is ours, and nothing uses it.
/// unsafe { device.free(numbers) }?;
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PointerInfo {
    device: Device,
    kind: MemoryKind,
    offset: usize,
    bytes: usize,
}

impl PointerInfo {
    /// `None` unless it points into what [`Device::allocate`] gave, and that is not yet freed.
    pub fn of<T>(pointer: *const T) -> Option<Self> {
        let Located { device, kind, bytes, offset } = find(pointer.addr() as u64)?;
        let (offset, bytes) = (offset as usize, bytes.span().bytes as usize);
        (offset < bytes).then_some(Self { device, kind, offset, bytes })
    }

    /// The device that allocated it.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Its kind of memory.
    pub fn kind(&self) -> MemoryKind {
        self.kind
    }

    /// How many bytes into the allocation the pointer is.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The size of the whole allocation.
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl<T: Element> BufferSlice<T> {
    /// Borrows `len` elements of a raw allocation, to go wherever a buffer does.
    ///
    /// It is an error unless they are aligned, and lie within one that [`Device::allocate`] gave.
    /// So is null, even for no elements, since it belongs to no device.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let numbers = queue.device().allocate::<u32>(MemoryKind::Device, 3)?;
    /// // SAFETY: each borrow has ended before the next use of the allocation.
    /// unsafe {
    ///     queue.write(&mut BufferSlice::from_raw_parts_mut(numbers, 3)?, &[1, 2, 3])?;
    ///     assert_eq!(queue.download(&BufferSlice::from_raw_parts(numbers.add(1), 2)?)?, [2, 3]);
    ///     queue.device().free(numbers)?;
    /// }
    /// # Ok::<(), isokern::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// While the borrow lasts, the allocation is not freed, and the host neither writes these
    /// elements nor submits work that does.
    #[track_caller]
    pub unsafe fn from_raw_parts<'a>(start: *const T, len: usize) -> Result<SubBuffer<'a, T>> {
        locate(start.addr() as u64)?.elements::<T>(len).map(SubBuffer::new)
    }

    /// Like [`from_raw_parts`](Self::from_raw_parts), for writing.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let numbers = queue.device().allocate::<u32>(MemoryKind::Shared, 3)?;
    /// // SAFETY: the host reads only after the fill is over.
    /// unsafe {
    ///     queue.fill(&mut BufferSlice::from_raw_parts_mut(numbers, 3)?, 7)?.wait()?;
    ///     assert_eq!(*numbers, 7);
    ///     queue.device().free(numbers)?;
    /// }
    /// # Ok::<(), isokern::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// While the borrow lasts, the allocation is not freed, and the host uses these elements, and
    /// submits work that does, only through it.
    #[track_caller]
    pub unsafe fn from_raw_parts_mut<'a>(start: *mut T, len: usize) -> Result<SubBufferMut<'a, T>> {
        locate(start.addr() as u64)?.elements::<T>(len).map(SubBufferMut::new)
    }
}

/// A place in a raw allocation, or just past its end.
pub(crate) struct Located {
    pub device: Device,
    pub kind: MemoryKind,
    /// The whole allocation.
    pub bytes: Bytes,
    pub offset: u64,
}

impl Located {
    /// The `len` elements that start here.
    #[track_caller]
    pub fn elements<T>(self, len: usize) -> Result<Elements> {
        let Self { device, kind, bytes, offset } = self;
        let (start, size) = (bytes.pointer(), bytes.span().bytes);
        let end = u128::from(offset) + len as u128 * size_of::<T>() as u128;
        let (code, why) = if end > u128::from(size) {
            let why = format!(
                "are bytes {offset}..{end} of the allocation at {start:#x}, which has {size}"
            );
            (Code::OutOfBounds, why)
        } else if !(start + offset).is_multiple_of(align_of::<T>() as u64) {
            (Code::Misaligned, format!("are not aligned to {}", align_of::<T>()))
        } else {
            return Ok(Elements::new(device, kind, len, bytes.part(offset..end as u64)));
        };
        let message = format!("{len} `{}` at {:#x} {why}", type_name::<T>(), start + offset);
        check::note_misuse(&device, code, &message);
        Err(Error::new(ErrorKind::InvalidArgument, message))
    }
}

/// The raw allocation at an address, or an error that says what is there instead.
#[track_caller]
pub(crate) fn locate(address: u64) -> Result<Located> {
    let found = find(address);
    if found.is_none() {
        check::note_use_if_freed(address, "uses");
    }
    found.ok_or_else(|| unknown(address))
}

/// Like [`locate`], but `None` for `bytes` bytes that can only be the host's ordinary memory.
#[track_caller]
pub(crate) fn locate_or_host(address: u64, bytes: u128) -> Result<Option<Located>> {
    if let Some(found) = find(address) {
        return Ok(Some(found));
    }
    if address == 0 || process::is_forked() || is_freed(address) {
        return locate(address).map(Some);
    }
    let end = u128::from(address) + bytes;
    let why = match lock(&ALLOCATIONS).range(address..).next() {
        _ if end > usize::MAX as u128 || bytes > isize::MAX as u128 => "are more than exist".into(),
        Some((&next, _)) if u128::from(next) < end => {
            format!("run into the allocation at {next:#x}")
        }
        _ => return Ok(None),
    };
    Err(Error::new(ErrorKind::InvalidArgument, format!("{bytes} bytes at {address:#x} {why}")))
}

/// Every raw allocation of a device that is usable. None is reused while these are held.
pub(crate) fn live(device: &Device) -> Vec<Arc<Lease>> {
    let allocations = lock(&ALLOCATIONS);
    allocations.values().filter(|raw| raw.device == *device).map(|raw| raw.lease.clone()).collect()
}

pub(crate) fn find(address: u64) -> Option<Located> {
    if process::is_forked() {
        return None;
    }
    let allocations = lock(&ALLOCATIONS);
    let (start, Raw { device, kind, lease, orders_work }) =
        allocations.range(..=address).next_back()?;
    let (bytes, offset) = (lease.bytes().ordering_work(*orders_work), address - start);
    let within = offset <= bytes.span().bytes;
    within.then(|| Located { device: device.clone(), kind: *kind, bytes, offset })
}

/// Whether it is in memory that was freed, but that the driver does not have back.
fn is_freed(address: u64) -> bool {
    let held: Vec<_> = lock(&HELD).iter().filter_map(Weak::upgrade).collect();
    held.iter().any(|lease| lease.bytes().contains(address))
        || pool::is_cached(address)
        || check::was_freed(address)
}

fn unknown(address: u64) -> Error {
    let message = match address {
        0 => "the pointer is null".into(),
        _ if process::is_forked() => "raw allocations cannot be used after a `fork`".into(),
        _ if is_freed(address) => format!("{address:#x} is in memory that was freed"),
        _ => format!("{address:#x} is not from `Device::allocate`, or was freed"),
    };
    Error::new(ErrorKind::InvalidArgument, message)
}
