//! The types of generated code, and their literals.

use std::fmt;

use crate::scope::Writer;

#[derive(Clone, PartialEq)]
pub enum Ty {
    Bool,
    /// Whether it is signed, and its name.
    Int(bool, &'static str),
    Float(&'static str),
    Array(Box<Ty>, usize),
    Pair(Box<Ty>, Box<Ty>),
    Option(Box<Ty>),
    /// The struct and the enum of `tests/compare/support.rs`.
    Record,
    Mode,
}

pub const U8: Ty = Ty::Int(false, "u8");
pub const U32: Ty = Ty::Int(false, "u32");
pub const I32: Ty = Ty::Int(true, "i32");
pub const USIZE: Ty = Ty::Int(false, "usize");

impl Ty {
    pub fn is_scalar(&self) -> bool {
        matches!(self, Ty::Bool | Ty::Int(..) | Ty::Float(_))
    }

    /// Each field's name and type.
    pub fn fields(&self) -> Vec<(&'static str, Ty)> {
        match self {
            Ty::Pair(first, second) => vec![("0", (**first).clone()), ("1", (**second).clone())],
            Ty::Record => vec![("tag", U8), ("count", I32), ("cells", Ty::Array(U32.into(), 3))],
            _ => Vec::new(),
        }
    }

    /// Whether a value of this type is a `part`, or has one among its fields and elements.
    pub fn holds(&self, part: &Ty) -> bool {
        self == part
            || matches!(self, Ty::Array(element, _) if element.holds(part))
            || self.fields().iter().any(|(_, field)| field.holds(part))
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ty::Bool => f.write_str("bool"),
            Ty::Int(_, name) | Ty::Float(name) => f.write_str(name),
            Ty::Array(element, length) => write!(f, "[{element}; {length}]"),
            Ty::Pair(first, second) => write!(f, "({first}, {second})"),
            Ty::Option(inner) => write!(f, "Option<{inner}>"),
            Ty::Record => f.write_str("Record"),
            Ty::Mode => f.write_str("Mode"),
        }
    }
}

pub fn any_number(random: &mut fastrand::Rng, floats: bool) -> Ty {
    const NAMES: [&str; 14] = [
        "i8", "u8", "i16", "u16", "i32", "i32", "u32", "u32", "i64", "u64", "isize", "usize",
        "f32", "f64",
    ];
    let name = NAMES[random.u32(..if floats { 14 } else { 12 }) as usize];
    if name.starts_with('f') { Ty::Float(name) } else { Ty::Int(name.starts_with('i'), name) }
}

impl Writer {
    /// Mostly from the seed's few favourites, so that variables get used.
    pub fn int(&mut self) -> Ty {
        if self.one_in(6) {
            any_number(&mut self.random, false)
        } else {
            self.pick(&self.favourites.clone()[..2])
        }
    }

    pub fn number(&mut self) -> Ty {
        if self.one_in(6) {
            any_number(&mut self.random, true)
        } else {
            self.pick(&self.favourites.clone())
        }
    }

    pub fn scalar(&mut self) -> Ty {
        if self.one_in(8) { Ty::Bool } else { self.number() }
    }

    pub fn any_type(&mut self) -> Ty {
        match self.below(19) {
            0..=2 => Ty::Array(self.scalar().into(), 2 + self.below(3)),
            3 => Ty::Array(Ty::Array(self.number().into(), 2).into(), 2),
            4 => Ty::Array(Ty::Pair(self.scalar().into(), self.number().into()).into(), 2),
            5 | 6 => Ty::Pair(self.scalar().into(), self.scalar().into()),
            7 => Ty::Option(self.scalar().into()),
            8 => Ty::Record,
            9 => Ty::Mode,
            // Too large for registers, so that a value is a pointer to a copy.
            10 => Ty::Array(self.number().into(), 66),
            _ => self.scalar(),
        }
    }

    /// A constant of a scalar type. It has no suffix only if its type is `inferred`.
    pub fn literal(&mut self, ty: &Ty, inferred: bool) -> String {
        let suffix = if inferred && !self.one_in(5) { String::new() } else { ty.to_string() };
        match *ty {
            Ty::Int(..) | Ty::Float(_) if self.one_in(10) => {
                format!("{ty}::{}", self.pick(&["MIN", "MAX"]))
            }
            Ty::Int(signed, name) => {
                let bits = name[1..].parse::<u32>().unwrap_or(64) - u32::from(signed);
                let most = u64::MAX >> (64 - bits);
                let digits = match self.below(8) {
                    0 => (most - self.below(3) as u64).to_string(),
                    1 => format!("{:#x}_", self.random.u64(..=most)),
                    2 => self.below(70).to_string(),
                    _ => self.below(8).to_string(),
                };
                let text = format!("{digits}{suffix}");
                if signed && self.one_in(4) { format!("(-{text})") } else { text }
            }
            Ty::Float(_) => {
                // The last is rounded differently as an `f32` and by way of an `f64`.
                let digits = self.pick(&[
                    "0.0",
                    "1.0",
                    "0.1",
                    "2.5",
                    "3e9",
                    "1e-40",
                    "255.5",
                    "16777217.0",
                    "1.00000005960464477539062501",
                ]);
                if self.one_in(4) {
                    format!("(-{digits}{suffix})")
                } else {
                    format!("{digits}{suffix}")
                }
            }
            _ => self.random.bool().to_string(),
        }
    }
}
