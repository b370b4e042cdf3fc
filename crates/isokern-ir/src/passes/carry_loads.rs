//! Lets a loop that adds to one place in memory, as in `out[i] += ...`, keep the value in a
//! parameter. The stores stay, but no iteration waits to read back what the last one wrote.

use super::Context;
use super::edit::{Editor, rewrite};
use super::hoist_invariants::{if_entered, may_not_finish};
use crate::analysis::Aliasing;
use crate::{ExitKind, Function, Inst, Op, Value};

pub(super) fn carry_loads(function: &mut Function, context: &mut Context) {
    let aliasing = Aliasing::of(function, context.kernel, context.specialization);
    rewrite(function, |editor, mut inst| {
        if let Some(test) = inst.loop_test() {
            while let Some((at, stored)) = find(editor, &aliasing, &inst, test) {
                let body = &mut inst.regions[0];
                let mut load = body.insts.remove(at);
                let (param, ty) = (load.results[0], editor.ty(stored));
                load.results[0] = editor.function().new_value(ty);
                if_entered(editor, &inst, test, std::slice::from_ref(&load));
                inst.args.push(load.results[0]);
                inst.regions[0].params.push(param);
                inst.regions[0].exit.args.push(stored);
                context.changed = true;
            }
        }
        editor.push(inst);
    });
}

/// The index of a load that each iteration is sure to reach, and the value that the iteration
/// leaves in its place, if nothing else writes there.
fn find(
    editor: &Editor,
    aliasing: &Aliasing,
    repeat: &Inst,
    test: usize,
) -> Option<(usize, Value)> {
    let (body, again) = (&repeat.regions[0], ExitKind::Continue(repeat.op.label()?));
    if body.exit.kind != again || body.exits(again).len() > 1 {
        return None;
    }
    let inner = repeat.inner_values();
    let sure = body.insts.iter().enumerate().skip(test + 1);
    let mut loads = sure.take_while(|(_, inst)| !may_not_finish(inst)).filter(|(_, inst)| {
        inst.op == Op::Load { volatile: false } && !inner.contains(&inst.args[0])
    });
    loads.find_map(|(at, load)| {
        let (pointer, ty) = (load.args[0], editor.ty(load.results[0]));
        let mut stored = None;
        for (place, inst) in body.insts.iter().enumerate() {
            if aliasing.clobbers(inst, pointer, ty) {
                let same = inst.op == Op::Store { volatile: false } && inst.args[0] == pointer;
                stored =
                    Some(*inst.args.get(1).filter(|&&v| same && place > at && editor.ty(v) == ty)?);
            }
        }
        Some((at, stored?))
    })
}
