//! A pinwheel turns in a sparse field. The squares around it are the blocks that each level has active.
//!
//!     cargo run --release --example figure [FILE.png]

mod animation;

use std::f32::consts::TAU;

use animation::Animation;
use isokern::Result;
use isokern::field::{Field, FieldMut, Layout, Level, Tree};
use isokern::prelude::*;

const BLADES: i32 = 3;
/// The greatest value is 2, and a cell has three ancestors.
const BRIGHTEST: u8 = 5;

/// 2 on the pinwheel's rim, 1 inside it and 0 outside.
#[func]
fn pinwheel([y, x]: [i32; 2], side: i32, turn: Complex<f32>) -> i32 {
    let from_middle = |along: i32| (2 * along + 1 - side) as f32 / side as f32;
    let point = Complex::new(from_middle(x), from_middle(y)) * turn;
    let radius = point.norm_sqr().sqrt();
    // The further out, the further round, which curves the blades.
    let bent = point * Complex::new(1.0, 3.0 * radius * radius);
    let wave = (bent / bent.norm_sqr().sqrt()).powi(BLADES).re;
    let depth = (0.55 + 0.38 * wave - radius).min(radius - 0.08);
    i32::from(depth > 0.0) + i32::from(depth > 0.0 && depth < 0.04)
}

#[kernel]
fn stamp(mut figure: FieldMut<i32, 2>, turn: Complex<f32>) {
    let cell = [global_id().y as i32, global_id().x as i32];
    let value = pinwheel(cell, figure.extent()[0], turn);
    // Writing a zero would activate the cell too.
    if value != 0 {
        figure[cell] = value;
    }
}

#[kernel]
fn paint(
    mut pixels: ViewMut<u8, 2>,
    figure: Field<i32, 2>,
    coarse: Level<2>,
    middle: Level<2>,
    fine: Level<2>,
) {
    let id = global_id();
    let cell = [id.y as i32, id.x as i32];
    let active = |level: Level<2>| i32::from(level.is_active(figure.rescale(cell, level)));
    let total = figure[cell] + active(coarse) + active(middle) + active(fine);
    pixels[[id.y, id.x]] = total as u8 * (255 / BRIGHTEST);
}

/// The side is a multiple of 64.
fn canvas(queue: &Queue, side: usize) -> Result<Tree<2>> {
    let layout = Layout::new().pointer([side / 64; 2]).named("coarse");
    let layout = layout.pointer([4, 4]).named("middle").pointer([4, 4]).named("fine");
    Tree::new(queue, &layout.dense([4, 4]).field::<i32>("figure"))
}

fn draw(tree: &Tree<2>, turn: Complex<f32>) -> Result<Vec<u8>> {
    let (queue, mut figure) = (tree.queue(), tree.field::<i32>("figure")?);
    let (coarse, middle, fine) =
        (tree.level("coarse")?, tree.level("middle")?, tree.level("fine")?);
    let shape @ [height, width] = figure.level().extent();
    let (grid, mut pixels) = (Grid::items([width, height]), queue.zeros(width * height)?);
    tree.clear()?;
    stamp::launch(queue, grid, &mut figure, turn)?;
    paint::launch(queue, grid, pixels.view_mut(shape)?, &figure, &coarse, &middle, &fine)?;
    queue.download(&pixels)
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let (side, frames) = (512, 75);
    let tree = canvas(&Device::from_env()?.queue()?, side)?;
    let colours = &[
        [8, 10, 24],
        [22, 34, 66],
        [36, 66, 112],
        [60, 116, 164],
        [240, 150, 60],
        [255, 240, 200],
    ];
    // The last frame leads into the first, one blade on.
    let turn = |frame| Complex::cis(TAU / BLADES as f32 * frame as f32 / frames as f32);
    Animation { name: "figure.png", size: [side; 2], frames, colours }
        .record(|frame| draw(&tree, turn(frame)))
}

#[test]
fn each_frame_is_what_a_loop_on_the_host_paints() -> Result<()> {
    let checker = Device::check(0);
    for (device, side) in [(&Device::from_env()?, 512), (&checker, 64)] {
        let tree = canvas(&device.queue()?, side as usize)?;
        for turn in [0.0, 1.0].map(Complex::cis) {
            let cells = || (0..side * side).map(|at| [at / side, at % side]);
            let ancestors =
                |cell: [i32; 2]| [64, 16, 4].map(|size| (size, cell.map(|it| it / size)));
            let stamped = cells().filter(|&cell| pinwheel(cell, side, turn) != 0);
            let active: std::collections::HashSet<_> = stamped.flat_map(ancestors).collect();
            let expected = Vec::from_iter(cells().map(|cell| {
                let count = ancestors(cell).iter().filter(|it| active.contains(it)).count();
                (pinwheel(cell, side, turn) as u8 + count as u8) * (255 / BRIGHTEST)
            }));
            assert!(expected.contains(&255), "the rim must show");
            assert!(draw(&tree, turn)? == expected, "{device} paints another picture");
        }
    }
    assert_eq!(checker.report()?.findings, []);
    Ok(())
}
