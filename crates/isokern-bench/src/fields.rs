//! The `fields` suite: a shell in a sparse grid and a fluid step, as `peers/README.md` defines them.

use isokern::field::{Field, FieldMut, Layout, Tree, TreeField, TreeLevel};
use isokern::prelude::*;

use crate::inputs::{tabulate, uniform};
use crate::measure::{Bench, Measurement, Output, share_that_differ};
use crate::{Result, Workload};

const SIDES: [usize; 3] = [128, 512, 1024];

pub const WORKLOADS: &[Workload] = &[
    Workload::new("sparse_activate", SIDES, 0.0, activate),
    Workload::new("sparse_stencil", SIDES, 1e-5, stencil),
    Workload::new("sparse_deactivate", SIDES, 0.0, deactivate),
    Workload::new("mpm", [1 << 14, 1 << 18, 1 << 22], 1e-5, crate::mpm::step),
];

#[kernel]
fn write_cells(mut field: FieldMut<f32, 3>, cells: &[[i32; 3]], values: &[f32]) {
    field[cells[global_id().x]] = values[global_id().x];
}

#[kernel]
fn laplacian(source: Field<f32, 3>, mut result: FieldMut<f32, 3>) {
    let [i, j, k] = source.cell();
    result[[i, j, k]] = source[[i - 1, j, k]]
        + source[[i + 1, j, k]]
        + source[[i, j - 1, k]]
        + source[[i, j + 1, k]]
        + source[[i, j, k - 1]]
        + source[[i, j, k + 1]]
        - 6.0 * source[[i, j, k]];
}

struct Shell {
    /// In row-major order.
    cells: Vec<[i32; 3]>,
    values: Vec<f32>,
    uploaded: (Buffer<[i32; 3]>, Buffer<f32>),
    blocks: TreeLevel<3>,
    source: TreeField<f32, 3>,
    result: TreeField<f32, 3>,
}

impl Shell {
    fn new(queue: &Queue, side: usize) -> Result<Self> {
        let (n, squares) = (side as i32, [204, 209].map(|r| (r * side as i32 / 512).pow(2)));
        let slice = |i: usize| {
            let all = (0..n).flat_map(|j| (0..n).map(move |k| [i as i32, j, k]));
            let square = |cell: [i32; 3]| cell.map(|along| (along - n / 2).pow(2)).iter().sum();
            Vec::from_iter(all.filter(|&cell| (squares[0]..squares[1]).contains(&square(cell))))
        };
        let cells = tabulate(side, slice).concat();
        let values = uniform(cells.len(), 1, 1.0, 2.0);
        let blocks = Layout::new().pointer([side / 8; 3]).named("blocks").capacity(side * side / 8);
        let layout = blocks.dense([8; 3]).field::<f32>("source").field::<f32>("result");
        let tree = Tree::new(queue, &layout)?;
        Ok(Self {
            uploaded: (queue.upload(&cells)?, queue.upload(&values)?),
            cells,
            values,
            blocks: tree.level("blocks")?,
            source: tree.field("source")?,
            result: tree.field("result")?,
        })
    }

    fn write(&mut self, queue: &Queue) -> isokern::Result<isokern::Event> {
        let (cells, values) = &self.uploaded;
        write_cells::launch(queue, Grid::items(cells.len()), &mut self.source, cells, values)
    }

    fn read(&self, field: &TreeField<f32, 3>) -> isokern::Result<Vec<f32>> {
        field.gather(&self.uploaded.0)?.to_vec()
    }

    fn laplacian_at(&self, at: usize) -> f64 {
        let beside = |(axis, step): (usize, i32)| {
            let mut cell = self.cells[at];
            cell[axis] += step;
            self.cells.binary_search(&cell).map_or(0.0, |other| f64::from(self.values[other]))
        };
        let sum: f64 = (0..3).flat_map(|axis| [(axis, -1), (axis, 1)]).map(beside).sum();
        sum - 6.0 * f64::from(self.values[at])
    }
}

fn activate(bench: &Bench, side: usize) -> Result<Measurement> {
    let mut shell = Shell::new(&bench.queue, side)?;
    let measured = bench.repeat(shell.cells.len(), || {
        shell.blocks.deactivate_all()?;
        bench.time_once(|| shell.write(&bench.queue))
    })?;
    let error = share_that_differ(&shell.read(&shell.source)?, &shell.values);
    Ok(Measurement { error, ..measured })
}

fn stencil(bench: &Bench, side: usize) -> Result<Measurement> {
    let (queue, mut shell) = (&bench.queue, Shell::new(&bench.queue, side)?);
    shell.write(queue)?;
    let measured = bench.repeat(shell.cells.len(), || {
        bench.time_once(|| {
            laplacian::launch(queue, Grid::active(), &shell.source, &mut shell.result)
        })
    })?;
    let expected = tabulate(shell.cells.len(), |at| shell.laplacian_at(at));
    Ok(Measurement { error: f32::error(&shell.read(&shell.result)?, &expected), ..measured })
}

fn deactivate(bench: &Bench, side: usize) -> Result<Measurement> {
    let mut shell = Shell::new(&bench.queue, side)?;
    let measured = bench.repeat(shell.cells.len(), || {
        shell.write(&bench.queue)?;
        bench.time_once(|| shell.blocks.deactivate_all())
    })?;
    // The same blocks come back, and show whether they were zeroed.
    let left = shell.blocks.count()? as f64;
    shell.source.level().activate(&shell.uploaded.0)?;
    let error =
        left + share_that_differ(&shell.read(&shell.source)?, &vec![0.0; shell.cells.len()]);
    Ok(Measurement { error, ..measured })
}
