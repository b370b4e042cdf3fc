//! Spatially sparse fields.
//!
//! This crate is internal to isokern and may change in any release. A kernel's [`Field`] is only a
//! handle. Each `launch` has the kernel lowered for the layouts that it is given, by
//! [`isokern_ir::field`], and the `store` keeps a tree's buffers in order between launches.

#![deny(missing_docs)]

extern crate self as isokern;

mod copies;
#[doc(hidden)]
pub mod erased;
mod export;
mod kernel;
mod launch;
mod layout;
mod store;
mod tree;

use isokern_runtime::{Error, ErrorKind};

pub use kernel::{Addend, Coordinates, Field, FieldMut, Level, LevelMut};
pub use layout::Layout;
pub use tree::{Tree, TreeField, TreeLevel};

/// What generated code uses.
#[doc(hidden)]
pub mod __private {
    pub use isokern_array::__private::*;
}

fn invalid(message: String) -> Error {
    isokern_runtime::library::error(ErrorKind::InvalidArgument, message)
}
