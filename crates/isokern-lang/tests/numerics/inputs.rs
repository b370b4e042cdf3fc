//! Where the functions are tried: landmarks with their neighbours, and seeded random numbers.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, LN_2, PI, SQRT_2};

use crate::format::Format;

pub struct Random(u64);

impl Random {
    pub fn new() -> Self {
        Self(1)
    }

    /// SplitMix64.
    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// Evenly spread between `-limit` and `limit`.
    fn within(&mut self, limit: f64) -> f64 {
        self.bits() as i64 as f64 / i64::MAX as f64 * limit
    }

    /// Of either sign, with an exponent evenly spread up to `limit` from zero.
    fn scaled(&mut self, limit: f64) -> f64 {
        self.within(limit).exp2().copysign(self.within(1.0))
    }

    pub fn number<F: Format>(&mut self) -> F {
        let overflow = f64::from(F::EXPONENTS.1 + F::DIGITS) * LN_2;
        match self.bits() % 8 {
            0 => F::narrow(0.0).step(self.bits() as i64),
            1 | 2 => F::narrow(self.within(1.0)),
            3 => F::narrow(self.within(6.0)),
            4 => F::narrow(self.within(overflow)),
            5 => F::narrow(self.scaled(34.0)),
            6 => F::narrow(1.0 + self.scaled(26.0) / f64::from(1 << 26)),
            // Near a multiple of π/2, a range reduction cancels nearly everything.
            _ => F::narrow(self.scaled(40.0).round() * FRAC_PI_2),
        }
    }

    /// Operands that are unrelated or of like size.
    pub fn pair<F: Format>(&mut self) -> (F, F) {
        let x = self.number::<F>();
        match self.bits() % 2 {
            0 => (x, self.number()),
            _ => (x, F::narrow(x.widen() * self.scaled(4.0))),
        }
    }

    /// A base and an exponent, mostly with a power that is in range.
    pub fn power<F: Format>(&mut self) -> (F, F) {
        let base = self.number::<F>().widen();
        let exponent = self.within(f64::from(F::EXPONENTS.1 + F::DIGITS)) / base.abs().log2();
        let (base, exponent) = match self.bits() % 4 {
            0 => (base, self.within(40.0).round()),
            1 => (base, exponent.round()),
            _ => (base.abs(), exponent),
        };
        (F::narrow(base), F::narrow(exponent))
    }
}

/// Special values, and the places where a function changes its method or leaves the range.
pub fn landmarks<F: Format>() -> Vec<F> {
    let (least, greatest) = F::EXPONENTS;
    let mut values = vec![0.0, f64::INFINITY, 1.5, 3.0, 4.0, 6.0, 10.0, 27.0, 31.0, 32.0, 1e22];
    values.extend([FRAC_1_SQRT_2, SQRT_2, FRAC_PI_4, FRAC_PI_2, PI, LN_2 / 2.0]);
    // The `f32` and the `f64` that are closest to a multiple of π/2.
    values.extend([16367173.0 * 2f64.powi(72), 6381956970095103.0 * 2f64.powi(797)]);
    let digits = F::DIGITS;
    for exponent in [least, least / 2, -digits, -1, 0, 1, digits / 2, 17, 30, digits, greatest] {
        values.push(f64::from(exponent).exp2());
    }
    for limit in [least - digits, least - digits + 1, least, digits, greatest + 1, greatest + 2] {
        values.extend([f64::from(limit), f64::from(limit) * LN_2]);
    }
    let signed = values.into_iter().flat_map(|value| [F::narrow(value), F::narrow(-value)]);
    signed.flat_map(|value| [value.step(-1), value, value.step(1)]).collect()
}
