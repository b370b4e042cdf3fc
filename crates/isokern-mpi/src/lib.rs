//! isokern's arrays across the ranks of an MPI communicator.
//!
//! A [`Context`] made here has one part on each rank. Arrays, algorithms, sparse matrices and transforms
//! take it as they take a queue, and all but the transforms give the same bits for any number of ranks.
//!
//! ```
//! use isokern::prelude::*;
//! use isokern_mpi::mpi;
//!
//! let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
//! let context = isokern_mpi::context(&universe.world())?;
//! assert_eq!(Expr::arange(&context, 1000).sum()?, 499_500);
//! # Ok::<(), isokern::Error>(())
//! ```
//!
//! All ranks must make the same calls on a context, in the same order. What fails on one becomes an
//! error on all of them at the next call that gives them a common answer.

#![deny(missing_docs)]
#![cfg(feature = "mpi-0_8")]

mod channel;
mod link;

use isokern::{Context, Device, DeviceFilter, Error, ErrorKind, Result};
use isokern_runtime::library::error;
pub use mpi;
use mpi::traits::Communicator;

/// With a device for each rank, as `ISOKERN_DEVICE` chooses. All the communicator's ranks call it.
///
/// The ranks of a node take turns among the devices of the first back end that has any. Messages go
/// through a duplicate of the communicator, and so never meet yours.
///
/// ```
/// use isokern_mpi::mpi::{self, traits::Communicator};
///
/// let universe = mpi::initialize().unwrap();
/// let context = isokern_mpi::context(&universe.world())?;
/// assert_eq!(context.own_parts().start, universe.world().rank() as usize);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn context(communicator: &impl Communicator) -> Result<Context> {
    context_from_filter(communicator, &DeviceFilter::from_env())
}

/// Like [`context`], among the devices that pass a filter.
///
/// ```
/// # use isokern::{Capability, DeviceFilter};
/// # let universe = mpi::initialize().unwrap();
/// let filter = DeviceFilter::new("gpu,cpu").require(Capability::F64);
/// let context = isokern_mpi::context_from_filter(&universe.world(), &filter)?;
/// assert!(context.device().supports(Capability::F64));
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn context_from_filter(
    communicator: &impl Communicator,
    filter: &DeviceFilter<'_>,
) -> Result<Context> {
    let link = link::open(communicator)?;
    let on_the_node = communicator.split_shared(communicator.rank()).rank() as usize;
    Context::__linked(filter.__alike().map(|all| all[on_the_node % all.len()].clone()), link)
}

/// Like [`context`], with a device that each rank has chosen for itself.
///
/// ```
/// # let universe = mpi::initialize().unwrap();
/// let cpu = isokern::Device::select("cpu")?;
/// let context = isokern_mpi::context_on(&universe.world(), cpu.clone())?;
/// assert_eq!(context.own_devices(), [cpu]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn context_on(communicator: &impl Communicator, device: Device) -> Result<Context> {
    Context::__linked(Ok(device), link::open(communicator)?)
}

fn failure(message: String) -> Error {
    error(ErrorKind::Driver, message)
}

#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
pub struct Guide;
