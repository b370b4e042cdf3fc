//! The library, as a crate outside this workspace sees it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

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

const WITH_HELPERS: &str = r#"
use isokern::prelude::*;

#[func]
fn inner(x: u32) -> u32 { x * FACTOR }

#[func]
fn outer(x: u32) -> u32 { inner(x) + 1 }

#[kernel]
fn apply(values: &mut [u32]) { values[0] = outer(values[0]); }

fn main() -> isokern::Result<()> {
    let queue = Device::from_env()?.queue()?;
    let mut values = queue.upload(&[10])?;
    apply::launch(&queue, Grid::items(1), &mut values)?;
    print!("{:?}", queue.download(&values)?);
    Ok(())
}
"#;

const IS_NATIVE: bool = cfg!(any(
    all(target_arch = "x86_64", unix),
    all(target_arch = "aarch64", target_os = "linux", target_env = "gnu")
));

/// A crate with an empty cache. The tests take turns with it, so the library is built only once.
struct Outside {
    folder: PathBuf,
    _turn: MutexGuard<'static, ()>,
}

impl Outside {
    fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap();
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("outside");
        _ = fs::remove_dir_all(folder.join("cache"));
        fs::create_dir_all(folder.join("src")).unwrap();
        let library = serde_json::json!(root.join("crates/isokern")).to_string();
        fs::write(folder.join("Cargo.toml"), MANIFEST.replace("LIBRARY", &library)).unwrap();
        // The versions that the workspace has fetched already.
        fs::copy(root.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
        Self { folder, _turn }
    }

    fn edit(&self, source: &str) {
        fs::write(self.folder.join("src/main.rs"), source).unwrap();
    }

    /// Whether it succeeded, its output and its errors.
    fn run(&self, device: &str) -> (bool, String, String) {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(&self.folder).env("ISOKERN_DEVICE", device).env("ISOKERN_CACHE", "cache");
        let output =
            cargo.args(["run", "--quiet", "--offline", "--target-dir=target"]).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (output.status.success(), text(output.stdout), text(output.stderr))
    }
}

#[test]
fn the_first_example_needs_only_the_library_and_passes_on_cpu_and_check() {
    let outside = Outside::new();
    outside.edit(include_str!("../../../isokern/examples/sum_of_squares.rs"));
    // No warning from the compiler, and none that `cpu` fell back to the interpreter.
    for (device, warnings) in [("cpu", usize::from(!IS_NATIVE)), ("check", 0)] {
        let (succeeded, _, errors) = outside.run(device);
        assert_eq!((succeeded, errors.lines().count()), (true, warnings), "{errors}");
    }
    let (succeeded, _, errors) = outside.run("cdua");
    assert!(!succeeded && errors.contains("unknown term \"cdua\""), "{errors}");
}

#[test]
#[cfg_attr(
    not(any(
        all(target_arch = "x86_64", unix),
        all(target_arch = "aarch64", target_os = "linux", target_env = "gnu")
    )),
    ignore = "`cpu` only interprets here"
)]
fn editing_a_helper_two_calls_deep_gives_the_new_result_with_a_warm_cache() {
    let outside = Outside::new();
    for (factor, result, entries) in [("2", "[21]", 1), ("3", "[31]", 2), ("2", "[21]", 2)] {
        outside.edit(&WITH_HELPERS.replace("FACTOR", factor));
        assert_eq!(outside.run("cpu"), (true, result.into(), String::new()));
        let files = fs::read_dir(outside.folder.join("cache")).unwrap().count();
        assert_eq!(files, entries + 1, "the entries and the tally");
    }
}

/// The first example runs on `check` above, with no warning.
#[test]
fn every_other_example_has_a_test_under_the_checker() {
    let library = Path::new(env!("CARGO_MANIFEST_DIR")).join("../isokern");
    let manifest = fs::read_to_string(library.join("Cargo.toml")).unwrap();
    for entry in fs::read_dir(library.join("examples")).unwrap() {
        let path = entry.unwrap().path();
        // To Cargo, a folder with no `main.rs` is only a module of the others.
        if path.is_dir() && !path.join("main.rs").exists() {
            continue;
        }
        let name = path.file_stem().unwrap().to_str().unwrap();
        let is_tested = manifest.contains(&format!("name = \"{name}\"\ntest = true"))
            && fs::read_to_string(&path).unwrap().contains("Device::check(");
        assert!(is_tested || name == "sum_of_squares", "`{name}` never runs under the checker");
    }
}
