//! The interpreter that defines what the IR means.
//!
//! This crate is internal to isokern and may change in any release.
//!
//! A [`Program`] is a kernel laid out as a flat list of steps. Each step runs for all the items of
//! a group that have reached it, so it is decoded once for hundreds of items. Items part at a
//! branch, and rejoin because those furthest behind always run first. Every register has a bit of
//! definedness for each bit of its value, and a pointer is two registers: its allocation and an
//! offset. So an access outside an allocation is an [`Error`] even where it would land in another.
//!
//! A launch runs on the calling thread and is deterministic. Groups start in order. The next one
//! starts early only if all the started ones keep waiting, and they then take turns.

#![forbid(unsafe_code)]

mod access;
mod arithmetic;
mod error;
mod group;
mod lanes;
mod launch;
mod lower;
mod meeting;
mod memory;
mod program;
mod registers;
mod renumber;

pub use error::{Error, ErrorKind};
pub use lanes::MAX_GROUP_ITEMS;
pub use launch::{Argument, MAX_PRINTED, Outcome};
pub use program::Program;
