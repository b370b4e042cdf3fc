//! Shuffles, votes, reductions and scans, all built on the IR's ballot and shuffle.

use isokern_ir::{Cast, Compare, Op, SUB_GROUP_SIZE, Type};

use crate::lower::{Flow, Lowering, Place, Val};
use crate::{Number, Plain, Value, func, local_index, only_in_kernels};

const LANES: u32 = SUB_GROUP_SIZE;
/// The height of the tree over the lanes.
const LEVELS: u32 = LANES.ilog2();

/// The items of this item's sub-group, or some of them, which can exchange values directly.
///
/// A sub-group is 32 consecutive items of a group on every device, counted with `x` fastest. Each
/// method waits until every member has reached the same call, so all members must make it. Members
/// that have returned or faulted, and lanes past the end of a short last sub-group, are left out.
/// To use a sub-group in a branch that only some items take, [`partition`](Self::partition) it
/// first.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[kernel]
/// fn vote(odd_lanes: &mut [u32]) {
///     let all = sub_group();
///     let lane = all.lane();
///     assert_eq!(all.id() * SubGroup::SIZE + lane, local_index());
///     assert!(all.any(lane == 3) && all.all(lane < 4));
///     assert_eq!(all.tile(2).ballot(true), 0b11 << (lane & 2));
///     assert_eq!(all.partition(lane == 0).ballot(true), if lane == 0 { 0b0001 } else { 0b1110 });
///     if lane % 2 == 1 {
///         let odd = all.with_members(0b1010);
///         odd_lanes[lane / 2] = lane as u32;
///         odd.barrier();
///         assert_eq!(odd_lanes[0] + odd_lanes[1], 4);
///     }
/// }
///
/// let mut odd_lanes = queue.zeros(2)?;
/// vote::launch(&queue, Grid::groups(1, 4), &mut odd_lanes)?;
/// assert_eq!(queue.download(&odd_lanes)?, [1, 3]);
/// # Ok::<(), isokern::Error>(())
/// ```
///
/// Exchanging and combining values:
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[kernel]
/// fn combine(out: &mut [[u32; 12]], values: &[u32]) {
///     let all = sub_group();
///     let (x, product) = (values[all.lane()], |a: u32, b: u32| a * b);
///     out[all.lane()] = [
///         all.broadcast_first(x), all.shuffle(x, 3), all.shuffle_xor(x, 1),
///         all.shuffle_up(x, 1) + all.shuffle_down(x, 1),
///         all.sum(x), all.min(x), all.max(x), all.reduce(x, product),
///         all.inclusive_sum(x), all.exclusive_sum(x),
///         all.inclusive_scan(x, product), all.exclusive_scan(x, 1, product),
///     ];
/// }
///
/// let mut out = queue.zeros(4)?;
/// combine::launch(&queue, Grid::groups(1, 4), &mut out, &queue.upload(&[2, 3, 5, 7])?)?;
/// assert_eq!(queue.download(&out)?[2], [2, 7, 7, 10, 17, 2, 7, 210, 10, 5, 30, 6]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Value)]
pub struct SubGroup {
    /// A bit for each lane, always with the item's own.
    members: u32,
}

/// This item's whole sub-group.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[kernel]
/// fn total(values: &mut [u32]) {
///     values[global_id().x] = sub_group().sum(values[global_id().x]);
/// }
///
/// let mut values = queue.upload(&[1, 2, 3])?;
/// total::launch(&queue, Grid::groups(1, 3), &mut values)?;
/// assert_eq!(queue.download(&values)?, [6; 3]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[func]
#[inline(always)]
pub fn sub_group() -> SubGroup {
    SubGroup { members: u32::MAX }
}

#[func]
#[op(Op::SubGroupBarrier)]
fn barrier(_members: u32) {
    only_in_kernels("SubGroup::barrier")
}

#[func]
#[op(Op::Ballot)]
fn ballot(_members: u32, _vote: bool) -> u32 {
    only_in_kernels("SubGroup::ballot")
}

#[func]
#[intrinsic(shuffle_each_scalar)]
fn shuffle<T: Plain>(_members: u32, _value: T, _lane: u32) -> T {
    only_in_kernels("SubGroup::shuffle")
}

