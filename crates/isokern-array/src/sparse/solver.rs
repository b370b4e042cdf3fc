//! What the iterative solvers share: their settings, and when they stop.

use std::fmt;
use std::ops::ControlFlow;

use isokern_lang::{Float, Int, Number};
use isokern_runtime::Result;

use super::iterations::{Iteration, Status, Step, System, bicgstab, conjugate_gradients};
use super::scalar::from_real;
use super::{Scalar, SparseMatrix};
use crate::function::stateless;
use crate::operands::{INSIDE, Inside};
use crate::{Array, Expr, IntoExpr, invalid, zip};

/// A linear map that keeps the shape: a square [`SparseMatrix`], or a closure such as
/// `|x: &Array<f32>| Ok(2.0 * x)`.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::sparse::Operator;
///
/// struct Diagonal(Array<f32>);
///
/// impl Operator<f32> for Diagonal {
///     fn apply(&self, x: &Array<f32>) -> isokern::Result<Expr<f32>> {
///         Ok(&self.0 * x)
///     }
/// }
///
/// let operator = Diagonal(Array::from_slice(&queue, &[2.0, 3.0])?);
/// assert_eq!(operator.apply(&Array::from_elem(&queue, 2, 10.0)?)?.to_vec()?, [20.0, 30.0]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub trait Operator<T> {
    /// The map's value at `x`. The solver computes it before it changes `x`.
    fn apply(&self, x: &Array<T>) -> Result<Expr<T>>;

    /// Whether `apply` only ever gives the same expression, and so need not be called again.
    #[doc(hidden)]
    fn __is_fixed(&self, _: Inside) -> bool {
        false
    }
}

impl<T: Scalar, I: Int> Operator<T> for SparseMatrix<T, I> {
    fn apply(&self, x: &Array<T>) -> Result<Expr<T>> {
        Ok(self * x)
    }

    fn __is_fixed(&self, _: Inside) -> bool {
        true
    }
}

impl<T, F: Fn(&Array<T>) -> Result<Expr<T>>> Operator<T> for F {
    fn apply(&self, x: &Array<T>) -> Result<Expr<T>> {
        self(x)
    }
}

/// Why a solver stopped.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::sparse::{Outcome, Solver};
///
/// let (b, mut x) = (Array::ones(&queue, 2)?, Array::zeros(&queue, 2)?);
/// let solution = Solver::new().max_iterations(0).cg(&|x: &Array<f32>| Ok(2.0 * x), &b, &mut x)?;
/// let advice = match solution.outcome {
///     Outcome::Converged | Outcome::Stopped => "none",
///     Outcome::OutOfIterations => "go on",
///     Outcome::Stalled => "use f64",
///     Outcome::Breakdown | Outcome::NotFinite => "look at the operator",
///     _ => "print the solution",
/// };
/// assert_eq!(advice, "go on");
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The residual is within the tolerance.
    Converged,
    /// It made as many iterations as it may.
    OutOfIterations,
    /// Rounding keeps the residual above the tolerance.
    Stalled,
    /// A step would divide by zero. The operator may be singular, or not suit the method.
    Breakdown,
    /// It met a NaN or an infinity.
    NotFinite,
    /// The progress callback asked it to stop.
    Stopped,
}

/// How a solver ended. Whatever the outcome, `x` holds its last iterate.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let (b, mut x) = (Array::ones(&queue, 2)?, Array::from_elem(&queue, 2, 0.5)?);
/// let solution = isokern::sparse::Solver::new().cg(&|x: &Array<f32>| Ok(2.0 * x), &b, &mut x)?;
/// assert!(solution.converged(), "the solver {solution}");
/// assert_eq!((solution.iterations, solution.residual), (0, 0.0)); // It began at the answer.
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[must_use = "the solver may not have converged"]
pub struct Solution {
    /// Why it stopped.
    pub outcome: Outcome,
    /// How many iterations it made.
    pub iterations: usize,
    /// `|b - A x| / |b|`, computed afresh from the last iterate.
    pub residual: f64,
}

impl Solution {
    /// Whether the outcome is [`Outcome::Converged`].
    pub fn converged(&self) -> bool {
        self.outcome == Outcome::Converged
    }
}

