//! Replaces a small loop that ends after a known number of iterations by copies of its body.
//!
//! The number is found by running the loop on constants, so any rule for the next counter will do. A
//! loop with which items share out a tile has no one number, but ranges may show that it is small.

use rustc_hash::FxHashMap;

use super::Context;
use super::cost::size;
use super::edit::{Copier, Editor, retarget, rewrite};
use crate::analysis::{Counter, Definitions, Origins, Range, Ranges, is_meeting, origins, ranges};
use crate::{
    Binary, Constant, ExitKind, Function, Inst, Label, Op, Region, Space, Type, Value, Values, eval,
};

/// How much larger a loop may become if that may bring a private array into registers.
const PRIVATE_ARRAY_BONUS: u32 = 4;

/// Unrolls loops so short that making their checks beforehand would save nothing.
pub(super) fn unroll_short(function: &mut Function, context: &mut Context) {
    let ranges = ranges(function, context.specialization);
    unroll_up_to(4, Some(&ranges), function, context);
}

pub(super) fn unroll(function: &mut Function, context: &mut Context) {
    unroll_up_to(64, None, function, context);
}

fn unroll_up_to(
    max_iterations: u32,
    ranges: Option<&Ranges>,
    function: &mut Function,
    context: &mut Context,
) {
    let (definitions, origins) = (Definitions::of(function), origins(function));
    // A loop around one that was just unrolled waits until that has been simplified.
    let first_new = function.label_count;
    rewrite(function, |editor, inst| {
        let Op::Loop(label) = inst.op else { return editor.push(inst) };
        let body = &inst.regions[0];
        let bonus = if indexes_private(body, &origins) { PRIVATE_ARRAY_BONUS } else { 1 };
        let budget = (context.tuning.unrolled_size * bonus).min(context.growth);
        let size = size(body).max(1);
        let most = (budget / size).clamp(1, max_iterations);
        let waits = |label: Label| label.0 >= first_new || context.cold.contains(&label);
        if !inst.contains(&|op| op.label().is_some_and(waits))
            && let Some(end) = find_end(editor, &definitions, &inst, label, most).or_else(|| {
                latest_end(&definitions, ranges?, &inst).filter(|end| end.iterations <= most)
            })
        {
            context.growth -= size * end.iterations.saturating_sub(1);
            context.changed = true;
            write_out(editor, &inst, label, end);
        } else {
            editor.push(inst);
        }
    });
}

fn indexes_private(body: &Region, origins: &Origins) -> bool {
    let mut found = false;
    body.walk(&mut |inst| {
        found |= inst.op == Op::Offset && origins.space(inst.args[0]) == Some(Space::Private);
    });
    found
}

/// After so many whole iterations, the guard at this index is sure to leave the loop.
#[derive(Clone, Copy)]
struct End {
    iterations: u32,
    guard: usize,
}

fn find_end(
    editor: &Editor,
    definitions: &Definitions,
    repeat: &Inst,
    label: Label,
    most: u32,
) -> Option<End> {
    let (body, again) = (&repeat.regions[0], ExitKind::Continue(label));
    let continues = body.exits(again);
    // Only what comes before the first continue is sure to run.
    let repeats = |inst: &Inst| inst.regions.iter().any(|arm| !arm.exits(again).is_empty());
    let sure = body.insts.iter().position(repeats).unwrap_or(body.insts.len());
    let mut state: Vec<_> = repeat.args.iter().map(|&arg| definitions.constant(arg)).collect();
    for iterations in 0..=most {
        let params = body.params.iter().zip(&state);
        let mut known: FxHashMap<Value, Constant> =
            params.filter_map(|(&param, &constant)| Some((param, constant?))).collect();
        if known.is_empty() {
            return None;
        }
        for (at, inst) in body.insts.iter().enumerate() {
            let value = |value| known.get(&value).copied().or(definitions.constant(value));
            if inst.op.is_pure() {
                let constant = evaluate(inst, editor.ty(inst.results[0]), value);
                known.extend(constant.map(|constant| (inst.results[0], constant)));
            } else if at < sure
                && inst.guard().is_some()
                && value(inst.args[0]) == Some(true.into())
            {
                return Some(End { iterations, guard: at });
            }
        }
        for (at, next) in state.iter_mut().enumerate() {
            let value = |value| known.get(&value).copied().or(definitions.constant(value));
            let mut passed = continues.iter().map(|exit| value(exit.args[at]));
            *next = passed.next()?.filter(|&first| passed.all(|other| other == Some(first)));
        }
    }
    None
}

