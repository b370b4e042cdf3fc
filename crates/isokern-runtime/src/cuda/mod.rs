//! NVIDIA GPUs, through their driver alone: it compiles our PTX, so no toolkit is needed.

mod api;
mod code;
mod commands;
mod compiler;
mod context;
mod copy;
mod fence;
mod fill;
mod foreign;
mod graph;
mod import;
pub mod interop;
mod launch;
mod memory;
mod replays;
mod reports;
mod services;
mod stream;

use crate::sync::lock;
use std::any::Any;
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::{Arc, OnceLock};

use isokern_ir::MAX_GROUP_COUNT;

use self::api::Api;
pub(crate) use self::compiler::translate_to_ptx;
use self::context::{Context, Hardware};
use self::services::Services;
use crate::compile::exit;
use crate::driver::{Code, Compiler, Description, Discovery, Driver, Found, Memory, Stream};
use crate::native::Source;
use crate::{Error, ErrorKind, Limits, Result};

/// From here on the threads of a warp are scheduled apart, which progress and faults rely on.
const OLDEST_ARCHITECTURE: u32 = 70;

pub(crate) fn discover() -> Discovery {
    let api = Api::get()?;
    exit::renew_handler();
    let mut count = 0;
    // SAFETY: the call only writes the count.
    let counted = api.check(unsafe { (api.device_count)(&mut count) }, "count the GPUs");
    counted.map_err(|error| error.to_string())?;

    // The driver lists the fastest first, unless the user has asked it for another order.
    let mut found = Found::default();
    for ordinal in 0..count {
        match Gpu::new(api, ordinal) {
            Ok(gpu) => found.drivers.push(Arc::new(gpu)),
            Err(error) => found.refusals.push(error.to_string()),
        }
    }
    if count == 0 {
        return Err("NVIDIA's driver lists no GPU; check CUDA_VISIBLE_DEVICES".into());
    }
    Ok(found)
}

struct Gpu {
    api: &'static Api,
    ordinal: c_int,
    device: c_int,
    description: Description,
    hardware: Hardware,
    identity: compiler::Identity,
    /// Opened on first use: a context takes a fraction of a second and hundreds of megabytes.
    services: OnceLock<&'static Services>,
    /// For each other GPU that it has been asked about, whether it reaches that one's memory.
    peers: Mutex<BTreeMap<c_int, bool>>,
}

impl Gpu {
    fn new(api: &'static Api, ordinal: c_int) -> Result<Self> {
        let check = |status| api.check(status, "describe a GPU");
        let (mut device, mut name, mut memory, mut version) = (0, [0u8; 256], 0, 0);
        // SAFETY: each call only writes its first argument, and the name's length is given.
        unsafe {
            check((api.device)(&mut device, ordinal))?;
            check((api.device_name)(name.as_mut_ptr(), name.len() as c_int, device))?;
            check((api.device_memory)(&mut memory, device))?;
            check((api.driver_version)(&mut version))?;
        }
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: the call only writes the value.
            check(unsafe { (api.device_attribute)(&mut value, attribute, device) })?;
            Ok::<_, Error>(value as u32)
        };
        let axes = |x| Ok::<_, Error>([attribute(x)?, attribute(x + 1)?, attribute(x + 2)?]);

