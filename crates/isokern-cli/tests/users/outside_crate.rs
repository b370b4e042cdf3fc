//! The library, as a crate outside this workspace sees it.

use std::path::Path;
use std::process::Command;

const MANIFEST: &str = r#"
[package]
name = "outside"
version = "0.0.0"
edition = "2024"

[dependencies]
isokern = { path = LIBRARY }

[profile.dev]
debug = false
incremental = false

[workspace]
"#;

#[test]
fn the_first_example_needs_only_the_library_and_passes_on_cpu_and_check() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap();
    let library = root.join("crates/isokern");
    let outside = Path::new(env!("CARGO_TARGET_TMPDIR")).join("outside");
    std::fs::create_dir_all(outside.join("src")).unwrap();
    let manifest = MANIFEST.replace("LIBRARY", &serde_json::json!(library).to_string());
    std::fs::write(outside.join("Cargo.toml"), manifest).unwrap();
    std::fs::copy(library.join("examples/sum_of_squares.rs"), outside.join("src/main.rs")).unwrap();
    // The versions that the workspace has fetched already.
    std::fs::copy(root.join("Cargo.lock"), outside.join("Cargo.lock")).unwrap();

    let run = |device| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(&outside).env("ISOKERN_DEVICE", device);
        let output =
            cargo.args(["run", "--quiet", "--offline", "--target-dir=target"]).output().unwrap();
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    };
    // No warning from the compiler, and none that `cpu` fell back to the interpreter.
    let (succeeded, errors) = run("cpu");
    let warnings = usize::from(!cfg!(all(target_arch = "x86_64", unix)));
    assert_eq!((succeeded, errors.lines().count()), (true, warnings), "{errors}");
    assert_eq!(run("check"), (true, String::new()));
    let (succeeded, errors) = run("cdua");
    assert!(!succeeded && errors.contains("unknown term \"cdua\""), "{errors}");
}
