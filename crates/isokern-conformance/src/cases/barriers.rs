//! Barriers in branches, loops and calls, and with items that have left.

use super::prelude::*;

/// Groups that are smaller than a vector, a little more than some, and the largest.
const GROUP_SIZES: [usize; 5] = [1, 5, 33, 200, 1024];

fn conditional_barriers_in_nested_loops(queue: &Queue) -> Result<()> {
    #[kernel]
    fn count(counts: &mut [u32], rounds: u32, first: bool, second: bool) {
        for _ in 0..rounds {
            for _ in 0..rounds {
                if first {
                    barrier();
                }
                if second {
                    barrier();
                }
                counts[global_id().x] += 1;
            }
        }
    }
    for (first, second) in [(true, true), (true, false), (false, true), (false, false)] {
        let mut counts = queue.zeros(3 * 20)?;
        count::launch(queue, Grid::groups(3, 20), &mut counts, 2, first, second)?;
        assert_same(&queue.download(&counts)?, [4; 60]);
    }
    Ok(())
}

fn whole_groups_return_before_a_barrier(queue: &Queue) -> Result<()> {
    #[kernel]
    fn count(total: &[Atomic<u32>]) {
        if group_id().x >= 10 {
            return;
        }
        barrier();
        total[0].fetch_add(1, Ordering::Relaxed, Scope::Device);
    }
    let mut total = queue.zeros(1)?;
    count::launch(queue, Grid::groups(256, 4), &mut total)?;
    assert_eq!(queue.download(&total)?, [40]);
    Ok(())
}

fn a_barrier_does_not_wait_for_items_that_returned(queue: &Queue) -> Result<()> {
    /// Item `i` stays for `i % 7` rounds, and counts who else is still there in each.
    #[kernel]
    fn company(seen: &mut [u32], present: &[Atomic<u32>]) {
        let i = local_id().x;
        for (round, count) in present.iter().enumerate() {
            if round == i % 7 {
                return;
            }
            count.fetch_add(1, Ordering::Relaxed, Scope::Group);
            barrier();
            seen[i] += count.load(Ordering::Relaxed, Scope::Group);
        }
    }
    for size in GROUP_SIZES {
        let (mut seen, mut present) = (queue.zeros(size)?, queue.zeros(7)?);
        company::launch(queue, Grid::groups(1, size), &mut seen, &mut present)?;
        let present_in = |round| (0..size).filter(|i| i % 7 > round).count() as u32;
        assert_same(&queue.download(&seen)?, (0..size).map(|i| (0..i % 7).map(present_in).sum()));
    }
    Ok(())
}

fn an_assertion_that_holds_comes_before_a_barrier(queue: &Queue) -> Result<()> {
    #[kernel]
    fn sum(total: &[Atomic<u32>], items: usize) {
        assert!(global_id().x < items);
        barrier();
        total[0].fetch_add(global_id().x as u32 % 36, Ordering::Relaxed, Scope::Device);
    }
    for grid in [Grid::groups(1, 72), Grid::groups(2, 36)] {
        let mut total = queue.zeros(1)?;
        sum::launch(queue, grid, &mut total, 72)?;
        assert_eq!(queue.download(&total)?, [1260]);
    }
    Ok(())
}

fn a_barrier_orders_global_memory(queue: &Queue) -> Result<()> {
    #[kernel]
    fn mirror(slots: &mut [usize], seen: &mut [usize]) {
        let t = local_id().x;
        slots[t] = t + 1;
        barrier();
        seen[t] = slots[255 - t];
    }
    let (mut slots, mut seen) = (queue.zeros(256)?, queue.zeros(256)?);
    mirror::launch(queue, Grid::groups(1, 256), &mut slots, &mut seen)?;
    assert_same(&queue.download(&seen)?, (0..256).map(|t| 256 - t));
    Ok(())
}

fn a_value_read_before_a_barrier_is_not_read_again_after_it(queue: &Queue) -> Result<()> {
    #[kernel]
    fn rotate(values: &mut [u32]) {
        let (i, size) = (local_id().x, group_size().x);
        let (next, first) = (values[(i + 1) % size], values[0]);
        barrier();
        values[i] = next + 10_000 * first;
    }
    for size in GROUP_SIZES {
        let mut values = queue.upload(&Vec::from_iter(1..=size as u32))?;
        rotate::launch(queue, Grid::groups(1, size), &mut values)?;
        let expected = (0..size).map(|i| ((i + 1) % size) as u32 + 10_001);
        assert_same(&queue.download(&values)?, expected);
    }
    Ok(())
}

