//! One suite of kernels for every device, with expected values from plain Rust.
//!
//! This crate is internal to isokern and may change in any release. Its test runs the [`cases`] on
//! every device of the machine, and `isokern selftest` on the selected one.

#[macro_use]
mod agree;
#[macro_use]
mod case;
mod cases;
pub mod expect;
pub mod fuzz;
mod lacking;
pub mod seeded;
pub mod tally;
mod underflow;
mod verdict;

pub use case::Case;
pub use cases::fields::seeded::fields_agree;
pub use cases::modules::{run_sample_module, sample_module};
pub use verdict::{TIME_LIMIT, Verdict, cannot_run};

/// Every case of the suite.
pub fn cases() -> impl Iterator<Item = &'static Case> {
    cases::TOPICS.iter().copied().flatten()
}
