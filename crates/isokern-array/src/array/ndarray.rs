//! Conversions from and to `ndarray` 0.17.

use isokern_lang::Storable;
use isokern_macros::on_arrays;
use isokern_runtime::{Queue, Result};
use ndarray::{ArrayRef, Dimension};

use crate::{Array, Expr, invalid};

impl<T: Storable> Array<T> {
    /// A copy of an array or a view of `ndarray`, whatever its layout. It needs the feature
    /// `ndarray-0_17`.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let theirs = ndarray::array![[1, 2, 3], [4, 5, 6]];
    /// let ours = Array::from_ndarray(&queue, &theirs.t())?;
    /// assert_eq!(ours.to_vec()?, [1, 4, 2, 5, 3, 6]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn from_ndarray<D: Dimension>(queue: &Queue, array: &ArrayRef<T, D>) -> Result<Self> {
        match array.as_slice() {
            Some(values) => Self::from_shape_slice(queue, array.shape(), values),
            None => Self::from_shape_vec(
                queue,
                array.shape(),
                crate::room::collect(array.iter().copied())?,
            ),
        }
    }
}

#[on_arrays]
impl<T: Storable> Expr<T> {
    /// Waits for the elements, and gives them as an array of `ndarray` with as many axes, or with
    /// `IxDyn`. It needs the feature `ndarray-0_17`.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let ours = Array::from_shape_slice(&queue, [2, 1], &[5, 6])?;
    /// assert_eq!(ours.to_ndarray::<ndarray::Ix2>()?, ndarray::array![[5], [6]]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn to_ndarray<D: Dimension>(&self) -> Result<ndarray::Array<T, D>> {
        let shape = self.shape()?;
        if let Some(axes) = D::NDIM.filter(|&axes| axes != shape.len()) {
            return Err(invalid(format!("the shape {shape:?} does not have {axes} axes")));
        }
        ndarray::ArrayD::from_shape_vec(shape, self.to_vec()?)
            .and_then(ndarray::ArrayD::into_dimensionality)
            .map_err(|error| invalid(format!("`ndarray` refused the shape {shape:?}: {error}")))
    }
}
