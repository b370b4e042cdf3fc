//! Binary search.

use isokern_lang::recipe::{enter, setting};
use isokern_lang::{Plain, func, global_id, kernel};
use isokern_runtime::{Grid, Queue, Result};

use crate::operands::{INSIDE, Source};
use crate::plan::{Job, Operands, Plan};
use crate::tree::Tree;
use crate::{Array, Function, invalid};

/// The entries.
const SORTED: usize = 0;
const QUERY: usize = 1;

/// The setting.
const PASSES_EQUALS: usize = 0;

/// For how many of the first `len` positions `is_passed` holds. All items take as many steps.
#[func]
#[inline(always)]
pub(crate) fn partition_point(len: usize, is_passed: impl Fn(usize) -> bool) -> usize {
    let (mut passed, mut left) = (0, len);
    while left > 0 {
        let half = left / 2;
        passed += if is_passed(passed + half) { left - half } else { 0 };
        left = half;
    }
    passed
}

#[kernel]
unsafe fn binary_search<K: Plain, F: Function<(K, K), Output = bool>>(
    _: Operands,
    order: F,
    len: usize,
    found: &mut [usize],
) {
    // SAFETY: there is an item for each query, and the search stays below `len`.
    unsafe {
        let query = enter::<(), K>(QUERY, [0, 0, global_id().x], ());
        found[global_id().x] = partition_point(len, |at| {
            let key = enter::<(), K>(SORTED, [0, 0, at], ());
            if setting(PASSES_EQUALS) == 1 {
                !order.call((query, key))
            } else {
                order.call((key, query))
            }
        });
    }
}

/// For each query, how many of the sorted keys come before it: the first place where it could be
/// inserted. Keys that are not in this order give some number up to their length.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::algorithms::{Ascending, lower_bound};
///
/// let (sorted, queries) = (queue.upload(&[1, 3, 3, 6])?, queue.upload(&[3, 9])?);
/// assert_eq!(lower_bound(&queue, &sorted, &queries, Ascending)?.to_vec()?, [1, 4]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn lower_bound<K: Plain, F: Function<(K, K), Output = bool>>(
    queue: &Queue,
    sorted: impl Source<K>,
    queries: impl Source<K>,
    order: F,
) -> Result<Array<usize>> {
    search(queue, &sorted.__source(INSIDE)?, &queries.__source(INSIDE)?, false, order)
}

/// Like [`lower_bound`], but the last place where each query could be inserted.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::algorithms::{Ascending, upper_bound};
///
/// let (sorted, queries) = (queue.upload(&[1, 3, 3, 6])?, queue.upload(&[3, 0])?);
/// assert_eq!(upper_bound(&queue, &sorted, &queries, Ascending)?.to_vec()?, [3, 0]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn upper_bound<K: Plain, F: Function<(K, K), Output = bool>>(
    queue: &Queue,
    sorted: impl Source<K>,
    queries: impl Source<K>,
    order: F,
) -> Result<Array<usize>> {
    search(queue, &sorted.__source(INSIDE)?, &queries.__source(INSIDE)?, true, order)
}

fn search<K: Plain, F: Function<(K, K), Output = bool>>(
    queue: &Queue,
    sorted: &Tree,
    queries: &Tree,
    passes_equals: bool,
    order: F,
) -> Result<Array<usize>> {
    let [len] = sorted.shape[..] else {
        let shape = &sorted.shape;
        return Err(invalid(format!(
            "the sorted keys must have one axis, not the shape {shape:?}"
        )));
    };
    if len == 0 || queries.len() == 0 {
        return Array::zeros(queue, &queries.shape[..]);
    }
    let mut found = Array::allocate(queue, &queries.shape)?;
    let mut plan = Plan::new(queue, &[passes_equals.into()])
        .flat(Job::load(&sorted.on(queue)?))?
        .flat(Job::load(&queries.on(queue)?))?;
    let (grid, operands) = (Grid::items(queries.len()), plan.operands(queue)?);
    // SAFETY: the entries are those that the kernel names, with these lengths.
    unsafe { binary_search::launch::<K, F>(queue, grid, operands, order, len, &mut found) }?;
    Ok(found)
}