impl fmt::Display for Solution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.outcome {
            Outcome::Converged => "converged",
            Outcome::OutOfIterations => "did not converge",
            Outcome::Stalled => "stalled",
            Outcome::Breakdown => "broke down",
            Outcome::NotFinite => "met a NaN or an infinity",
            Outcome::Stopped => "was stopped",
        };
        let Self { iterations, residual, .. } = self;
        write!(
            f,
            "{what} after {iterations} iterations, with a relative residual of {residual:.2e}"
        )
    }
}

stateless!(Inverse[T: Scalar] |z: T| -> T { if z.__is_usable() { T::__UNIT / z } else { T::__UNIT } });

stateless!(Corrected[T: Scalar] |(x, by): (T, T)| -> T { if by.__is_usable() { x + by } else { x } });

type Callback<'a> = Box<dyn FnMut(usize, f64) -> ControlFlow<()> + 'a>;

/// Solves `A x = b` by iteration, starting from what `x` holds.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::sparse::Solver;
/// use std::ops::ControlFlow;
///
/// let diagonal = Array::from_slice(&queue, &[2.0f32, 4.0])?;
/// let (operator, b) = (|x: &Array<f32>| Ok(&diagonal * x), Array::ones(&queue, 2)?);
/// let mut solver = Solver::new().tolerance(1e-6).max_iterations(5).jacobi(&diagonal).on_progress(
///     |iteration, residual| ControlFlow::Continue(println!("{iteration}: {residual:e}")),
/// );
///
/// let mut x = Array::zeros(&queue, 2)?;
/// assert!(solver.cg(&operator, &b, &mut x)?.converged());
/// assert_eq!(x.to_vec()?, [0.5, 0.25]);
/// assert_eq!(solver.bicgstab(&operator, &b, &mut x)?.iterations, 0); // `x` is the answer already.
/// # Ok::<(), isokern::Error>(())
/// ```
#[must_use]
pub struct Solver<'a, T> {
    tolerance: f64,
    most_iterations: Option<usize>,
    diagonal: Option<Expr<T>>,
    progress: Callback<'a>,
}

impl<T> fmt::Debug for Solver<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Solver");
        fields.field("tolerance", &self.tolerance).field("max_iterations", &self.most_iterations);
        fields.finish_non_exhaustive()
    }
}

