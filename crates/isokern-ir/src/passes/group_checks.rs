//! Tests a run of checks with one branch, before the loads and stores among them.
//!
//! A GPU cannot start a load until the branch before it is settled, so a check between two loads
//! keeps them from being in flight together. If any check of the run fails, a copy of the run as
//! it was written takes over, so the same fault is reported after the same effects.

use rustc_hash::FxHashSet;

use super::Context;
use super::edit::{Copier, Editor};
use crate::analysis::{Definitions, Ranges, is_meeting, ranges};
use crate::{Binary, Compare, ExitKind, Function, Inst, Op, Region, Unary, Value};

/// The most instructions with effects that one run copies, checks included.
const MAX_EFFECTS: usize = 32;

pub(super) fn group_checks(function: &mut Function, context: &mut Context) {
    let (definitions, ranges) =
        (Definitions::of(function), ranges(function, context.specialization));
    let (mut editor, mut body) = Editor::start(function);
    body.for_each_region_mut(&mut |region| {
        editor.open(&[]);
        let mut run = Run::default();
        for inst in std::mem::take(&mut region.insts) {
            if !run.admits(&inst) {
                std::mem::take(&mut run).write(&mut editor, &definitions, &ranges);
            }
            if run.insts.is_empty() && !is_check(&inst) {
                editor.push(inst);
            } else {
                run.add(inst);
            }
        }
        run.write(&mut editor, &definitions, &ranges);
        region.insts = editor.close(ExitKind::Stop, &[]).insts;
    });
    function.body = body;
}

fn is_check(inst: &Inst) -> bool {
    matches!(inst.op, Op::Check(_))
}

/// Instructions, beginning with a check, that all run unless a check fails.
#[derive(Default)]
struct Run {
    insts: Vec<Inst>,
    effects: usize,
    /// The values that cannot be computed before the run.
    late: FxHashSet<Value>,
}

impl Run {
    fn admits(&self, inst: &Inst) -> bool {
        match inst.op {
            _ if self.insts.is_empty() || inst.op.is_pure() => true,
            _ if self.effects == MAX_EFFECTS => false,
            Op::Check(_) => !self.late.contains(&inst.args[0]),
            Op::If => !inst.contains(&|op| !op.is_pure() && op != Op::If) && !inst.exits_outward(),
            op => inst.regions.is_empty() && !is_meeting(op),
        }
    }

    fn add(&mut self, inst: Inst) {
        if !inst.op.is_pure() || inst.args.iter().any(|arg| self.late.contains(arg)) {
            self.late.extend(&inst.results);
        }
        self.effects += usize::from(!inst.op.is_pure() && inst.op != Op::If);
        self.insts.push(inst);
    }

    fn write(mut self, editor: &mut Editor, definitions: &Definitions, ranges: &Ranges) {
        let checks = self.insts.iter().filter(|inst| is_check(inst));
        let mut conditions: Vec<Value> = checks.map(|check| check.args[0]).collect();
        if conditions.len() < 2 {
            return editor.extend(self.insts);
        }
        editor.location = self.insts[0].location;
        drop_implied(&mut conditions, definitions, ranges);
        editor.extend(self.take_computation(&conditions));
        let all =
            conditions[1..].iter().fold(conditions[0], |a, &b| editor.binary(Binary::And, a, b));
        let any_fails = editor.unary(Unary::Not, all);
        editor.open(&[]);
        let end = self.insts.iter().rposition(is_check).map_or(0, |last| last + 1);
        Copier::default().append(editor, &self.insts[..end]);
        let arms = vec![editor.close(ExitKind::Stop, &[]), Region::exiting(ExitKind::Yield, &[])];
        editor.nest(Op::If, &[any_fails], arms, &[]);
        self.insts.retain(|inst| !is_check(inst));
        editor.extend(self.insts);
    }

    /// Takes out what the values are computed by. The rest stays late, to spare registers.
    fn take_computation(&mut self, values: &[Value]) -> Vec<Inst> {
        let mut needed: FxHashSet<Value> = values.iter().copied().collect();
        for inst in self.insts.iter().rev() {
            if inst.results.iter().any(|result| needed.contains(result)) {
                needed.extend(&inst.args);
            }
        }
        let is_needed = |inst: &mut Inst| inst.results.iter().any(|result| needed.contains(result));
        self.insts.extract_if(.., is_needed).collect()
    }
}

/// Drops `i + 1 < len` where `i + 2 < len` is there too and cannot wrap.
fn drop_implied(conditions: &mut Vec<Value>, definitions: &Definitions, ranges: &Ranges) {
    let parts = |condition| {
        let (Compare::ULt, index, length) = definitions.compare(condition)? else { return None };
        let (base, added) = definitions.with_constant(index, Binary::Add).unwrap_or((index, 0));
        let range = ranges.of(base);
        (added <= range.ty.mask() - range.max).then_some(((base, length), added))
    };
    let all: Vec<_> = conditions.iter().filter_map(|&condition| parts(condition)).collect();
    conditions.retain(|&condition| {
        parts(condition)
            .is_none_or(|own| !all.iter().any(|other| other.0 == own.0 && other.1 > own.1))
    });
}
