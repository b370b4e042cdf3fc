//! Everything before the data.
//!
//! The versions differ in the width of the header's length, and in the encoding of its text. Only
//! the field names of structured types go beyond ASCII, so the text is parsed as bytes.

use std::io::Read;

use super::{Dtype, Source};
use crate::problem::{Problem, quoted};

const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER_BYTES: usize = 1 << 20;
/// NumPy starts the data at a multiple of this.
const ALIGNMENT: usize = 64;
/// NumPy leaves room for the first axis to grow to this many digits.
const GROWTH_DIGITS: usize = 21;

pub(super) struct Header {
    pub descr: Vec<u8>,
    pub fortran_order: bool,
    pub shape: Vec<usize>,
}

/// Version 1.0, which has room for any shape that NumPy allows.
pub(super) fn encode(dtype: Dtype, shape: &[usize]) -> Vec<u8> {
    let lengths: Vec<_> = shape.iter().map(usize::to_string).collect();
    let tuple = lengths.join(", ") + if shape.len() == 1 { "," } else { "" };
    let descr = dtype.descr();
    let text = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({tuple}), }}");
    let growth = lengths.first().map_or(0, |first| GROWTH_DIGITS - first.len());

    let start = MAGIC.len() + 4;
    // NumPy pads with at least one space, and then the newline.
    let end = (start + text.len() + growth + 2).next_multiple_of(ALIGNMENT);
    let length = u16::try_from(end - start).expect("the number of axes was checked");
    let mut bytes = [MAGIC, &[1, 0], &length.to_le_bytes(), text.as_bytes()].concat();
    bytes.resize(end - 1, b' ');
    bytes.push(b'\n');
    bytes
}

pub(super) fn read(source: &mut Source<impl Read>) -> Result<Header, Problem> {
    check_magic(&source.at_most(MAGIC.len())?).map_err(Problem::Invalid)?;
    let version = source.exactly(2, "the version")?;
    let width = match (version[0], version[1]) {
        (1, 0) => 2,
        (2 | 3, 0) => 4,
        (major, minor) => {
            return Err(Problem::Invalid(format!(
                "the file has version {major}.{minor} of the format, not 1.0, 2.0 or 3.0"
            )));
        }
    };
    let length = source.exactly(width, "the header's length")?;
    let length = length.iter().rfold(0, |high, &byte| high << 8 | usize::from(byte));
    if length > MAX_HEADER_BYTES {
        return Err(Problem::Invalid(format!(
            "the header claims {length} bytes, but the limit is {MAX_HEADER_BYTES}"
        )));
    }
    let text = source.exactly(length, "the header")?;
    // Otherwise the data does not start here, and every element would be misread.
    let Some(rest) = text.strip_suffix(b"\n") else {
        return Err(Problem::Invalid(
            "the header does not end with a newline; the file is damaged, or was copied as text"
                .into(),
        ));
    };
    Parser { rest }.header().map_err(Problem::Invalid)
}

fn check_magic(start: &[u8]) -> Result<(), String> {
    match start {
        MAGIC => Ok(()),
        [] => Err("the file is empty".into()),
        _ if MAGIC.starts_with(start) => Err("the file is truncated before its header".into()),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => {
            Err("the file is a .npz or other zip archive; unzip it, and load a .npy file from it"
                .into())
        }
        _ => Err(format!(
            "the file is not in the .npy format: it starts with {}, not {}",
            quoted(start),
            quoted(MAGIC)
        )),
    }
}

/// Reads the few Python literals that a header has. Nothing nests, so nothing recurses.
struct Parser<'a> {
    rest: &'a [u8],
}

impl<'a> Parser<'a> {
    fn header(mut self) -> Result<Header, String> {
        let (mut descr, mut fortran_order, mut shape) = (None, None, None);
        self.expect("{")?;
        while !self.eat("}") {
            let key = self.string()?;
            self.expect(":")?;
            let repeated = match key {
                b"descr" => descr.replace(self.descr()?).is_some(),
                b"fortran_order" => fortran_order.replace(self.boolean()?).is_some(),
                b"shape" => shape.replace(self.shape()?).is_some(),
                _ => return Err(format!("the header has the unknown key {}", quoted(key))),
            };
            if repeated {
                return Err(format!("the header has the key {} twice", quoted(key)));
            }
            if !self.is_at("}") {
                self.expect(",")?;
            }
        }
        if !self.rest.trim_ascii().is_empty() {
            return Err(self.expected("only padding"));
        }
        let missing = |key| format!("the header lacks the key \"{key}\"");
        Ok(Header {
            descr: descr.ok_or_else(|| missing("descr"))?.to_vec(),
            fortran_order: fortran_order.ok_or_else(|| missing("fortran_order"))?,
            shape: shape.ok_or_else(|| missing("shape"))?,
        })
    }

    fn descr(&mut self) -> Result<&'a [u8], String> {
        if self.is_at("[") || self.is_at("(") {
            return Err("the file holds a structured type; save each field as an array".into());
        }
        self.string()
    }

    fn boolean(&mut self) -> Result<bool, String> {
        if self.eat("True") {
            Ok(true)
        } else if self.eat("False") {
            Ok(false)
        } else {
            Err(self.expected("`True` or `False`"))
        }
    }

    fn shape(&mut self) -> Result<Vec<usize>, String> {
        let mut shape = Vec::new();
        self.expect("(")?;
        while !self.eat(")") {
            shape.push(self.length()?);
            // Without its comma, `(3,)` is no tuple.
            if shape.len() == 1 || !self.is_at(")") {
                self.expect(",")?;
            }
        }
        Ok(shape)
    }

    fn length(&mut self) -> Result<usize, String> {
        self.rest = self.rest.trim_ascii_start();
        let count = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        if count == 0 {
            return Err(self.expected("the length of an axis"));
        }
        let (digits, rest) = self.rest.split_at(count);
        // Python 2 wrote its long integers as `3L`.
        self.rest = rest.strip_prefix(b"L").unwrap_or(rest);
        let length = str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
        length.ok_or_else(|| format!("an axis of {} is too large for any memory", quoted(digits)))
    }

    fn string(&mut self) -> Result<&'a [u8], String> {
        if let [quote @ (b'\'' | b'"'), rest @ ..] = self.rest.trim_ascii_start()
            && let Some(end) = rest.iter().position(|byte| byte == quote)
        {
            self.rest = &rest[end + 1..];
            return Ok(&rest[..end]);
        }
        Err(self.expected("a string"))
    }

    fn is_at(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.starts_with(token.as_bytes())
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.is_at(token);
        if found {
            self.rest = &self.rest[token.len()..];
        }
        found
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.trim_ascii() {
            [] => format!("the header ends where it should have {what}"),
            found => format!("the header has {} where it should have {what}", quoted(found)),
        }
    }
}
