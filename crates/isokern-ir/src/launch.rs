//! What goes into a launch and what comes back, in the terms that every device shares.

use crate::{LocationId, MessageId};

/// The items in a full sub-group, on every device.
pub const SUB_GROUP_SIZE: u32 = 32;

/// The most groups along one axis, on every device. Passes rely on it to rule out overflow.
pub const MAX_GROUP_COUNT: u64 = (1 << 31) - 1;

/// The shape of a launch, along `[x, y, z]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Geometry {
    pub group_size: [u32; 3],
    /// Items whose global id is not below this never start.
    pub items: [u64; 3],
    /// The size of [`Op::LaunchShared`](crate::Op::LaunchShared).
    pub shared_bytes: u64,
}

impl Geometry {
    #[inline]
    pub fn group_count(&self) -> [u64; 3] {
        std::array::from_fn(|axis| {
            let (whole, rest) = self.divide(axis);
            whole + u64::from(rest != 0)
        })
    }

    /// Along which axes the last group is not full.
    #[inline]
    pub fn ragged(&self) -> [bool; 3] {
        std::array::from_fn(|axis| self.divide(axis).1 != 0)
    }

    /// The full groups along an axis, and the items left. Each launch asks often, and division is slow.
    #[inline]
    fn divide(&self, axis: usize) -> (u64, u64) {
        let (items, size) = (self.items[axis], u64::from(self.group_size[axis]));
        match size.is_power_of_two() {
            true => (items >> size.trailing_zeros(), items & (size - 1)),
            false => (items / size, items % size),
        }
    }
}

/// The facts about a launch that compiled code may rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Specialization {
    pub group_size: [u32; 3],
    /// See [`Geometry::ragged`].
    pub ragged: [bool; 3],
    /// No buffer that the kernel may write overlaps another argument.
    pub disjoint: bool,
}

/// One item of a launch. Items are ordered by group and then within it, each with `x` fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Item {
    /// `(z * count_y + y) * count_x + x` of the group's id.
    pub group: u64,
    /// The same for the item's id in its group.
    pub local: u32,
}

impl Item {
    pub fn global_id(self, geometry: &Geometry) -> [u64; 3] {
        let split = |index: u64, [x, y, _]: [u64; 3]| [index % x, index / x % y, index / x / y];
        let size = geometry.group_size.map(u64::from);
        let group = split(self.group, geometry.group_count());
        let local = split(self.local.into(), size);
        std::array::from_fn(|axis| group[axis] * size[axis] + local[axis])
    }
}

/// A fault or a piece of printed text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub item: Item,
    pub message: MessageId,
    pub location: LocationId,
    /// The bits of the message's values, zero-extended.
    pub values: Vec<u64>,
}
