//! An opened device, and what its streams share.

use std::sync::{Mutex, OnceLock};

use ash::prelude::VkResult;
use ash::vk;

use super::fence::Clocks;
use super::flusher;
use super::hardware::Hardware;
use super::instance::{explain, with_log};
use super::lane::Lanes;
use super::memory::Heaps;
use super::reports::Spares;
use crate::compile::exit;
use crate::{Error, ErrorKind, Result, process};

/// Each costs time to open and memory, and few programs keep more than this many busy.
const MOST_QUEUES: u32 = 4;

/// It is never destroyed, and so neither are the handles in it.
pub struct Context {
    pub hardware: Hardware,
    pub device: ash::Device,
    pub queues: Vec<Mutex<vk::Queue>>,
    /// That of every pipeline: push constants, and nothing else.
    pub layout: vk::PipelineLayout,
    pub heaps: Heaps,
    pub lanes: Lanes,
    pub spares: Spares,
    pub clocks: Clocks,
    lost: OnceLock<Error>,
}

impl Context {
    pub fn open(hardware: Hardware) -> Result<&'static Self> {
        let (family, count) = (hardware.family.index, hardware.family.queues.min(MOST_QUEUES));
        let enable =
            || hardware.options.enable(hardware.instance, hardware.physical, family, count);
        let (device, log) = with_log(enable);
        let device = device.map_err(|status| failure(status, "open the device", &log))?;
        // Its exit handlers crash in the child of a fork, and the parent then hangs in its own.
        if hardware.is_nvidia() {
            process::spare_children_the_handlers();
        }
        exit::renew_handler();
        let range = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
            .size(8 * hardware.target.push_words as u32)];
        let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&range);
        // SAFETY: the range is within the device's limit.
        let layout = unsafe { device.create_pipeline_layout(&info, None) }.map_err(|status| {
            // SAFETY: nothing has been made from it.
            unsafe { device.destroy_device(None) };
            failure(status, "open the device", "")
        })?;
        // SAFETY: the device was made with these queues.
        let queue = |index| Mutex::new(unsafe { device.get_device_queue(family, index) });

        let context: &Self = Box::leak(Box::new(Self {
            queues: (0..count).map(queue).collect(),
            clocks: Clocks::new(&hardware, &device),
            hardware,
            device,
            layout,
            heaps: Heaps::default(),
            lanes: Lanes::default(),
            spares: Spares::default(),
            lost: OnceLock::new(),
        }));
        flusher::watch(context);
        context.clocks.set_origin(context)?;
        Ok(context)
    }

    pub fn health(&self) -> Result<()> {
        self.lost.get().map_or(Ok(()), |error| Err(error.clone()))
    }

    /// Whether handles may be destroyed. A lost device's work may never end.
    pub fn may_release(&self) -> bool {
        self.lost.get().is_none() && !process::is_forked()
    }

    /// `action` completes "Vulkan could not ...".
    #[inline]
    pub fn check<T>(&self, result: VkResult<T>, action: &str) -> Result<T> {
        result.map_err(|status| match status {
            vk::Result::ERROR_DEVICE_LOST => self.lose(status, action),
            _ => failure(status, action, ""),
        })
    }

    /// For a failure after which nothing is known of work that was accepted.
    #[cold]
    pub fn lose(&self, status: vk::Result, action: &str) -> Error {
        let lost = self.lost.get_or_init(|| {
            let message = format!(
                "{} is lost, and with it all its buffers: Vulkan could not {action}: {}. The usual \
                 causes are a stray raw pointer, and a kernel that runs for longer than the system \
                 allows; only a new process can use the device again",
                self.hardware.name,
                explain(status)
            );
            Error::new(ErrorKind::Driver, message)
        });
        lost.clone()
    }
}

pub fn is_out_of_memory(status: vk::Result) -> bool {
    matches!(status, vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)
}

#[cold]
fn failure(status: vk::Result, action: &str, log: &str) -> Error {
    let kind = if is_out_of_memory(status) { ErrorKind::OutOfMemory } else { ErrorKind::Driver };
    Error::new(kind, format!("Vulkan could not {action}: {}{log}", explain(status)))
}
