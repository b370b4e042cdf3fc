//! Scans that begin again with each run of equal keys.

use isokern_lang::recipe::Described;
use isokern_lang::{Plain, Storable, Value, func};
use isokern_macros::on_arrays;
use isokern_runtime::library::OneFault;
use isokern_runtime::{Queue, Result};

use super::compact::last_counted;
use super::{Scan, flat_output};
use crate::operands::{INSIDE, Source, Target};
use crate::plan::Job;
use crate::spread::Team;
use crate::tree::Tree;
use crate::{Array, AxisSlice, Equal, Expr, Function, Sum, assign, invalid, s, select, shape, zip};

/// Combines pairs of how many runs have begun, and the total since the last did.
#[derive(Clone, Copy, Value)]
struct ByRun<F>(F);

#[func]
impl<T: Plain, F: Function<(T, T), Output = T>> Function<((usize, T), (usize, T))> for ByRun<F> {
    type Output = (usize, T);

    #[inline(always)]
    fn call(self, (a, b): ((usize, T), (usize, T))) -> (usize, T) {
        (a.0 + b.0, if b.0 > 0 { b.1 } else { self.0.call((a.1, b.1)) })
    }
}

/// The element at each of these positions, which are known to be within its one axis.
fn at<K>(keys: &Expr<K>, positions: Expr<usize>) -> Expr<K> {
    keys.then(|tree| tree.take(0, positions.tree()?))
}

fn team_of<K>(keys: &Expr<K>) -> Option<Team> {
    Team::of(keys.borrow_tree().ok()?.queue.as_ref()?)
}

/// Whether each two neighbours differ, at these places, and true at the other. Unlike a gather, slices
/// tell the parts of a context that they need only their neighbours' ends.
fn breaks<K: Plain>(
    keys: &Expr<K>,
    equal: impl Function<(K, K), Output = bool>,
    places: [AxisSlice; 1],
) -> Expr<bool> {
    keys.then(|tree| {
        let mut breaks = Array::allocate(tree.own_queue()?, &tree.shape)?;
        breaks.fill(true)?;
        if tree.len() > 1 {
            breaks
                .slice_mut(places)
                .assign(!zip::<(K, K)>((keys.slice(s![..-1]), keys.slice(s![1..]))).map(equal))?;
        }
        breaks.tree()
    })
}

/// Whether each key begins a run.
pub(super) fn heads<K: Plain, E: Function<(K, K), Output = bool>>(
    keys: &Expr<K>,
    equal: E,
) -> Expr<bool> {
    if team_of(keys).is_some() {
        return breaks(keys, equal, s![1..]);
    }
    let place = keys.positions();
    // `select` keeps the first place from looking before itself.
    select(place.eq(0), true, !zip::<(K, K)>((at(keys, &place - 1), keys)).map(equal))
}

/// Whether each key ends a run.
fn tails<K: Plain, E: Function<(K, K), Output = bool>>(
    keys: &Expr<K>,
    len: usize,
    equal: E,
) -> Expr<bool> {
    if team_of(keys).is_some() {
        return breaks(keys, equal, s![..-1]);
    }
    let next = keys.positions() + 1;
    select(next.eq(len), true, !zip::<(K, K)>((keys, at(keys, next.clone()))).map(equal))
}

/// The values have the keys' shape, or are one scalar.
fn paired<K: Plain, T: Plain>(
    queue: &Queue,
    keys: impl Source<K>,
    values: impl Source<T>,
) -> Expr<(K, T)> {
    Expr::try_new(|| {
        let (keys, values) = (keys.__source(INSIDE)?, values.__source(INSIDE)?);
        let (own, theirs) = (&keys.shape, &values.shape);
        if own != theirs && !theirs.is_empty() {
            return Err(invalid(format!(
                "the keys have the shape {own:?}, but the values {theirs:?}"
            )));
        }
        Tree::zip(Described::of::<(K, T)>(), vec![keys, values])?.on(queue)
    })
}

fn by_run<'a, T: Storable, F: Function<(T, T), Output = T>>(
    queue: &'a Queue,
    heads: &Expr<bool>,
    values: &Expr<T>,
    start: Option<T>,
    op: F,
) -> Result<Scan<'a, (usize, T), ByRun<F>>> {
    let source = zip::<(usize, T)>((heads.to_number::<usize>(), values)).tree()?;
    let (start, is_exclusive) = (start.map(|start| (0, start)), start.is_some());
    Ok(Scan { queue, source, op: ByRun(op), start, is_exclusive })
}

/// Like [`inclusive_scan`](crate::inclusive_scan), for each run of neighbours whose keys are equal.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::algorithms::{Equal, Sum, inclusive_scan_by_key};
///
/// let (keys, values) = (queue.upload(&[7, 7, 9])?, queue.upload(&[1, 2, 4])?);
/// let mut sums = queue.zeros(3)?;
/// inclusive_scan_by_key(&queue, &keys, &values, &mut sums, Equal, Sum)?;
/// assert_eq!(queue.download(&sums)?, [1, 3, 4]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn inclusive_scan_by_key<K, T, E, F>(
    queue: &Queue,
    keys: impl Source<K>,
    values: impl Source<T>,
    output: impl Target<T>,
    equal: E,
    op: F,
) -> Result<()>
where
    K: Plain,
    T: Storable,
    E: Function<(K, K), Output = bool>,
    F: Function<(T, T), Output = T>,
{
    scan_by_key(queue, paired(queue, keys, values), output, None, equal, op)
}

