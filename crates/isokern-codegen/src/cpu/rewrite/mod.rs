//! Changes to a prepared kernel that only pay when its items are lanes.

mod interleave;
mod steps;

use isokern_ir::{Function, Inst, LocationId, Op, Scope, Space, Type, Value, analysis};

pub use interleave::interleave_private_arrays;
pub use steps::share_steps;

/// No other group sees shared memory, whatever scope an atomic names.
pub fn narrow_scopes(function: &mut Function) {
    let origins = analysis::origins(function);
    function.body.walk_mut(&mut |inst| {
        if let Op::Atomic(atomic) = &mut inst.op
            && origins.space(inst.args[0]) == Some(Space::Shared)
        {
            atomic.scope = Scope::Group;
        }
    });
}

/// Appends an instruction with a new result, while the function's body is borrowed.
fn push(types: &mut Vec<Type>, insts: &mut Vec<Inst>, op: Op, args: &[Value], ty: Type) -> Value {
    let result = Value(types.len() as u32);
    types.push(ty);
    insts.push(Inst::new(op, args, &[result], LocationId::UNKNOWN));
    result
}
