//! Keeps the process's exit from tearing down an outside compiler while a thread is inside it.
//!
//! `exit` runs the thread-local destructors of the thread that called it, and then the handlers
//! and static destructors, latest first. LLVM and NVIDIA's driver register more of those in the
//! middle of compiling, so no handler of ours is sure to come before them all. A thread-local
//! destructor is. The main thread has one, and so has each that starts a background compilation.
//! It cannot tell the end of its thread from that of the process, so it only *holds* the compilers
//! off. A thread's end then lifts the hold, and an exit makes it final. An exit from any other
//! thread has only the handler, so on Linux `cpu` also keeps LLVM from registering more once
//! it is loaded. Nothing guards the loading itself from such a thread.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::sync::lock;
use crate::{Error, ErrorKind, Result, process};

/// A compilation may depend on the thread that is ending, as when that holds the loader's lock.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// The other destructors of a thread that holds the compilers off may be waiting for one.
const LONGEST_HOLD: Duration = Duration::from_secs(1);
/// Handlers are never freed, and a compiler that has run this often has made all its statics.
const MOST_HANDLERS: usize = 1024;

struct State {
    inside: usize,
    holds: usize,
    is_exiting: bool,
}

static STATE: Mutex<State> = Mutex::new(State { inside: 0, holds: 0, is_exiting: false });
static CHANGED: Condvar = Condvar::new();

thread_local!(static IS_INSIDE: Cell<bool> = const { Cell::new(false) });

/// Runs a step that enters an outside compiler, unless the process is exiting.
pub(crate) fn keep_out<T>(step: impl FnOnce() -> Result<T>) -> Result<T> {
    let _inside = Inside::enter()?;
    step()
}

struct Inside {
    _counted: Elsewhere,
}

impl Inside {
    fn enter() -> Result<Self> {
        let _counted = Elsewhere::enter()?;
        IS_INSIDE.set(true);
        Ok(Self { _counted })
    }
}

impl Drop for Inside {
    fn drop(&mut self) {
        IS_INSIDE.set(false);
    }
}

/// Counts as a step inside a compiler until any thread drops it: for a driver's own threads.
pub(crate) struct Elsewhere(());

impl Elsewhere {
    pub fn enter() -> Result<Self> {
        let mut state = lock(&STATE);
        while state.holds > 0 && !state.is_exiting {
            let (after, wait) =
                CHANGED.wait_timeout(state, LONGEST_HOLD).unwrap_or_else(PoisonError::into_inner);
            state = after;
            if wait.timed_out() && state.inside == 0 {
                break;
            }
        }
        if state.is_exiting {
            let message = "the process is exiting, and its compilers may have shut down";
            return Err(Error::new(ErrorKind::Compile, message));
        }
        state.inside += 1;
        drop(state);
        renew_handler();
        Ok(Self(()))
    }
}

impl Drop for Elsewhere {
    fn drop(&mut self) {
        renew_handler();
        lock(&STATE).inside -= 1;
        CHANGED.notify_all();
    }
}

/// Puts our handler before all the destructors so far, for an exit from any other thread.
///
/// A driver calls it too once it has started, or a first compilation that began during such an exit
/// would not know of it.
pub(crate) fn renew_handler() {
    extern "C" fn at_exit() {
        if !process::is_forked() {
            let mut state = lock(&STATE);
            state.is_exiting = true;
            CHANGED.notify_all();
            wait_until_empty(state);
        }
    }
    static HANDLERS: AtomicUsize = AtomicUsize::new(0);
    if HANDLERS.fetch_add(1, Relaxed) < MOST_HANDLERS {
        process::at_exit(at_exit);
    }
}

fn wait_until_empty(state: MutexGuard<'_, State>) {
    // A compiler, or a panic hook, may itself be what calls `exit`.
    let own = usize::from(IS_INSIDE.get());
    drop(CHANGED.wait_timeout_while(state, LONGEST_WAIT, |state| state.inside > own));
}

/// Makes the end of this thread wait for the compilers, in case it is the end of the process.
pub(super) fn watch_this_thread() {
    thread_local!(static WATCH: watch::Watch = const { watch::Watch });
    _ = WATCH.try_with(|_| ());
}

mod watch {
    use std::ffi::c_void;
    use std::sync::OnceLock;

    use super::{CHANGED, STATE, lock, process, wait_until_empty};
    use crate::system::process::{ThreadEnd, before_main};

    // The main thread may return without ever having called isokern.
    before_main!(super::watch_this_thread);

    pub(super) struct Watch;

    impl Drop for Watch {
        fn drop(&mut self) {
            if !process::is_forked() && lift_at_thread_end() {
                let mut state = lock(&STATE);
                state.holds += 1;
                wait_until_empty(state);
            }
        }
    }

    fn lift_at_thread_end() -> bool {
        extern "C" fn lift(_: *mut c_void) {
            lock(&STATE).holds -= 1;
            CHANGED.notify_all();
        }
        static END: OnceLock<Option<ThreadEnd>> = OnceLock::new();
        END.get_or_init(|| ThreadEnd::new(lift)).as_ref().is_some_and(ThreadEnd::watch)
    }
}
