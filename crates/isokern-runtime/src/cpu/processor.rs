//! What this processor is, and which code it can run.

use isokern_codegen::cpu::Target;

#[cfg(all(target_arch = "x86_64", unix))]
pub(super) fn supports(target: Target) -> Result<(), String> {
    macro_rules! features {
        ($($name:tt)*) => { vec![$(($name, is_x86_feature_detected!($name))),*] };
    }
    // The levels of the x86-64 psABI, as far as our code can tell them apart.
    let avx2 = features!("avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "movbe" "popcnt");
    let avx512 = features!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl");
    let needed = match target {
        Target::Avx512 => [avx2, avx512].concat(),
        Target::Avx2 => avx2,
        Target::Baseline => Vec::new(),
    };
    match needed.into_iter().find(|(_, present)| !present) {
        Some((name, _)) => Err(format!("this processor lacks {name}")),
        None => Ok(()),
    }
}

#[cfg(not(all(target_arch = "x86_64", unix)))]
pub(super) fn supports(_: Target) -> Result<(), String> {
    use std::env::consts::{ARCH, OS};
    Err(format!("native code is generated for x86-64 on Unix only, and this is {ARCH} on {OS}"))
}

pub(super) fn name() -> String {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    model.map_or("host processor", |(_, name)| name.trim()).into()
}

/// Orders stores that bypassed the caches before whatever this thread stores next.
pub(super) fn fence_stores() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}
