//! Statements: assignments, branches, loops, calls, and the exits that leave them.

use isokern_ir::{
    Binary, Builder, Compare, ExitKind, Function, Label, Op, Region, Space, Type, Unary, Value,
};

use super::{Generator, MAX_STATEMENTS, Team, Variable};
use crate::seeded::choices::Choose;

const MAX_DEPTH: u32 = 5;

/// The most times that an item runs one statement.
const MAX_LAPS: u64 = 100;

/// Somewhere that an exit can lead.
#[derive(Clone)]
pub(super) struct Target {
    exit: ExitKind,
    /// The variables that the exit passes.
    carried: Vec<usize>,
    /// The team that must take it as one, since it would otherwise miss a meeting.
    team: Option<u32>,
    /// For a continue, how to count.
    counting: Option<Counting>,
}

#[derive(Clone, Copy)]
struct Counting {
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
    pub(super) fn statement(&mut self) {
        self.statements += 1;
        if self.statements > MAX_STATEMENTS {
            return;
        }
        let (features, nests) = (self.features, self.scope.depth < MAX_DEPTH);
        let meets = features.barriers && self.scope.converged();
        match self.below(40) {
            4..=6 => {
                let ty = self.any_type();
                let value = self.expression(ty, false, 3);
                self.digest(value);
            }
            7..=10 => self.store(),
            11..=15 if nests => self.branch(),
            16..=19 if nests && self.scope.laps * 2 <= MAX_LAPS => self.repeat(),
            20 if nests => self.block(),
            21..=23 => self.conditional_exit(),
            24 | 25 if nests && features.calls => self.call(),
            26 => self.check(),
            27 if self.scope.depth > 0 => {
                let shared = self.grouped && self.one_in(3);
                self.local_plane(if shared { Space::Shared } else { Space::Private }, false);
            }
            28..=30 if meets && nests && !self.scope.reading => self.exchange(Self::statements),
            31 if meets => self.b.effect(Op::Barrier, &[]),
            32..=34 if features.sub_groups && self.scope.team.is_some() => self.sub_group(),
            35 | 36 if features.atomics => self.atomic(),
            37 if features.polls => self.polling(),
            38 if features.prints => self.print(),
            39 if features.pointers => self.move_pointer(),
            _ => self.assign(),
        }
    }

    pub(super) fn statements(&mut self) {
        self.scope.depth += 1;
        self.list(1, 4, Self::statement);
        self.scope.depth -= 1;
    }

    /// The variables that may change here. Uniform ones change only for the whole group at once.
    fn assignable(&self) -> Vec<usize> {
        let converged = self.scope.converged();
        let may = |variable: &Variable| !variable.counter && (converged || !variable.uniform);
        (0..self.scope.variables.len()).filter(|&index| may(&self.scope.variables[index])).collect()
    }

    fn assign(&mut self) {
        let index = self.pick(&self.assignable());
        let Variable { value: old, ty, uniform, .. } = self.scope.variables[index];
        if ty == Type::Ptr {
            return self.move_pointer();
        }
        // A uniform value in a variable that is not tempts an analysis to take it for uniform.
        let uniform = uniform || self.one_in(5);
        let mut value = self.expression(ty, uniform, 3);
        if index == 0 {
            return self.digest(value);
        }
        if self.one_in(2) && ty != Type::Bool {
            value = self.b.binary(if ty.is_int() { Binary::Add } else { Binary::FAdd }, old, value);
        }
        self.scope.variables[index].value = value;
    }

    /// Gives a varying value to a variable of its type, or else to the digest.
    pub(super) fn keep(&mut self, value: Value) {
        let ty = self.b.ty(value);
        let mut fitting = self.assignable();
        fitting.retain(|&index| {
            let variable = self.scope.variables[index];
            index == 0 || (variable.ty == ty && !variable.uniform)
        });
        match self.pick(&fitting) {
            0 => self.digest(value),
            index => self.scope.variables[index].value = value,
        }
    }

    /// Chooses the variables whose changes outlast a nested statement.
    fn carried(&mut self) -> Vec<usize> {
        let assignable = self.assignable().into_iter();
        self.part(|this| {
            assignable.filter(|&index| this.below(if index == 0 { 16 } else { 3 }) != 0).collect()
        })
    }

    fn current(&self, carried: &[usize]) -> Vec<Value> {
        carried.iter().map(|&index| self.scope.variables[index].value).collect()
    }

    fn types(&self, carried: &[usize]) -> Vec<Type> {
        carried.iter().map(|&index| self.scope.variables[index].ty).collect()
    }

    fn update(&mut self, carried: &[usize], values: &[Value]) {
        for (&index, &value) in carried.iter().zip(values) {
            self.scope.variables[index].value = value;
        }
    }

    fn target(&self, exit: ExitKind, carried: &[usize]) -> Target {
        let team = self.scope.team.map(|team| team.id);
        Target { exit, carried: carried.to_vec(), team, counting: None }
    }

    /// Makes a region, whose variables, memory and targets end with it.
    fn region(
        &mut self,
        params: &[Type],
        fill: impl FnOnce(&mut Self, &[Value]) -> Target,
    ) -> Region {
        let (scope, targets) = (self.scope.clone(), self.targets.clone());
        let params = self.b.open(params);
        let target = fill(self, &params);
        let region = self.leave(&target);
        (self.scope, self.targets) = (scope, targets);
        region
    }

    /// Closes the open region.
    fn leave(&mut self, target: &Target) -> Region {
        let mut args = self.current(&target.carried);
        if let Some(counting) = target.counting {
            let next = self.with(counting.step.0, counting.counter, counting.step.1);
            if counting.at_end {
                self.break_unless_more(&counting, next, &args);
            }
            args.push(next);
        }
        self.b.close(target.exit, &args)
    }

