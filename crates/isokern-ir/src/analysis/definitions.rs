//! Which pure operation gives each value, for matching patterns while the function is edited.

use smallvec::{SmallVec, smallvec};

use crate::{Binary, Cast, Compare, Constant, Function, Op, Unary, Value};

/// A pure operation with its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Expression {
    pub op: Op,
    args: [Value; 3],
    count: u8,
}

impl Expression {
    pub fn new(op: Op, args: &[Value]) -> Self {
        let mut padded = [Value(0); 3];
        padded[..args.len()].copy_from_slice(args);
        Self { op, args: padded, count: args.len() as u8 }
    }

    pub fn args(&self) -> &[Value] {
        &self.args[..self.count.into()]
    }
}

#[derive(Clone, Debug, Default)]
pub struct Definitions(Vec<Option<Expression>>);

impl Definitions {
    pub fn of(function: &Function) -> Self {
        let mut table = vec![None; function.types.len()];
        function.body.walk(&mut |inst| {
            if inst.op.is_pure() {
                table[inst.results[0].index()] = Some(Expression::new(inst.op, &inst.args));
            }
        });
        Self(table)
    }

    pub fn insert(&mut self, value: Value, expression: Expression) {
        if self.0.len() <= value.index() {
            self.0.resize(value.index() + 1, None);
        }
        self.0[value.index()] = Some(expression);
    }

    pub fn get(&self, value: Value) -> Option<Expression> {
        *self.0.get(value.index())?
    }

    pub fn constant(&self, value: Value) -> Option<Constant> {
        if let Op::Const(constant) = self.get(value)?.op { Some(constant) } else { None }
    }

    pub fn bits(&self, value: Value) -> Option<u64> {
        self.constant(value).map(Constant::bits)
    }

    pub fn unary(&self, value: Value, op: Unary) -> Option<Value> {
        self.args_of(value, Op::Unary(op)).map(|[a, ..]| a)
    }

    pub fn cast(&self, value: Value, op: Cast) -> Option<Value> {
        self.args_of(value, Op::Cast(op)).map(|[a, ..]| a)
    }

    pub fn binary(&self, value: Value, op: Binary) -> Option<(Value, Value)> {
        self.args_of(value, Op::Binary(op)).map(|[a, b, _]| (a, b))
    }

    /// The left operand and the bits of the right, where the simplifier puts constants.
    pub fn with_constant(&self, value: Value, op: Binary) -> Option<(Value, u64)> {
        let (left, right) = self.binary(value, op)?;
        Some((left, self.bits(right)?))
    }

    /// A product with a constant, however it is written.
    pub fn scaled(&self, value: Value) -> Option<(Value, u64)> {
        let shifted = || {
            let (left, count) = self.binary(value, Binary::Shl)?;
            let count = self.constant(count)?;
            Some((left, 1 << (count.bits() % u64::from(count.ty().bits()))))
        };
        self.with_constant(value, Binary::Mul).or_else(shifted)
    }

    pub fn compare(&self, value: Value) -> Option<(Compare, Value, Value)> {
        let Expression { op: Op::Compare(op), args: [a, b, _], .. } = self.get(value)? else {
            return None;
        };
        Some((op, a, b))
    }

    pub fn select(&self, value: Value) -> Option<[Value; 3]> {
        self.args_of(value, Op::Select)
    }

    pub fn offset(&self, value: Value) -> Option<(Value, Value)> {
        self.args_of(value, Op::Offset).map(|[pointer, bytes, _]| (pointer, bytes))
    }

    /// A pointer as another one and a constant number of bytes.
    pub fn displaced(&self, pointer: Value) -> (Value, u64) {
        let split = self.offset(pointer).and_then(|(base, bytes)| Some((base, self.bits(bytes)?)));
        split.unwrap_or((pointer, 0))
    }

    /// The `Bool`s whose truth follows from that of `condition`, itself included. There are few.
    pub fn implied(&self, condition: Value, truth: bool) -> SmallVec<[(Value, bool); 8]> {
        let mut known: SmallVec<[(Value, bool); 8]> = smallvec![(condition, truth)];
        for at in 0..32 {
            let Some(&(value, truth)) = known.get(at) else { break };
            if let Some(negated) = self.unary(value, Unary::Not) {
                known.push((negated, !truth));
            }
            if let Some((a, b)) = self.binary(value, if truth { Binary::And } else { Binary::Or }) {
                known.extend([(a, truth), (b, truth)]);
            }
        }
        known
    }

    /// The integer comparison that holds when `condition` has this truth.
    pub fn relation(&self, condition: Value, truth: bool) -> Option<(Compare, Value, Value)> {
        let (op, a, b) = self.compare(condition).filter(|(op, ..)| !op.is_float())?;
        if truth { Some((op, a, b)) } else { negate(op, a, b) }
    }

    fn args_of(&self, value: Value, op: Op) -> Option<[Value; 3]> {
        self.get(value).filter(|expression| expression.op == op).map(|expression| expression.args)
    }
}

/// The comparison with the opposite result. Ordering floats has none, because of NaN.
pub(crate) fn negate(op: Compare, a: Value, b: Value) -> Option<(Compare, Value, Value)> {
    Some(match op {
        Compare::Eq => (Compare::Ne, a, b),
        Compare::Ne => (Compare::Eq, a, b),
        Compare::SLt => (Compare::SLe, b, a),
        Compare::SLe => (Compare::SLt, b, a),
        Compare::ULt => (Compare::ULe, b, a),
        Compare::ULe => (Compare::ULt, b, a),
        Compare::FEq => (Compare::FNe, a, b),
        Compare::FNe => (Compare::FEq, a, b),
        Compare::FLt | Compare::FLe => return None,
    })
}
