//! Graphs: steps that are checked once and replayed with new arguments.

mod builder;
mod check;

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

pub use builder::{GraphBuilder, GraphGrid, Operand};
use isokern_ir::signature::{Parameter, Takes};
use isokern_runtime::library::{self, Untyped};
use isokern_runtime::{Device, Event, Grid, Queue, Result};
use smallvec::SmallVec;

use crate::bindings::Matched;
use crate::format::{SavedGraph, Span};
use crate::given::{Claim, Given};
use crate::{Bindings, Kernel, during, invalid};

/// Launches, copies, fills and operations on fields, recorded once and replayed with named arguments.
///
/// It belongs to no device, and holds no buffer. A clone is another handle of the same graph.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::graph::{Bindings, Graph};
///
/// let shift = Graph::builder("shift").copy("new", "old").fill("new", 0).build()?;
/// assert_eq!((shift.name(), shift.parameters().len()), ("shift", 2));
///
/// let (mut new, mut old) = (queue.upload(&[1, 2])?, queue.zeros::<i32>(2)?);
/// shift.launch(&queue, Bindings::new().buffer_mut("new", &mut new).buffer_mut("old", &mut old))?;
/// assert_eq!([queue.download(&new)?, queue.download(&old)?], [[0, 0], [1, 2]]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone)]
pub struct Graph(pub(crate) Arc<Checked>);

pub(crate) struct Checked {
    /// Its steps name kernels by their places in `kernels`.
    pub saved: SavedGraph,
    pub kernels: Vec<Kernel>,
    pub parameters: Vec<Parameter>,
    /// For each parameter, whether only C++ kernels take it.
    only_cxx: Vec<bool>,
    steps: Vec<Step>,
    /// The last few on which every step is known to be able to run.
    devices: Mutex<SmallVec<[Device; 2]>>,
}

/// A number is the index of one of the graph's parameters.
enum Step {
    Launch { kernel: usize, grid: Size, operands: Vec<Slot> },
    Copy { from: usize, to: usize },
    Fill { to: usize, pattern: Vec<u8> },
    DeactivateAll(usize),
    Clear(usize),
}

enum Slot {
    Parameter(usize),
    Constant(Given),
}

enum Size {
    Fixed(Grid),
    Items(Measure),
    Covering(Measure),
}

#[derive(Clone, Copy)]
struct Measure {
    parameter: usize,
    /// The step takes it as a slice, though another may take it as a view.
    is_flat: bool,
}

impl Graph {
    /// Starts to record one. The name is for messages, and for finding it in a module.
    pub fn builder(name: &str) -> GraphBuilder {
        GraphBuilder::new(name)
    }

    /// The name that it was recorded with.
    pub fn name(&self) -> &str {
        &self.0.saved.name
    }

    /// Its parameters, in order.
    pub fn parameters(&self) -> impl ExactSizeIterator<Item = crate::Parameter<'_>> {
        self.0.parameters.iter().map(crate::Parameter)
    }

    /// Queues its steps, in order, and gives an event that has the first fault among them.
    ///
    /// There must be an argument for each parameter, and no other. They and the grids are checked
    /// before anything is queued. A step's fault marks what that could write, as if it had been launched alone.
    #[track_caller]
    pub fn launch(&self, queue: &Queue, bindings: &Bindings<'_>) -> Result<Event> {
        let (graph, name) = (&*self.0, self.name());
        let refuse = |error| during(format_args!("cannot launch graph `{name}`"))(error);
        let matched = bindings.matched(&graph.parameters, queue.device(), |at| graph.only_cxx[at]);
        let matched = matched.map_err(refuse)?;
        graph.prepare(queue.device(), &matched).map_err(refuse)?;
        library::together(queue, || {
            let mut last = None;
            for step in &graph.steps {
                // An event that is alive when the next step starts would cost a fence.
                drop(last);
                last = graph.run(step, queue, &matched).map_err(refuse)?;
            }
            last.map_or_else(|| queue.event(), Ok)
        })
    }

    #[doc(hidden)]
    pub fn __parameters(&self) -> &[Parameter] {
        &self.0.parameters
    }
}

impl Checked {
    /// Finds what could refuse a step. Kernels are compiled on a device's first launch.
    fn prepare(&self, device: &Device, matched: &Matched<'_>) -> Result<()> {
        let devices = || self.devices.lock().unwrap_or_else(PoisonError::into_inner);
        let is_new = !devices().contains(device) && !library::ready::is_rehearsing();
        for step in &self.steps {
            match *step {
                Step::Launch { grid: Size::Fixed(_), .. } if !is_new => {}
                Step::Launch { kernel, ref grid, .. } => {
                    let (grid, code) =
                        (self.grid(grid, matched)?, self.kernels[kernel].__code(Some(device))?);
                    let compiles = is_new && !code.uses_fields();
                    if compiles {
                        code.compile(device, grid)
                    } else {
                        code.check_grid_on(device, grid)
                    }?;
                }
                Step::Copy { from, to } => self.check_copy([from, to], matched)?,
                _ => {}
            }
        }
        if is_new {
            let mut devices = devices();
            devices.truncate(15);
            devices.insert(0, device.clone());
        }
        Ok(())
    }

