//! Where an item is in its launch.

use isokern_ir::{Axis, Builtin};

use crate::lower::{Lowering, Val};
use crate::{Value, func, only_in_kernels};

/// An id or a size along each axis. An axis that the grid leaves out has id 0 and size 1.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[kernel]
/// fn label(mut cells: ViewMut<usize, 3>) {
///     let Dim3 { x, y, z } = global_id();
///     cells[[z, y, x]] = 100 * z + 10 * y + x;
/// }
///
/// let mut cells = queue.zeros(4)?;
/// label::launch(&queue, Grid::items([2, 1, 2]), cells.view_mut([2, 1, 2])?)?;
/// assert_eq!(queue.download(&cells)?, [0, 1, 100, 101]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Value)]
pub struct Dim3 {
    /// The axis along which neighbouring items are numbered first.
    pub x: usize,
    /// The second axis.
    pub y: usize,
    /// The third axis.
    pub z: usize,
}

fn axes(lowering: &mut Lowering, builtin: fn(Axis) -> Builtin) -> Val {
    Val::new(Dim3::__ty(), &Axis::ALL.map(|axis| lowering.builder().builtin(builtin(axis))))
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident: $builtin:ident;)*) => {$(
        $(#[$doc])*
        #[func]
        #[intrinsic(|lowering, _| Ok(axes(lowering, Builtin::$builtin)))]
        #[track_caller]
        pub fn $name() -> Dim3 {
            only_in_kernels(stringify!($name))
        }
    )*};
}

ids! {
    /// This item's place in the grid.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// #[kernel]
    /// fn note(out: &mut [usize]) {
    ///     out[global_id().x] = global_id().x;
    /// }
    ///
    /// let mut out = queue.zeros(6)?;
    /// note::launch(&queue, Grid::groups(2, 3), &mut out)?;
    /// assert_eq!(queue.download(&out)?, [0, 1, 2, 3, 4, 5]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    global_id: GlobalId;
    /// The number of items in the grid.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// #[kernel]
    /// fn increment(values: &mut [u32]) {
    ///     for i in (global_id().x..values.len()).step_by(global_size().x) {
    ///         values[i] += 1;
    ///     }
    /// }
    ///
    /// let mut values = queue.zeros(5)?;
    /// increment::launch(&queue, Grid::items(2), &mut values)?;
    /// assert_eq!(queue.download(&values)?, [1; 5]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    global_size: GlobalSize;
    /// This item's place in its group.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// #[kernel]
    /// fn note(out: &mut [usize]) {
    ///     out[global_id().x] = local_id().x;
    /// }
    ///
    /// let mut out = queue.zeros(6)?;
    /// note::launch(&queue, Grid::groups(2, 3), &mut out)?;
    /// assert_eq!(queue.download(&out)?, [0, 1, 2, 0, 1, 2]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    local_id: LocalId;
    /// The number of items in a group.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// #[kernel]
    /// fn note(out: &mut [usize]) {
    ///     out[global_id().x] = group_size().x;
    /// }
    ///
    /// let mut out = queue.zeros(6)?;
    /// note::launch(&queue, Grid::groups(2, 3), &mut out)?;
    /// assert_eq!(queue.download(&out)?, [3; 6]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    group_size: GroupSize;
    /// The place of this item's group in the grid.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// #[kernel]
    /// fn note(out: &mut [usize]) {
    ///     out[global_id().x] = group_id().x;
    /// }
    ///
    /// let mut out = queue.zeros(6)?;
    /// note::launch(&queue, Grid::groups(2, 3), &mut out)?;
    /// assert_eq!(queue.download(&out)?, [0, 0, 0, 1, 1, 1]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    group_id: GroupId;
    /// The number of groups in the grid.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// #[kernel]
    /// fn note(out: &mut [usize]) {
    ///     out[global_id().x] = group_count().x;
    /// }
    ///
    /// let mut out = queue.zeros(6)?;
    /// note::launch(&queue, Grid::groups(2, 3), &mut out)?;
    /// assert_eq!(queue.download(&out)?, [2; 6]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    group_count: GroupCount;
}

/// This item's number in its group, counted with `x` fastest.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[kernel]
/// fn rows(out: &mut [usize]) {
///     out[local_index()] = local_id().y;
/// }
///
/// let mut out = queue.zeros(6)?;
/// rows::launch(&queue, Grid::groups(1, [3, 2]), &mut out)?;
/// assert_eq!(queue.download(&out)?, [0, 0, 0, 1, 1, 1]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[func]
#[inline(always)]
pub fn local_index() -> usize {
    let (id, size) = (local_id(), group_size());
    (id.z * size.y + id.y) * size.x + id.x
}
