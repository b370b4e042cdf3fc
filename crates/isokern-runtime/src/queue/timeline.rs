//! A stream, and the log of the work on it whose outcome is not known yet.
//!
//! Fault marks must follow the order of the work, but a GPU tells of faults only when it is waited
//! for. So each queued operation is logged, and when the stream has finished, the log is replayed
//! in order: text is printed, and marks are set, passed on and removed. Work that is over when it
//! returns takes the same step at once, and is never logged.

use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::{Arc, Mutex, Weak};

use isokern_ir::Geometry;

use super::event::{Batch, Event};
use crate::buffer::{Access, Bytes, Failure};
use crate::driver::{Arg, Launched, MAX_QUEUED_LAUNCHES, Outcome, Stream};
use crate::launch::Compiled;
use crate::{Error, ErrorKind, Result, console};

/// Bounds the memory of a program that faults in a loop and never looks.
const MAX_UNSEEN: usize = 64;

pub(crate) struct Timeline {
    stream: Box<dyn Stream>,
    immediate: bool,
    /// Stands for all of `log`, and is replaced when that finishes.
    batch: Arc<Batch>,
    log: Vec<Logged>,
    /// The bytes that the log's operations use, end to end, so that logging allocates nothing.
    used: Vec<(Bytes, Access)>,
    news: News,
}

enum Logged {
    Launch { compiled: Arc<Compiled>, geometry: Geometry, used: Range<usize> },
    Overwrite(Bytes),
}

/// What finished work has to tell the user.
#[derive(Default)]
struct News {
    unseen: VecDeque<Failure>,
    /// How many failures `unseen` had no room for.
    dropped: u64,
    /// Takes printed text in place of the standard output.
    captured: Option<String>,
}

impl Timeline {
    pub fn new(stream: Box<dyn Stream>, this: Weak<Mutex<Timeline>>) -> Self {
        let (immediate, batch) = (stream.is_immediate(), Batch::new(this));
        Self { stream, immediate, batch, log: Vec::new(), used: Vec::new(), news: News::default() }
    }

