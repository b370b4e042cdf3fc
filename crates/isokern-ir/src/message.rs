//! The text of faults and printing. Devices report only numbers, and the host formats them.

use std::fmt::{Binary, Debug, Display, LowerExp, LowerHex, Octal, UpperExp, UpperHex};

use smallvec::{SmallVec, smallvec};

use crate::{Conversion, Type};

/// The most values that a check may report, so that a fault's record has a fixed size.
pub const MAX_FAULT_VALUES: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Message {
    /// `None` for printed text.
    pub fault: Option<FaultKind>,
    /// Each takes as many of the instruction's values as it shows.
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    OutOfBounds,
    DivisionByZero,
    /// `MIN / -1` and `MIN % -1`.
    Overflow,
    /// A failed `assert!`, a `panic!` and their kin.
    Assertion,
    /// A field's pool or list has no room.
    Full,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    Text(String),
    Value(Shown, Format),
    Printf(Conversion),
}

/// How a value's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shown {
    Bool,
    Signed(Type),
    Unsigned(Type),
    Float(Type),
}

impl Shown {
    pub fn ty(self) -> Type {
        match self {
            Shown::Bool => Type::Bool,
            Shown::Signed(ty) | Shown::Unsigned(ty) | Shown::Float(ty) => ty,
        }
    }
}

/// A format specification of `std::fmt`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Format {
    pub style: Style,
    pub fill: Option<char>,
    pub align: Option<Align>,
    pub plus: bool,
    pub alternate: bool,
    pub zero: bool,
    pub width: u16,
    pub precision: Option<u16>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Style {
    #[default]
    Display,
    Debug,
    LowerHex,
    UpperHex,
    Octal,
    Binary,
    LowerExp,
    UpperExp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Align {
    Left,
    Center,
    Right,
}

impl Message {
    /// The types of the values that the message takes.
    pub fn value_types(&self) -> impl Iterator<Item = Type> {
        self.pieces.iter().flat_map(|piece| -> SmallVec<[Type; 4]> {
            match piece {
                Piece::Text(_) => SmallVec::new(),
                Piece::Value(shown, _) => smallvec![shown.ty()],
                Piece::Printf(conversion) => conversion.value_types().collect(),
            }
        })
    }

    /// The text that `format!` or `printf` would give for these bits.
    pub fn render(&self, values: &[u64]) -> String {
        let mut text = Vec::new();
        self.render_into(values, &mut text);
        String::from_utf8_lossy(&text).into_owned()
    }

    /// The same, as bytes: C may print a character in several parts.
    pub fn render_into(&self, values: &[u64], text: &mut Vec<u8>) {
        let mut values = values.iter().copied();
        for piece in &self.pieces {
            match piece {
                Piece::Text(literal) => text.extend(literal.bytes()),
                Piece::Value(shown, format) => {
                    let shown = values.next().map(|bits| format.render(*shown, bits));
                    text.extend(shown.as_deref().unwrap_or("?").bytes());
                }
                Piece::Printf(conversion) => conversion.render(&mut values, text),
            }
        }
    }
}

macro_rules! with_precision {
    ($format:expr, $value:expr, $style:literal) => {
        match $format.precision.map(usize::from) {
            Some(precision) => format!(concat!("{:.*", $style, "}"), precision, $value),
            None => format!(concat!("{:", $style, "}"), $value),
        }
    };
}

impl Format {
    fn render(&self, shown: Shown, bits: u64) -> String {
        let bits = bits & shown.ty().mask();
        let (prefix, text) = match (shown, self.radix(bits)) {
            (Shown::Bool, _) => return self.pad(with_precision!(self, bits != 0, ""), Align::Left),
            (Shown::Float(Type::F32), _) => ("", self.decimal(f32::from_bits(bits as u32))),
            (Shown::Float(_), _) => ("", self.decimal(f64::from_bits(bits))),
            (_, Some((prefix, digits))) => (if self.alternate { prefix } else { "" }, digits),
            (Shown::Signed(ty), None) => ("", self.decimal(ty.signed(bits))),
            (Shown::Unsigned(_), None) => ("", self.decimal(bits)),
        };
        let (sign, digits) = match text.strip_prefix('-') {
            Some(digits) => ("-", digits),
            None if self.plus && text != "NaN" => ("+", &*text),
            None => ("", &*text),
        };
        let width = if self.zero { usize::from(self.width) } else { 0 };
        let width = width.saturating_sub(sign.len() + prefix.len());
        self.pad(format!("{sign}{prefix}{digits:0>width$}"), Align::Right)
    }

    fn radix(&self, bits: impl LowerHex + UpperHex + Octal + Binary) -> Option<(&str, String)> {
        match self.style {
            Style::LowerHex => Some(("0x", format!("{bits:x}"))),
            Style::UpperHex => Some(("0x", format!("{bits:X}"))),
            Style::Octal => Some(("0o", format!("{bits:o}"))),
            Style::Binary => Some(("0b", format!("{bits:b}"))),
            _ => None,
        }
    }

    fn decimal(&self, value: impl Display + Debug + LowerExp + UpperExp) -> String {
        match self.style {
            Style::Debug => with_precision!(self, value, "?"),
            Style::LowerExp => with_precision!(self, value, "e"),
            Style::UpperExp => with_precision!(self, value, "E"),
            _ => with_precision!(self, value, ""),
        }
    }

    fn pad(&self, text: String, default: Align) -> String {
        let missing = usize::from(self.width).saturating_sub(text.len());
        let before = match self.align.unwrap_or(default) {
            Align::Left => 0,
            Align::Center => missing / 2,
            Align::Right => missing,
        };
        let fill = self.fill.unwrap_or(' ').to_string();
        fill.repeat(before) + &text + &fill.repeat(missing - before)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_formatted_as_std_does() {
        let plain = Format::default();
        let (byte, float) = (Shown::Signed(Type::I8), Shown::Float(Type::F32));
        let bits = |value: f32| u64::from(value.to_bits());
        let hex = Format { style: Style::LowerHex, alternate: true, zero: true, width: 6, ..plain };
        let fixed = Format { plus: true, zero: true, width: 8, precision: Some(2), ..plain };
        let centred = Format { fill: Some('é'), align: Some(Align::Center), width: 7, ..plain };
        assert_eq!(plain.render(byte, 0xf9), "-7");
        assert_eq!(hex.render(byte, 0xf9), format!("{:#06x}", -7i8));
        assert_eq!(fixed.render(float, bits(1.005)), format!("{:+08.2}", 1.005f32));
        assert_eq!(fixed.render(float, bits(f32::NAN)), format!("{:+08.2}", f32::NAN));
        assert_eq!(centred.render(Shown::Bool, 1), format!("{:é^7}", true));
        assert_eq!(Format { style: Style::Debug, ..plain }.render(float, bits(1.0)), "1.0");
    }
}
