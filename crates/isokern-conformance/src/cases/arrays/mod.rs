//! Arrays, their expressions and the algorithms on them, against the standard library.

pub mod expressions;
pub mod fft;
pub mod mistakes;
pub mod products;
pub mod reductions;
pub mod scans;
pub mod searches;
pub mod solvers;
pub mod sorts;
pub mod sparse;
pub mod stencils;
pub mod views;

mod prelude {
    pub use isokern::algorithms::*;
    use isokern::random::{Generator, Philox};

    pub use crate::cases::prelude::*;

    /// Random bits, as any type.
    pub fn drawn<T>(len: usize, seed: u64, make: impl Fn(u64) -> T) -> Vec<T> {
        let mut state = u64::from(Philox::new(seed).bits(len as u64)[0]);
        let next = |_| {
            state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
            make((state ^ state >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93).rotate_left(32))
        };
        (0..len).map(next).collect()
    }

    /// No elements, one, two, and the lengths on each side of these.
    pub fn around(boundaries: &[usize]) -> Vec<usize> {
        let near = boundaries.iter().flat_map(|&at| [at - 1, at, at + 1]);
        [0, 1, 2].into_iter().chain(near).collect()
    }

    /// `x -> a * x + b`, one after another: it is associative, and does not commute.
    #[derive(Clone, Copy, Value)]
    pub struct Compose;

    #[func]
    impl Function<((u32, u32), (u32, u32))> for Compose {
        type Output = (u32, u32);

        fn call(self, (f, g): ((u32, u32), (u32, u32))) -> (u32, u32) {
            (g.0.wrapping_mul(f.0), g.0.wrapping_mul(f.1).wrapping_add(g.1))
        }
    }

    pub fn affine_maps(len: usize) -> Vec<(u32, u32)> {
        drawn(len, 7, |bits| (bits as u32 | 1, (bits >> 32) as u32))
    }

    /// Floats of many magnitudes, so that the order of their sum shows.
    pub fn uneven_floats(len: usize) -> Vec<f32> {
        drawn(len, 9, |bits| (bits as i32) as f32 / (1u64 << (bits >> 60)) as f32)
    }
}
