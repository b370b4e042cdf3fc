//! Lets an arm whose results are sure to set off the guard after its branch take that exit itself.
//!
//! `while a && b`, with a load in `b`, and loops over `Option`s come out as such pairs. Afterwards
//! the condition is a guard of its own, from which ranges and loop counters can be read.

use super::Context;
use super::edit::{Copier, Editor};
use crate::analysis::Definitions;
use crate::{Constant, Function, Inst, Op, Value, eval};

/// The most instructions that are copied from between the two, and from the guard's arm.
const MAX_COPIED: usize = 4;

pub(super) fn thread_jumps(function: &mut Function, context: &mut Context) {
    let definitions = Definitions::of(function);
    let (mut editor, mut body) = Editor::start(function);
    body.for_each_region_mut(&mut |region| {
        for at in 0..region.insts.len() {
            if let [branch, rest @ ..] = &mut region.insts[at..]
                && branch.op == Op::If
                && !branch.results.is_empty()
            {
                context.changed |= thread(editor.function(), &definitions, branch, rest).is_some();
            }
        }
    });
    function.body = body;
}

fn thread(
    function: &mut Function,
    definitions: &Definitions,
    branch: &mut Inst,
    rest: &[Inst],
) -> Option<()> {
    let count = rest.iter().take(MAX_COPIED + 1).position(|inst| !inst.op.is_pure())?;
    let (between, guard) = (&rest[..count], &rest[count]);
    let leaving = guard.guard().filter(|arm| {
        arm.insts.len() <= MAX_COPIED && arm.insts.iter().all(|inst| inst.op.is_pure())
    })?;
    let sets_off = |yielded: &[Value]| {
        let mut known: Vec<(Value, Option<Constant>)> = Vec::new();
        known.extend(
            branch.results.iter().zip(yielded).map(|(&r, &y)| (r, definitions.constant(y))),
        );
        let find = |known: &[(Value, _)], value| match known.iter().find(|(v, _)| *v == value) {
            Some(&(_, constant)) => constant,
            None => definitions.constant(value),
        };
        for inst in between {
            let ty = function.ty(inst.results[0]);
            known.push((inst.results[0], eval::fold(inst.op, &inst.args, ty, |v| find(&known, v))));
        }
        find(&known, guard.args[0]) == Some(true.into())
    };
    let arm = branch.regions.iter_mut().find(|arm| arm.yields() && sets_off(&arm.exit.args))?;
    let mut copier = Copier::with(&branch.results, &arm.exit.args);
    arm.insts.extend(between.iter().chain(&leaving.insts).map(|inst| copier.inst(function, inst)));
    arm.exit = copier.exit(&leaving.exit);
    Some(())
}
