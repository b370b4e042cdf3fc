//! Copies between buffers, on one device or two.

use std::ops::RangeBounds;
use std::sync::Mutex;

use isokern_lang::Element;

use super::Region;
use super::plan::Plan;
use crate::buffer::{Bytes, Elements};
use crate::pool::{Lease, Purpose};
use crate::schedule::Work;
use crate::sync::lock;
use crate::{BufferSlice, Device, Error, ErrorKind, Event, MemoryKind, Queue, Result};

/// How much of a copy crosses the host at a time, between two GPUs that cannot reach each other.
const PIECE: u64 = if cfg!(test) { 1000 } else { 16 << 20 };

/// The queues of other devices that run one queue's copies where its own device cannot.
#[derive(Default)]
pub(crate) struct Helpers(Mutex<Vec<Queue>>);

impl Queue {
    /// Replaces the elements of `to` with those of `from`, which has as many, and returns at once.
    ///
    /// Either may be of any kind, and on any device. A fault's mark passes from one to the other.
    ///
    /// ```
    /// # use isokern::Device;
    /// let (here, there) = (Device::from_env()?.queue()?, Device::select("check")?.queue()?);
    /// let (from, mut to) = (here.upload(&[1, 2, 3])?, there.zeros(4)?);
    /// here.copy(&from.slice(1..)?, &mut to.slice_mut(..2)?)?;
    /// assert_eq!(there.download(&to)?, [2, 3, 0, 0]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    #[track_caller]
    pub fn copy<T: Element>(
        &self,
        from: &BufferSlice<T>,
        to: &mut BufferSlice<T>,
    ) -> Result<Event> {
        if from.len() != to.len() {
            let (from, to) = (from.len(), to.len());
            let message = format!(
                "cannot copy {from} elements to a buffer of {to}; `slice` and `slice_mut` give \
                 part of a buffer"
            );
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        self.transfer(from.elements(), to.elements(), super::whole(from))
    }

    /// Copies the elements in `from` to those that start at `to`. The ranges may overlap.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let mut buffer = queue.upload(&[1, 2, 3, 4])?;
    /// queue.copy_within(&mut buffer, ..3, 1)?;
    /// assert_eq!(queue.download(&buffer)?, [1, 1, 2, 3]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    #[track_caller]
    pub fn copy_within<T: Element>(
        &self,
        buffer: &mut BufferSlice<T>,
        from: impl RangeBounds<usize>,
        to: usize,
    ) -> Result<Event> {
        let source = buffer.slice(from)?;
        let target = buffer.slice(to..to.saturating_add(source.len()))?;
        self.transfer(source.elements(), target.elements(), super::whole(&source))
    }

    /// Like [`copy`](Self::copy), for a block of a 2D or 3D array. The rest of `to` is unchanged.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// let (image, mut column) = (queue.upload(&[1, 2, 3, 4])?, queue.zeros(2)?);
    /// queue.copy_region(&image, &mut column, isokern::Region::new([2, 1]).source([2, 2], [0, 1]))?;
    /// assert_eq!(queue.download(&column)?, [2, 4]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    #[track_caller]
    pub fn copy_region<T: Element, const D: usize>(
        &self,
        from: &BufferSlice<T>,
        to: &mut BufferSlice<T>,
        region: Region<D>,
    ) -> Result<Event> {
        match region.plan(size_of::<T>(), from.len(), to.len())? {
            Some(plan) => self.transfer(from.elements(), to.elements(), plan),
            None => self.event(),
        }
    }

    /// The plan lies within both, and the caller has the right to write `to`.
    #[track_caller]
    pub(super) fn transfer(&self, from: &Elements, to: &Elements, plan: Plan) -> Result<Event> {
        [from, to].into_iter().try_for_each(|side| side.refuse_if_spread(&"the buffer"))?;
        self.usable()?;
        [&from.device, &to.device].into_iter().try_for_each(Device::usable)?;
        let (Some(from), Some(to)) = (&from.bytes, &to.bytes) else { return self.event() };
        let reaches = |device: &Device, bytes: &Bytes| {
            bytes.device() == device
                || bytes.on_host().is_some()
                || device.driver().reaches(bytes.device().driver())
        };
        let can_run = |device: &&Device| {
            (from.device() == *device || to.device() == *device)
                && reaches(device, from)
                && reaches(device, to)
        };
        match [self.device(), from.device(), to.device()].into_iter().find(can_run) {
            Some(device) if device == self.device() => return self.copy_directly(from, to, plan),
            Some(device) => _ = self.helper_on(device)?.copy_directly(from, to, plan)?,
            None => self.copy_through_the_host(from, to, plan)?,
        }
        // SAFETY: it touches no memory.
        unsafe { self.submit(Work::Copied { to: plan.target(to), extent: plan.extent }) }
    }

    /// This queue's device can reach both sides.
    #[track_caller]
    fn copy_directly(&self, from: &Bytes, to: &Bytes, plan: Plan) -> Result<Event> {
        if plan.overlaps(from, to) {
            let between = self.scratch(MemoryKind::Device, plan.bytes())?;
            return relay([self, self], [from, &between.bytes(), to], plan);
        }
        // SAFETY: the plan lies within both sides, which are in reach and don't overlap.
        unsafe { self.submit(plan.work(plan.source(from), plan.target(to))) }
    }

    #[track_caller]
    fn copy_through_the_host(&self, from: &Bytes, to: &Bytes, plan: Plan) -> Result<()> {
        let helper = |bytes: &Bytes| {
            (bytes.device() != self.device()).then(|| self.helper_on(bytes.device())).transpose()
        };
        let helpers = [helper(from)?, helper(to)?];
        let queues = helpers.each_ref().map(|helper| helper.as_ref().unwrap_or(self));
        // With two, one GPU can fill one while the other empties the other.
        let scratch = |_| queues[0].scratch(MemoryKind::Host, plan.bytes().min(PIECE));
        let between = plan.pieces(PIECE).take(2).map(scratch).collect::<Result<Vec<_>>>()?;
        for (piece, between) in plan.pieces(PIECE).zip(between.iter().cycle()) {
            relay(queues, [from, &between.bytes(), to], piece)?;
        }
        Ok(())
    }

    fn scratch(&self, kind: MemoryKind, bytes: u64) -> Result<Lease> {
        let device = self.device();
        device.pools().of(kind).lease(device, bytes, Purpose::Buffer(self)).map_err(|error| {
            let message =
                format!("a copy needs {bytes} bytes of {kind} memory on its way: {error}");
            Error::new(error.kind(), message)
        })
    }

    /// A queue of another device, whose next work comes after all that this one has been given.
    pub(super) fn helper_on(&self, device: &Device) -> Result<Queue> {
        let known = lock(&self.helpers().0).iter().find(|queue| queue.device() == device).cloned();
        let helper = match known {
            Some(helper) => helper,
            None => {
                let helper = device.queue()?;
                lock(&self.helpers().0).push(helper.clone());
                helper
            }
        };
        helper.wait_for(&self.event()?)?;
        Ok(helper)
    }
}

/// Copies by way of scratch memory. Each queue can reach both sides of its step.
#[track_caller]
fn relay(queues: [&Queue; 2], [from, between, to]: [&Bytes; 3], plan: Plan) -> Result<Event> {
    let [inward, outward] = plan.by_way_of_packed();
    queues[0].copy_directly(from, between, inward)?;
    queues[1].copy_directly(between, to, outward)
}
