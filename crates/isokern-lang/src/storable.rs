//! How arrays keep their elements: whole, or one column for each component.

use crate::recipe::Described;
use crate::{Element, Plain};

/// What an array can hold. An [`Element`] is stored whole, and a `bool` as a byte. A tuple, or a
/// struct that derives `Storable`, is stored by component: each field has its own memory.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// fn twice<T: Storable>(queue: &Queue, value: T) -> isokern::Result<Vec<T>> {
///     Array::from_slice(queue, &[value, value])?.to_vec()
/// }
///
/// assert_eq!(twice(&queue, (1.5f32, true))?, [(1.5, true); 2]);
/// # Ok::<(), isokern::Error>(())
/// ```
///
/// # Safety
///
/// Implement it only by the derive: its hidden methods are not stable, and memory safety rests on them.
#[diagnostic::on_unimplemented(
    message = "an array cannot hold a `{Self}`",
    note = "it holds elements, `bool`, tuples of those, and structs that derive `Value` and `Storable`"
)]
pub unsafe trait Storable: Plain {
    #[doc(hidden)]
    fn __form() -> Form;

    #[doc(hidden)]
    fn __split(values: &[Self], columns: &mut impl ColumnWriter);

    /// It is empty if a column was.
    #[doc(hidden)]
    fn __join(len: usize, columns: &mut impl ColumnReader) -> Vec<Self>;
}

pub enum Form {
    Column { ty: Described, size: usize, align: usize },
    Parts(Described, Vec<Form>),
}

impl Form {
    pub fn columns(&self) -> usize {
        match self {
            Self::Column { .. } => 1,
            Self::Parts(_, parts) => parts.iter().map(Self::columns).sum(),
        }
    }
}

/// Has the host's copies of components.
pub trait Host {
    /// Collects at most `len` values, or none if there is no room. The failure is kept.
    fn collect<V>(&mut self, len: usize, values: impl Iterator<Item = V>) -> Vec<V>;
}

/// Takes each column in turn.
pub trait ColumnWriter: Host {
    fn write<E: Element>(&mut self, values: &[E]);
}

/// Gives each column in turn.
pub trait ColumnReader: Host {
    fn read<E: Element>(&mut self) -> Vec<E>;
}

// SAFETY: the one column is of this type.
unsafe impl<T: Element> Storable for T {
    fn __form() -> Form {
        Form::Column { ty: Described::of::<T>(), size: size_of::<T>(), align: align_of::<T>() }
    }

    fn __split(values: &[Self], columns: &mut impl ColumnWriter) {
        columns.write(values);
    }

    fn __join(_: usize, columns: &mut impl ColumnReader) -> Vec<Self> {
        columns.read()
    }
}

// SAFETY: a `bool` takes a byte, and `__join` accepts any.
unsafe impl Storable for bool {
    fn __form() -> Form {
        Form::Column { ty: Described::of::<bool>(), size: 1, align: 1 }
    }

    fn __split(values: &[Self], columns: &mut impl ColumnWriter) {
        columns.write::<u8>(bytemuck::cast_slice(values));
    }

    fn __join(_: usize, columns: &mut impl ColumnReader) -> Vec<Self> {
        columns.read::<u8>().into_iter().map(|byte| byte != 0).collect()
    }
}

macro_rules! tuples {
    ($(($($part:ident $index:tt)*))*) => {$(
        // SAFETY: the columns are those of the parts, in order.
        unsafe impl<$($part: Storable),*> Storable for ($($part,)*) {
            fn __form() -> Form {
                Form::Parts(Described::of::<Self>(), vec![$($part::__form()),*])
            }

            fn __split(_values: &[Self], _columns: &mut impl ColumnWriter) {
                $(
                    let part = _columns.collect(_values.len(), _values.iter().map(|it| it.$index));
                    $part::__split(&part, _columns);
                )*
            }

            fn __join(len: usize, columns: &mut impl ColumnReader) -> Vec<Self> {
                let _parts = ($($part::__join(len, columns),)*);
                columns.collect(len, (0..len).map_while(|_at| Some(($(*_parts.$index.get(_at)?,)*))))
            }
        }
    )*};
}

tuples! {
    () (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4)
    (A 0 B 1 C 2 D 3 E 4 F 5) (A 0 B 1 C 2 D 3 E 4 F 5 G 6) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
}
