//! The tags by which C says what its numbers are.

use isokern_ir::Shown::{self, Bool, Float, Signed, Unsigned};
use isokern_ir::Type::{F32, F64, I8, I16, I32, I64};
use isokern_ir::signature::{Element, name_of};
use isokern_module::given::Claim;

use super::status::{Result, invalid};

/// The type of each number in a value or a buffer. A vector, an array, a complex number or a struct
/// whose numbers are all alike has their type.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Type(u32);

impl Type {
    /// For a struct with numbers of several types, or with padding. Only its size is checked.
    pub const BYTES: Self = Self(1);
    pub const BOOL: Self = Self(2);
    pub const I8: Self = Self(3);
    pub const U8: Self = Self(4);
    pub const I16: Self = Self(5);
    pub const U16: Self = Self(6);
    pub const I32: Self = Self(7);
    pub const U32: Self = Self(8);
    /// Also Rust's `isize`.
    pub const I64: Self = Self(9);
    /// Also Rust's `usize`.
    pub const U64: Self = Self(10);
    pub const F16: Self = Self(11);
    pub const F32: Self = Self(12);
    pub const F64: Self = Self(13);
}

const NUMBERS: [(Type, Shown); 12] = [
    (Type::BOOL, Bool),
    (Type::I8, Signed(I8)),
    (Type::U8, Unsigned(I8)),
    (Type::I16, Signed(I16)),
    (Type::U16, Unsigned(I16)),
    (Type::I32, Signed(I32)),
    (Type::U32, Unsigned(I32)),
    (Type::I64, Signed(I64)),
    (Type::U64, Unsigned(I64)),
    (Type::F16, Float(I16)),
    (Type::F32, Float(F32)),
    (Type::F64, Float(F64)),
];

impl Type {
    pub(super) fn of(element: Option<&Element>) -> Self {
        let number = element.and_then(Element::uniform);
        NUMBERS.iter().find(|known| Some(known.1) == number).map_or(Self::BYTES, |known| known.0)
    }

    /// `None` for bytes.
    pub(super) fn number(self) -> Result<Option<Shown>> {
        match NUMBERS.iter().find(|known| known.0 == self) {
            None if self != Self::BYTES => Err(invalid(format!("{} is no isokern_type", self.0))),
            known => Ok(known.map(|known| known.1)),
        }
    }

    pub(super) fn claim(self) -> Result<Claim> {
        Ok(self.number()?.map_or(Claim::Bytes, Claim::AllOf))
    }

    pub(super) fn size(self) -> Result<usize> {
        Ok(self.number()?.map_or(1, |number| number.ty().bytes() as usize))
    }

    pub(super) fn name(self) -> String {
        self.number().ok().flatten().map_or("bytes".into(), name_of)
    }

    /// Refuses to mix two types of numbers. Bytes go with any.
    pub(super) fn check_like(self, other: Self) -> Result {
        if self == other || [self, other].contains(&Self::BYTES) {
            return Ok(());
        }
        Err(invalid(format!("one side holds `{}`, and the other `{}`", self.name(), other.name())))
    }
}
