//! Drops what a segment does not need: unused values, and items that skip all of its work.

use isokern_ir::{ExitKind, Inst, Op, Region};
use rustc_hash::FxHashSet;

use super::{Segment, Table, is_repeatable};

pub fn trim(segment: &mut Segment, table: &Table) {
    remove_unused(&mut segment.region);
    narrow(segment, table);
    remove_unused(&mut segment.region);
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
    let (items, holds) = table.ids.as_ref()?.first_items(branch.args[0])?;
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
    segment.items = items.min(segment.items);
    Some(())
}
