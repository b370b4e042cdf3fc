//! Items that wait for one another, and loops that run for long.

use super::prelude::*;

#[func]
pub(super) fn lock(flag: &Atomic<u32>, scope: Scope) {
    while flag.swap(1, Ordering::Acquire, scope) == 1 {}
}

#[func]
pub(super) fn unlock(flag: &Atomic<u32>, scope: Scope) {
    flag.store(0, Ordering::Release, scope);
}

fn every_item_takes_one_spin_lock(queue: &Queue) -> Result<()> {
    #[kernel(needs_progress)]
    fn count(flag: &[Atomic<u32>], counter: &mut [u32]) {
        lock(&flag[0], Scope::Device);
        counter[0] += 1;
        unlock(&flag[0], Scope::Device);
    }
    for (grid, items) in
        [(Grid::groups(4, 64), 256), (Grid::groups(7, 3), 21), (Grid::items(99), 99)]
    {
        let (mut flag, mut counter) = (queue.zeros(1)?, queue.zeros(1)?);
        count::launch(queue, grid, &mut flag, &mut counter)?;
        assert_eq!(queue.download(&counter)?, [items]);
    }
    Ok(())
}

fn a_lock_in_shared_memory_is_taken_between_barriers(queue: &Queue) -> Result<()> {
    #[kernel(needs_progress)]
    fn sum(totals: &mut [usize]) {
        let flag = shared::<Atomic<u32>, 1>();
        let mut total = shared::<usize, 1>();
        if local_id().x == 0 {
            flag[0].store(0, Ordering::Relaxed, Scope::Group);
            total[0] = 0;
        }
        for round in 1..=2 {
            barrier();
            while !flag[0].compare_exchange(0, 1, Ordering::Acquire, Scope::Group).1 {}
            total[0] += round * global_id().x;
            unlock(&flag[0], Scope::Group);
        }
        barrier();
        totals[global_id().x] = total[0];
    }
    let mut totals = queue.zeros(3 * 70)?;
    sum::launch(queue, Grid::groups(3, 70), &mut totals)?;
    let expected = (0..3).flat_map(|group| [3 * (group * 70..group * 70 + 70).sum::<usize>(); 70]);
    assert_same(&queue.download(&totals)?, expected);
    Ok(())
}

fn a_lock_is_freed_before_its_takers_meet(queue: &Queue) -> Result<()> {
    #[kernel(needs_progress)]
    fn count<const MEETING: u32>(flag: &[Atomic<u32>], counter: &mut [u32], seen: &mut [u32]) {
        let (items, mine) = (sub_group(), &mut seen[global_id().x]);
        lock(&flag[0], Scope::Device);
        counter[0] += 1;
        unlock(&flag[0], Scope::Device);
        match MEETING {
            0 => barrier(),
            1 => *mine = items.ballot(items.lane() < 3),
            _ => *mine = items.shuffle(items.lane() as u32, 5),
        }
    }
    fn run<const MEETING: u32>(queue: &Queue, expected: u32) -> Result<()> {
        let (mut flag, mut counter, mut seen) =
            (queue.zeros(1)?, queue.zeros(1)?, queue.zeros(128)?);
        count::launch::<MEETING>(queue, Grid::groups(2, 64), &mut flag, &mut counter, &mut seen)?;
        assert_eq!(queue.download(&counter)?, [128]);
        assert_same(&queue.download(&seen)?, [expected; 128]);
        Ok(())
    }
    run::<0>(queue, 0)?;
    run::<1>(queue, 7)?;
    run::<2>(queue, 5)
}

fn items_take_turns_from_the_last_to_the_first(queue: &Queue) -> Result<()> {
    #[kernel(needs_progress)]
    fn in_turn(turn: &[Atomic<u32>], order: &mut [usize]) {
        let mine = (group_size().x - 1 - local_id().x) as u32;
        while turn[0].load(Ordering::Acquire, Scope::Group) != mine {}
        order[mine as usize + 1] = order[mine as usize] * 3 + local_id().x;
        turn[0].store(mine + 1, Ordering::Release, Scope::Group);
    }
    let (mut turn, mut order) = (queue.zeros(1)?, queue.zeros(101)?);
    in_turn::launch(queue, Grid::groups(1, 100), &mut turn, &mut order)?;
    let expected = (0..100).rev().fold(0usize, |sum, i| sum.wrapping_mul(3).wrapping_add(i));
    assert_eq!(queue.download(&order)?[100], expected);
    Ok(())
}

