//! Arrays, fused expressions and parallel algorithms.
//!
//! This crate is internal to isokern and may change in any release. An [`Expr`] is a typed handle of
//! a `tree`. A `plan` turns trees into the recipe that is spliced into one of this crate's kernels.

#![deny(missing_docs)]

extern crate self as isokern;

mod array;
mod assign;
mod display;
mod expr;
pub mod fft;
mod function;
mod histogram;
mod host;
mod matmul;
mod npy;
mod operands;
mod plan;
mod problem;
pub mod random;
mod reduce;
mod replace;
mod room;
mod scan;
mod search;
mod shape;
mod slicing;
mod sort;
pub mod sparse;
mod spline;
mod spread;
mod stencil;
mod tree;

use isokern_runtime::{Error, ErrorKind};

pub use array::{Array, ArrayViewMut, NpyElement};
pub use assign::assign;
pub use expr::{Expr, select, zip};
pub use function::{
    Ascending, Descending, Equal, Function, Max, Min, Product, Reversed, SortKey, Sum,
};
pub use histogram::{bincount, histogram};
#[doc(hidden)]
pub use host::machine::end_streaming;
pub use operands::{IntoExpr, Source, Target, Zip};
#[doc(hidden)]
pub use plan::with_swapped_forms;
pub use reduce::reduce;
#[doc(hidden)]
pub use replace::replace_file;
pub use scan::{
    exclusive_scan, exclusive_scan_by_key, filter, inclusive_scan, inclusive_scan_by_key,
    partition, reduce_by_key, unique,
};
pub use search::{lower_bound, upper_bound};
pub use shape::IntoShape;
pub use slicing::{AxisSlice, NewAxis};
pub use sort::{argsort, sort, sort_by_key};
pub use spline::{Fit, Spline};
#[doc(hidden)]
pub use spread::Link;
pub use spread::{Context, Part, PartMut, Traffic};
pub use stencil::{Border, Window};

/// What generated code uses.
#[doc(hidden)]
pub mod __private {
    pub use isokern_lang::__private::*;
    pub use isokern_lang::{Value as DeriveValue, func};
    pub use isokern_runtime::argument::*;
    pub use isokern_runtime::launch::LazyKernel;
    pub use isokern_runtime::{BufferSlice, Compilation, Device, Event, Grid, Queue, Result};
}

fn invalid(message: String) -> Error {
    isokern_runtime::library::error(ErrorKind::InvalidArgument, message)
}

fn unsupported(message: String) -> Error {
    isokern_runtime::library::error(ErrorKind::Unsupported, message)
}
