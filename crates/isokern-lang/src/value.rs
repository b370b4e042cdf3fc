//! The traits of the types that kernels can use.

use std::marker::PhantomData;
use std::ops::{Range, RangeInclusive};

use bytemuck::Pod;
use isokern_ir::Type;

use crate::global::Declaration;
use crate::lower::{Shape, Ty, shapes};
use crate::twin::probe::Primitive;
use crate::{View, ViewMut};

/// A type that kernel code can hold. Derive it for structs and fieldless enums.
///
/// Implement it only by a derive: its hidden methods are not stable, and memory safety rests on them.
///
/// A generic function needs this bound on `T` to name a constant of that type, to call
/// `T::default()`, or to have an `Option` of `T` or `&T` that may be `None`, as `get` gives. Every
/// other trait of isokern includes it.
///
/// ```
/// # use isokern::prelude::*;
/// #[func]
/// fn first_or<T: Value + Copy>(values: &[T], otherwise: T) -> T {
///     values.first().copied().unwrap_or(otherwise)
/// }
///
/// assert_eq!((first_or(&[3, 4], 0), first_or(&[], 0)), (3, 0));
/// ```
#[diagnostic::on_unimplemented(
    message = "kernel code cannot use a value of type `{Self}`",
    note = "derive `Value` for a struct or a fieldless enum, and bound a generic type by `Value`",
    note = "to pass a function, wrap it in a closure: `|x| f(x)`"
)]
pub trait Value {
    #[doc(hidden)]
    fn __ty() -> Ty;

    #[doc(hidden)]
    fn __flatten(&self, leaves: &mut Leaves);
}

/// A [`Value`] that is `Copy` and holds no reference or pointer, so a launch can pass it by value
/// and shared memory can hold it. It comes with the derives of `Value` and `Element`.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[kernel]
/// fn size_of_argument<T: Plain>(size: &mut [usize], _argument: T) {
///     size[0] = size_of::<T>();
/// }
///
/// let mut size = queue.zeros(1)?;
/// size_of_argument::launch(&queue, Grid::items(1), &mut size, (7u16, [true, false]))?;
/// assert_eq!(queue.download(&size)?, [4]);
/// # Ok::<(), isokern::Error>(())
/// ```
///
/// # Safety
///
/// The type holds no reference and no raw pointer.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not plain data",
    note = "derive `Clone`, `Copy` and `Value` for it, or `Arguments` if it holds slices"
)]
pub unsafe trait Plain: Value + Copy + 'static {}

/// [`Plain`] data for which any bits are valid, so buffers can hold it.
///
/// Derive it for a `repr(C)` struct of elements that has no padding, and never implement it by hand.
///
/// ```
/// # use isokern::prelude::*;
/// fn round_trip<T: Element>(queue: &Queue, value: T) -> isokern::Result<T> {
///     Ok(queue.download(&queue.upload(&[value])?)?[0])
/// }
///
/// let queue = Device::from_env()?.queue()?;
/// assert_eq!(round_trip(&queue, [1.5f32, 2.5])?, [1.5, 2.5]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an element of a buffer",
    note = "elements are numbers, arrays of elements, and `repr(C)` structs that derive `Element`",
    note = "for a view of atomics, take `&[Atomic<T>]` and call `View::new` in the kernel"
)]
pub trait Element: Plain + Pod {}

/// A struct that kernel code can build, whatever the types of its fields.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot build a `{Self}`",
    note = "derive `Value` for a struct; the only enum with fields is `Option`"
)]
pub trait Struct {
    const SHAPE: &'static Shape;
}

/// A kernel's parameter that holds no raw pointer.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` holds raw pointers, so a kernel that takes one must be an `unsafe fn`"
)]
pub trait WithoutPointers {}

#[diagnostic::do_not_recommend]
impl<T: Plain> WithoutPointers for T {}
impl<T> WithoutPointers for &[T] {}
impl<T> WithoutPointers for &mut [T] {}
impl<T, const D: usize> WithoutPointers for View<'_, T, D> {}
impl<T, const D: usize> WithoutPointers for ViewMut<'_, T, D> {}

pub fn without_pointers<T: WithoutPointers>() {}

/// The scalars of a value on the host, in the order of its type's.
#[derive(Default)]
pub struct Leaves(pub(crate) Vec<Leaf>);

pub(crate) enum Leaf {
    Bits(u64),
    /// A reference to these.
    Target(Leaves),
    /// All the scalars, which are on the device.
    Global(&'static Declaration),
}

impl Leaves {
    pub fn of<T: Value>(value: &T) -> Self {
        let mut leaves = Self::default();
        value.__flatten(&mut leaves);
        leaves
    }

    pub fn bits(&mut self, bits: u64) {
        self.0.push(Leaf::Bits(bits));
    }

    fn slice<T: Value>(&mut self, elements: &[T]) {
        let mut target = Self::default();
        elements.iter().for_each(|element| element.__flatten(&mut target));
        self.0.push(Leaf::Target(target));
        self.bits(elements.len() as u64);
    }

    /// Those of a plain value, in order.
    pub fn into_bits(self) -> impl Iterator<Item = u64> {
        self.0.into_iter().map(|leaf| if let Leaf::Bits(bits) = leaf { bits } else { 0 })
    }

