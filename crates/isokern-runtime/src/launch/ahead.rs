//! What `my_kernel::compile` does.

use std::sync::Arc;

use isokern_ir::Specialization;

use super::{Compiled, Kernel, LazyKernel, geometry};
use crate::argument::Instance;
use crate::{Compilation, Device, Error, Grid, Result};

impl Kernel {
    /// Does all that the first launch with this grid would, short of running.
    ///
    /// It supposes that what the kernel writes overlaps no other argument, as borrowing ensures.
    pub fn compile(&self, device: &Device, grid: Grid) -> Result<()> {
        let steps = || {
            device.usable()?;
            let Some(geometry) = geometry::resolve(self, device, grid)? else { return Ok(()) };
            let (group_size, ragged) = (geometry.group_size, geometry.ragged());
            let specialization = Specialization { group_size, ragged, disjoint: true };
            let compile = || Compiled::new(device, &self.module, self.index, specialization);
            self.compiled.get_or_make((device.code_id(), specialization), compile).map(drop)
        };
        steps().map_err(|error: Error| {
            let name = &self.definition().name;
            Error::new(error.kind(), format!("cannot compile kernel `{name}`: {error}"))
        })
    }

    /// Code for a caller who gives it to a stream, once the grid has been checked.
    pub(crate) fn compile_for(
        &self,
        device: &Device,
        grid: Grid,
        specialization: Specialization,
    ) -> Result<Arc<Compiled>> {
        geometry::resolve(self, device, grid)?;
        Compiled::new(device, &self.module, self.index, specialization)
    }
}

impl LazyKernel {
    /// Builds and compiles in the background.
    pub fn compile_ahead(
        &'static self,
        instance: Instance,
        device: &Device,
        grid: Grid,
    ) -> Compilation {
        let device = device.clone();
        Compilation::start(Box::new(move || self.described(instance)?.compile(&device, grid)))
    }
}
