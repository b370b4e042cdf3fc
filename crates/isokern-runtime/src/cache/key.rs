//! What an entry is found by.

use std::hash::{Hash, Hasher};

const SUFFIX: &str = ".isokern";

/// The sources of everything between a module and its image.
pub(crate) const ISOKERN: [&str; 3] =
    [isokern_ir::FINGERPRINT, isokern_codegen::FINGERPRINT, env!("ISOKERN_FINGERPRINT")];

/// The toolchain has a part of its own, so that a machine without one can still find code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Key {
    source: [u8; 32],
    toolchain: u64,
}

impl Key {
    /// `source` is all that decides the image, apart from isokern itself and the toolchain.
    pub fn new(source: &impl Hash) -> Self {
        Self { source: digest(&(ISOKERN, source)), toolchain: 0 }
    }

    pub fn with_toolchain(self, toolchain: &str) -> Self {
        let digest = digest(&toolchain);
        Self { toolchain: u64::from_be_bytes(digest.as_chunks().0[0]), ..self }
    }

    pub(super) fn file_name(&self) -> String {
        format!("{:032x}-{:016x}{SUFFIX}", self.short_source(), self.toolchain)
    }

    fn short_source(&self) -> u128 {
        u128::from_be_bytes(self.source.as_chunks().0[0])
    }

    /// The key of the entry with this name, if that is for the same source.
    pub(super) fn sibling(&self, file_name: &str) -> Option<Self> {
        let (source, toolchain) = parse(file_name)?;
        (source == self.short_source()).then_some(Self { toolchain, ..*self })
    }

    /// Covers the whole key too, so that an entry under another's name does not pass.
    pub(super) fn checksum(&self, image: &[u8]) -> [u8; 32] {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&self.source).update(&self.toolchain.to_le_bytes()).update(image);
        hasher.finalize().into()
    }
}

pub(super) fn is_entry_name(file_name: &str) -> bool {
    parse(file_name).is_some()
}

fn parse(file_name: &str) -> Option<(u128, u64)> {
    let (source, toolchain) = file_name.strip_suffix(SUFFIX)?.split_once('-')?;
    Some((hexadecimal(source, 32)?, hexadecimal(toolchain, 16)? as u64))
}

/// Reads exactly so many lower-case digits.
pub(super) fn hexadecimal(text: &str, digits: usize) -> Option<u128> {
    let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    u128::from_str_radix(text, 16)
        .ok()
        .filter(|_| text.len() == digits && text.bytes().all(is_digit))
}

/// A cryptographic hash of all that a value feeds to a [`Hasher`].
pub(crate) fn digest(value: &impl Hash) -> [u8; 32] {
    let mut transcript = Transcript(Vec::new());
    value.hash(&mut transcript);
    blake3::hash(&transcript.0).into()
}

/// IR is mostly small numbers, so each is written in as few bytes as it needs.
struct Transcript(Vec<u8>);

impl Hasher for Transcript {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    #[inline]
    fn write_u64(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    fn write_u32(&mut self, number: u32) {
        self.write_u64(number.into());
    }

    fn write_usize(&mut self, number: usize) {
        self.write_u64(number as u64);
    }

    fn finish(&self) -> u64 {
        u64::from_le_bytes(blake3::hash(&self.0).as_bytes().as_chunks().0[0])
    }
}
