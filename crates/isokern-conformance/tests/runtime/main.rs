//! Tests of the runtime that need a process of their own, or several devices.
//!
//! The program starts copies of itself, so it runs on a machine without cargo. Each module ends
//! with a [`suite!`]. A device that the machine lacks is named with the reason, and counts as one
//! ignored test, or fails if it is listed in `ISOKERN_TEST_REQUIRES`.

#[macro_use]
mod suite;
mod child;
#[path = "../common/mod.rs"]
mod common;
mod folder;
mod log;

mod arrays;
mod backlog;
mod cache;
mod checker;
mod compiling;
mod contexts;
mod copies;
mod cuda;
mod exiting;
mod fields;
mod growth;
mod harness;
mod idle;
mod language;
mod lifetime;
mod modules;
mod native;
mod opencl;
mod output;
mod overlap;
mod pool;
mod profiling;
mod random;
mod spans;
mod traffic;
mod vulkan;

use std::process::ExitCode;

/// What a module of tests begins with.
mod prelude {
    pub use isokern::prelude::*;
    pub use isokern_conformance::cannot_run;

    pub use crate::child::Child;
    pub use crate::suite::Result;
}

const SUITES: &[fn() -> Vec<suite::Entry>] = &[
    // One a line.
    cuda::suite,
    vulkan::suite,
    harness::suite,
    opencl::suite,
    native::suite,
    language::suite,
    copies::suite,
    pool::suite,
    cache::suite,
    compiling::suite,
    exiting::suite,
    lifetime::suite,
    growth::suite,
    idle::suite,
    profiling::suite,
    random::suite,
    spans::suite,
    traffic::suite,
    overlap::suite,
    output::suite,
    backlog::suite,
    arrays::suite,
    contexts::suite,
    fields::suite,
    modules::suite,
    checker::suite,
];

fn main() -> ExitCode {
    child::opencl_drivers();
    let entries = SUITES.iter().flat_map(|suite| suite());
    match child::requested_body() {
        Some(name) => child::run_body(entries, &name),
        None => {
            // SAFETY: no thread has been started.
            unsafe {
                common::leave_the_cache_alone();
                common::validate_vulkan();
            }
            common::run(suite::trials(entries))
        }
    }
}
