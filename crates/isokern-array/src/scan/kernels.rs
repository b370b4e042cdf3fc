//! The scan of one tile in a GPU's form, and two ways for it to learn what came before.

use isokern_lang::recipe::{
    enter, for_each, integer_from_bits, scalar_bits, setting, shared_elements, zeroed,
};
use isokern_lang::{
    Atomic, Ordering, Plain, Scope, barrier, func, group_id, kernel, local_id, shared, sub_group,
};

use crate::Function;
use crate::plan::Operands;

pub(crate) const GROUP: usize = 256;
pub(crate) const LANES: usize = 32;
const SUB_GROUPS: usize = GROUP / LANES;

/// The entries. [`CARRY`] gives the inclusive scan up to the end of a tile.
pub(super) const LOAD: usize = 0;
pub(super) const CARRY: usize = 1;
const STORE: usize = 2;
const SECOND_STORE: usize = 3;

/// The settings.
pub(super) const PER_ITEM: usize = 0;
pub(super) const IS_EXCLUSIVE: usize = 1;
const STORES: usize = 2;
/// Whether the grouping of the operations cannot show in the result.
pub(super) const IS_EXACT: usize = 3;

/// In a tile's state, above its value: that is of the tile alone, or of all up to its end.
const OWN_TOTAL: u64 = 1 << 32;
const PREFIX: u64 = 1 << 33;

#[func]
#[inline(always)]
pub(super) fn after<T: Plain, F: Function<(T, T), Output = T>>(
    op: F,
    earlier: Option<T>,
    value: T,
) -> T {
    match earlier {
        Some(earlier) => op.call((earlier, value)),
        None => value,
    }
}

#[func]
#[inline(always)]
pub(super) unsafe fn store<T: Plain>(at: usize, value: T) {
    // SAFETY: the caller's place is below the length.
    unsafe {
        enter::<T, ()>(STORE, [0, 0, at], value);
        if setting(STORES) == 2 {
            enter::<T, ()>(SECOND_STORE, [0, 0, at], value);
        }
    }
}

/// Calls `body` for this item's share of a tile's first `count` places, which neighbours alternate.
#[func]
#[inline(always)]
fn for_own_places(count: usize, mut body: impl FnMut(usize)) {
    if count == setting(PER_ITEM) * GROUP {
        for_each(setting(PER_ITEM), |k| body(k * GROUP + local_id().x));
    } else {
        for place in (local_id().x..count).step_by(GROUP) {
            body(place);
        }
    }
}

/// All items call `carry_of` with the tile's total. An exclusive scan has a carry for every tile.
#[func]
#[inline(always)]
unsafe fn scan_tile<T: Plain, F: Function<(T, T), Output = T>>(
    op: F,
    len: usize,
    tile: usize,
    carry_of: impl FnOnce(T) -> Option<T>,
) {
    let (per_item, size, me) = (setting(PER_ITEM), setting(PER_ITEM) * GROUP, local_id().x);
    let (first, lane, own_sub_group) = (tile * size, me % LANES, me / LANES);
    let count = (len - first).min(size);
    let mut staged = shared_elements::<T>(size);
    let (mut totals, mut befores) = (shared::<T, SUB_GROUPS>(), shared::<T, GROUP>());
    for_own_places(count, |at| {
        // SAFETY: the place is below `len`.
        staged[at] = unsafe { enter::<(), T>(LOAD, [0, 0, first + at], ()) }
    });
    barrier();

    let (start, last_item) = (me * per_item, (count - 1) / per_item);
    let mut prefix = zeroed::<T>();
    if me <= last_item {
        prefix = staged[start];
        for_each(per_item - 1, |k| {
            if start + k + 1 < count {
                prefix = op.call((prefix, staged[start + k + 1]));
                staged[start + k + 1] = prefix;
            }
        });
    }
    for level in 0..5 {
        let distance = 1usize << level;
        let earlier = sub_group().shuffle_up(prefix, distance);
        if (lane >= distance) & (me <= last_item) {
            prefix = op.call((earlier, prefix));
        }
    }
    let earlier_lanes = sub_group().shuffle_up(prefix, 1);
    if me == last_item.min(me | (LANES - 1)) {
        totals[own_sub_group] = prefix;
    }
    barrier();

    let (mut total, mut earlier_sub_groups) = (totals[0], totals[0]);
    for next in 1..SUB_GROUPS {
        if next == own_sub_group {
            earlier_sub_groups = total;
        }
        if next <= last_item / LANES {
            total = op.call((total, totals[next]));
        }
    }
    let carry = carry_of(total);
    let mut before = carry;
    if (own_sub_group > 0) & (me <= last_item) {
        before = Some(after(op, before, earlier_sub_groups));
    }
    if (lane > 0) & (me <= last_item) {
        before = Some(after(op, before, earlier_lanes));
    }
    befores[me] = before.unwrap_or(total);
    barrier();

    for_own_places(count, |at| {
        let item = at as u32 / per_item as u32;
        let before = befores[item as usize];
        let value = if setting(IS_EXCLUSIVE) == 1 {
            if at as u32 == item * per_item as u32 {
                before
            } else {
                op.call((before, staged[at - 1]))
            }
        } else if carry.is_some() | (item > 0) {
            op.call((before, staged[at]))
        } else {
            staged[at]
        };
        // SAFETY: the place is below `len`.
        unsafe { store(first + at, value) }
    });
}

