//! Plans a kernel whose items run one at a time, and pause wherever they may wait for another.

use isokern_ir::{ExitKind, Function, Inst, Label, Op, Region, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Table;

pub struct Resumable {
    pub table: Table,
    /// What is computed afresh each time that the item goes on.
    pub prologue: Vec<Inst>,
    pub body: Region,
    /// The loops in which an item pauses before each further iteration.
    pub yielding: FxHashSet<Label>,
    /// The values that are used after a pause, and so are kept in the item's frame.
    pub kept: Vec<Value>,
}

pub fn resumable(function: &Function, yielding: FxHashSet<Label>) -> Resumable {
    let mut body = function.body.clone();
    let is_fixed = |inst: &mut Inst| super::is_repeatable(inst.op) && inst.args.is_empty();
    let prologue = body.insts.extract_if(.., is_fixed).collect();
    let mut epochs =
        Epochs { yielding: &yielding, now: 0, defined: FxHashMap::default(), kept: Vec::new() };
    epochs.region(&body);
    let kept = epochs.kept;
    Resumable { table: Table::new(function), prologue, body, yielding, kept }
}

/// Counts the places in program order at which the item may have paused. A value that is used
/// at a later count than it was defined at has to be kept.
struct Epochs<'a> {
    yielding: &'a FxHashSet<Label>,
    now: u32,
    defined: FxHashMap<Value, u32>,
    kept: Vec<Value>,
}

impl Epochs<'_> {
    fn region(&mut self, region: &Region) {
        for inst in &region.insts {
            self.uses(&inst.args);
            let pauses = |op: Op| {
                op == Op::Barrier
                    || op.is_sub_group()
                    || op.label().is_some_and(|label| self.yielding.contains(&label))
            };
            let is_loop = matches!(inst.op, Op::Loop(_));
            if pauses(inst.op) || (is_loop && inst.contains(&pauses)) {
                self.now += 1;
            }
            for region in &inst.regions {
                self.defined.extend(region.params.iter().map(|&param| (param, self.now)));
                self.region(region);
            }
            self.defined.extend(inst.results.iter().map(|&result| (result, self.now)));
        }
        if matches!(region.exit.kind, ExitKind::Continue(label) if self.yielding.contains(&label)) {
            self.now += 1;
        }
        self.uses(&region.exit.args);
    }

    fn uses(&mut self, values: &[Value]) {
        for value in values {
            if self.defined.get(value).is_some_and(|&then| then != self.now) {
                self.defined.remove(value);
                self.kept.push(*value);
            }
        }
    }
}
