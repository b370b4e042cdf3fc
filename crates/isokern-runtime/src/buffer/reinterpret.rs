//! Seeing a buffer's bytes as elements of another type.

use std::any::type_name;

use isokern_lang::Element;

use super::{ALIGN, BufferSlice, Elements, SubBuffer, SubBufferMut};
use crate::{Error, ErrorKind, Result};

impl<T: Element> BufferSlice<T> {
    /// Borrows the same bytes as elements of type `U`, with any fault marks that they have.
    ///
    /// It is an error unless they make a whole number of `U`s, and start where one may.
    ///
    /// ```
    /// # use isokern::Device;
    /// # let queue = Device::from_env()?.queue()?;
    /// let floats = queue.upload(&[1.0f32])?;
    /// assert_eq!(queue.download(&floats.reinterpret::<u32>()?)?, [0x3f80_0000]);
    /// assert!(floats.reinterpret::<u64>().is_err());
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn reinterpret<U: Element>(&self) -> Result<SubBuffer<'_, U>> {
        self.elements_as::<U>().map(SubBuffer::new)
    }

    /// Like [`reinterpret`](Self::reinterpret), for writing.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let mut words = queue.zeros::<u16>(2)?;
    /// queue.fill(&mut words.reinterpret_mut::<u8>()?, 0x11)?;
    /// assert_eq!(queue.download(&words)?, [0x1111; 2]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn reinterpret_mut<U: Element>(&mut self) -> Result<SubBufferMut<'_, U>> {
        self.elements_as::<U>().map(SubBufferMut::new)
    }

    fn elements_as<U>(&self) -> Result<Elements> {
        let refuse = |why: String| {
            let (len, from, to) = (self.len(), type_name::<T>(), type_name::<U>());
            let message = format!("cannot reinterpret {len} `{from}` as `{to}`: {why}");
            Err(Error::new(ErrorKind::InvalidArgument, message))
        };
        let (bytes, size, align) = (self.len() * size_of::<T>(), size_of::<U>(), align_of::<U>());
        if size == 0 {
            return refuse("that type has no size, so their number would be unknown".into());
        }
        if align > ALIGN {
            return refuse(format!("that type is aligned to {align}, and buffers to {ALIGN}"));
        }
        if !bytes.is_multiple_of(size) {
            return refuse(format!("their {bytes} bytes are not a multiple of its {size}"));
        }
        let elements = self.elements();
        let past = elements.bytes.as_ref().map_or(0, |bytes| bytes.span().address() % align as u64);
        if past != 0 {
            return refuse(format!("it is aligned to {align}, and they start {past} past that"));
        }
        Ok(Elements { len: bytes / size, ..elements.clone() })
    }
}
