//! Gives the shared library its SONAME, and tells the command's build script what to carry.

use std::path::Path;
use std::{env, fs, io};

/// Its number rises only if a program that was built earlier could no longer run.
const SONAME: &str = "libisokern_c.so.0";

fn main() -> io::Result<()> {
    let folder = env::var("CARGO_MANIFEST_DIR").map_err(io::Error::other)?;
    // By its whole path, so that this runs again when the checkout is moved.
    println!("cargo::rerun-if-changed={folder}/build.rs");
    println!("cargo::metadata=include={folder}/include");
    println!("cargo::metadata=soname={SONAME}");
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,{SONAME}");
        let out = env::var_os("OUT_DIR").unwrap_or_default();
        let profile = Path::new(&out).ancestors().find(|folder| folder.join("deps").is_dir());
        // The loader asks for the SONAME, and Cargo makes no file of that name.
        if let Some(profile) = profile {
            link("libisokern_c.so", &profile.join("deps").join(SONAME))?;
            link("deps/libisokern_c.so", &profile.join(SONAME))?;
        }
    }
    Ok(())
}

fn link(original: &str, link: &Path) -> io::Result<()> {
    if fs::read_link(link).is_ok_and(|it| it == Path::new(original)) {
        return Ok(());
    }
    // A copy of the build folder may hold a stale file in the link's place.
    _ = fs::remove_file(link);
    #[cfg(unix)]
    std::os::unix::fs::symlink(original, link)?;
    Ok(())
}
