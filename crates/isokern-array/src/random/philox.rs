//! Philox 4x32-10, which mixes by wide multiplication.

use isokern_lang::{Value, func};

use super::{Generator, words};

const MULTIPLIERS: [u64; 2] = [0xd251_1f53, 0xcd9e_8d57];
/// The fractions of the golden ratio and of √3.
const KEY_STEPS: [u32; 2] = [0x9e37_79b9, 0xbb67_ae85];

/// The Philox 4x32-10 [`Generator`]. Its key is the seed, and its counter the index and then the
/// stream, each with its low half first.
///
/// ```
/// use isokern::random::{Generator, Philox};
///
/// assert_eq!(Philox::new(7).stream(2).bits(5), Philox::block([5, 0, 2, 0], [7, 0]));
/// assert_eq!(Philox::block([0; 4], [0; 2])[0], 0x6627_e8d5);
/// ```
#[derive(Clone, Copy, Debug, Value)]
pub struct Philox {
    seed: u64,
    stream: u64,
}

#[func]
impl Philox {
    /// Stream 0 of this seed.
    pub fn new(seed: u64) -> Self {
        Self { seed, stream: 0 }
    }

    /// Another stream of the same seed. Streams are independent, and never overlap.
    #[must_use]
    pub fn stream(self, stream: u64) -> Self {
        Self { seed: self.seed, stream }
    }

    /// The function that Random123 calls `philox4x32`.
    #[inline]
    pub fn block(counter: [u32; 4], key: [u32; 2]) -> [u32; 4] {
        let (mut x, mut key) = (counter, key);
        for _ in 0..10 {
            let p = words(x[0] as u64 * MULTIPLIERS[0], x[2] as u64 * MULTIPLIERS[1]);
            x = [p[3] ^ x[1] ^ key[0], p[2], p[1] ^ x[3] ^ key[1], p[0]];
            key = [key[0].wrapping_add(KEY_STEPS[0]), key[1].wrapping_add(KEY_STEPS[1])];
        }
        x
    }
}

#[func]
impl Generator for Philox {
    #[inline]
    fn bits(self, index: u64) -> [u32; 4] {
        Self::block(words(index, self.stream), [self.seed as u32, (self.seed >> 32) as u32])
    }
}
