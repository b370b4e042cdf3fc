//! These need no Arm processor. `scripts/test-arm` runs what they only read.

use isokern_codegen::cpu::Architecture::{Aarch64, X86_64};
use isokern_codegen::cpu::{self, LLVM_PASSES, Target};
use isokern_ir::Specialization;
use isokern_ir::passes::{Tuning, prepare};
use object::elf::*;

use super::relocate::apply;
use super::{link, load};
use crate::cpu::llvm::{Output, Toolchain};
use crate::cpu::processor;

/// The words are those of GNU's assembler, and then of its linker.
#[test]
fn aarch64_relocations_are_those_of_a_linker() {
    let data = 0x1234_7ab0;
    for (kind, place, target, before, after) in [
        (R_AARCH64_CALL26, 0x5ff4, 0x765_4320, 0x9400_0000, 0x95d9_38cb),
        (R_AARCH64_JUMP26, 0x5ff8, 0x10, 0x1400_0000, 0x17ff_e806),
        (R_AARCH64_ADR_PREL_PG_HI21, 0x5ffc, data, 0x9000_0009, 0xd009_1a09),
        (R_AARCH64_ADR_PREL_PG_HI21, 0x6000, 0x10, 0x9000_0009, 0xd0ff_ffc9),
        (R_AARCH64_ADD_ABS_LO12_NC, 0x6004, data, 0x9100_0129, 0x912a_c129),
        (R_AARCH64_LDST8_ABS_LO12_NC, 0x6008, data, 0x3940_0121, 0x396a_c121),
        (R_AARCH64_LDST16_ABS_LO12_NC, 0x600c, data, 0x7d40_0121, 0x7d55_6121),
        (R_AARCH64_LDST32_ABS_LO12_NC, 0x6010, data, 0xbd40_0121, 0xbd4a_b121),
        (R_AARCH64_LDST64_ABS_LO12_NC, 0x6014, data, 0xfd40_0121, 0xfd45_5921),
        (R_AARCH64_LDST128_ABS_LO12_NC, 0x6018, data, 0x3dc0_0121, 0x3dc2_ad21),
    ] {
        assert_eq!(apply(Aarch64, kind, before, place, target), Ok(after), "type {kind}");
    }
}

#[test]
fn a_relocation_that_does_not_fit_is_refused() {
    for (architecture, kind, step, reach) in [
        (Aarch64, R_AARCH64_CALL26, 4, 1 << 27),
        (Aarch64, R_AARCH64_ADR_PREL_PG_HI21, 4096, 1 << 32),
        (X86_64, R_X86_64_PC32, 1, 1 << 31),
    ] {
        let fits = |distance: i64| apply(architecture, kind, 0, reach, reach + distance).is_ok();
        let edges = [-reach - step, -reach, reach - step, reach];
        assert_eq!(edges.map(fits), [false, true, true, false], "type {kind}");
    }
    let refusal = |kind, target| apply(Aarch64, kind, 0, 0, target).unwrap_err();
    assert!(refusal(R_AARCH64_LDST128_ABS_LO12_NC, 8).contains("not aligned"));
    assert!(refusal(R_AARCH64_CALL26, 2).contains("not aligned"));
    assert!(refusal(R_AARCH64_ADR_GOT_PAGE, 0).contains("type 311"));
    assert!(refusal(R_X86_64_PC32, 0).contains("type 2"));
}

fn compile(text: &str, target: Target, output: Output) -> Vec<u8> {
    let compile =
        || Ok(Toolchain::get().load().unwrap().compile(text, LLVM_PASSES, target, output));
    crate::compile::exit::keep_out(compile).unwrap().unwrap()
}

