//! Reductions and scans follow one tree, whichever lanes take part.

use super::prelude::*;
use crate::agree::scramble;

/// Two whole sub-groups and a short one.
const GROUP: usize = 77;

/// Neither associative nor commutative, so any other tree gives another result.
#[func]
fn mix(left: u32, right: u32) -> u32 {
    left.wrapping_mul(0x9e37_79b9).rotate_left(7) ^ right.wrapping_mul(0x85eb_ca6b)
}

fn tree<T: Copy>(lanes: &[Option<T>], combine: fn(T, T) -> T) -> Option<T> {
    if let [only] = lanes {
        return *only;
    }
    let (lower, upper) = lanes.split_at(lanes.len() / 2);
    match (tree(lower, combine), tree(upper, combine)) {
        (Some(lower), Some(upper)) => Some(combine(lower, upper)),
        (lower, upper) => lower.or(upper),
    }
}

/// The tree over the items of `item`'s sub-group that are members.
fn over<T: Copy>(
    values: &[T],
    item: usize,
    is_member: impl Fn(usize) -> bool,
    combine: fn(T, T) -> T,
) -> Option<T> {
    let (first, end) = (item - item % GROUP % 32, item - item % GROUP + GROUP);
    let lanes = (first..first + 32).map(|i| (i < end && is_member(i)).then(|| values[i]));
    tree(&lanes.collect::<Vec<_>>(), combine)
}

/// An item of side 0 returns at once. Those of sides 1 and 2 work apart.
#[kernel]
fn combine_sides(values: &[u32], sides: &[u32], results: &mut [[u32; 4]]) {
    let i = global_id().x;
    if sides[i] == 0 {
        return;
    }
    let (members, value) = (sub_group().partition(sides[i] == 1), values[i]);
    let combine = |lower: u32, upper: u32| mix(lower, upper);
    results[i] = [
        members.reduce(value, combine),
        members.inclusive_scan(value, combine),
        members.exclusive_scan(value, 7, combine),
        members.broadcast_first(value),
    ];
}

fn any_members_combine_in_one_order(queue: &Queue) -> Result<()> {
    let patterns: [fn(usize) -> bool; 3] =
        [|_| true, |i| scramble(i) & 1 == 0, |i| scramble(i) & 7 == 0];
    let mut sides = Vec::new();
    for (stays, is_first) in patterns.iter().flat_map(|a| patterns.iter().map(move |b| (a, b))) {
        let side = |i| if stays(i) { 2 - u32::from(is_first(i + 9999)) } else { 0 };
        sides.extend((sides.len()..sides.len() + GROUP).map(side));
    }
    let values: Vec<u32> = (0..sides.len()).map(|i| scramble(i) as u32).collect();
    let mut results = queue.zeros(sides.len())?;
    let (on_device, grid) = (queue.upload(&values)?, Grid::groups(sides.len() / GROUP, GROUP));
    combine_sides::launch(queue, grid, &on_device, &queue.upload(&sides)?, &mut results)?;
    let expected = |i: usize| {
        let before = |end, combine| over(&values, i, |j| sides[j] == sides[i] && j < end, combine);
        let trees = [usize::MAX, i + 1, i].map(|end| before(end, mix as fn(_, _) -> _));
        let all = [trees[0], trees[1], trees[2], before(usize::MAX, |first, _| first)];
        all.map(|result| if sides[i] == 0 { 0 } else { result.unwrap_or(7) })
    };
    assert_same(&queue.download(&results)?, (0..sides.len()).map(expected));
    Ok(())
}

#[kernel]
fn totals<T: Number>(values: &[T], width: usize, results: &mut [[T; 5]]) {
    let i = global_id().x;
    let (tile, value) = (sub_group().tile(width), values[i]);
    let (inclusive, exclusive) = (tile.inclusive_sum(value), tile.exclusive_sum(value));
    results[i] = [tile.sum(value), tile.min(value), tile.max(value), inclusive, exclusive];
}

fn check_totals<T: Number>(queue: &Queue, value: fn(u64) -> T, add: fn(T, T) -> T) -> Result<()> {
    let values: Vec<T> = (0..GROUP).map(scramble).map(value).collect();
    let (on_device, mut results) = (queue.upload(&values)?, queue.zeros(GROUP)?);
    for width in [1, 8, 32] {
        totals::launch::<T>(queue, Grid::groups(1, GROUP), &on_device, width, &mut results)?;
        let expected = |i: usize| {
            let before = |end, combine: fn(T, T) -> T| {
                over(&values, i, |j| j / width == i / width && j < end, combine).unwrap_or(T::ZERO)
            };
            let least = before(GROUP, |a, b| if a < b { a } else { b });
            let greatest = before(GROUP, |a, b| if a > b { a } else { b });
            [before(GROUP, add), least, greatest, before(i + 1, add), before(i, add)]
        };
        assert_same(&queue.download(&results)?, (0..GROUP).map(expected));
    }
    Ok(())
}

