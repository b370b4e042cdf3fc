//! Lee, Wolberg and Shin's multilevel B-splines: each level fits what the coarser ones left, and all are
//! folded into the finest lattice.

use std::fmt;
use std::ops::RangeInclusive;

use isokern_lang::recipe::{self, Described};
use isokern_lang::{Float, Number, func};
use isokern_runtime::{Queue, Result};

use crate::tree::Tree;
use crate::{Array, Expr, IntoExpr, invalid};

/// The most coefficients when the levels are left open, and when they are given.
const USUAL_LATTICE: usize = 1 << 22;
const LARGEST_LATTICE: usize = 1 << 27;

/// When the fitting of a [`Spline`] stops.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::spline::{Fit, Spline};
///
/// let (points, values) = ([[0.1f32], [0.2], [0.3], [0.9]], [0.0, 1.0, 0.0, 1.0]);
/// let fit = |fit| Spline::fit(&queue, [0.0..=1.0], &points, &values, fit);
/// assert_eq!(fit(Fit::new().max_levels(2))?.levels(), 2);
/// assert!(fit(Fit::new().tolerance(0.01))?.residual() <= 0.01);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Fit {
    levels: Option<usize>,
    tolerance: Option<f64>,
}

impl Fit {
    /// Once it meets the data to 1e-6 of their greatest distance from their mean, or the lattice would
    /// pass 2²² coefficients.
    pub fn new() -> Self {
        Self::default()
    }

    /// After this many levels at most. The first has one cell, and each halves the cells of the last, so
    /// few levels smooth the data.
    pub fn max_levels(self, levels: usize) -> Self {
        Self { levels: Some(levels), ..self }
    }

    /// Once no value is missed by more than this.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }
}

/// A smooth function of `D` coordinates, from 1 to 4, that passes near scattered points.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::spline::{Fit, Spline};
///
/// let curve =
///     Spline::fit(&queue, [0.0f32..=2.0], &[[0.0], [0.5], [2.0]], &[1.0, 3.0, 0.0], Fit::new())?;
/// assert!(curve.levels() > 1 && curve.residual() < 1e-5);
/// let height = curve.at([Array::from_slice(&queue, &[0.5])?]).item()?;
/// assert!((height - 3.0).abs() < 1e-4);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone)]
pub struct Spline<T, const D: usize> {
    lattice: Expr<T>,
    cells: usize,
    /// The least corner, and the cells in a unit along each axis.
    frame: ([T; D], [T; D]),
    residual: f64,
}

/// Calls `visit` with the place and the weight of each coefficient that bears on a point, which is
/// measured in cells.
#[func]
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "the index serves several arrays")]
fn for_coefficients<T: Float, const D: usize>(
    point: [T; D],
    cells: usize,
    mut visit: impl FnMut(usize, T),
) {
    let (mut first, mut weights) = (0, [[T::ZERO; 4]; D]);
    for axis in 0..D {
        // A NaN stays one, and takes the first cell.
        let x = point[axis].clamp(T::ZERO, cells.cast());
        let cell = (x.cast::<u32>() as usize).min(cells - 1);
        let (t, sixth) = (x - cell.cast(), T::ONE / 6u8.cast());
        let outer = |t: T| t * t * t * sixth;
        let inner = |t: T| (t * t * (t * 3u8.cast() - 6u8.cast()) + 4u8.cast()) * sixth;
        weights[axis] = [outer(T::ONE - t), inner(t), inner(T::ONE - t), outer(t)];
        first = first * (cells + 3) + cell;
    }
    for row in 0..1usize << (2 * (D - 1)) {
        let (mut offset, mut weight) = (0, T::ONE);
        for axis in 0..D - 1 {
            let k = row >> (2 * (D - 2 - axis)) & 3;
            (offset, weight) = ((offset + k) * (cells + 3), weight * weights[axis][k]);
        }
        for k in 0..4 {
            visit(first + offset + k, weight * weights[D - 1][k]);
        }
    }
}

#[func]
#[inline(always)]
fn value_at<T: Float, const D: usize>(lattice: &[T], cells: usize, point: [T; D]) -> T {
    let mut sum = T::ZERO;
    for_coefficients(point, cells, |at, weight| sum += weight * lattice[at]);
    sum
}

