//! Writing a file so that a reader, or a crash, finds the old contents or the new.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use isokern_runtime::library::error;
use isokern_runtime::{ErrorKind, Result};

/// Linux's limit.
const MAX_LINKS: usize = 40;

/// For the files of other crates. A reader, or a crash, finds the old file or the whole new one.
pub fn replace_file(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    write(path, fill).map_err(|why| error(ErrorKind::Io, format!("cannot write {path:?}: {why}")))
}

/// Gives `path` the contents that `fill` writes.
pub fn write(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    match open(path)? {
        Opened::Replaceable(mut draft) => fill(draft.file()).and_then(|()| draft.keep()),
        Opened::InPlace(mut file, old) => {
            if old.is_file() {
                file.set_len(0)?;
            }
            fill(&mut file)
        }
    }
}

enum Opened {
    Replaceable(Draft),
    /// A pipe, a device, or a file with no name to rename to, reached through `/dev/fd`.
    InPlace(File, Metadata),
}

fn open(path: &Path) -> io::Result<Opened> {
    // Opening refuses a read-only file, which a rename would replace.
    let file = match File::options().write(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Draft::of(follow_links(path)?, None).map(Opened::Replaceable);
        }
        opened => opened?,
    };
    let old = file.metadata()?;
    if old.is_file() {
        let target = follow_links(path)?;
        if target.try_exists()? {
            return Draft::of(target, Some(old)).map(Opened::Replaceable);
        }
    }
    Ok(Opened::InPlace(file, old))
}

/// A file under another name beside its target. It is removed unless it is kept.
pub struct Draft {
    temporary: tempfile::NamedTempFile,
    target: PathBuf,
    old: Option<Metadata>,
}

/// Where another process finds the draft of this name.
pub fn beside(path: &Path, name: &OsStr) -> io::Result<PathBuf> {
    Ok(folder_of(&follow_links(path)?).join(name))
}

impl Draft {
    pub fn new(path: &Path) -> io::Result<Self> {
        let refusal = || io::Error::other("a context writes only regular files");
        // Opening a pipe would wait for its reader.
        if path.metadata().is_ok_and(|old| !old.is_file() && !old.is_dir()) {
            return Err(refusal());
        }
        match open(path)? {
            Opened::Replaceable(draft) => Ok(draft),
            Opened::InPlace(..) => Err(refusal()),
        }
    }

    fn of(target: PathBuf, old: Option<Metadata>) -> io::Result<Self> {
        let temporary =
            tempfile::Builder::new().prefix(".isokern-").make_in(folder_of(&target), |path| {
                let mut options = File::options();
                // The old file may be private, so nobody else gets to open this one meanwhile.
                #[cfg(unix)]
                if old.is_some() {
                    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
                }
                options.write(true).create_new(true).open(path)
            })?;
        Ok(Self { temporary, target, old })
    }

    pub fn name(&self) -> &OsStr {
        self.temporary.path().file_name().unwrap_or_default()
    }

    pub fn file(&mut self) -> &mut File {
        self.temporary.as_file_mut()
    }

    pub fn keep(self) -> io::Result<()> {
        let file = self.temporary.as_file();
        if let Some(old) = &self.old {
            #[cfg(unix)]
            keep_owner(file, old);
            // File systems without permissions may refuse even to set the ones that they report.
            if file.metadata()?.permissions() != old.permissions() {
                file.set_permissions(old.permissions())?;
            }
        }
        file.sync_all()?;
        self.temporary.persist(&self.target)?;
        // The save has happened, and not every system can sync a folder.
        let _ = File::open(folder_of(&self.target)).and_then(|folder| folder.sync_all());
        Ok(())
    }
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
