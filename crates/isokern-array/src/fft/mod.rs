//! Fourier transforms of any length, with NumPy's conventions.

mod axis;
pub(crate) mod bluestein;
mod cache;
pub(crate) mod codelet;
mod helpers;
pub(crate) mod pass;
mod plain_kernel;
mod precision;
mod real;
pub(crate) mod roots;
mod slabs;
mod tuned;
mod tuned_kernel;

use isokern_lang::{Complex, Number, Storable};
use isokern_runtime::Result;
use isokern_runtime::library::OneFault;

use crate::operands::INSIDE;
use crate::shape::{self, Shape};
use crate::spread::Team;
use crate::tree::Tree;
use crate::{Array, Expr, IntoExpr, IntoShape, Target, assign, invalid};
use axis::Data;
#[doc(hidden)]
pub use axis::with_tuned_transforms;
pub use cache::clear_plans;
pub use helpers::{fftfreq, fftshift, ifftshift, rfftfreq};
use plain_kernel::Ends;
pub use precision::FftFloat;

/// Which direction is divided by the number of points, `n`.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::fft::{Fft, Norm};
///
/// let ones = Array::<Complex<f32>>::ones(&queue, 4)?;
/// for (norm, first) in [(Norm::Backward, 4.0), (Norm::Ortho, 2.0), (Norm::Forward, 1.0)] {
///     assert_eq!(Fft::last_axis().norm(norm).forward(&ones)?.to_vec()?[0].re, first);
/// }
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Norm {
    /// The inverse.
    #[default]
    Backward,
    /// Both, by the root of `n`.
    Ortho,
    /// The forward transform.
    Forward,
}

/// A choice of axes and of scaling. The other axes are a batch.
///
/// It holds no plan: those are made when first needed, and cached.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::fft::Fft;
///
/// let numbers = |pair: [f32; 2]| pair.map(|re| Complex::new(re, 0.0));
/// let (fft, mut x) = (Fft::last_axis(), Array::from_slice(&queue, &numbers([3.0, 1.0]))?);
/// let mut spectrum = fft.forward(&x)?;
/// assert_eq!(spectrum.to_vec()?, numbers([4.0, 2.0]));
/// assert_eq!(Fft::all_axes().inverse(&spectrum)?.to_vec()?, x.to_vec()?);
///
/// Fft::along(0).forward_into(x.view(), &mut x)?; // In place.
/// fft.inverse_into(&x, &mut spectrum)?;
/// assert_eq!(spectrum.to_vec()?, numbers([3.0, 1.0]));
/// # Ok::<(), isokern::Error>(())
/// ```
///
/// Of real numbers:
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::fft::{Fft, Norm};
///
/// let (fft, mut signal) =
///     (Fft::last_axis().norm(Norm::Forward), Array::from_slice(&queue, &[3.0f32, 1.0])?);
/// let mut spectrum = fft.real(&signal)?;
/// assert_eq!(spectrum.to_vec()?, [Complex::new(2.0, 0.0), Complex::ONE]);
/// assert_eq!(fft.real_inverse(&spectrum, 2)?.to_vec()?, [3.0, 1.0]);
///
/// fft.real_into(&signal, &mut spectrum)?;
/// fft.real_inverse_into(&spectrum, &mut signal)?;
/// assert_eq!(signal.to_vec()?, [3.0, 1.0]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Fft {
    axes: Axes,
    norm: Norm,
}

#[derive(Clone, Debug)]
enum Axes {
    Last,
    All,
    These(Shape),
}

impl Fft {
    /// Along the last axis, as NumPy's `fft`.
    pub fn last_axis() -> Self {
        Self { axes: Axes::Last, norm: Norm::Backward }
    }

    /// Along every axis, as NumPy's `fftn`.
    pub fn all_axes() -> Self {
        Self { axes: Axes::All, norm: Norm::Backward }
    }

    /// Along one axis or several. A real transform halves the one that is listed last.
    pub fn along(axes: impl IntoShape) -> Self {
        Self { axes: Axes::These(axes.__into_shape()), norm: Norm::Backward }
    }

    /// With another scaling than [`Norm::Backward`].
    pub fn norm(self, norm: Norm) -> Self {
        Self { norm, ..self }
    }

    /// `X[k]` is the sum of `x[j] exp(-2πi jk / n)`.
    pub fn forward<T: FftFloat>(
        &self,
        signal: impl IntoExpr<Complex<T>>,
    ) -> Result<Array<Complex<T>>> {
        let signal = Expr::operand(signal);
        into_new(&signal, signal.shape()?, |target| self.forward_into(&signal, target))
    }

