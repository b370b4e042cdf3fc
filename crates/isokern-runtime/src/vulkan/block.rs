//! One of Vulkan's allocations, with a buffer that covers it.

use std::sync::Mutex;

use ash::prelude::VkResult;
use ash::vk;

use super::context::{Context, is_out_of_memory};
use super::instance::explain;
use super::memory::Class;
use super::ranges::Ranges;
use crate::host::Claim;
use crate::{Error, ErrorKind, Result};

pub struct Block {
    context: &'static Context,
    memory: vk::DeviceMemory,
    pub buffer: vk::Buffer,
    pub address: u64,
    /// Where the host sees it, with exposed provenance. Zero for [`Class::Device`].
    pub mapping: usize,
    pub free: Mutex<Ranges>,
    _claim: Option<Claim>,
}

impl Block {
    pub fn new(context: &'static Context, class: Class, bytes: u64) -> Result<Self> {
        let (device, hardware) = (&context.device, &context.hardware);
        let is_the_hosts = class == Class::Host || !hardware.has_own_memory();
        let claim = is_the_hosts.then(|| Claim::new(bytes)).transpose()?;
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER
            | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS
            | vk::BufferUsageFlags::TRANSFER_SRC
            | vk::BufferUsageFlags::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(bytes).usage(usage);
        // SAFETY: the size is within the device's limit, and addresses are enabled.
        let buffer =
            context.check(unsafe { device.create_buffer(&info, None) }, "make a buffer")?;
        let (memory, free) = (vk::DeviceMemory::null(), Mutex::new(Ranges::new(bytes)));
        let mut block =
            Self { context, memory, buffer, address: 0, mapping: 0, free, _claim: claim };
        match block.back(class) {
            Err(status) if is_out_of_memory(status) => {
                let message = format!(
                    "cannot allocate {bytes} bytes: {} has too little of its {} free, and gave {}; \
                     drop some buffers or use smaller ones",
                    hardware.name,
                    hardware.heap_bytes(class),
                    explain(status)
                );
                return Err(Error::new(ErrorKind::OutOfMemory, message));
            }
            result => context.check(result, "allocate memory")?,
        }
        // Vulkan promises this of a mapping, but of an address only what a binding needs.
        if !block.address.is_multiple_of(64) {
            let message = format!(
                "the driver put a buffer at {:#x}, which is not aligned to 64",
                block.address
            );
            return Err(Error::new(ErrorKind::Driver, message));
        }
        Ok(block)
    }

    /// Gives the buffer memory of the best type that has room.
    fn back(&mut self, class: Class) -> VkResult<()> {
        let device = &self.context.device;
        // SAFETY: the buffer is ours.
        let needs = unsafe { device.get_buffer_memory_requirements(self.buffer) };
        let mut result = Err(vk::Result::ERROR_FEATURE_NOT_PRESENT);
        for ty in class.types(&self.context.hardware.memory, needs.memory_type_bits) {
            result = self.allocate(ty, needs.size, class != Class::Device);
            if result.is_ok() || result == Err(vk::Result::ERROR_DEVICE_LOST) {
                break;
            }
        }
        result?;
        let info = vk::BufferDeviceAddressInfo::default().buffer(self.buffer);
        // SAFETY: the memory is new, and meets the buffer's requirements.
        unsafe {
            device.bind_buffer_memory(self.buffer, self.memory, 0)?;
            self.address = device.get_buffer_device_address(&info);
        }
        Ok(())
    }

    fn allocate(&mut self, ty: u32, bytes: u64, is_mapped: bool) -> VkResult<()> {
        let (device, all) = (&self.context.device, &self.context.hardware.memory);
        // It is not allowed even to ask for more.
        if bytes > all.memory_heaps[all.memory_types[ty as usize].heap_index as usize].size {
            return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        }
        let mut flags =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default().allocation_size(bytes).memory_type_index(ty);
        // NVIDIA's driver aligns only such an allocation to its large pages, and random loads from any
        // other take twice as long.
        let mut dedicated = vk::MemoryDedicatedAllocateInfo::default().buffer(self.buffer);
        // SAFETY: the type is the device's, one that is mapped is visible to the host, and the size is
        // what the buffer needs.
        unsafe {
            let info = info.push_next(&mut flags).push_next(&mut dedicated);
            let memory = device.allocate_memory(&info, None)?;
            if is_mapped {
                let start = device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default());
                let start = start.inspect_err(|_| device.free_memory(memory, None))?;
                self.mapping = start.expose_provenance();
            }
            self.memory = memory;
        }
        Ok(())
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if self.context.may_release() {
            // SAFETY: both are ours or null, and outlive the work that uses them.
            unsafe {
                self.context.device.destroy_buffer(self.buffer, None);
                self.context.device.free_memory(self.memory, None);
            }
        }
    }
}
