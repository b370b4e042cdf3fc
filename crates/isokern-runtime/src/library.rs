//! What the libraries on top of the runtime need, and users do not.

use std::sync::Arc;

use isokern_ir::Geometry;
use isokern_lang::__private::Recipe;

pub use crate::buffer::untyped::Untyped;
pub use crate::compile::{ready, run_passes};
pub use crate::cpu::{HostFunction, Threads};
use crate::grid::Shape;
pub use crate::launch::{Argument, FieldArgument, Kernel};
use crate::launch::{Bound, Compiled};
pub use crate::queue::tape::{Tape, repeatable};
pub use crate::queue::{Spanning, spanning_of, spanning_queue, together};
pub use crate::schedule::one_fault::OneFault;
use crate::schedule::{Launch, Work};
pub use crate::transfer::Glance;
use crate::{Backend, Device, Error, ErrorKind, Event, Grid, Queue, Result};

pub fn error(kind: ErrorKind, message: String) -> Error {
    Error::new(kind, message)
}

/// How many items a grid has, roughly, or `None` if it is [`Grid::active`].
pub fn items_of(grid: Grid) -> Option<u64> {
    let product = |size: [usize; 3]| size.iter().fold(1u64, |all, &n| all.saturating_mul(n as u64));
    match grid.shape {
        Shape::Groups { count, size } => Some(product(count).saturating_mul(product(size))),
        Shape::Items(items) | Shape::Covering(items) => Some(product(items)),
        Shape::Active => None,
    }
}

/// A grid as numbers: its kind, two sizes and its shared bytes.
pub fn grid_to_words(grid: Grid) -> [u64; 8] {
    let (kind, [a, b, c], [d, e, f]) = match grid.shape {
        Shape::Groups { count, size } => (0, count, size),
        Shape::Items(items) => (1, items, [0; 3]),
        Shape::Covering(items) => (2, items, [0; 3]),
        Shape::Active => (3, [0; 3], [0; 3]),
    };
    [kind, a, b, c, d, e, f, grid.shared_bytes].map(|word| word as u64)
}

pub fn grid_from_words(words: [u64; 8]) -> Option<Grid> {
    let [kind, a, b, c, d, e, f, shared_bytes] = words.map(|word| word as usize);
    let shape = match (kind, [a, b, c], [d, e, f]) {
        (0, count, size) => Shape::Groups { count, size },
        (1, items, [0, 0, 0]) => Shape::Items(items),
        (2, items, [0, 0, 0]) => Shape::Covering(items),
        (3, [0, 0, 0], [0, 0, 0]) => Shape::Active,
        _ => return None,
    };
    Some(Grid { shape, shared_bytes })
}

/// A recipe for a kernel, with the arguments of its parameters.
pub struct Splice<'a> {
    pub recipe: &'a Recipe,
    pub arguments: Vec<Argument<'a>>,
}

/// Whether [`run_on_host`] may be used. `isokern verify` could not compare it.
pub fn runs_host_functions(device: &Device) -> bool {
    device.backend() == Backend::Cpu
        && device.driver().description().native
        && !crate::verify::is_on()
}

/// Queues Rust code in place of a kernel. It gets the bytes of each argument.
///
/// # Safety
///
/// The device [runs host functions](runs_host_functions), and the function writes only the arguments
/// that allow it.
#[track_caller]
pub unsafe fn run_on_host(
    queue: &Queue,
    name: &str,
    arguments: &[Argument<'_>],
    function: HostFunction,
) -> Result<Event> {
    let bound = Bound::untyped(queue.device(), arguments)?;
    let compiled: Arc<Compiled> = Compiled::imported(Box::new(function), name);
    let geometry = Geometry { group_size: [1; 3], items: [1; 3], shared_bytes: 0 };
    // SAFETY: the arguments are this device's, and the caller answers for the rest.
    unsafe { queue.submit(Work::Launch(Launch { compiled, geometry, bound })) }
}
