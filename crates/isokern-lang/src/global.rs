//! Variables that live on a device.

use std::any::Any;
use std::cell::UnsafeCell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::OnceLock;

use isokern_ir::Layout;

use crate::lower::Ty;
use crate::twin::{Callee, Overload, tag};
use crate::value::{Leaf, Leaves};
use crate::{Atomic, AtomicElement, Element, Value, func, only_in_kernels};

/// What a [`Global`] can hold: an [`Element`], an [`Atomic`] or an array of atomics. It is sealed.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[global]
/// static HITS: Atomic<u32> = 7;
///
/// fn take<T: isokern::GlobalValue>(queue: &Queue, global: &Global<T>) -> isokern::Result<T::Host>
/// where
///     T::Host: Default,
/// {
///     let value = queue.read_global(global)?;
///     queue.write_global(global, Default::default()).map(|()| value)
/// }
///
/// assert_eq!([take(&queue, &HITS)?, take(&queue, &HITS)?], [7, 0]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "a global cannot hold a `{Self}`",
    note = "it holds a number, an array, a struct that derives `Element`, an `Atomic`, or an array \
            of atomics"
)]
pub trait GlobalValue: Value + sealed::Sealed + 'static {
    /// What the host reads and writes: the same, with numbers in place of atomics.
    type Host: Element;
}

mod sealed {
    pub trait Sealed {}
}

impl<T: Element> sealed::Sealed for T {}
impl<T: AtomicElement> sealed::Sealed for Atomic<T> {}
impl<T: AtomicElement, const N: usize> sealed::Sealed for [Atomic<T>; N] {}

#[diagnostic::do_not_recommend]
impl<T: Element> GlobalValue for T {
    type Host = T;
}

impl<T: AtomicElement> GlobalValue for Atomic<T> {
    type Host = T;
}

impl<T: AtomicElement, const N: usize> GlobalValue for [Atomic<T>; N] {
    type Host = [T; N];
}

/// A variable of which each device has its own copy: the type of a `#[global]` static.
///
/// In a kernel it derefs to a `T`, and [`write`](Self::write) lets that be changed. The host uses
/// `Queue::read_global` and `Queue::write_global`.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[global]
/// static SQUARES: [usize; 3] = [0; 3];
///
/// #[func]
/// fn store(table: &Global<[usize; 3]>, i: usize) {
///     table.write()[i] = i * i;
/// }
///
/// #[kernel]
/// fn fill() {
///     store(&SQUARES, global_id().x);
/// }
///
/// fill::launch(&queue, Grid::items(3))?;
/// assert_eq!(queue.read_global(&SQUARES)?, [0, 1, 4]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct Global<T, const WRITABLE: bool = true> {
    declaration: &'static Declaration,
    value: PhantomData<fn(T) -> T>,
}

/// A [`Global`] that only the host can write: the type of a `#[constant]` static.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[constant]
/// static LIMIT: u32 = 10;
///
/// fn double(queue: &Queue, constant: &Constant<u32>) -> isokern::Result<()> {
///     queue.write_global(constant, 2 * queue.read_global(constant)?)
/// }
///
/// double(&queue, &LIMIT)?;
/// assert_eq!(queue.read_global(&LIMIT)?, 20);
/// # Ok::<(), isokern::Error>(())
/// ```
pub type Constant<T> = Global<T, false>;

/// What an attribute leaves of a static, without its type. Its address is the global's identity.
pub struct Declaration {
    pub name: &'static str,
    pub constant: bool,
    initial: &'static dyn Bytes,
    /// Whatever the runtime keeps for it.
    pub copies: OnceLock<Box<dyn Any + Send + Sync>>,
}

/// A [`Declaration`] whose initial value is an `H`.
pub struct Typed<H>(Declaration, PhantomData<H>);

/// The cell lets the linker keep a large array of zeros out of the executable.
pub struct Initial<H>(UnsafeCell<H>);

// SAFETY: it is plain data, and nothing writes it.
unsafe impl<H: Element> Sync for Initial<H> {}
// SAFETY: it holds no `H`.
unsafe impl<H> Sync for Typed<H> {}

impl<H: Element> Initial<H> {
    pub const fn new(value: H) -> Self {
        Self(UnsafeCell::new(value))
    }
}

trait Bytes: Sync {
    fn bytes(&self) -> &[u8];
}

impl<H: Element> Bytes for Initial<H> {
    fn bytes(&self) -> &[u8] {
        // SAFETY: nothing writes it.
        bytemuck::bytes_of(unsafe { &*self.0.get() })
    }
}

impl<H: Element> Typed<H> {
    pub const fn new(name: &'static str, constant: bool, initial: &'static Initial<H>) -> Self {
        Self(Declaration { name, constant, initial, copies: OnceLock::new() }, PhantomData)
    }
}

impl Declaration {
    pub const fn global<T: GlobalValue>(typed: &'static Typed<T::Host>) -> Global<T> {
        Global { declaration: &typed.0, value: PhantomData }
    }

    pub const fn constant<T: Element>(typed: &'static Typed<T>) -> Constant<T> {
        Global { declaration: &typed.0, value: PhantomData }
    }

    pub fn of<T, const WRITABLE: bool>(global: &Global<T, WRITABLE>) -> &'static Self {
        global.declaration
    }

    pub fn define(&self) -> isokern_ir::Global {
        let bytes = self.initial.bytes();
        let layout = Layout { size: bytes.len() as u64, align: align_of_val(self.initial) as u64 };
        let length = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        let (name, initial) = (self.name.into(), bytes[..length].into());
        isokern_ir::Global { name, layout, constant: self.constant, initial }
    }
}

#[func]
impl<T: Element> Global<T> {
    /// The value, for a kernel to change. A launch that can call this counts as writing the global.
    #[intrinsic(|lowering, arguments| lowering.write_global(&arguments[0], &T::__ty()))]
    pub fn write(&self) -> &'static mut T {
        only_in_kernels("Global::write")
    }
}

impl<T, const WRITABLE: bool> Deref for Global<T, WRITABLE> {
    type Target = T;

    #[track_caller]
    fn deref(&self) -> &T {
        let name = self.declaration.name;
        panic!("`{name}` is on a device, so the host must read it with `Queue::read_global`")
    }
}

impl<T, const WRITABLE: bool> fmt::Debug for Global<T, WRITABLE> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.declaration.name)
    }
}

/// To the lowering a global is its contents, in their place on the device.
impl<T: GlobalValue, const WRITABLE: bool> Value for Global<T, WRITABLE> {
    fn __ty() -> Ty {
        T::__ty()
    }

    fn __flatten(&self, leaves: &mut Leaves) {
        leaves.0.push(Leaf::Global(self.declaration));
    }
}

impl<T: Overload<tag::Index, R>, R, const WRITABLE: bool> Overload<tag::Index, R>
    for Global<T, WRITABLE>
{
    fn twin() -> Option<Callee> {
        T::twin()
    }
}
