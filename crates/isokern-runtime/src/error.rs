//! Errors and their kinds.

use std::fmt;
use std::sync::Arc;

use isokern_findings::Finding;

use crate::Fault;

/// The result of anything that isokern can refuse or fail to do.
///
/// ```
/// # use isokern::prelude::*;
/// fn threads(terms: &str) -> isokern::Result<usize> {
///     Ok(Device::select(terms)?.limits().compute_units)
/// }
///
/// assert!(threads("cpu").is_ok() && threads("abacus").is_err());
/// ```
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in a sentence that says what was asked and what is possible.
///
/// `Debug` prints the same sentence as `Display`, so `main` can return it.
///
/// ```
/// # use isokern::prelude::*;
/// let error = Device::select("abacus").unwrap_err();
/// assert_eq!(error.kind(), isokern::ErrorKind::InvalidSetting);
/// assert!(error.to_string().contains("abacus"));
/// assert!(error.fault().is_none() && error.findings().is_empty());
/// ```
#[derive(Clone)]
pub struct Error(Arc<Cause>);

enum Cause {
    Message(ErrorKind, String),
    Fault(Fault),
    Findings(Vec<Finding>, Option<Fault>),
}

/// The kinds of [`Error`].
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::ErrorKind::{self, *};
///
/// fn remedy(kind: ErrorKind) -> &'static str {
///     match kind {
///         InvalidSetting | NoDevice | Unsupported | Driver => "try another device",
///         OutOfMemory => "try a smaller problem",
///         Io | InvalidModule => "try another file",
///         InvalidGrid | InvalidArgument | Compile | Fault | Callback | Deadlock => {
///             "mend the program"
///         }
///         _ => "read the message",
///     }
/// }
///
/// let error = queue.zeros::<f32>(usize::MAX).unwrap_err();
/// assert_eq!(remedy(error.kind()), "try a smaller problem");
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A selection of devices, or another setting, could not be understood.
    InvalidSetting,
    /// No device matches the selection.
    NoDevice,
    /// The grid does not suit the kernel.
    InvalidGrid,
    /// A buffer is from another device, a range is outside its buffer, or the like.
    InvalidArgument,
    /// The launch needs more than the device has.
    Unsupported,
    /// An allocation overflows, or there is no room for it.
    OutOfMemory,
    /// The kernel could not be compiled.
    Compile,
    /// An item faulted (see [`Error::fault`]), the checker found an error (see
    /// [`Error::findings`]), or the kernel cannot go on, as in a deadlock.
    Fault,
    /// A callback panicked.
    Callback,
    /// A callback began a wait that could only have ended after it.
    Deadlock,
    /// The device or its driver failed.
    Driver,
    /// A file could not be read or written.
    Io,
    /// A saved module is damaged, is too large, or is from a later release.
    InvalidModule,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new(Cause::Message(kind, message.into())))
    }

    #[cold]
    pub(crate) fn of_findings(findings: Vec<Finding>, fault: Option<Fault>) -> Self {
        Self(Arc::new(Cause::Findings(findings, fault)))
    }

    /// Which kind of error this is.
    pub fn kind(&self) -> ErrorKind {
        match &*self.0 {
            Cause::Message(kind, _) => *kind,
            Cause::Fault(_) | Cause::Findings(..) => ErrorKind::Fault,
        }
    }

    /// The details, if an item faulted.
    pub fn fault(&self) -> Option<&Fault> {
        match &*self.0 {
            Cause::Message(..) => None,
            Cause::Fault(fault) => Some(fault),
            Cause::Findings(_, fault) => fault.as_ref(),
        }
    }

    /// The errors that a `check` device found in the operation. A fault by itself has none, as on
    /// other devices, unless the item had loaded an out-of-date value.
    pub fn findings(&self) -> &[Finding] {
        match &*self.0 {
            Cause::Findings(findings, _) => findings,
            Cause::Message(..) | Cause::Fault(_) => &[],
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self(Arc::new(Cause::Fault(fault)))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            Cause::Message(_, message) => f.write_str(message),
            Cause::Fault(fault) => fault.fmt(f),
            Cause::Findings(findings, _) => {
                f.write_str("the checker found:")?;
                findings.iter().try_for_each(|finding| write!(f, "\n\n{finding}"))
            }
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
