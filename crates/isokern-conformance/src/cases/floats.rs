//! Float methods against `std`, and the maths functions against the host's `isokern::math`.

use isokern::math;

use super::prelude::*;
use crate::agree::float_pairs;
use crate::underflow::Underflow;

const RANDOM_PAIRS: usize = 1000;

macro_rules! methods {
    ($($case:ident: $t:ident,)*) => {$(
        fn $case(queue: &Queue) -> Result<()> {
            agree!(queue, float_pairs(RANDOM_PAIRS), |a, b: $t|
                a.abs(), a.copysign(b), a.signum(), a.sqrt(), a.recip(), a.mul_add(b, -(a * b)),
                a.floor(), a.ceil(), a.trunc(), a.round(), a.round_ties_even(), a.fract(),
                a + b, a - b, a / b, a % b, a.rem_euclid(b), a.div_euclid(b), a.midpoint(b),
                a.clamp(-$t::ONE, $t::PI), Float::min(a, b), Float::max(a, b),
                a.to_degrees(), a.to_radians(), a.next_up(), a.next_down(),
                a.is_nan(), a.is_finite(), a.is_infinite(), a.is_normal(), a.is_subnormal(),
                a.is_sign_positive(), a.is_sign_negative(), a.total_cmp(&b), a.partial_cmp(&b),
                (a < b, a <= b), (a > b, a >= b), (a == b, a != b),
                $t::from_bits(a.to_bits() ^ (b.to_bits() >> 1)),
            );
            Ok(())
        }
    )*};
}

methods! { methods_of_f16: f16, methods_of_f32: f32, methods_of_f64: f64, }

macro_rules! functions {
    ($($case:ident: $t:ident,)*) => {$(
        fn $case(queue: &Queue) -> Result<()> {
            functions! {
                @ queue, $t: exp exp2 exp_m1 ln log2 log10 ln_1p sin cos sin_cos tan asin acos atan
                sinh cosh tanh asinh acosh atanh cbrt
            }
            agree!(queue, float_pairs(RANDOM_PAIRS), |a, b: $t|
                a.atan2(b) => math::atan2(a, b),
                a.hypot(b) => math::hypot(a, b),
                a.powf(b) => math::powf(a, b),
                a.powi(b.cast::<i32>()) => math::powi(a, b.cast()),
                a.powi(-5) => math::powi(a, -5),
                a.log(b) => math::ln(a) / math::ln(b),
                math::erf(a) => math::erf(a),
            );
            Ok(())
        }
    )*};
    (@ $queue:ident, $t:ident: $($name:ident)*) => {
        agree!($queue, float_pairs(RANDOM_PAIRS), |_a, b: $t| $(b.$name() => math::$name(b)),*);
    };
}

functions! { maths_of_f16: f16, maths_of_f32: f32, maths_of_f64: f64, }

fn floats_have_bytes(queue: &Queue) -> Result<()> {
    agree!(
        queue,
        float_pairs(10),
        |a, b: f32| u32::from_be_bytes(a.to_le_bytes()),
        f64::from_be_bytes((b.to_bits() as u64).to_le_bytes()),
    );
    Ok(())
}

fn extremes_that_only_a_driver_foresees_are_rounded(queue: &Queue) -> Result<()> {
    #[kernel]
    fn round_stored<const BITS: u32>(cell: &mut [u32], rounded: &mut [[f32; 4]]) {
        let cell = cell.as_mut_ptr();
        // SAFETY: there is one item, and one cell.
        let x = unsafe {
            cell.write_volatile(BITS);
            *cell.cast::<f32>()
        };
        rounded[0] = [x.floor(), x.ceil(), x.trunc(), x.round_ties_even()];
    }

    fn round<const BITS: u32>(queue: &Queue) -> Result<()> {
        let (mut cell, mut rounded) = (queue.zeros(1)?, queue.zeros(1)?);
        round_stored::launch::<BITS>(queue, Grid::items(1), &mut cell, &mut rounded)?;
        let x = f32::from_bits(BITS);
        for found in queue.download(&rounded)?[0] {
            assert!(found == x || (found.is_nan() && x.is_nan()), "{x} became {found}");
        }
        Ok(())
    }
    round::<{ f32::MAX.to_bits() }>(queue)?;
    round::<{ f32::NEG_INFINITY.to_bits() }>(queue)?;
    round::<0x7fff_ffe9>(queue)
}

fn large_doubles_round_to_whole_numbers(queue: &Queue) -> Result<()> {
    #[kernel]
    fn round_all(rounded: &mut [[f64; 4]], values: &[f64]) {
        let x = values[global_id().x];
        rounded[global_id().x] = [x.floor(), x.ceil(), x.trunc(), x.round_ties_even()];
    }

    let values =
        Vec::from_iter((0..53).flat_map(|power| [2f64.powi(power) - 0.5, 0.75 - 2f64.powi(power)]));
    let mut rounded = queue.zeros(values.len())?;
    round_all::launch(queue, Grid::items(values.len()), &mut rounded, &queue.upload(&values)?)?;
    for (x, found) in values.iter().zip(queue.download(&rounded)?) {
        let expected = [x.floor(), x.ceil(), x.trunc(), x.round_ties_even()];
        assert_eq!(found.map(f64::to_bits), expected.map(f64::to_bits), "{x}");
    }
    Ok(())
}

fn a_nan_stays_one_when_it_is_narrowed(queue: &Queue) -> Result<()> {
    #[kernel]
    fn narrow(values: &mut [f32]) {
        let i = global_id().x;
        values[i] = -72.0 * (i as f64 - f64::from_bits(0xfff0_0000_0000_0001)) as f32;
    }

    let mut values = queue.zeros(3)?;
    narrow::launch(queue, Grid::items(3), &mut values)?;
    let found = queue.download(&values)?;
    assert!(found.iter().all(|value| value.is_nan()), "{found:?}");
    Ok(())
}

