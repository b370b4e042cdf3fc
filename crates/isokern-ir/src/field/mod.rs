//! Spatially sparse fields: their layouts, and the lowering of their uses to plain accesses.
//!
//! A kernel names a field or a level by a *handle*, an `I32` parameter. A [`Survey`] binds each
//! handle to a place in a [`Tree`], and writes the kernel anew with the tree's [`Part`]s as buffers.

mod lower;
mod parts;
mod survey;
mod tree;

pub use lower::Lowered;
pub use parts::{Blocked, Part, entry, hashing, pool};
pub use survey::{Binding, Form, Style, Survey, Sweep};
pub use tree::{Column, Description, Kind, Level, Node, Placed, Tree};

pub const MAX_AXES: usize = 4;

/// The operand of [`Op::Field`](crate::Op::Field).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub action: Action,
    pub axes: u8,
    /// The size of the field's element, or 0 for an action that needs only a level.
    pub bytes: u32,
}

impl Access {
    /// As its `bytes`, this suits a field of any type.
    pub const ANY_SIZE: u32 = u32::MAX;
}

/// Each takes a handle. A `cell` is an `I32` for each axis, and one outside the extent is a fault.
/// A `list` is a cell of a dynamic level whose last coordinate is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Action {
    /// `(cell) -> Ptr`: the value, or zeros if the cell is inactive. Nothing is written there.
    Read,
    /// `(cell) -> Ptr`: activates the cell, and gives its value.
    Write,
    /// `(cell, numbers...)`: activates the cell, and adds to each of its numbers atomically.
    Add,
    /// `(cell) -> Bool`
    IsActive,
    /// `(cell)`: also activates the cells above it, and in a list those before it.
    Activate,
    /// `(cell)`: the same, but where a pool is exhausted the item stops without a fault.
    TryActivate,
    /// `(cell)`: zeroes all that is in and below the cell. A dense cell stays active.
    Deactivate,
    /// `(list) -> I32`: takes the next place in the list, which the item then writes.
    Append,
    /// `(list) -> I32`
    Length,
    /// `(list)`
    Clear,
    /// `() -> cell`: the one that this item runs for. The launch has an item for each cell of the
    /// level that was active at its start.
    Cell,
    /// `() -> I64`: orders the items of such a launch. The numbers have gaps.
    Position,
    /// `() -> cell`: the least coordinates.
    Origin,
    /// `() -> I32...`: how many cells there are along each axis.
    Extent,
}

impl Action {
    /// Whether it needs a field, and not only a level.
    pub fn is_typed(self) -> bool {
        matches!(self, Self::Read | Self::Write | Self::Add)
    }

    pub fn is_of_list(self) -> bool {
        matches!(self, Self::Append | Self::Length | Self::Clear)
    }

    pub fn takes_cell(self) -> bool {
        !matches!(self, Self::Cell | Self::Position | Self::Origin | Self::Extent)
    }
}

/// What an [`Op::Touch`](crate::Op::Touch) says. Memory cannot show the races of the last four,
/// since the two sides reach different bytes or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// The pointer is to the cell's value.
    Names,
    /// Races with the next.
    ReadsInactive,
    Writes,
    /// Races with the next.
    Uses,
    Deactivates,
}
