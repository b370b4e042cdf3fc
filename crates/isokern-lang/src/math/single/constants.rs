//! Printed by `scripts/maths_constants.py`: change that, not this.

#![allow(clippy::approx_constant, clippy::excessive_precision)]

use crate::func;

// Each `_LOW` is what rounding took from the constant before it.
pub const LN_2: f32 = 0.6931472;
pub const LN_2_LOW: f32 = -1.9046542e-09;
pub const LOG2_E: f32 = 1.442695;
pub const LOG2_E_LOW: f32 = 1.925963e-08;
pub const LOG10_E: f32 = 0.4342945;
pub const LOG10_E_LOW: f32 = -1.010305e-08;
pub const LOG10_2: f32 = 0.30103;
pub const LOG10_2_LOW: f32 = -1.4320989e-08;
pub const TWO_THIRDS: f32 = 0.6666667;
pub const TWO_THIRDS_LOW: f32 = -1.9868216e-08;
pub const HALF_PI: f32 = 1.5707964;
pub const HALF_PI_LOW: f32 = -4.371139e-08;
pub const HALF_PI_LOWEST: f32 = -1.7151245e-15;
pub const TWO_OVER_PI: f32 = 0.63661975;
pub const ROOT_HALF: f32 = 0.70710677;
/// From here on, `erf` rounds to 1.
pub const ERF_LIMIT: f32 = 4.0;
/// 2/π in binary. The first word is the integer part.
pub const TWO_OVER_PI_WORDS: [u32; 8] = [
    0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab,
];

/// `(exp(x) - 1) / x`, on [-0.3467, 0.3467].
/// It adds at most 1.08 ULP to the result.
#[func]
pub fn exp_slope(x: f32) -> f32 {
    let p = x.mul_add(0.00826184, 0.04189937);
    let p = p.mul_add(x, 0.16668183);
    let p = p.mul_add(x, 0.49999136);
    p.mul_add(x, 0.99999946)
}

/// `(exp2(x) - 1) / x`, on [-0.5000, 0.5000].
/// It adds at most 0.04 ULP to the result.
#[func]
pub fn exp2_slope(x: f32) -> f32 {
    let p = x.mul_add(0.00015207207, 0.0013391478);
    let p = p.mul_add(x, 0.009618979);
    let p = p.mul_add(x, 0.055503584);
    let p = p.mul_add(x, 0.24022643);
    p.mul_add(x, 0.6931472)
}

/// `(exp(x) - 1 - x) / x²`, on [-0.3467, 0.3467].
/// It adds at most 0.23 ULP to the result.
#[func]
pub fn exp_tail(x: f32) -> f32 {
    let p = x.mul_add(0.0013864889, 0.008366537);
    let p = p.mul_add(x, 0.0416675);
    let p = p.mul_add(x, 0.16666543);
    p.mul_add(x, 0.49999997)
}

/// `(sinh(x) - x) / x³`, of `x²`, on [0.0000, 0.1202].
/// It adds at most 0.00 ULP to the result.
#[func]
pub fn sinh_tail(x: f32) -> f32 {
    let p = x.mul_add(0.00019959321, 0.008333191);
    p.mul_add(x, 0.16666667)
}

/// `(cosh(x) - 1) / x²`, of `x²`, on [0.0000, 0.1202].
/// It adds at most 0.00 ULP to the result.
#[func]
pub fn cosh_tail(x: f32) -> f32 {
    let p = x.mul_add(0.0013935762, 0.041666456);
    p.mul_add(x, 0.5)
}

/// `(ln(1 + x) - x) / x²`, on [-0.2929, 0.4142].
/// It adds at most 0.51 ULP to the result.
#[func]
pub fn ln_tail(x: f32) -> f32 {
    let p = x.mul_add(0.087412566, -0.1431158);
    let p = p.mul_add(x, 0.14917344);
    let p = p.mul_add(x, -0.1656982);
    let p = p.mul_add(x, 0.19962068);
    let p = p.mul_add(x, -0.2500179);
    let p = p.mul_add(x, 0.3333395);
    p.mul_add(x, -0.4999999)
}

