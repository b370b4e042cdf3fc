//! The two types of float that transforms take.

use std::sync::Arc;

use isokern_lang::{Complex, Element, Float, func};

use crate::host::fft::Transform;

/// `f32` or `f64`. It is sealed.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::fft::{Fft, FftFloat};
///
/// fn total<T: FftFloat>(signal: &Array<Complex<T>>) -> isokern::Result<Complex<T>> {
///     Ok(Fft::last_axis().forward(signal)?.to_vec()?[0])
/// }
///
/// assert_eq!(total::<f32>(&Array::ones(&queue, 4)?)?.re, 4.0);
/// # Ok::<(), isokern::Error>(())
/// ```
pub trait FftFloat: Packing + OnHost {}

impl FftFloat for f32 {}
impl FftFloat for f64 {}

/// Users cannot name it.
#[func]
pub trait Packing: Float {
    /// A complex number as a GPU moves it fastest.
    type Packed: Element + Send + Sync;

    fn __pack(z: Complex<Self>) -> Self::Packed;
    fn __unpack(packed: Self::Packed) -> Complex<Self>;
}

#[func]
impl Packing for f32 {
    type Packed = u64;

    #[inline(always)]
    fn __pack(z: Complex<f32>) -> u64 {
        z.re.to_bits() as u64 | (z.im.to_bits() as u64) << 32
    }

    #[inline(always)]
    fn __unpack(packed: u64) -> Complex<f32> {
        Complex::new(f32::from_bits(packed as u32), f32::from_bits((packed >> 32) as u32))
    }
}

#[func]
impl Packing for f64 {
    type Packed = Complex<f64>;

    #[inline(always)]
    fn __pack(z: Complex<f64>) -> Complex<f64> {
        z
    }

    #[inline(always)]
    fn __unpack(packed: Complex<f64>) -> Complex<f64> {
        packed
    }
}

/// Users cannot name it. It keeps `rustfft` from being compiled again in their crates.
pub trait OnHost: Float + Send + Sync {
    fn __plan(len: usize, is_inverse: bool) -> Arc<dyn Transform<Self>>;
}

impl OnHost for f32 {
    #[inline(never)]
    fn __plan(len: usize, is_inverse: bool) -> Arc<dyn Transform<f32>> {
        crate::host::fft::plan(len, is_inverse)
    }
}

impl OnHost for f64 {
    #[inline(never)]
    fn __plan(len: usize, is_inverse: bool) -> Arc<dyn Transform<f64>> {
        match len.is_power_of_two() {
            true => crate::host::fft::plan(len, is_inverse),
            false => Arc::new((crate::host::stockham::Stockham::new(len), is_inverse)),
        }
    }
}
