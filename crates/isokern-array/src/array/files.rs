//! Arrays from and to NumPy's `.npy` files.

use std::path::Path;

use isokern_lang::{Complex, Element, Storable, f16};
use isokern_macros::on_arrays;
use isokern_runtime::library::Untyped;
use isokern_runtime::{Queue, Result};

use super::shared_files;
use crate::npy::{self, Dtype, Kind};
use crate::problem::{Problem, failure};
use crate::spread::Team;
use crate::tree::{self, Stored};
use crate::{Array, Expr, shape};

/// What an `.npy` file can hold: a number, a `bool`, or a `Complex` of `f32` or `f64`. It is sealed.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("example");
/// use isokern::array::NpyElement;
///
/// fn load<T: NpyElement>(queue: &Queue, path: &std::path::Path) -> isokern::Result<Vec<T>> {
///     Array::load_npy(queue, path)?.to_vec()
/// }
///
/// Array::from_slice(&queue, &[true, false])?.save_npy(&path)?;
/// assert_eq!(load::<bool>(&queue, &path)?, [true, false]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub trait NpyElement: Storable + sealed::Described {}

mod sealed {
    pub trait Described {
        type Column: super::Element;
        const KIND: super::Kind;
    }
}

macro_rules! elements {
    ($kind:ident: $($ty:ty),*) => {$(elements!($kind: $ty as $ty);)*};
    ($kind:ident: $ty:ty as $column:ty) => {
        impl NpyElement for $ty {}

        impl sealed::Described for $ty {
            type Column = $column;
            const KIND: Kind = Kind::$kind;
        }
    };
}

elements!(Bool: bool as u8);
elements!(Signed: i8, i16, i32, i64, isize);
elements!(Unsigned: u8, u16, u32, u64, usize);
elements!(Float: f16, f32, f64);
elements!(Complex: Complex<f32>, Complex<f64>);

pub(super) fn dtype<T: NpyElement>() -> Dtype {
    Dtype { kind: T::KIND, bytes: size_of::<T>() }
}

impl<T: NpyElement> Array<T> {
    /// Reads an `.npy` file whose elements have exactly this type, in either byte order.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("example");
    /// Array::from_shape_slice(&queue, [1, 2], &[3i16, 4])?.save_npy(&path)?;
    /// assert_eq!(Array::<i16>::load_npy(&queue, &path)?.shape(), [1, 2]);
    /// assert!(Array::<f32>::load_npy(&queue, &path).is_err());
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn load_npy(queue: &Queue, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if let Some(team) = Team::of(queue) {
            let (array, is_transposed) = shared_files::load(&team, path)?;
            return if is_transposed { array.t().eval() } else { Ok(array) };
        }
        let npy::Loaded { mut shape, fortran_order, data } =
            npy::load(path, dtype::<T>()).map_err(|problem| failure("load", path, problem))?;
        shape::count(&shape)
            .map_err(|why| failure("load", path, Problem::Invalid(why.to_string())))?;
        if fortran_order {
            shape.reverse();
        }
        let column = Untyped::of(queue.upload(&data)?).reinterpret::<u8, T::Column>()?;
        let array = Self::new(Stored::new(queue, shape.into(), [column].into()));
        if fortran_order { array.t().eval() } else { Ok(array) }
    }
}

#[on_arrays]
impl<T: NpyElement> Expr<T> {
    /// Writes an `.npy` file. One that is there already stays as it was unless all goes well.
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, tree) = (path.as_ref(), self.borrow_tree()?);
        if let (Some(team), tree::Kind::Spread(_, column)) =
            (Team::of(tree.own_queue()?), &tree.kind)
        {
            return shared_files::save::<T>(&team, &tree.shape, column, path);
        }
        let Some(memory) = tree.memory() else { return self.eval()?.save_npy(path) };
        let values = tree.own_queue()?.download(memory.as_slice::<T::Column>())?;
        npy::save(path, dtype::<T>(), &tree.shape, bytemuck::cast_slice(&values))
            .map_err(|problem| failure("save", path, problem))
    }
}
