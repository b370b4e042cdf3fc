//! Turns trees into the entries of a recipe.

mod accesses;
mod form;
mod linear;
mod space;
mod walk;

use std::panic::Location;

use isokern_lang::__private::{Leaves, Ty};
use isokern_lang::Value;
use isokern_lang::recipe::{self, Constant, Described, Recipe, Step, StepId};
use isokern_runtime::argument::{ArgumentList, Bind, Parameter};
use isokern_runtime::library::{Argument, Splice};
use isokern_runtime::{Queue, Result};
use rustc_hash::FxHashMap;

use crate::tree::{Fetch, Tree, fetching};
use crate::unsupported;
use accesses::Access;
pub use form::with_swapped_forms;
pub(crate) use form::{fills_a_gpu, is_like_a_cpu, looks_back, shared_bytes};
use linear::Linear;
pub(crate) use space::Cuts;
use walk::At;
pub(crate) use walk::{check_visits, not_assignable, nothing_to_scatter_to};

/// A launch can pass 480 numbers, and the kernel has some of its own.
const MOST_ARGUMENTS: usize = 448;

/// The parameter by which a kernel takes its recipe.
pub(crate) struct Operands;

impl Value for Operands {
    fn __ty() -> Ty {
        <()>::__ty()
    }

    fn __flatten(&self, _: &mut Leaves) {}
}

impl Parameter for Operands {
    type Argument<'a> = Splice<'a>;
}

impl<'a, 'b: 'a> Bind<'a, Operands> for Splice<'b> {
    fn bind(self, list: &mut ArgumentList<'a>) {
        list.splice(self);
    }
}

/// What one entry does at an index of `shape`. Each tree has that shape, or no axes.
#[derive(Default)]
pub(crate) struct Job<'a> {
    pub shape: &'a [usize],
    pub result: Option<&'a Tree>,
    /// Whether to store.
    pub condition: Option<&'a Tree>,
    /// A target and its value.
    pub store: Option<(&'a Tree, &'a Tree)>,
    /// Takes the place of a plain store.
    pub through: Option<recipe::Function>,
}

impl<'a> Job<'a> {
    pub fn load(source: &'a Tree) -> Self {
        Self { shape: &source.shape, result: Some(source), ..Self::default() }
    }

    pub fn store(target: &'a Tree, value: &'a Tree) -> Self {
        Self { shape: &target.shape, store: Some((target, value)), ..Self::default() }
    }
}

enum Operand {
    Scalars(smallvec::SmallVec<[Constant; 2]>),
    Slice(Access),
    /// A slice whose memory has not been fetched.
    Awaited(Described, Tree, Fetch),
}

#[derive(Default)]
pub(crate) struct Plan {
    recipe: Recipe,
    /// One for each of the recipe's parameters.
    operands: Vec<Operand>,
    /// Equal steps are made once, which is what shares loads and common parts.
    steps: FxHashMap<Step, StepId>,
    sums: FxHashMap<Linear, StepId>,
    quotients: FxHashMap<(StepId, usize, usize), [StepId; 2]>,
    /// By a tree's address. It holds the tree, so that no other can take that.
    values: FxHashMap<(usize, At), (StepId, Tree)>,
}

impl Plan {
    /// `settings` are the constants that the kernel asks for.
    pub fn new(queue: &Queue, settings: &[usize]) -> Self {
        let (settings, unrolls) = (settings.into(), !is_like_a_cpu(queue));
        Self { recipe: Recipe { settings, unrolls, ..Recipe::default() }, ..Self::default() }
    }

    /// Writes out the bodies of `for_each`, whatever the form.
    pub fn unrolled(mut self) -> Self {
        self.recipe.unrolls = true;
        self
    }

    /// Adds an entry whose last coordinate is the position in row-major order.
    pub fn flat(mut self, job: Job<'_>) -> Result<Self> {
        self.entry(&job, Cuts::At([0, 0]))?;
        Ok(self)
    }

    /// Adds an entry whose coordinates count through the axes before, between and after two cuts.
    pub fn cut(mut self, cuts: [usize; 2], job: Job<'_>) -> Result<Self> {
        self.entry(&job, Cuts::At(cuts))?;
        Ok(self)
    }

    pub fn steps(&self) -> usize {
        self.recipe.steps.len()
    }

    /// The argument for a kernel's [`Operands`], which is to be launched next.
    pub fn operands(&mut self, queue: &Queue) -> Result<Splice<'_>> {
        if self.operands.iter().any(|operand| matches!(operand, Operand::Awaited(..))) {
            fetching(|| self.fetch_slices(queue))?;
        }
        self.copy_what_is_overwritten(queue)?;
        let mut arguments = Vec::with_capacity(2 * self.operands.len());
        for operand in &self.operands {
            match operand {
                Operand::Scalars(parts) => {
                    arguments.extend(parts.iter().map(|&it| Argument::scalar(it)))
                }
                Operand::Slice(Access { memory, writes, .. }) => arguments.extend([
                    Argument::untyped(memory, *writes),
                    Argument::scalar(memory.len() as u64),
                ]),
                Operand::Awaited(..) => unreachable!("it has been fetched"),
            }
        }
        if arguments.len() > MOST_ARGUMENTS {
            return Err(unsupported(format!(
                "the expression's arrays and scalars take {} arguments, but the limit is \
                 {MOST_ARGUMENTS}; evaluate part of it with `eval`",
                arguments.len()
            )));
        }
        Ok(Splice { recipe: &self.recipe, arguments })
    }

    fn fetch_slices(&mut self, queue: &Queue) -> Result<()> {
        for operand in &mut self.operands {
            if let Operand::Awaited(ty, source, fetch) = operand {
                *operand = Operand::Slice(Access::anywhere(*ty, fetch(queue, source)?));
            }
        }
        Ok(())
    }

    fn step(&mut self, step: Step) -> StepId {
        self.step_at(step, None)
    }

    fn step_at(&mut self, step: Step, place: Option<&'static Location<'static>>) -> StepId {
        *self.steps.entry(step).or_insert_with_key(|step| {
            self.recipe.steps.push(step.clone());
            self.recipe.places.push(place);
            self.recipe.steps.len() - 1
        })
    }

    fn parameter(&mut self, parameter: recipe::Parameter, operand: Operand) -> usize {
        self.recipe.parameters.push(parameter);
        self.operands.push(operand);
        self.operands.len() - 1
    }

    fn scalar(&mut self, ty: Described, parts: &[Constant]) -> StepId {
        if parts.is_empty() {
            return self.step(Step::Literal(ty, parts.into()));
        }
        let index = self.parameter(recipe::Parameter::Value(ty), Operand::Scalars(parts.into()));
        self.step(Step::Parameter(index))
    }
}
