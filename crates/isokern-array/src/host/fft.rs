//! The passes of a Fourier transform on `cpu`: `rustfft` along rows, with columns gathered into rows.

use std::slice;
use std::sync::Arc;

use isokern_lang::{Complex, Float};
use isokern_runtime::library::{Argument, HostFunction, Threads, Untyped, run_on_host};
use isokern_runtime::{Queue, Result};
use rustfft::{Fft, FftDirection, FftNum, FftPlanner, num_complex};

use super::machine::{Pointer, prefetch, share, vectorized};
use crate::fft::FftFloat;
use crate::fft::pass::{Pass, split};

/// The longest row, and the longest column, that one pass takes. Both then stay in the second-level cache.
const LONGEST_ROW: usize = 1 << 16;
const LONGEST_COLUMN: usize = 1 << 12;
/// The columns that are gathered together.
const WIDTH: usize = 16;
/// The elements that are worth a thread's taking.
const TASK: usize = 1 << 14;

/// Of consecutive rows of one length. The scratch grows as it must.
pub trait Transform<T: Float>: Send + Sync {
    fn in_place(&self, rows: &mut [Complex<T>], scratch: &mut Vec<Complex<T>>);
    fn apart(&self, from: &[Complex<T>], to: &mut [Complex<T>], scratch: &mut Vec<Complex<T>>);
}

pub(crate) fn plan<T: Float + FftNum>(len: usize, is_inverse: bool) -> Arc<dyn Transform<T>> {
    let direction = if is_inverse { FftDirection::Inverse } else { FftDirection::Forward };
    Arc::new(FftPlanner::new().plan_fft(len, direction))
}

fn theirs<T: Float>(values: &mut [Complex<T>]) -> &mut [num_complex::Complex<T>] {
    // SAFETY: both are two floats, laid out as in C.
    unsafe { slice::from_raw_parts_mut(values.as_mut_ptr().cast(), values.len()) }
}

/// `len` elements of it, from the start of a cache line.
fn room<T: Float>(scratch: &mut Vec<Complex<T>>, len: usize) -> &mut [Complex<T>] {
    scratch.resize(scratch.len().max(len + 8), Complex::ZERO);
    let skipped = scratch.as_ptr().addr().wrapping_neg() % 64 / size_of::<Complex<T>>();
    &mut scratch[skipped..][..len]
}

impl<T: Float + FftNum> Transform<T> for Arc<dyn Fft<T>> {
    fn in_place(&self, rows: &mut [Complex<T>], scratch: &mut Vec<Complex<T>>) {
        self.process_with_scratch(
            theirs(rows),
            theirs(room(scratch, self.get_inplace_scratch_len())),
        );
    }

    fn apart(&self, from: &[Complex<T>], to: &mut [Complex<T>], scratch: &mut Vec<Complex<T>>) {
        // SAFETY: as in `theirs`.
        let from = unsafe { slice::from_raw_parts(from.as_ptr().cast(), from.len()) };
        let scratch = theirs(room(scratch, self.get_immutable_scratch_len()));
        self.process_immutable_with_scratch(from, theirs(to), scratch);
    }
}

pub(crate) struct HostPass<T: Float> {
    pass: Pass,
    transform: Arc<dyn Transform<T>>,
    /// The pass's, with the fine factors of each turn in a row.
    twiddles: Vec<Complex<T>>,
}

impl<T: FftFloat> HostPass<T> {
    pub fn all(len: usize, inner: usize, is_inverse: bool) -> Vec<Self> {
        let lengths =
            if inner == 1 && len <= LONGEST_ROW { vec![len] } else { split(len, LONGEST_COLUMN) };
        let prepare = |pass: Pass| {
            let table = pass.twiddles::<T>();
            let turned = |at: usize| match at < pass.fine * pass.len {
                true => table[at % pass.len * pass.fine + at / pass.len],
                false => table[at],
            };
            let twiddles =
                (0..table.len()).map(turned).map(|z| if is_inverse { z.conj() } else { z });
            Self { pass, transform: T::__plan(pass.len, is_inverse), twiddles: twiddles.collect() }
        };
        Pass::all(&lengths, inner).into_iter().map(prepare).collect()
    }

    /// Roughly.
    pub fn bytes(&self) -> usize {
        (self.twiddles.len() + 2 * self.pass.len) * size_of::<Complex<T>>()
    }

