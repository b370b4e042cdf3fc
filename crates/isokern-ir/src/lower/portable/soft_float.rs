//! Correctly rounded division, square root and fused multiply-add, in 64-bit integers.

use crate::code::V;
use crate::{Binary, Type, Unary};

#[derive(Clone, Copy)]
pub(super) struct Format {
    ty: Type,
    /// The bits after the point.
    pub fraction: u64,
    pub bias: u64,
}

/// A float's parts, each an `I64`. Unless it is zero or not finite, its size is
/// `mantissa * 2^(exponent - bias - fraction)`, with the mantissa's top bit at `fraction`.
struct Parts<'c> {
    sign: V<'c>,
    /// All the bits but the sign.
    size: V<'c>,
    exponent: V<'c>,
    mantissa: V<'c>,
}

impl Format {
    pub fn of(ty: Type) -> Self {
        let (fraction, bias) = if ty == Type::F32 { (23, 127) } else { (52, 1023) };
        Self { ty, fraction, bias }
    }

    /// Twice the least normal number.
    pub fn least_safe(self) -> f64 {
        2f64.powi(2 - self.bias as i32)
    }

    /// What is left of this when a product that is close to it is taken away is 0 or normal.
    pub fn least_with_residue(self) -> f64 {
        self.least_safe() * 2f64.powi(2 * self.fraction as i32 + 4)
    }

    fn infinity(self) -> u64 {
        (2 * self.bias + 1) << self.fraction
    }

    fn nan(self) -> u64 {
        self.infinity() | 1 << (self.fraction - 1)
    }

    fn unpack(self, x: V<'_>) -> Parts<'_> {
        let (bits, one) = (x.to(Type::I64), 1 << self.fraction);
        let size = bits & (self.ty.mask() >> 1);
        let exponent = (size >> self.fraction).binary(Binary::UMax, 1);
        let mantissa = size.unless(size.ge(one), size & (one - 1) | one);
        let zeros = mantissa.unary(Unary::LeadingZeros) - (63 - self.fraction);
        Parts { sign: bits ^ size, size, exponent: exponent - zeros, mantissa: mantissa << zeros }
    }

    /// Whether it is zero, infinite or a NaN.
    fn is_special<'c>(self, x: &Parts<'c>) -> V<'c> {
        (x.size - 1).ge(self.infinity() - 1)
    }

    /// The float nearest to `digits * 2^(exponent - bias - 62)`. The digits are below 2^63, and not
    /// zero. If they are inexact, their last bit is set and is below the one that rounds.
    fn round<'c>(self, sign: V<'c>, exponent: V<'c>, digits: V<'c>) -> V<'c> {
        let zeros = digits.unary(Unary::LeadingZeros) - 1;
        let (digits, exponent) = (digits << zeros, exponent - zeros);
        let stored = exponent.binary(Binary::SMax, 1);
        let dropped = stored - exponent + (62 - self.fraction);
        let (kept, rest) = (digits >> dropped, digits << -dropped);
        let rounded = kept + (rest | kept & 1).gt(1 << 63).to(Type::I64);
        // The mantissa's top bit, and a carry out of it, add to the exponent.
        let below = (stored.binary(Binary::UMin, 2 * self.bias + 1) - 1) << self.fraction;
        let size = (below + rounded).binary(Binary::UMin, self.infinity());
        (size.unless(dropped.gt(63), 0) | sign).to(self.ty)
    }
}

