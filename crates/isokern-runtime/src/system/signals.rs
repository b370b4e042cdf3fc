//! Takes back the signal handlers that a driver's compiler installs.
//!
//! PoCL has LLVM handle 15 signals, to delete its temporary files, and handles `SIGFPE` itself, to
//! step over a kernel's division by zero. Our kernels make no such division, and the program's own
//! handlers must go on working. LLVM installs its handlers only once.

/// Runs a step that may load or start a driver's compiler.
#[cfg(target_os = "linux")]
pub fn keeping_handlers<T>(step: impl FnOnce() -> T) -> T {
    let before: Vec<_> = (1..32).filter_map(|signal| Some((signal, action_of(signal)?))).collect();
    let result = step();
    for (signal, old) in before {
        // Another thread of the program may have installed a handler meanwhile, which stays.
        let is_taken = |new: libc::sigaction| {
            new.sa_sigaction != old.sa_sigaction && is_a_drivers(new.sa_sigaction)
        };
        if action_of(signal).is_some_and(is_taken) {
            // SAFETY: it is the action that the signal had a moment ago.
            unsafe { libc::sigaction(signal, &old, std::ptr::null_mut()) };
        }
    }
    result
}

#[cfg(not(target_os = "linux"))]
pub fn keeping_handlers<T>(step: impl FnOnce() -> T) -> T {
    step()
}

#[cfg(target_os = "linux")]
fn action_of(signal: libc::c_int) -> Option<libc::sigaction> {
    // SAFETY: zeros are a valid action, and the call only writes it.
    unsafe {
        let mut action = std::mem::zeroed();
        (libc::sigaction(signal, std::ptr::null(), &mut action) == 0).then_some(action)
    }
}

#[cfg(target_os = "linux")]
fn is_a_drivers(handler: libc::sighandler_t) -> bool {
    let path = super::libraries::holding(std::ptr::without_provenance(handler)).unwrap_or_default();
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    ["libLLVM", "libclang", "libpocl"].iter().any(|name| file.starts_with(name))
}
