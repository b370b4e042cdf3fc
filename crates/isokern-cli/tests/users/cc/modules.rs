//! Modules from `isokern cc --genco`, and those that C++ loads.

use std::fs;
use std::path::Path;

use isokern::graph::Bindings;
use isokern::module::Module;
use isokern::prelude::*;
use serde_json::Value;

use super::program;
use super::suites::{back_ends, passes_on_each_device};
use crate::command::assert_has;
use crate::scene::Scene;

#[kernel]
fn last_row(from: View<i32, 2>, factor: i32, to: &mut [i32]) {
    let x = global_id().x;
    if x < to.len() {
        to[x] = factor * from[[from.shape()[0] - 1, x]];
    }
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Line {
    slope: i8,
    padding: [u8; 3],
    offset: i32,
}

impl Scene {
    /// Makes `saved.ikm`.
    #[track_caller]
    fn genco(&self, flags: &[&str]) {
        self.cc(&[&["--genco", program("saved.cu").to_str().unwrap()], flags].concat());
    }
}

fn load(path: impl AsRef<Path>) -> Module {
    // SAFETY: the test has made it, and gives each kernel the elements that it writes.
    unsafe { Module::load(path) }.unwrap()
}

#[test]
fn cxx_loads_modules_from_cxx_and_from_rust() {
    let scene = Scene::built("loading.hip", &[]);
    scene.genco(&[]);
    Module::builder().kernel(last_row::export()).save(scene.path("rust.ikm")).unwrap();
    passes_on_each_device(&scene);
}

#[test]
fn rust_runs_a_cxx_kernel_with_a_struct_and_a_variable() {
    let scene = Scene::new();
    scene.genco(&[]);
    draws(&load(scene.path("saved.ikm")));
}

/// The file is never made again.
#[test]
fn a_cxx_module_of_the_first_format_runs() {
    draws(&load(program("format-1.ikm")));
}

fn draws(module: &Module) {
    let (draw, line) =
        (module.kernel("draw").unwrap(), Line { slope: -2, padding: [0; 3], offset: 7 });
    for device in back_ends() {
        let queue = Device::select(device).unwrap().queue().unwrap();
        let mut out = queue.zeros::<i32>(3).unwrap();
        module.write_global(&queue, "launches", &[5]).unwrap();
        let mut bindings = Bindings::new();
        bindings.buffer_mut("out", &mut out).value("line", line);
        draw.launch(&queue, Grid::groups(1, 3), &bindings).unwrap();
        drop(bindings);
        assert_eq!(queue.download(&out).unwrap(), [2007, 2005, 2003], "on {device}");
        assert_eq!(module.read_global::<i32>(&queue, "launches").unwrap(), [6], "on {device}");
    }
}

#[test]
fn the_checker_names_the_cxx_line_of_a_race_in_a_module() {
    let scene = Scene::with_program(|| {
        let queue = Device::from_env().unwrap().queue().unwrap();
        let (race, mut out) =
            (load("saved.ikm").kernel("race").unwrap(), queue.zeros::<i32>(2).unwrap());
        race.launch(&queue, Grid::groups(1, 2), Bindings::new().buffer_mut("out", &mut out))
            .unwrap();
        _ = queue.wait();
    });
    scene.genco(&[]);
    let source = fs::read_to_string(program("saved.cu")).unwrap();
    let line = 1 + source.lines().position(|line| line.contains("last = ")).unwrap();
    let ran = scene.finish(&mut scene.script("check", &[], "program"));
    ran.assert(1, &["error[data-race]", &format!("saved.cu:{line}:")]);
}

#[test]
fn ready_code_has_the_same_bytes_each_time_and_spares_llvm() {
    let source = "__global__ void fill(int *out, int n) { out[threadIdx.x] = n; }";
    let app = r#"#include <hip/hip_runtime.h>
        int main() {
            hipModule_t module; hipFunction_t fill; int *out, n = 7, last = 0; void *given[] = {&out, &n};
            return hipMalloc((void **)&out, 128) || hipModuleLoad(&module, "a.ikm")
                || hipModuleGetFunction(&fill, module, "fill")
                || hipModuleLaunchKernel(fill, 1, 1, 1, 32, 1, 1, 0, 0, given, 0)
                || hipMemcpyDtoH(&last, out + 31, 4) || last != 7;
        }"#;
    let scene = Scene::with_files(&[
        ("fill.cu", source),
        ("other.hip", "__device__ int n;"),
        ("app.c", app),
    ]);
    for (flag, name) in [("--genco", "a.ikm"), ("--fatbin", "b.ikm")] {
        scene.cc(&[
            flag,
            "fill.cu",
            "other.hip",
            "--ready=baseline,cuda",
            "--ready-block=32",
            "-o",
            name,
        ]);
    }
    assert!(fs::read(scene.path("a.ikm")).unwrap() == fs::read(scene.path("b.ikm")).unwrap());
    let listed = scene.finish(&mut scene.isokern("inspect", &["--json", "a.ikm"]));
    let listed: Value = serde_json::from_str(&listed.out).unwrap();
    assert_eq!(listed["globals"].as_array().unwrap().len(), 1, "{listed}");
    assert_eq!([0, 1].map(|at| &listed["ready"][at]["target"]), ["x86-64", "ptx"]);

    scene.cc(&["app.c", "-o", "app"]);
    let without_llvm = || scene.finish(scene.app_on("cpu").env("ISOKERN_LLVM", "off"));
    let ran = without_llvm();
    assert!(ran.status.success() && ran.err.is_empty(), "{}", ran.err);
    scene.cc(&["--genco", "fill.cu", "-o", "a.ikm"]);
    assert_has(&without_llvm().err, &["LLVM"]);
}

#[test]
fn inspect_gives_a_cxx_kernels_names_and_limits() {
    let scene = Scene::new();
    scene.genco(&[]);
    let ran = scene.finish(&mut scene.isokern("inspect", &["saved.ikm"]));
    let pick = "kernel pick(out: *mut _, scale: i8, vector: [i32; 4] aligned to 16)";
    assert_has(&ran.out, &[pick, "at most 64", "symbol         _Z4drawPi4Line"]);
    assert_has(&ran.out, &["shared memory  4 bytes", "global tables::bias, 8 bytes, constant"]);
}

#[test]
fn the_flag_that_stops_earliest_wins_in_either_order() {
    let scene = Scene::with_files(&[("a.cu", "__global__ void k() {}")]);
    let made = |flags: &[&str]| {
        scene.cc(&[flags, &["a.cu", "-o", "out"]].concat());
        fs::read(scene.path("out")).unwrap()
    };
    for (winner, loser) in [("--genco", "-c"), ("-M", "--genco")] {
        let alone = made(&[winner]);
        assert!(made(&[winner, loser]) == alone && made(&[loser, winner]) == alone, "{winner}");
    }
}

#[test]
fn a_module_that_cannot_be_made_leaves_the_old_one() {
    let scene =
        Scene::with_files(&[("bad.cu", "__global__ void k() { x; }"), ("a.o", ""), ("out", "old")]);
    for (code, arguments, phrase) in [
        (1, &["--genco", "bad.cu"][..], "undeclared identifier"),
        (2, &["--genco", "a.o"], "is neither"),
        (2, &["--genco", "bad.cu", "--ready=gpu"], "`--ready` takes"),
        (2, &["--genco", "bad.cu", "--ready=cpu", "--ready-block=0"], "`--ready-block` takes"),
        (2, &["bad.cu", "--ready=cpu"], "needs `--genco`"),
    ] {
        scene.try_cc(&[arguments, &["-o", "out"]].concat()).assert(code, &[phrase]);
        assert_eq!(fs::read(scene.path("out")).unwrap(), b"old");
    }
}
