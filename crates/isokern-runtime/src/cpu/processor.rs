//! What this processor is, and which code it can run.

use isokern_codegen::cpu::{Architecture, Target};

pub(super) const ARCHITECTURE: Option<Architecture> = if cfg!(target_arch = "x86_64") {
    Some(Architecture::X86_64)
} else if cfg!(all(target_arch = "aarch64", target_endian = "little")) {
    Some(Architecture::Aarch64)
} else {
    None
};

/// The levels of this processor's architecture, best first. It may lack some.
pub(super) fn levels() -> impl Iterator<Item = Target> {
    Target::ALL.into_iter().filter(|level| Some(level.architecture()) == ARCHITECTURE)
}

/// Our code follows Linux's conventions. Other systems pass arguments in other registers, or on
/// AArch64 reserve `x18` and have their own rules for new code.
pub(super) fn check_system() -> Result<(), String> {
    use std::env::consts::{ARCH, OS};
    match ARCHITECTURE {
        Some(Architecture::X86_64) if cfg!(unix) => Ok(()),
        Some(Architecture::Aarch64) if cfg!(all(target_os = "linux", target_env = "gnu")) => Ok(()),
        _ => Err(format!(
            "native code runs only on x86-64 Unix and on AArch64 Linux with glibc, and this is \
             {ARCH} on {OS}"
        )),
    }
}

/// `target` is one of the [`levels`].
pub(super) fn supports(target: Target) -> Result<(), String> {
    check_system()?;
    match features(target).into_iter().find(|(_, present)| !present) {
        Some((name, _)) => Err(format!("this processor lacks {name}")),
        None => Ok(()),
    }
}

/// What a level needs beyond its architecture's least, and whether this processor has it.
#[cfg(target_arch = "x86_64")]
fn features(target: Target) -> Vec<(&'static str, bool)> {
    macro_rules! features {
        ($($name:tt)*) => { vec![$(($name, is_x86_feature_detected!($name))),*] };
    }
    // The levels of the x86-64 psABI, as far as our code can tell them apart.
    let avx2 = features!("avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "movbe" "popcnt");
    let avx512 = features!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl");
    match target {
        Target::Avx512 => [avx2, avx512].concat(),
        Target::Avx2 => avx2,
        Target::Baseline | Target::Neon => Vec::new(),
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn features(_: Target) -> Vec<(&'static str, bool)> {
    Vec::new()
}

pub(super) fn name() -> String {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    model.map_or("host processor", |(_, name)| name.trim()).into()
}

/// Drops what this core has fetched ahead, which may be older than code that another has loaded.
pub(super) fn fence_instructions() {
    #[cfg(target_arch = "aarch64")]
    // SAFETY: it changes no register and no memory.
    unsafe {
        std::arch::asm!("isb", options(nostack, preserves_flags));
    }
}

/// Orders stores that bypassed the caches before whatever this thread stores next. On AArch64,
/// the release that ends its work does so.
pub(super) fn fence_stores() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}
