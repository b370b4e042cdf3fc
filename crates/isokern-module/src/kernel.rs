//! Kernels whose signatures are data.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use isokern_ir::adapt::{Target, adapt};
use isokern_ir::signature::{Parameter, Source, Takes};
use isokern_ir::{Constant, Type};
use isokern_runtime::launch::{Argument, Export, Kernel as Code};
use isokern_runtime::{
    Backend, Capability, Device, ErrorKind, Event, Grid, Queue, Result, library,
};
use smallvec::SmallVec;

use crate::format::{SavedKernel, Signature};
use crate::given::Given;
use crate::module::Shared;
use crate::{Bindings, during, invalid};

/// The clock is counted and not measured, so that all devices agree.
const TICKS_A_LAUNCH: u64 = 1 << 20;

/// A kernel that takes its arguments by name: one of a [`Module`](crate::Module), or an exported one.
///
/// A clone is another handle of the same kernel.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::graph::{Bindings, Kernel};
///
/// #[kernel]
/// fn double(values: &mut [u32]) {
///     values[global_id().x] *= 2;
/// }
///
/// let kernel = Kernel::from(double::export());
/// assert_eq!((kernel.name(), kernel.parameters().next().unwrap().name()), ("double", "values"));
/// let mut values = queue.upload(&[4u32])?;
/// kernel.launch(&queue, Grid::items(1), Bindings::new().buffer_mut("values", &mut values))?;
/// assert_eq!(queue.download(&values)?, [8]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone)]
pub struct Kernel(pub(crate) Arc<Definition>);

pub(crate) struct Definition {
    pub signature: Signature,
    pub origin: Origin,
}

pub(crate) enum Origin {
    Exported(fn() -> Result<&'static Code>),
    Loaded {
        text: String,
        module: Arc<Shared>,
        /// Parsed on first use. A C++ kernel has one for each [`Target`].
        codes: Box<[OnceLock<Result<Code>>; 5]>,
    },
}

impl From<Export> for Kernel {
    fn from(export: Export) -> Self {
        let (name, description, code) = export.__parts();
        let (parameters, sources) = description.signature();
        let (symbol, most_items, is_cxx) = (name.clone(), u64::MAX, false);
        let signature = Signature { name, symbol, parameters, sources, most_items, is_cxx };
        Self(Arc::new(Definition { signature, origin: Origin::Exported(code) }))
    }
}

impl From<&Kernel> for Kernel {
    fn from(kernel: &Kernel) -> Self {
        kernel.clone()
    }
}

impl Kernel {
    pub(crate) fn loaded(
        SavedKernel { signature, text }: SavedKernel,
        module: Arc<Shared>,
    ) -> Self {
        let origin = Origin::Loaded { text, module, codes: Box::default() };
        Self(Arc::new(Definition { signature, origin }))
    }

    /// Its name in its module.
    pub fn name(&self) -> &str {
        &self.0.signature.name
    }

    /// Its parameters, in order.
    pub fn parameters(&self) -> impl ExactSizeIterator<Item = crate::Parameter<'_>> {
        self.0.signature.parameters.iter().map(crate::Parameter)
    }

    /// Queues it for each item of the grid. There must be an argument for each parameter, and no other.
    #[track_caller]
    pub fn launch(&self, queue: &Queue, grid: Grid, bindings: &Bindings<'_>) -> Result<Event> {
        let Signature { name, parameters, is_cxx, .. } = &self.0.signature;
        let matched = bindings.matched(parameters, queue.device(), |_| *is_cxx);
        let matched = matched.map_err(during(format_args!("cannot launch kernel `{name}`")))?;
        // SAFETY: each has just been checked.
        unsafe { self.launch_checked(queue, grid, |index| &matched[index]) }
    }

    #[doc(hidden)]
    pub fn __signature(&self) -> &Signature {
        &self.0.signature
    }

    /// What runs on a device, or with none what would on the most capable.
    #[doc(hidden)]
    pub fn __code(&self, device: Option<&Device>) -> Result<&Code> {
        let (text, module, codes) = match &self.0.origin {
            Origin::Exported(code) => return code(),
            Origin::Loaded { text, module, codes } => (text, module, codes),
        };
        let signature = &self.0.signature;
        let has = |capability| !signature.is_cxx || device.is_none_or(|it| it.supports(capability));
        let target = Target {
            checks: signature.is_cxx && device.is_some_and(|it| it.backend() == Backend::Check),
            has_sequential_order: has(Capability::OrderSeqCst),
            has_system_scope: has(Capability::ScopeSystem),
        };
        let form =
            usize::from(target.has_sequential_order) * 2 + usize::from(target.has_system_scope);
        let read = || library::run_passes(|| read(signature, text, module, target));
        codes[if target.checks { 4 } else { form }].get_or_init(read).as_ref().map_err(Clone::clone)
    }

