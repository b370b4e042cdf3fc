//! The elementary functions, compiled once for each precision: the parent module supplies `Real`,
//! the integers of its width, and the constants.
//!
//! These inline into SIMD code, where a branch costs both of its sides as soon as lanes disagree.
//! So the common path is straight, its `if`s only choose between values at hand, and rare
//! arguments share one branch.

#![allow(clippy::unnecessary_cast, reason = "the other precision needs the cast")]

mod error_function;
mod exponential;
mod format;
mod hyperbolic;
mod inverse_trig;
mod log;
mod modulo;
mod pair;
mod pow;
mod roots;
mod trig;

use super::{Bits, Real, SignedBits, constants};

pub use error_function::erf;
pub use exponential::{exp, exp_m1, exp2};
pub use hyperbolic::{acosh, asinh, atanh, cosh, sinh, tanh};
pub use inverse_trig::{acos, asin, atan, atan2};
pub use log::{ln, ln_1p, log2, log10};
pub use modulo::remainder;
pub use pow::{powf, powi};
pub use roots::{cbrt, hypot};
pub use trig::{cos, sin, sin_cos, tan};
