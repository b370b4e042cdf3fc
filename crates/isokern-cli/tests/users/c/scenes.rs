//! A turning figure and a comet in sparse fields, driven from C and compared there with plain loops.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use isokern::Backend;
use isokern::field::{Field, FieldMut, Layout, Level, LevelMut};
use isokern::graph::{Graph, GraphGrid};
use isokern::module::{Module, ModuleBuilder, Target};
use isokern::prelude::*;

use super::{Program, device_for, say};

const SLOTS: usize = 8192;
const SUB_STEPS: u32 = 7;
const LAUNCHES: u32 = 10_000;

#[kernel]
fn wipe(mut coarse: LevelMut<2>) {
    let cell = coarse.cell();
    coarse.deactivate(cell);
}

/// A bar that is bright at one end, with a ring around it.
#[kernel]
fn stamp(mut figure: FieldMut<i32, 2>, turn: [f32; 2]) {
    let cell = [global_id().y as i32, global_id().x as i32];
    let (down, across) = ((cell[0] - 256) as f32, (cell[1] - 256) as f32);
    let (along, aside) = (across * turn[0] + down * turn[1], down * turn[0] - across * turn[1]);
    let square = along * along + 4.0 * aside * aside;
    if along.abs() < 200.0 && aside.abs() < 9.0 {
        figure[cell] = if along > 0.0 { 3 } else { 2 };
    } else if square > 20000.0 && square < 23000.0 {
        figure[cell] = 1;
    }
}

#[kernel]
fn paint(
    mut image: ViewMut<u8, 2>,
    figure: Field<i32, 2>,
    coarse: Level<2>,
    middle: Level<2>,
    fine: Level<2>,
) {
    let id = global_id();
    let cell = [id.y as i32, id.x as i32];
    let active = |level: Level<2>| i32::from(level.is_active(figure.rescale(cell, level)));
    image[[id.y, id.x]] = (figure[cell] + active(coarse) + active(middle) + active(fine)) as u8;
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Grain {
    x: f32,
    y: f32,
    vx: f32,
    vy: f32,
}

/// From -1 to 1.
#[func]
fn scattered(seed: u32) -> f32 {
    let mixed = seed.wrapping_mul(0x9e37_79b1);
    ((mixed ^ (mixed >> 15)).wrapping_mul(0x85eb_ca6b) >> 16) as f32 / 32768.0 - 1.0
}

/// A grain depends only on its number, so the order in which items take those does not show.
#[kernel]
fn spawn(mut dust: FieldMut<Grain, 1>, spawned: &[Atomic<u32>], head: Grain) {
    let number = spawned[0].fetch_add(1, Ordering::Relaxed, Scope::Device);
    let (vx, vy) = (head.vx + scattered(2 * number), head.vy + scattered(2 * number + 1));
    dust[(number % SLOTS as u32) as i32] = Grain { x: head.x, y: head.y, vx, vy };
}

#[kernel]
fn fly(mut dust: FieldMut<Grain, 1>) {
    let slot = dust.cell();
    let Grain { mut x, mut y, mut vx, mut vy } = dust[slot];
    for _ in 0..SUB_STEPS {
        let square = x * x + y * y + 0.01;
        let pull = 0.002 / (square * square.sqrt());
        (vx, vy) = (vx - x * pull, vy - y * pull);
        (x, y) = (x + vx * 0.004, y + vy * 0.004);
    }
    if x.abs() < 1.0 && y.abs() < 1.0 {
        dust[slot] = Grain { x, y, vx, vy };
    } else {
        dust.deactivate(slot);
    }
}

/// The light of all frames adds up, so the last image vouches for each.
#[kernel]
fn shine(light: &[Atomic<u32>], dust: Field<Grain, 1>) {
    let grain = dust[dust.cell()];
    let (row, column) = (((grain.y + 1.0) * 127.5) as usize, ((grain.x + 1.0) * 127.5) as usize);
    light[256 * row + column].fetch_add(1, Ordering::Relaxed, Scope::Device);
}

fn builder() -> isokern::Result<ModuleBuilder> {
    let canvas = Layout::new().pointer([8, 8]).named("coarse").pointer([4, 4]).named("middle");
    let canvas = canvas.pointer([4, 4]).named("fine").dense([4, 4]).field::<i32>("figure");
    let frame = Graph::builder("frame")
        .launch(spawn::export(), GraphGrid::items("births"), ["dust", "spawned", "head"])
        .launch(fly::export(), Grid::active(), ["dust"])
        .launch(shine::export(), Grid::active(), ["light", "dust"]);
    let kernels = [wipe::export(), stamp::export(), paint::export()];
    Ok((kernels.into_iter().fold(Module::builder(), ModuleBuilder::kernel))
        .layout("canvas", &canvas)
        .layout("sky", &Layout::new().bitmasked([SLOTS]).field::<Grain>("dust"))
        .graph(&frame.build()?)
        .ready_for(&[Target::Avx2, Target::Baseline, Target::Cuda]))
}

fn module() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| super::saved("scenes.ikm", builder()))
}

/// The arguments after the module's path depend on the device.
fn matches_the_host(name: &str, back_end: &str, arguments: impl Fn(&Device) -> Vec<u32>) {
    let Some(device) = device_for(&format!("{name} from C"), back_end) else { return };
    let program = Program::named(name, &["-O2"]);
    let mut command = program.on(back_end, module());
    command.args(arguments(&device).iter().map(u32::to_string));
    if back_end == "cpu" {
        command.env("ISOKERN_LLVM", "off");
    }
    let ran = program.passes(&mut command);
    assert!(ran.out.starts_with(&format!("on {back_end}")), "{}", ran.out);
    assert!(back_end != "cpu" || ran.err.is_empty(), "not all the code was ready: {}", ran.err);
}

fn frames_of_the_figure(device: &Device) -> Vec<u32> {
    vec![if device.backend() == Backend::Check { 2 } else { 5 }]
}

/// Launches, and births in each. A short run has more of those, so that the ring still comes round.
fn length_of_the_comet(device: &Device) -> Vec<u32> {
    let (launches, births) = match device.backend() {
        Backend::Check => (24, 384),
        _ if device.is_software() => (300, 64),
        _ => return vec![LAUNCHES, 8],
    };
    say(format_args!("the comet has {launches} launches, not {LAUNCHES}, on {device}"));
    vec![launches, births]
}

macro_rules! on_each_back_end {
    ($($back_end:ident)*) => {$(
        mod $back_end {
            use super::{frames_of_the_figure, length_of_the_comet, matches_the_host};

            #[test]
            fn the_figure_matches_a_loop_on_the_host() {
                matches_the_host("figure.c", stringify!($back_end), frames_of_the_figure);
            }

            #[test]
            fn the_comet_matches_a_loop_on_the_host() {
                matches_the_host("comet.c", stringify!($back_end), length_of_the_comet);
            }
        }
    )*};
}

on_each_back_end!(cpu check cuda vulkan opencl);
