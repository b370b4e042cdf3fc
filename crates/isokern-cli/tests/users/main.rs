//! The command and the library, used from outside.

mod command;
mod outside_crate;
