//! The devices that a program sees, and what it has on each.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use isokern_findings::{Code, Finding};
use isokern_runtime::{Backend, Device, DeviceFilter, Error, ErrorKind, MemoryKind, cxx};

use crate::cooperation::Turns;
use crate::pools::Pools;
use crate::status::{Result, Status, say};
use crate::streams::Streams;
use crate::{embedding, events, graphs, lock, modules, programs};

static CONTEXTS: OnceLock<Result<Vec<Context>>> = OnceLock::new();

thread_local! {
    static CURRENT: Cell<usize> = const { Cell::new(0) };
}

pub struct Context {
    pub number: usize,
    pub device: Device,
    pub streams: Streams,
    pub turns: Turns,
    pub pools: Pools,
    pub flags: AtomicU32,
    /// What the program has allocated outside the pools, by address.
    allocations: Mutex<BTreeSet<usize>>,
    /// The error that every call gives until a reset, or 0.
    sticky: AtomicI32,
}

/// The selected device, and the others of its kind that the selection allows.
fn open() -> Result<Vec<Context>> {
    embedding::join();
    let first = Device::from_env()?;
    let is_alike = |other: &Device| {
        other.backend() == first.backend() && other.is_software() == first.is_software()
    };
    let mut devices = vec![first.clone()];
    if first.backend().devices()?.iter().filter(|other| is_alike(other)).count() > 1 {
        devices = DeviceFilter::from_env().all()?.into_iter().filter(is_alike).collect();
    }
    let context = |(number, device)| Context {
        number,
        device,
        streams: Streams::default(),
        turns: Turns::default(),
        pools: Pools::default(),
        flags: AtomicU32::new(0),
        allocations: Mutex::default(),
        sticky: AtomicI32::new(0),
    };
    Ok(devices.into_iter().enumerate().map(context).collect())
}

impl Context {
    pub fn all() -> Result<&'static [Self]> {
        CONTEXTS.get_or_init(open).as_deref().map_err(|&status| status)
    }

    pub fn numbered(number: c_int) -> Result<&'static Self> {
        Self::all()?.get(number as usize).ok_or(Status::INVALID_DEVICE)
    }

    pub fn of(device: &Device) -> Result<&'static Self> {
        Self::all()?.iter().find(|context| context.device == *device).ok_or(Status::INVALID_VALUE)
    }

    pub fn current() -> Result<&'static Self> {
        Ok(&Self::all()?[CURRENT.get()])
    }

    pub fn current_if_open() -> Option<&'static Self> {
        Some(&CONTEXTS.get()?.as_ref().ok()?[CURRENT.get()])
    }

    /// The current one, unless it has a sticky error.
    pub fn working() -> Result<&'static Self> {
        Self::current().and_then(|context| context.health().map(|()| context))
    }

    pub fn make_current(&self) {
        CURRENT.set(self.number);
    }

    pub fn checks(&self) -> bool {
        self.device.backend() == Backend::Check
    }

    /// Whether every copy and fill that is not asynchronous by name waits for its end.
    pub fn always_waits(&self) -> bool {
        const SYNC_MEMOPS: u32 = 0x80;
        self.flags.load(Relaxed) & SYNC_MEMOPS != 0
    }

    pub fn health(&self) -> Result {
        match self.sticky.load(Relaxed) {
            0 => Ok(()),
            sticky => Err(Status(sticky)),
        }
    }

    /// Tells of an error that the device's work met, and gives its code unless the program may go on
    /// as it would on a GPU.
    pub fn failed(&self, error: Error) -> Result {
        if !matches!(error.kind(), ErrorKind::Fault | ErrorKind::Driver) {
            return Err(error.into());
        }
        if !cxx::is_watched(&self.device) {
            say(&error);
        }
        let fatal = match error.fault() {
            Some(fault) if fault.message().starts_with("the assertion") => Status::ASSERT,
            None if !error.findings().is_empty() => {
                // The checker has kept these from doing harm, so there is more to find after them.
                let status = |finding: &Finding| match finding.code {
                    Code::OutOfBounds | Code::UseAfterFree | Code::ReadOnly => {
                        Some(Status::ILLEGAL_ADDRESS)
                    }
                    Code::Misaligned => Some(Status::MISALIGNED_ADDRESS),
                    Code::BarrierDivergence | Code::Deadlock => Some(Status::LAUNCH_FAILURE),
                    _ => None,
                };
                return error.findings().iter().find_map(status).map_or(Ok(()), Err);
            }
            _ => Status::LAUNCH_FAILURE,
        };
        _ = self.sticky.compare_exchange(0, fatal.0, Relaxed, Relaxed);
        self.health()
    }

    /// The code for work that could not be queued.
    pub fn refusal(&self, error: Error) -> Status {
        self.failed(error).err().unwrap_or(Status::UNKNOWN)
    }

    pub fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<*mut u8> {
        let pointer = cxx::allocate(&self.device, kind, bytes)?;
        lock(&self.allocations).extend(Some(pointer.addr()).filter(|&address| address != 0));
        Ok(pointer)
    }

    /// Whether it was the start of one of the program's allocations, which it no longer is.
    pub fn disown(&self, pointer: *mut u8) -> bool {
        lock(&self.allocations).remove(&pointer.addr()) || self.pools.disown(pointer)
    }

    /// As documented, it leaves what came from the pools.
    pub fn reset(&'static self) {
        _ = self.streams.synchronize(self);
        graphs::destroy_all(self);
        modules::unload_all(self);
        self.streams.destroy_all(self);
        self.turns.forget();
        events::destroy_all(self);
        for address in std::mem::take(&mut *lock(&self.allocations)) {
            // SAFETY: after a reset, the program may not use what it had allocated.
            _ = unsafe { self.device.free(std::ptr::without_provenance_mut::<u8>(address)) };
        }
        programs::free_variables(self, false);
        self.sticky.store(0, Relaxed);
    }
}

/// It runs after the destructors of the program's static objects, which may still free memory.
#[used]
#[unsafe(link_section = ".fini_array")]
static FINISH: extern "C" fn() = {
    extern "C" fn finish() {
        if let Some(context) =
            Context::current_if_open().filter(|it| it.checks() && !cxx::is_forked())
        {
            _ = std::panic::catch_unwind(|| {
                _ = Context::current().and_then(|context| context.streams.synchronize(context));
            });
            programs::free_variables(context, true);
            cxx::report_leaks();
        }
    }
    finish
};
