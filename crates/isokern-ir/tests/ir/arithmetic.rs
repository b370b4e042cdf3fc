//! Rules for pure operations against the interpreter, on operands at the edges of their types.

use std::fmt::Write;

use isokern_ir::Type;
use isokern_ir::passes::Tuning;

use crate::run::{Pair, kernel, line};

fn edges(ty: Type) -> Vec<u64> {
    let (top, mask) = (1 << (ty.bits() - 1), ty.mask());
    let bits =
        [0, 1, 2, 3, 7, 8, 31, 100, mask / 3, top - 1, top, top + 1, mask - 7, mask - 1, mask];
    bits.into()
}

/// Stores each of many results, whose last line defines `%r`, in a place of its own.
fn storing(expressions: impl Iterator<Item = String>) -> String {
    expressions.enumerate().fold(String::new(), |mut body, (at, lines)| {
        writeln!(body, "{lines}\n%at: ptr = offset %out, {}i64\nstore %at, %r", at * 8).unwrap();
        body
    })
}

#[test]
fn division_by_constants_is_exact() {
    for ty in [Type::I8, Type::I16, Type::I32, Type::I64] {
        let mut divisors = edges(ty);
        divisors.extend([5, 6, 10, 14, 19, 125, 641, 1_000_000_007].map(|by| by & ty.mask()));
        let expressions = divisors.iter().flat_map(|by| {
            // A smaller range allows a shorter sequence.
            let operands = ["udiv %x", "urem %x", "sdiv %x", "srem %x", "udiv %half"];
            operands.map(|op| format!("%r: {ty} = {op}, {by}{ty}"))
        });
        let body = format!("%half: {ty} = ushr %x, 1{ty}\n{}", storing(expressions));
        let pair = Pair::new(&kernel(&format!("%x: {ty}"), &body), line(1, 1), &Tuning::gpu());
        // The quotient steps at multiples of the divisor, and errors are largest at the top.
        let tops = [ty.mask(), ty.mask() / 2, ty.mask() / 2 + 1];
        let steps = divisors.iter().flat_map(|&by| tops.map(|top| top - top % by.max(1)));
        let near = steps.flat_map(|step| [step, step.wrapping_sub(1), step.wrapping_neg()]);
        near.chain(0..256).for_each(|x| _ = pair.assert_same(&[x]));
    }
}

#[test]
fn pairs_of_integer_operations_keep_their_results() {
    let ops = "add sub mul sdiv udiv srem urem smin umin smax umax and or xor shl sshr ushr";
    for (ty, constants) in [(Type::I8, &[4, 7, -1][..]), (Type::I64, &[i64::MIN])] {
        let constants: Vec<_> = constants.iter().map(|number| format!("{number}{ty}")).collect();
        let operands = || constants.iter().map(String::as_str).chain(["%x", "%y"]);
        for (first, a) in ops.split(' ').flat_map(|op| operands().map(move |a| (op, a))) {
            let binaries = ops.split(' ').flat_map(|op| {
                let orders = operands().map(|b| ("%t", b)).chain([("%x", "%t"), ("%y", "%t")]);
                orders.map(move |(left, right)| format!("%r: {ty} = {op} {left}, {right}"))
            });
            let compares = ["eq", "ult", "ule", "slt", "sle"].into_iter().flat_map(|op| {
                let orders = operands().flat_map(|b| [("%t", b), (b, "%t")]);
                orders.map(move |(left, right)| {
                    format!("%c: bool = {op} {left}, {right}\n%r: {ty} = select %c, %x, %t")
                })
            });
            let body = format!("%t: {ty} = {first} %x, {a}\n{}", storing(binaries.chain(compares)));
            let module = kernel(&format!("%x: {ty}, %y: {ty}"), &body);
            let pair = Pair::new(&module, line(1, 1), &Tuning::gpu());
            let edges = edges(ty);
            for (at, &x) in edges.iter().enumerate() {
                for turn in [0, 1, 7] {
                    pair.assert_same(&[x, edges[(at + turn) % edges.len()]]);
                }
            }
        }
    }
}
