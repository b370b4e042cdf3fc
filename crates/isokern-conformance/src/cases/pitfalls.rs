//! Plain kernels that a driver's compiler gets wrong unless they are disguised.

use super::prelude::*;

#[kernel]
fn alternate(out: &mut [u64], divisor: u64, stride: u64) {
    let i = global_id().x;
    out[i] = (i as u64 & 1) * stride + i as u64 % divisor;
}

fn the_lowest_bit_may_be_a_factor_beside_a_wide_division(queue: &Queue) -> Result<()> {
    let mut out = queue.zeros(4)?;
    alternate::launch(queue, Grid::items(4), &mut out, 1000, 24)?;
    assert_eq!(queue.download(&out)?, [0, 25, 2, 27]);
    Ok(())
}

#[kernel]
fn count_from(out: &mut [[u32; 3]], start: u32) {
    let i = global_id().x;
    let (end, mut sums) = (start.wrapping_add(i as u32), [1u32; 3]);
    let mut at = start;
    while at != end {
        sums[0] = sums[0].rotate_left(5) ^ at;
        at = at.wrapping_add(1);
    }
    for at in start..end {
        sums[1] = sums[1].rotate_left(5) ^ at;
    }
    for at in start..=end {
        sums[2] = sums[2].rotate_left(5) ^ at;
    }
    out[i] = sums;
}

fn a_counter_may_pass_the_sign_bit_and_wrap(queue: &Queue) -> Result<()> {
    let mut out = queue.zeros(12)?;
    let mix = |sum: u32, at| sum.rotate_left(5) ^ at;
    for start in [(1 << 31) - 2, (1 << 31) - 5, u32::MAX - 2] {
        count_from::launch(queue, Grid::items(12), &mut out, start)?;
        let expected = (0..12).map(|trips| {
            let (end, wrapping) =
                (start.wrapping_add(trips), (0..trips).map(|k| start.wrapping_add(k)));
            [wrapping.fold(1, mix), (start..end).fold(1, mix), (start..=end).fold(1, mix)]
        });
        assert_same(&queue.download(&out)?, expected);
    }
    Ok(())
}

cases![
    the_lowest_bit_may_be_a_factor_beside_a_wide_division,
    a_counter_may_pass_the_sign_bit_and_wrap
];
