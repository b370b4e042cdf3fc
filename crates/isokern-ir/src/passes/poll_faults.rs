//! Makes a loop that waits for other items give up once any item has faulted, since what it waits
//! for may then never come.
//!
//! The poll comes before each repeat, so an item that need not wait neither pays nor is stopped.

use super::Context;
use super::edit::{Editor, take};
use crate::analysis::waiting_loops;
use crate::{ExitKind, Function, Op, Type};

pub(super) fn poll_faults(function: &mut Function, _: &mut Context) -> bool {
    if !function.body.insts.iter().any(|inst| inst.contains(&|op| matches!(op, Op::Check(_)))) {
        return false;
    }
    let waiting = waiting_loops(function);
    let (mut editor, mut body) = Editor::start(function);
    body.for_each_region_mut(&mut |region| {
        if matches!(region.exit.kind, ExitKind::Continue(label) if waiting.contains(&label)) {
            let old = take(region);
            editor.open(&[]);
            editor.extend(old.insts);
            let faulted = editor.value(Op::Faulted, &[], Type::Bool);
            editor.exit_if(faulted, ExitKind::Stop, &[]);
            *region = editor.finish(old.params, old.exit);
        }
    });
    function.body = body;
    !waiting.is_empty()
}
