//! One kernel for a pass of any length up to [`TILE`], so that a new shape compiles nothing.

use isokern_lang::recipe::enter;
use isokern_lang::{Complex, Value, barrier, func, group_id, kernel, local_id, shared};

use super::codelet::times_plus;
use super::pass::{Pass, small_radices};
use super::precision::Packing;
use crate::plan::Operands;

/// The elements that a group holds.
pub(super) const TILE: usize = 512;
/// A radix takes six bits. Each output costs as many products.
pub(super) const LARGEST_PRIME: usize = 61;
pub(super) const GROUP: usize = 128;

/// What the kernels do on the way in and out. An inverse is a forward transform between conjugations.
#[derive(Clone, Copy, Value)]
pub(crate) struct Ends<T> {
    /// 1, or -1 for an inverse.
    pub sign: T,
    pub scale: T,
}

#[func]
impl<T: Packing> Ends<T> {
    #[inline(always)]
    pub(super) unsafe fn load(self, at: usize) -> Complex<T> {
        // SAFETY: the caller's position is within the data.
        let z = T::__unpack(unsafe { enter::<(), T::Packed>(0, [0, 0, at], ()) });
        Complex::new(z.re, z.im * self.sign)
    }

    #[inline(always)]
    pub(super) unsafe fn store(self, at: usize, z: Complex<T>) {
        let z = Complex::new(z.re * self.scale, z.im * (self.scale * self.sign));
        // SAFETY: the caller's position is within the data.
        unsafe { enter::<T::Packed, ()>(1, [0, 0, at], T::__pack(z)) }
    }
}

/// The factor of one element, from a pass's [`twiddles`](Pass::twiddles).
#[func]
#[inline(always)]
pub(super) unsafe fn twiddle<T: Packing>(
    table: &[T::Packed],
    (coarse, fine): (usize, usize),
) -> Complex<T> {
    // SAFETY: the caller's places are those of its pass.
    let (coarse, fine) = unsafe { (*table.get_unchecked(coarse), *table.get_unchecked(fine)) };
    let coarse = T::__unpack(coarse);
    coarse + super::codelet::times(coarse, T::__unpack(fine))
}

/// The radices of a length, six bits each.
pub(super) fn radices(len: usize) -> u64 {
    small_radices(len).iter().fold(0, |packed, &radix| packed << 6 | radix as u64)
}

/// `table` has the pass's twiddle factors, and ends with the roots of its length.
#[kernel(group = GROUP)]
pub(super) unsafe fn transform_plainly<T: Packing>(
    _: Operands,
    table: &[T::Packed],
    pass: Pass,
    all_columns: usize,
    radices: u64,
    ends: Ends<T>,
) {
    let mut tiles = shared::<Complex<T>, { 2 * TILE }>();
    let (me, len, roots) = (local_id().x as u32, pass.len as u32, table.len() - pass.len);
    let first = group_id().x * (TILE / pass.len);
    let width = (all_columns - first).min(TILE / pass.len) as u32;
    // Neighbouring items take neighbouring elements of memory.
    let column_and_row = |at: u32, stride: usize| {
        let (column, row) =
            if stride == 1 { (at / len, at % len) } else { (at % width, at / width) };
        (first + column as usize, row as usize, (column * len + row) as usize)
    };
    for at in (me..width * len).step_by(GROUP) {
        let (column, row, slot) = column_and_row(at, pass.columns);
        // SAFETY: the column is one of the data's.
        unsafe {
            let mut z = ends.load(pass.source(column) + row * pass.columns);
            if pass.span > pass.inner {
                let factor = twiddle::<T>(table, pass.twiddle_places(pass.turn(column), row));
                z = super::codelet::times(z, factor);
            }
            tiles[slot] = z;
        }
    }
    barrier();

    let (mut from, mut done, mut radices) = (0, 1, radices);
    while radices != 0 {
        let radix = radices as u32 % 64;
        for at in (me..width * len).step_by(GROUP) {
            let (row, stride) = (at % len, len / radix);
            let input = from + (at - row) + row / (done * radix) * done + row % done;
            // The stage's twiddle factor and the root of the radix come as one root.
            let (step, mut power) = (row % (done * radix) * (stride / done), 0);
            let mut sum = tiles[input as usize];
            for k in 1..radix {
                power += step;
                power -= if power >= len { len } else { 0 };
                let root = T::__unpack(table[roots + power as usize]);
                sum = times_plus(tiles[(input + k * stride) as usize], root, sum);
            }
            tiles[(TILE as u32 - from + at) as usize] = sum;
        }
        (from, done, radices) = (TILE as u32 - from, done * radix, radices / 64);
        barrier();
    }

    for at in (me..width * len).step_by(GROUP) {
        let (column, row, slot) = column_and_row(at, pass.span);
        // SAFETY: the column is one of the data's.
        unsafe { ends.store(pass.target(column) + row * pass.span, tiles[from as usize + slot]) }
    }
}
