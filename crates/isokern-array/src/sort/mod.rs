//! Stable sorts. Each moves the data to and fro between its place and one copy.

mod chunk_kernels;
mod merge;
mod merge_kernels;
mod radix;
mod radix_kernels;
mod radix_tile;
mod sample;
mod sweep_kernels;

use isokern_lang::Storable;
use isokern_lang::recipe::Described;
use isokern_runtime::library::OneFault;
use isokern_runtime::{Queue, Result};

use crate::operands::{INSIDE, Source, Target};
use crate::spread::Team;
use crate::tree::Tree;
use crate::{Array, Expr, Function, assign, host, invalid, zip};

/// Sorts one axis of keys in place, and keeps equal ones in their order.
///
/// `order` is [`Ascending`](crate::Ascending), [`Descending`](crate::Descending), or a function that says
/// whether its first argument comes before its second. One that contradicts itself gives some
/// permutation of the keys.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::algorithms::{Descending, sort};
///
/// let mut keys = queue.upload(&[2, 3, 1])?;
/// sort(&queue, &mut keys, Descending)?;
/// assert_eq!(queue.download(&keys)?, [3, 2, 1]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn sort<K: Storable, F: Function<(K, K), Output = bool>>(
    queue: &Queue,
    keys: impl Target<K>,
    order: F,
) -> Result<()> {
    let keys = keys.__target(INSIDE)?;
    let nothing = Array::<()>::allocate(queue, &keys.shape)?;
    sort_trees::<K, (), F>(queue, keys, nothing.tree()?, order)
}

/// Like [`sort`], and moves each value with its key.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::algorithms::{Ascending, sort_by_key};
///
/// let (mut keys, mut values) = (queue.upload(&[2, 1, 2])?, queue.upload(&[10, 20, 30])?);
/// sort_by_key(&queue, &mut keys, &mut values, Ascending)?;
/// assert_eq!(queue.download(&values)?, [20, 10, 30]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn sort_by_key<K: Storable, V: Storable, F: Function<(K, K), Output = bool>>(
    queue: &Queue,
    keys: impl Target<K>,
    values: impl Target<V>,
    order: F,
) -> Result<()> {
    sort_trees::<K, V, F>(queue, keys.__target(INSIDE)?, values.__target(INSIDE)?, order)
}

/// The positions of the keys in the order that [`sort`] would give them.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::algorithms::{Ascending, argsort};
///
/// assert_eq!(argsort(&queue, &queue.upload(&[30, 10, 20])?, Ascending)?.to_vec()?, [1, 2, 0]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn argsort<K: Storable, F: Function<(K, K), Output = bool>>(
    queue: &Queue,
    keys: impl Source<K>,
    order: F,
) -> Result<Array<usize>> {
    let keys: Expr<K> =
        Expr::of(keys).then(|tree| check_one_axis(tree).and_then(|()| tree.on(queue)));
    let mut positions = keys.positions().eval()?;
    sort_by_key(queue, &mut keys.eval()?, &mut positions, order).map(|()| positions)
}

fn check_one_axis(keys: &Tree) -> Result<()> {
    match &keys.shape[..] {
        [_] => Ok(()),
        shape => {
            Err(invalid(format!("sorting takes one axis, not the shape {shape:?}; `flatten` it")))
        }
    }
}

/// Where the data is, or will be next.
struct Side {
    keys: Tree,
    values: Tree,
}

impl Side {
    fn pairs<K: Storable, V: Storable>(&self) -> Result<Tree> {
        Tree::zip(Described::of::<(K, V)>(), vec![self.keys.clone(), self.values.clone()])
    }

    /// From a given key and position: the key, and the value that is at that position here.
    fn fetched<K: Storable, V: Storable>(&self) -> Result<Tree> {
        let (key, position) = Expr::<(K, usize)>::given().parts();
        zip::<(K, V)>((key, Expr::<V>::new(Ok(self.values.clone())).gather(position))).tree()
    }
}

fn sort_trees<K: Storable, V: Storable, F: Function<(K, K), Output = bool>>(
    queue: &Queue,
    keys: Tree,
    values: Tree,
    order: F,
) -> Result<()> {
    check_one_axis(&keys)?;
    if keys.shape != values.shape {
        let (keys, values) = (&keys.shape, &values.shape);
        return Err(invalid(format!(
            "the keys have the shape {keys:?}, but the values {values:?}"
        )));
    }
    let home = Side { keys: keys.on(queue)?, values: values.on(queue)? };
    if keys.len() < 2 {
        return Ok(());
    }
    let _once = OneFault::begin();
    if let Some(team) = Team::of(queue) {
        let pairs = home.pairs::<K, V>()?;
        let sorted = sample::sort::<K, V, F>(&team, &Expr::new(Ok(pairs.clone())), order)?;
        return assign::store(queue, &pairs, &zip::<(K, V)>(sorted).tree()?);
    }
    let spare = Side {
        keys: Array::<K>::allocate(queue, &keys.shape)?.tree()?,
        values: Array::<V>::allocate(queue, &keys.shape)?.tree()?,
    };
    let trees = [&home.keys, &spare.keys, &home.values, &spare.values];
    let passes = match F::__RADIX {
        Some(radix) if host::sort(queue, trees, radix)? => 0,
        Some(radix) => radix::sort::<K, V>(queue, [&home, &spare], radix)?,
        None => merge::sort::<K, V, F>(queue, [&home, &spare], order)?,
    };
    if passes % 2 == 1 {
        assign::store(queue, &home.pairs::<K, V>()?, &spare.pairs::<K, V>()?)?;
    }
    Ok(())
}
