//! Activation, deactivation, and the memory behind them.

use super::prelude::*;

#[kernel]
fn fill_square(mut x: FieldMut<i32, 2>, corner: [i32; 2], value: i32) {
    x[[corner[0] + global_id().y as i32, corner[1] + global_id().x as i32]] += value;
}

fn a_freed_block_comes_back_zeroed(queue: &Queue) -> Result<()> {
    let tree = Tree::new(queue, &small_blocks())?;
    let (mut x, mut blocks) = (tree.field("x")?, tree.level("blocks")?);
    fill_square::launch(queue, Grid::items([8, 8]), &mut x, [0, 0], 1)?;
    assert_eq!((x.values()?.sum()?, blocks.count()?), (64, 4));
    blocks.deactivate_all()?;
    fill_square::launch(queue, Grid::items([1, 1]), &mut x, [1, 2], 5)?;
    assert_eq!((x.values()?.sum()?, blocks.count()?), (5, 1));
    Ok(())
}

fn reading_activates_nothing(queue: &Queue) -> Result<()> {
    #[kernel]
    fn total(x: FieldMut<i32, 2>, sum: &[Atomic<i32>]) {
        let value = x[[global_id().y as i32, global_id().x as i32]];
        sum[0].fetch_add(value + 1, Ordering::Relaxed, Scope::Device);
    }
    let (mut x, mut sum) = (Tree::new(queue, &small_blocks())?.field("x")?, queue.zeros(1)?);
    total::launch(queue, Grid::items([16, 16]), &mut x, &mut sum)?;
    assert_eq!((queue.download(&sum)?[0], x.level().count()?), (256, 0));
    Ok(())
}

fn racing_items_share_each_block_of_a_pool_with_none_to_spare(queue: &Queue) -> Result<()> {
    #[kernel]
    fn crowd(sums: FieldMut<Vector<f32, 2>, 1>, greatest: FieldMut<u32, 1>) {
        let cell = (global_id().x * 37 % 120) as i32 * 5;
        sums.add(cell, vec2(1.0, 0.5));
        greatest.atomic(cell).fetch_max(
            global_id().x as u32 / 120,
            Ordering::Relaxed,
            Scope::Device,
        );
    }
    let upper = Layout::new().hash([1000]).limit(10).pointer([6]).named("blocks").limit(60);
    let layout = upper.bitmasked([10]).field::<Vector<f32, 2>>("sums").field::<u32>("greatest");
    let tree = Tree::new(queue, &layout)?;
    let (mut sums, mut greatest) = (tree.field("sums")?, tree.field("greatest")?);
    crowd::launch(queue, Grid::items(120 * 200), &mut sums, &mut greatest)?;
    assert_same(&sums.values()?.to_vec()?, [vec2(200.0, 100.0); 120]);
    assert_same(&greatest.values()?.to_vec()?, [199; 120]);
    assert_eq!(tree.level("blocks")?.count()?, 60);
    Ok(())
}

fn a_launch_covers_the_cells_that_were_active_at_its_start(queue: &Queue) -> Result<()> {
    #[kernel]
    fn hop(mut x: FieldMut<i32, 1>) {
        let [at] = x.cell();
        let value = x[at];
        x.deactivate(at);
        x[at + 7] = value + 1;
    }
    let layout = Layout::new().pointer([8]).bitmasked([32]).field::<i32>("x");
    for layout in [layout, Layout::new().pointer([256]).field::<i32>("x")] {
        let mut x = Tree::new(queue, &layout)?.field("x")?;
        let cells = Vec::from_iter((0..50).map(|at| [2 * at]));
        x.scatter(&queue.upload(&cells)?, &queue.zeros(50)?)?;
        for _ in 0..3 {
            hop::launch(queue, Grid::active(), &mut x)?;
        }
        assert_same(&x.level().coordinates()?.to_vec()?, (0..50).map(|at| [2 * at + 21]));
        assert_same(&x.values()?.to_vec()?, [3; 50]);
    }
    Ok(())
}

fn an_item_may_deactivate_its_block_and_write_it_anew(queue: &Queue) -> Result<()> {
    #[kernel]
    fn renew(mut blocks: LevelMut<2>, mut x: FieldMut<i32, 2>) {
        let block = blocks.cell();
        let first = blocks.rescale(block, x.level());
        let old = x[first];
        blocks.deactivate(block);
        x[first] += old + 1;
    }
    let tree = Tree::new(queue, &small_blocks())?;
    let (mut x, mut blocks) = (tree.field("x")?, tree.level("blocks")?);
    fill_square::launch(queue, Grid::items([16, 16]), &mut x, [0, 0], 1)?;
    for _ in 0..3 {
        renew::launch(queue, Grid::active(), &mut blocks, &mut x)?;
    }
    assert_eq!((x.values()?.sum()?, blocks.count()?), (64, 16));
    Ok(())
}

fn a_pool_grows_between_launches_and_memory_follows_it(queue: &Queue) -> Result<()> {
    let blocks = Layout::new().hash([60_000, 60_000]).named("blocks").capacity(8);
    let tree = Tree::new(queue, &blocks.dense([4, 4]).field::<i32>("x"))?;
    let (mut x, blocks) = (tree.field("x")?, tree.level("blocks")?);
    for round in 0..50 {
        fill_square::launch(queue, Grid::items([8, 8]), &mut x, [4000 * round, 8 * round], round)?;
    }
    assert_eq!((x.values()?.sum()?, blocks.capacity()), (64 * 49 * 25, Some(512)));
    assert!(tree.bytes() < 64 << 10, "{}", tree.bytes());
    Ok(())
}

