//! The relocations that LLVM leaves in position-independent code of the small model.
//!
//! Addresses count from the image's start. That starts a page, so their low 12 bits are final.

use isokern_codegen::cpu::Architecture::{self, Aarch64, X86_64};
use object::elf;

/// What the `word` at `place` becomes so as to refer to `target`, the symbol plus the addend.
pub fn apply(
    architecture: Architecture,
    kind: u32,
    word: u32,
    place: i64,
    target: i64,
) -> Result<u32, String> {
    // Bits `low..high` of a number whose lower ones are zero.
    let bits = |number: i64, low: u32, high: u32| match number.trailing_zeros() >= low {
        true => Ok(((number & ((1 << high) - 1)) >> low) as u32),
        false => Err(format!("the target of a relocation of type {kind} is not aligned")),
    };
    let signed = |distance: i64, low, high: u32| match distance >> (high - 1) {
        -1 | 0 => bits(distance, low, high),
        _ => Err(format!("the target of a relocation of type {kind} is too far away")),
    };
    // A load counts its offset in elements.
    let within_page = |scale| Ok(insert(word, bits(target, scale, 12)?, 10, 12));
    match (architecture, kind) {
        (X86_64, elf::R_X86_64_PC32 | elf::R_X86_64_PLT32) => signed(target - place, 0, 32),
        (Aarch64, elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26) => {
            Ok(insert(word, signed(target - place, 2, 28)?, 0, 26))
        }
        (Aarch64, elf::R_AARCH64_ADR_PREL_PG_HI21) => {
            // These pages have 4 KiB, whatever the system's have.
            let pages = signed((target & !0xfff) - (place & !0xfff), 12, 33)?;
            Ok(insert(insert(word, pages & 3, 29, 2), pages >> 2, 5, 19))
        }
        (Aarch64, elf::R_AARCH64_ADD_ABS_LO12_NC) => within_page(0),
        (Aarch64, elf::R_AARCH64_LDST8_ABS_LO12_NC) => within_page(0),
        (Aarch64, elf::R_AARCH64_LDST16_ABS_LO12_NC) => within_page(1),
        (Aarch64, elf::R_AARCH64_LDST32_ABS_LO12_NC) => within_page(2),
        (Aarch64, elf::R_AARCH64_LDST64_ABS_LO12_NC) => within_page(3),
        (Aarch64, elf::R_AARCH64_LDST128_ABS_LO12_NC) => within_page(4),
        _ => Err(format!("it has a relocation of type {kind}")),
    }
}

fn insert(word: u32, field: u32, lowest: u32, width: u32) -> u32 {
    word & !(((1 << width) - 1) << lowest) | field << lowest
}