/// The end of the longest run that a rising counter can make. Earlier guards may end it sooner.
fn latest_end(definitions: &Definitions, ranges: &Ranges, repeat: &Inst) -> Option<End> {
    let counter = Counter::of(repeat, &repeat.inner_values(), definitions)?;
    let step = definitions.constant(counter.step).map(|step| i128::from(step.signed()));
    let step = step.filter(|&step| step > 0 && !repeat.contains(&is_meeting))?;
    let (first, _) = ranges.get(counter.initial)?.span(counter.signed);
    let bound = ranges.get(counter.bound)?;
    let last = bound.span(counter.signed).1 - i128::from(counter.strict);
    let wraps = last + step > Range::full(bound.ty).span(counter.signed).1;
    let iterations = u32::try_from((last - first).div_euclid(step) + 1).ok().filter(|_| !wraps)?;
    Some(End { iterations, guard: counter.guard })
}

/// Folds, and also settles `false && unknown` and `true || unknown`.
fn evaluate(inst: &Inst, ty: Type, known: impl Fn(Value) -> Option<Constant>) -> Option<Constant> {
    let decisive = match inst.op {
        Op::Binary(Binary::And) => Some(Constant::new(ty, 0)),
        Op::Binary(Binary::Or) => Some(Constant::new(ty, u64::MAX)),
        _ => None,
    };
    let decided = decisive.filter(|_| inst.args.iter().any(|&arg| known(arg) == decisive));
    decided.or_else(|| eval::fold(inst.op, &inst.args, ty, known))
}

fn write_out(editor: &mut Editor, repeat: &Inst, label: Label, end: End) {
    let body = &repeat.regions[0];
    let outer = editor.new_label();
    editor.open(&[]);
    let mut state = repeat.args.clone();
    for _ in 0..end.iterations {
        state = iteration(editor, body, label, &state, None);
    }
    let mut copier = Copier::with(&body.params, &state);
    let leaving = &body.insts[end.guard].regions[0];
    copier.append(editor, body.insts[..end.guard].iter().chain(&leaving.insts));
    let mut copies = editor.finish(Values::new(), copier.exit(&leaving.exit));
    retarget(&mut copies, ExitKind::Break(label), ExitKind::Break(outer));
    let block = Inst::new(Op::Block(outer), &[], &repeat.results, repeat.location);
    editor.push(Inst { regions: vec![copies], ..block });
}

/// Appends a copy of a loop's body, but for the instruction at `skipped`, and gives the parameters
/// of the next iteration. Its breaks still name the loop.
pub(super) fn iteration(
    editor: &mut Editor,
    body: &Region,
    label: Label,
    state: &[Value],
    skipped: Option<usize>,
) -> Values {
    let mut copier = Copier::with(&body.params, state);
    editor.open(&[]);
    let insts = body.insts.iter().enumerate().filter(|&(at, _)| Some(at) != skipped);
    copier.append(editor, insts.map(|(_, inst)| inst));
    let mut copy = editor.finish(Values::new(), copier.exit(&body.exit));
    let block = editor.new_label();
    retarget(&mut copy, ExitKind::Continue(label), ExitKind::Break(block));
    editor.nest_like(Op::Block(block), &[], vec![copy], state)
}
