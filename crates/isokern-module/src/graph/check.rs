//! Checks a graph's steps against one another, and finds what its parameters must be.

use std::sync::Arc;

use isokern_ir::signature::{Element, Parameter, Takes};
use isokern_ir::{Shown, Type};
use isokern_runtime::{Grid, Result};
use rustc_hash::FxHashMap;

use super::{Checked, Graph, Measure, Size, Slot, Step};
use crate::format::{SavedGraph, SavedOperand, SavedStep, Span};
use crate::given::{Claim, Given};
use crate::{Kernel, during, invalid};

const ANY_BUFFER: Takes = Takes::Buffer { element: None, axes: 0 };

#[derive(Default)]
struct Needs {
    parameters: Vec<Parameter>,
    only_cxx: Vec<bool>,
    places: FxHashMap<String, usize>,
}

impl Graph {
    /// It looks at no kernel's code.
    pub(crate) fn check(saved: SavedGraph, kernels: Vec<Kernel>) -> Result<Self> {
        let (mut needs, mut steps) = (Needs::default(), Vec::new());
        let at = |index: usize| during(format!("step {} of graph `{}`", index + 1, saved.name));
        for (index, step) in saved.steps.iter().enumerate() {
            steps.push(needs.step(step, &kernels).map_err(|error| at(index)(error))?);
        }
        // These depend on what later steps say of their parameters.
        for (index, (step, saved)) in steps.iter_mut().zip(&saved.steps).enumerate() {
            needs.finish(step, saved, &kernels).map_err(|error| at(index)(error))?;
        }
        let Needs { parameters, only_cxx, .. } = needs;
        let devices = Default::default();
        Ok(Self(Arc::new(Checked { saved, kernels, parameters, only_cxx, steps, devices })))
    }
}

impl Needs {
    fn step(&mut self, step: &SavedStep, kernels: &[Kernel]) -> Result<Step> {
        Ok(match step {
            SavedStep::Launch { kernel, operands, .. } => {
                let found = kernels
                    .get(*kernel as usize)
                    .ok_or_else(|| invalid("its kernel is missing".into()))?;
                let (parameters, is_cxx) =
                    (&found.0.signature.parameters, found.0.signature.is_cxx);
                if operands.len() != parameters.len() {
                    let (count, given) = (parameters.len(), operands.len());
                    return Err(invalid(format!("{found:?} takes {count} arguments, not {given}")));
                }
                let slot = |(operand, parameter): (&SavedOperand, &Parameter)| match operand {
                    SavedOperand::Named(name) => self
                        .add(name, parameter.takes.clone(), parameter.is_written, is_cxx)
                        .map(Slot::Parameter),
                    SavedOperand::Value(element, bytes) => {
                        let claim = Claim::Exactly(element.clone().into());
                        let given = Given::Value { claim, bytes: bytes[..].into() };
                        given.check(parameter, None, is_cxx).map(|()| Slot::Constant(given))
                    }
                };
                let operands = operands.iter().zip(parameters).map(slot).collect::<Result<_>>()?;
                // `finish` replaces the grid.
                Step::Launch {
                    kernel: *kernel as usize,
                    grid: Size::Fixed(Grid::active()),
                    operands,
                }
            }
            SavedStep::Copy { from, to } if from == to => {
                return Err(invalid(format!("it copies `{from}` to itself")));
            }
            SavedStep::Copy { from, to } => Step::Copy {
                from: self.add(from, ANY_BUFFER, false, false)?,
                to: self.add(to, ANY_BUFFER, true, false)?,
            },
            SavedStep::Fill { to, element, pattern } => {
                if pattern.is_empty() || pattern.len() as u64 != element.bytes {
                    return Err(invalid(format!(
                        "it fills `{to}` with a value of no size, or the wrong one"
                    )));
                }
                let takes = Takes::Buffer { element: Some(element.clone()), axes: 0 };
                Step::Fill { to: self.add(to, takes, true, false)?, pattern: pattern.clone() }
            }
            SavedStep::DeactivateAll(name) => {
                Step::DeactivateAll(self.add(name, Takes::Level { axes: 0 }, true, false)?)
            }
            SavedStep::Clear(name) => {
                Step::Clear(self.add(name, Takes::Level { axes: 0 }, true, false)?)
            }
        })
    }

