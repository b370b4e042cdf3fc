//! The frequencies of a spectrum, and its rearrangement.

use isokern_lang::{Float, Number, Plain};
use isokern_runtime::Queue;

use crate::{Expr, IntoExpr, IntoShape, select, shape};

/// The frequency of each coefficient of `len` samples that are `spacing` apart: zero, the positive ones,
/// and then the negative ones.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// assert_eq!(isokern::fft::fftfreq(&queue, 4, 0.25f32).to_vec()?, [0.0, 1.0, -2.0, -1.0]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn fftfreq<T: Float>(queue: &Queue, len: usize, spacing: T) -> Expr<T> {
    let index = Expr::arange(queue, len);
    let cycles = select(index.lt(len.div_ceil(2)), &index, &index - len).cast::<i64>();
    cycles.cast::<T>() / (len.cast::<T>() * spacing)
}

/// The same for the `len / 2 + 1` coefficients of real samples.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// assert_eq!(isokern::fft::rfftfreq(&queue, 4, 0.25f32).to_vec()?, [0.0, 1.0, 2.0]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn rfftfreq<T: Float>(queue: &Queue, len: usize, spacing: T) -> Expr<T> {
    Expr::arange(queue, len / 2 + 1).cast::<T>() / (len.cast::<T>() * spacing)
}

/// A view with the zero frequency in the middle of each of these axes.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let frequencies = Array::from_slice(&queue, &[0, 1, 2, -2, -1])?;
/// assert_eq!(isokern::fft::fftshift::<i32>(&frequencies, 0).to_vec()?, [-2, -1, 0, 1, 2]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn fftshift<T: Plain>(spectrum: impl IntoExpr<T>, axes: impl IntoShape) -> Expr<T> {
    rolled(Expr::operand(spectrum), &axes.__into_shape(), |len| len.div_ceil(2))
}

/// Undoes [`fftshift`].
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let centred = Array::from_slice(&queue, &[-2, -1, 0, 1, 2])?;
/// assert_eq!(isokern::fft::ifftshift::<i32>(&centred, 0).to_vec()?, [0, 1, 2, -2, -1]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn ifftshift<T: Plain>(spectrum: impl IntoExpr<T>, axes: impl IntoShape) -> Expr<T> {
    rolled(Expr::operand(spectrum), &axes.__into_shape(), |len| len / 2)
}

/// `first` gives the index that comes to the front of an axis of some length.
fn rolled<T: Plain>(source: Expr<T>, axes: &[usize], first: fn(usize) -> usize) -> Expr<T> {
    source.then(|tree| {
        shape::other_axes(&tree.shape, axes)?;
        axes.iter().try_fold(tree.clone(), |rolled, &axis| {
            let len = tree.shape[axis];
            let index = Expr::arange(tree.own_queue()?, len) + first(len);
            Expr::<T>::new(Ok(rolled))
                .take(axis, select(index.lt(len), &index, &index - len))
                .tree()
        })
    })
}
