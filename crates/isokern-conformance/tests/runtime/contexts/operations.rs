//! Every kind of operation, written once for any queue. A context must give what one device gives.
//!
//! The tests of `isokern-mpi` use this file too.

use std::fmt::Debug;

use isokern::Result;
use isokern::algorithms::*;
use isokern::fft::{Fft, Norm};
use isokern::prelude::*;
use isokern::random::Philox;
use isokern::sparse::{Solver, SparseMatrix};
use isokern::spline::{Fit, Spline};
use isokern::stencil::{Border, Window};

/// Several tiles of a sum and of a scan for each part, and no multiple of either.
const LEN: usize = 20_011;
/// Its rows do not begin on tiles.
const PLANE: [usize; 2] = [101, 97];

pub type Operation = fn(&Queue, &mut Record) -> Result<()>;

pub const OPERATIONS: [(&str, Operation); 12] = [
    ("expressions", expressions),
    ("views", views),
    ("reductions", reductions),
    ("scans", scans),
    ("by_key", by_key),
    ("sorts", sorts),
    ("gathers", gathers),
    ("stencils", stencils),
    ("products", products),
    ("solvers", solvers),
    ("kernels", kernels),
    ("few_elements", few_elements),
];

/// Results as text, which shows every bit of a number, each with the line that made it.
pub struct Record {
    /// Whether to go on to the variations of an operation, each of which costs compilations.
    pub is_thorough: bool,
    results: Vec<(u32, String)>,
}

impl Record {
    pub fn of(operation: Operation, queue: &Queue, is_thorough: bool) -> Result<Self> {
        let mut record = Self { is_thorough, results: Vec::new() };
        operation(queue, &mut record).and_then(|()| queue.wait()).map(|()| record)
    }

    #[track_caller]
    fn add(&mut self, result: impl Debug) {
        self.results.push((std::panic::Location::caller().line(), format!("{result:?}")));
    }

    /// It may have gone further than the other.
    pub fn assert_agrees_with(&self, other: &Self, setting: &str) {
        assert!(!other.results.is_empty() && other.results.len() <= self.results.len());
        for ((line, expected), (_, found)) in self.results.iter().zip(&other.results) {
            let mut pairs = expected.split(", ").zip(found.split(", ")).enumerate();
            assert!(
                expected == found,
                "line {line}, {setting}: {:?}",
                pairs.find(|(_, (a, b))| a != b)
            );
        }
    }
}

fn floats(queue: &Queue, shape: &[usize], seed: u64) -> Result<Array<f32>> {
    let values =
        (0..shape.iter().product()).map(|at| (scrambled(at, seed) % 20_001) as f32 / 777.0 - 12.0);
    Array::from_shape_vec(queue, shape, values.collect())
}

fn integers(queue: &Queue, len: usize, below: usize, seed: u64) -> Result<Array<u32>> {
    Array::from_vec(queue, (0..len).map(|at| (scrambled(at, seed) % below) as u32).collect())
}

