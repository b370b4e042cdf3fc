//! What one device holds of an array.

use std::marker::PhantomData;
use std::ops::Deref;

use isokern_lang::{Element, Storable};
use isokern_runtime::argument::BufferViewMut;
use isokern_runtime::{BufferSlice, Queue, Result};

use super::{Bounds, Local, Team};
use crate::tree::Stored;
use crate::{Array, ArrayViewMut, Expr, invalid};

/// The rows of an array that one device holds. It derefs to an array of those, on that device's queue.
///
/// ```
/// # use isokern::prelude::*;
/// let context = Context::select("cpu,check")?;
/// let array = Array::<u8>::zeros(&context, 1 << 16)?;
/// let second = &array.parts()?[1];
/// assert_eq!((second.offset(), second.len()), (1 << 15, 1 << 15));
/// assert_eq!(second.device(), &context.own_devices()[1]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct Part<'a, T> {
    rows: Array<T>,
    offset: usize,
    whole: PhantomData<&'a T>,
}

/// A [`Part`] whose elements can be written.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let mut array = Array::<u32>::zeros(&queue, 3)?;
/// for mut part in array.parts_mut()? {
///     let (queue, first) = (part.queue().clone(), part.offset() as u32);
///     queue.fill(part.buffer_mut(), first + 1)?;
///     part.view_mut().slice(s![1..]).assign(5)?;
///     assert!(part.as_view_mut::<1>().is_ok());
/// }
/// assert_eq!(array.to_vec()?, [1, 5, 5]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct PartMut<'a, T>(Part<'a, T>);

macro_rules! parts {
    ($($name:ident $(.$inner:tt)?),*) => {$(
        impl<T> $name<'_, T> {
            /// The index of its first row in the whole array.
            pub fn offset(&self) -> usize {
                self$(.$inner)?.offset
            }
        }

        impl<T> Deref for $name<'_, T> {
            type Target = Array<T>;

            fn deref(&self) -> &Array<T> {
                &self$(.$inner)?.rows
            }
        }

        impl<T> std::fmt::Debug for $name<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let mut fields = f.debug_struct(stringify!($name));
                fields.field("offset", &self.offset()).field("shape", &self.shape());
                fields.field("device", self.queue().device()).finish()
            }
        }
    )*};
}

parts!(Part, PartMut.0);

impl<T: Storable> PartMut<'_, T> {
    /// As [`Array::view_mut`].
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T> {
        self.0.rows.view_mut()
    }

    /// As [`Array::component_mut`].
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let mut pairs = Array::<(u8, f32)>::zeros(&queue, 1)?;
    /// queue.fill(pairs.parts_mut()?[0].component_mut("0")?, 9u8)?;
    /// assert_eq!(pairs.to_vec()?, [(9, 0.0)]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn component_mut<U: Element>(&mut self, name: &str) -> Result<&mut BufferSlice<U>> {
        self.0.rows.component_mut(name)
    }
}

impl<T: Element> PartMut<'_, T> {
    /// What `launch` takes for a kernel's `&mut [T]`, and `Queue::write` for its target.
    pub fn buffer_mut(&mut self) -> &mut BufferSlice<T> {
        &mut self.0.rows
    }

    /// As [`Array::as_view_mut`].
    pub fn as_view_mut<const D: usize>(&mut self) -> Result<BufferViewMut<'_, T, D>> {
        self.0.rows.as_view_mut()
    }
}

impl<T> Array<T> {
    /// What each device of this process holds, for kernels of your own. Some may be empty.
    ///
    /// Arrays of one shape and [`Context`](crate::Context) have the same parts. An array of one queue
    /// has one part, and an array with no axes is whole in each.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// let context = Context::select("cpu,check")?;
    /// let array = Array::<u8>::zeros(&context, 10_000)?;
    /// assert_eq!(array.parts()?.iter().map(|part| part.len()).sum::<usize>(), 10_000);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn parts(&self) -> Result<Vec<Part<'_, T>>> {
        let Stored { queue, shape, columns, spread } = self.stored();
        let part = |queue: &Queue, shape, columns, offset| {
            let rows = Array::new(Stored::new(queue, shape, columns));
            Part { rows, offset, whole: PhantomData }
        };
        let Some(team) = Team::of(queue) else {
            return Ok(vec![part(queue, shape.clone(), columns.clone(), 0)]);
        };
        let rows = team.rows(shape);
        let own = team.own().map(|own| {
            let (mut shape, rows) = (shape.clone(), rows.range(own));
            shape.first_mut().into_iter().for_each(|first| *first = rows.len());
            let columns = spread.iter().map(|column| column.memory(own)).collect::<Result<_>>()?;
            Ok(part(
                team.queue_of(own),
                shape,
                columns,
                rows.start * usize::from(!self.shape().is_empty()),
            ))
        });
        own.collect()
    }

    /// The same, to write. In a context, the array needs an axis.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// let context = Context::select("cpu,check")?;
    /// let mut array = Array::zeros(&context, 10_000)?;
    /// for mut part in array.parts_mut()? {
    ///     part.queue().clone().fill(part.buffer_mut(), 7u8)?;
    /// }
    /// assert_eq!(array.to_vec()?, [7; 10_000]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn parts_mut(&mut self) -> Result<Vec<PartMut<'_, T>>> {
        if self.ndim() == 0 && Team::of(self.queue()).is_some() {
            return Err(invalid("an array with no axes is whole in each part, and those must stay alike; `assign` to it".into()));
        }
        Ok(self.parts()?.into_iter().map(PartMut).collect())
    }
}

impl Team {
    /// Applies `work` to each own part's share of a source, on one axis, and joins what that gives.
    /// Any rank's failure is everyone's.
    pub fn map_parts<S, T: Storable>(
        &self,
        source: &Expr<S>,
        work: impl Fn(&Queue, Expr<S>) -> Local<Array<T>>,
    ) -> Result<Expr<T>> {
        let source = source.tree()?.on(&self.queue)?;
        let shares = self.own_rows(&source.flatten()?, &self.natural_bounds(&source))?;
        let results = self.own().zip(shares).map(|(part, share)| match share {
            Some(share) => work(self.queue_of(part), Expr::new(Ok(share?))),
            None => Array::allocate(self.queue_of(part), &[0]),
        });
        self.join(results.collect())
    }

    /// The arrays of all the parts, one after another on one axis. Any rank's failure is everyone's.
    pub fn join<T: Storable>(&self, own: Local<Vec<Array<T>>>) -> Result<Expr<T>> {
        let lengths = own.as_ref().map(|own| own.iter().map(|it| vec![it.len()]).collect());
        let (bounds, own) =
            (Bounds::of_lengths(self.all_gather(lengths.map_err(Clone::clone))?.concat()), own?);
        let joined = Stored::joined(
            self,
            bounds,
            &T::__form(),
            &Vec::from_iter(own.iter().map(Array::stored)),
        );
        Ok(Expr::new(joined.tree(&T::__form())))
    }
}
