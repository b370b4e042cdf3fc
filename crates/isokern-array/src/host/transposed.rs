//! A share of the running sums of `f32`s in AVX2, with an item in each lane of a vector.

use std::arch::x86_64::*;
use std::array::from_fn;
use std::ops::Range;

use crate::scan::{LANES, per_item};

const PER_ITEM: usize = per_item(size_of::<f32>());
const WIDTH: usize = 8;
const VECTORS: usize = LANES / WIDTH;
/// Where an item's elements are taken four at a time. The last four overlap those before.
const QUARTERS: [usize; 4] = [0, 4, 8, PER_ITEM - 4];

type Share = [f32; PER_ITEM * LANES];

/// Within each half.
#[inline]
#[target_feature(enable = "avx2")]
fn transposed([a, b, c, d]: [__m256; 4]) -> [__m256; 4] {
    let (low, high) = (
        [_mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d)],
        [_mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d)],
    );
    [
        _mm256_shuffle_ps::<0x44>(low[0], low[1]),
        _mm256_shuffle_ps::<0xee>(low[0], low[1]),
        _mm256_shuffle_ps::<0x44>(high[0], high[1]),
        _mm256_shuffle_ps::<0xee>(high[0], high[1]),
    ]
}

/// Each lane gets the value of the one `distance` before it, or else -0.
#[inline]
#[target_feature(enable = "avx2")]
fn shifted(lanes: [__m256; VECTORS], distance: usize) -> [__m256; VECTORS] {
    let places = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    let sources = _mm256_sub_epi32(places, _mm256_set1_epi32((distance % WIDTH) as i32));
    let turned = |at: usize, back: usize| match at.checked_sub(distance / WIDTH + back) {
        Some(at) => _mm256_permutevar8x32_ps(lanes[at], sources),
        None => _mm256_set1_ps(-0.0),
    };
    from_fn(|at| _mm256_blendv_ps(turned(at, 0), turned(at, 1), _mm256_castsi256_ps(sources)))
}

/// Does what the function of this name in `float_sums` does.
#[inline]
#[target_feature(enable = "avx2")]
pub(super) fn scan_share(
    values: &Share,
    (carry, is_exclusive): (f32, bool),
    results: &mut Share,
    mut meanwhile: impl FnMut(Range<usize>),
) -> f32 {
    const { assert!(12 < PER_ITEM && PER_ITEM <= 16) };
    // The places of two items' fours, which make one vector.
    let halves = |vector: usize, row: usize, start: usize| {
        [0, 4].map(|half| (vector * WIDTH + half + row) * PER_ITEM + start)
    };
    // For each vector of items, nothing and then their running sums.
    let mut staged = [[_mm256_set1_ps(-0.0); PER_ITEM + 1]; VECTORS];
    for (vector, sums) in staged.iter_mut().enumerate() {
        let mut done = 0;
        for start in QUARTERS {
            let columns = transposed(from_fn(|row| {
                let [low, high] = halves(vector, row, start).map(|at| values[at..at + 4].as_ptr());
                // SAFETY: each has four.
                unsafe { _mm256_loadu2_m128(high, low) }
            }));
            for k in done..start + 4 {
                sums[k + 1] = _mm256_add_ps(sums[k], columns[k - start]);
            }
            done = start + 4;
        }
        meanwhile(vector * WIDTH..(vector + 1) * WIDTH);
    }
    let mut prefixes: [_; VECTORS] = from_fn(|vector| staged[vector][PER_ITEM]);
    for level in 0..LANES.ilog2() {
        let earlier = shifted(prefixes, 1 << level);
        prefixes = from_fn(|vector| _mm256_add_ps(earlier[vector], prefixes[vector]));
    }
    for (vector, earlier) in shifted(prefixes, 1).into_iter().enumerate() {
        let before = _mm256_add_ps(_mm256_set1_ps(carry), earlier);
        let sums = &staged[vector][usize::from(!is_exclusive)..];
        for start in QUARTERS {
            let rows = transposed(from_fn(|k| _mm256_add_ps(before, sums[start + k])));
            for (row, fours) in rows.into_iter().enumerate() {
                let [low, high] =
                    halves(vector, row, start).map(|at| results.as_mut_ptr().wrapping_add(at));
                // SAFETY: each is within an item's elements.
                unsafe { _mm256_storeu2_m128(high, low, fours) };
            }
        }
    }
    bytemuck::cast::<_, [f32; WIDTH]>(prefixes[VECTORS - 1])[WIDTH - 1]
}