#[kernel(group = GROUP)]
pub(super) unsafe fn scan_tiles<T: Plain, F: Function<(T, T), Output = T>>(
    _: Operands,
    op: F,
    len: usize,
    start: Option<T>,
) {
    let tile = group_id().x;
    // SAFETY: there is a group, and a carry, for each tile.
    unsafe {
        scan_tile(op, len, tile, |_: T| {
            if tile == 0 { start } else { Some(enter::<(), T>(CARRY, [0, 0, tile - 1], ())) }
        });
    }
}

/// What the tiles before this one come to, for lane 0. They have all been started.
#[func]
#[inline(always)]
fn look_back<T: Plain, F: Function<(T, T), Output = T>>(
    op: F,
    states: &[Atomic<u64>],
    tile: usize,
) -> Option<T> {
    let (lane, mut end, mut later) = (local_id().x, tile, None);
    loop {
        let state = if lane < end {
            states[end - 1 - lane].load(Ordering::Relaxed, Scope::Device)
        } else {
            PREFIX
        };
        if sub_group().any(state == 0) {
            continue;
        }
        let prefixes = sub_group().ballot(state & PREFIX != 0);
        let furthest = (prefixes.trailing_zeros() as usize).min(LANES - 1);
        let mut value = integer_from_bits::<T>(state);
        for level in 0..5 {
            let distance = 1usize << level;
            let earlier = sub_group().shuffle_down(value, distance);
            if lane + distance <= furthest {
                value = op.call((earlier, value));
            }
        }
        if lane == 0 {
            later = Some(match later {
                Some(later) => op.call((value, later)),
                None => value,
            });
        }
        if prefixes != 0 {
            return later;
        }
        end -= LANES;
    }
}

/// A single pass (Merrill and Garland's decoupled look-back), for integers of up to 32 bits. How it
/// groups its operations depends on timing, which only exact ones cannot show.
///
/// `states` has a zero for each tile, and one more to hand the tiles out in order.
#[kernel(group = GROUP, needs_progress)]
pub(super) unsafe fn scan_in_one_pass<T: Plain, F: Function<(T, T), Output = T>>(
    _: Operands,
    op: F,
    len: usize,
    start: Option<T>,
    states: &[Atomic<u64>],
) {
    let (me, mut ticket, mut carries) = (local_id().x, shared::<u64, 1>(), shared::<T, 1>());
    if me == 0 {
        ticket[0] = states[states.len() - 1].fetch_add(1, Ordering::Relaxed, Scope::Device);
    }
    barrier();
    let tile = ticket[0] as usize;
    let publish = |kind: u64, value: T| {
        states[tile].store(kind | scalar_bits(value), Ordering::Relaxed, Scope::Device);
    };
    // SAFETY: there is a group for each tile, and each takes one ticket.
    unsafe {
        scan_tile(op, len, tile, |total: T| {
            let mut carry = start;
            if (me < LANES) & (tile > 0) {
                if me == 0 {
                    publish(OWN_TOTAL, total);
                }
                carry = look_back::<T, F>(op, states, tile);
            }
            if me == 0 {
                publish(PREFIX, after(op, carry, total));
                carries[0] = carry.unwrap_or(total);
            }
            barrier();
            if start.is_some() | (tile > 0) { Some(carries[0]) } else { None }
        });
    }
}
