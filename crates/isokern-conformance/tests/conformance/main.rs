//! Runs the suite on `check`, on each level of `cpu` that the machine has, and on `cuda`.
//!
//! Tests are named `device::topic::case`. A device that the machine lacks is named with the reason,
//! and counts as one ignored test, or fails if it is listed in `ISOKERN_TEST_REQUIRES`.

mod lowering;
mod ptx;
mod seeded;

use std::process::ExitCode;

use isokern_runtime::{Backend, Device, testing};
use libtest_mimic::{Arguments, Trial};

fn main() -> ExitCode {
    let mut trials = device_trials();
    trials.extend(case_trials());
    trials.extend(seeded::trials());
    trials.extend(lowering::trials());
    trials.extend(ptx::trials());
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// One test for each device of the machine.
fn on_each_device(
    name: &str,
    test: impl Fn(&Device) -> Result<(), String> + Clone + Send + 'static,
) -> Vec<Trial> {
    let trial = |(label, device)| {
        let test = test.clone();
        Trial::test(format!("{label}::{name}"), move || Ok(test(&device)?))
    };
    present().map(trial).collect()
}

fn present() -> impl Iterator<Item = (String, Device)> {
    testing::candidates().into_iter().filter_map(|(label, device)| Some((label, device.ok()?)))
}

fn case_trials() -> impl Iterator<Item = Trial> {
    isokern_conformance::cases().flat_map(|case| {
        let trials = on_each_device(case.name(), |device| case.run(device)).into_iter();
        let soaks = present().map(|(_, device)| case.is_soak_on(&device));
        trials.zip(soaks).map(|(trial, is_soak)| trial.with_ignored_flag(is_soak))
    })
}

fn device_trials() -> Vec<Trial> {
    let native = Trial::test("cpu::runs_native_code", || {
        let cpu = Device::select("cpu")?;
        assert!(cpu.is_native(), "{}", cpu.warning().unwrap_or_default());
        let levels = testing::devices().into_iter().filter(|level| level.backend() == Backend::Cpu);
        let native: Vec<bool> = levels.map(|level| level.is_native()).collect();
        assert!(!native.is_empty() && !native.contains(&false), "{native:?}");
        Ok(())
    });
    let mut trials = vec![native.with_ignored_flag(!cfg!(all(target_arch = "x86_64", unix)))];
    let required = std::env::var("ISOKERN_TEST_REQUIRES").unwrap_or_default();
    let candidates = testing::candidates();
    for name in required.split(',').filter(|name| !name.is_empty()) {
        assert!(candidates.iter().any(|(label, _)| label == name), "no device is called {name:?}");
    }
    // This names the absent ones, whichever tests are chosen.
    testing::devices();
    for (label, device) in candidates {
        if let Err(reason) = device {
            let absent = Trial::test(format!("{label}::is_present"), || Err(reason.into()));
            trials.push(absent.with_ignored_flag(!required.split(',').any(|name| name == label)));
        }
    }
    trials
}
