//! The typed arguments of a kernel's `launch`.

use std::any::TypeId;

use isokern_lang::__private::{KernelDescription, Leaves, Recipe};
use isokern_lang::{Atomic, AtomicElement, Element, Plain, View, ViewMut};
use smallvec::SmallVec;

pub use crate::buffer::{BufferView, BufferViewMut};
use crate::compile::on_a_deep_stack;
use crate::global::Copies;
pub use crate::launch::Export;
use crate::launch::{Argument, Kernel, LazyKernel};
use crate::library::Splice;
use crate::{BufferSlice, Error, ErrorKind, Event, Grid, Queue, Result};

/// What `launch` takes for a kernel's parameter that is not a slice or a view.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a `{Self}`",
    note = "it takes slices, views, raw pointers, `Copy` types that derive `Value` or `Element`, and bundles \
            that derive `Arguments`"
)]
pub trait Parameter {
    type Argument<'a>;
}

#[diagnostic::do_not_recommend]
impl<T: Plain> Parameter for T {
    type Argument<'a> = T;
}

/// A host's argument for a kernel's parameter of type `P`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a `{P}`",
    note = "a slice or a view holds `Element`s, and what is passed by value is `Copy` and \
            derives `Value`"
)]
pub trait Bind<'a, P> {
    /// Appends one argument for each scalar of `P`.
    fn bind(self, list: &mut ArgumentList<'a>);
}

pub fn bind<'a, P, A: Bind<'a, P>>(argument: A, list: &mut ArgumentList<'a>) {
    argument.bind(list);
}

pub fn bind_pointer<T>(pointer: *const T, list: &mut ArgumentList<'_>) {
    list.0.push(Argument::pointer(pointer));
}

#[derive(Default)]
pub struct ArgumentList<'a>(SmallVec<[Argument<'a>; 16]>, Option<Splice<'a>>);

impl<'a> ArgumentList<'a> {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn splice(&mut self, splice: Splice<'a>) {
        self.1 = Some(splice);
    }

    pub fn push(&mut self, argument: Argument<'a>) {
        self.0.push(argument);
    }

    fn slice(&mut self, pointer: Argument<'a>, length: usize) {
        self.0.extend([pointer, Argument::scalar(length as u64)]);
    }

    fn shape(&mut self, shape: &[usize]) {
        self.0.extend(shape.iter().map(|&extent| Argument::scalar(extent as u64)));
    }

    /// # Safety
    ///
    /// The list was bound for the parameters of the instance, and the caller
    /// upholds what that kernel asks for if it is `unsafe`.
    #[track_caller]
    pub unsafe fn launch(
        mut self,
        kernel: &LazyKernel,
        instance: Instance,
        queue: &Queue,
        grid: Grid,
    ) -> Result<Event> {
        let spliced;
        let kernel = match self.1 {
            Some(Splice { recipe, arguments }) => {
                self.0.extend(arguments);
                spliced = kernel.spliced(instance.id, recipe, &|| instance.build(recipe))?;
                &spliced
            }
            None => kernel.described(instance)?,
        };
        // SAFETY: each length is its buffer's, and the kernel checks its indices against them.
        unsafe { kernel.launch(queue, grid, &self.0) }
    }
}

/// One instance of a kernel. What takes it is not generic, so that each adds little to its crate's build.
#[derive(Clone, Copy)]
pub struct Instance {
    id: TypeId,
    describe: fn() -> KernelDescription,
}

impl Instance {
    /// The two are one function. Its type tells instances apart, which its address need not.
    pub fn new<D: Fn() -> KernelDescription + Copy + 'static>(
        _: D,
        describe: fn() -> KernelDescription,
    ) -> Self {
        Self { id: const { TypeId::of::<D>() }, describe }
    }

    fn build(self, recipe: &Recipe) -> Result<Kernel> {
        let built = on_a_deep_stack(&|| (self.describe)().build_with(recipe));
        let (module, statics) =
            built.map_err(|error| Error::new(ErrorKind::Compile, error.to_string()))?;
        let globals: Vec<_> =
            statics.into_iter().map(|global| Copies::of(global).clone()).collect();
        Kernel::with_globals(module.into(), 0, &globals)
    }
}

impl LazyKernel {
    /// There is one kernel for each instance, whether it is launched, exported or compiled ahead.
    pub fn described(&self, instance: Instance) -> Result<&Kernel> {
        self.get(instance.id, &|| instance.build(&Recipe::default()))
    }
}

impl<'a, T: Plain> Bind<'a, T> for T {
    fn bind(self, list: &mut ArgumentList<'a>) {
        list.0.extend(Leaves::arguments(&self).map(Argument::scalar));
    }
}

impl<'a, 'b: 'a, T: Element> Bind<'a, &[T]> for &'b BufferSlice<T> {
    fn bind(self, list: &mut ArgumentList<'a>) {
        list.slice(Argument::buffer(self), self.len());
    }
}

impl<'a, 'b: 'a, T: Element> Bind<'a, &mut [T]> for &'b mut BufferSlice<T> {
    fn bind(self, list: &mut ArgumentList<'a>) {
        let length = self.len();
        list.slice(Argument::buffer_mut(self), length);
    }
}

impl<'a, 'b: 'a, T: AtomicElement> Bind<'a, &[Atomic<T>]> for &'b mut BufferSlice<T> {
    fn bind(self, list: &mut ArgumentList<'a>) {
        bind::<&mut [T], _>(self, list);
    }
}

impl<'a, 'b: 'a, T: Element, const D: usize> Bind<'a, View<'_, T, D>> for BufferView<'b, T, D> {
    fn bind(self, list: &mut ArgumentList<'a>) {
        bind::<&[T], _>(self.buffer, list);
        list.shape(&self.shape);
    }
}

impl<'a, 'b: 'a, T: Element, const D: usize> Bind<'a, ViewMut<'_, T, D>>
    for BufferViewMut<'b, T, D>
{
    fn bind(self, list: &mut ArgumentList<'a>) {
        bind::<&mut [T], _>(self.buffer, list);
        list.shape(&self.shape);
    }
}