fn shuffle_each_scalar(lowering: &mut Lowering, arguments: &[Place]) -> Flow<Val> {
    let members = lowering.read(&arguments[0])?.parts[0];
    let mut value = lowering.read(&arguments[1])?;
    let lane = lowering.read(&arguments[2])?.parts[0];
    if value.ty.is_large() {
        let ty = value.ty;
        return lowering.error(format!("a `{ty}` is too large to shuffle: use shared memory"));
    }
    for part in &mut value.parts {
        let ty = lowering.type_of(*part);
        *part = if ty == Type::Bool {
            let (word, zero) =
                (lowering.cast(Cast::ZeroExtend, *part, Type::I32), lowering.constant(0u32));
            let word = lowering.builder().value(Op::Shuffle, &[members, word, lane], Type::I32);
            lowering.compare(Compare::Ne, word, zero)
        } else {
            lowering.builder().value(Op::Shuffle, &[members, *part, lane], ty)
        };
    }
    Ok(value)
}

#[func]
#[inline(always)]
fn own_lane() -> u32 {
    local_index() as u32 % LANES
}

/// A lane or a distance as 32 bits, in which anything too large stays too large.
#[func]
#[inline(always)]
fn narrow(lanes: usize) -> u32 {
    lanes.min(LANES as usize) as u32
}

/// The highest lane in `mask`, or no lane at all.
#[func]
#[inline(always)]
fn last_of(mask: u32) -> u32 {
    (LANES - 1).wrapping_sub(mask.leading_zeros())
}

#[func]
impl SubGroup {
    /// The number of lanes.
    pub const SIZE: usize = LANES as usize;

    /// This item's place in the whole sub-group, from 0 to 31.
    pub fn lane(self) -> usize {
        own_lane() as usize
    }

    /// The whole sub-group's place in its group.
    pub fn id(self) -> usize {
        local_index() / Self::SIZE
    }

    /// The members whose lane has its bit in `mask`. Each of them must pass the same mask, and an
    /// item that is not among them faults. This does not wait.
    #[track_caller]
    pub fn with_members(self, mask: u32) -> Self {
        let lane = own_lane();
        assert!((mask >> lane) & 1 == 1, "lane {} is not in its own mask {:#x}", lane, mask);
        Self { members: self.members & mask }
    }

    /// The members in this item's run of `width` lanes. A width that is not a power of two up to 32
    /// faults. This does not wait.
    #[track_caller]
    pub fn tile(self, width: usize) -> Self {
        assert!(
            width.is_power_of_two() & (width <= Self::SIZE),
            "a tile's width is 1, 2, 4, 8, 16 or 32, not {}",
            width
        );
        let width = width as u32;
        let first = own_lane() & !(width - 1);
        Self { members: self.members & (u32::MAX >> (LANES - width) << first) }
    }

    /// The members that pass the same `side` as this item.
    pub fn partition(self, side: bool) -> Self {
        let ayes = self.ballot(side);
        Self { members: if side { ayes } else { self.members & !ayes } }
    }

    /// Waits for the members, and orders their accesses to all memory.
    pub fn barrier(self) {
        barrier(self.members);
    }

    /// A bit for the lane of each member that passes true.
    #[inline(always)]
    #[track_caller]
    pub fn ballot(self, vote: bool) -> u32 {
        ballot(self.members, vote)
    }

    /// Whether any member passes true.
    pub fn any(self, vote: bool) -> bool {
        self.ballot(vote) != 0
    }

    /// Whether every member passes true.
    pub fn all(self, vote: bool) -> bool {
        self.ballot(!vote) == 0
    }

    /// The value of the member in `lane`. Like the other shuffles, it gives this item's own value
    /// if no member is there.
    pub fn shuffle<T: Plain>(self, value: T, lane: usize) -> T {
        shuffle(self.members, value, narrow(lane))
    }

    /// The value of the member `distance` lanes below this item.
    pub fn shuffle_up<T: Plain>(self, value: T, distance: usize) -> T {
        shuffle(self.members, value, own_lane().wrapping_sub(narrow(distance)))
    }

    /// The value of the member `distance` lanes above this item.
    pub fn shuffle_down<T: Plain>(self, value: T, distance: usize) -> T {
        shuffle(self.members, value, own_lane() + narrow(distance))
    }

    /// The value of the member whose lane is this item's with the bits of `mask` flipped.
    pub fn shuffle_xor<T: Plain>(self, value: T, mask: usize) -> T {
        shuffle(self.members, value, own_lane() ^ narrow(mask))
    }

