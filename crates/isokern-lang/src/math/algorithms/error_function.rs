//! The error function: a polynomial below 1, and from there `1 - exp(polynomial - x²)`.

use super::Real;
use super::constants::{ERF_LIMIT, erf_near_zero, ln_scaled_erfc};
use super::exponential::exp_unscaled;
use super::format::{at_most, scale_normal};
use crate::func;

#[func]
pub fn erf(x: Real) -> Real {
    let a = at_most(x.abs(), ERF_LIMIT);
    let near = erf_near_zero(a * a).mul_add(a, a);
    let (near_one, rounded) = exp_unscaled(a.mul_add(-a, ln_scaled_erfc(a - 1.0)));
    let far = near_one.mul_add(scale_normal(-1.0, rounded), 1.0);
    (if a < 1.0 { near } else { far }).copysign(x)
}
