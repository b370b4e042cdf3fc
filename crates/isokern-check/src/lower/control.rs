//! Turns branches, loops and exits into jumps.

use isokern_ir::{Binary, Exit, ExitKind, Inst, Label, Op, Type};

use super::{Frame, Lowering, Regs};
use crate::Error;
use crate::arithmetic::{self, Spread};
use crate::program::{Action, Input, Reg, Waits};

impl<'a> Lowering<'a> {
    pub(super) fn branch(
        &mut self,
        frame: &mut Frame<'a>,
        inst: &Inst,
        test: Reg,
    ) -> Result<Regs, Error> {
        let results = self.fresh(&frame.types(&inst.results));
        frame.open(ExitKind::Yield, &results);
        // An order or a scope that a constant rules out must not count among the kernel's habits.
        if let Some(&test) = self.constants.get(&test) {
            self.region(frame, &inst.regions[usize::from(test == 0)])?;
            self.close(frame);
            return Ok(results);
        }
        let skip = self.emit(Action::JumpUnless(0), &[test], &[]);
        self.region(frame, &inst.regions[0])?;
        self.program.steps[skip].action = Action::JumpUnless(self.program.steps.len());
        self.region(frame, &inst.regions[1])?;
        self.close(frame);
        Ok(results)
    }

    pub(super) fn repeat(
        &mut self,
        frame: &mut Frame<'a>,
        inst: &Inst,
        label: Label,
        initial: &[Reg],
    ) -> Result<Regs, Error> {
        let (site, body) = (self.site, &inst.regions[0]);
        let results = self.fresh(&frame.types(&inst.results));
        let params = self.fresh(&frame.types(&body.params));
        self.copy(initial, &params);
        frame.define(&body.params, &params);
        let counter = self.reaches_meeting(inst).then(|| self.fresh(&[Type::I64])[0]);
        if let Some(counter) = counter {
            let zero = self.input(Input::Constant(0));
            self.copy(&[zero], &[counter]);
            self.counters.push(counter);
            self.open_counters.push(counter);
        }
        let outer_waits = std::mem::replace(&mut self.waits, Waits::Never);
        let head = self.program.steps.len();
        frame.open(ExitKind::Break(label), &results);
        frame.open(ExitKind::Continue(label), &params);
        self.region(frame, body)?;
        self.close(frame);
        self.site = site;
        if let Some(counter) = counter {
            let (one, next) = (self.input(Input::Constant(1)), self.fresh(&[Type::I64])[0]);
            let add = Action::Compute(
                arithmetic::binary(Binary::Add, Type::I64),
                Spread::Whole,
                Type::I64,
            );
            self.emit(add, &[counter, one, one], &[next]);
            self.copy(&[next], &[counter]);
            self.counters.push(next);
            self.open_counters.pop();
        }
        self.emit(Action::Repeat(head, self.waits), &[], &[]);
        self.waits = self.waits.max(outer_waits);
        self.close(frame);
        Ok(results)
    }

    fn reaches_meeting(&self, inst: &Inst) -> bool {
        let mut pending = vec![inst];
        let mut seen = vec![false; self.module.functions.len()];
        while let Some(inst) = pending.pop() {
            match inst.op {
                op if op == Op::Barrier || op.is_sub_group() => return true,
                Op::Call(callee) if !std::mem::replace(&mut seen[callee.0 as usize], true) => {
                    pending.extend(&self.module[callee].body.insts);
                }
                _ => pending.extend(inst.regions.iter().flat_map(|region| &region.insts)),
            }
        }
        false
    }

    pub(super) fn exit(&mut self, frame: &mut Frame<'a>, exit: &Exit) {
        let args = frame.regs(&exit.args);
        let mut targets = frame.targets.iter_mut().rev();
        let target = match exit.kind {
            ExitKind::Stop => None,
            ExitKind::Return if frame.caller.is_none() => None,
            ExitKind::Yield => targets.next(),
            kind => targets.find(|target| target.exit == kind),
        };
        match target {
            Some(target) => {
                self.copy(&args, &target.regs);
                target.jumps.push(self.emit(Action::Jump(0), &[], &[]));
            }
            None => _ = self.emit(Action::Stop, &[], &[]),
        }
    }

    /// Puts the innermost target at the next step.
    pub(super) fn close(&mut self, frame: &mut Frame<'a>) {
        let next = self.program.steps.len();
        for jump in frame.targets.pop().into_iter().flat_map(|target| target.jumps) {
            self.program.steps[jump].action = Action::Jump(next);
        }
    }
}
