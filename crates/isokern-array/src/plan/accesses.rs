//! The slices that a recipe loads from and stores to.

use isokern_lang::recipe::{Described, Parameter, StepId};
use isokern_runtime::library::Untyped;
use isokern_runtime::{Queue, Result};

use super::{Linear, Operand, Plan};

/// Enough for any element.
const ALIGN: usize = 64;

/// The range of a column that one index reaches.
pub(super) struct Access {
    pub memory: Untyped,
    pub writes: bool,
    ty: Described,
    /// The index, unless several items may store with one value of it.
    exclusive: Option<StepId>,
}

impl Access {
    /// For loads at any index.
    pub fn anywhere(ty: Described, memory: Untyped) -> Self {
        Self { memory, writes: false, ty, exclusive: None }
    }
}

impl Plan {
    /// The parameter and the position in it. An item that stores where it loaded uses one for both.
    pub(super) fn access(
        &mut self,
        ty: Described,
        column: &Untyped,
        mut position: Linear,
        is_scattered: bool,
    ) -> (usize, StepId) {
        let [least, most] = position.bounds();
        let memory = column.part(least as usize..(most + 1) as usize);
        position.constant -= least;
        let position = self.sum(&position);
        let is_same = |operand: &Operand| {
            matches!(operand, Operand::Slice(it) if it.exclusive == Some(position) && it.ty == ty
                && it.memory.len() == memory.len() && it.memory.is_at(&memory))
        };
        let known = self.operands.iter().position(is_same).filter(|_| !is_scattered);
        let slice = known.unwrap_or_else(|| {
            let exclusive = Some(position).filter(|_| !is_scattered);
            let access = Access { memory, writes: false, ty, exclusive };
            self.parameter(
                Parameter::Slice { element: ty, writable: false },
                Operand::Slice(access),
            )
        });
        (slice, position)
    }

    pub(super) fn make_writable(&mut self, slice: usize) {
        if let Operand::Slice(access) = &mut self.operands[slice] {
            access.writes = true;
            self.recipe.parameters[slice] = Parameter::Slice { element: access.ty, writable: true };
        }
    }

    /// Makes each load that another item's store could reach read a copy.
    pub(super) fn copy_what_is_overwritten(&mut self, queue: &Queue) -> Result<()> {
        let slices = self.operands.iter_mut().filter_map(|operand| match operand {
            Operand::Slice(access) => Some(access),
            _ => None,
        });
        let (written, mut read): (Vec<_>, Vec<_>) = slices.partition(|access| access.writes);
        read.retain(|load| written.iter().any(|store| store.memory.overlaps(&load.memory)));
        // The loads of a stencil overlap each other, and share one copy.
        read.sort_by_key(|load| load.memory.address());
        let mut rest = &mut read[..];
        while let Some(first) = rest.first() {
            let (mut hull, mut count) = (first.memory.clone(), 1);
            while let Some(wider) = rest.get(count).and_then(|next| hull.joined(&next.memory)) {
                (hull, count) = (wider, count + 1);
            }
            let copy = Untyped::allocate(queue, hull.len(), hull.size(), ALIGN)?;
            hull.copy_to(queue, &copy)?;
            let (served, later) = rest.split_at_mut(count);
            for Access { memory, .. } in served.iter_mut().map(|load| &mut **load) {
                let start = (memory.address() - hull.address()) as usize / hull.size();
                *memory = copy.part(start..start + memory.len());
            }
            rest = later;
        }
        Ok(())
    }
}
