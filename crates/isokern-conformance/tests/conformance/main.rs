//! Runs the suite on `check`, on each level of `cpu`, and on each other back end that the machine has.
//!
//! Tests are named `device::topic::case`. A device that the machine lacks is named with the reason,
//! and counts as one ignored test, or fails if it is listed in `ISOKERN_TEST_REQUIRES`.

mod arrays;
mod clean;
#[path = "../common/mod.rs"]
mod common;
mod lowering;
mod mutants;
mod numerics;
mod portable;
mod ptx;
mod seeded;
mod spirv;
mod swapped;
mod views;

use std::process::ExitCode;

use isokern_runtime::{Backend, Device, testing};
use libtest_mimic::Trial;

fn main() -> ExitCode {
    // SAFETY: no thread has been started.
    unsafe {
        common::leave_the_cache_alone();
        common::validate_vulkan();
    }
    let mut trials = device_trials();
    trials.extend(case_trials());
    trials.extend(arrays::trials());
    trials.extend(swapped::trials());
    trials.extend(numerics::trials());
    trials.extend(seeded::trials());
    trials.extend(lowering::trials());
    trials.extend(mutants::trials());
    trials.extend(portable::trials());
    trials.extend(ptx::trials());
    trials.extend(spirv::trials());
    common::run(trials)
}

fn present() -> impl Iterator<Item = (String, Device)> {
    testing::candidates().into_iter().filter_map(|(label, device)| Some((label, device.ok()?)))
}

/// A test that needs no device, and fails by a panic.
fn plain_trial(topic: &str, (name, test): (&str, fn())) -> Trial {
    Trial::test(format!("{topic}::{name}"), move || {
        test();
        Ok(())
    })
}

/// How many times its routine share of seeds a test takes.
fn soak_rounds() -> u64 {
    let parse = |text: String| text.parse().expect("ISOKERN_TEST_SOAK is a number of rounds");
    std::env::var("ISOKERN_TEST_SOAK").map_or(1, parse)
}

/// Between them, these run each kernel of the arrays' library.
const ARRAY_SAMPLE: &[&str] = &[
    "expressions::operators",
    "expressions::structs",
    "views::indices",
    "views::an_overlapping",
    "reductions::each_axis",
    "reductions::float_sums",
    "products::matrices",
    "scans::no_group_waits",
    "scans::sums_run_along",
    "sorts::digits",
    "sorts::merging",
    "searches::bounds",
    "searches::bins",
    "mistakes::a_bad_index",
    "fft::awkward",
    "fft::an_impulse",
    "fft::kernels_in_registers_take_rows",
    "sparse::each_format",
    "stencils::a_function",
];

/// The same for fields, which the tests of the C API also run on each device.
const FIELD_SAMPLE: &[&str] = &[
    "activity::racing_items",
    "activity::rounds_of_activation",
    "lists::each_append",
    "mistakes::an_exhausted_pool",
    "seeded::one_layout",
];

/// Each takes such a driver ten seconds, and has neighbours that use the same operations.
const SLOW: &[&str] = &[
    "sizes::ids_go_past_32_bits",
    "floats::every_tie_between_halves_rounds_once_and_to_even",
    "sub_group_order::sums_of_every_kind_of_number_follow_it",
];

/// Arrays and fields make hundreds of kernels, and a driver that runs on the processor takes about a
/// second to compile each. So those drivers, and the lesser levels of `cpu`, routinely get a sample.
fn is_left_to_a_soak(case: &isokern_conformance::Case, device: &Device) -> bool {
    let gets_all = match device.backend() {
        Backend::Check => true,
        Backend::Cpu => is_the_best_level(device),
        _ => !device.is_software(),
    };
    !gets_all && !is_in_the_sample(case)
}

fn is_in_the_sample(case: &isokern_conformance::Case) -> bool {
    let is_left_out = |(topic, sample): (&str, &[&str])| {
        let name = case.name().strip_prefix(topic);
        name.is_some_and(|name| !sample.iter().any(|start| name.starts_with(start)))
    };
    !SLOW.contains(&case.name())
        && ![("arrays::", ARRAY_SAMPLE), ("fields::", FIELD_SAMPLE)].into_iter().any(is_left_out)
}

fn case_trials() -> impl Iterator<Item = Trial> {
    isokern_conformance::cases().flat_map(|case| {
        present().map(move |(label, device)| {
            let is_soak = case.is_soak_on(&device) || is_left_to_a_soak(case, &device);
            let run = move || match device.backend() {
                Backend::Check => clean::run(case),
                _ => case.run(&device),
            };
            common::trial(format!("{label}::{}", case.name()), run).with_ignored_flag(is_soak)
        })
    })
}

/// Where to record a case's kernels for a GPU. Arrays' kernels have a GPU's form on `check`.
fn recorder_for(case: &isokern_conformance::Case) -> isokern::Result<Device> {
    let check = Device::check(0);
    if case.name().starts_with("arrays::") && !case.is_soak_on(&check) {
        return Ok(check);
    }
    // That level's own trials compile the same kernels, and each device compiles for itself.
    let best = present().map(|(_, device)| device).find(is_the_best_level);
    best.map_or_else(|| Device::select("cpu"), Ok)
}

fn is_the_best_level(device: &Device) -> bool {
    device.backend() == Backend::Cpu
        && Device::select("cpu").is_ok_and(|best| best.target() == device.target())
}

const HAS_NATIVE_CODE: bool = cfg!(any(
    all(target_arch = "x86_64", unix),
    all(target_arch = "aarch64", target_os = "linux", target_env = "gnu")
));

fn device_trials() -> Vec<Trial> {
    let native = Trial::test("cpu::runs_native_code", || {
        let cpu = Device::select("cpu")?;
        assert!(cpu.is_native(), "{}", cpu.warning().unwrap_or_default());
        let levels = testing::devices().into_iter().filter(|level| level.backend() == Backend::Cpu);
        let native: Vec<bool> = levels.map(|level| level.is_native()).collect();
        assert!(!native.is_empty() && !native.contains(&false), "{native:?}");
        Ok(())
    });
    let mut trials = vec![native.with_ignored_flag(!HAS_NATIVE_CODE)];
    trials.extend(common::absent(&testing::candidates()));
    trials
}
