//! The cube root and the hypotenuse.

use super::format::{BIAS, DIGITS, ONE_BITS, WIDTH, two_to};
use super::{Bits, Real};
use crate::func;

const TOP_WORD_SHIFT: u32 = WIDTH - 32;
/// A float's bits are roughly its logarithm, so this less a third of them is roughly `1 / ∛x`. The
/// fraction centres the error, at under 3.5%.
const INVERSE_CBRT_BITS: u32 = {
    let unit = (1u32 << (DIGITS as u32 - 1 - TOP_WORD_SHIFT)) as f64;
    ((ONE_BITS >> TOP_WORD_SHIFT) as f64 * 4.0 / 3.0 - 0.0662 * unit) as u32
};
/// Below this, the residual of a cube root would underflow.
const CBRT_TINY: Real = two_to(2 * DIGITS - BIAS);
const CBRT_SCALE: Real = two_to(3 * DIGITS);
const CBRT_UNSCALE: Real = two_to(-DIGITS);

/// Between these, squares neither overflow nor lose digits that matter.
const HYPOT_LEAST: Real = two_to(DIGITS - BIAS / 2);
const HYPOT_GREATEST: Real = two_to(BIAS / 2 - 1);
const HYPOT_UP: Real = two_to(BIAS / 2 + DIGITS);
const HYPOT_DOWN: Real = two_to(-BIAS / 2 - DIGITS);

/// Quadruples the correct digits of `r ≈ 1 / ∛a`, by the series of `(1 - h)^(-1/3)`.
#[func]
fn refine_inverse_cbrt(a: Real, r: Real) -> Real {
    let h = (a * r).mul_add(-(r * r), 1.0);
    (r * h).mul_add(h.mul_add(14.0 / 81.0, 2.0 / 9.0).mul_add(h, 1.0 / 3.0), r)
}

#[func]
pub fn cbrt(x: Real) -> Real {
    let (scale, unscale) =
        if x.abs() < CBRT_TINY { (CBRT_SCALE, CBRT_UNSCALE) } else { (1.0, 1.0) };
    let a = x.abs() * scale;
    let guess = INVERSE_CBRT_BITS - (a.to_bits() >> TOP_WORD_SHIFT) as u32 / 3;
    let mut r = refine_inverse_cbrt(a, Real::from_bits((guess as Bits) << TOP_WORD_SHIFT));
    if WIDTH > 32 {
        r = refine_inverse_cbrt(a, r);
    }
    // One Newton step on the root itself doubles the digits again.
    let root = a * r * r;
    let square = root * root;
    let residual = root.mul_add(-root, square).mul_add(root, square.mul_add(-root, a));
    let result = (residual.mul_add(r * r * (1.0 / 3.0), root) * unscale).copysign(x);
    if (a > 0.0) & (a < Real::INFINITY) { result } else { x }
}

#[func]
pub fn hypot(x: Real, y: Real) -> Real {
    let (a, b) = (x.abs(), y.abs());
    let (small, large) = if a < b { (a, b) } else { (b, a) };
    let unless_huge = if large < HYPOT_LEAST { (HYPOT_UP, HYPOT_DOWN) } else { (1.0, 1.0) };
    let (scale, unscale) =
        if large > HYPOT_GREATEST { (HYPOT_DOWN, HYPOT_UP) } else { unless_huge };
    let (small, large) = (small * scale, large * scale);
    let result = large.mul_add(large, small * small).sqrt() * unscale;
    // An infinite side wins even over a NaN.
    if (a == Real::INFINITY) | (b == Real::INFINITY) { Real::INFINITY } else { result }
}
