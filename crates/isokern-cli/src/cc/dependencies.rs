//! Adds to the file of `-MD` the headers that the device's pass reads, which the host's may skip.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::options::Options;
use crate::Result;

/// Stands for the rule's targets until they are known.
const PLACEHOLDER: &str = "targets";

/// The rule of one source's device pass.
pub struct DeviceRule<'a> {
    options: &'a Options,
    temporary: PathBuf,
}

impl<'a> DeviceRule<'a> {
    /// `None` unless dependencies are asked for.
    pub fn new(options: &'a Options, scratch: &Path) -> Option<Self> {
        let is_asked = options.host.iter().any(|flag| flag == "-MD" || flag == "-MMD");
        is_asked.then(|| Self { options, temporary: scratch.with_extension("device.d") })
    }

    /// Those that make clang write it.
    pub fn flags(&self) -> Vec<OsString> {
        let is_kind = |flag: &&OsString| ["-MD", "-MMD", "-MP"].iter().any(|kind| flag == kind);
        let rest = ["-MT".into(), PLACEHOLDER.into(), "-MF".into(), self.temporary.clone().into()];
        self.options.host.iter().filter(is_kind).cloned().chain(rest).collect()
    }

    /// Writes it to the user's file, as the rule for `output` unless the flags name other targets.
    pub fn save(&self, output: &Path, starts_file: bool) -> Result<()> {
        let (mut path, mut targets) = (output.with_extension("d"), Vec::new());
        for pair in self.options.host.windows(2) {
            match pair[0].to_str() {
                Some("-MF") => path = PathBuf::from(&pair[1]),
                Some("-MT") => targets.push(pair[1].as_encoded_bytes().to_vec()),
                Some("-MQ") => targets.push(quoted(pair[1].as_ref())),
                _ => {}
            }
        }
        let mut rule = if targets.is_empty() { quoted(output) } else { targets.join(&b' ') };
        rule.extend(fs::read(&self.temporary)?.iter().skip(PLACEHOLDER.len()));
        if path == Path::new("-") {
            return Ok(io::stdout().write_all(&rule)?);
        }
        let file = if starts_file {
            File::create(&path)
        } else {
            File::options().append(true).open(&path)
        };
        file.and_then(|mut file| file.write_all(&rule))
            .map_err(|error| format!("cannot write {path:?}: {error}").into())
    }
}

/// As Make reads a file's name.
fn quoted(path: &Path) -> Vec<u8> {
    let mut quoted = Vec::new();
    for &byte in path.as_os_str().as_encoded_bytes() {
        match byte {
            b' ' | b'\t' | b'#' => quoted.push(b'\\'),
            b'$' => quoted.push(b'$'),
            _ => {}
        }
        quoted.push(byte);
    }
    quoted
}
