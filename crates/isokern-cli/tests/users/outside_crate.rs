//! The library, as a crate outside this workspace sees it.

use std::fs;
use std::path::Path;
use std::process::Command;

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

/// Builds a program with the library that these tests have, runs it on `cpu`, and gives its output.
fn run(folder: &Path, source: &str) -> String {
    let succeed = |command: &mut Command| {
        let output = command.current_dir(folder).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && errors.is_empty(), "{errors}");
        String::from_utf8(output.stdout).unwrap()
    };
    fs::write(folder.join("main.rs"), source).unwrap();
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args::<&[&str], _>(isokern_artefacts::rustc_flags!(isokern));
    succeed(rustc.args(["--edition=2024", "-Cstrip=debuginfo", "main.rs"]));
    let mut program = Command::new(folder.join("main"));
    succeed(program.env("ISOKERN_DEVICE", "cpu").env("ISOKERN_CACHE", "cache"))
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
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    for (factor, result, entries) in [("2", "[21]", 1), ("3", "[31]", 2), ("2", "[21]", 2)] {
        assert_eq!(run(folder.path(), &WITH_HELPERS.replace("FACTOR", factor)), result);
        let files = fs::read_dir(folder.path().join("cache")).unwrap().count();
        assert_eq!(files, entries + 1, "the entries and the tally");
    }
}

/// `scripts/test-packages` runs the first example under the checker.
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
