//! Arrays from and to the host's memory.

use isokern_lang::__private::Form;
use isokern_lang::Storable;
use isokern_macros::on_arrays;
use isokern_runtime::{Queue, Result};

use super::{Array, columns};
use crate::shape::{self, IntoShape};
use crate::spread::Team;
use crate::tree::{Kind, Stored};
use crate::{Expr, invalid};

impl<T: Storable> Array<T> {
    /// A copy of the values, on one axis.
    pub fn from_slice(queue: &Queue, values: &[T]) -> Result<Self> {
        Self::from_shape_slice(queue, values.len(), values)
    }

    /// The values, on one axis.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// assert_eq!(Array::from_vec(&queue, vec![true, false])?.shape(), [2]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn from_vec(queue: &Queue, values: Vec<T>) -> Result<Self> {
        Self::from_slice(queue, &values)
    }

    /// A copy of the values, which fill the shape in row-major order.
    pub fn from_shape_slice(queue: &Queue, shape: impl IntoShape, values: &[T]) -> Result<Self> {
        let shape = shape.__into_shape();
        let (wanted, given) = (shape::count(&shape), values.len());
        let checked = wanted.and_then(|wanted| match wanted == given {
            true => Ok(()),
            false => {
                Err(invalid(format!("the shape {shape:?} takes {wanted} elements, not {given}")))
            }
        });
        Self::made(queue, &shape, checked, |array| columns::write(&array.stored, values))
    }

    /// The values, which fill the shape in row-major order.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// assert_eq!(Array::from_shape_vec(&queue, [2, 1], vec![5, 6])?.shape(), [2, 1]);
    /// assert!(Array::from_shape_vec(&queue, [2, 2], vec![5, 6]).is_err());
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn from_shape_vec(queue: &Queue, shape: impl IntoShape, values: Vec<T>) -> Result<Self> {
        Self::from_shape_slice(queue, shape, &values)
    }
}

#[on_arrays]
impl<T: Storable> Expr<T> {
    /// Waits for the elements, and gives them in row-major order.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let tree = self.borrow_tree()?;
        let (queue, shape) = (tree.own_queue()?, tree.shape.clone());
        let stored = match (Team::of(queue), tree.columns(), &tree.kind) {
            (None, Some(columns), _) => {
                Stored::new(queue, shape, columns.into_iter().cloned().collect())
            }
            (Some(team), _, Kind::Spread(_, column))
                if matches!(T::__form(), Form::Column { .. }) =>
            {
                Stored::of_columns(&team, &shape, vec![column.clone()])
            }
            _ => self.eval()?.stored,
        };
        columns::read(&stored)
    }

    /// Waits for the only element, and gives it.
    #[track_caller]
    pub fn item(&self) -> Result<T> {
        match self.borrow_tree()? {
            tree if tree.len() == 1 => Ok(self.to_vec()?[0]),
            tree => Err(invalid(format!("the shape {:?} is not that of one element", tree.shape))),
        }
    }

    /// Waits for the element with this index on each axis, and gives it.
    #[track_caller]
    pub fn get(&self, index: impl IntoShape) -> Result<T> {
        let (index, shape) = (index.__into_shape(), self.shape()?);
        if index.len() != shape.len() {
            return Err(invalid(format!("the index {index:?} does not fit the shape {shape:?}")));
        }
        self.slice(Vec::from_iter(index.into_iter().map(Into::into))).item()
    }
}
