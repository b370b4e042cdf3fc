//! Makes a counted loop's checks once, before it starts, for the least and the greatest values that
//! their operands can take. If they all hold, a copy of the loop without them runs. Otherwise the
//! original does, so an item faults where it always did, with the same effects before.

mod bounds;

use super::Context;
use super::cost::size;
use super::edit::{Copier, Editor, rewrite};
use crate::analysis::{Counter, Definitions, is_meeting};
use crate::{Binary, ExitKind, Function, Inst, Op, Value};
use bounds::Bounds;

const MAX_SIZE: u32 = 400;

pub(super) fn version_loops(function: &mut Function, context: &mut Context) {
    let definitions = Definitions::of(function);
    rewrite(function, |editor, inst| {
        let Op::Loop(label) = inst.op else { return editor.push(inst) };
        let body = &inst.regions[0];
        // Items that took different copies would not meet.
        let unsuited = |op| matches!(op, Op::Loop(_)) || is_meeting(op);
        let mut fast = None;
        if !body.contains(&unsuited)
            && !context.cold.contains(&label)
            && size(body) <= MAX_SIZE.min(context.growth)
        {
            fast = without_checks(editor, &definitions, &inst);
        }
        let Some((condition, fast)) = fast else { return editor.push(inst) };
        context.growth -= size(body);
        context.cold.insert(label);
        context.changed = true;
        let (results, location) = (inst.results.clone(), inst.location);
        let regions = [fast, inst].map(|version| {
            editor.open(&[]);
            let results = editor.nest_like(version.op, &version.args, version.regions, &results);
            editor.close(ExitKind::Yield, &results)
        });
        let branch = Inst::new(Op::If, &[condition], &results, location);
        editor.push(Inst { regions: regions.into(), ..branch });
    });
}

/// A copy of the loop with fewer checks, and the condition on which it may run instead.
fn without_checks(
    editor: &mut Editor,
    definitions: &Definitions,
    repeat: &Inst,
) -> Option<(Value, Inst)> {
    let (body, inner) = (&repeat.regions[0], repeat.inner_values());
    let counter = Counter::of(repeat, &inner, definitions)?;
    // A check that only some iterations reach may well not hold for all of them.
    let always = body.insts.iter().enumerate().skip(counter.guard + 1);
    let always = always.take_while(|(_, inst)| !inst.exits_outward());
    let mut checks: Vec<_> = always.filter(|(_, inst)| matches!(inst.op, Op::Check(_))).collect();
    checks.first()?;

    let mut bounds = Bounds::new(editor, definitions, inner, &counter);
    checks.retain(|(_, check)| bounds.guarantee(check.args[0]));
    checks.first()?;
    let condition =
        bounds.conditions.into_iter().reduce(|a, b| editor.binary(Binary::And, a, b))?;
    let mut fast = Copier::default().inst(editor.function(), repeat);
    for &(at, _) in checks.iter().rev() {
        fast.regions[0].insts.remove(at);
    }
    Some((condition, fast))
}
