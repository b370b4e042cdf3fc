//! Handlers for the start and end of a process, for a thread's end, and for a fork.

use std::ffi::c_void;

/// Runs a function as the program or library is loaded, on Linux. It can use nothing from `main`.
macro_rules! before_main {
    ($function:path) => {
        #[cfg(target_os = "linux")]
        #[used]
        // SAFETY: the section is a list of such functions.
        #[unsafe(link_section = ".init_array")]
        static BEFORE_MAIN: extern "C" fn() = {
            extern "C" fn run() {
                $function();
            }
            run
        };
    };
}

pub(crate) use before_main;

/// Runs `handler` in the child of each fork. False if the system refuses.
///
/// # Safety
///
/// The handler does only what a signal's handler may.
#[cfg(unix)]
pub unsafe fn in_forked_child(handler: extern "C" fn()) -> bool {
    // SAFETY: the caller's promise.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) == 0 }
}

#[cfg(not(unix))]
pub unsafe fn in_forked_child(_: extern "C" fn()) -> bool {
    true
}

#[cfg(unix)]
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler is a function of ours, which lives as long as the process.
    unsafe { libc::atexit(handler) };
}

/// Windows ends the other threads before it runs a library's destructors.
#[cfg(not(unix))]
pub fn at_exit(_: extern "C" fn()) {}

/// A forked child that exits skips the handlers so far. Only glibc tells a handler the status.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn end_children_here() {
    use std::ffi::c_int;

    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn end_child(status: c_int, _: *mut c_void) {
        if crate::process::is_forked() {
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
pub fn end_children_here() {}

/// Tells a thread's end from an exit: only the first runs the destructors of its keys.
pub struct ThreadEnd {
    #[cfg(unix)]
    key: libc::pthread_key_t,
}

#[cfg(unix)]
impl ThreadEnd {
    pub fn new(handler: extern "C" fn(*mut c_void)) -> Option<Self> {
        let mut key = 0;
        // SAFETY: the call only writes the key.
        (unsafe { libc::pthread_key_create(&mut key, Some(handler)) } == 0).then_some(Self { key })
    }

    /// Has the end of this thread run the handler. False if the system refuses.
    pub fn watch(&self) -> bool {
        // SAFETY: the key is never deleted, and its value is only compared with null.
        unsafe { libc::pthread_setspecific(self.key, std::ptr::dangling()) == 0 }
    }
}

#[cfg(not(unix))]
impl ThreadEnd {
    pub fn new(_: extern "C" fn(*mut c_void)) -> Option<Self> {
        None
    }

    pub fn watch(&self) -> bool {
        false
    }
}
