//! Races on the cells of sparse fields. The allocator's own workings give no finding.

use isokern::field::{FieldMut, Layout, LevelMut, Tree};

use super::prelude::*;

fn tree(queue: &Queue) -> isokern::Result<Tree<2>> {
    let blocks = Layout::new().origin([-8, 0]).hash([2, 2]).pointer([2, 2]).named("blocks");
    Tree::new(queue, &blocks.bitmasked([4, 4]).field::<i32>("heat").interleave::<u8>("mark"))
}

fn a_race_on_a_cell_gives_its_coordinates() -> Result {
    #[kernel]
    fn warm(mut heat: FieldMut<i32, 2>, is_faulty: bool) {
        heat[[-3, if is_faulty { 5 } else { global_id().x as i32 }]] += 1;
    }
    let found = twins(Code::DataRace, |queue, is_faulty| {
        warm::launch(queue, Grid::items(16), &mut tree(queue)?.field("heat")?, is_faulty)
    });
    found.at(&["heat[[-3, if"; 2]).by_two_below(16).says("cell [-3, 5] of `heat`");
    Ok(())
}

fn reading_a_cell_that_another_item_activates_is_a_race_in_either_order() -> Result {
    #[kernel]
    fn peek(mut heat: FieldMut<i32, 2>, reader: usize, column: i32, out: &mut [i32]) {
        if global_id().x == reader {
            out[0] = heat[[1, column]];
        } else {
            heat[[1, 9]] = 7;
        }
    }
    for reader in [0, 1] {
        let found = twins(Code::DataRace, |queue, is_faulty| {
            let (mut heat, column) = (tree(queue)?.field("heat")?, if is_faulty { 9 } else { 10 });
            peek::launch(queue, Grid::groups(2, 1), &mut heat, reader, column, &mut queue.zeros(1)?)
        });
        found.between("out[0] = heat", "heat[[1, 9]] = 7").says("cell [1, 9] of `heat`");
    }
    Ok(())
}

fn deactivation_races_with_a_use_of_a_cell_inside() -> Result {
    #[kernel]
    fn cool(mut blocks: LevelMut<2>, heat: FieldMut<i32, 2>, remover: usize, column: i32) {
        if global_id().x == remover {
            blocks.deactivate([-1, 2]);
        } else {
            heat.add([-2, column], 1);
        }
    }
    for remover in [0, 1] {
        let found = twins(Code::DataRace, |queue, is_faulty| {
            let (tree, column) = (tree(queue)?, if is_faulty { 11 } else { 12 });
            let (mut blocks, mut heat) = (tree.level("blocks")?, tree.field("heat")?);
            heat.set([-1, 8], 1)?;
            cool::launch(queue, Grid::groups(2, 1), &mut blocks, &mut heat, remover, column)
        });
        found.between("blocks.deactivate(", "heat.add(").says("cell [-1, 2] of `blocks`");
        found.says("deactivates").says("separate launches");
    }
    Ok(())
}

fn emptying_a_list_races_with_an_append() -> Result {
    #[kernel]
    fn refill(mut lists: FieldMut<i32, 2>, emptied: i32) {
        match global_id().x {
            0 => lists.clear([emptied]),
            _ => _ = lists.append([1], 5),
        }
    }
    let found = twins(Code::DataRace, |queue, is_faulty| {
        let layout = Layout::new().dense([2, 1]).dynamic(9, 2).named("rows").field::<i32>("x");
        let mut lists = Tree::new(queue, &layout)?.field("x")?;
        refill::launch(queue, Grid::items(9), &mut lists, is_faulty.into())
    });
    found.between("lists.clear(", "lists.append(").says("list [1] of `rows`");
    Ok(())
}

fn neighbours_in_one_word_and_a_barrier_are_no_race() -> Result {
    #[kernel]
    fn pass_on(mut mark: FieldMut<u8, 2>, mut heat: FieldMut<i32, 2>) {
        let at = local_id().x as i32;
        mark[[0, at]] = 1;
        barrier();
        heat[[1, at]] = mark[[0, 15 - at]] as i32;
        barrier();
        mark.deactivate([0, at]);
    }
    assert_clean(|queue| {
        let tree = tree(queue)?;
        let (mut mark, mut heat) = (tree.field("mark")?, tree.field("heat")?);
        pass_on::launch(queue, Grid::groups(1, 16), &mut mark, &mut heat)?;
        assert_eq!(heat.values()?.to_vec()?, [1; 16]);
        Ok(())
    });
    Ok(())
}

suite! {
    Once:
        a_race_on_a_cell_gives_its_coordinates,
        reading_a_cell_that_another_item_activates_is_a_race_in_either_order,
        deactivation_races_with_a_use_of_a_cell_inside,
        emptying_a_list_races_with_an_append,
        neighbours_in_one_word_and_a_barrier_are_no_race;
}
