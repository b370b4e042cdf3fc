//! What happens to isokern's threads when the process forks or exits.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{Error, ErrorKind, Result, system};

static FORKED: AtomicBool = AtomicBool::new(false);
static SPARES_CHILDREN: AtomicBool = AtomicBool::new(false);

/// Whether this is the child of a process that had used a device.
///
/// The child has none of the parent's threads, but their locks and their half-done work. So it may
/// take no lock: calls fail, and destructors leak.
pub(crate) fn is_forked() -> bool {
    FORKED.load(Relaxed)
}

pub(crate) fn refuse_if_forked() -> Result<()> {
    if is_forked() {
        let message = "this process was forked from one that had already used isokern, whose \
                       threads and drivers do not survive that; fork before the first device is \
                       chosen, or start a new program with `exec`";
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    Ok(())
}

/// To be called before the first thread is started or lock is taken.
pub(crate) fn watch_for_forks() {
    extern "C" fn in_child() {
        FORKED.store(true, Relaxed);
    }
    // Not a `Once`, which a fork could leave running for ever. Registering twice is harmless.
    static WATCHING: AtomicBool = AtomicBool::new(false);
    // SAFETY: the handler only stores to an atomic.
    if !WATCHING.load(Relaxed) && unsafe { system::process::in_forked_child(in_child) } {
        WATCHING.store(true, Relaxed);
    }
}

/// From now on, [`at_exit`] also ends a forked child there, before any of the earlier handlers.
pub(crate) fn spare_children_the_handlers() {
    SPARES_CHILDREN.store(true, Relaxed);
}

/// Runs `handler` at exit, before the handlers and destructors of the libraries loaded so far.
pub(crate) fn at_exit(handler: extern "C" fn()) {
    system::process::at_exit(handler);
    if SPARES_CHILDREN.load(Relaxed) {
        system::process::end_children_here();
    }
}
