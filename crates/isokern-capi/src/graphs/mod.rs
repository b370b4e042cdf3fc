//! HIP's and CUDA's graphs.

pub mod capture;
mod editing;
mod executable;
mod operation;
mod store;

pub use operation::Operation;

use crate::context::Context;

/// What a reset ends. Graphs belong to no device, and stay.
pub fn destroy_all(context: &Context) {
    capture::abandon(|origin| origin.context.number == context.number);
    executable::destroy_all(context);
}
