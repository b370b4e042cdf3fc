//! Graphs and saved modules.
//!
//! This crate is internal to isokern and may change in any release. A [`Kernel`] has its signature
//! as data, so that it can be launched with [`Bindings`] by name. A [`Graph`] is a list of such
//! launches, and a [`Module`] holds both, as [`format`](mod@format) stores them.

mod bindings;
mod builder;
pub mod format;
pub mod given;
mod graph;
mod kernel;
mod module;
mod parameter;
mod rehearse;
mod variables;

use isokern_runtime::{Error, ErrorKind, library};

pub use bindings::Bindings;
pub use builder::{ModuleBuilder, Target};
pub use graph::{Graph, GraphBuilder, GraphGrid, Operand};
pub use kernel::Kernel;
pub use module::Module;
pub use parameter::Parameter;

fn invalid(message: String) -> Error {
    library::error(ErrorKind::InvalidArgument, message)
}

/// Says what was being done.
fn during(doing: impl std::fmt::Display) -> impl Fn(Error) -> Error {
    move |error| match error.kind() {
        ErrorKind::Fault => error,
        kind => library::error(kind, format!("{doing}: {error}")),
    }
}

/// The place of a name among others, or an error that lists them.
fn find<'a>(
    noun: &str,
    name: &str,
    names: impl Iterator<Item = &'a str> + Clone,
) -> Result<usize, Error> {
    names.clone().position(|known| known == name).ok_or_else(|| {
        let known = Vec::from_iter(names);
        invalid(format!("there is no {noun} named {name:?}; the {noun}s are {known:?}"))
    })
}
