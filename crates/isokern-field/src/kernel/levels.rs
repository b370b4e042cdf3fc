//! The cells of one node of a layout, without any values.

use std::marker::PhantomData;

use isokern_lang::func;

use super::{Coordinates, actions, changes, for_each_rank, handle, questions};
use crate::TreeLevel;

/// One level of a tree, for a kernel to look at. `launch` takes a `&`[`TreeLevel`] for it.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::field::{Layout, Level, Tree};
///
/// #[kernel]
/// fn measure(lengths: &mut [i32], rows: Level<2>, lists: Level<2>) {
///     assert!(rows.origin() == [0, 0] && rows.extent() == [2, 1] && !rows.contains([2, 0]));
///     let [row, _] = rows.cell();
///     assert!(lists.is_active(rows.rescale([row, 0], lists)) == (row == 1));
///     lengths[row as usize] = lists.length([row]);
/// }
///
/// let rows = Layout::new().dense([2, 1]).named("rows");
/// let tree = Tree::new(&queue, &rows.dynamic(8, 4).field::<u8>("lists"))?;
/// let (mut lists, mut lengths) = (tree.field::<u8>("lists")?, queue.zeros(2)?);
/// lists.set([1, 2], 7)?;
/// measure::launch(&queue, Grid::active(), &mut lengths, &tree.level("rows")?, &lists.level())?;
/// assert_eq!(queue.download(&lengths)?, [0, 3]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Level<'a, const D: usize> {
    pub(crate) handle: u32,
    pub(crate) borrow: PhantomData<&'a ()>,
}

/// A [`Level`] whose cells a kernel may activate and deactivate. `launch` takes a `&mut `[`TreeLevel`].
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::field::{Layout, LevelMut, Tree};
///
/// #[kernel]
/// fn hop(mut slots: LevelMut<1>) {
///     assert!(slots.origin() == [0] && slots.extent() == [4]);
///     let [x] = slots.rescale(slots.cell(), slots.as_level());
///     if slots.contains(x + 2) && !slots.is_active(x + 2) {
///         slots.deactivate(x);
///         slots.activate(x + 2);
///     }
/// }
///
/// let mut slot =
///     Tree::new(&queue, &Layout::new().bitmasked([4]).field::<u8>("slot"))?.field("slot")?;
/// slot.set([1], 1u8)?;
/// hop::launch(&queue, Grid::active(), &mut slot.level())?;
/// assert!(slot.level().is_active([3])? && !slot.level().is_active([1])?);
/// # Ok::<(), isokern::Error>(())
/// ```
///
/// A dynamic level has lists:
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::field::{Layout, LevelMut, Tree};
///
/// #[kernel]
/// fn grow_and_clear(places: &mut [i32], mut list: LevelMut<1>) {
///     places[0] = list.append([]);
///     places[1] = list.append([]);
///     list.clear([]);
///     places[2] = list.length([]);
/// }
///
/// let tree = Tree::new(&queue, &Layout::new().dynamic(4, 4).named("list").field::<u8>("items"))?;
/// let mut places = queue.zeros(3)?;
/// grow_and_clear::launch(&queue, Grid::items(1), &mut places, &mut tree.level("list")?)?;
/// assert_eq!(queue.download(&places)?, [0, 1, 0]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct LevelMut<'a, const D: usize> {
    pub(crate) handle: u32,
    pub(crate) borrow: PhantomData<&'a ()>,
}

handle!([const D: usize] Level [D] = [] TreeLevel<D>, None);
handle!([const D: usize] LevelMut [D] = [mut] TreeLevel<D>, None);
questions!([const D: usize] Level [D]);
questions!([const D: usize] LevelMut [D]);
changes!([const D: usize] LevelMut [D]);

#[func]
impl<const D: usize> LevelMut<'_, D> {
    /// The same level, for looking at.
    #[inline(always)]
    pub fn as_level(&self) -> Level<'_, D> {
        Level { handle: self.handle, borrow: PhantomData }
    }
}

macro_rules! lists {
    ($axes:literal $outer:literal: $($along:ident)*) => {
        #[func]
        impl Level<'_, $axes> {
            /// The length of a list of a dynamic level, which the axes before the last name.
            #[inline(always)]
            #[track_caller]
            pub fn length(&self, [$($along),*]: [i32; $outer]) -> i32 {
                actions::length(self.handle, [$($along,)* 0])
            }
        }

        #[func]
        impl LevelMut<'_, $axes> {
            /// See [`Level::length`].
            #[inline(always)]
            #[track_caller]
            pub fn length(&self, list: [i32; $outer]) -> i32 {
                self.as_level().length(list)
            }

            /// Adds a cell of zeros to a list, and gives its place. It is a fault if the list is full.
            #[inline(always)]
            #[track_caller]
            pub fn append(&self, [$($along),*]: [i32; $outer]) -> i32 {
                let place = actions::append(self.handle, [$($along,)* 0]);
                actions::activate(self.handle, [$($along,)* place]);
                place
            }

            /// Empties a list. It is a race if another item of the launch uses it.
            #[inline(always)]
            #[track_caller]
            pub fn clear(&mut self, [$($along),*]: [i32; $outer]) {
                actions::clear(self.handle, [$($along,)* 0]);
            }
        }
    };
}

for_each_rank!(lists);
