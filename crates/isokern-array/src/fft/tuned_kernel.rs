//! A pass that is compiled for its lengths. Items hold their points in registers, and exchange them through
//! shared memory between stages.

use isokern_lang::recipe::{for_each, setting, shared_elements, zeroed};
use isokern_lang::{Complex, Value, barrier, func, group_id, kernel, local_id};

use super::codelet::{MOST_POINTS, times, transform};
use super::pass::Pass;
use super::plain_kernel::{Ends, twiddle};
use super::precision::Packing;
use crate::plan::Operands;

/// The settings, after the codelets' own. A [`Pass`] takes five.
const PASS: usize = 1;
/// What the stages transform. If that is longer than the pass, they run twice, for Bluestein's algorithm.
const POINTS: usize = 6;
/// The columns of a group, and the items for each.
const WIDTH: usize = 7;
const HEIGHT: usize = 8;
/// Between columns in shared memory, and whether a column skips a place after each sixteen.
const PITCH: usize = 9;
const IS_PADDED: usize = 10;
/// Where the table has the chirp, which its filter follows.
const CHIRP: usize = 11;
const STAGES: usize = 12;
/// Each stage has a radix, the product of those before it, and where its roots and twiddle factors begin.
pub(super) const FIRST_STAGE: usize = 13;
pub(super) const PER_STAGE: usize = 4;

#[func]
#[inline(always)]
unsafe fn read<T: Packing>(table: &[T::Packed], at: usize) -> Complex<T> {
    // SAFETY: the caller's promise.
    T::__unpack(unsafe { *table.get_unchecked(at) })
}

/// The place of row `first + k * step` in a column of shared memory, for a butterfly of this radix.
#[func]
#[inline(always)]
#[allow(clippy::manual_is_multiple_of, reason = "an operator folds while it is lowered")]
fn padded(first: usize, k: usize, step: usize, radix: usize) -> usize {
    let pad = |row: usize| row + row / 16 * setting(IS_PADDED);
    // Where no carry can come between them, the second part is a constant.
    if (step % 16 == 0) | (16 % (step * radix) == 0) {
        pad(first) + pad(k * step)
    } else {
        pad(first + k * step)
    }
}

/// One stage, as one item sees it. Its butterfly `b` has the points from `b * radix` on.
#[derive(Clone, Copy, Value)]
struct Stage {
    /// Where its settings begin.
    settings: usize,
    radix: usize,
    /// The product of the radices before it.
    done: usize,
    /// Between the inputs of a butterfly, which is also how many butterflies a column has.
    stride: usize,
    /// The item's place among those of its column.
    own: usize,
    column: usize,
    /// Of the column in shared memory.
    start: usize,
}

#[func]
#[inline(always)]
fn pass() -> Pass {
    let [len, columns, span] = [setting(PASS), setting(PASS + 1), setting(PASS + 2)];
    Pass { len, columns, span, inner: setting(PASS + 3), fine: setting(PASS + 4) }
}

#[func]
#[inline(always)]
fn has_chirp() -> bool {
    setting(POINTS) > setting(PASS)
}

#[func]
impl Stage {
    #[inline(always)]
    fn new(number: usize) -> Self {
        let settings = FIRST_STAGE + number * PER_STAGE;
        let (radix, done) = (setting(settings), setting(settings + 1));
        // Neighbouring items take neighbouring elements of memory.
        let is_like_the_last = (number + 1 == setting(STAGES)) | has_chirp();
        let is_across = if is_like_the_last { pass().span > 1 } else { pass().columns > 1 };
        let (me, width, height) = (local_id().x, setting(WIDTH), setting(HEIGHT));
        let (within, own) =
            if is_across { (me % width, me / width) } else { (me / height, me % height) };
        let (column, start) = (group_id().x * width + within, within * setting(PITCH));
        Self { settings, radix, done, stride: setting(POINTS) / radix, own, column, start }
    }

    #[inline(always)]
    #[allow(clippy::manual_div_ceil, reason = "an operator folds while it is lowered")]
    fn butterflies(self) -> usize {
        (self.stride + setting(HEIGHT) - 1) / setting(HEIGHT)
    }

    /// The row of a butterfly's first input.
    #[inline(always)]
    fn row(self, b: usize) -> usize {
        self.own + b * setting(HEIGHT)
    }

    #[inline(always)]
    fn has(self, b: usize) -> bool {
        (b + 1) * setting(HEIGHT) <= self.stride || self.row(b) < self.stride
    }

    /// Whether a point is the data's, and not a convolution's padding.
    #[inline(always)]
    fn is_data(self, b: usize, k: usize) -> bool {
        !has_chirp() || k * self.stride < pass().len && self.row(b) + k * self.stride < pass().len
    }

