//! Devices with an OpenCL driver, from version 1.2 on. The driver compiles our OpenCL C.

mod api;
mod code;
mod commands;
mod compiler;
mod context;
mod event;
mod facts;
mod import;
mod launch;
mod memory;
mod program;
mod reports;
mod rows;
mod stream;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use self::api::{Api, Handle, Status, SvmApi};
use self::context::Context;
use self::facts::{Facts, Subject};
use crate::compile::exit;
use crate::driver::{Code, Compiler, Description, Discovery, Driver, Found, Memory, Stream};
use crate::native::Source;
use crate::sync::OnceMap;
use crate::system::signals;
use crate::{MemoryKind, Result};

const PLATFORM_VERSION: u32 = 0x0901;
const PLATFORM_NAME: u32 = 0x0902;
/// CPUs, GPUs and accelerators: all that run OpenCL C.
const DEVICE_TYPES: u64 = 0b1110;

pub(crate) fn discover() -> Discovery {
    let withheld = facts::withheld()?;
    let found = signals::keeping_handlers(|| {
        let (api, svm) = api::load(api::LOADER)?;
        list(api, svm, withheld)
    });
    exit::renew_handler();
    found
}

fn list(api: Api, svm: Option<SvmApi>, mut withheld: Vec<String>) -> Discovery {
    withheld.extend(svm.is_none().then(|| "svm".into()));
    // SAFETY: the call writes no more than the room.
    let platforms = match api::handles(|room, to, count| unsafe {
        (api.platforms)(room, to, count)
    }) {
        Ok(platforms) if !platforms.is_empty() => platforms,
        Ok(_) | Err(Status::NO_PLATFORM) => {
            return Err("the OpenCL loader finds no driver; install the device's OpenCL driver, \
                        and see whether `clinfo` lists it"
                .into());
        }
        Err(status) => return Err(format!("the OpenCL loader cannot list its drivers: {status}")),
    };
    let (mut usable, mut refusals) = (Vec::new(), Vec::new());
    for platform in platforms {
        let text = |question| Subject(api.platform_info, platform).text(question);
        let name = text(PLATFORM_NAME).unwrap_or_else(|_| "with no name".into());
        let identity = format!("{name} {}", text(PLATFORM_VERSION).unwrap_or_default());
        // SAFETY: as above.
        let devices = api::handles(|room, to, count| unsafe {
            (api.devices)(platform, DEVICE_TYPES, room, to, count)
        });
        let devices = match devices {
            Ok(devices) if !devices.is_empty() => devices,
            Ok(_) | Err(Status::DEVICE_NOT_FOUND) => {
                refusals.push(format!("the OpenCL driver {name} has no device"));
                continue;
            }
            Err(status) => {
                refusals
                    .push(format!("the OpenCL driver {name} cannot list its devices: {status}"));
                continue;
            }
        };
        for device in devices {
            let subject = Subject(api.device_info, device);
            match Facts::of(subject, &identity, &withheld) {
                Ok(facts) => usable.push(Hardware { api, svm, platform, device, facts }),
                Err(reason) => {
                    let device = subject.text(facts::NAME).unwrap_or_else(|_| "a device".into());
                    refusals
                        .push(format!("{device}, of the OpenCL driver {name}, is unfit: {reason}"));
                }
            }
        }
    }
    // A GPU with memory of its own is most likely the fastest.
    usable.sort_by_key(|hardware| hardware.facts.uses_host_memory);
    let driver = |hardware| Arc::new(OpenClDriver::new(hardware)) as Arc<dyn Driver>;
    Ok(Found { drivers: usable.into_iter().map(driver).collect(), refusals })
}

/// All that is known of a device before it is opened.
struct Hardware {
    api: Api,
    svm: Option<SvmApi>,
    platform: Handle,
    device: Handle,
    facts: Facts,
}

struct OpenClDriver {
    hardware: &'static Hardware,
    description: Description,
    /// A hash of all that the source and the binary depend on, but the driver's version.
    target: String,
    /// Opened on first use: on a GPU that takes a fraction of a second and hundreds of megabytes.
    context: OnceMap<(), &'static Context>,
}

impl OpenClDriver {
    fn new(hardware: Hardware) -> Self {
        let hardware = &*Box::leak(Box::new(hardware));
        let Facts { name, target, is_cpu, limits, features, dialect, options, .. } =
            &hardware.facts;
        let description = Description {
            name: name.clone(),
            target: target.clone(),
            native: true,
            software: *is_cpu,
            limits: *limits,
        };
        let all = blake3::hash(format!("{name} {features:?} {dialect:?} {options}").as_bytes());
        let target = format!("opencl-{}", &all.to_hex()[..16]);
        Self { hardware, description, target, context: OnceMap::new() }
    }

    fn context(&self) -> Result<&'static Context> {
        let open = || {
            let context = signals::keeping_handlers(|| Context::open(self.hardware))?;
            exit::renew_handler();
            Ok(&*Box::leak(Box::new(context)))
        };
        self.context.get_or_make((), open).copied()
    }
}

impl Driver for OpenClDriver {
    fn description(&self) -> &Description {
        &self.description
    }

    fn group_size_for(&self, items: [u64; 3]) -> [u32; 3] {
        let mut size = match items.into() {
            (_, 1, 1) => [256, 1, 1],
            (16.., 1..4, 8..) => [32, 1, 8],
            (128.., 1..8, _) => [128, 1, 1],
            (16.., _, _) => [32, 8, 1],
            (_, 32.., _) => [4, 64, 1],
            _ => [4, 4, 16],
        };
        let most = self.description.limits.group_items.max(1) as u32;
        for axis in (0..3).rev() {
            while size[axis] > 1 && size.iter().product::<u32>() > most {
                size[axis] /= 2;
            }
        }
        size
    }

    fn compiler(&self) -> Option<&dyn Compiler> {
        Some(self)
    }

    unsafe fn import(&self, source: Source<'_>, entry: &str) -> Result<Box<dyn Code>> {
        let Source::OpenClC(text) = source else { return Err(source.refusal()) };
        Ok(Box::new(import::ImportedSource::new(self.context()?, text, entry)?))
    }

    fn allocate(&self, kind: MemoryKind, bytes: u64) -> Result<Box<dyn Memory>> {
        Ok(Box::new(memory::OpenClMemory::new(self.context()?, kind, bytes.max(1))?))
    }

    fn stream(&self) -> Result<Arc<dyn Stream>> {
        Ok(Arc::new(stream::OpenClStream::new(self.context()?)?))
    }

    fn health(&self) -> Result<()> {
        self.context.get(()).map_or(Ok(()), |context| context.health())
    }
}
