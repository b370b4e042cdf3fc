//! The kernel with an item for each element.

use isokern_lang::recipe::{enter, for_each};
use isokern_lang::{global_id, group_id, kernel, local_id};
use isokern_runtime::library::{OneFault, spanning_of};
use isokern_runtime::{Grid, Queue, Result};

use crate::invalid;
use crate::operands::{INSIDE, IntoExpr, Target};
use crate::plan::{Cuts, Job, Operands, Plan, fills_a_gpu};
use crate::spread::{self, Team};
use crate::tree::Tree;

const GROUP: usize = 256;
const PER_ITEM: usize = 4;
/// A recipe with more steps keeps a GPU busy as it is.
const FEW_STEPS: usize = 48;

#[kernel]
unsafe fn expression(_: Operands) {
    let id = global_id();
    // SAFETY: the grid has the entry's extents.
    unsafe { enter::<(), ()>(0, [id.z, id.y, id.x], ()) }
}

/// A GPU needs several loads in flight from each item to reach its memory's speed.
#[kernel(group = GROUP)]
unsafe fn long_expression(_: Operands, len: usize) {
    let (me, first) = (local_id().x, group_id().x * PER_ITEM * GROUP);
    // SAFETY: it is called only below `len`.
    let run = |at: usize| unsafe { enter::<(), ()>(0, [0, 0, at], ()) };
    if first + PER_ITEM * GROUP <= len {
        for_each(PER_ITEM, |k| run(first + k * GROUP + me));
    } else {
        for at in (first + me..len).step_by(GROUP) {
            run(at);
        }
    }
}

/// Writes `value`, broadcast to the target's shape, with one kernel.
///
/// For several outputs, the target is a tuple and the value a [`zip`](crate::zip). The result is as if
/// all of the value had been computed before any of the target was written.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let (mut a, mut b) = (Array::from_slice(&queue, &[5, 7])?, Array::from_slice(&queue, &[1, 2])?);
/// let both = zip((&a + &b, &a - &b));
/// assign((&mut a, &mut b), both)?;
/// assert_eq!((a.to_vec()?, b.to_vec()?), (vec![6, 9], vec![4, 5]));
/// # Ok::<(), isokern::Error>(())
/// ```
#[track_caller]
pub fn assign<T>(target: impl Target<T>, value: impl IntoExpr<T>) -> Result<()> {
    let (target, value) = (target.__target(INSIDE)?, value.__operand(INSIDE)?);
    let queue = target.queue.as_ref().or(value.queue.as_ref()).ok_or_else(|| {
        invalid("neither a buffer nor a scalar has a queue to run on; use `Queue::fill`".into())
    })?;
    if [Some(queue), value.queue.as_ref()].into_iter().flatten().any(|it| spanning_of(it).is_some())
    {
        value.on(queue)?;
    }
    store(queue, &target, &value)
}

#[track_caller]
pub(crate) fn store(queue: &Queue, target: &Tree, value: &Tree) -> Result<()> {
    launch(queue, Job::store(target, &fitted(value, target)?))
}

pub(crate) fn fitted(value: &Tree, target: &Tree) -> Result<Tree> {
    let (from, to) = (&value.shape, &target.shape);
    match crate::shape::broadcast(from, to) {
        _ if from.is_empty() => Ok(value.clone()),
        Ok(common) if common == *to => value.broadcast(to),
        _ => Err(invalid(format!(
            "a value of shape {from:?} cannot be assigned to the shape {to:?}"
        ))),
    }
}

/// The job's result, if it has one, is `()`.
#[track_caller]
pub(crate) fn launch(queue: &Queue, job: Job<'_>) -> Result<()> {
    if job.shape.contains(&0) {
        return Ok(());
    }
    if let Some(team) = Team::of(queue) {
        let _once = OneFault::begin();
        return spread::launch(&team, job);
    }
    let mut plan = Plan::new(queue, &[]);
    let [z, y, x] = plan.entry(&job, Cuts::ForGrid(queue.device().limits()))?;
    let is_long = y * z == 1 && fills_a_gpu(queue, x) && plan.steps() <= FEW_STEPS;
    let operands = plan.operands(queue)?;
    // SAFETY: the entry takes and gives nothing, and these are its extents.
    unsafe {
        match is_long {
            true => {
                long_expression::launch(queue, Grid::covering(x.div_ceil(PER_ITEM)), operands, x)
            }
            false => expression::launch(queue, Grid::items([x, y, z]), operands),
        }
    }
    .map(drop)
}
