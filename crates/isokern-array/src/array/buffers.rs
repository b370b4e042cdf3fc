//! Arrays as the buffers that kernels take.

use std::ops::{Deref, DerefMut};

use isokern_lang::__private::{Described, Form};
use isokern_lang::{Element, Storable};
use isokern_runtime::argument::{BufferView, BufferViewMut};
use isokern_runtime::library::{Untyped, spanning_of};
use isokern_runtime::{Buffer, BufferSlice, Queue, Result};

use super::Array;
use crate::shape::IntoShape;
use crate::tree::Stored;
use crate::{Expr, invalid};

impl<T: Element> Deref for Array<T> {
    type Target = BufferSlice<T>;

    fn deref(&self) -> &BufferSlice<T> {
        self.stored.columns[0].as_slice()
    }
}

impl<T: Element> DerefMut for Array<T> {
    fn deref_mut(&mut self) -> &mut BufferSlice<T> {
        self.stored.columns[0].as_slice_mut()
    }
}

impl<T: Element> Array<T> {
    /// Takes over a buffer of the queue's device, as one axis.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let array = Array::from_buffer(&queue, queue.upload(&[1, 2, 3])?)?;
    /// assert_eq!(array.shape(), [3]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn from_buffer(queue: &Queue, buffer: Buffer<T>) -> Result<Self> {
        Self::__in_memory(queue, Untyped::of(buffer))
    }

    /// For the C API, whose buffers have several handles. The elements have the size of a `T`.
    #[doc(hidden)]
    pub fn __in_memory(queue: &Queue, memory: Untyped) -> Result<Self> {
        if spanning_of(queue).is_some() {
            return Err(invalid(
                "a buffer is on one device; make the array on a queue of that, and use `to_queue`"
                    .into(),
            ));
        }
        let (own, other) = (queue.device(), memory.device());
        if own != other {
            return Err(invalid(format!("the buffer is from {other}, but the queue is on {own}")));
        }
        Ok(Self::new(Stored::new(queue, memory.len().__into_shape(), [memory].into())))
    }

    /// Its buffer, or a copy of that while an expression still holds it.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let buffer = Array::from_slice(&queue, &[1, 2])?.into_buffer()?;
    /// assert_eq!(queue.download(&buffer)?, [1, 2]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn into_buffer(mut self) -> Result<Buffer<T>> {
        self.stored.columns.remove(0).into_buffer().or_else(|shared| {
            let mut copy = self.queue().zeros(shared.len())?;
            self.queue().copy(shared.as_slice(), &mut copy)?;
            Ok(copy)
        })
    }

    /// What `launch` takes for a kernel's `View<T, D>`. The array must have `D` axes.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let matrix = Array::<f32>::zeros(&queue, [2, 3])?;
    /// assert!(matrix.as_view::<2>().is_ok() && matrix.as_view::<3>().is_err());
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn as_view<const D: usize>(&self) -> Result<BufferView<'_, T, D>> {
        self.deref().view(self.fixed_shape()?)
    }

    /// What `launch` takes for a kernel's `ViewMut<T, D>`. The array must have `D` axes.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// #[kernel]
    /// fn mark_corner(mut matrix: ViewMut<u32, 2>) {
    ///     matrix[[1, 0]] = 7;
    /// }
    ///
    /// let mut matrix = Array::zeros(&queue, [2, 2])?;
    /// mark_corner::launch(&queue, Grid::items(1), matrix.as_view_mut()?)?;
    /// assert_eq!(matrix.to_vec()?, [0, 0, 7, 0]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn as_view_mut<const D: usize>(&mut self) -> Result<BufferViewMut<'_, T, D>> {
        let shape = self.fixed_shape()?;
        self.deref_mut().view_mut(shape)
    }

    fn fixed_shape<const D: usize>(&self) -> Result<[usize; D]> {
        let shape = self.shape();
        shape.try_into().map_err(|_| invalid(format!("the shape {shape:?} does not have {D} axes")))
    }
}

impl<T: Storable> Array<T> {
    /// The buffer of one field, of an array that is stored by component.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let pairs = Array::from_slice(&queue, &[(1u8, 0.5f32), (2, 1.5)])?;
    /// assert_eq!(queue.download(pairs.component::<f32>("1")?)?, [0.5, 1.5]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn component<U: Element>(&self, name: &str) -> Result<&BufferSlice<U>> {
        Ok(self.stored.columns[self.column_of::<U>(name)?].as_slice())
    }

    /// Like [`component`](Self::component), for a kernel to write.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let mut pairs = Array::from_slice(&queue, &[(1u8, 0.5f32), (2, 1.5)])?;
    /// queue.fill(pairs.component_mut("0")?, 9u8)?;
    /// assert_eq!(pairs.to_vec()?, [(9, 0.5), (9, 1.5)]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn component_mut<U: Element>(&mut self, name: &str) -> Result<&mut BufferSlice<U>> {
        let column = self.column_of::<U>(name)?;
        Ok(self.stored.columns[column].as_slice_mut())
    }

    fn column_of<U: Element>(&self, name: &str) -> Result<usize> {
        let index = Described::of::<T>().field(name, Described::of::<U>()).map_err(invalid)?;
        match T::__form() {
            Form::Parts(_, parts) => Ok(parts[..index].iter().map(Form::columns).sum()),
            Form::Column { .. } => Err(invalid("the elements are not stored by component".into())),
        }
    }
}

impl<A: Storable, B: Storable> Array<(A, B)> {
    /// The first and the second of each pair, with no copy.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let (ids, masses) = Array::from_slice(&queue, &[(1u8, 0.5f32), (2, 1.5)])?.unzip();
    /// assert_eq!((ids.to_vec()?, masses.to_vec()?), (vec![1, 2], vec![0.5, 1.5]));
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn unzip(mut self) -> (Array<A>, Array<B>) {
        let second = self.stored.split_off(A::__form().columns());
        (Array::new(self.stored), Array::new(second))
    }
}

impl<T: Storable> From<&Array<T>> for Expr<T> {
    fn from(array: &Array<T>) -> Self {
        array.view()
    }
}
