//! Copies a launch's memory to the host, by way of its stream.

use std::ops::Range;
use std::time::{Duration, Instant};

use isokern_check::reference::{Block, Input, Inputs, Results, Window};
use isokern_ir::Geometry;
use smallvec::SmallVec;

use crate::driver::{Arg, Code, Launched, Outcome, Place, Side, Span, Stream, Transfer};
use crate::launch::Bound;
use crate::{Error, ErrorKind, MemoryKind, Result, host};

/// Where a launch's arguments are.
pub(super) struct Capture<'a> {
    /// Arguments that overlap share one, and so overlap on the interpreter too.
    blocks: Vec<Span<'a>>,
    arguments: Vec<Input>,
    others: Vec<Window>,
}

impl<'a> Capture<'a> {
    pub fn of(bound: &'a Bound) -> Self {
        let mut args = SmallVec::new();
        bound.add_own_args(&mut args);
        let (used, reachable) = (bound.used().iter().map(|(bytes, _)| bytes), bound.reachable());
        let mut blocks: Vec<Span<'a>> = used.clone().chain(reachable).map(|it| it.span()).collect();
        blocks.sort_by_key(|span| (identity(span), span.offset));
        blocks.dedup_by(|next, block| {
            let overlaps = identity(next) == identity(block) && next.offset < range(block).end;
            if overlaps {
                block.bytes = range(block).end.max(range(next).end) - block.offset;
            }
            overlaps
        });
        let window = |span: Span<'_>, is_open| {
            let key = (identity(&span), span.offset);
            let block = blocks.partition_point(|it| (identity(it), it.offset) <= key) - 1;
            let start = (span.offset - blocks[block].offset) as usize;
            Window { block, range: start..start + span.bytes as usize, is_open }
        };
        let is_the_hosts = |span: Span<'_>| {
            let mut same = used.clone().filter(|bytes| identity(&bytes.span()) == identity(&span));
            same.any(|bytes| bytes.kind() != MemoryKind::Device)
        };
        let arguments = args.iter().map(|&arg| match arg {
            Arg::Scalar(constant) => Input::Scalar(constant),
            Arg::Pointer(span) => Input::Buffer(window(span, false)),
            Arg::Within(span, offset) => Input::Within(window(span, is_the_hosts(span)), offset),
        });
        let others = reachable.iter().map(|bytes| window(bytes.span(), true));
        let (arguments, others) = (arguments.collect(), others.collect());
        Self { blocks, arguments, others }
    }

    /// # Safety
    ///
    /// It is the launch's turn on this stream.
    pub unsafe fn inputs(&self, stream: &dyn Stream, geometry: &Geometry) -> Result<Inputs> {
        admit_size(self.blocks.iter().map(|span| span.bytes).sum())?;
        // SAFETY: the caller's promise.
        let contents = unsafe { self.read(stream) }?;
        let blocks = self.blocks.iter().zip(contents);
        Ok(Inputs {
            geometry: *geometry,
            blocks: blocks.map(|(span, bytes)| Block { address: span.address(), bytes }).collect(),
            arguments: self.arguments.clone(),
            others: self.others.clone(),
        })
    }

    /// # Safety
    ///
    /// As for [`inputs`](Self::inputs).
    pub unsafe fn read(&self, stream: &dyn Stream) -> Result<Vec<Vec<u8>>> {
        // SAFETY: the caller's promise. Where another queue writes an allocation that the launch
        // only might reach, the bytes that are read there are never compared.
        self.blocks.iter().map(|&span| unsafe { download(stream, span) }).collect()
    }
}

fn identity(span: &Span<'_>) -> usize {
    std::ptr::from_ref(span.memory).addr()
}

fn range(span: &Span<'_>) -> Range<u64> {
    span.offset..span.offset + span.bytes
}

/// Refuses a launch with so much memory that its copies could exhaust the host's.
pub(super) fn admit_size(bytes: u64) -> Result<()> {
    let most = host::memory_bytes() / 16;
    if bytes > most {
        let why = format!("it has {bytes} bytes of memory, and this host can compare {most}");
        return Err(Error::new(ErrorKind::OutOfMemory, why));
    }
    Ok(())
}

/// # Safety
///
/// The span is the stream's to read.
pub(super) unsafe fn download(stream: &dyn Stream, span: Span<'_>) -> Result<Vec<u8>> {
    let mut bytes = vec![0; span.bytes as usize];
    // SAFETY: the caller's promise, and the vector is as long as the span.
    match unsafe { copy(stream, Place::Own(span), Place::Host(bytes.as_mut_ptr()), span.bytes) } {
        Ok(()) => Ok(bytes),
        Err(error) => {
            // Nothing says that the copy has stopped.
            std::mem::forget(bytes);
            Err(error)
        }
    }
}

/// Copies, and waits for that.
///
/// # Safety
///
/// As for [`Stream::copy`].
pub(super) unsafe fn copy(
    stream: &dyn Stream,
    from: Place<'_>,
    to: Place<'_>,
    bytes: u64,
) -> Result<()> {
    let [from, to] = [from, to].map(|place| Side { place, pitch: [bytes; 2] });
    // SAFETY: the caller's promise.
    unsafe { stream.copy(&Transfer { from, to, extent: [bytes, 1, 1] }) }?;
    finish(stream)
}

/// Launches, and waits for that.
///
/// # Safety
///
/// As for [`Stream::launch`]. The outcomes of the stream's earlier launches have been taken.
pub(super) unsafe fn launch(
    stream: &dyn Stream,
    number: u64,
    code: &dyn Code,
    geometry: &Geometry,
    args: &[Arg<'_>],
) -> Result<Outcome> {
    // SAFETY: the caller's promise.
    match (unsafe { stream.launch(number, code, geometry, args) }?, stream.progress()) {
        (Launched::Finished(outcome), _) => Ok(outcome),
        (Launched::Queued, progress) => {
            finish(stream)?;
            progress.expect("only such a stream queues launches").outcome(number, code, geometry)
        }
    }
}

/// Drivers can only be polled. By a fence, since a stream that is lent out may never be idle.
fn finish(stream: &dyn Stream) -> Result<()> {
    let Some(progress) = stream.progress() else { return Ok(()) };
    let (fence, began) = (progress.fence(false)?, Instant::now());
    while !fence.is_reached()? {
        std::thread::sleep((began.elapsed() / 8).min(Duration::from_millis(5)));
    }
    Ok(())
}

pub(super) fn results(blocks: Vec<Vec<u8>>, outcome: &Outcome) -> Results {
    let mut printed = outcome.printed.clone();
    printed.sort_by_key(|report| report.item);
    Results { blocks, fault: outcome.fault.clone(), printed, unprinted: outcome.unprinted }
}
