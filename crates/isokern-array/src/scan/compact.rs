//! Keeping some elements. A count of them comes first, so that the result has its true size.

use isokern_lang::Storable;
use isokern_macros::on_arrays;
use isokern_runtime::library::OneFault;
use isokern_runtime::{Queue, Result};

use super::Scan;
use super::by_key::heads;
use crate::operands::Source;
use crate::plan::Job;
use crate::spread::Team;
use crate::{Array, Expr, Function, IntoExpr, Sum, invalid, select, zip};

/// The elements for which `keep` holds, in row-major order. It waits for their number.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let is_even = function!(|x: i32| -> bool { x % 2 == 0 });
/// let evens = isokern::algorithms::filter(&queue, &queue.upload(&[4, 1, 2])?, is_even)?;
/// assert_eq!(evens.to_vec()?, [4, 2]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn filter<T: Storable, F: Function<T, Output = bool>>(
    queue: &Queue,
    input: impl Source<T>,
    keep: F,
) -> Result<Array<T>> {
    let input = Expr::of(input).then(|tree| tree.on(queue));
    input.filter(input.map(keep))
}

/// The elements for which `is_first` holds and then the others, each in row-major order, with the number
/// of the first. It waits for that.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let is_even = function!(|x: i32| -> bool { x % 2 == 0 });
/// let (parted, evens) =
///     isokern::algorithms::partition(&queue, &queue.upload(&[1, 4, 3, 2])?, is_even)?;
/// assert_eq!((parted.to_vec()?, evens), (vec![4, 2, 1, 3], 2));
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn partition<T: Storable, F: Function<T, Output = bool>>(
    queue: &Queue,
    input: impl Source<T>,
    is_first: F,
) -> Result<(Array<T>, usize)> {
    let input: Expr<T> = Expr::of(input).then(|tree| tree.on(queue)?.flatten());
    let _once = OneFault::begin();
    if Team::of(queue).is_some() {
        let (firsts, others) =
            (input.filter(input.map(is_first))?, input.filter(!input.map(is_first))?);
        return Ok((Array::concatenate(0, &[firsts.view(), others.view()])?, firsts.len()));
    }
    let (is_first, parted) = (input.map(is_first), Array::allocate(queue, input.shape()?)?);
    let Some(counted) = Counted::new(queue, &is_first)? else { return Ok((parted, 0)) };
    let (so_far, firsts) = (Expr::<usize>::given(), counted.total);
    let place = select(is_first, &so_far - 1, input.positions() + firsts - &so_far);
    counted.store(Job::store(&parted.gather(place).tree()?, &input.tree()?))?;
    Ok((parted, firsts))
}

/// The first element of each run of equal neighbours, in row-major order. It waits for their number.
///
/// To have each value once, [`sort`](crate::sort) first.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::algorithms::{Equal, unique};
///
/// assert_eq!(unique(&queue, &queue.upload(&[1, 1, 2, 1])?, Equal)?.to_vec()?, [1, 2, 1]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn unique<T: Storable, E: Function<(T, T), Output = bool>>(
    queue: &Queue,
    input: impl Source<T>,
    equal: E,
) -> Result<Array<T>> {
    let input = Expr::of(input).then(|tree| tree.on(queue)?.flatten());
    input.filter(heads(&input, equal))
}

#[on_arrays]
impl<T: Storable> Expr<T> {
    /// The elements where a mask of the same shape is true, in row-major order. It waits for their
    /// number.
    pub fn filter(&self, mask: impl IntoExpr<bool>) -> Result<Array<T>> {
        let mask = Expr::operand(mask);
        let (own, theirs) = (self.shape()?, mask.shape()?);
        if own != theirs {
            return Err(invalid(format!(
                "a mask of shape {theirs:?} does not fit the shape {own:?}"
            )));
        }
        let queue = &self.borrow_tree()?.own_queue().or(mask.borrow_tree()?.own_queue())?.clone();
        let _once = OneFault::begin();
        if let Some(team) = Team::of(queue) {
            let keep = |_: &Queue, pairs: Expr<(T, bool)>| {
                let (elements, mask) = pairs.parts();
                elements.filter(mask)
            };
            return team.map_parts(&zip((self, mask)), keep)?.eval();
        }
        let mask = mask.flatten();
        let Some(counted) = Counted::new(queue, &mask)? else {
            return Array::allocate(queue, &[0]);
        };
        let kept = Array::allocate(queue, &[counted.total])?;
        if counted.total > 0 {
            let (target, value) =
                (last_counted(&kept, Expr::given()).tree()?, self.flatten().tree()?);
            let job = Job { shape: &value.shape, ..Job::store(&target, &value) };
            counted.store(Job { condition: Some(&mask.tree()?), ..job })?;
        }
        Ok(kept)
    }
}

/// It is checked, since a function with effects might give a larger count the second time.
pub(super) fn last_counted<T: Storable>(array: &Array<T>, count: Expr<usize>) -> Expr<T> {
    array.gather(count - 1)
}

/// A running count of a mask's true elements.
struct Counted<'a> {
    scan: Scan<'a, usize, Sum>,
    carries: Array<usize>,
    total: usize,
}

impl<'a> Counted<'a> {
    /// `None` if the mask, which has one axis, is empty.
    fn new(queue: &'a Queue, mask: &Expr<bool>) -> Result<Option<Self>> {
        let source = mask.to_number::<usize>().tree()?.on(queue)?;
        if source.len() == 0 {
            return Ok(None);
        }
        let scan = Scan { queue, source, op: Sum, start: None, is_exclusive: false };
        let carries = scan.carries()?;
        Ok(Some(Self { total: carries.get(carries.len() - 1)?, scan, carries }))
    }

    fn store(&self, job: Job<'_>) -> Result<()> {
        self.scan.finish(&self.carries.tree()?, vec![job])
    }
}
