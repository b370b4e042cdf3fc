//! Returning from the middle of a resumable item, and coming back.

use std::mem::offset_of;

use isokern_ir::{Inst, Label, Op, Region, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Emitter, Val};
use crate::cpu::abi::{Frame, Pause};
use crate::cpu::llvm::{Block, Operand, Ty, effect};
use crate::cpu::plan::Resumable;

pub struct Pauses<'a> {
    pub plan: &'a Resumable,
    /// The address of the item's frame. The kept values follow it, a word each.
    pub frame: Operand,
}

pub struct Resumption {
    frame: Operand,
    kept: FxHashMap<Value, usize>,
    yielding: FxHashSet<Label>,
    /// Where the item goes on in each state but the first.
    states: Vec<Block>,
}

impl Emitter<'_> {
    pub(super) fn resumable(&mut self, body: &Region, pauses: &Pauses<'_>) {
        let Pauses { plan, frame } = *pauses;
        plan.prologue.iter().for_each(|inst| self.inst(inst));
        let kept = plan.kept.iter().copied().zip((size_of::<Frame>()..).step_by(8)).collect();
        let yielding = plan.yielding.clone();
        self.resumption = Some(Resumption { frame, kept, yielding, states: Vec::new() });

        let (dispatch, start) = (self.w.block(), self.w.block());
        self.w.jump(dispatch);
        self.w.start(start);
        self.region(body);
        self.w.start(dispatch);
        let state = self.field(offset_of!(Frame, state));
        let state = self.w.load(state, Ty::I64);
        let states = self.resumption.iter().flat_map(|resumption| &resumption.states);
        let cases: String =
            (1..).zip(states).map(|(n, block)| format!(" i64 {n}, {block}")).collect();
        effect!(self.w, "switch {state}, {start} [{cases} ]");
    }

    fn resumption(&mut self) -> &mut Resumption {
        self.resumption.as_mut().expect("the item is resumable")
    }

    fn field(&mut self, offset: usize) -> Operand {
        let frame = self.resumption().frame;
        self.w.advance(frame, offset as i64)
    }

    pub(super) fn kept_address(&mut self, value: Value) -> Option<Operand> {
        let offset = *self.resumption.as_ref()?.kept.get(&value)?;
        Some(self.field(offset))
    }

    pub(super) fn before_repeating(&mut self, label: Label) {
        if self.resumption.as_ref().is_some_and(|resumption| resumption.yielding.contains(&label)) {
            self.pause(Pause::Yielded);
        }
    }

    /// A barrier or a sub-group operation, which the runtime carries out.
    pub(super) fn meet(&mut self, inst: &Inst) {
        let fields =
            [offset_of!(Frame, members), offset_of!(Frame, value), offset_of!(Frame, lane)];
        for (&arg, offset) in inst.args.iter().zip(fields) {
            let (address, scalar) = (self.field(offset), self.operand(arg));
            let word = self.w.word_of(scalar);
            self.w.store(address, word);
        }
        self.pause(match inst.op {
            Op::Barrier => Pause::Barrier,
            Op::SubGroupBarrier => Pause::SubGroupBarrier,
            Op::Ballot => Pause::Ballot,
            _ => Pause::Shuffle,
        });
        if let [result] = inst.results[..] {
            let address = self.field(offset_of!(Frame, result));
            let word = self.w.load(address, Ty::I64);
            let scalar = self.w.low_bits_as(word, self.ty(result));
            self.define(result, Val::Uniform(scalar));
        }
    }

    fn pause(&mut self, reason: Pause) {
        let (block, address) = (self.w.block(), self.field(offset_of!(Frame, state)));
        self.resumption().states.push(block);
        let state = Ty::I64.constant(self.resumption().states.len() as i64);
        self.w.store(address, state);
        effect!(self.w, "ret i32 {}", reason as u32);
        self.w.start(block);
    }
}
