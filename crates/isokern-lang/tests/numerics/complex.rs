//! Complex numbers against values known in closed form.

use std::f64::consts::{FRAC_PI_2, LN_2, PI};

use isokern_lang::Complex;

fn c(re: f64, im: f64) -> Complex<f64> {
    Complex::new(re, im)
}

#[test]
fn arithmetic() {
    assert_eq!(c(1.0, 2.0) * c(3.0, -4.0), c(11.0, 2.0));
    assert_eq!(c(10.0, 5.0) / c(2.0, -1.0), c(3.0, 4.0));
    assert_eq!(c(-5.0, 10.0) / c(1.0, 2.0), c(3.0, 4.0));
    assert_eq!(1.0 - c(3.0, 4.0) * 2.0 + 0.5, c(-4.5, -8.0));
    assert_eq!(2.0 / c(1.0, 1.0), c(1.0, -1.0));
    assert_eq!(
        [0, 1, 5, -2].map(|n| c(1.0, 1.0).powi(n)),
        [c(1.0, 0.0), c(1.0, 1.0), c(-4.0, -4.0), c(0.0, -0.5)]
    );
}

#[test]
fn large_and_small_parts_are_not_squared() {
    for scale in [2f64.powi(900), 2f64.powi(-900)] {
        assert_eq!((c(10.0, 5.0) * scale) / (c(2.0, -1.0) * scale), c(3.0, 4.0));
        assert_eq!((c(3.0, 4.0) * scale).norm(), 5.0 * scale);
        assert_eq!((c(3.0, 4.0) * scale).sqrt(), c(2.0, 1.0) * scale.sqrt());
    }
}

#[test]
fn functions_take_the_principal_branch() {
    assert_eq!(c(-3.0, -4.0).sqrt(), c(1.0, -2.0));
    assert_eq!([c(-4.0, 0.0).sqrt(), c(-4.0, -0.0).sqrt()], [c(0.0, 2.0), c(0.0, -2.0)]);
    assert_eq!(c(0.0, 0.0).sqrt(), Complex::ZERO);
    assert_eq!(c(-2.0, -0.0).ln(), c(LN_2, -PI));
    assert!((c(LN_2, FRAC_PI_2).exp() - c(0.0, 2.0)).norm() < 1e-15);
    assert_eq!(c(1000.0, 0.0).exp(), c(f64::INFINITY, 0.0));
}
