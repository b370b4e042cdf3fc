//! Sharing pointers and streams with other CUDA code.

use std::ffi::{c_int, c_void};
use std::sync::{Arc, OnceLock};

use isokern_runtime::interop;
use isokern_runtime::library::Untyped;

use super::buffers::{Buffer, bytes_for};
use super::devices::Device;
use super::events::Event;
use super::handles::{create, get};
use super::host::{self, out};
use super::launches::queued;
use super::queues::Queue;
use super::status::{Result, Status, call, invalid};
use super::types::Type;

const MOST_LENT: usize = 4096;

/// Frees borrowed memory. It may be called on any thread, and must not wait for a queue.
pub type Release = Option<unsafe extern "C" fn(context: *mut c_void)>;

/// Puts work in a `cudaStream_t`, given the device pointer of each buffer. It must return normally.
pub type Borrower = Option<
    unsafe extern "C" fn(stream: *mut c_void, pointers: *const *mut c_void, context: *mut c_void),
>;

/// Calls a function with the address of its context when it drops.
struct Owner(unsafe extern "C" fn(*mut c_void), usize);

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: the caller gave this function for this context.
        unsafe { self.0(std::ptr::with_exposed_provenance_mut(self.1)) }
    }
}

/// The number by which `cudaSetDevice` knows a device. For any other than a `cuda` device, this and
/// the next three give `ISOKERN_STATUS_UNSUPPORTED`.
#[unsafe(no_mangle)]
extern "C" fn isokern_cuda_ordinal(device: *const Device, ordinal: Option<&mut c_int>) -> Status {
    call(|| {
        *out(ordinal)? = interop::ordinal(&get(device)?.inner)?;
        Ok(())
    })
}

/// A queue that puts its work in a `cudaStream_t`, which must outlast it and may be null. Its work may
/// reach the stream late, so put what must follow that there within `isokern_cuda_lend`.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_cuda_borrow_stream(
    device: *const Device,
    stream: *mut c_void,
    queue: Option<&mut *mut Queue>,
) -> Status {
    // SAFETY: the caller vouches for the stream.
    create(queue, || Ok(Queue(unsafe { interop::queue_from_stream(&get(device)?.inner, stream) }?)))
}

/// A buffer in CUDA's device, pinned or managed memory, which other code may then use only within
/// `isokern_cuda_lend`. Unless this fails or `release` is null, that is called once the buffer has been
/// destroyed and the work on it is over.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_cuda_borrow_pointer(
    device: *const Device,
    r#type: Type,
    count: usize,
    pointer: *mut c_void,
    release: Release,
    context: *mut c_void,
    buffer: Option<&mut *mut Buffer>,
) -> Status {
    create(buffer, || {
        let (device, bytes) = (&get(device)?.inner, bytes_for(r#type, &[count])?);
        if !pointer.addr().is_multiple_of(r#type.size()?) {
            return Err(invalid(format!("{pointer:p} is not aligned for `{}`", r#type.name())));
        }
        // Empty until nothing can fail, since a refused pointer stays the caller's.
        let owner = Arc::new(OnceLock::new());
        // SAFETY: the caller vouches for the memory.
        let memory = unsafe {
            interop::buffer_from_raw::<u8>(device, pointer.cast(), bytes, owner.clone())
        }?;
        let buffer = Buffer::new(Untyped::of(memory), r#type)?;
        if let Some(release) = release {
            owner.get_or_init(|| Owner(release, context.expose_provenance()));
        }
        Ok(buffer)
    })
}

/// Calls `borrower` on this thread, to put work in the queue's stream in place of one launch. That work
/// may write the first `written` of the buffers, and read all. `event` may be null.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_cuda_lend(
    queue: *const Queue,
    buffers: *const *mut Buffer,
    count: usize,
    written: usize,
    borrower: Borrower,
    context: *mut c_void,
    event: Option<&mut *mut Event>,
) -> Status {
    queued(event, || {
        let queue = get(queue)?;
        let borrower = borrower.ok_or_else(|| invalid("the borrower is null"))?;
        if written > count || count > MOST_LENT {
            return Err(invalid(format!(
                "a loan has at most {MOST_LENT} buffers and writes some of those, not {written} of {count}"
            )));
        }
        // SAFETY: the caller's promise.
        let buffers = unsafe { host::array(buffers, count, "buffers") }?.iter();
        let mut memories =
            buffers.map(|&it| Ok(get(it)?.memory.clone())).collect::<Result<Vec<_>>>()?;
        let (mut loan, mut pointers) = (interop::Loan::new(&queue.0)?, Vec::<*mut c_void>::new());
        for (index, memory) in memories.iter_mut().enumerate() {
            pointers.push(match index < written {
                true => loan.write(memory.as_slice_mut::<u8>())?.cast(),
                false => loan.read(Untyped::as_slice::<u8>(memory))?.cast_mut().cast(),
            });
        }
        // SAFETY: the caller gave this function for this context.
        Ok(loan.run(|stream| unsafe { borrower(stream, pointers.as_ptr(), context) })?.1)
    })
}
