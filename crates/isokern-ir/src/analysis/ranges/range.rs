//! Sets of integers, and what each operation does to them.

use crate::{Binary, Cast, Compare, Constant, Type, Unary};

/// Bounds on the bits of an integer or `Bool`, read both ways. They are inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub ty: Type,
    pub min: u64,
    pub max: u64,
    pub signed_min: i64,
    pub signed_max: i64,
    /// At least this many low bits are zero.
    pub trailing_zeros: u32,
}

/// Bounds on an exact result, before it wraps.
type Span = (i128, i128);

impl From<Constant> for Range {
    fn from(constant: Constant) -> Self {
        let (ty, bits, signed) = (constant.ty(), constant.bits(), constant.signed());
        let trailing_zeros = bits.trailing_zeros().min(ty.bits());
        Self { ty, min: bits, max: bits, signed_min: signed, signed_max: signed, trailing_zeros }
    }
}

impl Range {
    pub fn full(ty: Type) -> Self {
        let signed_max = (ty.mask() >> 1) as i64;
        Self { ty, min: 0, max: ty.mask(), signed_min: !signed_max, signed_max, trailing_zeros: 0 }
    }

    /// The integers from `low` to `high`, wrapped to the type.
    pub fn between(ty: Type, low: impl Into<i128>, high: impl Into<i128>) -> Self {
        let (low, high) = (low.into(), high.into());
        let mut range = Self::full(ty);
        if high.checked_sub(low).is_some_and(|width| (0..=ty.mask().into()).contains(&width)) {
            let (min, max) = (low as u64 & ty.mask(), high as u64 & ty.mask());
            if min <= max {
                (range.min, range.max) = (min, max);
            }
            if ty.signed(min) <= ty.signed(max) {
                (range.signed_min, range.signed_max) = (ty.signed(min), ty.signed(max));
            }
        }
        range
    }

    pub fn constant(self) -> Option<Constant> {
        (self.min == self.max).then(|| Constant::new(self.ty, self.min))
    }

    pub fn contains(self, bits: u64) -> bool {
        (self.min..=self.max).contains(&bits)
            && (self.signed_min..=self.signed_max).contains(&self.ty.signed(bits))
            && bits.trailing_zeros() >= self.trailing_zeros
    }

    /// Whether truncating to `ty` and extending with zeros gives the value back.
    pub fn fits_unsigned(self, ty: Type) -> bool {
        self.max <= ty.mask()
    }

    /// Whether truncating to `ty` and extending with the sign gives the value back.
    pub fn fits_signed(self, ty: Type) -> bool {
        let full = Self::full(ty);
        full.signed_min <= self.signed_min && self.signed_max <= full.signed_max
    }

    pub fn never_negative(self) -> bool {
        self.signed_min >= 0
    }

    /// The bounds, read with a sign or without.
    pub fn span(self, signed: bool) -> Span {
        if signed {
            (self.signed_min.into(), self.signed_max.into())
        } else {
            (self.min.into(), self.max.into())
        }
    }

    /// Holds what either holds.
    pub fn union(self, other: Self) -> Self {
        Self {
            ty: self.ty,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            signed_min: self.signed_min.min(other.signed_min),
            signed_max: self.signed_max.max(other.signed_max),
            trailing_zeros: self.trailing_zeros.min(other.trailing_zeros),
        }
    }

    /// Holds what both hold. If that is nothing the code cannot run, and any answer will do.
    pub fn intersect(self, other: Self) -> Self {
        let both = self.overlap(other);
        let both = both.overlap(Self::between(both.ty, both.min, both.max));
        both.overlap(Self::between(both.ty, both.signed_min, both.signed_max))
    }

    fn overlap(self, other: Self) -> Self {
        let trailing_zeros = self.trailing_zeros.max(other.trailing_zeros);
        let keep = u64::MAX.checked_shl(trailing_zeros).unwrap_or(0);
        let both = Self {
            ty: self.ty,
            min: self.min.max(other.min),
            max: self.max.min(other.max) & keep,
            signed_min: self.signed_min.max(other.signed_min),
            signed_max: self.signed_max.min(other.signed_max) & keep as i64,
            trailing_zeros,
        };
        if both.min <= both.max && both.signed_min <= both.signed_max { both } else { self }
    }

    pub(crate) fn aligned(self, trailing_zeros: u32) -> Self {
        let trailing_zeros = trailing_zeros.min(self.ty.bits());
        self.intersect(Self { trailing_zeros, ..Self::full(self.ty) })
    }