    fn check_copy(&self, sides: [usize; 2], matched: &Matched<'_>) -> Result<()> {
        let ([from, to], [a, b]) =
            (sides.map(|at| &*matched[at]), sides.map(|at| &self.parameters[at].name));
        let agree = matches!((from, to), (Given::Buffer { claim, .. }, Given::Buffer { claim: other, .. }) if claim.agrees_with(other));
        if agree && from.bytes() == to.bytes() {
            return Ok(());
        }
        let (read, written) = (from.bytes(), to.bytes());
        Err(invalid(format!(
            "it copies `{a}`, {from} with {read} bytes, to `{b}`, {to} with {written}"
        )))
    }

    fn grid(&self, size: &Size, matched: &Matched<'_>) -> Result<Grid> {
        let measure = |Measure { parameter, is_flat }| {
            extent(&self.parameters[parameter], &matched[parameter], is_flat)
        };
        Ok(match *size {
            Size::Fixed(grid) => grid,
            Size::Items(it) => Grid::items(measure(it)?),
            Size::Covering(it) => Grid::covering(measure(it)?),
        })
    }

    #[track_caller]
    fn run(&self, step: &Step, queue: &Queue, matched: &Matched<'_>) -> Result<Option<Event>> {
        let buffer = |at: usize| -> &Untyped {
            let Given::Buffer { buffer, .. } = &*matched[at] else {
                unreachable!("it was checked")
            };
            buffer
        };
        let handle = |at: usize| {
            let Given::Handle { handle, .. } = &*matched[at] else {
                unreachable!("it was checked")
            };
            handle
        };
        match step {
            Step::Launch { kernel, grid, operands } => {
                let given = |index: usize| match &operands[index] {
                    Slot::Parameter(at) => &*matched[*at],
                    Slot::Constant(given) => given,
                };
                let grid = self.grid(grid, matched)?;
                // SAFETY: each constant suits the kernel's parameter, and each of the graph's asks for
                // all that any kernel does.
                unsafe { self.kernels[*kernel].launch_checked(queue, grid, given) }.map(Some)
            }
            Step::Copy { from, to } => buffer(*from).copy_to(queue, buffer(*to)).map(Some),
            Step::Fill { to, pattern } => buffer(*to).fill(queue, pattern).map(Some),
            Step::DeactivateAll(at) => handle(*at).deactivate_all(queue).map(|()| None),
            Step::Clear(at) => handle(*at).tree().clear(queue).map(|()| None),
        }
    }
}

/// Along `[x, y, z]`: a view's shape, a buffer's length or a number.
fn extent(parameter: &Parameter, given: &Given, is_flat: bool) -> Result<[usize; 3]> {
    let refuse =
        |why| Err(invalid(format!("`{}` gives a grid its size, but {why}", parameter.name)));
    match (given, &parameter.takes) {
        (Given::Buffer { shape, .. }, Takes::Buffer { axes: 1..=3, .. }) if !is_flat => {
            Ok([0, 1, 2].map(|axis| shape.iter().rev().nth(axis).copied().unwrap_or(1)))
        }
        (Given::Buffer { claim, .. }, Takes::Buffer { element, .. }) => {
            let size = match (element, claim) {
                (Some(element), _) => element.bytes,
                (None, Claim::Exactly(element)) => element.bytes,
                (None, Claim::AllOf(number)) => number.ty().bytes(),
                (None, Claim::Bytes) => 1,
            };
            Ok([(given.bytes() / size.max(1)) as usize, 1, 1])
        }
        (Given::Value { bytes, .. }, Takes::Value(element)) => {
            let is_signed = matches!(element.uniform(), Some(isokern_ir::Shown::Signed(_)));
            if is_signed && bytes.last().is_some_and(|&top| top >= 0x80) {
                return refuse("it is negative");
            }
            Ok([bytes.iter().rev().fold(0, |high, &byte| high << 8 | usize::from(byte)), 1, 1])
        }
        _ => refuse("it has none"),
    }
}

impl Span {
    /// A grid of its kind, for when there are no arguments to give its size.
    pub(crate) fn example(&self) -> Grid {
        match self {
            Self::Fixed(grid) => *grid,
            Self::Items(_) => Grid::items(1),
            Self::Covering(_) => Grid::covering(1),
        }
    }

    fn name(&self) -> Option<&str> {
        match self {
            Self::Fixed(_) => None,
            Self::Items(name) | Self::Covering(name) => Some(name),
        }
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters = self.0.parameters.iter().map(Parameter::to_string);
        write!(f, "{}({})", self.name(), Vec::from_iter(parameters).join(", "))
    }
}
