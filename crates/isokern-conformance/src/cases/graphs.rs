//! Graphs: recorded once, and replayed with arguments by name.

use isokern::field::{Field, FieldMut, Layout, Tree};
use isokern::graph::{Bindings, Graph, GraphGrid, Kernel, Operand};

use super::prelude::*;
use crate::expect::assert_refused;

#[kernel]
pub(super) fn scale_add(y: &mut [i32], x: &[i32], a: i32) {
    y[global_id().x] = y[global_id().x].wrapping_mul(a).wrapping_add(x[global_id().x]);
}

/// So many launches of `y = y * a + x`.
pub(super) fn chain(launches: usize) -> Result<Graph> {
    let step = |graph: isokern::graph::GraphBuilder, _| {
        graph.launch(scale_add::export(), GraphGrid::items("y"), ["y", "x", "a"])
    };
    (0..launches).fold(Graph::builder("chain"), step).build()
}

fn chained(start: i32, x: i32, a: i32, launches: usize) -> i32 {
    (0..launches).fold(start, |y, _| y.wrapping_mul(a).wrapping_add(x))
}

fn each_replay_has_its_own_arguments(queue: &Queue) -> Result<()> {
    let graph = chain(10)?;
    let (mut ys, x) = ([queue.zeros(300)?, queue.zeros(7)?], queue.upload(&[5; 300])?);
    let mut expected = [0; 2];
    // More than a device keeps graphs for, with no wait in between.
    for replay in 0..60 {
        let (which, a) = (usize::from(replay % 3 == 0), replay / 20 + 2);
        let mut bindings = Bindings::new();
        graph.launch(
            queue,
            bindings.buffer_mut("y", &mut ys[which]).buffer("x", &x).value("a", a),
        )?;
        expected[which] = chained(expected[which], 5, a, 10);
    }
    assert_same(&queue.download(&ys[0])?, [expected[0]; 300]);
    assert_same(&queue.download(&ys[1])?, [expected[1]; 7]);
    Ok(())
}

fn graphs_of_many_lengths_take_turns(queue: &Queue) -> Result<()> {
    let lengths = [1, 2, 255, 257, 600, 200, 201, 202, 203];
    let graphs = lengths.map(chain).into_iter().collect::<Result<Vec<_>>>()?;
    let (mut y, x) = (queue.zeros(3)?, queue.upload(&[1; 3])?);
    let mut bindings = Bindings::new();
    bindings.buffer_mut("y", &mut y).buffer("x", &x).value("a", 3);
    for graph in graphs.iter().cycle().take(2 * graphs.len()) {
        graph.launch(queue, &bindings)?;
        graph.launch(queue, &bindings)?;
    }
    drop(bindings);
    assert_same(&queue.download(&y)?, [chained(0, 1, 3, 4 * lengths.iter().sum::<usize>()); 3]);
    Ok(())
}

fn a_fault_belongs_to_its_own_replay(queue: &Queue) -> Result<()> {
    let (graph, x) = (chain(4)?, queue.upload(&[1; 5])?);
    let is_too_long = |replay: usize| replay % 7 == 3;
    let ys = (0..40).map(|replay| queue.zeros(if is_too_long(replay) { 6 } else { 5 }));
    let (mut ys, mut events) = (ys.collect::<Result<Vec<_>>>()?, Vec::new());
    for y in &mut ys {
        events.push(
            graph
                .launch(queue, Bindings::new().buffer_mut("y", y).buffer("x", &x).value("a", 2))?,
        );
    }
    for (replay, (y, event)) in ys.iter().zip(events).enumerate() {
        if is_too_long(replay) {
            let fault = fault_of(event.wait());
            assert_eq!((fault.kernel(), fault.item()[0]), ("scale_add", 5));
            assert_eq!(fault_of(queue.download(y)), fault);
        } else {
            event.wait()?;
            assert_same(&queue.download(y)?, [15; 5]);
        }
    }
    while queue.wait().is_err() {}
    Ok(())
}

#[derive(Clone, Copy, Value)]
struct Brush {
    is_on: bool,
    depth: f32,
    corner: [u16; 2],
}

#[derive(Arguments)]
struct Canvas<'a> {
    pixels: ViewMut<'a, f32, 2>,
    strokes: &'a [Atomic<u32>],
}

