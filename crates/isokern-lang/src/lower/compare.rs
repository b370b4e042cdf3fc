//! Comparisons: of primitives, enums, tuples, arrays and options, and through overloads.

use std::cmp::Ordering;

use isokern_ir::{Binary, Compare, Shown, Type, Unary, Value};

use super::{Flow, Kind, Lowering, Place, Ty, Val};
use crate::twin::Callee;
use crate::twin::tree::Operator;

impl Lowering {
    pub(crate) fn relate(&mut self, operator: Operator, left: Val, right: Val) -> Flow<Value> {
        let (left, right) = (self.plain(left)?, self.plain(right)?);
        let is_equality = matches!(operator, Operator::Eq | Operator::Ne);
        match (operator, &left.ty) {
            (Operator::Gt, _) => self.relate(Operator::Lt, right, left),
            (Operator::Ge, _) => self.relate(Operator::Le, right, left),
            (_, &Ty::Scalar(ty)) if right.ty == left.ty => {
                Ok(self.relate_scalars(operator, ty, left.parts[0], right.parts[0]))
            }
            (_, Ty::Enum(kind))
                if is_equality && kind.has_plain_equality && right.ty == left.ty =>
            {
                let ty = Shown::Signed(kind.repr);
                Ok(self.relate_scalars(operator, ty, left.parts[0], right.parts[0]))
            }
            (Operator::Ne, _) => {
                let equal = self.relate(Operator::Eq, left, right)?;
                Ok(self.unary(Unary::Not, equal))
            }
            (_, ty) if ty.is_large() || ty.is_reference() || right.ty.is_reference() => {
                self.error("kernel code cannot compare slices or large arrays: use a loop")
            }
            (_, ty) if matches!(ty, Ty::Array(..)) || ty.kind() == Some(&Kind::Tuple) => {
                self.relate_in_order(operator, left, right)
            }
            (Operator::Eq, ty) if ty.kind() == Some(&Kind::Option) => {
                self.equal_options(left, right)
            }
            (_, ty) => self.no_overload(if is_equality { "PartialEq" } else { "PartialOrd" }, ty),
        }
    }

    fn relate_scalars(
        &mut self,
        operator: Operator,
        ty: Shown,
        left: Value,
        right: Value,
    ) -> Value {
        let op = match (operator, ty) {
            (Operator::Eq, Shown::Float(_)) => Compare::FEq,
            (Operator::Ne, Shown::Float(_)) => Compare::FNe,
            (Operator::Lt, Shown::Float(_)) => Compare::FLt,
            (_, Shown::Float(_)) => Compare::FLe,
            (Operator::Eq, _) => Compare::Eq,
            (Operator::Ne, _) => Compare::Ne,
            (_, Shown::Bool) => {
                let is_false = self.unary(Unary::Not, left);
                let op = if operator == Operator::Lt { Binary::And } else { Binary::Or };
                return self.binary(op, is_false, right);
            }
            (Operator::Lt, Shown::Signed(_)) => Compare::SLt,
            (_, Shown::Signed(_)) => Compare::SLe,
            (Operator::Lt, _) => Compare::ULt,
            _ => Compare::ULe,
        };
        self.compare(op, left, right)
    }

    /// `==`, `<` or `<=`, decided by the first parts that are not equal.
    fn relate_in_order(&mut self, operator: Operator, left: Val, right: Val) -> Flow<Value> {
        let mut holds = self.constant(operator != Operator::Lt);
        for (left, right) in self.parts(left)?.into_iter().zip(self.parts(right)?).rev() {
            let equal = self.relate(Operator::Eq, left.clone(), right.clone())?;
            holds = self.binary(Binary::And, equal, holds);
            if operator != Operator::Eq {
                let less = self.relate(Operator::Lt, left, right)?;
                holds = self.binary(Binary::Or, less, holds);
            }
        }
        Ok(holds)
    }

    fn equal_options(&mut self, left: Val, right: Val) -> Flow<Value> {
        let both_some = self.binary(Binary::And, left.parts[0], right.parts[0]);
        let same_variant = self.compare(Compare::Eq, left.parts[0], right.parts[0]);
        let (left, right) = (Place::Value(left), Place::Value(right));
        let equal = self.branch(both_some, |lowering, both_some| {
            if !both_some {
                return Ok(Val::bool(same_variant));
            }
            let (left, right) = (lowering.read_part(&left, 1)?, lowering.read_part(&right, 1)?);
            lowering.relate(Operator::Eq, left, right).map(Val::bool)
        })?;
        Ok(equal.parts[0])
    }

    /// Through the twin of `eq` or of `partial_cmp`.
    pub(super) fn relate_by(
        &mut self,
        twin: Callee,
        operator: Operator,
        left: Val,
        right: Val,
    ) -> Flow<Val> {
        let mut arguments = Vec::new();
        for operand in [left, right] {
            let operand = self.peel(Place::Value(operand))?;
            arguments.push(self.borrow(&operand, false)?);
        }
        let answer = self.call(twin, arguments)?;
        Ok(Val::bool(match (operator, &answer.parts[..]) {
            (Operator::Eq, &[equal]) => equal,
            (Operator::Ne, &[equal]) => self.unary(Unary::Not, equal),
            (_, &[is_ordered, order]) => {
                let (ty, equal) = (Ty::Scalar(Shown::Signed(Type::I32)), Ordering::Equal as u64);
                let equal = Val::new(ty.clone(), &[self.bits(Type::I32, equal)]);
                let holds = self.relate(operator, Val::new(ty, &[order]), equal)?;
                self.binary(Binary::And, is_ordered, holds)
            }
            _ => return self.malformed(),
        }))
    }
}
