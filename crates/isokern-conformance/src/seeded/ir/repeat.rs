//! Loops, and the ways in which they count.

use isokern_ir::{Binary, Compare, Exit, ExitKind, Label, Op, Region, Type, Unary, Value};

use super::control::{MAX_LAPS, Target};
use super::{Generator, Variable};
use crate::seeded::choices::Choose;

#[derive(Clone, Copy)]
pub(super) struct Counting {
    label: Label,
    counter: Value,
    step: (Binary, u64),
    /// The loop goes on while the counter compares so with `bound`, on the left unless `swapped`.
    test: Compare,
    bound: Value,
    swapped: bool,
    /// Whether the test is at the end of each iteration, and not at its start.
    at_end: bool,
}

impl Generator {
    pub(super) fn repeat(&mut self, parting: bool) {
        let together = parting || (self.scope.team.is_some() && self.below(3) != 0);
        let uniform = !parting && (together || self.one_in(3));
        // Where an item may fault, a loop either has no meetings or ends by its counter alone.
        let features = self.features;
        let restricted = together && features.faults && (features.barriers || features.sub_groups);
        let sealed = restricted && self.below(3) != 0;
        let together = together && sealed == restricted;
        let (label, carried) = (self.b.new_label(), self.carried());
        let (mut counting, laps) = self.part(|this| this.counting(label, uniform));
        let mut initial = self.current(&carried);
        initial.push(counting.counter);
        let types: Vec<_> = initial.iter().map(|&value| self.b.ty(value)).collect();
        let mut body = self.region(&types, |this, params| {
            let (&value, params) = params.split_last().expect("the counter is last");
            counting.counter = value;
            this.update(&carried, params);
            let ty = this.b.ty(value);
            let uniform = uniform && together;
            this.scope.variables.push(Variable { value, ty, uniform, counter: true });
            this.scope.team = this.scope.team.filter(|_| together);
            this.scope.laps *= laps;
            if !counting.at_end {
                this.break_unless_more(&counting, value, params);
            }
            let again = this.target(ExitKind::Continue(label), &carried);
            let again = Target { counting: Some(counting), ..again };
            this.targets.extend([this.target(ExitKind::Break(label), &carried), again.clone()]);
            if sealed {
                this.targets.clear();
                this.scope.may_end = false;
                this.statements();
            } else {
                this.body();
            }
            again
        });
        if !counting.at_end && self.one_in(3) {
            body = self.part(|this| this.nested_in_test(body));
        }
        let results = self.b.nest(Op::Loop(label), &initial, vec![body], &types[..carried.len()]);
        self.update(&carried, &results);
    }

    /// Turns `if !more { break }; rest` into `if more { rest }; break`, or the same with an `else`.
    fn nested_in_test(&mut self, mut body: Region) -> Region {
        let at =
            body.insts.iter().position(|inst| inst.op == Op::If).expect("the test comes first");
        let rest = Region {
            params: Default::default(),
            insts: body.insts.split_off(at + 1),
            exit: body.exit,
        };
        let more = body.insts[at - 1].args[0];
        let test = &mut body.insts[at];
        let leaving = std::mem::replace(&mut test.regions[0], rest);
        test.args[0] = more;
        if self.one_in(2) {
            return Region { exit: leaving.exit, ..body };
        }
        test.regions[1] = leaving;
        Region { exit: Exit { kind: ExitKind::Stop, args: Default::default() }, ..body }
    }

    /// A way to count that starts at its `counter`, and the most iterations that it can give.
    fn counting(&mut self, label: Label, uniform: bool) -> (Counting, u64) {
        let ty = self.int_type();
        let most = self.pick(&[2, 3, 4, 4, 8, 9, 20]).min(MAX_LAPS / self.scope.laps);
        let count = match self.below(3) {
            0 => self.int(ty, most),
            _ => {
                let value = self.expression(ty, uniform, 1);
                self.with(Binary::URem, value, most + 1)
            }
        };
        let zero = self.int(ty, 0);
        let less = self.pick(&[Compare::ULt, Compare::SLt]);
        let mut at_end = self.one_in(4);
        let (counter, step, test, bound, swapped) = match self.below(8) {
            0..=2 => (zero, (Binary::Add, 1), less, count, false),
            3 => {
                let start = self.index(ty, uniform, 0);
                let start = self.with(Binary::And, start, 3);
                let test = self.pick(&[less, Compare::ULe, Compare::SLe]);
                (start, (Binary::Add, 1 + self.below(3)), test, count, false)
            }
            4 => (count, (Binary::Sub, 1), Compare::SLt, zero, true),
            5 => {
                let one = self.int(ty, 1);
                let power = self.b.binary(Binary::Shl, one, count);
                let step = self.pick(&[(Binary::UShr, 1), (Binary::UDiv, 2)]);
                (power, step, Compare::ULt, zero, true)
            }
            // From anywhere, so that the counter may wrap on the way.
            way => {
                at_end = false;
                let start = self.expression(ty, uniform, 1);
                let end = self.b.binary(Binary::Add, start, count);
                (start, (Binary::Add, 1), if way == 6 { Compare::Ne } else { less }, end, false)
            }
        };
        (Counting { label, counter, step, test, bound, swapped, at_end }, most)
    }