#[kernel]
fn round_near_ties(widened: &mut [f32], rounded: &mut [[f16; 6]]) {
    let i = global_id().x;
    let low = f16::from_bits(i as u16);
    widened[i] = low.to_f32();
    let tie = low.to_f32().midpoint(f16::from_bits(i as u16 + 1).to_f32().min(65536.0));
    let wide = tie as f64;
    rounded[i] = [
        f16::from_f32(tie.next_down()),
        f16::from_f32(tie),
        f16::from_f32(tie.next_up()),
        f16::from_f64(wide.next_down()),
        f16::from_f64(wide),
        -f16::from_f64(-wide.next_up()),
    ];
}

fn every_tie_between_halves_rounds_once_and_to_even(queue: &Queue) -> Result<()> {
    let finite = 0..f16::INFINITY.to_bits();
    let (mut widened, mut rounded) = (queue.zeros(finite.len())?, queue.zeros(finite.len())?);
    round_near_ties::launch(queue, Grid::items(finite.len()), &mut widened, &mut rounded)?;
    let value = |bits: u16| match (bits >> 10, bits & 1023) {
        (0, fraction) => f32::from(fraction) / (1 << 24) as f32,
        (exponent, fraction) => f32::from(1024 + fraction) * (1u32 << exponent) as f32 / 33554432.0,
    };
    assert_same(&queue.download(&widened)?, finite.clone().map(value));
    let found: Vec<_> = queue.download(&rounded)?.iter().map(|r| r.map(f16::to_bits)).collect();
    let expected = |low: u16| [low, low + low % 2, low + 1, low, low + low % 2, low + 1];
    assert_same(&found, finite.map(expected));
    Ok(())
}

fn halves_compare_and_show_as_other_floats_do(queue: &Queue) -> Result<()> {
    #[func]
    fn is_less<T: PartialOrd>(a: T, b: T) -> bool {
        a < b
    }

    #[kernel]
    fn insist(a: f16, b: f16, _marked: &mut [u32]) {
        assert!(is_less(a, b) && (a, b) != (b, a), "{a:.2} and {:?}", [b]);
    }

    let mut marked = queue.zeros(1)?;
    insist::launch(queue, Grid::items(1), -f16::PI, f16::ONE, &mut marked)?;
    queue.download(&marked)?;
    insist::launch(queue, Grid::items(1), f16::PI, f16::ONE, &mut marked)?;
    assert_eq!(fault_of(queue.download(&marked)).message(), "3.14 and [1.0]");
    Ok(())
}

#[func]
fn some_of_each<T: Float>(x: T) -> [T; 12] {
    let (near_one, small) = (T::ONE + x.fract(), x / 64.cast::<T>());
    [
        x.exp(),
        x.exp2(),
        small.exp_m1(),
        x.ln(),
        small.ln_1p(),
        near_one.powf(x),
        x.sin(),
        x.tan(),
        small.acos(),
        small.tanh(),
        x.asinh(),
        x.cbrt(),
    ]
}

#[kernel(fast_math)]
fn approximate<T: Float>(arguments: &[T], results: &mut [[T; 12]]) {
    results[global_id().x] = some_of_each(arguments[global_id().x]);
}

/// The functions round by adding and subtracting a constant, which regrouping would cancel.
fn fast_math_leaves_the_functions_nearly_right(queue: &Queue) -> Result<()> {
    fn check<T: Float>(queue: &Queue) -> Result<()> {
        let arguments: Vec<T> = (1..200).map(|i| (f64::from(i) * 0.173).cast()).collect();
        let (grid, mut results) = (Grid::items(arguments.len()), queue.zeros(arguments.len())?);
        approximate::launch::<T>(queue, grid, &queue.upload(&arguments)?, &mut results)?;
        for (x, found) in arguments.into_iter().zip(queue.download(&results)?) {
            let errors = Vector::new(found) / Vector::new(some_of_each(x)) - Vector::splat(T::ONE);
            let is_small = |error: &T| error.abs() < T::EPSILON * 64.cast();
            assert!(errors.to_array().iter().all(is_small), "at {x}, off by {errors:?}");
        }
        Ok(())
    }
    check::<f32>(queue)?;
    check::<f64>(queue)
}

fn fast_math_leaves_remainders_exact(queue: &Queue) -> Result<()> {
    #[kernel(fast_math)]
    fn remainders(pairs: &[[f32; 2]], results: &mut [f32]) {
        let [a, b] = pairs[global_id().x];
        results[global_id().x] = a % b;
    }
    let mut pairs = float_pairs::<f32>(RANDOM_PAIRS);
    if !has(queue, Capability::SubnormalsF32) {
        pairs.retain(|&[a, b]| (a, b).is_extreme().is_none());
    }
    let mut results = queue.zeros(pairs.len())?;
    remainders::launch(queue, Grid::items(pairs.len()), &queue.upload(&pairs)?, &mut results)?;
    assert_same_floats(&queue.download(&results)?, pairs.iter().map(|[a, b]| a % b));
    Ok(())
}

cases![
    fast_math_leaves_the_functions_nearly_right,
    fast_math_leaves_remainders_exact,
    halves_compare_and_show_as_other_floats_do,
    methods_of_f16,
    methods_of_f32,
    methods_of_f64,
    maths_of_f16,
    maths_of_f32,
    maths_of_f64,
    floats_have_bytes,
    extremes_that_only_a_driver_foresees_are_rounded,
    a_nan_stays_one_when_it_is_narrowed,
    large_doubles_round_to_whole_numbers,
    every_tie_between_halves_rounds_once_and_to_even,
];
