//! Where exits go, and the values that they carry there.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Exit, ExitKind, Function, Inst, Label, Op, Region, Value};

/// Visits each pair of a value that is passed and the result or loop parameter that receives it.
pub fn for_each_flow(function: &Function, visit: &mut impl FnMut(Value, Value)) {
    fn walk<'a>(
        region: &'a Region,
        yielded: &[Value],
        labelled: &mut FxHashMap<Label, &'a Inst>,
        visit: &mut impl FnMut(Value, Value),
    ) {
        for inst in &region.insts {
            labelled.extend(inst.op.label().map(|label| (label, inst)));
            for nested in &inst.regions {
                inst.args.iter().zip(&nested.params).for_each(|(&from, &to)| visit(from, to));
                walk(nested, &inst.results, labelled, visit);
            }
        }
        let receivers = match region.exit.kind {
            ExitKind::Yield => yielded,
            ExitKind::Break(label) => &labelled[&label].results,
            ExitKind::Continue(label) => &labelled[&label].regions[0].params,
            ExitKind::Return | ExitKind::Stop => &[],
        };
        region.exit.args.iter().zip(receivers).for_each(|(&from, &to)| visit(from, to));
    }
    walk(&function.body, &[], &mut FxHashMap::default(), visit);
}

impl Region {
    /// The exits of one kind, nested ones included.
    pub fn exits(&self, kind: ExitKind) -> Vec<&Exit> {
        let mut exits = Vec::new();
        self.for_each_exit(&mut |exit| exits.extend((exit.kind == kind).then_some(exit)));
        exits
    }

    pub fn yields(&self) -> bool {
        self.exit.kind == ExitKind::Yield
    }

    /// Whether it has no instructions and yields nothing.
    pub fn is_empty(&self) -> bool {
        self.insts.is_empty() && self.yields() && self.exit.args.is_empty()
    }
}

impl Inst {
    /// The first arm of an `if condition { ...exit }` that has nothing in its second.
    pub fn guard(&self) -> Option<&Region> {
        let is_guard = self.op == Op::If && !self.regions[0].yields() && self.regions[1].is_empty();
        is_guard.then(|| &self.regions[0])
    }

    /// For a loop: the index of a guard that leaves it for good, with only pure instructions before.
    pub fn loop_test(&self) -> Option<usize> {
        let Op::Loop(label) = self.op else { return None };
        let insts = &self.regions[0].insts;
        let at = insts.iter().position(|inst| !inst.op.is_pure())?;
        insts[at].guard()?.exits(ExitKind::Continue(label)).is_empty().then_some(at)
    }

    /// Whether an exit in its regions goes anywhere but to the next instruction or within them.
    pub fn exits_outward(&self) -> bool {
        let mut inner = Vec::new();
        self.walk(&mut |inst| inner.extend(inst.op.label()));
        let mut outward = false;
        for region in &self.regions {
            region.for_each_exit(&mut |exit| {
                outward |= match exit.kind {
                    ExitKind::Yield => false,
                    ExitKind::Break(label) | ExitKind::Continue(label) => !inner.contains(&label),
                    ExitKind::Return | ExitKind::Stop => true,
                }
            });
        }
        outward
    }

    /// The values that its regions define, parameters included.
    pub fn inner_values(&self) -> FxHashSet<Value> {
        let mut values = FxHashSet::default();
        self.walk(&mut |inst| {
            for region in &inst.regions {
                values.extend(&region.params);
                values.extend(region.insts.iter().flat_map(|inst| &inst.results));
            }
        });
        values
    }
}

/// Whether items meet here, so that they must all reach the same copy of the instruction.
pub fn is_meeting(op: Op) -> bool {
    op == Op::Barrier || op.is_sub_group()
}

/// How often each value is an argument, by index.
pub fn use_counts(function: &Function) -> Vec<u32> {
    let mut counts = vec![0; function.types.len()];
    function.body.for_each_use(&mut |value| counts[value.index()] += 1);
    counts
}
