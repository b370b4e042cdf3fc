//! `for` over ranges, slices and their adaptors.

use super::mix;
use super::prelude::*;

#[func]
fn digest(numbers: impl Iterator<Item = i64>) -> i64 {
    let mut log = 0;
    for number in numbers {
        mix(&mut log, number);
    }
    log
}

#[func]
fn square(x: u32) -> u32 {
    x * x
}

agreeing! {
    fn ranges_may_be_empty_or_reversed(x) {
        let (start, end) = (x as i64 % 7 - 3, x as i64 / 7 - 5);
        digest(start..end)
            ^ digest(start..=end) << 1
            ^ digest((start..end).rev()) << 2
            ^ digest((start..=end).rev()) << 3
    }

    fn ranges_end_at_the_limits_of_their_type(x) {
        let mut log = 0;
        for n in 250 + x as u8 % 6..=u8::MAX {
            mix(&mut log, n as i64);
        }
        for n in (i8::MIN..=i8::MAX).step_by(x as usize * 5 + 30) {
            mix(&mut log, n as i64);
        }
        for n in (x as u8..250).step_by(100) {
            mix(&mut log, n as i64);
        }
        for n in (0..=u64::MAX).step_by(usize::MAX - x as usize) {
            mix(&mut log, n as i64);
        }
        for n in (i64::MIN..=i64::MAX).rev().take(2) {
            mix(&mut log, n);
        }
        log
    }

    fn steps_and_reversals_combine(x) {
        let (end, step) = (x as i32 / 3 - 4, x as usize % 3 + 1);
        digest((-2..end).step_by(step).map(|n| n as i64))
            ^ digest((-2..end).step_by(step).rev().map(|n| n as i64)) << 1
            ^ digest((-2..=end).rev().step_by(step).skip(step).map(|n| n as i64)) << 2
            ^ digest((end as i64..20).step_by(4)) << 3
            ^ digest((end as i64..=9).step_by(2)) << 4
    }

    fn open_ranges_run_until_a_break(x) {
        for root in 0u32.. {
            if root * root >= x {
                return root as i64;
            }
        }
        -1
    }

    fn slices_are_walked_and_written(x) {
        let (mut values, weights, mut log) = ([3, 1, 4, 1, 5, 9], [2, 7, 1, 8], 0);
        for value in &mut values[x as usize % 6..] {
            *value += x;
        }
        for (index, (value, weight)) in values.iter_mut().zip(&weights).enumerate().rev() {
            *value *= weight + index as u32;
        }
        for (index, value) in values.iter().copied().enumerate().skip(x as usize % 8).take(3) {
            mix(&mut log, index as i64 * value as i64);
        }
        values.iter_mut().for_each(|value| *value += 1);
        mix(&mut log, values.iter().sum::<u32>() as i64);
        for [a, b] in [[x, 1], [2, x]].into_iter().rev() {
            mix(&mut log, (a * 3 + b) as i64);
        }
        log
    }

    fn iterators_are_folded(x) {
        let values = [x, 3, 20, 8];
        let part = &values[..x as usize % 5];
        let empty: f32 = part[..0].iter().map(|&n| n as f32).sum();
        part.iter().sum::<u32>() as i64
            + (1..=x as i64 % 6).product::<i64>() * 1000
            + part.iter().fold(1, |most, &n| n.max(most)) as i64 * 7
            + part.iter().any(|&n| n > 19) as i64 * 100_000
            + part.iter().all(|n| (3..30).contains(n)) as i64 * 200_000
            + (1.0 / empty < 0.0) as i64
            + (5..=x).contains(&40) as i64
    }

    fn iterators_are_filtered_and_searched(x) {
        let (values, mut log) = ([x % 9, 3, 8, x % 4, 3, 7], 0);
        let part = &values[..x as usize % 7];
        let is_odd = |n: &u32| n % 2 == 1;
        let mut odd_sum = 0;
        for n in part.iter().cloned().filter(is_odd).map(|n| n * 3).filter(|&n| n != 21) {
            odd_sum += n;
        }
        mix(&mut log, odd_sum as i64);
        mix(&mut log, part.iter().filter(|&&n| n > 3).count() as i64);
        mix(&mut log, part.iter().min().map_or(-1, |&n| n as i64));
        mix(&mut log, part.iter().map(|&n| -(n as i64)).max().unwrap_or(1));
        mix(&mut log, part.iter().zip(0..9).max().map_or(-1, |(_, index)| index));
        mix(&mut log, part.iter().filter(|n| is_odd(n)).position(|&n| n == 7).map_or(-1, |n| n as i64));
        mix(&mut log, (0..x).rev().find(|n| n % 7 == 3).map_or(-1, |n| n as i64));
        mix(&mut log, part.iter().map(|&n| n as i64).reduce(|a, b| a * 3 - b).unwrap_or(5));
        log
    }

    fn equal_extremes_are_chosen_as_in_std(x) {
        let (mut low, mut high) = ([2, x % 3, 1, x % 3], [x % 3, 1, x % 3, 0]);
        *low.iter_mut().min().unwrap() += 5;
        *high.iter_mut().max().unwrap() += 5;
        digest(low.iter().zip(&high).map(|(a, b)| (a * 10 + b) as i64))
    }

    fn slices_are_cut_into_pieces(x) {
        let (mut values, size, mut log) = ([3, 1, 4, 1, 5, 9, 2], x as usize / 8 + 1, 0);
        let part = &mut values[..x as usize % 8];
        for (index, chunk) in part.chunks_mut(size).enumerate() {
            chunk[chunk.len() - 1] += index as i64 * 10 + 10;
        }
        part.chunks_exact_mut(size).for_each(|chunk| chunk.reverse());
        for chunk in part.chunks(size).rev() {
            mix(&mut log, digest(chunk.iter().copied()));
        }
        for (chunk, window) in part.chunks_exact(size).zip(part.windows(size).skip(1)) {
            mix(&mut log, chunk[0] * window[size - 1]);
        }
        mix(&mut log, part.windows(size).count() as i64);
        mix(&mut log, part.windows(2).filter(|pair| pair[0] < pair[1]).count() as i64);
        mix(&mut log, part.chunks(usize::MAX).count() as i64);
        log
    }

    fn functions_stand_for_closures(x) {
        let most = [x as f32, 20.5].iter().copied().fold(0.0, f32::max);
        let [a, b] = [x, 3].map(square);
        let digits = b"0123456789abcdef";
        let total: i64 = digits[x as usize % 16..].iter().copied().map(i64::from).sum();
        most as i64 + (a * 100 + b) as i64 + total * 1_000_000
    }
}

cases![
    ranges_may_be_empty_or_reversed,
    ranges_end_at_the_limits_of_their_type,
    steps_and_reversals_combine,
    open_ranges_run_until_a_break,
    slices_are_walked_and_written,
    iterators_are_folded,
    iterators_are_filtered_and_searched,
    equal_extremes_are_chosen_as_in_std,
    slices_are_cut_into_pieces,
    functions_stand_for_closures,
];
