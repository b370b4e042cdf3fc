//! A sequence of batches, counted by a timeline semaphore.
//!
//! A submission costs many times what a launch does. So only a lane that is known to be idle
//! submits at once. Otherwise commands gather until there are many, someone asks about them, or the
//! [flusher](super::flusher) comes by.
//!
//! Lanes share the device's few queues. A batch only ever waits for one that has been submitted, so
//! none can stand in a queue ahead of what it is waiting for.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use ash::vk;
use smallvec::SmallVec;

use super::batch::{Batch, Query};
use super::context::Context;
use super::flusher;
use super::memory::VulkanMemory;
use crate::sync::lock;
use crate::{Result, process};

const MOST_UNSUBMITTED: usize = 128;
/// How many batches an idle lane keeps room for.
const MOST_SPARE: usize = 128;
/// Past this many batches, timed commands share one, since each takes tens of KiB on NVIDIA's driver.
const MOST_TIMED_ALONE: usize = 64;
const QUERIES_A_POOL: u32 = 256;

/// Lanes are reused and never destroyed, since another's batch may still name the semaphore.
#[derive(Default)]
pub struct Lanes {
    all: Mutex<Vec<&'static Lane>>,
    spare: Mutex<Vec<&'static Lane>>,
}

impl Lanes {
    pub fn all(&self) -> Vec<&'static Lane> {
        lock(&self.all).clone()
    }
}