fn words(image: &[u8]) -> Vec<u32> {
    image.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux's Rust is known to bring a shared LLVM")]
fn a_kernel_becomes_neon_code_that_finds_its_table() {
    let table = "0000803f0000004000004040db0f4940";
    let text = format!(
        "data #0 align 4 \"{table}\"
         kernel \"k\" @k (\"values\")
         func @k \"k\" (%values: ptr) {{
           %i: i64 = global_id.x; %bytes: i64 = mul %i, 4i64; %at: ptr = offset %values, %bytes
           %table: ptr = data #0; %skip: i64 = and %bytes, 12i64; %from: ptr = offset %table, %skip
           %v: f32 = load %at; %factor: f32 = load %from; %product: f32 = fmul %v, %factor
           %sum: f32 = fadd %product, %v; %least: f32 = fmin %sum, 3.0f32; store %at, %least; return
         }}"
    );
    let module = isokern_ir::parse(&text.replace(';', "\n")).unwrap();
    let shape = Specialization { group_size: [64, 1, 1], ragged: [false; 3], disjoint: true };
    let program = cpu::compile(&prepare(&module, 0, &shape, &Tuning::cpu()), Target::Neon).unwrap();

    let assembly =
        String::from_utf8(compile(&program.text, Target::Neon, Output::Assembly)).unwrap();
    let has = |name| assembly.lines().any(|line| line.contains(name) && line.contains(".4s"));
    assert!(has("fmul") && has("fadd"), "{assembly}");
    assert!(!has("fmla") && !has("fminnm"), "these would change the result: {assembly}");

    let object = compile(&program.text, Target::Neon, Output::Object);
    assert_eq!(link(&object, X86_64).unwrap_err().to_string(), "it is for another architecture");
    let (image, _) = link(&object, Aarch64).unwrap();
    let place = image.windows(16).position(|bytes| bytes == module.data[0].bytes).unwrap() as u32;
    // It is in the first page, so an `add` of its place makes its address.
    assert!(
        words(&image).iter().any(|word| word >> 10 == (0x9100_0000 >> 10) + place),
        "{assembly}"
    );
}

/// Gives the low bits of `(x * 2^64 + y) / z`, for which no processor has an instruction.
const DIVISION: &str = "
    define i32 @entry(ptr %launch, ptr %scratch, ptr %worker, i64 %x, i64 %y, i64 %z) nounwind {
      %high = zext i64 %x to i128
      %low = zext i64 %y to i128
      %divisor = zext i64 %z to i128
      %moved = shl i128 %high, 64
      %dividend = or i128 %moved, %low
      %quotient = udiv i128 %dividend, %divisor
      %result = trunc i128 %quotient to i32
      ret i32 %result
    }";

fn division(target: Target) -> Vec<u8> {
    compile(&format!("target triple = \"{}\"{DIVISION}", target.triple()), target, Output::Object)
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux's Rust is known to bring a shared LLVM")]
fn an_aarch64_call_reaches_its_helper_through_a_stub() {
    let (image, entry) = link(&division(Target::Neon), Aarch64).unwrap();
    let words = words(&image);
    let call = (entry / 4..words.len()).find(|&at| words[at] >> 26 == 0b100101).unwrap();
    let stub = call.wrapping_add_signed(((words[call] << 6) as i32 >> 6) as isize);
    let helper = super::helpers::helpers().into_iter().find(|it| it.0 == "__udivti3").unwrap().1;
    let [low, high] = [0, 32].map(|shift| (helper.addr() as u64 >> shift) as u32);
    assert_eq!(words[stub..][..4], [0x5800_0050, 0xd61f_0200, low, high]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux's Rust is known to bring a shared LLVM")]
fn loaded_code_calls_a_helper() {
    let least = processor::levels().last().unwrap();
    let code = load(&division(least), least.architecture()).unwrap();
    let null = std::ptr::null_mut::<u8>();
    // SAFETY: the code is for this processor, and uses none of its pointers.
    let quotient = unsafe { (code.entry)(null.cast(), null, null.cast(), 5, 77, 1_000_003, 0) };
    assert_eq!(quotient, (((5u128 << 64) + 77) / 1_000_003) as u32);
}
