//! Keeps private memory in values. Front ends may put every variable in memory, so all else
//! depends on this.
//!
//! A slot that a branch, block or loop writes becomes one of its results, and for a loop also a
//! parameter. Dead code removal drops those that nothing reads.

mod plan;

use rustc_hash::FxHashMap;

use super::Context;
use super::edit::Editor;
use crate::analysis::{Definitions, Range, ranges};
use crate::{Binary, Cast, Compare, ExitKind, Function, Inst, Label, Op, Region, Type, Value};
use plan::{Place, Plan};

/// Promotes memory that is accessed only at constant offsets.
pub(super) fn promote(function: &mut Function, context: &mut Context) {
    if has_private_memory(function) {
        let definitions = Definitions::of(function);
        let range = |value| definitions.constant(value).map_or(Range::full(Type::I64), Range::from);
        carry_out(Plan::new(function, 0, range), function, context);
    }
}

/// Also promotes small arrays with run-time indices, whose accesses become selects.
pub(super) fn promote_indexed(function: &mut Function, context: &mut Context) {
    if has_private_memory(function) {
        let ranges = ranges(function, context.specialization);
        let plan = Plan::new(function, context.tuning.select_elements, |value| ranges.of(value));
        carry_out(plan, function, context);
    }
}

fn has_private_memory(function: &Function) -> bool {
    function.body.contains(&|op| matches!(op, Op::Private(_)))
}

fn carry_out(plan: Plan, function: &mut Function, context: &mut Context) {
    if !plan.allocations.is_empty() {
        let (editor, mut body) = Editor::start(function);
        let (contents, bytes, carried) = Default::default();
        Promoter { editor, plan, contents, bytes, carried }.region(&mut body, &[]);
        function.body = body;
        context.changed = true;
    }
}

/// An allocation and an offset.
type Slot = (Value, u64);

struct Promoter<'a> {
    editor: Editor<'a>,
    plan: Plan,
    /// What each slot holds at this point. Those declared later are absent.
    contents: FxHashMap<Slot, Value>,
    /// The offset of each pointer, as a value.
    bytes: FxHashMap<Value, Value>,
    /// The slots that exits to each label pass.
    carried: FxHashMap<Label, Vec<Slot>>,
}

impl Promoter<'_> {
    fn region(&mut self, region: &mut Region, yielded: &[Slot]) {
        let Region { params, insts, mut exit } = region.take();
        self.editor.open(&[]);
        for mut inst in insts {
            self.editor.update(&mut inst.args);
            self.editor.location = inst.location;
            let place = inst.args.first().and_then(|arg| self.plan.places.get(arg));
            match (inst.op, place.copied()) {
                (Op::Private(_), _) if self.plan.places.contains_key(&inst.results[0]) => {
                    self.declare(inst.results[0]);
                }
                (Op::Offset, Some(_)) => {
                    let sum =
                        self.editor.binary(Binary::Add, self.bytes[&inst.args[0]], inst.args[1]);
                    self.bytes.insert(inst.results[0], sum);
                }
                (Op::Load { .. }, Some(place)) => self.load(&inst, place),
                (Op::Store { .. }, Some(place)) => self.store(&inst, place),
                _ if inst.regions.is_empty() => self.editor.push(inst),
                _ => self.nested(inst),
            }
        }
        let passed = match exit.kind {
            ExitKind::Yield => yielded,
            ExitKind::Break(label) | ExitKind::Continue(label) => &self.carried[&label],
            ExitKind::Return | ExitKind::Stop => &[],
        };
        exit.args.extend(passed.iter().map(|slot| self.contents[slot]));
        *region = self.editor.finish(params, exit);
    }

    fn declare(&mut self, allocation: Value) {
        self.bytes.insert(allocation, self.editor.constant(0u64));
        for (&offset, &ty) in &self.plan.allocations[&allocation].slots {
            self.contents.insert((allocation, offset), self.editor.value(Op::Undefined, &[], ty));
        }
    }

    fn slots(&self, place: Place, ty: Type) -> impl Iterator<Item = Slot> + use<> {
        let offsets = self.plan.reached(place, ty).into_iter().flatten();
        offsets.map(move |offset| (place.allocation, offset))
    }

    fn load(&mut self, inst: &Inst, place: Place) {
        let ty = self.editor.ty(inst.results[0]);
        let mut loaded = None;
        for slot in self.slots(place, ty) {
            let value = self.as_type(self.contents[&slot], ty);
            loaded = Some(loaded.map_or(value, |other| self.choose(inst, slot, value, other)));
        }
        let loaded = loaded.unwrap_or_else(|| self.editor.value(Op::Undefined, &[], ty));
        self.editor.replace(inst.results[0], loaded);
    }

    fn store(&mut self, inst: &Inst, place: Place) {
        for slot in self.slots(place, self.editor.ty(inst.args[1])) {
            let old = self.contents[&slot];
            let mut new = self.as_type(inst.args[1], self.editor.ty(old));
            if place.offsets.constant().is_none() {
                new = self.choose(inst, slot, new, old);
            }
            self.contents.insert(slot, new);
        }
    }

    /// `hit` if the access is to this slot, and otherwise `miss`.
    fn choose(&mut self, access: &Inst, (_, offset): Slot, hit: Value, miss: Value) -> Value {
        let offset = self.editor.constant(offset);
        let here = self.editor.compare(Compare::Eq, self.bytes[&access.args[0]], offset);
        self.editor.select(here, hit, miss)
    }

    fn as_type(&mut self, value: Value, ty: Type) -> Value {
        if self.editor.ty(value) == ty { value } else { self.editor.cast(Cast::Bits, value, ty) }
    }

    fn nested(&mut self, mut inst: Inst) {
        let written = self.written(&inst);
        let mut on_entry: Vec<Value> = written.iter().map(|slot| self.contents[slot]).collect();
        if let Op::Loop(_) = inst.op {
            inst.args.extend_from_slice(&on_entry);
            on_entry = self.fresh(&on_entry);
            inst.regions[0].params.extend_from_slice(&on_entry);
        }
        self.carried.extend(inst.op.label().map(|label| (label, written.clone())));
        for region in &mut inst.regions {
            self.contents.extend(written.iter().copied().zip(on_entry.iter().copied()));
            self.region(region, &written);
        }
        let after = self.fresh(&on_entry);
        inst.results.extend_from_slice(&after);
        self.contents.extend(written.into_iter().zip(after));
        self.editor.push(inst);
    }

    /// The slots declared outside the instruction that it may write.
    fn written(&self, inst: &Inst) -> Vec<Slot> {
        let mut written = Vec::new();
        inst.walk(&mut |inst| {
            if let Op::Store { .. } = inst.op
                && let Some(&place) = self.plan.places.get(&inst.args[0])
            {
                let slots = self.slots(place, self.editor.ty(inst.args[1]));
                written.extend(slots.filter(|slot| self.contents.contains_key(slot)));
            }
        });
        written.sort_unstable();
        written.dedup();
        written
    }

    fn fresh(&mut self, like: &[Value]) -> Vec<Value> {
        let function = self.editor.function();
        like.iter().map(|&value| function.new_value(function.ty(value))).collect()
    }
}
