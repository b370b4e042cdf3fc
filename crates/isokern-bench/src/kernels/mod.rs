//! The `kernels` suite: inputs, references and launches, as `peers/README.md` defines them.

mod device;

use isokern::prelude::*;

use self::device::{GROUP, TILE, VALUES_PER_ITEM};
use crate::inputs::{hash, tabulate, uniform};
use crate::measure::{Bench, Measurement};
use crate::{Result, Workload};

pub const WORKLOADS: &[Workload] = &[
    Workload::new("triad", [1 << 16, 1 << 25, 1 << 26], 1e-6, triad),
    Workload::new("black_scholes", [1 << 15, 1 << 22, 1 << 25], 1e-5, black_scholes),
    Workload::new("mandelbrot", [64, 1024, 4096], 5e-3, mandelbrot),
    Workload::new("nbody", [512, 8192, 32768], 1e-4, nbody),
    Workload::new("matmul", [64, 1024, 2048], 1e-5, matmul),
    Workload::new("reduction", [1 << 14, 1 << 24, 1 << 26], 1e-5, reduction),
    Workload::new("histogram", [1 << 16, 1 << 24, 1 << 27], 0.0, histogram),
    Workload::new("stencil", [256, 4096, 8192], 1e-6, stencil),
    Workload::new("transpose", [256, 4096, 8192], 0.0, transpose),
    Workload::new("spmv", [1 << 13, 1 << 20, 1 << 22], 1e-5, spmv),
    Workload::new("launch_wait", [100, 10_000, 10_000], 0.0, |bench, n| launches(bench, n, true)),
    Workload::new("launch_queued", [100, 10_000, 10_000], 0.0, |bench, n| {
        launches(bench, n, false)
    }),
];

/// Launches the form of a kernel that the bench asks for.
macro_rules! launch {
    ($bench:expr, $kernel:ident, $($argument:expr),*) => {
        if $bench.fast_math {
            device::fast::$kernel::launch(&$bench.queue, $($argument),*)
        } else {
            device::exact::$kernel::launch(&$bench.queue, $($argument),*)
        }
    };
}

pub fn line(items: usize) -> Grid {
    Grid::groups(items / GROUP, GROUP)
}

pub fn tiles(n: usize) -> Grid {
    Grid::groups([n / TILE, n / TILE], [TILE, TILE])
}

pub fn square(n: usize, seed: u32) -> Vec<f32> {
    uniform(n * n, seed, -1.0, 1.0)
}

fn triad(bench: &Bench, n: usize) -> Result<Measurement> {
    let [b, c] = [1, 2].map(|seed| uniform(n, seed, 0.0, 1.0));
    let expected = tabulate(n, |i| f64::from(b[i]) + 3.0 * f64::from(c[i]));
    let (b, c) = (bench.queue.upload(&b)?, bench.queue.upload(&c)?);
    bench.measure(n, &expected, |a| launch!(bench, triad, line(n), a, &b, &c, 3.0))
}

fn black_scholes(bench: &Bench, n: usize) -> Result<Measurement> {
    fn cnd(d: f64) -> f64 {
        let k = 1.0 / (1.0 + 0.2316419 * d.abs());
        let terms = [1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153];
        let poly = terms.iter().fold(0.0, |sum, term| (sum + term) * k);
        let tail = 0.39894228 * (-0.5 * d * d).exp() * poly;
        if d > 0.0 { 1.0 - tail } else { tail }
    }
    let inputs = [uniform(n, 1, 5.0, 30.0), uniform(n, 2, 1.0, 100.0), uniform(n, 3, 0.25, 10.0)];
    let expected = tabulate(n, |i| {
        let [s, k, t] = inputs.each_ref().map(|input| f64::from(input[i]));
        let spread = 0.3 * t.sqrt();
        let d1 = ((s / k).ln() + 0.065 * t) / spread;
        s * cnd(d1) - k * (-0.02 * t).exp() * cnd(d1 - spread)
    });
    let [spot, strike, years] = inputs.map(|input| bench.queue.upload(&input));
    let (spot, strike, years) = (spot?, strike?, years?);
    bench.measure(n, &expected, |call| {
        launch!(bench, black_scholes, line(n), call, &spot, &strike, &years)
    })
}

fn mandelbrot(bench: &Bench, n: usize) -> Result<Measurement> {
    let step = 3.0 / n as f32;
    let expected = tabulate(n * n, |i| {
        let (cx, cy) = ((i % n) as f32 * step - 2.0, (i / n) as f32 * step - 1.5);
        let next = |&(x, y): &(f32, f32)| Some((x * x - y * y + cx, 2.0 * x * y + cy));
        let orbit = std::iter::successors(Some((0.0, 0.0)), next);
        orbit.take(256).take_while(|(x, y)| x * x + y * y <= 4.0).count() as i32
    });
    bench.measure(n * n, &expected, |out| launch!(bench, mandelbrot, tiles(n), out, n as u32))
}

