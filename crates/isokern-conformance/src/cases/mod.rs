//! The cases, one topic a file.

mod buffers;
mod operations;
mod seeded;

/// What a file of cases begins with.
mod prelude {
    pub use isokern_runtime::{Queue, Result};

    pub use crate::expect::*;
}

pub(crate) const TOPICS: &[&[crate::Case]] = &[
    // One a line.
    buffers::CASES,
    seeded::CASES,
    operations::CASES,
];
