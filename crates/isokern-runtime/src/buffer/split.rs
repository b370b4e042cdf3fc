//! Borrowing several parts of a buffer at once.

use std::ops::Range;

use super::marks::overlap;
use super::{BufferSlice, Elements, SubBuffer, SubBufferMut};
use crate::{Error, ErrorKind, Result};

impl<T> BufferSlice<T> {
    /// Borrows `..middle` and `middle..` for writing, both at once.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let mut buffer = queue.upload(&[1, 2, 0, 0])?;
    /// let (front, mut back) = buffer.split_at_mut(2)?;
    /// queue.copy(&front, &mut back)?;
    /// assert_eq!(queue.download(&buffer)?, [1, 2, 1, 2]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn split_at_mut(
        &mut self,
        middle: usize,
    ) -> Result<(SubBufferMut<'_, T>, SubBufferMut<'_, T>)> {
        let (front, back) = (self.checked(..middle)?, middle..self.len());
        Ok((SubBufferMut::new(self.part(front)), SubBufferMut::new(self.part(back))))
    }

    /// Borrows it as parts of `len` elements, of which the last may be shorter.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let buffer = queue.zeros::<u8>(5)?;
    /// assert_eq!(Vec::from_iter(buffer.chunks(2)?.map(|chunk| chunk.len())), [2, 2, 1]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn chunks(&self, len: usize) -> Result<impl ExactSizeIterator<Item = SubBuffer<'_, T>>> {
        Ok(self.parts(len)?.map(SubBuffer::new))
    }

    /// Like [`chunks`](Self::chunks), for writing. Work on different parts may overlap in time.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let mut buffer = queue.zeros(5)?;
    /// for (number, mut chunk) in buffer.chunks_mut(2)?.enumerate() {
    ///     queue.fill(&mut chunk, number)?;
    /// }
    /// assert_eq!(queue.download(&buffer)?, [0, 0, 1, 1, 2]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn chunks_mut(
        &mut self,
        len: usize,
    ) -> Result<impl ExactSizeIterator<Item = SubBufferMut<'_, T>>> {
        Ok(self.parts(len)?.map(SubBufferMut::new))
    }

    /// Borrows each of these ranges for writing. It is an error if two have an element in common.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let mut buffer = queue.upload(&[1, 2, 3, 4])?;
    /// let [first, mut last] = buffer.disjoint_mut([0..1, 3..4])?;
    /// queue.copy(&first, &mut last)?;
    /// assert_eq!(queue.download(&buffer)?, [1, 2, 3, 1]);
    /// assert!(buffer.disjoint_mut([0..2, 1..3]).is_err());
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn disjoint_mut<const N: usize>(
        &mut self,
        ranges: [Range<usize>; N],
    ) -> Result<[SubBufferMut<'_, T>; N]> {
        for (place, range) in ranges.iter().enumerate() {
            self.checked(range.clone())?;
            if let Some(earlier) = ranges[..place].iter().find(|other| overlap(other, range)) {
                let message = format!(
                    "cannot borrow both {earlier:?} and {range:?} for writing, since they overlap"
                );
                return Err(Error::new(ErrorKind::InvalidArgument, message));
            }
        }
        Ok(ranges.map(|range| SubBufferMut::new(self.part(range))))
    }

    fn parts(&self, len: usize) -> Result<impl ExactSizeIterator<Item = Elements>> {
        if len == 0 {
            let message = "cannot split a buffer into chunks of 0 elements";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let starts = (0..self.len()).step_by(len);
        Ok(starts.map(move |start| self.part(start..start + len.min(self.len() - start))))
    }
}