    /// The same with `exp(2πi jk / n)`.
    pub fn inverse<T: FftFloat>(
        &self,
        spectrum: impl IntoExpr<Complex<T>>,
    ) -> Result<Array<Complex<T>>> {
        let spectrum = Expr::operand(spectrum);
        into_new(&spectrum, spectrum.shape()?, |target| self.inverse_into(&spectrum, target))
    }

    /// The first `n / 2 + 1` coefficients of real numbers. The others are their conjugates.
    pub fn real<T: FftFloat>(&self, signal: impl IntoExpr<T>) -> Result<Array<Complex<T>>> {
        let signal = Expr::operand(signal);
        let (shape, _) = self.halved(signal.shape()?)?;
        into_new(&signal, &shape, |target| self.real_into(&signal, target))
    }

    /// Undoes [`real`](Self::real). `len` is the length of the axis that was halved.
    pub fn real_inverse<T: FftFloat>(
        &self,
        spectrum: impl IntoExpr<Complex<T>>,
        len: usize,
    ) -> Result<Array<T>> {
        let spectrum = Expr::operand(spectrum);
        let mut shape = Shape::from(spectrum.shape()?);
        let (_, axis) = self.halved(&shape)?;
        shape[axis] = len;
        self.check_halves(&shape, spectrum.shape()?)?;
        into_new(&spectrum, &shape, |target| self.real_inverse_into(&spectrum, target))
    }

    /// [`forward`](Self::forward) into an array or a view of the same shape, which may be the source.
    pub fn forward_into<T: FftFloat>(
        &self,
        signal: impl IntoExpr<Complex<T>>,
        target: impl Target<Complex<T>>,
    ) -> Result<()> {
        self.complex(signal.__operand(INSIDE)?, target.__target(INSIDE)?, T::ONE)
    }

    /// [`inverse`](Self::inverse) into an array or a view of the same shape, which may be the source.
    pub fn inverse_into<T: FftFloat>(
        &self,
        spectrum: impl IntoExpr<Complex<T>>,
        target: impl Target<Complex<T>>,
    ) -> Result<()> {
        self.complex(spectrum.__operand(INSIDE)?, target.__target(INSIDE)?, -T::ONE)
    }

    /// [`real`](Self::real) into an array or a view, which may overlap the source.
    pub fn real_into<T: FftFloat>(
        &self,
        signal: impl IntoExpr<T>,
        target: impl Target<Complex<T>>,
    ) -> Result<()> {
        let [source, target] = on_one_queue([signal.__operand(INSIDE)?, target.__target(INSIDE)?])?;
        let (axes, scale) = self
            .check_halves(&source.shape, &target.shape)
            .map(|axes| self.scaled(axes, &source.shape, T::ONE))?;
        let (Some((&last, others)), 1..) = (axes.split_last(), source.len()) else { return Ok(()) };
        let _once = OneFault::begin();
        if let Some(team) = Team::of(target.own_queue()?) {
            return self.spread_real::<T>(&team, &source, &target, &axes);
        }
        let shape = around(&source.shape, last);
        let half = real::forward(target.own_queue()?, &Expr::new(Ok(source)), shape, scale)?;
        along_each(
            half.reshape(&target.shape[..]),
            &target,
            others,
            Ends { sign: T::ONE, scale: T::ONE },
        )
    }

    /// [`real_inverse`](Self::real_inverse) into an array or a view, which may overlap the source.
    pub fn real_inverse_into<T: FftFloat>(
        &self,
        spectrum: impl IntoExpr<Complex<T>>,
        target: impl Target<T>,
    ) -> Result<()> {
        let [source, target] =
            on_one_queue([spectrum.__operand(INSIDE)?, target.__target(INSIDE)?])?;
        let (axes, scale) = self
            .check_halves(&target.shape, &source.shape)
            .map(|axes| self.scaled(axes, &target.shape, -T::ONE))?;
        let (Some((&last, others)), 1..) = (axes.split_last(), source.len()) else { return Ok(()) };
        let _once = OneFault::begin();
        if let Some(team) = Team::of(target.own_queue()?) {
            return self.spread_real_inverse::<T>(&team, source, &target, &axes);
        }
        let (queue, mut half) = (target.own_queue()?, Expr::<Complex<T>>::new(Ok(source)));
        if !others.is_empty() {
            half = Self::along(others).norm(Norm::Forward).inverse(half)?.view();
        }
        let signal = real::inverse(queue, &half, around(&target.shape, last), scale)?;
        assign::store(queue, &target, signal.reshape(&target.shape[..]).borrow_tree()?)
    }

