//! Transforms of spread arrays. Each part transforms whole lines, so the first axis takes a transposition.

use isokern_lang::{Complex, Storable};
use isokern_runtime::Result;

use super::{Axes, Fft, FftFloat};
use crate::shape::Shape;
use crate::spread::{Region, Team, owned_pieces};
use crate::tree::Tree;
use crate::{Array, ArrayViewMut, Expr, assign, unsupported};

/// A part's slab of the input, and of the output.
type Step<'a, S, T> = &'a dyn Fn(Expr<S>, ArrayViewMut<'_, T>) -> Result<()>;

/// Cuts the source along an axis that is not among these, and gives the results of all the slabs.
fn by_slabs<S, T: Storable>(
    team: &Team,
    source: &Tree,
    axes: &[usize],
    shape: &[usize],
    step: Step<'_, S, T>,
) -> Result<Tree> {
    let Some(cut) = (0..shape.len()).find(|axis| !axes.contains(axis)) else {
        return Err(unsupported(format!(
            "a context transforms a batch, or two or more axes, but not the shape {:?}; use `to_queue`",
            source.shape
        )));
    };
    let mut order = Vec::from_iter(0..shape.len());
    order.swap(0, cut);
    let results = Array::<T>::allocate(&team.queue, &crate::shape::lengths(shape, &order))?
        .tree()?
        .permute(&order)?;
    let places = owned_pieces(team, &results).expect("a new array has regions");
    let pieces = places.map(|region| Region::whole(&source.shape).with(cut, region.0[cut]));
    team.compute(Some((&results, &places)), [(source, &pieces)], |_, _, target, [source]| {
        step(
            Expr::new(Ok(source)),
            ArrayViewMut::new(Expr::new(Ok(target.expect("it has one").clone()))),
        )
    })?;
    Ok(results)
}

impl Fft {
    fn on_axes(&self, axes: &[usize]) -> Self {
        Self { axes: Axes::These(axes.into()), norm: self.norm }
    }

    /// `axes` in as few steps as leave an axis to cut. The first axis comes last if it must be alone.
    fn complex_by_slabs<T: FftFloat>(
        &self,
        team: &Team,
        mut source: Tree,
        axes: &[usize],
        sign: T,
    ) -> Result<Tree> {
        let (first, others): (Shape, Shape) = axes.iter().copied().partition(|&axis| axis == 0);
        for axes in [others, first].iter().filter(|axes| !axes.is_empty()) {
            source = by_slabs::<Complex<T>, Complex<T>>(
                team,
                &source,
                axes,
                &source.shape,
                &|from, to| self.on_axes(axes).complex(from.tree()?, to.tree()?, sign),
            )?;
        }
        Ok(source)
    }

    pub(super) fn spread_complex<T: FftFloat>(
        &self,
        team: &Team,
        source: Tree,
        target: &Tree,
        sign: T,
    ) -> Result<()> {
        let axes = self.axes_of(&source.shape)?;
        assign::store(&team.queue, target, &self.complex_by_slabs(team, source, &axes, sign)?)
    }

    pub(super) fn spread_real<T: FftFloat>(
        &self,
        team: &Team,
        source: &Tree,
        target: &Tree,
        axes: &[usize],
    ) -> Result<()> {
        let (others, last) = axes.split_at(axes.len() - 1);
        let half = by_slabs::<T, Complex<T>>(team, source, last, &target.shape, &|from, to| {
            self.on_axes(last).real_into(from, to)
        })?;
        assign::store(&team.queue, target, &self.complex_by_slabs(team, half, others, T::ONE)?)
    }

    pub(super) fn spread_real_inverse<T: FftFloat>(
        &self,
        team: &Team,
        source: Tree,
        target: &Tree,
        axes: &[usize],
    ) -> Result<()> {
        let (others, last) = axes.split_at(axes.len() - 1);
        let half = self.complex_by_slabs(team, source, others, -T::ONE)?;
        let signal = by_slabs::<Complex<T>, T>(team, &half, last, &target.shape, &|from, to| {
            self.on_axes(last).real_inverse_into(from, to)
        })?;
        assign::store(&team.queue, target, &signal)
    }
}
