//! The back ends, and finding their devices.

use std::fmt;
use std::sync::OnceLock;

use super::Device;
use crate::compile::Options;
use crate::driver::{Discovery, Found};
use crate::sync::catch_panic;
use crate::{Error, ErrorKind, Result, check, cpu, cuda, opencl, process, vulkan};

/// A way of running kernels.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::Backend;
///
/// let known = [Backend::Cpu, Backend::Check, Backend::Cuda, Backend::Vulkan, Backend::OpenCl];
/// assert!(known.iter().all(|backend| Backend::ALL.contains(backend)));
/// assert_eq!(Backend::OpenCl.name(), "opencl");
/// assert_eq!(Backend::Cpu.devices()?, [Device::select("cpu")?]);
/// assert!(Backend::Cpu.refusals().is_empty());
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// The host's cores and their vector units.
    Cpu,
    /// The interpreter that defines what a kernel means, and finds races and memory faults.
    Check,
    /// NVIDIA GPUs.
    Cuda,
    /// GPUs with a Vulkan driver.
    Vulkan,
    /// Devices with an OpenCL driver.
    OpenCl,
}

/// What a back end has, if that is at least one device.
#[derive(Clone)]
pub(super) struct Listing {
    pub devices: Vec<Device>,
    pub refusals: Vec<String>,
}

impl Backend {
    /// Every back end, whether or not it has a device here.
    pub const ALL: &[Self] = &[Self::Cpu, Self::Check, Self::Cuda, Self::Vulkan, Self::OpenCl];

    /// Its name in `ISOKERN_DEVICE`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Check => "check",
            Self::Cuda => "cuda",
            Self::Vulkan => "vulkan",
            Self::OpenCl => "opencl",
        }
    }

    /// Its devices, best first, or an error that says why it has none.
    ///
    /// The first call loads the back end's driver, and later ones give the same answer.
    pub fn devices(self) -> Result<Vec<Device>> {
        self.listing().map(|listing| listing.devices)
    }

    /// Why each of its devices or drivers that is broken or unfit is not among
    /// [`devices`](Self::devices). If that leaves none, the reasons are in its error instead.
    pub fn refusals(self) -> Vec<String> {
        self.listing().map_or_else(|_| Vec::new(), |listing| listing.refusals)
    }

    pub(super) fn listing(self) -> Result<Listing> {
        const COUNT: usize = Backend::ALL.len();
        static FOUND: [OnceLock<Result<Listing>>; COUNT] = [const { OnceLock::new() }; COUNT];
        process::watch_for_forks();
        process::refuse_if_forked()?;
        FOUND[self as usize].get_or_init(|| self.discover()).clone()
    }

    fn discover(self) -> Result<Listing> {
        Options::get()?;
        let guarded = |discover: fn() -> Discovery| catch_panic(discover).flatten();
        let found = match self {
            Self::Cpu => {
                let (driver, reason) = cpu::discover()?;
                let device = Device::new(self, 0, driver, reason.as_deref().map(interpreting));
                return Ok(Listing { devices: vec![device], refusals: Vec::new() });
            }
            Self::Check => Ok(Found { drivers: vec![check::discover()?], refusals: Vec::new() }),
            Self::Cuda => guarded(cuda::discover),
            Self::Vulkan => guarded(vulkan::discover),
            Self::OpenCl => guarded(opencl::discover),
        };
        self.list(found)
    }

    pub(super) fn list(self, found: Discovery) -> Result<Listing> {
        let absent = |reason| Error::new(ErrorKind::NoDevice, reason);
        let Found { mut drivers, refusals } = found.map_err(absent)?;
        if drivers.is_empty() {
            return Err(absent(refusals.join("; ")));
        }
        drivers.sort_by_key(|driver| driver.description().software);
        let numbered = drivers.into_iter().enumerate();
        let devices = numbered.map(|(index, driver)| Device::new(self, index, driver, None));
        Ok(Listing { devices: devices.collect(), refusals })
    }
}

pub(super) fn interpreting(reason: &str) -> String {
    format!(
        "`cpu` will interpret the kernels that are not in the cache, which is far slower: {reason}"
    )
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
