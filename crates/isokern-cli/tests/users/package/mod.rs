//! `scripts/install`, and outside projects that use what it installs.

mod alone;
mod cmake;
mod pkg_config;
mod script;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::scene::{Ran, Scene};

const PREFIX: &str = "moved to here";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Says that the test is skipped if one is missing.
fn has_tools(tools: &[&str]) -> bool {
    let is_missing = |tool: &&&str| Command::new(tool).arg("--version").output().is_err();
    let Some(tool) = tools.iter().find(is_missing) else { return true };
    let test = std::thread::current();
    // Not `eprintln!`, which the test harness hides when a test passes.
    _ = writeln!(std::io::stderr(), "{} is skipped: there is no `{tool}`", test.name().unwrap());
    false
}

fn project(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/users/package").join(name)
}

fn built_by_cargo() -> &'static str {
    Path::new(env!("CARGO_BIN_EXE_isokern")).parent().unwrap().to_str().unwrap()
}

/// A working folder in which isokern was installed, and then moved to [`PREFIX`].
struct Installation(Scene);

impl Installation {
    fn new() -> Self {
        let this = Self(Scene::new());
        this.succeed(this.script().args(["--from", built_by_cargo(), "first"]));
        fs::rename(this.path("first"), this.path(PREFIX)).unwrap();
        this
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path(name)
    }

    fn script(&self) -> Command {
        self.command(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/install"))
    }

    /// Cargo's search path would find the library for a program that could not.
    fn command(&self, program: &str) -> Command {
        let mut command = self.0.command(program);
        command.env_remove("LD_LIBRARY_PATH").env("ISOKERN_DEVICE", "cpu");
        command
    }

    #[track_caller]
    fn finish(&self, command: &mut Command) -> Ran {
        self.0.finish(command)
    }

    #[track_caller]
    fn succeed(&self, command: &mut Command) -> String {
        let ran = self.finish(command);
        ran.assert(0, &[]);
        ran.out
    }

    #[track_caller]
    fn printed_by(&self, program: &str) -> String {
        self.succeed(&mut self.command(self.path(program).to_str().unwrap()))
    }

    fn dynamic_section(&self, program: &str) -> String {
        self.succeed(self.command("readelf").args(["-d", program]))
    }
}
