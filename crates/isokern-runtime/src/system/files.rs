//! Who owns a file, who may write it, and how large it may get.

use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

/// Makes a folder and its parents, for this user alone. One that exists is left as it is.
pub fn create_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    builder.recursive(true).create(path)
}

/// Opens only an ordinary file. It follows no link, and does not wait for a pipe's other end.
pub fn open_plain(path: &Path, options: &mut OpenOptions) -> io::Result<(File, Metadata)> {
    #[cfg(unix)]
    options.mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY);
    let file = options.open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not an ordinary file"));
    }
    Ok((file, metadata))
}

/// A cache's entry is code, so nobody else but root may have had the chance to write it.
pub fn check_private(metadata: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    if !(is_this_users(metadata) || metadata.uid() == 0) || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("another user could change the code that is kept there"));
    }
    #[cfg(not(unix))]
    let _ = metadata;
    Ok(())
}

#[cfg(unix)]
pub fn is_this_users(metadata: &Metadata) -> bool {
    // SAFETY: the call takes nothing and cannot fail.
    metadata.uid() == unsafe { libc::geteuid() }
}

#[cfg(not(unix))]
pub fn is_this_users(_: &Metadata) -> bool {
    true
}

/// Writing past `ulimit -f` would end the process with a signal.
pub fn check_size(bytes: u64) -> io::Result<()> {
    #[cfg(unix)]
    {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the call only writes the limit.
        let is_known = unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) } == 0;
        if is_known && i128::from(bytes) > i128::from(limit.rlim_cur) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
    }
    #[cfg(not(unix))]
    let _ = bytes;
    Ok(())
}
