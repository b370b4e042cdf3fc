//! Reductions, as passes that each leave fewer elements.

mod kernels;
mod methods;
mod spread;

use isokern_lang::__private::Form;
use isokern_lang::Storable;
use isokern_runtime::library::{OneFault, Splice};
use isokern_runtime::{Event, Grid, Queue, Result};

use crate::operands::Source;
use crate::plan::{Job, Plan, is_like_a_cpu};
use crate::shape;
use crate::spread::{Bounds, Team};
use crate::tree::{Stored, Tree};
use crate::{Array, Expr, Function, invalid};
use kernels::{LANES, reduce_chunks, reduce_runs};

/// How many elements are combined one after another. Like [`MOST_CHUNKS`], it decides a float sum's
/// last bits.
const CHAIN: usize = 64;
/// How many neighbouring elements one pass of a whole reduction combines.
pub(crate) const RUN: usize = CHAIN * LANES;
/// Within what every device allows along `y`.
const MOST_CHUNKS: usize = 1 << 15;

/// Combines `start` and then all the elements in row-major order by an associative function, and
/// waits for the result.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::algorithms::{Product, reduce};
///
/// assert_eq!(reduce(&queue, &queue.upload(&[2, 3, 7])?, 1, Product)?, 42);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn reduce<T: Storable, F: Function<(T, T), Output = T>>(
    queue: &Queue,
    input: impl Source<T>,
    start: T,
    op: F,
) -> Result<T> {
    Expr::of(input).then(|tree| tree.on(queue)).reduce(start, op)
}

#[derive(Clone, Copy)]
enum Method {
    /// With this many elements for each lane.
    Runs(usize),
    /// Of this length.
    Chunks(usize),
}

impl Method {
    /// How many elements go into each total.
    fn span(self) -> usize {
        match self {
            Self::Runs(per_lane) => per_lane * LANES,
            Self::Chunks(chunk) => chunk,
        }
    }

    fn parts(self, len: usize) -> usize {
        len.div_ceil(self.span())
    }
}

/// What knows the types, so that the rest is compiled once.
type Launcher<'a> = &'a dyn Fn(&Queue, Method, Grid, Splice<'_>, [usize; 2]) -> Result<Event>;

fn launcher<T: Storable, F: Function<(T, T), Output = T>>(
    op: F,
) -> impl Fn(&Queue, Method, Grid, Splice<'_>, [usize; 2]) -> Result<Event> {
    // SAFETY: `pass` made the entries and the grid for these sizes, and its trees are of `T`.
    move |queue, method, grid, operands, [outputs, len]| unsafe {
        match method {
            Method::Runs(_) => {
                let runs = method.parts(len);
                reduce_runs::launch::<T, F>(queue, grid, operands, op, len, runs, outputs * runs)
            }
            Method::Chunks(chunk) => {
                reduce_chunks::launch::<T, F>(queue, grid, operands, op, len, chunk)
            }
        }
    }
}

/// Reduces the axes from number `kept` on. The target's shape is outputs by parts.
fn pass(
    queue: &Queue,
    (source, kept): (&Tree, usize),
    (target, value): (&Tree, &Tree),
    method: Method,
    launch: Launcher<'_>,
) -> Result<()> {
    let (outputs, parts) = (target.shape[0], target.shape[1]);
    let (grid, per_lane) = match method {
        Method::Runs(per_lane) => {
            let rows = if is_like_a_cpu(queue) { 1 } else { 8 };
            (Grid::groups((outputs * parts).div_ceil(rows), [LANES, rows]), per_lane)
        }
        Method::Chunks(_) => (Grid::items([outputs, parts]), 0),
    };
    let mut plan = Plan::new(queue, &[per_lane, usize::from(outputs > 1)])
        .cut([0, kept], Job::load(source))?
        .cut([0, 1], Job::store(target, value))?;
    launch(queue, method, grid, plan.operands(queue)?, [outputs, source.len() / outputs]).map(drop)
}

/// The total of each run of `run` elements, which is a multiple of 32. The source is not empty.
pub(crate) fn totals<T: Storable, F: Function<(T, T), Output = T>>(
    queue: &Queue,
    source: &Tree,
    run: usize,
    op: F,
) -> Result<Array<T>> {
    let totals = Array::<T>::allocate(queue, &[source.len().div_ceil(run)])?;
    let store = (&totals.tree()?.reshape(&[1, totals.len()])?, &Tree::given());
    pass(queue, (source, 0), store, Method::Runs(run / LANES), &launcher(op))?;
    Ok(totals)
}

/// The same of a spread source with one axis. Each total is with its run's first element.
pub(crate) fn spread_totals<T: Storable, F: Function<(T, T), Output = T>>(
    team: &Team,
    (source, bounds): (&Tree, &Bounds),
    run: usize,
    op: F,
) -> Result<Tree> {
    let (source, method) = (source.reshape(&[source.len(), 1])?, Method::Runs(run / LANES));
    spread::partial_totals(team, (&source, bounds), method, (&T::__form(), &launcher(op)))?
        .0
        .flatten()
}

/// All that decides the order of a reduction's operations, and what to do with the totals.
#[derive(Clone, Copy)]
struct Passes<'a> {
    /// Of the whole result, though a device may make only some.
    outputs: usize,
    is_along_memory: bool,
    finished: &'a Tree,
    form: &'a Form,
    launch: Launcher<'a>,
}

