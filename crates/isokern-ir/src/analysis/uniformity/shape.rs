//! How a value differs between items that run side by side, and how operations change that.

use crate::{Binary, Builtin, Cast, Compare, Constant, Inst, Op, Type, Value};

/// How a value differs between the active [`Lanes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Uniform,
    /// An integer or pointer that grows by this stride from column to column, wrapping. Rows
    /// are unrelated, so a stride of 0 is not [`Uniform`](Shape::Uniform).
    Linear(i64),
    /// Linear in most vectors: in those where, say, an index neither wrapped nor was clamped.
    Likely(i64),
    Varying,
}

impl Shape {
    /// The stride within a row, if it is certain or likely.
    pub fn stride(self) -> Option<i64> {
        match self {
            Shape::Uniform => Some(0),
            Shape::Linear(stride) | Shape::Likely(stride) => Some(stride),
            Shape::Varying => None,
        }
    }

    /// The shape of a value that all lanes take from one side, or all from the other.
    pub(super) fn join(self, other: Shape) -> Shape {
        match (self, other) {
            (Shape::Uniform, Shape::Uniform) => Shape::Uniform,
            (Shape::Likely(_), _) | (_, Shape::Likely(_)) => Shape::Varying,
            _ if self.stride() == other.stride() => {
                self.stride().map_or(Shape::Varying, Shape::Linear)
            }
            _ => Shape::Varying,
        }
    }
}

/// Items that run side by side: consecutive ones, seen as rows of equal length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    pub rows: u32,
    pub columns: u32,
    /// The shape of the local id along each axis.
    pub ids: [Shape; 3],
    /// Whether they are exactly one sub-group.
    pub sub_group: bool,
}

impl Lanes {
    /// All the items of a group, with no regard for strides.
    pub fn group(size: [u32; 3]) -> Self {
        let ids = size.map(|size| if size == 1 { Shape::Uniform } else { Shape::Varying });
        Self { rows: 1, columns: size.iter().product(), ids, sub_group: false }
    }

    pub fn count(&self) -> u32 {
        self.rows * self.columns
    }

    /// A stride in a type, as the simplest shape that has it.
    pub fn linear(&self, ty: Type, stride: i64) -> Shape {
        match ty.signed(stride as u64) {
            0 if self.rows == 1 => Shape::Uniform,
            _ if self.count() == 1 => Shape::Uniform,
            stride => Shape::Linear(stride),
        }
    }

    /// How far a row's last value is from its first, if that is small for the type.
    pub fn span(&self, ty: Type, stride: i64) -> Option<i64> {
        let span = stride.checked_mul(i64::from(self.columns) - 1)?;
        (span.unsigned_abs() <= ty.mask() >> 2).then_some(span)
    }
}

fn is_ordering(op: Op) -> bool {
    matches!(op, Op::Compare(Compare::SLt | Compare::SLe | Compare::ULt | Compare::ULe))
}

/// What is known of an instruction's surroundings.
pub(super) struct Facts<'a> {
    pub lanes: &'a Lanes,
    pub types: &'a [Type],
    pub shape: &'a dyn Fn(Value) -> Shape,
    pub constant: &'a dyn Fn(Value) -> Option<Constant>,
}

