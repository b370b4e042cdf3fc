//! How many items a launch runs, and in what groups.

/// The items of a launch, in up to three dimensions.
///
/// Making a grid never fails. The launch checks it against the kernel and the device.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[kernel(group = 4)]
/// fn count(items: &[Atomic<u32>]) {
///     items[0].fetch_add(1, Ordering::Relaxed, Scope::Device);
/// }
///
/// let items_of = |grid| {
///     let mut items = queue.zeros(1)?;
///     count::launch(&queue, grid, &mut items)?;
///     queue.download(&items)
/// };
/// assert_eq!(items_of(Grid::groups([3, 2], 4).shared_bytes(64))?, [24]);
/// assert_eq!(items_of(Grid::covering(10))?, [12]);
/// assert!(items_of(Grid::active()).is_err()); // It takes no field.
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    pub(crate) shape: Shape,
    pub(crate) shared_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    Groups { count: [usize; 3], size: [usize; 3] },
    Items([usize; 3]),
    Covering([usize; 3]),
    Active,
}

impl Grid {
    /// `count` groups of `size` items each.
    pub fn groups(count: impl Into<Extent>, size: impl Into<Extent>) -> Self {
        Self::new(Shape::Groups { count: count.into().0, size: size.into().0 })
    }

    /// Exactly `count` items, in groups that the device chooses.
    ///
    /// It is refused for a kernel that could tell how its items are grouped: one with barriers,
    /// shared memory, sub-group operations, or local or group ids.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// #[kernel]
    /// fn number(out: &mut [usize]) {
    ///     out[global_id().y * 3 + global_id().x] = global_id().y;
    /// }
    ///
    /// let mut out = queue.zeros(6)?;
    /// number::launch(&queue, Grid::items([3, 2]), &mut out)?;
    /// assert_eq!(queue.download(&out)?, [0, 0, 0, 1, 1, 1]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn items(count: impl Into<Extent>) -> Self {
        Self::new(Shape::Items(count.into().0))
    }

    /// The fewest whole groups that hold `count` items, for a kernel that fixes its group size with
    /// `#[kernel(group = ...)]`. The items past `count` run too.
    pub fn covering(count: impl Into<Extent>) -> Self {
        Self::new(Shape::Covering(count.into().0))
    }

    /// An item for each active cell of the sparse field or level on which the kernel calls `cell()`.
    ///
    /// Those are the cells that are active when the launch begins, whatever it then activates.
    pub fn active() -> Self {
        Self::new(Shape::Active)
    }

    /// Gives each group this much shared memory, beside what the kernel declares with a fixed size.
    #[must_use]
    pub fn shared_bytes(self, bytes: usize) -> Self {
        Self { shared_bytes: bytes, ..self }
    }

    fn new(shape: Shape) -> Self {
        Self { shape, shared_bytes: 0 }
    }
}

/// A size for a [`Grid`], made from a number, `[x]`, `[x, y]` or `[x, y, z]`. Missing axes are 1.
///
/// ```
/// use isokern::Extent;
///
/// assert_eq!(Extent::from(8), Extent::from([8, 1, 1]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extent([usize; 3]);

impl From<usize> for Extent {
    fn from(x: usize) -> Self {
        Self([x, 1, 1])
    }
}

impl From<[usize; 1]> for Extent {
    fn from([x]: [usize; 1]) -> Self {
        Self([x, 1, 1])
    }
}

impl From<[usize; 2]> for Extent {
    fn from([x, y]: [usize; 2]) -> Self {
        Self([x, y, 1])
    }
}

impl From<[usize; 3]> for Extent {
    fn from(size: [usize; 3]) -> Self {
        Self(size)
    }
}
