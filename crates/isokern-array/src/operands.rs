//! What expressions and algorithms take.

use isokern_lang::recipe::Described;
use isokern_lang::{Element, Plain, Storable};
use isokern_runtime::library::Untyped;
use isokern_runtime::{Buffer, BufferSlice, Result, SubBuffer, SubBufferMut};

use crate::shape::IntoShape;
use crate::tree::Tree;
use crate::{Array, ArrayViewMut, Expr};

/// Only this crate can make one. That seals the traits here, whose trees could outlive a borrow.
#[derive(Clone, Copy)]
pub struct Inside(());

pub(crate) const INSIDE: Inside = Inside(());

/// An operand of an expression: an [`Expr`], an [`Array`], a reference to either, or one `T` for all
/// the elements. It is sealed.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::array::IntoExpr;
///
/// fn shifted(x: &Array<f32>, by: impl IntoExpr<f32>) -> Expr<f32> {
///     Expr::scalar(1.0).mul_add(x, by)
/// }
///
/// let x = Array::from_slice(&queue, &[1.0, 2.0])?;
/// assert_eq!((shifted(&x, 10.0) - shifted(&x, &x)).to_vec()?, [9.0, 8.0]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "a `{Self}` is not an array or a scalar of `{T}`",
    note = "both sides of an operator have one type of element: use `cast`"
)]
pub trait IntoExpr<T>: Sized {
    #[doc(hidden)]
    fn __operand(self, _: Inside) -> Result<Tree>;
}

/// What an algorithm reads: an [`Expr`], an [`Array`], a reference to either or to a buffer, or a tuple
/// of those. It is sealed.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::algorithms::{Max, reduce};
///
/// fn peak(queue: &Queue, values: impl isokern::array::Source<u32>) -> isokern::Result<u32> {
///     reduce(queue, values, 0, Max)
/// }
///
/// assert_eq!(peak(&queue, &queue.upload(&[1, 8])?)?, 8);
/// assert_eq!(peak(&queue, Array::from_slice(&queue, &[5, 2])?)?, 5);
/// # Ok::<(), isokern::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "an algorithm cannot read a `{Self}` as elements of `{T}`",
    note = "it takes an expression, an array, a `&` to either or to a buffer, or a tuple of those"
)]
pub trait Source<T>: Sized {
    #[doc(hidden)]
    fn __source(self, _: Inside) -> Result<Tree>;
}

/// What an assignment or an algorithm writes: an [`ArrayViewMut`], a `&mut` to one, to an [`Array`] or
/// to a buffer, or a tuple of those. It is sealed.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// fn number(queue: &Queue, target: impl isokern::array::Target<usize>) -> isokern::Result<()> {
///     assign(target, Expr::arange(queue, 2) + 1)
/// }
///
/// let (mut buffer, mut array) = (queue.zeros(2)?, Array::zeros(&queue, 3)?);
/// number(&queue, &mut buffer)?;
/// number(&queue, array.slice_mut(s![1..]))?;
/// assert_eq!((queue.download(&buffer)?, array.to_vec()?), (vec![1, 2], vec![0, 1, 2]));
/// # Ok::<(), isokern::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot be written as elements of `{T}`",
    note = "pass a `&mut` to an array or a buffer, a `view_mut` or `slice_mut`, or a tuple of those"
)]
pub trait Target<T>: Sized {
    #[doc(hidden)]
    fn __target(self, _: Inside) -> Result<Tree>;
}

/// A tuple of two to eight operands, for [`zip`](crate::zip). It is sealed.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// fn hypot(sides: impl isokern::array::Zip<(f32, f32)>) -> Expr<f32> {
///     zip(sides).map(function!(|a: f32, b: f32| -> f32 { (a * a + b * b).sqrt() }))
/// }
///
/// assert_eq!(hypot((Array::from_slice(&queue, &[3.0, 0.0])?, 4.0)).to_vec()?, [5.0, 4.0]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub trait Zip<T>: Sized {
    #[doc(hidden)]
    fn __zip(self, _: Inside) -> Result<Tree>;
}

