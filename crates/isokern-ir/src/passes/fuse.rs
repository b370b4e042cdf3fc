//! Under `fast_math`, makes a product and the sum that uses it one fused multiply-add.

use super::Context;
use super::edit::rewrite;
use crate::analysis::{Definitions, use_counts};
use crate::{Binary, Function, Op, Unary};

pub(super) fn fuse(function: &mut Function, _: &mut Context) {
    let (definitions, uses) = (Definitions::of(function), use_counts(function));
    rewrite(function, |editor, inst| {
        let Op::Binary(op @ (Binary::FAdd | Binary::FSub)) = inst.op else {
            return editor.push(inst);
        };
        // The product with fewer uses is the likelier to disappear.
        let product = |at: usize| Some((at, definitions.binary(inst.args[at], Binary::FMul)?));
        let best = (0..2).filter_map(product).min_by_key(|&(at, _)| uses[inst.args[at].index()]);
        let Some((at, (a, b))) = best else { return editor.push(inst) };
        let mut args = [a, b, inst.args[1 - at]];
        if op == Binary::FSub {
            let subtracted = &mut args[if at == 0 { 2 } else { 1 }];
            *subtracted = editor.unary(Unary::FNeg, *subtracted);
        }
        editor.define(inst.results[0], Op::Fma, &args);
    });
}
