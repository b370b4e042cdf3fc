//! Launching kernels and graphs.

use super::arguments::{Argument, bind};
use super::events::Event;
use super::handles::{cleared, get, issue};
use super::host::{self, Growable};
use super::modules::{Graph, Kernel};
use super::queues::Queue;
use super::status::{Result, Status, call};

/// What the `count` of a grid is.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct GridKind(u32);

impl GridKind {
    /// Exactly so many items, in groups that the device chooses. The kernel must not use groups.
    pub const ITEMS: Self = Self(1);
    /// So many groups of `group_size`.
    pub const GROUPS: Self = Self(2);
    /// At least so many items, in whole groups of the size that the kernel fixes.
    pub const COVERING: Self = Self(3);
    /// Nothing: there is an item for each active cell of the field that the kernel loops over.
    pub const ACTIVE: Self = Self(4);
}

/// The items of a launch, along x, y and z. `isokern_grid_items` and its kin make them.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Grid {
    size: usize,
    kind: GridKind,
    count: [usize; 3],
    group_size: [usize; 3],
    /// Shared memory for each group, beside what the kernel declares with a fixed size.
    shared_bytes: usize,
}

// SAFETY: it starts with its size, ends in a word, and holds only numbers.
unsafe impl Growable for Grid {
    const NAME: &str = "isokern_grid";
}

impl Grid {
    fn converted(self) -> Result<isokern_runtime::Grid> {
        let grid = match self.kind {
            GridKind::ITEMS => isokern_runtime::Grid::items(self.count),
            GridKind::GROUPS => isokern_runtime::Grid::groups(self.count, self.group_size),
            GridKind::COVERING => isokern_runtime::Grid::covering(self.count),
            GridKind::ACTIVE => isokern_runtime::Grid::active(),
            GridKind(other) => {
                return Err(
                    Status::INVALID_GRID.because(format!("{other} is no isokern_grid_kind"))
                );
            }
        };
        Ok(grid.shared_bytes(self.shared_bytes))
    }
}

/// The body of a function that gives an event only if it is asked to.
pub(super) fn queued(
    event: Option<&mut *mut Event>,
    submit: impl FnOnce() -> Result<isokern_runtime::Event>,
) -> Status {
    let event = cleared(event);
    call(|| {
        let submitted = submit()?;
        if let Some(event) = event {
            *event = issue(Event(submitted));
        }
        Ok(())
    })
}

/// Queues a kernel, with an argument for each parameter, in any order. `event` may be null.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_kernel_launch(
    queue: *const Queue,
    kernel: *const Kernel,
    grid: *const Grid,
    arguments: *const Argument,
    count: usize,
    event: Option<&mut *mut Event>,
) -> Status {
    queued(event, || {
        let (queue, kernel) = (get(queue)?, get(kernel)?);
        // SAFETY: the caller's promise.
        let (grid, bindings) = unsafe { (host::read(grid)?.converted()?, bind(arguments, count)?) };
        Ok(kernel.inner.launch(&queue.0, grid, &bindings)?)
    })
}

/// Queues a graph's steps, in the same way. The arguments are checked before any step is queued.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_graph_launch(
    queue: *const Queue,
    graph: *const Graph,
    arguments: *const Argument,
    count: usize,
    event: Option<&mut *mut Event>,
) -> Status {
    queued(event, || {
        let (queue, graph) = (get(queue)?, get(graph)?);
        // SAFETY: the caller's promise.
        Ok(graph.inner.launch(&queue.0, &unsafe { bind(arguments, count) }?)?)
    })
}
