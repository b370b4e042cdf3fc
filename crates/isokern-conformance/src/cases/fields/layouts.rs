//! Changing the layout changes no kernel, and no result.

use std::collections::HashMap;

use super::prelude::*;

const SIDE: usize = 24;
const FIRST: i32 = -12;

fn start_of(cell: [i32; 2]) -> Option<f32> {
    let distance = cell[0] * cell[0] + cell[1] * cell[1];
    (40..170).contains(&distance).then(|| 1.0 / (distance + cell[0]) as f32)
}

/// It gives zero for zero, since layouts differ in which zeros are active.
#[func]
fn relaxed(centre: f32, around: [f32; 4]) -> f32 {
    centre * (around[0] + 0.5 * around[1] - 0.25 * around[2] + 3.0 * around[3] + 1.0)
}

#[kernel]
fn relax(from: Field<f32, 2>, mut to: FieldMut<Vector<f32, 2>, 2>) {
    let [y, x] = from.cell();
    let at = |cell: [i32; 2]| if from.contains(cell) { from[cell] } else { 0.0 };
    let around = [at([y - 1, x]), at([y, x + 1]), at([y + 1, x - 1]), at([y, x - 3])];
    to[[y, x]] = vec2(relaxed(from[[y, x]], around), from[[y, x]]);
}

fn relaxes_alike(queue: &Queue, layouts: &[Layout<2>]) -> Result<()> {
    let all = || cells_of([SIDE; 2]).map(|cell| cell.map(|along| along + FIRST));
    let start: HashMap<_, _> = all().filter_map(|cell| Some((cell, start_of(cell)?))).collect();
    let (cells, values): (Vec<_>, Vec<_>) = start.iter().map(|(&cell, &it)| (cell, it)).unzip();
    let at = |y, x| start.get(&[y, x]).copied().unwrap_or(0.0);
    for layout in layouts {
        let tree = Tree::new(queue, &layout.clone().origin([FIRST; 2]))?;
        let (mut from, mut to) = (tree.field("from")?, tree.field("to")?);
        from.scatter(&queue.upload(&cells)?, &queue.upload(&values)?)?;
        relax::launch(queue, Grid::active(), &from, &mut to)?;
        let expected = all().map(|[y, x]| {
            let around = [at(y - 1, x), at(y, x + 1), at(y + 1, x - 1), at(y, x - 3)];
            vec2(relaxed(at(y, x), around), at(y, x))
        });
        assert_same(&to.to_array()?.to_vec()?, expected);
    }
    Ok(())
}

fn apart(layout: Layout<2>) -> Layout<2> {
    layout.field::<f32>("from").field::<Vector<f32, 2>>("to")
}

fn together(layout: Layout<2>) -> Layout<2> {
    layout.field::<f32>("from").interleave::<Vector<f32, 2>>("to")
}

fn a_stencil_is_the_same_in_blocks(queue: &Queue) -> Result<()> {
    let blocks = || Layout::new().pointer([3, 3]).named("blocks").dense([8, 8]);
    let branches = blocks().field::<f32>("from").branch("blocks").dense([8, 8]);
    let hashed = Layout::new().hash([4, 2]).dense([6, 12]);
    let layouts = [apart(blocks()), branches.field::<Vector<f32, 2>>("to"), together(hashed)];
    relaxes_alike(queue, &layouts)
}

