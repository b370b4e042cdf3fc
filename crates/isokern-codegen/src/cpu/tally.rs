//! Atomic updates that a thread may gather, and make later with one lock for each address.
//!
//! A kernel qualifies where nothing in it can tell when such an update happens: it is relaxed, its
//! result is unused, and its buffer is touched by nothing but updates of the same commutative kind.
//! Histograms and counters are like that. The thread keeps a small table, direct-mapped by address.

use isokern_ir::analysis::{self, Allocation};
use isokern_ir::{Atomic, Function, Inst, Layout, Op, Order, Scope, Type, Value};
use rustc_hash::FxHashSet;

use super::emit::locked;
use super::llvm::{Operand, Ty, Writer};
use super::scratch::Scratch;

const SLOTS: i64 = 1024;
const COLUMN_BYTES: i64 = 8 * SLOTS;

/// The table for one buffer. Its entries, each an address and a value, are in the order of their first use.
/// A slot names an entry, and counts only if that entry belongs to it, so nothing needs clearing.
pub struct Tally {
    kind: Update,
    /// The results of the instructions that use it.
    results: FxHashSet<Value>,
    /// In the scratch memory.
    offset: i64,
}

#[derive(Clone, Copy, PartialEq)]
struct Update {
    atomic: Atomic,
    ty: Type,
    /// One of those that its pointer may be in.
    buffer: Allocation,
}

/// Entries are named by their offset in a column.
struct Columns {
    slots: Operand,
    addresses: Operand,
    values: Operand,
    /// Holds the name of the next entry.
    end: Operand,
}

impl Tally {
    /// The function's arguments do not overlap, and none of its loops waits.
    pub fn find_all(function: &Function, scratch: &mut Scratch) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for (kind, result) in unobserved_updates(function) {
            match all.iter_mut().find(|tally| tally.kind == kind) {
                Some(tally) => _ = tally.results.insert(result),
                None => {
                    let layout = Layout { size: 3 * COLUMN_BYTES as u64 + 8, align: 64 };
                    let offset = scratch.reserve(layout) as i64;
                    all.push(Self { kind, results: [result].into_iter().collect(), offset });
                }
            }
        }
        all
    }

    pub fn takes(&self, inst: &Inst) -> bool {
        inst.results.first().is_some_and(|result| self.results.contains(result))
    }

    fn columns(&self, w: &mut Writer, scratch: Operand) -> Columns {
        let [slots, addresses, values, end] =
            [0, 1, 2, 3].map(|part| w.advance(scratch, self.offset + part * COLUMN_BYTES));
        Columns { slots, addresses, values, end }
    }

    fn slot_of(&self, w: &mut Writer, address: Operand) -> Operand {
        let bits = w.bits_of(address);
        let spread = w.op_by("mul", bits, 8 / self.kind.ty.bytes() as i64);
        w.op_by("and", spread, COLUMN_BYTES - 8)
    }

    pub fn begin(&self, w: &mut Writer, scratch: Operand) {
        let end = self.columns(w, scratch).end;
        w.store(end, Ty::I64.constant(0));
    }

    pub fn update(&self, w: &mut Writer, scratch: Operand, address: Operand, value: Operand) {
        let (columns, slot) = (self.columns(w, scratch), self.slot_of(w, address));
        let [other, fresh, done] = [(); 3].map(|()| w.block());
        let slot_at = w.offset(columns.slots, slot);
        let (entry, end) = (w.load(slot_at, Ty::I64), w.load(columns.end, Ty::I64));
        // What an earlier kernel left there may be anything.
        let entry = w.op_by("and", entry, COLUMN_BYTES - 8);
        let exists = w.icmp("ult", entry, end);
        w.unless_jump(exists, fresh);
        let [owner_at, value_at] = columns.entry(w, entry);
        let (owner, gathered) = (w.load(owner_at, Ty::PTR), w.load(value_at, value.ty));
        let is_same = w.icmp("eq", owner, address);
        w.unless_jump(is_same, other);
        let combiner = self.kind.atomic.op.combiner().expect("only such updates are gathered");
        let combined = w.binary(combiner, gathered, value);
        w.store(value_at, combined);
        w.jump(done);

        w.start(other);
        let owners_slot = self.slot_of(w, owner);
        let is_rival = w.icmp("eq", owners_slot, slot);
        w.unless_jump(is_rival, fresh);
        locked(w, self.kind.atomic, value.ty, &[owner, gathered]);
        w.store(owner_at, address);
        w.store(value_at, value);
        w.jump(done);

        w.start(fresh);
        let ([owner_at, value_at], next) = (columns.entry(w, end), w.plus(end, 8));
        w.store(owner_at, address);
        w.store(value_at, value);
        w.store(slot_at, end);
        w.store(columns.end, next);
        w.fall_into(done);
    }

    pub fn flush(&self, w: &mut Writer, scratch: Operand) {
        let (columns, ty) = (self.columns(w, scratch), self.kind.ty.into());
        let [next, done] = [(); 2].map(|()| w.block());
        w.fall_into(next);
        let end = w.load(columns.end, Ty::I64);
        let has_more = w.icmp("ne", end, Ty::I64.constant(0));
        w.unless_jump(has_more, done);
        let last = w.plus(end, -8);
        let [owner_at, value_at] = columns.entry(w, last);
        let update = [w.load(owner_at, Ty::PTR), w.load(value_at, ty)];
        locked(w, self.kind.atomic, ty, &update);
        w.store(columns.end, last);
        w.jump(next);
        w.start(done);
    }
}

