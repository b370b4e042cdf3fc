//! A module with a small kernel for each kind of parameter.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use isokern::field::{FieldMut, Layout};
use isokern::graph::{Graph, GraphGrid};
use isokern::image::Rgba8;
use isokern::module::{Module, ModuleBuilder, Target};
use isokern::prelude::*;

#[global]
static TOTAL: Atomic<u32> = 40;

#[derive(Clone, Copy, Value)]
struct Brush {
    is_on: bool,
    depth: f32,
}

#[kernel]
fn saxpy(y: &mut [f32], x: &[f32], a: f32) {
    y[global_id().x] += a * x[global_id().x];
}

#[kernel(group = 8)]
fn tally(step: u32) {
    TOTAL.fetch_add(step, Ordering::Relaxed, Scope::Device);
}

#[kernel]
fn dab(mut canvas: ViewMut<f32, 2>, brush: Brush) {
    let [y, x] = [global_id().y, global_id().x];
    if brush.is_on {
        canvas[[y, x]] = brush.depth * (10 * y + x) as f32;
    }
}

#[kernel]
fn greens(out: &mut [f32], image: View<Rgba8, 2>) {
    out[global_id().x] = image.read([1, global_id().x])[1];
}

#[kernel]
fn sow(mut seeds: FieldMut<i32, 1>) {
    seeds[20 * global_id().x as i32] += 7;
}

#[kernel]
fn greet() {
    println!("from a kernel");
}

#[kernel]
fn bump(bytes: &mut [u8]) {
    bytes[0] += 1;
}
pub const BUMP_PLACE: (&str, u32) = (file!(), line!() - 2);

fn builder() -> isokern::Result<ModuleBuilder> {
    let twice = Graph::builder("twice")
        .fill("y", 1.0f32)
        .launch(saxpy::export(), GraphGrid::items("y"), ["y", "x", "a"])
        .launch(saxpy::export(), GraphGrid::items("y"), ["y", "x", "a"]);
    let soil = Layout::new().pointer([8]).named("plots").dense([8]).field::<i32>("seeds");
    let kernels = [tally::export(), dab::export(), greens::export(), sow::export()];
    let kernels = kernels.into_iter().chain([greet::export(), bump::export()]);
    let builder = kernels.fold(Module::builder(), ModuleBuilder::kernel);
    Ok(builder.graph(&twice.build()?).layout("soil", &soil).ready_for(&[Target::Baseline]))
}

pub fn module() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| super::saved("basics.ikm", builder()))
}

/// Only `saxpy`, as the manual saves it.
pub fn saxpy_module() -> PathBuf {
    super::saved("saxpy.ikm", Ok(Module::builder().kernel(saxpy::export()).ready_for(Target::CPU)))
}
