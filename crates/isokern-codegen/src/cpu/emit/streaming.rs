//! Help for buffers that do not fit in the caches.

use std::mem::offset_of;

use isokern_ir::{Inst, Op};

use super::{Emitter, Rows, Val};
use crate::cpu::abi::Launch;
use crate::cpu::buffers::LINE;
use crate::cpu::llvm::{Operand, Ty, Writer, effect};

/// How far ahead a tile is fetched, a run of whole vectors, and a scalar walk through a buffer.
const STEPS_AHEAD: i64 = 2;
const RUN_BYTES_AHEAD: i64 = 8192;
const WALK_BYTES_AHEAD: i64 = 1024;
/// Results of this many bytes would leave the cache before anything could read them there.
const STREAMED_BYTES: i64 = 32 << 20;

impl Emitter<'_> {
    /// The rows of a contiguous access to a buffer that the fast version makes once a vector.
    fn streamed_rows(&mut self, inst: &Inst, ty: Ty) -> Option<Rows> {
        let in_buffer = self.cx.buffers.holds(inst.args[0]);
        let Val::Linear(rows) = self.get(inst.args[0]) else { return None };
        (in_buffer && self.version.bail.is_some() && !self.in_loop() && rows.stride == ty.bytes())
            .then_some(rows)
    }

    fn groups_are_rows(&self) -> bool {
        self.cx.group_size.iter().filter(|&&size| size > 1).count() == 1
    }

    /// The processor foresees steady runs of addresses, but neither the short rows of a tile nor
    /// bursts between barriers. So suppose that an access keeps moving by its last step, from
    /// group to group or from one round of barriers to the next. A steady run gains from help only
    /// where it is the one input: several keep memory busy by themselves.
    pub(super) fn prefetch(&mut self, inst: &Inst, ty: Ty) -> Option<()> {
        let rows = self.streamed_rows(inst, ty)?;
        if self.groups_are_rows() && self.cx.segments.len() == 1 {
            if matches!(inst.op, Op::Load { .. }) && self.cx.buffers.leads_only_input(inst.args[0])
            {
                self.prefetch_rows(&rows, Ty::I64.constant(RUN_BYTES_AHEAD));
            }
            return Some(());
        }
        let width = self.width();
        let vectors = self.cx.group_size.iter().product::<u32>() / width;
        let w = &mut *self.w;
        let history = w.stack(Ty::I64.times(vectors));
        let vector = w.op_by("udiv", self.first, width.into());
        let skipped = w.op_by("mul", vector, 8);
        let slot = w.offset(history, skipped);
        let (before, now) = (w.load(slot, Ty::I64), w.bits_of(rows.firsts[0]));
        w.store(slot, now);
        let step = w.op("sub", now, before);
        let distance = w.op_by("mul", step, STEPS_AHEAD);
        self.prefetch_rows(&rows, distance);
        Some(())
    }

    fn prefetch_rows(&mut self, rows: &Rows, distance: Operand) {
        let (w, columns) = (&mut *self.w, self.version.lanes.columns);
        for &first in &rows.firsts {
            let next = w.offset(first, distance);
            for skip in (0..i64::from(columns) * rows.stride).step_by(LINE as usize) {
                let line = w.advance(next, skip);
                prefetch(w, line, Cache::Second);
            }
        }
    }

    /// A scalar loop that also loads from scattered places leaves the processor too busy to fetch
    /// ahead for the buffers that it walks through.
    pub(super) fn prefetch_walk(&mut self, inst: &Inst, address: Operand) {
        if self.width() == 1 && self.cx.buffers.walks_beside_gather(inst.args[0]) {
            let ahead = self.w.advance(address, WALK_BYTES_AHEAD);
            prefetch(self.w, ahead, Cache::First);
        }
    }

    /// In a large launch, writes whole lines of a result without first reading them into the
    /// cache.
    pub(super) fn store_past_caches(&mut self, inst: &Inst) -> Option<()> {
        let rows = self.streamed_rows(inst, self.ty(inst.args[1]))?;
        let columns = self.version.lanes.columns;
        let whole_lines = self.mask.is_true() && i64::from(columns) * rows.stride >= LINE;
        if !whole_lines || !self.cx.buffers.is_only_written(inst.args[0]) {
            return None;
        }
        let values = self.vector(inst.args[1]);
        let w = &mut *self.w;
        let [x, y, z] = [0, 8, 16]
            .map(|axis| self.cx.launch_field(w, offset_of!(Launch, items) + axis, Ty::I64));
        let plane = w.op("mul", x, y);
        let items = w.op("mul", plane, z);
        let large = w.icmp("uge", items, Ty::I64.constant(STREAMED_BYTES / rows.stride));
        let (mut streams, mut stores) = (large, Vec::new());
        for (row, &address) in (0..).zip(&rows.firsts) {
            let bits = w.bits_of(address);
            let misalignment = w.op_by("and", bits, LINE - 1);
            let aligned = w.icmp("eq", misalignment, Ty::I64.constant(0));
            streams = w.and(streams, aligned);
            stores.push((address, w.part(values, row, columns)));
        }
        let [past, through, end] = [(); 3].map(|()| w.block());
        w.branch(streams, past, through);
        w.start(past);
        for (address, row) in &stores {
            effect!(w, "store {row}, {address}, align {LINE}, !nontemporal !{{i32 1}}");
        }
        // Or else LLVM merges the two ways.
        w.intrinsic("sideeffect", &[], None, &[]);
        w.jump(end);
        w.start(through);
        if !self.groups_are_rows() {
            self.prefetch(inst, self.ty(inst.args[1]));
        }
        stores.into_iter().for_each(|(address, row)| self.w.store(address, row));
        self.w.fall_into(end);
        Some(())
    }
}

/// As LLVM numbers them.
enum Cache {
    First = 3,
    Second = 2,
}

fn prefetch(w: &mut Writer, address: Operand, into: Cache) {
    let [read, locality, data] = [0, into as i64, 1].map(|number| Ty::I32.constant(number));
    w.intrinsic("prefetch", &[Ty::PTR], None, &[address, read, locality, data]);
}
