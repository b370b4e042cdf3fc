//! The functions of `isokern.h`, which cbindgen writes from these files and their doc comments.
//!
//! # Safety
//!
//! A handle is a number that is looked up, so any value is safe. A pointer to the host's memory is
//! refused if it is null, and is otherwise trusted to be what the header says.

mod algorithms;
mod arguments;
mod buffers;
mod cuda;
mod devices;
mod events;
mod exit;
mod fields;
mod fourier;
mod handles;
mod host;
mod launches;
mod modules;
mod parameters;
mod queues;
mod status;
mod types;

/// The version that this header describes, as `isokern_version` gives it.
pub const ISOKERN_VERSION: u32 = 1000;

const _: () = assert!(
    ISOKERN_VERSION
        == number(env!("CARGO_PKG_VERSION_MAJOR")) * 1_000_000
            + number(env!("CARGO_PKG_VERSION_MINOR")) * 1000
            + number(env!("CARGO_PKG_VERSION_PATCH")),
    "ISOKERN_VERSION must follow the crate's version"
);

const fn number(digits: &str) -> u32 {
    match u32::from_str_radix(digits, 10) {
        Ok(number) => number,
        Err(_) => panic!("a version is made of numbers"),
    }
}

/// The library's version, as major * 1000000 + minor * 1000 + patch.
#[unsafe(no_mangle)]
extern "C" fn isokern_version() -> u32 {
    ISOKERN_VERSION
}
