//! The same elements in another arrangement. No view copies anything.

use std::marker::PhantomData;

use isokern_lang::{Element, Int, Plain};
use isokern_macros::on_arrays;
use isokern_runtime::Result;

use crate::function::elementwise::{CheckedIndex, Zeroed};
use crate::shape::{self, Shape};
use crate::slicing::{self, AxisSlice};
use crate::tree::Tree;
use crate::{Expr, IntoExpr, IntoShape, s, zip};

#[on_arrays]
impl<T: Plain> Expr<T> {
    /// A part of it, as [`s!`] describes.
    pub fn slice(&self, entries: impl AsRef<[AxisSlice]>) -> Expr<T> {
        self.then(|tree| {
            let (shape, walks) = slicing::resolve(&tree.shape, entries.as_ref())?;
            tree.reindex(shape, walks)
        })
    }

    /// The elements at one index of an axis, without that axis.
    pub fn index_axis(&self, axis: usize, index: usize) -> Expr<T> {
        self.slice_axis(axis, index.into())
    }

    /// With one axis reversed.
    pub fn flip(&self, axis: usize) -> Expr<T> {
        self.slice_axis(axis, AxisSlice::from(..).step_by(-1))
    }

    pub(crate) fn slice_axis(&self, axis: usize, entry: AxisSlice) -> Expr<T> {
        self.then(|tree| {
            shape::check_axis(&tree.shape, axis)?;
            self.slice([&s![..].repeat(axis)[..], &[entry]].concat()).tree()
        })
    }

    /// The transpose: all the axes in reverse order.
    pub fn t(&self) -> Expr<T> {
        self.then(Tree::transpose)
    }

    /// Axis `i` of the result is axis `axes[i]` of this.
    pub fn permuted_axes(&self, axes: impl IntoShape) -> Expr<T> {
        self.then(|tree| tree.permute(&axes.__into_shape()))
    }

    /// The same elements in row-major order, in a shape with as many.
    pub fn reshape(&self, shape: impl IntoShape) -> Expr<T> {
        self.then(|tree| tree.reshape(&shape.__into_shape()))
    }

    /// The elements in row-major order, on one axis.
    pub fn flatten(&self) -> Expr<T> {
        self.then(Tree::flatten)
    }

    /// With a new axis of length 1, which becomes number `axis`.
    pub fn insert_axis(&self, axis: usize) -> Expr<T> {
        self.then(|tree| {
            let mut shape = Shape::clone(&tree.shape);
            if axis != shape.len() {
                shape::check_axis(&shape, axis)?;
            }
            shape.insert(axis, 1);
            tree.reshape(&shape)
        })
    }

    /// Repeated along new outer axes, and along those of length 1, to fill a shape.
    pub fn broadcast(&self, shape: impl IntoShape) -> Expr<T> {
        self.then(|tree| tree.broadcast(&shape.__into_shape()))
    }

    /// The element at each of these row-major positions, in their shape. One out of range is a fault.
    #[track_caller]
    pub fn gather<I: Int>(&self, positions: impl IntoExpr<I>) -> Expr<T> {
        self.flatten().take(0, positions)
    }

    /// Picks along one axis, which the axes of `indices` replace. An index out of range is a fault.
    #[track_caller]
    pub fn take<I: Int>(&self, axis: usize, indices: impl IntoExpr<I>) -> Expr<T> {
        let len: Result<_> = self.shape().and_then(|shape| shape::check_axis(shape, axis));
        let checked = zip::<(I, usize)>((indices, *len.as_ref().unwrap_or(&0))).map(CheckedIndex);
        self.then(|tree| {
            let taken = len.and_then(|_| tree.take(axis, checked.tree()?))?;
            if tree.len() > 0 || taken.len() == 0 {
                return Ok(taken);
            }
            // Each index faults if it is reached, and no load from an empty source may come first.
            let nothing = Expr::scalar(PhantomData::<T>).map(Zeroed).broadcast(&tree.shape[..]);
            nothing.tree()?.beside(tree)?.take(axis, checked.tree()?)
        })
    }

    /// The same bytes as elements of another type. If its size differs, so does the length of the last
    /// axis, and the view must be contiguous.
    pub fn reinterpret<U: Element>(&self) -> Expr<U>
    where
        T: Element,
    {
        self.then(Tree::reinterpret::<T, U>)
    }
}
