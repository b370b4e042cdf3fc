//! Makes a loop that waits for other items give up once any item has faulted, since what it waits
//! for may then never come.
//!
//! The poll comes before each repeat, so an item that need not wait neither pays nor is stopped.

use super::Context;
use super::edit::Editor;
use crate::analysis::waiting_loops;
use crate::{ExitKind, Function, Op, Type};

pub(super) fn poll_faults(function: &mut Function, _: &mut Context) {
    if !function.body.contains(&|op| matches!(op, Op::Check(_))) {
        return;
    }
    let waiting = waiting_loops(function);
    let (mut editor, mut body) = Editor::start(function);
    editor.before_exits(&mut body, |editor, exit| {
        if matches!(exit.kind, ExitKind::Continue(label) if waiting.contains(&label)) {
            let faulted = editor.value(Op::Faulted, &[], Type::Bool);
            editor.exit_if(faulted, ExitKind::Stop, &[]);
        }
    });
    function.body = body;
}