    /// What is left once `self op other` is known to hold, and what is left of `other`.
    pub(crate) fn given(self, op: Compare, other: Self) -> (Self, Self) {
        let within = |range: Self, low, high| range.intersect(Self::between(range.ty, low, high));
        let without = |range: Self, excluded: Self| {
            [false, true].into_iter().fold(range, |range, signed| {
                let ((low, high), point) = (range.span(signed), excluded.span(signed));
                let is = |end| i128::from(point == (end, end));
                within(range, low + is(low), high - is(high))
            })
        };
        match (op, order(op)) {
            (Compare::Eq, _) => (self.intersect(other), other.intersect(self)),
            (_, None) => (without(self, other), without(other, self)),
            (_, Some((signed, strict))) => {
                let (low, high, gap) =
                    (self.span(signed).0, other.span(signed).1, i128::from(strict));
                (within(self, low, high - gap), within(other, low + gap, high))
            }
        }
    }

    /// The result of an integer comparison, if it is the same for all members.
    pub fn compare(self, op: Compare, other: Self) -> Option<bool> {
        let Some((signed, strict)) = order(op) else {
            let excludes = |a: Self, b: Self| b.min == b.max && !a.contains(b.min);
            let apart = |signed| {
                let (a, b) = (self.span(signed), other.span(signed));
                a.1 < b.0 || b.1 < a.0
            };
            if apart(false) || apart(true) || excludes(self, other) || excludes(other, self) {
                return Some(op == Compare::Ne);
            }
            return self.constant().and(other.constant()).map(|_| op == Compare::Eq);
        };
        let (a, b, gap) = (self.span(signed), other.span(signed), i128::from(strict));
        if a.1 + gap <= b.0 { Some(true) } else { (a.0 + gap > b.1).then_some(false) }
    }

    pub fn unary(self, op: Unary) -> Self {
        match op {
            Unary::Not => Self::from(Constant::new(self.ty, u64::MAX)).binary(Binary::Sub, self),
            Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros => {
                Self::between(self.ty, 0, self.ty.bits())
            }
            _ => Self::full(self.ty),
        }
    }

    pub fn cast(self, op: Cast, to: Type) -> Self {
        let read = |signed| {
            let (low, high) = self.span(signed);
            Self::between(to, low, high).aligned(self.trailing_zeros)
        };
        match op {
            Cast::ZeroExtend => read(false),
            Cast::SignExtend => read(true),
            Cast::Truncate => read(false).intersect(read(true)),
            _ => Self::full(to),
        }
    }

    pub fn binary(self, op: Binary, other: Self) -> Self {
        let (a, b, ty) = (self, other, self.ty);
        let unsigned = |low: u64, high: u64| Self::between(ty, low, high);
        let signed = |low: i64, high: i64| Self::between(ty, low, high);
        let both_ways = |exact: fn(Span, Span) -> Option<Span>| {
            let read = |signed| match exact(a.span(signed), b.span(signed)) {
                Some((low, high)) => Self::between(ty, low, high),
                None => Self::full(ty),
            };
            read(false).intersect(read(true))
        };
        let fewer_zeros = a.trailing_zeros.min(b.trailing_zeros);
        let ones = || u64::MAX.checked_shr((a.max | b.max).leading_zeros()).unwrap_or(0);
        let counts = match b.max < ty.bits().into() {
            true => (b.min as u32, b.max as u32),
            false => (0, ty.bits() - 1),
        };
        let range = match op {
            Binary::Add => both_ways(|a, b| Some((a.0 + b.0, a.1 + b.1))),
            Binary::Sub => both_ways(|a, b| Some((a.0 - b.1, a.1 - b.0))),
            Binary::Mul => return both_ways(product).aligned(a.trailing_zeros + b.trailing_zeros),
            Binary::Shl => {
                let factor = unsigned(1 << counts.0, 1 << counts.1).aligned(counts.0);
                return a.binary(Binary::Mul, factor);
            }
            Binary::UShr => {
                let shifted = unsigned(a.min >> counts.1, a.max >> counts.0);
                return shifted.aligned(a.trailing_zeros.saturating_sub(counts.1));
            }
            Binary::SShr => {
                let low = (a.signed_min >> counts.0).min(a.signed_min >> counts.1);
                return signed(low, (a.signed_max >> counts.0).max(a.signed_max >> counts.1));
            }
            Binary::UMulHigh => {
                let high = (u128::from(a.max) * u128::from(b.max)) >> ty.bits();
                return unsigned(0, high as u64);
            }
            Binary::UDiv if b.min > 0 => return unsigned(a.min / b.max, a.max / b.min),
            Binary::UDiv => return unsigned(0, a.max),
            Binary::SDiv if b.signed_min > 0 => {
                let (low, high) = (a.signed_min / b.signed_min, a.signed_max / b.signed_min);
                return signed(low.min(0), high.max(0));
            }
            Binary::URem if b.min > 0 => unsigned(0, a.max.min(b.max - 1)),
            Binary::URem => unsigned(0, a.max),
            Binary::SRem => {
                let most = if b.signed_min > 0 { b.signed_max - 1 } else { i64::MAX };
                let least = if b.signed_min > 0 { -most } else { i64::MIN };
                signed(a.signed_min.clamp(least, 0), a.signed_max.clamp(0, most))
            }
            Binary::UMin => unsigned(a.min.min(b.min), a.max.min(b.max)),
            Binary::UMax => unsigned(a.min.max(b.min), a.max.max(b.max)),
            Binary::SMin => signed(a.signed_min.min(b.signed_min), a.signed_max.min(b.signed_max)),
            Binary::SMax => signed(a.signed_min.max(b.signed_min), a.signed_max.max(b.signed_max)),
            Binary::And => {
                let low = if ty == Type::Bool { a.min & b.min } else { 0 };
                let zeros = a.trailing_zeros.max(b.trailing_zeros);
                return unsigned(low, a.max.min(b.max)).aligned(zeros);
            }
            Binary::Or => unsigned(a.min.max(b.min), ones().min(a.max.saturating_add(b.max))),
            Binary::Xor => unsigned(0, ones()),
            _ => return Self::full(ty),
        };
        range.aligned(fewer_zeros)
    }
}

