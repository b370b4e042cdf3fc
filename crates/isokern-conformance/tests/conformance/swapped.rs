//! The arrays' cases, with the form of each kernel that is meant for the other kind of device.

use isokern::{Backend, Device};
use isokern_array::with_swapped_forms;
use isokern_conformance::Verdict;
use libtest_mimic::Trial;

/// The checker checks the kernels' form for a processor too, and `cpu` runs a GPU's on the long inputs.
/// On the other devices these are soaks, since their drivers take minutes to compile that.
pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for case in isokern_conformance::cases().filter(|case| case.name().starts_with("arrays::")) {
        let is_long = case.is_soak_on(&Device::check(0));
        for (label, device) in crate::present() {
            let is_check = device.backend() == Backend::Check;
            let is_routine = if is_check {
                !is_long
            } else {
                label == "cpu-avx2" && case.name().contains("a_million")
            };
            let run = move || {
                let device = if is_check { Device::check(0) } else { device.clone() };
                let verdict = Verdict::of(|| with_swapped_forms(|| case.run_here(&device)));
                if is_check { crate::clean::judge(case, &device, verdict) } else { verdict }
            };
            let name = format!("{label}::swapped::{}", case.name());
            trials.push(crate::common::trial(name, run).with_ignored_flag(!is_routine));
        }
    }
    trials
}