fn one_arm_of_a_branch_waits_for_the_other(queue: &Queue) -> Result<()> {
    #[kernel(needs_progress)]
    fn exchange(ready: &[Atomic<u32>], values: &mut [usize], waiters: usize) {
        let i = global_id().x;
        if i % 2 == waiters {
            while ready[i / 2].load(Ordering::Acquire, Scope::Group) == 0 {}
            values[i] = values[i ^ 1] + 1000;
        } else {
            values[i] = i;
            ready[i / 2].store(1, Ordering::Release, Scope::Group);
        }
    }
    for waiters in [0, 1] {
        let (mut ready, mut values) = (queue.zeros(50)?, queue.zeros(100)?);
        exchange::launch(queue, Grid::groups(2, 50), &mut ready, &mut values, waiters)?;
        let expected = (0..100).map(|i| if i % 2 == waiters { (i ^ 1) + 1000 } else { i });
        assert_same(&queue.download(&values)?, expected);
    }
    Ok(())
}

fn each_group_waits_for_the_one_that_started_before_it(queue: &Queue) -> Result<()> {
    /// A look-back scan. Tickets make sure that the awaited group has started.
    #[kernel(needs_progress)]
    fn scan(tickets: &[Atomic<u32>], sums: &[Atomic<u64>], out: &mut [u64]) {
        let mut found = shared::<u64, 2>();
        if local_id().x == 0 {
            let tile = tickets[0].fetch_add(1, Ordering::Relaxed, Scope::Device) as usize;
            let before = loop {
                let sum = sums[tile].load(Ordering::Acquire, Scope::Device);
                if sum != 0 {
                    break sum;
                }
            };
            sums[tile + 1].store(before + tile as u64, Ordering::Release, Scope::Device);
            found[0] = tile as u64;
            found[1] = before;
        }
        barrier();
        out[found[0] as usize * group_size().x + local_id().x] = found[1];
    }
    let (mut sums, mut out) = (queue.zeros(301)?, queue.zeros(300 * 40)?);
    queue.fill(&mut sums.slice_mut(..1)?, 1)?;
    scan::launch(queue, Grid::groups(300, 40), &mut queue.zeros(1)?, &mut sums, &mut out)?;
    assert_same(&queue.download(&out)?, (0..300).flat_map(|tile| [1 + (0..tile).sum::<u64>(); 40]));
    Ok(())
}

fn a_loop_runs_for_a_hundred_thousand_dependent_steps(queue: &Queue) -> Result<()> {
    #[func]
    fn walk(seed: u32, outer: u32, inner: u32) -> u32 {
        let mut state = seed;
        for _ in 0..outer {
            for step in 0..inner {
                state = (state ^ (state >> 7)).wrapping_mul(747_796_405).wrapping_add(step);
            }
        }
        state
    }
    #[kernel]
    fn walk_each(out: &mut [u32], outer: u32, inner: u32) {
        out[global_id().x] = walk(global_id().x as u32, outer, inner);
    }
    for (outer, inner) in [(1, 100_000), (400, 250)] {
        let mut out = queue.zeros(3)?;
        walk_each::launch(queue, Grid::items(3), &mut out, outer, inner)?;
        assert_same(&queue.download(&out)?, (0..3).map(|seed| walk(seed, outer, inner)));
    }
    Ok(())
}

cases![
    every_item_takes_one_spin_lock,
    a_lock_in_shared_memory_is_taken_between_barriers,
    a_lock_is_freed_before_its_takers_meet,
    items_take_turns_from_the_last_to_the_first,
    one_arm_of_a_branch_waits_for_the_other,
    each_group_waits_for_the_one_that_started_before_it,
    a_loop_runs_for_a_hundred_thousand_dependent_steps,
];
