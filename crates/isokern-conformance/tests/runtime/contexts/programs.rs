//! Seeded random programs of views, assignments and algorithms. A context must give what one device gives.

use std::fmt::Debug;
use std::hash::{DefaultHasher, Hash, Hasher};

use isokern::algorithms::*;
use isokern::array::AxisSlice;
use isokern::prelude::*;
use isokern::sparse::SparseMatrix;
use isokern::stencil::{Border, Window};
use isokern::{ArrayViewMut, Result};
use isokern_conformance::seeded::Random;

const MOST_ELEMENTS: usize = 13_000;
const STEPS: usize = 4;

struct Dice(Random);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        (self.0.word() >> 33) as usize % bound.max(1)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn shuffled(&mut self, len: usize) -> Vec<usize> {
        let mut all = Vec::from_iter(0..len);
        (1..len).for_each(|at| all.swap(at, self.below(at + 1)));
        all
    }

    fn weights(&mut self, parts: usize) -> Vec<f64> {
        let mut weights = Vec::from_iter((0..parts).map(|_| self.pick(&[0.0, 0.1, 1.0, 1.0, 3.0])));
        weights[self.below(parts)] = 1.0;
        weights
    }

    fn shape(&mut self) -> Vec<usize> {
        let lengths = [1, 1, 2, 3, 4, 5, 7, 12, 33, 64, 100, 700, 2048, 2049, 4100, 6144, 12_288];
        loop {
            let axes = self.pick(&[0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4]);
            let mut len = || if self.below(40) == 0 { 0 } else { self.pick(&lengths) };
            let shape = Vec::from_iter((0..axes).map(|_| len()));
            if shape.iter().map(|&it| it.max(1)).product::<usize>() <= MOST_ELEMENTS {
                return shape;
            }
        }
    }

    fn view(&mut self, shape: &[usize]) -> Step {
        let (axis, len) = (self.below(shape.len()), shape.iter().product::<usize>());
        match self.below(9) {
            kind if kind < 2 || shape.is_empty() => {
                let mut rest = len;
                let mut shape = Vec::from_iter((0..self.below(3)).map(|_| {
                    let factors = Vec::from_iter((1..=rest.max(1)).filter(|it| rest % it == 0));
                    let factor = self.pick(&factors);
                    rest /= factor;
                    factor
                }));
                shape.push(rest);
                Step::Reshape(shape)
            }
            2 => Step::Permute(self.shuffled(shape.len())),
            3 => Step::Flip(axis),
            4 if shape[axis] > 0 => Step::Index(axis, self.below(shape[axis])),
            5 => Step::Take(axis, shape[axis], shape[axis] - self.below(shape[axis] / 2 + 1)),
            _ => Step::Slice(Vec::from_iter(shape.iter().map(|&len| {
                let start = self.below(len / 2 + 1) * self.below(2);
                let end = len - self.below(len / 2 + 1) * self.below(2);
                (start, end, self.pick(&[1, 1, 1, -1, 2, -3]))
            }))),
        }
    }
}

#[derive(Debug)]
enum Step {
    Reshape(Vec<usize>),
    Permute(Vec<usize>),
    Flip(usize),
    Index(usize, usize),
    /// The axis, its length, and how many of its indices. None comes twice.
    Take(usize, usize, usize),
    Slice(Vec<(usize, usize, isize)>),
}

/// Expressions and mutable views have these methods, but no trait for them.
macro_rules! apply {
    ($step:expr, $view:expr, $queue:expr) => {
        match $step {
            Step::Reshape(shape) => $view.reshape(&shape[..]),
            Step::Permute(axes) => $view.permuted_axes(&axes[..]),
            &Step::Flip(axis) => $view.flip(axis),
            &Step::Index(axis, index) => $view.index_axis(axis, index),
            &Step::Take(axis, len, count) => {
                $view.take(axis, (Expr::arange($queue, count) * 7919 + 3) % len.max(1))
            }
            Step::Slice(all) => $view.slice(Vec::from_iter(
                all.iter().map(|&(start, end, step)| AxisSlice::from(start..end).step_by(step)),
            )),
        }
    };
}

