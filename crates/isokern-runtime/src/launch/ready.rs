//! How launches meet [ready code](crate::compile::ready).

use std::sync::Mutex;

use isokern_ir::Specialization;

use super::{Kernel, geometry};
use crate::compile::ready::{self, OPEN_GROUP, Rehearsed};
use crate::grid::Shape;
use crate::sync::lock;
use crate::{Device, Grid, Result};

/// The last answer of [`Kernel::open_group`], with the generation and the device that it was for.
#[derive(Default)]
pub(super) struct Answer(Mutex<((u64, usize), bool)>);

fn any_grid(group_size: [u32; 3]) -> Specialization {
    Specialization { group_size, ragged: group_size.map(|items| items > 1), disjoint: true }
}

impl Kernel {
    /// The groups for a grid that leaves them open: those of ready code, if there is any.
    #[inline]
    pub(super) fn open_group(&self, device: &Device, items: [u64; 3]) -> [u32; 3] {
        let generation = ready::generation();
        let has_ready = || {
            let (mut known, question) = (lock(&self.ready.0), (generation, device.code_id()));
            if known.0 != question {
                let find = |it| ready::find(it, (&self.module, self.index), any_grid(OPEN_GROUP));
                *known = (question, device.driver().compiler().and_then(find).is_some());
            }
            known.1
        };
        if generation > 0 && has_ready() {
            OPEN_GROUP
        } else {
            device.driver().group_size_for(items)
        }
    }

    /// Notes the code that would serve this grid, and all that differ from it only in their size.
    pub(super) fn rehearse(&self, device: &Device, grid: Grid) -> Result<()> {
        geometry::resolve(self, device, grid)?;
        let fixed = self.definition().group_size;
        let whole = |group_size| Specialization { ragged: [false; 3], ..any_grid(group_size) };
        let specialization = match grid.shape {
            Shape::Groups { size, .. } => whole(size.map(|items| items as u32)),
            Shape::Items(_) => any_grid(fixed.unwrap_or(OPEN_GROUP)),
            Shape::Covering(_) | Shape::Active => whole(fixed.unwrap_or(OPEN_GROUP)),
        };
        Rehearsed { module: self.module.clone(), kernel: self.index, specialization }.note();
        Ok(())
    }
}
