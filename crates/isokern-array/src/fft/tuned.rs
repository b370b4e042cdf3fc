//! Chooses the radices and the shape of a group for [`tuned_kernel`](super::tuned_kernel).

use isokern_lang::Complex;
use isokern_runtime::Limits;

use super::FftFloat;
use super::bluestein::chirp_and_filter;
use super::codelet::{MOST_POINTS, root_settings};
use super::pass::{Pass, prime_factors};
use super::roots::root;
use super::tuned_kernel::{FIRST_STAGE, PER_STAGE};

pub(super) const LARGEST_PRIME: usize = MOST_POINTS - 1;
/// The points that suit an item: more take too many registers, and fewer more stages.
const POINTS: usize = 16;
const LEAST_ITEMS: usize = 128;
const MOST_ITEMS: usize = 512;
/// Three groups of this size fit where a GPU has most.
const MOST_SHARED_BYTES: usize = 72 << 10;
/// A strided pass moves at least this much of each row, and twice that if it can.
const LEAST_RUN_BYTES: usize = 64;

pub(super) struct Tuned {
    /// Those after the first.
    pub settings: Vec<usize>,
    pub width: usize,
    pub items: usize,
}

/// How many elements a group may hold, with room for padding and for what a back end adds.
fn most_elements<T: FftFloat>(limits: &Limits) -> usize {
    let bytes = limits.shared_bytes.min(MOST_SHARED_BYTES) - (2 << 10);
    (bytes / size_of::<Complex<T>>() * 16 / 17).min(POINTS * limits.group_items.min(MOST_ITEMS))
}

/// The longest pass, if its columns are or are not strided.
pub(super) fn longest<T: FftFloat>(limits: &Limits, is_strided: bool) -> usize {
    let width = if is_strided { LEAST_RUN_BYTES / size_of::<Complex<T>>() } else { 1 };
    most_elements::<T>(limits) / width
}

/// Each way to write `len` as a product of radices of at most `most`, in falling order.
fn products(len: usize, most: usize) -> Vec<Vec<usize>> {
    if len == 1 {
        return vec![Vec::new()];
    }
    let is_radix = |&radix: &usize| radix <= POINTS || prime_factors(radix).len() == 1;
    let radices = (2..=most).filter(|&radix| len.is_multiple_of(radix)).filter(is_radix);
    let with = |radix| {
        products(len / radix, radix).into_iter().map(move |rest| [vec![radix], rest].concat())
    };
    radices.flat_map(with).collect()
}

/// The radices and the items of a column that take the fewest stages, and then leave fewest items idle.
fn best_stages(len: usize, most_items: usize) -> Option<(Vec<usize>, usize)> {
    let mut choices = Vec::new();
    for radices in products(len, MOST_POINTS) {
        for height in
            radices.iter().flat_map(|radix| [1, 2].map(|each| (len / radix).div_ceil(each)))
        {
            let held = radices.iter().map(|radix| (len / radix).div_ceil(height) * radix);
            let (most, work) = (held.clone().max()?, held.sum::<usize>() * height);
            if most <= MOST_POINTS && height <= most_items {
                let rank = (radices.len(), work * (64 + most.abs_diff(POINTS)), radices[0]);
                choices.push((rank, radices.clone(), height));
            }
        }
    }
    let (_, mut radices, height) = choices.into_iter().min()?;
    // The first stage writes with its radix as the stride, and an odd one meets every bank.
    radices.sort_by_key(|radix| radix % 2 == 0);
    Some((radices, height))
}

impl Tuned {
    /// With its table. `points` is the pass's length, or that of its convolution.
    pub fn new<T: FftFloat>(
        limits: &Limits,
        pass: Pass,
        points: usize,
    ) -> Option<(Self, Vec<Complex<T>>)> {
        let most_items = limits.group_items.min(MOST_ITEMS);
        let run = if pass.columns > 1 { 2 * LEAST_RUN_BYTES / size_of::<Complex<T>>() } else { 1 };
        let fitting = 1 << (most_elements::<T>(limits) / points).checked_ilog2()?;
        let (radices, height) = best_stages(points, most_items / run.min(fitting).div_ceil(2))?;
        let width = run.max(LEAST_ITEMS / height).min(fitting).min(most_items / height);
        let is_padded = usize::from(radices[0] % 2 == 0);
        let pitch = if radices.len() == 1 && points == pass.len {
            1
        } else {
            (points + points / 16 * is_padded) | 1
        };

        let mut table = pass.twiddles::<T>();
        let chirp = table.len();
        let mut halves = vec![radices.clone()];
        if points > pass.len {
            table.extend(chirp_and_filter(pass.len, points).concat());
            halves.push(radices.iter().rev().copied().collect());
        }
        let stages = halves.len() * radices.len();
        let Pass { len, columns, span, inner, fine } = pass;
        let mut settings = vec![len, columns, span, inner, fine];
        settings.extend([points, width, height, pitch, is_padded, chirp, stages]);
        let mut roots = Vec::new();
        for radices in halves {
            let mut done = 1;
            for radix in radices {
                settings.extend([
                    radix,
                    done,
                    FIRST_STAGE + stages * PER_STAGE + roots.len(),
                    table.len(),
                ]);
                roots.extend(root_settings::<T>(radix));
                table.extend(
                    (done..done * radix).map(|at| root(at / done * (at % done), done * radix)),
                );
                done *= radix;
            }
        }
        settings.extend(roots);
        Some((Self { settings, width, items: width * height }, table))
    }
}
