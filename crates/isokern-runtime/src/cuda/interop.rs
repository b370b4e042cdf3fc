//! Sharing buffers and streams with NVIDIA's libraries, and with any other CUDA code.
//!
//! isokern works in each GPU's primary context, as the CUDA runtime and its libraries do. On any
//! other device, each function here gives an error of the kind [`ErrorKind::Unsupported`].
//!
//! ```
//! # use isokern::prelude::*;
//! use isokern::{ErrorKind, cuda::Loan};
//!
//! let queue = Device::select("cpu")?.queue()?;
//! assert_eq!(Loan::new(&queue).unwrap_err().kind(), ErrorKind::Unsupported);
//! # Ok::<(), isokern::Error>(())
//! ```

use std::any::Any;
use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use isokern_lang::Element;

use super::api::Handle;
use super::commands::Commands;
use super::stream::CudaStream;
use super::{Gpu, foreign};
use crate::buffer::{Access, Bytes};
use crate::driver::Stream;
use crate::{Buffer, BufferSlice, Device, Error, ErrorKind, Event, Queue, Result};

/// Lends a queue's stream, and some buffers, to other CUDA code.
///
/// What that code puts in the stream takes the place of one launch: it is ordered by the buffers
/// that were lent, across queues too, and fault marks pass from any of them to those it may write.
///
/// ```
/// # use isokern::prelude::*;
/// # extern "C" fn scale(_: *mut std::ffi::c_void, _: *const f32, _: *mut f32) -> i32 { 0 }
/// use isokern::{ErrorKind, cuda::Loan};
///
/// let queue = Device::from_env()?.queue()?;
/// let (x, mut y) = (queue.upload(&[1.0f32; 100])?, queue.zeros::<f32>(100)?);
/// match Loan::new(&queue) {
///     Ok(mut loan) => {
///         // `scale` is a CUDA library's function, which takes a stream and two device pointers.
///         let (from, to) = (loan.read(&x)?, loan.write(&mut y)?);
///         let (status, _event) = loan.run(|stream| scale(stream, from, to))?;
///         assert_eq!(status, 0);
///     }
///     Err(error) => assert_eq!(error.kind(), ErrorKind::Unsupported),
/// }
/// # Ok::<(), isokern::Error>(())
/// ```
#[must_use = "nothing is lent until `run` is called"]
pub struct Loan<'a> {
    queue: &'a Queue,
    uses: Vec<(Bytes, Access)>,
    borrows: PhantomData<&'a mut ()>,
}

impl<'a> Loan<'a> {
    /// A loan of this queue's stream, with no buffers so far.
    pub fn new(queue: &'a Queue) -> Result<Self> {
        gpu(queue.device())?;
        Ok(Self { queue, uses: Vec::new(), borrows: PhantomData })
    }

    /// Adds a buffer that the work only reads, and gives its device pointer.
    ///
    /// That is null for an empty one, and otherwise the same for as long as the buffer lives.
    pub fn read<T: Element>(&mut self, buffer: &'a BufferSlice<T>) -> Result<*const T> {
        self.add(buffer, Access::Read).map(<*mut T>::cast_const)
    }

    /// Like [`read`](Self::read), for a buffer that the work may write too.
    pub fn write<T: Element>(&mut self, buffer: &'a mut BufferSlice<T>) -> Result<*mut T> {
        self.add(buffer, Access::Write)
    }

    fn add<T: Element>(&mut self, buffer: &BufferSlice<T>, access: Access) -> Result<*mut T> {
        buffer.elements().refuse_if_spread(&"the buffer")?;
        let (ours, theirs) = (self.queue.device(), buffer.device());
        if ours != theirs {
            let message = format!(
                "a queue of {ours} cannot lend a buffer of {theirs}; `Queue::copy` brings it over"
            );
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let Some(bytes) = &buffer.elements().bytes else { return Ok(std::ptr::null_mut()) };
        self.uses.push((bytes.clone(), access));
        Ok(std::ptr::with_exposed_provenance_mut(bytes.span().address() as usize))
    }

    /// Calls `enqueue` with the `CUstream`, which is also a `cudaStream_t`. Gives its result, and
    /// an event that is over when the work that it put in the stream is.
    ///
    /// It is called on this thread, with the GPU's context current, as soon as all the work that
    /// must come first is in the stream or over. The stream and the pointers may be used only for
    /// work that it puts in the stream, or that it has the stream wait for.
    pub fn run<R>(self, enqueue: impl FnOnce(*mut c_void) -> R) -> Result<(R, Event)> {
        let context = gpu(self.queue.device())?.context()?;
        let _entered = context.enter().map_err(|status| context.error(status, "use the GPU"))?;
        let borrower = |stream: &dyn Stream| {
            let stream = (stream as &dyn Any).downcast_ref::<CudaStream>();
            enqueue(stream.expect("a GPU's queues have its streams").handle().to_pointer())
        };
        // SAFETY: only unsafe code can use the pointers, and it is told how it may.
        unsafe { self.queue.lend(self.uses, borrower) }
    }
}

impl fmt::Debug for Loan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a loan of {:?} and {} buffers", self.queue, self.uses.len())
    }
}

