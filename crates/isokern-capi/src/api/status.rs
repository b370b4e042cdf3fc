//! Status codes, each thread's last message, and the wall that no panic crosses.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use isokern_runtime::{Error, ErrorKind, cxx};

/// What a call returns. After any but `ISOKERN_STATUS_OK`, `isokern_last_error` says more.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(i32);

impl Status {
    pub const OK: Self = Self(0);
    /// A handle is null, has been destroyed, is of another kind, or never was one.
    pub const INVALID_HANDLE: Self = Self(1);
    /// A name, a type, a size or a pointer is wrong, or a buffer is on another device.
    pub const INVALID_ARGUMENT: Self = Self(2);
    /// The grid does not suit the kernel.
    pub const INVALID_GRID: Self = Self(3);
    /// A selection of devices, or an environment variable, could not be understood.
    pub const INVALID_SETTING: Self = Self(4);
    /// A module is cut short, altered, too large or from a later release.
    pub const INVALID_MODULE: Self = Self(5);
    /// No device matches the selection.
    pub const NO_DEVICE: Self = Self(6);
    /// The device, or this version of the library, lacks what the call needs.
    pub const UNSUPPORTED: Self = Self(7);
    pub const OUT_OF_MEMORY: Self = Self(8);
    pub const COMPILE_FAILED: Self = Self(9);
    /// An item of a kernel faulted, or the checker found an error.
    pub const FAULT: Self = Self(10);
    /// A callback began a wait that could only have ended after it.
    pub const DEADLOCK: Self = Self(11);
    pub const DRIVER_FAILED: Self = Self(12);
    /// A file could not be read.
    pub const IO_FAILED: Self = Self(13);
    /// A bug in isokern.
    pub const INTERNAL: Self = Self(14);
}

pub(super) struct Failure {
    status: Status,
    message: String,
}

pub(super) type Result<T = (), E = Failure> = std::result::Result<T, E>;

impl Status {
    pub(super) fn because(self, message: impl Display) -> Failure {
        Failure { status: self, message: message.to_string() }
    }
}

pub(super) fn invalid(message: impl Display) -> Failure {
    Status::INVALID_ARGUMENT.because(message)
}

impl Failure {
    /// Says which part of the input was wrong.
    pub(super) fn within(self, part: impl Display) -> Self {
        self.status.because(format_args!("{part}: {}", self.message))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::InvalidArgument => Status::INVALID_ARGUMENT,
            ErrorKind::InvalidGrid => Status::INVALID_GRID,
            ErrorKind::InvalidSetting => Status::INVALID_SETTING,
            ErrorKind::InvalidModule => Status::INVALID_MODULE,
            ErrorKind::NoDevice => Status::NO_DEVICE,
            ErrorKind::Unsupported => Status::UNSUPPORTED,
            ErrorKind::OutOfMemory => Status::OUT_OF_MEMORY,
            ErrorKind::Compile => Status::COMPILE_FAILED,
            ErrorKind::Fault => Status::FAULT,
            ErrorKind::Deadlock => Status::DEADLOCK,
            ErrorKind::Driver => Status::DRIVER_FAILED,
            ErrorKind::Io => Status::IO_FAILED,
            _ => Status::INTERNAL,
        };
        status.because(error)
    }
}

thread_local! {
    static LAST: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function.
pub(super) fn call(body: impl FnOnce() -> Result) -> Status {
    // Another thread may have held the table of handles when the process was forked.
    if cxx::is_forked() {
        return remember(Status::UNSUPPORTED.because(
            "this process was forked from one that had already used isokern; fork before the first \
             device is chosen, or start a new program with `exec`",
        ));
    }
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(result) => result.map_or_else(remember, |()| Status::OK),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("it panicked");
            remember(Status::INTERNAL.because(format_args!("a bug in isokern: {text}")))
        }
    }
}

#[cold]
fn remember(Failure { status, message }: Failure) -> Status {
    let message = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
    _ = LAST.try_with(|last| last.replace(message));
    status
}

/// Why this thread's latest failed call failed, or "" if none has. It lasts until the next one fails.
#[unsafe(no_mangle)]
extern "C" fn isokern_last_error() -> *const c_char {
    let ending = c"the message is not kept, since the thread is ending".as_ptr();
    LAST.try_with(|last| last.borrow().as_ptr()).unwrap_or(ending)
}
