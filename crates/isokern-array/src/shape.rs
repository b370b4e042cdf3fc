//! Shapes, and the rules by which they combine.

use isokern_runtime::Result;
use smallvec::SmallVec;

use crate::invalid;

pub(crate) type Shape = SmallVec<[usize; 4]>;

/// A shape or a list of axes: a `usize`, or an array, tuple, slice or `Vec` of them. It is sealed.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// fn shape_of(queue: &Queue, shape: impl isokern::array::IntoShape) -> isokern::Result<Vec<usize>> {
///     Ok(Expr::arange(queue, shape).shape()?.to_vec())
/// }
///
/// assert_eq!(shape_of(&queue, 4)?, [4]);
/// assert_eq!(shape_of(&queue, (2, 3))?, shape_of(&queue, vec![2, 3])?);
/// # Ok::<(), isokern::Error>(())
/// ```
pub trait IntoShape: Sealed {
    #[doc(hidden)]
    fn __into_shape(self) -> Shape;
}

/// Users cannot name it.
pub trait Sealed {}

macro_rules! shapes {
    ($([$($generics:tt)*] $ty:ty => |$it:ident| $lengths:expr;)*) => {$(
        impl<$($generics)*> Sealed for $ty {}

        impl<$($generics)*> IntoShape for $ty {
            fn __into_shape(self) -> Shape {
                let $it = self;
                $lengths[..].into()
            }
        }
    )*};
}

shapes! {
    [] usize => |it| [it];
    [const N: usize] [usize; N] => |it| it;
    [const N: usize] &[usize; N] => |it| it;
    [] &[usize] => |it| it;
    [] Vec<usize> => |it| it;
    [] &Vec<usize> => |it| it;
    [] (usize,) => |it| <[usize; 1]>::from(it);
    [] (usize, usize) => |it| <[usize; 2]>::from(it);
    [] (usize, usize, usize) => |it| <[usize; 3]>::from(it);
    [] (usize, usize, usize, usize) => |it| <[usize; 4]>::from(it);
}

/// The number of elements. Even an empty shape is refused if its strides could overflow.
pub(crate) fn count(shape: &[usize]) -> Result<usize> {
    let most = shape.iter().try_fold(1usize, |count, &len| count.checked_mul(len.max(1)));
    match most {
        Some(most) if most <= isize::MAX as usize => Ok(shape.iter().product()),
        _ => Err(invalid(format!("the shape {shape:?} has more than {} elements", isize::MAX))),
    }
}

/// Of row-major order, in elements.
pub(crate) fn strides(shape: &[usize]) -> Shape {
    let mut strides = Shape::from_elem(1, shape.len());
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis] * shape[axis];
    }
    strides
}

/// The shape that both stretch to: axes are matched from the last, and one of length 1 repeats.
pub(crate) fn broadcast(left: &[usize], right: &[usize]) -> Result<Shape> {
    let (longer, shorter) = if left.len() < right.len() { (right, left) } else { (left, right) };
    let mut shape = Shape::from(longer);
    for (len, &other) in shape.iter_mut().rev().zip(shorter.iter().rev()) {
        if *len == 1 {
            *len = other;
        } else if other != 1 && other != *len {
            return Err(invalid(format!("the shapes {left:?} and {right:?} do not match")));
        }
    }
    Ok(shape)
}

pub(crate) fn check_axis(shape: &[usize], axis: usize) -> Result<usize> {
    let missing = || invalid(format!("the shape {shape:?} has no axis {axis}"));
    shape.get(axis).copied().ok_or_else(missing)
}

/// The axes that are not listed. None may be listed twice.
pub(crate) fn other_axes(shape: &[usize], axes: &[usize]) -> Result<Shape> {
    let mut is_listed = vec![false; shape.len()];
    for &axis in axes {
        check_axis(shape, axis)?;
        if std::mem::replace(&mut is_listed[axis], true) {
            return Err(invalid(format!("the axes {axes:?} name {axis} twice")));
        }
    }
    Ok((0..shape.len()).filter(|&axis| !is_listed[axis]).collect())
}

pub(crate) fn lengths(shape: &[usize], axes: &[usize]) -> Shape {
    axes.iter().map(|&axis| shape[axis]).collect()
}
