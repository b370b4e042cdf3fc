//! Atomics, fences and volatile accesses, which each lane does by itself.
//!
//! One thread runs a whole group, so within a group they need no lock and no ordering.

use isokern_ir::analysis::uniformity::Shape;
use isokern_ir::{Atomic, AtomicOp, Binary, Inst, Op, Order, Scope, Value};

use super::Emitter;
use crate::cpu::llvm::{Block, Operand, Ty, Writer, effect, value};

impl Emitter<'_> {
    /// Runs scalar code for each active lane in turn, on that lane's number and operands.
    pub(super) fn each_lane(
        &mut self,
        inst: &Inst,
        body: impl Fn(&mut Self, Operand, &[Operand]) -> Option<Operand>,
    ) {
        let args = inst.args.iter().map(|&arg| self.operand(arg)).collect();
        self.each_lane_of(inst, args, body);
    }

    /// The same, with other operands in place of the instruction's.
    fn each_lane_of(
        &mut self,
        inst: &Inst,
        args: Vec<Operand>,
        body: impl Fn(&mut Self, Operand, &[Operand]) -> Option<Operand>,
    ) {
        let result = inst.results.first().copied().filter(|&result| self.cx.table.is_used(result));
        if self.width() == 1 {
            let scalar = body(self, Ty::I64.constant(0), &args);
            return result.into_iter().zip(scalar).for_each(|(to, new)| self.define_as(to, new));
        }
        let zeros = result.map(|result| self.ty(result).times(self.width()).constant(0));
        let results = zeros.map(|zeros| self.w.spill(zeros));
        let args: Vec<_> = args.into_iter().map(|arg| self.w.spill(arg)).collect();
        let run = |this: &mut Self, lane| {
            let scalars: Vec<_> = args.iter().map(|arg| arg.get(this.w, lane)).collect();
            if let (Some(scalar), Some(results)) = (body(this, lane, &scalars), &results) {
                results.set(this.w, lane, scalar);
            }
        };

        // What is left to do: the next lane if all are active, and otherwise a bit for each.
        let (pending, next, end) = (self.w.variable(Ty::I64), self.w.block(), self.w.block());
        let (full, bits) = (self.mask.is_true(), self.w.mask_bits(self.mask));
        let bits = self.w.word_of(bits);
        self.w.set(pending, if full { Ty::I64.constant(0) } else { bits });
        self.w.fall_into(next);
        let now = self.w.get(pending);
        let (rest, finished) = if full {
            let unrolled = i64::from(self.width()).min(4);
            for step in 0..unrolled {
                let lane = self.w.plus(now, step);
                run(self, lane);
            }
            (self.w.plus(now, unrolled), self.width().into())
        } else {
            let lane = self.w.call("cttz", &[now, Ty::BOOL.constant(1)]);
            run(self, lane);
            let below = self.w.plus(now, -1);
            (self.w.op("and", now, below), 0)
        };
        self.w.set(pending, rest);
        let more = self.w.icmp("ne", rest, Ty::I64.constant(finished));
        self.w.branch(more, next, end);

        self.w.start(end);
        if let Some((result, results)) = result.zip(results) {
            let vector = results.whole(self.w);
            self.define_as(result, vector);
        }
    }

    pub(super) fn volatile(&mut self, inst: &Inst) {
        self.each_lane(inst, |this, _, args| match (inst.op, args) {
            (Op::Store { .. }, [address, value]) => {
                effect!(this.w, "store volatile {value}, {address}, align {}", value.ty.bytes());
                None
            }
            _ => {
                let ty = this.ty(inst.results[0]);
                Some(value!(this.w, ty, "load volatile {ty}, {}, align {}", args[0], ty.bytes()))
            }
        });
    }

    pub(super) fn atomic(&mut self, inst: &Inst, atomic: Atomic) {
        let ty = self.ty(*inst.results.first().unwrap_or_else(|| &inst.args[1]));
        let together = self.width() > 1 && self.shape(inst.args[0]) == Shape::Uniform;
        match atomic.op.combiner() {
            _ if atomic.scope <= Scope::Group => self.within_group(inst, atomic.op, ty),
            Some(combiner) if together => self.combined(inst, atomic, combiner, ty),
            _ => self.each_lane(inst, |this, _, args| this.shared(inst, atomic, ty, args)),
        }
    }

    fn within_group(&mut self, inst: &Inst, op: AtomicOp, ty: Ty) {
        let Some(offsets) = self.short_offsets(inst.args[0]) else {
            return self.each_lane(inst, |this, _, args| unshared(this.w, op, ty, args));
        };
        let values = inst.args[1..].iter().map(|&arg| self.operand(arg));
        let args = std::iter::once(offsets).chain(values).collect();
        self.each_lane_of(inst, args, |this, _, args| {
            let address = this.w.offset(this.cx.scratch, args[0]);
            unshared(this.w, op, ty, &[&[address], &args[1..]].concat())
        });
    }

    /// Scattered places in shared memory as 32-bit offsets into the scratch memory, which are less work
    /// than whole addresses. Either part of an address may be huge, where the other cancels it.
    fn short_offsets(&mut self, address: Value) -> Option<Operand> {
        let &(Op::Offset, [base, bytes]) = self.operations.get(&address)? else { return None };
        let suits = self.cx.buffers.is_in_shared_memory(address)
            && [self.shape(base), self.shape(bytes)] == [Shape::Uniform, Shape::Varying];
        suits.then(|| {
            let (base, bytes) = (self.operand(base), self.vector(bytes));
            let w = &mut *self.w;
            let [base, scratch] = [base, self.cx.scratch].map(|pointer| w.bits_of(pointer));
            let start = w.op("sub", base, scratch);
            let [start, bytes] = [start, bytes].map(|it| w.convert("trunc", it, it.ty.of_ints(32)));
            let start = w.splat(start, bytes.ty.lanes);
            w.op("add", start, bytes)
        })
    }

    /// An atomic that other threads see: at once, or later if it can be gathered with others.
    fn shared(&mut self, inst: &Inst, atomic: Atomic, ty: Ty, args: &[Operand]) -> Option<Operand> {
        let Some(tally) = self.cx.tallies.iter().find(|tally| tally.takes(inst)) else {
            return locked(self.w, atomic, ty, args);
        };
        tally.update(self.w, self.cx.scratch, args[0], args[1]);
        None
    }

    /// Lanes that update one place take their turns on a copy, and pay for one lock.
    fn combined(&mut self, inst: &Inst, atomic: Atomic, combiner: Binary, ty: Ty) {
        let (address, copy) = (self.operand(inst.args[0]), self.w.stack(ty));
        let take_turns = |this: &mut Self, start| {
            this.w.store(copy, start);
            this.each_lane(inst, |this, _, args| unshared(this.w, atomic.op, ty, &[copy, args[1]]));
            this.w.load(copy, ty)
        };
        if combiner.is_float() {
            // Rounding depends on the order, so the turns begin from the true value.
            let update = FloatUpdate::begin(self.w, address, ty);
            let new = take_turns(self, update.old);
            return update.finish(self.w, atomic.order, new);
        }
        let least = 1 << (ty.bits() - 1);
        let identity = match combiner {
            Binary::And | Binary::UMin => -1,
            Binary::SMin => !least,
            Binary::SMax => least,
            _ => 0,
        };
        let total = take_turns(self, ty.constant(identity));
        let old = self.shared(inst, atomic, ty, &[address, total]);
        if let Some(old) = old.filter(|_| self.cx.table.is_used(inst.results[0])) {
            let (old, earlier) = (self.w.splat(old, self.width()), self.vector(inst.results[0]));
            let seen = self.w.binary(combiner, old, earlier);
            self.define_as(inst.results[0], seen);
        }
    }

    pub(super) fn fence(&mut self, order: Order, scope: Scope) {
        if scope > Scope::Group {
            effect!(self.w, "fence {}", ordering(order));
        }
    }
}

