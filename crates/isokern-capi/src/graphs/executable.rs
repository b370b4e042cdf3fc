//! Graphs that have been put in order, and their launches.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::{Arc, Mutex, Weak};

use isokern_runtime::{Event, Queue, library};

use super::operation::{Description, Operation};
use super::store::{Store, store};
use crate::context::Context;
use crate::handles::{Handle, new_handle};
use crate::lock;
use crate::status::{Out, Result, Status, call, valid};
use crate::streams::Stream;

/// The most branches that the checker sees side by side. Further ones share their queues.
const MOST_LANES: usize = 32;

// As `cudaGraphExecUpdateResult` numbers them.
const UPDATE_ERROR: c_int = 1;
const TOPOLOGY_CHANGED: c_int = 2;
const NODE_TYPE_CHANGED: c_int = 3;

type Shared = Arc<Mutex<Executable>>;

/// Each with the number of its context.
static BY_HANDLE: Mutex<BTreeMap<Handle, (usize, Shared)>> = Mutex::new(BTreeMap::new());

struct Executable {
    context: &'static Context,
    steps: Vec<Step>,
    /// The last launch's stream and end. The next comes after it, on whatever stream.
    last: Option<(Weak<Stream>, Event)>,
    lanes: Vec<Arc<Stream>>,
}

struct Step {
    /// The node that it was made from, which need no longer exist.
    node: Handle,
    operation: Operation,
    /// The places of earlier steps.
    after: Vec<usize>,
    is_enabled: bool,
}

fn steps_of(graph: Handle, context: &Context) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    flatten(&store(), (graph, 0), &[], &mut steps)?;
    steps.iter().try_for_each(|step| step.operation.check_device(context)).map(|()| steps)
}

/// Adds a graph's nodes, after the steps in `entry`. A child's nodes come before its own step.
fn flatten(
    store: &Store,
    (graph, depth): (Handle, usize),
    entry: &[usize],
    steps: &mut Vec<Step>,
) -> Result {
    let mut places = BTreeMap::new();
    for handle in store.in_order(graph, depth)? {
        let (node, start) = (store.node(handle)?, steps.len());
        let mut after = Vec::from_iter(node.after.iter().map(|earlier| places[earlier]));
        after.sort_unstable();
        if after.is_empty() {
            after.extend(entry);
        }
        if let Some(child) = node.child() {
            flatten(store, (child, depth + 1), &after, steps)?;
            after.extend(start..steps.len());
        }
        places.insert(handle, steps.len());
        steps.push(Step {
            node: handle,
            operation: node.operation.clone(),
            after,
            is_enabled: true,
        });
    }
    Ok(())
}

impl Step {
    fn queue(&self, context: &'static Context, queue: &Queue) -> Result {
        if self.is_enabled { self.operation.queue(context, queue) } else { Ok(()) }
    }
}

impl Executable {
    fn launch(&mut self, stream: &Arc<Stream>, queue: &Queue) -> Result {
        let (context, own) = (self.context, Arc::downgrade(stream));
        if let Some((_, end)) = self.last.take().filter(|(last, _)| !last.ptr_eq(&own)) {
            queue.wait_for(&end)?;
        }
        library::together(queue, || {
            let queued = match context.checks() {
                true => self.queue_in_lanes(queue),
                false => self.steps.iter().try_for_each(|step| step.queue(context, queue)),
            };
            self.last = Some((own, queue.event()?));
            queued
        })
    }

    /// Gives steps only the order of the graph's edges, so that the checker finds a missing one.
    fn queue_in_lanes(&mut self, queue: &Queue) -> Result {
        let (context, start) = (self.context, queue.event()?);
        // The end of each step, and the last step of each lane.
        let (mut ends, mut lasts) = (Vec::<Event>::new(), Vec::new());
        let queued = self.steps.iter().enumerate().try_for_each(|(place, step)| {
            let continued = lasts.iter().position(|last| step.after.contains(last));
            let unused = Some(lasts.len()).filter(|&lane| lane < MOST_LANES);
            let lane = continued.or(unused).unwrap_or(place % MOST_LANES);
            if lane == self.lanes.len() {
                self.lanes.push(Stream::hidden(context)?);
            }
            ends.push(self.lanes[lane].with_turn(|own| {
                own.wait_for(&start)?;
                step.after.iter().try_for_each(|&earlier| own.wait_for(&ends[earlier]))?;
                step.queue(context, own).and_then(|()| Ok(own.event()?))
            })?);
            lasts.resize(lasts.len().max(lane + 1), place);
            lasts[lane] = place;
            Ok(())
        });
        lasts.iter().try_for_each(|&last| queue.wait_for(&ends[last]))?;
        queued
    }

