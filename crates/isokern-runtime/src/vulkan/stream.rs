//! The driver's stream: records commands, and collects what launches report.

use std::any::Any;
use std::sync::{Arc, Mutex};

use isokern_ir::Geometry;

use super::code::VulkanCode;
use super::context::Context;
use super::fence::VulkanFence;
use super::lane::{Lane, Lease};
use super::launch::{self, Reports};
use super::reports::{Log, Logs, Printing, Records};
use super::{copy, fill};
use crate::Result;
use crate::driver::{
    Arg, Code, Fence, Launched, Launching, Outcome, Progress, Span, Stream, Transfer,
};
use crate::sync::{OnceMap, lock};

pub struct VulkanStream {
    lease: Lease,
    /// Made for the first launch, since a stream may only ever copy.
    records: OnceMap<(), Records>,
    logs: Mutex<Logs>,
}

impl VulkanStream {
    pub fn new(context: &'static Context) -> Result<Self> {
        Ok(Self { lease: Lease::new(context)?, records: OnceMap::new(), logs: Mutex::default() })
    }

    pub fn lane(&self) -> &'static Lane {
        self.lease.0
    }

    /// If the stream has all the logs that it may, this waits for the oldest launch with one.
    fn free_log(&self) -> Result<Log> {
        let awaited = lock(&self.logs).awaited();
        if let Some((number, end)) = awaited {
            self.lane().wait(end)?;
            // SAFETY: it has just ended.
            unsafe { lock(&self.logs).collect(number, self.lane().context) };
        }
        Log::new(self.lane().context)
    }

    /// One of our commands may be several of Vulkan's. If a later one fails, the earlier ones must
    /// be over before the caller lets go of their memory.
    #[inline]
    fn or_drain<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|_| drop(self.lane().drain()))
    }
}

impl Stream for VulkanStream {
    unsafe fn copy(&self, transfer: &Transfer<'_>) -> Result<()> {
        // SAFETY: the caller vouches for both sides.
        self.or_drain(unsafe { copy::copy(self.lane(), transfer) })
    }

    unsafe fn fill(&self, to: Span<'_>, pattern: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the span.
        self.or_drain(unsafe { fill::fill(self.lane(), to, pattern) })
    }

    unsafe fn launch(
        &self,
        number: u64,
        code: &dyn Code,
        geometry: &Geometry,
        args: &[Arg<'_>],
    ) -> Result<Launched> {
        let (code, lane): (&VulkanCode, _) = (code.downcast(), self.lane());
        let records = self.records.get_or_make((), || Records::new(lane.context))?;
        // SAFETY: the ring has a record for each launch that may be queued.
        let [record, alarm] = unsafe { records.prepare(number) };
        let log = code.interface.sites.prints().then(|| self.free_log()).transpose()?;
        let reports = Reports { record, alarm, log: log.as_ref().map_or(0, Log::address) };
        // SAFETY: the caller vouches for the code and the arguments, and the reports are ours.
        let end = self.or_drain(unsafe { launch::launch(lane, code, geometry, args, reports) })?;
        if let Some(log) = log {
            let (interface, geometry) = (code.interface.clone(), *geometry);
            lock(&self.logs).add(Printing { number, end, log, interface, geometry });
        }
        Ok(Launched::Queued)
    }

    fn takes_runs(&self) -> bool {
        true
    }

    unsafe fn launch_run(&self, first: u64, all: &[Launching<'_>]) -> Result<()> {
        // SAFETY: the caller's promise.
        self.or_drain(
            self.lane().gather(|| unsafe { crate::driver::launch_each(self, first, all) }),
        )
    }

    fn progress(&self) -> Option<&dyn Progress> {
        Some(self)
    }
}

impl Progress for VulkanStream {
    fn is_idle(&self) -> Result<bool> {
        self.lane().is_idle()
    }

    fn fence(&self, timed: bool) -> Result<Arc<dyn Fence>> {
        Ok(Arc::new(VulkanFence::new(self.lane(), timed)?))
    }

    fn follow(&self, fence: &dyn Fence) -> Result<()> {
        let fence = (fence as &dyn Any).downcast_ref::<VulkanFence>();
        let fence = fence.expect("a stream follows its own driver's fences");
        self.lane().follow(fence.lane, fence.value)
    }

    fn outcome(&self, number: u64, code: &dyn Code, geometry: &Geometry) -> Result<Outcome> {
        let sites = &code.downcast::<VulkanCode>().interface.sites;
        let mut outcome = Outcome::default();
        if sites.prints() {
            let mut logs = lock(&self.logs);
            // SAFETY: the runtime asks only about a launch that is over.
            unsafe { logs.collect(number, self.lane().context) };
            (outcome.printed, outcome.unprinted) = logs.take(number);
        }
        // SAFETY: as above, and it has not yet queued the launch that gets the record next.
        let record = self.records.get(()).and_then(|records| unsafe { records.read(number) });
        outcome.fault = record.and_then(|record| sites.read_fault(&record, geometry));
        Ok(outcome)
    }
}
