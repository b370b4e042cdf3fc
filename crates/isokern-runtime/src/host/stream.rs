//! A stream that does its work at once, on the calling thread.

use std::mem::MaybeUninit;

use isokern_ir::Geometry;

use crate::Result;
use crate::driver::{Arg, Code, Launched, Outcome, Span, Stream};

/// The part of a [`HostStream`] that differs between drivers.
pub trait Runner: Send {
    /// Runs a launch to its end.
    ///
    /// # Safety
    ///
    /// As for [`Stream::launch`].
    unsafe fn run(
        &mut self,
        code: &dyn Code,
        geometry: &Geometry,
        args: &[Arg<'_>],
    ) -> Result<Outcome>;
}

/// The stream of a driver whose [`Memory::address`](crate::driver::Memory::address) is the host's.
pub struct HostStream<R>(pub R);

fn pointer(span: Span<'_>) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(span.address() as usize)
}

impl<R: Runner> Stream for HostStream<R> {
    unsafe fn write(&mut self, to: Span<'_>, from: &[u8]) -> Result<()> {
        // SAFETY: the span is as long as the slice, and ours alone for now.
        unsafe { pointer(to).copy_from_nonoverlapping(from.as_ptr(), from.len()) };
        Ok(())
    }

    unsafe fn read(&mut self, from: Span<'_>, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the span is as long as the slice, and nothing writes it for now.
        unsafe { pointer(from).copy_to_nonoverlapping(to.as_mut_ptr().cast(), to.len()) };
        Ok(())
    }

    unsafe fn fill(&mut self, to: Span<'_>, pattern: &[u8]) -> Result<()> {
        // SAFETY: the span is initialised memory, and ours alone for now.
        let bytes = unsafe { std::slice::from_raw_parts_mut(pointer(to), to.bytes as usize) };
        if pattern.iter().all(|&byte| byte == pattern[0]) {
            bytes.fill(pattern[0]);
        } else {
            // Copying a page at a time is as fast as `memcpy`, whatever the pattern's length.
            let tile = pattern.repeat(bytes.len().min(4096).div_ceil(pattern.len()));
            for chunk in bytes.chunks_mut(tile.len()) {
                chunk.copy_from_slice(&tile[..chunk.len()]);
            }
        }
        Ok(())
    }

    unsafe fn launch(
        &mut self,
        code: &dyn Code,
        geometry: &Geometry,
        args: &[Arg<'_>],
    ) -> Result<Launched> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.0.run(code, geometry, args) }.map(Launched::Finished)
    }

    fn finish(&mut self) -> Result<Vec<(usize, Outcome)>> {
        Ok(Vec::new())
    }

    fn is_immediate(&self) -> bool {
        true
    }
}
