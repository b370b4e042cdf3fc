//! Faults and refusals, each of which says what to change.

use super::prelude::*;
use crate::expect::assert_refused;

#[kernel]
fn write_row(mut x: FieldMut<i32, 2>, first: [i32; 2]) {
    x[[first[0], first[1] + 4 * global_id().x as i32]] = 1 + global_id().x as i32;
}
const WRITE_LINE: u32 = line!() - 2;

fn a_cell_outside_the_extent_faults_and_the_rest_is_kept(queue: &Queue) -> Result<()> {
    let tree = Tree::new(queue, &small_blocks().origin([-8, 0]))?;
    let mut x = tree.field("x")?;
    for (first, item, cell) in [([3, 1], 4, "[3, 17]"), ([i32::MIN, 0], 0, "[-2147483648, 0]")] {
        write_row::launch(queue, Grid::items(5), &mut x, first)?;
        let fault = fault_of(x.get([3, 1]));
        let message = format!(
            "cell {cell} is outside `x`, which covers [-8..8, 0..16]; give its layout larger sizes \
             or another `origin`"
        );
        assert_eq!((fault.kind(), fault.message()), (FaultKind::OutOfBounds, &*message));
        assert_eq!((fault.item()[0], fault.file(), fault.line()), (item, file!(), WRITE_LINE));
        assert!(tree.clear_fault()?.is_some() && tree.clear_fault()?.is_none());
        assert_eq!(x.values()?.sum()?, 10);
    }

    // A marked pool still grows, so that nothing more is lost.
    let tree = Tree::new(queue, &Layout::new().pointer([9, 9]).capacity(1).field::<i32>("x"))?;
    let (mut x, cells) = (tree.field("x")?, Vec::from_iter(cells_of([9, 9])));
    write_row::launch(queue, Grid::items(1), &mut x, [9, 0])?;
    x.scatter(&queue.upload(&cells)?, &queue.upload(&[1; 81])?)?;
    assert_eq!((tree.clear_fault()?.is_some(), x.values()?.sum()?), (true, 81));
    Ok(())
}

fn an_exhausted_pool_faults_and_then_grows_up_to_its_limit(queue: &Queue) -> Result<()> {
    let blocks = Layout::new().pointer([1, 100]).named("blocks").capacity(5).limit(30);
    let tree = Tree::new(queue, &blocks.dense([1, 4]).field::<i32>("x"))?;
    let (mut x, blocks) = (tree.field("x")?, tree.level("blocks")?);
    for capacity in [5, 20, 30, 30] {
        write_row::launch(queue, Grid::items(40), &mut x, [0, 0])?;
        let fault = fault_of(queue.wait());
        let pool = format!(
            "of `x` cannot be activated: the pool of `blocks` has given all its {capacity} blocks"
        );
        let says = [&pool, "`Layout::limit` of 30", "`TreeLevel::reserve`"];
        assert!(says.iter().all(|it| fault.message().contains(*it)), "{fault}");
        assert!(fault.kind() == FaultKind::Full && tree.clear_fault()?.is_some());
        let kept = blocks.coordinates()?.to_vec()?;
        assert_eq!(kept.len(), capacity);
        assert_same(&x.values()?.to_vec()?, kept.iter().flat_map(|block| [1 + block[1], 0, 0, 0]));
    }
    // Clearing removes the marks, and leaves the fault to be seen.
    write_row::launch(queue, Grid::items(40), &mut x, [0, 0])?;
    tree.clear()?;
    write_row::launch(queue, Grid::items(30), &mut x, [0, 200])?;
    assert_eq!(x.values()?.sum()?, 15 * 31);
    assert_eq!(fault_of(queue.wait()).kind(), FaultKind::Full);
    Ok(())
}

