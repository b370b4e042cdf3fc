//! Rules for floats. Without `fast_math` each gives the same bits, but for those of a NaN.

use super::Simplifier;
use crate::Binary::{self, *};
use crate::{Cast, Constant, Type, Unary, Value, eval};

impl Simplifier<'_> {
    pub(super) fn float_unary_rules(&mut self, op: Unary, a: Value) -> Option<Value> {
        let inner = |op| self.defined().unary(a, op);
        match op {
            Unary::FNeg => inner(Unary::FNeg),
            Unary::FAbs => inner(Unary::FNeg).or(inner(op)).map(|x| self.unary(op, x)),
            _ => None,
        }
    }

    pub(super) fn float_binary_rules(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let negated = |value| self.defined().unary(value, Unary::FNeg);
        match (op, negated(a), negated(b)) {
            (FAdd, _, Some(y)) => return Some(self.binary(FSub, a, y)),
            (FAdd, Some(x), _) => return Some(self.binary(FSub, b, x)),
            (FSub, _, Some(y)) => return Some(self.binary(FAdd, a, y)),
            (FMul | FDiv, Some(x), Some(y)) => return Some(self.binary(op, x, y)),
            _ => {}
        }
        let constant = self.defined().constant(b)?;
        let number = as_number(constant);
        match op {
            // Adding +0 changes -0.
            FAdd | FSub if number == 0.0 => {
                (self.fast_math || number.is_sign_negative() == (op == FAdd)).then_some(a)
            }
            FMul if number == 1.0 => Some(a),
            FMul if number == -1.0 => Some(self.unary(Unary::FNeg, a)),
            FMul if self.fast_math => {
                let (x, factor) = self.defined().with_constant(a, FMul)?;
                self.times(x, number * as_number(Constant::new(constant.ty(), factor)))
            }
            FDiv if self.fast_math || is_power_of_two(number) => self.times(a, number.recip()),
            _ => None,
        }
    }

    /// A product with a constant, unless that has left the normal numbers of the type.
    fn times(&mut self, a: Value, factor: f64) -> Option<Value> {
        let constant = match self.ty(a) {
            Type::F32 => Some(factor as f32).filter(|factor| factor.is_normal())?.into(),
            _ => Constant::from(Some(factor).filter(|factor| factor.is_normal())?),
        };
        let factor = self.constant(constant);
        Some(self.binary(FMul, a, factor))
    }
}

fn as_number(constant: Constant) -> f64 {
    f64::from_bits(eval::cast(Cast::FloatResize, constant.ty(), Type::F64, constant.bits()))
}

fn is_power_of_two(number: f64) -> bool {
    number.is_normal() && number.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1
}
