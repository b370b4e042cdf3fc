//! Branches, loops, exits and patterns.

use super::mix;
use super::prelude::*;

#[derive(Clone, Copy, PartialEq, Value)]
enum Phase {
    None,
    Solid = -3,
    Gas = 70_000,
}

#[derive(Clone, Copy, Value)]
struct Span {
    start: u32,
    end: u32,
}

const LIMIT: u32 = 40;

#[func]
fn phase(x: u32) -> Phase {
    [Phase::None, Phase::Solid, Phase::Gas][x as usize % 3]
}

#[func]
fn half(x: u32) -> Option<u32> {
    if x & 1 == 0 { Some(x / 2) } else { None }
}

#[func]
fn eighth(x: u32) -> Option<u32> {
    half(half(half(x)?)?)
}

#[func]
fn logged(log: &mut i64, value: bool) -> bool {
    mix(log, value as i64);
    value
}

agreeing! {
    fn branches_yield_structs(x) {
        let span = if x < 10 {
            Span { start: x, end: 10 }
        } else if x < 30 {
            Span { end: x, start: 3 }
        } else {
            return -1;
        };
        (span.end * 100 + span.start) as i64
    }

    fn labelled_exits_leave_several_loops(x) {
        let mut log = 0;
        'rows: for row in 0..8 {
            let mut column = 0;
            while column < 8 {
                column += 1;
                if (row + column) % 5 == x % 5 {
                    continue;
                }
                if row * column > x {
                    continue 'rows;
                }
                if row + column == x / 4 {
                    break 'rows;
                }
                mix(&mut log, (row * 8 + column) as i64);
            }
            mix(&mut log, -1);
        }
        log
    }

    fn loops_and_blocks_break_with_values(x) {
        let (mut n, mut steps) = (x + 1, 0);
        let (count, last) = loop {
            if n == 1 || steps == 20 {
                break (steps, n);
            }
            n = if n & 1 == 0 { n / 2 } else { 3 * n + 1 };
            steps += 1;
        };
        let bonus = 'found: {
            for divisor in 2..x {
                if x / divisor * divisor == x {
                    break 'found divisor;
                }
            }
            0
        };
        (count * 1_000_000 + last * 100 + bonus) as i64
    }

    fn a_loop_can_end_only_by_returning(x) {
        let mut n = x;
        loop {
            if n > 100 {
                return n as i64;
            }
            n = n * 2 + 1;
        }
    }

    fn matches_take_the_first_arm_that_fits(x) {
        match x as i32 - 5 {
            -5 | -3 => 1,
            ..0 => 2,
            0 => 3,
            n @ 1..=9 if n & 1 == 0 => n as i64 * 10,
            1..10 => 5,
            n if n as u32 == LIMIT => 6,
            50.. => return 7,
            _ => 8,
        }
    }

    fn patterns_take_values_apart(x) {
        let span = Span { start: x % 4, end: x };
        let first = match (phase(x), half(x), span) {
            (Phase::None, None, _) => 1,
            (Phase::Solid, Some(0..=5), Span { start: 0, end }) => end as i64,
            (_, Some(n), Span { end: LIMIT, .. }) | (Phase::Gas, _, Span { start: n, .. }) => {
                100 + n as i64
            }
            (.., Span { ref start, .. }) => -(*start as i64),
        };
        let [head, middle @ .., tail] = [x, x + 1, x + 2, x + 3];
        first * 1000 + (head + middle[1] * tail) as i64 + phase(x) as i64
    }

    fn a_guard_is_tried_with_each_alternative(x) {
        let mut log = 0;
        let chosen = match (half(x), half(x / 3)) {
            (Some(n), _) | (_, Some(n)) if logged(&mut log, n < 9) => n,
            _ => 100,
        };
        log ^ chosen as i64
    }

    fn slice_patterns_test_the_length(x) {
        let values = [x, 7, 8, 9];
        match &values[..x as usize % 5] {
            [] => -1,
            [only] => *only as i64,
            [first, 7] => *first as i64 + 100,
            [_, rest @ .., last] => rest.len() as i64 * 1000 + (rest[0] + last) as i64,
        }
    }

    fn options_are_tested_and_unwrapped(x) {
        let (mut n, mut log) = (x + 1, 0);
        while let Some(smaller) = half(n) {
            mix(&mut log, smaller as i64);
            n = smaller;
        }
        if let Some(a) = half(x) && a > 4 && let Some(b) = half(a) {
            mix(&mut log, (a * b) as i64);
        } else {
            mix(&mut log, matches!(eighth(x + 3), Some(1 | 2)) as i64);
        }
        let Some(small) = eighth(x) else { return log };
        log ^ small as i64
    }

    fn patterns_borrow_through_references(x) {
        let mut state = (half(x), [x, 2]);
        if let (Some(n), [_, last]) = &mut state {
            *n += *last;
            *last = 50;
        }
        let (_, [ref mut first, _]) = state;
        *first += 1;
        (state.0.unwrap_or(9) * 10_000 + state.1[0] * 100 + state.1[1]) as i64
    }

    fn logic_stops_at_the_first_decisive_side(x) {
        let mut log = 0;
        let answer = logged(&mut log, x & 1 == 0) && logged(&mut log, x > 20)
            || !logged(&mut log, x < 50) && logged(&mut log, x & 2 == 0);
        log * 2 + answer as i64
    }

    #[expect(clippy::needless_late_init, reason = "that is what is tested")]
    fn variables_shadow_and_are_assigned_late(x) {
        let x = x as i64;
        let late;
        if x > 9 {
            let x = x * 2;
            late = (x, 1.5f32);
        } else {
            late = (-x, 2.5);
        }
        let (mut a, mut b) = (x, late.0);
        (a, b) = (b + 1, a);
        [b, _] = [a - b, a];
        a * 1000 + b + late.1 as i64
    }
}

cases![
    branches_yield_structs,
    labelled_exits_leave_several_loops,
    loops_and_blocks_break_with_values,
    a_loop_can_end_only_by_returning,
    matches_take_the_first_arm_that_fits,
    patterns_take_values_apart,
    a_guard_is_tried_with_each_alternative,
    slice_patterns_test_the_length,
    options_are_tested_and_unwrapped,
    patterns_borrow_through_references,
    logic_stops_at_the_first_decisive_side,
    variables_shadow_and_are_assigned_late,
];
