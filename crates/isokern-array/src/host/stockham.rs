//! Transforms in `f64` for the lengths at which `rustfft` is not exact enough. It multiplies a rounded
//! angle to find each twiddle factor, which leaves up to three times FFTW's error.

use isokern_lang::Complex;

use super::fft::Transform;
use super::machine::vectorized;
use crate::fft::bluestein::{chirp_and_filter, padded_len};
use crate::fft::codelet::turned;
use crate::fft::pass::{prime_factors, small_radices};
use crate::fft::roots::exact_root;

type Z = Complex<f64>;

/// A larger prime goes to a convolution.
const LARGEST_RADIX: usize = 127;

struct Stage {
    radix: usize,
    roots: Vec<Z>,
    /// Those of output 1 of each butterfly, then those of output 2, and so on.
    twiddles: Vec<Z>,
}

pub(crate) struct Stockham {
    len: usize,
    stages: Vec<Stage>,
    /// The chirp and the filter, if the stages are those of Bluestein's convolution.
    convolution: Option<[Vec<Z>; 2]>,
}

impl Stockham {
    pub fn new(len: usize) -> Self {
        let is_direct = prime_factors(len).iter().all(|&prime| prime <= LARGEST_RADIX);
        let points = if is_direct { len } else { padded_len(len) };
        let mut rest = points;
        let stage = |radix: usize| {
            let (whole, roots) = (rest, (0..radix).map(|k| exact_root(k, radix)).collect());
            rest /= radix;
            let twiddles = (rest..whole).map(|at| exact_root(at / rest * (at % rest), whole));
            Stage { radix, roots, twiddles: twiddles.collect() }
        };
        let stages = small_radices(points).into_iter().map(stage).collect();
        Self { len, stages, convolution: (!is_direct).then(|| chirp_and_filter(len, points)) }
    }

    /// The result is in the first.
    #[inline(always)]
    fn run<'a>(&self, mut from: &'a mut [Z], mut to: &'a mut [Z]) -> (&'a mut [Z], &'a mut [Z]) {
        for stage in &self.stages {
            match stage.radix {
                2 => stage.run::<2>(from, to, |[a, b]| [a + b, a - b]),
                3 => stage.run::<3>(
                    from,
                    to,
                    #[inline(always)]
                    |x| odd(x, &stage.roots),
                ),
                4 => stage.run::<4>(
                    from,
                    to,
                    #[inline(always)]
                    |[a, b, c, d]| {
                        [
                            (a + c) + (b + d),
                            (a - c) + turned(b - d),
                            (a + c) - (b + d),
                            (a - c) - turned(b - d),
                        ]
                    },
                ),
                5 => stage.run::<5>(
                    from,
                    to,
                    #[inline(always)]
                    |x| odd(x, &stage.roots),
                ),
                7 => stage.run::<7>(
                    from,
                    to,
                    #[inline(always)]
                    |x| odd(x, &stage.roots),
                ),
                _ => stage.run_any(from, to),
            }
            (from, to) = (to, from);
        }
        (from, to)
    }

    #[inline(always)]
    fn row(&self, row: &mut [Z], scratch: &mut Vec<Z>) {
        let Some([chirp, filter]) = &self.convolution else {
            scratch.resize(scratch.len().max(self.len), Z::ZERO);
            let (result, other) = self.run(row, &mut scratch[..self.len]);
            if self.stages.len() % 2 == 1 {
                other.copy_from_slice(result);
            }
            return;
        };
        scratch.clear();
        scratch.extend(row.iter().zip(chirp).map(|(&z, &factor)| z * factor));
        scratch.resize(2 * filter.len(), Z::ZERO);
        let mut sides = scratch.split_at_mut(filter.len());
        for is_first in [true, false] {
            sides = self.run(sides.0, sides.1);
            if is_first {
                sides.0.iter_mut().zip(filter).for_each(|(z, &factor)| *z = (*z * factor).conj());
            }
        }
        for ((z, &found), &factor) in row.iter_mut().zip(&*sides.0).zip(chirp) {
            *z = found.conj() * factor;
        }
    }
}