fn a_stencil_is_the_same_in_other_layouts(queue: &Queue) -> Result<()> {
    let unrelated = Layout::new().dense([1, 1]).named("root").pointer([6, 6]).dense([4, 4]);
    let unrelated = unrelated.field::<f32>("from").branch("root").pointer([2, 3]);
    let layouts = [
        apart(Layout::new().dense([SIDE; 2])),
        together(Layout::new().bitmasked([SIDE; 2])),
        apart(Layout::new().pointer([2, 1]).pointer([2, 4]).bitmasked([3, 2]).dense([2, 3])),
        together(Layout::new().dense([2, 3]).pointer([12, 8])),
        unrelated.bitmasked([12, 8]).field::<Vector<f32, 2>>("to"),
    ];
    relaxes_alike(queue, &layouts)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
#[repr(C)]
struct Parcel {
    strain: Matrix<f32, 2, 2>,
    age: u16,
    marks: [u8; 2],
}

fn elements_may_be_structs_and_coarse_cells_may_have_fields(queue: &Queue) -> Result<()> {
    #[kernel]
    fn stamp(mut parcels: FieldMut<Parcel, 1>, counts: FieldMut<u32, 1>) {
        let at = 3 * global_id().x as i32 - 10;
        let parcel = &mut parcels[at];
        parcel.strain = Matrix::identity() * at as f32;
        parcel.marks[global_id().x % 2] = 9;
        parcel.age += 1;
        let block = parcels.rescale(at, counts.level());
        counts.atomic(block).fetch_add(1, Ordering::Relaxed, Scope::Device);
    }
    let layout = Layout::new().origin([-10]).pointer([4]).field::<u32>("counts");
    let tree = Tree::new(queue, &layout.bitmasked([5]).field::<Parcel>("parcels"))?;
    let (mut parcels, mut counts) = (tree.field::<Parcel>("parcels")?, tree.field("counts")?);
    stamp::launch(queue, Grid::items(5), &mut parcels, &mut counts)?;
    assert_eq!((counts.level().origin(), counts.to_array()?.to_vec()?), ([-2], vec![2, 2, 1, 0]));
    let strain = Matrix::identity() * -7.0;
    assert_eq!(parcels.get([-7])?, Parcel { strain, age: 1, marks: [0, 9] });
    assert_eq!(parcels.get([-6])?, Parcel::default());
    Ok(())
}

fn a_handle_may_be_chosen_while_the_kernel_runs(queue: &Queue) -> Result<()> {
    #[kernel]
    fn choose(a: Field<i32, 2>, b: Field<i32, 2>, out: &mut [i32]) {
        let field = if global_id().x.is_multiple_of(2) { a } else { b };
        out[global_id().x] = field[[1, 1]] + field.extent()[0];
    }
    let mut a = Tree::new(queue, &small_blocks())?.field("x")?;
    let mut b = Tree::new(queue, &Layout::new().dense([2, 2]).field::<i32>("x"))?.field("x")?;
    a.set([1, 1], 100)?;
    b.set([1, 1], 200)?;
    let mut out = queue.zeros(3)?;
    choose::launch(queue, Grid::items(3), &a, &b, &mut out)?;
    assert_eq!(queue.download(&out)?, [116, 202, 116]);

    #[kernel]
    fn sweep_either(a: Field<i32, 2>, b: Field<i32, 2>, sums: FieldMut<i32, 2>, is_first: bool) {
        let field = if is_first { a } else { b };
        sums.add([0, 0], field[field.cell()]);
    }
    sweep_either::launch(queue, Grid::active(), &a, &a, &mut b, false)?;
    assert_eq!(b.get([0, 0])?, 100);
    Ok(())
}

fn a_hash_level_spans_nearly_all_coordinates(queue: &Queue) -> Result<()> {
    if !has(queue, Capability::AtomicI64) {
        return Ok(());
    }
    let layout = Layout::new().hash([1 << 28; 2]).capacity(2).dense([4, 4]).field::<i32>("x");
    let tree = Tree::new(queue, &layout.origin([-1 << 29; 2]))?;
    // The first two differ only in the high half of their keys.
    let cells = [[0, 0], [64, 0], [-1 << 29, (1 << 29) - 1], [(1 << 29) - 1; 2], [-1, -1]];
    let (mut x, cells) = (tree.field("x")?, queue.upload(&cells)?);
    x.scatter(&cells, &queue.upload(&[1, 2, 3, 4, 5])?)?;
    assert_eq!((x.gather(&cells)?.to_vec()?, x.level().count()?), (vec![1, 2, 3, 4, 5], 80));
    assert!(tree.bytes() < 4096, "{}", tree.bytes());
    Ok(())
}

cases![
    a_stencil_is_the_same_in_blocks,
    a_stencil_is_the_same_in_other_layouts,
    elements_may_be_structs_and_coarse_cells_may_have_fields,
    a_handle_may_be_chosen_while_the_kernel_runs,
    a_hash_level_spans_nearly_all_coordinates,
];
