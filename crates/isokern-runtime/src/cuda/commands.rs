//! A CUDA stream, and the commands that it takes.
//!
//! Each unsafe method needs the device memory that it names to stay allocated until the stream has
//! waited.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use super::api::{self, Handle, Status};
use super::context::Context;
use crate::{Error, ErrorKind, Result};

/// A launch with more shared memory than this must ask for it first.
const DEFAULT_SHARED_BYTES: u32 = 48 << 10;

pub struct Commands {
    pub context: Context,
    stream: Handle,
}

/// The shape of one CUDA launch.
pub struct Shape {
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
    pub shared_bytes: u32,
    /// The device's most.
    pub shared_limit: u32,
}

impl Commands {
    pub fn new(context: Context) -> Result<Self> {
        let mut stream = Handle::default();
        // SAFETY: the call only writes the handle.
        context.call("create a stream", |api| unsafe {
            (api.create_stream)(&mut stream, api::STREAM_NON_BLOCKING)
        })?;
        Ok(Self { context, stream })
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the stream lives as long as `self`.
        self.context.call("finish its work", |api| unsafe { (api.wait_for_stream)(self.stream) })
    }

    /// It waits, since the driver reads pinned memory after the call has returned.
    pub unsafe fn write(&self, to: u64, from: &[u8]) -> Result<()> {
        // SAFETY: the slice is borrowed until the wait is over.
        self.context.call("copy to the GPU", |api| unsafe {
            (api.copy_to_device)(to, from.as_ptr(), from.len(), self.stream)
        })?;
        self.wait()
    }

    pub unsafe fn read(&self, from: u64, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the slice is borrowed until the wait is over.
        self.context.call("copy from the GPU", |api| unsafe {
            (api.copy_to_host)(to.as_mut_ptr().cast(), from, to.len(), self.stream)
        })?;
        self.wait()
    }

    /// Reads 64-bit words, and leaves zeros in their place.
    pub unsafe fn take_words(&self, from: u64, count: usize) -> Result<Vec<u64>> {
        let (mut words, bytes) = (vec![0u64; count], 8 * count);
        // SAFETY: the slice covers the vector, and the driver writes only initialised bytes.
        unsafe {
            self.read(from, std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), bytes))?;
            self.fill(from, bytes, &[0])?;
        }
        Ok(words)
    }

    /// Repeats a pattern whose length divides `bytes`.
    pub unsafe fn fill(&self, to: u64, bytes: usize, pattern: &[u8]) -> Result<()> {
        let (context, stream) = (self.context, self.stream);
        if pattern.iter().all(|&byte| byte == pattern[0]) {
            // SAFETY: the caller vouches for the range.
            let fill = |api: &api::Api| unsafe { (api.fill_bytes)(to, pattern[0], bytes, stream) };
            return context.call("fill memory", fill);
        }
        if let Ok(word) = pattern.try_into().map(u32::from_le_bytes)
            && to.is_multiple_of(4)
        {
            // SAFETY: the caller vouches for the range, and it is aligned.
            let fill = |api: &api::Api| unsafe { (api.fill_words)(to, word, bytes / 4, stream) };
            return context.call("fill memory", fill);
        }
        // The driver repeats no other pattern, so write a little and keep doubling it.
        let start = pattern.repeat(bytes.min(1 << 16).div_ceil(pattern.len()));
        // SAFETY: this is no longer than the range.
        unsafe { self.write(to, &start) }?;
        let mut filled = start.len();
        while filled < bytes {
            let more = filled.min(bytes - filled);
            // SAFETY: both halves lie in the range, and do not overlap.
            context.call("fill memory", |api| unsafe {
                (api.copy_on_device)(to + filled as u64, to, more, stream)
            })?;
            filled += more;
        }
        Ok(())
    }

    /// `words` must be the function's one parameter.
    pub unsafe fn launch(&self, function: Handle, shape: &Shape, words: &mut [u64]) -> Result<()> {
        let Shape { groups: [gx, gy, gz], group_size: [x, y, z], shared_bytes, shared_limit } =
            *shape;
        if shared_bytes > DEFAULT_SHARED_BYTES {
            // Always asking for the most keeps launches from other threads valid.
            let attribute = api::FUNCTION_MAX_DYNAMIC_SHARED_BYTES;
            // SAFETY: the function is loaded.
            self.context.call("reserve shared memory", |api| unsafe {
                (api.set_function_attribute)(function, attribute, shared_limit as i32)
            })?;
        }
        let mut parameters: [*mut c_void; 1] = [words.as_mut_ptr().cast()];
        let (parameters, extra) = (parameters.as_mut_ptr(), std::ptr::null_mut());
        // SAFETY: the driver copies the words before it returns; the caller vouches for the rest.
        let status = self.context.status(|api| unsafe {
            (api.launch)(
                function,
                gx,
                gy,
                gz,
                x,
                y,
                z,
                shared_bytes,
                self.stream,
                parameters,
                extra,
            )
        });
        if status == Status::OUT_OF_MEMORY {
            let message = "the GPU has no room for its local arrays, which are reserved for every \
                           item that can be resident at once; keep the large ones in buffers";
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        self.context.api.check(status, "launch the kernel")
    }
}

impl Drop for Commands {
    fn drop(&mut self) {
        // SAFETY: the stream is ours, and is not used again.
        self.context.release(|api| unsafe {
            let _ = (api.wait_for_stream)(self.stream);
            (api.destroy_stream)(self.stream)
        });
    }
}
