//! Loops that step a parameter toward a bound.

use rustc_hash::FxHashSet;

use super::Definitions;
use super::ranges::order;
use crate::{Binary, ExitKind, Inst, Value};

/// A parameter to which every iteration adds the same, and which the loop's first guard compares
/// with a value that the loop does not change. Nothing here rules out that it wraps.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    pub param: Value,
    pub initial: Value,
    pub step: Value,
    pub bound: Value,
    /// The loop goes on while `bound < param` rather than `param < bound`. The step is then a
    /// negative constant.
    pub falls: bool,
    pub signed: bool,
    /// Whether the comparison is `<` rather than `<=`.
    pub strict: bool,
    /// The loop's [`Inst::loop_test`].
    pub guard: usize,
    /// Whether the guard tests nothing else.
    pub alone: bool,
}

impl Counter {
    /// `inner` is [`Inst::inner_values`] of the loop.
    pub fn of(repeat: &Inst, inner: &FxHashSet<Value>, definitions: &Definitions) -> Option<Self> {
        let (guard, body) = (repeat.loop_test()?, &repeat.regions[0]);
        let test = body.insts[guard].args[0];
        definitions.implied(test, false).into_iter().find_map(|(condition, truth)| {
            let (op, a, b) = definitions.relation(condition, truth)?;
            let (signed, strict) = order(op)?;
            let falls = !inner.contains(&a);
            let (param, bound) = if falls { (b, a) } else { (a, b) };
            let at = body.params.iter().position(|&known| known == param)?;
            let step = step_of(repeat, at, inner, definitions)?;
            let negative = definitions.constant(step).is_some_and(|step| step.signed() < 0);
            let (initial, alone) = (repeat.args[at], condition == test);
            let counter = Self { param, initial, step, bound, falls, signed, strict, guard, alone };
            (falls == negative && !inner.contains(&bound)).then_some(counter)
        })
    }
}

/// What every iteration adds to a loop's parameter, if that is always the same.
pub fn step_of(
    repeat: &Inst,
    at: usize,
    inner: &FxHashSet<Value>,
    definitions: &Definitions,
) -> Option<Value> {
    let body = &repeat.regions[0];
    let continues = body.exits(ExitKind::Continue(repeat.op.label()?));
    let mut steps =
        continues.iter().map(|exit| match definitions.binary(exit.args[at], Binary::Add)? {
            (base, step) | (step, base) if base == body.params[at] => Some(step),
            _ => None,
        });
    let step = steps.next()??;
    (!inner.contains(&step) && steps.all(|other| other == Some(step))).then_some(step)
}
