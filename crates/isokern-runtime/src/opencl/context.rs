//! An opened device: its context, its objects and its errors.

use std::ptr::null;
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, OnceLock};

use super::Hardware;
use super::api::{Api, Handle, Release, Status, SvmApi};
use super::event::Timestamp;
use super::facts::Facts;
use super::program::Program;
use super::reports::Records;
use crate::clock::Clock;
use crate::{Error, ErrorKind, Result, process};

const CONTEXT_PLATFORM: usize = 0x1084;
const QUEUE_PROFILING: u64 = 1 << 1;

/// An object that we have a reference to. The driver keeps it for the commands that still use it.
pub struct Object {
    pub handle: Handle,
    release: Release,
}

impl Object {
    /// # Safety
    ///
    /// The caller gives up a reference to the object, which `release` is the call for.
    pub unsafe fn new(handle: Handle, release: Release) -> Self {
        Self { handle, release }
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        if !process::is_forked() {
            // SAFETY: the reference is ours, and is not used again.
            _ = unsafe { (self.release)(self.handle) };
        }
    }
}

/// It is never dropped: buffers may be dropped as late as the process's exit.
pub struct Context {
    pub api: &'static Api,
    pub facts: &'static Facts,
    pub hardware: &'static Hardware,
    pub object: Object,
    /// A queue for short commands that must not wait for any stream.
    pub side: Object,
    /// The bytes of the device's memory that are allocated.
    pub taken: AtomicU64,
    /// The kernel of [`rows`](super::rows), compiled on first use.
    pub rows: OnceLock<Program>,
    pub spare_records: Mutex<Vec<Records>>,
    pub clock: Mutex<Clock<Timestamp>>,
    /// NVIDIA's driver fails or crashes if one thread allocates SVM while another frees some.
    pub svm_turn: Mutex<()>,
    lost: OnceLock<Error>,
}

impl Context {
    pub fn open(hardware: &'static Hardware) -> Result<Self> {
        let Hardware { api, facts, platform, device, .. } = hardware;
        let (mut status, properties) = (Status::SUCCESS, [CONTEXT_PLATFORM, platform.0, 0]);
        let check = |status: Status| status.ok().map_err(|status| error(status, "open the device"));
        // SAFETY: the device is the platform's, the properties end with a zero, and what each call
        // gives is ours.
        let (object, side) = unsafe {
            let handle = (api.create_context)(&properties, 1, device, null(), null(), &mut status);
            let object = check(status).map(|()| Object::new(handle, api.release_context))?;
            let side = (api.create_queue)(handle, *device, 0, &mut status);
            (object, check(status).map(|()| Object::new(side, api.release_queue))?)
        };
        Ok(Self {
            api,
            facts,
            hardware,
            object,
            side,
            taken: AtomicU64::new(0),
            rows: OnceLock::new(),
            spare_records: Mutex::default(),
            clock: Mutex::new(Clock::new()),
            svm_turn: Mutex::default(),
            lost: OnceLock::new(),
        })
    }

    pub fn svm(&self) -> &SvmApi {
        self.hardware.svm.as_ref().expect("only a loader that has these gives such memory")
    }

    /// An in-order queue. OpenCL times the commands of a queue only if it was made to.
    pub fn queue(&self) -> Result<Object> {
        let (api, device) = (self.api, self.hardware.device);
        // SAFETY: the device is the context's.
        unsafe {
            self.create("create a queue", api.release_queue, |status| {
                (api.create_queue)(self.object.handle, device, QUEUE_PROFILING, status)
            })
        }
    }

    /// # Safety
    ///
    /// If `make` leaves no error, it gives a new object, which `release` is the call for.
    pub unsafe fn create(
        &self,
        action: &str,
        release: Release,
        make: impl FnOnce(&mut Status) -> Handle,
    ) -> Result<Object> {
        let mut status = Status::SUCCESS;
        let handle = make(&mut status);
        // SAFETY: the caller's promise.
        self.check(status, action).map(|()| unsafe { Object::new(handle, release) })
    }

    /// An error once a command has failed on the device.
    #[inline]
    pub fn health(&self) -> Result<()> {
        self.lost.get().map_or(Ok(()), |error| Err(error.clone()))
    }

    /// `action` completes "OpenCL could not ...".
    #[inline]
    pub fn check(&self, status: Status, action: &str) -> Result<()> {
        status.ok().map_err(|status| self.error(status, action))
    }

    #[cold]
    pub fn error(&self, status: Status, action: &str) -> Error {
        self.health().err().unwrap_or_else(|| error(status, action))
    }

    /// The error for a command that the driver accepted and did not finish.
    ///
    /// OpenCL then promises nothing more of the context, and drivers do fail all later commands.
    #[cold]
    pub fn lose(&self, status: Status) -> Error {
        let message = || {
            format!(
                "the OpenCL device is lost, and with it all its buffers: a command ended with \
                 {status}, as after a stray raw pointer, a time-out or a reset; only a new process \
                 can use {} again",
                self.facts.name
            )
        };
        self.lost.get_or_init(|| Error::new(ErrorKind::Driver, message())).clone()
    }
}

fn error(status: Status, action: &str) -> Error {
    let (kind, advice) = match status {
        Status::NO_ROOM_ON_DEVICE | Status::NO_ROOM_ON_HOST => {
            (ErrorKind::OutOfMemory, "; drop some buffers or use smaller ones")
        }
        _ => (ErrorKind::Driver, ""),
    };
    Error::new(kind, format!("OpenCL could not {action}: {status}{advice}"))
}
