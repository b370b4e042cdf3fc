//! All that the runtime asks of the operating system beyond `std`.
//!
//! Each item exists on every system, and does less where one lacks the means. So nothing else
//! uses `libc` or `std::os`, and a port begins here.

#[cfg(target_os = "linux")]
mod destructors;
pub(crate) mod files;
pub(crate) mod libraries;
pub(crate) mod memory;
pub(crate) mod nodes;
pub(crate) mod process;
pub(crate) mod signals;
