//! Moves what is the same in every iteration to before its loop.
//!
//! Pure instructions can always move. A load or a check moves only if the first iteration is sure
//! to reach it, and then runs only if the loop's test lets that iteration begin. A check also
//! needs that nothing which can be observed, another check included, comes before it.

use rustc_hash::FxHashSet;

use super::Context;
use super::cost::cost;
use super::edit::{Copier, Editor, rewrite};
use crate::analysis::{Aliasing, Definitions};
use crate::{ExitKind, Function, Inst, Op, Region, Value, Values};

/// The dearest operation that is moved out of a branch, where it might never have run.
const MAX_SPECULATED_COST: u32 = 4;

pub(super) fn hoist_invariants(function: &mut Function, context: &mut Context) {
    let definitions = Definitions::of(function);
    rewrite(function, |editor, mut inst| {
        if let Op::Loop(_) = inst.op {
            let mut inner = inst.inner_values();
            context.changed |=
                hoist_pure(editor, &definitions, &mut inst.regions[0], &mut inner, u32::MAX);
        }
        editor.push(inst);
    });
    let aliasing = Aliasing::of(function, context.kernel, context.specialization);
    rewrite(function, |editor, mut inst| {
        if let Op::Loop(_) = inst.op {
            context.changed |= hoist_accesses(editor, &aliasing, &mut inst);
        }
        editor.push(inst);
    });
}

fn is_invariant(inst: &Inst, inner: &FxHashSet<Value>) -> bool {
    !inst.args.iter().any(|arg| inner.contains(arg))
}

fn hoist_pure(
    editor: &mut Editor,
    definitions: &Definitions,
    region: &mut Region,
    inner: &mut FxHashSet<Value>,
    max_cost: u32,
) -> bool {
    let mut changed = false;
    for mut inst in std::mem::take(&mut region.insts) {
        // An access adds a constant for free, whereas each hoisted address takes a register.
        let free = inst.op == Op::Offset && definitions.constant(inst.args[1]).is_some();
        if inst.op.is_pure() && !free && cost(inst.op) <= max_cost && is_invariant(&inst, inner) {
            inner.remove(&inst.results[0]);
            editor.push(inst);
            changed = true;
            continue;
        }
        // Nested loops have been emptied already, and what leaves the loop runs once at most.
        if inst.guard().is_none() && !matches!(inst.op, Op::Loop(_)) {
            for nested in &mut inst.regions {
                changed |= hoist_pure(editor, definitions, nested, inner, MAX_SPECULATED_COST);
            }
        }
        region.insts.push(inst);
    }
    changed
}

fn hoist_accesses(editor: &mut Editor, aliasing: &Aliasing, repeat: &mut Inst) -> bool {
    let before_test = extract(editor, aliasing, repeat, 0);
    let changed = !before_test.is_empty();
    editor.extend(before_test);
    let Some(test) = repeat.loop_test() else { return changed };
    let after_test = extract(editor, aliasing, repeat, test + 1);
    if after_test.is_empty() {
        return changed;
    }
    if_entered(editor, repeat, test, &after_test);
    true
}

/// Appends instructions so that they run only if the loop's test will let an iteration begin.
pub(super) fn if_entered(editor: &mut Editor, repeat: &Inst, test: usize, insts: &[Inst]) {
    let body = &repeat.regions[0];
    let mut copier = Copier::with(&body.params, &repeat.args);
    copier.append(editor, &body.insts[..test]);
    let skipped = copier.value(body.insts[test].args[0]);

    let results: Values = insts.iter().flat_map(|inst| &inst.results).copied().collect();
    let types = editor.types(&results);
    editor.open(&[]);
    let unused: Values = types.iter().map(|&ty| editor.value(Op::Undefined, &[], ty)).collect();
    let not_entered = editor.close(ExitKind::Yield, &unused);
    editor.open(&[]);
    copier.append(editor, insts);
    let values: Values = results.iter().map(|&result| copier.value(result)).collect();
    let regions = vec![not_entered, editor.close(ExitKind::Yield, &values)];
    editor.push(Inst { regions, ..Inst::new(Op::If, &[skipped], &results, repeat.location) });
}

pub(super) fn may_not_finish(inst: &Inst) -> bool {
    inst.contains(&|op| matches!(op, Op::Check(_) | Op::Loop(_))) || inst.exits_outward()
}

/// Takes out the invariant loads and checks that are sure to run once the instruction at `start`
/// has been reached, with the pure instructions that depend on them.
fn extract(editor: &Editor, aliasing: &Aliasing, repeat: &mut Inst, start: usize) -> Vec<Inst> {
    let mut inner = repeat.inner_values();
    let mut moves = vec![false; start];
    let mut observed = false;
    for inst in &repeat.regions[0].insts[start..] {
        let movable = is_invariant(inst, &inner)
            && match inst.op {
                Op::Load { volatile: false } => {
                    !aliasing.clobbers(repeat, inst.args[0], editor.ty(inst.results[0]))
                }
                Op::Check(_) => !observed,
                op => op.is_pure(),
            };
        if movable {
            inst.results.iter().for_each(|result| _ = inner.remove(result));
        } else if may_not_finish(inst) {
            break;
        } else {
            observed |= !inst.op.is_pure() && inst.op != Op::Load { volatile: false };
        }
        moves.push(movable);
    }
    let insts = &repeat.regions[0].insts;
    if !insts.iter().zip(&moves).any(|(inst, &moves)| moves && !inst.op.is_pure()) {
        return Vec::new();
    }
    let mut moves = moves.into_iter();
    repeat.regions[0].insts.extract_if(.., |_| moves.next() == Some(true)).collect()
}
