//! Roots of unity. The host computes them all, so no result depends on a driver's sine.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_4};

use isokern_lang::{Complex, Float, Number};

/// π/4 less its nearest `f64`.
const REST_OF_PI_4: f64 = 3.061616997868383e-17;

/// `exp(-2πi k / n)`, within an `f64`'s last place.
pub(crate) fn exact_root(k: usize, n: usize) -> Complex<f64> {
    let eighths = 8 * (k % n) as u128;
    let (octant, within) = ((eighths / n as u128) as u8, (eighths % n as u128) as usize);
    // The angle is measured from the nearer axis, and is kept as a sum of two floats.
    let (above, below) = (if octant % 2 == 0 { within } else { n - within } as f64, n as f64);
    let share = above / below;
    let angle = share * FRAC_PI_4;
    let lost = share.mul_add(FRAC_PI_4, -angle)
        + share * REST_OF_PI_4
        + share.mul_add(-below, above) / below * FRAC_PI_4;
    let (sin, cos) = angle.sin_cos();
    // A diagonal belongs to two octants, which must agree on it.
    let (sin, cos) = match share == 1.0 {
        true => (FRAC_1_SQRT_2, FRAC_1_SQRT_2),
        false => (sin + lost * cos, cos - lost * sin),
    };
    let (x, y) = if matches!(octant, 1 | 2 | 5 | 6) { (sin, cos) } else { (cos, sin) };
    Complex::new(if (2..6).contains(&octant) { -x } else { x }, if octant < 4 { -y } else { y })
}

pub(crate) fn rounded<T: Float>(z: Complex<f64>) -> Complex<T> {
    Complex::new(z.re.cast(), z.im.cast())
}

pub(crate) fn root<T: Float>(k: usize, n: usize) -> Complex<T> {
    rounded(exact_root(k, n))
}

/// `root(k, n) - 1`. Multiplying by one plus this loses less than multiplying by the root.
pub(crate) fn root_less_one<T: Float>(k: usize, n: usize) -> Complex<T> {
    let half_sine = exact_root(k, 2 * n).im;
    rounded(Complex::new(-2.0 * half_sine * half_sine, exact_root(k, n).im))
}

#[test]
fn roots_have_every_symmetry_and_the_known_values() {
    let is_next_to =
        |found: f64, wanted: f64| (wanted.next_down()..=wanted.next_up()).contains(&found);
    let is_near = |z: Complex<f64>, re, im| is_next_to(z.re, re) && is_next_to(z.im, im);
    let half = 0.5f64.sqrt();
    let eighths = [(1.0, 0.0), (half, -half), (0.0, -1.0), (-half, -half), (-1.0, 0.0)];
    for (k, (re, im)) in eighths.into_iter().enumerate() {
        assert!(is_near(exact_root(k << 40, 8 << 40), re, im));
    }
    assert!(is_near(exact_root(1, 12), 0.75f64.sqrt(), -0.5));
    for n in [3, 7, 1009, 2520] {
        for k in 1..n {
            assert_eq!(exact_root(k, n), exact_root(n - k, n).conj());
            let plain = Complex::cis(-std::f64::consts::TAU * k as f64 / n as f64);
            assert!((exact_root(k, n) - plain).norm() < 2e-15);
            assert!((root_less_one::<f64>(k, n) + 1.0 - plain).norm() < 2e-15);
        }
    }
}
