//! Doing again what a library's call did, without the planning that led to it.
//!
//! A tape holds launches with their arguments bound, and the steps that were declared [`repeatable`].
//! Any other work, and any wait, may have decided what came next, and so leaves no tape.

use std::cell::{Cell, RefCell};

use super::{Queue, together};
use crate::library::Untyped;
use crate::schedule::{Launch, Work};
use crate::{Error, Result};

/// Work with more in temporaries is large enough to be planned each time, and then they are freed as it goes.
const MOST_KEPT_BYTES: usize = 4 << 20;

/// What a thread did, on fixed memory.
#[derive(Default)]
pub struct Tape {
    steps: Vec<Step>,
    /// They must not go back to the pool.
    temporaries: Vec<Untyped>,
    kept_bytes: usize,
}

enum Step {
    Launches(Queue, Vec<Launch>),
    Other(Box<dyn Fn() -> Result<()>>),
}

thread_local! {
    /// Has no destructor, so that every submission can afford to look.
    static IS_RECORDING: Cell<bool> = const { Cell::new(false) };
    /// `None` once it is spoilt.
    static TAPE: RefCell<Option<Tape>> = const { RefCell::new(None) };
}

fn with_recording<T>(is_recording: bool, work: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_RECORDING.set(self.0);
        }
    }
    let _restore = Restore(IS_RECORDING.replace(is_recording));
    work()
}

#[inline]
fn add(change: impl FnOnce(&mut Tape)) {
    if IS_RECORDING.get() {
        TAPE.with_borrow_mut(|tape| tape.as_mut().map(change));
    }
}

#[inline]
pub(super) fn spoil() {
    if IS_RECORDING.get() {
        // Dropping it may wait for a queue.
        with_recording(false, || drop(TAPE.take()));
    }
}

#[inline]
pub(super) fn note(queue: &Queue, work: &Work) {
    match work {
        _ if !IS_RECORDING.get() => {}
        Work::Launch(launch) if launch.compiled.code().imported().is_none() => {
            add(|tape| match tape.steps.last_mut() {
                Some(Step::Launches(last, run)) if last.id() == queue.id() => {
                    run.push(launch.clone())
                }
                _ => tape.steps.push(Step::Launches(queue.clone(), vec![launch.clone()])),
            })
        }
        Work::Unmark(_) | Work::Marker => {}
        _ => spoil(),
    }
}

pub(crate) fn keep(temporary: &Untyped) {
    let mut is_full = false;
    add(|tape| {
        tape.temporaries.push(temporary.clone());
        tape.kept_bytes += temporary.len() * temporary.size();
        is_full = tape.kept_bytes > MOST_KEPT_BYTES;
    });
    if is_full {
        spoil();
    }
}

/// Takes a step that a tape may take again. It owns what it works on.
pub fn repeatable(step: impl Fn() -> Result<()> + 'static) -> Result<()> {
    with_recording(false, &step)?;
    add(|tape| tape.steps.push(Step::Other(Box::new(step))));
    Ok(())
}

impl Tape {
    /// Runs `work`, and gives its tape if it can have one.
    pub fn record(work: impl FnOnce() -> Result<()>) -> Result<Option<Self>> {
        spoil();
        TAPE.set(Some(Self::default()));
        let outcome = with_recording(true, work);
        let tape = TAPE.take();
        outcome.map(|()| tape)
    }

    /// A launch that is refused is given to `refused`, which may let the rest go on.
    ///
    /// # Safety
    ///
    /// The buffers that the work was given are still there, and it may use them as it did.
    pub unsafe fn play(&self, refused: impl Fn(Error) -> Result<()>) -> Result<()> {
        self.steps.iter().try_for_each(|step| match step {
            Step::Other(step) => step(),
            Step::Launches(queue, run) => together(queue, || {
                run.iter().try_for_each(|launch| {
                    // SAFETY: it was sound the first time, and the caller's promise keeps it so.
                    unsafe { queue.submit(Work::Launch(launch.clone())) }
                        .map(drop)
                        .or_else(&refused)
                })
            }),
        })
    }
}
