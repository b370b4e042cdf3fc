//! Bounds on integers, from constants, the geometry, loop counters and the conditions and checks
//! that lead to each definition.
//!
//! There is no search for a fixed point. One walk, which knows nothing of loop parameters, finds
//! how each changes from an iteration to the next: its [`Trend`]. A second walk uses that.

mod facts;
mod range;

use rustc_hash::FxHashMap;

pub(crate) use facts::Facts;
pub use range::Range;
pub(crate) use range::{order, ordering};

use super::Expression;
use crate::{Binary, ExitKind, Function, Inst, Op, Region, Specialization, Value};

pub struct Ranges(Facts);

impl Ranges {
    /// Holds wherever the value is visible. That of a float or a pointer is always full.
    pub fn of(&self, value: Value) -> Range {
        self.0.range(value)
    }

    /// Like [`of`](Self::of), but `None` for a value that has been added since.
    pub fn get(&self, value: Value) -> Option<Range> {
        self.0.is_declared(value).then(|| self.of(value))
    }
}

pub fn ranges(function: &Function, specialization: &Specialization) -> Ranges {
    let trends = trends(function, specialization);
    Ranges(Walk::run(function, specialization, &trends).facts)
}

/// What every continue does to one parameter of a loop.
#[derive(Clone, Copy)]
pub(crate) struct Trend {
    /// The values passed, but for the parameter itself.
    next: Option<Range>,
    /// Whether it never falls, and never rises, when read without a sign and with one.
    rises: [bool; 2],
    falls: [bool; 2],
    /// The low bits that never change, or that become zero.
    trailing_zeros: u32,
}

pub(crate) type Trends = FxHashMap<Value, Trend>;

pub(crate) fn trends(function: &Function, specialization: &Specialization) -> Trends {
    let none = Trends::default();
    if !function.body.contains(&|op| matches!(op, Op::Loop(_))) {
        return none;
    }
    Walk::run(function, specialization, &none).found
}

impl Facts {
    /// Records a loop's parameter on entering the body.
    pub fn declare_parameter(&mut self, param: Value, initial: Value, trend: Option<&Trend>) {
        let start = self.range(initial);
        let Some(trend) = trend.filter(|_| start.ty.is_int()) else {
            return self.declare(param, Range::full(start.ty));
        };
        let mut range = trend.next.map_or(start, |next| start.union(next));
        range = range.aligned(start.trailing_zeros.min(trend.trailing_zeros));
        let mut relations = smallvec::SmallVec::<[_; 4]>::new();
        for signed in [false, true] {
            let at_most = ordering(signed, false);
            if trend.rises[usize::from(signed)] {
                range = start.given(at_most, range).1;
                relations.push((at_most, initial, param));
            }
            if trend.falls[usize::from(signed)] {
                range = range.given(at_most, start).0;
                relations.push((at_most, param, initial));
            }
        }
        self.declare(param, range);
        relations.into_iter().for_each(|(op, a, b)| self.relate(op, a, b));
    }
}

struct Walk<'a> {
    function: &'a Function,
    trends: &'a Trends,
    found: Trends,
    facts: Facts,
    enclosing: Vec<&'a Inst>,
    /// What the exits seen so far pass to each result.
    passed: FxHashMap<Value, Range>,
}

impl<'a> Walk<'a> {
    fn run(function: &'a Function, specialization: &Specialization, trends: &'a Trends) -> Self {
        let mut facts = Facts::new(specialization.group_size);
        for (&ty, index) in function.types.iter().zip(0..) {
            facts.declare(Value(index), Range::full(ty));
        }
        let (found, enclosing, passed) = Default::default();
        let mut walk = Self { function, trends, found, facts, enclosing, passed };
        walk.region(&function.body, None);
        walk
    }

    fn region(&mut self, region: &'a Region, entered_if: Option<(Value, bool)>) {
        let mark = self.facts.mark();
        if let Some((condition, truth)) = entered_if {
            self.facts.assume(condition, truth);
        }
        let initial = self.enclosing.last().map_or(&[][..], |&inst| &inst.args);
        for (&param, &initial) in region.params.iter().zip(initial) {
            self.facts.declare_parameter(param, initial, self.trends.get(&param));
        }
        for inst in &region.insts {
            if inst.op.is_pure() {
                self.pure(inst);
            } else if let Op::Check(_) = inst.op {
                self.facts.assume(inst.args[0], true);
            } else if !inst.regions.is_empty() {
                self.nested(inst);
            }
        }
        self.exit(region);
        self.facts.forget(mark);
    }

    fn pure(&mut self, inst: &Inst) {
        let (result, expression) = (inst.results[0], Expression::new(inst.op, &inst.args));
        let range = self.facts.evaluate(&expression, self.function.ty(result));
        self.facts.declare(result, range);
        self.facts.definitions.insert(result, expression);
    }

    fn nested(&mut self, inst: &'a Inst) {
        self.enclosing.push(inst);
        for (region, truth) in inst.regions.iter().zip([true, false]) {
            self.region(region, (inst.op == Op::If).then(|| (inst.args[0], truth)));
        }
        self.enclosing.pop();
        for result in &inst.results {
            if let Some(range) = self.passed.remove(result) {
                self.facts.declare(*result, range);
            }
        }
        if inst.op == Op::If && inst.regions[0].yields() != inst.regions[1].yields() {
            self.facts.assume(inst.args[0], inst.regions[0].yields());
        }
    }

    fn exit(&mut self, region: &Region) {
        let mut enclosing = self.enclosing.iter().rev().copied();
        let target = match region.exit.kind {
            ExitKind::Yield => enclosing.next(),
            ExitKind::Break(label) | ExitKind::Continue(label) => {
                enclosing.find(|inst| inst.op.label() == Some(label))
            }
            ExitKind::Return | ExitKind::Stop => None,
        };
        let Some(target) = target else { return };
        for (at, &arg) in region.exit.args.iter().enumerate() {
            let range = self.facts.range(arg);
            if !matches!(region.exit.kind, ExitKind::Continue(_)) {
                let passed = self.passed.entry(target.results[at]).or_insert(range);
                *passed = passed.union(range);
            } else if range.ty.is_int() {
                self.step(target.regions[0].params[at], arg);
            }
        }
    }

    fn step(&mut self, param: Value, next: Value) {
        let (facts, range) = (&self.facts, self.facts.range(next));
        let unchanged =
            Trend { next: None, rises: [true; 2], falls: [true; 2], trailing_zeros: 64 };
        let trend = self.found.entry(param).or_insert(unchanged);
        if next == param {
            return;
        }
        trend.next = Some(trend.next.map_or(range, |known| known.union(range)));
        for signed in [false, true] {
            trend.rises[usize::from(signed)] &= facts.proves(param, next, signed, false);
            trend.falls[usize::from(signed)] &= facts.proves(next, param, signed, false);
        }
        let change = match facts.definitions.binary(next, Binary::Add) {
            Some((base, step) | (step, base)) if base == param => facts.range(step),
            _ => range,
        };
        trend.trailing_zeros = trend.trailing_zeros.min(change.trailing_zeros);
    }
}