    fn break_unless_more(&mut self, counting: &Counting, counter: Value, results: &[Value]) {
        let more = match counting.swapped {
            true => self.b.compare(counting.test, counting.bound, counter),
            false => self.b.compare(counting.test, counter, counting.bound),
        };
        let done = self.b.unary(Unary::Not, more);
        self.b.exit_if(done, ExitKind::Break(counting.label), results);
    }

    /// Ends an iteration, and gives the counter for the next.
    pub(super) fn advance(&mut self, counting: &Counting, results: &[Value]) -> Value {
        let next = self.with(counting.step.0, counting.counter, counting.step.1);
        if counting.at_end {
            self.break_unless_more(counting, next, results);
        }
        next
    }

    /// A plain loop over checked elements of the input: the kind that optimisers work hardest on.
    pub(super) fn sweep(&mut self) {
        let (label, ty, uniform) = (self.b.new_label(), self.int_type(), self.one_in(2));
        let counting = self.part(|this| this.stride(label, ty, uniform));
        let (element, digest) = (self.number_type(), self.scope.variables[0].value);
        let sum = self.int(element, 0);
        let body = self.region(&[Type::I64, element, ty], |this, params| {
            let (counting, mut sum) = (Counting { counter: params[2], ..counting }, params[1]);
            this.scope.variables[0].value = params[0];
            this.break_unless_more(&counting, params[2], &params[..2]);
            this.list(1, 2, |this| {
                let index = this.swept_index(params[2], uniform);
                let value = this.checked_input(index, element);
                let add = if element.is_int() { Binary::Add } else { Binary::FAdd };
                sum = this.b.binary(add, sum, value);
                if this.one_in(3) {
                    this.digest(index);
                    this.save_digest();
                }
            });
            let next = this.advance(&counting, &[]);
            [sum, next].into_iter().for_each(|value| this.declare(value, false));
            let count = this.scope.variables.len();
            this.target(ExitKind::Continue(label), &[0, count - 2, count - 1])
        });
        let initial = [digest, sum, counting.counter];
        let results = self.b.nest(Op::Loop(label), &initial, vec![body], &[Type::I64, element]);
        self.scope.variables[0].value = results[0];
        self.keep(results[1]);
    }

    /// Counts up or down in steps, between ends that lie from 0 to 40 beyond a common base.
    fn stride(&mut self, label: Label, ty: Type, uniform: bool) -> Counting {
        let signed = self.one_in(2);
        // Where faults are allowed, the counter may start out negative or beyond any buffer.
        let wild = if signed { 8u64.wrapping_neg() } else { (1 << (ty.bits() - 1)) - 8 };
        let base = if self.features.faults && self.one_in(5) { wild } else { 4 };
        let [low, high] = [4, 41].map(|count| {
            let end = match self.below(3) {
                0 => {
                    let end = self.below(count);
                    self.int(ty, end)
                }
                _ => {
                    let end = self.expression(ty, uniform, 1);
                    self.with(Binary::URem, end, count)
                }
            };
            self.with(Binary::Add, end, base)
        });
        let tests =
            if signed { [Compare::SLt, Compare::SLe] } else { [Compare::ULt, Compare::ULe] };
        let (test, step, falls) = (self.pick(&tests), self.pick(&[1, 1, 2, 3, 4]), self.one_in(3));
        let (counter, bound, op) =
            if falls { (high, low, Binary::Sub) } else { (low, high, Binary::Add) };
        Counting { label, counter, step: (op, step), test, bound, swapped: falls, at_end: false }
    }

    /// Rises or falls with the counter, and is within the input if the counter is below 48.
    fn swept_index(&mut self, counter: Value, uniform: bool) -> Value {
        let mut index = self.convert(counter, Type::I64);
        self.list(0, 2, |this| {
            index = match this.below(4) {
                0 => this.with(Binary::UMin, index, 30),
                1 => this.with(Binary::UDiv, index, 3),
                2 => {
                    let end = if this.features.faults { this.below(48) } else { 47 };
                    let end = this.int(Type::I64, end);
                    this.b.binary(Binary::Sub, end, index)
                }
                _ => this.with(Binary::UShr, index, 1),
            }
        });
        let factor = self.pick(&[1, 1, 2, 5, 16]);
        let scaled = self.with(Binary::Mul, index, factor);
        if uniform && self.one_in(2) {
            return scaled;
        }
        let number = self.global_number();
        self.b.binary(Binary::Add, scaled, number)
    }
}
