//! Kernels generated from seeds, and their comparison with the interpreter.
//!
//! The suite runs a few seeds on every device. For more, and to see a failure shrunk to a few lines:
//!
//! ```sh
//! cargo run -p isokern-conformance --example soak -- 0..10000 passes cpu
//! ```

mod choices;
mod compare;
mod ir;
mod portable;
mod shrink;

pub use choices::Random;
pub(crate) use choices::{Choices, Choose};
pub use compare::{Subject, Verdict};
pub use ir::{Abilities, Sample};
pub use portable::run_portable;
pub use shrink::shrink;
