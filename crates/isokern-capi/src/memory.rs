//! Allocating and freeing.

use std::ffi::{c_int, c_uint};

use isokern_runtime::{MemoryKind, PointerInfo};

use crate::context::Context;
use crate::graphs::capture;
use crate::handles::Handle;
use crate::pools;
use crate::status::{Out, Result, Status, call};
use crate::streams::Stream;

/// As `cudaMemoryType` numbers them.
const KINDS: [(c_int, MemoryKind); 3] =
    [(1, MemoryKind::Host), (2, MemoryKind::Device), (3, MemoryKind::Shared)];

fn number(kind: MemoryKind) -> c_int {
    KINDS.iter().find(|(_, known)| *known == kind).map_or(0, |&(number, _)| number)
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtAllocate(pointer: Out<*mut u8>, bytes: usize, kind: c_int) -> c_int {
    call(|| {
        let (_, kind) =
            KINDS.iter().find(|(number, _)| *number == kind).ok_or(Status::INVALID_VALUE)?;
        capture::forbid_unrecorded()?;
        pointer.set(|| Context::working()?.allocate(*kind, bytes))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokernRtFree(pointer: *mut u8, kinds: c_uint) -> c_int {
    call(|| {
        let context = Context::working()?;
        if pointer.is_null() {
            return Ok(());
        }
        capture::forbid_unrecorded()?;
        let waited = if !pools::is_pooled(pointer) {
            context.streams.synchronize(context)
        } else if context.checks() && kinds >> number(MemoryKind::Device) & 1 == 1 {
            // A new queue comes after only what the host has waited for.
            let queue = context.device.queue()?;
            // SAFETY: the program gives the allocation up.
            let shown = unsafe { pools::show_end(&queue, pointer) };
            shown.and_then(|()| queue.wait()).or_else(|error| context.failed(error))
        } else {
            Ok(())
        };
        // SAFETY: the program gives the allocation up.
        waited.and(unsafe { free(context, pointer, kinds) })
    })
}

/// Work keeps the memory that it was given, so nothing need wait for the stream.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokernRtFreeAsync(pointer: *mut u8, stream: Handle) -> c_int {
    call(|| {
        let stream = Stream::find(stream)?;
        stream.context.health()?;
        capture::forbid_allocating(&stream)?;
        // SAFETY: the program gives the allocation up.
        unsafe {
            if stream.context.checks() {
                stream.give(|queue| pools::show_end(queue, pointer))?;
            }
            free(stream.context, pointer, 1 << number(MemoryKind::Device))
        }
    })
}

/// # Safety
///
/// Nothing uses the allocation later.
unsafe fn free(current: &Context, pointer: *mut u8, kinds: c_uint) -> Result {
    let info = PointerInfo::of(pointer);
    let owner = info.as_ref().map_or(Ok(current), |info| Context::of(info.device()))?;
    // The runtime refuses any other pointer itself, and tells the checker.
    if let Some(info) = info.filter(|info| info.offset() == 0)
        && (kinds >> number(info.kind()) & 1 == 0 || !owner.disown(pointer))
    {
        return Err(Status::INVALID_VALUE);
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { owner.device.free(pointer) }?)
}

#[repr(C)]
struct Allocation {
    kind: c_int,
    device: c_int,
    start: *const u8,
    bytes: usize,
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtFindAllocation(pointer: *const u8, found: Out<Allocation>) -> c_int {
    call(|| {
        found.set(|| {
            let Some(info) = PointerInfo::of(pointer) else {
                return Ok(Allocation { kind: 0, device: 0, start: std::ptr::null(), bytes: 0 });
            };
            let (kind, device) = (number(info.kind()), Context::of(info.device())?.number as c_int);
            Ok(Allocation {
                kind,
                device,
                start: pointer.wrapping_sub(info.offset()),
                bytes: info.bytes(),
            })
        })
    })
}
