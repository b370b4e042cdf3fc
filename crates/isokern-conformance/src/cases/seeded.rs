//! Generated kernels, whose results must be the interpreter's.

use std::ops::Range;

use super::prelude::*;
use crate::seeded::{Abilities, Sample, Subject, Verdict};

fn agree(queue: &Queue, seeds: Range<u64>) -> Result<()> {
    let abilities = Abilities::of(queue.device());
    for seed in seeds {
        let verdict = Sample::within(seed, &abilities).compare(Subject::Device(queue));
        assert_eq!(verdict, Verdict::Same, "seed {seed}, which the `soak` example can shrink");
    }
    Ok(())
}

fn generated_kernels_match_the_interpreter(queue: &Queue) -> Result<()> {
    agree(queue, 0..24)
}

/// LLVM 22 makes a division of 128 bits out of one in this seed's kernel.
fn generated_kernels_may_need_a_wide_division(queue: &Queue) -> Result<()> {
    agree(queue, 359_166..359_167)
}

/// Without a warp sync, NVIDIA's assembler leaves a warp split after an unused vote in this one's
/// loop, which then never ends.
fn generated_kernels_may_ignore_a_shuffle_of_half_a_sub_group(queue: &Queue) -> Result<()> {
    agree(queue, 901_476..901_477)
}

cases![
    generated_kernels_match_the_interpreter,
    generated_kernels_may_ignore_a_shuffle_of_half_a_sub_group,
    generated_kernels_may_need_a_wide_division
];
