//! Makes checks before the loads that precede them, and tests a run of checks with one branch.
//!
//! A GPU cannot start a load until the branch before it is settled, so a check between two loads
//! keeps them from being in flight together. A load has no effect, and checks keep their order, so
//! the same fault is reported after the same effects.

use rustc_hash::FxHashSet;

use super::Context;
use super::edit::Editor;
use crate::{Binary, ExitKind, Function, Inst, Op, Region, Unary, Value};

pub(super) fn group_checks(function: &mut Function, _: &mut Context) {
    let (mut editor, mut body) = Editor::start(function);
    body.for_each_region_mut(&mut |region| {
        editor.open(&[]);
        let mut group = Group::default();
        for inst in std::mem::take(&mut region.insts) {
            group.add(&mut editor, inst);
        }
        group.flush(&mut editor);
        region.insts = editor.close(ExitKind::Stop, &[]).insts;
    });
    function.body = body;
}

#[derive(Default)]
struct Group {
    checks: Vec<Inst>,
    /// The loads since the first check, and what is computed from them.
    delayed: Vec<Inst>,
    loaded: FxHashSet<Value>,
}

impl Group {
    fn add(&mut self, editor: &mut Editor, inst: Inst) {
        let waits = inst.args.iter().any(|arg| self.loaded.contains(arg));
        match inst.op {
            Op::Check(_) => {
                if waits {
                    self.flush(editor);
                }
                self.checks.push(inst);
            }
            op if op.is_pure() && !waits => editor.push(inst),
            op if !self.checks.is_empty()
                && (op.is_pure() || op == Op::Load { volatile: false }) =>
            {
                self.loaded.extend(&inst.results);
                self.delayed.push(inst);
            }
            _ => {
                self.flush(editor);
                editor.push(inst);
            }
        }
    }

    fn flush(&mut self, editor: &mut Editor) {
        let Group { checks, delayed, .. } = std::mem::take(self);
        if let [first, rest @ ..] = &checks[..]
            && !rest.is_empty()
        {
            editor.location = first.location;
            let all = rest
                .iter()
                .fold(first.args[0], |all, check| editor.binary(Binary::And, all, check.args[0]));
            let any_fails = editor.unary(Unary::Not, all);
            editor.open(&[]);
            editor.extend(checks);
            let failing = editor.close(ExitKind::Stop, &[]);
            let arms = vec![failing, Region::exiting(ExitKind::Yield, &[])];
            editor.nest(Op::If, &[any_fails], arms, &[]);
        } else {
            editor.extend(checks);
        }
        editor.extend(delayed);
    }
}
