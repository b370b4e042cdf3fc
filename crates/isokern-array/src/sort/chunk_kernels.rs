//! One pass of the radix sort in a processor's form: each item takes `span` keys in order, by itself.

use isokern_lang::recipe::enter;
use isokern_lang::{Plain, global_id, kernel};

use super::radix_tile::{DIGITS, KEY, PAYLOAD, STORE, digit_of};
use crate::plan::Operands;

/// Small, so that few items still make work for every core.
pub(super) const GROUP: usize = 8;

/// Writes how often each digit occurs in each item's keys, digit by digit.
#[kernel(group = GROUP)]
pub(super) unsafe fn count_chunks<K: Plain>(
    _: Operands,
    counts: &mut [usize],
    len: usize,
    span: usize,
    shift: u32,
) {
    let (me, mut own) = (global_id().x, [0usize; DIGITS]);
    for at in me * span..len.min((me + 1) * span) {
        // SAFETY: the position is below `len`.
        own[digit_of(unsafe { enter::<(), K>(KEY, [0, 0, at], ()) }, shift) as usize] += 1;
    }
    for digit in 0..DIGITS {
        counts[digit * (counts.len() / DIGITS) + me] = own[digit];
    }
}

/// `starts` is the exclusive scan of the counts.
#[kernel(group = GROUP)]
pub(super) unsafe fn place_chunks<K: Plain, P: Plain>(
    _: Operands,
    starts: &[usize],
    len: usize,
    span: usize,
    shift: u32,
) {
    let (me, mut next) = (global_id().x, [0usize; DIGITS]);
    for digit in 0..DIGITS {
        next[digit] = starts[digit * (starts.len() / DIGITS) + me];
    }
    for at in me * span..len.min((me + 1) * span) {
        // SAFETY: both positions are below `len`, even if a fault has spoilt the counts.
        unsafe {
            let pair =
                (enter::<(), K>(KEY, [0, 0, at], ()), enter::<(), P>(PAYLOAD, [0, 0, at], ()));
            let digit = digit_of(pair.0, shift) as usize;
            enter::<(K, P), ()>(STORE, [0, 0, next[digit].min(len - 1)], pair);
            next[digit] += 1;
        }
    }
}
