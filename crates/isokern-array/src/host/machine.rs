//! What the host's algorithms share: words, threads and the cache.

use std::sync::Mutex;

use isokern_runtime::library::Threads;

pub(super) const LINE: usize = 64;

/// An unsigned integer.
pub(super) trait Word: Copy + Ord + Into<u64> + Send + Sync {
    fn from_low_bits(bits: u64) -> Self;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn either(self, other: Self) -> Self;
    fn flipped(self, bits: Self) -> Self;
    /// The count is below its width.
    fn shifted_down(self, count: u32) -> Self;
    /// `bits` if its top bit is set, and else zero.
    fn if_negative(self, bits: Self) -> Self;
}

macro_rules! words {
    ($($ty:ident $signed:ident),*) => {$(
        impl Word for $ty {
            #[inline(always)]
            fn from_low_bits(bits: u64) -> Self {
                bits as Self
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }

            #[inline(always)]
            fn either(self, other: Self) -> Self {
                self | other
            }

            #[inline(always)]
            fn flipped(self, bits: Self) -> Self {
                self ^ bits
            }

            #[inline(always)]
            fn shifted_down(self, count: u32) -> Self {
                self.wrapping_shr(count)
            }

            #[inline(always)]
            fn if_negative(self, bits: Self) -> Self {
                (self as $signed >> (Self::BITS - 1)) as Self & bits
            }
        }
    )*};
}

words!(u8 i8, u16 i16, u32 i32, u64 i64);

/// A pointer that threads share, each to use its own part.
pub(super) struct Pointer<T>(*mut T);

// SAFETY: whoever follows it answers for that.
unsafe impl<T: Sync> Sync for Pointer<T> {}

impl<T> Pointer<T> {
    pub fn new(memory: *mut [u8]) -> Self {
        Self(memory.cast())
    }

    #[inline(always)]
    pub fn at(&self, index: usize) -> *mut T {
        self.0.wrapping_add(index)
    }
}

/// Calls `work` for each task, on whichever threads come.
pub(super) fn share<T>(
    threads: &Threads<'_>,
    tasks: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) + Sync,
) {
    let (count, tasks) = (tasks.len(), Mutex::new(tasks));
    (threads.run)(count, &|| std::iter::from_fn(|| tasks.lock().ok()?.next()).for_each(&work));
}

/// Asks for a line in the nearest cache. The address need not be valid.
#[inline(always)]
pub(super) fn prefetch<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it cannot fault, and x86-64 always has it.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
}

/// Copies past the cache. Other threads see it after [`end_streaming`].
///
/// # Safety
///
/// Both are whole lines, and apart.
#[inline(always)]
pub(super) unsafe fn stream(from: *const u8, to: *mut u8, bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx") {
        use std::arch::x86_64::{__m256i, _mm256_stream_si256};
        let (from, to) = (from.cast::<__m256i>(), to.cast::<__m256i>());
        for at in 0..bytes / size_of::<__m256i>() {
            // SAFETY: the caller's lines, and the processor has it.
            unsafe { _mm256_stream_si256(to.add(at), from.add(at).read()) };
        }
        return;
    }
    // SAFETY: the caller's lines.
    unsafe { to.copy_from_nonoverlapping(from, bytes) }
}

/// Orders this thread's stores past the cache before its later ones.
#[inline(always)]
pub fn end_streaming() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: x86-64 always has it.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}

/// Compiles the work, which must be inlined, for wider vectors too.
#[inline(always)]
pub(super) fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") {
        #[target_feature(enable = "avx2,bmi2")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the processor has them.
        return unsafe { with_avx2(work) };
    }
    work()
}
