//! The interpreter that defines what the IR means, and the checker that watches it.
//!
//! This crate is internal to isokern and may change in any release.
//!
//! A [`Program`] is a kernel laid out as a flat list of steps. Each step runs for all the items of
//! a group that have reached it, so it is decoded once for hundreds of items. Items part at a
//! branch, and rejoin because those furthest behind always run first. Every register has a bit of
//! definedness for each bit of its value, and a pointer is two registers: its allocation and an
//! offset. So an access outside an allocation is an [`Error`] even where it would land in another.
//!
//! A launch runs on the calling thread and is deterministic. [`Program::run`] starts groups in
//! order, and the next one early only if all the started ones keep waiting. [`Program::check`] also
//! looks for races, and lets a seed choose who runs at each atomic and which store a load reads.

#![deny(unsafe_code)]

mod access;
mod arithmetic;
mod atomics;
mod blocks;
mod checker;
mod copies;
mod cxx;
mod describe;
mod dice;
mod error;
mod fields;
mod group;
mod habits;
mod lanes;
mod launch;
mod lower;
mod meeting;
mod memory;
mod order;
mod program;
mod race;
pub mod reference;
mod registers;
mod renumber;
mod stall;
mod stray;
mod surroundings;
mod unwritten;
mod vectors;
mod watch;

pub use checker::{Checked, Checking};
pub use error::{Error, ErrorKind};
pub use lanes::MAX_GROUP_ITEMS;
pub use launch::{Argument, MAX_PRINTED, Outcome};
pub use program::Program;
pub use race::Footprint;
pub use surroundings::{RawAllocation, Surroundings};
