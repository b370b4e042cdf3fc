//! Dynamic levels.

use super::prelude::*;

/// Three lists of up to 50 values.
fn bins(queue: &Queue) -> Result<(Tree<2>, TreeField<u32, 2>)> {
    let layout = Layout::new().pointer([3, 1]).dynamic(50, 8).field::<u32>("members");
    let tree = Tree::new(queue, &layout)?;
    tree.field("members").map(|members| (tree, members))
}

#[kernel]
fn sort_into_bins(members: FieldMut<u32, 2>, places: &mut [i32]) {
    let item = global_id().x;
    places[item] = members.append([item as i32 % 2 * 2], item as u32);
}

#[kernel]
fn measure(members: Field<u32, 2>, lengths: &mut [i32]) {
    lengths[global_id().x] = members.length([global_id().x as i32]);
}

fn lengths(queue: &Queue, members: &TreeField<u32, 2>) -> Result<Vec<i32>> {
    let mut lengths = queue.zeros(3)?;
    measure::launch(queue, Grid::items(3), members, &mut lengths)?;
    queue.download(&lengths)
}

fn each_append_has_a_place_of_its_own(queue: &Queue) -> Result<()> {
    #[kernel]
    fn empty_first(mut members: FieldMut<u32, 2>) {
        members.clear([0]);
    }
    let ((_, mut members), mut places) = (bins(queue)?, queue.zeros(99)?);
    sort_into_bins::launch(queue, Grid::items(99), &mut members, &mut places)?;
    assert_eq!(lengths(queue, &members)?, [50, 0, 49]);
    let all = members.to_array()?.to_vec()?;
    let placed = queue.download(&places)?.into_iter().enumerate();
    let found = Vec::from_iter(placed.map(|(item, place)| all[item % 2 * 100 + place as usize]));
    assert_same(&found, 0..99);
    empty_first::launch(queue, Grid::items(1), &mut members)?;
    assert_eq!(lengths(queue, &members)?, [0, 0, 49]);
    assert_eq!(members.to_array()?.sum()?, 49 * 49);
    Ok(())
}

fn a_full_list_faults_and_keeps_what_fitted(queue: &Queue) -> Result<()> {
    let ((tree, mut members), mut places) = (bins(queue)?, queue.zeros(101)?);
    sort_into_bins::launch(queue, Grid::items(101), &mut members, &mut places)?;
    let fault = fault_of(queue.wait());
    let message =
        "list [0] of `members` is full, with 50 values; give `Layout::dynamic` a greater length";
    assert_eq!((fault.kind(), fault.message()), (FaultKind::Full, message));
    assert!(tree.clear_fault()?.is_some());
    assert_eq!(lengths(queue, &members)?, [50, 0, 50]);
    let mut kept = members.to_array()?.to_vec()?;
    kept.sort_unstable();
    kept.dedup();
    assert!(kept.len() >= 100 && kept[kept.len() - 1] <= 100, "{kept:?}");
    Ok(())
}

fn a_list_that_ran_out_of_blocks_has_only_what_was_appended(queue: &Queue) -> Result<()> {
    let layout = Layout::new().pointer([3, 1]).dynamic(50, 8).capacity(3).field::<u32>("members");
    let (tree, mut places) = (Tree::new(queue, &layout)?, queue.zeros(80)?);
    let mut members = tree.field("members")?;
    sort_into_bins::launch(queue, Grid::items(80), &mut members, &mut places)?;
    assert!(fault_of(queue.wait()).kind() == FaultKind::Full && tree.clear_fault()?.is_some());
    let kept = lengths(queue, &members)?.iter().sum::<i32>() as usize;
    assert!(kept <= 24 && kept == members.level().count()?, "{kept}");
    sort_into_bins::launch(queue, Grid::items(4), &mut members, &mut queue.zeros(4)?)?;
    assert_eq!(members.level().count()?, kept + 4);
    Ok(())
}

fn a_list_may_be_refilled_often_in_one_launch(queue: &Queue) -> Result<()> {
    #[kernel]
    fn refill(mut list: FieldMut<u32, 1>, rounds: u32) {
        for round in 0..rounds {
            list.clear([]);
            list.append([], round);
        }
    }
    let mut list = Tree::new(queue, &Layout::new().dynamic(8, 8).field::<u32>("x"))?.field("x")?;
    list.level().reserve(9)?;
    refill::launch(queue, Grid::items(1), &mut list, 9)?;
    assert_eq!(list.values()?.to_vec()?, [8]);
    Ok(())
}

fn choosing_a_field_that_is_no_list_is_a_fault(queue: &Queue) -> Result<()> {
    #[kernel]
    fn either(list: Field<u32, 2>, other: Field<u32, 2>, lengths: &mut [i32]) {
        lengths[global_id().x] = (if global_id().x == 0 { list } else { other }).length([0]);
    }
    let other = Tree::new(queue, &Layout::new().dense([3, 3]).field::<u32>("x"))?.field("x")?;
    either::launch(queue, Grid::items(2), &bins(queue)?.1, &other, &mut queue.zeros(2)?)?;
    let fault = fault_of(queue.wait());
    assert_eq!(
        (fault.item()[0], fault.message()),
        (1, "`x` is used as a list, which must be `dynamic`")
    );
    Ok(())
}

cases![
    a_list_that_ran_out_of_blocks_has_only_what_was_appended,
    a_list_may_be_refilled_often_in_one_launch,
    choosing_a_field_that_is_no_list_is_a_fault,
    each_append_has_a_place_of_its_own,
    a_full_list_faults_and_keeps_what_fitted
];
