//! Queues launches, and collects what they report.

use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::sync::Arc;

use isokern_codegen::ptx::parameter_words;
use isokern_ir::Geometry;
use isokern_ir::lower::{LOG_WORDS, MAX_ITEMS, RECORD_WORDS, Sites};

use super::code::CudaCode;
use super::commands::{Commands, Shape};
use super::context::Context;
use super::memory::{Alarm, DeviceMemory};
use crate::driver::{Arg, Code, Launched, MAX_QUEUED_LAUNCHES, Memory, Outcome, Span, Stream};
use crate::{Error, ErrorKind, Result};

pub struct CudaStream {
    /// First, so that dropping it waits for the launches that use the other fields.
    commands: Commands,
    /// One for each queued launch.
    records: DeviceMemory,
    alarm: Alarm,
    /// Allocated when a kernel first needs it.
    log: Option<DeviceMemory>,
    /// The launch whose text may be in the log.
    printing: Option<usize>,
    queued: Vec<(Arc<Sites>, Geometry)>,
    outcomes: BTreeMap<usize, Outcome>,
    words: Vec<u64>,
    /// The most groups that one CUDA launch takes along each axis.
    grid_limit: [u32; 3],
    shared_limit: u32,
}

impl CudaStream {
    pub fn new(context: Context, grid_limit: [u32; 3], shared_limit: u32) -> Result<Self> {
        let commands = Commands::new(context)?;
        Ok(Self {
            records: zeroed_words(&commands, MAX_QUEUED_LAUNCHES * RECORD_WORDS)?,
            commands,
            alarm: Alarm::new(context)?,
            log: None,
            printing: None,
            queued: Vec::new(),
            outcomes: BTreeMap::new(),
            words: Vec::new(),
            grid_limit,
            shared_limit,
        })
    }

    /// The address of an empty log. Each launch has all of it, so this may wait for an earlier one.
    fn empty_log(&mut self) -> Result<u64> {
        self.collect_text()?;
        let log = match self.log.take() {
            Some(log) => log,
            None => zeroed_words(&self.commands, LOG_WORDS)?,
        };
        Ok(self.log.insert(log).address())
    }

    fn collect_text(&mut self) -> Result<()> {
        let (Some(launch), Some(log)) = (self.printing.take(), &self.log) else { return Ok(()) };
        // SAFETY: the log is ours, and no more of it is read than it holds.
        let words = unsafe {
            let first = self.commands.take_words(log.address(), 1)?[0];
            self.commands.take_words(log.address(), Sites::log_words_used(first))?
        };
        let (sites, geometry) = &self.queued[launch];
        let outcome = self.outcomes.entry(launch).or_default();
        (outcome.printed, outcome.unprinted) = sites.read_log(&words, geometry);
        Ok(())
    }

    fn collect_faults(&mut self) -> Result<()> {
        self.commands.wait()?;
        if !self.alarm.take() {
            return Ok(());
        }
        let count = self.queued.len() * RECORD_WORDS;
        // SAFETY: the records are ours, and there is one for each queued launch.
        let words = unsafe { self.commands.take_words(self.records.address(), count) }?;
        let records = words.as_chunks().0;
        for (launch, ((sites, geometry), record)) in self.queued.iter().zip(records).enumerate() {
            if let Some(fault) = sites.read_fault(record, geometry) {
                self.outcomes.entry(launch).or_default().fault = Some(fault);
            }
        }
        Ok(())
    }

    fn shared_bytes(&self, code: &CudaCode, geometry: &Geometry) -> Result<u32> {
        let bytes = code.fixed_shared_bytes.saturating_add(geometry.shared_bytes);
        u32::try_from(bytes).ok().filter(|&bytes| bytes <= self.shared_limit).ok_or_else(|| {
            let message = format!(
                "the launch needs {bytes} bytes of shared memory, with the padding between its \
                 arrays, and the GPU has {} for a group",
                self.shared_limit
            );
            Error::new(ErrorKind::Unsupported, message)
        })
    }
}

impl Stream for CudaStream {
    unsafe fn write(&mut self, to: Span<'_>, from: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the span.
        unsafe { self.commands.write(to.address(), from) }
    }

