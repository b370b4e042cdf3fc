//! LLVM's types and operands, as they are written.

use std::fmt::{self, Display, Formatter};

use isokern_ir::{Constant, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Int(u32),
    Half,
    Float,
    Double,
    Ptr,
}

/// A vector, or a scalar if it has one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ty {
    pub element: Element,
    pub lanes: u32,
}

impl Ty {
    pub const BOOL: Ty = Ty::int(1);
    pub const I32: Ty = Ty::int(32);
    pub const I64: Ty = Ty::int(64);
    pub const PTR: Ty = Ty { element: Element::Ptr, lanes: 1 };

    pub const fn int(bits: u32) -> Ty {
        Ty { element: Element::Int(bits), lanes: 1 }
    }

    pub fn times(self, lanes: u32) -> Ty {
        Ty { lanes, ..self }
    }

    pub fn of(self, element: Element) -> Ty {
        Ty { element, ..self }
    }

    pub fn of_ints(self, bits: u32) -> Ty {
        self.of(Element::Int(bits))
    }

    /// Of one lane.
    pub fn bits(self) -> u32 {
        match self.element {
            Element::Int(bits) => bits,
            Element::Half => 16,
            Element::Float => 32,
            Element::Double | Element::Ptr => 64,
        }
    }

    /// Of one lane.
    pub fn bytes(self) -> i64 {
        self.bits().div_ceil(8).into()
    }

    /// Its part in the name of an intrinsic.
    pub fn mangled(self) -> String {
        let element = match self.element {
            Element::Int(bits) => format!("i{bits}"),
            Element::Ptr => "p0".into(),
            _ => format!("f{}", self.bits()),
        };
        if self.lanes == 1 { element } else { format!("v{}{element}", self.lanes) }
    }

    /// The constant with these low bits in every lane.
    pub fn constant(self, bits: i64) -> Operand {
        self.ramp(bits, 0)
    }

    pub fn float(self, value: f64) -> Operand {
        match self.element {
            Element::Float => self.constant((value as f32).to_bits().into()),
            _ => self.constant(value.to_bits() as i64),
        }
    }

    /// The constant whose lanes count up from `first` by `step`.
    pub fn ramp(self, first: i64, step: i64) -> Operand {
        Operand { ty: self, name: Name::Constant { first, step } }
    }
}

impl From<Type> for Ty {
    fn from(ty: Type) -> Ty {
        let element = match ty {
            Type::F32 => Element::Float,
            Type::F64 => Element::Double,
            Type::Ptr => Element::Ptr,
            _ => Element::Int(ty.bits()),
        };
        Ty { element, lanes: 1 }
    }
}

impl Display for Ty {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.element {
            _ if self.lanes > 1 => write!(f, "<{} x {}>", self.lanes, self.times(1)),
            Element::Int(bits) => write!(f, "i{bits}"),
            Element::Half => f.write_str("half"),
            Element::Float => f.write_str("float"),
            Element::Double => f.write_str("double"),
            Element::Ptr => f.write_str("ptr"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    Register(u32),
    Constant { first: i64, step: i64 },
    Data(u32),
}

/// `{}` writes its type and name, and `{:#}` only its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub ty: Ty,
    pub name: Name,
}

impl Operand {
    /// The sign-extended bits of a constant that is the same in every lane.
    pub fn constant(self) -> Option<i64> {
        let Name::Constant { first, step: 0 } = self.name else { return None };
        let unused = 64u32.saturating_sub(self.ty.bits());
        Some((first << unused) >> unused)
    }

    pub fn is_true(self) -> bool {
        self.ty.bits() == 1 && self.constant() == Some(-1)
    }
}

impl From<Constant> for Operand {
    fn from(constant: Constant) -> Operand {
        Ty::from(constant.ty()).constant(constant.signed())
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !f.alternate() {
            write!(f, "{} ", self.ty)?;
        }
        match self.name {
            Name::Register(number) => write!(f, "%v{number}"),
            Name::Data(number) => write!(f, "@data{number}"),
            Name::Constant { first: 0, step: 0 } => f.write_str("zeroinitializer"),
            Name::Constant { first, step: 0 } if self.ty.lanes > 1 => {
                let (ty, one) = (self.ty, self.ty.times(1).constant(first));
                let zeros = ty.of_ints(32).constant(0);
                write!(f, "shufflevector ({ty} insertelement ({ty} poison, {one}, i32 0), ")?;
                write!(f, "{ty} poison, {zeros})")
            }
            Name::Constant { first, step } if self.ty.lanes > 1 => {
                for lane in 0..self.ty.lanes {
                    let bits = first.wrapping_add(step.wrapping_mul(lane.into()));
                    let before = if lane == 0 { "<" } else { ", " };
                    write!(f, "{before}{}", self.ty.times(1).constant(bits))?;
                }
                f.write_str(">")
            }
            Name::Constant { first, .. } => {
                let int = self.ty.of_ints(self.ty.bits()).constant(first);
                match self.ty.element {
                    Element::Int(1) => write!(f, "{}", first & 1 == 1),
                    Element::Int(_) => write!(f, "{}", int.constant().unwrap_or(first)),
                    Element::Ptr => write!(f, "inttoptr ({int} to ptr)"),
                    // Unlike a literal, this keeps every bit of a NaN.
                    _ => write!(f, "bitcast ({int} to {})", self.ty),
                }
            }
        }
    }
}
