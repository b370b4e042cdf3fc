//! Copies and fills.

use std::ffi::c_int;

use isokern_runtime::cxx::{self, Pitched};
use isokern_runtime::{ErrorKind, MemoryKind, PointerInfo, Queue};

use crate::context::Context;
use crate::graphs::{Operation, capture};
use crate::handles::Handle;
use crate::status::{Result, Status, call, valid};
use crate::streams::Stream;

/// The bytes in a row, the rows and the layers.
pub type Extent = [u64; 3];

fn kind_at(rows: Pitched) -> Option<MemoryKind> {
    PointerInfo::of(rows.start).map(|info| info.kind())
}

/// Refuses rows that start in an allocation and leave it. Otherwise only a launch of their graph would.
fn check_end(rows: Pitched, [width, height, layers]: Extent) -> Result {
    let to_last = |count: u64, pitch| count.saturating_sub(1).saturating_mul(pitch);
    let last = to_last(height, rows.pitch[0]).saturating_add(to_last(layers, rows.pitch[1]));
    let room = PointerInfo::of(rows.start).map(|info| (info.bytes() - info.offset()) as u64);
    valid(room.is_none_or(|room| last.saturating_add(width) <= room))
}

#[derive(Clone, Copy)]
pub struct Transfer {
    pub to: Pitched,
    pub from: Pitched,
    pub extent: Extent,
    /// A `cudaMemcpyKind`.
    pub direction: c_int,
}

impl Transfer {
    /// Gives the kinds of memory of the target and the source, unless the direction belies them.
    fn kinds(&self) -> Result<[Option<MemoryKind>; 2]> {
        const DEFAULT: c_int = 4;
        let Self { to, from, extent, direction } = *self;
        if !(0..=DEFAULT).contains(&direction) {
            return Err(Status::INVALID_DIRECTION);
        }
        let kinds = [to, from].map(kind_at);
        // The direction's low bit says that the target is the device's, and the next the source.
        for (bit, side) in [to, from].iter().enumerate().filter(|_| !extent.contains(&0)) {
            // HIP forgives a direction that is the wrong way round.
            let is_reversed = direction == 1 << bit && kinds[1 - bit] == Some(MemoryKind::Device);
            if direction >> bit & 1 == 1 && kinds[bit].is_none() && !is_reversed {
                return Err(cxx::refuse_pointer(side.start).into());
            }
        }
        Ok(kinds)
    }

    pub fn into_operation(self) -> Result<Operation> {
        self.kinds()?;
        for side in [self.to, self.from].into_iter().filter(|_| !self.extent.contains(&0)) {
            valid(!side.start.is_null()).and(check_end(side, self.extent))?;
        }
        Ok(Operation::Copy(self))
    }

    /// The inner result is that of earlier work, whose fault the copy has met.
    fn queue(&self, context: &Context, queue: &Queue) -> Result<Result> {
        // SAFETY: the program answers for ordinary memory, and for the order of its streams.
        match unsafe { cxx::copy(queue, self.from, self.to, self.extent) } {
            Err(error) if error.kind() == ErrorKind::Fault => Ok(context.failed(error)),
            other => other.map(Ok).map_err(|error| context.refusal(error)),
        }
    }

    /// Ordinary memory is read as a copy is queued, so the nodes that may write it must be over.
    pub fn replay(&self, context: &Context, queue: &Queue) -> Result {
        if self.kinds()?[1].is_none() {
            queue.event()?.wait().or_else(|error| context.failed(error))?;
        }
        self.queue(context, queue)?
    }
}

#[derive(Clone, Copy)]
pub struct Fill {
    pub to: Pitched,
    pub extent: Extent,
    pub value: u32,
    /// How many of the value's low bytes are repeated.
    pub element_bytes: u32,
}

impl Fill {
    pub fn into_operation(self) -> Result<Operation> {
        valid([1, 2, 4].contains(&self.element_bytes))?;
        valid(self.extent[0].is_multiple_of(self.element_bytes.into()))?;
        if !self.extent.contains(&0) {
            valid(kind_at(self.to).is_some()).and(check_end(self.to, self.extent))?;
        }
        Ok(Operation::Fill(self))
    }

    pub fn queue(&self, queue: &Queue) -> isokern_runtime::Result<()> {
        const MOST_AT_ONCE: u64 = 1 << 20;
        let Self { to, extent: extent @ [width, rows, layers], value, element_bytes } = *self;
        let element = &value.to_le_bytes()[..element_bytes as usize];
        if extent.contains(&0) || element.iter().all(|&byte| byte == element[0]) {
            // SAFETY: the program answers for the order of its streams.
            return unsafe { cxx::fill(queue, to, element[0], extent) };
        } else if kind_at(to).is_none() {
            return Err(cxx::refuse_pointer(to.start));
        }
        // Devices fill raw memory only with bytes, so other elements are copied there.
        let mut pattern = element.repeat(width.min(MOST_AT_ONCE) as usize / element.len());
        let from = Pitched { start: pattern.as_mut_ptr(), pitch: [0; 2] };
        for row in (0..rows * layers).map(|at| at % rows * to.pitch[0] + at / rows * to.pitch[1]) {
            for done in (0..width).step_by(pattern.len()) {
                let to = Pitched { start: to.start.wrapping_add((row + done) as usize), ..from };
                // SAFETY: as above, and the pattern has been read when this returns.
                unsafe { cxx::copy(queue, from, to, [(width - done).min(MOST_AT_ONCE), 1, 1]) }?;
            }
        }
        Ok(())
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokernRtCopy(
    &to: &Pitched,
    &from: &Pitched,
    &extent: &Extent,
    direction: c_int,
    stream: Handle,
    is_async: c_int,
) -> c_int {
    call(|| {
        let (stream, transfer) = (Stream::find(stream)?, Transfer { to, from, extent, direction });
        let kinds = transfer.kinds()?;
        if extent.contains(&0)
            || is_async != 0 && capture::record(&stream, || transfer.into_operation())?
        {
            return stream.context.health();
        }
        let copied = stream.with_turn(|queue| transfer.queue(stream.context, queue));
        let waits = match kinds {
            [None, _] | [Some(MemoryKind::Host), None | Some(MemoryKind::Host)] => true,
            [Some(MemoryKind::Device), Some(MemoryKind::Device)] => {
                is_async == 0 && stream.context.always_waits()
            }
            _ => is_async == 0,
        };
        copied?.and(if waits { stream.synchronize(None) } else { Ok(()) })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokernRtFill(
    &to: &Pitched,
    byte: c_int,
    &extent: &Extent,
    stream: Handle,
    is_async: c_int,
) -> c_int {
    call(|| {
        let stream = Stream::find(stream)?;
        let fill = Fill { to, extent, value: byte as u32, element_bytes: 1 };
        if is_async != 0 && capture::record(&stream, || fill.into_operation())? {
            return Ok(());
        }
        stream.give(|queue| fill.queue(queue))?;
        let waits = is_async == 0
            && (kind_at(to) != Some(MemoryKind::Device) || stream.context.always_waits());
        if waits { stream.synchronize(None) } else { Ok(()) }
    })
}
