//! Keeps from NVIDIA's compilers the integer patterns that they get wrong, by mixing a constant with a
//! zero that they do not know.

use rustc_hash::FxHashSet;

use crate::code::{V, expand};
use crate::{Binary, Compare, Function, Op, Type, Value};

pub(super) fn hide_patterns(function: &mut Function, zero: Value) {
    compared_shifts(function, zero);
    three_way_comparisons(function, zero);
    lowest_bits(function, zero);
    steps_towards_equality(function, zero);
}

fn compared_by(function: &Function, ops: [Compare; 2]) -> FxHashSet<Value> {
    let mut compared = FxHashSet::default();
    function.body.walk(&mut |inst| {
        if ops.map(Op::Compare).contains(&inst.op) {
            compared.extend(inst.args.iter().copied());
        }
    });
    compared
}

/// NVIDIA's Vulkan driver gets a signed comparison wrong after a 64-bit shift by a constant has
/// overflowed, as if it compared the unshifted value. It cannot do that with a count it does not know.
fn compared_shifts(function: &mut Function, zero: Value) {
    let compared = compared_by(function, [Compare::SLt, Compare::SLe]);
    expand(function, |_, inst, args| {
        let (Op::Binary(Binary::Shl), &[value, count]) = (inst.op, args) else { return None };
        let is_at_risk = value.ty() == Type::I64 && compared.contains(&inst.results[0]);
        is_at_risk.then(|| value.binary(Binary::Shl, count.hidden(Some(zero))))
    });
}

/// NVIDIA's Vulkan driver refuses some kernels that choose among -1, 0 and 1 by two comparisons, as
/// `total_cmp` after a division does. It does not see that in a choice of numbers that it does not know.
fn three_way_comparisons(function: &mut Function, zero: Value) {
    expand(function, |_, inst, args| {
        let (Op::Select, &[condition, a, b]) = (inst.op, args) else { return None };
        let is_sign = |value: V<'_>| {
            let (ty, bits) = (value.ty(), value.known().map(|it| it.bits()));
            matches!(ty, Type::I32 | Type::I64) && (bits == Some(1) || bits == Some(ty.mask()))
        };
        let hidden = |value| if is_sign(value) { V::hidden(value, Some(zero)) } else { value };
        (is_sign(a) || is_sign(b)).then(|| condition.select(hidden(a), hidden(b)))
    });
}

/// NVIDIA's Vulkan driver turns `(x & 1) * y` into a choice, and may then take the bit of a 64-bit `x` to be set.
fn lowest_bits(function: &mut Function, zero: Value) {
    expand(function, |_, inst, args| {
        let (Op::Binary(Binary::And), &[a, b]) = (inst.op, args) else { return None };
        let (value, mask) = if a.known().is_some() { (b, a) } else { (a, b) };
        let is_at_risk = mask.ty() != Type::Bool && mask.known()?.bits() == 1;
        is_at_risk.then(|| value & mask.hidden(Some(zero)))
    });
}

/// NVIDIA's Vulkan driver unrolls a loop that counts until `==` with a signed `<`, so one that passes 2³¹ runs on
/// for 2³² trips. It leaves a loop alone whose step it does not know.
fn steps_towards_equality(function: &mut Function, zero: Value) {
    let (compared, mut carried) =
        (compared_by(function, [Compare::Eq, Compare::Ne]), FxHashSet::default());
    function.body.walk(&mut |inst| {
        carried.extend(inst.regions.iter().flat_map(|it| it.params.iter().copied()))
    });
    expand(function, |_, inst, args| {
        let (Op::Binary(op @ (Binary::Add | Binary::Sub)), &[a, b]) = (inst.op, args) else {
            return None;
        };
        let counter = inst.args[usize::from(a.known().is_some())];
        let is_at_risk = carried.contains(&counter)
            && [counter, inst.results[0]].iter().any(|it| compared.contains(it));
        let hidden = |it| if V::known(it).is_some() { V::hidden(it, Some(zero)) } else { it };
        is_at_risk.then(|| hidden(a).binary(op, hidden(b)))
    });
}