/// Runs the seed's program on one queue, and on the context with weights that the seed chooses too.
pub fn assert_agrees(context: &Context, alone: &Queue, seed: u64) -> Result<()> {
    let context = context.with_weights(&Dice(Random(!seed)).weights(context.weights().len()))?;
    let (expected, found) = (log_of(alone, seed), log_of(&context, seed));
    let same = expected.iter().zip(&found).take_while(|(a, b)| a == b).count();
    assert!(
        expected == found,
        "seed {seed}, {context:?}: after {:#?} came {:?} and not {:?}",
        &expected[..same],
        found.get(same),
        expected.get(same)
    );
    Ok(())
}

/// What was done, and digests of what that gave.
fn log_of(queue: &Queue, seed: u64) -> Vec<String> {
    let mut program = Program { queue, dice: Dice(Random(seed << 20)), log: Vec::new() };
    if let Err(why) = program.run().and_then(|()| queue.wait()) {
        panic!("seed {seed}, {queue:?}: after {:#?} came the error: {why}", program.log);
    }
    program.log
}

struct Program<'a> {
    queue: &'a Queue,
    dice: Dice,
    log: Vec<String>,
}

impl Program<'_> {
    fn record(&mut self, what: &str, result: impl Debug) {
        let mut hasher = DefaultHasher::new();
        format!("{result:?}").hash(&mut hasher);
        self.log.push(format!("{what} = {:x}", hasher.finish()));
    }

    fn floats(&mut self, shape: &[usize]) -> Result<Array<f32>> {
        let values =
            (0..shape.iter().product()).map(|_| self.dice.below(2001) as f32 / 77.0 - 12.0);
        Array::from_shape_vec(self.queue, shape, values.collect())
    }

    /// Something of this shape, which reads `from` if that has elements.
    fn fitted(&mut self, from: Expr<f32>, shape: &[usize]) -> Result<Expr<f32>> {
        let (has, len) = (from.shape()?.iter().product::<usize>(), shape.iter().product::<usize>());
        let (way, skipped) = (self.dice.below(5), self.dice.below(has.saturating_sub(len) + 1));
        self.log.push(format!("fitted to {shape:?} in way {way}, from {skipped}"));
        Ok(match (way, shape.last()) {
            _ if has == 0 => self.floats(shape)?.view(),
            (0, _) => from.flatten().index_axis(0, has / 2).broadcast(shape),
            (1, Some(&last)) if last <= has => from.flatten().slice(s![..last]).broadcast(shape),
            (3.., _) if len <= has => {
                from.flatten().slice(s![skipped..skipped + len]).reshape(shape)
            }
            _ => from.gather(Expr::arange(self.queue, shape) * 31 % has),
        })
    }

    fn expression(&mut self, array: &Expr<f32>, depth: usize) -> Result<Expr<f32>> {
        let mut value = array.clone();
        for _ in 0..self.dice.below(depth + 2) {
            let (shape, kind) = (value.shape()?.to_vec(), self.dice.below(15));
            let border = [Border::Wrap, Border::Clamp, Border::Mirror, Border::Reflect];
            let border =
                self.dice.pick(&[&border[..], &[Border::Wrap, Border::Constant(7.0)]].concat());
            self.log.push(format!("on {shape:?}, expression {kind}, {border:?}"));
            value = match kind {
                0 => &value * 0.5 + value.positions().cast::<f32>(),
                1..=3 if depth > 0 => {
                    let other = self.expression(array, depth - 1)?;
                    let other = self.fitted(other, &shape)?;
                    match kind {
                        1 => value - other,
                        2 => select::<f32>(value.gt(0.0), other, &value),
                        _ => zip::<(f32, f32)>((value, other))
                            .flatten()
                            .flip(0)
                            .map(function!(|a: f32, b: f32| -> f32 { a - 0.5 * b })),
                    }
                }
                4 if !shape.is_empty() => value.stencil(
                    border,
                    function!(|w: Window<f32, 1>| -> f32 {
                        w.at([-2]) - 0.5 * w.at([1]) + w.index()[0] as f32
                    }),
                ),
                5 if shape.len() > 1 => value.stencil_within(
                    5,
                    border,
                    function!(|w: Window<f32, 2>| -> f32 {
                        w.at([5, -1]) - 0.5 * w.at([-4, 2]) + w.index()[0] as f32
                    }),
                ),
                6 if !shape.is_empty() => {
                    let axes = 1 + self.dice.below(shape.len().min(3));
                    let lengths = Vec::from_iter((0..axes).map(|_| 1 + self.dice.below(4)));
                    let weights = self.floats(&lengths)?;
                    match self.dice.below(2) {
                        0 => value.convolve(&weights, border),
                        _ => value.correlate(&weights, border),
                    }
                }
                7 if (1..=2).contains(&shape.len()) => &self.matrix(shape[0])? * value,
                8 if shape.len() < 4 && shape.iter().product::<usize>() < 5000 => {
                    let axis = self.dice.below(shape.len() + 1);
                    value
                        .insert_axis(axis)
                        .broadcast(&[&shape[..axis], &[3], &shape[axis..]].concat()[..])
                }
                _ => {
                    let step = self.dice.view(&shape);
                    self.log.push(format!("{step:?}"));
                    apply!(&step, value, self.queue)
                }
            };
        }
        Ok(value)
    }

    /// A band, with a few entries far from it and perhaps one long row.
    fn matrix(&mut self, len: usize) -> Result<SparseMatrix<f32>> {
        let mut places = Vec::from_iter((1..len).flat_map(|at| [(at, at - 1), (at - 1, at)]));
        places.extend(
            (0..self.dice.below(4).min(len)).map(|_| (self.dice.below(len), self.dice.below(len))),
        );
        let row = self.dice.below(len);
        places.extend((0..len * self.dice.below(2)).map(|at| (row, at)));
        let entries =
            places.into_iter().map(|(row, at)| (row, at, (row + 3 * at) as f32 % 11.0 / 7.0));
        SparseMatrix::from_triplets(self.queue, [len; 2], entries)
    }

    fn target<'a>(
        &mut self,
        array: &'a mut Array<f32>,
    ) -> Result<(ArrayViewMut<'a, f32>, Vec<usize>)> {
        let (mut same, mut target) = (array.view(), array.view_mut());
        for _ in 0..self.dice.below(4) {
            let step = self.dice.view(same.shape()?);
            self.log.push(format!("target {step:?}"));
            (same, target) = (apply!(&step, same, self.queue), apply!(&step, target, self.queue));
        }
        Ok((target, same.shape()?.to_vec()))
    }

    fn run(&mut self) -> Result<()> {
        let (shape, queue) = (self.dice.shape(), self.queue);
        let mut array = self.floats(&shape)?;
        for _ in 0..STEPS {
            let value = self.expression(&array.view(), 2)?;
            let (own, kind) = (value.shape()?.to_vec(), self.dice.below(14));
            let keys = value.gt(-6.0);
            self.log.push(format!("array {shape:?}, value {own:?}, operation {kind}"));
            match kind {
                0 => self.record("values", value.to_vec()?),
                1 => self.record("sum", (value.sum()?, value.argmax().ok())),
                2 | 3 => {
                    let axes = self.dice.shuffled(own.len());
                    let axes = &axes[..self.dice.below(own.len() + 1)];
                    self.record(&format!("sums {axes:?}"), value.sum_axis(axes)?.to_vec()?);
                }
                4 if !own.is_empty() => {
                    let axis = self.dice.below(own.len());
                    self.record(&format!("scan {axis}"), value.cumsum_axis(axis)?.to_vec()?);
                }
                5 => {
                    let (firsts, sums) = reduce_by_key(queue, &keys, &value, Equal, Sum)?;
                    self.record("runs", (firsts.to_vec()?, sums.to_vec()?));
                    self.record("kept", value.filter(keys)?.to_vec()?);
                }
                6 => {
                    self.record("order", argsort(queue, value.flatten(), Descending)?.to_vec()?);
                    sort(queue, self.target(&mut array)?.0.flatten(), Ascending)?;
                }
                7 => {
                    let (target, shape) = self.target(&mut array)?;
                    exclusive_scan(queue, self.fitted(value, &shape)?, target, 0.25, Sum)?;
                }
                8 => {
                    let mut pairs = zip::<(f32, bool)>((&value, keys)).eval()?;
                    let steps = [(); 2].map(|()| self.dice.view(&own));
                    self.log.push(format!("pairs {steps:?}"));
                    let old = apply!(&steps[0], pairs.view(), queue);
                    let turned = old.flatten().flip(0).reshape(old.shape()?);
                    apply!(&steps[0], pairs.view_mut(), queue).assign(turned)?;
                    self.record("pairs", apply!(&steps[1], pairs.view(), queue).to_vec()?);
                }
                9 if own == shape => array.assign(value)?,
                _ => {
                    let (mut target, shape) = self.target(&mut array)?;
                    target.assign(self.fitted(value, &shape)?)?;
                }
            }
            self.record("array", array.to_vec()?);
        }
        Ok(())
    }
}