    #[inline(always)]
    unsafe fn load<T: Packing>(
        self,
        points: &mut [Complex<T>],
        table: &[T::Packed],
        ends: Ends<T>,
    ) {
        let (source, turn) = (pass().source(self.column), pass().turn(self.column));
        for_each(self.butterflies(), move |b| {
            let points = &mut *points;
            if self.has(b) {
                for_each(self.radix, move |k| {
                    let (row, mut z) = (self.row(b) + k * self.stride, Complex::ZERO);
                    if self.is_data(b, k) {
                        // SAFETY: the column is the data's, and the table is the pass's.
                        unsafe {
                            z = ends.load(source + row * pass().columns);
                            if has_chirp() {
                                z = times(z, read::<T>(table, setting(CHIRP) + row));
                            } else if pass().span > pass().inner {
                                z = times(z, twiddle::<T>(table, pass().twiddle_places(turn, row)));
                            }
                        }
                    }
                    points[b * self.radix + k] = z;
                });
            }
        });
    }

    /// Between the two transforms of a convolution.
    #[inline(always)]
    unsafe fn filter<T: Packing>(self, points: &mut [Complex<T>], table: &[T::Packed]) {
        for_each(self.butterflies() * self.radix, move |at| {
            if self.has(at / self.radix) {
                let row = self.row(at / self.radix) + at % self.radix * self.stride;
                // SAFETY: the filter has each row.
                let factor = unsafe { read::<T>(table, setting(CHIRP) + pass().len + row) };
                points[at] = times(points[at], factor).conj();
            }
        });
    }

    #[inline(always)]
    unsafe fn receive<T: Packing>(
        self,
        points: &mut [Complex<T>],
        tile: &[T::Packed],
        table: &[T::Packed],
    ) {
        for_each(self.butterflies(), move |b| {
            let (points, twiddles) =
                (&mut *points, setting(self.settings + 3) + self.row(b) % self.done);
            if self.has(b) {
                // SAFETY: the tile and the table are those of these settings.
                for_each(self.radix, move |k| unsafe {
                    let z = read::<T>(
                        tile,
                        self.start + padded(self.row(b), k, self.stride, self.radix),
                    );
                    points[b * self.radix + k] = if k == 0 {
                        z
                    } else {
                        times(z, read::<T>(table, twiddles + (k - 1) * self.done))
                    };
                });
            }
        });
    }

    #[inline(always)]
    fn transform<T: Packing>(self, points: &mut [Complex<T>]) {
        for_each(self.butterflies(), move |b| {
            if self.has(b) {
                transform(points, (b * self.radix, 1, self.radix), (setting(self.settings + 2), 1));
            }
        });
    }

    #[inline(always)]
    unsafe fn send<T: Packing>(self, points: &[Complex<T>], tile: &mut [T::Packed]) {
        for_each(self.butterflies(), move |b| {
            let (tile, Self { radix, done, .. }) = (&mut *tile, self);
            if self.has(b) {
                let first = self.row(b) / done * done * radix + self.row(b) % done;
                for_each(radix, move |k| {
                    // SAFETY: the tile is that of these settings.
                    let slot = unsafe {
                        tile.get_unchecked_mut(self.start + padded(first, k, done, radix))
                    };
                    *slot = T::__pack(points[b * radix + k]);
                });
            }
        });
    }

    #[inline(always)]
    unsafe fn store<T: Packing>(self, points: &[Complex<T>], table: &[T::Packed], ends: Ends<T>) {
        let target = pass().target(self.column);
        for_each(self.butterflies(), move |b| {
            if self.has(b) {
                for_each(self.radix, move |k| {
                    let (row, mut z) = (self.row(b) + k * self.stride, points[b * self.radix + k]);
                    if self.is_data(b, k) {
                        // SAFETY: the column is the data's, and the table is the pass's.
                        unsafe {
                            if has_chirp() {
                                z = times(z.conj(), read::<T>(table, setting(CHIRP) + row));
                            }
                            ends.store(target + row * pass().span, z);
                        }
                    }
                });
            }
        });
    }
}

#[kernel]
pub(super) unsafe fn transform_in_registers<T: Packing>(
    _: Operands,
    table: &[T::Packed],
    all_columns: usize,
    ends: Ends<T>,
) {
    let mut values = [zeroed::<Complex<T>>(); MOST_POINTS];
    let mut tile = shared_elements::<T::Packed>(setting(WIDTH) * setting(PITCH));
    for_each(setting(STAGES), |number| {
        let stage = Stage::new(number);
        // SAFETY: the host made the settings, the table and the grid for each other.
        unsafe {
            if number == 0 {
                if stage.column < all_columns {
                    stage.load(&mut values, table, ends);
                }
            } else if stage.done == 1 {
                stage.filter(&mut values, table);
            } else {
                barrier();
                stage.receive(&mut values, &tile, table);
            }
            stage.transform(&mut values);
            // The two transforms of a convolution meet at one radix, so the points stay where they are.
            if stage.done < stage.stride {
                if number > 0 {
                    barrier();
                }
                stage.send(&values, &mut tile);
            } else if number + 1 == setting(STAGES) && stage.column < all_columns {
                stage.store(&values, table, ends);
            }
        }
    });
}
