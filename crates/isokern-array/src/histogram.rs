//! Counting elements into bins.

use isokern_lang::recipe::{enter, setting, shared_elements};
use isokern_lang::{
    Atomic, Int, Number, Ordering, Scope, barrier, func, group_id, kernel, local_id,
};
use isokern_runtime::library::OneFault;
use isokern_runtime::{Grid, Queue, Result};

use crate::function::elementwise::CheckedIndex;
use crate::operands::Source;
use crate::plan::{Job, Operands, Plan};
use crate::search::partition_point;
use crate::spread::Team;
use crate::tree::Tree;
use crate::{Array, Expr, invalid, s, zip};

const GROUP: usize = 256;
/// Up to this many are counted in shared memory first.
const SHARED_BINS: usize = 4096;
const MOST_GROUPS: usize = 4096;

/// The entries.
const VALUE: usize = 0;
const EDGE: usize = 1;

/// The settings.
const HAS_EDGES: usize = 0;
const IS_SHARED: usize = 1;

/// A count is two words, since some devices have no 64-bit atomics.
#[func]
#[inline(always)]
fn add(counts: &[Atomic<u32>], bin: usize, count: u32) {
    let before = counts[2 * bin].fetch_add(count, Ordering::Relaxed, Scope::Device);
    if before.checked_add(count).is_none() {
        counts[2 * bin + 1].fetch_add(1, Ordering::Relaxed, Scope::Device);
    }
}

/// `bins` if it is in none.
#[func]
#[inline(always)]
unsafe fn bin_of<T: Number>(value: T, bins: usize) -> usize {
    if setting(HAS_EDGES) == 0 {
        return value.cast::<usize>();
    }
    // SAFETY: there is one more edge than there are bins.
    let edge = |at: usize| unsafe { enter::<(), T>(EDGE, [0, 0, at], ()) };
    let passed = partition_point(bins, |at| edge(at) <= value);
    if (passed > 0) & (value <= edge(bins)) { passed - 1 } else { bins }
}

#[kernel(group = GROUP)]
unsafe fn count_into_bins<T: Number>(_: Operands, counts: &[Atomic<u32>], len: usize, span: usize) {
    let (me, bins, is_shared) = (local_id().x, counts.len() / 2, setting(IS_SHARED) == 1);
    let own = shared_elements::<Atomic<u32>>(if is_shared { SHARED_BINS } else { 1 });
    if is_shared {
        for bin in (me..bins).step_by(GROUP) {
            own[bin].store(0, Ordering::Relaxed, Scope::Group);
        }
        barrier();
    }
    let first = group_id().x * span;
    for at in (first + me..len.min(first + span)).step_by(GROUP) {
        // SAFETY: the position is below `len`.
        let bin = unsafe { bin_of(enter::<(), T>(VALUE, [0, 0, at], ()), bins) };
        if (bin < bins) & is_shared {
            own[bin].fetch_add(1, Ordering::Relaxed, Scope::Group);
        } else if bin < bins {
            add(counts, bin, 1);
        }
    }
    if is_shared {
        barrier();
        for bin in (me..bins).step_by(GROUP) {
            add(counts, bin, own[bin].load(Ordering::Relaxed, Scope::Group));
        }
    }
}

fn count<T: Number>(
    queue: &Queue,
    values: &Tree,
    edges: Option<&Tree>,
    bins: usize,
) -> Result<Array<usize>> {
    let _once = OneFault::begin();
    if let Some(team) = Team::of(queue) {
        let edges = edges.map(|edges| Expr::<T>::new(Ok(edges.clone())).to_vec()).transpose()?;
        let own = |queue: &Queue, values: Expr<T>| {
            let edges =
                edges.as_ref().map(|edges| Array::from_slice(queue, edges)?.tree()).transpose()?;
            count::<T>(queue, &values.tree()?, edges.as_ref(), bins)
        };
        let all = team.map_parts(&Expr::new(Ok(values.clone())), own)?;
        return all.reshape([all.shape()?[0].checked_div(bins).unwrap_or(0), bins]).sum_axis(0);
    }
    let (mut counts, len) = (Array::<usize>::zeros(queue, bins)?, values.len());
    if len > 0 {
        let span = len.div_ceil(MOST_GROUPS).next_multiple_of(64 * GROUP).min(1 << 31);
        let settings = [edges.is_some(), bins <= SHARED_BINS].map(usize::from);
        let plan = Plan::new(queue, &settings).flat(Job::load(&values.on(queue)?))?;
        let mut plan = plan.flat(edges.map(Job::load).unwrap_or_default())?;
        let (grid, mut words) =
            (Grid::groups(len.div_ceil(span), GROUP), counts.reinterpret_mut::<u32>()?);
        // SAFETY: the entries are those that the kernel names, with these lengths.
        unsafe {
            count_into_bins::launch::<T>(queue, grid, plan.operands(queue)?, &mut words, len, span)
        }?;
    }
    Ok(counts)
}

/// How often each of `0..bins` occurs. A value outside that is a fault.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let counts = isokern::algorithms::bincount(&queue, &queue.upload(&[2, 0, 2])?, 4)?;
/// assert_eq!(counts.to_vec()?, [1, 0, 2, 0]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[track_caller]
pub fn bincount<I: Int>(
    queue: &Queue,
    values: impl Source<I>,
    bins: usize,
) -> Result<Array<usize>> {
    let checked = zip::<(I, usize)>((Expr::of(values), bins)).map(CheckedIndex);
    count::<usize>(queue, &checked.tree()?, None, bins)
}

/// How many values lie between each two neighbouring edges, which it waits to see are in order.
///
/// As in NumPy, a bin has its lower edge, and the last has both. Other values and NaNs are left out.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let (values, edges) = (queue.upload(&[0, 5, 7, 10, 11])?, queue.upload(&[0, 5, 10])?);
/// assert_eq!(isokern::algorithms::histogram(&queue, &values, &edges)?.to_vec()?, [1, 3]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn histogram<T: Number>(
    queue: &Queue,
    values: impl Source<T>,
    edges: impl Source<T>,
) -> Result<Array<usize>> {
    let edges: Expr<T> = Expr::of(edges).then(|tree| tree.on(queue));
    let &[len @ (2..)] = edges.shape()? else {
        let shape = edges.shape()?;
        return Err(invalid(format!(
            "a histogram needs a row of 2 or more edges, not the shape {shape:?}"
        )));
    };
    if !edges.slice(s![..-1]).le(edges.slice(s![1..])).all()? {
        return Err(invalid("a histogram's edges must be numbers in rising order".into()));
    }
    count::<T>(queue, &Expr::of(values).tree()?, Some(&edges.tree()?), len - 1)
}
