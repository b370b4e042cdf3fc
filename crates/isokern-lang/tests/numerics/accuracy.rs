//! Measures `isokern::math` on the host against MPFR. The conformance suite then holds every device
//! to the host's bits.

use std::thread;

use isokern_lang::math;

use crate::format::{Format, error};
use crate::inputs::{Random, landmarks};
use crate::mpfr::Reference;

const BOUND: f64 = 2.0;
const QUICK_SAMPLES: usize = 10_000;
const SOAK_SAMPLES: usize = 2_000_000;

type Operands<F> = Box<dyn Iterator<Item = (F, F)>>;

fn singles<F: Format>(samples: usize) -> Operands<F> {
    let mut random = Random::new();
    let values = landmarks().into_iter().chain((0..samples).map(move |_| random.number()));
    Box::new(values.map(|x| (x, x)))
}

fn landmark_pairs<F: Format>() -> impl Iterator<Item = (F, F)> {
    landmarks().into_iter().flat_map(|x| landmarks().into_iter().map(move |y| (x, y)))
}

fn pairs<F: Format>(samples: usize) -> Operands<F> {
    let mut random = Random::new();
    Box::new(landmark_pairs().chain((0..samples).map(move |_| random.pair())))
}

fn powers<F: Format>(samples: usize) -> Operands<F> {
    let mut random = Random::new();
    Box::new(landmark_pairs().chain((0..samples).map(move |_| random.power())))
}

/// Prints the largest error, and holds it to the bound.
fn judge<F: Format>(name: &str, errors: impl Iterator<Item = (f64, F, F)>) {
    let (worst, x, y) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are inputs");
    let (x, y) = (x.widen(), y.widen());
    println!("{name} {}: {worst:.3} ULP at {x:e}, {y:e}", F::NAME);
    assert!(worst <= BOUND, "{name} on {} errs by {worst} ULP at {x:e}, {y:e}", F::NAME);
}

/// A function of ours, and how to ask the reference for the same.
struct Subject<F> {
    name: &'static str,
    ours: fn(F, F) -> F,
    reference: Reference,
    /// The second operand as the function reads it.
    second: fn(f64) -> f64,
}

impl<F: Format> Subject<F> {
    fn measure(mut self, operands: Operands<F>) {
        let errors = operands.map(|(x, y)| {
            let expected = self.reference.evaluate(x.widen(), (self.second)(y.widen()));
            let distance = |got, unit| self.reference.distance(got, unit);
            (error((self.ours)(x, y), expected, distance), x, y)
        });
        judge(self.name, errors);
    }
}

/// Every `f32`, against the C library's `f64` function: its own error is 2⁻²⁹ of an `f32`'s ULP.
fn every_f32(name: &str, ours: impl Fn(f32) -> f32 + Sync, wide: impl Fn(f64) -> f64 + Sync) {
    let worst_of_sign = |sign: u32| {
        let mut worst = (0.0, 0.0, 0.0);
        for x in (0..=f32::INFINITY.to_bits()).map(|bits| f32::from_bits(bits | sign << 31)) {
            let expected = wide(x.into());
            let inverse = |unit: i32| f64::from_bits(((1023 - unit) as u64) << 52);
            let error =
                error(ours(x), expected, |got, unit| (got - expected).abs() * inverse(unit));
            if error > worst.0 {
                worst = (error, x, x);
            }
        }
        worst
    };
    let halves = thread::scope(|scope| {
        let negative = scope.spawn(|| worst_of_sign(1));
        [worst_of_sign(0), negative.join().unwrap()]
    });
    judge(name, halves.into_iter());
}

macro_rules! measured {
    ($name:ident, $ours:expr, $mpfr:ident / $arity:literal, $inputs:ident, $second:expr) => {
        fn measure<F: Format>(samples: usize) {
            // SAFETY: each use below names a function of `mpfr.h` with its arity.
            let reference = unsafe { Reference::new(stringify!($mpfr), $arity) };
            let name = stringify!($name);
            let subject = Subject::<F> { name, ours: $ours, reference, second: $second };
            subject.measure($inputs(samples));
        }

        #[test]
        fn sampled() {
            measure::<f32>(QUICK_SAMPLES);
            measure::<f64>(QUICK_SAMPLES);
        }

        #[test]
        #[ignore = "a soak: docs/maths.md has the command"]
        fn soak() {
            measure::<f32>(SOAK_SAMPLES);
            measure::<f64>(SOAK_SAMPLES);
        }
    };
}

