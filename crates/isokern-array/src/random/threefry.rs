//! Threefry 4x32-20, which mixes by adding, rotating and exclusive or.

use isokern_lang::{Value, func};

use super::{Generator, words};

/// Keeps the extended key from being all zeros.
const PARITY: u32 = 0x1bd1_1bda;
const EARLY_ROTATIONS: [[u32; 2]; 4] = [[10, 26], [11, 21], [13, 27], [23, 5]];
const LATE_ROTATIONS: [[u32; 2]; 4] = [[6, 20], [17, 11], [25, 10], [18, 20]];

/// The Threefry 4x32-20 [`Generator`]. Its key is the seed and then zeros, and its counter the index
/// and then the stream, each with its low half first.
///
/// ```
/// use isokern::random::{Generator, Threefry};
///
/// assert_eq!(Threefry::new(7).stream(2).bits(5), Threefry::block([5, 0, 2, 0], [7, 0, 0, 0]));
/// assert_eq!(Threefry::block([0; 4], [0; 4])[0], 0x9c6c_a96a);
/// ```
#[derive(Clone, Copy, Debug, Value)]
pub struct Threefry {
    seed: u64,
    stream: u64,
}

#[func]
impl Threefry {
    /// Stream 0 of this seed.
    pub fn new(seed: u64) -> Self {
        Self { seed, stream: 0 }
    }

    /// Another stream of the same seed. Streams are independent, and never overlap.
    #[must_use]
    pub fn stream(self, stream: u64) -> Self {
        Self { seed: self.seed, stream }
    }

    /// The function that Random123 calls `threefry4x32`.
    #[inline]
    pub fn block(counter: [u32; 4], key: [u32; 4]) -> [u32; 4] {
        let [a, b, c, d] = key;
        let e = PARITY ^ a ^ b ^ c ^ d;
        // Written out, so that every rotation is a constant and the key stays in registers.
        let x = add_key(counter, [a, b, c, d], 0);
        let x = add_key(four_rounds(x, EARLY_ROTATIONS), [b, c, d, e], 1);
        let x = add_key(four_rounds(x, LATE_ROTATIONS), [c, d, e, a], 2);
        let x = add_key(four_rounds(x, EARLY_ROTATIONS), [d, e, a, b], 3);
        let x = add_key(four_rounds(x, LATE_ROTATIONS), [e, a, b, c], 4);
        add_key(four_rounds(x, EARLY_ROTATIONS), [a, b, c, d], 5)
    }
}

#[func]
impl Generator for Threefry {
    #[inline]
    fn bits(self, index: u64) -> [u32; 4] {
        Self::block(words(index, self.stream), words(self.seed, 0))
    }
}

#[func]
#[inline(always)]
fn add_key(x: [u32; 4], key: [u32; 4], count: u32) -> [u32; 4] {
    [
        x[0].wrapping_add(key[0]),
        x[1].wrapping_add(key[1]),
        x[2].wrapping_add(key[2]),
        x[3].wrapping_add(key[3]).wrapping_add(count),
    ]
}

#[func]
#[inline(always)]
fn four_rounds(x: [u32; 4], rotations: [[u32; 2]; 4]) -> [u32; 4] {
    let [first, second, third, fourth] = rotations;
    mix(mix(mix(mix(x, first), second), third), fourth)
}

/// One round. The odd words change places, so that the next round pairs them differently.
#[func]
#[inline(always)]
fn mix(x: [u32; 4], rotations: [u32; 2]) -> [u32; 4] {
    let (left, right) = (x[0].wrapping_add(x[1]), x[2].wrapping_add(x[3]));
    [left, x[3].rotate_left(rotations[1]) ^ right, right, x[1].rotate_left(rotations[0]) ^ left]
}
