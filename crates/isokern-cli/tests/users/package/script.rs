//! The script itself.

use std::fs;

use super::{Installation, PREFIX, VERSION, built_by_cargo, has_tools, project};
use crate::command::assert_has;

#[test]
fn a_second_installation_replaces_the_first_and_nothing_else() {
    let here = Installation::new();
    let installed = |name: &str| here.path(PREFIX).join(name);
    let stale = ["lib/libisokern_c.so.0.0.9", "include/isokern-cc/old.h", "lib/cmake/isokern/old"];
    let foreign = ["lib/libother.so.0.1", "include/other.h", "lib/pkgconfig/other.pc"];
    stale.iter().chain(&foreign).for_each(|name| fs::write(installed(name), "").unwrap());

    let mut script = here.script();
    script.args(["--from", built_by_cargo(), PREFIX]).env("ISOKERN_CLANG", "no-such-clang");
    here.finish(&mut script).assert(0, &["HIP and CUDA cannot be compiled", "no-such-clang"]);

    assert_eq!(stale.map(|name| installed(name).exists()), [false; 3]);
    assert_eq!(foreign.map(|name| installed(name).exists()), [true; 3]);
    assert_eq!(
        installed("lib/libisokern_c.so").canonicalize().unwrap(),
        installed("lib").canonicalize().unwrap().join(format!("libisokern_c.so.{VERSION}"))
    );
}

#[test]
fn a_mistake_is_named_and_installs_nothing() {
    let here = Installation(crate::scene::Scene::new());
    let run = |arguments: &[&str]| here.finish(here.script().args(arguments));
    fs::write(here.path("file"), "").unwrap();
    run(&[]).assert(2, &["usage"]);
    run(&["--from", "prefix"]).assert(2, &["usage"]);
    run(&["--from", built_by_cargo(), "file/prefix"]).assert(1, &["file is not a folder"]);
    run(&["--from", ".", "prefix"]).assert(1, &["has no isokern", "cargo build"]);
    fs::write(here.path("isokern"), "").unwrap();
    run(&["--from", ".", "prefix"]).assert(1, &["has no libisokern_c.so"]);
    assert!(!here.path("prefix").exists());
}

#[test]
fn the_moved_command_uses_its_own_headers_and_library() {
    if !has_tools(&["readelf"]) {
        return;
    }
    let here = Installation::new();
    let mut cc = here.command(here.path(PREFIX).join("bin/isokern").to_str().unwrap());
    here.succeed(cc.args(["cc", "-MD", "-o", "plain"]).arg(project("smallest/plain.c")));
    assert_eq!(here.printed_by("plain"), format!("{VERSION} 42\n"));
    let headers = fs::read_to_string(here.path("plain.d")).unwrap();
    assert_has(&headers, &[r"moved\ to\ here/include/isokern-cc/isokern.h"]);
    assert_has(&here.dynamic_section("plain"), &["[libisokern_c.so.0]", "moved to here/lib]"]);
}