fn an_invalid_layout_is_refused_when_it_is_built(queue: &Queue) -> Result<()> {
    let (new, dense) = (Layout::<2>::new, || Layout::new().dense([4, 1]));
    let refusals = [
        (new(), "it has no level"),
        (new().field::<f32>("x"), "`x` comes before any level"),
        (new().named("top"), "`named` comes before any level"),
        (new().dense([4, 0]), "each size must be at least 1"),
        (new().dense([1 << 16; 2]), "put a pointer or hash level above it"),
        (new().hash([1 << 20; 2]).dense([1 << 11, 1]), "an axis has fewer than 2^31"),
        (new().pointer([usize::MAX; 2]), "an axis has fewer than 2^31"),
        (dense().hash([2, 2]), "is not outermost"),
        (dense().dynamic(8, 9), "they must have 1 to 8"),
        (dense().dynamic(8, 0), "they must have 1 to 8"),
        (dense().dynamic(8, 2).dense([1, 1]), "can hold only fields"),
        (dense().dynamic(8, 2).origin([0, -1]), "its origin must be 0"),
        (new().dense([4, 2]).dynamic(8, 2), "must have size 1 there"),
        (dense().origin([i32::MAX - 2, 0]), "do not fit in an `i32`"),
        (dense().capacity(3), "has no pool"),
        (new().pointer([4, 4]).capacity(9).limit(8), "above its limit of 8"),
        (new().pointer([4, 4]).limit(0), "at least 1 block"),
        (dense().named("x").field::<u8>("x"), "the name `x` twice"),
        (dense().field::<u8>("a\nb"), "control character"),
        (dense().interleave::<u8>("x"), "follows no field of its level"),
        (dense().field::<[f32; 2048]>("x"), "not 1 to 4096"),
        (dense().named("a").named("b"), "a second name"),
        (dense().branch("top"), "no earlier level has that name"),
        ((0..33).fold(new(), |layout, _| layout.dense([1, 1])), "32 levels"),
    ];
    refusals.iter().for_each(|(layout, phrase)| assert_refused(Tree::new(queue, layout), phrase));
    assert_refused(Tree::new(queue, &Layout::new().dense([1; 5])), "5 axes");
    assert_refused(Tree::new(queue, &Layout::new().dense([]).dynamic(1, 1)), "0 axes");
    Ok(())
}

fn a_wrong_name_type_or_shape_is_refused(queue: &Queue) -> Result<()> {
    let tree = Tree::new(queue, &small_blocks())?;
    assert_refused(tree.field::<i32>("y"), r#"no field named "y"; its fields' names are ["x"]"#);
    assert_refused(tree.field::<f32>("x"), "holds `i32`, not `f32`");
    assert_refused(tree.level("x"), r#"["blocks"]"#);
    let mut x = tree.field::<i32>("x")?;
    assert_refused(x.get([16, 0]), "cell [16, 0] is outside");
    assert_refused(x.read_region([1, 0], [usize::MAX, 1]), "reach outside");
    assert_refused(x.copy_from(&Array::zeros(queue, 256)?), "has [16, 16] cells");
    assert_refused(x.scatter(&queue.zeros(2)?, &queue.zeros(3)?), "2 cells, but 3 values");
    let unpooled = Tree::new(queue, &Layout::new().dense([1]).named("top"))?;
    assert_refused(
        unpooled.level("top")?.reserve(1),
        "only pointer, hash and dynamic levels have pools",
    );
    Ok(())
}

fn a_launch_that_cannot_be_arranged_is_refused(queue: &Queue) -> Result<()> {
    #[kernel]
    fn over_both(a: Level<2>, b: Level<2>, out: &mut [i32]) {
        out[0] = a.cell()[0] + b.cell()[0];
    }
    #[kernel]
    fn with_ids(mut x: FieldMut<i32, 2>) {
        let cell = x.cell();
        x[cell] = global_id().x as i32;
    }
    #[kernel]
    fn as_list(x: FieldMut<i32, 2>) {
        x.append([0], 1);
    }
    let (tree, active, out) =
        (Tree::new(queue, &small_blocks())?, Grid::active(), &mut queue.zeros(1)?);
    let (mut x, blocks) = (tree.field("x")?, tree.level("blocks")?);
    assert_refused(over_both::launch(queue, active, &blocks, &x.level(), out), "over one level");
    assert_refused(
        over_both::launch(queue, Grid::items(1), &blocks, &blocks, out),
        "`Grid::active()`",
    );
    assert_refused(write_row::launch(queue, active, &mut x, [0, 0]), "`cell()`");
    assert_refused(with_ids::launch(queue, active, &mut x), "can use no id");
    assert_refused(as_list::launch(queue, Grid::items(1), &mut x), "must be `dynamic`");
    let elsewhere = Device::check(1).queue()?;
    assert_refused(
        write_row::launch(&elsewhere, Grid::items(1), &mut x, [0, 0]),
        "but the queue is on",
    );
    Ok(())
}

cases![
    a_cell_outside_the_extent_faults_and_the_rest_is_kept,
    an_exhausted_pool_faults_and_then_grows_up_to_its_limit,
    an_invalid_layout_is_refused_when_it_is_built,
    a_wrong_name_type_or_shape_is_refused,
    a_launch_that_cannot_be_arranged_is_refused,
];
