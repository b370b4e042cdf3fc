//! Makes an object file from LLVM runnable: code and constants, and calls to a few helpers.

mod helpers;
mod relocate;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::error::Error;

use isokern_codegen::cpu::Architecture;
use isokern_codegen::cpu::abi::{ENTRY, Entry};
use memmap2::Mmap;
use object::read::elf::{ElfFile64, ElfSymbol64, FileHeader};
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget,
    SectionFlags, elf,
};

use crate::system;

pub(super) struct Loaded {
    pub entry: Entry,
    _memory: Mmap,
}

const STUB_BYTES: usize = 16;

/// A jump through the address that follows it, since a helper may be too far away for a call.
fn stub(architecture: Architecture, helper: *const ()) -> [[u8; 8]; 2] {
    let jump = match architecture {
        // jmp [rip + 2]
        Architecture::X86_64 => [0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc],
        // ldr x16, . + 8; br x16. Callers leave that register to the linker.
        Architecture::Aarch64 => [0x50, 0, 0, 0x58, 0, 0x02, 0x1f, 0xd6],
    };
    [jump, (helper.addr() as u64).to_le_bytes()]
}

/// ELF's number for an architecture.
pub(super) fn machine(architecture: Architecture) -> u16 {
    match architecture {
        Architecture::X86_64 => elf::EM_X86_64,
        Architecture::Aarch64 => elf::EM_AARCH64,
    }
}

/// `host` is this processor's architecture.
pub(super) fn load(object: &[u8], host: Architecture) -> Result<Loaded, String> {
    let steps = || {
        let (image, entry) = link(object, host)?;
        let memory = system::memory::executable(&image)?;
        // SAFETY: the symbol is the function that our code generator wrote for this signature.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(memory[entry..].as_ptr()) };
        Ok(Loaded { entry, _memory: memory })
    };
    steps().map_err(|why: Box<dyn Error>| format!("its machine code could not be loaded: {why}"))
}

/// Bytes that run at the start of any page, and where their entry is.
fn link(object: &[u8], architecture: Architecture) -> Result<(Vec<u8>, usize), Box<dyn Error>> {
    let file = ElfFile64::<LittleEndian>::parse(object)?;
    if file.elf_header().e_machine(LittleEndian) != machine(architecture) {
        return Err("it is for another architecture".into());
    }
    let helpers = helpers::helpers();
    let stubs = helpers.iter().flat_map(|&(_, address)| stub(architecture, address));
    let mut image: Vec<u8> = stubs.flatten().collect();

    let mut starts = HashMap::new();
    for section in file.sections() {
        let SectionFlags::Elf { sh_flags } = section.flags() else { continue };
        if sh_flags & u64::from(elf::SHF_ALLOC) != 0 {
            image.resize(image.len().next_multiple_of(section.align().max(64) as usize), 0);
            starts.insert(section.index(), image.len());
            image.extend(section.data()?);
        }
    }
    let place = |symbol: ElfSymbol64<'_, '_, LittleEndian>| {
        let name = symbol.name().unwrap_or_default();
        let offset = match symbol.section_index() {
            Some(section) => starts.get(&section).map(|start| start + symbol.address() as usize),
            None => helpers.iter().position(|helper| helper.0 == name).map(|n| n * STUB_BYTES),
        };
        offset.ok_or_else(|| format!("it needs the symbol {name:?}"))
    };

    for section in file.sections() {
        let Some(start) = starts.get(&section.index()) else { continue };
        for (offset, relocation) in section.relocations() {
            let (RelocationFlags::Elf { r_type }, RelocationTarget::Symbol(symbol)) =
                (relocation.flags(), relocation.target())
            else {
                return Err("a relocation names no symbol".into());
            };
            let at = start + offset as usize;
            let target = place(file.symbol_by_index(symbol)?)? as i64 + relocation.addend();
            let field = image.get_mut(at..).and_then(<[u8]>::first_chunk_mut);
            let field = field.ok_or("a relocation is outside its section")?;
            let word = u32::from_le_bytes(*field);
            *field = relocate::apply(architecture, r_type, word, at as i64, target)?.to_le_bytes();
        }
    }
    Ok((image, place(file.symbol_by_name(ENTRY).ok_or("it has no entry")?)?))
}
