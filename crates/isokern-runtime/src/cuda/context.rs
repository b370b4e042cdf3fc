//! A device's primary context, which NVIDIA's libraries use too.

use std::ffi::c_int;

use super::api::{Api, Handle, Status};
use crate::Result;

#[derive(Clone, Copy)]
pub struct Context {
    pub api: &'static Api,
    handle: Handle,
}

impl Context {
    /// The context is never released: buffers may be dropped as late as the process's exit.
    pub fn retain(api: &'static Api, device: c_int) -> Result<Self> {
        let mut handle = Handle::default();
        // SAFETY: the call only writes the handle.
        api.check(unsafe { (api.retain_primary_context)(&mut handle, device) }, "open the GPU")?;
        Ok(Self { api, handle })
    }

    /// Makes a call in this context. A thread that had another gets it back. One that had none
    /// keeps this one, as with NVIDIA's own runtime, which saves switching at each launch.
    #[inline]
    pub fn status(&self, call: impl FnOnce(&Api) -> Status) -> Status {
        let (api, mut current) = (self.api, Handle::default());
        // SAFETY: the call only writes the handle.
        let known = unsafe { (api.current_context)(&mut current) };
        if known == Status::SUCCESS && current == self.handle {
            return call(api);
        }
        let had_one = current != Handle::default();
        let enter = if had_one { api.push_context } else { api.set_context };
        // SAFETY: the context lives for ever.
        let entered = unsafe { enter(self.handle) };
        if entered != Status::SUCCESS {
            return entered;
        }
        let status = call(api);
        if had_one {
            // SAFETY: this removes the context that was pushed above. It fails only if the driver
            // has shut down, which the next call reports.
            let _ = unsafe { (api.pop_context)(&mut current) };
        }
        status
    }

    /// Like [`status`](Self::status). `action` completes "CUDA could not ...".
    #[inline]
    pub fn call(&self, action: &str, call: impl FnOnce(&Api) -> Status) -> Result<()> {
        self.api.check(self.status(call), action)
    }

    /// Gives something back. That fails only if the driver has shut down or lost the context,
    /// and either has freed it already.
    pub fn release(&self, call: impl FnOnce(&Api) -> Status) {
        let _ = self.status(call);
    }
}
