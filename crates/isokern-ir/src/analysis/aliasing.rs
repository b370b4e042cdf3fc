//! What may change the bytes that a load reads.

use super::{Allocation, Definitions, Origins, is_meeting, origins};
use crate::{AtomicOp, Function, Inst, Kernel, Op, Order, Space, Specialization, Type, Value};

pub struct Aliasing<'a> {
    origins: Origins,
    definitions: Definitions,
    types: Vec<Type>,
    kernel: &'a Kernel,
    disjoint: bool,
}

impl<'a> Aliasing<'a> {
    /// The function is the kernel's, and has no calls.
    pub fn of(function: &Function, kernel: &'a Kernel, specialization: &Specialization) -> Self {
        let (origins, definitions) = (origins(function), Definitions::of(function));
        let (types, disjoint) = (function.types.clone(), specialization.disjoint);
        Self { origins, definitions, types, kernel, disjoint }
    }

    /// Whether nothing writes what the pointer points to during the launch.
    pub fn is_immutable(&self, pointer: Value) -> bool {
        let fixed = |allocation: &Allocation| match *allocation {
            Allocation::Parameter(at) => {
                self.disjoint && self.kernel.parameters[at].read_only && !self.kernel.indirect
            }
            Allocation::Null => true,
            other => other.space() == Space::Constant,
        };
        self.origins.allocations(pointer).is_some_and(|all| all.iter().all(fixed))
    }

    /// Whether a load of `ty` may give something else after the instruction than before it: by the
    /// instruction's own writes, or by those of other items that it makes visible.
    pub fn clobbers(&self, inst: &Inst, pointer: Value, ty: Type) -> bool {
        !self.is_immutable(pointer) && self.may_change(inst, pointer, ty)
    }

    fn may_change(&self, inst: &Inst, pointer: Value, ty: Type) -> bool {
        let (writes, synchronizes) = match inst.op {
            Op::Store { volatile } => (true, volatile),
            Op::Load { volatile } => (false, volatile),
            Op::Atomic(atomic) => (atomic.op != AtomicOp::Load, atomic.order != Order::Relaxed),
            op => (false, matches!(op, Op::Fence(..) | Op::Field(_)) || is_meeting(op)),
        };
        let mut nested = inst.regions.iter().flat_map(|region| &region.insts);
        (synchronizes && self.origins.space(pointer) != Some(Space::Private))
            || (writes && self.may_overlap(inst, pointer, ty))
            || nested.any(|inst| self.may_change(inst, pointer, ty))
    }

    fn may_overlap(&self, write: &Inst, pointer: Value, ty: Type) -> bool {
        let (written, read) =
            (self.definitions.displaced(write.args[0]), self.definitions.displaced(pointer));
        if written.0 == read.0 {
            let bytes = self.types.get(write.args[1].index()).map_or(8, |ty| ty.bytes());
            return read.1.wrapping_sub(written.1) < bytes
                || written.1.wrapping_sub(read.1) < ty.bytes();
        }
        let both = self.origins.allocations(write.args[0]).zip(self.origins.allocations(pointer));
        both.is_none_or(|(written, read)| {
            let global = |all: &[Allocation]| all.iter().any(|a| a.space() == Space::Global);
            written.iter().any(|allocation| read.contains(allocation))
                || (!self.disjoint && global(written) && global(read))
        })
    }
}