#[kernel]
fn paint(mut canvas: Canvas, brush: Brush) {
    let [y, x] = [global_id().y, global_id().x];
    if brush.is_on && y >= brush.corner[0] as usize && x >= brush.corner[1] as usize {
        canvas.pixels[[y, x]] += brush.depth;
        canvas.strokes[0].fetch_add(1, Ordering::Relaxed, Scope::Device);
    }
}

fn steps_fill_copy_and_take_views_structs_and_constants(queue: &Queue) -> Result<()> {
    let constant = Operand::value(Brush { is_on: true, depth: 10.0, corner: [1, 2] });
    let dab = Graph::builder("dab").launch(
        paint::export(),
        GraphGrid::items("image"),
        ["image".into(), "count".into(), constant],
    );
    let graph = Graph::builder("draw")
        .fill("image", 1.0f32)
        .launch(paint::export(), GraphGrid::items("image"), ["image", "count", "brush"])
        .copy("image", "before")
        .include(&dab.build()?)
        .build()?;
    let parameters = Vec::from_iter(graph.parameters().map(|it| it.to_string()));
    assert_eq!(
        parameters,
        [
            "image: ViewMut<f32, 2>",
            "count: &mut [u32]",
            "brush: Brush { is_on: bool, depth: f32, corner: [u16; 2] }",
            "before: &mut [_]"
        ]
    );

    let (mut image, mut before, mut count) =
        (queue.zeros::<f32>(6)?, queue.zeros::<f32>(6)?, queue.zeros::<u32>(1)?);
    let mut bindings = Bindings::new();
    bindings
        .view_mut("image", image.view_mut([2, 3])?)
        .buffer_mut("before", &mut before)
        .buffer_mut("count", &mut count);
    for is_on in [false, true] {
        graph
            .launch(queue, bindings.value("brush", Brush { is_on, depth: 0.5, corner: [0, 1] }))?;
    }
    drop(bindings);
    assert_eq!(queue.download(&before)?, [1.0, 1.5, 1.5, 1.0, 1.5, 1.5]);
    assert_eq!(queue.download(&image)?, [1.0, 1.5, 1.5, 1.0, 1.5, 11.5]);
    assert_eq!(queue.download(&count)?, [6]);
    Ok(())
}

fn a_name_may_be_a_slice_in_one_step_and_a_view_in_another(queue: &Queue) -> Result<()> {
    #[kernel]
    fn add_row(mut y: ViewMut<i32, 2>) {
        y[[global_id().y, global_id().x]] += global_id().y as i32;
    }
    let graph = Graph::builder("g").fill("y", 1).include(&chain(1)?);
    let graph = graph.launch(add_row::export(), GraphGrid::items("y"), ["y"]).build()?;
    let (mut y, x) = (queue.zeros::<i32>(8)?, queue.upload(&[5; 6])?);
    graph.launch(
        queue,
        Bindings::new().view_mut("y", y.view_mut([2, 3])?).buffer("x", &x).value("a", 2),
    )?;
    assert_eq!(queue.download(&y)?, [7, 7, 7, 8, 8, 8, 0, 0]);
    Ok(())
}

fn the_event_has_a_fault_that_the_last_step_does_not_share(queue: &Queue) -> Result<()> {
    let graph = Graph::builder("g").include(&chain(2)?).fill("z", 1).build()?;
    let (mut y, mut z, x) =
        (queue.zeros::<i32>(2)?, queue.zeros::<i32>(1)?, queue.zeros::<i32>(1)?);
    let event = graph.launch(
        queue,
        Bindings::new()
            .buffer_mut("y", &mut y)
            .buffer_mut("z", &mut z)
            .buffer("x", &x)
            .value("a", 2),
    )?;
    assert_eq!((fault_of(event.wait()).kernel(), queue.download(&z)?), ("scale_add", vec![1]));
    while queue.wait().is_err() {}
    Ok(())
}

