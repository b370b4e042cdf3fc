//! Kernels that take sparse fields. They are written anew for each layout, by a library above.

use std::any::Any;
use std::sync::Arc;

use isokern_ir::{GlobalId, Module, Op, globals};

use super::{Argument, Kernel};
use crate::{Error, ErrorKind, Event, Grid, Queue, Result};

/// What a launch is given for the handle of a field or a level.
pub trait FieldArgument: Any + Sync {
    /// Launches a kernel that has this among its arguments.
    ///
    /// # Safety
    ///
    /// As for [`Kernel::launch`].
    #[track_caller]
    unsafe fn launch(
        &self,
        kernel: &Kernel,
        queue: &Queue,
        grid: Grid,
        arguments: &[Argument<'_>],
    ) -> Result<Event>;
}

pub(super) fn uses_fields(module: &Module, kernel: usize) -> bool {
    let (mut pending, mut seen) = (vec![module.kernels[kernel].function], Vec::new());
    let mut found = false;
    while let Some(id) = pending.pop() {
        module[id].body.walk(&mut |inst| match inst.op {
            Op::Field(_) => found = true,
            Op::Call(callee) if !seen.contains(&callee) => {
                seen.push(callee);
                pending.push(callee);
            }
            _ => {}
        });
    }
    found
}

impl Kernel {
    /// Its place among its module's kernels.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Where the library keeps what it has made of this kernel. It has one type.
    pub fn attachment<T: Any + Send + Sync + Default>(&self) -> &T {
        let kept = self.attachment.get_or_init(|| Box::new(T::default()));
        kept.downcast_ref().expect("one library attaches one type")
    }

    /// The only kernel of a module that was written from this one's, with the same parameters.
    ///
    /// It shares this kernel's globals. After its other arguments, it takes a buffer for each of the
    /// module's own that are listed.
    pub fn derived(&self, module: &Module) -> Result<(Self, Vec<GlobalId>)> {
        isokern_ir::verify(module).map_err(|error| {
            Error::new(ErrorKind::Compile, format!("a bug in isokern made it invalid: {error}"))
        })?;
        let added = globals::used_by(module, 0);
        let mut module = globals::to_parameters(module).into_owned();
        let first = self.definition().parameters.len() - self.globals.len();
        let function = module.kernels[0].function;
        module.kernels[0].parameters[first..].rotate_left(self.globals.len());
        module[function].body.params[first..].rotate_left(self.globals.len());
        Ok((Self::of_parts(Arc::new(module), 0, self.globals.clone()), added))
    }
}
