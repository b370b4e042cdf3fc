//! Stops a loaded LLVM from registering more destructors for the process's exit.
//!
//! It makes some statics in the middle of its first compilations. `exit` would destroy those
//! before it came to our handler, which waits for the compilations, and a thread that we have never
//! seen gives no earlier notice. So LLVM's own import of `__cxa_atexit` is pointed at a function
//! that does nothing, and those statics last as long as the process.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::SymbolIndex;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};

const IMPORT: &std::ffi::CStr = c"__cxa_atexit";

/// The relocations that put an import's address in a word.
const SLOTS: [u32; 2] = match cfg!(target_arch = "aarch64") {
    true => [elf::R_AARCH64_JUMP_SLOT, elf::R_AARCH64_GLOB_DAT],
    false => [elf::R_X86_64_JUMP_SLOT, elf::R_X86_64_GLOB_DAT],
};

extern "C" fn forget(
    _destructor: *mut c_void,
    _object: *mut c_void,
    _library: *mut c_void,
) -> c_int {
    0
}

/// Does nothing, and gives `None`, if the library is not laid out as expected.
///
/// # Safety
///
/// The file is loaded for good, and `function` is one of its own.
pub unsafe fn forget_later_destructors(path: &Path, function: *const c_void) -> Option<()> {
    // SAFETY: a library is replaced rather than changed, since the loader maps it too.
    let file = unsafe { memmap2::Mmap::map(&File::open(path).ok()?) }.ok()?;
    // SAFETY: the calls only look things up, and fill in the structure.
    let (start, page_bytes, original) = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        let start = (libc::dladdr(function, &mut found) != 0).then_some(found.dli_fbase)?;
        let original = libc::dlsym(libc::RTLD_DEFAULT, IMPORT.as_ptr());
        (start, libc::sysconf(libc::_SC_PAGESIZE) as u64, original)
    };
    let (offset, is_protected) = find_slot(&file, page_bytes)?;
    let page = start.wrapping_byte_add((offset / page_bytes * page_bytes) as usize);
    // SAFETY: the slot is an aligned word of the library's data, which the loader may have made
    // read-only after filling it in. It is changed only if it holds what we take it to hold.
    unsafe {
        let protect =
            |rights| !is_protected || libc::mprotect(page, page_bytes as usize, rights) == 0;
        let slot = AtomicPtr::from_ptr(start.wrapping_byte_add(offset as usize).cast());
        if slot.load(SeqCst) != original || !protect(libc::PROT_READ | libc::PROT_WRITE) {
            return None;
        }
        slot.store(forget as *mut c_void, SeqCst);
        protect(libc::PROT_READ).then_some(())
    }
}

/// Where the import's address lies from the library's start, and whether that is read-only.
fn find_slot(file: &[u8], page_bytes: u64) -> Option<(u64, bool)> {
    let header = FileHeader64::<LE>::parse(file).ok()?;
    let sections = header.sections(LE, file).ok()?;
    let symbols = sections.symbols(LE, file, elf::SHT_DYNSYM).ok()?;
    let is_import = |relocation: &&elf::Rela64<LE>| {
        let name = || {
            let symbol = symbols.symbol(SymbolIndex(relocation.r_sym(LE, false) as usize))?;
            symbol.name(LE, symbols.strings())
        };
        SLOTS.contains(&relocation.r_type(LE, false)) && name() == Ok(IMPORT.to_bytes())
    };
    // The short table of calls comes last.
    let tables = sections.iter().rev().filter_map(|section| section.rela(LE, file).ok()?);
    let offset = tables.flat_map(|(table, _)| table).find(is_import)?.r_offset.get(LE);

    let segments = header.program_headers(LE, file).ok()?;
    let first = segments.iter().find(|segment| segment.p_type(LE) == elf::PT_LOAD)?;
    // The loader protects whole pages, and leaves out a last one that is only partly in the range.
    let is_protected = segments.iter().any(|segment| {
        let (start, end) = (segment.p_vaddr(LE), segment.p_vaddr(LE) + segment.p_memsz(LE));
        segment.p_type(LE) == elf::PT_GNU_RELRO
            && (start / page_bytes..end / page_bytes).contains(&(offset / page_bytes))
    });
    (first.p_vaddr(LE) == 0 && offset.is_multiple_of(8)).then_some((offset, is_protected))
}
