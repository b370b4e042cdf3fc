//! Moving values between fields and arrays.

mod active;
mod bytes;
mod dense;
mod listed;

pub use active::fill_with;
use isokern_array::Array;
use isokern_lang::Element;
use isokern_runtime::library::Untyped;
use isokern_runtime::{Queue, Result};

/// An array for a kernel to write all of.
fn unwritten<T: Element>(queue: &Queue, len: usize) -> Result<Array<T>> {
    let room = Untyped::allocate(queue, len, size_of::<T>(), align_of::<T>())?;
    Array::from_buffer(queue, room.into_buffer().or_else(|_| queue.zeros(len))?)
}
