//! `isokern cc`, and the programs that it builds.

mod container;
mod driver;
mod faults;
mod jumps;
mod modules;
mod refusals;
mod suites;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::scene::{Ran, Scene};

fn program(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/users/cc/programs").join(name)
}

impl Scene {
    fn with_files(files: &[(&str, &str)]) -> Self {
        let scene = Self::new();
        for (name, text) in files {
            fs::create_dir_all(scene.path(name).parent().unwrap()).unwrap();
            fs::write(scene.path(name), text).unwrap();
        }
        scene
    }

    #[track_caller]
    fn try_cc(&self, arguments: &[&str]) -> Ran {
        self.finish(&mut self.isokern("cc", arguments))
    }

    /// It must not even warn.
    #[track_caller]
    fn cc(&self, arguments: &[&str]) {
        let ran = self.try_cc(arguments);
        assert!(ran.status.success() && ran.err.is_empty(), "{}", ran.err);
    }

    /// Builds one of the folder `programs` as `app`.
    #[track_caller]
    fn built(name: &str, flags: &[&str]) -> Self {
        let scene = Self::new();
        scene.cc(&[&["-Wall", "-Wextra"], flags, &[program(name).to_str().unwrap(), "-o", "app"]]
            .concat());
        scene
    }

    fn app_on(&self, device: &str) -> Command {
        let mut command = self.command(self.path("app").to_str().unwrap());
        command.env("ISOKERN_DEVICE", device);
        command
    }

    /// What `app` prints on `cpu`, where it succeeds.
    #[track_caller]
    fn printed(&self) -> String {
        let ran = self.finish(&mut self.app_on("cpu"));
        ran.assert(0, &[]);
        ran.out
    }
}
