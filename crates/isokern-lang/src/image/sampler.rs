//! Sampling, by the formulas of the Vulkan specification.

use super::Texel;
use crate::{Value, Vector, View, func};

/// The most texels along an axis. An `f32` can tell no more apart.
pub const MAX_EXTENT: usize = 1 << 24;

/// Coordinates are held within this many texels, so that indices fit an `i32`.
const REACH: f32 = (1 << 30) as f32;

/// Which texels make up a sample.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::image::{Address, Filter, Sampler};
///
/// let row = View::new(&[0.0f32, 8.0], [2]);
/// let sample = |filter| row.sample(Sampler::new(filter, Address::Clamp), Vector::new([1.25])).x();
/// assert_eq!([Filter::Nearest, Filter::Linear].map(sample), [8.0, 6.0]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Value)]
#[non_exhaustive]
pub enum Filter {
    /// The one that holds the point.
    Nearest,
    /// The 2, 4 or 8 whose centres surround the point, weighted by how near they are.
    Linear,
}

/// What lies outside an image whose texels are `abc`.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::image::{Address, Filter, Sampler};
///
/// let row = View::new(&[1u32, 2, 3], [3]);
/// let left = |address| {
///     row.sample_nearest(Sampler::new(Filter::Nearest, address), Vector::new([-2.5])).x()
/// };
/// assert_eq!(
///     [Address::Clamp, Address::Wrap, Address::Reflect, Address::Border].map(left),
///     [1, 1, 3, 0]
/// );
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Value)]
#[non_exhaustive]
pub enum Address {
    /// `aaa|abc|ccc`
    Clamp,
    /// `abc|abc|abc`
    Wrap,
    /// `cba|abc|cba`
    Reflect,
    /// The sampler's [border](Sampler::border).
    Border,
}

/// How [`View::sample`] turns a point into a value.
///
/// It is plain data, which may be an argument of a kernel. As a `const` it leaves only the code that
/// its choices need.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::image::{Address, Filter, Sampler};
///
/// const AROUND_A_TUBE: Sampler = Sampler::new(Filter::Nearest, Address::Border)
///     .normalized()
///     .address_each(Address::Wrap, Address::Border, Address::Border)
///     .border([9.0; 4]);
///
/// let image = View::new(&[1.0f32, 2.0, 3.0, 4.0], [2, 2]);
/// assert_eq!(image.sample(AROUND_A_TUBE, vec2(1.25, 0.75)).x(), 3.0);
/// assert_eq!(image.sample(AROUND_A_TUBE, vec2(0.25, 1.25)).x(), 9.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Value)]
pub struct Sampler {
    filter: Filter,
    /// For `x`, `y` and `z`.
    addresses: [Address; 3],
    is_normalized: bool,
    border_value: [f32; 4],
}

#[func]
impl Sampler {
    /// One whose coordinates count texels, with this addressing along every axis.
    pub const fn new(filter: Filter, address: Address) -> Self {
        Self { filter, addresses: [address; 3], is_normalized: false, border_value: [0.0; 4] }
    }

    /// Makes coordinates run from 0 to 1 across the image.
    #[must_use]
    pub const fn normalized(self) -> Self {
        Self { is_normalized: true, ..self }
    }

    /// Sets the addressing of each axis.
    #[must_use]
    pub const fn address_each(self, x: Address, y: Address, z: Address) -> Self {
        Self { addresses: [x, y, z], ..self }
    }

    /// Sets the red, green, blue and alpha of [`Address::Border`], which are otherwise 0.
    #[must_use]
    pub const fn border(self, value: [f32; 4]) -> Self {
        Self { border_value: value, ..self }
    }

    /// A coordinate in texels, which is finite.
    #[inline(always)]
    fn in_texels(&self, coordinate: f32, extent: usize) -> f32 {
        let scaled =
            if self.is_normalized { coordinate * extent as u32 as f32 } else { coordinate };
        if scaled.is_nan() { 0.0 } else { scaled.clamp(-REACH, REACH) }
    }
}