fn each_group_goes_round_a_loop_of_barriers_its_own_number_of_times(queue: &Queue) -> Result<()> {
    /// The count comes from shared memory, so no analysis can tell that a group's items agree.
    #[kernel]
    fn pass_round(out: &mut [usize]) {
        let mut ring = shared::<usize, 1024>();
        let mut rounds = shared::<usize, 1024>();
        let (i, size) = (local_id().x, group_size().x);
        rounds[i] = group_id().x * 3;
        let (mut held, mut round) = (i, 0);
        loop {
            ring[i] = held;
            barrier();
            round += 1;
            if round > rounds[size - 1 - i] {
                break;
            }
            held = ring[(i + 1) % size];
            barrier();
            if round % 2 == 0 {
                continue;
            }
            held += 1000;
        }
        out[global_id().x] = held;
    }
    for size in GROUP_SIZES {
        let mut out = queue.zeros(4 * size)?;
        pass_round::launch(queue, Grid::groups(4, size), &mut out)?;
        let held = |rounds: usize, i| (i + rounds) % size + 1000 * rounds.div_ceil(2);
        let expected = (0..4 * size).map(|id| held(id / size * 3, id % size));
        assert_same(&queue.download(&out)?, expected);
    }
    Ok(())
}

fn the_arms_of_a_branch_have_barriers_of_their_own(queue: &Queue) -> Result<()> {
    #[func]
    fn from_item(item: usize, value: u32) -> u32 {
        let mut slots = shared::<u32, 40>();
        slots[local_id().x] = value;
        barrier();
        slots[item]
    }
    #[kernel(group = 40)]
    fn choose(out: &mut [u32]) {
        let (i, own) = (local_id().x, global_id().x as u32);
        out[global_id().x] = match group_id().x % 3 {
            0 => from_item(39 - i, own),
            1 => from_item(0, from_item(39, own) + own),
            _ => own,
        };
    }
    let mut out = queue.zeros(240)?;
    choose::launch(queue, Grid::covering(240), &mut out)?;
    let expected = (0..240).map(|id| match (id / 40 % 3, id - id % 40) {
        (0, first) => first + 39 - id % 40,
        (1, first) => first + 39 + first,
        _ => id,
    });
    assert_same(&queue.download(&out)?, expected);
    Ok(())
}

fn private_values_of_every_width_outlive_a_barrier(queue: &Queue) -> Result<()> {
    #[func]
    fn history(seed: u64) -> ([u8; 5], f64, bool, u16) {
        let mut bytes = [0u8; 5];
        for step in 0..seed % 9 {
            bytes[((seed + step) % 5) as usize] += step as u8 + 1;
        }
        (bytes, seed as f64 / 3.0, seed % 3 == 1, (seed * 997) as u16)
    }
    #[func]
    fn digest(state: ([u8; 5], f64, bool, u16), pick: usize) -> f64 {
        let (bytes, real, flag, short) = state;
        real + bytes[pick % 5] as f64 + if flag { short as f64 } else { -1.0 }
    }
    #[kernel]
    fn keep(seeds: &mut [u64], out: &mut [f64]) {
        let i = global_id().x;
        let state = history(seeds[i]);
        barrier();
        seeds[i] = 0;
        barrier();
        out[i] = digest(state, i);
    }
    for size in GROUP_SIZES {
        let seeds: Vec<u64> = (0..2 * size as u64).map(|i| i * 7 + 1).collect();
        let mut out = queue.zeros(seeds.len())?;
        keep::launch(queue, Grid::groups(2, size), &mut queue.upload(&seeds)?, &mut out)?;
        let expected = seeds.iter().enumerate().map(|(i, &seed)| digest(history(seed), i));
        assert_same_floats(&queue.download(&out)?, expected);
    }
    Ok(())
}

fn a_labelled_break_leaves_two_loops_of_barriers(queue: &Queue) -> Result<()> {
    #[kernel]
    fn search(values: &[u32], steps: &mut [u32]) {
        let mut found = shared::<u32, 1>();
        let (i, mut count) = (local_id().x, 0);
        if i == 0 {
            found[0] = 0;
        }
        'search: for tens in 0..10 {
            for ones in 0..10 {
                barrier();
                if values[global_id().x] == tens * 10 + ones {
                    found[0] = 1;
                }
                barrier();
                if found[0] == 1 {
                    break 'search;
                }
                count += 1;
            }
        }
        steps[global_id().x] = count;
    }
    let values: Vec<u32> = (0..150).map(|i| 191 - i).collect();
    let mut steps = queue.zeros(150)?;
    search::launch(queue, Grid::groups(3, 50), &queue.upload(&values)?, &mut steps)?;
    let least = values.chunks(50).map(|group| group.iter().fold(100, |least, &v| v.min(least)));
    assert_same(&queue.download(&steps)?, least.flat_map(|least| [least; 50]));
    Ok(())
}

cases![
    conditional_barriers_in_nested_loops,
    whole_groups_return_before_a_barrier,
    a_barrier_does_not_wait_for_items_that_returned,
    an_assertion_that_holds_comes_before_a_barrier,
    a_barrier_orders_global_memory,
    a_value_read_before_a_barrier_is_not_read_again_after_it,
    each_group_goes_round_a_loop_of_barriers_its_own_number_of_times,
    the_arms_of_a_branch_have_barriers_of_their_own,
    private_values_of_every_width_outlive_a_barrier,
    a_labelled_break_leaves_two_loops_of_barriers,
];
