//! Short transforms in registers. Every length and index here is a constant when a kernel is lowered.

use isokern_lang::recipe::{for_each, setting, zeroed};
use isokern_lang::{Complex, Float, Number, func};

use super::roots::root;

pub(super) const MOST_POINTS: usize = 32;

/// The first setting of a transform's kernel: whether the device has a fast `mul_add`.
pub(super) const FUSES: usize = 0;

#[func]
#[inline(always)]
fn multiply_add<T: Float>(a: T, b: T, c: T) -> T {
    if setting(FUSES) == 1 { a.mul_add(b, c) } else { a * b + c }
}

#[func]
#[inline(always)]
pub(super) fn times<T: Float>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    Complex::new(multiply_add(a.re, b.re, -(a.im * b.im)), multiply_add(a.re, b.im, a.im * b.re))
}

#[func]
#[inline(always)]
pub(super) fn times_plus<T: Float>(a: Complex<T>, b: Complex<T>, c: Complex<T>) -> Complex<T> {
    let re = multiply_add(a.re, b.re, multiply_add(-a.im, b.im, c.re));
    Complex::new(re, multiply_add(a.re, b.im, multiply_add(a.im, b.re, c.im)))
}

#[func]
#[inline(always)]
fn scaled_plus<T: Float>(a: Complex<T>, b: T, c: Complex<T>) -> Complex<T> {
    Complex::new(multiply_add(a.re, b, c.re), multiply_add(a.im, b, c.im))
}

/// Times -i.
#[func]
#[inline(always)]
pub(crate) fn turned<T: Float>(z: Complex<T>) -> Complex<T> {
    Complex::new(z.im, -z.re)
}

/// The roots of `len`, as the settings that [`transform`] reads.
pub(super) fn root_settings<T: Float>(len: usize) -> impl Iterator<Item = usize> {
    let parts = move |k| [root::<T>(k, len).re, root::<T>(k, len).im];
    (0..len).flat_map(parts).map(|part| part.to_bits().cast::<usize>())
}

#[func]
#[inline(always)]
fn root_at<T: Float>(roots: usize, k: usize) -> Complex<T> {
    let (re, im) = (setting(roots + 2 * k), setting(roots + 2 * k + 1));
    Complex::new(T::from_bits(re.cast()), T::from_bits(im.cast()))
}

/// The first of some values, the step between them and their count.
type Places = (usize, usize, usize);
/// The setting at which some roots begin, and the step between those that are meant.
type Roots = (usize, usize);

/// The length has at most three factors, where 4 counts as one.
#[func]
#[inline(always)]
pub(super) fn transform<T: Float>(values: &mut [Complex<T>], places: Places, roots: Roots) {
    by_first_factor(values, places, roots, |values, places, roots| {
        by_first_factor(values, places, roots, |values, places, roots| {
            of_one_factor(values, places, roots)
        });
    });
}

/// One step of Cooley and Tukey's.
#[func]
#[inline(always)]
fn by_first_factor<T: Float>(
    values: &mut [Complex<T>],
    (first, step, len): Places,
    (roots, skip): Roots,
    of_the_rest: impl Fn(&mut [Complex<T>], Places, Roots),
) {
    let factor = if len % 4 == 0 {
        4
    } else if len % 2 == 0 {
        2
    } else if len % 3 == 0 {
        3
    } else if len % 5 == 0 {
        5
    } else {
        len
    };
    let (rest, own) = (len / factor, &mut *values);
    for_each(rest, move |k| {
        of_one_factor(own, (first + k * step, step * rest, factor), (roots, skip * rest))
    });
    if rest > 1 {
        let own = &mut *values;
        for_each(len, move |k| {
            let (power, at) = (k / rest * (k % rest), first + k * step);
            if 4 * power == len {
                own[at] = turned(own[at]);
            } else if power > 0 {
                own[at] = times(own[at], root_at(roots, power * skip));
            }
        });
        let own = &mut *values;
        for_each(factor, move |k| {
            of_the_rest(own, (first + k * rest * step, step, rest), (roots, skip * factor))
        });
        let mut sorted = [zeroed::<Complex<T>>(); MOST_POINTS];
        for_each(len, |k| sorted[k] = values[first + (k % factor * rest + k / factor) * step]);
        for_each(len, |k| values[first + k * step] = sorted[k]);
    }
}

#[func]
#[inline(always)]
fn of_one_factor<T: Float>(values: &mut [Complex<T>], (first, step, len): Places, roots: Roots) {
    let at = move |k: usize| first + k * step;
    if len == 2 {
        let (a, b) = (values[at(0)], values[at(1)]);
        (values[at(0)], values[at(1)]) = (a + b, a - b);
    } else if len == 4 {
        let (a, b, c, d) = (values[at(0)], values[at(1)], values[at(2)], values[at(3)]);
        (values[at(0)], values[at(2)]) = ((a + c) + (b + d), (a + c) - (b + d));
        (values[at(1)], values[at(3)]) = ((a - c) + turned(b - d), (a - c) - turned(b - d));
    } else {
        of_odd_prime(values, (first, step, len), roots);
    }
}

/// Outputs `k` and `len - k` share their products.
#[func]
#[inline(always)]
fn of_odd_prime<T: Float>(
    values: &mut [Complex<T>],
    (first, step, len): Places,
    (roots, skip): Roots,
) {
    let mut pairs = [(zeroed::<Complex<T>>(), zeroed::<Complex<T>>()); MOST_POINTS / 2];
    let (start, half) = (values[first], len / 2);
    let (own, filled) = (&mut *values, &mut pairs);
    for_each(half, move |n| {
        let (a, b) = (own[first + (n + 1) * step], own[first + (len - 1 - n) * step]);
        filled[n] = (a + b, a - b);
        own[first] += a + b;
    });
    let pairs = &pairs;
    for_each(half, move |k| {
        let own_root = root_at::<T>(roots, (k + 1) * skip);
        let mut sums = (scaled_plus(pairs[0].0, own_root.re, start), pairs[0].1 * own_root.im);
        let so_far = &mut sums;
        for_each(half - 1, move |n| {
            let (root, pair) = (root_at::<T>(roots, (k + 1) * (n + 2) % len * skip), pairs[n + 1]);
            *so_far =
                (scaled_plus(pair.0, root.re, so_far.0), scaled_plus(pair.1, root.im, so_far.1));
        });
        values[first + (k + 1) * step] = sums.0 - turned(sums.1);
        values[first + (len - 1 - k) * step] = sums.0 + turned(sums.1);
    });
}
