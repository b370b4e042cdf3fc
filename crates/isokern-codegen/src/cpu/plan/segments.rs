//! Cuts the items' work into segments. A value that one segment needs from another is computed
//! again where that is cheap, and otherwise goes through a slot for each item.

use isokern_ir::{
    Binary, Builtin, Cast, Compare, Constant, ExitKind, Function, FunctionId, Inst, LocationId, Op,
    Region, Type, Value, Values,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::spine::Spine;
use super::{Plan, Segment, Table, is_repeatable, per_item};

/// What a value may cost to compute again. An integer is worth more, since it keeps its stride.
const INTEGER_BUDGET: u32 = 64;
const FLOAT_BUDGET: u32 = 4;

/// Gives the plan and the values that go through slots.
pub fn split(
    spine: &Spine<'_>,
    function: &Function,
    table: Table,
    group_size: [u32; 3],
) -> (Plan, Vec<Value>) {
    let mut splitter = Splitter {
        spine,
        table,
        items: group_size.iter().product(),
        once: spine.once().clone(),
        drafts: Vec::new(),
        open: Vec::new(),
        slots: FxHashMap::default(),
        allocations: Vec::new(),
        costs: FxHashMap::default(),
    };
    let mut body = splitter.region(&function.body);
    let mut drafts = std::mem::take(&mut splitter.drafts);
    // All imports come first: they decide which values have slots to be stored in.
    let starts: Vec<_> = drafts.iter().map(|draft| splitter.imports(draft)).collect();
    let segments = drafts.drain(..).zip(starts).map(|(d, s)| splitter.finish(d, s)).collect();
    let Splitter { table, slots, allocations, .. } = splitter;
    body.insts.splice(0..0, allocations);
    let mut spilled = Vec::from_iter(slots.into_keys());
    spilled.sort();
    (Plan { table, spine: body, segments }, spilled)
}

#[derive(Default)]
struct Draft {
    insts: Vec<Inst>,
    /// What the items pass to a construct of the spine, as `(from, to)`.
    copies: Vec<(Value, Value)>,
    is_last: bool,
}

struct Splitter<'a> {
    spine: &'a Spine<'a>,
    table: Table,
    items: u32,
    once: FxHashSet<Value>,
    drafts: Vec<Draft>,
    open: Vec<&'a Inst>,
    slots: FxHashMap<Value, Value>,
    allocations: Vec<Inst>,
    costs: FxHashMap<Value, u32>,
}

impl<'a> Splitter<'a> {
    fn region(&mut self, region: &'a Region) -> Region {
        let mut insts = Vec::new();
        let mut draft = Draft::default();
        // The draft stays open past a barrier, so that copies can still join it.
        let mut past_barrier = false;
        for inst in &region.insts {
            if inst.op == Op::Barrier {
                past_barrier = true;
            } else if self.is_once(inst) {
                self.once.extend(&inst.results);
                insts.push(inst.clone());
            } else if self.spine.has_construct(inst) {
                let args = match inst.op {
                    Op::Loop(_) => self.pass(&inst.args, &inst.regions[0].params, &mut draft),
                    _ => inst.args.clone(),
                };
                self.flush(&mut draft, &mut insts);
                self.open.push(inst);
                let regions = inst.regions.iter().map(|region| self.region(region)).collect();
                self.open.pop();
                let results = self.only_once(&inst.results);
                insts.push(Inst { op: inst.op, args, results, regions, location: inst.location });
            } else if inst.results.iter().any(|result| self.once.contains(result)) {
                // A load. The items' checks of its address come before it.
                self.flush(&mut draft, &mut insts);
                insts.push(inst.clone());
            } else {
                if std::mem::take(&mut past_barrier) {
                    self.flush(&mut draft, &mut insts);
                }
                draft.insts.push(inst.clone());
            }
        }
        let named = |label| self.open.iter().rfind(|inst| inst.op.label() == Some(label));
        let to = match region.exit.kind {
            ExitKind::Yield => self.open.last().map(|&inst| &inst.results),
            ExitKind::Break(label) => named(label).map(|&inst| &inst.results),
            ExitKind::Continue(label) => named(label).map(|&inst| &inst.regions[0].params),
            ExitKind::Return | ExitKind::Stop => None,
        };
        let args = to.map(|to| self.pass(&region.exit.args, to, &mut draft));
        draft.is_last = args.is_none();
        self.flush(&mut draft, &mut insts);
        let exit = Region::exiting(region.exit.kind, &args.unwrap_or_default()).exit;
        Region { params: self.only_once(&region.params), insts, exit }
    }

    /// Whether it can simply be computed in the spine, ahead of the items' work.
    fn is_once(&self, inst: &Inst) -> bool {
        is_repeatable(inst.op)
            && !matches!(inst.op, Op::Private(_) | Op::Builtin(Builtin::LocalId(_)))
            && inst.args.iter().all(|arg| self.once.contains(arg))
    }

    fn only_once(&self, values: &[Value]) -> Values {
        values.iter().copied().filter(|value| self.once.contains(value)).collect()
    }