/// `(ln((1 + x) / (1 - x)) - 2x - 2x³/3) / x⁵`, of `x²`, on [0.0000, 0.0294].
/// It adds at most 0.01 ULP to the result.
#[func]
pub fn ln_ratio_tail(x: f32) -> f32 {
    let p = x.mul_add(0.2341928, 0.285471);
    p.mul_add(x, 0.40000153)
}

/// `(sin(x) - x) / x³`, of `x²`, on [0.0000, 0.6263].
/// It adds at most 0.07 ULP to the result.
#[func]
pub fn sin_tail(x: f32) -> f32 {
    let p = x.mul_add(-0.0001950884, 0.008332111);
    p.mul_add(x, -0.16666654)
}

/// `(cos(x) - 1) / x²`, of `x²`, on [0.0000, 0.6263].
/// It adds at most 0.00 ULP to the result.
#[func]
pub fn cos_tail(x: f32) -> f32 {
    let p = x.mul_add(2.443075e-05, -0.0013887301);
    let p = p.mul_add(x, 0.041666646);
    p.mul_add(x, -0.5)
}

/// `(tan(x) - x) / x³`, of `x²`, on [0.0000, 0.6263].
/// It adds at most 0.02 ULP to the result.
#[func]
pub fn tan_tail(x: f32) -> f32 {
    let p = x.mul_add(0.004462856, -8.331418e-05);
    let p = p.mul_add(x, 0.010970034);
    let p = p.mul_add(x, 0.021231215);
    let p = p.mul_add(x, 0.054069642);
    let p = p.mul_add(x, 0.13332579);
    p.mul_add(x, 0.33333352)
}

/// `(asin(x) - x) / x³`, of `x²`, on [0.0000, 0.2500].
/// It adds at most 0.08 ULP to the result.
#[func]
pub fn asin_tail(x: f32) -> f32 {
    let p = x.mul_add(0.042156924, 0.02418554);
    let p = p.mul_add(x, 0.045469016);
    let p = p.mul_add(x, 0.0749531);
    p.mul_add(x, 0.16666752)
}

/// `(atan(x) - x) / x³`, of `x²`, on [0.0000, 1.0000].
/// It adds at most 0.04 ULP to the result.
#[func]
pub fn atan_tail(x: f32) -> f32 {
    let p = x.mul_add(-0.0017914498, 0.010904347);
    let p = p.mul_add(x, -0.031157497);
    let p = p.mul_add(x, 0.057935618);
    let p = p.mul_add(x, -0.0840205);
    let p = p.mul_add(x, 0.10951654);
    let p = p.mul_add(x, -0.14264126);
    let p = p.mul_add(x, 0.19998536);
    p.mul_add(x, -0.333333)
}

/// `erf(x) / x - 1`, of `x²`, on [0.0000, 1.0000].
/// It adds at most 0.02 ULP to the result.
#[func]
pub fn erf_near_zero(x: f32) -> f32 {
    let p = x.mul_add(7.846173e-05, -0.0008007889);
    let p = p.mul_add(x, 0.0051880744);
    let p = p.mul_add(x, -0.026853692);
    let p = p.mul_add(x, 0.11283583);
    let p = p.mul_add(x, -0.37612626);
    p.mul_add(x, 0.12837917)
}

/// `ln(erfc(x)) + x²`, of `x - 1`, on [0.0000, 3.0000].
/// It adds at most 0.03 ULP to the result.
#[func]
pub fn ln_scaled_erfc(x: f32) -> f32 {
    let p = x.mul_add(0.00018891826, -0.0018400542);
    let p = p.mul_add(x, 0.009911821);
    let p = p.mul_add(x, -0.041514866);
    let p = p.mul_add(x, 0.156886);
    let p = p.mul_add(x, -0.63896734);
    p.mul_add(x, -0.8496055)
}
