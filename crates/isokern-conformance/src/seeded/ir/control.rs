//! Statements: assignments, branches, calls, and the exits that leave them.

use isokern_ir::{
    Binary, Builder, Compare, ExitKind, Function, Op, Region, Space, Type, Unary, Value,
};

use super::repeat::Counting;
use super::{Generator, Team, Variable};
use crate::seeded::choices::Choose;

const MAX_DEPTH: u32 = 5;

/// The most times that an item runs one statement.
pub(super) const MAX_LAPS: u64 = 100;

/// Somewhere that an exit can lead.
#[derive(Clone)]
pub(super) struct Target {
    pub exit: ExitKind,
    /// The variables that the exit passes.
    pub carried: Vec<usize>,
    /// The team that must take it as one, since it would otherwise miss a meeting.
    pub team: Option<u32>,
    /// For a continue, how to count.
    pub counting: Option<Counting>,
}

impl Generator {
    pub(super) fn statement(&mut self) {
        self.statements += 1;
        if self.statements > self.features.statements {
            return;
        }
        let (features, nests) = (self.features, self.scope.depth < MAX_DEPTH);
        let meets = features.barriers && self.scope.converged();
        match self.below(48) {
            4..=6 => {
                let ty = self.any_type();
                let value = self.expression(ty, false, 3);
                self.digest(value);
            }
            7..=10 => self.store(),
            11..=15 if nests => self.branch(false),
            16..=19 if nests && self.scope.laps * 2 <= MAX_LAPS => self.repeat(false),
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
            40 | 41 if self.scope.laps * 4 <= MAX_LAPS => self.sweep(),
            42 if meets && features.sub_groups && !self.scope.reading => {
                self.exchange_in_sub_group()
            }
            43 if nests => self.flagged_exit(),
            44..=46 if meets && nests => self.phase(),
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
    pub(super) fn carried(&mut self) -> Vec<usize> {
        let assignable = self.assignable().into_iter();
        self.part(|this| {
            assignable.filter(|&index| this.below(if index == 0 { 16 } else { 3 }) != 0).collect()
        })
    }

    pub(super) fn current(&self, carried: &[usize]) -> Vec<Value> {
        carried.iter().map(|&index| self.scope.variables[index].value).collect()
    }

    pub(super) fn types(&self, carried: &[usize]) -> Vec<Type> {
        carried.iter().map(|&index| self.scope.variables[index].ty).collect()
    }

    pub(super) fn update(&mut self, carried: &[usize], values: &[Value]) {
        for (&index, &value) in carried.iter().zip(values) {
            self.scope.variables[index].value = value;
        }
    }

    pub(super) fn target(&self, exit: ExitKind, carried: &[usize]) -> Target {
        let team = self.scope.team.map(|team| team.id);
        Target { exit, carried: carried.to_vec(), team, counting: None }
    }

    /// Makes a region, whose variables, memory and targets end with it.
    pub(super) fn region(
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
            let next = self.advance(&counting, &args);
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
        self.exit_on(test, uniform);
    }

    /// A branch that sets a flag, and then an exit that the flag decides.
    fn flagged_exit(&mut self) {
        let (test, carried) = (self.condition(false), self.carried());
        let mut types = self.types(&carried);
        types.push(Type::Bool);
        let arms = [(); 2].map(|()| {
            let mut flag = test;
            let mut arm = self.region(&[], |this, _| {
                this.scope.team = None;
                this.part(Self::store);
                flag = if this.one_in(4) { this.condition(false) } else { this.edge(Type::Bool) };
                this.target(ExitKind::Yield, &carried)
            });
            arm.exit.args.push(flag);
            arm
        });
        let results = self.b.nest(Op::If, &[test], arms.into(), &types);
        self.update(&carried, &results);
        self.exit_on(results[carried.len()], false);
    }

    /// Work for the first few items alone between two barriers, as in a step of a reduction.
    fn phase(&mut self) {
        self.b.effect(Op::Barrier, &[]);
        let (own, count) = (self.local_number(), self.below(self.group_items() + 2));
        let count = self.int(Type::I64, count);
        let op = self.pick(&[Compare::ULt, Compare::ULe, Compare::SLt, Compare::Eq, Compare::Ne]);
        let swapped = self.one_in(4);
        let test =
            if swapped { self.b.compare(op, count, own) } else { self.b.compare(op, own, count) };
        let carried = if self.one_in(3) { self.carried() } else { Vec::new() };
        let mut arms = [true, false].map(|works| {
            self.region(&[], |this, _| {
                this.scope.team = None;
                if works {
                    this.part(Self::store);
                    this.statements();
                }
                this.target(ExitKind::Yield, &carried)
            })
        });
        if swapped {
            arms.reverse();
        }
        let results = self.b.nest(Op::If, &[test], arms.into(), &self.types(&carried));
        self.update(&carried, &results);
        self.b.effect(Op::Barrier, &[]);
    }

    fn exit_on(&mut self, test: Value, uniform: bool) {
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

    /// The last statement. Items that skip a meeting in it go on to end, so none waits for them.
    pub(super) fn parting(&mut self) {
        if self.features.leavers && (self.features.barriers || self.features.sub_groups) {
            self.statements = self.statements.min(self.features.statements - 3);
            match self.below(4) {
                2 => self.branch(true),
                3 => self.repeat(true),
                _ => {}
            }
        }
    }

    fn branch(&mut self, parting: bool) {
        let uniform = !parting && self.one_in(3);
        let (test, carried) = (self.condition(uniform), self.carried());
        let mut teams = [self.scope.team.filter(|_| uniform); 2];
        if parting {
            teams[0] = self.scope.team;
        } else if let Some(team) = self.scope.team.filter(|_| !uniform && self.features.sub_groups)
        {
            let taken = self.b.value(Op::Ballot, &[team.members, test], Type::I32);
            let others = self.b.unary(Unary::Not, taken);
            teams = [taken, self.b.binary(Binary::And, team.members, others)].map(|members| {
                self.teams += 1;
                Some(Team { id: self.teams, members })
            });
        }
        let both = !parting && self.one_in(2);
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
    pub(super) fn body(&mut self) {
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
