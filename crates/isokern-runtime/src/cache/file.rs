//! Private files, in a folder where anything else may lie too.

use std::fs::{self, Metadata, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::Path;

use super::key::hexadecimal;
use crate::system::files::{check_size, open_plain};

const DRAFT_SUFFIX: &str = ".isokern-draft";

/// Gives a file these contents all at once. Nothing is synced: a checksum shows what a crash tore.
pub(crate) fn replace(path: &Path, contents: &[u8]) -> io::Result<Metadata> {
    check_size(contents.len() as u64)?;
    // Process ids repeat between the containers and machines that may share the folder.
    let random = RandomState::new().hash_one(std::process::id());
    let draft = path.with_file_name(format!("{random:016x}{DRAFT_SUFFIX}"));
    let (mut file, _) = open_plain(&draft, OpenOptions::new().write(true).create_new(true))?;
    let written = file.write_all(contents).and_then(|()| file.metadata());
    drop(file);
    let renamed = written.and_then(|metadata| fs::rename(&draft, path).map(|()| metadata));
    renamed.inspect_err(|_| _ = fs::remove_file(&draft))
}

pub(super) fn is_draft_name(file_name: &str) -> bool {
    file_name.strip_suffix(DRAFT_SUFFIX).and_then(|random| hexadecimal(random, 16)).is_some()
}
