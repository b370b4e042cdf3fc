//! Vectors that grow with the user's data. Where `Vec` would end the process, these give an error.

use isokern_runtime::library::error;
use isokern_runtime::{Error, ErrorKind, Result};

pub(crate) trait Room<T> {
    /// Makes room for this many more.
    fn make_room(&mut self, more: usize) -> Result<()>;

    fn try_push(&mut self, value: T) -> Result<()>;

    fn try_extend(&mut self, values: impl IntoIterator<Item = T>) -> Result<()>;
}

impl<T> Room<T> for Vec<T> {
    #[inline]
    fn make_room(&mut self, more: usize) -> Result<()> {
        self.try_reserve(more).map_err(|_| lack(self.len().saturating_add(more), size_of::<T>()))
    }

    #[inline]
    fn try_push(&mut self, value: T) -> Result<()> {
        self.make_room(1).map(|()| self.push(value))
    }

    fn try_extend(&mut self, values: impl IntoIterator<Item = T>) -> Result<()> {
        let mut values = values.into_iter();
        let (least, most) = values.size_hint();
        self.make_room(least)?;
        match most == Some(least) {
            true => self.extend(values),
            false => values.try_for_each(|value| self.try_push(value))?,
        }
        Ok(())
    }
}

#[cold]
fn lack(len: usize, size: usize) -> Error {
    let bytes = len as u128 * size as u128;
    error(ErrorKind::OutOfMemory, format!("the host has no room for {bytes} bytes"))
}

pub(crate) fn empty<T>(capacity: usize) -> Result<Vec<T>> {
    let mut empty = Vec::new();
    empty.make_room(capacity).map(|()| empty)
}

pub(crate) fn collect<T>(values: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    all.try_extend(values).map(|()| all)
}

pub(crate) fn filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    collect(std::iter::repeat_n(value, len))
}

pub(crate) fn concat<T: Copy>(lists: &[impl AsRef<[T]>]) -> Result<Vec<T>> {
    let mut all = empty(lists.iter().map(|list| list.as_ref().len()).sum())?;
    lists.iter().for_each(|list| all.extend_from_slice(list.as_ref()));
    Ok(all)
}

pub(crate) fn copy<T: Copy>(values: &[T]) -> Result<Vec<T>> {
    concat(&[values])
}
