//! The driver's stream: queues commands, and collects what launches report.

use std::any::Any;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex};

use isokern_ir::Geometry;

use super::api::Handle;
use super::code::CudaCode;
use super::commands::Commands;
use super::fence::{CudaFence, Event};
use super::replays::Replays;
use super::reports::{Log, Logs, Printing, Records};
use super::services::Services;
use super::{copy, launch};
use crate::driver::{
    Arg, Code, Fence, Launched, Launching, Outcome, Progress, Span, Stream, Transfer,
};
use crate::sync::{OnceMap, lock};
use crate::{Result, process};

pub struct CudaStream {
    services: &'static Services,
    commands: Commands,
    records: ManuallyDrop<Records>,
    logs: Mutex<Logs>,
    /// Made for the first run of launches.
    replays: OnceMap<(), Replays>,
}

impl CudaStream {
    pub fn new(services: &'static Services, commands: Commands) -> Result<Self> {
        let records = ManuallyDrop::new(Records::new(services)?);
        Ok(Self { services, commands, records, logs: Mutex::default(), replays: OnceMap::new() })
    }

    pub fn commands(&self) -> &Commands {
        &self.commands
    }

    pub fn handle(&self) -> Handle {
        self.commands.stream
    }

    /// A log that no launch is using. If there is none, this waits for the oldest that has one.
    fn free_log(&self) -> Result<Log> {
        let awaited = lock(&self.logs).awaited();
        if let Some((number, end)) = awaited {
            end.wait()?;
            lock(&self.logs).collect(number, self.services)?;
        }
        let spare = lock(&self.logs).take_spare();
        spare.map_or_else(|| Logs::allocate(self.services), Ok)
    }

    /// One of our commands may be several of CUDA's. If a later one fails, the earlier ones must be
    /// over before the caller lets go of their memory.
    #[inline]
    fn or_drain<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|_| drop(self.commands.wait()))
    }
}

impl Stream for CudaStream {
    unsafe fn copy(&self, transfer: &Transfer<'_>) -> Result<()> {
        // SAFETY: the caller vouches for both sides.
        self.or_drain(unsafe { copy::copy(&self.commands, transfer) })
    }

    unsafe fn fill(&self, to: Span<'_>, pattern: &[u8]) -> Result<()> {
        let kernels = &self.services.fill_kernels;
        // SAFETY: the caller vouches for the span.
        self.or_drain(unsafe { kernels.fill(&self.commands, to.address(), to.bytes, pattern) })
    }

    unsafe fn launch(
        &self,
        number: u64,
        code: &dyn Code,
        geometry: &Geometry,
        args: &[Arg<'_>],
    ) -> Result<Launched> {
        let (code, commands): (&CudaCode, _) = (code.downcast(), &self.commands);
        let [record, alarm] = self.records.prepare(number, commands)?;
        // SAFETY: the caller vouches for the code and the arguments, and the reports are ours.
        let run =
            |log| unsafe { launch::launch(commands, code, geometry, args, [record, alarm, log]) };
        if code.sites.prints() {
            let mut log = self.free_log()?;
            self.or_drain(log.prepare(commands).and_then(run))?;
            let end = Arc::new(self.or_drain(Event::record(self.services, commands, false))?);
            let (sites, geometry) = (code.sites.clone(), *geometry);
            lock(&self.logs).add(Printing { number, log, sites, geometry, end });
        } else {
            self.or_drain(run(0))?;
        }
        Ok(Launched::Queued)
    }

    fn takes_runs(&self) -> bool {
        true
    }

    unsafe fn launch_run(&self, first: u64, all: &[Launching<'_>]) -> Result<()> {
        let as_graph = || {
            let replays = self.replays.get_or_make((), || Replays::new(self.services))?;
            // An outcome is looked for in these too, which may hold an earlier launch's fault.
            for number in first..first + all.len() as u64 {
                self.records.prepare(number, &self.commands)?;
            }
            // SAFETY: the caller's promise, and each is one step.
            unsafe { replays.launch(&self.commands, first, all) }
        };
        let suits = all.iter().all(|it| launch::is_one_step(self.commands.context, it));
        if suits && self.or_drain(as_graph())? {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        self.or_drain(unsafe { crate::driver::launch_each(self, first, all) })
    }

    fn progress(&self) -> Option<&dyn Progress> {
        Some(self)
    }
}

impl Progress for CudaStream {
    fn is_idle(&self) -> Result<bool> {
        self.commands.is_idle()
    }

    fn fence(&self, timed: bool) -> Result<Arc<dyn Fence>> {
        Ok(Arc::new(CudaFence::new(self.services, &self.commands, timed)?))
    }

    fn follow(&self, fence: &dyn Fence) -> Result<()> {
        let fence = (fence as &dyn Any).downcast_ref::<CudaFence>();
        fence.expect("a stream follows its own driver's fences").hold(&self.commands)
    }

    fn outcome(&self, number: u64, code: &dyn Code, geometry: &Geometry) -> Result<Outcome> {
        let sites = &code.downcast::<CudaCode>().sites;
        let mut outcome = Outcome::default();
        if sites.prints() {
            (outcome.printed, outcome.unprinted) =
                lock(&self.logs).take_text(number, self.services)?;
        }
        let in_graph = self.replays.get(()).map_or(Ok(None), |replays| replays.fault(number))?;
        if let Some(record) = in_graph.or(self.records.read(number, self.services)?) {
            outcome.fault = sites.read_fault(&record, geometry);
        }
        Ok(outcome)
    }
}

impl Drop for CudaStream {
    fn drop(&mut self) {
        if process::is_forked() {
            return;
        }
        // SAFETY: the field is not used again.
        let records = unsafe { ManuallyDrop::take(&mut self.records) };
        // The runtime drops a stream only when its launches are over.
        lock(&self.services.spare_records).push(records);
    }
}
