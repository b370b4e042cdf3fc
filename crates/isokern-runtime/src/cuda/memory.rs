//! Memory on the GPU, and the one word on the host that the GPU writes.

use std::sync::atomic::{AtomicU32, Ordering};

use super::api::{HOST_ALLOC_DEVICE_MAP, Status};
use super::context::Context;
use crate::driver::Memory;
use crate::{Error, ErrorKind, Result};

pub struct DeviceMemory {
    context: Context,
    address: u64,
}

impl DeviceMemory {
    pub fn new(context: Context, bytes: usize) -> Result<Self> {
        let mut address = 0;
        // SAFETY: the call only writes the address.
        let status = context.status(|api| unsafe { (api.allocate)(&mut address, bytes) });
        if status == Status::OUT_OF_MEMORY {
            let (mut free, mut total) = (0, 0);
            // SAFETY: the call only writes the two sizes.
            let query = |api: &super::Api| unsafe { (api.memory_info)(&mut free, &mut total) };
            context.call("measure the GPU's free memory", query)?;
            let message = format!(
                "cannot allocate {bytes} bytes: the GPU has {free} free, of {total}; \
                 drop some buffers or use smaller ones"
            );
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        context.api.check(status, "allocate memory")?;
        Ok(Self { context, address })
    }
}

impl Memory for DeviceMemory {
    fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and outlives the work that uses it.
        self.context.release(|api| unsafe { (api.free)(self.address) });
    }
}

/// A word that a faulting item sets. Reading it costs nothing, where a copy from the GPU would
/// double the time of a small launch and its wait.
pub struct Alarm {
    context: Context,
    word: *mut AtomicU32,
    /// Where kernels see it.
    pub address: u64,
}

// SAFETY: the word is an allocation of its own, which any thread may use or free.
unsafe impl Send for Alarm {}

impl Alarm {
    pub fn new(context: Context) -> Result<Self> {
        let mut word = std::ptr::null_mut();
        // SAFETY: the call only writes the pointer.
        context.call("allocate pinned memory", |api| unsafe {
            (api.allocate_host)(&mut word, size_of::<AtomicU32>(), HOST_ALLOC_DEVICE_MAP)
        })?;
        let mut alarm = Self { context, word: word.cast(), address: 0 };
        // SAFETY: the allocation is new, and aligned for any scalar.
        unsafe { alarm.word.write(AtomicU32::new(0)) };
        // SAFETY: the memory was allocated for mapping.
        context.call("map pinned memory", |api| unsafe {
            (api.host_address_on_device)(&mut alarm.address, word, 0)
        })?;
        Ok(alarm)
    }

    /// Whether it was set, by work that is over. It is clear afterwards.
    pub fn take(&mut self) -> bool {
        // SAFETY: the word is initialised, and lives as long as `self`.
        unsafe { &*self.word }.swap(0, Ordering::AcqRel) != 0
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and its stream has waited for all launches.
        self.context.release(|api| unsafe { (api.free_host)(self.word.cast()) });
    }
}
