//! Devices, queues, buffers and launches.
//!
//! This crate is internal to isokern and may change in any release. Each back end implements the
//! traits of [`driver`], and nothing else here knows which one it is talking to.

pub mod argument;
mod buffer;
pub mod cache;
mod call;
mod check;
mod clock;
mod compile;
mod console;
mod cpu;
mod cuda;
pub mod cxx;
mod device;
pub mod driver;
mod error;
mod fault;
pub mod global;
mod grid;
mod host;
mod image;
mod interpreter;
pub mod launch;
pub mod library;
mod limits;
pub mod native;
mod observe;
mod opencl;
mod pool;
mod process;
mod queue;
mod schedule;
mod settings;
mod sync;
mod system;
pub mod testing;
#[cfg(test)]
mod tests;
mod threads;
mod transfer;
pub mod verify;
mod vulkan;

pub use buffer::raw::PointerInfo;
pub use buffer::{Buffer, BufferSlice, MemoryKind, SubBuffer, SubBufferMut};
pub use compile::Compilation;
pub use cuda::interop;
pub use device::{Backend, Capability, Device, DeviceFilter};
pub use error::{Error, ErrorKind, Result};
pub use fault::{Fault, FaultKind};
pub use grid::{Extent, Grid};
pub use image::Image;
pub use limits::Limits;
pub use observe::{Activity, Profile, ProfileRow, Profiler};
pub use pool::MemoryUsage;
pub use queue::{Event, Queue};
pub use transfer::{Mapping, MappingMut, Pending, Region, TransferError};
