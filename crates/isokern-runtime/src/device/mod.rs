//! Devices, and choosing one.

mod backend;
mod capability;
mod filter;
mod selection;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Once, OnceLock};

pub use backend::Backend;
pub(crate) use capability::Capabilities;
pub use capability::Capability;
pub use filter::DeviceFilter;

use crate::driver::Driver;
use crate::pool::Pools;
use crate::{Limits, Queue, Result, console, observe, process, schedule};

/// Something that runs kernels: the CPU, a GPU or the interpreter.
///
/// A `Device` is a handle, cheap to clone. Two handles to one device are equal, and buffers made
/// through one work with the other.
///
/// ```
/// # use isokern::prelude::*;
/// let cpu = Device::select("cpu")?;
/// println!("{} runs {}", cpu.name(), cpu.target());
/// assert_eq!((cpu.backend(), cpu.index(), cpu.is_software()), (isokern::Backend::Cpu, 0, false));
/// assert!(cpu.limits().group_items >= 256 && cpu.capabilities().count() > 0);
/// assert!(cpu.is_native() || cpu.warning().is_some());
/// assert!(Device::all().contains(&cpu));
///
/// let device = Device::from_env()?;
/// assert_eq!(device.queue()?.device(), &device);
/// assert!(device.timed_queue()?.callback(|| ())?.timestamps().is_ok());
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(&'static Opened);

/// Never dropped, so that no driver is unloaded under running work or while the process exits.
struct Opened {
    backend: Backend,
    index: usize,
    driver: Arc<dyn Driver>,
    limits: Limits,
    warning: OnceLock<String>,
    warned: Once,
    has_queues: Once,
    pools: Pools,
}

impl Device {
    /// The device that `ISOKERN_DEVICE` selects: see [`select`](Self::select). If that is unset,
    /// the best GPU, or else the CPU.
    pub fn from_env() -> Result<Self> {
        DeviceFilter::from_env().first()
    }

    /// The first device that matches one of these comma-separated terms, tried in order.
    ///
    /// A term is `cpu`, `check`, `gpu`, `cuda`, `vulkan` or `opencl`. It may end in `:N` to pick by
    /// index, or in `:text` to pick by part of the name. A leading `!` excludes what the term
    /// matches. Case and spaces don't matter. With nothing but exclusions, `gpu,cpu` is tried.
    /// `gpu` matches no [software](Self::is_software) device.
    ///
    /// If nothing matches, the error says why for each term: no other device is used instead.
    /// A [`DeviceFilter`] also chooses by capability, and gives every match.
    pub fn select(terms: &str) -> Result<Self> {
        DeviceFilter::new(terms).first()
    }

    /// Every device of every back end. [`Backend::devices`] says why one has none.
    pub fn all() -> Vec<Self> {
        Backend::ALL.iter().filter_map(|backend| backend.devices().ok()).flatten().collect()
    }

    pub(crate) fn new(
        backend: Backend,
        index: usize,
        driver: Arc<dyn Driver>,
        warning: Option<String>,
    ) -> Self {
        let limits = driver.description().limits;
        Self::with_limits(backend, index, driver, warning, limits)
    }

    /// A separate device on the same driver, which claims to lack these.
    pub(crate) fn without(&self, lacking: Capabilities) -> Self {
        let Opened { backend, index, driver, limits, warning, .. } = self.0;
        let limits = Limits { capabilities: limits.capabilities.without(lacking), ..*limits };
        Self::with_limits(*backend, *index, driver.clone(), warning.get().cloned(), limits)
    }

    fn with_limits(
        backend: Backend,
        index: usize,
        driver: Arc<dyn Driver>,
        warning: Option<String>,
        limits: Limits,
    ) -> Self {
        let (warned, has_queues) = (Once::new(), Once::new());
        // A program may make thousands of these and none is dropped, so they keep no blocks.
        let is_independent = driver.checker().is_some_and(|checker| checker.is_independent);
        Self(Box::leak(Box::new(Opened {
            backend,
            index,
            driver,
            limits,
            warning: warning.map_or_else(OnceLock::new, OnceLock::from),
            warned,
            has_queues,
            pools: Pools::new(if is_independent { 0 } else { limits.memory_bytes }),
        })))
    }

    /// Makes a new queue, through which buffers are made and kernels launched.
    pub fn queue(&self) -> Result<Queue> {
        self.new_queue(false)
    }

    /// Makes a queue whose events have [timestamps](crate::Event::timestamps). On a GPU, that adds
    /// a few microseconds to each operation.
    pub fn timed_queue(&self) -> Result<Queue> {
        self.new_queue(true)
    }

    fn new_queue(&self, timed: bool) -> Result<Queue> {
        process::watch_for_forks();
        self.usable()?;
        Queue::on_stream(self, self.driver().stream()?, timed)
    }

    /// An error in a forked child, or if the device has failed for good. It takes no lock.
    pub(crate) fn usable(&self) -> Result<()> {
        process::refuse_if_forked()?;
        self.driver().health()
    }

    /// Called once the driver has made a stream, and so has registered its own exit handlers.
    pub(crate) fn prepare_for_queues(&self) -> Result<()> {
        extern "C" fn at_exit() {
            if !process::is_forked() {
                schedule::stop_workers();
                observe::at_exit();
            }
        }
        process::watch_for_forks();
        self.usable()?;
        self.0.has_queues.call_once(|| process::at_exit(at_exit));
        observe::start_from_env()
    }

    /// The back end that drives it.
    pub fn backend(&self) -> Backend {
        self.0.backend
    }

    /// Its place among its back end's devices: the `1` of `cuda:1`.
    pub fn index(&self) -> usize {
        self.0.index
    }

    /// The hardware's name.
    pub fn name(&self) -> &str {
        &self.driver().description().name
    }

    /// What kernels are compiled for, and by what. It is for people to read.
    pub fn target(&self) -> &str {
        &self.driver().description().target
    }

    /// Whether all kernels run as machine code. They are interpreted on `check`, and on `cpu` when
    /// they are not in the disk cache and no LLVM was found.
    pub fn is_native(&self) -> bool {
        self.driver().description().native && self.warning().is_none()
    }

    /// Whether it is a Vulkan or OpenCL driver that runs on the CPU, as lavapipe and PoCL do. The
    /// term `gpu` never picks one.
    pub fn is_software(&self) -> bool {
        self.driver().description().software
    }

    /// Why the device is slower than it should be, and what to do. The first kernel that this
    /// affects prints it.
    pub fn warning(&self) -> Option<&str> {
        self.0.warning.get().map(String::as_str)
    }

    /// For a toolchain that seemed to be there until it was needed.
    pub(crate) fn lose_toolchain(&self, reason: &str) {
        self.0.warning.get_or_init(|| backend::interpreting(reason));
    }

    pub(crate) fn warn_once(&self) {
        if let Some(warning) = self.warning() {
            self.0.warned.call_once(|| console::warn(warning));
        }
    }

    /// The largest launches and buffers that it takes.
    pub fn limits(&self) -> &Limits {
        &self.0.limits
    }

    pub(crate) fn pools(&self) -> &'static Pools {
        &self.0.pools
    }

    pub(crate) fn driver(&self) -> &dyn Driver {
        &*self.0.driver
    }

    /// The same for devices that can run one another's code.
    pub(crate) fn code_id(&self) -> usize {
        if self.checker().is_some_and(|checker| checker.is_independent) { 0 } else { self.id() }
    }

    /// Differs from every other device's for as long as the process lasts.
    pub(crate) fn id(&self) -> usize {
        std::ptr::from_ref(self.0).addr()
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Device {}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id().hash(state);
    }
}

/// The term that selects the device, then its name and target.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{} ({}", self.backend(), self.index(), self.name())?;
        if self.target() != self.name() {
            write!(f, ", {}", self.target())?;
        }
        f.write_str(")")
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