fn sticky(rest: V<'_>) -> V<'_> {
    rest.ne(0).to(Type::I64)
}

pub(super) fn divide<'c>(a: V<'c>, b: V<'c>) -> V<'c> {
    let (code, format) = (a.code, Format::of(a.ty()));
    let (a, b, infinity) = (format.unpack(a), format.unpack(b), format.infinity());
    let sign = a.sign ^ b.sign;
    let special = || {
        let is_nan = a.size.gt(infinity) | b.size.gt(infinity) | a.size.eq(b.size);
        let signed = sign.unless(a.size.gt(b.size), sign | infinity);
        signed.unless(is_nan, format.nan()).to(format.ty)
    };
    let long_division = || {
        let start = [a.mantissa, sign.like(0), a.exponent - b.exponent + (format.bias + 63)];
        let [rest, digits, exponent] = code.repeat(start, |[rest, digits, exponent]| {
            let fits = rest.ge(b.mantissa);
            let digits = digits << 1 | fits.to(Type::I64);
            let rest = rest.unless(fits, rest - b.mantissa) << 1;
            (digits.ge(4 << format.fraction), [rest, digits, exponent - 1])
        });
        format.round(sign, exponent, digits | sticky(rest))
    };
    (format.is_special(&a) | format.is_special(&b)).branch(special, long_division)
}

pub(super) fn root(value: V<'_>) -> V<'_> {
    let format = Format::of(value.ty());
    let x = format.unpack(value);
    let is_invalid = x.sign.ne(0) & x.size.ne(0) | x.size.gt(format.infinity());
    let special = || (x.sign | x.size).unless(is_invalid, format.nan()).to(format.ty);
    let digit_by_digit = || {
        let (power, zero) = (x.exponent - format.bias, x.size.like(0));
        let start = [x.mantissa << ((power & 1) + 2), zero, zero.like(4 << format.fraction)];
        let [rest, digits, _] = value.code.repeat(start, |[rest, digits, bit]| {
            let growth = (digits << 1) + bit;
            let fits = rest.ge(growth);
            let rest = rest.unless(fits, rest - growth) << 1;
            (bit.eq(1), [rest, digits.unless(fits, digits + bit), bit >> 1])
        });
        let exponent = power.binary(Binary::SShr, 1) + (format.bias + 60 - format.fraction);
        format.round(zero, exponent, digits | sticky(rest))
    };
    (format.is_special(&x) | is_invalid).branch(special, digit_by_digit)
}

/// A signed term of a sum: 128 bits of digits, whose high half `exponent` scales as for
/// [`Format::round`].
type Term<'c> = [V<'c>; 4];

pub(super) fn fma<'c>(a: V<'c>, b: V<'c>, c: V<'c>) -> V<'c> {
    let format = Format::of(a.ty());
    let [x, y, z] = [a, b, c].map(|float| format.unpack(float));
    let [left, right, addend] = [&x, &y, &z].map(|it| it.mantissa << (62 - format.fraction));
    let exponent = x.exponent + y.exponent - (format.bias - 2);
    let product = [x.sign ^ y.sign, exponent, left.binary(Binary::UMulHigh, right), left * right];
    let sum = add(format, product, [z.sign, z.exponent + 1, addend >> 1, addend.like(0)]);
    // Selects, since a branch round each of a polynomial's terms is slow to compile.
    sum.unless(format.is_special(&z), z.size.eq(0).select(a * b, c))
        .unless(format.is_special(&x) | format.is_special(&y), a * b + c)
}

fn add<'c>(format: Format, a: Term<'c>, b: Term<'c>) -> V<'c> {
    let swap = (a[1] - b[1]).is_negative();
    let [sign, exponent, high, low] = std::array::from_fn(|at| swap.select(b[at], a[at]));
    let lesser: Term<'c> = std::array::from_fn(|at| swap.select(a[at], b[at]));
    let distance = (exponent - lesser[1]).binary(Binary::UMin, 127);
    let aligned = shift_right([lesser[2], lesser[3]], distance);
    let [other_high, other_low] = negate_if(sign.ne(lesser[0]), aligned);
    let sum = low + other_low;
    let sum = [high + other_high + sum.lt(low).to(Type::I64), sum];
    let is_negative = sum[0].is_negative();
    let [high, low] = negate_if(is_negative, sum);

    // What cancels is exact, and ends in zeros, so one step of 62 bits brings it to the high half.
    let cancelled = high.eq(0);
    let (high, low) = (high.unless(cancelled, low >> 2), low.unless(cancelled, 0));
    let zeros = high.unary(Unary::LeadingZeros) - 1;
    let digits = high << zeros | low >> 1 >> !zeros | sticky(low << zeros);
    let exponent = exponent.unless(cancelled, exponent - 62) - zeros;
    format.round(sign.unless(is_negative, lesser[0]), exponent, digits).unless(high.eq(0), 0.0)
}

/// By less than 128. The last bit is set if any is lost. Shift counts are modulo 64.
fn shift_right<'c>([high, low]: [V<'c>; 2], count: V<'c>) -> [V<'c>; 2] {
    let is_far = count.ge(64);
    let lost = low.like(0).unless(is_far, low);
    let (high, low) = (high.unless(is_far, 0), low.unless(is_far, high));
    let shifted_out = |word: V<'c>| word << 1 << !count;
    [high >> count, low >> count | shifted_out(high) | sticky(lost | shifted_out(low))]
}

fn negate_if<'c>(condition: V<'c>, [high, low]: [V<'c>; 2]) -> [V<'c>; 2] {
    [high.unless(condition, -high - sticky(low)), low.unless(condition, -low)]
}
