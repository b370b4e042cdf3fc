//! What is known at one point of a function, kept up while walking it from the top.

use rustc_hash::FxHashMap;

use super::range::{Range, order};
use crate::analysis::{Definitions, Expression};
use crate::{Binary, Builtin, Cast, Compare, MAX_GROUP_COUNT, Op, Type, Unary, Value};

/// How many steps a chain such as `a < b <= c` may have, and how many facts each step tries.
const CHAIN_DEPTH: u32 = 3;
const CHAIN_WIDTH: usize = 6;

/// How many operations deep a select's condition is applied to its choices.
const SELECTED_DEPTH: u32 = 4;

enum Undo {
    Range(Value, Range),
    Relation(Value),
}

pub(crate) struct Facts {
    pub definitions: Definitions,
    group_size: [u32; 3],
    ranges: Vec<Range>,
    /// The comparisons known to hold, by their left operand.
    relations: FxHashMap<Value, Vec<(Compare, Value)>>,
    undo: Vec<Undo>,
}

impl Facts {
    pub fn new(group_size: [u32; 3]) -> Self {
        let (definitions, ranges, relations, undo) = Default::default();
        Self { definitions, group_size, ranges, relations, undo }
    }

    pub fn range(&self, value: Value) -> Range {
        self.ranges[value.index()]
    }

    pub fn is_declared(&self, value: Value) -> bool {
        value.index() < self.ranges.len()
    }

    /// Records a value at its definition.
    pub fn declare(&mut self, value: Value, range: Range) {
        if self.ranges.len() <= value.index() {
            self.ranges.resize(value.index() + 1, range);
        }
        self.ranges[value.index()] = range;
    }

    /// A point to which [`forget`](Self::forget) goes back, on leaving a region.
    pub fn mark(&self) -> usize {
        self.undo.len()
    }

    pub fn forget(&mut self, mark: usize) {
        for undo in self.undo.drain(mark..).rev() {
            match undo {
                Undo::Range(value, range) => self.ranges[value.index()] = range,
                Undo::Relation(value) => drop(self.relations.entry(value).or_default().pop()),
            }
        }
    }

    /// The range of a pure operation's result here.
    pub fn evaluate(&mut self, expression: &Expression, ty: Type) -> Range {
        let args = expression.args();
        let arg = |at: usize| self.range(args[at]);
        match expression.op {
            _ if ty.is_float() || ty == Type::Ptr => Range::full(ty),
            Op::Const(constant) => constant.into(),
            Op::Builtin(builtin) => self.builtin(builtin),
            Op::Unary(op) => arg(0).unary(op),
            Op::Binary(Binary::Sub) if self.proves(args[1], args[0], false, false) => {
                let least = u64::from(self.proves(args[1], args[0], false, true));
                let most = arg(0).max.saturating_sub(arg(1).min);
                arg(0).binary(Binary::Sub, arg(1)).intersect(Range::between(ty, least, most))
            }
            Op::Binary(op) => arg(0).binary(op, arg(1)),
            Op::Cast(op) => arg(0).cast(op, ty),
            Op::Compare(op) => self.comparison(op, args[0], args[1]),
            Op::Select if ty.is_int() => {
                self.range_if(args[1], args[0], true).union(self.range_if(args[2], args[0], false))
            }
            _ => Range::full(ty),
        }
    }

    /// A value's range where a condition has this truth.
    pub fn range_if(&mut self, value: Value, condition: Value, truth: bool) -> Range {
        let mark = self.mark();
        self.assume(condition, truth);
        let range = self.refreshed(value, SELECTED_DEPTH);
        self.forget(mark);
        range
    }

    fn comparison(&self, op: Compare, a: Value, b: Value) -> Range {
        let truth = if op.is_float() { None } else { self.decide(op, a, b) };
        truth.map_or(Range::full(Type::Bool), |truth| Range::between(Type::Bool, truth, truth))
    }