/// The number by which CUDA knows the device, as `cudaSetDevice` and `cuDeviceGet` take it.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::{Backend, cuda};
///
/// let device = Device::from_env()?;
/// assert_eq!(cuda::ordinal(&device).is_ok(), device.backend() == Backend::Cuda);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn ordinal(device: &Device) -> Result<i32> {
    Ok(gpu(device)?.ordinal)
}

/// A queue that puts its work in somebody else's stream, and never destroys it. Null is CUDA's
/// legacy default stream.
///
/// The queue's work comes after all that is in the stream when the work is submitted. It may reach
/// the stream later than that, so put other work that must follow it there within [`Loan::run`].
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::{Backend, cuda};
///
/// let device = Device::from_env()?;
/// // SAFETY: the default stream is never destroyed.
/// let queue = unsafe { cuda::queue_from_stream(&device, std::ptr::null_mut()) };
/// assert_eq!(queue.is_ok(), device.backend() == Backend::Cuda);
/// # Ok::<(), isokern::Error>(())
/// ```
///
/// # Safety
///
/// `stream` is a `CUstream` or a `cudaStream_t`. It is neither destroyed nor capturing a graph
/// until the queue has been dropped and its work is over.
pub unsafe fn queue_from_stream(device: &Device, stream: *mut c_void) -> Result<Queue> {
    let (services, stream) = (gpu(device)?.services()?, Handle::from_pointer(stream));
    // SAFETY: the caller vouches for the stream.
    let commands = unsafe { Commands::foreign(services.context, stream) }?;
    Queue::on_stream(device, Arc::new(CudaStream::new(services, commands)?), false)
}

/// A buffer of `len` elements in somebody else's device, pinned or managed memory.
///
/// `owner` is dropped, on any thread, once the buffer has been dropped and the work on it is over,
/// or at once after an error. So it can free the memory; `()` leaves that to the caller. It must
/// not wait for a queue. Memory that CUDA does not know, or knows to be too short, is refused.
///
/// ```
/// # use isokern::prelude::*;
/// let mut ordinary = vec![0.0f32; 100];
/// // SAFETY: the vector owns the elements, and nothing else uses them.
/// let buffer = unsafe {
///     isokern::cuda::buffer_from_raw(&Device::from_env()?, ordinary.as_mut_ptr(), 100, ordinary)
/// };
/// // It needs a `cuda` device, and memory from `cudaMalloc` or its kin.
/// assert!(buffer.is_err());
/// # Ok::<(), isokern::Error>(())
/// ```
///
/// # Safety
///
/// The elements stay allocated until `owner` is dropped, and are part of no other buffer. Work
/// that already uses them is over, or is ahead in the stream of the queue that first uses the
/// buffer. From then on other code uses them only through a [`Loan`].
pub unsafe fn buffer_from_raw<T: Element>(
    device: &Device,
    start: *mut T,
    len: usize,
    owner: impl Send + Sync + 'static,
) -> Result<Buffer<T>> {
    let bytes = (len as u64).saturating_mul(size_of::<T>() as u64);
    let address = start.expose_provenance() as u64;
    let (kind, memory) = foreign::memory(gpu(device)?, address, bytes, owner)?;
    Buffer::adopt(device, kind, memory, len)
}

fn gpu(device: &Device) -> Result<&Gpu> {
    device.usable()?;
    (device.driver() as &dyn Any).downcast_ref().ok_or_else(|| {
        let message = format!(
            "{device} has no CUDA streams or pointers; choose an NVIDIA GPU, as with \
             ISOKERN_DEVICE=cuda"
        );
        Error::new(ErrorKind::Unsupported, message)
    })
}
