//! The reductions that arrays and expressions have.

use isokern_lang::{Float, Number, Numeric, Plain, Storable};
use isokern_macros::on_arrays;
use isokern_runtime::Result;

use crate::function::elementwise::{And, NumericProduct, Or, SquaredMagnitude};
use crate::function::stateless;
use crate::shape::{self, IntoShape};
use crate::{Array, Expr, Function, IntoExpr, Max, Min, Sum, invalid, select, zip};

stateless! {
    /// Of a sum and what its rounding lost, by Knuth's exact two-sum.
    CompensatedSum[T: Float] |((a, a_lost), (b, b_lost)): ((T, T), (T, T))| -> (T, T) {
        let sum = a + b;
        let from_b = sum - a;
        (sum, (a_lost + b_lost) + ((a - (sum - from_b)) + (b - from_b)))
    }
    + COMMUTES

    /// Of a value and its position.
    FirstLeast[T: Number] |(a, b): ((T, usize), (T, usize))| -> (T, usize) {
        if wins(b, a, b.0 < a.0, a.0 < b.0) { b } else { a }
    }
    + COMMUTES

    FirstGreatest[T: Number] |(a, b): ((T, usize), (T, usize))| -> (T, usize) {
        if wins(b, a, b.0 > a.0, a.0 > b.0) { b } else { a }
    }
    + COMMUTES

    /// Unlike `Max`, it keeps a NaN, which a norm must not hide.
    MaxOrNan[T: Float] |(a, b): (T, T)| -> T { if a.is_nan() | (a > b) { a } else { b } }
    + COMMUTES
}

/// A number beats a NaN, and a tie goes to the earlier.
#[isokern_lang::func]
#[inline(always)]
#[allow(clippy::eq_op)]
fn wins<T: Number>(own: (T, usize), other: (T, usize), is_better: bool, is_worse: bool) -> bool {
    let (is_number, other_is_number) = (own.0 == own.0, other.0 == other.0);
    let is_tied = !is_better & !is_worse & (is_number == other_is_number);
    is_better | is_number & !other_is_number | is_tied & (own.1 < other.1)
}

impl<T: Plain> Expr<T> {
    fn all_axes(&self) -> Vec<usize> {
        (0..self.shape().map_or(0, <[usize]>::len)).collect()
    }
}

#[on_arrays]
impl<T: Storable> Expr<T> {
    /// Combines `start` and then all the elements in row-major order by an associative function.
    pub fn reduce<F: Function<(T, T), Output = T>>(&self, start: T, op: F) -> Result<T> {
        self.reduce_axis(self.all_axes(), start, op)?.item()
    }

    /// [`reduce`](Self::reduce) along one axis or several, which the result lacks. It does not wait.
    pub fn reduce_axis<F: Function<(T, T), Output = T>>(
        &self,
        axes: impl IntoShape,
        start: T,
        op: F,
    ) -> Result<Array<T>> {
        let finish = |total: Expr<T>| zip::<(T, T)>((start, total)).map(op);
        self.reduce_with(&axes.__into_shape(), op, Ok(start), finish)
    }
}

