//! Element types, and how a header spells them.

use std::fmt;

use crate::problem::{Problem, quoted};

/// What an element's bytes mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
    Complex,
}

/// The type of an element. It displays as NumPy's name for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dtype {
    pub kind: Kind,
    /// Of the whole element, so both parts of a complex number.
    pub bytes: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ByteOrder {
    Little,
    Big,
}

const NATIVE: ByteOrder =
    if cfg!(target_endian = "big") { ByteOrder::Big } else { ByteOrder::Little };

impl Kind {
    const ALL: [Self; 5] = [Self::Bool, Self::Signed, Self::Unsigned, Self::Float, Self::Complex];

    fn letter(self) -> u8 {
        match self {
            Self::Bool => b'b',
            Self::Signed => b'i',
            Self::Unsigned => b'u',
            Self::Float => b'f',
            Self::Complex => b'c',
        }
    }
}

impl Dtype {
    /// The header's spelling, in the host's byte order.
    pub(super) fn descr(self) -> String {
        let order = match NATIVE {
            _ if self.bytes == 1 => '|',
            ByteOrder::Little => '<',
            ByteOrder::Big => '>',
        };
        format!("{order}{}{}", char::from(self.kind.letter()), self.bytes)
    }

    /// The byte order of a file whose elements are of this type.
    pub(super) fn match_descr(self, descr: &[u8]) -> Result<ByteOrder, Problem> {
        let (order, code) = match descr {
            [b'<', code @ ..] => (ByteOrder::Little, code),
            [b'>', code @ ..] => (ByteOrder::Big, code),
            [b'|' | b'=', code @ ..] | code => (NATIVE, code),
        };
        let (found, advice) = match (Self::from_code(code), code) {
            (Some(found), _) if found == self => return Ok(order),
            // C's `long double`, which Rust lacks. Quoting its code would suggest Rust's `f16`.
            (Some(found), b"f16" | b"c32") => (found.to_string(), "convert it"),
            (Some(found), _) => (found.to_string(), "load it as that type, or convert it"),
            (None, [b'O', ..]) => ("pickled Python objects".into(), "convert it"),
            (None, _) => (format!("the unsupported type {}", quoted(descr)), "convert it"),
        };
        Err(Problem::Invalid(format!(
            "{self} was asked for, but the file holds {found}; {advice} with NumPy's `astype`"
        )))
    }

    fn from_code(code: &[u8]) -> Option<Self> {
        let (letter, digits) = code.split_first()?;
        let kind = Kind::ALL.into_iter().find(|kind| kind.letter() == *letter)?;
        let bytes = str::from_utf8(digits).ok()?.parse().ok()?;
        let exists = match kind {
            Kind::Bool => bytes == 1,
            Kind::Signed | Kind::Unsigned => matches!(bytes, 1 | 2 | 4 | 8),
            Kind::Float => matches!(bytes, 2 | 4 | 8 | 16),
            Kind::Complex => matches!(bytes, 8 | 16 | 32),
        };
        exists.then_some(Self { kind, bytes })
    }

    /// Turns a file's bytes into valid values for the host.
    pub(super) fn make_native(self, data: &mut [u8], order: ByteOrder) {
        if self.kind == Kind::Bool {
            // NumPy takes any other byte as true, but in Rust it is undefined behaviour.
            data.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        } else if order != NATIVE {
            let number = if self.kind == Kind::Complex { self.bytes / 2 } else { self.bytes };
            data.chunks_exact_mut(number).for_each(<[u8]>::reverse);
        }
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = match self.kind {
            Kind::Bool => return f.write_str("bool"),
            Kind::Signed => "int",
            Kind::Unsigned => "uint",
            Kind::Float => "float",
            Kind::Complex => "complex",
        };
        write!(f, "{name}{}", self.bytes * 8)
    }
}