    /// An exit that the current items may take, if there is one.
    fn any_exit(&mut self) -> Option<Target> {
        let team = self.scope.team.map(|team| team.id);
        let mut open = self.targets.clone();
        open.retain(|target| target.team.is_none() || target.team == team);
        open.reverse();
        if self.scope.may_end && (open.is_empty() || self.one_in(5)) {
            let exit =
                if self.in_callee || self.one_in(4) { ExitKind::Stop } else { ExitKind::Return };
            self.save_digest();
            return Some(Target { exit, carried: Vec::new(), team: None, counting: None });
        }
        (!open.is_empty()).then(|| self.pick(&open))
    }

    fn conditional_exit(&mut self) {
        let uniform = self.scope.team.is_some() && self.one_in(2);
        let test = self.condition(uniform);
        let mut arms = vec![
            self.region(&[], |this, _| {
                this.scope.team = this.scope.team.filter(|_| uniform);
                this.any_exit().unwrap_or_else(|| this.target(ExitKind::Yield, &[]))
            }),
            Region::exiting(ExitKind::Yield, &[]),
        ];
        if self.one_in(4) {
            arms.reverse();
        }
        self.b.nest(Op::If, &[test], arms, &[]);
    }

    fn branch(&mut self) {
        let uniform = self.one_in(3);
        let (test, carried) = (self.condition(uniform), self.carried());
        let mut teams = [self.scope.team.filter(|_| uniform); 2];
        if let Some(team) = self.scope.team.filter(|_| !uniform && self.features.sub_groups) {
            let taken = self.b.value(Op::Ballot, &[team.members, test], Type::I32);
            let others = self.b.unary(Unary::Not, taken);
            teams = [taken, self.b.binary(Binary::And, team.members, others)].map(|members| {
                self.teams += 1;
                Some(Team { id: self.teams, members })
            });
        }
        let both = self.one_in(2);
        let arms = [(teams[0], true), (teams[1], both)].map(|(team, filled)| {
            self.region(&[], |this, _| {
                this.scope.team = team;
                if filled {
                    this.statements();
                }
                let exit = if filled && this.one_in(5) { this.any_exit() } else { None };
                exit.unwrap_or_else(|| this.target(ExitKind::Yield, &carried))
            })
        });
        let results = self.b.nest(Op::If, &[test], arms.into(), &self.types(&carried));
        self.update(&carried, &results);
    }

    /// The statements of the innermost target. After the last of them that may meet, items are
    /// free to go to that target one by one.
    fn body(&mut self) {
        self.statements();
        if self.scope.team.is_some() && self.one_in(2) {
            self.scope.team = None;
            self.targets.last_mut().expect("the body has a target").team = None;
            self.statements();
        }
    }

    fn block(&mut self) {
        let (label, carried) = (self.b.new_label(), self.carried());
        let body = self.region(&[], |this, _| {
            this.targets.push(this.target(ExitKind::Break(label), &carried));
            this.body();
            this.target(ExitKind::Yield, &carried)
        });
        let results = self.b.nest(Op::Block(label), &[], vec![body], &self.types(&carried));
        self.update(&carried, &results);
    }

    fn repeat(&mut self) {
        let together = self.scope.team.is_some() && self.below(3) != 0;
        let uniform = together || self.one_in(3);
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
        let body = self.region(&types, |this, params| {
            let (&value, params) = params.split_last().expect("the counter is last");
            counting.counter = value;
            this.update(&carried, params);
            let ty = this.b.ty(value);
            this.scope.variables.push(Variable { value, ty, uniform: together, counter: true });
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
        let results = self.b.nest(Op::Loop(label), &initial, vec![body], &types[..carried.len()]);
        self.update(&carried, &results);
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

    /// Makes a function that takes everything in scope, and calls it once or twice.
    fn call(&mut self) {
        let calls = 1 + u64::from(self.one_in(3) && self.scope.laps * 2 <= MAX_LAPS);
        let mut carried = self.carried();
        // A pointer might be to the function's own private memory.
        carried.retain(|&index| self.scope.variables[index].ty != Type::Ptr);
        let results = self.types(&carried);
        let params: Vec<_> =
            self.scope.values().into_iter().map(|value| self.b.ty(*value)).collect();
        let callee = Function {
            track_caller: self.one_in(3),
            results: results.clone(),
            ..Function::new(format!("helper{}", self.statements))
        };
        let caller = std::mem::replace(&mut self.b, Builder::new(callee));
        let in_callee = std::mem::replace(&mut self.in_callee, true);
        let body = self.region(&params, |this, params| {
            this.scope.values().into_iter().zip(params).for_each(|(value, &param)| *value = param);
            this.scope.laps *= calls;
            this.targets = vec![this.target(ExitKind::Return, &carried)];
            this.body();
            this.target(ExitKind::Return, &carried)
        });
        self.in_callee = in_callee;
        let callee = std::mem::replace(&mut self.b, caller).into_function();
        let callee = self.module.add_function(Function { body, ..callee });
        for _ in 0..calls {
            let args: Vec<_> = self.scope.values().into_iter().map(|value| *value).collect();
            let values = self.located(Op::Call(callee), &args, &results);
            self.update(&carried, &values);
        }
    }

    /// Runs statements between two barriers, in which items may read one another's cells.
    pub(super) fn exchange(&mut self, read: fn(&mut Self)) {
        // An exit would skip the second barrier.
        let targets = std::mem::take(&mut self.targets);
        self.part(Self::publish);
        self.b.effect(Op::Barrier, &[]);
        self.scope.reading = true;
        self.part(Self::read_neighbour);
        read(self);
        self.scope.reading = false;
        self.b.effect(Op::Barrier, &[]);
        self.targets = targets;
    }
}
