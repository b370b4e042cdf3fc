//! A module as bytes. Every later release must read what this writes: see `docs/module-format.md`.

mod contents;
mod stored;
mod validate;

use std::fs::File;
use std::io::Read as _;
use std::path::Path;

pub use contents::{
    Contents, Pointer, SavedGraph, SavedKernel, SavedLayout, SavedOperand, SavedStep, Signature,
    Span, Variable,
};
use isokern_runtime::{Error, ErrorKind, Result, library};
pub use stored::{Read, Stored};
pub use validate::check_name;

pub const MAGIC: &[u8; 16] = b"\x7fisokern module\0";
pub const VERSION: u64 = 1;
/// The magic number, the version, the length of the rest, and the BLAKE3 hash of that.
pub const HEADER_BYTES: usize = 16 + 8 + 8 + 32;
pub const MOST_BYTES: u64 = 1 << 30;

pub(crate) fn refusal(why: impl std::fmt::Display) -> Error {
    library::error(ErrorKind::InvalidModule, why.to_string())
}

/// How many bytes a module takes in all, from up to its first [`HEADER_BYTES`].
pub fn length(header: &[u8]) -> Result<usize> {
    if !header.starts_with(MAGIC) {
        let is_cut = MAGIC.starts_with(header);
        return Err(refusal(if is_cut { "it is cut short" } else { "it is no isokern module" }));
    }
    match <[u64; 2]>::read(&mut &header[MAGIC.len()..]).map_err(|_| refusal("it is cut short"))? {
        [VERSION, length @ ..=MOST_BYTES] => Ok(HEADER_BYTES + length as usize),
        [VERSION, length] => Err(refusal(format!(
            "it says that it has {length} bytes, and the most is {MOST_BYTES}"
        ))),
        [0, _] => Err(refusal("it is damaged: there is no format 0")),
        [version, _] => Err(refusal(format!(
            "it has format {version}, and this release reads up to {VERSION}; update isokern"
        ))),
    }
}

/// Reads no more of a file than its header says that it has, and one byte.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let failed = |error: std::io::Error| library::error(ErrorKind::Io, error.to_string());
    let (file, mut bytes) = (File::open(path).map_err(failed)?, Vec::new());
    (&file).take(HEADER_BYTES as u64).read_to_end(&mut bytes).map_err(failed)?;
    let rest = (length(&bytes)? + 1 - bytes.len()) as u64;
    let present = file.metadata().map_or(0, |metadata| metadata.len());
    bytes.try_reserve(rest.min(present) as usize).map_err(|error| failed(error.into()))?;
    file.take(rest).read_to_end(&mut bytes).map_err(failed)?;
    Ok(bytes)
}

impl Contents {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.validate().map_err(crate::invalid)?;
        let mut body = Vec::new();
        self.write(&mut body);
        if body.len() as u64 > MOST_BYTES {
            return Err(crate::invalid(format!(
                "it has {} bytes, and the most is {MOST_BYTES}",
                body.len()
            )));
        }
        Ok(seal(&body))
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (expected, found) = (length(bytes)?, bytes.len());
        if found < expected {
            return Err(refusal(format!("it is cut short, at {found} of its {expected} bytes")));
        } else if found > expected {
            return Err(refusal(format!("it goes on after its {expected} bytes")));
        }
        let (header, mut body) = bytes.split_at(HEADER_BYTES);
        if !header.ends_with(blake3::hash(body).as_bytes()) {
            return Err(refusal("it has been altered: its checksum does not match"));
        }
        let read = Self::read(&mut body).and_then(|contents| match body {
            [] => contents.validate().map(|()| contents),
            _ => Err("there are bytes after its last part".into()),
        });
        read.map_err(|why| refusal(format!("it is malformed: {why}")))
    }
}

/// Puts a header before the stored contents.
pub fn seal(body: &[u8]) -> Vec<u8> {
    let (version, length) = (VERSION.to_le_bytes(), (body.len() as u64).to_le_bytes());
    [MAGIC, &version[..], &length, blake3::hash(body).as_bytes(), body].concat()
}