fn no_other_type_serves_for_an_enum_or_a_struct(queue: &Queue) -> Result<()> {
    #[derive(Clone, Copy, Value)]
    enum Side {
        Left,
        Right,
    }
    #[kernel]
    fn pick(side: Side, out: &mut [u32]) {
        out[side as usize] = 1;
    }
    let (kernel, mut out, mut given) =
        (Kernel::from(pick::export()), queue.zeros::<u32>(2)?, Bindings::new());
    let launch = |given: &Bindings<'_>| kernel.launch(queue, Grid::items(1), given);
    let wanted = "`side` takes `Side { Left = 0, Right = 1 }`, but was given a value of";
    assert_refused(launch(given.buffer_mut("out", &mut out).value("side", 1 << 30)), wanted);
    assert_refused(launch(given.value("side", Some(Side::Left))), wanted);
    launch(given.value("side", Side::Right))?;
    assert_eq!(queue.download(&out)?, [0, 1]);
    Ok(())
}

#[kernel]
fn sow(mut x: FieldMut<i32, 1>, step: i32) {
    x[step * global_id().x as i32] += 1;
}

#[kernel]
fn reap(x: Field<i32, 1>, sum: &[Atomic<i32>]) {
    sum[0].fetch_add(x[x.cell()], Ordering::Relaxed, Scope::Device);
}

pub(super) fn blocks() -> Layout<1> {
    Layout::new().pointer([50]).named("blocks").capacity(4).dense([4]).field::<i32>("x")
}

/// Adds `seeds` to `sum`, and 100 for each cell of a block with one.
pub(super) fn harvest() -> Result<Graph> {
    let reaped = |graph: isokern::graph::GraphBuilder| {
        graph.launch(reap::export(), Grid::active(), ["x", "sum"])
    };
    let sown = Graph::builder("harvest").clear("x").launch(
        sow::export(),
        GraphGrid::items("seeds"),
        ["x", "step"],
    );
    reaped(reaped(reaped(sown).fill_field::<i32, 1>("x", 100)).deactivate_all("blocks")).build()
}

fn steps_work_on_fields(queue: &Queue) -> Result<()> {
    let (graph, tree, mut sum) = (harvest()?, Tree::new(queue, &blocks())?, queue.zeros::<i32>(1)?);
    let mut bindings = Bindings::new();
    bindings.tree(&tree).buffer_mut("sum", &mut sum).value("step", 9);
    for seeds in [3usize, 6, 12] {
        graph.launch(queue, bindings.value("seeds", seeds))?;
    }
    drop(bindings);
    assert_eq!(queue.download(&sum)?, [21 * 401]);
    Ok(())
}

fn replays_keep_their_order_across_queues_and_threads(queue: &Queue) -> Result<()> {
    let (graph, other) = (&chain(3)?, &queue.device().queue()?);
    let (mut y, x) = (queue.zeros(64)?, queue.upload(&[1; 64])?);
    let mut bindings = Bindings::new();
    let bindings = &*bindings.buffer_mut("y", &mut y).buffer("x", &x).value("a", 1);
    std::thread::scope(|scope| {
        let replay =
            |queue| move || (0..30).try_for_each(|_| graph.launch(queue, bindings).map(drop));
        let threads = [queue, other, other].map(|queue| scope.spawn(replay(queue)));
        threads.into_iter().try_for_each(|thread| thread.join().expect("it does not panic"))
    })?;
    assert_same(&queue.download(&y)?, [270; 64]);
    Ok(())
}

fn a_graph_is_checked_when_it_is_built(_: &Queue) -> Result<()> {
    let (new, grid) = (|| Graph::builder("g"), Grid::items(1));
    let launch =
        |operands: &[&str]| new().launch(scale_add::export(), grid, operands.iter().copied());
    let refusals = [
        (
            launch(&["y", "x"]),
            "step 1 of graph `g`: scale_add(y: &mut [i32], x: &[i32], a: i32) takes 3 arguments, not 2",
        ),
        (launch(&["y", "x", "y"]), "it takes `y: i32`, but an earlier step takes `y: &mut [i32]`"),
        (launch(&["y", "x", "a"]).fill("x", 0u32), "step 2 of graph `g`: it takes `x: &mut [u32]`"),
        (launch(&["y", "x", "a"]).clear("x"), "an earlier step takes `x: &[i32]`"),
        (launch(&["y", "x", ""]), "is empty"),
        (
            new().launch(
                scale_add::export(),
                grid,
                ["y".into(), "x".into(), Operand::value(1.0f32)],
            ),
            "`a` takes `i32`, but was given a value of `f32`",
        ),
        (
            new().launch(scale_add::export(), Grid::active(), ["y", "x", "a"]),
            "never calls `cell()`",
        ),
        (
            new().launch(scale_add::export(), GraphGrid::covering("y"), ["y", "x", "a"]),
            "but it has none",
        ),
        (
            new().launch(sow::export(), GraphGrid::items("x"), ["x", "step"]),
            "not from `x: FieldMut<i32, 1>`",
        ),
        (new().copy("a", "a"), "to itself"),
        (
            new().copy("a", "b").fill("a", 0u8).fill("b", 0i8),
            "it copies `a: &mut [u8]` to `b: &mut [i8]`",
        ),
    ];
    refusals.into_iter().for_each(|(graph, phrase)| assert_refused(graph.build(), phrase));
    Ok(())
}