/// The index that stands for `index`, and whether it counts, rather than the border.
#[func]
#[inline(always)]
fn wrap(address: Address, index: i32, extent: usize) -> (usize, bool) {
    let extent = extent as i32;
    let wrapped = match address {
        Address::Clamp | Address::Border => index.max(0).min(extent - 1),
        Address::Wrap | Address::Reflect => {
            let period = if address == Address::Reflect { 2 * extent } else { extent };
            let phase = index.rem_euclid(period);
            if phase < extent { phase } else { period - 1 - phase }
        }
    };
    (wrapped as u32 as usize, address != Address::Border || wrapped == index)
}

#[func]
impl<T: Texel<Number = f32>, const D: usize> View<'_, T, D> {
    /// The red, green, blue and alpha at a point, such as `vec2(x, y)`. Any point will do.
    ///
    /// It is a fault if an axis is empty or has more than 2²⁴ texels.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// use isokern::image::{Address, Filter, Sampler};
    ///
    /// let row = View::new(&[0.0f32, 8.0], [2]);
    /// let sampler = Sampler::new(Filter::Linear, Address::Clamp);
    /// // The texels' centres are at 0.5 and 1.5.
    /// assert_eq!(row.sample(sampler, Vector::new([1.25])).x(), 6.0);
    /// ```
    #[track_caller]
    pub fn sample(&self, sampler: Sampler, point: Vector<f32, D>) -> Vector<f32, 4> {
        if sampler.filter == Filter::Nearest {
            return self.sample_nearest(sampler, point);
        }
        let shape = self.image_shape();
        let (mut sides, mut weights) = ([[(0, true); 2]; D], [[0.0f32; 2]; D]);
        for axis in 0..D {
            let (address, extent) = (sampler.addresses[axis], shape[D - 1 - axis]);
            let between_centres = sampler.in_texels(point[axis], extent) - 0.5;
            let below = between_centres.floor();
            let (index, fraction) = (below as i32, between_centres - below);
            sides[axis] = [wrap(address, index, extent), wrap(address, index + 1, extent)];
            weights[axis] = [1.0 - fraction, fraction];
        }
        // Adding to -0 changes nothing, so a texel's centre gives that texel's own bits.
        let mut sum = Vector::splat(-0.0);
        for corner in 0..1usize << D {
            let (mut index, mut is_inside, mut weight) = ([0; D], true, 1.0);
            for axis in 0..D {
                let side = (corner >> axis) & 1;
                index[D - 1 - axis] = sides[axis][side].0;
                is_inside &= sides[axis][side].1;
                weight *= weights[axis][side];
            }
            let texel = self.read(index);
            let value = if is_inside { texel } else { Vector::new(sampler.border_value) };
            // An infinite texel that has no weight would make the sum a NaN.
            if weight != 0.0 {
                sum += value * weight;
            }
        }
        sum
    }
}

#[func]
impl<T: Texel, const D: usize> View<'_, T, D> {
    /// Like [`sample`](Self::sample) with [`Filter::Nearest`], whatever the sampler's filter. It
    /// serves integer formats too, whose border is converted as by `as`.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// use isokern::image::{Address, Filter, Sampler};
    ///
    /// let labels = View::new(&[5u8, 6, 7, 8], [2, 2]);
    /// let sampler = Sampler::new(Filter::Linear, Address::Clamp);
    /// assert_eq!(labels.sample_nearest(sampler, vec2(0.9, 1.1)).x(), 7);
    /// assert_eq!(labels.read([1, 0]), vec4(7, 0, 0, 1));
    /// ```
    #[track_caller]
    pub fn sample_nearest(&self, sampler: Sampler, point: Vector<f32, D>) -> Vector<T::Number, 4> {
        let shape = self.image_shape();
        let (mut index, mut is_inside) = ([0; D], true);
        for axis in 0..D {
            let extent = shape[D - 1 - axis];
            let below = sampler.in_texels(point[axis], extent).floor() as i32;
            let (wrapped, counts) = wrap(sampler.addresses[axis], below, extent);
            index[D - 1 - axis] = wrapped;
            is_inside &= counts;
        }
        let texel = self.read(index);
        if is_inside { texel } else { Vector::new(sampler.border_value).cast() }
    }

    #[track_caller]
    fn image_shape(&self) -> [usize; D] {
        let (shape, mut fits) = (self.shape(), D <= 3);
        for extent in shape {
            fits &= extent.wrapping_sub(1) < MAX_EXTENT;
        }
        assert!(fits, "cannot sample {shape:?}: an image has 1 to 3 axes of 1 to 16777216 texels");
        shape
    }
}
