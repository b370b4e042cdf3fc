//! Which values are the same, or evenly spaced, in items that run side by side, and where control
//! flow sends those items different ways.
//!
//! Lanes run in lockstep and meet again at the end of each `If`, `Block` and `Loop`. An exit is
//! *divergent* if other lanes may be waiting in a construct that it leaves. Its lanes then wait at
//! the target, which makes the target's values vary, and exits that cross the target divergent too.

mod shape;
#[cfg(test)]
mod tests;

use std::marker::PhantomData;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Constant, ExitKind, Inst, Op, Region, Type, Value};
use shape::Facts;
pub use shape::{Lanes, Shape};

/// What becomes of the lanes that enter an `If`, `Block` or `Loop`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flow {
    /// They may reach its end at different times.
    pub split_exit: bool,
    /// They may reach the next iteration at different times. Implies `split_exit`.
    pub split_repeat: bool,
    /// Some may leave for an outer construct, or end, while others stay.
    pub thins: bool,
}

/// What to analyse a region for.
pub struct Question<'a> {
    pub lanes: Lanes,
    pub types: &'a [Type],
    /// The value of a constant, wherever it is defined.
    pub constant: &'a dyn Fn(Value) -> Option<Constant>,
    /// The shapes of the region's parameters, where they are not uniform. Values from outside the
    /// region are uniform.
    pub params: &'a [Shape],
    /// Whether the caller will test a guess about this instruction, and has a way out if it is
    /// wrong. The guess about a check is that it passes.
    pub may_guess: &'a dyn Fn(&Inst) -> bool,
}

/// The answer, for the instructions of one region.
pub struct Uniformity<'r> {
    shapes: FxHashMap<Value, Shape>,
    guessed: FxHashSet<Value>,
    flows: FxHashMap<*const Inst, Flow>,
    /// Keeps the instructions at their addresses.
    region: PhantomData<&'r Region>,
}

impl<'r> Uniformity<'r> {
    pub fn new(region: &'r Region, question: &Question<'_>) -> Self {
        let answer = Uniformity {
            shapes: region.params.iter().copied().zip(question.params.iter().copied()).collect(),
            guessed: FxHashSet::default(),
            flows: FxHashMap::default(),
            region: PhantomData,
        };
        let mut solver = Solver { question, answer, open: Vec::new(), changed: true };
        while std::mem::take(&mut solver.changed) {
            solver.region(region);
        }
        solver.answer
    }

    pub fn shape(&self, value: Value) -> Shape {
        self.shapes.get(&value).copied().unwrap_or(Shape::Uniform)
    }

    /// Whether the value's instruction has to test that its shape holds.
    pub fn is_guess(&self, value: Value) -> bool {
        self.guessed.contains(&value)
    }

    pub fn flow(&self, construct: &Inst) -> Flow {
        self.flows.get(&std::ptr::from_ref(construct)).copied().unwrap_or_default()
    }
}

/// Shapes of parameters and of constructs' results only ever get worse, and flags only get set,
/// so repeating the walk comes to an end.
struct Solver<'q, 'r> {
    question: &'q Question<'q>,
    answer: Uniformity<'r>,
    open: Vec<Open<'r>>,
    changed: bool,
}

struct Open<'r> {
    construct: &'r Inst,
    /// For each parameter of a loop: the one value that every continue so far has passed. Lanes
    /// that pass it at different times in one iteration still agree on it.
    repeated: Option<Vec<Option<Value>>>,
}