pub fn scrambled(at: usize, seed: u64) -> usize {
    let mixed = (at as u64 + (seed << 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 33) as usize
}

fn expressions(queue: &Queue, record: &mut Record) -> Result<()> {
    let (mut a, b) = (floats(queue, &[LEN], 1)?, floats(queue, &[LEN], 2)?);
    a.assign(select::<f32>(a.gt(&b), (&a * &b).sin(), b.positions().cast::<f32>()))?;
    record.add(a.to_vec()?);
    if record.is_thorough {
        record.add(Expr::<f32>::normal(queue, PLANE, Philox::new(3)).to_vec()?);
        let mut pairs = zip::<(f32, bool)>((&a, b.lt(0.0))).eval()?;
        pairs.view_mut().field::<f32>("0").assign(&b + b.sum_axis(0)?)?;
        record.add(pairs.to_vec()?);
        record.add(a.reinterpret::<u8>().to_vec()?);
        record.add((a.to_string(), a.get(LEN - 1)?));
        record.add(Array::concatenate(0, &[a.view(), b.slice(s![5..])])?.to_vec()?);
    }
    Ok(())
}

fn views(queue: &Queue, record: &mut Record) -> Result<()> {
    let (mut a, mut plane) = (floats(queue, &[LEN], 1)?, floats(queue, &PLANE, 2)?);
    let earlier = a.slice(s![..-3]);
    a.slice_mut(s![3..]).assign(earlier)?;
    record.add(a.to_vec()?);
    record.add(plane.t().to_vec()?);
    if record.is_thorough {
        // Many ways lead to each of nine slices.
        let sums = (0..8).fold(a.view(), |sums, _| sums.slice(s![1..]) + sums.slice(s![..-1]));
        a.slice_mut(s![8..]).assign(sums)?;
        let backwards = a.flip(0);
        a.assign(backwards)?;
        record.add(a.slice(s![7..; 3]).to_vec()?);
        let outer = plane.index_axis(1, 5).insert_axis(1) * plane.index_axis(0, 100);
        plane.view_mut().flip(0).slice(s![1..; 2, ..]).assign(outer.slice(s![..50]))?;
        record.add(plane.to_vec()?);
        record.add((&plane * 2.0).reshape([97, 101]).t().to_vec()?);
        plane.view_mut().t().flatten().slice(s![10..5000]).assign(a.slice(s![..4990]))?;
        let cube = plane.slice(s![..96, ..96]).eval()?.into_shape([9, 32, 32])?;
        record.add((plane.to_vec()?, cube.permuted_axes([1, 2, 0]).to_vec()?));
    }
    Ok(())
}

fn reductions(queue: &Queue, record: &mut Record) -> Result<()> {
    let (a, plane) = (floats(queue, &[LEN], 1)?, floats(queue, &PLANE, 2)?);
    record.add((a.sum()?, plane.sum()?));
    record.add(plane.sum_axis(0)?.to_vec()?);
    if record.is_thorough {
        record.add((a.argmax()?, a.slice(s![1..]).dot(a.slice(s![..-1]))?, plane.t().mean()?));
        let halfway = function!(|a: f32, b: f32| -> f32 { 0.5 * a + b });
        record.add(a.reduce(1.0, halfway)?);
        record.add(plane.sum_axis(1)?.to_vec()?);
        for (shape, axes) in [
            (&[5000, 3][..], &[0][..]),
            (&[40, 70, 5], &[0, 2]),
            (&[33, 2100], &[1]),
            (&[1, 3000], &[1]),
        ] {
            record.add(floats(queue, shape, 3)?.sum_axis(axes)?.to_vec()?);
        }
        record.add(bincount(queue, integers(queue, LEN, 50, 4)?, 50)?.to_vec()?);
        record.add(histogram(queue, &a, Expr::linspace(queue, -9.0, 9.0, 7))?.to_vec()?);
    }
    Ok(())
}

fn scans(queue: &Queue, record: &mut Record) -> Result<()> {
    let mut a = floats(queue, &[LEN], 1)?;
    record.add(a.cumsum()?.to_vec()?);
    if record.is_thorough {
        exclusive_scan(queue, a.view(), &mut a, 0.25, Sum)?;
        record.add(a.to_vec()?);
        record.add(integers(queue, LEN, 1000, 2)?.cumsum()?.to_vec()?);
        let plane = floats(queue, &PLANE, 3)?;
        record.add((plane.cumsum_axis(0)?.to_vec()?, plane.cumsum()?.to_vec()?));
    }
    Ok(())
}

fn by_key(queue: &Queue, record: &mut Record) -> Result<()> {
    // One run is longer than a part.
    let key = |at: usize| if (3000..17_000).contains(&at) { 0 } else { 1 + (at / 7 % 5) as u32 };
    let (keys, values) =
        (Array::from_vec(queue, (0..LEN).map(key).collect())?, floats(queue, &[LEN], 1)?);
    let (firsts, sums) = reduce_by_key(queue, &keys, &values, Equal, Sum)?;
    record.add((firsts.to_vec()?, sums.to_vec()?));
    if record.is_thorough {
        let mut scanned = Array::<f32>::zeros(queue, LEN)?;
        inclusive_scan_by_key(queue, &keys, &values, &mut scanned, Equal, Sum)?;
        record.add(scanned.to_vec()?);
        exclusive_scan_by_key(queue, &keys, &values, &mut scanned, 0.5, Equal, Sum)?;
        record.add((scanned.to_vec()?, unique(queue, &keys, Equal)?.to_vec()?));
        let (parted, count) = partition(queue, &values, function!(|x: f32| -> bool { x > 11.0 }))?;
        record.add((parted.to_vec()?, count));
    }
    Ok(())
}

fn sorts(queue: &Queue, record: &mut Record) -> Result<()> {
    let (mut keys, mut values) = (integers(queue, LEN, 101, 1)?, floats(queue, &[LEN], 2)?);
    sort_by_key(queue, &mut keys, &mut values, Ascending)?;
    record.add((keys.to_vec()?, values.to_vec()?));
    if record.is_thorough {
        sort(queue, values.slice_mut(s![100..; 2]), Descending)?;
        record.add(values.to_vec()?);
        record.add(argsort(queue, Array::<u32>::ones(queue, LEN)?, Ascending)?.to_vec()?);
    }
    Ok(())
}

fn gathers(queue: &Queue, record: &mut Record) -> Result<()> {
    let (mut a, positions) = (floats(queue, &[LEN], 1)?, integers(queue, 9001, LEN, 2)?);
    record.add(a.gather(&positions).to_vec()?);
    let once = Array::from_vec(queue, (0..9001).map(|at| (at * 7919 % LEN) as u32).collect())?;
    let earlier = a.slice(s![..9001]);
    a.scatter(&once).assign(earlier)?;
    record.add(a.to_vec()?);
    if record.is_thorough {
        let beyond = &positions * 2;
        record.add(select::<f32>(beyond.lt(LEN as u32), (&a + 1.0).gather(&beyond), 0.0).to_vec()?);
        let pairs = zip::<(f32, bool)>((&a + 1.0, a.gt(0.0)));
        record.add(pairs.gather(&positions).to_vec()?);
        // Only the first element would fault, and it is not read.
        let counting = Expr::arange(queue, [6000, 4]).cast::<i32>().eval()?;
        let inverse = function!(|w: Window<i32, 1>| -> i32 { 1000 / w.at([0]) });
        record.add((1000 / &counting).flatten().slice(s![1..; 7]).sum()?);
        record.add(counting.flatten().stencil(Border::Clamp, inverse).slice(s![1..; 7]).sum()?);
        let mut counts = Array::<u32>::zeros(queue, LEN)?;
        counts.scatter(&positions).accumulate(1)?;
        record.add(counts.to_vec()?);
        let (mut plane, picks) = (floats(queue, &PLANE, 3)?, integers(queue, 60, 97, 4)?);
        record.add((plane.take(0, &picks).to_vec()?, plane.take(1, &picks).to_vec()?));
        let rows = plane.slice(s![..50]);
        plane.view_mut().take(0, Expr::arange(queue, 50) * 2).assign(rows)?;
        record.add(plane.to_vec()?);
    }
    Ok(())
}

fn stencils(queue: &Queue, record: &mut Record) -> Result<()> {
    let mut plane = floats(queue, &PLANE, 1)?;
    let cross = function!(|w: Window<f32, 2>| -> f32 {
        w.at([-2, 0]) + 0.5 * w.at([1, -1]) - w.at([0, 3])
    });
    plane.assign(plane.stencil(Border::Wrap, cross))?;
    record.add(plane.to_vec()?);
    if record.is_thorough {
        for border in [Border::Clamp, Border::Mirror, Border::Reflect, Border::Constant(7.0)] {
            record.add(plane.stencil(border, cross).to_vec()?);
        }
        record.add(plane.stencil(Border::Clamp, cross).stencil(Border::Wrap, cross).sum()?);
        record.add(plane.stencil(Border::Clamp, cross).t().to_vec()?);
        let far = function!(|w: Window<f32, 2>| -> f32 { w.at([-60, 0]) + w.at([45, 0]) });
        record.add(plane.stencil_within(60, Border::Wrap, far).to_vec()?);
        let (points, values) = ([[-9.0f32], [-2.0], [3.0], [11.0]], [0.0, 1.0, 0.5, 2.0]);
        let spline = Spline::fit(queue, [-12.0..=14.0], &points, &values, Fit::new())?;
        record.add(spline.at([floats(queue, &[LEN], 2)?.view()]).to_vec()?);
        let (line, weights) = (floats(queue, &[LEN], 2)?, floats(queue, &[8], 3)?);
        record.add(line.convolve(&weights, Border::Wrap).to_vec()?);
        record.add(plane.correlate(&weights, Border::Mirror).to_vec()?);
    }
    Ok(())
}

/// Definite, with three diagonals.
fn band(len: usize) -> impl Iterator<Item = (usize, usize, f32)> {
    let sides = (1..len).flat_map(|at| [(at, at - 1, -1.0), (at - 1, at, -1.0)]);
    sides.chain((0..len).map(|at| (at, at, 2.5 + (at % 7) as f32)))
}

fn products(queue: &Queue, record: &mut Record) -> Result<()> {
    let (a, mut x) = (
        SparseMatrix::<f32>::from_triplets(queue, [LEN; 2], band(LEN))?,
        floats(queue, &[LEN], 1)?,
    );
    x.assign(&a * &x)?;
    record.add(x.to_vec()?);
    if record.is_thorough {
        // Row 5000 is summed in chunks.
        let entry = |at: usize| {
            (
                if at.is_multiple_of(4) { 5000 } else { scrambled(at, 2) % 9001 },
                scrambled(at, 3) % LEN,
                at as f32 / 9999.0,
            )
        };
        let wide = SparseMatrix::<f32>::from_triplets(queue, [9001, LEN], (0..30_000).map(entry))?;
        record.add(((&wide * (&a * &x)).to_vec()?, (&a * &x).slice(s![1..]).sum()?));
        record.add((&wide * floats(queue, &[LEN, 2], 4)?).to_vec()?);
        let (offsets, columns, values) = wide.transpose()?.to_csr()?;
        let tall = SparseMatrix::from_csr(queue, [LEN, 9001], &offsets, &columns, &values)?;
        record.add((
            (&tall * x.slice(s![..9001])).to_vec()?,
            tall.diagonal()?.to_vec()?,
            tall.nnz(),
        ));
        record.add((offsets, columns, values));
    }
    Ok(())
}

fn solvers(queue: &Queue, record: &mut Record) -> Result<()> {
    let a = SparseMatrix::<f32>::from_triplets(queue, [7001; 2], band(7001))?;
    let (b, mut x) = (floats(queue, &[7001], 1)?, Array::zeros(queue, 7001)?);
    let solution = Solver::new().cg(&a, &b, &mut x)?;
    assert!(solution.converged(), "{solution}");
    record.add((solution, x.to_vec()?));
    if record.is_thorough {
        let (b, mut x) = (floats(queue, &PLANE, 2)?, Array::zeros(queue, PLANE)?);
        let drift = function!(|w: Window<f32, 2>| -> f32 {
            5.0 * w.at([0, 0]) - 2.0 * w.at([-1, 0]) - w.at([1, 1])
        });
        let operator = |x: &Array<f32>| Ok(x.stencil_within(1, Border::Constant(0.0), drift));
        record.add((Solver::new().jacobi(5.0).bicgstab(&operator, &b, &mut x)?, x.to_vec()?));
    }
    Ok(())
}

#[kernel]
fn add_rows(mut to: ViewMut<f32, 2>, from: View<f32, 2>, first_row: usize) {
    let (y, x) = (global_id().y, global_id().x);
    to[[y, x]] += from[[y, x]] * (first_row + y) as f32;
}

fn kernels(queue: &Queue, record: &mut Record) -> Result<()> {
    let (mut a, b) = (floats(queue, &PLANE, 1)?, floats(queue, &PLANE, 2)?);
    for (mut to, from) in a.parts_mut()?.into_iter().zip(b.parts()?) {
        let grid = Grid::items([from.shape()[1], from.shape()[0]]);
        add_rows::launch(from.queue(), grid, to.as_view_mut()?, from.as_view()?, from.offset())?;
    }
    record.add(a.to_vec()?);
    Ok(())
}

/// So that some parts are empty, or all.
fn few_elements(queue: &Queue, record: &mut Record) -> Result<()> {
    for len in [0, 1, 3] {
        let a = floats(queue, &[len], 1)?;
        record.add((a.sum()?, a.cumsum()?.to_vec()?));
    }
    for len in [0, 1, 3].into_iter().filter(|_| record.is_thorough).collect::<Vec<_>>() {
        let (mut a, rows) = (floats(queue, &[len], 1)?, floats(queue, &[len, 2], 2)?);
        sort(queue, &mut a, Ascending)?;
        record.add((
            a.filter(a.gt(0.0))?.to_vec()?,
            a.gather(a.positions()).to_vec()?,
            a.max().is_ok(),
        ));
        record.add((
            rows.sum_axis(0)?.to_vec()?,
            rows.t().to_vec()?,
            unique(queue, &a, Equal)?.to_vec()?,
        ));
        record.add(rows.convolve(floats(queue, &[3, 3], 3)?, Border::Wrap).to_vec()?);
        record
            .add((&SparseMatrix::<f32>::from_triplets(queue, [len; 2], band(len))? * &a).to_vec()?);
    }
    Ok(())
}

/// They have an error bound, and no promise of the same bits.
pub fn assert_transforms_agree(context: &Queue, alone: &Queue) -> Result<()> {
    let transforms = |queue: &Queue| {
        let (cube, mut results) = (floats(queue, &[6, 10, 8], 1)?, Vec::new());
        for fft in [Fft::last_axis(), Fft::all_axes().norm(Norm::Ortho), Fft::along([2, 0])] {
            let half = fft.real(&cube)?;
            let complex = fft.forward(&half)?;
            let len = if half.shape()[0] == 6 { 8 } else { 6 };
            results.extend(complex.reinterpret::<f32>().to_vec()?);
            results.extend(fft.real_inverse(fft.inverse(&complex)?, len)?.to_vec()?);
        }
        Ok::<_, isokern::Error>(results)
    };
    let (found, expected) = (transforms(context)?, transforms(alone)?);
    let largest = expected.iter().fold(0f32, |largest, it| largest.max(it.abs()));
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= 2e-6 * largest));
    Ok(())
}
