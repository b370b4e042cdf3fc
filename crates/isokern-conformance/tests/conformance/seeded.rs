//! Generated kernels against the optimiser, and tests of the generator itself.

use std::collections::BTreeSet;

use isokern_conformance::seeded::{Abilities, Sample, Subject, Verdict, shrink};
use isokern_ir::passes::Tuning;
use isokern_ir::{Binary, Op};
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let trial = |name: &str, test: fn()| crate::plain_trial("seeded", (name, test));
    vec![
        trial("inlining_keeps_the_meaning", || agrees(Tuning::unoptimized(), 1000)),
        trial("optimising_for_cpus_keeps_the_meaning", || agrees(Tuning::cpu(), 2000)),
        trial("optimising_for_gpus_keeps_the_meaning", || agrees(Tuning::gpu(), 3000)),
        trial("every_operation_is_generated", every_operation_is_generated),
        trial("a_failure_shrinks_to_a_few_instructions", a_failure_shrinks_to_a_few_instructions),
    ]
}

fn agrees(tuning: Tuning, first: u64) {
    for seed in first..first + 100 {
        let verdict = Sample::new(seed).compare(Subject::Prepared(tuning));
        assert_eq!(verdict, Verdict::Same, "seed {seed}, which the `soak` example can shrink");
    }
}

fn operations(sample: &Sample) -> Vec<Op> {
    let mut ops = Vec::new();
    for function in &sample.module.functions {
        function.body.walk(&mut |inst| ops.push(inst.op));
    }
    ops
}

fn every_operation_is_generated() {
    let mut names = BTreeSet::new();
    for op in (0..1500).flat_map(|seed| operations(&Sample::new(seed))) {
        let text = op.to_string();
        let words = if matches!(op, Op::Atomic(_)) { 2 } else { 1 };
        if !matches!(op, Op::Const(_)) {
            names.insert(text.split([' ', '.']).take(words).collect::<Vec<_>>().join(" "));
        }
    }
    // All but `faulted`, which only passes insert.
    let (builtins, unary, binary, compare, casts, atomics, others) = (7, 12, 26, 10, 13, 15, 23);
    let all = builtins + unary + binary + compare + casts + atomics + others;
    assert_eq!(names.len(), all, "{names:?}");
}

fn a_failure_shrinks_to_a_few_instructions() {
    let fails = |sample: &Sample| {
        let ops = operations(sample);
        ops.contains(&Op::Binary(Binary::UMulHigh)) && ops.contains(&Op::Barrier)
    };
    let is_large = |sample: &Sample| sample.instruction_count() > 500 && fails(sample);
    let seed = (0..).find(|&seed| is_large(&Sample::new(seed))).unwrap();
    let small = shrink(seed, &Abilities::ALL, fails);
    assert!(fails(&small) && small.instruction_count() < 40, "{small}");
    assert_eq!(small.compare(Subject::Prepared(Tuning::unoptimized())), Verdict::Same);
}
