//! Branches, loops and exits.

use isokern_ir::{Binary, ExitKind, Label, Op, Region, Type, Unary, Value, Values};

use super::{Flow, Join, Lowering, Place, Stop, Target, Ty, Val};
use crate::twin::tree::{Arm, Condition, Expr, Mode, Pattern, Probe, TargetId};

impl Lowering {
    pub(super) fn let_statement(
        &mut self,
        pattern: &Pattern,
        value: &Expr,
        otherwise: Option<&Expr>,
    ) -> Flow<Val> {
        let place = self.place(value, pattern.borrows_mutably())?;
        // A large array that was just built is nobody else's, so it need not take memory twice.
        if let (&Pattern::Bind(id, Mode::Move, Pattern::Any), Place::Value(array)) =
            (pattern, &place)
            && matches!(value, Expr::At(_, _, Expr::Repeat(..) | Expr::Array(_)))
            && array.ty.is_large()
        {
            self.frame.variables[id] = Some(Place::Memory(array.ty.clone(), array.parts[0]));
            return Ok(Val::unit());
        }
        if let Some(otherwise) = otherwise {
            let matches = self.test(pattern, &place)?;
            let fails = self.unary(Unary::Not, matches);
            self.when(fails, |lowering| lowering.value(otherwise).map(drop))?;
        }
        self.bind(pattern, &place)?;
        Ok(Val::unit())
    }

    /// `decisive` is the value of the left side that makes the right one needless.
    pub(super) fn short_circuit(&mut self, left: &Expr, right: &Expr, decisive: bool) -> Flow<Val> {
        let left = self.condition(left)?;
        self.branch(left, |lowering, left| match left == decisive {
            true => Ok(Val::bool(lowering.constant(decisive))),
            false => lowering.condition(right).map(Val::bool),
        })
    }

