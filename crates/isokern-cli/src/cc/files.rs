//! Finds isokern's own headers and library.

use std::path::{Path, PathBuf};

use super::carried;
use crate::Result;

pub const HEADERS_IN_PREFIX: &str = "include/isokern-cc";
pub const LIBRARY: &str = "libisokern_c.so";

pub struct Files {
    pub headers: PathBuf,
    /// The C API's headers, in a checkout. An installation has them among the others.
    pub api_headers: Option<PathBuf>,
    libraries: PathBuf,
}

impl Files {
    /// All come from one place, so that they belong together.
    pub fn find() -> Result<Self> {
        let command = std::env::current_exe()?.canonicalize()?;
        let own = command.parent().ok_or("the command is in no folder")?;
        match Self::installed_in(&own.join("..")).or_else(|| Self::built_in(own)) {
            Some(files) => Ok(files),
            None => Ok(Self::installed_in(&carried::unpack()?)
                .ok_or("isokern's headers vanished as they were unpacked")?),
        }
    }

    /// The folder that holds the library.
    pub fn libraries(&self) -> Result<PathBuf> {
        Ok(holding(&self.libraries, LIBRARY).ok_or(format!(
            "isokern's `{LIBRARY}` is missing from {:?}; install isokern with `scripts/install PREFIX`",
            self.libraries
        ))?)
    }

    fn installed_in(prefix: &Path) -> Option<Self> {
        let headers = holding(&prefix.join(HEADERS_IN_PREFIX), "cuda_runtime.h")?;
        Some(Self { headers, api_headers: None, libraries: prefix.join("lib") })
    }

    /// Where Cargo leaves the command, with the headers of the sources that it was built from.
    fn built_in(own: &Path) -> Option<Self> {
        Some(Self {
            libraries: holding(&own.join("deps"), LIBRARY).or_else(|| holding(own, LIBRARY))?,
            headers: holding(env!("DEP_ISOKERN_HIP_INCLUDE").as_ref(), "cuda_runtime.h")?,
            api_headers: Some(holding(env!("DEP_ISOKERN_C_INCLUDE").as_ref(), "isokern.h")?),
        })
    }
}

fn holding(folder: &Path, file: &str) -> Option<PathBuf> {
    folder.canonicalize().ok().filter(|folder| folder.join(file).is_file())
}