    fn step(&mut self, node: Handle) -> Result<&mut Step> {
        let step = self.steps.iter_mut().find(|step| step.node == node);
        step.filter(|step| !matches!(step.operation, Operation::Child(_) | Operation::Empty))
            .ok_or(Status::INVALID_VALUE)
    }

    /// Why it cannot take the parameters of these steps, and the first of their nodes that shows it.
    fn difference(&self, steps: &[Step]) -> Option<(c_int, Handle)> {
        if steps.len() != self.steps.len() {
            return Some((TOPOLOGY_CHANGED, 0));
        }
        self.steps.iter().zip(steps).find_map(|(old, new)| {
            let has_new_kind = old.operation.kind() != new.operation.kind();
            let why = (old.after != new.after).then_some(TOPOLOGY_CHANGED);
            Some((why.or(has_new_kind.then_some(NODE_TYPE_CHANGED))?, new.node))
        })
    }
}

fn with(handle: Handle, work: impl FnOnce(&mut Executable) -> Result) -> c_int {
    call(|| {
        let (_, found) = lock(&BY_HANDLE).get(&handle).cloned().ok_or(Status::INVALID_VALUE)?;
        work(&mut lock(&found))
    })
}

pub fn destroy_all(context: &Context) {
    lock(&BY_HANDLE).retain(|_, (owner, _)| *owner != context.number);
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtExecutableCreate(executable: Out<Handle>, graph: Handle) -> c_int {
    call(|| {
        executable.set(|| {
            let (context, handle) = (Context::working()?, new_handle());
            let steps = steps_of(graph, context)?;
            let made = Executable { context, steps, last: None, lanes: Vec::new() };
            lock(&BY_HANDLE).insert(handle, (context.number, Arc::new(made.into())));
            Ok(handle)
        })
    })
}

/// Work that is queued needs nothing of it.
#[unsafe(no_mangle)]
extern "C" fn isokernRtExecutableDestroy(executable: Handle) -> c_int {
    call(|| lock(&BY_HANDLE).remove(&executable).map(drop).ok_or(Status::INVALID_VALUE))
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtExecutableLaunch(executable: Handle, stream: Handle, runs: c_int) -> c_int {
    with(executable, |executable| {
        let stream = Stream::find(stream)?;
        if stream.context.number != executable.context.number {
            return Err(Status::INVALID_HANDLE);
        }
        stream.with_turn(|queue| if runs == 0 { Ok(()) } else { executable.launch(&stream, queue) })
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtExecutableUpdate(
    executable: Handle,
    graph: Handle,
    result: Option<&mut c_int>,
    culprit: Out<Handle>,
) -> c_int {
    let Some(result) = result else { return call(|| valid(false)) };
    *result = UPDATE_ERROR;
    with(executable, |executable| {
        let steps = steps_of(graph, executable.context)?;
        let (why, node) = executable.difference(&steps).unwrap_or_default();
        *result = why;
        culprit.offer(node);
        if why != 0 {
            return Err(Status::UPDATE_FAILURE);
        }
        executable.steps.iter_mut().zip(steps).for_each(|(old, new)| old.operation = new.operation);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokernRtExecutableSet(
    executable: Handle,
    node: Handle,
    description: Option<&Description>,
) -> c_int {
    with(executable, |executable| {
        // SAFETY: the program answers for it.
        let operation = unsafe { Operation::read(description) }?;
        operation.check_device(executable.context)?;
        let step = executable.step(node)?;
        valid(step.operation.kind() == operation.kind()).map(|()| step.operation = operation)
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtExecutableEnable(
    executable: Handle,
    node: Handle,
    wanted: c_int,
    is_enabled: Out<c_int>,
) -> c_int {
    with(executable, |executable| {
        let step = executable.step(node)?;
        valid(!matches!(step.operation, Operation::Host(_)))?;
        step.is_enabled = if wanted < 0 { step.is_enabled } else { wanted > 0 };
        is_enabled.set(|| Ok(step.is_enabled.into()))
    })
}
