//! A CUDA stream, and the plain commands that it takes.
//!
//! Each unsafe method needs the memory that it names to stay allocated until the command is over.

use std::ffi::{c_int, c_void};

use super::api::{self, Handle, Status};
use super::context::Context;
use crate::{Error, ErrorKind, Result};

pub struct Commands {
    pub context: Context,
    pub stream: Handle,
    is_foreign: bool,
}

/// The shape of one CUDA launch.
#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
    pub shared_bytes: u32,
}

impl Commands {
    pub fn new(context: Context) -> Result<Self> {
        Self::with_priority(context, 0)
    }

    /// A stream that goes ahead of the others.
    pub fn urgent(context: Context) -> Result<Self> {
        // Lower is more urgent, and the driver clamps the number to its range.
        Self::with_priority(context, -100)
    }

    fn with_priority(context: Context, priority: c_int) -> Result<Self> {
        let mut stream = Handle::default();
        // SAFETY: the call only writes the handle.
        context.call("create a stream", |api| unsafe {
            (api.create_stream)(&mut stream, api::STREAM_NON_BLOCKING, priority)
        })?;
        Ok(Self { context, stream, is_foreign: false })
    }

    /// `stream` must outlive the commands that it is given.
    pub unsafe fn foreign(context: Context, stream: Handle) -> Result<Self> {
        let refuse = |why: &str| {
            let message = format!("cannot make a queue of that stream: {why}");
            Err(Error::new(ErrorKind::InvalidArgument, message))
        };
        if stream == Handle::PER_THREAD_STREAM {
            return refuse(
                "a queue works from several threads, so it can't use the per-thread one",
            );
        }
        let mut found = Handle::default();
        // SAFETY: the caller vouches for the stream.
        let ask = |api: &api::Api| unsafe { (api.stream_context)(stream, &mut found) };
        context.call("find the stream's context", ask)?;
        if !context.is(found) {
            return refuse("it was not created in this GPU's primary context");
        }
        Ok(Self { context, stream, is_foreign: true })
    }

    pub fn is_idle(&self) -> Result<bool> {
        // SAFETY: the stream lives as long as `self`.
        self.context.query(|api| unsafe { (api.query_stream)(self.stream) })
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the stream lives as long as `self`.
        self.context.call("finish its work", |api| unsafe { (api.wait_for_stream)(self.stream) })
    }

    pub unsafe fn copy(&self, from: u64, to: u64, bytes: u64) -> Result<()> {
        // SAFETY: the caller vouches for the ranges.
        self.context
            .call("copy memory", |api| unsafe { (api.copy)(to, from, bytes as usize, self.stream) })
    }

    /// Copies to the host, and waits.
    pub unsafe fn read_words(&self, from: u64, to: &mut [u64]) -> Result<()> {
        let (address, bytes) = (to.as_mut_ptr().expose_provenance(), size_of_val(to));
        // SAFETY: the slice is borrowed until the wait is over.
        unsafe { self.copy(from, address as u64, bytes as u64) }?;
        self.wait()
    }

    pub unsafe fn fill_bytes(&self, to: u64, byte: u8, count: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        let fill = |api: &api::Api| unsafe { (api.fill_bytes)(to, byte, count, self.stream) };
        self.context.call("fill memory", fill)
    }

    /// `to` must be aligned.
    pub unsafe fn fill_words(&self, to: u64, word: u32, count: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        let fill = |api: &api::Api| unsafe { (api.fill_words)(to, word, count, self.stream) };
        self.context.call("fill memory", fill)
    }

    /// There must be a pointer to the value of each of the function's parameters.
    #[inline]
    pub unsafe fn launch(
        &self,
        function: Handle,
        shape: &Shape,
        parameters: &mut [*mut c_void],
    ) -> Status {
        let Shape { groups: [gx, gy, gz], group_size: [x, y, z], shared_bytes: shared } = *shape;
        let (parameters, extra) = (parameters.as_mut_ptr(), std::ptr::null_mut());
        // SAFETY: the driver copies the values before it returns; the caller vouches for the rest.
        self.context.status(|api| unsafe {
            (api.launch)(function, gx, gy, gz, x, y, z, shared, self.stream, parameters, extra)
        })
    }
}

impl Drop for Commands {
    fn drop(&mut self) {
        if self.is_foreign {
            return;
        }
        // SAFETY: the stream is ours, and is not used again.
        self.context.release(|api| unsafe {
            let _ = (api.wait_for_stream)(self.stream);
            (api.destroy_stream)(self.stream)
        });
    }
}
