//! Writes the group size into the kernel, and turns away the spare items of a ragged grid.

use super::Context;
use super::edit::{Editor, rewrite};
use crate::{Axis, Binary, Builtin, Compare, ExitKind, Function, Op, Value};

pub(super) fn specialize(function: &mut Function, context: &mut Context) {
    let specialization = context.specialization;
    let size = |axis: Axis| u64::from(specialization.group_size[axis as usize]);
    rewrite(function, |editor, inst| {
        let value = match inst.op {
            Op::Builtin(Builtin::GroupSize(axis)) => editor.constant(size(axis)),
            Op::Builtin(Builtin::LocalId(axis)) if size(axis) == 1 => editor.constant(0u64),
            Op::Builtin(Builtin::GlobalId(axis)) => global_id(editor, axis, size(axis)),
            Op::Touch(..) => return,
            _ => return editor.push(inst),
        };
        editor.replace(inst.results[0], value);
    });
    let (mut editor, body) = Editor::start(function);
    editor.open(&[]);
    for axis in Axis::ALL.into_iter().filter(|&axis| specialization.ragged[axis as usize]) {
        let id = global_id(&mut editor, axis, size(axis));
        let count = editor.builtin(Builtin::GlobalSize(axis));
        let spare = editor.compare(Compare::ULe, count, id);
        editor.exit_if(spare, ExitKind::Return, &[]);
    }
    editor.extend(body.insts);
    function.body = editor.finish(body.params, body.exit);
}

fn global_id(editor: &mut Editor, axis: Axis, size: u64) -> Value {
    let group = editor.builtin(Builtin::GroupId(axis));
    if size == 1 {
        return group;
    }
    let (size, local) = (editor.constant(size), editor.builtin(Builtin::LocalId(axis)));
    let first = editor.binary(Binary::Mul, group, size);
    editor.binary(Binary::Add, first, local)
}
