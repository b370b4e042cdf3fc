//! The algorithms for `f32`. They use nothing wider than 32 bits.

#[path = "algorithms/mod.rs"]
mod algorithms;
mod constants;

pub use algorithms::*;

type Real = f32;
type Bits = u32;
type SignedBits = i32;
