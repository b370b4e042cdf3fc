//! `f16` against exact arithmetic. The conformance suite covers its conversions.

use isokern_lang::{Float, Number, f16, math};

/// Any product of two halves, or a half, as a whole number of 2⁻⁴⁸.
fn exact(value: f64) -> i128 {
    (value * (1u64 << 48) as f64) as i128
}

fn finite_halves() -> impl Iterator<Item = f16> + Clone {
    (0..=u16::MAX).map(f16::from_bits).filter(|half| half.is_finite())
}

#[test]
fn mul_add_rounds_once() {
    let (mut tried, mut would_round_twice) = (0, 0);
    for a in finite_halves().step_by(97) {
        for b in [1.5, -1.25, 3.0, 0.625].map(f16::from_f32) {
            for c in [1, 0x8001, 0x0400, 0x3c01, 0xd555].map(f16::from_bits) {
                let got = a.mul_add(b, c);
                if got.abs() >= f16::MAX {
                    continue;
                }
                let sum = exact(a.to_f64() * b.to_f64()) + exact(c.to_f64());
                let miss = |half: f16| ((exact(half.to_f64()) - sum).abs(), half.to_bits() & 1);
                assert!(miss(got) < miss(got.next_up()).min(miss(got.next_down())), "{a} {b} {c}");
                tried += 1;
                let twice = f16::from_f32(a.to_f32().mul_add(b.to_f32(), c.to_f32()));
                would_round_twice += u32::from(twice != got);
            }
        }
    }
    assert!(tried > 10_000 && would_round_twice > 100, "{tried} {would_round_twice}");
}

#[test]
fn exact_methods_agree_with_f64() {
    let three = f16::from_f32(3.0);
    for a in finite_halves() {
        let wide = a.to_f64();
        for (got, expected) in [
            (a.round(), wide.round()),
            (a.fract(), wide.fract()),
            (a.abs().sqrt(), wide.abs().sqrt()),
            (a / three, wide / 3.0),
            (a % three, wide % 3.0),
            (a.midpoint(three), wide.midpoint(3.0)),
        ] {
            assert_eq!(got.to_bits(), f16::from_f64(expected).to_bits(), "for {a}");
        }
    }
}

#[test]
fn maths_is_within_a_step_of_the_nearest_half() {
    for a in finite_halves().step_by(7) {
        let wide = a.to_f64();
        for (got, expected) in [(math::exp(a), wide.exp()), (math::sin(a), wide.sin())] {
            assert!(got.to_bits().abs_diff(f16::from_f64(expected).to_bits()) <= 1, "for {a}");
        }
    }
}

#[test]
fn constants_and_extremes() {
    let constants = [f16::ONE, f16::MAX, f16::MIN, f16::EPSILON, f16::MIN_POSITIVE, f16::PI];
    assert_eq!(constants.map(f16::to_bits), [0x3c00, 0x7bff, 0xfbff, 0x1400, 0x0400, 0x4248]);
    let extremes = [1e300, -1e300, 1e-300, -1e-300, f64::INFINITY];
    assert_eq!(extremes.map(|x| f16::from_f64(x).to_bits()), [0x7c00, 0xfc00, 0, 0x8000, 0x7c00]);
    assert!(f16::from_f64(f64::NAN).is_nan());
    assert_eq!(format!("{:.2} {:?}", f16::PI, f16::ONE), "3.14 1.0");
}
