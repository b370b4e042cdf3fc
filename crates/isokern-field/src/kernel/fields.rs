//! A value for each cell of a level.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use isokern_lang::{Atomic, AtomicElement, Complex, Element, Float, Matrix, Number, Vector, func};

use super::{Coordinates, Level, actions, changes, for_each_rank, handle, questions};
use crate::TreeField;

/// A sparse field that a kernel reads, as `field[[y, x]]`. `launch` takes a `&`[`TreeField`] for it.
///
/// An inactive cell reads as zero, and stays inactive.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::field::{Field, Layout, Level, Tree};
///
/// #[kernel]
/// fn look(seen: &mut [i32], line: Field<i32, 1>, blocks: Level<1>) {
///     assert!(line.origin() == [-4] && line.extent() == [8] && !line.contains(4));
///     let [x] = line.cell();
///     assert!(line.is_active(x) && !line.level().is_active(x - 2));
///     assert!(line.rescale(x, blocks) == [1]);
///     seen[x as usize - 2] = line[x] + line[x - 2];
/// }
///
/// let cells = Layout::new().origin([-4]).pointer([4]).named("blocks").dense([2]);
/// let tree = Tree::new(&queue, &cells.field::<i32>("line"))?;
/// let (mut line, mut seen) = (tree.field("line")?, queue.zeros(2)?);
/// line.set([3], 7)?;
/// look::launch(&queue, Grid::active(), &mut seen, &line, &tree.level("blocks")?)?;
/// assert_eq!(queue.download(&seen)?, [0, 7]);
/// # Ok::<(), isokern::Error>(())
/// ```
///
/// On a dynamic level it has lists:
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::field::{Field, Layout, Tree};
///
/// #[kernel]
/// fn measure(lengths: &mut [i32], lists: Field<u8, 2>) {
///     lengths[global_id().x] = lists.length([global_id().x as i32]);
/// }
///
/// let tree = Tree::new(&queue, &Layout::new().dense([2, 1]).dynamic(8, 4).field::<u8>("lists"))?;
/// let (mut lists, mut lengths) = (tree.field("lists")?, queue.zeros(2)?);
/// lists.set([1, 2], 7)?;
/// measure::launch(&queue, Grid::items(2), &mut lengths, &lists)?;
/// assert_eq!(queue.download(&lengths)?, [0, 3]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Field<'a, T, const D: usize> {
    handle: u32,
    borrow: PhantomData<&'a T>,
}

/// A [`Field`] that a kernel may change. `launch` takes a `&mut `[`TreeField`] for it.
///
/// Writing a cell activates it, as does borrowing it mutably. Any number of items may activate at once.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::field::{FieldMut, Layout, Tree};
///
/// #[kernel]
/// fn seed(mut line: FieldMut<u32, 1>) {
///     assert!(line.origin() == [0] && line.extent() == [8] && line.contains(7));
///     line.activate(0);
///     line[1] = 5;
///     line.add(2, 1);
///     line.atomic(3).fetch_max(9, Ordering::Relaxed, Scope::Device);
///     assert!(line.is_active(0) && line.as_field()[1] == 5);
/// }
///
/// #[kernel]
/// fn prune(mut line: FieldMut<u32, 1>) {
///     let cell = line.rescale(line.cell(), line.level());
///     if line[cell] < 2 {
///         line.deactivate(cell);
///     }
/// }
///
/// let mut line =
///     Tree::new(&queue, &Layout::new().bitmasked([8]).field::<u32>("line"))?.field("line")?;
/// seed::launch(&queue, Grid::items(1), &mut line)?;
/// prune::launch(&queue, Grid::active(), &mut line)?;
/// assert_eq!(line.to_array()?.to_vec()?, [0, 5, 0, 9, 0, 0, 0, 0]);
/// # Ok::<(), isokern::Error>(())
/// ```
///
/// On a dynamic level it has lists:
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::field::{FieldMut, Layout, Tree};
///
/// #[kernel]
/// fn push(mut list: FieldMut<u32, 1>, value: u32) {
///     if list.length([]) == 2 {
///         list.clear([]);
///     } else {
///         list.append([], value);
///     }
/// }
///
/// let mut list =
///     Tree::new(&queue, &Layout::new().dynamic(2, 2).field::<u32>("list"))?.field("list")?;
/// for value in [1, 2, 3, 4] {
///     push::launch(&queue, Grid::items(1), &mut list, value)?;
/// }
/// assert_eq!(list.to_array()?.to_vec()?, [4, 0]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct FieldMut<'a, T, const D: usize> {
    handle: u32,
    borrow: PhantomData<&'a T>,
}

handle!([T: Element, const D: usize] Field [T, D] = [] TreeField<T, D>, Some(T::__ty()));
handle!([T: Element, const D: usize] FieldMut [T, D] = [mut] TreeField<T, D>, Some(T::__ty()));
questions!([T: Element, const D: usize] Field [T, D]);
questions!([T: Element, const D: usize] FieldMut [T, D]);
changes!([T: Element, const D: usize] FieldMut [T, D]);

