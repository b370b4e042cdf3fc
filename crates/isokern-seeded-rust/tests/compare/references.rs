//! The functions and types through which generated code passes references.

use isokern::prelude::*;

#[derive(Value)]
pub struct Borrowed<'a, T> {
    pub target: &'a T,
}

/// It is not `Copy`, so a closure can take it.
#[derive(Value)]
pub struct Owned<T>(pub T);

#[func]
impl<T: Copy> Owned<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

/// No reference has these methods, so a call on one looks through it.
#[func]
pub trait Access: Copy {
    fn fetch(&self) -> Self {
        *self
    }

    fn put(&mut self, value: Self) {
        *self = value;
    }
}

#[func]
impl<T: crate::support::Digest> Access for T {}

#[func]
pub fn read<T: Copy>(source: &T) -> T {
    *source
}

#[func]
pub fn pass<T>(source: &T) -> &T {
    source
}

#[func]
pub fn narrow<'a, T>(source: &'a &mut T) -> &'a T {
    source
}

#[func]
#[allow(clippy::manual_swap, reason = "the copy in `old` is what it tests")]
pub fn exchange<T: Copy>(first: &mut T, second: &mut T) {
    let old = *first;
    *first = *second;
    *second = old;
}

#[func]
#[allow(clippy::needless_borrow, reason = "the coercion is what it tests")]
pub fn visit<T>(source: &T, look: impl Fn(&T) -> T) -> T {
    look(&source)
}

#[func]
pub fn call<A, R>(mut function: impl FnMut(A) -> R, argument: A) -> R {
    function(argument)
}

#[func]
pub fn last_or<T: Copy>(elements: &[T], otherwise: T) -> T {
    if let [.., last] = elements { *last } else { otherwise }
}
