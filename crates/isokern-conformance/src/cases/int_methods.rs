//! `std`'s integer methods in kernels, against `std` itself.

use super::prelude::*;
use crate::agree::{all_pairs, scramble};

fn edge_pairs<T: Int>() -> Vec<[T; 2]> {
    let root = T::MAX.isqrt();
    let mut edges = vec![T::MIN, T::MIN + T::ONE, T::MAX, T::MAX - T::ONE, root, root + T::ONE];
    edges.extend([T::MAX >> 1, (T::MAX >> 1) + T::ONE, scramble(1).cast(), scramble(2).cast()]);
    edges.extend([0, 1, 2, 3, 7, 10, 99, 100, -1, -2, -7].map(Number::cast::<T>));
    edges.extend([T::BITS - 1, T::BITS, T::BITS + 1].map(Number::cast::<T>));
    all_pairs(&edges)
}

macro_rules! common {
    ($queue:ident, $t:ident) => {
        agree!(
            $queue,
            edge_pairs(),
            |a, b: $t| a.wrapping_add(b),
            a.wrapping_sub(b),
            a.wrapping_mul(b),
            a.wrapping_neg(),
            a.overflowing_add(b),
            a.overflowing_sub(b),
            a.overflowing_mul(b),
            a.overflowing_neg(),
            a.checked_add(b),
            a.checked_sub(b),
            a.checked_mul(b),
            a.checked_neg(),
            a.saturating_add(b),
            a.saturating_sub(b),
            a.saturating_mul(b),
            a.checked_div(b),
            a.checked_rem(b),
            a.checked_div_euclid(b),
            a.checked_rem_euclid(b),
            a.overflowing_div(b | 1),
            a.overflowing_rem(b | 1),
            a.saturating_div(b | 1),
            a.overflowing_div_euclid(b | 1),
            a.overflowing_rem_euclid(b | 1),
            a.wrapping_shl(b as u32),
            a.wrapping_shr(b as u32),
            a.checked_shl(b as u32),
            a.checked_shr(b as u32),
            a.unbounded_shl(b as u32),
            a.unbounded_shr(b as u32),
            a.rotate_left(b as u32),
            a.rotate_right(b as u32),
            a.wrapping_pow(b as u32),
            a.checked_pow(b as u32),
            a.saturating_pow(b as u32),
            a.checked_ilog(b),
            a.checked_ilog2(),
            a.checked_ilog10(),
            (a & $t::MAX).isqrt(),
            a.count_ones(),
            a.count_zeros(),
            a.leading_zeros(),
            a.trailing_zeros(),
            a.leading_ones(),
            a.trailing_ones(),
            a.reverse_bits(),
            a.swap_bytes(),
            a.abs_diff(b),
            a.midpoint(b),
            a.min(b),
            a.max(b),
            a.clamp(b.min(7), b.max(7)),
            a.to_be(),
            $t::from_be(a),
            a.to_le(),
            $t::from_le(a),
            a.to_le_bytes()[0],
            $t::from_le_bytes(a.to_be_bytes()),
            $t::from_be_bytes(a.to_ne_bytes()),
        )
    };
}

macro_rules! signed {
    ($($case:ident: $t:ident $unsigned:ident,)*) => {$(
        fn $case(queue: &Queue) -> Result<()> {
            common!(queue, $t);
            agree!(queue, edge_pairs(), |a, b: $t|
                a.wrapping_abs(), a.checked_abs(), a.saturating_abs(), a.unsigned_abs(),
                a.saturating_neg(), a.signum(), a.is_negative(), a.is_positive(),
                a.checked_isqrt(), a.cast_unsigned(),
                a.wrapping_add_unsigned(b as $unsigned), a.wrapping_sub_unsigned(b as $unsigned),
                a.checked_add_unsigned(b as $unsigned), a.checked_sub_unsigned(b as $unsigned),
                a.saturating_add_unsigned(b as $unsigned), a.saturating_sub_unsigned(b as $unsigned),
            );
            Ok(())
        }
    )*};
}