    /// # Safety
    ///
    /// `given` has an argument that has passed [`Given::check`] for each parameter, by its index.
    #[track_caller]
    pub(crate) unsafe fn launch_checked<'a>(
        &self,
        queue: &Queue,
        grid: Grid,
        given: impl Fn(usize) -> &'a Given,
    ) -> Result<Event> {
        let (signature, code) = (&self.0.signature, self.__code(Some(queue.device()))?);
        self.check_group(grid)?;
        let function = &code.module()[code.module().kernels[code.index()].function];
        let mut arguments = SmallVec::<[Argument<'_>; 16]>::new();
        for (&source, &value) in signature.sources.iter().zip(&function.body.params) {
            self.add_argument(
                (source, function.ty(value)),
                queue.device(),
                &given,
                &mut arguments,
            )?;
        }
        // SAFETY: each length and shape is its buffer's. Whoever exported the kernel or loaded its
        // module answers for what it does with those, and with raw pointers.
        unsafe { code.launch(queue, grid, &arguments) }
    }

    pub(crate) fn check_group(&self, grid: Grid) -> Result<()> {
        let Signature { name, most_items, .. } = &self.0.signature;
        match library::grid_to_words(grid) {
            [0, _, _, _, x, y, z, _] if x.saturating_mul(y).saturating_mul(z) > *most_items => {
                let message = format!(
                    "cannot launch kernel `{name}`: its groups have at most {most_items} items"
                );
                Err(library::error(ErrorKind::InvalidGrid, message))
            }
            _ => Ok(()),
        }
    }

    /// Returning the argument would copy it in pieces, which takes longer than all the rest.
    #[inline(always)]
    fn add_argument<'a>(
        &self,
        (source, ty): (Source, Type),
        device: &Device,
        given: &impl Fn(usize) -> &'a Given,
        to: &mut SmallVec<[Argument<'a>; 16]>,
    ) -> Result<()> {
        static TICKS: AtomicU64 = AtomicU64::new(0);
        let signature = &self.0.signature;
        let mismatch = |index: u64| {
            let (name, given) = (&signature.parameters[index as usize].name, given(index as usize));
            Err(invalid(format!("`{name}` cannot take {given}")))
        };
        match source {
            Source::Bytes { index, offset } => {
                let Given::Value { bytes, .. } = given(index as usize) else {
                    return mismatch(index);
                };
                let part = bytes.iter().skip(offset as usize).take(ty.bytes() as usize);
                match (ty, part.rev().fold(0, |high, &byte| high << 8 | u64::from(byte))) {
                    (Type::Ptr, address) => to.push(Argument::any_pointer(address)),
                    (_, bits) => to.push(Argument::scalar(Constant::new(ty, bits))),
                }
            }
            Source::Start(index) => match given(index as usize) {
                // Under the checker, any pointer of a C++ kernel is thought to be written.
                Given::Buffer { buffer, is_writable, .. } => {
                    to.push(Argument::untyped(buffer, *is_writable || signature.is_cxx))
                }
                &Given::Address(address) => to.push(Argument::any_pointer(address)),
                _ => return mismatch(index),
            },
            Source::Length(index) => {
                let Takes::Buffer { element: Some(element), .. } =
                    &signature.parameters[index as usize].takes
                else {
                    return mismatch(index);
                };
                to.push(Argument::scalar(given(index as usize).bytes() / element.bytes.max(1)));
            }
            Source::Extent { index, axis } => {
                let Given::Buffer { shape, .. } = given(index as usize) else {
                    return mismatch(index);
                };
                to.push(Argument::scalar(shape[axis as usize] as u64));
            }
            Source::Handle(index) => {
                let Given::Handle { handle, .. } = given(index as usize) else {
                    return mismatch(index);
                };
                to.push(handle.argument());
            }
            Source::Variable(index) => {
                let Origin::Loaded { module, .. } = &self.0.origin else {
                    unreachable!("only a module has variables")
                };
                to.push(Argument::pointer(module.variables.on(device, index as usize)?));
            }
            Source::Clock => to.push(Argument::scalar(TICKS.fetch_add(TICKS_A_LAUNCH, Relaxed))),
            Source::GridBarrier => to.push(Argument::any_pointer(0)),
        }
        Ok(())
    }
}

fn read(signature: &Signature, text: &str, shared: &Shared, target: Target) -> Result<Code> {
    let damaged = |why: &dyn fmt::Display| {
        let message = format!("kernel `{}` cannot be read: {why}", signature.name);
        library::error(ErrorKind::InvalidModule, message)
    };
    let mut module = isokern_ir::parse(text).map_err(|error| damaged(&error))?;
    isokern_ir::verify(&module).map_err(|error| damaged(&error))?;
    let counts = module.kernels.iter().map(|kernel| kernel.parameters.len());
    if counts.ne([signature.sources.len()]) || !module.globals.is_empty() {
        return Err(damaged(&"its code does not match its signature"));
    }
    if signature.is_cxx {
        let is_constant = |index: usize| match signature.sources[index] {
            Source::Variable(variable) => shared.variables.all[variable as usize].is_constant,
            _ => false,
        };
        adapt(&mut module, target, is_constant);
    }
    Code::new(module, 0)
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters = self.0.signature.parameters.iter().map(Parameter::to_string);
        write!(f, "{}({})", self.name(), Vec::from_iter(parameters).join(", "))
    }
}
