//! How many items a launch runs, and in what groups.

/// The items of a launch, in up to three dimensions.
///
/// Making a grid never fails. The launch checks it against the kernel and the device.
///
/// ```
/// # use isokern_runtime::Grid;
/// let one_for_each_pixel = Grid::items([1920, 1080]);
/// let tiles = Grid::groups([120, 68], [16, 16]).shared_bytes(16 * 16 * size_of::<f32>());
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
