//! Makes atomic the plain load that starts a loop of `atomicCAS`, as in CUDA's own `atomicAdd` for
//! doubles. It races with the other threads' updates, but a value that is out of date only costs a turn.

use isokern_ir::{Atomic, AtomicOp, Function, Inst, Module, Op, Order, Scope, Type, Value};
use rustc_hash::FxHashSet;

/// How many operations deep two addresses are compared.
const MOST_DEPTH: u32 = 8;

pub(super) fn make_atomic(module: &mut Module) {
    let is_exchange = |op| matches!(op, Op::Atomic(Atomic { op: AtomicOp::CompareExchange, .. }));
    let exchanges = super::reaching(module, &is_exchange);
    let updates = |inst: &Inst| match inst.op {
        Op::Call(id) => exchanges[id.0 as usize] && module[id].name.starts_with("atomicCAS"),
        op => is_exchange(op),
    };
    let seeds: Vec<_> = module.functions.iter().map(|function| seeds(function, &updates)).collect();
    let load = Atomic::new(AtomicOp::Load, Order::Relaxed, Scope::Device);
    for (function, seeds) in module.functions.iter_mut().zip(seeds) {
        function.body.walk_mut(&mut |inst| {
            if inst.results.first().is_some_and(|result| seeds.contains(result)) {
                inst.op = Op::Atomic(load);
            }
        });
    }
}

/// The results of the loads from an address that a later loop updates.
fn seeds(function: &Function, updates: &impl Fn(&Inst) -> bool) -> FxHashSet<Value> {
    let (definitions, mut loads, mut seeds) =
        (function.definitions(), Vec::new(), FxHashSet::default());
    function.body.walk(&mut |inst| match inst.op {
        Op::Load { .. }
            if function.ty(inst.results[0]).bytes() >= 4
                && function.ty(inst.results[0]) != Type::Ptr =>
        {
            loads.push(inst);
        }
        Op::Loop(_) => inst.walk(&mut |update| {
            let is_seed = |load: &&&Inst| {
                updates(update) && is_same(&definitions, [load.args[0], update.args[0]], MOST_DEPTH)
            };
            seeds.extend(loads.iter().filter(is_seed).map(|load| load.results[0]));
        }),
        _ => {}
    });
    seeds
}

/// Whether the source spells two values alike.
fn is_same(definitions: &[Option<&Inst>], [a, b]: [Value; 2], depth: u32) -> bool {
    let (Some(first), Some(second), 1..) = (definitions[a.index()], definitions[b.index()], depth)
    else {
        return a == b;
    };
    let is_plain = first.op.is_pure() || matches!(first.op, Op::Load { .. });
    let mut args = first.args.iter().zip(&second.args);
    a == b
        || is_plain
            && first.op == second.op
            && args.all(|(&a, &b)| is_same(definitions, [a, b], depth - 1))
}
