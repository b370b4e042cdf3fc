//! A command buffer, and all that must last until it has run.

use std::sync::Arc;

use ash::prelude::VkResult;
use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};
use smallvec::SmallVec;

use super::context::Context;
use super::memory::{Spot, VulkanMemory};

/// Drivers and layers take time that grows faster than the count of regions in one command.
const MOST_REGIONS: usize = 256;

/// A slot in a pool of timestamps.
pub type Query = (vk::QueryPool, u32);

pub struct Batch {
    context: &'static Context,
    pub buffer: vk::CommandBuffer,
    /// What its lane's semaphore is set to when it is over.
    pub value: u64,
    /// The semaphores of other lanes, and the values that they must have before it starts.
    pub leaders: SmallVec<[vk::Semaphore; 2]>,
    pub leaders_values: SmallVec<[u64; 2]>,
    pub commands: usize,
    /// How many of them come before the last timestamp.
    pub stamped_commands: usize,
    /// Each timestamp, and where it goes.
    pub stamps: SmallVec<[(Query, Arc<VulkanMemory>); 2]>,
    kept: Vec<Arc<VulkanMemory>>,
}

impl Batch {
    /// # Safety
    ///
    /// The buffer is not in use, and no other thread uses its pool until the batch has ended.
    pub unsafe fn begin(
        context: &'static Context,
        buffer: vk::CommandBuffer,
        value: u64,
    ) -> VkResult<Self> {
        let once = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
        let info = vk::CommandBufferBeginInfo::default().flags(once);
        // SAFETY: the caller's promise, and the pool lets this reset the buffer.
        unsafe { context.device.begin_command_buffer(buffer, &info) }?;
        let (leaders, leaders_values, commands, stamped_commands, stamps, kept) =
            Default::default();
        Ok(Self {
            context,
            buffer,
            value,
            leaders,
            leaders_values,
            commands,
            stamped_commands,
            stamps,
            kept,
        })
    }

    pub fn keep(&mut self, memory: impl Into<Arc<VulkanMemory>>) {
        self.kept.push(memory.into());
    }

    /// Comes before a command that may use what the earlier ones did. Each batch ends with a
    /// barrier, so the first needs none.
    pub fn next_command(&mut self) {
        if self.commands > 0 {
            self.barrier(Stage::empty(), Access::empty());
        }
        self.commands += 1;
    }

    fn barrier(&self, further: Stage, further_access: Access) {
        let stages = Stage::COMPUTE_SHADER | Stage::TRANSFER;
        let writes = Access::SHADER_WRITE | Access::TRANSFER_WRITE;
        let all = writes | Access::SHADER_READ | Access::TRANSFER_READ | further_access;
        let memory = [vk::MemoryBarrier::default().src_access_mask(writes).dst_access_mask(all)];
        let (device, flags) = (&self.context.device, vk::DependencyFlags::empty());
        // SAFETY: the buffer is recording, and a compute queue has these stages.
        unsafe {
            device.cmd_pipeline_barrier(
                self.buffer,
                stages,
                stages | further,
                flags,
                &memory,
                &[],
                &[],
            )
        };
    }

    /// # Safety
    ///
    /// The regions lie within allocations that outlive the batch, and none overlaps a target.
    pub unsafe fn copy(&self, from: Spot, to: Spot, regions: impl Iterator<Item = vk::BufferCopy>) {
        let mut regions = regions.peekable();
        while regions.peek().is_some() {
            let some: SmallVec<[_; 4]> = regions.by_ref().take(MOST_REGIONS).collect();
            // SAFETY: the caller's promise.
            unsafe {
                self.context.device.cmd_copy_buffer(self.buffer, from.buffer, to.buffer, &some)
            };
        }
    }

    /// # Safety
    ///
    /// The bytes are whole aligned words of an allocation that outlives the batch.
    pub unsafe fn fill(&self, to: Spot, bytes: u64, word: u32) {
        // SAFETY: the caller's promise.
        unsafe {
            self.context.device.cmd_fill_buffer(self.buffer, to.buffer, to.offset, bytes, word)
        };
    }

    /// # Safety
    ///
    /// The words are the pipeline's inputs, and it and all that it reaches outlive the batch.
    pub unsafe fn dispatch(&self, pipeline: vk::Pipeline, words: &[u64], [x, y, z]: [u32; 3]) {
        let Context { device, layout, .. } = self.context;
        // SAFETY: the caller's promise.
        unsafe {
            device.cmd_bind_pipeline(self.buffer, vk::PipelineBindPoint::COMPUTE, pipeline);
            if !words.is_empty() {
                let (stage, bytes) = (vk::ShaderStageFlags::COMPUTE, bytemuck::cast_slice(words));
                device.cmd_push_constants(self.buffer, *layout, stage, 0, bytes);
            }
            device.cmd_dispatch(self.buffer, x, y, z);
        }
    }

    /// Notes when all the earlier commands are over.
    ///
    /// # Safety
    ///
    /// No other batch has the query.
    pub unsafe fn stamp(&mut self, query @ (pool, index): Query, to: Arc<VulkanMemory>) {
        let device = &self.context.device;
        // SAFETY: the caller's promise.
        unsafe {
            device.cmd_reset_query_pool(self.buffer, pool, index, 1);
            device.cmd_write_timestamp(self.buffer, Stage::BOTTOM_OF_PIPE, pool, index);
        }
        self.stamped_commands = self.commands;
        self.stamps.push((query, to));
    }

    pub fn end(&self) -> VkResult<()> {
        let device = &self.context.device;
        // They are copied, since lavapipe answers a query only when the whole device is idle.
        for ((pool, index), to) in &self.stamps {
            let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
            let Spot { buffer, offset } = to.spot();
            // SAFETY: the query has been written, and the batch keeps the memory.
            unsafe {
                device.cmd_copy_query_pool_results(
                    self.buffer,
                    *pool,
                    *index,
                    1,
                    buffer,
                    offset,
                    8,
                    flags,
                )
            };
        }
        // A semaphore alone does not make writes visible to the host.
        self.barrier(Stage::HOST, Access::HOST_READ | Access::HOST_WRITE);
        // SAFETY: the buffer is recording.
        unsafe { device.end_command_buffer(self.buffer) }
    }
}
