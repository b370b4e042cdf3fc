//! Writing a file so that a reader, or a crash, finds the old contents or the new.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

/// Linux's limit.
const MAX_LINKS: usize = 40;

/// Gives `path` the contents that `fill` writes.
pub fn write(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    // Opening refuses a read-only file, which a rename would replace.
    let mut file = match File::options().write(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return replace(&follow_links(path)?, None, fill);
        }
        opened => opened?,
    };
    let old = file.metadata()?;
    if old.is_file() {
        let target = follow_links(path)?;
        if target.try_exists()? {
            drop(file);
            return replace(&target, Some(&old), fill);
        }
        // A file with no name to rename to, reached through `/dev/fd`.
        file.set_len(0)?;
    }
    fill(&mut file)
}

fn replace(
    target: &Path,
    old: Option<&Metadata>,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let folder = folder_of(target);
    let mut temporary = tempfile::Builder::new().prefix(".isokern-").make_in(folder, |path| {
        let mut options = File::options();
        // The old file may be private, so nobody else gets to open this one meanwhile.
        #[cfg(unix)]
        if old.is_some() {
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        options.write(true).create_new(true).open(path)
    })?;
    let file = temporary.as_file_mut();
    fill(file)?;
    if let Some(old) = old {
        #[cfg(unix)]
        keep_owner(file, old);
        // File systems without permissions may refuse even to set the ones that they report.
        if file.metadata()?.permissions() != old.permissions() {
            file.set_permissions(old.permissions())?;
        }
    }
    file.sync_all()?;
    temporary.persist(target)?;
    // The save has happened, and not every system can sync a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

/// As far as the process may: a group needs membership, and an owner needs privilege.
#[cfg(unix)]
fn keep_owner(file: &File, old: &Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let _ = fchown(file, None, Some(old.gid()));
    let _ = fchown(file, Some(old.uid()), None);
}

/// Unlike `fs::canonicalize`, this follows a link to a file that is yet to be made.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..=MAX_LINKS {
        if !path.is_symlink() {
            return Ok(path);
        }
        path = folder_of(&path).join(fs::read_link(&path)?);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
