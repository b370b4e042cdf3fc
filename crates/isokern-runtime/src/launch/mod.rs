//! Launching a kernel of an IR module, with arguments that are checked at run time.

mod ahead;
mod arguments;
mod compiled;
mod export;
mod fields;
pub(crate) mod geometry;
mod needs;
mod ready;
mod shared;
mod spliced;

use std::any::{Any, TypeId};
use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

pub use arguments::Argument;
pub(crate) use arguments::Bound;
pub(crate) use compiled::Compiled;
pub use export::Export;
pub use fields::FieldArgument;
use isokern_ir::{Module, Specialization, analysis, globals};

use crate::global::Copies;
use crate::schedule::{Launch, Work};
use crate::sync::{OnceMap, catch_panic};
use crate::{Error, ErrorKind, Event, Grid, Queue, Result, process, testing};

/// A verified kernel, with the code that has been compiled from it.
pub struct Kernel {
    module: Arc<Module>,
    index: usize,
    /// What its last parameters point to.
    globals: Vec<Arc<Copies>>,
    uses_groups: bool,
    uses_fields: bool,
    shared_bytes: u64,
    needs: needs::Needs,
    /// By the device's id.
    compiled: OnceMap<(usize, Specialization), Arc<Compiled>>,
    ready: ready::Answer,
    attachment: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl Kernel {
    /// Verifies the module, and takes `module.kernels[index]`, with globals of its own.
    pub fn new(module: impl Into<Arc<Module>>, index: usize) -> Result<Self> {
        let module: Arc<Module> = module.into();
        let globals: Vec<_> = module.globals.iter().cloned().map(Copies::new).collect();
        Self::with_globals(module, index, &globals)
    }

    /// Like [`new`](Self::new), with the copies of each of the module's globals.
    pub fn with_globals(module: Arc<Module>, index: usize, all: &[Arc<Copies>]) -> Result<Self> {
        let Some(kernel) = module.kernels.get(index) else {
            let count = module.kernels.len();
            let message = format!("kernel {index} was asked for, but the module has {count}");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        };
        isokern_ir::verify(&module).map_err(|error| {
            Error::new(ErrorKind::Compile, format!("kernel `{}` is invalid: {error}", kernel.name))
        })?;
        if !all.iter().map(|copies| copies.definition()).eq(&module.globals) {
            let message = format!("kernel `{}` was given another module's globals", kernel.name);
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let globals = globals::used_by(&module, index).into_iter();
        let globals = globals.map(|id| all[id.0 as usize].clone()).collect();
        let module = match globals::to_parameters(&module) {
            Cow::Owned(lowered) => Arc::new(lowered),
            Cow::Borrowed(_) => module,
        };
        Ok(Self::of_parts(module, index, globals))
    }

    /// The module is verified, and its globals have become parameters.
    fn of_parts(module: Arc<Module>, index: usize, globals: Vec<Arc<Copies>>) -> Self {
        Self {
            uses_groups: analysis::uses_groups(&module, index),
            uses_fields: fields::uses_fields(&module, index),
            shared_bytes: shared::fixed_bytes(&module, module.kernels[index].function),
            needs: needs::Needs::of(&module, index),
            module,
            index,
            globals,
            compiled: OnceMap::new(),
            ready: Default::default(),
            attachment: OnceLock::new(),
        }
    }

    pub fn module(&self) -> &Arc<Module> {
        &self.module
    }

    /// What its last parameters point to.
    pub fn globals(&self) -> &[Arc<Copies>] {
        &self.globals
    }

    /// Whether it takes a field or a level.
    pub fn uses_fields(&self) -> bool {
        self.uses_fields
    }

    /// Of the shared memory whose size is fixed.
    pub fn shared_bytes(&self) -> u64 {
        self.shared_bytes
    }

    fn definition(&self) -> &isokern_ir::Kernel {
        &self.module.kernels[self.index]
    }

    /// Queues the kernel, compiling it first if this device has not run it in this shape.
    ///
    /// # Safety
    ///
    /// With these arguments, the kernel accesses no memory outside its allocations, and writes
    /// through no parameter that is `read_only`.
    #[track_caller]
    pub unsafe fn launch(
        &self,
        queue: &Queue,
        grid: Grid,
        arguments: &[Argument<'_>],
    ) -> Result<Event> {
        let device = queue.device();
        let refused = |error: Error| {
            let name = &self.definition().name;
            Error::new(error.kind(), format!("cannot launch kernel `{name}`: {error}"))
        };
        device.usable().map_err(refused)?;
        if let Some(field) = arguments.iter().find_map(Argument::as_field) {
            // SAFETY: the caller's promise is passed on.
            return unsafe { field.launch(self, queue, grid, arguments) };
        }
        let mut bound = Bound::default();
        bound.bind(self, device, arguments).map_err(refused)?;
        if crate::compile::ready::is_rehearsing() {
            return self.rehearse(device, grid).map_err(refused).and_then(|()| queue.event());
        }
        let Some(geometry) = geometry::resolve(self, device, grid).map_err(refused)? else {
            return queue.event();
        };
        let specialization = Specialization {
            group_size: geometry.group_size,
            ragged: geometry.ragged(),
            disjoint: bound.is_disjoint(),
        };
        testing::note_launch(&self.module, self.index, specialization);
        let compile = |module| Compiled::new(device, module, self.index, specialization);
        let (rewritten, key) =
            (testing::rewritten(device, &self.module), (device.code_id(), specialization));
        let compiled = match &rewritten {
            Some(module) => compile(module),
            None => self.compiled.get_or_make(key, || compile(&self.module)).cloned(),
        };
        let compiled = compiled.map_err(refused)?;
        compiled.code().admits(&geometry).map_err(refused)?;
        if self.definition().indirect {
            bound.reach_raw_allocations(device, &compiled);
        }
        // SAFETY: the code is for this device and specialisation, the arguments match and are this
        // device's, and the caller answers for the accesses.
        unsafe { queue.submit(Work::Launch(Launch { compiled, geometry, bound })) }.map_err(refused)
    }
}

/// The `static` behind a `#[kernel]`, which builds its module at the first launch.
///
/// All instances of a generic function share its statics, so there is a kernel for each type of
/// builder.
pub struct LazyKernel(OnceMap<TypeId, Kernel>, spliced::Variants);

impl LazyKernel {
    pub const fn new() -> Self {
        Self(OnceMap::new(), spliced::Variants::new())
    }

    /// The instance's kernel, which `build` gives the first time.
    pub(crate) fn get(
        &self,
        instance: TypeId,
        build: &dyn Fn() -> Result<Kernel>,
    ) -> Result<&Kernel> {
        process::refuse_if_forked()?;
        self.0.get_or_make(instance, || build_kernel(build))
    }
}

fn build_kernel(build: &dyn Fn() -> Result<Kernel>) -> Result<Kernel> {
    let span = tracing::info_span!(target: "isokern", "build", kernel = tracing::field::Empty);
    let kernel = span.in_scope(|| catch_panic(build)).map_err(|panic| {
        Error::new(ErrorKind::Compile, format!("a kernel could not be built: {panic}"))
    })??;
    span.record("kernel", &kernel.definition().name);
    Ok(kernel)
}

impl Default for LazyKernel {
    fn default() -> Self {
        Self::new()
    }
}