    /// Whether a condition holds, and what to bind once it is known to.
    fn term<'a>(
        &mut self,
        condition: &'a Condition,
    ) -> Flow<(Value, Option<(&'a Pattern, Place)>)> {
        match condition {
            Condition::Test(test) => Ok((self.condition(test)?, None)),
            Condition::Let(pattern, value) => {
                let place = self.place(value, pattern.borrows_mutably())?;
                Ok((self.test(pattern, &place)?, Some((pattern, place))))
            }
        }
    }

    /// Goes on only if all the conditions hold, and otherwise leaves the block or loop.
    fn require(&mut self, conditions: &[Condition], leave: Label) -> Flow<()> {
        for condition in conditions {
            let (holds, binding) = self.term(condition)?;
            let fails = self.unary(Unary::Not, holds);
            self.builder().exit_if(fails, ExitKind::Break(leave), &[]);
            binding.map(|(pattern, place)| self.bind(pattern, &place)).transpose()?;
        }
        Ok(())
    }

    pub(super) fn if_else(
        &mut self,
        conditions: &[Condition],
        then: &Expr,
        otherwise: Option<&Expr>,
    ) -> Flow<Val> {
        if let [condition] = conditions {
            let (holds, binding) = self.term(condition)?;
            return self.branch(holds, |lowering, holds| {
                if !holds {
                    return lowering.value_or_unit(otherwise);
                }
                binding
                    .as_ref()
                    .map(|(pattern, place)| lowering.bind(pattern, place))
                    .transpose()?;
                lowering.value(then)
            });
        }
        self.with_exit(|lowering, done, join| {
            let failed = lowering.builder().new_label();
            let chain = lowering.region(&[], ExitKind::Break(done), |lowering, _| {
                lowering.require(conditions, failed)?;
                let value = lowering.value(then)?;
                lowering.arrive(join, value)
            })?;
            lowering.builder().nest(Op::Block(failed), &[], vec![chain], &[]);
            lowering.value_or_unit(otherwise)
        })
    }

    /// A block that `lower` can leave early with a value.
    fn with_exit(
        &mut self,
        lower: impl FnOnce(&mut Self, Label, &mut Join) -> Flow<Val>,
    ) -> Flow<Val> {
        let (label, mut join) = (self.builder().new_label(), Join::default());
        let region = self.region(&[], ExitKind::Yield, |lowering, _| {
            let value = lower(lowering, label, &mut join)?;
            lowering.arrive(&mut join, value)
        })?;
        self.block(label, region, join)
    }

    /// The arms stand side by side, so that a long `match` does not nest deeply. rustc has checked
    /// that they cover everything, so the last is seldom tested.
    pub(super) fn match_arms(&mut self, scrutinee: &Expr, arms: &[Arm]) -> Flow<Val> {
        let place = self.place(scrutinee, arms.iter().any(|arm| arm.pattern.borrows_mutably()))?;
        let place = self.snapshot(place, arms)?;
        let take = |lowering: &mut Self, arm: &Arm, tried: &[Value]| {
            match arm.pattern {
                Pattern::Or(alternatives) if tried.len() > 1 => {
                    lowering.bind_chosen(alternatives, tried, &place)?;
                }
                _ => lowering.bind(&arm.pattern, &place)?,
            }
            lowering.value(&arm.body)
        };
        let (early, last_two) = arms.split_at(arms.len().saturating_sub(2));
        self.with_exit(|lowering, done, join| {
            for arm in early {
                let tried = lowering.try_arm(arm, &place)?;
                lowering.when(tried[tried.len() - 1], |lowering| {
                    let value = take(lowering, arm, &tried)?;
                    Err(Stop::Exit(ExitKind::Break(done), lowering.arrive(join, value)?))
                })?;
            }
            match last_two {
                [first, last] => {
                    let tried = lowering.try_arm(first, &place)?;
                    lowering.branch(tried[tried.len() - 1], |lowering, is_chosen| match is_chosen {
                        true => take(lowering, first, &tried),
                        false => {
                            if !is_some_after_none(first, last) {
                                lowering.confirm(&last.pattern, &place)?;
                            }
                            take(lowering, last, &[])
                        }
                    })
                }
                [only] => take(lowering, only, &[]),
                _ => Err(Stop::Exit(ExitKind::Stop, Values::new())),
            }
        })
    }

    /// Reads a number or an enum once for all the arms, unless one of them borrows it.
    fn snapshot(&mut self, place: Place, arms: &[Arm]) -> Flow<Place> {
        let mut borrows =
            |pattern: &Pattern| matches!(pattern, Pattern::Bind(_, Mode::Ref | Mode::RefMut, _));
        let is_scalar = matches!(self.place_type(&place), Ty::Scalar(_) | Ty::Enum(_));
        if is_scalar && !arms.iter().any(|arm| arm.pattern.any(&mut borrows)) {
            return self.read(&place).map(Place::Value);
        }
        Ok(place)
    }

    /// Whether the arm is chosen. Rust tries a guard with each alternative in turn, so there is
    /// then an answer for each: whether it or an earlier one passed.
    fn try_arm(&mut self, arm: &Arm, place: &Place) -> Flow<Vec<Value>> {
        let Some(guard) = &arm.guard else { return Ok(vec![self.test(&arm.pattern, place)?]) };
        let alternatives = match &arm.pattern {
            Pattern::Or(alternatives) => alternatives,
            pattern => std::slice::from_ref(pattern),
        };
        let mut answers: Vec<Value> = Vec::new();
        for pattern in alternatives {
            if pattern.any(&mut |inner| matches!(inner, Pattern::Or(_)) && inner.binds()) {
                return self
                    .error("with a guard, `|` between patterns that bind must be outermost");
            }
            let earlier = answers.last().copied().unwrap_or_else(|| self.constant(false));
            let (matches, is_open) = (self.test(pattern, place)?, self.unary(Unary::Not, earlier));
            let is_tried = self.binary(Binary::And, matches, is_open);
            let answer = self.branch(is_tried, |lowering, is_tried| {
                if !is_tried {
                    return Ok(Val::bool(earlier));
                }
                lowering.bind(pattern, place)?;
                lowering.condition(guard).map(Val::bool)
            })?;
            answers.push(answer.parts[0]);
        }
        Ok(answers)
    }

    /// Lowers a region that `break` and `continue` can name, and gives what its breaks carried.
    pub(super) fn targeted(
        &mut self,
        target: Target,
        parameters: &[Type],
        end: ExitKind,
        lower: impl FnOnce(&mut Self, &[Value]) -> Flow<Values>,
    ) -> Flow<(Region, Join)> {
        self.frame.targets.push(target);
        let region = self.region(parameters, end, lower)?;
        self.frame
            .targets
            .pop()
            .map_or_else(|| self.malformed(), |target| Ok((region, target.join)))
    }

    pub(super) fn labelled(&mut self, id: TargetId, body: &Expr) -> Flow<Val> {
        let leave = self.builder().new_label();
        let target = Target { id, leave, repeat: None, join: Join::default() };
        let (region, join) = self.targeted(target, &[], ExitKind::Yield, |lowering, _| {
            let value = lowering.value(body)?;
            lowering.leave(id, value)
        })?;
        self.block(leave, region, join)
    }

    pub(super) fn while_loop(
        &mut self,
        id: TargetId,
        conditions: &[Condition],
        body: &Expr,
    ) -> Flow<Val> {
        let leave = self.builder().new_label();
        let repeat = ExitKind::Continue(leave);
        let join = Join { ty: (!conditions.is_empty()).then(Ty::unit) };
        let target = Target { id, leave, repeat: Some(repeat), join };
        let (region, join) = self.targeted(target, &[], repeat, |lowering, _| {
            lowering.require(conditions, leave)?;
            lowering.value(body).map(|_| Values::new())
        })?;
        self.nest(Op::Loop(leave), &[], vec![region], join)
    }

    pub(super) fn leave<T>(&mut self, id: TargetId, value: Val) -> Flow<T> {
        let Some(index) = self.frame.targets.iter().rposition(|target| target.id == id) else {
            return self.malformed();
        };
        let mut join = std::mem::take(&mut self.frame.targets[index].join);
        let values = self.arrive(&mut join, value)?;
        self.frame.targets[index].join = join;
        Err(Stop::Exit(ExitKind::Break(self.frame.targets[index].leave), values))
    }

    pub(super) fn repeat(&mut self, id: TargetId) -> Flow<Val> {
        let target = self.frame.targets.iter().rfind(|target| target.id == id);
        match target.and_then(|target| target.repeat) {
            Some(exit) => Err(Stop::Exit(exit, Values::new())),
            None => self.malformed(),
        }
    }

    /// Returns from the current frame.
    pub(super) fn finish<T>(&mut self, mut value: Val) -> Flow<T> {
        if let Some(declared) = self.frame.returns {
            value = self.conform(Place::Value(value), declared).and_then(|to| self.read(&to))?;
        }
        if self.frame.returns_slice {
            value = self.elements(Place::Value(value), false)?;
        }
        let mut join = std::mem::take(&mut self.frame.result);
        let parts = self.arrive(&mut join, value)?;
        let large = join.ty.clone().filter(Ty::is_large);
        self.frame.result = join;
        match (self.frame.inlined, large) {
            (Some(label), _) => Err(Stop::Exit(ExitKind::Break(label), parts)),
            (None, None) => Err(Stop::Exit(ExitKind::Return, parts)),
            (None, Some(ty)) => {
                let output = &mut self.output;
                let new = || output.builder.function().new_value(Type::Ptr);
                let pointer = *output.result_pointer.get_or_insert_with(new);
                self.store(pointer, &Val { ty, parts })?;
                Err(Stop::Exit(ExitKind::Return, Values::new()))
            }
        }
    }

    pub(super) fn question_mark(&mut self, option: &Expr, none: Probe) -> Flow<Val> {
        let option = Place::Value(self.value(option)?);
        let is_some = self.read_part(&option, 0)?.parts[0];
        let is_none = self.unary(Unary::Not, is_some);
        self.when(is_none, |lowering| {
            let none = lowering.probed_constant(none)?;
            lowering.finish(none)
        })?;
        self.read_part(&option, 1)
    }
}

fn is_some_after_none(first: &Arm, last: &Arm) -> bool {
    matches!(
        (&first.pattern, &first.guard, &last.pattern),
        (Pattern::None, None, Pattern::Some([inner])) if !inner.binds_conditionally()
    )
}
