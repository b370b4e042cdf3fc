//! Recording a graph.

use isokern_lang::{Element, Plain};
use isokern_runtime::{Grid, Result};

use super::Graph;
use crate::format::{SavedGraph, SavedOperand, SavedStep, Span};
use crate::given::bytes_of;
use crate::{Kernel, during, invalid};

/// Records a [`Graph`]. Each name that a step uses becomes one of the graph's parameters.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::graph::{Graph, GraphGrid};
///
/// #[kernel]
/// fn halve(values: &mut [f32]) {
///     values[global_id().x] /= 2.0;
/// }
///
/// let reset = Graph::builder("reset")
///     .fill_field::<f32, 2>("heat", 0.0)
///     .deactivate_all("blocks")
///     .clear("mass");
/// let step = Graph::builder("step")
///     .include(&reset.build()?)
///     .fill("a", 1.0f32)
///     .launch(halve::export(), GraphGrid::items("a"), ["a"])
///     .copy("a", "b")
///     .build()?;
/// let names = Vec::from_iter(step.parameters().map(|it| it.name()));
/// assert_eq!(names, ["heat", "blocks", "mass", "a", "b"]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct GraphBuilder {
    saved: SavedGraph,
    kernels: Vec<Kernel>,
}

/// One argument of a launch in a graph: the name of a parameter, as a `&str`, or a constant.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::graph::{Graph, Operand};
///
/// #[kernel]
/// fn scale(values: &mut [f32], by: f32) {
///     values[global_id().x] *= by;
/// }
///
/// let operands = [Operand::from("values"), Operand::value(0.5f32)];
/// let halve = Graph::builder("halve").launch(scale::export(), Grid::items(8), operands).build()?;
/// assert_eq!(Vec::from_iter(halve.parameters().map(|it| it.name())), ["values"]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Operand(SavedOperand);

/// The grid of a launch in a graph: a [`Grid`], or one whose size comes from an argument.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::graph::{Graph, GraphGrid};
///
/// #[kernel(group = 64)]
/// fn touch(_values: &[f32]) {
///     barrier();
/// }
///
/// let graph = |grid| Graph::builder("touch").launch(touch::export(), grid, ["values"]).build();
/// assert_eq!(graph(GraphGrid::covering("values"))?.parameters().len(), 1);
/// assert_eq!(graph(GraphGrid::covering("count"))?.parameters().len(), 2);
/// assert!(graph(GraphGrid::items("values")).is_err()); // The kernel needs groups.
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct GraphGrid(Span);

impl Operand {
    /// The same value in every replay.
    pub fn value<T: Plain>(value: T) -> Self {
        let (element, bytes) = bytes_of(&value);
        Self(SavedOperand::Value((*element).clone(), bytes.to_vec()))
    }
}

impl From<&str> for Operand {
    fn from(name: &str) -> Self {
        Self(SavedOperand::Named(name.into()))
    }
}

impl GraphGrid {
    /// [`Grid::items`], with an argument's size: a slice's length, a view's shape, or an integer.
    ///
    /// A name that no step takes otherwise is a `usize`.
    pub fn items(name: &str) -> Self {
        Self(Span::Items(name.into()))
    }

    /// The same for [`Grid::covering`].
    pub fn covering(name: &str) -> Self {
        Self(Span::Covering(name.into()))
    }
}

impl From<Grid> for GraphGrid {
    fn from(grid: Grid) -> Self {
        Self(Span::Fixed(grid))
    }
}

impl GraphBuilder {
    pub(super) fn new(name: &str) -> Self {
        Self { saved: SavedGraph { name: name.into(), steps: Vec::new() }, kernels: Vec::new() }
    }

    /// Launches `my_kernel::export()` or a [`Kernel`], with an operand for each of its
    /// [parameters](Kernel::parameters), in order.
    pub fn launch(
        mut self,
        kernel: impl Into<Kernel>,
        grid: impl Into<GraphGrid>,
        operands: impl IntoIterator<Item = impl Into<Operand>>,
    ) -> Self {
        let operands = operands.into_iter().map(|operand| operand.into().0).collect();
        let step =
            SavedStep::Launch { kernel: self.kernels.len() as u64, grid: grid.into().0, operands };
        self.kernels.push(kernel.into());
        self.then(step)
    }

    /// Copies one buffer to another with as many elements of the same type.
    pub fn copy(self, from: &str, to: &str) -> Self {
        self.then(SavedStep::Copy { from: from.into(), to: to.into() })
    }

    /// Sets each element of a buffer.
    pub fn fill<T: Element>(self, buffer: &str, value: T) -> Self {
        let (element, pattern) =
            ((*crate::given::element_of::<T>()).clone(), bytemuck::bytes_of(&value).into());
        self.then(SavedStep::Fill { to: buffer.into(), element, pattern })
    }

    /// Sets each active cell of a field of `D` axes.
    pub fn fill_field<T: Element + Plain, const D: usize>(self, field: &str, value: T) -> Self {
        let name = format!("fill of Field<{}, {D}>", crate::given::element_of::<T>());
        let kernel = isokern_field::erased::fill_with::export::<T, D>().named(&name);
        self.launch(kernel, Grid::active(), [field.into(), Operand::value(value)])
    }

    /// Deactivates each cell of a level, or of a field's level.
    pub fn deactivate_all(self, level: &str) -> Self {
        self.then(SavedStep::DeactivateAll(level.into()))
    }

    /// Deactivates the whole tree that a field or a level is in.
    pub fn clear(self, member: &str) -> Self {
        self.then(SavedStep::Clear(member.into()))
    }

    /// Adds all the steps of another graph, with the same names for their parameters.
    pub fn include(mut self, graph: &Graph) -> Self {
        for mut step in graph.0.saved.steps.iter().cloned() {
            if let SavedStep::Launch { kernel, .. } = &mut step {
                self.kernels.push(graph.0.kernels[*kernel as usize].clone());
                *kernel = self.kernels.len() as u64 - 1;
            }
            self.saved.steps.push(step);
        }
        self
    }

    /// Checks that each operand and grid suits its kernel, and that each name has one type. It needs no
    /// device.
    pub fn build(self) -> Result<Graph> {
        crate::format::check_name(&self.saved.name).map_err(invalid)?;
        let graph = Graph::check(self.saved, self.kernels)?;
        for (index, step) in graph.0.saved.steps.iter().enumerate() {
            let SavedStep::Launch { kernel, grid, .. } = step else { continue };
            let grid = grid.example();
            let kernel = &graph.0.kernels[*kernel as usize];
            let suits = kernel
                .__code(None)
                .and_then(|code| code.check_grid(grid))
                .and(kernel.check_group(grid));
            suits.map_err(during(format!("step {} of graph `{}`", index + 1, graph.name())))?;
        }
        Ok(graph)
    }

    fn then(mut self, step: SavedStep) -> Self {
        self.saved.steps.push(step);
        self
    }
}
