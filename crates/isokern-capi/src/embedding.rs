//! Fits the runtime into a C or C++ program: kernels print to its `stdout`, and reports name its lines.

use isokern_runtime::cxx;

use crate::callers;

/// Must come before any device is opened.
pub fn join() {
    cxx::adopt(cxx::Host { find_call: callers::find, print });
}

fn print(text: &str) {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: the C library's own stream is given bytes that exist.
    unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) };
}
