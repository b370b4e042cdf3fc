//! Devices, queues, buffers and launches.
//!
//! This crate is internal to isokern and may change in any release. Each back end implements the
//! traits of [`driver`], and nothing else here knows which one it is talking to.

pub mod driver;
mod error;
pub mod host;
mod limits;

pub use error::{Error, ErrorKind, Fault, FaultKind, Result};
pub use limits::Limits;
