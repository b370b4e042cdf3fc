//! Allocations.
//!
//! | Kind | With fine-grained SVM | With coarse-grained SVM | Without SVM |
//! |---|---|---|---|
//! | `Device` | Coarse-grained | Coarse-grained | A `cl_mem` |
//! | `Host`, `Shared` | Fine-grained | Pinned, with a twin | Pinned, with a twin |
//!
//! OpenCL lets no command use memory that the host has mapped, while our users may touch any bytes
//! that no work is using. So pinned memory stays mapped and is never given to a kernel. A launch
//! copies the ranges that it is given to a *twin* on the device, and back if it may write them.

use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::api::{CreateBufferNv, Status};
use super::commands::{Address, Commands};
use super::context::{Context, Object};
use super::facts::Svm;
use crate::driver::Memory;
use crate::host::Claim;
use crate::sync::lock;
use crate::{Error, ErrorKind, MemoryKind, Result, process};

const READ_WRITE: u64 = 1 << 0;
const READ_ONLY: u64 = 1 << 2;
const IN_HOST_MEMORY: u64 = 1 << 4;
const INITIALISED: u64 = 1 << 5;
const FINE_GRAINED: u64 = 1 << 10;
const WITH_ATOMICS: u64 = 1 << 11;
const MAP_READ_WRITE: u64 = 1 << 0 | 1 << 1;
const NVIDIA_ON_HOST: u64 = 1 << 0;

/// A `cl_mem` has no address, so each is given one that no pointer of the host can have.
static NEXT_ADDRESS: AtomicU64 = AtomicU64::new(1 << 62);

pub struct OpenClMemory {
    context: &'static Context,
    bytes: u64,
    storage: Storage,
    _room: Room,
}

enum Storage {
    Buffer { buffer: Object, address: u64 },
    Svm { start: *mut u8, is_fine: bool },
    Pinned { buffer: Object, start: *mut u8, twin: OnceLock<Box<OpenClMemory>> },
}

// SAFETY: it owns plain bytes, and gives access to them only as a raw pointer.
unsafe impl Send for OpenClMemory {}
// SAFETY: as above.
unsafe impl Sync for OpenClMemory {}

impl OpenClMemory {
    pub fn new(context: &'static Context, kind: MemoryKind, bytes: u64) -> Result<Self> {
        let (facts, size) = (context.facts, bytes as usize);
        let room = Room::take(context, kind, bytes)?;
        let storage = match (kind, facts.svm) {
            (MemoryKind::Device, Svm::Absent) => Storage::Buffer {
                buffer: buffer(context, size)?,
                address: NEXT_ADDRESS.fetch_add(bytes.next_multiple_of(4096), Relaxed),
            },
            (MemoryKind::Device, _) => svm(context, READ_WRITE, size)?,
            (_, Svm::Fine { atomics }) => {
                let atomics = if atomics { WITH_ATOMICS } else { 0 };
                svm(context, READ_WRITE | FINE_GRAINED | atomics, size)?
            }
            _ => pin(context, create(context, READ_WRITE | IN_HOST_MEMORY, size, null())?, size)?,
        };
        Ok(Self { context, bytes, storage, _room: room })
    }

    /// Pinned memory that NVIDIA's kernels write over the bus, and its `cl_mem`.
    pub fn zero_copy(context: &'static Context, bytes: u64) -> Result<Option<(Self, Address)>> {
        let (api, name) = (context.api, c"clCreateBufferNV".as_ptr());
        // SAFETY: the name ends with a zero, and this is the type of the function that has it.
        let make = context.facts.has_zero_copy.then(|| unsafe {
            let found = (api.extension)(context.hardware.platform, name);
            std::mem::transmute::<*mut std::ffi::c_void, Option<CreateBufferNv>>(found)
        });
        let Some(make) = make.flatten() else { return Ok(None) };
        let (room, size) = (Room::take(context, MemoryKind::Host, bytes)?, bytes as usize);
        // SAFETY: these flags take no pointer.
        let buffer = unsafe {
            context.create("allocate pinned memory", api.release_buffer, |status| {
                make(context.object.handle, READ_WRITE, NVIDIA_ON_HOST, size, null(), status)
            })
        }?;
        let address = Address::Buffer(buffer.handle, 0);
        let storage = pin(context, buffer, size)?;
        Ok(Some((Self { context, bytes, storage, _room: room }, address)))
    }

    /// Where copies and fills find it.
    pub fn start(&self) -> Address {
        match &self.storage {
            Storage::Buffer { buffer, .. } => Address::Buffer(buffer.handle, 0),
            Storage::Svm { start, .. } => Address::Svm(*start, 0),
            Storage::Pinned { start, .. } => Address::Host(*start),
        }
    }

    /// Where kernels find it, if that is elsewhere.
    pub fn twin(&self) -> Result<Option<Address>> {
        let Storage::Pinned { twin, .. } = &self.storage else { return Ok(None) };
        if twin.get().is_none() {
            _ = twin.set(Box::new(Self::new(self.context, MemoryKind::Device, self.bytes)?));
        }
        Ok(twin.get().map(|twin| twin.start()))
    }
}