/// The sole right to give a lane commands.
pub struct Lease(pub &'static Lane);

impl Lease {
    pub fn new(context: &'static Context) -> Result<Self> {
        if let Some(lane) = lock(&context.lanes.spare).pop() {
            return Ok(Self(lane));
        }
        let mut all = lock(&context.lanes.all);
        let queue = &context.queues[all.len() % context.queues.len()];
        let lane = Box::leak(Box::new(Lane::new(context, queue)?));
        all.push(lane);
        Ok(Self(lane))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if !process::is_forked() {
            lock(&self.0.context.lanes.spare).push(self.0);
        }
    }
}

pub struct Lane {
    pub context: &'static Context,
    queue: &'static Mutex<vk::Queue>,
    semaphore: vk::Semaphore,
    /// The value of the last batch that was submitted, and of the last that is known to be over.
    submitted: AtomicU64,
    reached: AtomicU64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    pool: vk::CommandPool,
    spare_buffers: Vec<vk::CommandBuffer>,
    spare_queries: Vec<Query>,
    /// The value of the latest batch.
    last: u64,
    open: Option<Batch>,
    ended: Vec<Batch>,
    running: VecDeque<Batch>,
    unsubmitted: usize,
    awaits_flusher: bool,
    is_gathering: bool,
}

impl Lane {
    fn new(context: &'static Context, queue: &'static Mutex<vk::Queue>) -> Result<Self> {
        let device = &context.device;
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let counting = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        let flags = vk::CommandPoolCreateFlags::TRANSIENT
            | vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER;
        let pool = vk::CommandPoolCreateInfo::default()
            .flags(flags)
            .queue_family_index(context.hardware.family.index);
        // SAFETY: timeline semaphores are enabled, and the pool that is destroyed is unused.
        let made = unsafe {
            device.create_command_pool(&pool, None).and_then(|pool| {
                let semaphore = device.create_semaphore(&counting, None);
                Ok((pool, semaphore.inspect_err(|_| device.destroy_command_pool(pool, None))?))
            })
        };
        let (pool, semaphore) = context.check(made, "make a queue")?;
        let (submitted, reached) = Default::default();
        let state = Mutex::new(State { pool, ..State::default() });
        Ok(Self { context, queue, semaphore, submitted, reached, state })
    }

    /// Adds one command, which comes after all the earlier ones. Gives the value that it is over at.
    pub fn record(&'static self, command: impl FnOnce(&mut Batch)) -> Result<u64> {
        let mut state = lock(&self.state);
        let batch = self.open(&mut state)?;
        batch.next_command();
        command(batch);
        // The timestamp of its end is about to follow, and should not wait for a submission.
        let (value, is_timed) = (batch.value, !batch.stamps.is_empty());
        state.unsubmitted += 1;
        if state.is_gathering { Ok(value) } else { self.send_on(state, !is_timed).map(|()| value) }
    }

    /// Keeps the commands that `record` adds in one batch, unless somebody asks about them meanwhile.
    pub fn gather(&'static self, record: impl FnOnce() -> Result<()>) -> Result<()> {
        lock(&self.state).is_gathering = true;
        let recorded = record();
        let mut state = lock(&self.state);
        state.is_gathering = false;
        recorded.and(self.send_on(state, true))
    }

    /// The value at which every command so far is over.
    pub fn mark(&self) -> Result<u64> {
        let mut state = lock(&self.state);
        self.end(&mut state).map(|()| state.last)
    }

    /// Like [`mark`](Self::mark), and has the time written to `to`.
    pub fn mark_time(&'static self, to: Arc<VulkanMemory>) -> Result<u64> {
        let mut state = lock(&self.state);
        let query = self.query(&mut state)?;
        let is_crowded = state.running.len() + state.ended.len() >= MOST_TIMED_ALONE;
        let batch = self.open(&mut state)?;
        // The time at which a command starts goes in one batch with it.
        let (value, is_start) = (batch.value, batch.commands == batch.stamped_commands);
        // SAFETY: the query was spare.
        unsafe { batch.stamp(query, to) };
        if !is_start && !is_crowded {
            self.end(&mut state)?;
        }
        self.send_on(state, !is_start).map(|()| value)
    }

    /// Holds later commands back until another lane has reached a value.
    pub fn follow(&'static self, leader: &Lane, value: u64) -> Result<()> {
        if std::ptr::eq(self, leader) || leader.reached.load(Ordering::Acquire) >= value {
            return Ok(());
        }
        leader.start(value)?;
        let mut state = lock(&self.state);
        if state.open.as_ref().is_some_and(|batch| batch.commands + batch.stamps.len() > 0) {
            self.end(&mut state)?;
        }
        let batch = self.open(&mut state)?;
        batch.leaders.push(leader.semaphore);
        batch.leaders_values.push(value);
        self.send_on(state, false)
    }

    pub fn is_idle(&self) -> Result<bool> {
        let last = lock(&self.state).last;
        self.has_reached(last)
    }

    pub fn has_reached(&self, value: u64) -> Result<bool> {
        if self.reached.load(Ordering::Acquire) >= value {
            return Ok(true);
        }
        self.start(value)?;
        // SAFETY: the semaphore is never destroyed.
        let reached =
            match unsafe { self.context.device.get_semaphore_counter_value(self.semaphore) } {
                // Some drivers release a lost device's waiters by setting the highest value.
                Ok(u64::MAX) => Err(vk::Result::ERROR_DEVICE_LOST),
                answer => answer,
            };
        let reached = reached.map_err(|status| self.context.lose(status, "finish its work"))?;
        if self.reached.fetch_max(reached, Ordering::AcqRel) < reached {
            lock(&self.state).recycle(self.context, reached);
        }
        Ok(reached >= value)
    }

    pub fn wait(&self, value: u64) -> Result<()> {
        while !self.has_reached(value)? {
            self.sleep_until(value, Duration::from_secs(1))?;
        }
        Ok(())
    }

    /// Waits for every command so far.
    pub fn drain(&self) -> Result<()> {
        self.wait(self.mark()?)
    }

    /// Waits a while for what has been submitted, and submits nothing more.
    pub fn settle(&self, limit: Duration) -> Result<()> {
        self.sleep_until(self.submitted.load(Ordering::Acquire), limit)
    }

    fn sleep_until(&self, value: u64, limit: Duration) -> Result<()> {
        self.context.health()?;
        let (semaphores, values) = ([self.semaphore], [value]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        // SAFETY: the semaphore is never destroyed.
        match unsafe { self.context.device.wait_semaphores(&info, limit.as_nanos() as u64) } {
            Ok(()) | Err(vk::Result::TIMEOUT) => Ok(()),
            Err(status) => Err(self.context.lose(status, "finish its work")),
        }
    }

    /// Submits the batches up to this one, unless that has been done.
    pub fn start(&self, value: u64) -> Result<()> {
        self.context.health()?;
        if self.submitted.load(Ordering::Acquire) >= value {
            return Ok(());
        }
        self.submit(&mut lock(&self.state))
    }

    /// The flusher's visit. A failure loses the device, which the next call reports.
    pub fn flush(&self) {
        let mut state = lock(&self.state);
        state.awaits_flusher = false;
        _ = self.submit(&mut state);
    }

    /// Sees to it that what has been recorded starts soon.
    fn send_on(&'static self, mut state: MutexGuard<'_, State>, is_ready: bool) -> Result<()> {
        let is_idle =
            self.reached.load(Ordering::Acquire) >= self.submitted.load(Ordering::Acquire);
        if is_ready && (is_idle || state.unsubmitted >= MOST_UNSUBMITTED) {
            return self.submit(&mut state);
        }
        if !state.awaits_flusher {
            state.awaits_flusher = flusher::call(self);
        }
        if state.awaits_flusher { Ok(()) } else { self.submit(&mut state) }
    }

    fn open<'a>(&self, state: &'a mut State) -> Result<&'a mut Batch> {
        let context = self.context;
        context.health()?;
        if state.open.is_none() {
            if state.spare_buffers.is_empty() {
                let info = vk::CommandBufferAllocateInfo::default()
                    .command_pool(state.pool)
                    .command_buffer_count(1);
                // SAFETY: the lock keeps other threads off the pool.
                let buffers = unsafe { context.device.allocate_command_buffers(&info) };
                state.spare_buffers = context.check(buffers, "make room for commands")?;
            }
            let buffer = state.spare_buffers.pop().expect("there is one by now");
            // SAFETY: the buffer was spare, and a batch is only used under the lock.
            let batch = unsafe { Batch::begin(context, buffer, state.last + 1) };
            state.open = Some(context.check(batch, "record commands")?);
            state.last += 1;
        }
        Ok(state.open.as_mut().expect("there is one by now"))
    }

    fn query(&self, state: &mut State) -> Result<Query> {
        if state.spare_queries.is_empty() {
            let info = vk::QueryPoolCreateInfo::default()
                .query_type(vk::QueryType::TIMESTAMP)
                .query_count(QUERIES_A_POOL);
            // SAFETY: the structure is complete.
            let pool = unsafe { self.context.device.create_query_pool(&info, None) };
            let pool = self.context.check(pool, "make room for timestamps")?;
            state.spare_queries.extend((0..QUERIES_A_POOL).map(|index| (pool, index)));
        }
        Ok(state.spare_queries.pop().expect("there is one by now"))
    }

    fn end(&self, state: &mut State) -> Result<()> {
        self.context.health()?;
        if let Some(batch) = state.open.take() {
            batch.end().map_err(|status| self.context.lose(status, "record commands"))?;
            state.ended.push(batch);
        }
        Ok(())
    }

    fn submit(&self, state: &mut State) -> Result<()> {
        use std::slice::from_ref;

        self.end(state)?;
        let batches = &state.ended;
        let Some(most_leaders) = batches.iter().map(|batch| batch.leaders.len()).max() else {
            return Ok(());
        };
        let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; most_leaders];
        let values = batches.iter().map(|batch| {
            vk::TimelineSemaphoreSubmitInfo::default()
                .wait_semaphore_values(&batch.leaders_values)
                .signal_semaphore_values(from_ref(&batch.value))
        });
        let mut values: SmallVec<[_; 2]> = values.collect();
        let submits = batches.iter().zip(&mut values).map(|(batch, values)| {
            vk::SubmitInfo::default()
                .wait_semaphores(&batch.leaders)
                .wait_dst_stage_mask(&stages[..batch.leaders.len()])
                .command_buffers(from_ref(&batch.buffer))
                .signal_semaphores(from_ref(&self.semaphore))
                .push_next(values)
        });
        let submits: SmallVec<[_; 2]> = submits.collect();
        let queue = lock(self.queue);
        // SAFETY: the lock keeps other threads off the queue, and the batches have ended.
        let result =
            unsafe { self.context.device.queue_submit(*queue, &submits, vk::Fence::null()) };
        drop((queue, submits));
        drop(values);
        result.map_err(|status| self.context.lose(status, "start its work"))?;
        state.running.extend(state.ended.drain(..));
        state.unsubmitted = 0;
        self.submitted.store(state.last, Ordering::Release);
        Ok(())
    }
}

impl State {
    fn recycle(&mut self, context: &Context, reached: u64) {
        while let Some(batch) = self.running.pop_front_if(|batch| batch.value <= reached) {
            self.spare_buffers.push(batch.buffer);
            self.spare_queries.extend(batch.stamps.iter().map(|(query, _)| *query));
        }
        if self.running.is_empty() && self.spare_buffers.len() > MOST_SPARE {
            // SAFETY: they have run, and the lane's lock keeps other threads off the pool.
            unsafe {
                context.device.free_command_buffers(self.pool, &self.spare_buffers[MOST_SPARE..]);
                context.device.trim_command_pool(self.pool, vk::CommandPoolTrimFlags::empty());
            }
            self.spare_buffers.truncate(MOST_SPARE);
            self.running.shrink_to(MOST_SPARE);
            self.ended.shrink_to(MOST_SPARE);
        }
    }
}
