//! Turns an access through a choice between two private variables into a choice between accesses,
//! so that `if c { &mut a } else { &mut b }` does not keep both in memory.

use rustc_hash::FxHashSet;

use super::Context;
use super::edit::rewrite;
use crate::analysis::Definitions;
use crate::{ExitKind, Function, Inst, Op, Value};

pub(super) fn split_choices(function: &mut Function, context: &mut Context) {
    let allocations = function.body.insts.iter().filter(|inst| matches!(inst.op, Op::Private(_)));
    let variables: FxHashSet<Value> = allocations.map(|inst| inst.results[0]).collect();
    if variables.is_empty() {
        return;
    }
    let definitions = Definitions::of(function);
    let is_variable = |pointer| variables.contains(&definitions.displaced(pointer).0);
    rewrite(function, |editor, inst| {
        if let Op::Load { volatile: false } | Op::Store { volatile: false } = inst.op
            && let (pointer, bytes) = definitions.displaced(inst.args[0])
            && let Some([condition, a, b]) = definitions.select(pointer)
            && is_variable(a)
            && is_variable(b)
        {
            let bytes = editor.constant(bytes);
            let arms = [a, b].map(|pointer| {
                editor.open(&[]);
                let mut args = inst.args.clone();
                args[0] = editor.offset(pointer, bytes);
                let results = editor.nest_like(inst.op, &args, Vec::new(), &inst.results);
                editor.close(ExitKind::Yield, &results)
            });
            editor.push(Inst {
                op: Op::If,
                args: [condition][..].into(),
                regions: arms.into(),
                ..inst
            });
            context.changed = true;
        } else {
            editor.push(inst);
        }
    });
}