fn product(a: Span, b: Span) -> Option<Span> {
    let corners = [
        a.0.checked_mul(b.0)?,
        a.0.checked_mul(b.1)?,
        a.1.checked_mul(b.0)?,
        a.1.checked_mul(b.1)?,
    ];
    Some((corners.into_iter().min()?, corners.into_iter().max()?))
}

/// For a comparison that orders integers: whether it is signed, and whether it is strict.
pub(crate) fn order(op: Compare) -> Option<(bool, bool)> {
    match op {
        Compare::ULt => Some((false, true)),
        Compare::ULe => Some((false, false)),
        Compare::SLt => Some((true, true)),
        Compare::SLe => Some((true, false)),
        _ => None,
    }
}

/// The inverse of [`order`].
pub(crate) fn ordering(signed: bool, strict: bool) -> Compare {
    [[Compare::ULe, Compare::ULt], [Compare::SLe, Compare::SLt]][usize::from(signed)]
        [usize::from(strict)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::eval;

    /// Ranges around the places where reading with and without a sign differ, with some members.
    fn samples(ty: Type) -> Vec<(Range, Vec<u64>)> {
        let (half, all) = (i128::from(ty.mask() / 2), i128::from(ty.mask()));
        let ends = [-half - 1, -4, -1, 0, 1, 3, 8, half, half + 1, all];
        let mut samples = Vec::new();
        for (at, &low) in ends.iter().enumerate() {
            for (&high, zeros) in ends[at..].iter().flat_map(|high| [(high, 0), (high, 2)]) {
                let members = [low, low + 1, (low + high) / 2, high - 3, high]
                    .into_iter()
                    .filter(|member| (low..=high).contains(member) && member % (1 << zeros) == 0)
                    .map(|member| member as u64 & ty.mask());
                samples.push((Range::between(ty, low, high).aligned(zeros), members.collect()));
            }
        }
        samples
    }

    #[test]
    fn results_hold_every_value_that_members_give() {
        use Binary::*;
        use Compare::*;
        let binaries = [
            Add, Sub, Mul, UMulHigh, SDiv, UDiv, SRem, URem, SMin, UMin, SMax, UMax, And, Or, Xor,
            Shl, SShr, UShr,
        ];
        for ty in [Type::I8, Type::I64] {
            let samples = samples(ty);
            for ((a, xs), (b, ys)) in
                samples.iter().flat_map(|a| samples.iter().map(move |b| (a, b)))
            {
                let pairs = || xs.iter().flat_map(|&x| ys.iter().map(move |&y| (x, y)));
                for op in binaries {
                    let range = a.binary(op, *b);
                    let holds = pairs().all(|(x, y)| range.contains(eval::binary(op, ty, x, y)));
                    assert!(holds, "{op:?} of {a:?} and {b:?} is not within {range:?}");
                }
                for op in [Eq, Ne, SLt, SLe, ULt, ULe] {
                    let (decided, (left, right)) = (a.compare(op, *b), a.given(op, *b));
                    for (x, y) in pairs() {
                        let truth = eval::compare(op, ty, x, y);
                        assert_ne!(decided, Some(!truth), "{op:?} of {a:?} and {b:?}");
                        assert!(
                            !truth || (left.contains(x) && right.contains(y)),
                            "{op:?} {x} {y}"
                        );
                    }
                }
            }
        }
    }
}