    fn complex<T: FftFloat>(&self, source: Tree, target: Tree, sign: T) -> Result<()> {
        let [source, target] = on_one_queue([source, target])?;
        if source.shape != target.shape {
            let (from, to) = (&source.shape, &target.shape);
            return Err(invalid(format!(
                "the input has the shape {from:?}, but the output {to:?}"
            )));
        }
        let _once = OneFault::begin();
        if let Some(team) = Team::of(target.own_queue()?) {
            return self.spread_complex(&team, source, &target, sign);
        }
        let (axes, scale) = self.scaled(self.axes_of(&source.shape)?, &source.shape, sign);
        along_each(Expr::new(Ok(source)), &target, &axes, Ends { sign, scale })
    }

    fn axes_of(&self, shape: &[usize]) -> Result<Shape> {
        let axes = match &self.axes {
            Axes::Last => shape.len().saturating_sub(1).__into_shape(),
            Axes::All => (0..shape.len()).collect(),
            Axes::These(axes) => axes.clone(),
        };
        shape::other_axes(shape, &axes)?;
        match axes.iter().find(|&&axis| shape[axis] == 0) {
            Some(axis) => Err(invalid(format!(
                "axis {axis} of the shape {shape:?} has no points to transform"
            ))),
            None => Ok(axes),
        }
    }

    /// The shape of a real signal's spectrum, and the axis in which it differs.
    fn halved(&self, signal: &[usize]) -> Result<(Shape, usize)> {
        let axis = self
            .axes_of(signal)?
            .pop()
            .ok_or_else(|| invalid("a real transform needs an axis".into()))?;
        let mut shape = Shape::from(signal);
        shape[axis] = shape[axis] / 2 + 1;
        Ok((shape, axis))
    }

    /// Gives the axes.
    fn check_halves(&self, signal: &[usize], spectrum: &[usize]) -> Result<Shape> {
        match self.halved(signal)? {
            (wanted, _) if wanted[..] == *spectrum => self.axes_of(signal),
            (wanted, _) => Err(invalid(format!(
                "real numbers of the shape {signal:?} have a spectrum of the shape {wanted:?}, not {spectrum:?}"
            ))),
        }
    }

    fn scaled<T: FftFloat>(&self, axes: Shape, shape: &[usize], sign: T) -> (Shape, T) {
        let points = axes.iter().map(|&axis| shape[axis] as f64).product::<f64>();
        let divisor = match (self.norm, sign < T::ZERO) {
            (Norm::Ortho, _) => points.sqrt(),
            (Norm::Backward, true) | (Norm::Forward, false) => points,
            _ => 1.0,
        };
        (axes, divisor.recip().cast())
    }
}

fn into_new<S, T: Storable>(
    source: &Expr<S>,
    shape: &[usize],
    fill: impl FnOnce(&mut Array<T>) -> Result<()>,
) -> Result<Array<T>> {
    let mut result = Array::allocate(source.borrow_tree()?.own_queue()?, shape)?;
    fill(&mut result).map(|()| result)
}

/// That of the target, as in an assignment.
fn on_one_queue([source, target]: [Tree; 2]) -> Result<[Tree; 2]> {
    let target = target.beside(&source)?;
    Ok([source.on(target.own_queue()?)?, target])
}

/// The elements before an axis, along it and after it.
fn around(shape: &[usize], axis: usize) -> [usize; 3] {
    [shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product()]
}

fn along_each<T: FftFloat>(
    mut source: Expr<Complex<T>>,
    target: &Tree,
    axes: &[usize],
    mut ends: Ends<T>,
) -> Result<()> {
    let (queue, shape) = (target.own_queue()?, &target.shape);
    // A length of 1 changes nothing, and is not scaled either.
    let mut axes = Shape::from_iter(axes.iter().copied().filter(|&axis| shape[axis] > 1));
    if axes.is_empty() || target.len() == 0 {
        return assign::store(queue, target, source.borrow_tree()?);
    }
    axes.sort_unstable();
    let in_place = Data::of(&Expr::new(Ok(target.clone())));
    let work = in_place.clone().map_or_else(|| Data::allocate(queue, target.len()), Ok)?;
    for &axis in axes.iter().rev() {
        axis::transform(&source, &work, around(shape, axis), ends)?;
        (source, ends.scale) = (work.elements(), T::ONE);
    }
    match in_place {
        Some(_) => Ok(()),
        None => assign::store(queue, target, source.reshape(&shape[..]).borrow_tree()?),
    }
}
