//! Zeroing large blocks on `cpu`, where a kernel's stores would first read each line from memory.

use std::sync::atomic::{AtomicUsize, Ordering};

use isokern_array::end_streaming;
use isokern_ir::field::pool::DEAD;
use isokern_runtime::library::{self, Argument, HostFunction, Threads, Untyped};
use isokern_runtime::{Queue, Result};

/// Blocks with no more bytes than this in all stay in the cache, where they will soon be used again.
const CACHED_BYTES: usize = 8 << 20;
/// A thread takes as many blocks at a time as would have this many words.
const CLAIMED_WORDS: usize = 1 << 17;

/// Ready code must hold the kernel too, since `isokern verify` runs that.
pub(super) fn is_for_the_host(queue: &Queue) -> bool {
    library::runs_host_functions(queue.device()) && !library::ready::is_rehearsing()
}

/// Zeroes the blocks whose owners are dead. They have `each` words, and follow the block of zeros.
pub(super) fn zero_dead(
    queue: &Queue,
    owners: &Untyped,
    words: &Untyped,
    each: usize,
) -> Result<()> {
    assert!((owners.len() + 1) * each <= words.len(), "a part has room for each block of its pool");
    let body = move |memory: &[*mut [u8]], threads: &Threads<'_>| {
        // SAFETY: the buffer is of `u32`s, is not empty, and nothing writes it meanwhile.
        let owners: &[u32] = bytemuck::cast_slice(unsafe { &*memory[0] });
        let dead_words = each * owners.iter().filter(|&owner| owner & DEAD != 0).count();
        let streams = dead_words * size_of::<u32>() > CACHED_BYTES;
        let (start, claimed) = (memory[1].expose_provenance(), CLAIMED_WORDS.div_ceil(each));
        let next = AtomicUsize::new(0);
        (threads.run)(dead_words.div_ceil(CLAIMED_WORDS), &|| {
            let claims = std::iter::repeat_with(|| next.fetch_add(claimed, Ordering::Relaxed));
            let own = claims.take_while(|&first| first < owners.len());
            let own = own.flat_map(|first| first..owners.len().min(first + claimed));
            for at in own.filter(|&at| owners[at] & DEAD != 0) {
                let words = std::ptr::with_exposed_provenance_mut::<u32>(start);
                // SAFETY: the block is within the buffer, and only this thread has claimed it.
                let block =
                    unsafe { std::slice::from_raw_parts_mut(words.add((at + 1) * each), each) };
                if streams { zero_past_the_cache(block) } else { block.fill(0) }
            }
            end_streaming();
        });
    };
    let arguments = [Argument::untyped(owners, false), Argument::untyped(words, true)];
    // SAFETY: it writes only the words.
    unsafe { library::run_on_host(queue, "zero_blocks", &arguments, HostFunction(Box::new(body))) }
        .map(drop)
}

/// The thread must call [`end_streaming`] before anything else touches the words.
fn zero_past_the_cache(words: &mut [u32]) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: any bits are words and vectors, and x86-64 always has these instructions.
    unsafe {
        use std::arch::x86_64::{__m128i, _mm_setzero_si128, _mm_stream_si128};
        let (head, vectors, tail) = words.align_to_mut::<__m128i>();
        head.iter_mut().chain(tail).for_each(|word| *word = 0);
        vectors.iter_mut().for_each(|vector| _mm_stream_si128(vector, _mm_setzero_si128()));
    }
    #[cfg(not(target_arch = "x86_64"))]
    words.fill(0);
}
