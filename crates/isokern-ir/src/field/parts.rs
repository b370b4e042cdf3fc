//! The buffers that hold a tree.
//!
//! Block 0 of each pool is all zeros and is never written. An inactive cell's slot names it, so a
//! read needs no test. Whatever is inactive holds zeros, so activation clears nothing.

use super::{Kind, Tree};

/// Each but the last two belongs to a column or a node. All are zeros at first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Part {
    /// A column's values.
    Data(usize),
    /// A copy of the column for each thread of `cpu` to add to, [`Part::REPLICA_ALIGN`]ed.
    Replicas(usize),
    /// A bit for each cell.
    Mask(usize),
    /// The `u32` block of each cell, of each chunk of a list, or of each place in a hash table.
    Slots(usize),
    /// A `u32` for each list. It may pass the list's size while appends are failing.
    Lengths(usize),
    /// The mask or the lengths at the start of a launch.
    Snapshot(usize),
    /// See [`pool`].
    Owners(usize),
    /// See [`hashing`].
    Keys(usize),
    /// See [`entry`].
    List(usize),
    /// [`pool::STATE_WORDS`] for each node.
    State,
    /// For each node, the `u32` capacity of its pool.
    Sizes,
}

impl Part {
    /// Keeps two threads off one cache line.
    pub const REPLICA_ALIGN: u64 = 128;
}

/// A pool's owners are a table with a `u32` for each block after block 0: its slot's number plus 1.
///
/// To activate, an item looks through the table in an order that the slot decides, for a place that
/// is free or is the slot's already. So items that race for one slot all get one block, with no lock
/// and none to hand back. Blocks are only freed between launches.
pub mod pool {
    /// Set in the owner of a block that was deactivated, so that its slot gets another.
    pub const DEAD: u32 = 1 << 31;

    /// The count of blocks that have an owner.
    pub const USED: usize = 0;
    /// An item found no free block, and none has been freed since.
    pub const EXHAUSTED: usize = 1;
    /// The list is out of date.
    pub const CHANGED: usize = 2;
    /// It is being rebuilt.
    pub const LISTING: usize = 3;
    /// The most blocks that were wanted before some were freed. Running out counts as twice all.
    pub const PEAK: usize = 4;
    pub const STATE_WORDS: usize = 5;
}

/// A pool's list is an array of entries of `u32`s. The first word of the first entry counts the
/// others, each of which is a block in use.
pub mod entry {
    pub const BLOCK: usize = 0;
    pub const CONTAINER: usize = 1;
    /// The cell of the pool's node, counted from its origin. A list has its chunk on the last axis.
    pub const CELL: usize = 2;
    pub const WORDS: usize = CELL + super::super::MAX_AXES;
}

/// A hash table is probed linearly. A key is its cell's number plus 1, and 0 is a free place.
///
/// With `h = (low ^ high * MIXER) * SPREADER`, the first place is `h ^ h >> 16`, wrapped.
pub mod hashing {
    pub const MIXER: u32 = 0x85eb_ca6b;
    pub const SPREADER: u32 = 0x9e37_79b1;

    pub fn places(capacity: u64) -> u64 {
        2 * capacity.next_power_of_two().max(2)
    }
}

/// A part that has a stretch for each block of a pool, or just one if there is no pool.
#[derive(Clone, Copy, Debug)]
pub struct Blocked {
    pub part: Part,
    pub node: usize,
    pub pool: Option<usize>,
    pub bits: u64,
}

impl Tree {
    pub fn blocked_parts(&self) -> Vec<Blocked> {
        let mut all = Vec::new();
        for (index, column) in self.columns().iter().enumerate() {
            let (node, level) = (column.node, self.level(column.node));
            let bits = level.contents * column.stride * 8;
            all.push(Blocked { part: Part::Data(index), node, pool: level.pool, bits });
        }
        for node in 0..self.nodes.len() {
            let ((pool, containers), slots) = (self.containers(node), self.level(node).slots);
            let mut add = |part, bits| all.push(Blocked { part, node, pool, bits });
            match self.nodes[node].kind {
                Kind::Dense | Kind::Hash => {}
                Kind::Bitmasked => add(Part::Mask(node), containers * slots),
                Kind::Pointer => add(Part::Slots(node), containers * slots * 32),
                Kind::Dynamic { .. } => {
                    add(Part::Slots(node), containers * slots * 32);
                    add(Part::Lengths(node), containers * 32);
                }
            }
        }
        all
    }

    /// Whether a hash level's keys need 64 bits, and so atomics that some devices lack.
    pub fn has_wide_keys(&self, node: usize) -> bool {
        self.level(node).slots > u32::MAX.into()
    }

    /// What messages call a part.
    pub fn part_name(&self, part: Part) -> String {
        let (what, node) = match part {
            Part::Data(column) | Part::Replicas(column) => {
                let fields = self.columns()[column].fields.iter();
                return Vec::from_iter(fields.map(|it| self.fields[it.0].name.as_str())).join(", ");
            }
            Part::State => return "state of the pools".into(),
            Part::Sizes => return "sizes of the pools".into(),
            Part::Mask(node) => ("mask", node),
            Part::Slots(node) => ("slots", node),
            Part::Lengths(node) => ("lengths", node),
            Part::Snapshot(node) => ("snapshot", node),
            Part::Owners(node) => ("owners", node),
            Part::Keys(node) => ("keys", node),
            Part::List(node) => ("list", node),
        };
        format!("{what} of {}", self.label(node).replace('`', ""))
    }
}
