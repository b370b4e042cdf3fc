//! A device's primary context, which NVIDIA's libraries use too.

use std::ffi::c_int;
use std::sync::OnceLock;

use super::api::{Api, Handle, Status};
use crate::{Error, ErrorKind, Result, process};

/// What this back end works around or checks by itself.
#[derive(Clone, Copy)]
pub struct Hardware {
    /// The most groups that one CUDA launch takes along each axis.
    pub grid_limit: [u32; 3],
    pub shared_limit: u32,
    pub pitch_limit: u64,
    /// Whether the host may touch managed memory while kernels run that do not.
    pub concurrent_managed: bool,
}

#[derive(Clone, Copy)]
pub struct Context {
    pub api: &'static Api,
    state: &'static State,
}

struct State {
    handle: Handle,
    hardware: Hardware,
    lost: OnceLock<Error>,
}

impl Context {
    /// The context is never released: buffers may be dropped as late as the process's exit.
    pub fn retain(api: &'static Api, device: c_int, hardware: Hardware) -> Result<Self> {
        let mut handle = Handle::default();
        // SAFETY: the call only writes the handle.
        api.check(unsafe { (api.retain_primary_context)(&mut handle, device) }, "open the GPU")?;
        let state = Box::leak(Box::new(State { handle, hardware, lost: OnceLock::new() }));
        Ok(Self { api, state })
    }

    pub fn is(&self, handle: Handle) -> bool {
        self.state.handle == handle
    }

    /// Maps another GPU's memory, so that copies take the bus between the two. The driver may refuse
    /// once a GPU has eight peers.
    pub fn enable_access_to(&self, peer: &Self) -> bool {
        // SAFETY: both contexts live for ever, and there are no flags.
        let status = self.status(|api| unsafe { (api.enable_peer_access)(peer.state.handle, 0) });
        status == Status::SUCCESS || status == Status::PEER_ACCESS_ALREADY_ENABLED
    }

    pub fn hardware(&self) -> &'static Hardware {
        &self.state.hardware
    }

    /// An error once any call has found the context lost.
    #[inline]
    pub fn health(&self) -> Result<()> {
        self.state.lost.get().map_or(Ok(()), |error| Err(error.clone()))
    }

    /// Makes a call in this context. A thread that had another gets it back. One that had none
    /// keeps this one, as with NVIDIA's own runtime, which saves switching at each launch.
    #[inline]
    pub fn status(&self, call: impl FnOnce(&Api) -> Status) -> Status {
        let status = self.enter().map_or_else(|status| status, |_entered| call(self.api));
        if status != Status::SUCCESS && status.loses_context() {
            self.remember_loss(status);
        }
        status
    }

    /// Like [`status`](Self::status). `action` completes "CUDA could not ...".
    #[inline]
    pub fn call(&self, action: &str, call: impl FnOnce(&Api) -> Status) -> Result<()> {
        self.check(self.status(call), action)
    }

    /// Asks whether some work is over.
    #[inline]
    pub fn query(&self, call: impl FnOnce(&Api) -> Status) -> Result<bool> {
        match self.status(call) {
            Status::NOT_READY => Ok(false),
            status => self.check(status, "finish its work").map(|()| true),
        }
    }

    #[inline]
    pub fn check(&self, status: Status, action: &str) -> Result<()> {
        if status == Status::SUCCESS { Ok(()) } else { Err(self.error(status, action)) }
    }

    #[cold]
    pub fn error(&self, status: Status, action: &str) -> Error {
        self.health().err().unwrap_or_else(|| self.api.error(status, action))
    }

    /// Gives something back. A lost context has taken it along, and its handle may dangle.
    pub fn release(&self, call: impl FnOnce(&Api) -> Status) {
        if self.health().is_ok() && !process::is_forked() {
            let _ = self.status(call);
        }
    }

    /// Makes this the thread's context, at least until the result is dropped.
    #[inline]
    pub fn enter(&self) -> Result<Entered, Status> {
        let (api, mut current) = (self.api, Handle::default());
        // SAFETY: the call only writes the handle.
        let known = unsafe { (api.current_context)(&mut current) };
        if known == Status::SUCCESS && current == self.state.handle {
            return Ok(Entered { api, pushed: false });
        }
        let pushed = current != Handle::default();
        let enter = if pushed { api.push_context } else { api.set_context };
        // SAFETY: the context lives for ever.
        match unsafe { enter(self.state.handle) } {
            Status::SUCCESS => Ok(Entered { api, pushed }),
            status => Err(status),
        }
    }

    #[cold]
    fn remember_loss(&self, status: Status) {
        self.state.lost.get_or_init(|| {
            let message = format!(
                "the CUDA context is lost, and with it all the GPU's buffers: {}; only a new \
                 process can use the GPU again",
                self.api.explain(status)
            );
            Error::new(ErrorKind::Driver, message)
        });
    }
}

/// Gives the thread its earlier context back.
pub struct Entered {
    api: &'static Api,
    pushed: bool,
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        if self.pushed {
            // SAFETY: this removes the context that `enter` pushed. It fails only if the driver
            // has shut down, which the next call reports.
            let _ = unsafe { (self.api.pop_context)(&mut Handle::default()) };
        }
    }
}
