//! Scans that read memory once. A thread totals a block, which leaves it in the cache, learns what
//! came before, and then writes the block's results while it totals its next.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use isokern_runtime::library::Threads;

/// A larger output would only push other data out of the cache, and so goes past it.
const CACHED_BYTES: usize = 16 << 20;

pub(super) fn streams(input: *mut [u8], output: *mut [u8]) -> bool {
    output.len() > CACHED_BYTES && !std::ptr::addr_eq(input, output)
}

/// `carry` is given each block's totals in order, and gives what comes before it. `write` is given a block, that,
/// and the next block, whose totals it gives. A block past the end is empty.
pub(super) fn run<T, C>(
    threads: &Threads<'_>,
    [len, size]: [usize; 2],
    total: impl Fn(Range<usize>) -> T + Sync,
    carry: impl FnMut(T) -> C + Send,
    write: impl Fn(Range<usize>, C, Range<usize>) -> T + Sync,
) {
    let (blocks, next, turn) = (len.div_ceil(size), AtomicUsize::new(0), AtomicUsize::new(0));
    let rows = |block: usize| len.min(block * size)..len.min((block + 1) * size);
    let carry = Mutex::new(carry);
    (threads.run)(blocks.div_ceil(2), &|| {
        let mut block = next.fetch_add(1, Ordering::Relaxed);
        let mut totals = total(rows(block));
        while block < blocks {
            // Only running threads have claimed blocks, so none waits for a thread that has not come.
            let mut polls = 0u64;
            while turn.load(Ordering::Acquire) != block {
                polls += 1;
                if polls < 1000 { std::hint::spin_loop() } else { std::thread::yield_now() }
            }
            let before = carry.lock().unwrap_or_else(PoisonError::into_inner)(totals);
            turn.store(block + 1, Ordering::Release);
            let following = next.fetch_add(1, Ordering::Relaxed);
            totals = write(rows(block), before, rows(following));
            block = following;
        }
    });
}
