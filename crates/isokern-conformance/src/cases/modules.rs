//! Saved modules, which load on any device.

use isokern::field::Tree;
use isokern::graph::Bindings;
use isokern::module::{Module, ModuleBuilder, Target};

use super::graphs::{blocks, chain, harvest, scale_add};
use super::prelude::*;
use crate::expect::assert_refused;

#[global]
static LAUNCHES: Atomic<u32> = 40;
#[constant]
static WEIGHTS: [f32; 2] = [0.5, 4.0];

#[kernel]
fn weigh<T: Number>(values: &mut [T]) {
    let at = global_id().x;
    values[at] = (values[at].cast::<f32>() * WEIGHTS[at % 2]).cast();
    if at == 0 {
        LAUNCHES.fetch_add(1, Ordering::Relaxed, Scope::Device);
    }
}
const WEIGH_LINE: u32 = line!() - 5;

/// It has many forms of the IR, so that the stored modules hold each release to them.
#[kernel(group = 32)]
fn blend(mut image: ViewMut<f32, 2>, scale: f32) {
    let (mut tile, at) = (shared::<f32, 32>(), local_id().x);
    tile[at] = (at as f32 * scale).sqrt().exp();
    barrier();
    let total = (0..at).fold(0.0, |sum, other| sum + tile[31 - other].floor());
    assert!(scale >= 0.0, "the scale is {scale:>8.2}");
    if scale > 100.0 {
        println!("item {at} has {total}");
    }
    image[[at / 8, at % 8]] = total;
}

/// What the first format's release wrote. It must load for ever, and is never made again.
pub const FORMAT_1: &[u8] = include_bytes!("format-1.ikm");

pub fn sample_module() -> Result<ModuleBuilder> {
    let kernels = Module::builder()
        .kernel(weigh::export::<f32>())
        .kernel(weigh::export::<u8>().named("weigh_bytes"));
    Ok(kernels
        .kernel(blend::export())
        .kernel(scale_add::export())
        .graph(&chain(3)?)
        .graph(&harvest()?)
        .layout("soil", &blocks()))
}

fn loaded(builder: &ModuleBuilder) -> Result<Module> {
    // SAFETY: it has just been made, of safe kernels.
    unsafe { Module::from_bytes(&builder.to_bytes()?) }
}

fn kernels_share_the_globals_of_their_loading(queue: &Queue) -> Result<()> {
    let (module, other) = (loaded(&sample_module()?)?, loaded(&sample_module()?)?);
    let (mut floats, mut bytes) = (queue.upload(&[3.0f32, 3.0])?, queue.upload(&[9u8, 9])?);
    module.kernel("weigh")?.launch(
        queue,
        Grid::items(2),
        Bindings::new().buffer_mut("values", &mut floats),
    )?;
    module.write_global(queue, "WEIGHTS", &[2.0f32, 3.0])?;
    let kernel = module.kernel("weigh_bytes")?;
    kernel.launch(queue, Grid::items(2), Bindings::new().buffer_mut("values", &mut bytes))?;
    assert_eq!(
        (queue.download(&floats)?, queue.download(&bytes)?),
        (vec![1.5, 12.0], vec![18, 27])
    );
    assert_eq!(module.read_global::<u32>(queue, "LAUNCHES")?, [42]);
    assert_eq!(other.read_global::<u32>(queue, "LAUNCHES")?, [40]);
    assert_refused(
        module.write_global(queue, "WEIGHTS", &[1.0f32]),
        "has 8 bytes, but was given 4",
    );
    assert_refused(module.read_global::<u64>(queue, "LAUNCHES"), "no whole elements");

    drop(module);
    kernel.launch(queue, Grid::items(3), Bindings::new().buffer_mut("values", &mut bytes))?;
    let fault = fault_of(queue.wait());
    assert_eq!((fault.kernel(), fault.file(), fault.line()), ("weigh_bytes", file!(), WEIGH_LINE));
    Ok(())
}

/// Launches all but `weigh_bytes`, and checks the results.
pub fn run_sample_module(queue: &Queue, module: &Module) -> Result<()> {
    let (mut image, mut floats) = (queue.zeros::<f32>(32)?, queue.upload(&[3.0f32; 2])?);
    module.kernel("blend")?.launch(
        queue,
        Grid::covering(32),
        Bindings::new().view_mut("image", image.view_mut([4, 8])?).value("scale", 0.0f32),
    )?;
    assert_same(&queue.download(&image)?, (0..32).map(|at| at as f32));
    module.kernel("weigh")?.launch(
        queue,
        Grid::items(2),
        Bindings::new().buffer_mut("values", &mut floats),
    )?;
    assert_eq!(
        (queue.download(&floats)?, module.read_global(queue, "LAUNCHES")?),
        (vec![1.5, 12.0], vec![41u32])
    );

    let (tree, mut sum) = (Tree::new(queue, &module.layout::<1>("soil")?)?, queue.zeros::<i32>(1)?);
    let mut bindings = Bindings::new();
    bindings.tree(&tree).buffer_mut("sum", &mut sum).value("step", 9).value("seeds", 3usize);
    module.graph("harvest")?.launch(queue, &bindings)?;
    let (mut y, x) = (queue.zeros::<i32>(1)?, queue.upload(&[1])?);
    module
        .graph("chain")?
        .launch(queue, Bindings::new().buffer_mut("y", &mut y).buffer("x", &x).value("a", 10))?;
    drop(bindings);
    assert_eq!((queue.download(&sum)?[0], queue.download(&y)?[0]), (1203, 111));
    assert_refused(module.layout::<2>("soil"), "has 1 axes, not 2");
    assert_refused(module.graph("soil"), r#"the graphs are ["chain", "harvest"]"#);
    Ok(())
}

fn graphs_and_layouts_come_back(queue: &Queue) -> Result<()> {
    run_sample_module(queue, &loaded(&sample_module()?)?)
}

/// Only `cuda` takes it, and the others pass it over.
fn ready_ptx_gives_the_same(queue: &Queue) -> Result<()> {
    run_sample_module(queue, &loaded(&sample_module()?.ready_for(&[Target::Cuda]))?)
}

fn a_module_of_the_first_format_runs(queue: &Queue) -> Result<()> {
    // SAFETY: it was made from the safe kernels here.
    run_sample_module(queue, &unsafe { Module::from_bytes(FORMAT_1) }?)
}

fn a_mistake_is_reported_when_the_module_is_made(_: &Queue) -> Result<()> {
    let twice = Module::builder().kernel(weigh::export::<f32>()).kernel(weigh::export::<u8>());
    let again = Module::builder().kernel(loaded(&sample_module()?)?.kernel("weigh")?);
    assert_refused(twice.to_bytes(), "two kernels are named `weigh`");
    assert_refused(again.to_bytes(), "cannot be saved in another");
    assert_refused(sample_module()?.graph(&chain(1)?).to_bytes(), "two graphs named `chain`");
    assert_refused(sample_module()?.layout("bad", &blocks().dense([0])).to_bytes(), "at least 1");
    assert_refused(sample_module()?.group_size("wiegh", 64).to_bytes(), "no kernel named");
    Ok(())
}

cases![
    kernels_share_the_globals_of_their_loading,
    graphs_and_layouts_come_back,
    ready_ptx_gives_the_same,
    a_module_of_the_first_format_runs,
    a_mistake_is_reported_when_the_module_is_made,
];