fn ordering(order: Order) -> &'static str {
    match order {
        Order::Relaxed => "monotonic",
        Order::Acquire => "acquire",
        Order::Release => "release",
        Order::AcqRel => "acq_rel",
        Order::SeqCst => "seq_cst",
    }
}

fn unshared(w: &mut Writer, op: AtomicOp, ty: Ty, args: &[Operand]) -> Option<Operand> {
    let old = w.load(args[0], ty);
    let new = match (op, op.combiner()) {
        (AtomicOp::Load, _) => return Some(old),
        (AtomicOp::CompareExchange, _) => {
            let matches = w.icmp("eq", old, args[1]);
            w.select(matches, args[2], old)
        }
        (_, Some(combiner)) => w.binary(combiner, old, args[1]),
        (_, None) => args[1],
    };
    w.store(args[0], new);
    (op != AtomicOp::Store).then_some(old)
}

pub fn locked(w: &mut Writer, atomic: Atomic, ty: Ty, args: &[Operand]) -> Option<Operand> {
    let (address, order, align) = (args[0], ordering(atomic.order), ty.bytes());
    let name = match atomic.op {
        AtomicOp::Load => {
            return Some(value!(w, ty, "load atomic {ty}, {address} {order}, align {align}"));
        }
        AtomicOp::Store => {
            effect!(w, "store atomic {}, {address} {order}, align {align}", args[1]);
            return None;
        }
        AtomicOp::CompareExchange => return Some(exchange(w, atomic.order, args)),
        AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax => {
            let update = FloatUpdate::begin(w, address, ty);
            let new = w.binary(atomic.op.combiner()?, update.old, args[1]);
            update.finish(w, atomic.order, new);
            return Some(update.old);
        }
        AtomicOp::Swap => "xchg",
        AtomicOp::Add => "add",
        AtomicOp::And => "and",
        AtomicOp::Or => "or",
        AtomicOp::Xor => "xor",
        AtomicOp::SMin => "min",
        AtomicOp::UMin => "umin",
        AtomicOp::SMax => "max",
        AtomicOp::UMax => "umax",
    };
    Some(value!(w, ty, "atomicrmw {name} {address}, {} {order}, align {align}", args[1]))
}

