//! Counter-based random numbers, from Salmon, Moraes, Dror and Shaw's Random123.
//!
//! A number is a function of a seed, a stream and an index. So items share no state, and the host
//! and every device get the same bits in any order.
//!
//! ```
//! # use isokern::prelude::*;
//! # let queue = Device::from_env()?.queue()?;
//! use isokern::random::{Generator, Philox};
//!
//! let generator = Philox::new(2024);
//! let on_the_device = Expr::<f32>::uniform(&queue, 3, generator).to_vec()?;
//! assert_eq!(on_the_device, [0, 1, 2].map(|index| generator.uniform::<f32>(index)));
//! # Ok::<(), isokern::Error>(())
//! ```

mod distributions;
mod philox;
#[cfg(test)]
mod tests;
mod threefry;

use isokern_lang::{Float, Int, Plain, func};

pub use philox::Philox;
pub use threefry::Threefry;

mod sealed {
    pub trait Sealed {}

    impl Sealed for super::Philox {}
    impl Sealed for super::Threefry {}
}

/// [`Philox`] or [`Threefry`]. This trait is sealed.
///
/// Every method draws on the same bits for one index, so give each number its own index or stream.
/// The numbers are not fit for cryptography.
///
/// ```
/// use isokern::random::{Generator, Philox};
///
/// let generator = Philox::new(1);
/// assert_ne!(generator.bits(0), generator.bits(1));
/// assert!((0.0..1.0).contains(&generator.uniform::<f32>(2)));
/// assert!(generator.normal::<f32>(3).abs() < 9.5);
/// assert!((1..7).contains(&generator.integer(4, 1, 7)));
/// ```
#[func]
pub trait Generator: Plain + sealed::Sealed {
    /// The 128 random bits at `index`.
    fn bits(self, index: u64) -> [u32; 4];

    /// A number in `[0, 1)`. Each multiple of `F::EPSILON / 2` is equally likely.
    fn uniform<F: Float>(self, index: u64) -> F {
        distributions::uniform::<F>(self.bits(index))
    }

    /// A finite number from the normal distribution with mean 0 and variance 1.
    fn normal<F: Float>(self, index: u64) -> F {
        distributions::normal::<F>(self.bits(index))
    }

    /// An integer in `start..end`. Each is equally likely, to within one part in 2⁶⁴.
    ///
    /// An empty range is a fault in a kernel, and a panic on the host.
    #[track_caller]
    fn integer<I: Int>(self, index: u64, start: I, end: I) -> I {
        assert!(start < end, "cannot draw an integer from the empty range {}..{}", start, end);
        distributions::integer(self.bits(index), start, end)
    }
}

/// Two numbers as four words, each with its low half first.
#[func]
#[inline(always)]
fn words(first: u64, second: u64) -> [u32; 4] {
    [first as u32, (first >> 32) as u32, second as u32, (second >> 32) as u32]
}
