//! The disk cache of compiled kernels.
//!
//! It is one folder with a file for each entry. Processes share it without locks: an entry appears
//! by a rename, and any of them may vanish at any time.

mod entry;
mod file;
mod key;
#[cfg(test)]
mod tests;
mod trim;

use std::io;
use std::path::{Path, PathBuf};

pub(crate) use file::replace;
pub(crate) use key::{ISOKERN, Key, digest};
pub use trim::Usage;

use crate::system::files;
use crate::{Result, settings};

pub struct Cache {
    folder: PathBuf,
    limit: u64,
}

impl Cache {
    /// The cache that `ISOKERN_CACHE` and `ISOKERN_CACHE_SIZE` describe, or `None` if it is off.
    pub fn from_env() -> Result<Option<Self>> {
        let limit = settings::cache_size()?;
        Ok(settings::cache_folder()?.map(|folder| Self { folder, limit }))
    }

    /// It is made when the first entry is written.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The most bytes that its entries take.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// The image that was stored for this key. An error says why there is none to be trusted.
    pub(crate) fn get(&self, key: &Key) -> io::Result<Vec<u8>> {
        entry::read(&self.folder.join(key.file_name()), key)
    }

    /// An image for the key's source, whichever toolchain made it.
    pub(crate) fn get_from_any_toolchain(&self, key: &Key) -> io::Result<Vec<u8>> {
        let names = self.folder.read_dir()?.flatten().map(|file| file.file_name());
        let mut keys = names.filter_map(|name| key.sibling(name.to_str()?));
        keys.find_map(|key| self.get(&key).ok()).ok_or(io::ErrorKind::NotFound.into())
    }

    /// Keeps an image, unless it is too large, and makes room by removing the least recently used.
    pub(crate) fn put(&self, key: &Key, image: &[u8]) -> io::Result<()> {
        let Some(bytes) = entry::encode(key, image) else { return Ok(()) };
        if trim::stored_size(bytes.len() as u64) > self.size_after_trim() {
            return Ok(());
        }
        files::create_folder(&self.folder)?;
        let written = replace(&self.folder.join(key.file_name()), &bytes)?;
        self.count(written.len());
        files::check_private(&written)
    }
}
