//! Shares a launch's groups among threads, and collects what its items report.

use std::ffi::c_void;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use isokern_check::MAX_PRINTED;
use isokern_codegen::cpu::abi::{Frames, Launch};
use isokern_ir::{Geometry, Item, LocationId, Message, MessageId, Report};
use memmap2::MmapMut;

use super::loader::Loaded;
use super::pool::Pool;
use super::{processor, scheduler};
use crate::driver::{Arg, Code, Outcome};
use crate::host::Runner;
use crate::sync::lock;
use crate::{Error, ErrorKind, Result};

/// Each claim takes this share of a thread's part of the groups that are left: long runs at
/// first, and short ones to even out the end.
const CLAIM_DIVISOR: u64 = 8;

pub(super) struct Native {
    pub code: Loaded,
    pub scratch_bytes: u64,
    pub frames: Option<Frames>,
    pub messages: Vec<Message>,
}

impl Code for Native {}

/// A thread's memory for the group that it is running. A mapping is aligned to a page.
#[derive(Default)]
pub(super) struct Scratch(Option<MmapMut>);

impl Scratch {
    fn reserve(&mut self, bytes: u64) -> std::io::Result<*mut u8> {
        let memory = match self.0.take().filter(|memory| memory.len() as u64 >= bytes) {
            Some(memory) => memory,
            None => MmapMut::map_anon((bytes as usize).max(64 << 10))?,
        };
        Ok(self.0.insert(memory).as_mut_ptr())
    }
}

pub(super) struct OnPool {
    pub pool: &'static Pool,
    /// For the thread that starts a launch, and for the arguments.
    memory: Mutex<(Scratch, Vec<u64>)>,
}

impl OnPool {
    pub fn new(pool: &'static Pool) -> Self {
        Self { pool, memory: Mutex::default() }
    }
}

impl Runner for OnPool {
    unsafe fn run(
        &self,
        code: &dyn Code,
        geometry: &Geometry,
        args: &[Arg<'_>],
    ) -> Result<Outcome> {
        let native = code.downcast::<Native>();
        let bytes = native.scratch_bytes + geometry.shared_bytes;
        let (scratch, params) = &mut *lock(&self.memory);
        scratch.reserve(bytes).map_err(|error| {
            let message = format!("cannot allocate {bytes} bytes for a group's memory: {error}");
            Error::new(ErrorKind::OutOfMemory, message)
        })?;
        params.clear();
        params.extend(args.iter().map(Arg::bits));
        let group_count = geometry.group_count();
        let shared = Shared {
            native,
            geometry,
            params,
            group_count,
            groups: group_count.iter().product(),
            threads: self.pool.threads().into(),
            next: AtomicU64::new(0),
            joined: AtomicU64::new(0),
            faulted: AtomicU32::new(0),
            printed: AtomicU64::new(0),
            outcome: Mutex::new(Ok(Outcome::default())),
        };
        self.pool.run(shared.groups, scratch, &|scratch| {
            // A helper without memory leaves the work to the others.
            if let Ok(scratch) = scratch.reserve(bytes) {
                // SAFETY: the caller vouches for the arguments, and the memory is large enough.
                unsafe { shared.work(scratch) }
            }
        });
        let unprinted = shared.printed.load(Relaxed).saturating_sub(MAX_PRINTED as u64);
        let outcome = std::mem::replace(&mut *lock(&shared.outcome), Ok(Outcome::default()));
        outcome.map(|outcome| Outcome { unprinted, ..outcome })
    }
}

/// One launch, as all its threads see it.
struct Shared<'a> {
    native: &'a Native,
    geometry: &'a Geometry,
    params: &'a [u64],
    group_count: [u64; 3],
    groups: u64,
    threads: u64,
    /// How many of them have come.
    joined: AtomicU64,
    /// Groups start in order, so that one may wait for any before it.
    next: AtomicU64,
    faulted: AtomicU32,
    printed: AtomicU64,
    outcome: Mutex<Result<Outcome>>,
}

