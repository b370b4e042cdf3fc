//! Turns a verified kernel into the one optimised function that back ends take.

mod edit;
mod hoist_allocations;
mod inline;
mod poll_faults;
mod specialize;
mod tuning;

pub use tuning::Tuning;

use crate::{Function, FunctionId, Kernel, Module, Specialization};

/// A kernel that is ready for a back end.
///
/// - It has no calls, and each `Private` and `Shared` is at the top of its body.
/// - Its only builtins are `LocalId` (never along an axis of size 1), `GroupId`, `GroupCount`,
///   `GlobalSize` and `LaunchSharedBytes`.
/// - It may be run for whole groups: the spare items of a ragged grid return at once.
/// - Its [waiting loops](crate::analysis::waiting_loops) stop once `Faulted` is true.
#[derive(Clone, Debug)]
pub struct Prepared {
    module: Module,
    specialization: Specialization,
}

impl Prepared {
    /// Has one kernel and one function. Its data, messages and locations are the original's.
    pub fn module(&self) -> &Module {
        &self.module
    }

    pub fn kernel(&self) -> &Kernel {
        &self.module.kernels[0]
    }

    pub fn function(&self) -> &Function {
        &self.module.functions[0]
    }

    pub fn specialization(&self) -> &Specialization {
        &self.specialization
    }
}

/// What a pass may know besides the function.
struct Context<'a> {
    specialization: &'a Specialization,
}

/// Prepares `module.kernels[kernel]`. The module is verified.
pub fn prepare(
    module: &Module,
    kernel: usize,
    specialization: &Specialization,
    _tuning: &Tuning,
) -> Prepared {
    let kernel = &module.kernels[kernel];
    let mut function = inline::inline(module, kernel.function);
    let context = &mut Context { specialization };
    specialize::specialize(&mut function, context);
    hoist_allocations::hoist_allocations(&mut function, context);
    poll_faults::poll_faults(&mut function, context);
    let module = Module {
        kernels: vec![Kernel { function: FunctionId(0), ..kernel.clone() }],
        functions: vec![function],
        data: module.data.clone(),
        messages: module.messages.clone(),
        locations: module.locations.clone(),
    };
    debug_assert_eq!(crate::verify(&module), Ok(()));
    Prepared { module, specialization: *specialization }
}