    /// Has the items copy their own values, and gives those that the spine passes.
    fn pass(&self, from: &[Value], to: &[Value], draft: &mut Draft) -> Values {
        let pairs = from
            .iter()
            .copied()
            .zip(to.iter().copied())
            .filter(|(from, to)| from != to || self.once.contains(to));
        let (once, each): (Vec<_>, Vec<_>) = pairs.partition(|(_, to)| self.once.contains(to));
        draft.copies.extend(each);
        once.into_iter().map(|(from, _)| from).collect()
    }

    fn flush(&mut self, draft: &mut Draft, insts: &mut Vec<Inst>) {
        if !draft.insts.is_empty() || !draft.copies.is_empty() {
            let call = Op::Call(FunctionId(self.drafts.len() as u32));
            insts.push(Inst::new(call, &[], &[], LocationId::UNKNOWN));
            self.drafts.push(std::mem::take(draft));
        }
    }

    /// The start of a segment, which fetches what it needs from other segments.
    fn imports(&mut self, draft: &Draft) -> Region {
        let mut start = Region::exiting(ExitKind::Yield, &[]);
        start.params.push(self.table.add(Type::I64));
        let mut known = FxHashSet::default();
        let mut uses = Vec::new();
        for inst in &draft.insts {
            inst.for_each_use(&mut |value| uses.push(value));
            inst.walk(&mut |inst| {
                known
                    .extend(inst.results.iter().chain(inst.regions.iter().flat_map(|r| &r.params)));
            });
        }
        uses.extend(draft.copies.iter().map(|&(from, _)| from));
        uses.into_iter().for_each(|value| self.import(value, &mut known, &mut start));
        start
    }

    fn import(&mut self, value: Value, known: &mut FxHashSet<Value>, start: &mut Region) {
        if self.once.contains(&value) || !known.insert(value) {
            return;
        }
        let ty = self.table.ty(value);
        let budget = if ty.is_float() { FLOAT_BUDGET } else { INTEGER_BUDGET };
        if let Some(inst) = self.spine.definition(value)
            && self.cost(value, INTEGER_BUDGET).is_some_and(|cost| cost <= budget)
        {
            inst.args.iter().for_each(|&arg| self.import(arg, known, start));
            return start.insts.push(inst.clone());
        }
        let address = self.address(value, start);
        let load = Op::Load { volatile: false };
        let (op, args) = if ty == Type::Bool {
            let stored = self.table.push(&mut start.insts, load, &[address], Type::I32);
            let zero = self.table.push_constant(&mut start.insts, 0u32.into());
            (Op::Compare(Compare::Ne), vec![stored, zero])
        } else {
            (load, vec![address])
        };
        start.insts.push(Inst::new(op, &args, &[value], LocationId::UNKNOWN));
    }

    /// How many instructions compute the value from the item's ids and the spine's values.
    fn cost(&mut self, value: Value, depth: u32) -> Option<u32> {
        if self.once.contains(&value) {
            return Some(0);
        }
        if let Some(&cost) = self.costs.get(&value) {
            return (cost <= INTEGER_BUDGET).then_some(cost);
        }
        let inst = self.spine.definition(value).filter(|inst| is_repeatable(inst.op))?;
        let depth = depth.checked_sub(1)?;
        let cost = inst.args.iter().try_fold(1, |sum, &arg| Some(sum + self.cost(arg, depth)?));
        self.costs.insert(value, cost.unwrap_or(u32::MAX));
        cost.filter(|&cost| cost <= INTEGER_BUDGET)
    }

    /// The item's place in a value's slot.
    fn address(&mut self, value: Value, region: &mut Region) -> Value {
        let stored = Some(self.table.ty(value)).filter(|&ty| ty != Type::Bool).unwrap_or(Type::I32);
        let Self { table, slots, allocations, items, .. } = self;
        let slot = *slots.entry(value).or_insert_with(|| {
            table.push(allocations, Op::Shared(per_item(stored, *items)), &[], Type::Ptr)
        });
        let (item, insts) = (region.params[0], &mut region.insts);
        let size = table.push_constant(insts, Constant::from(stored.bytes()));
        let bytes = table.push(insts, Op::Binary(Binary::Mul), &[item, size], Type::I64);
        table.push(insts, Op::Offset, &[slot, bytes], Type::Ptr)
    }

    fn finish(&mut self, draft: Draft, mut region: Region) -> Segment {
        let results = draft.insts.iter().flat_map(|inst| &inst.results);
        let stores = results.map(|&result| (result, result)).chain(draft.copies);
        let stores: Vec<_> = stores.filter(|(_, to)| self.slots.contains_key(to)).collect();
        region.insts.extend(draft.insts);
        for (mut from, to) in stores {
            if self.table.ty(from) == Type::Bool {
                let widen = Op::Cast(Cast::ZeroExtend);
                from = self.table.push(&mut region.insts, widen, &[from], Type::I32);
            }
            let address = self.address(to, &mut region);
            let store = Op::Store { volatile: false };
            region.insts.push(Inst::new(store, &[address, from], &[], LocationId::UNKNOWN));
        }
        Segment { region, items: self.items, is_last: draft.is_last }
    }
}
