//! Images: views of texels, which kernels convert and filter themselves.
//!
//! Hardware samplers differ in their low bits, so none is used, and no driver knows of images.

mod sampler;
mod srgb;
mod texel;

pub use sampler::{Address, Filter, MAX_EXTENT, Sampler};
pub use srgb::Srgba8;
pub use texel::{Bgra8, Rgba8, Snorm, Texel, Unorm};

use crate::{Vector, View, ViewMut, func};

#[func]
impl<T: Texel, const D: usize> View<'_, T, D> {
    /// The texel at `[y, x]`, as red, green, blue and alpha. An index outside an axis is a fault.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// use isokern::image::Unorm;
    ///
    /// let grey = View::new(&[Unorm(0u8), Unorm(255)], [1, 2]);
    /// assert_eq!(grey.read([0, 1]), vec4(1.0, 0.0, 0.0, 1.0));
    /// ```
    #[track_caller]
    pub fn read(&self, index: [usize; D]) -> Vector<T::Number, 4> {
        self[index].decode()
    }
}

#[func]
impl<T: Texel, const D: usize> ViewMut<'_, T, D> {
    /// The texel at `[y, x]`, as red, green, blue and alpha. An index outside an axis is a fault.
    #[track_caller]
    pub fn read(&self, index: [usize; D]) -> Vector<T::Number, 4> {
        self[index].decode()
    }

    /// Sets the texel at `[y, x]` to the nearest value that its format has. An index outside an
    /// axis is a fault.
    #[track_caller]
    pub fn write(&mut self, index: [usize; D], value: Vector<T::Number, 4>) {
        self[index] = T::encode(value);
    }
}