impl Facts<'_> {
    /// The shape that the result of an instruction without regions is sure to have.
    pub fn certain(&self, inst: &Inst) -> Shape {
        let ty = self.types[inst.results[0].index()];
        let shapes = || inst.args.iter().map(|&arg| (self.shape)(arg));
        match inst.op {
            _ if self.lanes.count() == 1 => Shape::Uniform,
            Op::Builtin(Builtin::LocalId(axis) | Builtin::GlobalId(axis)) => {
                self.lanes.ids[axis as usize]
            }
            Op::Private(layout) => {
                self.lanes.linear(ty, layout.size.max(1).next_multiple_of(layout.align) as i64)
            }
            Op::Ballot if self.lanes.sub_group && shapes().next() == Some(Shape::Uniform) => {
                Shape::Uniform
            }
            Op::Atomic(_) | Op::Load { volatile: true } | Op::Ballot | Op::Shuffle => {
                Shape::Varying
            }
            Op::Call(_) => Shape::Varying,
            _ if shapes().all(|shape| shape == Shape::Uniform) => Shape::Uniform,
            _ if !inst.op.is_pure() || !(ty.is_int() || ty == Type::Ptr) => Shape::Varying,
            _ => {
                let likely = shapes().any(|shape| matches!(shape, Shape::Likely(_)));
                match self.stride(inst) {
                    Some(stride) if likely => Shape::Likely(ty.signed(stride as u64)),
                    Some(stride) => self.lanes.linear(ty, stride),
                    None => Shape::Varying,
                }
            }
        }
    }

    fn stride(&self, inst: &Inst) -> Option<i64> {
        let stride = |arg: usize| (self.shape)(inst.args[arg]).stride();
        let constant = |arg: usize| (self.constant)(inst.args[arg]);
        if (0..inst.args.len()).all(|arg| stride(arg) == Some(0)) {
            return Some(0);
        }
        match inst.op {
            Op::Binary(Binary::Add) | Op::Offset => Some(stride(0)?.wrapping_add(stride(1)?)),
            Op::Binary(Binary::Sub) => Some(stride(0)?.wrapping_sub(stride(1)?)),
            Op::Binary(Binary::Mul) => match constant(0) {
                Some(factor) => Some(stride(1)?.wrapping_mul(factor.signed())),
                None => Some(stride(0)?.wrapping_mul(constant(1)?.signed())),
            },
            Op::Binary(Binary::Shl) => {
                let count = constant(1)?;
                Some(stride(0)? << (count.bits() % u64::from(count.ty().bits())))
            }
            Op::Unary(crate::Unary::Not) => Some(stride(0)?.wrapping_neg()),
            Op::Cast(Cast::Truncate | Cast::PtrToInt | Cast::IntToPtr) => stride(0),
            Op::Select if stride(0)? == 0 && stride(1)? == stride(2)? => stride(1),
            _ => None,
        }
    }

    /// A shape for a result that is not sure to have one. Without a way out of a wrong guess, or
    /// with operands that are only likely, the result is at best likely too.
    pub fn guess(&self, inst: &Inst, way_out: bool) -> Option<Shape> {
        let usual = self.usual(inst)?;
        let is_sure = |&arg: &Value| !matches!((self.shape)(arg), Shape::Likely(_));
        match inst.op {
            _ if way_out && inst.args.iter().all(is_sure) => Some(usual),
            Op::Compare(_) => None,
            _ => usual.stride().map(Shape::Likely),
        }
    }

    /// The shape that a result has in most vectors. In each case the operation is monotonic along
    /// a row, or nearly, so the first and last column tell whether it holds.
    fn usual(&self, inst: &Inst) -> Option<Shape> {
        let ty = self.types[inst.args.first()?.index()];
        let strides = inst.args.iter().map(|&arg| (self.shape)(arg).stride());
        let strides: Vec<i64> = strides.collect::<Option<_>>()?;
        let (moving, stride) = match strides[..] {
            [stride] | [stride, 0] => (0, stride),
            [0, stride] => (1, stride),
            // Two that move in step keep their order, unless one wraps.
            [stride, other] if stride == other && is_ordering(inst.op) => (0, stride),
            _ => return None,
        };
        let span = self.lanes.span(ty, stride)?.unsigned_abs();
        let other = inst.args.get(1 - moving).and_then(|&arg| (self.constant)(arg));
        let (same, flat) = (Shape::Linear(stride), self.lanes.linear(ty, 0));
        // A constant that cuts most rows in two makes the guess a waste.
        let coarse = |period: u64| period > 4 * span || (period > span && period.is_power_of_two());
        let divides = moving == 0 && other.is_none_or(|divisor| coarse(divisor.bits()));
        match inst.op {
            Op::Compare(Compare::FEq | Compare::FNe | Compare::FLt | Compare::FLe) => None,
            Op::Compare(_) => Some(Shape::Uniform),
            Op::Cast(Cast::ZeroExtend | Cast::SignExtend) => Some(same),
            Op::Binary(Binary::UDiv | Binary::SDiv) if divides => Some(flat),
            Op::Binary(Binary::URem | Binary::SRem) if divides => Some(same),
            Op::Binary(Binary::UShr | Binary::SShr) if moving == 0 => {
                coarse(1 << (other?.bits() % u64::from(ty.bits()))).then_some(flat)
            }
            Op::Binary(Binary::And) => {
                let period = other?.bits().checked_add(1)?;
                (period.is_power_of_two() && coarse(period)).then_some(same)
            }
            Op::Binary(Binary::UMin | Binary::SMin | Binary::UMax | Binary::SMax) => Some(same),
            _ => None,
        }
    }
}