fn a_pool_grows_though_its_tree_is_cleared_at_each_step(queue: &Queue) -> Result<()> {
    let tree = Tree::new(
        queue,
        &Layout::new().pointer([1, 999]).capacity(8).dense([4, 4]).field::<i32>("x"),
    )?;
    let mut x = tree.field("x")?;
    let mut step = |blocks: usize| {
        tree.clear()?;
        fill_square::launch(queue, Grid::items([4 * blocks, 1]), &mut x, [0, 0], 1)?;
        x.values()?.sum()
    };
    for blocks in [3, 6, 12, 24] {
        assert_eq!(step(blocks)?, 4 * blocks as i32);
    }
    assert!(fault_of(step(200)).kind() == FaultKind::Full && tree.clear_fault()?.is_some());
    assert_eq!(step(200)?, 800);
    assert!(x.level().is_active([3, 799])? && !x.level().is_active([3, 800])?);
    Ok(())
}

fn churn(queue: &Queue, rounds: i32) -> Result<()> {
    #[kernel]
    fn drop_old(mut x: FieldMut<i32, 2>, mut blocks: LevelMut<2>, round: i32) {
        let first = blocks.rescale(blocks.cell(), x.level());
        match x[first] == round {
            true => x[first] = -1,
            false => blocks.deactivate(blocks.cell()),
        }
    }
    let blocks = Layout::new().hash([50_000, 3]).named("blocks").capacity(16);
    let tree =
        Tree::new(queue, &blocks.pointer([2, 2]).capacity(64).dense([2, 2]).field::<i32>("x"))?;
    let (mut x, mut blocks, mut before) = (tree.field("x")?, tree.level("blocks")?, None);
    for round in 1..=rounds {
        fill_square::launch(queue, Grid::items([8, 8]), &mut x, [8 * round, 4], round)?;
        drop_old::launch(queue, Grid::active(), &mut x, &mut blocks, round)?;
        if round == 5 || round == rounds {
            assert_eq!((x.values()?.sum()?, blocks.count()?), (60 * round - 4, 4));
            assert_eq!(*before.get_or_insert(tree.bytes()), tree.bytes());
        }
    }
    Ok(())
}

fn rounds_of_activation_reuse_their_blocks(queue: &Queue) -> Result<()> {
    churn(queue, 40)
}

/// More than a processor keeps in its cache, and few, in blocks that are no whole number of vectors.
fn large_blocks_are_zeroed_and_their_neighbours_kept(queue: &Queue) -> Result<()> {
    #[kernel]
    fn thin_out(mut blocks: LevelMut<2>, kept_one_in: i32) {
        let [y, x] = blocks.cell();
        if (y + x) % kept_one_in != 0 {
            blocks.deactivate([y, x]);
        }
    }
    for side in [4, 60] {
        let blocks = Layout::new().pointer([side; 2]).named("blocks").capacity(side * side);
        let tree = Tree::new(queue, &blocks.dense([25, 47]).field::<i32>("x"))?;
        let (mut x, all) = (tree.field("x")?, Grid::items([47 * side, 25 * side]));
        fill_square::launch(queue, all, &mut x, [0, 0], 1)?;
        thin_out::launch(queue, Grid::active(), &mut tree.level("blocks")?, 4)?;
        fill_square::launch(queue, all, &mut x, [0, 0], 2)?;
        let cells = (side * side * 25 * 47) as i32;
        assert_eq!(x.values()?.sum()?, 2 * cells + cells / 4);
    }
    Ok(())
}

fn ten_thousand_rounds_leave_memory_flat(queue: &Queue) -> Result<()> {
    churn(queue, 10_000)
}

fn queues_and_threads_share_a_tree(queue: &Queue) -> Result<()> {
    let blocks = Layout::new().pointer([64, 1]).capacity(1).dense([4, 4]).field::<i32>("x");
    let tree = &Tree::new(queue, &blocks)?;
    let work = |thread: i32| -> Result<()> {
        let (queue, mut x) = (queue.device().queue()?, tree.field("x")?);
        for block in 0..16 {
            fill_square::launch(
                &queue,
                Grid::items([4, 4]),
                &mut x,
                [16 * block + 4 * thread, 0],
                1,
            )?;
        }
        queue.wait()
    };
    std::thread::scope(|scope| {
        let threads = [0, 1, 2].map(|thread| scope.spawn(move || work(thread)));
        threads.into_iter().try_for_each(|thread| thread.join().expect("it does not panic"))
    })?;
    assert_eq!(tree.field::<i32>("x")?.values()?.sum()?, 3 * 16 * 16);
    Ok(())
}

cases![
    a_freed_block_comes_back_zeroed,
    reading_activates_nothing,
    racing_items_share_each_block_of_a_pool_with_none_to_spare,
    a_launch_covers_the_cells_that_were_active_at_its_start,
    an_item_may_deactivate_its_block_and_write_it_anew,
    a_pool_grows_between_launches_and_memory_follows_it,
    a_pool_grows_though_its_tree_is_cleared_at_each_step,
    rounds_of_activation_reuse_their_blocks,
    queues_and_threads_share_a_tree;
    native only: large_blocks_are_zeroed_and_their_neighbours_kept, ten_thousand_rounds_leave_memory_flat,
];
