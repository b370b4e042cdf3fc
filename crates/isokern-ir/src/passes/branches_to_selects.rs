//! Runs both arms of a cheap branch and selects between their results, which also turns `&&` and
//! `||` into plain logic. A guard that only faults becomes a check.

use super::Context;
use super::cost::cost;
use super::edit::rewrite;
use crate::analysis::Definitions;
use crate::{Function, Inst, Op, Unary};

pub(super) fn branches_to_selects(function: &mut Function, context: &mut Context) {
    let (definitions, budget) = (Definitions::of(function), context.tuning.select_cost);
    rewrite(function, |editor, mut inst| {
        if let Some((last, before)) = inst.guard().and_then(|arm| arm.insts.split_last())
            && matches!(last.op, Op::Check(_))
            && definitions.bits(last.args[0]) == Some(0)
            && is_cheap(before.iter(), budget)
        {
            let mut insts = inst.regions.swap_remove(0).insts;
            let holds = editor.unary(Unary::Not, inst.args[0]);
            insts.last_mut().into_iter().for_each(|check| check.args[0] = holds);
            editor.extend(insts);
        } else if inst.op == Op::If
            && inst.regions.iter().all(|arm| arm.yields())
            && is_cheap(inst.regions.iter().flat_map(|arm| &arm.insts), budget)
        {
            inst.regions.iter_mut().for_each(|arm| editor.extend(std::mem::take(&mut arm.insts)));
            for (at, &result) in inst.results.iter().enumerate() {
                let [a, b] = [0, 1].map(|arm| inst.regions[arm].exit.args[at]);
                editor.push(Inst::new(Op::Select, &[inst.args[0], a, b], &[result], inst.location));
            }
        } else {
            return editor.push(inst);
        }
        context.changed = true;
    });
}

fn is_cheap<'a>(mut insts: impl Iterator<Item = &'a Inst>, budget: u32) -> bool {
    let spend =
        |left: u32, inst: &Inst| left.checked_sub(cost(inst.op)).filter(|_| inst.op.is_pure());
    insts.try_fold(budget, spend).is_some()
}
