//! Where a JSON or SARIF report goes.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::Result;

#[derive(PartialEq)]
pub enum Output {
    Stdout,
    /// Replaced in one step. The path has no links.
    File(PathBuf),
    /// A pipe or a device, which must not be replaced.
    Stream(PathBuf),
}

impl Output {
    pub fn new(path: &Path) -> Result<Self> {
        if path == "-" || path == "/dev/stdout" {
            return Ok(Self::Stdout);
        }
        Self::try_path(path).map_err(|error| cannot_write(path, &error))
    }

    fn try_path(path: &Path) -> io::Result<Self> {
        if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let path = match fs::metadata(path) {
            Ok(existing) if existing.is_file() => path.canonicalize()?,
            Ok(_) => return Ok(Self::Stream(path.into())),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            Err(error) => {
                let path = std::path::absolute(path)?;
                let (folder, name) = path.parent().zip(path.file_name()).ok_or(error)?;
                folder.canonicalize()?.join(name)
            }
        };
        temporary_beside(&path)?;
        Ok(Self::File(path))
    }

    pub fn write(&self, report: &Value) -> Result<()> {
        let text = escape_controls(&format!("{report:#}\n"));
        let replace = |path: &Path| {
            let mut file = temporary_beside(path)?;
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            file.persist(path).map(drop).map_err(io::Error::from)
        };
        match self {
            Self::Stdout => Ok(io::stdout().write_all(text.as_bytes())?),
            Self::File(path) => replace(path).map_err(|error| cannot_write(path, &error)),
            Self::Stream(path) => {
                fs::write(path, &text).map_err(|error| cannot_write(path, &error))
            }
        }
    }
}

/// JSON lets some control characters stand as they are, and the text may go to a terminal.
pub fn escape_controls(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if c != '\n' && isokern_findings::text::is_control(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().expect("a file's absolute path has a folder");
    // Opened here to have the permissions of any new file, not those of a secret.
    tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))
}

fn cannot_write(path: &Path, error: &io::Error) -> Box<dyn std::error::Error> {
    format!("cannot write the report to {path:?}: {error}").into()
}