/// Outputs `k` and `len - k` of an odd length.
#[inline(always)]
fn mirrored_outputs(x: &[Z], roots: &[Z], k: usize) -> (Z, Z) {
    let (len, mut power) = (x.len(), k);
    let mut sums = (x[0] + (x[1] + x[len - 1]) * roots[k].re, (x[1] - x[len - 1]) * roots[k].im);
    for n in 2..len / 2 + 1 {
        power = if power + k < len { power + k } else { power + k - len };
        sums.0 += (x[n] + x[len - n]) * roots[power].re;
        sums.1 += (x[n] - x[len - n]) * roots[power].im;
    }
    (sums.0 - turned(sums.1), sums.0 + turned(sums.1))
}

#[inline(always)]
fn of_odd_len(x: &[Z], roots: &[Z], outputs: &mut [Z]) {
    outputs[0] = (1..x.len() / 2 + 1).fold(x[0], |sum, n| sum + (x[n] + x[x.len() - n]));
    for k in 1..x.len() / 2 + 1 {
        (outputs[k], outputs[x.len() - k]) = mirrored_outputs(x, roots, k);
    }
}

#[inline(always)]
fn odd<const R: usize>(x: [Z; R], roots: &[Z]) -> [Z; R] {
    let mut outputs = x;
    of_odd_len(&x, &roots[..R], &mut outputs);
    outputs
}

impl Stage {
    /// The butterflies of one transform, and how many transforms are interleaved.
    fn sizes(&self, len: usize) -> (usize, usize) {
        let count = self.twiddles.len() / (self.radix - 1);
        (count, len / self.radix / count)
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "the index serves several arrays")]
    fn run<const R: usize>(&self, from: &[Z], to: &mut [Z], butterfly: impl Fn([Z; R]) -> [Z; R]) {
        let (count, run) = self.sizes(from.len());
        for (number, outputs) in to.chunks_exact_mut(R * run).enumerate() {
            let inputs: [&[Z]; R] =
                std::array::from_fn(|k| &from[(number + k * count) * run..][..run]);
            let twiddles: [Z; R] =
                std::array::from_fn(|k| self.twiddles[k.saturating_sub(1) * count + number]);
            for at in 0..run {
                let results = butterfly(std::array::from_fn(|k| inputs[k][at]));
                for k in 0..R {
                    // SAFETY: there are `R * run` outputs.
                    let output = unsafe { outputs.get_unchecked_mut(k * run + at) };
                    *output = if k == 0 { results[k] } else { results[k] * twiddles[k] };
                }
            }
        }
    }

    #[inline(always)]
    fn run_any(&self, from: &[Z], to: &mut [Z]) {
        let ((count, run), radix) = (self.sizes(from.len()), self.radix);
        let (mut inputs, mut results) = ([Z::ZERO; LARGEST_RADIX], [Z::ZERO; LARGEST_RADIX]);
        for (number, outputs) in to.chunks_exact_mut(radix * run).enumerate() {
            for at in 0..run {
                (0..radix).for_each(|k| inputs[k] = from[(number + k * count) * run + at]);
                of_odd_len(&inputs[..radix], &self.roots, &mut results);
                outputs[at] = results[0];
                (1..radix).for_each(|k| {
                    outputs[k * run + at] = results[k] * self.twiddles[(k - 1) * count + number]
                });
            }
        }
    }
}

/// With whether it is the inverse, which is the forward transform read backwards.
impl Transform<f64> for (Stockham, bool) {
    fn in_place(&self, rows: &mut [Z], scratch: &mut Vec<Z>) {
        for row in rows.chunks_exact_mut(self.0.len) {
            vectorized(
                #[inline(always)]
                || self.0.row(row, scratch),
            );
            if self.1 {
                row[1..].reverse();
            }
        }
    }

    fn apart(&self, from: &[Z], to: &mut [Z], scratch: &mut Vec<Z>) {
        to.copy_from_slice(from);
        self.in_place(to, scratch);
    }
}
