//! The CUDA graphs of one stream, for the runs of launches that it has been given more than once.
//!
//! Changing a node costs nearly as much as a launch, so a graph keeps its fault records for good. It
//! can then be launched again only when those have been read, and so a run has several graphs.

use std::collections::{BTreeMap, VecDeque};
use std::hash::{Hash, Hasher};
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex};

use isokern_ir::lower::RECORD_WORDS;
use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use super::code::CudaCode;
use super::commands::Commands;
use super::fence::Event;
use super::graph::Graph;
use super::launch::as_step;
use super::reports::Records;
use super::services::Services;
use crate::Result;
use crate::driver::{Launching, MAX_QUEUED};
use crate::sync::lock;

/// A run has graphs with up to this many nodes in all, but at least 2 and at most 16 graphs.
const NODES_A_RUN: usize = 512;
const MOST_RUNS: usize = 1024;
/// All graphs are dropped when this many runs have found no room for one.
const PATIENCE: usize = 1000;

/// The id of each launch's code.
type Run = SmallVec<[u64; 16]>;

pub struct Replays {
    services: &'static Services,
    records: ManuallyDrop<Records>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The places in `instances` of each run's.
    runs: FxHashMap<Run, Vec<usize>>,
    instances: Vec<Instance>,
    records_used: usize,
    crowded_out: usize,
    running: VecDeque<Running>,
    /// The records of launches that faulted, by their numbers.
    faults: BTreeMap<u64, [u64; RECORD_WORDS]>,
}

struct Instance {
    graph: Graph,
    records: std::ops::Range<u64>,
    /// A hash of those that it was last launched with.
    arguments: u64,
    is_running: bool,
}

struct Running {
    /// The number of its first launch.
    first: u64,
    instance: usize,
    /// An event costs as much as a launch, so only some have one after them.
    end: Option<Arc<Event>>,
}

enum Choice {
    /// The run is new, and may never come again.
    Plain,
    Idle(usize),
    Another,
    /// The work up to this place in `running` must end first.
    Wait(usize),
}

fn most_instances(run: &Run) -> usize {
    (NODES_A_RUN / run.len()).clamp(2, 16)
}

impl State {
    fn choose(&mut self, run: &Run, arguments: u64) -> Choice {
        let Some(own) = self.runs.get(run) else {
            if self.runs.len() >= MOST_RUNS {
                self.runs.retain(|_, instances| !instances.is_empty());
            }
            self.runs.insert(run.clone(), Vec::new());
            return Choice::Plain;
        };
        let mut idle = own.iter().copied().filter(|&at| !self.instances[at].is_running);
        if let Some(same) = idle.clone().find(|&at| self.instances[at].arguments == arguments) {
            return Choice::Idle(same);
        } else if self.records_used + run.len() <= MAX_QUEUED && own.len() < most_instances(run) {
            return Choice::Another;
        } else if let Some(other) = idle.next() {
            return Choice::Idle(other);
        } else if let Some(oldest) = self.running.iter().position(|it| own.contains(&it.instance)) {
            return Choice::Wait(oldest);
        }
        // Other runs have all the records, and may be long past.
        self.crowded_out += 1;
        match self.running.len() {
            _ if self.crowded_out < PATIENCE => Choice::Plain,
            0 => {
                *self = Self { faults: std::mem::take(&mut self.faults), ..Self::default() };
                Choice::Plain
            }
            count => Choice::Wait(count - 1),
        }
    }
}

