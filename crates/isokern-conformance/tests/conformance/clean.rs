//! On `check`, a case must leave no finding but those that it plants: no warning, and no leak.

use isokern::check::Code::{self, Fault, Misaligned, OutOfBounds, UseAfterFree};
use isokern_conformance::{Case, Verdict};
use isokern_runtime::Device;

/// The cases whose names begin so make these mistakes on purpose.
const PLANTED: &[(&str, &[Code])] = &[
    ("algebra::a_component_out_of_range_faults", &[OutOfBounds]),
    ("arrays::mistakes::a_bad_index", &[OutOfBounds]),
    ("arrays::mistakes::a_fault_passes", &[Fault]),
    ("arrays::mistakes::a_new_array_lacks", &[Fault]),
    ("faults::", &[Fault, OutOfBounds]),
    ("fields::activity::a_pool_grows_though", &[Fault]),
    ("fields::lists::a_full_list", &[Fault]),
    ("fields::lists::a_list_that_ran_out", &[Fault]),
    ("fields::lists::choosing", &[Fault]),
    ("fields::mistakes::a_cell_outside", &[OutOfBounds]),
    ("fields::mistakes::an_exhausted_pool", &[Fault]),
    ("floats::halves_compare_and_show", &[Fault]),
    ("globals::a_fault_mark", &[OutOfBounds]),
    ("graphs::a_fault_belongs", &[OutOfBounds]),
    ("graphs::the_event_has_a_fault", &[OutOfBounds]),
    ("images::integers_are_sampled", &[Fault, OutOfBounds]),
    ("int_methods::what_always_panics", &[Fault]),
    ("lanes::effects_before_a_fault", &[OutOfBounds]),
    ("language::arguments::a_view_checks", &[OutOfBounds]),
    ("language::refusals::an_enum_that_is_no_variant", &[Fault]),
    ("language::refusals::an_impossible_order", &[Fault]),
    ("language::text::failures_say", &[Fault, OutOfBounds]),
    ("memory::marks::", &[OutOfBounds]),
    ("memory::raw::a_bad_pointer_or_range", &[Misaligned, OutOfBounds, UseAfterFree]),
    ("memory::raw::a_freed_pointer", &[UseAfterFree]),
    ("memory_order::a_buffer_with_one_counter", &[OutOfBounds]),
    ("modules::kernels_share", &[OutOfBounds]),
    ("pointers::a_pointer_outside", &[UseAfterFree]),
    ("pointers::bundles_hold_pointers", &[OutOfBounds]),
    ("printing::an_item_prints_up_to_its_fault", &[Fault]),
    ("queues::a_mark_passes", &[OutOfBounds]),
    ("queues::polling_an_event", &[OutOfBounds]),
    ("seeded::generated_kernels", &[Fault, OutOfBounds]),
    ("sub_group_order::a_bad_mask", &[Fault]),
    ("sub_groups::items_that_returned_or_faulted", &[Fault]),
];

pub fn is_planted(case: &Case, code: Code) -> bool {
    PLANTED.iter().any(|(name, codes)| case.name().starts_with(name) && codes.contains(&code))
}

/// Runs a case on a device of its own, whose findings are then all the case's.
pub fn run(case: &'static Case) -> Verdict {
    let device = Device::check(0);
    judge(case, &device, case.run(&device))
}

/// Fails a case that passed on this device, if it left findings there.
pub fn judge(case: &Case, device: &Device, verdict: Verdict) -> Verdict {
    match verdict {
        Verdict::Passed => Verdict::of(|| {
            let mut report = device.report().map_err(|error| error.to_string())?;
            report.findings.retain(|finding| !is_planted(case, finding.code));
            if report.findings.is_empty() { Ok(()) } else { Err(report.to_string()) }
        }),
        other => other,
    }
}
