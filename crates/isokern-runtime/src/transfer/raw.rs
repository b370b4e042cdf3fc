//! Copies and fills by raw pointer.

use isokern_lang::Element;

use super::plan::Plan;
use crate::buffer::{Elements, raw};
use crate::{Error, Event, Queue, Result};

impl Queue {
    /// Copies `len` elements. Each pointer is into a [raw allocation](crate::Device::allocate), or
    /// else into ordinary host memory.
    ///
    /// Between raw allocations it is like [`copy`](Self::copy), and they may overlap. Ordinary
    /// memory is done with when it returns, as in [`write`](Self::write) and [`read`](Self::read).
    ///
    /// It is an error if a range runs past its allocation, or a pointer is null or known to be freed.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let (there, mut back) = (queue.device().allocate::<u32>(MemoryKind::Device, 2)?, [0; 2]);
    /// // SAFETY: each side has two elements, which nothing else uses.
    /// unsafe {
    ///     queue.copy_raw([1, 2].as_ptr(), there, 2)?;
    ///     queue.copy_raw(there, back.as_mut_ptr(), 2)?;
    ///     queue.device().free(there)?;
    /// }
    /// assert_eq!(back, [1, 2]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// Ordinary memory is valid for `len` elements. Until the copy ends, the host does not write the
    /// source or use the target. Neither is borrowed in a way that forbids the copy.
    #[track_caller]
    pub unsafe fn copy_raw<T: Copy>(
        &self,
        from: *const T,
        to: *mut T,
        len: usize,
    ) -> Result<Event> {
        self.device().usable()?;
        let bytes = len as u128 * size_of::<T>() as u128;
        if bytes == 0 {
            return self.event();
        }
        let source = side(from, len).map_err(refusal("copy from a pointer"))?;
        let target = side(to, len).map_err(refusal("copy to a pointer"))?;
        let plan = Plan::contiguous(bytes as u64);
        match (&source, &target) {
            (Some(source), Some(target)) => self.transfer(source, target, plan),
            // SAFETY: the caller answers for the host's side, and the other has been checked.
            (None, Some(target)) => unsafe { self.send(target, from.cast(), plan) },
            // SAFETY: as above.
            (Some(source), None) => unsafe { self.fetch(source, to.cast(), plan) },
            (None, None) => {
                let turn = self.event()?;
                turn.wait()?;
                // SAFETY: the caller answers for both sides.
                unsafe { std::ptr::copy(from, to, len) };
                Ok(turn)
            }
        }
    }

    /// Sets `len` elements of a [raw allocation](crate::Device::allocate) of this queue's device to
    /// `value`. It is an error unless they lie within one.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let numbers = queue.device().allocate::<u32>(MemoryKind::Device, 2)?;
    /// // SAFETY: nothing else uses the allocation.
    /// unsafe {
    ///     assert!(queue.fill_raw(numbers, 7, 2).is_ok() && queue.fill_raw(numbers, 7, 3).is_err());
    ///     queue.device().free(numbers)?;
    /// }
    /// # Ok::<(), isokern::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// The elements are not borrowed, and the host does not use them until the fill ends.
    #[track_caller]
    pub unsafe fn fill_raw<T: Element>(&self, to: *mut T, value: T, len: usize) -> Result<Event> {
        self.device().usable()?;
        if len == 0 || size_of::<T>() == 0 {
            return self.event();
        }
        let found = raw::locate(to.addr() as u64).map_err(refusal("fill"))?;
        let elements = found.elements::<T>(len).map_err(refusal("fill"))?;
        self.repeat(&elements, bytemuck::bytes_of(&value))
    }
}

/// `None` for the host's ordinary memory.
#[track_caller]
fn side<T>(start: *const T, len: usize) -> Result<Option<Elements>> {
    match raw::locate_or_host(start.addr() as u64, len as u128 * size_of::<T>() as u128)? {
        Some(found) => found.elements::<T>(len).map(Some),
        None => Ok(None),
    }
}

fn refusal(what: &str) -> impl Fn(Error) -> Error {
    move |error| Error::new(error.kind(), format!("cannot {what}: {error}"))
}