/// Like [`exclusive_scan`](crate::exclusive_scan), for each run of neighbours whose keys are equal.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::algorithms::{Equal, Sum, exclusive_scan_by_key};
///
/// let (keys, mut ranks) = (queue.upload(&[7, 7, 7, 9])?, queue.zeros(4)?);
/// exclusive_scan_by_key(&queue, &keys, Expr::scalar(1), &mut ranks, 0, Equal, Sum)?;
/// assert_eq!(queue.download(&ranks)?, [0, 1, 2, 0]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn exclusive_scan_by_key<K, T, E, F>(
    queue: &Queue,
    keys: impl Source<K>,
    values: impl Source<T>,
    output: impl Target<T>,
    start: T,
    equal: E,
    op: F,
) -> Result<()>
where
    K: Plain,
    T: Storable,
    E: Function<(K, K), Output = bool>,
    F: Function<(T, T), Output = T>,
{
    scan_by_key(queue, paired(queue, keys, values), output, Some(start), equal, op)
}

/// It is exclusive if it has a start.
fn scan_by_key<K: Plain, T: Storable>(
    queue: &Queue,
    pairs: Expr<(K, T)>,
    output: impl Target<T>,
    start: Option<T>,
    equal: impl Function<(K, K), Output = bool>,
    op: impl Function<(T, T), Output = T>,
) -> Result<()> {
    let output = flat_output(pairs.borrow_tree()?, &output.__target(INSIDE)?.on(queue)?)?;
    if output.len() == 0 {
        return Ok(());
    }
    let _once = OneFault::begin();
    let (keys, mut values) = pairs.flatten().parts();
    let heads = heads(&keys, equal);
    if let Some(start) = start {
        values = select(&heads, zip::<(T, T)>((start, &values)).map(op), &values);
    }
    let total = |scanned: Expr<(usize, T)>| match start {
        Some(start) => select::<T>(&heads, start, scanned.parts().1).tree(),
        None => scanned.parts().1.tree(),
    };
    let scan = by_run(queue, &heads, &values, start, op)?;
    match Team::of(queue) {
        Some(team) => assign::store(queue, &output, &total(scan.spread(&team)?)?),
        None => scan.with_carries(vec![Job::store(&output, &total(Expr::given())?)]),
    }
}

/// The first key and the combined values of each run of neighbours whose keys are equal. It waits for
/// the number of runs.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::algorithms::{Equal, Sum, reduce_by_key};
///
/// let (keys, values) = (queue.upload(&[7, 7, 9])?, queue.upload(&[1, 2, 4])?);
/// let (keys, sums) = reduce_by_key(&queue, &keys, &values, Equal, Sum)?;
/// assert_eq!((keys.to_vec()?, sums.to_vec()?), (vec![7, 9], vec![3, 4]));
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn reduce_by_key<K, T, E, F>(
    queue: &Queue,
    keys: impl Source<K>,
    values: impl Source<T>,
    equal: E,
    op: F,
) -> Result<(Array<K>, Array<T>)>
where
    K: Storable,
    T: Storable,
    E: Function<(K, K), Output = bool>,
    F: Function<(T, T), Output = T>,
{
    let _once = OneFault::begin();
    let (keys, values) = paired(queue, keys, values).flatten().parts();
    let shape = keys.shape()?;
    if shape[0] == 0 {
        return Ok((Array::allocate(queue, shape)?, Array::allocate(queue, shape)?));
    }
    let (heads, tails) = (heads(&keys, equal), tails(&keys, shape[0], equal));
    let scan = by_run(queue, &heads, &values, None, op)?;
    if let Some(team) = Team::of(queue) {
        return Ok((keys.filter(heads)?, scan.spread(&team)?.parts().1.filter(tails)?));
    }
    let carries = scan.carries()?;
    let runs = carries.view().parts().0.get(carries.len() - 1)?;
    let (firsts, totals) = (Array::allocate(queue, &[runs])?, Array::allocate(queue, &[runs])?);

    let (count, total) = Expr::<(usize, T)>::given().parts();
    let (to_first, to_total) = (last_counted(&firsts, count.clone()), last_counted(&totals, count));
    let [to_first, to_total, total] = [to_first.tree()?, to_total.tree()?, total.tree()?];
    let (heads, tails, keys) = (heads.tree()?, tails.tree()?, keys.tree()?);
    let stores = vec![
        Job { shape, condition: Some(&heads), ..Job::store(&to_first, &keys) },
        Job { shape, condition: Some(&tails), ..Job::store(&to_total, &total) },
    ];
    scan.finish(&carries.tree()?, stores).map(|()| (firsts, totals))
}

#[on_arrays]
impl<T: Storable> Expr<T> {
    /// The running sums along one axis, in the same shape.
    pub fn cumsum_axis(&self, axis: usize) -> Result<Array<T>>
    where
        Sum: Function<(T, T), Output = T>,
    {
        let tree = self.borrow_tree()?;
        let (queue, mut axes) = (tree.own_queue()?, shape::other_axes(&tree.shape, &[axis])?);
        axes.push(axis);
        let (rows, mut sums) =
            (self.permuted_axes(&axes[..]), Array::allocate(queue, &tree.shape)?);
        let row = rows.positions() - rows.indices(axes.len() - 1);
        let output = sums.view_mut().permuted_axes(&axes[..]);
        inclusive_scan_by_key(queue, row, rows, output, Equal, Sum).map(|()| sums)
    }
}
