//! What fields promise about waits and upkeep, and their files as other programs read them.

use std::process::Command;
use std::sync::mpsc;

use isokern::Profiler;
use isokern::field::{FieldMut, Layout, Tree};
use serde_json::{Value, json};

use crate::folder::Folder;
use crate::prelude::*;

#[kernel]
fn touch(mut x: FieldMut<i32, 1>, at: i32) {
    x[at] += 1;
}

#[kernel]
fn double(mut x: FieldMut<i32, 1>) {
    let cell = x.cell();
    x[cell] *= 2;
}

fn layout() -> Layout<1> {
    Layout::new().pointer([9]).pointer([9]).capacity(20).limit(20).dense([4]).field::<i32>("x")
}

/// A wait for the device would hang here, since its queue is held up until the end.
fn a_loop_over_active_cells_waits_for_nothing(device: &Device) -> Result {
    if device.backend() == isokern::Backend::Check {
        cannot_run("the checker waits for the count of blocks, to leave out idle groups");
    }
    let queue = device.queue()?;
    let tree = Tree::new(&queue, &layout())?;
    let (mut x, (release, held)) = (tree.field("x")?, mpsc::channel::<()>());
    queue.callback(move || _ = held.recv())?;
    touch::launch(&queue, Grid::items(1), &mut x, 7)?;
    tree.clear()?;
    for at in [300, 5] {
        touch::launch(&queue, Grid::items(1), &mut x, at)?;
        double::launch(&queue, Grid::active(), &mut x)?;
    }
    drop(release);
    assert_eq!(x.values()?.to_vec()?, [0, 2, 0, 0, 4, 0, 0, 0]);
    Ok(())
}

fn counts_the_kernels_of_loops() -> Result {
    let queue = Device::select("cpu")?.queue()?;
    let mut x = Tree::new(&queue, &layout())?.field("x")?;
    touch::launch(&queue, Grid::items(1), &mut x, 7)?;
    let profiler = Profiler::start()?;
    for _ in 0..10 {
        double::launch(&queue, Grid::active(), &mut x)?;
    }
    queue.wait()?;
    let profile = profiler.finish()?;
    let listings = profile.rows().filter(|row| row.name().contains("list_blocks"));
    assert_eq!(listings.map(|row| row.calls()).max(), Some(2), "one for each level: {profile}");
    Ok(())
}

fn blocks_are_listed_again_only_after_a_change() -> Result {
    Child::new(counts_the_kernels_of_loops).succeed().map(drop)
}

/// What a Python program prints as JSON, when it is given a file.
fn read_with(program: &str, path: &std::path::Path) -> Result<Value> {
    let Some(python) = std::env::var_os("ISOKERN_TEST_PYTHON") else {
        cannot_run("set ISOKERN_TEST_PYTHON to a Python that has `vtk`, as scripts/test does");
    };
    let output = Command::new(python).args(["-c", program]).arg(path).output()?;
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    Ok(serde_json::from_slice(&output.stdout)?)
}

const READ_VTK: &str = "
import json, sys
from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader
reader, sizes = vtkXMLUnstructuredGridReader(), vtkCellSizeFilter()
reader.SetFileName(sys.argv[1])
sizes.SetInputConnection(reader.GetOutputPort())
sizes.Update()
grid, measured = reader.GetOutput(), sizes.GetOutput().GetCellData()
cells, data = range(grid.GetNumberOfCells()), grid.GetCellData()
arrays = map(data.GetArray, range(data.GetNumberOfArrays()))
print(json.dumps({
    'points': grid.GetNumberOfPoints(),
    'bounds': [grid.GetCell(at).GetBounds() for at in cells],
    'sizes': [[round(measured.GetArray(it).GetValue(at), 9) for it in ('Length', 'Area', 'Volume')] for at in cells],
    'data': {it.GetName(): [it.GetTuple(at) for at in cells] for it in arrays},
}))
";

