//! Copying within the host's memory.

/// From here on, a copy is too large for the caches to be of use.
const LARGE: usize = 32 << 20;

/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`].
pub(crate) unsafe fn copy(from: *const u8, to: *mut u8, bytes: usize) {
    // glibc's large copies run at a third of their speed on AMD's Zen 3 if the target is just
    // ahead of the source within a page. That is so from a buffer, which starts a page, to a
    // vector, which `malloc` starts 16 bytes into one.
    let ahead = to.addr().wrapping_sub(from.addr()) % 4096;
    // Unoptimised, our own loop is far slower still.
    let is_worthwhile = cfg!(any(test, not(debug_assertions))) && bytes >= LARGE;
    let streamed = match is_worthwhile && (1..512).contains(&ahead) {
        // SAFETY: the caller's promise.
        true => unsafe { stream(from, to, bytes) },
        false => 0,
    };
    // SAFETY: the caller's promise, for the rest.
    unsafe { to.add(streamed).copy_from_nonoverlapping(from.add(streamed), bytes - streamed) };
}

/// Copies the first of at least 64 bytes past the caches, and says how many.
#[cfg(target_arch = "x86_64")]
unsafe fn stream(from: *const u8, to: *mut u8, bytes: usize) -> usize {
    use std::arch::x86_64::{
        _MM_HINT_T0, _mm_loadu_si128, _mm_prefetch, _mm_sfence, _mm_stream_si128,
    };
    let mut done = to.addr().wrapping_neg() % 64;
    // SAFETY: every access is within the bytes, each store is aligned, and a prefetch cannot fault.
    unsafe {
        to.copy_from_nonoverlapping(from, done);
        while bytes - done >= 64 {
            _mm_prefetch::<_MM_HINT_T0>(from.wrapping_add(done + 1024).cast());
            let line = [0, 16, 32, 48].map(|at| _mm_loadu_si128(from.add(done + at).cast()));
            for part in line {
                _mm_stream_si128(to.add(done).cast(), part);
                done += 16;
            }
        }
        _mm_sfence();
    }
    done
}

#[cfg(not(target_arch = "x86_64"))]
unsafe fn stream(_: *const u8, _: *mut u8, _: usize) -> usize {
    0
}

#[cfg(test)]
#[test]
fn a_large_copy_moves_just_its_bytes_at_any_alignment() {
    let from = Vec::from_iter(0..=250u8).repeat(LARGE / 250);
    for (skipped, ahead, bytes) in [(0, 16, LARGE), (5, 1, LARGE + 77), (64, 0, LARGE + 1)] {
        let (from, mut to) = (&from[skipped..][..bytes], vec![255; bytes + 8192]);
        let start = 1 + (from.as_ptr().addr() + ahead).wrapping_sub(to[1..].as_ptr().addr()) % 4096;
        // SAFETY: both have room.
        unsafe { copy(from.as_ptr(), to[start..].as_mut_ptr(), bytes) };
        assert!(to[start..][..bytes] == *from);
        assert_eq!([to[start - 1], to[start + bytes]], [255; 2]);
    }
}
