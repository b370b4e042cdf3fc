//! The back ends, and finding their devices.

use std::fmt;
use std::sync::OnceLock;

use super::Device;
use crate::driver::Discovery;
use crate::sync::catch_panic;
use crate::{Error, ErrorKind, Result, cpu, cuda, interpreter, settings};

/// A way of running kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// The host's cores and their vector units.
    Cpu,
    /// The interpreter that defines what a kernel means.
    Check,
    /// NVIDIA GPUs.
    Cuda,
    /// GPUs with a Vulkan driver.
    Vulkan,
    /// Devices with an OpenCL driver.
    OpenCl,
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
        const COUNT: usize = Backend::ALL.len();
        static FOUND: [OnceLock<Result<Vec<Device>>>; COUNT] = [const { OnceLock::new() }; COUNT];
        FOUND[self as usize].get_or_init(|| self.discover()).clone()
    }

    fn discover(self) -> Result<Vec<Device>> {
        let guarded = |discover: fn() -> Discovery| catch_panic(discover).flatten();
        let found = match self {
            Self::Cpu => {
                settings::threads()?;
                match guarded(cpu::discover) {
                    // A library that was asked for by name is not quietly done without.
                    Err(reason) if matches!(settings::llvm(), settings::LlvmSetting::Path(_)) => {
                        return Err(Error::new(ErrorKind::InvalidSetting, reason));
                    }
                    Err(reason) => return Ok(vec![interpreted_cpu(&reason)]),
                    found => found,
                }
            }
            Self::Check => Ok(vec![interpreter::driver("interpreter")]),
            Self::Cuda => guarded(cuda::discover),
            Self::Vulkan => Err("this release has no Vulkan back end".into()),
            Self::OpenCl => Err("this release has no OpenCL back end".into()),
        };
        let drivers = found.map_err(|reason| Error::new(ErrorKind::NoDevice, reason))?;
        let numbered = drivers.into_iter().enumerate();
        Ok(numbered.map(|(index, driver)| Device::new(self, index, driver, None)).collect())
    }
}

fn interpreted_cpu(reason: &str) -> Device {
    let warning = format!("`cpu` will interpret kernels, which is far slower: {reason}");
    Device::new(Backend::Cpu, 0, interpreter::driver("host processor"), Some(warning))
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