    /// Runs a copy or a fill that writes all of `to`.
    pub fn overwrite(
        &mut self,
        to: &Bytes,
        write: impl FnOnce(&mut dyn Stream) -> Result<()>,
    ) -> Result<()> {
        self.make_room();
        write(&mut *self.stream)?;
        if self.immediate {
            to.set_mark(None);
        } else {
            to.add_user(&self.batch, Access::Write);
            self.log.push(Logged::Overwrite(to.clone()));
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`Stream::read`].
    pub unsafe fn read(&mut self, from: &Bytes, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        self.finish();
        if let Some(failure) = from.mark() {
            return Err(failure.report());
        }
        // SAFETY: the caller's promise is passed on.
        unsafe { self.stream.read(from.span(), to) }
    }

    /// # Safety
    ///
    /// As for [`Stream::launch`], and `used` has all the buffers among the arguments.
    pub unsafe fn launch(
        &mut self,
        compiled: &Arc<Compiled>,
        geometry: &Geometry,
        args: &[Arg<'_>],
        used: &[(&Bytes, Access)],
    ) -> Result<Event> {
        self.make_room();
        // SAFETY: the caller's promise is passed on, and the log keeps code and memory alive.
        let own = match unsafe { self.stream.launch(compiled.code(), geometry, args) } {
            Ok(Launched::Finished(outcome)) => {
                self.finish();
                self.news.take_in(compiled, geometry, outcome)
            }
            Err(error) if error.kind() == ErrorKind::Fault => {
                self.finish();
                Some(self.news.add(error))
            }
            Err(refusal) => return Err(refusal),
            Ok(Launched::Queued) => {
                let first = self.used.len();
                for &(bytes, access) in used {
                    bytes.add_user(&self.batch, access);
                    self.used.push((bytes.clone(), access));
                }
                let (compiled, used) = (compiled.clone(), first..self.used.len());
                self.log.push(Logged::Launch { compiled, geometry: *geometry, used });
                return Ok(Event::queued(self.batch.clone(), self.log.len() - 1));
            }
        };
        Ok(Event::finished(pass_on_marks(own, used.iter().copied())))
    }

    fn make_room(&mut self) {
        if self.log.len() == MAX_QUEUED_LAUNCHES {
            self.finish();
        }
    }

    /// Waits for all the work and replays its log. Says whether there was any.
    ///
    /// If the device fails, nothing is known of the work, so all that it could write is marked.
    pub fn finish(&mut self) -> bool {
        if self.log.is_empty() {
            return false;
        }
        let (mut outcomes, lost) = match self.stream.finish() {
            Ok(outcomes) => (outcomes, None),
            Err(error) => (Vec::new(), Some(self.news.add(error))),
        };
        outcomes.sort_by_key(|&(launch, _)| launch);
        let mut outcomes = outcomes.into_iter().peekable();
        let (mut launches, mut failed) = (0, Vec::new());
        for (place, logged) in self.log.drain(..).enumerate() {
            match logged {
                Logged::Overwrite(bytes) => bytes.set_mark(lost.as_ref()),
                Logged::Launch { compiled, geometry, used } => {
                    let own = match outcomes.next_if(|&(launch, _)| launch == launches) {
                        Some((_, outcome)) => self.news.take_in(&compiled, &geometry, outcome),
                        None => lost.clone(),
                    };
                    let used = self.used[used].iter().map(|(bytes, access)| (bytes, *access));
                    failed.extend(pass_on_marks(own, used).map(|failure| (place, failure)));
                    launches += 1;
                }
            }
        }
        self.used.clear();
        self.batch = self.batch.close(failed);
        true
    }

    /// The oldest failure of finished work that nobody has been told of.
    pub fn next_unseen(&mut self) -> Option<Error> {
        let mut oldest_first = std::iter::from_fn(|| self.news.unseen.pop_front());
        if let Some(failure) = oldest_first.find(|failure| !failure.is_seen()) {
            return Some(failure.report());
        }
        let dropped = std::mem::take(&mut self.news.dropped);
        (dropped > 0).then(|| {
            let message = format!(
                "{dropped} more launches faulted while {MAX_UNSEEN} faults were waiting to be seen"
            );
            Error::new(ErrorKind::Fault, message)
        })
    }

    /// Starts or stops collecting printed text, and gives what was collected.
    pub fn capture(&mut self, on: bool) -> Option<String> {
        self.finish();
        std::mem::replace(&mut self.news.captured, on.then(String::new))
    }
}

impl News {
    /// Prints a launch's text, and gives its fault.
    fn take_in(
        &mut self,
        compiled: &Compiled,
        geometry: &Geometry,
        outcome: Outcome,
    ) -> Option<Failure> {
        if !outcome.printed.is_empty() {
            let text = compiled.text(outcome.printed);
            match &mut self.captured {
                Some(captured) => *captured += &text,
                None => console::print(&text),
            }
        }
        if outcome.unprinted > 0 {
            let (name, count) = (compiled.name(), outcome.unprinted);
            console::warn(&format!(
                "kernel `{name}` printed {count} more times than one launch has room for"
            ));
        }
        Some(self.add(compiled.fault(geometry, &outcome.fault?).into()))
    }

    fn add(&mut self, error: Error) -> Failure {
        let failure = Failure::new(error);
        self.unseen.retain(|earlier| !earlier.is_seen());
        if self.unseen.len() < MAX_UNSEEN {
            self.unseen.push_back(failure.clone());
        } else {
            self.dropped += 1;
        }
        failure
    }
}

/// Marks what a launch could write, if it faulted or could read anything marked. Gives that mark.
fn pass_on_marks<'a>(
    own: Option<Failure>,
    used: impl Iterator<Item = (&'a Bytes, Access)> + Clone,
) -> Option<Failure> {
    let inherited = used.clone().filter_map(|(bytes, _)| bytes.mark());
    let failure = inherited.chain(own).reduce(Failure::more_telling)?;
    for (bytes, _) in used.filter(|&(_, access)| access == Access::Write) {
        bytes.set_mark(Some(&failure));
    }
    Some(failure)
}