macro_rules! unary {
    ($($name:ident: $c:ident),* $(,)?) => {$(
        mod $name {
            use super::*;

            measured!($name, |x, _| math::$name(x), $c / 1, singles, |y| y);

            #[test]
            #[ignore = "a soak: docs/maths.md has the command"]
            fn exhaustive() {
                unsafe extern "C" {
                    safe fn $c(x: f64) -> f64;
                }
                every_f32(stringify!($name), math::$name, |x| $c(x));
            }
        }
    )*};
}

macro_rules! binary {
    ($($name:ident: $ours:expr, $mpfr:ident, $inputs:ident, $second:expr;)*) => {$(
        mod $name {
            use super::*;

            measured!($name, $ours, $mpfr / 2, $inputs, $second);
        }
    )*};
}

unary! {
    exp: exp, exp2: exp2, exp_m1: expm1, ln: log, log2: log2, log10: log10, ln_1p: log1p,
    sin: sin, cos: cos, tan: tan, asin: asin, acos: acos, atan: atan,
    sinh: sinh, cosh: cosh, tanh: tanh, asinh: asinh, acosh: acosh, atanh: atanh,
    cbrt: cbrt, erf: erf,
}

binary! {
    atan2: math::atan2, atan2, pairs, |y| y;
    hypot: math::hypot, hypot, pairs, |y| y;
    powf: math::powf, pow, powers, |y| y;
    powi: |x, n| math::powi(x, n.widen() as i32), pow, powers, |n| (n as i32).into();
}

#[test]
fn results_that_people_compare_exactly_are_exact() {
    fn check<F: Format>() {
        let exact = |got: F, expected: f64| assert_eq!(got.widen(), expected, "on {}", F::NAME);
        let f = F::narrow;
        exact(math::exp(f(0.0)), 1.0);
        exact(math::cos(f(0.0)), 1.0);
        exact(math::cosh(f(0.0)), 1.0);
        exact(math::hypot(f(3.0), f(4.0)), 5.0);
        for n in F::EXPONENTS.0..=F::EXPONENTS.1 {
            let power = f64::from_bits(((1023 + n) as u64) << 52);
            exact(math::exp2(f(n.into())), power);
            exact(math::log2(f(power)), n.into());
            exact(math::powf(f(2.0), f(n.into())), power);
            exact(math::powi(f(2.0), n), power);
        }
        for n in 0..=10 {
            let power = 10u64.pow(n) as f64;
            exact(math::log10(f(power)), n.into());
            exact(math::powf(f(10.0), f(n.into())), power);
            exact(math::powi(f(10.0), n as i32), power);
        }
        for n in (1..=255).map(f64::from) {
            exact(math::cbrt(f(n * n * n)), n);
            exact(math::powf(f(n), f(1.0)), n);
            exact(math::powf(f(n), f(2.0)), n * n);
            exact(math::powf(f(n * n), f(0.5)), n);
        }
    }
    check::<f32>();
    check::<f64>();
}

#[test]
fn the_measure_sees_errors() {
    // SAFETY: `mpfr_sqrt` takes one number.
    let mut root = unsafe { Reference::new("sqrt", 1) };
    let mut error_of = |got: f64, x| error(got, root.evaluate(x, x), |a, b| root.distance(a, b));
    assert_eq!(error_of(3f64.step(3), 9.0), 3.0);
    assert!((0.4..0.5).contains(&error_of(2f64.sqrt(), 2.0)));
    assert_eq!(error_of(0.0, -0.0), f64::INFINITY);
    assert_eq!(error_of(1.0, -1.0), f64::INFINITY);
}
