//! Imports the device code of HIP and CUDA programs.
//!
//! This crate is internal to isokern and may change in any release.
//!
//! clang compiles a source file against the headers in `include`, to unoptimised LLVM IR as text.
//! [`import`] turns that into one module of our IR for each kernel, and a [`container`] carries
//! those in the program's binary. At run time, [`isokern_ir::adapt`] fits a kernel to its device.

pub mod container;
mod import;
mod link;
mod llvm;
mod saved;

use std::fmt;

use cpp_demangle::DemangleOptions;
pub use import::import;
use isokern_ir::Location;
pub use saved::import_module;

/// What debug information calls the folder of our headers, wherever that is.
pub const HEADERS: &str = "<isokern>";

/// The LLVM IR of one source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub text: String,
    pub fast_math: bool,
}

/// Why device code cannot be imported. It displays as a C++ compiler's error does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    message: String,
    /// Where, and then each call that leads there.
    places: Vec<Location>,
}

type Result<T> = std::result::Result<T, Error>;

impl<T: Into<String>> From<T> for Error {
    fn from(message: T) -> Self {
        Self { message: message.into(), places: Vec::new() }
    }
}

impl Error {
    /// Gives it a place, unless it has one.
    fn or_at(mut self, place: &Option<Location>) -> Self {
        self.places.extend(place.clone().filter(|_| self.places.is_empty()));
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_CALLS: usize = 8;
        let is_ours = |at: &&Location| at.line == 0 || at.file.starts_with(HEADERS);
        let is_systems = |at: &&Location| at.file.starts_with("/usr/") && self.places.len() > 1;
        let mut places = self.places.iter().filter(|at| !is_ours(at)).skip_while(is_systems);
        match places.next() {
            Some(first) => write!(f, "{first}: error: {}", self.message)?,
            None => write!(f, "error: {}", self.message)?,
        }
        places.take(MOST_CALLS).try_for_each(|call| write!(f, "\n{call}: note: called from here"))
    }
}

/// A symbol as its source spells it.
pub fn demangle(symbol: &str) -> String {
    demangle_with(symbol, DemangleOptions::new())
}

fn demangle_with(symbol: &str, options: DemangleOptions) -> String {
    let parsed = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    let options = options.no_return_type();
    parsed.and_then(|parsed| parsed.demangle(&options).ok()).unwrap_or_else(|| symbol.into())
}