impl Memory for OpenClMemory {
    fn address(&self) -> u64 {
        match self.storage {
            Storage::Buffer { address, .. } => address,
            Storage::Svm { start, .. } | Storage::Pinned { start, .. } => {
                start.expose_provenance() as u64
            }
        }
    }

    fn on_host(&self) -> Option<*mut u8> {
        match self.storage {
            Storage::Svm { start, is_fine: true } | Storage::Pinned { start, .. } => Some(start),
            _ => None,
        }
    }
}

impl Drop for OpenClMemory {
    fn drop(&mut self) {
        let context = self.context;
        if process::is_forked() || context.health().is_err() {
            return;
        }
        match &self.storage {
            Storage::Buffer { .. } => {}
            // SAFETY: the allocation is ours, and outlives the work that uses it.
            Storage::Svm { start, .. } => unsafe {
                let _turn = lock(&context.svm_turn);
                (context.svm().free)(context.object.handle, *start);
            },
            Storage::Pinned { buffer, start, .. } => {
                let (side, unmap) = (Commands::side(context), context.api.unmap);
                // SAFETY: as above. The driver frees the buffer once this command is over.
                _ = unsafe { unmap(side.queue, buffer.handle, *start, 0, null(), null_mut()) };
                _ = side.flush();
            }
        }
    }
}

/// A `cl_mem` with unspecified contents.
pub fn buffer(context: &Context, bytes: usize) -> Result<Object> {
    create(context, READ_WRITE, bytes, null())
}

/// A `cl_mem` that holds a copy of these bytes, of which there are some.
pub fn constants(context: &Context, bytes: &[u8]) -> Result<Object> {
    create(context, READ_ONLY | INITIALISED, bytes.len(), bytes.as_ptr())
}

fn create(context: &Context, flags: u64, bytes: usize, contents: *const u8) -> Result<Object> {
    let api = context.api;
    // SAFETY: the contents are null or of this length, and the driver copies them at once.
    unsafe {
        context.create("allocate memory", api.release_buffer, |status| {
            (api.create_buffer)(context.object.handle, flags, bytes, contents, status)
        })
    }
}

fn svm(context: &Context, flags: u64, bytes: usize) -> Result<Storage> {
    let _turn = lock(&context.svm_turn);
    // SAFETY: the device has this kind of memory. An alignment of zero means 128 bytes.
    let start = unsafe { (context.svm().allocate)(context.object.handle, flags, bytes, 0) };
    if start.is_null() {
        return Err(no_room(bytes as u64, "the OpenCL driver refused them"));
    }
    Ok(Storage::Svm { start, is_fine: flags & FINE_GRAINED != 0 })
}

/// Maps a new buffer for good. OpenCL aligns the mapping to 64 bytes or more.
fn pin(context: &'static Context, buffer: Object, bytes: usize) -> Result<Storage> {
    let (mut status, map, queue) = (Status::SUCCESS, context.api.map, context.side.handle);
    // SAFETY: the buffer is of this size, and the call blocks until it is mapped.
    let start = unsafe {
        map(queue, buffer.handle, 1, MAP_READ_WRITE, 0, bytes, 0, null(), null_mut(), &mut status)
    };
    context.check(status, "allocate pinned memory")?;
    Ok(Storage::Pinned { buffer, start, twin: OnceLock::new() })
}

/// A share of the memory. Drivers grant more than they have, and fail in some later command.
struct Room {
    context: &'static Context,
    on_device: u64,
    _on_host: Option<Claim>,
}

impl Room {
    fn take(context: &'static Context, kind: MemoryKind, bytes: u64) -> Result<Self> {
        let (facts, total) = (context.facts, context.facts.limits.memory_bytes);
        if bytes > facts.largest_allocation {
            let most = facts.largest_allocation;
            return Err(no_room(bytes, &format!("the OpenCL driver gives at most {most} at once")));
        }
        let is_on_host = kind != MemoryKind::Device || facts.uses_host_memory;
        let _on_host = is_on_host.then(|| Claim::new(bytes)).transpose()?;
        let on_device = if kind == MemoryKind::Device { bytes } else { 0 };
        let add = |taken: u64| Some(taken + on_device).filter(|&sum| sum <= total);
        context.taken.fetch_update(Relaxed, Relaxed, add).map_err(|taken| {
            no_room(bytes, &format!("the device has {} free, of {total}", total - taken))
        })?;
        Ok(Self { context, on_device, _on_host })
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        self.context.taken.fetch_sub(self.on_device, Relaxed);
    }
}

fn no_room(bytes: u64, reason: &str) -> Error {
    let message =
        format!("cannot allocate {bytes} bytes: {reason}; drop some buffers or use smaller ones");
    Error::new(ErrorKind::OutOfMemory, message)
}
