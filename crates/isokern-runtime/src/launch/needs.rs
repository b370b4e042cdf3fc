//! The capabilities that a kernel needs.

use isokern_ir::passes::{Tuning, prepare};
use isokern_ir::{
    Cast, Function, Inst, LocationId, Module, Op, Order, Scope, Specialization, Type,
};

use super::Kernel;
use crate::compile::ready::OPEN_GROUP;
use crate::compile::run_passes;
use crate::device::Capabilities;
use crate::sync::OnceMap;
use crate::{Capability, Device, Error, ErrorKind, Result};

pub(super) struct Needs {
    written: Uses,
    /// By group size, once a device has lacked one of those. A helper that is given an order or a
    /// scope has a branch for each, and only the passes show which can be reached.
    reachable: OnceMap<[u32; 3], Uses>,
}

impl Needs {
    pub fn of(module: &Module, kernel: usize) -> Self {
        Self { written: Uses::of(module, kernel), reachable: OnceMap::new() }
    }

    /// Refuses a device that lacks any of them.
    pub fn check(&self, kernel: &Kernel, device: &Device, group_size: [u32; 3]) -> Result<()> {
        let missing = self.written.all.without(device.limits().capabilities);
        if missing.is_empty() {
            return Ok(());
        }
        self.reachable(kernel, group_size)?.refuse(missing, &kernel.module, device)
    }

    fn reachable(&self, kernel: &Kernel, group_size: [u32; 3]) -> Result<&Uses> {
        let specialization = Specialization { group_size, ragged: [true; 3], disjoint: false };
        let reachable = || {
            let prepared = prepare(&kernel.module, kernel.index, &specialization, &Tuning::gpu());
            Ok(Uses::of(prepared.module(), 0))
        };
        self.reachable.get_or_make(group_size, || run_passes(reachable))
    }
}

impl Kernel {
    /// What a device must have to run it. With fields, that is all that its own code names.
    pub fn capabilities(&self) -> Result<Vec<Capability>> {
        let (written, fixed) = (&self.needs.written, self.definition().group_size);
        let used = match self.uses_fields {
            true => written,
            false => self.needs.reachable(self, fixed.unwrap_or(OPEN_GROUP))?,
        };
        Ok(written.all.iter().filter(|&capability| used.all.contains(capability)).collect())
    }
}

#[derive(Default)]
struct Uses {
    all: Capabilities,
    first_uses: [Option<LocationId>; Capability::ALL.len()],
}

impl Uses {
    fn of(module: &Module, kernel: usize) -> Self {
        let (kernel, mut needs) = (&module.kernels[kernel], Self::default());
        let mut seen = vec![false; module.functions.len()];
        let mut pending = vec![kernel.function];
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut seen[id.0 as usize], true) {
                module[id].body.walk(&mut |inst| {
                    needs.add_for(&module[id], inst);
                    if let Op::Call(callee) = inst.op {
                        pending.push(callee);
                    }
                });
            }
        }
        let function = &module[kernel.function];
        for &parameter in &function.body.params {
            needs.add(of_type(function.ty(parameter)), LocationId::UNKNOWN);
        }
        needs.add(kernel.needs_progress.then_some(Capability::Progress), LocationId::UNKNOWN);
        needs.add(kernel.indirect.then_some(Capability::StoredPointers), LocationId::UNKNOWN);
        needs
    }

    fn add_for(&mut self, function: &Function, inst: &Inst) {
        let mut add = |capability| self.add(capability, inst.location);
        inst.results.iter().for_each(|&result| add(of_type(function.ty(result))));
        let (order, scope) = match inst.op {
            Op::Cast(Cast::HalfToFloat | Cast::FloatToHalf) => return add(Some(Capability::F16)),
            Op::Fence(order, scope) => (order, scope),
            Op::Atomic(atomic) => {
                let value = inst.results.first().or(inst.args.last());
                add(value.map(|&value| of_atomic(function.ty(value))));
                (atomic.order, atomic.scope)
            }
            _ => return,
        };
        add(Some(of_order(order)));
        add(Some(of_scope(scope)));
    }

    fn add(&mut self, capability: Option<Capability>, location: LocationId) {
        let Some(capability) = capability else { return };
        self.all = self.all.with(capability);
        // Constants come first, and have no location.
        let first = &mut self.first_uses[capability as usize];
        *first = first.or(Some(location).filter(|&location| location != LocationId::UNKNOWN));
    }

    /// An error if any of these is used.
    fn refuse(&self, missing: Capabilities, module: &Module, device: &Device) -> Result<()> {
        let describe = |capability: Capability| match self.first_uses[capability as usize] {
            _ if capability == Capability::Progress => {
                format!("`{capability}` (it is marked `needs_progress`)")
            }
            None => format!("`{capability}`"),
            Some(location) => format!("`{capability}` (used at {})", module[location]),
        };
        let uses = missing.iter().filter(|&capability| self.all.contains(capability));
        let uses: Vec<_> = uses.map(describe).collect();
        let noun = match uses.len() {
            0 => return Ok(()),
            1 => "capability",
            _ => "capabilities",
        };
        let message = format!(
            "it needs the {noun} {}, which {device} lacks; `isokern devices` lists what each \
             device has",
            uses.join(" and ")
        );
        Err(Error::new(ErrorKind::Unsupported, message))
    }
}

fn of_type(ty: Type) -> Option<Capability> {
    Some(match ty {
        Type::Bool | Type::Ptr => return None,
        Type::I8 => Capability::I8,
        Type::I16 => Capability::I16,
        Type::I32 => Capability::I32,
        Type::I64 => Capability::I64,
        Type::F32 => Capability::F32,
        Type::F64 => Capability::F64,
    })
}

fn of_atomic(ty: Type) -> Capability {
    match ty {
        Type::I64 | Type::Ptr => Capability::AtomicI64,
        Type::F32 => Capability::AtomicF32,
        Type::F64 => Capability::AtomicF64,
        Type::Bool | Type::I8 | Type::I16 | Type::I32 => Capability::AtomicI32,
    }
}

fn of_order(order: Order) -> Capability {
    match order {
        Order::Relaxed => Capability::OrderRelaxed,
        Order::Acquire => Capability::OrderAcquire,
        Order::Release => Capability::OrderRelease,
        Order::AcqRel => Capability::OrderAcqRel,
        Order::SeqCst => Capability::OrderSeqCst,
    }
}

fn of_scope(scope: Scope) -> Capability {
    match scope {
        Scope::SubGroup => Capability::ScopeSubGroup,
        Scope::Group => Capability::ScopeGroup,
        Scope::Device => Capability::ScopeDevice,
        Scope::System => Capability::ScopeSystem,
    }
}
