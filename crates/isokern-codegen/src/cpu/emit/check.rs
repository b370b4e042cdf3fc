//! Checks and printing, which both hand their values to the runtime.

use std::mem::offset_of;

use isokern_ir::analysis::uniformity::Shape;
use isokern_ir::{Binary, Inst, MessageId, Op, Value};

use super::Emitter;
use crate::cpu::abi::Launch;
use crate::cpu::llvm::{Block, Operand, Ty, effect};

impl Emitter<'_> {
    pub(super) fn check(&mut self, inst: &Inst, message: MessageId) {
        let condition = inst.args[0];
        if let Some(bail) = self.version.bail.filter(|_| self.version.guesses.allows(inst)) {
            return self.unless_any_fails(condition, bail, self.mask.is_true());
        }
        let (failed, passed, entry_mask) = (self.w.block(), self.w.block(), self.mask);
        let survivors = self.w.variable(entry_mask.ty);
        self.w.set(survivors, entry_mask);
        self.unless_any_fails(condition, failed, false);
        self.w.jump(passed);

        self.w.start(failed);
        let holds = self.recompute(condition);
        let fails = self.w.not(holds);
        let failing = self.w.and(entry_mask, fails);
        // Only the lowest item's fault is ever shown.
        let lane = self.w.first_lane(failing);
        let values: Vec<_> = inst.args[1..].iter().map(|&arg| self.lane_of(arg, lane)).collect();
        self.report(inst, message, lane, &values);
        self.end_items(failing);
        if self.shape(condition) == Shape::Uniform {
            self.w.jump(self.resume());
            return self.w.start(passed);
        }
        self.mask = self.w.and(entry_mask, holds);
        self.w.set(survivors, self.mask);
        self.unless_empty(self.resume());
        self.w.fall_into(passed);
        self.mask = self.w.get(survivors);
    }

    /// Goes on if the condition holds in every active lane. If it `may_err`, it may also jump
    /// when it only could not tell cheaply.
    fn unless_any_fails(&mut self, condition: Value, failed: Block, may_err: bool) {
        if self.shape(condition) == Shape::Uniform {
            let holds = self.operand(condition);
            return self.w.expect(holds, failed);
        }
        let quick = match self.operations.get(&condition).copied() {
            Some((Op::Binary(Binary::And), both)) => {
                return both
                    .into_iter()
                    .for_each(|one| self.unless_any_fails(one, failed, may_err));
            }
            Some((Op::Compare(op), args)) => self.holds_everywhere(op, args),
            _ => None,
        };
        if let Some(quick) = quick.filter(|_| may_err) {
            return self.w.expect(quick, failed);
        }
        let (passed, slow) = (self.w.block(), self.w.block());
        let holds = match quick {
            Some(quick) => {
                self.w.branch_likely(quick, passed, slow);
                self.w.start(slow);
                self.recompute(condition)
            }
            None => self.vector(condition),
        };
        let fails = self.w.not(holds);
        let failing = self.w.and(self.mask, fails);
        let any = self.w.any(failing);
        let none = self.w.not(any);
        self.w.branch_likely(none, passed, failed);
        self.w.start(passed);
    }

    /// A condition's vector, computed here so that it costs nothing on the usual path.
    fn recompute(&mut self, condition: Value) -> Operand {
        match self.operations.get(&condition).copied() {
            _ if self.shape(condition) == Shape::Uniform => self.vector(condition),
            Some((op @ Op::Compare(_), args)) => self.by_lanes(op, &args, Ty::BOOL),
            Some((Op::Binary(Binary::And), both)) => {
                let [a, b] = both.map(|one| self.recompute(one));
                self.w.and(a, b)
            }
            _ => self.vector(condition),
        }
    }

    fn lane_of(&mut self, value: Value, lane: Operand) -> Operand {
        let operand = self.operand(value);
        self.w.extract(operand, lane)
    }

    pub(super) fn print(&mut self, inst: &Inst, message: MessageId) {
        self.each_lane(inst, |this, lane, values| {
            this.report(inst, message, lane, values);
            None
        });
    }

    fn report(&mut self, inst: &Inst, message: MessageId, lane: Operand, values: &[Operand]) {
        let (w, cx) = (&mut *self.w, self.cx);
        let words = w.stack(Ty::I64.times(values.len().max(1) as u32));
        for (index, &value) in values.iter().enumerate() {
            let (address, word) = (w.advance(words, 8 * index as i64), w.word_of(value));
            w.store(address, word);
        }
        let mut group = cx.group[2];
        for axis in [1, 0] {
            let count = cx.launch_field(w, offset_of!(Launch, group_count) + 8 * axis, Ty::I64);
            let before = w.op("mul", group, count);
            group = w.op("add", before, cx.group[axis]);
        }
        let local = w.op("add", self.first, lane);
        let reporter = cx.launch_field(w, offset_of!(Launch, report), Ty::PTR);
        let [message, location] =
            [message.0, inst.location.0].map(|id| Ty::I32.constant(id.into()));
        let worker = cx.worker;
        effect!(
            w,
            "call void {reporter:#}({worker}, {message}, {location}, {group}, {local}, {words}) cold"
        );
    }
}