fn nbody(bench: &Bench, n: usize) -> Result<Measurement> {
    let [x, y, z] = [1, 2, 3].map(|seed| uniform(n, seed, -1.0, 1.0));
    let mass = uniform(n, 4, 0.0, 1.0);
    let accelerations = tabulate(n, |i| {
        (0..n).fold([0.0; 3], |sum, j| {
            let d = [&x, &y, &z].map(|axis| f64::from(axis[j]) - f64::from(axis[i]));
            let squared = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 0.01;
            let pull = f64::from(mass[j]) / (squared * squared.sqrt());
            std::array::from_fn(|axis| sum[axis] + d[axis] * pull)
        })
    });
    let expected = tabulate(3 * n, |i| accelerations[i % n][i / n]);
    let bodies = bench.queue.upload(&[x, y, z, mass].concat())?;
    bench.measure(n, &expected, |out| launch!(bench, nbody, line(n), out, &bodies, n as u32))
}

pub fn matmul(bench: &Bench, n: usize) -> Result<Measurement> {
    let (a, b) = (square(n, 1), square(n, 2));
    let rows = tabulate(n, |row| {
        let mut sums = vec![0.0; n];
        for (&factor, b_row) in a[row * n..][..n].iter().zip(b.chunks(n)) {
            for (sum, &value) in sums.iter_mut().zip(b_row) {
                *sum += f64::from(factor) * f64::from(value);
            }
        }
        sums
    });
    let (a, b) = (bench.queue.upload(&a)?, bench.queue.upload(&b)?);
    bench.measure(n * n, &rows.concat(), |c| launch!(bench, matmul, tiles(n), c, &a, &b, n as u32))
}

fn reduction(bench: &Bench, n: usize) -> Result<Measurement> {
    let values = uniform(n, 1, 0.0, 1.0);
    let sum = |group: &[f32]| group.iter().copied().map(f64::from).sum();
    let expected: Vec<f64> = values.chunks(GROUP).map(sum).collect();
    let values = bench.queue.upload(&values)?;
    bench.measure(n, &expected, |sums| launch!(bench, reduction, line(n), sums, &values))
}

fn histogram(bench: &Bench, n: usize) -> Result<Measurement> {
    let values = tabulate(n, |i| hash(i, 1));
    let mut expected = [0; GROUP];
    values.iter().for_each(|value| expected[(value & 255) as usize] += 1);
    let (values, items) = (bench.queue.upload(&values)?, n / VALUES_PER_ITEM);
    bench.measure_from(Some(0), items, &expected, |counts| {
        launch!(bench, histogram, line(items), counts, &values)
    })
}

fn stencil(bench: &Bench, n: usize) -> Result<Measurement> {
    let a = square(n, 1);
    let expected = tabulate(n * n, |i| {
        if (1..n - 1).contains(&(i % n)) && (1..n - 1).contains(&(i / n)) {
            0.2 * [i, i - 1, i + 1, i - n, i + n].map(|j| f64::from(a[j])).iter().sum::<f64>()
        } else {
            a[i].into()
        }
    });
    let (a, grid) = (bench.queue.upload(&a)?, Grid::groups([n / GROUP, n], [GROUP, 1]));
    bench.measure(n * n, &expected, |out| launch!(bench, stencil, grid, out, &a, n as u32))
}

fn transpose(bench: &Bench, n: usize) -> Result<Measurement> {
    let a = square(n, 1);
    let expected = tabulate(n * n, |i| f64::from(a[i % n * n + i / n]));
    let a = bench.queue.upload(&a)?;
    bench.measure(n * n, &expected, |out| launch!(bench, transpose, tiles(n), out, &a, n as u32))
}

fn spmv(bench: &Bench, n: usize) -> Result<Measurement> {
    let mut starts = vec![0];
    for row in 0..n {
        let h = hash(row, 1);
        starts.push(starts[row] + 1 + (h & 15) + if h >> 26 == 0 { 128 } else { 0 });
    }
    let entries = starts[n] as usize;
    let columns = tabulate(entries, |k| hash(k, 2) % n as u32);
    let (values, x) = (uniform(entries, 3, 0.0, 1.0), uniform(n, 4, 0.0, 1.0));
    let expected = tabulate(n, |row| {
        let term = |k: usize| f64::from(values[k]) * f64::from(x[columns[k] as usize]);
        (starts[row] as usize..starts[row + 1] as usize).map(term).sum::<f64>()
    });
    let (starts, columns) = (bench.queue.upload(&starts)?, bench.queue.upload(&columns)?);
    let (values, x) = (bench.queue.upload(&values)?, bench.queue.upload(&x)?);
    bench
        .measure(n, &expected, |y| launch!(bench, spmv, line(n), y, &starts, &columns, &values, &x))
}

fn launches(bench: &Bench, count: usize, wait_for_each: bool) -> Result<Measurement> {
    bench.measure(GROUP, &[77], |unused| {
        for _ in 1..count {
            launch!(bench, empty, line(GROUP), unused)?;
            if wait_for_each {
                bench.queue.wait()?;
            }
        }
        launch!(bench, empty, line(GROUP), unused)
    })
}
