//! Conversions from and to `ndarray` 0.17.

use isokern_lang::Storable;
use isokern_macros::on_arrays;
use isokern_runtime::{Queue, Result};
use ndarray::{ArrayRef, Dimension};

use crate::{Array, Expr, invalid};

impl<T: Storable> Array<T> {
    /// A copy of an array or a view of `ndarray`, whatever its layout. It needs the feature
    /// `ndarray-0_17`.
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
