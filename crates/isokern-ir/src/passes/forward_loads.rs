//! Replaces a load by the value that an earlier load or store shows to be there.

use super::Context;
use super::edit::Editor;
use crate::analysis::Aliasing;
use crate::{Function, Op, Region, Type, Value};

/// How many accesses are remembered, which keeps the pass linear.
const MAX_KNOWN: usize = 48;

#[derive(Clone, Copy)]
struct Known {
    pointer: Value,
    ty: Type,
    value: Value,
}

pub(super) fn forward_loads(function: &mut Function, context: &mut Context) {
    let aliasing = Aliasing::of(function, context.kernel, context.specialization);
    let (mut editor, mut body) = Editor::start(function);
    context.changed |= forward(&mut editor, &aliasing, &mut body, Vec::new());
    function.body = body;
}

fn forward(
    editor: &mut Editor,
    aliasing: &Aliasing,
    region: &mut Region,
    mut known: Vec<Known>,
) -> bool {
    let Region { params, insts, exit } = region.take();
    let mut changed = false;
    editor.open(&[]);
    for mut inst in insts {
        // `aliasing` knows pointers by their old names, and those mean the same as before.
        let accessed = match inst.op {
            Op::Load { volatile: false } => Some(inst.results[0]),
            Op::Store { volatile: false } => Some(editor.current(inst.args[1])),
            _ => None,
        }
        .map(|value| Known { pointer: inst.args[0], ty: editor.ty(value), value });
        if let (Op::Load { .. }, Some(load)) = (inst.op, accessed)
            && let Some(same) = known.iter().find(|k| (k.pointer, k.ty) == (load.pointer, load.ty))
        {
            editor.replace(load.value, same.value);
            changed = true;
            continue;
        }
        let mut inside = if inst.regions.is_empty() { Vec::new() } else { known.clone() };
        if !inst.op.is_pure() && !matches!(inst.op, Op::Load { volatile: false } | Op::Check(_)) {
            known.retain(|known| !aliasing.clobbers(&inst, known.pointer, known.ty));
        }
        if let Op::Loop(_) = inst.op {
            inside.clone_from(&known);
        }
        for nested in &mut inst.regions {
            changed |= forward(editor, aliasing, nested, inside.clone());
        }
        known.extend(accessed);
        known.drain(..known.len().saturating_sub(MAX_KNOWN));
        editor.update(&mut inst.args);
        editor.push(inst);
    }
    *region = editor.finish(params, exit);
    changed
}