/// What [`FieldMut::add`] takes: numbers of 32 or 64 bits, alone or in an array, a vector, a matrix or
/// a complex number, up to 64 in all. It is sealed.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::field::{Addend, FieldMut, Layout, Tree};
///
/// #[kernel]
/// fn deposit<T: Addend>(field: FieldMut<T, 1>, amount: T) {
///     field.add(0, amount);
/// }
///
/// let tree = Tree::new(&queue, &Layout::new().dense([1]).field::<Vector<f32, 2>>("force"))?;
/// let mut force = tree.field("force")?;
/// deposit::launch(&queue, Grid::items(3), &mut force, vec2(1.0f32, -2.0))?;
/// assert_eq!(force.get([0])?, vec2(3.0, -6.0));
/// # Ok::<(), isokern::Error>(())
/// ```
pub trait Addend: Element + sealed::Sealed {}

mod sealed {
    pub trait Sealed {
        const NUMBERS: usize;
    }
}

macro_rules! addends {
    ($([$($generics:tt)*] $ty:ty = $numbers:expr;)*) => {$(
        impl<$($generics)*> sealed::Sealed for $ty {
            const NUMBERS: usize = $numbers;
        }
        impl<$($generics)*> Addend for $ty {}
    )*};
}

addends! {
    [] u32 = 1; [] i32 = 1; [] u64 = 1; [] i64 = 1; [] usize = 1; [] isize = 1; [] f32 = 1; [] f64 = 1;
    [T: Addend, const N: usize] [T; N] = N * T::NUMBERS;
    [T: Addend + Number, const N: usize] Vector<T, N> = N;
    [T: Addend + Number, const R: usize, const C: usize] Matrix<T, R, C> = R * C;
    [T: Addend + Float] Complex<T> = 2;
}

macro_rules! readable {
    ($($name:ident)*) => {$(
        #[func]
        impl<T: Element, const D: usize> $name<'_, T, D> {
            /// The level that it has a value for each cell of.
            #[inline(always)]
            pub fn level(&self) -> Level<'_, D> {
                Level { handle: self.handle, borrow: PhantomData }
            }
        }

        #[func]
        impl<T: Element, const D: usize, C: Coordinates<D>> Index<C> for $name<'_, T, D> {
            type Output = T;

            #[inline(always)]
            #[track_caller]
            fn index(&self, cell: C) -> &T {
                &actions::read::<T, D>(self.handle, cell.__cell()).0
            }
        }
    )*};
}

readable!(Field FieldMut);

#[func]
impl<T: Element, const D: usize, C: Coordinates<D>> IndexMut<C> for FieldMut<'_, T, D> {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, cell: C) -> &mut T {
        &mut actions::write::<T, D>(self.handle, cell.__cell()).0
    }
}

#[func]
impl<T: Element, const D: usize> FieldMut<'_, T, D> {
    /// The same field, for reading.
    #[inline(always)]
    pub fn as_field(&self) -> Field<'_, T, D> {
        Field { handle: self.handle, borrow: PhantomData }
    }
}

#[func]
impl<T: Addend, const D: usize> FieldMut<'_, T, D> {
    /// Activates a cell, and adds to each of its numbers as a relaxed atomic would.
    ///
    /// It gives nothing back, so `cpu` can sum in a copy for each thread, which is much faster.
    #[inline(always)]
    #[track_caller]
    pub fn add<C: Coordinates<D>>(&self, cell: C, value: T) {
        const { assert!(T::NUMBERS <= 64, "`add` takes at most 64 numbers") };
        actions::add(self.handle, cell.__cell(), value);
    }
}

#[func]
impl<T: AtomicElement, const D: usize> FieldMut<'_, T, D> {
    /// Activates a cell, and gives it as an atomic.
    #[inline(always)]
    #[track_caller]
    pub fn atomic<C: Coordinates<D>>(&self, cell: C) -> &Atomic<T> {
        actions::atomic::<T, D>(self.handle, cell.__cell())
    }
}

macro_rules! lists {
    ($axes:literal $outer:literal: $($along:ident)*) => {
        #[func]
        impl<T: Element> Field<'_, T, $axes> {
            /// See [`Level::length`].
            #[inline(always)]
            #[track_caller]
            pub fn length(&self, list: [i32; $outer]) -> i32 {
                self.level().length(list)
            }
        }

        #[func]
        impl<T: Element> FieldMut<'_, T, $axes> {
            /// See [`Level::length`].
            #[inline(always)]
            #[track_caller]
            pub fn length(&self, list: [i32; $outer]) -> i32 {
                self.level().length(list)
            }

            /// Adds a value to a list of a dynamic level, and gives its place there.
            ///
            /// Items take their places in no fixed order. It is a fault if the list is full.
            #[inline(always)]
            #[track_caller]
            pub fn append(&self, [$($along),*]: [i32; $outer], value: T) -> i32 {
                let place = actions::append(self.handle, [$($along,)* 0]);
                actions::write::<T, $axes>(self.handle, [$($along,)* place]).0 = value;
                place
            }

            /// Empties a list, in every field of the level. It is a race if another item uses it.
            #[inline(always)]
            #[track_caller]
            pub fn clear(&mut self, [$($along),*]: [i32; $outer]) {
                actions::clear(self.handle, [$($along,)* 0]);
            }
        }
    };
}

for_each_rank!(lists);
