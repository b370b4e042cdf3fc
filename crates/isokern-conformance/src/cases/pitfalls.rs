//! Plain kernels that a driver's compiler gets wrong or refuses, unless they are written with care.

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

fn a_changed_sign_stays_with_its_item_across_a_barrier(queue: &Queue) -> Result<()> {
    #[kernel]
    fn scale(values: &mut [[f32; 2]]) {
        // SAFETY: there is an element for each item. With a check, a GPU's code has another shape.
        let own = unsafe { values.get_unchecked_mut(global_id().x) };
        let (size, opposite) = (own[0].abs(), -own[1]);
        barrier();
        *own = [size * 3.0, opposite * 5.0];
    }
    let start = Vec::from_iter((0..64).map(|i| [i as f32 - 20.5, 7.5 - i as f32]));
    let mut values = queue.upload(&start)?;
    scale::launch(queue, Grid::groups(2, 32), &mut values)?;
    assert_same(&queue.download(&values)?, start.iter().map(|[a, b]| [a.abs() * 3.0, -b * 5.0]));
    Ok(())
}

fn a_slice_may_be_a_table_or_a_buffer(queue: &Queue) -> Result<()> {
    const TABLE: [u32; 4] = [10, 20, 30, 40];
    #[kernel]
    fn choose(out: &mut [u32], given: &[u32]) {
        let i = global_id().x;
        let from: &[u32] = if i.is_multiple_of(3) { &TABLE } else { given };
        out[i] = from[i % 4];
    }
    let mut out = queue.zeros(8)?;
    choose::launch(queue, Grid::items(8), &mut out, &queue.upload(&[1, 2, 3, 4])?)?;
    assert_same(&queue.download(&out)?, [10, 2, 3, 40, 1, 2, 30, 4]);
    Ok(())
}

cases![
    a_changed_sign_stays_with_its_item_across_a_barrier,
    a_slice_may_be_a_table_or_a_buffer,
    the_lowest_bit_may_be_a_factor_beside_a_wide_division,
    a_counter_may_pass_the_sign_bit_and_wrap
];
