//! The `numerics` suite: Fourier transforms and sparse products, as `peers/README.md` defines them.

use std::f64::consts::TAU;
use std::time::Instant;

use isokern::Backend;
use isokern::fft::Fft;
use isokern::prelude::*;
use isokern::sparse::SparseMatrix;
use rayon::prelude::*;

use crate::inputs::{hash, tabulate, uniform};
use crate::measure::{Bench, Measurement, milliseconds_since};
use crate::{Result, Workload};

pub const WORKLOADS: &[Workload] = &[
    Workload::new("fft_1024", [4, 8192, 65536], 1e-5, |bench, n| fft(bench, &[n, 1024])),
    Workload::new("fft_2520", [2, 2048, 16384], 1e-5, |bench, n| fft(bench, &[n, 2520])),
    Workload::new("fft_1009", [2, 4096, 32768], 1e-5, |bench, n| fft(bench, &[n, 1009])),
    Workload::new("fft_long", [1 << 11, 1 << 21, 1 << 24], 1e-5, |bench, n| fft(bench, &[4, n])),
    Workload::new("fft_2d", [32, 2048, 4096], 1e-5, |bench, n| fft(bench, &[4, n, n])),
    Workload::new("fft_3d", [8, 128, 256], 1e-5, |bench, n| fft(bench, &[4, n, n, n])),
    Workload::new("spmv_diagonals", [64, 2048, 4096], 1e-5, diagonals),
    Workload::new("spmv_power_law", [1 << 12, 1 << 20, 1 << 22], 1e-5, power_law),
];

/// One coefficient of one transform, by its definition.
fn coefficient(signal: &[Complex<f32>], shape: &[usize], wanted: usize) -> Complex<f64> {
    let term = |(at, z): (usize, &Complex<f32>)| {
        let (mut turns, mut rest) = (0.0, (at, wanted));
        for &len in shape.iter().rev() {
            turns += (rest.0 % len * (rest.1 % len) % len) as f64 / len as f64;
            rest = (rest.0 / len, rest.1 / len);
        }
        Complex::new(z.re.into(), z.im.into()) * Complex::cis(-TAU * turns)
    };
    signal.par_iter().enumerate().map(term).reduce(|| Complex::ZERO, |a, b| a + b)
}

/// The first axis is the batch. The error is of some coefficients, and of all on the way back.
fn fft(bench: &Bench, shape: &[usize]) -> Result<Measurement> {
    let (count, points) = (shape.iter().product::<usize>(), shape[1..].iter().product::<usize>());
    let parts = uniform(2 * count, 1, -1.0, 1.0);
    let signal = tabulate(count, |at| Complex::new(parts[2 * at], parts[2 * at + 1]));
    let input = Array::from_shape_slice(&bench.queue, shape, &signal)?;
    let (fft, mut output) =
        (Fft::along(Vec::from_iter(1..shape.len())), Array::zeros(&bench.queue, shape)?);
    let measured =
        bench.repeat(count, || bench.time_once(|| fft.forward_into(&input, &mut output)))?;

    let mut errors = vec![f64::from((fft.inverse(&output)? - &input).norm_max()?)];
    for at in (0..3).map(|k| hash(k, 2) as usize % count) {
        let expected = coefficient(&signal[at - at % points..][..points], &shape[1..], at % points);
        let found = output.flatten().get(at)?;
        errors.push(
            (Complex::new(found.re.into(), found.im.into()) - expected).norm()
                / (points as f64).sqrt(),
        );
    }
    Ok(Measurement { error: errors.into_iter().max_by(f64::total_cmp).unwrap_or(0.0), ..measured })
}

fn diagonals(bench: &Bench, side: usize) -> Result<Measurement> {
    let (rows, mut offsets, mut entries) = (side * side, vec![0], (Vec::new(), Vec::new()));
    for row in 0..rows {
        let all = [row.wrapping_sub(side), row.wrapping_sub(1), row, row + 1, row + side];
        let within = all.into_iter().filter(|&column| column < rows);
        entries
            .extend(within.map(|column| (column as u32, if column == row { 4.0 } else { -1.0 })));
        offsets.push(entries.0.len() as u32);
    }
    product(bench, offsets, entries.0, entries.1)
}

fn power_law(bench: &Bench, rows: usize) -> Result<Measurement> {
    let mut offsets = vec![0];
    for row in 0..rows {
        let root = (f64::from(1 << 24) / f64::from(1 + (hash(row, 1) >> 8))).sqrt();
        offsets.push(offsets[row] + (2.0 * root * root.sqrt()) as u32);
    }
    let entries = offsets[rows] as usize;
    product(
        bench,
        offsets,
        tabulate(entries, |k| hash(k, 2) % rows as u32),
        uniform(entries, 3, -1.0, 1.0),
    )
}

fn product(
    bench: &Bench,
    offsets: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f32>,
) -> Result<Measurement> {
    let (queue, rows) = (&bench.queue, offsets.len() - 1);
    let x = uniform(rows, 4, 0.0, 1.0);
    let term = |k: u32| f64::from(values[k as usize]) * f64::from(x[columns[k as usize] as usize]);
    let expected = tabulate(rows, |row| (offsets[row]..offsets[row + 1]).map(term).sum());
    let matrix = SparseMatrix::from_csr(queue, [rows; 2], &offsets, &columns, &values)?;
    let input = Array::from_slice(queue, &x)?;
    let mut measured =
        bench.measure::<f32, _>(rows, &expected, |out| assign(out, &matrix * &input))?;
    if queue.device().backend() == Backend::Cpu {
        let triplets =
            (0..rows).flat_map(|row| (offsets[row]..offsets[row + 1]).map(move |_| row as u32));
        let theirs =
            sprs::TriMatI::from_triplets((rows, rows), triplets.collect(), columns, values)
                .to_csr::<u32>();
        let mut y = vec![0.0; rows];
        let run = |_| {
            let began = Instant::now();
            sprs::prod::mul_acc_mat_vec_csr(
                theirs.view(),
                &x[..],
                std::hint::black_box(&mut y[..]),
            );
            milliseconds_since(began)
        };
        measured.others.push(("sprs_ms", (0..=bench.runs).map(run).fold(f64::INFINITY, f64::min)));
    }
    Ok(measured)
}
