//! Each device's copy of a global, and how the host reads and writes it.

use std::sync::Arc;

use isokern_lang::__private::Declaration;
use isokern_lang::{Element, Global, GlobalValue};

use crate::buffer::{ALIGN, Bytes};
use crate::queue::spanning_of;
use crate::schedule::{End, Location, Transfer, Work};
use crate::sync::OnceMap;
use crate::{Buffer, Device, Error, ErrorKind, Queue, Result};

/// The copies of one global. All the kernels that use it share this.
pub struct Copies {
    definition: isokern_ir::Global,
    /// By the device's id.
    made: OnceMap<usize, Buffer<u8>>,
}

impl Copies {
    pub fn new(definition: isokern_ir::Global) -> Arc<Self> {
        Arc::new(Self { definition, made: OnceMap::new() })
    }

    /// Those of a static.
    pub(crate) fn of(declaration: &'static Declaration) -> &'static Arc<Self> {
        let kept = declaration.copies.get_or_init(|| Box::new(Self::new(declaration.define())));
        kept.downcast_ref().expect("only this function fills it")
    }

    pub fn definition(&self) -> &isokern_ir::Global {
        &self.definition
    }

    /// The copy on a device that is usable, or `None` if it takes no memory.
    ///
    /// Threads share it, so it is only ever touched by submitted work, which the scheduler orders.
    pub(crate) fn on(&self, device: &Device) -> Result<Option<&Bytes>> {
        let copy = self.made.get_or_make(device.id(), || {
            self.make(device).map_err(|error| {
                let name = &self.definition.name;
                Error::new(error.kind(), format!("cannot make the global `{name}`: {error}"))
            })
        })?;
        Ok(copy.elements().bytes.as_ref())
    }

    fn make(&self, device: &Device) -> Result<Buffer<u8>> {
        let isokern_ir::Global { layout, initial, .. } = &self.definition;
        if layout.align > ALIGN as u64 {
            let message = format!("it is aligned to {}, and memory to {ALIGN}", layout.align);
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        // On the caller's queue, all other users would wait for whatever is ahead in that one.
        let queue = device.queue()?;
        let mut copy = queue.zeros(usize::try_from(layout.size).unwrap_or(usize::MAX))?;
        queue.write(&mut copy.slice_mut(..initial.len())?, initial)?;
        queue.wait().map(|()| copy)
    }
}

impl Queue {
    /// Waits for the work that writes this device's copy of a global or a constant, and gives its
    /// value, or the fault that marks it.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// #[constant]
    /// static STEP: f32 = 0.5;
    ///
    /// assert_eq!(queue.read_global(&STEP)?, 0.5);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    #[track_caller]
    pub fn read_global<T: GlobalValue, const WRITABLE: bool>(
        &self,
        global: &Global<T, WRITABLE>,
    ) -> Result<T::Host> {
        let mut value = [bytemuck::Zeroable::zeroed()];
        self.read_global_part::<T::Host>(Declaration::of(global), 0, &mut value)?;
        Ok(value[0])
    }

    /// Like [`read_global`](Self::read_global), for the elements of an array from `start` on. After
    /// a fault, the contents of `to` are unspecified.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// #[constant]
    /// static PRIMES: [u32; 4] = [2, 3, 5, 7];
    ///
    /// let mut middle = [0; 2];
    /// queue.read_global_at(&PRIMES, 1, &mut middle)?;
    /// assert_eq!(middle, [3, 5]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    #[track_caller]
    pub fn read_global_at<T, E: Element, const N: usize, const WRITABLE: bool>(
        &self,
        global: &Global<T, WRITABLE>,
        start: usize,
        to: &mut [E],
    ) -> Result<()>
    where
        T: GlobalValue<Host = [E; N]>,
    {
        check_range(Declaration::of(global), start, to.len(), N)?;
        self.read_global_part(Declaration::of(global), start, to)
    }

    /// Queues a write of this device's copy of a global or a constant. It removes any fault mark.
    /// On a context, it writes the copy of each device.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// #[constant]
    /// static STEP: f32 = 0.5;
    ///
    /// queue.write_global(&STEP, 0.25)?;
    /// assert_eq!(queue.read_global(&STEP)?, 0.25);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn write_global<T: GlobalValue, const WRITABLE: bool>(
        &self,
        global: &Global<T, WRITABLE>,
        value: T::Host,
    ) -> Result<()> {
        self.write_global_part(Declaration::of(global), 0, std::slice::from_ref(&value))
    }

    /// Like [`write_global`](Self::write_global), for the elements of an array from `start` on. It
    /// has finished reading `from` when it returns.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// #[global]
    /// static TABLE: [u32; 4] = [0; 4];
    ///
    /// queue.write_global_at(&TABLE, 2, &[8, 9])?;
    /// assert_eq!(queue.read_global(&TABLE)?, [0, 0, 8, 9]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn write_global_at<T, E: Element, const N: usize, const WRITABLE: bool>(
        &self,
        global: &Global<T, WRITABLE>,
        start: usize,
        from: &[E],
    ) -> Result<()>
    where
        T: GlobalValue<Host = [E; N]>,
    {
        check_range(Declaration::of(global), start, from.len(), N)?;
        self.write_global_part(Declaration::of(global), start, from)
    }