impl<T: Scalar> Default for Solver<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a, T: Scalar> Solver<'a, T> {
    /// With a tolerance of 1e-5, ten iterations for each unknown, and no preconditioner.
    pub fn new() -> Self {
        let progress = Box::new(|_, _| ControlFlow::Continue(()));
        Self { tolerance: 1e-5, most_iterations: None, diagonal: None, progress }
    }

    /// It has converged once `|b - A x|` is at most this times `|b|`.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The most iterations that it makes.
    pub fn max_iterations(self, most: usize) -> Self {
        Self { most_iterations: Some(most), ..self }
    }

    /// Preconditions by the operator's diagonal, in which what is zero or not finite counts as one.
    pub fn jacobi(self, diagonal: impl IntoExpr<T>) -> Self {
        Self { diagonal: Some(Expr::operand(diagonal)), ..self }
    }

    /// Is given the number of each iteration, from 1, and the method's estimate of the relative residual.
    pub fn on_progress(self, callback: impl FnMut(usize, f64) -> ControlFlow<()> + 'a) -> Self {
        Self { progress: Box::new(callback), ..self }
    }

    /// Conjugate gradients, for a symmetric or Hermitian operator that is definite.
    pub fn cg(
        &mut self,
        a: &(impl Operator<T> + ?Sized),
        b: impl IntoExpr<T>,
        x: &mut Array<T>,
    ) -> Result<Solution> {
        self.solve(a, Expr::operand(b), x, conjugate_gradients)
    }

    /// Stabilised biconjugate gradients, for an operator with no symmetry.
    pub fn bicgstab(
        &mut self,
        a: &(impl Operator<T> + ?Sized),
        b: impl IntoExpr<T>,
        x: &mut Array<T>,
    ) -> Result<Solution> {
        self.solve(a, Expr::operand(b), x, bicgstab)
    }

    fn solve(
        &mut self,
        a: &(impl Operator<T> + ?Sized),
        b: Expr<T>,
        x: &mut Array<T>,
        start: for<'s> fn(&'s System<'s, T>, Array<T>) -> Result<Step<'s, T>>,
    ) -> Result<Solution> {
        if self.tolerance.is_nan() || self.tolerance < 0.0 {
            return Err(invalid(format!("the tolerance {} is not zero or more", self.tolerance)));
        }
        if b.shape()? != x.shape() {
            let (b, x) = (b.shape()?, x.shape());
            return Err(invalid(format!("`b` has the shape {b:?}, but `x` {x:?}")));
        }
        // A copy, since it may be an expression of `x`.
        let b: Array<T> = b.then(|tree| tree.on(x.queue())).eval()?;
        let largest = b.norm_max()?;
        // An unsized operator cannot become a trait object, but a closure that calls it can.
        let (apply, is_fixed) = (|x: &Array<T>| a.apply(x), a.__is_fixed(INSIDE));
        let system =
            System { operator: &apply, is_fixed, inverse_diagonal: self.inverse_diagonal(x)? };
        // Residuals and corrections are in units of this, so that their squares stay in range.
        let unit: T = from_real(largest.max(T::Real::MIN_POSITIVE));
        let residual_of = |x: &Array<T>| ((&b - system.apply(x)?) / unit).eval();
        if largest == T::Real::ZERO {
            system.apply(x).map(drop)?;
            x.fill(T::default())?;
            return Ok(Solution { outcome: Outcome::Converged, iterations: 0, residual: 0.0 });
        }
        let size = (&b / unit).norm_l2()?.cast::<f64>();
        let most = self.most_iterations.unwrap_or(x.len().saturating_mul(10));
        let (mut iterations, mut before, mut ended) = (0, f64::INFINITY, None);
        // A method's own residual drifts from the true one. Each run starts from that, while it gains.
        loop {
            let remainder = residual_of(x)?;
            let residual = remainder.norm_l2()?.cast::<f64>() / size;
            let outcome = match ended {
                _ if residual <= self.tolerance => Some(Outcome::Converged),
                _ if !residual.is_finite() => Some(Outcome::NotFinite),
                None | Some(Outcome::Stalled | Outcome::Breakdown) if residual < 0.9 * before => {
                    (iterations == most).then_some(Outcome::OutOfIterations)
                }
                ended => ended,
            };
            if let Some(outcome) = outcome {
                return Ok(Solution { outcome, iterations, residual });
            }
            let mut iteration = Iteration::new(&system, start(&system, remainder)?, x)?;
            // Far below the precision, the estimate says nothing and its square would underflow.
            let wanted = if ended.is_none() { self.tolerance } else { self.tolerance / 4.0 };
            let target = wanted.max(residual * T::Real::EPSILON.cast::<f64>() / 16.0);
            (before, ended) = (residual, None);
            while ended.is_none() {
                let Status { norm, failure } = iteration.advance()?;
                iterations += 1;
                ended = if (self.progress)(iterations, norm / size).is_break() {
                    Some(Outcome::Stopped)
                } else if norm / size <= target {
                    Some(Outcome::Stalled)
                } else {
                    failure.or((iterations == most).then_some(Outcome::OutOfIterations))
                };
            }
            x.assign(zip::<(T, T)>((&*x, &iteration.correction * unit)).map(Corrected))?;
        }
    }

    fn inverse_diagonal(&self, x: &Array<T>) -> Result<Option<Array<T>>> {
        let Some(diagonal) = &self.diagonal else { return Ok(None) };
        if ![0, x.ndim()].contains(&diagonal.shape()?.len()) {
            let (own, wanted) = (diagonal.shape()?, x.shape());
            return Err(invalid(format!(
                "the diagonal has the shape {own:?}, but `x` {wanted:?}; for several columns, use `insert_axis(1)`"
            )));
        }
        let mut inverse = Array::allocate(x.queue(), x.shape())?;
        inverse.assign(diagonal.map(Inverse))?;
        Ok(Some(inverse))
    }
}