/// Gives the old value.
fn exchange(w: &mut Writer, order: Order, args: &[Operand]) -> Operand {
    let failure = match order {
        Order::Release => Order::Relaxed,
        Order::AcqRel => Order::Acquire,
        order => order,
    };
    let [success, failure] = [order, failure].map(ordering);
    let (address, expected, new, ty) = (args[0], args[1], args[2], args[1].ty);
    let pair = value!(w, ty, "cmpxchg {address}, {expected}, {new} {success} {failure}");
    value!(w, ty, "extractvalue {{ {ty}, i1 }} {pair:#}, 0")
}

/// A compare-exchange loop. What is written between its two halves is repeated until it succeeds.
#[derive(Clone, Copy)]
struct FloatUpdate {
    address: Operand,
    old: Operand,
    retry: Block,
}

impl FloatUpdate {
    fn begin(w: &mut Writer, address: Operand, ty: Ty) -> Self {
        let retry = w.block();
        w.fall_into(retry);
        let old = value!(w, ty, "load atomic {ty}, {address} monotonic, align {}", ty.bytes());
        Self { address, old, retry }
    }

    fn finish(self, w: &mut Writer, order: Order, new: Operand) {
        let [expected, new] = [self.old, new].map(|float| w.bits_of(float));
        let found = exchange(w, order, &[self.address, expected, new]);
        let stored = w.icmp("eq", found, expected);
        w.expect(stored, self.retry);
    }
}
