//! Where a shared LLVM may be.

use std::path::{Path, PathBuf};

/// The oldest LLVM that reads our text.
pub(super) const OLDEST: u32 = 15;
/// System libraries are tried by name, from this version down.
const NEWEST: u32 = 30;

pub(super) enum Candidate {
    /// It is worth saying why this one did not do.
    Named(PathBuf),
    /// A name for the system's loader, which most likely has no such library.
    Guessed(PathBuf),
}

pub(super) fn sysroot() -> &'static Path {
    Path::new(env!("ISOKERN_BUILD_SYSROOT"))
}

/// The toolchain that built this program, and then the system's libraries.
pub(super) fn candidates() -> Vec<Candidate> {
    let files = sysroot().is_absolute().then(|| sysroot().join("lib").read_dir().ok()).flatten();
    // `libLLVM-*.so` beside it is only a linker script.
    let is_library = |name: &str| name.starts_with("libLLVM.so.") || name == "libLLVM.dylib";
    let toolchain = files.into_iter().flatten().flatten();
    let toolchain = toolchain.filter(|file| file.file_name().to_str().is_some_and(is_library));
    let system = (OLDEST..=NEWEST).rev().flat_map(|major| {
        [".so.#.1", ".so.#", "-#.so.1", "-#.so"]
            .map(|ending| format!("libLLVM{}", ending.replace('#', &major.to_string())))
    });
    let system = system.chain([libloading::library_filename("LLVM").display().to_string()]);
    let toolchain = toolchain.map(|file| Candidate::Named(file.path()));
    toolchain.chain(system.map(|name| Candidate::Guessed(name.into()))).collect()
}
