//! The command with nothing beside it, as `cargo install` leaves it.

use std::fs;
use std::process::Command;

use super::{Installation, VERSION, project};
use crate::scene::Scene;

fn alone() -> Installation {
    let here = Installation(Scene::new());
    fs::create_dir(here.path("bin")).unwrap();
    // A copy would be open for writing while other tests fork, and then could not be run.
    fs::hard_link(env!("CARGO_BIN_EXE_isokern"), here.path("bin/isokern")).unwrap();
    here
}

fn build(here: &Installation, output: &str) -> Command {
    let mut cc = here.command(here.path("bin/isokern").to_str().unwrap());
    cc.env("HOME", here.path("my home")).env_remove("XDG_DATA_HOME");
    cc.args(["cc", "-o", output]).arg(project("smallest/plain.c"));
    cc
}

#[test]
fn first_builds_may_run_at_once_and_a_later_one_mends_the_files() {
    let here = alone();
    for mut child in ["first", "second"].map(|output| build(&here, output).spawn().unwrap()) {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(here.printed_by("first"), format!("{VERSION} 42\n"));

    let folders = fs::read_dir(here.path("my home/.local/share/isokern")).unwrap();
    let folders: Vec<_> = folders.map(|folder| folder.unwrap().path()).collect();
    let [prefix] = &folders[..] else { panic!("{folders:?}") };
    fs::remove_file(prefix.join("include/isokern-cc/isokern.h")).unwrap();
    fs::write(prefix.join("lib/libisokern_c.so.0"), "").unwrap();
    here.succeed(&mut build(&here, "third"));
    assert_eq!(here.printed_by("second"), format!("{VERSION} 42\n"));
}

#[test]
fn a_folder_that_cannot_be_written_is_named() {
    let here = alone();
    fs::write(here.path("file"), "").unwrap();
    let ran = here.finish(build(&here, "plain").env("XDG_DATA_HOME", here.path("file")));
    ran.assert(2, &["cannot unpack", "file/isokern/", "XDG_DATA_HOME"]);
}
