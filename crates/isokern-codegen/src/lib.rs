//! Internal to isokern: from verified IR to each target's code.

pub mod cpu;
pub mod ptx;
