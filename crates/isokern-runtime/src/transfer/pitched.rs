//! Copies and fills of rows, by raw pointer.

use super::plan::{Layout, Plan};
use crate::buffer::{Elements, raw};
use crate::schedule::Work;
use crate::{Error, ErrorKind, Queue, Result};

/// The first of some rows, in a raw allocation or in ordinary memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pitched {
    pub start: *mut u8,
    /// The bytes from one row to the next, and from one layer to the next.
    pub pitch: [u64; 2],
}

impl Pitched {
    fn layout(self) -> Layout {
        Layout { start: 0, pitch: self.pitch }
    }

    /// From its first byte to its last, or `None` if that is ordinary memory.
    fn elements(self, [width, rows, layers]: [u64; 3]) -> Result<Option<Elements>> {
        let refuse = |why| Error::new(ErrorKind::InvalidArgument, why);
        let mut bytes = width;
        for (count, pitch) in [rows, layers].into_iter().zip(self.pitch) {
            if count > 1 && pitch < bytes {
                return Err(refuse("rows may not overlap"));
            }
            let end = (count - 1).checked_mul(pitch).and_then(|last| last.checked_add(bytes));
            bytes = end.ok_or_else(|| refuse("the rows span more bytes than exist"))?;
        }
        let found = raw::locate_or_host(self.start.addr() as u64, bytes.into())?;
        found.map(|found| found.elements::<u8>(bytes as usize)).transpose()
    }
}

/// Like [`Queue::copy_raw`], for `extent[2]` layers of `extent[1]` rows of `extent[0]` bytes. The
/// memory may be any device's.
///
/// # Safety
///
/// As for [`Queue::copy_raw`].
pub unsafe fn copy(queue: &Queue, from: Pitched, to: Pitched, extent: [u64; 3]) -> Result<()> {
    queue.device().usable()?;
    if extent.contains(&0) {
        return Ok(());
    }
    let (source, target) = (from.elements(extent)?, to.elements(extent)?);
    let plan = Plan { extent, from: from.layout(), to: to.layout() }.folded();
    let on_its_device = |side: &Elements, copy: &dyn Fn(&Queue) -> Result<crate::Event>| {
        if side.device == *queue.device() {
            return copy(queue).map(drop);
        }
        copy(&queue.helper_on(&side.device)?)?.wait()
    };
    match (&source, &target) {
        (Some(source), Some(target)) => queue.transfer(source, target, plan).map(drop),
        (None, Some(target)) => {
            // SAFETY: the caller answers for the host's side, and the other has been checked.
            on_its_device(target, &|queue| unsafe { queue.send(target, from.start, plan) })
        }
        (Some(source), None) => {
            // SAFETY: as above.
            on_its_device(source, &|queue| unsafe { queue.fetch(source, to.start, plan) })
        }
        (None, None) => {
            queue.event()?.wait()?;
            for (source, target) in plan.from.rows(plan.extent).zip(plan.to.rows(plan.extent)) {
                // SAFETY: the caller answers for both sides.
                unsafe {
                    let row = from.start.add(source.start as usize);
                    row.copy_to(to.start.add(target.start as usize), plan.extent[0] as usize);
                }
            }
            Ok(())
        }
    }
}

/// Sets rows of a raw allocation of the queue's device.
///
/// # Safety
///
/// As for [`Queue::fill_raw`].
pub unsafe fn fill(queue: &Queue, to: Pitched, value: u8, extent: [u64; 3]) -> Result<()> {
    if extent.contains(&0) {
        return queue.device().usable();
    }
    let Some(target) = to.elements(extent)? else {
        return raw::locate(to.start.addr() as u64).map(drop);
    };
    let plan = Plan { extent, from: to.layout(), to: to.layout() }.folded();
    let whole = queue.own(&target)?.expect("the extent is not empty");
    for row in plan.to.rows(plan.extent).filter_map(|row| whole.part(row)) {
        // SAFETY: the bytes are this device's, and the caller has the right to write them.
        unsafe { queue.submit(Work::Fill { to: row, pattern: [value][..].into() }) }?;
    }
    Ok(())
}
