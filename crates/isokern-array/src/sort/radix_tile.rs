//! Sorts a tile of keys by one digit in shared memory, so that they leave in runs. A group has an item for
//! each digit.

use isokern_lang::recipe::{enter, for_each, scalar_bits, setting, shared_elements, zeroed};
use isokern_lang::{
    Atomic, Int, Number, Ordering, Plain, Scope, barrier, func, local_id, shared, sub_group,
};

pub(super) const DIGITS: usize = 256;
pub(super) const MOST_PER_ITEM: usize = 32;
/// The shared memory that does not hold a tile.
pub(super) const FIXED_BYTES: usize = 4 * COUNTERS + 8 * DIGITS + 128;

const LANES: usize = 32;
const SUB_GROUPS: usize = DIGITS / LANES;
const COUNTERS: usize = SUB_GROUPS * DIGITS;

/// The entries.
pub(super) const KEY: usize = 0;
pub(super) const PAYLOAD: usize = 1;
pub(super) const STORE: usize = 2;

/// The settings. The flips are those of `Radix`.
pub(super) const PER_ITEM: usize = 0;
const FLIP: usize = 1;
const NEGATIVE_FLIP: usize = 2;

#[func]
#[inline(always)]
pub(super) fn digit_of<K: Plain>(key: K, shift: u32) -> u32 {
    let bits = scalar_bits(key);
    let is_negative = bits >> (8 * size_of::<K>() - 1) != 0;
    let flip = if is_negative { setting(NEGATIVE_FLIP) } else { setting(FLIP) };
    let bits = bits ^ flip as u64;
    (if size_of::<K>() <= 4 { bits as u32 >> shift } else { (bits >> shift) as u32 })
        % DIGITS as u32
}

/// The sum of the earlier items' values. It has a barrier.
#[func]
#[inline(always)]
pub(super) fn sum_before(value: u32) -> u32 {
    let (me, mut totals, mut prefix) = (local_id().x, shared::<u32, SUB_GROUPS>(), value);
    for_each(5, |level| {
        let earlier = sub_group().shuffle_up(prefix, 1 << level);
        prefix += if me % LANES >= 1 << level { earlier } else { 0 };
    });
    if me % LANES == LANES - 1 {
        totals[me / LANES] = prefix;
    }
    barrier();
    for_each(SUB_GROUPS - 1, |other| prefix += if other < me / LANES { totals[other] } else { 0 });
    prefix - value
}

/// Gives each lane a place from its digit's counter, in the lanes' order.
#[func]
#[inline(always)]
fn take_slot(digit: u32, counter: &Atomic<u32>) -> u32 {
    let (lanes, mut others) = (sub_group(), 0u32);
    for_each(8, |bit| {
        let is_set = digit & 1 << bit != 0;
        let votes = lanes.ballot(is_set);
        others |= if is_set { !votes } else { votes };
    });
    let below = !others & ((1u32 << lanes.lane()) - 1);
    let slot = counter.load(Ordering::Relaxed, Scope::Group) + below.count_ones();
    lanes.barrier();
    if !others >> lanes.lane() == 1 {
        counter.store(slot + 1, Ordering::Relaxed, Scope::Group);
    }
    lanes.barrier();
    slot
}

/// Calls `body` for each of an item's keys, and says whether it is there. A whole tile needs no tests.
#[func]
#[inline(always)]
fn for_own_places(first: usize, step: usize, count: usize, mut body: impl FnMut(usize, bool)) {
    if count == setting(PER_ITEM) * DIGITS {
        for_each(setting(PER_ITEM), |k| body(k, true));
    } else {
        for_each(setting(PER_ITEM), |k| body(k, ((first + k * step) as u32) < count as u32));
    }
}

/// Moves the tile from `first` on, of `len` in all. Each item learns by `counted` how often its digit
/// occurs in the tile, and later, given that again, says by `start_of` where those keys go.
#[func]
#[inline(always)]
pub(super) unsafe fn place_tile<K: Plain, P: Plain, I: Int>(
    first: usize,
    len: usize,
    shift: u32,
    counted: impl FnOnce(u32),
    start_of: impl FnOnce(u32) -> I,
) {
    let (per_item, size, me) = (setting(PER_ITEM), setting(PER_ITEM) * DIGITS, local_id().x);
    let (mut sorted_keys, mut sorted_payloads) =
        (shared_elements::<K>(size), shared_elements::<P>(size));
    let (counters, mut offsets) = (shared::<Atomic<u32>, COUNTERS>(), shared::<I, DIGITS>());
    // A sub-group has its own counters, and takes consecutive keys, 32 at a time.
    let own_counters = me / LANES * DIGITS;
    let own_first = me / LANES * LANES * per_item + me % LANES;
    let count = (len - first).min(size);
    let at = |k: usize| [0, 0, first + own_first + k * LANES];

    let mut keys = [zeroed::<K>(); MOST_PER_ITEM];
    for_own_places(own_first, LANES, count, |k, is_there| {
        if is_there {
            // SAFETY: the position is below `len`.
            keys[k] = unsafe { enter::<(), K>(KEY, at(k), ()) };
        }
    });
    for_each(SUB_GROUPS, |k| {
        counters[own_counters + k * LANES + me % LANES].store(0, Ordering::Relaxed, Scope::Group);
    });
    sub_group().barrier();
    for_own_places(own_first, LANES, count, |k, is_there| {
        if is_there {
            let counter = &counters[own_counters + digit_of(keys[k], shift) as usize];
            counter.fetch_add(1, Ordering::Relaxed, Scope::Group);
        }
    });
    barrier();

    let (mut within, mut total) = ([0u32; SUB_GROUPS], 0u32);
    for_each(SUB_GROUPS, |copy| {
        within[copy] = total;
        total += counters[copy * DIGITS + me].load(Ordering::Relaxed, Scope::Group);
    });
    counted(total);
    let start = sum_before(total);
    for_each(SUB_GROUPS, |copy| {
        counters[copy * DIGITS + me].store(start + within[copy], Ordering::Relaxed, Scope::Group);
    });
    let mut payloads = [zeroed::<P>(); MOST_PER_ITEM];
    for_own_places(own_first, LANES, count, |k, is_there| {
        if is_there {
            // SAFETY: the position is below `len`.
            payloads[k] = unsafe { enter::<(), P>(PAYLOAD, at(k), ()) };
        }
    });
    barrier();

    for_own_places(own_first, LANES, count, |k, is_there| {
        // The places past the end come after every key, so it does not matter what they take.
        let digit = digit_of(keys[k], shift);
        let digit = if is_there { digit } else { DIGITS as u32 - 1 };
        let slot = take_slot(digit, &counters[own_counters + digit as usize]);
        if is_there {
            // It is in the tile already. Saying so spares a branch.
            let slot = slot.min(setting(PER_ITEM) as u32 * DIGITS as u32 - 1) as usize;
            (sorted_keys[slot], sorted_payloads[slot]) = (keys[k], payloads[k]);
        }
    });
    offsets[me] = start_of(total).wrapping_sub(start.cast());
    barrier();

    for_own_places(me, DIGITS, count, |k, is_there| {
        if is_there {
            let slot = k * DIGITS + me;
            let pair = (sorted_keys[slot], sorted_payloads[slot]);
            let to = offsets[digit_of(pair.0, shift) as usize].wrapping_add(slot.cast());
            // SAFETY: the position is below `len`, even if a fault has spoilt the offset.
            unsafe { enter::<(K, P), ()>(STORE, [0, 0, to.min((len - 1).cast()).cast()], pair) }
        }
    });
}