/// Only speed depends on it.
fn hash_of_arguments(all: &[Launching<'_>]) -> u64 {
    let mut hasher = FxHasher::default();
    for launch in all {
        launch.geometry.hash(&mut hasher);
        launch.args.iter().for_each(|arg| hasher.write_u64(arg.bits()));
    }
    hasher.finish()
}

impl Replays {
    pub fn new(services: &'static Services) -> Result<Self> {
        let records = ManuallyDrop::new(Records::new(services)?);
        Ok(Self { services, records, state: Mutex::default() })
    }

    /// Launches them as a graph, or gives `false` and does nothing. It may wait for an earlier one.
    ///
    /// # Safety
    ///
    /// As for [`Stream::launch_run`](crate::driver::Stream::launch_run). Each is one CUDA launch, and
    /// does not print.
    pub unsafe fn launch(
        &self,
        commands: &Commands,
        first: u64,
        all: &[Launching<'_>],
    ) -> Result<bool> {
        let run: Run = all.iter().map(|it| it.code.downcast::<CudaCode>().id).collect();
        let (arguments, mut state) = (hash_of_arguments(all), lock(&self.state));
        let idle = loop {
            match state.choose(&run, arguments) {
                Choice::Plain => return Ok(false),
                Choice::Idle(idle) => break Some(idle),
                Choice::Another => break None,
                Choice::Wait(place) => {
                    let marked = state
                        .running
                        .range(place..)
                        .find_map(|it| Some((it.first, it.end.clone()?)));
                    drop(state);
                    let (last, end) = match marked {
                        Some(marked) => marked,
                        None => {
                            (first - 1, Arc::new(Event::record(self.services, commands, false)?))
                        }
                    };
                    end.wait()?;
                    state = lock(&self.state);
                    self.collect(&mut state, last)?;
                }
            }
        };
        let start = idle.map_or(state.records_used as u64, |at| state.instances[at].records.start);
        let records = start..start + all.len() as u64;
        let reports = records.clone().map(|record| self.records.prepare(record, commands));
        let reports = reports.collect::<Result<SmallVec<[_; 16]>>>()?;
        let steps = || {
            all.iter().zip(&reports).map(|(it, &[record, alarm])| as_step(it, [record, alarm, 0]))
        };
        if idle.is_none() {
            // SAFETY: the caller's promise.
            let Ok(graph) = (unsafe { Graph::new(commands.context, steps()) }) else {
                return Ok(false);
            };
            let place = state.instances.len();
            state.instances.push(Instance { graph, records, arguments, is_running: false });
            state.runs.entry(run.clone()).or_default().push(place);
            state.records_used += all.len();
        }
        let instance = idle.unwrap_or(state.instances.len() - 1);
        // SAFETY: the caller's promise, and equal ids are equal functions.
        unsafe { state.instances[instance].graph.launch(commands, steps()) }?;
        state.instances[instance].is_running = true;
        state.instances[instance].arguments = arguments;
        let unmarked = state.running.iter().rev().take_while(|it| it.end.is_none()).count();
        let wants_end = 2 * (unmarked + 1) >= most_instances(&run);
        // Without one, a wait is right but lasts too long.
        let end = wants_end.then(|| Event::record(self.services, commands, false).ok()).flatten();
        state.running.push_back(Running { first, instance, end: end.map(Arc::new) });
        Ok(true)
    }

    /// The record of a launch that is over, if it was in a graph and faulted.
    pub fn fault(&self, number: u64) -> Result<Option<[u64; RECORD_WORDS]>> {
        let mut state = lock(&self.state);
        self.collect(&mut state, number)?;
        Ok(state.faults.remove(&number))
    }

    /// Reads the records of the graphs that hold the launches up to this one, which are over.
    fn collect(&self, state: &mut State, last: u64) -> Result<()> {
        while let Some(over) = state.running.pop_front_if(|it| it.first <= last) {
            let instance = &mut state.instances[over.instance];
            instance.is_running = false;
            for (number, record) in (over.first..).zip(instance.records.clone()) {
                state
                    .faults
                    .extend(self.records.read(record, self.services)?.map(|it| (number, it)));
            }
        }
        Ok(())
    }
}

impl Drop for Replays {
    fn drop(&mut self) {
        if !crate::process::is_forked() {
            // SAFETY: the field is not used again.
            lock(&self.services.spare_records)
                .push(unsafe { ManuallyDrop::take(&mut self.records) });
        }
    }
}
