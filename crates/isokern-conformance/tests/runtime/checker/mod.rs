//! The checker, on faulty kernels and on their corrected twins.

#![expect(
    clippy::undocumented_unsafe_blocks,
    reason = "these tests break the rules on purpose, on the device that makes it harmless"
)]

mod expect;

mod devices;
mod fields;
mod freeing;
mod idioms;
mod ordering;
mod queues;
mod races;
mod stalls;
mod strays;
mod unwritten;

mod prelude {
    pub use isokern::Ordering::{AcqRel, Acquire, Relaxed, Release};
    pub use isokern::check::{Code, Finding, Severity};

    pub use super::expect::*;
    pub use crate::prelude::*;
}

pub fn suite() -> Vec<crate::suite::Entry> {
    let suites = [
        devices::suite,
        fields::suite,
        freeing::suite,
        idioms::suite,
        ordering::suite,
        queues::suite,
        races::suite,
        stalls::suite,
        strays::suite,
        unwritten::suite,
    ];
    suites.iter().flat_map(|suite| suite()).collect()
}