/// Declares a reduction along axes, and the same of all the elements.
macro_rules! reductions {
    (impl[$($generics:tt)*] $element:ty; $(
        $(#[$doc:meta])*
        fn $whole:ident, $along:ident(&$self:ident, $axes:ident) -> $output:ty $(where [$($bounds:tt)*])?
        $body:block
    )*) => {
        #[on_arrays]
        impl<$($generics)*> Expr<$element> {$(
            $(#[$doc])*
            pub fn $whole(&self) -> Result<$output> $(where $($bounds)*)? {
                self.$along(self.all_axes())?.item()
            }

            #[doc = concat!("[`", stringify!($whole), "`](Self::", stringify!($whole), ")")]
            /// along one axis or several, which the result lacks. It does not wait.
            pub fn $along(&$self, axes: impl IntoShape) -> Result<Array<$output>> $(where $($bounds)*)? {
                let $axes = &axes.__into_shape()[..];
                $body
            }
        )*}
    };
}

reductions! {
    impl[T: Storable + Default] T;

    /// The sum, in the elements' own type.
    fn sum, sum_axis(&self, axes) -> T where [Sum: Function<(T, T), Output = T>] {
        self.reduce_with(axes, Sum, Ok(T::default()), |total| total)
    }
}

reductions! {
    impl[T: Numeric] T;

    /// The product.
    fn product, product_axis(&self, axes) -> T {
        self.reduce_with(axes, NumericProduct, Ok(T::__UNIT), |total| total)
    }

    /// The sum of the absolute values.
    fn norm_l1, norm_l1_axis(&self, axes) -> T::Real {
        self.abs().sum_axis(axes)
    }

    /// The square root of the sum of the squared absolute values, which are not scaled first.
    fn norm_l2, norm_l2_axis(&self, axes) -> T::Real where [T::Real: Float] {
        self.map(SquaredMagnitude).reduce_with(axes, Sum, Ok(T::Real::ZERO), |total| total.sqrt())
    }

    /// The greatest absolute value, or NaN if there is one.
    fn norm_max, norm_max_axis(&self, axes) -> T::Real where [T::Real: Float] {
        self.abs().reduce_with(axes, MaxOrNan, Ok(T::Real::ZERO), |total| total)
    }
}

reductions! {
    impl[T: Number] T;

    /// The least element. It skips a NaN, and puts -0 below +0. It is an error if there are none.
    fn min, min_axis(&self, axes) -> T {
        self.reduce_with(axes, Min, Err("minimum"), |least| least)
    }

    /// The greatest element. It skips a NaN, and puts -0 below +0. It is an error if there are none.
    fn max, max_axis(&self, axes) -> T {
        self.reduce_with(axes, Max, Err("maximum"), |greatest| greatest)
    }
}

reductions! {
    impl[T: Float] T;

    /// The sum, about as exact as if it had been made with twice the precision.
    fn sum_compensated, sum_compensated_axis(&self, axes) -> T {
        zip::<(T, T)>((self, T::ZERO)).reduce_with(axes, CompensatedSum, Ok(T::ZERO), |total| {
            let (sum, lost) = total.parts();
            select(lost.is_finite(), &sum + &lost, &sum)
        })
    }

    /// The sum over the count, with `f16`s summed as `f32`s. It is an error if there are no elements.
    fn mean, mean_axis(&self, axes) -> T {
        match size_of::<T>() {
            2 => self.cast::<f32>().mean_as(axes),
            _ => self.mean_as(axes),
        }
    }
}

impl<T: Float> Expr<T> {
    fn mean_as<U: Float>(&self, axes: &[usize]) -> Result<Array<U>> {
        shape::other_axes(self.shape()?, axes)?;
        let count = shape::lengths(self.shape()?, axes).iter().product::<usize>().cast::<T>();
        self.reduce_with(axes, Sum, Err("mean"), |total| (total / count).cast::<U>())
    }
}

reductions! {
    impl[] bool;

    /// Whether any element is true.
    fn any, any_axis(&self, axes) -> bool {
        self.reduce_with(axes, Or, Ok(false), |any| any)
    }

    /// Whether no element is false.
    fn all, all_axis(&self, axes) -> bool {
        self.reduce_with(axes, And, Ok(true), |all| all)
    }

    /// How many elements are true.
    fn count, count_axis(&self, axes) -> usize {
        self.to_number::<usize>().sum_axis(axes)
    }
}

#[on_arrays]
impl<T: Number> Expr<T> {
    /// The row-major position of the first least element. It skips a NaN, unless all are.
    pub fn argmin(&self) -> Result<usize> {
        self.flatten().argmin_axis(0)?.item()
    }

    /// The row-major position of the first greatest element. It skips a NaN, unless all are.
    pub fn argmax(&self) -> Result<usize> {
        self.flatten().argmax_axis(0)?.item()
    }

    /// [`argmin`](Self::argmin) along an axis, which the result lacks. It does not wait.
    pub fn argmin_axis(&self, axis: usize) -> Result<Array<usize>> {
        let placed = zip::<(T, usize)>((self, self.indices(axis)));
        placed.reduce_with(&[axis], FirstLeast, Err("minimum"), |best| best.parts().1)
    }

    /// [`argmax`](Self::argmax) along an axis, which the result lacks. It does not wait.
    pub fn argmax_axis(&self, axis: usize) -> Result<Array<usize>> {
        let placed = zip::<(T, usize)>((self, self.indices(axis)));
        placed.reduce_with(&[axis], FirstGreatest, Err("maximum"), |best| best.parts().1)
    }
}

#[on_arrays]
impl<T: Numeric> Expr<T> {
    /// The sum of the products of two vectors of one length. Nothing is conjugated.
    pub fn dot(&self, other: impl IntoExpr<T>) -> Result<T> {
        let other = Expr::operand(other);
        match (self.shape()?, other.shape()?) {
            ([own], [theirs]) if own == theirs => (self * other).sum(),
            (own, theirs) => Err(invalid(format!(
                "`dot` takes two vectors of one length, not the shapes {own:?} and {theirs:?}; \
                 see `matmul` and `tensordot`"
            ))),
        }
    }
}
