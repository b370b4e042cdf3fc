//! Measuring the cache, and keeping it within its limit.
//!
//! Listing thousands of files would cost more than a compilation. So each writer appends a byte to
//! a *tally* for each block that it stored, and the folder is listed only when the tally's length
//! passes the limit. Appending needs no lock. Races can only make the tally too long.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::{Cache, file, key};
use crate::system::files;

pub(super) const TALLY: &str = "tally.isokern";
const BLOCK_BYTES: u64 = 4096;
/// The writer of a draft that is this old has died.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// A number of entries, and the room that they take in whole blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub entries: u64,
    pub bytes: u64,
}

struct Found {
    path: PathBuf,
    bytes: u64,
    used: SystemTime,
    is_draft: bool,
}

impl Found {
    /// A file that another process removed first is as good as removed.
    fn remove(&self) -> io::Result<()> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }

    fn is_abandoned(&self) -> bool {
        self.is_draft && self.used.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)
    }
}

pub(super) fn stored_size(bytes: u64) -> u64 {
    bytes.div_ceil(BLOCK_BYTES).max(1).saturating_mul(BLOCK_BYTES)
}

fn usage_of(files: &[Found]) -> Usage {
    let entries = files.iter().filter(|found| !found.is_draft);
    entries.fold(Usage::default(), |usage, found| Usage {
        entries: usage.entries + 1,
        bytes: usage.bytes.saturating_add(found.bytes),
    })
}

impl Cache {
    pub fn usage(&self) -> io::Result<Usage> {
        Ok(usage_of(&self.list()?))
    }

    /// Removes every entry, and says how much that was. Anything else in the folder stays.
    pub fn clear(&self) -> io::Result<Usage> {
        let files = self.list()?;
        // A draft that is being written would leave its writer with an error.
        let dead = files.iter().filter(|found| !found.is_draft || found.is_abandoned());
        dead.map(Found::remove).fold(Ok(()), Result::and)?;
        if self.open_tally(false).is_ok() {
            _ = fs::remove_file(self.folder.join(TALLY));
        }
        Ok(usage_of(&files))
    }

    /// This user's ordinary files with the names that we give. The folder may be used for more.
    fn list(&self) -> io::Result<Vec<Found>> {
        let files = match self.folder.read_dir() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            files => files?,
        };
        let ours = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let is_draft = file::is_draft_name(&name);
            let metadata =
                (is_draft || key::is_entry_name(&name)).then(|| entry.metadata())?.ok()?;
            let (bytes, used) = (stored_size(metadata.len()), metadata.modified().ok()?);
            let found = Found { path: entry.path(), bytes, used, is_draft };
            (metadata.is_file() && files::is_this_users(&metadata)).then_some(found)
        };
        Ok(files.flatten().filter_map(ours).collect())
    }

    /// Some room is left, so that a full cache is not listed for every entry.
    pub(super) fn size_after_trim(&self) -> u64 {
        self.limit - self.limit / 8
    }

    /// Takes note of a new file of this length, and trims the cache if it may be past its limit.
    pub(super) fn count(&self, bytes: u64) {
        let Ok((tally, had_blocks)) = self.open_tally(true) else {
            self.trim();
            return;
        };
        let fits = |total: io::Result<u64>| total.is_ok_and(|total| total <= self.limit);
        // An empty tally is new, or was left by a process that died while trimming.
        if had_blocks && fits(append(&tally, stored_size(bytes))) {
            return;
        }
        // What others store during the listing is tallied by them. If that fills the room again,
        // they may not have noticed, since our share was missing.
        for _ in 0..2 {
            _ = tally.set_len(0);
            if fits(append(&tally, self.trim())) {
                return;
            }
        }
    }

    fn open_tally(&self, create: bool) -> io::Result<(File, bool)> {
        let path = self.folder.join(TALLY);
        let (tally, metadata) =
            files::open_plain(&path, OpenOptions::new().append(true).create(create))?;
        if !files::is_this_users(&metadata) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        Ok((tally, metadata.len() > 0))
    }

    /// Removes the least recently used entries if there are too many, and gives the bytes left.
    fn trim(&self) -> u64 {
        let mut files = self.list().unwrap_or_default();
        files.iter().filter(|found| found.is_abandoned()).for_each(|found| _ = found.remove());
        files.retain(|found| !found.is_draft);
        let mut bytes = usage_of(&files).bytes;
        if bytes <= self.limit {
            return bytes;
        }
        // A file that is larger than the whole cache goes first, or all the others would.
        files.sort_by_key(|found| (found.bytes <= self.limit, found.used));
        for found in &files {
            if bytes > self.size_after_trim() && found.remove().is_ok() {
                bytes = bytes.saturating_sub(found.bytes);
            }
        }
        bytes
    }
}

/// Adds to the tally, and gives the bytes that it then stands for.
fn append(mut tally: &File, bytes: u64) -> io::Result<u64> {
    let blocks = bytes / BLOCK_BYTES;
    files::check_size(tally.metadata()?.len().saturating_add(blocks))?;
    // Only files that could not be removed come to more than a terabyte.
    tally.write_all(&vec![0; blocks.min(1 << 28) as usize])?;
    Ok(tally.metadata()?.len().saturating_mul(BLOCK_BYTES))
}
