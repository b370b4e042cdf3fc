//! Moving values between fields and arrays.

use super::prelude::*;

fn a_dense_array_activates_only_where_it_is_not_zero(queue: &Queue) -> Result<()> {
    let blocks = Layout::new().origin([-3, 5]).pointer([4, 5]).named("blocks").capacity(1);
    let tree = Tree::new(queue, &blocks.dense([3, 2]).field::<f32>("x"))?;
    let (mut x, blocks) = (tree.field("x")?, tree.level("blocks")?);
    let diagonal = cells_of([12, 10]).map(|[y, x]| if y == x { 1.0 + y as f32 } else { 0.0 });
    let diagonal = Vec::from_iter(diagonal);
    x.copy_from(&Array::from_shape_slice(queue, [12, 10], &diagonal)?)?;
    let found = x.to_array()?;
    assert_eq!((found.shape(), found.to_vec()?), (&[12, 10][..], diagonal));
    assert_eq!((blocks.count()?, x.get([-1, 7])?, x.values()?.max()?), (7, 3.0, 10.0));

    // A zero replaces what was there.
    x.write_region([-3, 5], &Array::from_shape_slice(queue, [1, 3], &[0.0, 8.0, 0.0])?)?;
    assert_eq!(x.read_region([-3, 5], [2, 3])?.to_vec()?, [0.0, 8.0, 0.0, 0.0, 2.0, 0.0]);
    x.fill(0.5)?;
    assert_eq!(x.to_array()?.sum()?, 21.0);
    Ok(())
}

fn active_cells_have_one_order_however_they_came(queue: &Queue) -> Result<()> {
    let layout = Layout::new().hash([1000]).capacity(64).bitmasked([3]).field::<i32>("x");
    let mut cells = Vec::from_iter((0..30).map(|at| [at * at * 3 + at % 3]));
    let mut orders = Vec::new();
    for step in [1, 30] {
        let mut x = Tree::new(queue, &layout)?.field::<i32>("x")?;
        for some in cells.chunks(step) {
            x.scatter(&queue.upload(some)?, &queue.upload(some.as_flattened())?)?;
        }
        let order = x.level().coordinates()?.to_vec()?;
        assert_eq!((order.len(), &*x.values()?.to_vec()?), (30, order.as_flattened()));
        orders.push(order);
        cells.reverse();
    }
    assert_eq!(orders[0], orders[1]);
    Ok(())
}

fn an_empty_tree_and_an_empty_list_are_no_error(queue: &Queue) -> Result<()> {
    let mut x = Tree::new(queue, &small_blocks())?.field::<i32>("x")?;
    x.scatter(&queue.zeros(0)?, &queue.zeros(0)?)?;
    x.fill(3)?;
    assert_eq!((x.values()?.sum()?, x.level().coordinates()?.len()), (0, 0));
    assert_eq!(x.read_region([16, 0], [0, 4])?.shape(), [0, 4]);
    Ok(())
}

cases![
    a_dense_array_activates_only_where_it_is_not_zero,
    active_cells_have_one_order_however_they_came,
    an_empty_tree_and_an_empty_list_are_no_error,
];
