//! `libisokern_c`: the C API, and what programs that `isokern cc` builds are linked with.
//!
//! This crate is internal to isokern and may change in any release, but its exported functions may
//! not. `include/isokern.h` and `isokern-hip/include/isokern/cxx/abi.h` specify them.
//!
//! `api` is behind the first. The other modules are behind the second, with handles and codes of their
//! own, but for `embedding` and `callers`, which serve both.
//!
//! # Safety
//!
//! Each takes what those headers and the vendors' documentation say. Null pointers and stale handles
//! are refused. Any other pointer to the host's memory is trusted.

#![cfg(target_os = "linux")]

mod api;
mod callbacks;
mod callers;
mod chevrons;
mod context;
mod cooperation;
mod copies;
mod devices;
mod embedding;
mod events;
mod graphs;
mod handles;
mod kernels;
mod launch;
mod memory;
mod modules;
mod pools;
mod programs;
mod status;
mod streams;

use std::sync::{Mutex, MutexGuard, PoisonError};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
