//! Random chains of views do what they do in `ndarray`.

use isokern::prelude::*;
use isokern::{ArrayViewMut, Result};
use isokern_conformance::seeded::Random;
use ndarray::{ArrayD, ArrayViewMutD, Axis, IxDyn, Slice};

fn below(random: &mut Random, end: usize) -> usize {
    (random.word() % end as u64) as usize
}

#[derive(Clone, Copy, Debug)]
enum Change {
    Slice { axis: usize, start: usize, end: usize, step: isize },
    Index { axis: usize, index: usize },
    Swap(usize, usize),
}

impl Change {
    fn draw(random: &mut Random, shape: &[usize]) -> Self {
        let axis = below(random, shape.len());
        let len = shape[axis];
        match below(random, 5) {
            0 if len > 0 && shape.len() > 1 => Self::Index { axis, index: below(random, len) },
            1 | 2 => Self::Swap(axis, below(random, shape.len())),
            _ => {
                let (start, end) = (below(random, len / 3 + 1), len - below(random, len / 2 + 1));
                Self::Slice { axis, start, end, step: [1, 1, -1, 2, -3][below(random, 5)] }
            }
        }
    }

    fn ours(self, view: ArrayViewMut<'_, i32>) -> ArrayViewMut<'_, i32> {
        match self {
            Self::Slice { axis, start, end, step } => {
                view.slice([s![..].repeat(axis), s![start..end;step].to_vec()].concat())
            }
            Self::Index { axis, index } => view.index_axis(axis, index),
            Self::Swap(one, other) => {
                let mut axes = Vec::from_iter(0..view.shape().unwrap().len());
                axes.swap(one, other);
                view.permuted_axes(axes)
            }
        }
    }

    fn theirs(self, mut view: ArrayViewMutD<'_, i32>) -> ArrayViewMutD<'_, i32> {
        match self {
            Self::Slice { axis, start, end, step } => {
                view.slice_axis_inplace(Axis(axis), Slice::from(start..end).step_by(step));
            }
            Self::Index { axis, index } => view.index_axis_inplace(Axis(axis), index),
            Self::Swap(one, other) => view.swap_axes(one, other),
        }
        view
    }
}

/// Reads each view, reduces it, and then assigns it from a reversal of itself.
pub fn views_agree_with_ndarray(queue: &Queue) -> Result<()> {
    // Most chains need kernels of their own, which only the interpreter makes quickly.
    let chains = if queue.device().is_native() { 4 } else { 200 };
    for seed in 0..crate::soak_rounds() * chains {
        let random = &mut Random(seed);
        let mut shape = Vec::from_iter((0..=below(random, 4)).map(|_| 1 + below(random, 5)));
        let long = below(random, shape.len());
        shape[long] = [1, 15, 16, 17, 33, 63, 64, 65, 130][below(random, 9)];
        let mut theirs = ArrayD::from_shape_simple_fn(shape, || i32::from(random.word() as i8));
        let mut ours = Array::from_ndarray(queue, &theirs)?;

        let (mut view, mut model) = (ours.view_mut(), theirs.view_mut());
        for _ in 0..below(random, 5) {
            let change = Change::draw(random, model.shape());
            (view, model) = (change.ours(view), change.theirs(model));
        }
        assert_eq!(view.to_ndarray::<IxDyn>()?, model, "seed {seed}");
        let axis = below(random, model.ndim());
        let sums = view.sum_axis(axis)?.insert_axis(axis);
        let model_sums = model.sum_axis(Axis(axis)).insert_axis(Axis(axis));
        let reversed = Expr::flatten(&view).flip(0).reshape(model.shape());
        view.assign(reversed * 2 - sums)?;

        let backwards = Vec::from_iter(model.iter().copied()).into_iter().rev().collect();
        let reversed = ArrayD::from_shape_vec(model.shape(), backwards).unwrap();
        model.assign(&(reversed * 2 - model_sums));
        assert_eq!(ours.to_ndarray::<IxDyn>()?, theirs, "seed {seed}");
        assert_eq!(ours.to_string(), theirs.to_string(), "seed {seed}");
    }
    Ok(())
}
