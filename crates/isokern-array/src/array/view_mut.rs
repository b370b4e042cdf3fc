//! Views that can be written.

use std::marker::PhantomData;
use std::ops::Deref;

use isokern_lang::{Atomic, AtomicElement, Element, Int, Ordering, Plain, Scope, func, recipe};
use isokern_runtime::Result;

use crate::operands::INSIDE;
use crate::plan::Job;
use crate::{AxisSlice, Expr, IntoExpr, IntoShape, assign};

/// Some of an array's elements, to be written. It derefs to an expression that reads them.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let mut grid = Array::<u32>::zeros(&queue, [2, 3])?;
/// let mut all = grid.view_mut();
/// all.view_mut().t().flip(0).index_axis(0, 0).assign(1)?; // The last column.
/// all.view_mut().permuted_axes([1, 0]).slice(s![0]).reinterpret::<i32>().assign(2)?; // The first.
/// assert_eq!(all.to_vec()?, [2, 0, 1, 2, 0, 1]);
///
/// let places = Array::from_slice(&queue, &[1u32, 1, 4])?;
/// all.view_mut().flatten().scatter(&places).accumulate(10)?;
/// all.reshape(6).take(0, places.slice(s![2..])).assign(5)?;
/// assert_eq!(grid.to_vec()?, [2, 20, 1, 2, 5, 1]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[must_use = "a view does nothing until it is assigned"]
pub struct ArrayViewMut<'a, T> {
    elements: Expr<T>,
    array: PhantomData<&'a mut T>,
}

impl<T> Deref for ArrayViewMut<'_, T> {
    type Target = Expr<T>;

    fn deref(&self) -> &Expr<T> {
        &self.elements
    }
}

#[func]
#[inline(always)]
unsafe fn add_atomically<T: AtomicElement>(element: *mut T, value: T) {
    // SAFETY: the pointer is to an element of the target, which this launch only adds to.
    unsafe { Atomic::from_ptr(element) }.fetch_add(value, Ordering::Relaxed, Scope::Device);
}

impl<'a, T: Plain> ArrayViewMut<'a, T> {
    /// The caller may write the elements, and no two of them are one unless they were gathered.
    pub(crate) fn new(elements: Expr<T>) -> Self {
        Self { elements, array: PhantomData }
    }

    /// Writes an expression, an array or a scalar, as [`assign`](crate::assign) does.
    #[track_caller]
    pub fn assign(&mut self, value: impl IntoExpr<T>) -> Result<()> {
        assign(self, value)
    }

    /// Adds to each element atomically, so a [`scatter`](Self::scatter) may name one many times. The
    /// order of those additions is unspecified, which shows in the last bits of floats.
    #[track_caller]
    pub fn accumulate(&mut self, value: impl IntoExpr<T>) -> Result<()>
    where
        T: AtomicElement,
    {
        let target = self.borrow_tree()?;
        let value = assign::fitted(&value.__operand(INSIDE)?.on(target.own_queue()?)?, target)?;
        let through = Some(recipe::Function::of(add_atomically::__kernel_version::<T>));
        assign::launch(target.own_queue()?, Job { through, ..Job::store(target, &value) })
    }

    /// The same view for a shorter time, so that it can be rearranged and this one kept.
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T> {
        ArrayViewMut::new(self.elements.clone())
    }

    /// As [`Expr::slice`].
    pub fn slice(self, entries: impl AsRef<[AxisSlice]>) -> Self {
        Self::new(self.elements.slice(entries))
    }

    /// As [`Expr::index_axis`].
    pub fn index_axis(self, axis: usize, index: usize) -> Self {
        Self::new(self.elements.index_axis(axis, index))
    }

    /// As [`Expr::flip`].
    pub fn flip(self, axis: usize) -> Self {
        Self::new(self.elements.flip(axis))
    }

    /// As [`Expr::t`].
    pub fn t(self) -> Self {
        Self::new(self.elements.t())
    }

    /// As [`Expr::permuted_axes`].
    pub fn permuted_axes(self, axes: impl IntoShape) -> Self {
        Self::new(self.elements.permuted_axes(axes))
    }

    /// As [`Expr::reshape`].
    pub fn reshape(self, shape: impl IntoShape) -> Self {
        Self::new(self.elements.reshape(shape))
    }

    /// As [`Expr::flatten`].
    pub fn flatten(self) -> Self {
        Self::new(self.elements.flatten())
    }

    /// As [`Expr::gather`]. Assigning to a position that is named twice is a race, which leaves an
    /// unspecified value there.
    #[track_caller]
    pub fn scatter<I: Int>(self, positions: impl IntoExpr<I>) -> Self {
        Self::new(self.elements.gather(positions))
    }

    /// As [`Expr::take`]. An index that is named twice is a race, as in [`scatter`](Self::scatter).
    #[track_caller]
    pub fn take<I: Int>(self, axis: usize, indices: impl IntoExpr<I>) -> Self {
        Self::new(self.elements.take(axis, indices))
    }

    /// As [`Expr::field`], for an array that is stored by component.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let mut pairs = Array::from_slice(&queue, &[(1u8, 0.5f32)])?;
    /// pairs.view_mut().field("1").assign(4.0f32)?;
    /// assert_eq!(pairs.to_vec()?, [(1, 4.0)]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn field<U: Plain>(self, name: &str) -> ArrayViewMut<'a, U> {
        ArrayViewMut::new(self.elements.field(name))
    }

    /// As [`Expr::reinterpret`].
    pub fn reinterpret<U: Element>(self) -> ArrayViewMut<'a, U>
    where
        T: Element,
    {
        ArrayViewMut::new(self.elements.reinterpret())
    }
}
