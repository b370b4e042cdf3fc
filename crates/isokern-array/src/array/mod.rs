//! Arrays, which own their elements.

mod buffers;
mod columns;
mod files;
mod host;
#[cfg(feature = "ndarray-0_17")]
mod ndarray;
mod shared_files;
mod text;
mod view_mut;

use std::marker::PhantomData;

use isokern_lang::{Int, Number, Numeric, Storable};
use isokern_runtime::{Error, Queue, Result};

use crate::shape::{self, IntoShape};
use crate::spread::{self, Team};
use crate::tree::{Stored, Tree};
use crate::{AxisSlice, Expr, IntoExpr, invalid};
pub use files::NpyElement;
pub use view_mut::ArrayViewMut;

/// Elements on a device, in row-major order, with any number of axes.
///
/// Its work goes to the queue that it was made on. Operators and most methods give an [`Expr`], which
/// computes nothing until it is [assigned](Self::assign), [evaluated](Self::eval) or reduced. An array
/// of [`Element`](isokern_lang::Element)s derefs to its buffer, so kernels take it as they take one.
///
/// Most of its methods are those of [`Expr`], where their examples are.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let x = Array::from_shape_slice(&queue, [2, 2], &[1.0f32, 2.0, 3.0, 4.0])?;
/// assert_eq!((x.shape(), x.ndim(), x.len(), x.is_empty()), (&[2, 2][..], 2, 4, false));
///
/// let mut y = Array::zeros(x.queue(), [2, 2])?;
/// y.assign(2.0 * &x + Array::from_slice(&queue, &[10.0, 20.0])?)?;
/// assert_eq!(y.to_vec()?, [12.0, 24.0, 16.0, 28.0]);
/// assert!(y.clear_fault()?.is_none());
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct Array<T> {
    stored: Stored,
    element: PhantomData<fn() -> T>,
}

impl<T> Array<T> {
    pub(crate) fn new(stored: Stored) -> Self {
        Self { stored, element: PhantomData }
    }

    pub(crate) fn stored(&self) -> &Stored {
        &self.stored
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.stored.shape
    }

    /// The number of axes.
    pub fn ndim(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    /// Whether an axis has length 0.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Where its work goes.
    pub fn queue(&self) -> &Queue {
        &self.stored.queue
    }

    /// Removes its fault marks and keeps its contents. Gives the fault that it had.
    pub fn clear_fault(&mut self) -> Result<Option<Error>> {
        let mut held = (0..self.stored.columns.len()).flat_map(|index| self.stored.holdings(index));
        let found = held
            .try_fold(None, |first: Option<_>, (.., memory)| Ok(first.or(memory?.clear_fault()?)));
        Team::of(self.queue()).map_or(found.clone(), |team| team.agree_on_fault(found))
    }
}

impl<T: Storable> Array<T> {
    /// Its contents are unspecified.
    pub(crate) fn allocate(queue: &Queue, shape: &[usize]) -> Result<Self> {
        Stored::allocate(queue, shape, &T::__form()).map(Self::new)
    }

    /// A new array that the user gave the shape of, and that ranks therefore might disagree on.
    fn made(
        queue: &Queue,
        shape: &[usize],
        checked: Result<()>,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Self> {
        let made = checked
            .and_then(|()| Self::allocate(queue, shape))
            .and_then(|mut array| fill(&mut array).map(|()| array));
        match Team::of(queue) {
            Some(team) => team.agree_on("shape", shape, made),
            None => made,
        }
    }

    pub(crate) fn tree(&self) -> Result<Tree> {
        self.stored.tree(&T::__form())
    }

    /// With `value` everywhere.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// assert_eq!(Array::from_elem(&queue, 2, 7)?.to_vec()?, [7, 7]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn from_elem(queue: &Queue, shape: impl IntoShape, value: T) -> Result<Self> {
        let shape = shape.__into_shape();
        Self::made(queue, &shape, Ok(()), |array| array.fill(value))
    }

    /// With zero, or another type's default, everywhere.
    pub fn zeros(queue: &Queue, shape: impl IntoShape) -> Result<Self>
    where
        T: Default,
    {
        Self::from_elem(queue, shape, T::default())
    }

    /// With one everywhere.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// assert_eq!(Array::<i32>::ones(&queue, 2)?.to_vec()?, [1, 1]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn ones(queue: &Queue, shape: impl IntoShape) -> Result<Self>
    where
        T: Numeric,
    {
        Self::from_elem(queue, shape, T::__UNIT)
    }

    /// The identity matrix.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// assert_eq!(Array::<i32>::eye(&queue, 2)?.to_vec()?, [1, 0, 0, 1]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn eye(queue: &Queue, size: usize) -> Result<Self>
    where
        T: Number,
    {
        let square = Expr::arange(queue, [size, size]);
        square.indices(0).eq(square.indices(1)).to_number().eval()
    }