    fn builtin(&self, builtin: Builtin) -> Range {
        let size = |axis| u64::from(self.group_size[axis as usize]);
        let (low, high) = match builtin {
            Builtin::LocalId(axis) => (0, size(axis) - 1),
            Builtin::GroupId(_) => (0, MAX_GROUP_COUNT - 1),
            Builtin::GlobalId(axis) => (0, MAX_GROUP_COUNT * size(axis) - 1),
            Builtin::GroupSize(axis) => (1, size(axis)),
            Builtin::GroupCount(_) => (1, MAX_GROUP_COUNT),
            Builtin::GlobalSize(axis) => (1, MAX_GROUP_COUNT * size(axis)),
            Builtin::Thread => (0, u32::MAX.into()),
            Builtin::LaunchSharedBytes => (0, u64::MAX),
        };
        Range::between(Type::I64, low, high)
    }

    /// Learns that a `Bool` has this truth from here on.
    pub fn assume(&mut self, condition: Value, truth: bool) {
        for (value, truth) in self.definitions.implied(condition, truth) {
            self.restrict(value, Range::between(Type::Bool, truth, truth));
            if let Some((op, a, b)) = self.definitions.relation(value, truth) {
                self.relate(op, a, b);
            }
        }
    }

    /// Learns that an integer comparison holds from here on.
    pub fn relate(&mut self, op: Compare, a: Value, b: Value) {
        let (left, right) = self.range(a).given(op, self.range(b));
        self.restrict(a, left);
        self.restrict(b, right);
        // What `a` was made from is below `b` too, if `a` is no less than it.
        let floors = order(op).map_or([None; 2], |(signed, _)| self.bounds(a, signed, false, 0));
        let under = floors.into_iter().flatten().filter(|&(_, more)| more >= 0);
        for left in under.map(|(under, _)| under).chain([a]) {
            self.relations.entry(left).or_default().push((op, b));
            self.undo.push(Undo::Relation(left));
        }
    }

    /// Narrows a value's range, and that of what it was made from by a step that can be undone.
    pub fn restrict(&mut self, mut value: Value, mut range: Range) {
        for _ in 0..CHAIN_DEPTH {
            let before = self.range(value);
            range = before.intersect(range);
            if range == before {
                return;
            }
            self.undo.push(Undo::Range(value, before));
            self.ranges[value.index()] = range;
            let Some(made) = self.definitions.get(value) else { return };
            range = match (made.op, made.args()) {
                (Op::Cast(Cast::ZeroExtend | Cast::SignExtend), &[narrow]) => {
                    range.cast(Cast::Truncate, self.range(narrow).ty)
                }
                (Op::Binary(Binary::Add), &[_, added]) => {
                    range.binary(Binary::Sub, self.range(added))
                }
                _ => return,
            };
            value = made.args()[0];
        }
    }

    /// The truth of a `Bool` here, which may have been settled since it was defined.
    pub fn truth(&self, condition: Value) -> Option<bool> {
        self.refreshed(condition, CHAIN_DEPTH).constant().map(|truth| truth.bits() != 0)
    }

    /// A value's range, with what has been learnt about its operands since it was defined.
    fn refreshed(&self, value: Value, depth: u32) -> Range {
        let known = self.range(value);
        let Some(made) = self.definitions.get(value).filter(|_| depth > 0 && !self.undo.is_empty())
        else {
            return known;
        };
        let arg = |at: usize| self.refreshed(made.args()[at], depth - 1);
        known.intersect(match made.op {
            Op::Unary(Unary::Not) => arg(0).unary(Unary::Not),
            Op::Binary(op) if !op.is_float() => arg(0).binary(op, arg(1)),
            Op::Cast(op) if self.range(made.args()[0]).ty.is_int() => arg(0).cast(op, known.ty),
            Op::Compare(op) => self.comparison(op, made.args()[0], made.args()[1]),
            _ => return known,
        })
    }

    /// The result of an integer comparison here, if it is certain.
    pub fn decide(&self, op: Compare, a: Value, b: Value) -> Option<bool> {
        // Comparisons of `Bool`s may chain without end.
        let depth = if self.range(a).ty == Type::Bool { 0 } else { CHAIN_DEPTH };
        if let Some(truth) = self.refreshed(a, depth).compare(op, self.refreshed(b, depth)) {
            return Some(truth);
        }
        if let Some((signed, strict)) = order(op) {
            let refuted = || self.proves(b, a, signed, !strict).then_some(false);
            return self.proves(a, b, signed, strict).then_some(true).or_else(refuted);
        }
        let equal = |a, b| {
            let mut known = self.known(a).filter(|&(_, other)| other == b);
            known.find_map(|(op, _)| match op {
                Compare::ULe | Compare::SLe => None,
                _ => Some(op == Compare::Eq),
            })
        };
        let equal = (a == b).then_some(true).or_else(|| equal(a, b)).or_else(|| equal(b, a));
        equal.map(|equal| equal == (op == Compare::Eq))
    }

