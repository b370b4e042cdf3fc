//! What an operation does: to a stream, and to fault marks.

use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use isokern_ir::Geometry;
use smallvec::SmallVec;

use super::users::covers;
use crate::buffer::{Access, Bytes, Failure};
use crate::driver::{self, Launched, Outcome, Place, Side, Stream};
use crate::launch::{Bound, Compiled};
use crate::sync::catch_panic;
use crate::{Device, Error, ErrorKind, Result};

/// Copying this much takes about as long as waking a thread to do it.
const BRIEF_BYTES: u64 = 64 << 10;

#[expect(clippy::large_enum_variant, reason = "most work is launches, which a box would slow")]
pub(crate) enum Work {
    Launch(Launch),
    Copy(Transfer),
    /// Stands for a copy that other queues have run: it comes after that, and gives its failure.
    Copied {
        to: End,
        extent: [u64; 3],
    },
    Fill {
        to: Bytes,
        pattern: SmallVec<[u8; 16]>,
    },
    /// Removes the marks that a block's last owner left, and leaves its contents.
    Unmark(Bytes),
    /// `None` once it has been called.
    Callback(Option<Box<dyn FnOnce() + Send>>),
    /// Does nothing, but has a place in the order.
    Marker,
    /// The same, and is timed on any queue.
    Timestamp,
    /// Whatever the thread that submitted it gives to the stream, when its turn comes.
    Lent(Vec<(Bytes, Access)>),
}

#[derive(Clone)]
pub(crate) struct Launch {
    pub compiled: Arc<Compiled>,
    pub geometry: Geometry,
    pub bound: Bound,
}

/// See [`driver::Transfer`].
pub(crate) struct Transfer {
    pub from: End,
    pub to: End,
    pub extent: [u64; 3],
}

pub(crate) struct End {
    pub place: Location,
    pub pitch: [u64; 2],
}

pub(crate) enum Location {
    /// From the first byte to the last. They are the queue's device's, or the host can reach them.
    Buffer(Bytes),
    /// Memory that `owner` keeps alive, or else a thread that waits for the copy.
    Host { start: *mut u8, _owner: Option<Arc<dyn Any + Send + Sync>> },
}

// SAFETY: the memory is lent to the copy, on whichever thread that runs.
unsafe impl Send for Location {}

/// What kind of work an operation is, for people.
#[derive(Clone)]
pub(crate) enum Label {
    Launch(Arc<Compiled>),
    Copy(u64),
    Fill(u64),
    Callback,
    Marker,
    Lent,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Launch(compiled) => write!(f, "kernel `{}`", compiled.name()),
            Self::Copy(bytes) => write!(f, "a copy of {bytes} bytes"),
            Self::Fill(bytes) => write!(f, "a fill of {bytes} bytes"),
            Self::Callback => f.write_str("a callback"),
            Self::Marker => f.write_str("an event"),
            Self::Lent => f.write_str("another library's work"),
        }
    }
}

impl Work {
    pub fn label(&self) -> Label {
        match self {
            Self::Launch(launch) => Label::Launch(launch.compiled.clone()),
            Self::Copy(transfer) => Label::Copy(transfer.bytes()),
            Self::Fill { to, .. } => Label::Fill(to.span().bytes),
            Self::Callback(_) => Label::Callback,
            Self::Marker | Self::Timestamp | Self::Copied { .. } | Self::Unmark(_) => Label::Marker,
            Self::Lent(_) => Label::Lent,
        }
    }

    pub(super) fn uses(&self) -> impl Iterator<Item = (&Bytes, Access)> + Clone {
        let (listed, read, written): (&[_], _, _) = match self {
            Self::Launch(launch) => (launch.bound.used(), None, None),
            Self::Lent(used) => (used, None, None),
            Self::Copy(Transfer { from, to, .. }) => (&[], from.buffer(), to.buffer()),
            Self::Copied { to, .. } => (&[], to.buffer(), None),
            Self::Fill { to, .. } | Self::Unmark(to) => (&[], None, Some(to)),
            Self::Callback(_) | Self::Marker | Self::Timestamp => (&[], None, None),
        };
        let listed = listed.iter().map(|(bytes, access)| (bytes, *access));
        let read = read.map(|bytes| (bytes, Access::Read));
        listed.chain(read).chain(written.map(|bytes| (bytes, Access::Write)))
    }

    /// How much of the host's ordinary memory it keeps alive.
    pub(super) fn owned_bytes(&self) -> u64 {
        let owns = |end: &End| matches!(end.place, Location::Host { _owner: Some(_), .. });
        match self {
            Self::Copy(copy) if owns(&copy.from) || owns(&copy.to) => copy.bytes(),
            _ => 0,
        }
    }

    /// Whether anything that conflicts with this use conflicts with this work too.
    pub(super) fn covers(&self, bytes: &Bytes, access: Access) -> bool {
        self.uses().any(|(ours, most)| {
            most >= access && ours.overlaps(bytes) && covers(&ours.range(), &bytes.range())
        })
    }