impl Passes<'_> {
    /// For this many elements an output. Asking again changes nothing.
    fn next_method(&mut self, len: usize) -> Method {
        self.is_along_memory =
            self.outputs == 1 || len >= CHAIN && (self.is_along_memory || self.outputs < LANES);
        match self.is_along_memory {
            true => Method::Runs(CHAIN),
            false => Method::Chunks(CHAIN.max(len.div_ceil(MOST_CHUNKS))),
        }
    }

    /// The source has the kept axes first, and is not empty.
    fn run(mut self, (mut source, mut kept): (Tree, usize), result: &Tree) -> Result<()> {
        let (queue, outputs, Self { form, launch, .. }) = (result.own_queue()?, result.len(), self);
        loop {
            let method = self.next_method(source.len() / outputs);
            let partial = match method.parts(source.len() / outputs) {
                1 => {
                    let store = (&result.reshape(&[outputs, 1])?, self.finished);
                    return pass(queue, (&source, kept), store, method, launch);
                }
                parts if self.is_along_memory => {
                    Stored::allocate(queue, &[outputs, parts], form)?.tree(form)?
                }
                parts => {
                    Stored::allocate(queue, &[parts, outputs], form)?.tree(form)?.transpose()?
                }
            };
            pass(queue, (&source, kept), (&partial, &Tree::given()), method, launch)?;
            (source, kept) = (partial, 1);
        }
    }
}

impl<T: Storable> Expr<T> {
    /// Reduces some axes, and passes each total through `finish`. `empty` is the result of no elements,
    /// or the name of one that then does not exist.
    fn reduce_with<U: Storable, F: Function<(T, T), Output = T>>(
        &self,
        axes: &[usize],
        op: F,
        empty: Result<U, &str>,
        finish: impl FnOnce(Expr<T>) -> Expr<U>,
    ) -> Result<Array<U>> {
        let tree = self.borrow_tree()?;
        let (queue, shape) = (tree.own_queue()?, &tree.shape);
        let kept = shape::other_axes(shape, axes)?;
        let reduced = shape::other_axes(shape, &kept)?;
        let mut result = Array::allocate(queue, &shape::lengths(shape, &kept))?;
        if shape::lengths(shape, axes).contains(&0) {
            let none =
                |what| invalid(format!("there is no {what} of nothing: the shape is {shape:?}"));
            result.fill(empty.map_err(none)?)?;
        } else if !result.is_empty() {
            let last = shape.iter().rposition(|&len| len > 1);
            let passes = Passes {
                outputs: result.len(),
                is_along_memory: last.is_some_and(|last| axes.contains(&last)),
                finished: &finish(Expr::given()).tree()?,
                form: &T::__form(),
                launch: &launcher(op),
            };
            let _once = OneFault::begin();
            match Team::of(queue) {
                Some(team) => spread::reduce(
                    &team,
                    tree,
                    [&kept, &reduced],
                    (&result.tree()?, &U::__form()),
                    passes,
                ),
                None => passes.run(
                    (tree.permute(&[&kept[..], &reduced].concat())?, kept.len()),
                    &result.tree()?,
                ),
            }?;
        }
        Ok(result)
    }
}
