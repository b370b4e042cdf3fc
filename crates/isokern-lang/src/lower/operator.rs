//! Arithmetic operators and casts.

use isokern_ir::{Binary, Cast, Compare, FaultKind, Shown, Type, Unary, Value};

use super::{Flow, Lowering, Place, Ty, Val};
use crate::twin::Callee;
use crate::twin::probe::Answer;
use crate::twin::tree::{Expr, Operator, Probe};

impl Lowering {
    fn overload(&self, probe: Probe) -> Flow<Option<Callee>> {
        self.answer(probe, |answer| match answer {
            Answer::Overload(twin) => Some(*twin),
            Answer::NoOverload(_) => Some(None),
            _ => None,
        })
    }

    pub(super) fn no_overload<T>(&self, name: &str, ty: &Ty) -> Flow<T> {
        let remedy = match name {
            "PartialEq" => {
                "put `#[func]` on the impl, or above the `#[derive(PartialEq)]` of a struct"
            }
            "PartialOrd" => "write the impl out, with `#[func]`",
            _ => "put `#[func]` on the impl",
        };
        let limit = if name.starts_with("Partial") {
            ", and compare the type by name, not as a generic parameter or part of another"
        } else {
            ""
        };
        self.error(format!("kernel code cannot apply `{name}` to a `{ty}` here: {remedy}{limit}"))
    }

    /// A number or a `bool`, behind any references.
    fn operand(&mut self, operator: Operator, value: Val) -> Flow<(Shown, Value)> {
        let value = self.plain(value)?;
        match value.ty {
            Ty::Scalar(ty) => Ok((ty, value.parts[0])),
            ty => self.no_overload(&format!("{operator:?}"), &ty),
        }
    }

    pub(super) fn unary_operator(
        &mut self,
        operator: Operator,
        operand: &Expr,
        probe: Option<Probe>,
    ) -> Flow<Val> {
        let operand = self.value(operand)?;
        match probe.map(|probe| self.overload(probe)).transpose()?.flatten() {
            Some(twin) => self.call(twin, vec![operand]),
            None => self.built_in_unary(operator, operand),
        }
    }

    pub(super) fn built_in_unary(&mut self, operator: Operator, operand: Val) -> Flow<Val> {
        let (ty, operand) = self.operand(operator, operand)?;
        let result = match (operator, ty) {
            (Operator::Not, _) => self.unary(Unary::Not, operand),
            (_, Shown::Float(_)) => self.unary(Unary::FNeg, operand),
            _ => {
                let zero = self.bits(ty.ty(), 0);
                self.binary(Binary::Sub, zero, operand)
            }
        };
        Ok(Val::new(Ty::Scalar(ty), &[result]))
    }

    pub(super) fn binary_operator(
        &mut self,
        operator: Operator,
        left: &Expr,
        right: &Expr,
        probe: Probe,
    ) -> Flow<Val> {
        use Operator::{Eq, Ge, Gt, Le, Lt, Ne};
        let (left, right) = (self.value(left)?, self.value(right)?);
        match (operator, self.overload(probe)?) {
            (Eq | Ne | Lt | Le | Gt | Ge, None) => {
                if let Answer::NoOverload(declared) = self.frame.instance.answers[probe] {
                    self.check_compared(&left.ty, declared[0])?;
                    self.check_compared(&right.ty, declared[1])?;
                }
                self.relate(operator, left, right).map(Val::bool)
            }
            (Eq | Ne | Lt | Le | Gt | Ge, Some(twin)) => {
                self.relate_by(twin, operator, left, right)
            }
            (_, Some(twin)) => self.call(twin, vec![left, right]),
            (_, None) => self.arithmetic(operator, left, right),
        }
    }

    pub(super) fn update(
        &mut self,
        operator: Operator,
        place: &Expr,
        right: &Expr,
        probe: Probe,
    ) -> Flow<Val> {
        let (overload, is_built_in) = self.answer(probe, |answer| match *answer {
            Answer::Update(twin, is_built_in) => Some((twin, is_built_in)),
            _ => None,
        })?;
        if let Some(twin) = overload {
            let place = self.place(place, true)?;
            let arguments = vec![self.borrow(&place, true)?, self.value(right)?];
            return self.call(twin, arguments);
        }
        // Rust evaluates the right side first for primitives, and last where it calls the trait.
        let early = is_built_in.then(|| self.value(right)).transpose()?;
        let place = self.place(place, true)?;
        let place = self.peel(place)?;
        let right = early.map_or_else(|| self.value(right), Ok)?;
        let left = self.read(&place)?;
        if !matches!(left.ty, Ty::Scalar(_)) {
            return self.no_overload(&format!("{operator:?}Assign"), &left.ty);
        }
        let result = self.arithmetic(operator, left, right)?;
        self.write(&place, result)?;
        Ok(Val::unit())
    }

