//! One pass of the radix sort in a GPU's form, in which no group waits for another. A group takes `span`
//! keys, tile by tile.

use isokern_lang::recipe::{enter, for_each, setting, zeroed};
use isokern_lang::{
    Atomic, Ordering, Plain, Scope, barrier, func, group_count, group_id, kernel, local_id, shared,
};

use super::radix_tile::{DIGITS, KEY, PER_ITEM, digit_of, place_tile};
use crate::plan::Operands;

/// The loads that an item has in flight while it counts.
const BATCH: usize = 8;

/// Calls `body` with this item's share of the group's `span` keys.
#[func]
#[inline(always)]
pub(super) unsafe fn for_own_keys<K: Plain>(len: usize, span: usize, mut body: impl FnMut(K)) {
    // SAFETY: it is called only below `end`.
    let load = |at: usize| unsafe { enter::<(), K>(KEY, [0, 0, at], ()) };
    let (me, mut first) = (local_id().x, group_id().x * span);
    let end = len.min(first + span);
    while first + BATCH * DIGITS <= end {
        let mut keys = [zeroed::<K>(); BATCH];
        for_each(BATCH, |k| keys[k] = load(first + k * DIGITS + me));
        for_each(BATCH, |k| body(keys[k]));
        first += BATCH * DIGITS;
    }
    for at in (first + me..end).step_by(DIGITS) {
        body(load(at));
    }
}

/// Writes how often each digit occurs in each group's keys, digit by digit.
#[kernel(group = DIGITS)]
pub(super) unsafe fn count_digits<K: Plain>(
    _: Operands,
    counts: &mut [usize],
    len: usize,
    span: usize,
    shift: u32,
) {
    let (me, counters) = (local_id().x, shared::<Atomic<u32>, DIGITS>());
    counters[me].store(0, Ordering::Relaxed, Scope::Group);
    barrier();
    // SAFETY: the entry gives each of `len` keys.
    unsafe {
        for_own_keys(len, span, |key: K| {
            counters[digit_of(key, shift) as usize].fetch_add(1, Ordering::Relaxed, Scope::Group);
        });
    }
    barrier();
    counts[me * group_count().x + group_id().x] =
        counters[me].load(Ordering::Relaxed, Scope::Group) as usize;
}

/// `starts` is the exclusive scan of the counts.
#[kernel(group = DIGITS)]
pub(super) unsafe fn place_by_digit<K: Plain, P: Plain>(
    _: Operands,
    starts: &[usize],
    len: usize,
    span: usize,
    shift: u32,
) {
    let mut next = starts[local_id().x * group_count().x + group_id().x];
    let end = len.min((group_id().x + 1) * span);
    for first in (group_id().x * span..end).step_by(setting(PER_ITEM) * DIGITS) {
        let start_of = |total: u32| {
            next += total as usize;
            next - total as usize
        };
        // SAFETY: the tile is within the keys.
        unsafe { place_tile::<K, P, usize>(first, len, shift, |_: u32| (), start_of) }
    }
}
