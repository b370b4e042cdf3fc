//! Fields and levels as kernels see them.

mod actions;
mod fields;
mod levels;

pub(crate) use actions::{position, read_any, try_activate, write_any};
pub use fields::{Addend, Field, FieldMut};
use isokern_lang::{Vector, func};
pub use levels::{Level, LevelMut};

/// What names a cell: `[i32; D]`, a `Vector<i32, D>`, or on one axis an `i32`. It is sealed.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::field::{FieldMut, Layout, Tree};
///
/// #[kernel]
/// fn three_ways(mut line: FieldMut<u32, 1>) {
///     line[2] += 1;
///     line[[2]] += 1;
///     line[Vector::new([2])] += 1;
/// }
///
/// let mut line = Tree::new(&queue, &Layout::new().dense([4]).field::<u32>("line"))?.field("line")?;
/// three_ways::launch(&queue, Grid::items(1), &mut line)?;
/// assert_eq!(line.get([2])?, 3);
/// # Ok::<(), isokern::Error>(())
/// ```
#[func]
pub trait Coordinates<const D: usize>: Copy + sealed::Sealed {
    #[doc(hidden)]
    fn __cell(self) -> [i32; D];
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for i32 {}
    impl<const D: usize> Sealed for [i32; D] {}
    impl<const D: usize> Sealed for super::Vector<i32, D> {}
}

#[func]
impl<const D: usize> Coordinates<D> for [i32; D] {
    #[inline(always)]
    fn __cell(self) -> [i32; D] {
        self
    }
}

#[func]
impl<const D: usize> Coordinates<D> for Vector<i32, D> {
    #[inline(always)]
    fn __cell(self) -> [i32; D] {
        self.to_array()
    }
}

#[func]
impl Coordinates<1> for i32 {
    #[inline(always)]
    fn __cell(self) -> [i32; 1] {
        [self]
    }
}

/// Makes a type with a `handle` a parameter of kernels, for which `launch` takes `$host`.
macro_rules! handle {
    ([$($generics:tt)*] $name:ident [$($passed:tt)*] = [$($borrow:tt)*] $host:ty, $element:expr) => {
        const _: () = {
            use isokern_lang::__private::{Field as Member, Leaves, Shape, Struct, Ty, WithoutPointers};
            use isokern_runtime::argument::{ArgumentList, Bind, Parameter};
            use isokern_runtime::library::Argument;

            const fn member(name: &'static str) -> Member {
                Member { name, is_slice: false, is_pointer: false, visible_in: None }
            }

            impl<$($generics)*> Struct for $name<'_, $($passed)*> {
                const SHAPE: &'static Shape = &Shape {
                    name: concat!(stringify!($name), "<_>"),
                    align: 1,
                    is_c: false,
                    fields: &[member("handle"), member("borrow")],
                };
            }

            impl<$($generics)*> isokern_lang::Value for $name<'_, $($passed)*> {
                fn __ty() -> Ty {
                    Ty::handle(Self::SHAPE, $element, D, !stringify!($($borrow)*).is_empty())
                }

                fn __flatten(&self, leaves: &mut Leaves) {
                    self.handle.__flatten(leaves);
                }
            }

            impl<$($generics)*> WithoutPointers for $name<'_, $($passed)*> {}

            impl<$($generics)*> Parameter for $name<'_, $($passed)*> {
                type Argument<'a> = &'a $($borrow)* $host;
            }

            impl<'a, 'b: 'a, $($generics)*> Bind<'a, $name<'_, $($passed)*>> for &'b $($borrow)* $host {
                fn bind(self, list: &mut ArgumentList<'a>) {
                    list.push(Argument::field(self.target()));
                }
            }

            impl<$($generics)*> std::fmt::Debug for $name<'_, $($passed)*> {
                fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    f.write_str(stringify!($name))
                }
            }
        };
    };
}

/// The methods that only look at a level, for a type with a `handle`.
macro_rules! questions {
    ([$($generics:tt)*] $name:ident [$($passed:tt)*]) => {
        #[func]
        impl<$($generics)*> $name<'_, $($passed)*> {
            /// The cell that this item runs for, in a launch with [`Grid::active`](isokern_runtime::Grid::active).
            ///
            /// A kernel may call it on one level only. The layout decides how the items are
            /// grouped, so such a kernel can use no id, barrier, shared memory or sub-group operation.
            #[inline(always)]
            #[track_caller]
            pub fn cell(&self) -> [i32; D] {
                actions::cell(self.handle)
            }

            /// The least coordinates.
            #[inline(always)]
            pub fn origin(&self) -> [i32; D] {
                actions::origin(self.handle)
            }

            /// How many cells there are along each axis.
            #[inline(always)]
            pub fn extent(&self) -> [i32; D] {
                actions::extent(self.handle)
            }

            /// Whether a cell is inside the extent. Any other use of one outside is a fault.
            #[inline(always)]
            pub fn contains<C: Coordinates<D>>(&self, cell: C) -> bool {
                actions::contains(self.handle, cell.__cell())
            }

            /// Converts a cell to one of another level: the coarser cell that holds it, or the first
            /// of the finer cells in it.
            #[inline(always)]
            pub fn rescale<C: Coordinates<D>>(&self, cell: C, to: crate::Level<'_, D>) -> [i32; D] {
                actions::rescale(self.handle, cell.__cell(), to.handle)
            }

            /// Whether a cell is active. A dense cell is whenever the cell above it is.
            #[inline(always)]
            #[track_caller]
            pub fn is_active<C: Coordinates<D>>(&self, cell: C) -> bool {
                actions::is_active(self.handle, cell.__cell())
            }
        }
    };
}

/// The methods that change which cells are active.
macro_rules! changes {
    ([$($generics:tt)*] $name:ident [$($passed:tt)*]) => {
        #[func]
        impl<$($generics)*> $name<'_, $($passed)*> {
            /// Activates a cell and those above it, and in a list those before it.
            #[inline(always)]
            #[track_caller]
            pub fn activate<C: Coordinates<D>>(&self, cell: C) {
                actions::activate(self.handle, cell.__cell());
            }

            /// Zeroes every field in and below a cell, and frees its blocks after the launch.
            ///
            /// A cell of a dense or a dynamic level stays active. It is a race if another item of
            /// the launch uses the cell or one inside it.
            #[inline(always)]
            #[track_caller]
            pub fn deactivate<C: Coordinates<D>>(&mut self, cell: C) {
                actions::deactivate(self.handle, cell.__cell());
            }
        }
    };
}

/// Calls a macro for each number of axes, with the coordinates of a list.
macro_rules! for_each_rank {
    ($lists:ident) => {
        $lists!(1 0: );
        $lists!(2 1: a);
        $lists!(3 2: a b);
        $lists!(4 3: a b c);
    };
}

use {changes, for_each_rank, handle, questions};
