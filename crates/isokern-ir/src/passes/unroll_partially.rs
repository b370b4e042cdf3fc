//! Runs several iterations of a small counted loop between two tests. On a GPU that lets their
//! loads be in flight together and merge into wide ones.

use super::Context;
use super::cost::size;
use super::edit::{Editor, retarget, rewrite};
use super::unroll::iteration;
use crate::analysis::ranges::ordering;
use crate::analysis::{Counter, Definitions, Range, is_meeting};
use crate::{Binary, ExitKind, Function, Inst, Label, Op, Region, Unary, Value, Values};

/// The largest that an unrolled body may be.
const MAX_SIZE: u32 = 320;

/// A loop of unknown length may be short, and then only its remainder runs.
const MAX_FACTOR_IF_UNKNOWN: u32 = 4;

pub(super) fn unroll_partially(function: &mut Function, context: &mut Context) {
    let definitions = Definitions::of(function);
    rewrite(function, |editor, mut inst| {
        let Op::Loop(label) = inst.op else { return editor.push(inst) };
        let body = &inst.regions[0];
        let unsuited = |op| matches!(op, Op::Loop(_) | Op::Print(_)) || is_meeting(op);
        let counter = Counter::of(&inst, &inst.inner_values(), &definitions).filter(|counter| {
            counter.alone && !context.cold.contains(&label) && !body.contains(&unsuited)
        });
        let stride = counter.and_then(|counter| definitions.constant(counter.step));
        let stride = stride.map(|step| step.signed().unsigned_abs()).filter(|&stride| stride > 0);
        let size = size(body).max(1);
        let most = (MAX_SIZE.min(context.growth) / size).min(context.tuning.unroll_factor);
        let (Some(counter), Some(stride), 2..) = (counter, stride, most) else {
            return editor.push(inst);
        };
        let factor = 1 << most.ilog2();
        context.growth -= size * factor;
        context.changed = true;
        if divides_evenly(&definitions, &counter, stride, factor) {
            let params = editor.open_like(&body.params);
            let state = iteration(editor, body, label, &params, None);
            inst.regions[0] = repeat(editor, body, label, state, counter.guard, factor - 1);
            editor.push(inst);
        } else {
            with_remainder(
                editor,
                inst,
                label,
                &counter,
                stride,
                factor.min(MAX_FACTOR_IF_UNKNOWN),
            );
        }
    });
}

/// Whether the count of iterations is known to be a multiple of the factor.
fn divides_evenly(definitions: &Definitions, counter: &Counter, stride: u64, factor: u32) -> bool {
    let read = |value| Some(Range::from(definitions.constant(value)?).span(counter.signed).0);
    read(counter.initial).zip(read(counter.bound)).is_some_and(|(initial, bound)| {
        counter.strict && (bound - initial) % (i128::from(stride) * i128::from(factor)) == 0
    })
}

/// Ends the open region with copies of the body that lack its guard, and a continue.
fn repeat(
    editor: &mut Editor,
    body: &Region,
    label: Label,
    mut state: Values,
    guard: usize,
    copies: u32,
) -> Region {
    for _ in 0..copies {
        state = iteration(editor, body, label, &state, Some(guard));
    }
    editor.close(ExitKind::Continue(label), &state)
}

/// Puts an unrolled loop, which stops well short of the bound, before the original.
fn with_remainder(
    editor: &mut Editor,
    original: Inst,
    label: Label,
    counter: &Counter,
    stride: u64,
    factor: u32,
) {
    let (body, ty) = (&original.regions[0], editor.ty(counter.param));
    let reach = stride.checked_mul((factor - 1).into()).filter(|&reach| reach <= ty.mask() / 2);
    let Some(reach) = reach else { return editor.push(original) };
    let limit = limit(editor, counter, reach);
    let (outer, fast) = (editor.new_label(), editor.new_label());

    editor.open(&[]);
    let params = editor.open_like(&body.params);
    let at = body.params.iter().position(|&param| param == counter.param);
    let count = params[at.expect("a counter is a parameter")];
    let (low, high) = if counter.falls { (limit, count) } else { (count, limit) };
    let fits = editor.compare(ordering(counter.signed, true), low, high);
    let near = editor.unary(Unary::Not, fits);
    editor.exit_if(near, ExitKind::Break(fast), &params);
    let mut unrolled = repeat(editor, body, label, params, counter.guard, factor);
    unrolled.exit.kind = ExitKind::Continue(fast);
    retarget(&mut unrolled, ExitKind::Break(label), ExitKind::Break(outer));
    let state = editor.nest_like(Op::Loop(fast), &original.args, vec![unrolled], &original.args);
    let results = editor.nest_like(original.op, &state, original.regions, &original.results);
    let regions = vec![editor.close(ExitKind::Yield, &results)];
    let block = Inst::new(Op::Block(outer), &[], &original.results, original.location);
    editor.push(Inst { regions, ..block });
}

/// The bound, moved toward the start by `reach` but no further than the type allows.
fn limit(editor: &mut Editor, counter: &Counter, reach: u64) -> Value {
    let ty = editor.ty(counter.bound);
    let (least, most) = Range::full(ty).span(counter.signed);
    let (clamp, end, shift) = match (counter.falls, counter.signed) {
        (false, false) => (Binary::UMax, least, reach.wrapping_neg()),
        (false, true) => (Binary::SMax, least, reach.wrapping_neg()),
        (true, false) => (Binary::UMin, most, reach),
        (true, true) => (Binary::SMin, most, reach),
    };
    let (edge, shift) = (editor.int(ty, (end as u64).wrapping_sub(shift)), editor.int(ty, shift));
    let clamped = editor.binary(clamp, counter.bound, edge);
    editor.binary(Binary::Add, clamped, shift)
}
