//! Checks, printing, atomics, locks and sub-group operations.

use isokern_ir::{
    Atomic, AtomicOp, Binary, Cast, Compare, ExitKind, FaultKind, Format, Layout, Message,
    MessageId, Op, Order, Piece, Region, Scope, Shown, Space, Type, Value,
};

use super::Generator;
use super::abilities::flushed_bits;
use crate::seeded::choices::Choose;

const MAX_TALLIES: u64 = 3;
const TALLY_CELLS: u64 = 4;

/// The start of the output, which begins as zeros: a lock, the word that it guards, and tallies.
pub(super) const RESERVED_BYTES: u64 = 16 + MAX_TALLIES * TALLY_CELLS * 8;

/// A few cells that all items update with one operation, whose order makes no difference.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    pub base: Value,
    op: AtomicOp,
    ty: Type,
    shared: bool,
}

const INTEGER_UPDATES: [AtomicOp; 8] = {
    use AtomicOp::*;
    [Add, And, Or, Xor, SMin, UMin, SMax, UMax]
};
const FLOAT_UPDATES: [AtomicOp; 3] = [AtomicOp::FAdd, AtomicOp::FMin, AtomicOp::FMax];

impl Generator {
    fn message(&mut self, fault: Option<FaultKind>, values: &[Value]) -> MessageId {
        let mut pieces = vec![Piece::Text(format!("message {}:", self.module.messages.len()))];
        for &value in values {
            let shown = match self.b.ty(value) {
                Type::Bool => Shown::Bool,
                ty if ty.is_float() => Shown::Float(ty),
                ty => self.pick(&[Shown::Unsigned(ty), Shown::Signed(ty)]),
            };
            pieces.extend([Piece::Text(" ".into()), Piece::Value(shown, Format::default())]);
        }
        pieces.extend(fault.is_none().then(|| Piece::Text("\n".into())));
        self.module.add_message(Message { fault, pieces })
    }

    fn reported_values(&mut self) -> Vec<Value> {
        let mut values = Vec::new();
        self.list(0, 3, |this| {
            let ty = this.any_type();
            values.push(this.expression(ty, false, 1));
        });
        values.truncate(isokern_ir::MAX_FAULT_VALUES);
        values
    }

    pub(super) fn require(&mut self, kind: FaultKind, test: Value, values: &[Value]) {
        let message = self.message(Some(kind), values);
        self.located(Op::Check(message), &[&[test], values].concat(), &[]);
    }

    /// A check that few items fail, or none in a kernel without faults.
    pub(super) fn check(&mut self) {
        if self.features.faults && self.one_in(2) {
            return self.check_near_end();
        }
        let uniform = self.one_in(6);
        let mut test = self.condition(uniform);
        let excuse = match self.features.faults {
            true => self.condition(uniform),
            false => {
                let zero = self.int(Type::I64, 0);
                self.b.compare(Compare::Ne, self.scope.input_bytes, zero)
            }
        };
        if !self.features.faults || self.below(3) != 0 {
            test = self.b.binary(Binary::Or, test, excuse);
        }
        let values = self.reported_values();
        let kind =
            self.pick(&[FaultKind::Assertion, FaultKind::DivisionByZero, FaultKind::Overflow]);
        self.require(kind, test, &values);
    }

    /// One or two comparisons of indices with limits that they may just reach.
    fn check_near_end(&mut self) {
        let ty = self.int_type();
        let [first, second] = [(); 2].map(|()| {
            let (index, limit) = (self.index(ty, false, 1), self.below(2 * self.item_count() + 64));
            let (limit, op) = (
                self.int(ty, limit),
                self.pick(&[Compare::ULt, Compare::ULe, Compare::SLt, Compare::Ne]),
            );
            self.b.compare(op, index, limit)
        });
        let test = if self.one_in(3) { self.b.binary(Binary::And, first, second) } else { first };
        let values = self.reported_values();
        self.require(FaultKind::OutOfBounds, test, &values);
    }

    /// Prints from few enough items that every device has room for the text.
    pub(super) fn print(&mut self) {
        let values = self.reported_values();
        let period = (self.item_count() * self.scope.laps / 64).max(1) | 1;
        let number = self.global_number();
        let (remainder, chosen) = (self.with(Binary::URem, number, period), self.below(period));
        let chosen = self.int(Type::I64, chosen % self.item_count());
        let prints = self.b.compare(Compare::Eq, remainder, chosen);
        self.b.open(&[]);
        let message = self.message(None, &values);
        self.located(Op::Print(message), &values, &[]);
        let arms = vec![self.b.close(ExitKind::Yield, &[]), Region::exiting(ExitKind::Yield, &[])];
        self.b.nest(Op::If, &[prints], arms, &[]);
    }