    /// The value of the member in the lowest lane.
    pub fn broadcast_first<T: Plain>(self, value: T) -> T {
        shuffle(self.members, value, self.ballot(true).trailing_zeros())
    }

    /// Combines all members' values, and gives each the result.
    ///
    /// The order is the same on every device: lanes 0 and 1, 2 and 3 and so on, then those pairs in
    /// pairs, up to the two halves. The lower lanes are `combine`'s first operand, and a side without
    /// members is skipped. `combine` must not use the sub-group itself.
    pub fn reduce<T: Plain>(self, value: T, combine: impl Fn(T, T) -> T) -> T {
        self.reduce_sides(value, |own, other, is_upper| {
            let (lower, upper) = if is_upper { (other, own) } else { (own, other) };
            combine(lower, upper)
        })
    }

    /// The sum, in the order of [`reduce`](Self::reduce).
    pub fn sum<T: Number>(self, value: T) -> T {
        self.reduce_sides(value, |own, other, _| own + other)
    }

    /// The least value. Floats compare as in [`Float::min`](crate::Float::min).
    pub fn min<T: Number>(self, value: T) -> T {
        self.reduce_sides(value, |own, other, _| T::__lesser_of(own, other))
    }

    /// The greatest value. Floats compare as in [`Float::max`](crate::Float::max).
    pub fn max<T: Number>(self, value: T) -> T {
        self.reduce_sides(value, |own, other, _| T::__greater_of(own, other))
    }

    /// What [`reduce`](Self::reduce) would give for the members up to and including this item.
    pub fn inclusive_scan<T: Plain>(self, value: T, combine: impl Fn(T, T) -> T) -> T {
        let (live, lane) = (self.ballot(true), own_lane());
        let mut prefix = value;
        for level in 0..LEVELS {
            // The last member of the subtree on the left holds that subtree's total.
            let on_left = live & sibling(lane, level);
            let total = shuffle(self.members, prefix, last_of(on_left));
            if (on_left != 0) & ((lane >> level) & 1 == 1) {
                prefix = combine(total, prefix);
            }
        }
        prefix
    }

    /// The [`inclusive_scan`](Self::inclusive_scan) of the member before this item. The first member
    /// gets `identity`.
    pub fn exclusive_scan<T: Plain>(self, value: T, identity: T, combine: impl Fn(T, T) -> T) -> T {
        let before = self.ballot(true) & ((1u32 << own_lane()) - 1);
        let prefix = shuffle(self.members, self.inclusive_scan(value, combine), last_of(before));
        if before == 0 { identity } else { prefix }
    }

    /// The sum of the members up to and including this item.
    pub fn inclusive_sum<T: Number>(self, value: T) -> T {
        self.inclusive_scan(value, |a, b| a + b)
    }

    /// The sum of the members before this item.
    pub fn exclusive_sum<T: Number>(self, value: T) -> T {
        self.exclusive_scan(value, T::ZERO, |a, b| a + b)
    }

    /// `combine` gets this item's subtree, its sibling, and whether the former has the upper lanes.
    fn reduce_sides<T: Plain>(self, value: T, combine: impl Fn(T, T, bool) -> T) -> T {
        let (live, lane) = (self.ballot(true), own_lane());
        let mut total = value;
        if live == u32::MAX {
            // The same tree, with a fixed pattern that is cheaper everywhere.
            for level in 0..LEVELS {
                let other = shuffle(u32::MAX, total, lane ^ (1 << level));
                total = combine(total, other, (lane >> level) & 1 == 1);
            }
        } else {
            // Above the level at which the first and last members meet, nothing is left to combine.
            for level in 0..u32::BITS - (live.trailing_zeros() ^ last_of(live)).leading_zeros() {
                // Every member of a subtree holds its total, so any of them will do.
                let others = live & sibling(lane, level);
                let other = shuffle(self.members, total, others.trailing_zeros());
                if others != 0 {
                    total = combine(total, other, (lane >> level) & 1 == 1);
                }
            }
        }
        total
    }
}

/// The lanes of the subtree of `2^level` that is combined with the one that holds `lane`.
#[func]
#[inline(always)]
fn sibling(lane: u32, level: u32) -> u32 {
    let width = 1u32 << level;
    ((1u32 << width) - 1) << ((lane ^ width) & !(width - 1))
}