    /// The parts one after another along an axis. Their other axes must be equal.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let (a, b) = (Array::from_slice(&queue, &[1, 2])?, Array::from_slice(&queue, &[3, 4])?);
    /// assert_eq!(Array::concatenate(0, &[a.view(), b.view()])?.to_vec()?, [1, 2, 3, 4]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn concatenate(axis: usize, parts: &[Expr<T>]) -> Result<Self> {
        let first =
            parts.first().ok_or_else(|| invalid("there is nothing to concatenate".into()))?;
        let (own, mut shape) = (first.shape()?, first.shape()?.to_vec());
        let others = shape::other_axes(own, &[axis])?;
        for part in &parts[1..] {
            let next = part.shape()?;
            if next.len() != own.len() || others.iter().any(|&other| next[other] != own[other]) {
                let message = format!("the shapes {own:?} and {next:?} differ outside axis {axis}");
                return Err(invalid(message));
            }
            shape[axis] = shape[axis].saturating_add(next[axis]);
        }
        let with_queue = parts.iter().find(|part| part.tree().is_ok_and(|it| it.queue.is_some()));
        let whole =
            Self::allocate(with_queue.unwrap_or(first).borrow_tree()?.own_queue()?, &shape)?;
        let mut start = 0;
        for part in parts {
            let end = start + part.shape()?[axis];
            ArrayViewMut::new(whole.view().slice_axis(axis, (start..end).into())).assign(part)?;
            start = end;
        }
        Ok(whole)
    }

    /// A copy on any device's queue, or in any context.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let other = Device::select("check")?.queue()?;
    /// let copy = Array::from_slice(&queue, &[1, 2])?.to_queue(&other)?;
    /// assert_eq!((copy.device(), copy.to_vec()?), (other.device(), vec![1, 2]));
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn to_queue(&self, queue: &Queue) -> Result<Self> {
        spread::copy(&self.stored, queue, &T::__form()).map(Self::new)
    }

    /// The same memory in a shape with as many elements. In a context, it is copied if its parts change.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// assert_eq!(Array::<f32>::zeros(&queue, 6)?.into_shape([2, 3])?.shape(), [2, 3]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn into_shape(mut self, shape: impl IntoShape) -> Result<Self> {
        let reshaped = self.tree()?.reshape(&shape.__into_shape())?;
        let bounds = |shape: &[usize]| {
            Team::of(self.queue()).map(|team| (shape.is_empty(), team.bounds(shape)))
        };
        if bounds(self.shape()) != bounds(&reshaped.shape) {
            return Expr::new(Ok(reshaped)).eval();
        }
        self.stored.shape = reshaped.shape.clone();
        Ok(self)
    }

    /// All its elements, as an expression.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let mut x = Array::from_slice(&queue, &[1, 2])?;
    /// let view = x.view();
    /// x.fill(0)?;
    /// assert_eq!(view.to_vec()?, [0, 0]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn view(&self) -> Expr<T> {
        Expr::new(self.tree())
    }

    /// All its elements, to be rearranged and then written.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let mut x = Array::zeros(&queue, 3)?;
    /// x.view_mut().flip(0).assign(Expr::arange(&queue, 3))?;
    /// assert_eq!(x.to_vec()?, [2, 1, 0]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T> {
        ArrayViewMut::new(self.view())
    }

    /// A part of it to write, as [`s!`](crate::s) describes.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let mut x = Array::zeros(&queue, 4)?;
    /// x.slice_mut(s![..;2]).assign(7)?;
    /// assert_eq!(x.to_vec()?, [7, 0, 7, 0]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn slice_mut(&mut self, entries: impl AsRef<[AxisSlice]>) -> ArrayViewMut<'_, T> {
        self.view_mut().slice(entries)
    }

    /// The elements at these row-major positions, to write. See [`ArrayViewMut::scatter`].
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let mut x = Array::zeros(&queue, 3)?;
    /// x.scatter(Array::from_slice(&queue, &[2u32, 0])?).assign(7)?;
    /// assert_eq!(x.to_vec()?, [7, 0, 7]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    #[track_caller]
    pub fn scatter<I: Int>(&mut self, positions: impl IntoExpr<I>) -> ArrayViewMut<'_, T> {
        self.view_mut().scatter(positions)
    }

    /// Writes an expression, an array or a scalar, as [`assign`](crate::assign) does.
    #[track_caller]
    pub fn assign(&mut self, value: impl IntoExpr<T>) -> Result<()> {
        crate::assign(self, value)
    }

    /// Writes one value everywhere. That compiles nothing, and removes fault marks.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let mut x = Array::from_slice(&queue, &[1, 2])?;
    /// x.fill(9)?;
    /// assert_eq!(x.to_vec()?, [9, 9]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn fill(&mut self, value: T) -> Result<()> {
        columns::fill(&self.stored, value)
    }
}
