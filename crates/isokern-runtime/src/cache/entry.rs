//! An entry's file: a magic number, the image's length, a checksum and the image.

use std::fs::OpenOptions;
use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

use super::Key;
use crate::system::files;

const MAGIC: &[u8; 8] = b"isokern\0";
const HEADER_BYTES: usize = 8 + 8 + 32;
const MAX_IMAGE_BYTES: u64 = 64 << 20;

/// `None` if the image is too large to be read back.
pub(super) fn encode(key: &Key, image: &[u8]) -> Option<Vec<u8>> {
    let length = Some(image.len() as u64).filter(|&length| length <= MAX_IMAGE_BYTES)?;
    Some([MAGIC, &length.to_le_bytes()[..], &key.checksum(image), image].concat())
}

/// Gives the image, and marks the entry as just used.
pub(super) fn read(path: &Path, key: &Key) -> io::Result<Vec<u8>> {
    let invalid = |reason| Err(io::Error::new(io::ErrorKind::InvalidData, reason));
    let (mut file, metadata) = files::open_plain(path, OpenOptions::new().read(true))?;
    files::check_private(&metadata)?;
    let length = metadata.len().checked_sub(HEADER_BYTES as u64);
    let Some(length @ ..=MAX_IMAGE_BYTES) = length else {
        return invalid("no entry has this size");
    };
    let mut header = [0; HEADER_BYTES];
    file.read_exact(&mut header)?;
    if header[..8] != *MAGIC || header[8..16] != length.to_le_bytes() {
        return invalid("it is not an entry, or not a whole one");
    }
    let mut image = vec![0; length as usize];
    file.read_exact(&mut image)?;
    if header[16..] != key.checksum(&image) {
        return invalid("it is damaged, or is another kernel's");
    }
    // A read-only cache is still of use.
    _ = file.set_modified(SystemTime::now());
    Ok(image)
}
