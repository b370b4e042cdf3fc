//! Images: buffers of texels that know their shape.

use std::fmt;
use std::ops::{Deref, DerefMut};

use isokern_lang::__private::element_count;
use isokern_lang::image::{MAX_EXTENT, Texel};

use crate::buffer::{BufferView, BufferViewMut};
use crate::{Buffer, BufferSlice, Error, ErrorKind, Grid, Queue, Result};

/// Texels of format `T` along `D` axes, from 1 to 3, in a device's memory.
///
/// Its shape is `[width]`, `[height, width]` or `[depth, height, width]`, and its rows have no gaps.
/// It dereferences to a [`BufferSlice`], so [`Queue::download`], [`Queue::copy`] and their kin take
/// it.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::image::Image;
///
/// #[kernel]
/// fn mirror(mut target: ViewMut<u8, 2>, source: View<u8, 2>) {
///     let Dim3 { x, y, .. } = global_id();
///     target.write([y, x], source.read([y, source.shape()[1] - 1 - x]));
/// }
///
/// let source = Image::from_buffer([2, 2], queue.upload(&[1, 2, 3, 4])?)?;
/// let mut target = queue.zeros_image(source.shape())?;
/// mirror::launch(&queue, target.grid(), target.view_mut(), source.view())?;
/// assert_eq!(queue.download(&target.into_buffer())?, [2, 1, 4, 3]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct Image<T, const D: usize> {
    texels: Buffer<T>,
    shape: [usize; D],
}

impl<T: Texel, const D: usize> Image<T, D> {
    /// Gives a shape to a buffer that has exactly as many texels.
    pub fn from_buffer(shape: [usize; D], texels: Buffer<T>) -> Result<Self> {
        checked_count(shape, texels.len(), 1, "texels")?;
        Ok(Self { texels, shape })
    }

    /// The texels, without their shape.
    pub fn into_buffer(self) -> Buffer<T> {
        self.texels
    }

    /// The length of each axis, outermost first.
    pub fn shape(&self) -> [usize; D] {
        self.shape
    }

    /// A grid with one item for each texel, whose `x` runs along a row.
    pub fn grid(&self) -> Grid {
        let along = |axis: usize| self.shape.iter().rev().nth(axis).copied().unwrap_or(1);
        Grid::items([along(0), along(1), along(2)])
    }

    /// What `launch` takes for a kernel that reads or samples it.
    pub fn view(&self) -> BufferView<'_, T, D> {
        BufferView { buffer: &self.texels, shape: self.shape }
    }

    /// What `launch` takes for a kernel that writes it.
    pub fn view_mut(&mut self) -> BufferViewMut<'_, T, D> {
        BufferViewMut { buffer: &mut self.texels, shape: self.shape }
    }
}

impl Queue {
    /// Makes an image with a copy of `texels`, row after row.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let image = queue.upload_image([2, 3], &[1u8, 2, 3, 4, 5, 6])?;
    /// assert_eq!((image.shape(), image.len()), ([2, 3], 6));
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn upload_image<T: Texel, const D: usize>(
        &self,
        shape: [usize; D],
        texels: &[T],
    ) -> Result<Image<T, D>> {
        checked_count(shape, texels.len(), 1, "texels")?;
        Ok(Image { texels: self.upload(texels)?, shape })
    }

    /// Like [`upload_image`](Self::upload_image), from the bytes that a decoder gives.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// use isokern::image::Bgra8;
    ///
    /// let image = queue.upload_image_bytes::<Bgra8, 2>([1, 1], &[10, 20, 30, 255])?;
    /// assert_eq!(queue.download(&image)?, [Bgra8([10, 20, 30, 255])]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn upload_image_bytes<T: Texel, const D: usize>(
        &self,
        shape: [usize; D],
        bytes: &[u8],
    ) -> Result<Image<T, D>> {
        let count = checked_count(shape, bytes.len(), size_of::<T>(), "bytes")?;
        let mut texels = Buffer::<T>::allocate(self, crate::MemoryKind::Device, count)?;
        self.write(&mut texels.reinterpret_mut::<u8>()?, bytes)?;
        Ok(Image { texels, shape })
    }

    /// Makes an image whose bytes are all zero.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let image = queue.zeros_image::<f32, 2>([1, 2])?;
    /// assert_eq!(queue.download(&image)?, [0.0; 2]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn zeros_image<T: Texel, const D: usize>(&self, shape: [usize; D]) -> Result<Image<T, D>> {
        Ok(Image { texels: self.zeros(texel_count(shape)?)?, shape })
    }
}

fn texel_count<const D: usize>(shape: [usize; D]) -> Result<usize> {
    const { assert!(D >= 1 && D <= 3, "an image has 1 to 3 axes") };
    let refuse = |kind, why: &dyn fmt::Display| {
        Error::new(kind, format!("cannot make an image of shape {shape:?}: {why}"))
    };
    if !shape.iter().all(|extent| (1..=MAX_EXTENT).contains(extent)) {
        let why = format!("each axis has 1 to {MAX_EXTENT} texels");
        return Err(refuse(ErrorKind::InvalidArgument, &why));
    }
    element_count(shape).ok_or_else(|| refuse(ErrorKind::OutOfMemory, &"its size overflows"))
}

/// The number of texels, if there are `each` of the `given` units for every one.
fn checked_count<const D: usize>(
    shape: [usize; D],
    given: usize,
    each: usize,
    units: &str,
) -> Result<usize> {
    let count = texel_count(shape)?;
    let needed = count as u128 * each as u128;
    if needed != given as u128 {
        let message =
            format!("an image of shape {shape:?} has {needed} {units}, but {given} were given");
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    Ok(count)
}

impl<T, const D: usize> Deref for Image<T, D> {
    type Target = BufferSlice<T>;

    fn deref(&self) -> &BufferSlice<T> {
        &self.texels
    }
}

impl<T, const D: usize> DerefMut for Image<T, D> {
    fn deref_mut(&mut self) -> &mut BufferSlice<T> {
        &mut self.texels
    }
}

impl<T, const D: usize> fmt::Debug for Image<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shape, format) = (self.shape, std::any::type_name::<T>());
        write!(f, "{shape:?} image of {format} on {}", self.device())
    }
}
