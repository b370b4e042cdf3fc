//! Writes the steps that give a tree's element at an index, or store one there.

use isokern_lang::recipe::{Described, Parameter, Step, StepId, Store};
use isokern_runtime::{Error, Result};

use super::{Linear, Operand, Plan};
use crate::tree::{Along, Kind, Tree};
use crate::{invalid, shape, unsupported};

/// A part that several views share is visited for each, which could double with every level.
const MAX_VISITS: usize = 20_000;

/// An index into a tree's shape.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum At {
    Axes(Vec<Linear>),
    /// In row-major order.
    Position(Linear),
}

impl At {
    fn position(&self, shape: &[usize]) -> Linear {
        match self {
            _ if shape.is_empty() => Linear::default(),
            Self::Position(position) => position.clone(),
            Self::Axes(indices) => {
                let terms = indices.iter().zip(shape::strides(shape));
                terms.fold(Linear::default(), |sum, (index, stride)| sum.plus(stride as i64, index))
            }
        }
    }
}

impl Plan {
    pub(super) fn value(&mut self, tree: &Tree, at: &At) -> Result<StepId> {
        let at = if tree.shape.is_empty() { At::Axes(Vec::new()) } else { at.clone() };
        let key = (tree.address(), at);
        if let Some(&(known, _)) = self.values.get(&key) {
            return Ok(known);
        }
        check_visits(self.values.len())?;
        let value = self.new_value(tree, &key.1)?;
        self.values.insert(key, (value, tree.clone()));
        Ok(value)
    }

    fn new_value(&mut self, tree: &Tree, at: &At) -> Result<StepId> {
        let step = match &tree.kind {
            Kind::Column(ty, memory) => {
                let (slice, position) = self.access(*ty, memory, at.position(&tree.shape), false);
                Step::Load { slice, position }
            }
            Kind::Spread(..) | Kind::Spanning(_) => return Err(on_one_device()),
            Kind::Scalar(ty, parts) => return Ok(self.scalar(*ty, parts)),
            &Kind::Fixed(number) => {
                Step::Literal(Described::of::<usize>(), [(number as u64).into()][..].into())
            }
            Kind::Position => return Ok(self.sum(&at.position(&tree.shape))),
            Kind::Given => Step::Given,
            Kind::Call(function, [state, argument], place) => {
                let step =
                    Step::Call(*function, [self.value(state, at)?, self.value(argument, at)?]);
                return Ok(self.step_at(step, Some(place)));
            }
            Kind::Zip(ty, parts) => {
                let parts = parts.iter().map(|part| self.value(part, at));
                Step::Assemble(*ty, parts.collect::<Result<_>>()?)
            }
            Kind::Part(whole, index) => Step::Part(self.value(whole, at)?, *index),
            Kind::Select([condition, then, otherwise]) => {
                let condition = self.value(condition, at)?;
                Step::Select([condition, self.value(then, at)?, self.value(otherwise, at)?])
            }
            Kind::Reindex(source, walks) => {
                let within = self.in_source(tree, source, walks, at)?;
                let value = self.value(source, &within)?;
                return self.after_choices(walks, at, value);
            }
            Kind::Slice(element, source, fetch) => {
                let slice = Parameter::Slice { element: *element, writable: false };
                Step::Parameter(
                    self.parameter(
                        slice,
                        Operand::Awaited(*element, source.clone(), fetch.clone()),
                    ),
                )
            }
            Kind::Reshape(source) => {
                return self.value(source, &At::Position(at.position(&tree.shape)));
            }
        };
        Ok(self.step(step))
    }

    fn in_source(&mut self, view: &Tree, source: &Tree, walks: &[Along], at: &At) -> Result<At> {
        let own = match at {
            _ if view.shape.is_empty() || walks.is_empty() => Vec::new(),
            At::Axes(indices) => indices.clone(),
            At::Position(position) => self.unflatten(position, &view.shape),
        };
        let indices = walks.iter().zip(&source.shape).map(|(walk, &len)| match *walk {
            Along::Line { start, step: 0, .. } => Ok(Linear::constant(start)),
            Along::Line { start, step, axis } => Ok(Linear::constant(start).plus(step, &own[axis])),
            Along::Chosen(ref index) => Ok(Linear::variable(self.value(index, at)?, len)),
        });
        indices.collect::<Result<_>>().map(At::Axes)
    }

    /// A chosen index is checked even if no position depends on it, as along a broadcast axis.
    fn after_choices(&mut self, walks: &[Along], at: &At, value: StepId) -> Result<StepId> {
        walks.iter().filter_map(Along::chosen).try_fold(value, |value, index| {
            let index = self.value(index, at)?;
            Ok(self.step(Step::After([index, value])))
        })
    }

    /// `is_scattered` says that other items may write the same element.
    pub(super) fn store(
        &mut self,
        target: &Tree,
        at: &At,
        value: StepId,
        is_scattered: bool,
        stores: &mut Vec<Store>,
    ) -> Result<()> {
        match &target.kind {
            Kind::Column(ty, memory) => {
                let (slice, position) =
                    self.access(*ty, memory, at.position(&target.shape), is_scattered);
                self.make_writable(slice);
                stores.push(Store { slice, position, value, through: None });
                Ok(())
            }
            Kind::Zip(_, parts) => parts.iter().enumerate().try_for_each(|(index, part)| {
                let value = self.step(Step::Part(value, index));
                self.store(part, at, value, is_scattered, stores)
            }),
            Kind::Spread(..) => Err(on_one_device()),
            Kind::Reindex(source, _) if source.len() == 0 => Err(nothing_to_scatter_to(source)),
            Kind::Reindex(source, walks) => {
                let is_chosen = walks.iter().any(|walk| walk.chosen().is_some());
                let value = self.after_choices(walks, at, value)?;
                let at = self.in_source(target, source, walks, at)?;
                self.store(source, &at, value, is_scattered || is_chosen, stores)
            }
            Kind::Reshape(source) => {
                let at = At::Position(at.position(&target.shape));
                self.store(source, &at, value, is_scattered, stores)
            }
            _ => Err(not_assignable()),
        }
    }
}

pub(crate) fn check_visits(visits: usize) -> Result<()> {
    if visits > MAX_VISITS {
        let message = "parts; evaluate some of it with `eval`";
        return Err(unsupported(format!("the expression has over {MAX_VISITS} {message}")));
    }
    Ok(())
}

fn on_one_device() -> Error {
    let message =
        "this works on one device, and was given an array of a context; move that with `to_queue`";
    unsupported(message.into())
}

pub(crate) fn nothing_to_scatter_to(target: &Tree) -> Error {
    invalid(format!("the shape {:?} has no element to scatter to", target.shape))
}

pub(crate) fn not_assignable() -> Error {
    invalid("a field can be assigned only if its struct derives `Storable`, not `Element`".into())
}