fn sums_of_every_kind_of_number_follow_it(queue: &Queue) -> Result<()> {
    check_totals(queue, |bits| bits as i8, i8::wrapping_add)?;
    check_totals(queue, |bits| bits, u64::wrapping_add)?;
    check_totals(queue, |bits| f16::from_f32(f32::from(bits as i16) / 300.0), |a, b| a + b)?;
    check_totals(queue, |bits| bits as i32 as f32 / 3.0, |a, b| a + b)
}

#[kernel]
fn exchange(far: usize, results: &mut [[u64; 7]]) {
    let (all, i) = (sub_group(), global_id().x);
    let own = i as u64;
    let (flag, vector) = all.shuffle_xor((i == 1, vec2(own << 40, own)), 1);
    results[i] = [
        flag as u64,
        vector.sum(),
        all.shuffle(own, far),
        all.shuffle_up(own, far),
        all.shuffle_down(own, far),
        all.shuffle_xor(own, far),
        (all.id() * SubGroup::SIZE + all.lane()) as u64,
    ];
}

fn shuffles_move_whole_values_and_never_wrap(queue: &Queue) -> Result<()> {
    let mut results = queue.zeros(64)?;
    for far in [32, 33, (1 << 32) + 1, usize::MAX] {
        exchange::launch(queue, Grid::groups(1, 64), far, &mut results)?;
        let expected = |i: u64| [u64::from(i == 0), ((i ^ 1) << 40) + (i ^ 1), i, i, i, i, i];
        assert_same(&queue.download(&results)?, (0..64).map(expected));
    }
    Ok(())
}

#[kernel]
fn subset(mask: u32, width: usize, results: &mut [u32]) {
    results[0] = sub_group().with_members(mask).tile(width).ballot(true);
}

fn a_bad_mask_or_width_faults(queue: &Queue) -> Result<()> {
    for (mask, width, message) in [
        (0xe, 4, "lane 0 is not in its own mask 0xe"),
        (0xf, 3, "a tile's width is 1, 2, 4, 8, 16 or 32, not 3"),
        (0xf, 64, "not 64"),
    ] {
        let mut results = queue.zeros(1)?;
        subset::launch(queue, Grid::groups(1, 1), mask, width, &mut results)?;
        let fault = fault_of(queue.download(&results));
        assert!(fault.message().contains(message) && fault.file() == file!(), "{fault}");
    }
    Ok(())
}

#[kernel]
fn keep_positive(values: &[f32], kept: &mut [f32], count: &[Atomic<u32>]) {
    let i = global_id().x;
    if i >= values.len() || values[i] <= 0.0 {
        return;
    }
    let members = sub_group();
    let (rank, total) = (members.exclusive_sum(1u32), members.sum(1u32));
    let mut first = 0;
    if rank == 0 {
        first = count[0].fetch_add(total, Ordering::Relaxed, Scope::Device);
    }
    kept[(members.broadcast_first(first) + rank) as usize] = values[i];
}

fn the_items_that_remain_share_one_atomic(queue: &Queue) -> Result<()> {
    let values: Vec<_> = (0..200).map(|i| f32::from(scramble(i) as i16)).collect();
    let (mut kept, mut count) = (queue.zeros(values.len())?, queue.zeros(1)?);
    let grid = Grid::groups(3, GROUP);
    keep_positive::launch(queue, grid, &queue.upload(&values)?, &mut kept, &mut count)?;
    let mut found = queue.download(&kept)?;
    found.truncate(queue.download(&count)?[0] as usize);
    let mut expected: Vec<_> = values.into_iter().filter(|&value| value > 0.0).collect();
    found.sort_by(f32::total_cmp);
    expected.sort_by(f32::total_cmp);
    assert_same(&found, expected);
    Ok(())
}

cases![
    the_items_that_remain_share_one_atomic,
    any_members_combine_in_one_order,
    sums_of_every_kind_of_number_follow_it,
    shuffles_move_whole_values_and_never_wrap,
    a_bad_mask_or_width_faults,
];
