//! Reading and writing a buffer as a slice on the host.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use isokern_lang::Element;

use crate::buffer::Access;
use crate::{BufferSlice, Queue, Result, console};

impl Queue {
    /// Waits for the work that writes `buffer`, and lends its elements to the host, or gives the
    /// fault that marks them.
    ///
    /// Memory that the host can reach is used in place. Any other is downloaded.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let buffer = queue.upload(&[1, 2, 3])?;
    /// assert_eq!(queue.map(&buffer)?.iter().sum::<i32>(), 6);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    #[track_caller]
    pub fn map<'a, T: Element>(&self, buffer: &'a BufferSlice<T>) -> Result<Mapping<'a, T>> {
        Ok(Mapping(match self.in_place(buffer, Access::Read)? {
            // SAFETY: no work writes the elements, and none can be submitted during the borrow.
            Some(elements) => Contents::InPlace(unsafe { elements.as_ref() }),
            None => Contents::Downloaded(self.download(buffer)?),
        }))
    }

    /// Like [`map`](Self::map), for writing too, so it also waits for the work that reads `buffer`.
    ///
    /// ```
    /// # use isokern::Device;
    /// # let queue = Device::from_env()?.queue()?;
    /// let mut buffer = queue.upload(&[3, 1, 2])?;
    /// queue.map_mut(&mut buffer)?.sort();
    /// assert_eq!(*queue.map(&buffer)?, [1, 2, 3]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    #[track_caller]
    pub fn map_mut<'a, T: Element>(
        &'a self,
        buffer: &'a mut BufferSlice<T>,
    ) -> Result<MappingMut<'a, T>> {
        Ok(match self.in_place(buffer, Access::Write)? {
            Some(mut elements) => {
                // SAFETY: no work uses the elements, and none can be submitted during the borrow.
                MappingMut { elements: Contents::InPlace(unsafe { elements.as_mut() }), home: None }
            }
            None => {
                let elements = Contents::Downloaded(self.download(buffer)?);
                MappingMut { elements, home: Some((self, buffer)) }
            }
        })
    }

    /// Where the host can reach the elements, once no work conflicts with this access.
    fn in_place<T>(&self, buffer: &BufferSlice<T>, access: Access) -> Result<Option<NonNull<[T]>>> {
        let Some(bytes) = self.own(buffer.elements())? else { return Ok(None) };
        if access == Access::Write && buffer.elements().has_readers {
            return Ok(None);
        }
        let Some(start) = bytes.on_host().and_then(NonNull::new) else { return Ok(None) };
        bytes.settle(access)?;
        if let Some(failure) = bytes.mark() {
            return Err(failure.report());
        }
        Ok(Some(NonNull::slice_from_raw_parts(start.cast(), buffer.len())))
    }
}

enum Contents<Borrowed, T> {
    InPlace(Borrowed),
    Downloaded(Vec<T>),
}

impl<Borrowed: Deref<Target = [T]>, T> Contents<Borrowed, T> {
    fn as_slice(&self) -> &[T] {
        match self {
            Self::InPlace(elements) => elements,
            Self::Downloaded(elements) => elements,
        }
    }
}

/// A buffer's elements as a slice on the host, from [`Queue::map`].
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let buffer = queue.upload(&[4, 9, 2])?;
/// let values: isokern::Mapping<i32> = queue.map(&buffer)?;
/// assert_eq!(values.iter().max(), Some(&9));
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct Mapping<'a, T>(Contents<&'a [T], T>);

impl<T> Deref for Mapping<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.0.as_slice()
    }
}

/// A buffer's elements as a mutable slice on the host, from [`Queue::map_mut`].
///
/// The buffer has the changes once this drops. If it is leaked instead, they may be lost.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let mut buffer = queue.upload(&[1, 2, 3])?;
/// let mut values: isokern::MappingMut<i32> = queue.map_mut(&mut buffer)?;
/// values.reverse();
/// values.unmap()?;
/// assert_eq!(queue.download(&buffer)?, [3, 2, 1]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct MappingMut<'a, T: Element> {
    elements: Contents<&'a mut [T], T>,
    /// Where downloaded elements go back to.
    home: Option<(&'a Queue, &'a mut BufferSlice<T>)>,
}

impl<T: Element> MappingMut<'_, T> {
    /// Ends the mapping, as dropping it does, but returns an error that the drop could only print.
    pub fn unmap(mut self) -> Result<()> {
        self.write_back()
    }

    fn write_back(&mut self) -> Result<()> {
        if let (Some((queue, buffer)), Contents::Downloaded(elements)) =
            (self.home.take(), &mut self.elements)
        {
            queue.write_async(buffer, std::mem::take(elements))?;
        }
        Ok(())
    }
}

impl<T: Element> Drop for MappingMut<'_, T> {
    fn drop(&mut self) {
        if let Err(error) = self.write_back() {
            console::warn(&format!("the changes to a mapped buffer were lost: {error}"));
        }
    }
}

impl<T: Element> Deref for MappingMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.elements.as_slice()
    }
}

impl<T: Element> DerefMut for MappingMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.elements {
            Contents::InPlace(elements) => elements,
            Contents::Downloaded(elements) => elements,
        }
    }
}

impl<T: fmt::Debug> fmt::Debug for Mapping<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: Element + fmt::Debug> fmt::Debug for MappingMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
