//! The ways to make a kernel order less than it did.

use isokern_ir::{AtomicOp, Inst, Location, Module, Op, Order, Region, Scope};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// Of a barrier or a fence.
    Remove,
    NoAcquire,
    NoRelease,
    NoSeqCst,
    /// By one step. `System` is no wider than `Device` here, so both become `Group`.
    Narrow,
}

impl Change {
    pub const ALL: [Self; 5] =
        [Self::Remove, Self::NoAcquire, Self::NoRelease, Self::NoSeqCst, Self::Narrow];

    /// What takes an instruction's place, if the change applies to it.
    pub fn of(self, module: &Module, inst: &Inst) -> Option<Option<Op>> {
        match (self, inst.op) {
            (Self::Remove, op) => only_orders(module, op).then_some(None),
            (_, Op::Fence(order, scope)) => {
                let (order, scope) = self.weaken(None, order, scope)?;
                (order != Order::Relaxed).then_some(Some(Op::Fence(order, scope)))
            }
            (_, Op::Atomic(mut atomic)) if !atomic.internal => {
                (atomic.order, atomic.scope) =
                    self.weaken(Some(atomic.op), atomic.order, atomic.scope)?;
                Some(Some(Op::Atomic(atomic)))
            }
            _ => None,
        }
    }

    fn weaken(self, op: Option<AtomicOp>, order: Order, scope: Scope) -> Option<(Order, Scope)> {
        Some(match (self, order, op) {
            (Self::NoAcquire, Order::Acquire, _) | (Self::NoRelease, Order::Release, _) => {
                (Order::Relaxed, scope)
            }
            (Self::NoAcquire, Order::AcqRel, _)
            | (Self::NoSeqCst, Order::SeqCst, Some(AtomicOp::Store)) => (Order::Release, scope),
            (Self::NoRelease, Order::AcqRel, _)
            | (Self::NoSeqCst, Order::SeqCst, Some(AtomicOp::Load)) => (Order::Acquire, scope),
            (Self::NoSeqCst, Order::SeqCst, _) => (Order::AcqRel, scope),
            (Self::Narrow, ..) if scope > Scope::Group => (order, Scope::Group),
            (Self::Narrow, ..) if scope == Scope::Group => (order, Scope::SubGroup),
            _ => return None,
        })
    }

    /// Changes all that came from one place in the source.
    pub fn apply(self, at: &Location, module: &mut Module) {
        let original = module.clone();
        for function in &mut module.functions {
            self.apply_in(at, &original, &mut function.body);
        }
    }

    fn apply_in(self, at: &Location, module: &Module, region: &mut Region) {
        region.insts.retain_mut(|inst| {
            inst.regions.iter_mut().for_each(|inner| self.apply_in(at, module, inner));
            match self.of(module, inst).filter(|_| module[inst.location] == *at) {
                Some(new) => new.map(|op| inst.op = op).is_some(),
                None => true,
            }
        });
    }
}

pub fn is_in_library(location: &Location) -> bool {
    location.file.contains("isokern-lang")
}

/// A barrier or a fence, or a call to the library's function for one.
fn only_orders(module: &Module, op: Op) -> bool {
    match op {
        Op::Barrier | Op::SubGroupBarrier | Op::Fence(..) => true,
        Op::Call(callee) => {
            let orders =
                |inst: &Inst| is_in_library(&module[inst.location]) && only_orders(module, inst.op);
            module[callee].results.is_empty() && module[callee].body.insts.iter().any(orders)
        }
        _ => false,
    }
}
