//! What rustc says about programs that use the macros.
//!
//! In `programs/`, a line that ends in `//~ words` must get an error with those words, and no other
//! line may get an error or a warning. That pins where each error points, and unlike a snapshot of
//! the whole output it holds for every version of rustc.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A package outside the workspace, with each program as a binary. It has an older edition than
/// the macros, whose output must not depend on their user's.
fn package(programs: &[PathBuf]) -> PathBuf {
    let library = Path::new(env!("CARGO_MANIFEST_DIR"));
    let package = Path::new(env!("CARGO_TARGET_TMPDIR")).join("programs");
    let mut manifest = format!(
        "[package]\nname = \"programs\"\nedition = \"2021\"\n[workspace]\n\
         [profile.dev]\ndebug = false\nincremental = false\n\
         [dependencies]\nisokern = {{ path = {library:?} }}\n"
    );
    for program in programs {
        let name = program.file_stem().unwrap();
        manifest += &format!("[[bin]]\nname = {name:?}\npath = {program:?}\n");
    }
    fs::create_dir_all(&package).unwrap();
    fs::write(package.join("Cargo.toml"), manifest).unwrap();
    // The versions that the workspace has fetched already.
    fs::copy(library.join("../../Cargo.lock"), package.join("Cargo.lock")).unwrap();
    package
}

fn mismatches(program: &Path, output: &str) -> Vec<String> {
    let prefix = format!("{}:", program.display());
    let diagnostics = output.lines().filter_map(|line| {
        let (number, rest) = line.strip_prefix(&prefix)?.split_once(':')?;
        Some((number.parse::<usize>().ok()?, rest))
    });
    let diagnostics: BTreeSet<_> = diagnostics.collect();
    let mut mismatches = Vec::new();
    for (index, line) in fs::read_to_string(program).unwrap().lines().enumerate() {
        let here = diagnostics.iter().filter(|(number, _)| *number == index + 1);
        let found: Vec<_> = here.map(|(_, text)| *text).collect();
        let expected = line.split_once("//~ ").map(|(_, words)| words);
        let is_right = expected.map_or(found.is_empty(), |words| {
            found.iter().any(|text| text.contains("error") && text.contains(words))
        });
        if !is_right {
            mismatches
                .push(format!("{prefix}{}: expected {expected:?}, found {found:#?}", index + 1));
        }
    }
    mismatches
}

#[test]
fn errors_point_at_the_mistakes_and_nowhere_else() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compile/programs");
    let programs: Vec<_> = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(package(&programs)).args(["build", "--offline", "--bins", "--keep-going"]);
    // The command's tests build the same library in that folder, and then find it there.
    cargo.args(["--message-format=short", "--color=never", "--target-dir=../outside/target"]);
    let output = String::from_utf8(cargo.output().unwrap().stderr).unwrap();

    assert!(output.contains("could not compile `programs`"), "{output}");
    assert!(!output.contains("(bin \"strict\")"), "{output}");
    let mismatches: Vec<_> = programs.iter().flat_map(|file| mismatches(file, &output)).collect();
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}
