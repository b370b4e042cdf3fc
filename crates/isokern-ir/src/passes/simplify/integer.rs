//! Rules for binary operations on integers and `Bool`s.

use super::Simplifier;
use crate::Binary::{self, *};
use crate::{Cast, Type, Unary, Value, eval};

impl Simplifier<'_> {
    pub(super) fn integer_rules(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        if let Some(simpler) = self.identity(op, a, b).or_else(|| self.regroup(op, a, b)) {
            return Some(simpler);
        }
        match op {
            Add => self.add(a, b).or_else(|| self.add(b, a)),
            Sub => self.subtract(a, b),
            Mul => self.multiply(a, b),
            SDiv | UDiv | SRem | URem => self.divide(op, a, b),
            Shl | SShr | UShr => self.shift(op, a, b),
            SMin | UMin | SMax | UMax => self.extreme(op, a, b),
            And | Or | Xor => self.bitwise(op, a, b),
            _ => None,
        }
    }

    fn identity(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        match op {
            Add | Sub | Or | Xor | Shl | SShr | UShr if self.is(b, 0) => Some(a),
            Mul | SDiv | UDiv if self.is(b, 1) => Some(a),
            Mul | And if self.is(b, 0) => Some(b),
            Or if self.is(b, u64::MAX) => Some(b),
            And | Or if a == b => Some(a),
            Sub | Xor if a == b => Some(self.int(self.ty(a), 0)),
            _ => None,
        }
    }

    /// `(x op c) op d` is `x op (c op d)`.
    fn regroup(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        if !matches!(op, Add | And | Or | Xor | SMin | UMin | SMax | UMax) {
            return None;
        }
        let ((x, c), d) = (self.defined().with_constant(a, op)?, self.defined().bits(b)?);
        Some(self.binary_with(op, x, eval::binary(op, self.ty(a), c, d)))
    }

    fn add(&mut self, a: Value, b: Value) -> Option<Value> {
        let (x, y) = self.defined().binary(a, Sub)?;
        if y == b {
            return Some(x);
        }
        let merges = self.is(x, 0) || (self.is_constant(x) && self.is_constant(b));
        merges.then(|| {
            let sum = self.binary(Add, b, x);
            self.binary(Sub, sum, y)
        })
    }

    fn subtract(&mut self, a: Value, b: Value) -> Option<Value> {
        if let Some(bits) = self.defined().bits(b) {
            return Some(self.binary_with(Add, a, bits.wrapping_neg()));
        }
        if let Some((x, y)) = self.defined().binary(b, Sub) {
            if x == a {
                return Some(y);
            }
            if self.is(x, 0) {
                return Some(self.binary(Add, a, y));
            }
        }
        // The length of a sub-slice is often `(x + 1) * n - x * n`, or `(x + n) - x`.
        if let Some(((p, q), (r, s))) =
            self.defined().binary(a, Mul).zip(self.defined().binary(b, Mul))
        {
            for (left, n, right, m) in [(p, q, r, s), (p, q, s, r), (q, p, r, s), (q, p, s, r)] {
                if let Some((x, more)) = self.defined().with_constant(left, Add)
                    && (x, n) == (right, m)
                {
                    return Some(self.binary_with(Mul, n, more));
                }
            }
        }
        let zero = self.int(self.ty(a), 0);
        let terms = |sum| {
            let (x, y) = self.defined().binary(sum, Add).unwrap_or((sum, zero));
            [(sum, zero), (x, y), (y, x)]
        };
        let mut pairs = terms(a).into_iter().flat_map(|a| terms(b).map(|b| (a, b)));
        let ((_, a), (_, b)) = pairs.find(|&((x, _), (y, _))| x == y && x != zero)?;
        Some(self.binary(Sub, a, b))
    }

    fn multiply(&mut self, a: Value, b: Value) -> Option<Value> {
        let factor = self.defined().bits(b)?;
        if let Some((x, inner)) = self.defined().scaled(a) {
            return Some(self.binary_with(Mul, x, inner.wrapping_mul(factor)));
        }
        if self.is(b, u64::MAX) {
            let zero = self.int(self.ty(a), 0);
            return Some(self.binary(Sub, zero, a));
        }
        factor.is_power_of_two().then(|| self.binary_with(Shl, a, factor.ilog2().into()))
    }

    fn divide(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let (ty, left, right) = (self.ty(a), self.range(a), self.range(b));
        let (signed, remainder) = (matches!(op, SDiv | SRem), matches!(op, SRem | URem));
        if signed && left.never_negative() && right.never_negative() {
            return Some(self.binary(if remainder { URem } else { UDiv }, a, b));
        }
        if !signed && self.facts.proves(a, b, false, true) {
            return Some(if remainder { a } else { self.int(ty, 0) });
        }
        match self.defined().bits(b) {
            Some(bits) if bits.is_power_of_two() && !signed => {
                let (op, bits) =
                    if remainder { (And, bits - 1) } else { (UShr, bits.ilog2().into()) };
                return Some(self.binary_with(op, a, bits));
            }
            Some(_) => return None,
            None => {}
        }
        // Dividing by a variable is slow on every device, and slower still in 64 bits.
        if !signed && ty == Type::I64 && left.union(right).fits_unsigned(Type::I32) {
            let [a, b] = [a, b].map(|operand| self.cast(Cast::Truncate, operand, Type::I32));
            let narrow = self.binary(op, a, b);
            return Some(self.cast(Cast::ZeroExtend, narrow, ty));
        }
        None
    }

    fn shift(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        let most = u64::from(ty.bits() - 1);
        if op == SShr && self.range(a).never_negative() {
            return Some(self.binary(UShr, a, b));
        }
        if let Some((count, mask)) = self.defined().with_constant(b, And)
            && mask & most == most
        {
            return Some(self.binary(op, a, count));
        }
        let count = self.defined().bits(b)?;
        if count > most {
            return Some(self.binary_with(op, a, count & most));
        }
        if let Some((x, factor)) = self.defined().scaled(a) {
            if op == Shl {
                return Some(self.binary_with(Mul, x, factor << count));
            }
            let exact = self.range(x).max.checked_mul(factor).is_some_and(|max| max <= ty.mask());
            if op == UShr && exact && u64::from(factor.trailing_zeros()) >= count {
                return Some(self.binary_with(Mul, x, factor >> count));
            }
        }
        let (x, earlier) = self.defined().with_constant(a, op)?;
        let total = (earlier & most) + count;
        (total <= most).then(|| self.binary_with(op, x, total))
    }

    fn extreme(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let ordered =
            |&(low, high): &_| self.facts.proves(low, high, matches!(op, SMin | SMax), false);
        let (low, high) = [(a, b), (b, a)].into_iter().find(ordered)?;
        Some(if matches!(op, SMin | UMin) { low } else { high })
    }

    fn bitwise(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        if op == Xor && self.is(b, u64::MAX) {
            return Some(self.unary(Unary::Not, a));
        }
        if let (And, Some(mask)) = (op, self.defined().bits(b)) {
            let range = self.range(a);
            let possible = u64::MAX.checked_shr(range.max.leading_zeros()).unwrap_or(0)
                & u64::MAX.checked_shl(range.trailing_zeros).unwrap_or(0);
            return (possible & !mask == 0).then_some(a);
        }
        if self.defined().unary(b, Unary::Not) == Some(a) {
            return Some(self.int(ty, if op == And { 0 } else { u64::MAX }));
        }
        if ty != Type::Bool || op == Xor {
            return None;
        }
        // The second operand matters only where the first has not settled the result.
        [(a, b), (b, a)].into_iter().find_map(|(first, second)| {
            let mark = self.facts.mark();
            self.facts.assume(first, op == And);
            let truth = self.facts.truth(second);
            self.facts.forget(mark);
            Some(if truth? == (op == And) { first } else { self.constant(op == Or) })
        })
    }
}
