//! Shared libraries that are loaded.

use std::ffi::c_void;
use std::path::PathBuf;

#[cfg(target_os = "linux")]
pub use super::destructors::forget_later_destructors;

/// The file whose code lies at this address.
#[cfg(unix)]
pub fn holding(address: *const c_void) -> Option<PathBuf> {
    use std::ffi::{CStr, OsStr};
    use std::os::unix::ffi::OsStrExt;

    // SAFETY: the call only fills in the structure, whose name lasts as long as the library.
    let path = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        let is_known = libc::dladdr(address, &mut found) != 0;
        (is_known && !found.dli_fname.is_null()).then(|| CStr::from_ptr(found.dli_fname))?
    };
    Some(OsStr::from_bytes(path.to_bytes()).into())
}

#[cfg(not(unix))]
pub fn holding(_: *const c_void) -> Option<PathBuf> {
    None
}

/// Where Windows keeps a driver's library.
pub fn of_windows(name: &str) -> Option<PathBuf> {
    let root = std::env::var_os("SystemRoot").filter(|_| cfg!(windows))?;
    Some(PathBuf::from(root).join("System32").join(name))
}

#[cfg(not(target_os = "linux"))]
pub unsafe fn forget_later_destructors(_: &std::path::Path, _: *const c_void) -> Option<()> {
    None
}
