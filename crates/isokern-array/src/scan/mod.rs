//! Scans, and what is built on them.

mod by_key;
mod compact;
mod kernels;
mod serial_kernel;
mod spread;

use isokern_lang::Storable;
use isokern_lang::recipe::Described;
use isokern_macros::on_arrays;
use isokern_runtime::library::OneFault;
use isokern_runtime::{Backend, Grid, Queue, Result};

use crate::operands::{INSIDE, Source, Target};
use crate::plan::{Job, Plan, fills_a_gpu, is_like_a_cpu, looks_back, shared_bytes};
use crate::spread::Team;
use crate::tree::Tree;
use crate::{Array, Expr, Function, Sum, assign, host, invalid, reduce};
pub use by_key::{exclusive_scan_by_key, inclusive_scan_by_key, reduce_by_key};
pub use compact::{filter, partition, unique};
pub(crate) use kernels::{GROUP, LANES};
use kernels::{scan_in_one_pass, scan_tiles};
use serial_kernel::scan_tiles_serially;

/// Writes to each place of `output` the combination of the input up to and including that place.
///
/// `op` is associative. Both are taken in row-major order, and may be the same array.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::algorithms::{Max, inclusive_scan};
///
/// let (values, mut records) = (queue.upload(&[3, 1, 4])?, queue.zeros(3)?);
/// inclusive_scan(&queue, &values, &mut records, Max)?;
/// assert_eq!(queue.download(&records)?, [3, 3, 4]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn inclusive_scan<T: Storable, F: Function<(T, T), Output = T>>(
    queue: &Queue,
    input: impl Source<T>,
    output: impl Target<T>,
    op: F,
) -> Result<()> {
    scan(queue, &input.__source(INSIDE)?, &output.__target(INSIDE)?, None, op)
}

/// Like [`inclusive_scan`], but each place gets `start` combined with all that is before it.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::algorithms::{Sum, exclusive_scan};
///
/// let (lengths, mut offsets) = (queue.upload(&[3, 1, 4])?, queue.zeros(3)?);
/// exclusive_scan(&queue, &lengths, &mut offsets, 0, Sum)?;
/// assert_eq!(queue.download(&offsets)?, [0, 3, 4]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn exclusive_scan<T: Storable, F: Function<(T, T), Output = T>>(
    queue: &Queue,
    input: impl Source<T>,
    output: impl Target<T>,
    start: T,
    op: F,
) -> Result<()> {
    scan(queue, &input.__source(INSIDE)?, &output.__target(INSIDE)?, Some(start), op)
}

#[on_arrays]
impl<T: Storable> Expr<T> {
    /// The running sums of all the elements in row-major order, on one axis.
    pub fn cumsum(&self) -> Result<Array<T>>
    where
        Sum: Function<(T, T), Output = T>,
    {
        let tree = self.borrow_tree()?;
        let mut sums = Array::allocate(tree.own_queue()?, &[tree.len()])?;
        inclusive_scan(tree.own_queue()?, self, &mut sums, Sum).map(|()| sums)
    }
}

/// The output on one axis. It has the input's shape, or one of them has one axis and as many elements.
fn flat_output(input: &Tree, output: &Tree) -> Result<Tree> {
    let (from, to) = (&input.shape, &output.shape);
    if from != to && (input.len() != output.len() || from.len() != 1 && to.len() != 1) {
        return Err(invalid(format!("the input has the shape {from:?}, but the output {to:?}")));
    }
    output.flatten()
}

/// It is exclusive if it has a start.
fn scan<T: Storable, F: Function<(T, T), Output = T>>(
    queue: &Queue,
    input: &Tree,
    output: &Tree,
    start: Option<T>,
    op: F,
) -> Result<()> {
    let (input, output) = (input.on(queue)?.flatten()?, flat_output(input, &output.on(queue)?)?);
    let is_integer = Described::of::<T>().is_integer();
    if input.len() == 0 || F::__IS_SUM && host::prefix_sums(queue, &input, &output, start)? {
        return Ok(());
    }
    let _once = OneFault::begin();
    let scan = Scan { queue, source: input, op, start, is_exclusive: start.is_some() };
    if let Some(team) = Team::of(queue) {
        return assign::store(queue, &output, &scan.spread(&team)?.tree()?);
    }
    let given = Tree::given();
    let stores = vec![Job::store(&output, &given)];
    match is_integer && size_of::<T>() <= 4 && looks_back(queue) {
        true => scan.in_one_pass(stores),
        false => scan.with_carries(stores),
    }
}

