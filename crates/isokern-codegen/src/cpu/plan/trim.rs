//! Drops what a segment does not need: unused values, and items that skip all of its work.

use isokern_ir::{Axis, Builtin, Cast, Compare, ExitKind, Inst, Op, Region, Unary, Value};
use rustc_hash::FxHashSet;

use super::{Segment, Table, is_repeatable};

pub fn trim(segment: &mut Segment, table: &Table, group_size: [u32; 3]) {
    remove_unused(&mut segment.region);
    if group_size[1..] == [1, 1] {
        narrow(segment, table);
        remove_unused(&mut segment.region);
    }
}

fn has_no_effect(inst: &Inst) -> bool {
    is_repeatable(inst.op) || inst.op == Op::Load { volatile: false }
}

fn remove_unused(region: &mut Region) {
    let mut used = FxHashSet::default();
    region.insts.reverse();
    region.insts.retain(|inst| {
        let keep = !has_no_effect(inst) || used.contains(&inst.results[0]);
        if keep {
            inst.for_each_use(&mut |value| _ = used.insert(value));
        }
        keep
    });
    region.insts.reverse();
}

/// Runs `if lane < 8 { work }` as `work` for 8 items, with vectors no wider than that.
fn narrow(segment: &mut Segment, table: &Table) -> Option<()> {
    let insts = &mut segment.region.insts;
    let at = insts.iter().position(|inst| !has_no_effect(inst))?;
    let branch = Some(&insts[at]).filter(|inst| inst.op == Op::If && inst.results.is_empty())?;
    let (items, holds) = first_items(branch.args[0], &insts[..at], table)?;
    let [busy, idle] = [!holds, holds].map(|second| &branch.regions[usize::from(second)]);
    let ends = |region: &Region| match region.exit.kind {
        ExitKind::Yield => at + 1 == insts.len(),
        _ => segment.is_last,
    };
    if !idle.insts.is_empty() || !ends(idle) || (busy.exit.kind != ExitKind::Yield && !ends(busy)) {
        return None;
    }
    let work = if busy.exit.kind == ExitKind::Yield { at..at + 1 } else { at..insts.len() };
    let busy = busy.insts.clone();
    insts.splice(work, busy);
    segment.items = items.min(segment.items.into()) as u32;
    Some(())
}

/// How many items at the start of the group give a condition one value, and that value. The
/// others give it the opposite.
fn first_items(condition: Value, insts: &[Inst], table: &Table) -> Option<(u64, bool)> {
    let definition = |value| insts.iter().find(|inst| inst.results[0] == value);
    let is_lane = |value| {
        let narrowed =
            |inst: &&Inst| inst.op == Op::Cast(Cast::Truncate) && table.ty(value).bits() > 8;
        let whole = definition(value).filter(narrowed).map_or(value, |inst| inst.args[0]);
        definition(whole).is_some_and(|inst| inst.op == Op::Builtin(Builtin::LocalId(Axis::X)))
    };
    let inst = definition(condition)?;
    let op = match inst.op {
        Op::Unary(Unary::Not) => {
            return first_items(inst.args[0], insts, table).map(|(items, holds)| (items, !holds));
        }
        Op::Compare(op) => op,
        _ => return None,
    };
    let lane_first = is_lane(inst.args[0]);
    if !lane_first && !is_lane(inst.args[1]) {
        return None;
    }
    let bound = u64::try_from(table.constant(inst.args[usize::from(lane_first)])?.signed()).ok()?;
    match op {
        Compare::Eq | Compare::Ne if bound == 0 => Some((1, op == Compare::Eq)),
        Compare::ULt | Compare::SLt => Some((bound + u64::from(!lane_first), lane_first)),
        Compare::ULe | Compare::SLe => Some((bound + u64::from(lane_first), lane_first)),
        _ => None,
    }
}
