//! `spirv-val` takes what is emitted for devices unlike the one that the suite runs on.
//!
//! The validation layer has it check each module that does run.

use std::io::Write;
use std::process::{Command, Stdio};

use isokern_codegen::spirv::{self, FloatModes, Target};
use isokern_conformance::seeded::Sample;
use isokern_conformance::{Verdict, cannot_run};
use isokern_ir::Specialization;
use isokern_ir::lower::Support;
use isokern_ir::lower::portable::{Features, FloatFeatures, lower};
use isokern_ir::passes::{Prepared, Tuning, prepare};
use libtest_mimic::Trial;

use crate::common;

type Result = std::result::Result<(), String>;

/// The cases whose kernels differ most from one device to the next.
const TOPICS: [&str; 7] = [
    "atomics",
    "memory_order",
    "shared_memory",
    "sub_group",
    "arrays::reductions::an_operator",
    "arrays::scans::sums_at",
    "arrays::sorts::floats",
];

const FUSED: FloatFeatures = FloatFeatures {
    fused: true,
    exact_rounding: true,
    atomic_add: Support::Exact,
    ..FloatFeatures::LEAST
};
const ALL_MODES: FloatModes =
    FloatModes { keep_specials: true, keep_subnormals: true, round_to_even: true };

/// As on a desktop's GPU.
const MOST: Features = Features {
    narrow_memory: true,
    wide_atomics: true,
    sub_groups: true,
    multiply_in_halves: true,
    hide_patterns: true,
    single: FloatFeatures { atomic_add: Support::FlushesSubnormals, ..FUSED },
    double: Some(FUSED),
};

pub fn trials() -> Vec<Trial> {
    type Test = fn() -> Result;
    let tests: [(&str, Test); _] = [
        ("the_cases_are_valid_for_a_gpu", the_cases_are_valid_for_a_gpu),
        ("generated_kernels_are_valid", generated_kernels_are_valid),
        ("an_invalid_module_is_noticed", an_invalid_module_is_noticed),
    ];
    let trial = |(name, test)| common::trial(format!("spirv::{name}"), move || Verdict::of(test));
    tests.map(trial).into()
}

fn the_cases_are_valid_for_a_gpu() -> Result {
    let is_wanted = |name: &str| TOPICS.iter().any(|topic| name.starts_with(topic));
    let mut with_sub_groups = 0;
    for case in isokern_conformance::cases().filter(|case| is_wanted(case.name())) {
        let device = crate::recorder_for(case).map_err(|error| error.to_string())?;
        let (verdict, kernels) = case.kernels(&device);
        if !matches!(verdict, Verdict::Passed | Verdict::NotRun(_)) {
            return Err(format!("{}: {verdict:?}", case.name()));
        }
        for it in kernels {
            let prepared = prepare(&it.module, it.kernel, &it.specialization, &Tuning::gpu());
            // Some wait around a sub-group operation in a group that has no whole sub-groups.
            let Some(module) = emit(&prepared, &MOST, 32) else { continue };
            validate(&module.words).map_err(|error| format!("{}: {error}", case.name()))?;
            with_sub_groups += usize::from(module.needs_sub_groups);
        }
    }
    assert!(with_sub_groups > 5, "only {with_sub_groups} kernels used the hardware's sub-groups");
    Ok(())
}

fn generated_kernels_are_valid() -> Result {
    for seed in 5000..5000 + 30 * crate::soak_rounds() {
        let sample = Sample::new(seed);
        let group_size = sample.geometry.group_size;
        let shape = Specialization { group_size, ragged: sample.geometry.ragged(), disjoint: true };
        let prepared = prepare(&sample.module, 0, &shape, &Tuning::gpu());
        let features = if seed % 2 == 0 { MOST } else { sample.features() };
        let module = emit(&prepared, &features, 2 + seed as usize % 16).ok_or("it was refused")?;
        validate(&module.words).map_err(|error| format!("seed {seed}: {error}"))?;
    }
    Ok(())
}

fn an_invalid_module_is_noticed() -> Result {
    let text = "kernel \"k\" @k (\"p\")\nfunc @k \"k\" (%p: ptr) {\nstore %p, 1i32\nreturn\n}";
    let shape = Specialization { group_size: [1; 3], ragged: [false; 3], disjoint: true };
    let prepared = prepare(&isokern_ir::parse(text).unwrap(), 0, &shape, &Tuning::gpu());
    let mut words = emit(&prepared, &Features::LEAST, 16).ok_or("it was refused")?.words;
    validate(&words)?;
    // The first instruction after the header declares a capability.
    words.drain(5..7);
    assert!(validate(&words).is_err_and(|error| error.contains("apabilit")));
    Ok(())
}

fn emit(prepared: &Prepared, features: &Features, push_words: usize) -> Option<spirv::Spirv> {
    let target = Target {
        push_words,
        single: ALL_MODES,
        double: ALL_MODES,
        hide_zeros: push_words.is_multiple_of(3),
        estimates_roots: push_words.is_multiple_of(2),
        vary_addresses: push_words.is_multiple_of(3),
    };
    Some(spirv::emit(&lower(prepared, features).ok()?, &target))
}

fn validate(words: &[u32]) -> Result {
    let mut command = Command::new("spirv-val");
    command.args(["--target-env", "vulkan1.2", "-"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut validator = command.spawn().unwrap_or_else(|_| {
        assert!(std::env::var_os("CI").is_none(), "CI must have spirv-val");
        cannot_run("spirv-val was not found; install spirv-tools")
    });
    let bytes: Vec<_> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
    let written = validator.stdin.take().expect("it is piped").write_all(&bytes);
    let output =
        written.and_then(|()| validator.wait_with_output()).map_err(|it| it.to_string())?;
    if output.status.success() {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}