    /// The constants that a launch passes for a plain value.
    pub fn arguments<T: Plain>(value: &T) -> impl Iterator<Item = isokern_ir::Constant> + use<T> {
        let types = T::__ty().scalars().into_iter().map(|(_, ty)| ty);
        types.zip(Self::of(value).into_bits()).map(|(ty, bits)| {
            isokern_ir::Constant::new(if ty == Type::Bool { Type::I8 } else { ty }, bits)
        })
    }
}

macro_rules! primitives {
    ($($ty:ty),* => |$value:ident| $bits:expr) => {$(
        impl Value for $ty {
            fn __ty() -> Ty {
                Ty::Scalar(Self::SHOWN)
            }

            fn __flatten(&self, leaves: &mut Leaves) {
                let $value = *self;
                leaves.bits($bits as u64);
            }
        }

        // SAFETY: it holds only plain data.
        unsafe impl Plain for $ty {}
    )*};
}

primitives!(bool, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize => |value| value);
primitives!(f32, f64 => |value| value.to_bits());

macro_rules! elements {
    ($($ty:ty)*) => {$(impl Element for $ty {})*};
}

elements!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);

impl<T: Value, const N: usize> Value for [T; N] {
    fn __ty() -> Ty {
        Ty::array(T::__ty(), N as u64)
    }

    fn __flatten(&self, leaves: &mut Leaves) {
        self.iter().for_each(|element| element.__flatten(leaves));
    }
}

// SAFETY: it holds only plain data.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}
impl<T: Element, const N: usize> Element for [T; N] {}

macro_rules! tuples {
    ($(($($part:ident $index:tt)*))*) => {$(
        impl<$($part: Value),*> Value for ($($part,)*) {
            fn __ty() -> Ty {
                Ty::tuple(vec![$($part::__ty()),*])
            }

            fn __flatten(&self, _leaves: &mut Leaves) {
                $(self.$index.__flatten(_leaves);)*
            }
        }

        // SAFETY: it holds only plain data.
        unsafe impl<$($part: Plain),*> Plain for ($($part,)*) {}
    )*};
}

tuples! {
    () (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4)
    (A 0 B 1 C 2 D 3 E 4 F 5) (A 0 B 1 C 2 D 3 E 4 F 5 G 6) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
}

impl<T: Value> Value for Option<T> {
    fn __ty() -> Ty {
        Ty::option(T::__ty())
    }

    fn __flatten(&self, leaves: &mut Leaves) {
        self.is_some().__flatten(leaves);
        match self {
            Some(value) => value.__flatten(leaves),
            None => (0..T::__ty().scalar_count()).for_each(|_| leaves.bits(0)),
        }
    }
}

// SAFETY: it holds only plain data.
unsafe impl<T: Plain> Plain for Option<T> {}

macro_rules! references {
    ($writable:literal $($mutable:tt)?) => {
        impl<T: Value> Value for &$($mutable)? T {
            fn __ty() -> Ty {
                Ty::reference(T::__ty())
            }

            fn __flatten(&self, leaves: &mut Leaves) {
                leaves.0.push(Leaf::Target(Leaves::of::<T>(self)));
                if let Ty::Array(_, length) = T::__ty() {
                    leaves.bits(length);
                }
            }
        }

        impl<T: Value> Value for &$($mutable)? [T] {
            fn __ty() -> Ty {
                Ty::slice(T::__ty(), $writable)
            }

            fn __flatten(&self, leaves: &mut Leaves) {
                leaves.slice(self);
            }
        }
    };
}

references!(false);
references!(true mut);

macro_rules! pointers {
    ($writable:literal $kind:tt) => {
        impl<T> Value for *$kind T {
            fn __ty() -> Ty {
                Ty::Pointer { writable: $writable }
            }

            fn __flatten(&self, leaves: &mut Leaves) {
                leaves.bits(self.addr() as u64);
            }
        }
    };
}

pointers!(false const);
pointers!(true mut);

impl<T: ?Sized> Value for PhantomData<T> {
    fn __ty() -> Ty {
        Ty::unit()
    }

    fn __flatten(&self, _: &mut Leaves) {}
}

// SAFETY: it holds only plain data.
unsafe impl<T: ?Sized + 'static> Plain for PhantomData<T> {}

impl<T: Value> Value for Range<T> {
    fn __ty() -> Ty {
        Ty::structure(&shapes::RANGE, vec![T::__ty(), T::__ty()])
    }

    fn __flatten(&self, leaves: &mut Leaves) {
        self.start.__flatten(leaves);
        self.end.__flatten(leaves);
    }
}

impl<T: Value> Value for RangeInclusive<T> {
    fn __ty() -> Ty {
        Ty::structure(&shapes::RANGE_INCLUSIVE, vec![T::__ty(), T::__ty()])
    }

    fn __flatten(&self, leaves: &mut Leaves) {
        self.start().__flatten(leaves);
        self.end().__flatten(leaves);
    }
}

macro_rules! std_enums {
    ($($ty:ty: $($variant:ident)*;)*) => {$(
        impl Value for $ty {
            fn __ty() -> Ty {
                let variants = [$((stringify!($variant), Self::$variant as i64)),*];
                Ty::enumeration("Ordering", &variants, true, true)
            }

            fn __flatten(&self, leaves: &mut Leaves) {
                leaves.bits(*self as u64);
            }
        }

        // SAFETY: it holds only plain data.
        unsafe impl Plain for $ty {}
    )*};
}

std_enums! {
    std::cmp::Ordering: Less Equal Greater;
    std::sync::atomic::Ordering: Relaxed Release Acquire AcqRel SeqCst;
}
