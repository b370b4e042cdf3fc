//! Stream-ordered allocation.
//!
//! Memory is ready at once, and work keeps what it was given, so no stream need wait. The checker is
//! shown each end of an allocation's life as a write of all of it, which races with any use that the
//! streams do not put between the two.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;

use isokern_runtime::cxx::{self, Pitched};
use isokern_runtime::{MemoryKind, PointerInfo, Queue};

use crate::context::Context;
use crate::graphs::capture;
use crate::handles::Handle;
use crate::lock;
use crate::status::{Out, Result, Status, call};
use crate::streams::Stream;

/// Those of one device.
#[derive(Default)]
pub struct Pools(Mutex<Accounts>);

#[derive(Default)]
struct Accounts {
    /// The pool and the size of each, by address.
    allocations: BTreeMap<usize, (u64, u64)>,
    uses: BTreeMap<u64, Use>,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Use {
    bytes: u64,
    most_bytes: u64,
}

impl Pools {
    /// Whether it was the start of one of their allocations, which it no longer is.
    pub fn disown(&self, pointer: *mut u8) -> bool {
        let mut accounts = lock(&self.0);
        let Some((pool, bytes)) = accounts.allocations.remove(&pointer.addr()) else {
            return false;
        };
        accounts.uses.entry(pool).or_default().bytes -= bytes;
        true
    }

    fn own(&self, pointer: *mut u8, pool: u64, bytes: u64, limit: u64) -> Result {
        let Accounts { allocations, uses } = &mut *lock(&self.0);
        let used = uses.entry(pool).or_default();
        if used.bytes + bytes > limit {
            return Err(Status::MEMORY_ALLOCATION);
        }
        allocations.insert(pointer.addr(), (pool, bytes));
        used.bytes += bytes;
        used.most_bytes = used.most_bytes.max(used.bytes);
        Ok(())
    }
}

pub fn is_pooled(pointer: *mut u8) -> bool {
    let owner = PointerInfo::of(pointer).and_then(|info| Context::of(info.device()).ok());
    owner.is_some_and(|owner| lock(&owner.pools.0).allocations.contains_key(&pointer.addr()))
}

fn whole(start: *mut u8) -> Pitched {
    Pitched { start, pitch: [0; 2] }
}

/// The write is a copy of other new memory, so that every bit stays unwritten.
fn show_start(stream: &Stream, pointer: *mut u8, bytes: usize) -> Result {
    let device = &stream.context.device;
    let blank = cxx::allocate(device, MemoryKind::Device, bytes)?;
    // SAFETY: both allocations have these bytes, and nothing else knows of them yet.
    unsafe {
        let extent = [bytes as u64, 1, 1];
        let copied = stream.give(|queue| cxx::copy(queue, whole(blank), whole(pointer), extent));
        copied.and(device.free(blank).map_err(Status::from))
    }
}

/// Any other pointer than the start of an allocation is left for the freeing to refuse.
///
/// # Safety
///
/// The program gives the allocation up.
pub unsafe fn show_end(queue: &Queue, pointer: *mut u8) -> isokern_runtime::Result<()> {
    let is_whole = |info: &PointerInfo| {
        info.offset() == 0 && info.kind() == MemoryKind::Device && info.device() == queue.device()
    };
    let bytes = PointerInfo::of(pointer).filter(is_whole).map_or(0, |info| info.bytes() as u64);
    // SAFETY: the caller's promise.
    unsafe { cxx::fill(queue, whole(pointer), 0, [bytes, 1, 1]) }
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtAllocateAsync(
    pointer: Out<*mut u8>,
    bytes: usize,
    device: c_int,
    pool: u64,
    limit: u64,
    stream: Handle,
) -> c_int {
    call(|| {
        let (context, stream) = (Context::numbered(device)?, Stream::find(stream)?);
        context.health()?;
        capture::forbid_allocating(&stream)?;
        pointer.set(|| {
            let pointer = cxx::allocate(&context.device, MemoryKind::Device, bytes)?;
            if pointer.is_null() {
                return Ok(pointer);
            }
            let shown = if context.checks() { show_start(&stream, pointer, bytes) } else { Ok(()) };
            let owned = shown.and_then(|()| context.pools.own(pointer, pool, bytes as u64, limit));
            // SAFETY: the program never learns of the allocation.
            owned.inspect_err(|_| _ = unsafe { context.device.free(pointer) })?;
            Ok(pointer)
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtPoolUse(device: c_int, pool: u64, restart: c_int, found: Out<Use>) -> c_int {
    call(|| {
        found.set(|| {
            let mut accounts = lock(&Context::numbered(device)?.pools.0);
            let used = accounts.uses.entry(pool).or_default();
            if restart != 0 {
                used.most_bytes = used.bytes;
            }
            Ok(*used)
        })
    })
}
