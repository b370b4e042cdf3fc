//! Any device with Vulkan 1.2, through the system's loader.

mod batch;
mod block;
mod code;
mod compiler;
mod context;
mod copy;
mod fence;
mod fill;
mod flusher;
mod hardware;
mod import;
mod instance;
mod lane;
mod launch;
mod memory;
mod options;
mod pipeline;
mod probe;
mod ranges;
mod reports;
mod stream;

use std::sync::Arc;

use ash::vk;
use isokern_ir::MAX_GROUP_COUNT;
use isokern_ir::lower::portable::Features;

use self::context::Context;
use self::hardware::Hardware;
use self::instance::Instance;
pub use self::instance::complaints;
use self::memory::{Class, VulkanMemory};
use self::probe::Behaviour;
use crate::compile::{self, exit};
use crate::device::Capabilities;
use crate::driver::{Code, Compiler, Description, Discovery, Driver, Found, Memory, Stream};
use crate::native::Source;
use crate::sync::{OnceMap, catch_panic};
use crate::{Capability, Limits, MemoryKind, Result, host};

/// The lowering keeps a few flags in shared memory.
const RESERVED_SHARED_BYTES: u32 = 16;

pub(crate) fn discover() -> Discovery {
    let instance = Instance::new()?;
    exit::renew_handler();
    let mut devices = instance.devices()?;
    devices.sort_by_key(|&device| instance.kind_of(device) != vk::PhysicalDeviceType::DISCRETE_GPU);
    let mut found = Found::default();
    for physical in devices {
        let gpus = found.drivers.iter().filter(|driver| !driver.description().software).count();
        let examine = || {
            let mut hardware = Hardware::of(instance, physical)?;
            hardware.pointer_tag = if hardware.is_software() { 0 } else { gpus as u16 };
            Gpu::new(hardware)
        };
        match catch_panic(examine).flatten() {
            Ok(gpu) => found.drivers.push(Arc::new(gpu)),
            Err(reason) => found.refusals.push(format!("{} {reason}", instance.name_of(physical))),
        }
    }
    Ok(found)
}

/// Opens a device on first use, since that takes a GPU's driver a good part of a second.
struct Opener {
    hardware: Hardware,
    context: OnceMap<(), &'static Context>,
}

impl Opener {
    fn context(&self) -> Result<&'static Context> {
        self.context.get_or_make((), || Context::open(self.hardware.clone())).copied()
    }
}

struct Gpu {
    opener: Opener,
    description: Description,
    features: Features,
    identity: compiler::Identity,
}

impl Gpu {
    /// An error is the rest of a sentence about the device.
    fn new(hardware: Hardware) -> Result<Self, String> {
        let opener = Opener { hardware, context: OnceMap::new() };
        let hardware = &opener.hardware;
        let probe = || Behaviour::of(opener.context()?).map(Behaviour::to_bytes);
        let behaviour = compile::remember(&("probe", &hardware.identity), probe)
            .map(Behaviour::from_bytes)
            .map_err(|error| format!("({}) failed a first test: {error}", hardware.driver))?;
        if let Some(reason) = behaviour.refusal() {
            return Err(format!("({}) {reason}", hardware.driver));
        }
        let items = hardware.group_items as usize;
        let limits = Limits {
            // A group of any shape runs as one row.
            group_items: items,
            group_size: [items; 3],
            group_count: [MAX_GROUP_COUNT as usize; 3],
            shared_bytes: (hardware.shared_bytes - RESERVED_SHARED_BYTES) as usize,
            memory_bytes: match hardware.has_own_memory() {
                true => hardware.heap_bytes(Class::Device),
                false => hardware.heap_bytes(Class::Device).min(host::memory_bytes()),
            },
            compute_units: hardware.compute_units,
            capabilities: capabilities(hardware, &behaviour),
        };
        let description = Description {
            name: hardware.name.clone(),
            target: format!("Vulkan {}, {}", hardware.version_text(), hardware.driver),
            native: true,
            software: hardware.is_software(),
            limits,
        };
        let features = hardware.features(behaviour.fused, behaviour.exact_rounding);
        let identity = compiler::Identity::new(hardware, &features);
        Ok(Self { opener, description, features, identity })
    }
}

fn capabilities(hardware: &Hardware, behaviour: &Behaviour) -> Capabilities {
    use Capability::*;
    let options = &hardware.options;
    let has = |capability| match capability {
        I8 | I16 | I32 | I64 | F16 | F32 | AtomicI32 | AtomicF32 => true,
        OrderRelaxed | OrderAcquire | OrderRelease | OrderAcqRel => true,
        ScopeSubGroup | ScopeGroup | ScopeDevice => true,
        F64 => options.doubles,
        AtomicI64 => options.wide_atomics,
        AtomicF64 => options.doubles && options.wide_atomics,
        SubnormalsF32 => behaviour.keeps_subnormals[0],
        SubnormalsF64 => behaviour.keeps_subnormals[1],
        StoredPointers => hardware.pointer_tag == 0,
        HostPointers => behaviour.shares_addresses,
        // Vulkan's memory model has neither, and it promises no item a turn.
        OrderSeqCst | ScopeSystem | Progress => false,
    };
    Capability::ALL.iter().copied().filter(|&capability| has(capability)).collect()
}

impl Driver for Gpu {
    fn description(&self) -> &Description {
        &self.description
    }

    fn group_size_for(&self, items: [u64; 3]) -> [u32; 3] {
        // Vulkan promises only 128 items a group.
        let eighth = if self.opener.hardware.group_items >= 256 { 32 } else { 16 };
        match items.into() {
            (_, 1, 1) => [8 * eighth, 1, 1],
            (16.., 1..4, 8..) => [eighth, 1, 8],
            (128.., 1..8, _) => [128, 1, 1],
            (16.., _, _) => [eighth, 8, 1],
            (_, 32.., _) => [4, 2 * eighth, 1],
            _ => [4, 4, eighth / 2],
        }
    }

    fn compiler(&self) -> Option<&dyn Compiler> {
        Some(self)
    }

    unsafe fn import(&self, source: Source<'_>, entry: &str) -> Result<Box<dyn Code>> {
        let Source::SpirV(bytes) = source else { return Err(source.refusal()) };
        // SAFETY: the caller's promise.
        Ok(Box::new(unsafe { import::ImportedSpirv::new(self.opener.context()?, bytes, entry) }?))
    }

    fn allocate(&self, kind: MemoryKind, bytes: u64) -> Result<Box<dyn Memory>> {
        let class = match kind {
            MemoryKind::Device => Class::Device,
            // Vulkan has no memory that migrates, and the host reads a GPU's own very slowly.
            MemoryKind::Host | MemoryKind::Shared => Class::Host,
        };
        Ok(Box::new(VulkanMemory::new(self.opener.context()?, class, bytes)?))
    }

    fn stream(&self) -> Result<Arc<dyn Stream>> {
        Ok(Arc::new(stream::VulkanStream::new(self.opener.context()?)?))
    }

    fn health(&self) -> Result<()> {
        self.opener.context.get(()).map_or(Ok(()), |context| context.health())
    }
}