    fn known(&self, left: Value) -> impl Iterator<Item = (Compare, Value)> {
        self.relations.get(&left).into_iter().flatten().rev().take(CHAIN_WIDTH).copied()
    }

    /// Whether `a <= b`, or `a < b` if `strict`, is certain here.
    pub fn proves(&self, a: Value, b: Value, signed: bool, strict: bool) -> bool {
        self.below(a, b, signed, strict.into(), CHAIN_DEPTH)
    }

    /// Whether `a + gap <= b` is certain, in exact arithmetic.
    fn below(&self, a: Value, b: Value, signed: bool, gap: i128, depth: u32) -> bool {
        if a == b {
            return gap <= 0;
        }
        if self.range(a).span(signed).1 + gap <= self.range(b).span(signed).0 {
            return true;
        }
        let Some(depth) = depth.checked_sub(1) else { return false };
        let through_relation = |(op, other): (Compare, Value)| {
            let step = match order(op) {
                None if op == Compare::Eq => 0,
                Some((read, strict)) if read == signed || self.both_plain(a, other) => {
                    strict.into()
                }
                _ => return false,
            };
            self.below(other, b, signed, gap - step, depth)
        };
        let extended = |op| self.definitions.cast(a, op).zip(self.definitions.cast(b, op));
        let mut ceilings = self.bounds(a, signed, true, depth).into_iter().flatten();
        let mut floors = self.bounds(b, signed, false, depth).into_iter().flatten();
        self.known(a).any(through_relation)
            || ceilings.any(|(above, more)| self.below(above, b, signed, gap + more, depth))
            || floors.any(|(under, more)| self.below(a, under, signed, gap - more, depth))
            || extended(Cast::ZeroExtend).is_some_and(|(a, b)| {
                self.range(a).ty == self.range(b).ty && self.below(a, b, false, gap, depth)
            })
    }

    fn both_plain(&self, a: Value, b: Value) -> bool {
        self.range(a).never_negative() && self.range(b).never_negative()
    }

    /// Pairs `(other, more)` for which the value's definition shows `value <= other + more` if
    /// `upper`, and otherwise `value >= other + more`.
    fn bounds(
        &self,
        value: Value,
        signed: bool,
        upper: bool,
        depth: u32,
    ) -> [Option<(Value, i128)>; 2] {
        let Some(made) = self.definitions.get(value) else { return [None; 2] };
        let (Op::Binary(op), &[x, y]) = (made.op, made.args()) else { return [None; 2] };
        let plain = !signed || self.both_plain(x, y);
        let limits = Range::full(self.range(value).ty).span(signed);
        let shifted = |base: Value, (low, high): (i128, i128)| {
            let span = self.range(base).span(signed);
            let exact = limits.0 <= span.0 + low && span.1 + high <= limits.1;
            exact.then_some((base, if upper { high } else { low }))
        };
        match (op, upper) {
            (Binary::Add, _) => [
                shifted(x, self.range(y).span(true)).or(shifted(x, self.range(y).span(signed))),
                shifted(y, self.range(x).span(signed)),
            ],
            (Binary::Sub, _) => {
                let (low, high) = self.range(y).span(signed);

                let ordered = plain && upper && self.below(y, x, false, 0, depth);
                [shifted(x, (-high, -low)).or(ordered.then_some((x, -low))), None]
            }
            (Binary::UMin | Binary::And, true) | (Binary::UMax | Binary::Or, false) if plain => {
                [Some((x, 0)), Some((y, 0))]
            }
            (Binary::SMin, true) | (Binary::SMax, false) if signed || self.both_plain(x, y) => {
                [Some((x, 0)), Some((y, 0))]
            }
            (Binary::UShr | Binary::UDiv, true) if plain => [Some((x, 0)), None],
            (Binary::SShr | Binary::SDiv, true) if self.both_plain(x, y) => [Some((x, 0)), None],
            (Binary::URem, true) if plain => {
                [Some((x, 0)), (self.range(y).min > 0).then_some((y, -1))]
            }
            _ => [None; 2],
        }
    }
}
