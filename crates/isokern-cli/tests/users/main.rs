//! The command and the library, used from outside.

#[cfg(target_os = "linux")]
mod c;
#[cfg(target_os = "linux")]
mod cc;
#[cfg(unix)]
mod check;
mod command;
#[cfg(unix)]
mod inspect;
mod outside_crate;
#[cfg(target_os = "linux")]
mod package;
#[cfg(unix)]
mod scene;
#[cfg(unix)]
mod verify;