/// What one thread's items have reported.
struct Worker<'a> {
    shared: &'a Shared<'a>,
    fault: Option<Report>,
    printed: Vec<Report>,
}

impl Shared<'_> {
    fn claim(&self) -> Option<std::ops::Range<u64>> {
        let size = |first: u64| match self.native.frames {
            Some(_) => 1,
            None if self.threads == 1 => self.groups - first,
            None => (self.groups - first).div_ceil(self.threads * CLAIM_DIVISOR),
        };
        let take = |first| (first < self.groups).then(|| first + size(first));
        self.next.fetch_update(Relaxed, Relaxed, take).ok().map(|first| first..first + size(first))
    }

    unsafe fn work(&self, scratch: *mut u8) {
        let _floats = crate::host::StandardFloats::enter();
        processor::fence_instructions();
        let launch = Launch {
            group_count: self.group_count,
            items: self.geometry.items,
            shared_bytes: self.geometry.shared_bytes,
            thread: self.joined.fetch_add(1, Relaxed),
            faulted: &self.faulted,
            report,
            params: self.params.as_ptr(),
        };
        let mut worker = Worker { shared: self, fault: None, printed: Vec::new() };
        let context = (&raw mut worker).cast();
        let [across, down, _] = self.group_count;
        while let Some(mut groups) = self.claim() {
            while !groups.is_empty() {
                let (x, row) = (groups.start % across, groups.start / across);
                let count = (groups.end - groups.start).min(across - x);
                groups.start += count;
                // SAFETY: this is how `Entry` is to be called, and the groups are ours alone.
                let enter = |end| unsafe {
                    (self.native.code.entry)(
                        &launch,
                        scratch,
                        context,
                        x,
                        row % down,
                        row / down,
                        end,
                    )
                };
                let Some(frames) = self.native.frames else {
                    enter(x + count);
                    continue;
                };
                let items = self.geometry.group_size.iter().product();
                // SAFETY: the frames lie in the scratch memory, which is this thread's own.
                if !unsafe { scheduler::run_group(scratch, frames, items, enter) } {
                    self.give_up([x, row % down, row / down]);
                }
            }
        }
        processor::fence_stores();
        if (worker.fault.is_some() || !worker.printed.is_empty())
            && let Ok(outcome) = &mut *lock(&self.outcome)
        {
            let faults = outcome.fault.take().into_iter().chain(worker.fault);
            outcome.fault = faults.min_by_key(|fault| fault.item);
            outcome.printed.append(&mut worker.printed);
        }
    }

    fn give_up(&self, group: [u64; 3]) {
        self.faulted.store(1, Relaxed);
        let message = format!(
            "the items of group {group:?} wait for one another at different barriers or sub-group \
             operations; the `check` device says where"
        );
        *lock(&self.outcome) = Err(Error::new(ErrorKind::Fault, message));
    }
}

unsafe extern "C" fn report(
    worker: *mut c_void,
    message: u32,
    location: u32,
    group: u64,
    local: u64,
    values: *const u64,
) {
    // SAFETY: generated code passes back this thread's worker, which nothing else is using.
    let Worker { shared, fault, printed } = unsafe { &mut *worker.cast() };
    let text = &shared.native.messages[message as usize];
    let item = Item { group, local: local as u32 };
    let report = || Report {
        item,
        message: MessageId(message),
        location: LocationId(location),
        // SAFETY: it passes as many values as the message takes.
        values: unsafe { std::slice::from_raw_parts(values, text.value_types().count()) }.into(),
    };
    if text.fault.is_none() {
        if shared.printed.fetch_add(1, Relaxed) < MAX_PRINTED as u64 {
            printed.push(report());
        }
    } else if fault.as_ref().is_none_or(|fault| item < fault.item) {
        *fault = Some(report());
        shared.faulted.store(1, Relaxed);
    }
}
