//! Files for looking at a field.

mod picture;
mod vtk;

use std::fs::File;
use std::io;
use std::path::Path;

use isokern_runtime::{ErrorKind, Result, library};

/// A reader, or a crash, finds the old file or the whole new one.
fn save(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    isokern_array::replace_file(path, write)
        .map_err(|why| library::error(ErrorKind::Io, format!("cannot write {path:?}: {why}")))
}