fn a_replay_with_a_wrong_argument_queues_nothing(queue: &Queue) -> Result<()> {
    let graph = Graph::builder("g")
        .fill("y", 7)
        .copy("y", "z")
        .launch(scale_add::export(), GraphGrid::items("a"), ["y", "x", "a"])
        .build()?;
    let (mut y, mut z, x) =
        (queue.zeros::<i32>(2)?, queue.zeros::<i32>(2)?, queue.zeros::<i32>(2)?);
    let (mut floats, mut long) = (queue.zeros::<f32>(2)?, queue.zeros::<i32>(3)?);
    let foreign = Device::check(1).queue()?.zeros::<i32>(2)?;
    let mut given = Bindings::new();
    let refuse = |given: &Bindings<'_>, phrase| assert_refused(graph.launch(queue, given), phrase);
    refuse(
        given.buffer_mut("y", &mut y).buffer_mut("z", &mut z),
        "cannot launch graph `g`: it was given nothing for `x: &[i32]`",
    );
    refuse(
        given.buffer("x", &x).value("a", 2u32),
        "`a` takes `i32`, but was given a value of `u32`",
    );
    refuse(given.buffer("a", &x), "`a` takes `i32`, but was given a buffer of `i32`");
    refuse(given.value("a", -1), "it is negative");
    refuse(given.value("a", 2).buffer("x", &foreign), "but the queue is on");
    refuse(
        given.buffer("x", &x).buffer("z", &x),
        "it may write `z`, which was given only for reading",
    );
    refuse(given.buffer_mut("z", &mut floats), "a buffer of `f32` with 8");
    refuse(given.buffer_mut("z", &mut long), "a buffer of `i32` with 12");
    refuse(
        given.value("b", 2),
        r#"there is no parameter named "b"; the parameters are ["y", "z", "x", "a"]"#,
    );
    drop(given);
    assert_eq!(queue.download(&y)?, [0, 0]);

    let sized = Graph::builder("g")
        .fill("y", 7)
        .launch(scale_add::export(), GraphGrid::items("n"), ["y", "y", "a"])
        .build()?;
    let mut launch = |n: usize| {
        sized.launch(queue, Bindings::new().buffer_mut("y", &mut z).value("a", 1).value("n", n))
    };
    launch(2)?;
    assert_refused(launch(usize::MAX), "is too large");
    assert_eq!(queue.download(&z)?, [14, 14]);

    let kernel = Kernel::from(scale_add::export());
    kernel.launch(
        queue,
        Grid::items(1),
        Bindings::new().buffer_mut("y", &mut y).buffer("x", &queue.upload(&[4])?).value("a", 0),
    )?;
    assert_eq!(queue.download(&y)?, [4, 0]);
    Ok(())
}

cases![
    each_replay_has_its_own_arguments,
    graphs_of_many_lengths_take_turns,
    a_fault_belongs_to_its_own_replay,
    steps_fill_copy_and_take_views_structs_and_constants,
    a_name_may_be_a_slice_in_one_step_and_a_view_in_another,
    the_event_has_a_fault_that_the_last_step_does_not_share,
    no_other_type_serves_for_an_enum_or_a_struct,
    steps_work_on_fields,
    replays_keep_their_order_across_queues_and_threads,
    a_graph_is_checked_when_it_is_built,
    a_replay_with_a_wrong_argument_queues_nothing,
];