    /// Waits for the work that uses this device's copy of a global, then removes its fault mark and
    /// gives its fault, if it has one. The contents stay as the failed launch left them.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// #[global]
    /// static SEEN: [u32; 2] = [0; 2];
    ///
    /// #[kernel]
    /// fn see() {
    ///     SEEN.write()[global_id().x] = 1;
    /// }
    ///
    /// see::launch(&queue, Grid::items(3))?;
    /// assert!(queue.read_global(&SEEN).is_err());
    /// assert!(queue.clear_global_fault(&SEEN)?.is_some() && queue.read_global(&SEEN).is_ok());
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn clear_global_fault<T: GlobalValue>(&self, global: &Global<T>) -> Result<Option<Error>> {
        if let Some(spanning) = spanning_of(self) {
            let clear = |first: Option<Error>, queue: &Queue| {
                Ok(first.or(queue.clear_global_fault(global)?))
            };
            return spanning.own_queues().iter().try_fold(None, clear);
        }
        let bytes = self.global_part::<T::Host>(Declaration::of(global), 0, 1)?;
        bytes.as_ref().map_or(Ok(None), Bytes::clear_fault)
    }

    #[track_caller]
    fn read_global_part<E: Element>(
        &self,
        global: &'static Declaration,
        start: usize,
        to: &mut [E],
    ) -> Result<()> {
        let Some(from) = self.global_part::<E>(global, start, to.len())? else { return Ok(()) };
        let host = Location::Host { start: to.as_mut_ptr().cast(), _owner: None };
        let work = copy(Location::Buffer(from), host, size_of_val(to));
        // SAFETY: the part is this device's and as long as the slice, and any bytes are an `E`.
        unsafe { self.submit_and_wait(work) }?.wait()
    }

    fn write_global_part<E: Element>(
        &self,
        global: &'static Declaration,
        start: usize,
        from: &[E],
    ) -> Result<()> {
        if let Some(spanning) = spanning_of(self) {
            let write = |queue: &Queue| queue.write_global_part(global, start, from);
            return spanning.own_queues().iter().try_for_each(write);
        }
        let Some(to) = self.global_part::<E>(global, start, from.len())? else { return Ok(()) };
        let staged = Arc::<[u8]>::from(bytemuck::cast_slice(from));
        let start = staged.as_ptr().cast_mut();
        let host = Location::Host { start, _owner: Some(Arc::new(staged)) };
        // SAFETY: the part is this device's and as long as the staged bytes, which the copy owns.
        unsafe { self.submit(copy(host, Location::Buffer(to), size_of_val(from))) }.map(drop)
    }

    /// The bytes of some `E`s that lie within a global.
    fn global_part<E>(
        &self,
        global: &'static Declaration,
        start: usize,
        len: usize,
    ) -> Result<Option<Bytes>> {
        self.device().usable()?;
        let offset = |index: usize| (index * size_of::<E>()) as u64;
        let whole = Copies::of(global).on(self.device())?;
        Ok(whole.and_then(|whole| whole.part(offset(start)..offset(start + len))))
    }
}

fn check_range(global: &Declaration, start: usize, len: usize, whole: usize) -> Result<()> {
    let end = start as u128 + len as u128;
    if end > whole as u128 {
        let name = global.name;
        let message = format!("the range {start}..{end} is not within the 0..{whole} of `{name}`");
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    Ok(())
}

fn copy(from: Location, to: Location, bytes: usize) -> Work {
    let bytes = bytes as u64;
    let [from, to] = [from, to].map(|place| End { place, pitch: [bytes; 2] });
    Work::Copy(Transfer { from, to, extent: [bytes, 1, 1] })
}