        let name = api::text_in(&name);
        let architecture = 10 * attribute(api::COMPUTE_CAPABILITY_MAJOR)?
            + attribute(api::COMPUTE_CAPABILITY_MINOR)?;
        if architecture < OLDEST_ARCHITECTURE {
            let message = format!(
                "{name} is sm_{architecture}, and isokern needs sm_{OLDEST_ARCHITECTURE} or later"
            );
            return Err(Error::new(ErrorKind::NoDevice, message));
        }
        let grid_limit = axes(api::MAX_GRID_DIM_X)?;
        let limits = Limits {
            group_items: attribute(api::MAX_THREADS_PER_BLOCK)? as usize,
            group_size: axes(api::MAX_BLOCK_DIM_X)?.map(|items| items as usize),
            group_count: [
                MAX_GROUP_COUNT.min(grid_limit[0].into()),
                MAX_GROUP_COUNT,
                MAX_GROUP_COUNT,
            ]
            .map(|groups| groups as usize),
            shared_bytes: attribute(api::MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
            memory_bytes: memory as u64,
            compute_units: attribute(api::MULTIPROCESSOR_COUNT)? as usize,
            capabilities: crate::device::Capabilities::ALL,
        };
        let hardware = Hardware {
            grid_limit,
            shared_limit: limits.shared_bytes as u32,
            pitch_limit: attribute(api::MAX_PITCH)?.into(),
            concurrent_managed: attribute(api::CONCURRENT_MANAGED_ACCESS)? != 0,
        };
        let target = format!("sm_{architecture}, CUDA {}.{}", version / 1000, version % 1000 / 10);
        let description = Description { name, target, native: true, software: false, limits };
        let identity = compiler::Identity::new(api, architecture, version);
        Ok(Self {
            api,
            ordinal,
            device,
            description,
            hardware,
            identity,
            services: OnceLock::new(),
            peers: Mutex::default(),
        })
    }

    fn services(&self) -> Result<&'static Services> {
        if let Some(services) = self.services.get() {
            return Ok(services);
        }
        // Threads that race here are all given the same context. A failure is not remembered.
        let context = Context::retain(self.api, self.device, self.hardware)?;
        exit::renew_handler();
        Ok(self.services.get_or_init(|| Box::leak(Box::new(Services::new(context)))))
    }

    fn context(&self) -> Result<Context> {
        Ok(self.services()?.context)
    }

    fn connect(&self, peer: &Self) -> Result<bool> {
        let mut can = 0;
        // SAFETY: the call only writes its first argument.
        let status = unsafe { (self.api.can_access_peer)(&mut can, self.device, peer.device) };
        self.api.check(status, "describe a GPU")?;
        Ok(can != 0 && self.context()?.enable_access_to(&peer.context()?))
    }
}

impl Driver for Gpu {
    fn description(&self) -> &Description {
        &self.description
    }

    fn group_size_for(&self, items: [u64; 3]) -> [u32; 3] {
        // A warp runs along `x` wherever the grid is wide enough to fill most of it.
        match items.into() {
            (_, 1, 1) => [256, 1, 1],
            (16.., 1..4, 8..) => [32, 1, 8],
            (128.., 1..8, _) => [128, 1, 1],
            (16.., _, _) => [32, 8, 1],
            (_, 32.., _) => [4, 64, 1],
            _ => [4, 4, 16],
        }
    }

    fn compiler(&self) -> Option<&dyn Compiler> {
        Some(self)
    }

    unsafe fn import(&self, source: Source<'_>, entry: &str) -> Result<Box<dyn Code>> {
        let Source::Ptx(text) = source else { return Err(source.refusal()) };
        Ok(Box::new(import::ImportedPtx::new(self.context()?, text, entry)?))
    }

    fn allocate(&self, kind: crate::MemoryKind, bytes: u64) -> Result<Box<dyn Memory>> {
        let bytes = usize::try_from(bytes).unwrap_or(usize::MAX);
        Ok(Box::new(memory::CudaMemory::new(self.context()?, kind, bytes.max(1))?))
    }

    fn stream(&self) -> Result<Arc<dyn Stream>> {
        let services = self.services()?;
        Ok(Arc::new(stream::CudaStream::new(services, commands::Commands::new(services.context)?)?))
    }

    fn reaches(&self, peer: &dyn Driver) -> bool {
        let Some(peer) = (peer as &dyn Any).downcast_ref::<Self>() else { return false };
        let connect = || self.connect(peer).unwrap_or(false);
        peer.device == self.device || *lock(&self.peers).entry(peer.device).or_insert_with(connect)
    }

    fn health(&self) -> Result<()> {
        self.services.get().map_or(Ok(()), |services| services.context.health())
    }
}