    /// Whether starting it takes so little time that the thread that submits it may as well.
    pub(super) fn is_brief(&self, device: &Device, immediate: bool) -> bool {
        match self {
            Self::Launch(launch) => !immediate && launch.compiled.verifier().is_none(),
            Self::Fill { to, .. } => !immediate || to.span().bytes <= BRIEF_BYTES,
            Self::Copy(transfer) if immediate => transfer.bytes() <= BRIEF_BYTES,
            // A driver stages a little of the host's memory, and otherwise waits for the device. It
            // waits too where both sides are the host's, and then copies on the calling thread.
            Self::Copy(transfer @ Transfer { from, to, .. }) => {
                let staged = from.is_on(device) || transfer.bytes() <= BRIEF_BYTES;
                to.is_on(device) && staged && !(from.is_on_host() && to.is_on_host())
            }
            Self::Marker | Self::Timestamp | Self::Copied { .. } | Self::Unmark(_) => true,
            Self::Callback(_) | Self::Lent(_) => false,
        }
    }

    /// Gives the work to the stream, or calls the callback. Gives a launch's outcome, if that is known.
    ///
    /// # Safety
    ///
    /// It is this operation's turn, as [`Stream`] requires.
    pub(super) unsafe fn start(
        &mut self,
        device: &Device,
        stream: &dyn Stream,
        number: u64,
    ) -> Result<Option<Outcome>> {
        match self {
            Self::Launch(Launch { compiled, geometry, bound }) => {
                if let Some(verifier) = compiled.verifier() {
                    let (to, code) = ((device, stream), compiled.code());
                    // SAFETY: as below.
                    let outcome = unsafe { verifier.launch(to, number, code, geometry, bound) };
                    return outcome.map(Some).map_err(|error| compiled.blame(error));
                }
                let mut args = SmallVec::new();
                bound.add_args(&mut args);
                if let Some(imported) = compiled.code().imported() {
                    crate::verify::note_imported(compiled.name());
                    // SAFETY: as below.
                    let launched = unsafe { imported.launch(stream, geometry, &args) };
                    return launched
                        .map(|()| Some(Outcome::default()))
                        .map_err(|error| compiled.blame(error));
                }
                // SAFETY: the caller's promise, and that of whoever submitted the launch.
                let launched = unsafe { stream.launch(number, compiled.code(), geometry, &args) };
                match launched.map_err(|error| compiled.blame(error))? {
                    Launched::Finished(outcome) => return Ok(Some(outcome)),
                    Launched::Queued => {}
                }
            }
            Self::Copy(Transfer { from, to, extent }) => {
                let (from, to) = (from.side(device), to.side(device));
                // SAFETY: as above.
                unsafe { stream.copy(&driver::Transfer { from, to, extent: *extent }) }?;
            }
            // SAFETY: as above.
            Self::Fill { to, pattern } => unsafe { stream.fill(to.span(), pattern) }?,
            Self::Callback(callback) => {
                catch_panic(|| callback.take().map(|callback| callback())).map_err(|panic| {
                    Error::new(ErrorKind::Callback, format!("a callback panicked: {panic}"))
                })?;
            }
            Self::Marker
            | Self::Timestamp
            | Self::Copied { .. }
            | Self::Unmark(_)
            | Self::Lent(_) => {}
        }
        Ok(None)
    }

    /// Marks what the work could write, if it failed or could read anything marked, and gives that
    /// mark. Otherwise a copy or a fill removes the marks from what it replaces.
    pub(super) fn pass_on_marks(&self, own: Option<Failure>) -> Option<Failure> {
        let failure = match self {
            Self::Copy(Transfer { from, extent, .. }) | Self::Copied { to: from, extent } => {
                let inherited = from.buffer().and_then(|bytes| bytes.mark_in(from.rows(*extent)));
                inherited.into_iter().chain(own).reduce(Failure::more_telling)
            }
            Self::Fill { .. } | Self::Unmark(_) => own,
            _ => {
                let inherited = self.uses().filter_map(|(bytes, _)| bytes.mark());
                inherited.chain(own).reduce(Failure::more_telling)
            }
        };
        match self {
            _ if failure.is_some() => {
                let written = self.uses().filter(|&(_, access)| access == Access::Write);
                written.for_each(|(bytes, _)| bytes.set_mark(failure.as_ref()));
            }
            Self::Copy(Transfer { to, extent, .. }) => {
                to.buffer().inspect(|bytes| bytes.clear_marks_in(to.rows(*extent)));
            }
            Self::Fill { to, .. } | Self::Unmark(to) => to.set_mark(None),
            _ => {}
        }
        failure
    }
}

impl Transfer {
    pub fn bytes(&self) -> u64 {
        self.extent.iter().product()
    }
}

impl End {
    fn buffer(&self) -> Option<&Bytes> {
        match &self.place {
            Location::Buffer(bytes) => Some(bytes),
            Location::Host { .. } => None,
        }
    }

    fn is_on(&self, device: &Device) -> bool {
        self.buffer().is_some_and(|bytes| bytes.device() == device)
    }

    fn is_on_host(&self) -> bool {
        self.buffer().is_none_or(|bytes| bytes.on_host().is_some())
    }

    fn side(&self, device: &Device) -> Side<'_> {
        let place = match &self.place {
            Location::Host { start, .. } => Place::Host(*start),
            Location::Buffer(bytes) if bytes.device() == device => Place::Own(bytes.span()),
            Location::Buffer(bytes) => {
                let span = bytes.span();
                match span.memory.on_host() {
                    Some(start) => Place::Host(start.wrapping_add(span.offset as usize)),
                    None => Place::Own(span),
                }
            }
        };
        Side { place, pitch: self.pitch }
    }

    fn rows(&self, extent: [u64; 3]) -> impl Iterator<Item = Range<u64>> {
        driver::rows(self.pitch, extent)
    }
}
