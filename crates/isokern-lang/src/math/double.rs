//! The algorithms for `f64`.

#[allow(clippy::duplicate_mod, reason = "one source serves both precisions")]
#[path = "algorithms/mod.rs"]
mod algorithms;
mod constants;

pub use algorithms::*;

type Real = f64;
type Bits = u64;
type SignedBits = i64;
