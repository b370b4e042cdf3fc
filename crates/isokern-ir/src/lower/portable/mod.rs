//! Lowers a kernel to the small part of the IR that SPIR-V and OpenCL C have directly.

mod converge;
mod describe;
mod entry;
mod exits;
mod features;
mod floats;
mod hiding;
mod integers;
mod interface;
mod pointers;
mod soft_float;
mod widen;
mod words;

use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

pub use features::{Features, FloatFeatures};
pub use interface::{Input, Interface, Part};

use super::{Support, expand_float_atomics, lower_reports};
use crate::analysis::{origins, spin_loops};
use crate::passes::{Prepared, clean_lowered};
use crate::{
    AtomicOp, Function, Inst, Module, Op, Parameter, SUB_GROUP_SIZE, Space, Specialization, Type,
    Value,
};

/// A kernel in which each instruction is one of the target's. It is still valid IR, and means what
/// the original does, so the interpreter can test the lowering.
///
/// - **Launch.** A group is [`Interface::group_items`] along `x`. The only builtins are
///   `LocalId(X)` and `GroupId`, both as the hardware gives them. Each parameter is an [`Input`],
///   of the type `I32`, `I64`, `F32`, `F64` or `Ptr`.
/// - **Control.** A `Break` or `Continue` names the innermost `Block` or `Loop` around it. `Return`
///   and `Stop` are the same. All the items of a group reach each `Barrier` together. There is no
///   `Check`, `Faulted`, `Print` or `Call`. `Undefined` is to be written as zero.
/// - **Sub-groups.** Only with [`Features::sub_groups`]: `Ballot`, `SubGroupBarrier`, and `Shuffle`
///   of an `I32` from a lane below 32. All 32 items reach each together, and all are members.
/// - **Memory.** A pointer is an [`Element`] of an [`Array`], or else an address of global memory.
///   Only the latter are selected, carried by exits or cast. `Ptr`s are never loaded or stored, and
///   there is no `Data`. Atomics are on integers, but for `FAdd` on global memory as
///   [`FloatFeatures::atomic_add`] allows.
/// - **Integers** are `I32` and `I64`. Only with [`Features::narrow_memory`], an `I8` or `I16` is
///   loaded and at once given to `ZeroExtend`, or comes from `Truncate` and is at once stored. Shift
///   counts are below the width, no division is by 0 or overflows, and there is no `SRem`,
///   `SMulHigh`, `UMulHigh` or `TrailingZeros`. `CountOnes`, `LeadingZeros` and `ReverseBits` are of
///   `I32`s. `ZeroExtend` is never of a `Bool`.
/// - **Floats.** There is no `FMin`, `FMax`, `CopySign`, `HalfToFloat` or `FloatToHalf`. What is
///   cast to an integer is in its range. `FDiv`, `Sqrt` and `Fma` are the device's own, as
///   [`FloatFeatures`] describes them. The target may not fuse or regroup anything.
#[derive(Clone, Debug)]
pub struct Portable {
    /// Has one kernel and one function.
    pub module: Module,
    pub interface: Interface,
    pub arrays: Vec<Array>,
    elements: FxHashMap<Value, Element>,
    addressing: FxHashSet<Value>,
    immutable: FxHashSet<Value>,
}

/// Memory that is only ever accessed as whole elements of one integer or float type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Array {
    pub kind: ArrayKind,
    pub element: Type,
}

/// Where an array is, and how many elements it has. That is never 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArrayKind {
    Private(u32),
    Shared(u32),
    /// As many as cover [`Geometry::shared_bytes`](crate::Geometry::shared_bytes), rounded up to
    /// 16 bytes. A kernel has at most one.
    LaunchShared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    /// An index into [`Portable::arrays`].
    pub array: usize,
    /// An `I32`.
    pub index: Value,
}

impl Portable {
    pub fn function(&self) -> &Function {
        &self.module.functions[0]
    }

    /// What an access through this pointer reaches, unless that is global memory.
    pub fn element(&self, pointer: Value) -> Option<Element> {
        self.elements.get(&pointer).copied()
    }

    /// Whether it only declares an array or spells an element's address, and is to be left out.
    pub fn is_addressing(&self, inst: &Inst) -> bool {
        inst.results.first().is_some_and(|result| self.addressing.contains(result))
    }

