//! Turns division by a constant into multiplication and shifts, by the method of Granlund and
//! Montgomery. A remainder is taken from its quotient, so that `x / n` and `x % n` divide once.

use super::Context;
use super::edit::{Editor, rewrite};
use crate::Binary::{self, *};
use crate::analysis::{Definitions, ranges};
use crate::{Function, Op, Value};

pub(super) fn expand_division(function: &mut Function, context: &mut Context) {
    let divides = |op| matches!(op, Op::Binary(SDiv | UDiv | SRem | URem));
    if !function.body.contains(&divides) {
        return;
    }
    let (definitions, ranges) =
        (Definitions::of(function), ranges(function, context.specialization));
    rewrite(function, |editor, inst| {
        let (Op::Binary(op), true) = (inst.op, divides(inst.op)) else { return editor.push(inst) };
        let (a, b, signed) = (inst.args[0], inst.args[1], matches!(op, SDiv | SRem));
        let quotient = match definitions.constant(b) {
            Some(by) if signed && by.signed().unsigned_abs() > 1 => {
                signed_quotient(editor, a, by.signed())
            }
            Some(by) if !signed && by.bits() > 1 => {
                let max = ranges.get(a).map_or(by.ty().mask(), |range| range.max);
                unsigned_quotient(editor, a, max, by.bits())
            }
            _ => editor.binary(if signed { SDiv } else { UDiv }, a, b),
        };
        if let SRem | URem = op {
            let whole = editor.binary(Mul, quotient, b);
            editor.define(inst.results[0], Op::Binary(Sub), &[a, whole]);
        } else {
            editor.replace(inst.results[0], quotient);
        }
    });
}

fn with(editor: &mut Editor, op: Binary, a: Value, bits: impl Into<u128>) -> Value {
    let b = editor.int(editor.ty(a), bits.into() as u64);
    editor.binary(op, a, b)
}

/// The number of bits in `by - 1`.
fn ceiling_log(by: u64) -> u32 {
    u64::BITS - (by - 1).leading_zeros()
}

/// `a / by`, where `a` is at most `max`.
fn unsigned_quotient(editor: &mut Editor, a: Value, max: u64, by: u64) -> Value {
    let (width, log, by) = (editor.ty(a).bits(), ceiling_log(by), u128::from(by));
    for shift in 0..log {
        let scale = 1u128 << (width + shift);
        let factor = scale.div_ceil(by);
        // The factor is a little too large. That is harmless while the excess stays below 1 / by.
        if factor >> width == 0 && (factor * by - scale) * u128::from(max) < scale {
            let high = with(editor, UMulHigh, a, factor);
            return with(editor, UShr, high, shift);
        }
    }
    // The factor needs one bit more than the type has: `a` is added for it, without overflow.
    let high = with(editor, UMulHigh, a, (((1 << log) - by) << width) / by + 1);
    let gap = editor.binary(Sub, a, high);
    let half = with(editor, UShr, gap, 1u32);
    let mean = editor.binary(Add, high, half);
    with(editor, UShr, mean, log - 1)
}

fn signed_quotient(editor: &mut Editor, a: Value, by: i64) -> Value {
    let (ty, size) = (editor.ty(a), by.unsigned_abs());
    let (width, log) = (ty.bits(), ceiling_log(size));
    let sign = with(editor, SShr, a, width - 1);
    let quotient = if size.is_power_of_two() {
        let bias = with(editor, UShr, sign, width - log);
        let biased = editor.binary(Add, a, bias);
        with(editor, SShr, biased, log)
    } else {
        let high = with(editor, SMulHigh, a, (1u128 << (width - 1 + log)) / u128::from(size) + 1);
        let sum = editor.binary(Add, high, a);
        let floor = with(editor, SShr, sum, log - 1);
        editor.binary(Sub, floor, sign)
    };
    if by < 0 { with(editor, Mul, quotient, u64::MAX) } else { quotient }
}
