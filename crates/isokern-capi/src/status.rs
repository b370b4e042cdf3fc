//! CUDA's error codes, and each thread's last.

use std::cell::Cell;
use std::ffi::c_int;
use std::fmt::Display;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use isokern_runtime::{Error, ErrorKind, cxx};

use crate::context::Context;

/// A `cudaError_t` that is not success.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Status(pub c_int);

pub type Result<T = ()> = std::result::Result<T, Status>;

impl Status {
    pub const INVALID_VALUE: Self = Self(1);
    pub const MEMORY_ALLOCATION: Self = Self(2);
    pub const INITIALIZATION: Self = Self(3);
    pub const INVALID_CONFIGURATION: Self = Self(9);
    pub const INVALID_SYMBOL: Self = Self(13);
    pub const INVALID_DIRECTION: Self = Self(21);
    pub const MISSING_CONFIGURATION: Self = Self(52);
    pub const INVALID_FUNCTION: Self = Self(98);
    pub const NO_DEVICE: Self = Self(100);
    pub const INVALID_DEVICE: Self = Self(101);
    pub const INVALID_IMAGE: Self = Self(200);
    pub const FILE_NOT_FOUND: Self = Self(301);
    pub const INVALID_HANDLE: Self = Self(400);
    pub const ILLEGAL_STATE: Self = Self(401);
    pub const NOT_FOUND: Self = Self(500);
    pub const NOT_READY: Self = Self(600);
    pub const ILLEGAL_ADDRESS: Self = Self(700);
    pub const ASSERT: Self = Self(710);
    pub const MISALIGNED_ADDRESS: Self = Self(716);
    pub const LAUNCH_FAILURE: Self = Self(719);
    pub const COOPERATIVE_LAUNCH_TOO_LARGE: Self = Self(720);
    pub const NOT_PERMITTED: Self = Self(800);
    pub const NOT_SUPPORTED: Self = Self(801);
    pub const CAPTURE_UNSUPPORTED: Self = Self(900);
    pub const CAPTURE_INVALIDATED: Self = Self(901);
    pub const CAPTURE_MERGE: Self = Self(902);
    pub const CAPTURE_UNMATCHED: Self = Self(903);
    pub const CAPTURE_UNJOINED: Self = Self(904);
    pub const CAPTURE_ISOLATION: Self = Self(905);
    pub const CAPTURE_IMPLICIT: Self = Self(906);
    pub const CAPTURED_EVENT: Self = Self(907);
    pub const CAPTURE_WRONG_THREAD: Self = Self(908);
    pub const UPDATE_FAILURE: Self = Self(910);
    pub const UNKNOWN: Self = Self(999);

    /// For an error that its code does not explain, or that a program which ignores codes must not
    /// miss.
    pub fn because(self, reason: impl Display) -> Self {
        say(reason);
        self
    }
}

pub fn say(text: impl Display) {
    _ = writeln!(std::io::stderr().lock(), "isokern: {text}");
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::InvalidArgument => Self::INVALID_VALUE,
            ErrorKind::OutOfMemory => Self::MEMORY_ALLOCATION,
            ErrorKind::Deadlock => Self::NOT_PERMITTED,
            ErrorKind::InvalidSetting | ErrorKind::NoDevice => Self::NO_DEVICE.because(error),
            ErrorKind::Unsupported => Self::NOT_SUPPORTED.because(error),
            ErrorKind::InvalidGrid => Self::INVALID_CONFIGURATION.because(error),
            ErrorKind::Compile | ErrorKind::InvalidModule => Self::INVALID_IMAGE.because(error),
            _ => Self::UNKNOWN.because(error),
        }
    }
}

thread_local! {
    static LAST: Cell<c_int> = const { Cell::new(0) };
}

/// Runs the body of an exported function.
pub fn call(body: impl FnOnce() -> Result) -> c_int {
    if cxx::is_forked() {
        return isokernRtFail(Status::INITIALIZATION.0);
    }
    let result = catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(Status::UNKNOWN));
    result.err().map_or(0, |status| isokernRtFail(status.0))
}

/// Where a C caller wants a result.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    /// It is refused before `make` has any effect.
    pub fn set(self, make: impl FnOnce() -> Result<T>) -> Result {
        if self.0.is_null() {
            return Err(Status::INVALID_VALUE);
        }
        let value = make()?;
        // SAFETY: only C makes an `Out`, and promises that it is null or can be written.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }

    /// For a result that the caller need not ask for.
    pub fn offer(self, value: T) {
        _ = self.set(|| Ok(value));
    }
}

/// Refuses an argument.
pub fn valid(holds: bool) -> Result {
    holds.then_some(()).ok_or(Status::INVALID_VALUE)
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtFail(error: c_int) -> c_int {
    if error != 0 && error != Status::NOT_READY.0 {
        LAST.set(error);
    }
    error
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtLastError(clear: c_int) -> c_int {
    let last = if clear == 0 { LAST.get() } else { LAST.take() };
    Context::current_if_open()
        .and_then(|context| context.health().err())
        .map_or(last, |sticky| sticky.0)
}
