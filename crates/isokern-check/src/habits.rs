//! The ways of synchronising that a kernel has. The checker keeps no record that they don't need.

use isokern_ir::{AtomicOp, Order};

use crate::order::Distance;
use crate::program::{Action, Step};

#[derive(Clone, Copy, Default)]
pub(crate) struct Habits {
    /// It has the habits of C++ code, as [`cxx`](crate::cxx) knows them.
    pub cxx: bool,
    pub atomics: bool,
    pub atomic_loads: bool,
    pub acquires: bool,
    pub releases: bool,
    pub acquire_fences: bool,
    pub sequential_fences: bool,
    pub sub_group_barriers: bool,
    /// The reach of the narrowest scope of any atomic or fence.
    pub narrowest: Distance,
    /// The same for those that acquire or release.
    pub narrowest_ordering: Distance,
}

impl Habits {
    pub fn of(steps: &[Step], cxx: bool) -> Self {
        let mut habits = Self { cxx, ..Self::default() };
        for step in steps {
            let (op, order, scope) = match step.action {
                Action::Atomic(atomic, _) if atomic.internal => continue,
                Action::Atomic(atomic, _) => (Some(atomic.op), atomic.order, atomic.scope),
                Action::Fence(order, scope) => (None, order, scope),
                Action::SubGroupBarrier => {
                    habits.sub_group_barriers = true;
                    continue;
                }
                _ => continue,
            };
            habits.atomics |= op.is_some();
            habits.atomic_loads |= op == Some(AtomicOp::Load);
            habits.acquires |= acquires(order) && op != Some(AtomicOp::Store);
            habits.releases |= releases(order) && op != Some(AtomicOp::Load);
            habits.acquire_fences |= op.is_none() && acquires(order);
            habits.sequential_fences |= op.is_none() && order == Order::SeqCst;
            habits.narrowest = habits.narrowest.min(scope.into());
            if order != Order::Relaxed {
                habits.narrowest_ordering = habits.narrowest_ordering.min(scope.into());
            }
        }
        habits
    }

    /// Whether anything but a barrier can order two items.
    pub fn synchronises(&self) -> bool {
        self.atomics && self.acquires && self.releases
    }

    /// Whether two accesses are ordered only if a group's barrier lies between them.
    pub fn has_only_barriers(&self) -> bool {
        !self.synchronises() && !self.sub_group_barriers
    }
}

pub(crate) fn acquires(order: Order) -> bool {
    matches!(order, Order::Acquire | Order::AcqRel | Order::SeqCst)
}

pub(crate) fn releases(order: Order) -> bool {
    matches!(order, Order::Release | Order::AcqRel | Order::SeqCst)
}
