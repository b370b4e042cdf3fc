//! What happens to isokern's threads when the process forks or exits.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{Error, ErrorKind, Result};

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
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            FORKED.store(true, Relaxed);
        }
        // Not a `Once`, which a fork could leave running for ever. Registering twice is harmless.
        static WATCHING: AtomicBool = AtomicBool::new(false);
        // SAFETY: the handler only stores to an atomic, which is allowed in a child.
        let watch = || unsafe { libc::pthread_atfork(None, None, Some(in_child)) } == 0;
        if !WATCHING.load(Relaxed) && watch() {
            WATCHING.store(true, Relaxed);
        }
    }
}

/// From now on, [`at_exit`] also ends a forked child there, before any of the earlier handlers.
pub(crate) fn spare_children_the_handlers() {
    SPARES_CHILDREN.store(true, Relaxed);
}

/// Only glibc tells a handler the status.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn end_children_here() {
    use std::ffi::{c_int, c_void};

    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn end_child(status: c_int, _: *mut c_void) {
        if is_forked() {
            // SAFETY: null stands for every stream. These are the last steps of `exit`.
            unsafe {
                libc::fflush(std::ptr::null_mut());
                libc::_exit(status);
            }
        }
    }
    // SAFETY: the handler is a function of ours, which lives as long as the process.
    unsafe { on_exit(end_child, std::ptr::null_mut()) };
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn end_children_here() {}

/// Runs `handler` at exit, before the handlers and destructors of the libraries loaded so far.
pub(crate) fn at_exit(handler: extern "C" fn()) {
    // Windows ends the other threads before it runs a library's destructors.
    #[cfg(unix)]
    // SAFETY: the handler is a function of ours, which lives as long as the process.
    unsafe {
        libc::atexit(handler);
    }
    #[cfg(not(unix))]
    let _ = handler;
    if SPARES_CHILDREN.load(Relaxed) {
        end_children_here();
    }
}
