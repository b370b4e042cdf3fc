//! Sub-groups: which items are in one, and what they exchange when some are missing.

use super::prelude::*;

/// The items of `item`'s sub-group, in a group of `size`.
fn neighbours(item: usize, size: usize) -> std::ops::Range<usize> {
    let first = item - item % 32;
    first..size.min(first + 32)
}

fn lanes(items: impl Iterator<Item = usize>) -> u32 {
    items.map(|item| 1 << (item % 32)).sum()
}

fn a_shuffle_down_by_16_leaves_the_upper_lanes_their_own(queue: &Queue) -> Result<()> {
    #[kernel]
    fn down(out: &mut [usize]) {
        out[global_id().x] = sub_group().shuffle_down(sub_group().lane(), 16);
    }
    let mut out = queue.zeros(128)?;
    down::launch(queue, Grid::groups(2, 64), &mut out)?;
    assert_same(&queue.download(&out)?, (0..8).flat_map(|_| 16..=31));
    Ok(())
}

fn a_sub_group_is_32_items_with_x_fastest_and_the_last_may_be_short(queue: &Queue) -> Result<()> {
    #[kernel]
    fn describe(out: &mut [[usize; 4]]) {
        let (items, i) = (sub_group(), local_index());
        out[i] = [items.id(), items.lane(), items.ballot(true) as usize, items.shuffle(i, 7)];
    }
    for shape in [[1, 1, 1], [33, 1, 1], [5, 3, 7], [8, 8, 1], [1, 40, 1], [1024, 1, 1]] {
        let size = shape.iter().product();
        let mut out = queue.zeros(size)?;
        describe::launch(queue, Grid::groups(1, shape), &mut out)?;
        let expected = (0..size).map(|i| {
            let eighth = neighbours(i, size).nth(7).unwrap_or(i);
            [i / 32, i % 32, lanes(neighbours(i, size)) as usize, eighth]
        });
        assert_same(&queue.download(&out)?, expected);
    }
    Ok(())
}

fn a_shuffle_from_a_lane_that_is_not_there_gives_the_own_value(queue: &Queue) -> Result<()> {
    #[kernel]
    fn shuffle(out: &mut [[usize; 4]], by: usize) {
        let (items, i) = (sub_group(), local_id().x);
        out[i] = [
            items.shuffle_up(i, by),
            items.shuffle_down(i, by),
            items.shuffle_xor(i, by),
            items.shuffle(i, by.wrapping_mul(i)),
        ];
    }
    for by in [0, 1, 5, 31, 32, 1 << 32, usize::MAX] {
        let mut out = queue.zeros(50)?;
        shuffle::launch(queue, Grid::groups(1, 50), &mut out, by)?;
        let expected = (0..50usize).map(|i| {
            let lane = i % 32;
            let sources = [
                lane.checked_sub(by),
                lane.checked_add(by),
                Some(lane ^ by),
                Some(by.wrapping_mul(i)),
            ];
            sources.map(|source| source.and_then(|lane| neighbours(i, 50).nth(lane)).unwrap_or(i))
        });
        assert_same(&queue.download(&out)?, expected);
    }
    Ok(())
}

fn items_that_returned_or_faulted_take_no_part(queue: &Queue) -> Result<()> {
    #[kernel]
    fn survivors(out: &mut [[u32; 4]]) {
        let (items, i) = (sub_group(), local_id().x as u32);
        if i % 3 == 0 {
            return;
        }
        assert!(i % 5 != 0);
        let all = items.all(i % 3 != 0 && i % 5 != 0) && !items.any(i % 3 == 0);
        out[i as usize] = [items.ballot(true), items.sum(i), items.shuffle_down(i, 1), all as u32];
    }
    let mut out = queue.zeros(70)?;
    survivors::launch(queue, Grid::groups(1, 70), &mut out)?;
    assert_eq!(out.clear_fault()?.and_then(|error| Some(error.fault()?.item())), Some([5, 0, 0]));
    let is_live = |i: &usize| !i.is_multiple_of(3) && !i.is_multiple_of(5);
    let expected = (0..70).map(|i| {
        let live = || neighbours(i, 70).filter(is_live);
        let next = live().find(|&other| other == i + 1).unwrap_or(i);
        if is_live(&i) {
            [lanes(live()), live().sum::<usize>() as u32, next as u32, 1]
        } else {
            [0; 4]
        }
    });
    assert_same(&queue.download(&out)?, expected);
    Ok(())
}

fn shuffles_in_a_row_skip_the_items_that_returned(queue: &Queue) -> Result<()> {
    #[kernel]
    fn mix(out: &mut [u32], absent: usize) {
        let (items, i) = (sub_group(), local_index());
        if i != absent {
            let first = items.shuffle_xor(i as u32, 1) + 100 * i as u32;
            let second = items.shuffle_xor(first, 16) ^ first << 1;
            out[i] = items.shuffle_down(second, 3);
        }
    }
    for (group, absent) in [([96, 1], 37), ([70, 1], 99), ([12, 8], 5), ([32, 3], 64)] {
        let size = group[0] * group[1];
        let mut out = queue.zeros(size)?;
        mix::launch(queue, Grid::groups([1, 1], group), &mut out, absent)?;
        let source = |i: usize, other: usize| {
            if other != absent && neighbours(i, size).contains(&other) { other } else { i }
        };
        let first = |i| (source(i, i ^ 1) + 100 * i) as u32;
        let second = |i| first(source(i, i ^ 16)) ^ first(i) << 1;
        let expected = (0..size).map(|i| if i == absent { 0 } else { second(source(i, i + 3)) });
        assert_same(&queue.download(&out)?, expected);
    }
    Ok(())
}

