//! Memory for buffers and for code.

use std::alloc::Layout;
use std::io;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use memmap2::{Mmap, MmapMut};

/// What `cudaMalloc` promises, which is more than a cache line or the widest vector.
const ALIGN: usize = 256;

#[cfg(target_os = "linux")]
const HUGE_PAGE: usize = 2 << 20;

/// Zeroed memory.
pub enum Block {
    Heap(NonNull<u8>, Layout),
    #[cfg(target_os = "linux")]
    Mapped(*mut libc::c_void, usize),
}

impl Block {
    /// Gives the block and where its usable bytes start.
    pub fn new(bytes: usize) -> Option<(Self, NonNull<u8>)> {
        #[cfg(target_os = "linux")]
        if bytes >= HUGE_PAGE {
            return Self::map(bytes);
        }
        let layout = Layout::from_size_align(bytes, ALIGN).ok()?.pad_to_align();
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { std::alloc::alloc_zeroed(layout) })?;
        Some((Self::Heap(start, layout), start))
    }

    /// Gives up the contents, and as much of the memory as can be without freeing its addresses.
    pub fn discard(&mut self) {
        #[cfg(target_os = "linux")]
        if let Self::Mapped(base, length) = *self {
            // SAFETY: the mapping is ours, and nothing needs its contents.
            unsafe { libc::madvise(base, length, libc::MADV_DONTNEED) };
        }
    }

    /// About how much memory it takes after that.
    pub fn discarded_cost(&self) -> usize {
        match *self {
            Self::Heap(_, layout) => layout.size(),
            // Page tables, and a share of the mappings that a process may have.
            #[cfg(target_os = "linux")]
            Self::Mapped(_, length) => length / 512 + (64 << 10),
        }
    }

    /// Maps whole huge pages, which spare strided kernels most of their TLB misses.
    #[cfg(target_os = "linux")]
    fn map(bytes: usize) -> Option<(Self, NonNull<u8>)> {
        let used = bytes.checked_next_multiple_of(HUGE_PAGE)?;
        let length = used.checked_add(HUGE_PAGE)?;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping, at an address that the system chooses.
        let base = unsafe { libc::mmap(std::ptr::null_mut(), length, access, flags, -1, 0) };
        if base == libc::MAP_FAILED {
            return None;
        }
        let start = base.map_addr(|address| address.next_multiple_of(HUGE_PAGE));
        // SAFETY: the range lies in the mapping. It is only advice, so a failure is harmless.
        unsafe { libc::madvise(start, used, libc::MADV_HUGEPAGE) };
        Some((Self::Mapped(base, length), NonNull::new(start.cast())?))
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        match *self {
            // SAFETY: allocated with this layout in `new`.
            Self::Heap(start, layout) => unsafe { std::alloc::dealloc(start.as_ptr(), layout) },
            #[cfg(target_os = "linux")]
            // SAFETY: mapped with this length in `map`.
            Self::Mapped(base, length) => _ = unsafe { libc::munmap(base, length) },
        }
    }
}

/// For memory that is about to be written from end to end. Taking it a small page at a time would
/// cost several times as much as the writing.
#[cfg(target_os = "linux")]
pub fn prefer_huge_pages<T>(memory: &mut [MaybeUninit<T>]) {
    let range = memory.as_mut_ptr_range();
    let start = range.start.cast::<libc::c_void>().map_addr(|at| at.next_multiple_of(HUGE_PAGE));
    let length = range.end.addr().saturating_sub(start.addr()) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        // SAFETY: the range lies in the slice. It is only advice, so a failure is harmless.
        unsafe { libc::madvise(start, length, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
pub fn prefer_huge_pages<T>(_: &mut [MaybeUninit<T>]) {}

/// The machine's memory.
#[cfg(unix)]
pub fn physical() -> Option<u64> {
    // SAFETY: `sysconf` only reads settings.
    let get = |name| u64::try_from(unsafe { libc::sysconf(name) }).ok();
    get(libc::_SC_PHYS_PAGES)?.checked_mul(get(libc::_SC_PAGESIZE)?)
}

/// Windows commits what it hands out, so its allocator refuses by itself.
#[cfg(not(unix))]
pub fn physical() -> Option<u64> {
    None
}

/// A copy of machine code that can be run. It starts a page.
pub fn executable(code: &[u8]) -> io::Result<Mmap> {
    let mut memory = MmapMut::map_anon(code.len())?;
    memory.copy_from_slice(code);
    let memory = memory.make_exec()?;
    // AArch64 does not keep its instruction caches in step with stores.
    #[cfg(all(target_arch = "aarch64", target_os = "linux", target_env = "gnu"))]
    {
        unsafe extern "C" {
            fn __clear_cache(start: *const u8, end: *const u8);
        }
        let range = memory.as_ptr_range();
        // SAFETY: the range is mapped, and libgcc's function changes none of its bytes.
        unsafe { __clear_cache(range.start, range.end) };
    }
    Ok(memory)
}
