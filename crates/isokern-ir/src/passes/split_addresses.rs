//! Moves the constant terms of an index out to a last, constant offset. Neighbouring accesses, as
//! in a stencil or an unrolled loop, then share one address.
//!
//! It runs late, because what is known about an index no longer applies to its parts.

use super::Context;
use super::edit::{Editor, rewrite};
use crate::analysis::{Definitions, Range, Ranges, ranges};
use crate::{Binary, Cast, Function, Op, Value, eval};

/// How many operations deep an index is followed.
const MAX_DEPTH: u32 = 6;

pub(super) fn split_addresses(function: &mut Function, context: &mut Context) {
    let splitter = Splitter {
        definitions: Definitions::of(function),
        ranges: ranges(function, context.specialization),
    };
    rewrite(function, |editor, mut inst| {
        if inst.op == Op::Offset
            && let (rest, constant @ 1..) = splitter.split(editor, inst.args[1], MAX_DEPTH)
        {
            inst.args[0] = editor.offset(inst.args[0], rest);
            inst.args[1] = editor.constant(constant);
        }
        editor.push(inst);
    });
}

struct Splitter {
    definitions: Definitions,
    ranges: Ranges,
}

impl Splitter {
    /// A value as the wrapping sum of another and a constant.
    fn split(&self, editor: &mut Editor, value: Value, depth: u32) -> (Value, u64) {
        let split = depth.checked_sub(1).and_then(|depth| self.try_split(editor, value, depth));
        let split = split.map(|(rest, constant)| (rest, constant & editor.ty(value).mask()));
        split.filter(|&(_, constant)| constant != 0).unwrap_or((value, 0))
    }

    fn try_split(&self, editor: &mut Editor, value: Value, depth: u32) -> Option<(Value, u64)> {
        let (made, ty) = (self.definitions.get(value)?, editor.ty(value));
        if let Some((x, added)) = self.definitions.with_constant(value, Binary::Add) {
            let (rest, constant) = self.split(editor, x, depth);
            return Some((rest, constant.wrapping_add(added)));
        }
        if let Some((x, factor)) = self.definitions.scaled(value) {
            let (rest, constant @ 1..) = self.split(editor, x, depth) else { return None };
            let scale = editor.int(ty, factor);
            return Some((editor.binary(Binary::Mul, rest, scale), constant.wrapping_mul(factor)));
        }
        match (made.op, made.args()) {
            (Op::Binary(op @ (Binary::Add | Binary::Sub)), &[a, b]) => {
                let (a, b) = (self.split(editor, a, depth), self.split(editor, b, depth));
                let constant = eval::binary(op, ty, a.1, b.1);
                (constant != 0).then(|| (editor.binary(op, a.0, b.0), constant))
            }
            (Op::Cast(op @ (Cast::ZeroExtend | Cast::SignExtend)), &[narrow]) => {
                let (rest, constant @ 1..) = self.split(editor, narrow, depth) else { return None };
                let (range, signed) = (self.ranges.of(narrow), op == Cast::SignExtend);
                let constant = range.ty.signed(constant);
                let ((low, high), limits) =
                    (range.span(signed), Range::full(range.ty).span(signed));
                let exact = limits.0 <= low - i128::from(constant)
                    && high - i128::from(constant) <= limits.1;
                exact.then(|| (editor.cast(op, rest, ty), constant as u64))
            }
            _ => None,
        }
    }
}
