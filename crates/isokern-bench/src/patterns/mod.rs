//! The `patterns` suite: inputs, references and launches, as `peers/README.md` defines them.

mod device;

use isokern::prelude::*;

use self::device::{ALONG_X, ALONG_Y, COLUMNS, GROUP, RADIUS, RELAXATION, TAPS, WEIGHTS};
use crate::inputs::{hash, tabulate, uniform};
use crate::kernels::{line, square, tiles};
use crate::measure::{Bench, Measurement};
use crate::{Result, Workload};

pub const WORKLOADS: &[Workload] = &[
    Workload::new("raymarch", [32, 1024, 4096], 1e-2, raymarch),
    Workload::new("blur", [64, 4096, 8192], 1e-6, blur),
    Workload::new("group_scan", [1 << 13, 1 << 24, 1 << 26], 0.0, group_scan),
    Workload::new("softmax", [8, 1 << 14, 1 << 16], 1e-5, softmax),
    Workload::new("lattice_boltzmann", [256, 2048, 4096], 1e-5, lattice_boltzmann),
];

fn raymarch(bench: &Bench, n: usize) -> Result<Measurement> {
    let expected = tabulate(n * n, |i| device::shade((i % n) as i32, (i / n) as i32, n as i32));
    bench.measure(n * n, &expected, |out| {
        device::raymarch::launch(&bench.queue, tiles(n), out, n as i32)
    })
}

fn blur(bench: &Bench, n: usize) -> Result<Measurement> {
    let image = square(n, 1);
    let weigh = |at: usize, value: &dyn Fn(usize) -> f64| {
        let term =
            |k: usize| f64::from(TAPS[k]) * value((at + k).saturating_sub(RADIUS).min(n - 1));
        (0..TAPS.len()).map(term).sum::<f64>()
    };
    let rows = tabulate(n * n, |i| weigh(i % n, &|x| image[i / n * n + x].into()));
    let expected = tabulate(n * n, |i| weigh(i / n, &|y| rows[y * n + i % n]));
    let image = bench.queue.upload(&image)?;
    bench.measure(n * n, &expected, |out| {
        device::blur::launch(&bench.queue, tiles(n), out, &image, n as i32)
    })
}

fn group_scan(bench: &Bench, n: usize) -> Result<Measurement> {
    let values = tabulate(n, |i| (hash(i, 1) & 255) as i32);
    let mut expected = Vec::with_capacity(n);
    for group in values.chunks(2 * GROUP) {
        expected
            .extend(group.iter().scan(0, |sum, value| Some(std::mem::replace(sum, *sum + value))));
    }
    let values = bench.queue.upload(&values)?;
    bench.measure(n / 2, &expected, |out| {
        device::group_scan::launch(&bench.queue, line(n / 2), out, &values)
    })
}

fn softmax(bench: &Bench, n: usize) -> Result<Measurement> {
    let logits = uniform(n * COLUMNS, 1, -5.0, 5.0);
    let sums = tabulate(n, |row| {
        logits[row * COLUMNS..][..COLUMNS].iter().map(|&it| f64::from(it).exp()).sum::<f64>()
    });
    let expected = tabulate(n * COLUMNS, |i| f64::from(logits[i]).exp() / sums[i / COLUMNS]);
    let logits = bench.queue.upload(&logits)?;
    bench.measure(n * GROUP, &expected, |out| {
        device::softmax::launch(&bench.queue, line(n * GROUP), out, &logits, COLUMNS as u32)
    })
}

fn lattice_boltzmann(bench: &Bench, n: usize) -> Result<Measurement> {
    let now = uniform(9 * n * n, 1, 0.05, 0.15);
    let cells = tabulate(n * n, |i| {
        let behind = |at: usize, step: i32| (at + n).wrapping_add_signed(-step as isize) % n;
        let f: [f64; 9] = std::array::from_fn(|q| {
            now[(q * n + behind(i / n, ALONG_Y[q])) * n + behind(i % n, ALONG_X[q])].into()
        });
        let density: f64 = f.iter().sum();
        let [ux, uy] = [ALONG_X, ALONG_Y]
            .map(|along| (0..9).map(|q| f64::from(along[q]) * f[q]).sum::<f64>() / density);
        std::array::from_fn::<_, 9, _>(|q| {
            let along = f64::from(ALONG_X[q]) * ux + f64::from(ALONG_Y[q]) * uy;
            let shape = 1.0 + 3.0 * along + 4.5 * along * along - 1.5 * (ux * ux + uy * uy);
            f[q] + f64::from(RELAXATION) * (f64::from(WEIGHTS[q]) * density * shape - f[q])
        })
    });
    let expected = tabulate(9 * n * n, |i| cells[i % (n * n)][i / (n * n)]);
    let (now, grid) = (bench.queue.upload(&now)?, Grid::groups([n / GROUP, n], [GROUP, 1]));
    bench.measure(n * n, &expected, |next| {
        device::lattice_boltzmann::launch(&bench.queue, grid, next, &now, n as i32)
    })
}