    unsafe fn read(&mut self, from: Span<'_>, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the caller vouches for the span.
        unsafe { self.commands.read(from.address(), to) }
    }

    unsafe fn fill(&mut self, to: Span<'_>, pattern: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the span.
        unsafe { self.commands.fill(to.address(), to.bytes as usize, pattern) }
    }

    unsafe fn launch(
        &mut self,
        code: &dyn Code,
        geometry: &Geometry,
        args: &[Arg<'_>],
    ) -> Result<Launched> {
        let code: &CudaCode = code.downcast();
        let shared_bytes = self.shared_bytes(code, geometry)?;
        check_item_count(geometry)?;
        let launch = self.queued.len();
        assert!(launch < MAX_QUEUED_LAUNCHES, "the runtime finishes a full stream");
        let record = self.records.address() + (8 * RECORD_WORDS * launch) as u64;
        let log = if code.sites.prints() { self.empty_log()? } else { 0 };
        let reports = [record, self.alarm.address, log];

        let (group_size, shared_limit) = (geometry.group_size, self.shared_limit);
        for (first, groups) in parts(geometry.group_count(), self.grid_limit) {
            self.words.clear();
            self.words.extend(parameter_words(
                geometry,
                first,
                args.iter().map(Arg::bits),
                reports,
            ));
            let shape = Shape { groups, group_size, shared_bytes, shared_limit };
            // SAFETY: the caller vouches for the code and arguments, and the reports are ours.
            unsafe { self.commands.launch(code.function, &shape, &mut self.words) }?;
        }
        if code.sites.prints() {
            self.printing = Some(launch);
        }
        self.queued.push((code.sites.clone(), *geometry));
        Ok(Launched::Queued)
    }

    fn finish(&mut self) -> Result<Vec<(usize, Outcome)>> {
        let collected = self.collect_text().and_then(|()| self.collect_faults());
        self.queued.clear();
        let outcomes = std::mem::take(&mut self.outcomes);
        collected.map(|()| outcomes.into_iter().collect())
    }
}

fn zeroed_words(commands: &Commands, count: usize) -> Result<DeviceMemory> {
    let memory = DeviceMemory::new(commands.context, 8 * count)?;
    // SAFETY: the range is the new allocation, which outlives the wait.
    unsafe { commands.fill(memory.address(), 8 * count, &[0]) }?;
    commands.wait()?;
    Ok(memory)
}

fn check_item_count(geometry: &Geometry) -> Result<()> {
    let factors = geometry.group_count().into_iter().chain(geometry.group_size.map(u64::from));
    if factors.fold(1, u64::saturating_mul) <= MAX_ITEMS {
        return Ok(());
    }
    let items = geometry.items;
    let message = format!("the grid has {items:?} items, and a GPU takes {MAX_ITEMS} in all");
    Err(Error::new(ErrorKind::Unsupported, message))
}

/// Cuts a grid along `y` and `z` into launches that CUDA takes: each one's first group and size.
fn parts(groups: [u64; 3], limit: [u32; 3]) -> impl Iterator<Item = ([u64; 3], [u32; 3])> {
    let starts = move |axis: usize| (0..groups[axis]).step_by(limit[axis] as usize);
    starts(2).flat_map(move |z| starts(1).map(move |y| [0, y, z])).map(move |first| {
        let left = |axis: usize| (groups[axis] - first[axis]).min(limit[axis].into()) as u32;
        (first, std::array::from_fn(left))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_grid_is_cut_into_parts_that_cover_it() {
        let cut = |groups| parts(groups, [1000, 10, 10]).collect::<Vec<_>>();
        assert_eq!(cut([1000, 10, 1]), [([0; 3], [1000, 10, 1])]);
        let expected = [
            ([0, 0, 0], [7, 10, 10]),
            ([0, 10, 0], [7, 1, 10]),
            ([0, 0, 10], [7, 10, 10]),
            ([0, 10, 10], [7, 1, 10]),
        ];
        assert_eq!(cut([7, 11, 20]), expected);
    }
}
