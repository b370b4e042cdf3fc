//! What the two test programs share: reporting verdicts, and devices that the machine lacks.

use std::io::Write;
use std::process::ExitCode;

use isokern_conformance::Verdict;
use isokern_runtime::{Device, testing};
use libtest_mimic::{Arguments, Completion, Trial};

/// Keeps the tests out of the user's disk cache, unless they are given a folder.
///
/// # Safety
///
/// The process has no other thread.
pub unsafe fn leave_the_cache_alone() {
    if std::env::var_os("ISOKERN_CACHE").is_none() {
        // SAFETY: the caller's promise.
        unsafe { std::env::set_var("ISOKERN_CACHE", "off") };
    }
}

/// Names the layers that a Vulkan loader is to use, if they are installed.
pub const VULKAN_LAYERS: &str = "VK_INSTANCE_LAYERS";

/// Has Vulkan's validation layer watch this process, unless the caller has chosen the layers.
/// [`run`] then fails if it complains.
///
/// # Safety
///
/// The process has no other thread.
pub unsafe fn validate_vulkan() {
    if std::env::var_os(VULKAN_LAYERS).is_none() {
        let synchronization = "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT";
        // SAFETY: the caller's promise.
        unsafe {
            std::env::set_var(VULKAN_LAYERS, "VK_LAYER_KHRONOS_validation");
            std::env::set_var("VK_LAYER_ENABLES", synchronization);
        }
    }
}

/// Runs the tests that the command line chooses. Its filter may be several, with commas between.
///
/// A device that is required and absent then fails whichever tests are chosen.
pub fn run(mut trials: Vec<Trial>) -> ExitCode {
    let mut arguments = Arguments::from_args();
    if let Some(filters) = arguments.filter.take_if(|filter| filter.contains(',')) {
        let matches = |trial: &Trial, filter| trial.name().contains(filter);
        for filter in filters.split(',') {
            assert!(
                trials.iter().any(|trial| matches(trial, filter)),
                "no test matches {filter:?}"
            );
        }
        let filters = || filters.split(',').chain(["::is_present"]);
        trials.retain(|trial| filters().any(|filter| matches(trial, filter)));
    }
    let conclusion = libtest_mimic::run(&arguments, trials);
    if let count @ 1.. = testing::vulkan_complaints() {
        eprintln!(
            "error: Vulkan's validation layer complained {count} times; see the warnings above"
        );
        return ExitCode::FAILURE;
    }
    conclusion.exit_code()
}

/// A test that counts as ignored if it finds that it cannot run here.
pub fn trial(name: String, test: impl FnOnce() -> Verdict + Send + 'static) -> Trial {
    Trial::ignorable_test(name.clone(), move || match test() {
        Verdict::Passed => Ok(Completion::Completed),
        Verdict::NotRun(reason) => {
            _ = writeln!(std::io::stderr(), "{name} was not run: {reason}");
            Ok(Completion::ignored_with(reason))
        }
        Verdict::Failed(reason) => Err(reason.into()),
        Verdict::Hung(limit) => Err(format!("it did not finish in {limit:?}").into()),
    })
}

/// Names each device that is absent, and gives a test for it: one that fails if the device is
/// listed in `ISOKERN_TEST_REQUIRES`, and is ignored otherwise.
pub fn absent(candidates: &[(String, Result<Device, String>)]) -> Vec<Trial> {
    let required = std::env::var("ISOKERN_TEST_REQUIRES").unwrap_or_default();
    let required: Vec<_> = required.split(',').filter(|name| !name.is_empty()).collect();
    for name in &required {
        let is_known = || testing::candidates().iter().any(|(label, _)| label == name);
        assert!(*name == "cpu" || is_known(), "no device is called {name:?}");
    }
    let trial = |(label, device): &(String, Result<Device, String>)| {
        let reason = device.clone().err()?;
        _ = writeln!(std::io::stderr(), "not tested on {label}: {reason}");
        let is_required = required.contains(&label.as_str());
        // A soak runs the ignored tests too, and must be able to pass without a GPU.
        let absent = Trial::ignorable_test(format!("{label}::is_present"), move || {
            if is_required { Err(reason.into()) } else { Ok(Completion::ignored()) }
        });
        Some(absent.with_ignored_flag(!is_required))
    };
    candidates.iter().filter_map(trial).collect()
}