    pub(super) fn sub_group(&mut self) {
        let Some(team) = self.scope.team else { return };
        let mut members = team.members;
        if self.one_in(4) {
            // Two parts of the sub-group, which run the same instruction with different masks.
            let (bit, part) = self.pick(&[(16, 0xffff_0000), (1, 0xaaaa_aaaa), (4, 0xf0f0_f0f0)]);
            let number = self.local_number();
            let (bit, zero) = (self.with(Binary::And, number, bit), self.int(Type::I64, 0));
            let outside = self.b.compare(Compare::Eq, bit, zero);
            let [ones, zeros] = [part, !part].map(|mask| self.int(Type::I32, mask));
            let own = self.b.select(outside, zeros, ones);
            members = self.b.binary(Binary::And, members, own);
        }
        let result = match self.below(8) {
            0..=2 => {
                let uniform = self.one_in(6);
                let vote = self.condition(uniform);
                self.b.value(Op::Ballot, &[members, vote], Type::I32)
            }
            3 => return self.b.effect(Op::SubGroupBarrier, &[members]),
            way => {
                let ty = self.number_type();
                let value = self.expression(ty, false, 1);
                let lane = self.source_lane(way);
                self.b.value(Op::Shuffle, &[members, value, lane], ty)
            }
        };
        self.keep(result);
    }

    fn source_lane(&mut self, way: u64) -> Value {
        let lane = if way == 4 {
            self.position(40, false)
        } else {
            let number = self.local_number();
            let own = self.with(Binary::And, number, 31);
            let (op, distance) =
                (self.pick(&[Binary::Xor, Binary::Add, Binary::Sub]), 1 << self.below(5));
            self.with(op, own, distance)
        };
        self.b.cast(Cast::Truncate, lane, Type::I32)
    }

    fn atomic_type(&mut self) -> Type {
        let ty = Some(self.number_type()).filter(|ty| ty.bytes() >= 4).unwrap_or(Type::I32);
        self.abilities.atomic(ty)
    }

    pub(super) fn new_tally(&mut self, output: Value) {
        let count = self.scope.tallies.len() as u64;
        if count == MAX_TALLIES {
            return;
        }
        let ty = self.atomic_type();
        let op = self.pick(if ty.is_float() { &FLOAT_UPDATES } else { &INTEGER_UPDATES });
        let shared = self.features.barriers && self.one_in(2);
        let base = if shared {
            let layout = Layout { size: TALLY_CELLS * 8, align: 8 };
            self.b.value(Op::Shared(layout), &[], Type::Ptr)
        } else {
            let start = self.int(Type::I64, 16 + count * TALLY_CELLS * 8);
            self.b.offset(output, start)
        };
        let tally = Tally { base, op, ty, shared };
        self.scope.tallies.push(tally);
        if shared {
            let (number, zero) = (self.local_number(), self.int(Type::I64, 0));
            let first = self.b.compare(Compare::Eq, number, zero);
            self.b.open(&[]);
            for cell in 0..TALLY_CELLS {
                let start = if ty.is_float() { self.int(ty, 0) } else { self.edge(ty) };
                let cell = self.int(Type::I64, cell);
                let cell = self.tally_cell(&tally, cell);
                self.b.store(cell, start);
            }
            let arms =
                vec![self.b.close(ExitKind::Yield, &[]), Region::exiting(ExitKind::Yield, &[])];
            self.b.nest(Op::If, &[first], arms, &[]);
            self.b.effect(Op::Barrier, &[]);
        }
    }

    fn tally_cell(&mut self, tally: &Tally, cell: Value) -> Value {
        let bytes = self.with(Binary::Mul, cell, tally.ty.bytes());
        self.b.offset(tally.base, bytes)
    }

    pub(super) fn read_shared_tallies(&mut self) {
        for tally in self.scope.tallies.clone().iter().filter(|tally| tally.shared) {
            let number = self.local_number();
            let cell = self.with(Binary::URem, number, TALLY_CELLS);
            let cell = self.tally_cell(tally, cell);
            let value = self.b.load(cell, tally.ty);
            self.digest(value);
        }
    }

    /// An atomic operation with any order that it can have, and a scope that is wide enough.
    fn atomic_op(&mut self, op: AtomicOp, in_group: bool) -> Op {
        use Order::*;
        let order = self.pick(match op {
            AtomicOp::Load => &[Relaxed, Acquire, SeqCst][..],
            AtomicOp::Store => &[Relaxed, Release, SeqCst],
            _ => &[Relaxed, Relaxed, Acquire, Release, AcqRel, SeqCst],
        });
        let scopes = [Scope::Device, Scope::System, Scope::Group, Scope::Group];
        let scope = self.pick(&scopes[..if in_group && self.grouped { 4 } else { 2 }]);
        Op::Atomic(Atomic::new(op, order, scope))
    }

