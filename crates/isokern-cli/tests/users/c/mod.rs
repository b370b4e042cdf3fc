//! The C API, from programs in C and C++.

mod basics;
mod interface;
mod scenes;
mod suites;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use isokern::Device;
use isokern::module::ModuleBuilder;

use crate::scene::{Ran, Scene};

const SANITIZE: &[&str] = &["-fsanitize=address,undefined", "-fno-sanitize-recover=all"];

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn libraries() -> PathBuf {
    Path::new(env!("CARGO_BIN_EXE_isokern")).with_file_name("deps")
}

/// It stays in `target/tmp`, for running the programs on machines with no Rust.
fn saved(name: &str, builder: isokern::Result<ModuleBuilder>) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    builder.unwrap().save(&path).unwrap();
    path
}

/// Not `eprintln!`, which the test harness hides when a test passes.
fn say(message: std::fmt::Arguments<'_>) {
    _ = writeln!(std::io::stderr(), "{message}");
}

/// A test that cannot run says so, or fails if it is required.
fn skip(what: &str, requirement: &str, why: impl std::fmt::Display) {
    let required = std::env::var("ISOKERN_TEST_REQUIRES").unwrap_or_default();
    assert!(!required.split(',').any(|it| it == requirement), "{requirement} is required: {why}");
    say(format_args!("skipped {what} with {requirement}: {why}"));
}

fn device_for(what: &str, back_end: &str) -> Option<Device> {
    Device::select(back_end).map_err(|why| skip(what, back_end, why)).ok()
}

/// A program that has been built in a folder of its own.
struct Program(Scene);

impl Program {
    /// One of the folder `programs`.
    #[track_caller]
    fn named(name: &str, flags: &[&str]) -> Self {
        let folder = in_repository("crates/isokern-cli/tests/users/c/programs");
        Self::of(Scene::new(), &folder.join(name), flags)
    }

    #[track_caller]
    fn of(scene: Scene, source: &Path, flags: &[&str]) -> Self {
        let is_c = source.extension().is_some_and(|it| it == "c");
        let mut compiler = scene.command(if is_c { "cc" } else { "c++" });
        compiler.arg(if is_c { "-std=c99" } else { "-std=c++11" });
        compiler.args(["-g", "-Wall", "-Wextra", "-pedantic", "-Werror", "-ffp-contract=off"]);
        compiler.arg("-I").arg(in_repository("crates/isokern-capi/include"));
        compiler.arg(source).args(flags).arg("-L").arg(libraries());
        compiler.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(libraries());
        scene.finish(compiler.args(["-lisokern_c", "-lm", "-pthread", "-o", "app"])).assert(0, &[]);
        Self(scene)
    }

    /// On `check` it runs under `isokern check`, for which a warning is a failure too.
    fn on(&self, back_end: &str, module: &Path) -> Command {
        let mut command = match back_end {
            "check" => self.0.isokern("check", &["--strict", "--", "./app"]),
            _ => self.0.command(self.0.path("app").to_str().unwrap()),
        };
        command.env("ISOKERN_DEVICE", back_end).env("ASAN_OPTIONS", "detect_leaks=1").arg(module);
        command
    }

    #[track_caller]
    fn passes(&self, command: &mut Command) -> Ran {
        let ran = self.0.finish(command);
        ran.assert(0, &[]);
        assert!(ran.out.ends_with("passed\n"), "{}{}", ran.out, ran.err);
        ran
    }
}
