//! The programs that test themselves, on each device.

use std::io::Write;
use std::sync::OnceLock;

use isokern::Device;

use crate::scene::{Ran, Scene};

/// The back ends that this machine has. It names the others, or fails if they are required.
pub fn back_ends() -> &'static [&'static str] {
    static PRESENT: OnceLock<Vec<&str>> = OnceLock::new();
    let is_present = |name: &&str| {
        let Err(why) = Device::select(name) else { return true };
        let required = std::env::var("ISOKERN_TEST_REQUIRES").unwrap_or_default();
        assert!(!required.split(',').any(|it| it == *name), "{name} is required: {why}");
        writeln!(std::io::stderr(), "C++ is not tested on {name}: {why}").is_err()
    };
    PRESENT.get_or_init(|| {
        ["check", "cpu", "cuda", "vulkan", "opencl"].into_iter().filter(is_present).collect()
    })
}

#[track_caller]
fn assert_passed(ran: &Ran, device: &str) {
    assert!(
        ran.status.success() && ran.out.contains("ok "),
        "on {device}:\n{}{}",
        ran.out,
        ran.err
    );
    for excuse in ran.out.lines().filter(|line| !line.starts_with("ok ")) {
        assert!(["vulkan", "opencl"].contains(&device), "on {device}: {excuse}");
        // Not `eprintln!`, which the test harness hides when a test passes.
        _ = writeln!(std::io::stderr(), "on {device}, {excuse}");
    }
}

fn passes_everywhere(name: &str, level: &str) -> Scene {
    let scene = Scene::built(name, &[level]);
    passes_on_each_device(&scene);
    scene
}

pub fn passes_on_each_device(scene: &Scene) {
    for &device in back_ends() {
        let mut command = match device {
            "check" => scene.isokern("check", &["--strict", "--", "./app"]),
            _ => scene.app_on(device),
        };
        assert_passed(&scene.finish(&mut command), device);
    }
}

macro_rules! suites {
    ($($test:ident: $name:literal $level:literal,)*) => {$(
        #[test]
        fn $test() {
            passes_everywhere($name, $level);
        }
    )*};
}

suites! {
    the_language_is_whole: "language.cu" "-O2",
    atomics_are_right: "atomics.cu" "-O0",
    warps_exchange_values: "warps.cu" "-O0",
    cooperative_groups_work: "groups.cu" "-O0",
    threads_wait_across_grids_and_on_objects: "waiting.cu" "-O0",
    maths_is_accurate: "maths.cu" "-O0",
    halves_are_right: "halves.cu" "-O0",
    memory_is_allocated_and_copied: "memory.cu" "-O0",
    pools_count_their_use: "pools.cu" "-O0",
    streams_keep_their_order: "streams.cu" "-O0",
    streams_are_captured: "capture.cu" "-O2",
    graphs_are_built_node_by_node: "graphs.hip" "-O0",
    textures_are_sampled: "textures.cu" "-O0",
    calls_have_hips_names_too: "hip_names.hip" "-O0",
    atomics_order_other_accesses: "ordering.cu" "-O0",
    atomics_order_other_accesses_when_optimised: "ordering.cu" "-O3",
}

#[test]
fn copies_finish_with_any_number_of_threads_and_on_one_core() {
    let scene = passes_everywhere("copies.hip", "-O3");
    for threads in ["1", "64"] {
        assert_passed(&scene.finish(scene.app_on("cpu").env("ISOKERN_THREADS", threads)), "cpu");
    }
    let scene = Scene::built("copies.hip", &["-O0"]);
    let pin = r#"taskset -c "$(taskset -cp $$ | grep -o '[0-9]*$')" ./app"#;
    let mut pinned = scene.command("sh");
    pinned.args(["-c", pin]).env("ISOKERN_DEVICE", "cpu").env("ISOKERN_THREADS", "2");
    assert_passed(&scene.finish(&mut pinned), "cpu");
}

/// `isokern check` would fail it for the pointers that it gets wrong on purpose.
#[test]
fn errors_have_their_documented_codes() {
    let scene = Scene::built("errors.cu", &[]);
    for &device in back_ends() {
        assert_passed(&scene.finish(&mut scene.app_on(device)), device);
    }
}

#[test]
fn a_failed_assertion_is_sticky_until_a_reset() {
    let scene = Scene::built("sticky.cu", &[]);
    for &device in back_ends() {
        let ran = scene.finish(&mut scene.app_on(device));
        assert_passed(&ran, device);
        ran.assert(0, &["sticky.cu:", "the assertion `"]);
        ran.assert(0, &["only if cudaLaunchCooperativeKernel launched it"]);
    }
}

#[test]
fn kernels_print_as_the_c_library_does_and_in_order_with_the_host() {
    let scene = Scene::built("printing.cu", &[]);
    for &device in back_ends() {
        let ran = scene.finish(&mut scene.app_on(device));
        ran.assert(0, &[]);
        let (from_host, from_kernel) = ran.out.split_once("---\n").unwrap();
        assert_eq!(from_host.lines().count(), 10);
        assert_eq!(from_kernel, from_host, "on {device}");
    }
}
