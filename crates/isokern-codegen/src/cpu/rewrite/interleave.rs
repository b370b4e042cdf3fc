//! Stores private arrays element by element rather than item by item, where all the items use the
//! same indices. Each access is then a plain vector access instead of a gather or a scatter.

use isokern_ir::analysis::uniformity::{Lanes, Question, Shape, Uniformity};
use isokern_ir::{Axis, Binary, Builtin, Function, Inst, Layout, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::push;

/// Every item of the group gets a copy, so larger arrays would crowd the cache.
const LARGEST: u64 = 4096;

pub fn interleave_private_arrays(function: &mut Function, group_size: [u32; 3]) {
    let Survey { roots, elements } = survey(function, group_size);
    if elements.is_empty() {
        return;
    }
    // The spare lanes keep an item's elements out of each other's cache sets.
    let pitch = u64::from(group_size.iter().product::<u32>()).next_multiple_of(32) + 16;
    let Function { body, types, .. } = function;
    let scale = |types: &mut Vec<Type>, insts: &mut Vec<Inst>, value: Value, factor: u64| {
        let factor = push(types, insts, Op::Const(factor.into()), &[], Type::I64);
        push(types, insts, Op::Binary(Binary::Mul), &[value, factor], Type::I64)
    };

    let mut start = Vec::new();
    let mut item = push(types, &mut start, Op::Const(0u64.into()), &[], Type::I64);
    for (axis, size) in Axis::ALL.into_iter().zip(group_size).rev().filter(|&(_, size)| size > 1) {
        let id = push(types, &mut start, Op::Builtin(Builtin::LocalId(axis)), &[], Type::I64);
        let before = scale(types, &mut start, item, size.into());
        item = push(types, &mut start, Op::Binary(Binary::Add), &[before, id], Type::I64);
    }
    body.for_each_region_mut(&mut |region| {
        for mut inst in std::mem::take(&mut region.insts) {
            let element = inst.results.first().and_then(|result| elements.get(roots.get(result)?));
            let insts = &mut region.insts;
            match (inst.op, element) {
                (Op::Private(layout), Some(&element)) => {
                    let all = Op::Shared(Layout { size: layout.size * pitch, align: 64 });
                    let all = push(types, insts, all, &[], Type::Ptr);
                    inst.op = Op::Offset;
                    inst.args.extend([all, scale(types, insts, item, element)]);
                }
                (_, Some(_)) => inst.args[1] = scale(types, insts, inst.args[1], pitch),
                (_, None) => {}
            }
            insts.push(inst);
        }
    });
    body.insts.splice(0..0, start);
}

struct Survey {
    /// The private allocation that each pointer is offset from.
    roots: FxHashMap<Value, Value>,
    /// The size of every access to each allocation that is to be interleaved.
    elements: FxHashMap<Value, u64>,
}

fn survey(function: &Function, group_size: [u32; 3]) -> Survey {
    let question = Question {
        lanes: Lanes::group(group_size),
        types: &function.types,
        constant: &|_| None,
        params: &[],
        may_guess: &|_| false,
    };
    let uniformity = std::cell::LazyCell::new(|| Uniformity::new(&function.body, &question));
    let mut roots = FxHashMap::default();
    let mut elements = FxHashMap::default();
    let mut unsuitable = Vec::new();
    function.body.walk(&mut |inst| {
        if matches!(inst.op, Op::Private(layout) if layout.size <= LARGEST) {
            roots.insert(inst.results[0], inst.results[0]);
        }
        for (position, arg) in inst.args.iter().enumerate() {
            let Some(&root) = roots.get(arg) else { continue };
            let mut is_element = |value: Value| {
                let bytes = function.ty(value).bytes();
                *elements.entry(root).or_insert(bytes) == bytes
            };
            let suits = match inst.op {
                Op::Offset => {
                    roots.insert(inst.results[0], root);
                    uniformity.shape(inst.args[1]) == Shape::Uniform
                }
                Op::Load { .. } => is_element(inst.results[0]),
                Op::Store { .. } => position == 0 && is_element(inst.args[1]),
                _ => false,
            };
            unsuitable.extend((!suits).then_some(root));
        }
    });
    function.body.for_each_exit(&mut |exit| {
        unsuitable.extend(exit.args.iter().filter_map(|arg| roots.get(arg)));
    });
    unsuitable.iter().for_each(|root| _ = elements.remove(root));
    Survey { roots, elements }
}
