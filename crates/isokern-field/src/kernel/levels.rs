//! The cells of one node of a layout, without any values.

use std::marker::PhantomData;

use isokern_lang::func;

use super::{Coordinates, actions, changes, for_each_rank, handle, questions};
use crate::TreeLevel;

/// One level of a tree, for a kernel to look at. `launch` takes a `&`[`TreeLevel`] for it.
#[derive(Clone, Copy)]
pub struct Level<'a, const D: usize> {
    pub(crate) handle: u32,
    pub(crate) borrow: PhantomData<&'a ()>,
}

/// A [`Level`] whose cells a kernel may activate and deactivate. `launch` takes a `&mut `[`TreeLevel`].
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