    pub(crate) fn arithmetic(&mut self, operator: Operator, left: Val, right: Val) -> Flow<Val> {
        let (ty, a) = self.operand(operator, left)?;
        let (right_ty, mut b) = self.operand(operator, right)?;
        let by_sign = |signed, unsigned| if let Shown::Signed(_) = ty { signed } else { unsigned };
        let op = match (operator, ty) {
            (Operator::Add, Shown::Float(_)) => Binary::FAdd,
            (Operator::Sub, Shown::Float(_)) => Binary::FSub,
            (Operator::Mul, Shown::Float(_)) => Binary::FMul,
            (Operator::Div, Shown::Float(_)) => Binary::FDiv,
            (Operator::Rem, Shown::Float(width)) => {
                let operands = [a, b].map(|operand| Val::new(Ty::Scalar(ty), &[operand]));
                return self.call(crate::math::remainder_twin(width), operands.into());
            }
            (Operator::Add, _) => Binary::Add,
            (Operator::Sub, _) => Binary::Sub,
            (Operator::Mul, _) => Binary::Mul,
            (Operator::Div, _) => by_sign(Binary::SDiv, Binary::UDiv),
            (Operator::Rem, _) => by_sign(Binary::SRem, Binary::URem),
            (Operator::BitAnd, _) => Binary::And,
            (Operator::BitOr, _) => Binary::Or,
            (Operator::BitXor, _) => Binary::Xor,
            (Operator::Shl, _) => Binary::Shl,
            (Operator::Shr, _) => by_sign(Binary::SShr, Binary::UShr),
            _ => return self.malformed(),
        };
        match op {
            Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem => {
                self.check_division(op, a, b)
            }
            Binary::Shl | Binary::SShr | Binary::UShr => b = self.convert_scalar(b, right_ty, ty),
            _ => {}
        }
        Ok(Val::new(Ty::Scalar(ty), &[self.binary(op, a, b)]))
    }

    fn check_division(&mut self, op: Binary, dividend: Value, divisor: Value) {
        let ty = self.type_of(divisor);
        let (by_zero, overflow) = match op {
            Binary::SDiv | Binary::UDiv => {
                ("attempt to divide by zero", "attempt to divide with overflow")
            }
            _ => (
                "attempt to calculate the remainder with a divisor of zero",
                "attempt to calculate the remainder with overflow",
            ),
        };
        let mut differs = |value, bits| {
            let other = self.bits(ty, bits);
            self.compare(Compare::Ne, value, other)
        };
        let is_not_zero = differs(divisor, 0);
        let signed = matches!(op, Binary::SDiv | Binary::SRem).then(|| differs(divisor, u64::MAX));
        self.check(is_not_zero, FaultKind::DivisionByZero, by_zero, &[]);
        if let Some(is_not_minus_one) = signed.filter(|&test| self.known(test) != Some(1)) {
            let min = self.bits(ty, 1 << (ty.bits() - 1));
            let is_not_min = self.compare(Compare::Ne, dividend, min);
            let fits = self.binary(Binary::Or, is_not_min, is_not_minus_one);
            self.check(fits, FaultKind::Overflow, overflow, &[]);
        }
    }

    /// `value as to`.
    pub(crate) fn convert(&mut self, value: Val, to: Shown) -> Flow<Val> {
        let place = self.peel(Place::Value(value))?;
        let value = self.read(&place)?;
        let from = match &value.ty {
            Ty::Scalar(from) => *from,
            Ty::Enum(enumeration) => Shown::Signed(enumeration.repr),
            ty => return self.error(format!("kernel code cannot cast a `{ty}`")),
        };
        Ok(Val::new(Ty::Scalar(to), &[self.convert_scalar(value.parts[0], from, to)]))
    }

    pub(super) fn convert_scalar(&mut self, value: Value, from: Shown, to: Shown) -> Value {
        let op = match (from, to) {
            _ if from.ty() == to.ty() => return value,
            (Shown::Float(_), Shown::Float(_)) => Cast::FloatResize,
            (Shown::Float(_), Shown::Signed(_)) => Cast::FloatToSigned,
            (Shown::Float(_), _) => Cast::FloatToUnsigned,
            (Shown::Bool, Shown::Float(_)) => {
                let word = Shown::Unsigned(Type::I32);
                let number = self.convert_scalar(value, from, word);
                return self.convert_scalar(number, word, to);
            }
            (Shown::Signed(_), Shown::Float(_)) => Cast::SignedToFloat,
            (_, Shown::Float(_)) => Cast::UnsignedToFloat,
            _ if to.ty().bits() < from.ty().bits() => Cast::Truncate,
            (Shown::Signed(_), _) => Cast::SignExtend,
            _ => Cast::ZeroExtend,
        };
        self.cast(op, value, to.ty())
    }
}
