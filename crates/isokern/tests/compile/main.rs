//! What rustc says about programs that use the macros.
//!
//! In `programs/`, a line that ends in `//~ words` must get an error with those words, and no other
//! line may get an error or a warning. That pins where each error points, and unlike a snapshot of
//! the whole output it holds for every version of rustc.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

/// Whether it compiled, and what rustc said.
fn compile(program: &Path) -> (bool, String) {
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args::<&[&str], _>(isokern_artefacts::rustc_flags!(isokern));
    // Older than that of the macros, whose output must not depend on their user's.
    rustc.args(["--edition=2021", "--emit=obj", "--error-format=short", "--color=never"]);
    rustc.arg("--out-dir").arg(Path::new(env!("CARGO_TARGET_TMPDIR")).join("programs"));
    let output = rustc.arg(program).output().unwrap();
    (output.status.success(), String::from_utf8(output.stderr).unwrap())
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
    let (mut compiled, mut wrong) = (Vec::new(), Vec::new());
    for file in fs::read_dir(&folder).unwrap() {
        let program = file.unwrap().path();
        let (succeeded, output) = compile(&program);
        wrong.extend(mismatches(&program, &output));
        compiled.extend(succeeded.then_some(program));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(compiled, [folder.join("strict.rs")]);
}