type State<T, const D: usize> = (&'static [T], usize, ([T; D], [T; D]));

#[func]
#[inline(always)]
fn evaluate<T: Float, const D: usize>(
    (lattice, cells, (least, density)): State<T, D>,
    mut point: [T; D],
) -> T {
    for axis in 0..D {
        point[axis] = (point[axis] - least[axis]) * density[axis];
    }
    value_at(lattice, cells, point)
}

fn coefficients(cells: usize, axes: usize) -> usize {
    cells.saturating_add(3).saturating_pow(axes as u32)
}

/// One level's lattice. It takes from `misses` what it explains. The points are in the unit cube.
fn fit_level<const D: usize>(points: &[[f64; D]], misses: &mut [f64], cells: usize) -> Vec<f64> {
    let in_cells = |point: &[f64; D]| point.map(|x| x * cells as f64);
    let mut sums = vec![(0.0, 0.0); coefficients(cells, D)];
    for (point, miss) in points.iter().zip(&*misses) {
        let mut squares = 0.0;
        for_coefficients(in_cells(point), cells, |_, weight| squares += weight * weight);
        for_coefficients(in_cells(point), cells, |at, weight| {
            sums[at].0 += weight.powi(3) * miss / squares;
            sums[at].1 += weight * weight;
        });
    }
    let lattice =
        Vec::from_iter(sums.into_iter().map(|(sum, all)| if all > 0.0 { sum / all } else { 0.0 }));
    for (point, miss) in points.iter().zip(misses) {
        *miss -= value_at(&lattice, cells, in_cells(point));
    }
    lattice
}

/// The same function, on twice as many cells along each axis.
fn refined(mut lattice: Vec<f64>, cells: usize, axes: usize) -> Vec<f64> {
    let (coarse, fine) = (cells + 3, 2 * cells + 3);
    for inner in (0..axes).map(|done| fine.pow(done as u32)) {
        let new = |at: usize| {
            let (outer, k) = (at / inner / fine, at / inner % fine);
            let old = |step: usize| lattice[(outer * coarse + k / 2 + step) * inner + at % inner];
            if k % 2 == 0 {
                (old(0) + old(1)) / 2.0
            } else {
                (old(0) + 6.0 * old(1) + old(2)) / 8.0
            }
        };
        lattice = (0..lattice.len() / coarse * fine).map(new).collect();
    }
    lattice
}

/// The points in the unit cube.
fn checked<T: Float, const D: usize>(
    bounds: &[RangeInclusive<T>; D],
    points: &[[T; D]],
    values: &[T],
) -> Result<Vec<[f64; D]>> {
    let extent =
        |axis: usize| bounds[axis].end().cast::<f64>() - bounds[axis].start().cast::<f64>();
    let is_outside = |point: &[T; D]| (0..D).any(|axis| !bounds[axis].contains(&point[axis]));
    let mistake = if points.len() != values.len() || points.is_empty() {
        format!(
            "a spline takes some points and as many values, not {} and {}",
            points.len(),
            values.len()
        )
    } else if let Some(axis) =
        (0..D).find(|&axis| !(extent(axis).cast::<T>().is_finite() && extent(axis) > 0.0))
    {
        format!("the bounds {:?} of axis {axis} have no finite width", bounds[axis])
    } else if let Some(at) = points.iter().position(is_outside) {
        format!("point {at}, {:?}, is outside the bounds {bounds:?}", points[at])
    } else if let Some(at) = values.iter().position(|value| !value.is_finite()) {
        format!("value {at} is {}", values[at])
    } else {
        let share = |point: &[T; D], axis: usize| {
            (point[axis].cast::<f64>() - bounds[axis].start().cast::<f64>()) / extent(axis)
        };
        return Ok(points
            .iter()
            .map(|point| std::array::from_fn(|axis| share(point, axis)))
            .collect());
    };
    Err(invalid(mistake))
}

impl<T: Float, const D: usize> Spline<T, D> {
    /// Fits the values at the points, which lie within the bounds. That is done on the host, in `f64`.
    pub fn fit(
        queue: &Queue,
        bounds: [RangeInclusive<T>; D],
        points: &[[T; D]],
        values: &[T],
        fit: Fit,
    ) -> Result<Self> {
        const { assert!(1 <= D && D <= 4, "a spline has 1 to 4 coordinates") };
        let points = checked(&bounds, points, values)?;
        let lattice_of = |levels: usize| coefficients(1 << (levels.clamp(1, 64) - 1), D);
        // A coordinate must be able to tell the parts of a cell apart.
        let resolved = 0.25 / T::EPSILON.cast::<f64>();
        let levels_within = |most: usize| {
            (1..)
                .take_while(|&levels| {
                    lattice_of(levels) <= most && 2f64.powi(levels as i32 - 1) <= resolved
                })
                .count()
        };
        let (levels, most) =
            (fit.levels.unwrap_or(levels_within(USUAL_LATTICE)), levels_within(LARGEST_LATTICE));
        if !(1..=most).contains(&levels) {
            return Err(invalid(format!(
                "a spline of {D} such coordinates has 1 to {most} levels, not {levels}"
            )));
        }
        if let Some(tolerance) = fit.tolerance.filter(|it| it.is_nan() || *it < 0.0) {
            return Err(invalid(format!("the tolerance {tolerance} is not zero or more")));
        }
        let mean =
            values.iter().map(|value| value.cast::<f64>() / values.len() as f64).sum::<f64>();
        let mut misses = Vec::from_iter(values.iter().map(|value| value.cast::<f64>() - mean));
        let worst = |misses: &[f64]| misses.iter().fold(0.0, |worst, miss| miss.abs().max(worst));
        let tolerance = fit.tolerance.unwrap_or(1e-6 * worst(&misses));
        let (mut cells, mut lattice) = (1, fit_level(&points, &mut misses, 1));
        while cells < 1 << (levels - 1) && worst(&misses) > tolerance {
            (lattice, cells) = (refined(lattice, cells, D), 2 * cells);
            lattice
                .iter_mut()
                .zip(fit_level(&points, &mut misses, cells))
                .for_each(|(sum, own)| *sum += own);
        }
        let density = |range: RangeInclusive<T>| {
            (cells as f64 / (range.end().cast::<f64>() - range.start().cast::<f64>())).cast()
        };
        let frame: ([T; D], [T; D]) =
            (bounds.each_ref().map(|range| *range.start()), bounds.map(density));
        if let Some(axis) = frame.1.iter().position(|density| !density.is_finite()) {
            return Err(invalid(format!(
                "the bounds of axis {axis} are too close for {cells} cells"
            )));
        }
        Ok(Self {
            lattice: Array::from_vec(
                queue,
                lattice.into_iter().map(|it| (it + mean).cast()).collect(),
            )?
            .view(),
            cells,
            frame,
            residual: worst(&misses),
        })
    }

    /// Its value at each point, whose coordinates are broadcast to one shape. Beyond its bounds, it is the
    /// value at the nearest place within them.
    pub fn at(&self, coordinates: [impl IntoExpr<T>; D]) -> Expr<T> {
        Expr::try_new(|| {
            let coordinates = coordinates.into_iter().map(|it| Expr::operand(it).tree());
            let points = Tree::zip(Described::of::<[T; D]>(), coordinates.collect::<Result<_>>()?)?;
            let state = vec![
                self.lattice.tree()?.slice::<T>()?,
                Tree::scalar(&self.cells),
                Tree::scalar(&self.frame),
            ];
            let code = recipe::Function::of(evaluate::__kernel_version::<T, D>);
            points.call(code, Tree::zip(Described::of::<State<T, D>>(), state)?)
        })
    }

    /// The levels that the fit took.
    pub fn levels(&self) -> usize {
        self.cells.ilog2() as usize + 1
    }

    /// The most by which it misses one of its values, before it was rounded to `T`.
    pub fn residual(&self) -> f64 {
        self.residual
    }
}

impl<T: Float, const D: usize> fmt::Debug for Spline<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spline")
            .field("levels", &self.levels())
            .field("residual", &self.residual)
            .finish_non_exhaustive()
    }
}