/// What keeps a tile and its items' carries within 30 KiB, if any can. It decides a float scan's last
/// bits, and is odd so that the items' shares begin in different banks of shared memory.
pub(crate) const fn per_item(element_bytes: usize) -> usize {
    match 96usize.checked_div(element_bytes) {
        Some(..4) => 1,
        Some(most @ ..15) => (most - 1) | 1,
        _ => 15,
    }
}

struct Scan<'a, T, F> {
    queue: &'a Queue,
    /// It has one axis, and is not empty.
    source: Tree,
    op: F,
    start: Option<T>,
    is_exclusive: bool,
}

impl<T: Storable, F: Function<(T, T), Output = T>> Scan<'_, T, F> {
    const PER_ITEM: usize = per_item(size_of::<T>());

    fn tiles(&self) -> usize {
        self.source.len().div_ceil(Self::PER_ITEM * GROUP)
    }

    fn plan(&self, per_item: usize, carries: Job<'_>, stores: Vec<Job<'_>>) -> Result<Plan> {
        let is_exact = Described::of::<T>().is_integer();
        let settings = [per_item, self.is_exclusive.into(), stores.len(), is_exact.into()];
        let plan = Plan::new(self.queue, &settings).flat(Job::load(&self.source))?.flat(carries)?;
        stores.into_iter().try_fold(plan, Plan::flat)
    }

    /// The inclusive scan at the end of each tile.
    fn carries(&self) -> Result<Array<T>> {
        let totals = reduce::totals(self.queue, &self.source, Self::PER_ITEM * GROUP, self.op)?;
        let carries = Array::allocate(self.queue, totals.shape())?;
        let of_totals = Scan { source: totals.tree()?, is_exclusive: false, ..*self };
        of_totals.with_carries(vec![Job::store(&carries.tree()?, &Tree::given())])?;
        Ok(carries)
    }

    fn with_carries(&self, stores: Vec<Job<'_>>) -> Result<()> {
        // One tile reads none. It is given two, so that its kernel is that of many tiles.
        let carries =
            if self.tiles() > 1 { self.carries() } else { Array::allocate(self.queue, &[2]) };
        self.finish(&carries?.tree()?, stores)
    }

    /// Each of the one or two stores is given the scan's value at its place.
    fn finish(&self, carries: &Tree, stores: Vec<Job<'_>>) -> Result<()> {
        let mut plan = self.plan(Self::PER_ITEM, Job::load(carries), stores)?;
        if self.queue.device().backend() == Backend::Cpu {
            plan = plan.unrolled();
        }
        let (&Self { queue, op, start, .. }, len) = (self, self.source.len());
        let (operands, grid) = (plan.operands(queue)?, |items| Grid::groups(self.tiles(), items));
        let fits_a_group = (Self::PER_ITEM + 1) * GROUP * size_of::<T>() <= shared_bytes(queue);
        // SAFETY: the entries are those that the kernels name, for this length and these tiles.
        unsafe {
            match is_like_a_cpu(queue) || !fits_a_group {
                true => scan_tiles_serially::launch(queue, grid(1), operands, op, len, start),
                false => scan_tiles::launch(queue, grid(GROUP), operands, op, len, start),
            }
        }
        .map(drop)
    }

    fn in_one_pass(&self, stores: Vec<Job<'_>>) -> Result<()> {
        let (queue, len) = (self.queue, self.source.len());
        let largest = shared_bytes(queue) / (GROUP * size_of::<T>()) - 1;
        // Looking back takes as long for a small tile as for a large one.
        let per_item =
            if fills_a_gpu(queue, len) { (largest.min(63) - 1) | 1 } else { Self::PER_ITEM };
        let (mut plan, tiles) =
            (self.plan(per_item, Job::default(), stores)?, len.div_ceil(per_item * GROUP));
        let grid = Grid::groups(tiles, GROUP);
        let (mut states, operands) = (queue.zeros(tiles + 1)?, plan.operands(queue)?);
        // SAFETY: as in `finish`, and `T` is an integer that fits beside a state's flags.
        unsafe {
            scan_in_one_pass::launch(queue, grid, operands, self.op, len, self.start, &mut states)
        }
        .map(drop)
    }
}
