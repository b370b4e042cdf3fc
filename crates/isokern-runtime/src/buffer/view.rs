//! Buffers with a shape.

use std::fmt;

use isokern_lang::__private::element_count;
use isokern_lang::Element;

use super::BufferSlice;
use crate::{Error, ErrorKind, Result};

/// A buffer with a shape, which `launch` takes for a kernel's [`View`](isokern_lang::View).
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[kernel]
/// fn diagonal(out: &mut [u32], square: View<u32, 2>) {
///     out[global_id().x] = square[[global_id().x; 2]];
/// }
///
/// let (square, mut out) = (queue.upload(&[1, 2, 3, 4])?, queue.zeros(2)?);
/// let view: isokern::BufferView<u32, 2> = square.view([2, 2])?;
/// diagonal::launch(&queue, Grid::items(2), &mut out, view)?;
/// assert_eq!(queue.download(&out)?, [1, 4]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct BufferView<'a, T, const D: usize> {
    pub(crate) buffer: &'a BufferSlice<T>,
    pub(crate) shape: [usize; D],
}

/// A buffer with a shape, which `launch` takes for a kernel's [`ViewMut`](isokern_lang::ViewMut).
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[kernel]
/// fn identity(mut square: ViewMut<u32, 2>) {
///     square[[global_id().x; 2]] = 1;
/// }
///
/// let mut square = queue.zeros(4)?;
/// let view: isokern::BufferViewMut<u32, 2> = square.view_mut([2, 2])?;
/// identity::launch(&queue, Grid::items(2), view)?;
/// assert_eq!(queue.download(&square)?, [1, 0, 0, 1]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct BufferViewMut<'a, T, const D: usize> {
    pub(crate) buffer: &'a mut BufferSlice<T>,
    pub(crate) shape: [usize; D],
}

impl<'a, T, const D: usize> BufferView<'a, T, D> {
    #[doc(hidden)]
    pub fn __parts(self) -> (&'a BufferSlice<T>, [usize; D]) {
        (self.buffer, self.shape)
    }
}

impl<'a, T, const D: usize> BufferViewMut<'a, T, D> {
    #[doc(hidden)]
    pub fn __parts(self) -> (&'a mut BufferSlice<T>, [usize; D]) {
        (self.buffer, self.shape)
    }
}

impl<T, const D: usize> fmt::Debug for BufferView<'_, T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a view of {:?} as {:?}", self.buffer, self.shape)
    }
}

impl<T, const D: usize> fmt::Debug for BufferViewMut<'_, T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        BufferView { buffer: &*self.buffer, shape: self.shape }.fmt(f)
    }
}

impl<T, const D: usize> Clone for BufferView<'_, T, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const D: usize> Copy for BufferView<'_, T, D> {}

impl<T: Element> BufferSlice<T> {
    /// The start of the buffer as an array of this shape, whose last axis is contiguous.
    ///
    /// It is an error if the shape needs more elements than the buffer has.
    pub fn view<const D: usize>(&self, shape: [usize; D]) -> Result<BufferView<'_, T, D>> {
        check_shape(shape, self.len()).map(|()| BufferView { buffer: self, shape })
    }

    /// Like [`view`](Self::view), for a kernel to write.
    pub fn view_mut<const D: usize>(
        &mut self,
        shape: [usize; D],
    ) -> Result<BufferViewMut<'_, T, D>> {
        check_shape(shape, self.len()).map(|()| BufferViewMut { buffer: self, shape })
    }
}

fn check_shape<const D: usize>(shape: [usize; D], length: usize) -> Result<()> {
    let needed = match element_count(shape) {
        Some(count) if count <= length => return Ok(()),
        Some(count) => count.to_string(),
        None => format!("more than {}", usize::MAX),
    };
    let message =
        format!("a view of shape {shape:?} needs {needed} elements, but the buffer has {length}");
    Err(Error::new(ErrorKind::InvalidArgument, message))
}
