//! Saved modules, which load on any device.

use isokern::field::Tree;
use isokern::graph::Bindings;
use isokern::module::{Module, ModuleBuilder, Target};

use super::graphs::{assert_refused, blocks, chain, harvest, scale_add};
use super::prelude::*;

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

fn everything() -> Result<ModuleBuilder> {
    let kernels = Module::builder()
        .kernel(weigh::export::<f32>())
        .kernel(weigh::export::<u8>().named("weigh_bytes"));
    Ok(kernels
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
    let (module, other) = (loaded(&everything()?)?, loaded(&everything()?)?);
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

fn graphs_and_layouts_run(queue: &Queue, builder: &ModuleBuilder) -> Result<()> {
    let module = loaded(builder)?;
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
    graphs_and_layouts_run(queue, &everything()?)
}

/// Only `cuda` takes it, and the others pass it over.
fn ready_ptx_gives_the_same(queue: &Queue) -> Result<()> {
    graphs_and_layouts_run(queue, &everything()?.ready_for(&[Target::Cuda]))
}

fn a_mistake_is_reported_when_the_module_is_made(_: &Queue) -> Result<()> {
    let twice = Module::builder().kernel(weigh::export::<f32>()).kernel(weigh::export::<u8>());
    let again = Module::builder().kernel(loaded(&everything()?)?.kernel("weigh")?);
    assert_refused(twice.to_bytes(), "two kernels are named `weigh`");
    assert_refused(again.to_bytes(), "cannot be saved in another");
    assert_refused(everything()?.graph(&chain(1)?).to_bytes(), "two graphs named `chain`");
    assert_refused(everything()?.layout("bad", &blocks().dense([0])).to_bytes(), "at least 1");
    assert_refused(everything()?.group_size("wiegh", 64).to_bytes(), "no kernel named");
    Ok(())
}

cases![
    kernels_share_the_globals_of_their_loading,
    graphs_and_layouts_come_back,
    ready_ptx_gives_the_same,
    a_mistake_is_reported_when_the_module_is_made,
];