impl<'r> Solver<'_, 'r> {
    fn region(&mut self, region: &'r Region) {
        for inst in &region.insts {
            match inst.op {
                Op::If | Op::Block(_) | Op::Loop(_) => self.construct(inst),
                Op::Check(_) if (self.question.may_guess)(inst) => {}
                Op::Check(_) if self.answer.shape(inst.args[0]) == Shape::Uniform => {
                    self.leave(0);
                }
                Op::Check(_) => self.thin(0..self.open.len()),
                _ if inst.results.is_empty() => {}
                _ => self.operation(inst),
            }
        }
        let named = |label| self.open.iter().rposition(|o| o.construct.op.label() == Some(label));
        let (target, repeats) = match region.exit.kind {
            ExitKind::Yield => (self.open.len().checked_sub(1), false),
            ExitKind::Break(label) => (named(label), false),
            ExitKind::Continue(label) => (named(label), true),
            ExitKind::Return | ExitKind::Stop => (None, false),
        };
        let divergent = self.leave(target.map_or(0, |target| target + 1));
        match target {
            Some(target) if repeats => self.repeat(target, &region.exit.args, divergent),
            Some(target) => self.finish(target, &region.exit.args, divergent),
            None => {}
        }
    }

    fn operation(&mut self, inst: &Inst) {
        let Question { lanes, types, constant, may_guess, .. } = self.question;
        let facts = Facts { lanes, types, constant, shape: &|value| self.answer.shape(value) };
        let certain = facts.certain(inst);
        let guess =
            if certain == Shape::Varying { facts.guess(inst, may_guess(inst)) } else { None };
        for &result in &inst.results {
            self.answer.shapes.insert(result, guess.unwrap_or(certain));
            match guess {
                Some(_) => self.answer.guessed.insert(result),
                None => self.answer.guessed.remove(&result),
            };
        }
    }

    fn construct(&mut self, construct: &'r Inst) {
        match construct.op {
            Op::If if self.answer.shape(construct.args[0]) != Shape::Uniform => {
                self.set(construct, |flow| flow.split_exit = true);
            }
            Op::Loop(_) => self.pass(&construct.args, &construct.regions[0].params, |_| false),
            _ => {}
        }
        self.open.push(Open { construct, repeated: None });
        construct.regions.iter().for_each(|region| self.region(region));
        self.open.pop();
    }

    /// Leaves the open constructs from this depth on, and says whether lanes may wait in one.
    fn leave(&mut self, depth: usize) -> bool {
        let waiting = (depth..self.open.len())
            .rfind(|&at| self.answer.flow(self.open[at].construct).split_exit);
        waiting.inspect(|&innermost| self.thin(depth..innermost + 1)).is_some()
    }

    fn thin(&mut self, depths: std::ops::Range<usize>) {
        for depth in depths {
            self.set(self.open[depth].construct, |flow| flow.thins = true);
        }
    }

    fn finish(&mut self, target: usize, args: &[Value], divergent: bool) {
        let construct = self.open[target].construct;
        let split = self.set(construct, |flow| flow.split_exit |= divergent).split_exit;
        self.pass(args, &construct.results, |_| split);
    }

    fn repeat(&mut self, target: usize, args: &[Value], divergent: bool) {
        let construct = self.open[target].construct;
        let flow = self.set(construct, |flow| {
            flow.split_repeat |= divergent;
            flow.split_exit |= divergent;
        });
        let in_inner_loop =
            self.open[target + 1..].iter().any(|open| matches!(open.construct.op, Op::Loop(_)));
        let first = || args.iter().copied().map(Some).collect();
        let repeated = self.open[target].repeated.get_or_insert_with(first);
        for (known, &arg) in repeated.iter_mut().zip(args) {
            known.take_if(|known| in_inner_loop || *known != arg);
        }
        let repeated = repeated.clone();
        let blended = |index: usize| flow.split_repeat && repeated[index].is_none();
        self.pass(args, &construct.regions[0].params, blended);
    }

    fn pass(&mut self, from: &[Value], to: &[Value], blended: impl Fn(usize) -> bool) {
        for (index, (&from, &to)) in from.iter().zip(to).enumerate() {
            let passed = if blended(index) { Shape::Varying } else { self.answer.shape(from) };
            let known = self.answer.shapes.get(&to).copied();
            let joined = known.unwrap_or(passed).join(passed);
            self.changed |= known.is_some_and(|known| known != joined);
            self.answer.shapes.insert(to, joined);
        }
    }

    fn set(&mut self, construct: &Inst, change: impl FnOnce(&mut Flow)) -> Flow {
        let flow = self.answer.flows.entry(construct).or_default();
        let before = *flow;
        change(flow);
        self.changed |= before != *flow;
        *flow
    }
}
