//! Keeps values in narrower types where their ranges allow. The simplifier then removes the casts
//! between one narrowed operation and the next.

use rustc_hash::FxHashMap;

use super::Context;
use super::edit::{Editor, rewrite};
use crate::Binary::*;
use crate::analysis::ranges::{order, ordering};
use crate::analysis::{Range, Ranges, for_each_flow, ranges};
use crate::{Cast, Compare, Exit, ExitKind, Function, Inst, Op, Type, Value, Values};

/// Does 64-bit arithmetic in 32 bits. A GPU needs two or more instructions and registers otherwise.
pub(super) fn narrow(function: &mut Function, context: &mut Context) {
    let ranges = ranges(function, context.specialization);
    rewrite(function, |editor, inst| {
        if narrow_operation(editor, &ranges, &inst).is_none() {
            editor.push(inst);
        }
    });
    narrow_carried(function, Type::I32, |value| ranges.get(value).is_some_and(fits));
}

/// Turns results and loop parameters that are flags, kept in memory as bytes, back into `Bool`s.
pub(super) fn narrow_flags(function: &mut Function, context: &mut Context) {
    let mut bytes = false;
    for_each_flow(function, &mut |_, to| bytes |= function.ty(to) == Type::I8);
    if bytes {
        let ranges = ranges(function, context.specialization);
        let is_flag = |range: Range| range.ty == Type::I8 && range.max <= 1;
        context.changed |=
            narrow_carried(function, Type::Bool, |value| ranges.get(value).is_some_and(is_flag));
    }
}

fn fits(range: Range) -> bool {
    range.ty == Type::I64 && range.fits_unsigned(Type::I32)
}

fn narrow_operation(editor: &mut Editor, ranges: &Ranges, inst: &Inst) -> Option<()> {
    let result = *inst.results.first()?;
    let operands = || inst.args.iter().map(|&arg| ranges.of(arg));
    let small_count = || ranges.of(inst.args[1]).max < 32;
    let all_fit = || operands().all(fits);
    let op = match inst.op {
        // The low half of these depends only on low halves.
        Op::Binary(Add | Sub | Mul | And | Or | Xor) | Op::Select if fits(ranges.of(result)) => {
            inst.op
        }
        Op::Binary(Shl) if fits(ranges.of(result)) && small_count() => inst.op,
        Op::Binary(UShr) if all_fit() && small_count() => inst.op,
        Op::Binary(UDiv | URem | UMin | UMax) if all_fit() => inst.op,
        Op::Compare(op) if all_fit() => {
            Op::Compare(order(op).map_or(op, |(_, strict)| ordering(false, strict)))
        }
        Op::Binary(UDiv | SDiv) if editor.ty(result) == Type::I64 => {
            divide_narrow_if_possible(editor, inst);
            return Some(());
        }
        _ => return None,
    };
    let args = low_halves(editor, &inst.args);
    if let Op::Compare(_) = op {
        editor.define(result, op, &args);
    } else {
        let narrow = editor.value(op, &args, Type::I32);
        editor.define(result, Op::Cast(Cast::ZeroExtend), &[narrow]);
    }
    Some(())
}

fn low_halves(editor: &mut Editor, values: &[Value]) -> Values {
    let mut low = |value| match editor.ty(value) {
        Type::I64 => editor.cast(Cast::Truncate, value, Type::I32),
        _ => value,
    };
    values.iter().map(|&value| low(value)).collect()
}

/// Tests at run time, since 64-bit division is several times slower and indices are mostly small.
fn divide_narrow_if_possible(editor: &mut Editor, inst: &Inst) {
    let either = editor.binary(Or, inst.args[0], inst.args[1]);
    let most = editor.constant(u64::from(u32::MAX));
    let small = editor.compare(Compare::ULe, either, most);
    editor.open(&[]);
    let args = low_halves(editor, &inst.args);
    let narrow = editor.binary(UDiv, args[0], args[1]);
    let quotient = editor.cast(Cast::ZeroExtend, narrow, Type::I64);
    let quick = editor.close(ExitKind::Yield, &[quotient]);
    editor.open(&[]);
    let quotient = editor.value(inst.op, &inst.args, Type::I64);
    let regions = vec![quick, editor.close(ExitKind::Yield, &[quotient])];
    editor.push(Inst { regions, ..Inst::new(Op::If, &[small], &inst.results, inst.location) });
}

/// Gives the chosen results and loop parameters the type `to`, and says whether there were any.
fn narrow_carried(function: &mut Function, to: Type, chosen: impl Fn(Value) -> bool) -> bool {
    let mut changed = false;
    rewrite(function, |editor, mut inst| {
        if inst.regions.is_empty() {
            return editor.push(inst);
        }
        let mut marks: FxHashMap<ExitKind, Vec<bool>> = FxHashMap::default();
        let results: Vec<bool> = inst.results.iter().map(|&result| chosen(result)).collect();
        marks.extend(inst.op.label().map(|label| (ExitKind::Break(label), results.clone())));
        if let Op::Loop(label) = inst.op {
            let body = &mut inst.regions[0];
            let params: Vec<bool> = body.params.iter().map(|&param| chosen(param)).collect();
            shrink(editor, &mut inst.args, &params, to);
            let widening = retype(editor, &mut body.params, &params, to);
            body.insts.splice(0..0, widening);
            marks.insert(ExitKind::Continue(label), params);
        }
        if marks.values().chain([&results]).any(|marks| marks.contains(&true)) {
            changed = true;
            for region in &mut inst.regions {
                let mut pass = |editor: &mut Editor, exit: &mut Exit| {
                    shrink(editor, &mut exit.args, marks.get(&exit.kind).map_or(&[], |m| m), to);
                };
                editor.before_exits(region, &mut pass);
                if region.yields() {
                    editor.open(&[]);
                    shrink(editor, &mut region.exit.args, &results, to);
                    region.insts.extend(editor.close(ExitKind::Stop, &[]).insts);
                }
            }
        }
        let widening = retype(editor, &mut inst.results, &results, to);
        editor.push(inst);
        editor.extend(widening);
    });
    changed
}

/// Appends casts of the marked values, and puts those in their place.
fn shrink(editor: &mut Editor, values: &mut [Value], marks: &[bool], to: Type) {
    for (value, _) in values.iter_mut().zip(marks).filter(|(_, marked)| **marked) {
        *value = if to == Type::Bool {
            let zero = editor.int(editor.ty(*value), 0);
            editor.compare(Compare::Ne, *value, zero)
        } else {
            editor.cast(Cast::Truncate, *value, to)
        };
    }
}

/// Puts new values in place of the marked ones, and gives instructions that define the old.
fn retype(editor: &mut Editor, values: &mut [Value], marks: &[bool], to: Type) -> Vec<Inst> {
    let marked = values.iter_mut().zip(marks).filter(|(_, marked)| **marked);
    let mut widen = |value: &mut Value| {
        let wide = std::mem::replace(value, editor.function().new_value(to));
        Inst::new(Op::Cast(Cast::ZeroExtend), &[*value], &[wide], editor.location)
    };
    marked.map(|(value, _)| widen(value)).collect()
}
