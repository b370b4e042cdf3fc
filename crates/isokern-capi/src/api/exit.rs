//! Lets the checker finish its work when a C program exits.

use std::io::Write;
use std::panic::catch_unwind;
use std::sync::Once;

use isokern_runtime::{Backend, Device, ErrorKind, cxx};

use super::handles;
use super::queues::Queue;

/// C programs often end with work in a queue that they never destroy, and the checker must still see
/// it. Called once the device has a queue, so that this comes before the runtime's own handler.
pub(super) fn finish_checks_at_exit(device: &Device) {
    static REGISTERED: Once = Once::new();
    extern "C" fn at_exit() {
        if !cxx::is_forked() {
            _ = catch_unwind(finish_checks);
        }
    }
    if device.backend() == Backend::Check {
        // SAFETY: the handler is a function of ours, which lives as long as the library.
        REGISTERED.call_once(|| _ = unsafe { libc::atexit(at_exit) });
    }
}

fn finish_checks() {
    for queue in handles::all::<Queue>() {
        let device = queue.0.device();
        while device.backend() == Backend::Check
            && let Err(error) = queue.0.wait()
            && error.kind() == ErrorKind::Fault
        {
            if !cxx::is_watched(device) {
                _ = writeln!(std::io::stderr(), "isokern: {error}");
            }
        }
    }
}
