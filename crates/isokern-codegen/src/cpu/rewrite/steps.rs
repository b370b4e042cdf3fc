//! Rewrites `i += step` in a loop with barriers as `i = start + sum`, where `sum += step`.
//!
//! The sum is usually the same for the whole group, so `i` can be computed again after each
//! barrier and keeps its stride. Stored for each item, it would come back as any vector.

use isokern_ir::{Binary, Constant, ExitKind, Function, Inst, LocationId, Op, Type, Value};

use super::push;

pub fn share_steps(function: &mut Function) {
    let Function { body, types, .. } = function;
    body.for_each_region_mut(&mut |region| {
        for mut inst in std::mem::take(&mut region.insts) {
            if matches!(inst.op, Op::Loop(_)) && inst.contains(&|op| op == Op::Barrier) {
                for index in 0..inst.args.len() {
                    share_step(&mut inst, index, types, &mut region.insts);
                }
            }
            region.insts.push(inst);
        }
    });
}

fn share_step(
    repeat: &mut Inst,
    index: usize,
    types: &mut Vec<Type>,
    before: &mut Vec<Inst>,
) -> Option<()> {
    let (next_iteration, body) = (ExitKind::Continue(repeat.op.label()?), &mut repeat.regions[0]);
    let &[exit] = &body.exits(next_iteration)[..] else { return None };
    let (param, next) = (body.params[index], exit.args[index]);
    let mut found: Option<(Op, Value)> = None;
    body.walk(&mut |inst| match (inst.op, &inst.args[..]) {
        (Op::Binary(Binary::Add) | Op::Offset, &[a, b]) if inst.results[0] == next => {
            found = [(a, b), (b, a)].into_iter().find(|x| x.0 == param).map(|x| (inst.op, x.1));
        }
        _ => {}
    });
    let (advance, step) = found?;

    let ty = types[step.index()];
    let zero = push(types, before, Op::Const(Constant::new(ty, 0)), &[], ty);
    let start = std::mem::replace(&mut repeat.args[index], zero);
    let sum = Value(types.len() as u32);
    types.push(ty);
    body.params[index] = sum;
    body.insts.insert(0, Inst::new(advance, &[start, sum], &[param], LocationId::UNKNOWN));
    body.for_each_region_mut(&mut |region| {
        if region.exit.kind == next_iteration {
            let add = Op::Binary(Binary::Add);
            region.exit.args[index] = push(types, &mut region.insts, add, &[sum, step], ty);
        }
    });
    Some(())
}
