//! Rules for negation, integer comparisons and selects.

use super::Simplifier;
use crate::analysis::negate;
use crate::analysis::ranges::{order, ordering};
use crate::{Binary, Cast, Compare, Type, Unary, Value};

impl Simplifier<'_> {
    pub(super) fn not_rules(&mut self, a: Value) -> Option<Value> {
        if let Some(original) = self.defined().unary(a, Unary::Not) {
            return Some(original);
        }
        let (op, x, y) = self.defined().compare(a)?;
        let (op, x, y) = negate(op, x, y)?;
        Some(self.compare(op, x, y))
    }

    pub(super) fn compare_rules(&mut self, op: Compare, a: Value, b: Value) -> Option<Value> {
        if order(op).is_none()
            && let Some(simpler) = self.equality_rules(op, a, b)
        {
            return Some(simpler);
        }
        // Asking first keeps what is known about the wide values.
        if let Some(truth) = self.facts.decide(op, a, b) {
            return Some(self.constant(truth));
        }
        self.compare_unextended(op, a, b, Cast::ZeroExtend)
            .or_else(|| self.compare_unextended(op, a, b, Cast::SignExtend))
    }

    /// Equality with a constant, of something made by a step that can be undone.
    fn equality_rules(&mut self, op: Compare, a: Value, b: Value) -> Option<Value> {
        let (ty, bits) = (self.ty(a), self.defined().bits(b)?);
        let defined = self.defined();
        if ty == Type::Bool {
            return Some(if (op == Compare::Eq) == (bits != 0) {
                a
            } else {
                self.unary(Unary::Not, a)
            });
        }
        let difference = defined.binary(a, Binary::Sub).or(defined.binary(a, Binary::Xor));
        if let (Some((x, y)), 0) = (difference, bits) {
            return Some(self.compare(op, x, y));
        }
        let unscaled = defined.scaled(a).filter(|&(x, factor)| {
            let exact = self.range(x).max.checked_mul(factor).is_some_and(|max| max <= ty.mask());
            exact && factor != 0 && bits.is_multiple_of(factor)
        });
        let (x, bits) = match defined.with_constant(a, Binary::Add) {
            Some((x, added)) => (x, bits.wrapping_sub(added)),
            None => unscaled.map(|(x, factor)| (x, bits / factor))?,
        };
        let constant = self.int(ty, bits);
        Some(self.compare(op, x, constant))
    }

    /// Compares two extended values, or one and a constant, as they were before.
    fn compare_unextended(&mut self, op: Compare, a: Value, b: Value, how: Cast) -> Option<Value> {
        let narrow = |value| self.defined().cast(value, how);
        let ty = self.ty(narrow(a).or(narrow(b))?);
        let fits = |value| match (narrow(value), how) {
            (Some(narrow), _) => self.ty(narrow) == ty,
            _ if !self.is_constant(value) => false,
            (_, Cast::ZeroExtend) => self.range(value).fits_unsigned(ty),
            _ => self.range(value).fits_signed(ty),
        };
        if !fits(a) || !fits(b) || (ty == Type::Bool && order(op).is_some()) {
            return None;
        }
        let [a, b] = [a, b].map(|value| match self.defined().cast(value, how) {
            Some(narrow) => narrow,
            None => self.int(ty, self.range(value).min),
        });
        let op = match (order(op), how) {
            (Some((_, strict)), Cast::ZeroExtend) => ordering(false, strict),
            _ => op,
        };
        Some(self.compare(op, a, b))
    }

    pub(super) fn select_rules(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        if let Some(truth) = self.facts.truth(condition).or((a == b).then_some(true)) {
            return Some(if truth { a } else { b });
        }
        if let Some(opposite) = self.defined().unary(condition, Unary::Not) {
            return Some(self.select(opposite, b, a));
        }
        let again = |value| self.defined().select(value).filter(|inner| inner[0] == condition);
        match (again(a), again(b)) {
            (Some([_, a, _]), _) => return Some(self.select(condition, a, b)),
            (_, Some([_, _, b])) => return Some(self.select(condition, a, b)),
            _ => {}
        }
        match self.ty(a) {
            Type::Bool => self.select_bool(condition, a, b),
            ty if ty.is_int() => self.select_integer(condition, a, b),
            _ => None,
        }
    }

    fn select_bool(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let (op, negated, other) = if a == condition || self.is(a, 1) {
            (Binary::Or, false, b)
        } else if b == condition || self.is(b, 0) {
            (Binary::And, false, a)
        } else if self.is(a, 0) {
            (Binary::And, true, b)
        } else {
            self.is(b, 1).then_some((Binary::Or, true, a))?
        };
        let condition = if negated { self.unary(Unary::Not, condition) } else { condition };
        Some(self.binary(op, condition, other))
    }

    fn select_integer(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        // `Bool`s that went through memory are bytes.
        let is_flag = |value| {
            let extended = self.defined().cast(value, Cast::ZeroExtend);
            extended.is_some_and(|flag| self.ty(flag) == Type::Bool)
                || self.is(value, 0)
                || self.is(value, 1)
        };
        if is_flag(a) && is_flag(b) {
            let ty = self.ty(a);
            let zero = self.int(ty, 0);
            let [a, b] = [a, b].map(|flag| self.compare(Compare::Ne, flag, zero));
            let flag = self.select(condition, a, b);
            return Some(self.cast(Cast::ZeroExtend, flag, ty));
        }
        // One choice is a constant that the other equals whenever it is passed over.
        for (kept, other, passed_over) in [(a, b, false), (b, a, true)] {
            if let Some(constant) = self.defined().constant(other)
                && self.facts.range_if(kept, condition, passed_over).constant() == Some(constant)
            {
                return Some(kept);
            }
        }
        let (op, x, y) = self.defined().compare(condition)?;
        if (x, y) != (a, b) && (x, y) != (b, a) {
            return None;
        }
        let op = match (order(op), x == a) {
            (None, _) => return Some(if op == Compare::Eq { b } else { a }),
            (Some((false, _)), true) => Binary::UMin,
            (Some((false, _)), false) => Binary::UMax,
            (Some((true, _)), true) => Binary::SMin,
            (Some((true, _)), false) => Binary::SMax,
        };
        Some(self.binary(op, a, b))
    }
}