    /// Whether nothing writes the global memory behind a load's pointer during the launch.
    pub fn is_immutable(&self, pointer: Value) -> bool {
        self.immutable.contains(&pointer)
    }
}

/// Why a kernel has no portable form, as a clause about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal(String);

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}

/// The kernel needs no capability that the device lacks.
pub fn lower(prepared: &Prepared, features: &Features) -> Result<Portable, Refusal> {
    let group_size = prepared.specialization().group_size;
    let group_items = group_size.iter().product::<u32>();
    let native_sub_groups = features.sub_groups && group_items.is_multiple_of(SUB_GROUP_SIZE);
    if !native_sub_groups && group_items > SUB_GROUP_SIZE {
        refuse_exchanges_while_spinning(prepared)?;
    }
    let mut module = prepared.module().clone();
    let (mut function, mut kernel) = (module.functions.remove(0), module.kernels.remove(0));

    let spaces = origins(&function);
    expand_float_atomics(&mut function, |op, ty, pointer| match features.of(ty).atomic_add {
        _ if op != AtomicOp::FAdd || spaces.space(pointer) != Some(Space::Global) => {
            Support::Missing
        }
        Support::FlushesSubnormals if kernel.fast_math => Support::Exact,
        support => support,
    });
    let atomics = if features.wide_atomics { Type::I64 } else { Type::I32 };
    let sites = lower_reports(&mut function, &mut kernel, group_size, atomics);
    let faulted = sites.can_fault().then(|| function.body.insts[0].op.label()).flatten();
    let (mut inputs, tables) = entry::lower_entry(&mut function, &module.data, group_size);
    module.data.clear();
    let zero = features.hide_patterns.then(|| function.new_value(Type::I32));
    function.body.params.extend(zero);
    inputs.extend(zero.map(|_| Input::Zero));
    kernel.parameters.resize(inputs.len(), Parameter { name: "input".into(), read_only: true });
    kernel.group_size = Some([group_items, 1, 1]);
    let row = Specialization { group_size: [group_items, 1, 1], ..*prepared.specialization() };

    let is_masked = converge::converge(&mut function, group_items, faulted, native_sub_groups);
    clean_lowered(&mut function, &module, &kernel, &row, is_masked);
    // Cleaning gives every value a new number.
    let zero = inputs.iter().position(|&it| it == Input::Zero).map(|at| function.body.params[at]);
    // From here on nothing may be simplified, which would undo the guards.
    pointers::lower_pointers(&mut function, features);
    floats::lower_floats(&mut function, features, kernel.fast_math, zero);
    widen::widen(&mut function, zero);
    if let Some(zero) = zero {
        hiding::hide_patterns(&mut function, zero);
    }
    integers::lower_integers(&mut function, features);
    exits::one_level_at_a_time(&mut function);
    clean_lowered(&mut function, &module, &kernel, &row, false);

    (module.functions, module.kernels) = (vec![function], vec![kernel]);
    let interface = Interface { group_items, tables, sites, ..Interface::default() };
    let portable = describe::describe(module, &row, inputs, interface);
    debug_assert_eq!(crate::verify_function(&portable.module, portable.function()), Ok(()));
    Ok(portable)
}

/// An emulated sub-group operation takes the whole group along, so a sub-group that polls around
/// one would hold back the very items that it waits for. Drawing tickets from a counter is safe.
fn refuse_exchanges_while_spinning(prepared: &Prepared) -> Result<(), Refusal> {
    let polls = |op| match op {
        Op::Atomic(atomic) => atomic.op.combiner().is_none() && atomic.op != AtomicOp::Store,
        op => op == Op::Load { volatile: true },
    };
    let (spinning, mut found) = (spin_loops(prepared.function()), None);
    prepared.function().body.walk(&mut |inst| {
        if inst.op.label().is_some_and(|label| spinning.contains(&label)) && inst.contains(&polls) {
            inst.walk(&mut |inst| {
                found = found.or(inst.op.is_sub_group().then_some(inst.location))
            });
        }
    });
    found.map_or(Ok(()), |location| {
        Err(Refusal(format!(
            "its sub-group operation at {} is in a loop that waits on an atomic, and this device \
             has no sub-groups of {SUB_GROUP_SIZE} for it; move it out of the loop, or use groups of \
             at most {SUB_GROUP_SIZE} items",
            prepared.module()[location]
        )))
    })
}