    fn finish(&mut self, step: &mut Step, saved: &SavedStep, kernels: &[Kernel]) -> Result<()> {
        match (step, saved) {
            (Step::Launch { kernel, grid, operands }, SavedStep::Launch { grid: span, .. }) => {
                let parameter = span.name().map_or(Ok(0), |name| self.size(name))?;
                let taken = operands.iter().zip(&kernels[*kernel].0.signature.parameters);
                let mut own =
                    taken.filter(|it| matches!(it.0, &Slot::Parameter(at) if at == parameter));
                let is_flat = own
                    .next()
                    .is_some_and(|it| matches!(it.1.takes, Takes::Buffer { axes: 0, .. }));
                let at = Measure { parameter, is_flat };
                *grid = match *span {
                    Span::Fixed(fixed) => Size::Fixed(fixed),
                    Span::Items(_) => Size::Items(at),
                    Span::Covering(_) => Size::Covering(at),
                };
            }
            (&mut Step::Copy { from, to }, _) => {
                let [from, to] = [from, to].map(|at| &self.parameters[at]);
                if let [
                    Takes::Buffer { element: Some(a), .. },
                    Takes::Buffer { element: Some(b), .. },
                ] = [&from.takes, &to.takes]
                    && a != b
                {
                    return Err(invalid(format!("it copies `{from}` to `{to}`")));
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The parameter that gives a grid its size. One that nothing else uses is a `usize`.
    fn size(&mut self, name: &str) -> Result<usize> {
        let Some(&at) = self.places.get(name) else {
            return self.add(
                name,
                Takes::Value(Element::packed([Shown::Unsigned(Type::I64)])),
                false,
                false,
            );
        };
        let has_size = match &self.parameters[at].takes {
            Takes::Buffer { axes, .. } => *axes <= 3,
            Takes::Value(element) => {
                matches!(element.uniform(), Some(Shown::Signed(ty) | Shown::Unsigned(ty)) if ty.bytes() == element.bytes)
            }
            _ => false,
        };
        let refusal = || {
            let parameter = &self.parameters[at];
            invalid(format!(
                "a grid's size comes from an integer, a slice or a view of up to three axes, and not from `{parameter}`"
            ))
        };
        has_size.then_some(at).ok_or_else(refusal)
    }

    fn add(&mut self, name: &str, takes: Takes, is_written: bool, is_cxx: bool) -> Result<usize> {
        let new = Parameter { name: name.into(), takes, is_written };
        let Some(&at) = self.places.get(name) else {
            crate::format::check_name(name).map_err(invalid)?;
            self.places.insert(name.into(), self.parameters.len());
            self.parameters.push(new);
            self.only_cxx.push(is_cxx);
            return Ok(self.parameters.len() - 1);
        };
        let known = &mut self.parameters[at];
        let both = both(&known.takes, &new.takes).or_else(|| both(&new.takes, &known.takes));
        known.takes = both.ok_or_else(|| {
            invalid(format!("it takes `{new}`, but an earlier step takes `{known}`"))
        })?;
        known.is_written |= is_written;
        self.only_cxx[at] &= is_cxx;
        Ok(at)
    }
}

/// What serves for both, if the second is not the one that asks for another kind of thing.
fn both(a: &Takes, b: &Takes) -> Option<Takes> {
    let axes = |a: u8, b: u8| (a == b || a.min(b) == 0).then_some(a.max(b));
    match (a, b) {
        _ if a == b => Some(a.clone()),
        (Takes::Buffer { .. }, Takes::Pointer) => Some(a.clone()),
        (Takes::Buffer { element, axes: own }, Takes::Buffer { element: other, axes: others }) => {
            let agree = other.is_none() || other == element;
            agree.then_some(Takes::Buffer { element: element.clone(), axes: axes(*own, *others)? })
        }
        (Takes::Field { axes: own, .. }, Takes::Level { axes: others }) => {
            axes(*own, *others).map(|_| a.clone())
        }
        (Takes::Level { axes: own }, Takes::Level { axes: others }) => {
            Some(Takes::Level { axes: axes(*own, *others)? })
        }
        _ => None,
    }
}
