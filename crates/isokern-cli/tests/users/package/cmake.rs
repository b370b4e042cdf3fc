//! Outside projects that are built with CMake.

use std::fs;
use std::process::Command;

use super::{Installation, PREFIX, VERSION, has_tools, project};
use crate::command::assert_has;

const SOURCES: &str = "my project";
const BUILD: &str = "my build";

impl Installation {
    fn with_project(name: &str) -> Self {
        let this = Self::new();
        this.succeed(this.command("cp").arg("-R").arg(project(name)).arg(SOURCES));
        this
    }

    fn cmake(&self, generator: &str) -> Command {
        let mut command = self.command("cmake");
        command.args(["-Werror=dev", "-Werror=deprecated", "-S", SOURCES, "-B", BUILD]);
        command.arg(format!("-DCMAKE_PREFIX_PATH={}", self.path(PREFIX).display()));
        command.args(["-G", generator, "-DCMAKE_BUILD_TYPE=Release"]);
        command
    }

    /// Gives the lines that say what was compiled or linked.
    #[track_caller]
    fn build(&self) -> Vec<String> {
        let printed = self.succeed(self.command("cmake").args(["--build", BUILD, "-j", "2"]));
        let is_work = |line: &&str| line.contains("Building") || line.contains("Linking");
        printed.lines().filter(is_work).map(String::from).collect()
    }

    #[track_caller]
    fn assert_rebuilds(&self, header: &str, text: &str, built: &str) {
        assert_eq!(self.build(), [""; 0], "nothing has changed");
        fs::write(self.path(SOURCES).join(header), text).unwrap();
        let mut work = self.build();
        work.retain(|line| line.contains("Building"));
        assert!(matches!(&work[..], [only] if only.contains(built)), "{work:?}");
    }
}

#[test]
fn a_c_project_builds_rebuilds_and_installs_with_make() {
    if !has_tools(&["cmake", "make", "cc"]) {
        return;
    }
    let here = Installation::with_project("smallest");
    here.succeed(&mut here.cmake("Unix Makefiles"));
    here.build();
    assert_eq!(here.printed_by("my build/plain"), format!("{VERSION} 42\n"));
    assert_eq!(here.printed_by("my build/solver"), "11\n");

    here.assert_rebuilds("step.h", "#define STEP 2\n", "solver.cu");
    assert_eq!(here.printed_by("my build/solver"), "12\n");
    here.assert_rebuilds("device_only.h", "#define ON_DEVICE 20\n", "solver.cu");

    here.succeed(here.command("cmake").args(["--install", BUILD, "--prefix", "shipped"]));
    fs::remove_dir_all(here.path(BUILD)).unwrap();
    assert_eq!(here.printed_by("shipped/bin/solver"), "22\n");
}

#[test]
fn libraries_and_mixed_sources_get_their_targets_settings_with_ninja() {
    if !has_tools(&["cmake", "ninja", "c++"]) {
        return;
    }
    let here = Installation::with_project("mixed");
    here.succeed(&mut here.cmake("Ninja"));
    here.build();
    let text = "a b, 'c' `d` $HOME $(echo f) > e";
    assert_eq!(here.printed_by("my build/app"), format!("105 -9 35 {text}\n"));
    here.assert_rebuilds("library/left/base.h", "#define BASE 200\n", "left/side.cu");
    assert_eq!(here.printed_by("my build/app"), format!("205 -9 35 {text}\n"));
}

#[test]
fn a_module_is_built_for_a_program_with_the_static_library() {
    if !has_tools(&["cmake", "ninja", "cc", "readelf"]) {
        return;
    }
    let here = Installation::with_project("module");
    here.succeed(&mut here.cmake("Ninja"));
    here.build();
    assert!(!here.dynamic_section("my build/loader").contains("libisokern_c"));
    // Without ready code, the kernels would be interpreted, with a warning.
    let mut loader = here.command(here.path("my build/loader").to_str().unwrap());
    loader.env("ISOKERN_LLVM", "off");
    let ran = here.finish(&mut loader);
    assert_eq!((ran.out.as_str(), ran.err.as_str()), ("15\n", ""));
    here.assert_rebuilds("include/factor.h", "#define FACTOR 4\n", "module kernels");
    assert_eq!(here.succeed(&mut loader), "20\n");
}

#[test]
fn only_device_sources_need_clang() {
    if !has_tools(&["cmake", "make", "cc"]) {
        return;
    }
    let here = Installation::with_project("smallest");
    let mut cmake = here.cmake("Unix Makefiles");
    cmake.arg("-DISOKERN_CLANG=no-such-clang");
    here.finish(&mut cmake).assert(1, &["`solver`", "no-such-clang", "-DISOKERN_CLANG=PATH"]);

    let list = here.path(SOURCES).join("CMakeLists.txt");
    fs::write(&list, fs::read_to_string(&list).unwrap().replace("solver.cu", "plain.c")).unwrap();
    here.succeed(&mut cmake);
}

#[test]
fn only_a_compatible_version_is_found() {
    if !has_tools(&["cmake", "make"]) {
        return;
    }
    let here = Installation::new();
    let (series, _) = VERSION.rsplit_once('.').unwrap();
    let cases = [
        (series.to_owned(), true),
        (format!("{VERSION} EXACT"), true),
        (format!("0.0...{VERSION}"), true),
        (format!("0.0...<{VERSION}"), false),
        (format!("{series}.999"), false),
        ("0.0".to_owned(), false),
        ("999".to_owned(), false),
        ("COMPONENTS static".to_owned(), true),
        ("COMPONENTS unheard_of".to_owned(), false),
    ];
    let mut list = "cmake_minimum_required(VERSION 3.21)\nproject(asks NONE)\n".to_owned();
    for (request, _) in &cases {
        list += &format!("find_package(isokern {request} QUIET)\n");
        list += &format!("message(STATUS \"{request}: ${{isokern_FOUND}}\")\n");
    }
    fs::create_dir(here.path(SOURCES)).unwrap();
    fs::write(here.path(SOURCES).join("CMakeLists.txt"), list).unwrap();
    let printed = here.succeed(&mut here.cmake("Unix Makefiles"));
    for (request, is_found) in cases {
        assert_has(&printed, &[&format!("-- {request}: {}\n", u8::from(is_found))]);
    }
}