impl<T: Plain> IntoExpr<T> for T {
    fn __operand(self, _: Inside) -> Result<Tree> {
        Ok(Tree::scalar(&self))
    }
}

macro_rules! trees {
    ($trait:ident::$method:ident for $bound:ident: $($ty:ty),* => |$it:ident| $tree:expr) => {$(
        impl<T: $bound> $trait<T> for $ty {
            fn $method(self, _: Inside) -> Result<Tree> {
                let $it = self;
                $tree
            }
        }
    )*};
}

trees!(IntoExpr::__operand for Plain: Expr<T>, &Expr<T>, &ArrayViewMut<'_, T> => |it| it.tree());
trees!(IntoExpr::__operand for Storable: Array<T>, &Array<T> => |it| it.tree());
trees!(Source::__source for Plain: Expr<T>, &Expr<T>, &ArrayViewMut<'_, T> => |it| it.tree());
trees!(Source::__source for Storable: Array<T>, &Array<T> => |it| it.tree());
trees! {
    Source::__source for Element: &BufferSlice<T>, &Buffer<T>, &SubBuffer<'_, T>, &SubBufferMut<'_, T>
    => |it| Ok(borrow(it))
}
trees!(Target::__target for Storable: &mut Array<T> => |it| it.tree());
trees!(Target::__target for Plain: ArrayViewMut<'_, T>, &mut ArrayViewMut<'_, T> => |it| it.tree());
trees! {
    Target::__target for Element: &mut BufferSlice<T>, &mut Buffer<T>, &mut SubBufferMut<'_, T>
    => |it| Ok(borrow(it))
}

fn borrow<T: Element>(buffer: &BufferSlice<T>) -> Tree {
    // SAFETY: no function that takes a source or a target keeps its tree, or stores to a source.
    let memory = unsafe { Untyped::borrowed(buffer) };
    Tree::column(buffer.len().__into_shape(), None, Described::of::<T>(), memory)
}

/// A part of a target must not be broadcast, or several items would write one element.
fn zip_targets(ty: Described, parts: Vec<Tree>) -> Result<Tree> {
    if let Some(other) = parts.iter().find(|part| part.shape != parts[0].shape) {
        let (first, other) = (&parts[0].shape, &other.shape);
        return Err(crate::invalid(format!("the targets' shapes {first:?} and {other:?} differ")));
    }
    Tree::zip(ty, parts)
}

macro_rules! tuples {
    ($(($($element:ident $part:ident $index:tt)*))*) => {$(
        tuples!(Zip::__zip, IntoExpr::__operand, Tree::zip; $($element $part $index)*);
        tuples!(Source::__source, Source::__source, Tree::zip; $($element $part $index)*);
        tuples!(Target::__target, Target::__target, zip_targets; $($element $part $index)*);
    )*};
    (
        $trait:ident::$method:ident, $each:ident::$of_each:ident, $zip:path;
        $($element:ident $part:ident $index:tt)*
    ) => {
        impl<$($element: Plain, $part: $each<$element>),*> $trait<($($element,)*)> for ($($part,)*) {
            fn $method(self, inside: Inside) -> Result<Tree> {
                $zip(Described::of::<($($element,)*)>(), vec![$(self.$index.$of_each(inside)?),*])
            }
        }
    };
}

tuples! {
    (S A 0 T B 1) (S A 0 T B 1 U C 2) (S A 0 T B 1 U C 2 V D 3) (S A 0 T B 1 U C 2 V D 3 W E 4)
    (S A 0 T B 1 U C 2 V D 3 W E 4 X F 5) (S A 0 T B 1 U C 2 V D 3 W E 4 X F 5 Y G 6)
    (S A 0 T B 1 U C 2 V D 3 W E 4 X F 5 Y G 6 Z H 7)
}
