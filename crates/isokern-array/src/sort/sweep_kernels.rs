//! Adinets and Merrill's Onesweep: all digits are counted at once, and then each tile learns where its keys
//! go from the tiles before it.

use isokern_lang::recipe::{for_each, setting};
use isokern_lang::{Atomic, Ordering, Plain, Scope, barrier, func, kernel, local_id, shared};

use super::radix_kernels::for_own_keys;
use super::radix_tile::{DIGITS, PER_ITEM, digit_of, place_tile, sum_before};
use crate::plan::Operands;

/// In a tile's state for a digit, above its value: that is the tile's own count, or where its keys end.
const OWN_COUNT: u32 = 1 << 30;
const END: u32 = 1 << 31;
pub(super) const MOST_KEYS: usize = OWN_COUNT as usize - 1;
/// The tiles whose states an item loads at once.
const WINDOW: usize = 2;

/// Adds to `counts` how often each digit occurs in each byte.
#[kernel(group = DIGITS)]
pub(super) unsafe fn count_all_digits<K: Plain>(
    _: Operands,
    counts: &[Atomic<u32>],
    len: usize,
    span: usize,
) {
    let (me, counters) = (local_id().x, shared::<Atomic<u32>, { 8 * DIGITS }>());
    for byte in 0..size_of::<K>() {
        counters[byte * DIGITS + me].store(0, Ordering::Relaxed, Scope::Group);
    }
    barrier();
    // SAFETY: the entry gives each of `len` keys.
    unsafe {
        for_own_keys(len, span, |key: K| {
            for_each(size_of::<K>(), |byte| {
                let counter = byte * DIGITS + digit_of(key, 8 * byte as u32) as usize;
                counters[counter].fetch_add(1, Ordering::Relaxed, Scope::Group);
            });
        });
    }
    barrier();
    for byte in 0..size_of::<K>() {
        let count = counters[byte * DIGITS + me].load(Ordering::Relaxed, Scope::Group);
        counts[byte * DIGITS + me].fetch_add(count, Ordering::Relaxed, Scope::Device);
    }
}

/// Where the keys of the item's digit in the earlier tiles end. Those have all been started.
#[func]
#[inline(always)]
fn look_back(states: &[Atomic<u32>], mut tile: usize) -> u32 {
    let (mut sum, mut has_ended) = (0, false);
    while !has_ended {
        let mut window = [END; WINDOW];
        for_each(WINDOW, |k| {
            let earlier = tile.saturating_sub(k + 1) * DIGITS + local_id().x;
            window[k] = states[earlier].load(Ordering::Relaxed, Scope::Device);
        });
        let mut goes_on = true;
        for_each(WINDOW, |k| {
            goes_on &= window[k] != 0;
            sum += if goes_on { window[k] % OWN_COUNT } else { 0 };
            tile -= goes_on as usize;
            has_ended |= goes_on & (window[k] >= END);
            goes_on &= window[k] < END;
        });
    }
    sum
}

/// `counts` are those of this byte. `states` has a zero for each digit of each tile, and one more to hand
/// the tiles out in order.
#[kernel(group = DIGITS, needs_progress)]
pub(super) unsafe fn sweep<K: Plain, P: Plain>(
    _: Operands,
    counts: &[u32],
    states: &[Atomic<u32>],
    len: usize,
    shift: u32,
) {
    let (me, mut ticket) = (local_id().x, shared::<u32, 1>());
    if me == 0 {
        ticket[0] = states[states.len() - 1].fetch_add(1, Ordering::Relaxed, Scope::Device);
    }
    barrier();
    let tile = ticket[0] as usize;
    let first_start = if tile == 0 { sum_before(counts[me]) } else { 0 };
    let own = &states[tile * DIGITS + me];
    let counted = |total: u32| {
        let state = if tile == 0 { END | (first_start + total) } else { OWN_COUNT | total };
        own.store(state, Ordering::Relaxed, Scope::Device);
    };
    let start_of = |total: u32| {
        let start = if tile == 0 { first_start } else { look_back(states, tile) };
        own.store(END | (start + total), Ordering::Relaxed, Scope::Device);
        start
    };
    // SAFETY: there is a group for each tile, and each takes one ticket.
    unsafe {
        place_tile::<K, P, u32>(tile * setting(PER_ITEM) * DIGITS, len, shift, counted, start_of);
    }
}