    pub(super) fn atomic(&mut self) {
        let mut tallies = self.scope.tallies.clone();
        tallies.retain(|tally| !(tally.shared && self.scope.reading));
        if tallies.is_empty() || self.one_in(8) {
            let order = self.pick(&[Order::AcqRel, Order::Acquire, Order::Release, Order::SeqCst]);
            let scope = self.pick(&[Scope::Device, Scope::System, Scope::Group, Scope::SubGroup]);
            let scope = if self.grouped { scope } else { Scope::Device };
            return self.b.effect(Op::Fence(order, scope), &[]);
        }
        let tally = self.pick(&tallies);
        let uniform = self.one_in(3);
        let operand = if tally.op == AtomicOp::FAdd {
            // Sums of zeros and ones are exact, and so the same in any order.
            let counts = self.condition(uniform);
            let count = self.b.cast(Cast::ZeroExtend, counts, Type::I32);
            self.b.cast(Cast::UnsignedToFloat, count, tally.ty)
        } else {
            self.expression(tally.ty, uniform, 2)
        };
        let cell = self.position(TALLY_CELLS, false);
        let (cell, op) = (self.tally_cell(&tally, cell), self.atomic_op(tally.op, tally.shared));
        self.b.value(op, &[cell, operand], tally.ty);
    }

    /// Something that reads memory as if another item might be writing it.
    pub(super) fn polling(&mut self) {
        if self.scope.laps <= 4 && self.one_in(3) && self.abilities.has_locks() {
            return self.add_under_contention();
        }
        let ty = self.atomic_type();
        let plane =
            self.writable(|plane| plane.space != Space::Private && plane.cell_bytes >= ty.bytes());
        let (place, operand) = (self.own_place(&plane, ty), self.expression(ty, false, 1));
        let operand = self.settled(operand);
        let op = match self.below(6) {
            0 => AtomicOp::Load,
            1 => AtomicOp::Store,
            2 => AtomicOp::Swap,
            3 if ty.is_int() => AtomicOp::CompareExchange,
            _ => self.pick(if ty.is_float() { &FLOAT_UPDATES } else { &INTEGER_UPDATES }),
        };
        let args = match op {
            AtomicOp::Load => vec![place],
            AtomicOp::CompareExchange => {
                let (held, matches) = (self.b.load(place, ty), self.condition(false));
                vec![place, self.b.select(matches, held, operand), operand]
            }
            _ => vec![place, operand],
        };
        let flushes = FLOAT_UPDATES.contains(&op) && self.abilities.flushes(ty);
        let flush_place = |this: &mut Self| {
            let held = this.b.load(place, ty);
            let bits = flushed_bits(&mut this.b, held);
            this.b.store(place, bits);
        };
        if flushes {
            flush_place(self);
        }
        let atomic = self.atomic_op(op, true);
        if op == AtomicOp::Store {
            return self.b.effect(atomic, &args);
        }
        let old = self.b.value(atomic, &args, ty);
        if flushes {
            flush_place(self);
        }
        self.keep(old);
        if FLOAT_UPDATES.contains(&op) {
            let result = self.b.load(place, ty);
            let result = self.settled(result);
            self.b.store(place, result);
        }
    }

    /// Adds to the word that all items share, under a spin lock in one of its two usual forms.
    fn add_under_contention(&mut self) {
        let amount = self.expression(Type::I64, false, 1);
        let (lock, label, inside_loop) = (self.scope.lock, self.b.new_label(), self.one_in(2));
        let atomic = |op, order| Op::Atomic(Atomic::new(op, order, Scope::Device));
        let [free, held] = [0, 1].map(|state| self.int(Type::I32, state));
        let critical_section = |this: &mut Self| {
            let past_lock = this.int(Type::I64, 8);
            let word = this.b.offset(lock, past_lock);
            let old = this.b.load(word, Type::I64);
            let new = this.b.binary(Binary::Add, old, amount);
            this.b.store(word, new);
            this.b.effect(atomic(AtomicOp::Store, Order::Release), &[lock, free]);
        };
        self.b.open(&[]);
        let was = match self.one_in(2) {
            true => self.b.value(atomic(AtomicOp::Swap, Order::Acquire), &[lock, held], Type::I32),
            false => {
                let exchange = atomic(AtomicOp::CompareExchange, Order::Acquire);
                self.b.value(exchange, &[lock, free, held], Type::I32)
            }
        };
        let taken = self.b.compare(Compare::Eq, was, free);
        self.b.open(&[]);
        if inside_loop {
            critical_section(self);
        }
        let arms =
            vec![self.b.close(ExitKind::Break(label), &[]), Region::exiting(ExitKind::Yield, &[])];
        self.b.nest(Op::If, &[taken], arms, &[]);
        let body = self.b.close(ExitKind::Continue(label), &[]);
        self.b.nest(Op::Loop(label), &[], vec![body], &[]);
        if !inside_loop {
            critical_section(self);
        }
    }
}
