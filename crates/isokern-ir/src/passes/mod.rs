//! Turns a verified kernel into the one optimised function that back ends take.
//!
//! Each pass is a function in a file named for it, and `pipeline` gives their order. A pass keeps
//! what each item writes and prints, and which fault it meets after which effects. Debug builds
//! verify the function after every pass. To watch them work on a module in text form:
//!
//! ```sh
//! cargo run -p isokern-ir --example prepare FILE gpu --each
//! ```

mod branches_to_selects;
mod carry_loads;
mod cost;
mod edit;
mod expand_division;
mod flatten;
mod forward_loads;
mod fuse;
mod group_checks;
mod hoist_allocations;
mod hoist_invariants;
mod index_pointers;
mod inline;
mod narrow;
mod pipeline;
mod poll_faults;
mod promote;
mod reduce_strength;
mod remove_dead_code;
mod simplify;
mod specialize;
mod split_addresses;
mod split_choices;
mod thread_jumps;
mod tuning;
mod unroll;
mod unroll_partially;
mod version_loops;

use rustc_hash::FxHashSet;

pub use pipeline::Observer;
pub use tuning::Tuning;

use crate::{Function, FunctionId, Kernel, Label, Module, Specialization, globals};
use pipeline::Pipeline;

/// A kernel that is ready for a back end.
///
/// - It has no calls, and each `Private` and `Shared` is at the top of its body.
/// - Its globals have [become parameters](globals::to_parameters).
/// - Its only builtins are `LocalId` (never along an axis of size 1), `GroupId`, `GroupCount`,
///   `GlobalSize`, `LaunchSharedBytes` and `Thread`.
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

/// How many instructions all the copying of loops may add to one kernel.
const MAX_GROWTH: u32 = 20_000;

/// What a pass may know besides the function, and what it leaves for the next.
struct Context<'a> {
    module: &'a Module,
    kernel: &'a Kernel,
    specialization: &'a Specialization,
    tuning: &'a Tuning,
    /// Set by a pass whose work may have opened the way for others.
    changed: bool,
    /// Loops that run only if something is about to fault, and are not worth improving.
    cold: FxHashSet<Label>,
    /// What is left of [`MAX_GROWTH`].
    growth: u32,
}

/// Prepares `module.kernels[kernel]`. The module is verified.
///
/// Passes recurse as regions nest, which at [`MAX_DEPTH`](crate::MAX_DEPTH) takes several MiB of stack.
pub fn prepare(
    module: &Module,
    kernel: usize,
    specialization: &Specialization,
    tuning: &Tuning,
) -> Prepared {
    prepare_observed(module, kernel, specialization, tuning, &mut |_, _| {})
}

/// The kernel as one function for any group size, in which constants and sums can be seen.
pub(crate) fn expose(module: &Module, kernel: &Kernel) -> Function {
    // Until `specialize` has run, the passes take the group size as a bound.
    let specialization =
        &Specialization { group_size: [1 << 16; 3], ragged: [true; 3], disjoint: false };
    let (tuning, cold) = (&Tuning { version_loops: false, ..Tuning::cpu() }, FxHashSet::default());
    let (changed, growth) = (false, MAX_GROWTH);
    let context = Context { module, kernel, specialization, tuning, changed, cold, growth };
    let function = inline::inline(module, kernel.function);
    let mut pipeline = Pipeline { function, context, observer: &mut |_, _| {} };
    pipeline.expose();
    pipeline.function
}

/// Removes dead code from a function that a lowering has written. With `promote`, its private
/// variables first become values. Neither reshapes its control flow around barriers.
pub(crate) fn clean_lowered(
    function: &mut Function,
    module: &Module,
    kernel: &Kernel,
    specialization: &Specialization,
    promote: bool,
) {
    let (tuning, cold) = (&Tuning::gpu(), FxHashSet::default());
    let context =
        &mut Context { module, kernel, specialization, tuning, changed: false, cold, growth: 0 };
    if promote {
        promote::promote(function, context);
        remove_dead_code::remove_dead_code(function, context);
        simplify::simplify(function, context);
    }
    remove_dead_code::remove_dead_code(function, context);
}

/// Like [`prepare`], and shows the observer the function after each pass.
pub fn prepare_observed(
    module: &Module,
    kernel: usize,
    specialization: &Specialization,
    tuning: &Tuning,
    observer: Observer,
) -> Prepared {
    let module = &*globals::to_parameters(module);
    let kernel = &module.kernels[kernel];
    let cold = FxHashSet::default();
    let context = Context {
        module,
        kernel,
        specialization,
        tuning,
        changed: false,
        cold,
        growth: MAX_GROWTH,
    };
    let function = inline::inline(module, kernel.function);
    let mut pipeline = Pipeline { function, context, observer };
    pipeline.prepare();
    let module = Module {
        kernels: vec![Kernel { function: FunctionId(0), ..kernel.clone() }],
        functions: vec![pipeline.function],
        data: module.data.clone(),
        globals: Vec::new(),
        messages: module.messages.clone(),
        locations: module.locations.clone(),
    };
    Prepared { module, specialization: *specialization }
}