    /// The two are as long as each other. They are apart, unless they are one and this is the last pass.
    pub fn run(
        self: &Arc<Self>,
        queue: &Queue,
        from: &Untyped,
        to: &Untyped,
        scale: T,
    ) -> Result<()> {
        let mut arguments = vec![Argument::untyped(to, true)];
        arguments.extend((!from.is_at(to)).then(|| Argument::untyped(from, false)));
        let (pass, columns) = (self.clone(), to.len() / self.pass.len);
        let body = move |memory: &[*mut [u8]], threads: &Threads<'_>| {
            let ends = [memory[memory.len() - 1], memory[0]].map(Pointer::new);
            let (len, most) = (pass.pass.len, columns.div_ceil(4 * threads.count));
            let each = match pass.pass.columns {
                1 => (TASK / len).max(1).max(most.min(8 * TASK / len)),
                _ => (TASK / len).max(most.min(4 * WIDTH)).next_multiple_of(WIDTH),
            };
            share(threads, (0..columns).step_by(each), |first| {
                // SAFETY: each task has its own columns.
                unsafe { pass.run_columns(&ends, first..columns.min(first + each), scale) }
            });
        };
        // SAFETY: it writes only the target.
        unsafe { run_on_host(queue, "fft", &arguments, HostFunction(Box::new(body))) }.map(drop)
    }

    unsafe fn run_columns(
        &self,
        [from, to]: &[Pointer<Complex<T>>; 2],
        columns: std::ops::Range<usize>,
        scale: T,
    ) {
        let Pass { len, .. } = self.pass;
        let (mut scratch, mut tile) = (Vec::new(), Vec::new());
        if self.pass.columns > 1 {
            let tile = room(&mut tile, WIDTH.min(columns.len()) * pitch(len));
            for first in columns.clone().step_by(WIDTH) {
                let width = WIDTH.min(columns.end - first);
                // SAFETY: the caller's promise.
                vectorized(
                    #[inline(always)]
                    || unsafe {
                        self.run_tile([from, to], first, width, tile, &mut scratch, scale)
                    },
                );
            }
            return;
        }
        let each = (1024 / len).max(1);
        for first in columns.clone().step_by(each) {
            let (start, count) = (first * len, each.min(columns.end - first) * len);
            // SAFETY: the rows are this task's, and the source is read only if it is apart.
            let rows = unsafe { slice::from_raw_parts_mut(to.at(start), count) };
            match from.at(0) == to.at(0) {
                true => self.transform.in_place(rows, &mut scratch),
                // SAFETY: as above.
                false => self.transform.apart(
                    unsafe { slice::from_raw_parts(from.at(start), count) },
                    rows,
                    &mut scratch,
                ),
            }
            if scale != T::ONE {
                vectorized(
                    #[inline(always)]
                    || rows.iter_mut().for_each(|z| *z *= scale),
                );
            }
        }
    }

    #[inline(always)]
    unsafe fn run_tile(
        &self,
        [from, to]: [&Pointer<Complex<T>>; 2],
        first: usize,
        width: usize,
        tile: &mut [Complex<T>],
        scratch: &mut Vec<Complex<T>>,
        scale: T,
    ) {
        let (pass, pitch) = (self.pass, pitch(self.pass.len));
        let (sources, targets): ([_; WIDTH], [_; WIDTH]) = (
            std::array::from_fn(|k| from.at(pass.source(first + k))),
            std::array::from_fn(|k| to.at(pass.target(first + k))),
        );
        for rows in (0..pass.len).step_by(4).map(|row| row..pass.len.min(row + 4)) {
            for row in rows.clone() {
                (0..width)
                    .step_by(4)
                    .for_each(|k| prefetch(sources[k].wrapping_add((row + 16) * pass.columns)));
            }
            for (source, column) in sources[..width].iter().zip(tile.chunks_exact_mut(pitch)) {
                for row in rows.clone() {
                    // SAFETY: the column is the caller's.
                    column[row] = unsafe { *source.add(row * pass.columns) };
                }
            }
        }
        for (k, column) in tile.chunks_exact_mut(pitch).take(width).enumerate() {
            let column = &mut column[..pass.len];
            if !self.twiddles.is_empty() {
                let turn = pass.turn(first + k);
                let (coarse, fine) = (pass.twiddle_places(turn, 0).0, turn % pass.fine * pass.len);
                let factors = self.twiddles[coarse..].iter().zip(&self.twiddles[fine..]);
                for (z, (&coarse, &fine)) in column.iter_mut().zip(factors) {
                    *z *= coarse + coarse * fine;
                }
            }
            self.transform.in_place(column, scratch);
            if pass.span == 1 {
                // SAFETY: the column is the caller's.
                unsafe { targets[k].copy_from_nonoverlapping(column.as_ptr(), pass.len) };
            }
        }
        for rows in (0..pass.len)
            .step_by(4)
            .map(|row| row..pass.len.min(row + 4))
            .take_while(|_| pass.span > 1)
        {
            for row in rows.clone() {
                (0..width)
                    .step_by(4)
                    .for_each(|k| prefetch(targets[k].wrapping_add((row + 16) * pass.span)));
            }
            for (target, column) in targets[..width].iter().zip(tile.chunks_exact(pitch)) {
                // SAFETY: the column is the caller's.
                rows.clone()
                    .for_each(|row| unsafe { *target.add(row * pass.span) = column[row] * scale });
            }
        }
    }
}

/// The columns of a tile begin in different sets of the cache.
fn pitch(len: usize) -> usize {
    len.next_multiple_of(8) | 8
}
