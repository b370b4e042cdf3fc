//! Tells the command's build script where the headers are.

use std::env;

fn main() -> Result<(), env::VarError> {
    let folder = env::var("CARGO_MANIFEST_DIR")?;
    // By its whole path, so that this runs again when the checkout is moved.
    println!("cargo::rerun-if-changed={folder}/build.rs");
    println!("cargo::metadata=include={folder}/include");
    Ok(())
}
