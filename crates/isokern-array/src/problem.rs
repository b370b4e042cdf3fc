//! What the readers and writers of `.npy` and Matrix Market files report.

use std::io;
use std::path::Path;

use isokern_runtime::library::error;
use isokern_runtime::{Error, ErrorKind};

/// Why a load or a save failed. [`failure`] adds the path.
#[derive(Debug)]
pub(crate) enum Problem {
    Io(io::Error),
    Invalid(String),
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

pub(crate) fn failure(verb: &str, path: &Path, problem: Problem) -> Error {
    let (kind, why) = match problem {
        Problem::Io(why) if why.kind() == io::ErrorKind::OutOfMemory => {
            (ErrorKind::OutOfMemory, why.to_string())
        }
        Problem::Io(why) => (ErrorKind::Io, why.to_string()),
        Problem::Invalid(why) => (ErrorKind::InvalidArgument, why),
    };
    error(kind, format!("cannot {verb} {path:?}: {why}"))
}

/// Text from a file, short and with nothing that a terminal would act on.
pub(crate) fn quoted(text: &[u8]) -> String {
    const SHOWN: usize = 40;
    let more = if text.len() > SHOWN { "..." } else { "" };
    format!("\"{}\"{more}", text[..text.len().min(SHOWN)].escape_ascii())
}
