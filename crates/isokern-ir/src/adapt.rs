//! Fits a kernel that was written in C++ to the device that is to run it.

use crate::{
    Atomic, AtomicOp, Builder, ExitKind, Function, Global, GlobalId, Inst, Layout, Module, Op,
    Order, Region, Scope, Type,
};

#[derive(Clone, Copy)]
pub struct Target {
    /// It runs the kernel as written, to find what is wrong with it.
    pub checks: bool,
    pub has_sequential_order: bool,
    pub has_system_scope: bool,
}

/// The module has one kernel. `is_constant` tells by its index whether a parameter points to
/// `__constant__` memory.
pub fn adapt(module: &mut Module, target: Target, is_constant: impl Fn(usize) -> bool) {
    if target.checks {
        // What was proved of the optimised kernel need not hold for a faulty one.
        let kernel = &mut module.kernels[0];
        kernel.indirect = true;
        for (index, parameter) in kernel.parameters.iter_mut().enumerate() {
            parameter.read_only = is_constant(index);
        }
        return;
    }
    let contains = |module: &Module, test: &dyn Fn(Op) -> bool| {
        module.functions.iter().any(|function| function.body.contains(&test))
    };
    let has_fences = contains(module, &|op| matches!(op, Op::Fence(..)));
    let widest = if target.has_system_scope { Scope::System } else { Scope::Device };
    for function in &mut module.functions {
        function.body.walk_mut(&mut |inst| match &mut inst.op {
            Op::Fence(_, scope) => *scope = widest.min(*scope),
            Op::Atomic(Atomic { op, order, scope, .. }) => {
                *scope = widest.min(*scope);
                // Much CUDA code publishes with a fence and a flag, and reads with no acquire.
                if has_fences && *order == Order::Relaxed && *op != AtomicOp::Store {
                    *order = Order::Acquire;
                }
            }
            _ => {}
        });
    }
    if !target.has_sequential_order && contains(module, &|op| sequential(op).is_some()) {
        let layout = Layout { size: 4, align: 4 };
        let name = "the order of sequentially consistent operations".into();
        let word = module.add_global(Global { name, layout, constant: false, initial: Vec::new() });
        for function in &mut module.functions {
            let mut body = function.body.take();
            serialise(&mut Builder::new(&mut *function), &mut body, word);
            function.body = body;
        }
    }
}

fn sequential(op: Op) -> Option<Scope> {
    match op {
        Op::Fence(Order::SeqCst, scope)
        | Op::Atomic(Atomic { order: Order::SeqCst, scope, .. }) => Some(scope),
        _ => None,
    }
}

/// Updates of one word have one order, and each hands on all that came before it. So between two
/// fences, such an update is a sequentially consistent fence.
fn serialise(builder: &mut Builder<&mut Function>, region: &mut Region, word: GlobalId) {
    builder.open(&[]);
    for mut inst in std::mem::take(&mut region.insts) {
        inst.regions.iter_mut().for_each(|nested| serialise(builder, nested, word));
        let Some(scope) = sequential(inst.op) else {
            builder.push(inst);
            continue;
        };
        builder.location = inst.location;
        let pointer = builder.value(Op::Global { id: word, writable: true }, &[], Type::Ptr);
        let update = Atomic::new(AtomicOp::Add, Order::Relaxed, Scope::Device);
        let zero = builder.constant(0u32);
        builder.effect(Op::Fence(Order::AcqRel, scope), &[]);
        builder.value(Op::Atomic(update), &[pointer, zero], Type::I32);
        builder.effect(Op::Fence(Order::AcqRel, scope), &[]);
        if let Op::Atomic(atomic) = inst.op {
            let order = match atomic.op {
                AtomicOp::Load => Order::Acquire,
                AtomicOp::Store => Order::Release,
                _ => Order::AcqRel,
            };
            builder.push(Inst { op: Op::Atomic(Atomic { order, ..atomic }), ..inst });
        }
    }
    region.insts = builder.close(ExitKind::Stop, &[]).insts;
}
