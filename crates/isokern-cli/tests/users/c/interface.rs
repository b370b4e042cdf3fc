//! The header, the exported symbols and the manual.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use super::{Program, SANITIZE, basics, in_repository, libraries, skip};
use crate::scene::Scene;

fn header() -> String {
    fs::read_to_string(in_repository("crates/isokern-capi/include/isokern.h")).unwrap()
}

#[test]
fn the_header_is_what_cbindgen_writes() {
    let folder = in_repository("crates/isokern-capi/src/api");
    let arguments = ["--quiet", "--config", "cbindgen.toml", "mod.rs"];
    match Command::new("cbindgen").args(arguments).current_dir(folder).output() {
        Err(why) => {
            skip("comparing isokern.h", "cbindgen", format!("{why}; `cargo install` it"));
        }
        Ok(written) => assert!(
            written.stdout == header().as_bytes(),
            "isokern.h is out of date; cbindgen.toml says how to write it\n{}",
            String::from_utf8_lossy(&written.stderr)
        ),
    }
}

#[test]
fn only_the_headers_functions_and_the_hip_and_cuda_calls_are_exported() {
    let (scene, header) = (Scene::new(), header());
    let mut nm = scene.command("nm");
    let listed =
        scene.finish(nm.args(["-D", "--defined-only"]).arg(libraries().join("libisokern_c.so")));
    listed.assert(0, &[]);
    let symbols = listed.out.lines().filter_map(|line| line.split(' ').next_back());
    let is_hip = |name: &&str| ["isokernRt", "__hip", "hip"].iter().any(|it| name.starts_with(it));
    let (hip, others): (BTreeSet<_>, BTreeSet<_>) = symbols.partition(is_hip);

    let starts = ["isokern_status ", "uint32_t ", "const char *"];
    let functions =
        header.lines().filter_map(|line| starts.iter().find_map(|it| line.strip_prefix(it)));
    let declared = BTreeSet::from_iter(functions.filter_map(|rest| Some(rest.split_once('(')?.0)));
    assert_eq!(others, declared);
    assert!(!hip.is_empty() && declared.iter().all(|name| name.starts_with("isokern_")));
}

#[test]
fn each_function_for_hip_and_cuda_programs_has_a_caller() {
    let scene = Scene::new();
    let mut grep = scene.command("grep");
    grep.args(["-rhoE", "--exclude=abi.h", r"isokernRt\w+"]);
    let callers = ["crates/isokern-hip/include", "crates/isokern-cli/src/cc"];
    let used = scene.finish(grep.args(callers.map(in_repository))).out;
    let listing = fs::read_to_string(in_repository("api/c.txt")).unwrap();
    let symbols = listing.lines().filter_map(|line| line.strip_prefix("symbol "));
    for symbol in symbols.filter(|it| it.starts_with("isokernRt")) {
        assert!(used.lines().any(|it| it == symbol), "nothing calls {symbol}");
    }
}

#[test]
fn the_manuals_example_runs_on_ready_code_with_no_llvm() {
    let (scene, manual) = (Scene::new(), fs::read_to_string(in_repository("docs/c.md")).unwrap());
    let example = manual.split("```c\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let source = scene.path("example.c");
    fs::write(&source, example).unwrap();
    fs::copy(basics::saxpy_module(), scene.path("saxpy.ikm")).unwrap();
    let Program(scene) = Program::of(scene, &source, SANITIZE);
    let mut command = scene.command(scene.path("app").to_str().unwrap());
    let ran = scene.finish(command.env("ISOKERN_DEVICE", "cpu").env("ISOKERN_LLVM", "off"));
    ran.assert(0, &[]);
    assert_eq!((&*ran.out, &*ran.err), ("12 24 36\n", ""));
}
