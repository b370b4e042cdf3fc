//! Records where the toolchain keeps its LLVM, which `cpu` loads at run time, and which sources
//! make and load cached code.

use std::process::Command;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let rustc = std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let output = Command::new(rustc).args(["--print", "sysroot"]).output();
    let sysroot = output.ok().and_then(|output| String::from_utf8(output.stdout).ok());
    println!("cargo::rustc-env=ISOKERN_BUILD_SYSROOT={}", sysroot.unwrap_or_default().trim());
    let folders = ["src/cache", "src/compile", "src/cpu", "src/cuda", "src/opencl", "src/vulkan"];
    isokern_fingerprint::export(&folders)
}