fn vtk_reads_each_cell_where_it_lies() -> Result {
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    struct Mixed {
        level: f16,
        depth: i16,
    }
    let (queue, folder) = (Device::check(0).queue()?, Folder::new()?);
    let (path, name) = (folder.join("cells.vtu"), "<flow> & \"é\"");
    let layout = Layout::new().origin([-4, 0, 10]).pointer([2; 3]).bitmasked([4; 3]);
    let mut flow = Tree::new(&queue, &layout.field::<[f32; 2]>(name))?.field(name)?;
    flow.save_vtk(&path)?;
    assert_eq!(read_with(READ_VTK, &path)?["bounds"], json!([]));
    flow.set([-3, 2, 13], [1.5f32, -2.0])?;
    flow.set([-3, 2, 14], [0.25, 8.0])?;
    flow.save_vtk(&path)?;
    let expected = json!({
        "points": 12,
        "bounds": [[13.0, 14.0, 2.0, 3.0, -3.0, -2.0], [14.0, 15.0, 2.0, 3.0, -3.0, -2.0]],
        "sizes": [[0.0, 0.0, 1.0], [0.0, 0.0, 1.0]],
        "data": {name: [[1.5, -2.0], [0.25, 8.0]]},
    });
    assert_eq!(read_with(READ_VTK, &path)?, expected);

    let layout = Layout::new().bitmasked([3, 9]).field::<Mixed>("sea");
    let mut sea = Tree::new(&queue, &layout)?.field("sea")?;
    sea.set([1, 7], Mixed { level: f16::from_f32(0.5), depth: -300 })?;
    sea.save_vtk(&path)?;
    let expected = json!({
        "points": 4,
        "bounds": [[7.0, 8.0, 1.0, 2.0, 0.0, 0.0]],
        "sizes": [[0.0, 1.0, 0.0]],
        "data": {"sea.0": [[0.5]], "sea.1": [[-300.0]]},
    });
    assert_eq!(read_with(READ_VTK, &path)?, expected);
    Ok(())
}

fn a_slice_is_a_picture_and_a_failed_save_leaves_the_old_one() -> Result {
    const READ: &str =
        "import sys, numpy, PIL.Image; print(numpy.array(PIL.Image.open(sys.argv[1])).tolist())";
    let (queue, folder) = (Device::check(0).queue()?, Folder::new()?);
    let layout = Layout::new().pointer([2; 4]).dense([2; 4]).field::<u8>("x");
    let (mut x, path) = (Tree::new(&queue, &layout)?.field("x")?, folder.join("slice.png"));
    x.set([2, 3, 0, 1], 200u8)?;
    let colour = |value| [value, 1, 2];
    x.save_png(&path, [1, 3, 0, 0], [2, 1, 1, 3], colour)?;
    let refusals = [
        (x.save_png(&path, [0; 4], [2, 2, 2, 1], colour), "all but two axes"),
        (x.save_png(&path, [3; 4], [2, 2, 1, 1], colour), "reach outside"),
        (x.save_png(folder.join("no/slice.png"), [0; 4], [1; 4], colour), "cannot write"),
        (x.save_vtk(&path), "VTK has three axes"),
    ];
    for (result, phrase) in refusals {
        assert!(result.as_ref().is_err_and(|it| it.to_string().contains(phrase)), "{result:?}");
    }
    let pixels = [[0, 0, 0], [0, 200, 0]].map(|row| row.map(colour));
    assert_eq!(folder.names()?, ["slice.png"]);
    assert_eq!(read_with(READ, &path)?, json!(pixels));
    Ok(())
}

suite! {
    Once: blocks_are_listed_again_only_after_a_change, vtk_reads_each_cell_where_it_lies,
        a_slice_is_a_picture_and_a_failed_save_leaves_the_old_one;
    OnEachDevice: a_loop_over_active_cells_waits_for_nothing;
    Body: counts_the_kernels_of_loops;
}