impl Columns {
    /// Where its address and its value are.
    fn entry(&self, w: &mut Writer, entry: Operand) -> [Operand; 2] {
        [self.addresses, self.values].map(|column| w.offset(column, entry))
    }
}

/// Each one with its result.
fn unobserved_updates(function: &Function) -> Vec<(Update, Value)> {
    let mut used = FxHashSet::default();
    let mut accesses = Vec::new();
    let mut orders = false;
    function.body.for_each_use(&mut |value| _ = used.insert(value));
    function.body.walk(&mut |inst| match inst.op {
        Op::Atomic(atomic) => {
            orders |= atomic.order != Order::Relaxed;
            let gathers = atomic.scope == Scope::Device
                && atomic.op.combiner().is_some_and(|combiner| !combiner.is_float())
                && !used.contains(&inst.results[0]);
            accesses.push((inst.args[0], gathers.then(|| (atomic, inst.results[0]))));
        }
        Op::Load { volatile } | Op::Store { volatile } => {
            orders |= volatile;
            accesses.push((inst.args[0], None));
        }
        op => orders |= matches!(op, Op::Fence(..)),
    });
    if orders || accesses.iter().all(|(_, update)| update.is_none()) {
        return Vec::new();
    }

    // For each allocation, the one kind of update that touches it, if there is just one.
    let origins = analysis::origins(function);
    let mut kinds: Vec<(Allocation, Option<_>)> = Vec::new();
    for &(pointer, update) in &accesses {
        let Some(allocations) = origins.allocations(pointer) else { return Vec::new() };
        let kind = update.map(|(atomic, result)| (atomic.op, function.ty(result)));
        for &allocation in allocations {
            match kinds.iter_mut().find(|known| known.0 == allocation) {
                Some((_, known)) => *known = kind.filter(|&kind| Some(kind) == *known),
                None => kinds.push((allocation, kind)),
            }
        }
    }
    let qualifies = |allocation: &Allocation| {
        matches!(allocation, Allocation::Parameter(_))
            && kinds.iter().any(|(known, kind)| known == allocation && kind.is_some())
    };
    let unobserved = |(pointer, update): (Value, Option<(Atomic, Value)>)| {
        let ((atomic, result), buffers) = update.zip(origins.allocations(pointer))?;
        let kind = Update { atomic, ty: function.ty(result), buffer: *buffers.first()? };
        buffers.iter().all(qualifies).then_some((kind, result))
    };
    accesses.into_iter().filter_map(unobserved).collect()
}
