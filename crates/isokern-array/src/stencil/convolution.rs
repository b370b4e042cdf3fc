//! Stencils that sum the neighbours times weights.

use isokern_lang::recipe::{self, Described};
use isokern_lang::{Numeric, func};
use isokern_macros::on_arrays;
use isokern_runtime::Result;

use super::{Border, Window};
use crate::spread::Team;
use crate::tree::Tree;
use crate::{Expr, IntoExpr, invalid};

/// With three lengths, of which the first are 1 if it has fewer axes, and 1 if it is to be turned round.
type Weights<T> = (&'static [T], [usize; 3], usize);

#[func]
#[inline(always)]
fn weigh<T: Numeric, const D: usize>(
    (weights, shape, is_flipped): Weights<T>,
    window: Window<T, D>,
) -> T {
    let offset =
        |k: usize, len: usize| (k as isize - (len / 2) as isize) * (1 - 2 * is_flipped as isize);
    let mut sum = T::default();
    for z in 0..shape[0] {
        for y in 0..shape[1] {
            for x in 0..shape[2] {
                let all = [offset(z, shape[0]), offset(y, shape[1]), offset(x, shape[2])];
                let mut offsets = [0; D];
                for axis in 0..D {
                    offsets[axis] = all[3 - D + axis];
                }
                // SAFETY: the weights have this shape.
                let weight = unsafe { *weights.get_unchecked((z * shape[1] + y) * shape[2] + x) };
                sum = sum
                    + (if is_flipped == 1 { weight } else { weight.__conjugate() })
                        * window.at(offsets);
            }
        }
    }
    sum
}

#[on_arrays]
impl<T: Numeric> Expr<T> {
    /// The sum of each element's neighbours times weights of one to three axes, along as many last axes.
    /// The weight at half of each length, rounded down, is the element's own. Complex weights are conjugated.
    pub fn correlate(&self, weights: impl IntoExpr<T>, border: Border<T>) -> Expr<T> {
        Expr::operand(weights).then(|weights| self.weighted(weights, border, false))
    }

    /// The same with the weights turned round that one, and not conjugated.
    pub fn convolve(&self, weights: impl IntoExpr<T>, border: Border<T>) -> Expr<T> {
        Expr::operand(weights).then(|weights| self.weighted(weights, border, true))
    }
}

impl<T: Numeric> Expr<T> {
    fn weighted(&self, weights: &Tree, border: Border<T>, is_flipped: bool) -> Result<Tree> {
        let shape = &weights.shape;
        if !(1..=3).contains(&shape.len()) {
            return Err(invalid(format!(
                "weights have one to three axes, not the shape {shape:?}"
            )));
        }
        let lengths = [1; 3][shape.len()..].iter().chain(shape).map(|&len| Tree::fixed(len));
        let lengths = Tree::zip(Described::of::<[usize; 3]>(), lengths.collect())?;
        let parts = vec![weights.slice::<T>()?, lengths, Tree::fixed(is_flipped.into())];
        let state = Tree::zip(Described::of::<Weights<T>>(), parts)?;
        match shape.len() {
            1 => self.weighted_along::<1>(state, shape[0], border),
            2 => self.weighted_along::<2>(state, shape[0], border),
            _ => self.weighted_along::<3>(state, shape[0], border),
        }
    }

    fn weighted_along<const D: usize>(
        &self,
        weights: Tree,
        rows: usize,
        border: Border<T>,
    ) -> Result<Tree> {
        let code = recipe::Function::of(weigh::__kernel_version::<T, D>);
        // Weights that come from a scalar have no queue.
        let queue = self.borrow_tree()?.queue.as_ref().or(weights.queue.as_ref());
        let reach = queue.and_then(Team::of).map(|_| rows / 2);
        self.over_windows::<D, T>(border, reach, (code, weights))
    }
}

#[test]
fn weights_with_no_queue_give_a_context_their_reach() -> Result<()> {
    use isokern_runtime::{Device, Queue};

    let sums = |queue: &Queue| {
        let (source, ones) = (Expr::arange(queue, 4100).cast::<u32>(), Expr::scalar(1u32));
        source.eval()?.correlate(ones.broadcast(7), Border::Clamp).to_vec()
    };
    let context = crate::Context::new([Device::check(0), Device::check(1)])?;
    assert_eq!(sums(&context)?, sums(&Device::check(0).queue()?)?);
    Ok(())
}