fn each_side_of_a_branch_works_among_itself(queue: &Queue) -> Result<()> {
    #[kernel]
    fn split(out: &mut [[usize; 2]]) {
        let i = local_id().x;
        let is_third = i.is_multiple_of(3);
        let side = sub_group().partition(is_third);
        let own = if is_third { side.max(i) } else { side.exclusive_sum(i) };
        out[i] = [own, sub_group().sum(own)];
    }
    let mut out = queue.zeros(90)?;
    split::launch(queue, Grid::groups(1, 90), &mut out)?;
    let own = |i: usize| match i % 3 {
        0 => neighbours(i, 90).filter(|other| other % 3 == 0).fold(0, usize::max),
        _ => neighbours(i, 90).filter(|&other| other % 3 != 0 && other < i).sum(),
    };
    assert_same(
        &queue.download(&out)?,
        (0..90).map(|i| [own(i), neighbours(i, 90).map(own).sum()]),
    );
    Ok(())
}

fn sub_groups_loop_on_a_vote_for_different_times_before_a_barrier(queue: &Queue) -> Result<()> {
    #[kernel(group = 96)]
    fn drain(out: &mut [usize]) {
        let mut rounds = shared::<usize, 96>();
        let i = local_id().x;
        let mut left = i * i % 61 / (1 + i / 32);
        rounds[i] = 0;
        while sub_group().any(left > 0) {
            left = left.saturating_sub(1);
            rounds[i] += 1;
        }
        barrier();
        out[i] = rounds[95 - i];
    }
    let mut out = queue.zeros(96)?;
    drain::launch(queue, Grid::covering(96), &mut out)?;
    let rounds = |i| neighbours(i, 96).map(|i| i * i % 61 / (1 + i / 32)).fold(0, usize::max);
    assert_same(&queue.download(&out)?, (0..96).rev().map(rounds));
    Ok(())
}

fn a_sub_group_barrier_orders_shared_memory(queue: &Queue) -> Result<()> {
    #[kernel(group = 64)]
    fn rotate(out: &mut [usize], rounds: usize) {
        let mut slots = shared::<usize, 64>();
        let (items, i) = (sub_group(), local_id().x);
        let mut held = i;
        for _ in 0..rounds + items.id() {
            slots[i] = held;
            items.barrier();
            held = slots[i / 32 * 32 + (i + 9) % 32];
            items.barrier();
        }
        out[i] = held;
    }
    let mut out = queue.zeros(64)?;
    rotate::launch(queue, Grid::covering(64), &mut out, 3)?;
    assert_same(&queue.download(&out)?, (0..64).map(|i| i / 32 * 32 + (i + 9 * (3 + i / 32)) % 32));
    Ok(())
}

fn one_item_takes_a_lock_for_its_whole_sub_group(queue: &Queue) -> Result<()> {
    #[kernel(needs_progress)]
    fn keep_odd(flag: &[Atomic<u32>], count: &mut [u32], kept: &mut [u32]) {
        let (items, i) = (sub_group(), global_id().x as u32);
        let (place, total) = (items.exclusive_sum(i % 2), items.sum(i % 2));
        let mut start = 0;
        if items.lane() == 0 {
            super::progress::lock(&flag[0], Scope::Device);
            start = count[0];
            count[0] += total;
            super::progress::unlock(&flag[0], Scope::Device);
        }
        let start = items.broadcast_first(start);
        if i % 2 == 1 {
            kept[(start + place) as usize] = i;
        }
    }
    let (mut flag, mut count, mut kept) = (queue.zeros(1)?, queue.zeros(1)?, queue.zeros(250)?);
    keep_odd::launch(queue, Grid::groups(5, 100), &mut flag, &mut count, &mut kept)?;
    let mut kept = queue.download(&kept)?;
    kept.sort();
    assert_same(&kept, (1..500).step_by(2));
    Ok(())
}

cases![
    a_shuffle_down_by_16_leaves_the_upper_lanes_their_own,
    a_sub_group_is_32_items_with_x_fastest_and_the_last_may_be_short,
    a_shuffle_from_a_lane_that_is_not_there_gives_the_own_value,
    items_that_returned_or_faulted_take_no_part,
    shuffles_in_a_row_skip_the_items_that_returned,
    each_side_of_a_branch_works_among_itself,
    sub_groups_loop_on_a_vote_for_different_times_before_a_barrier,
    a_sub_group_barrier_orders_shared_memory,
    one_item_takes_a_lock_for_its_whole_sub_group,
];