macro_rules! unsigned {
    ($($case:ident: $t:ident $signed:ident,)*) => {$(
        fn $case(queue: &Queue) -> Result<()> {
            common!(queue, $t);
            agree!(queue, edge_pairs(), |a, b: $t|
                a.is_power_of_two(), a.checked_next_power_of_two(), a.div_ceil(b.max(1)),
                a.checked_next_multiple_of(b), a.is_multiple_of(b), a.cast_signed(),
                a.wrapping_add_signed(b as $signed), a.wrapping_sub_signed(b as $signed),
                a.checked_add_signed(b as $signed), a.checked_sub_signed(b as $signed),
                a.saturating_add_signed(b as $signed), a.saturating_sub_signed(b as $signed),
                a.carrying_add(b, a < b), a.borrowing_sub(b, a <= b), a.carrying_mul(b, !a),
            );
            Ok(())
        }
    )*};
}

/// The methods that reach what each type supplies for itself. The rest are one generic source.
macro_rules! basic {
    ($($case:ident: $t:ident,)*) => {$(
        fn $case(queue: &Queue) -> Result<()> {
            agree!(queue, edge_pairs(), |a, b: $t|
                a.checked_add(b), a.saturating_sub(b), a.overflowing_mul(b), a.abs_diff(b),
                a.wrapping_shr(b as u32), a.rotate_left(b as u32), a.reverse_bits(),
                (a.count_ones(), a.leading_zeros()), a.trailing_zeros(),
                $t::from_le_bytes(a.to_be_bytes()),
            );
            Ok(())
        }
    )*};
}

signed! { of_i8: i8 u8, of_i64: i64 u64, }
unsigned! { of_u16: u16 i16, of_u32: u32 i32, }
basic! { of_u8: u8, of_i16: i16, of_i32: i32, of_u64: u64, of_isize: isize, of_usize: usize, }

fn overflow_wraps_as_in_a_release_build(queue: &Queue) -> Result<()> {
    agree!(queue, edge_pairs(), |a, b: i32|
        a.abs() => a.wrapping_abs(),
        a.pow(b as u32) => a.wrapping_pow(b as u32),
        (a as u32).next_power_of_two() => (a as u32).checked_next_power_of_two().unwrap_or(0),
        (a as u8).next_multiple_of(7) => u32::from(a as u8).next_multiple_of(7) as u8,
    );
    Ok(())
}

fn generic_code_casts_as_primitives_do(queue: &Queue) -> Result<()> {
    agree!(queue, edge_pairs(), |a, b: i64|
        a.cast::<u8>() => a as u8,
        (a as i8).cast::<u64>() => a as i8 as u64,
        (a as u16).cast::<i64>() => a as u16 as i64,
        (b as u64).cast::<f32>() => b as u64 as f32,
        (b as f64).cast::<i16>() => b as f64 as i16,
        (b as f32).cast::<usize>() => b as f32 as usize,
    );
    Ok(())
}

const FIRST_ARM: u32 = line!() + 5;

#[kernel]
fn misuse(which: u32, zero: i32, result: &mut [i32]) {
    result[0] = match which {
        0 => 1i32.rem_euclid(zero),
        1 => 1i32.wrapping_div(zero),
        2 => 1u32.div_ceil(zero as u32) as i32,
        3 => i32::MIN.div_euclid(zero - 1),
        4 => i32::MIN.rem_euclid(zero - 1),
        5 => zero.ilog2() as i32,
        6 => zero.ilog10() as i32,
        7 => 5i32.ilog(zero + 1) as i32,
        8 => (zero - 1).isqrt(),
        _ => 1f32.clamp(1.0, zero as f32) as i32,
    };
}

fn what_always_panics_faults_at_the_callers_line(queue: &Queue) -> Result<()> {
    use FaultKind::{Assertion, DivisionByZero, Overflow};
    let kinds = [[DivisionByZero; 3].as_slice(), &[Overflow; 2], &[Assertion; 5]].concat();
    for (which, kind) in (0..).zip(kinds) {
        let mut result = queue.zeros::<i32>(1)?;
        misuse::launch(queue, Grid::items(1), which, 0, &mut result)?;
        let fault = fault_of(queue.download(&result));
        assert_eq!((fault.kind(), fault.file(), fault.line()), (kind, file!(), FIRST_ARM + which));
    }
    Ok(())
}

cases![
    of_i8,
    of_i16,
    of_i32,
    of_i64,
    of_isize,
    of_u8,
    of_u16,
    of_u32,
    of_u64,
    of_usize,
    overflow_wraps_as_in_a_release_build,
    generic_code_casts_as_primitives_do,
    what_always_panics_faults_at_the_callers_line,
];
