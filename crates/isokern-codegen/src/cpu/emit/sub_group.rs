//! Sub-group operations, where the lanes are exactly one sub-group.

use isokern_ir::{Inst, SUB_GROUP_SIZE};

use super::Emitter;
use crate::cpu::llvm::{Operand, Ty, Writer};

impl Emitter<'_> {
    /// The active members among the lanes of `chosen`, as bits.
    fn members_among(&mut self, inst: &Inst, chosen: Operand) -> Operand {
        let members = self.operand(inst.args[0]);
        let bits = self.w.mask_bits(chosen);
        let bits = self.w.splat(bits, members.ty.lanes);
        self.w.and(bits, members)
    }

    pub(super) fn ballot(&mut self, inst: &Inst) {
        let votes = self.vector(inst.args[1]);
        let votes = self.w.and(self.mask, votes);
        let ballot = self.members_among(inst, votes);
        self.define_as(inst.results[0], ballot);
    }

    pub(super) fn shuffle(&mut self, inst: &Inst) {
        let (table, values) = (self.cx.table, self.vector(inst.args[1]));
        // Most shuffles are by a fixed distance or mask, which takes one instruction a register.
        let pattern = table.ids.as_ref().and_then(|ids| ids.by_lane(inst.args[2], SUB_GROUP_SIZE));
        let fixed = pattern.map(|sources| {
            let source = |(own, source): (u32, u64)| {
                if source < SUB_GROUP_SIZE.into() { source as u32 } else { own }
            };
            self.w.shuffle([values; 2], (0..).zip(sources).map(source))
        });
        let has_all = self.mask.is_true() && table.constant(inst.args[0]) == Some(u32::MAX.into());
        if let Some(moved) = fixed.filter(|_| has_all) {
            return self.define_as(inst.results[0], moved);
        }
        let (present, lanes) = (self.members_among(inst, self.mask), self.operand(inst.args[2]));
        let w = &mut *self.w;
        let width = lanes.ty.lanes.max(present.ty.lanes);
        let [present, lanes] = [present, lanes].map(|operand| w.splat(operand, width));
        let source = w.op_by("and", lanes, i64::from(SUB_GROUP_SIZE) - 1);
        let in_range = w.icmp("eq", source, lanes);
        let bit = w.op("lshr", present, source);
        let is_present = w.convert("trunc", bit, in_range.ty);
        let found = w.and(in_range, is_present);
        let moved = fixed.unwrap_or_else(|| permute(w, values, source));
        let result = w.select(found, moved, values);
        self.define_as(inst.results[0], result);
    }
}

/// The value in lane `source`, which is in range, for each lane.
fn permute(w: &mut Writer, values: Operand, source: Operand) -> Operand {
    if source.ty.lanes == 1 {
        let value = w.extract(values, source);
        return w.splat(value, SUB_GROUP_SIZE);
    }
    if w.target.has_mask_registers() && values.ty.bits() == 32 {
        let bits = w.bits_of(values);
        let [low, high] = [0, 1].map(|half| w.part(bits, half, 16));
        let halves = [0, 1].map(|half| {
            let source = w.part(source, half, 16);
            w.intrinsic("x86.avx512.vpermi2var.d.512", &[], Some(low.ty), &[low, source, high])
        });
        let moved = w.concat(&halves);
        return w.convert("bitcast", moved, values.ty);
    }
    let values = w.spill(values);
    let lane = |lane: u32| {
        let source = w.extract(source, Ty::I32.constant(lane.into()));
        let source = w.word_of(source);
        values.get(w, source)
    };
    let scalars: Vec<_> = (0..SUB_GROUP_SIZE).map(lane).collect();
    w.gather_scalars(&scalars)
}
