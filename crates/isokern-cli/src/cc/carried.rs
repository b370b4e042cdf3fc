//! The headers and the library inside the command, since `cargo install` installs nothing beside it.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::files::{HEADERS_IN_PREFIX, LIBRARY};
use crate::Result;

const SONAME: &str = env!("DEP_ISOKERN_C_SONAME");

static HEADERS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/headers.rs"));
static SHARED_LIBRARY: Option<&[u8]> = isokern_artefacts::shared_library!(isokern_c);

/// Writes those that are not there yet, and gives the folder, which is laid out as an installation.
pub fn unpack() -> Result<PathBuf> {
    // Programs load the library from here, so it is no cache, and another build must not replace it.
    let mut hasher = DefaultHasher::new();
    (HEADERS, SHARED_LIBRARY).hash(&mut hasher);
    let name = format!("{}-{:016x}", env!("CARGO_PKG_VERSION"), hasher.finish());
    let prefix = users_data_folder()?.join("isokern").join(name);
    write_all(&prefix).map_err(|error| {
        format!(
            "cannot unpack isokern's headers and library into {prefix:?}: {error}; \
             XDG_DATA_HOME chooses another folder"
        )
    })?;
    Ok(prefix)
}

fn users_data_folder() -> Result<PathBuf> {
    let named = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from);
    let in_home = std::env::home_dir().map(|home| home.join(".local/share"));
    let folder = named.into_iter().chain(in_home).find(|folder| folder.is_absolute());
    Ok(folder.ok_or("there is no home folder for isokern's headers; set XDG_DATA_HOME")?)
}

fn write_all(prefix: &Path) -> io::Result<()> {
    for (name, bytes) in HEADERS {
        write(&prefix.join(HEADERS_IN_PREFIX).join(name), bytes)?;
    }
    if let Some(bytes) = SHARED_LIBRARY {
        write(&prefix.join("lib").join(SONAME), bytes)?;
        // A linker script does the work of a symbolic link, and is a file like the rest.
        write(&prefix.join("lib").join(LIBRARY), format!("INPUT({SONAME})\n").as_bytes())?;
    }
    Ok(())
}

/// Under `make -j` others do the same, so a file appears whole, and a whole one is never replaced.
fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let is_damaged = match path.metadata() {
        Ok(found) if found.len() == bytes.len() as u64 => return Ok(()),
        found => found.is_ok(),
    };
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    // With the usual permissions, so that others can run what this user builds.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.write_all(bytes)?;
    match if is_damaged { file.persist(path) } else { file.persist_noclobber(path) } {
        Err(failed) if failed.error.kind() != io::ErrorKind::AlreadyExists => Err(failed.error),
        _ => Ok(()),
    }
}
