//! What keeps a launch from having a meaning.

use std::fmt;

use isokern_ir::Location;

/// A launch that the interpreter refused, or gave up because the kernel is wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub(crate) kind: ErrorKind,
    pub(crate) kernel: String,
    pub(crate) place: Option<Box<Place>>,
    pub(crate) detail: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub item: [u64; 3],
    /// The instruction, and then each call that led to it.
    pub stack: Vec<Location>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// An access outside the allocation that its pointer came from.
    OutOfBounds,
    /// An access that is not aligned to its size.
    Misaligned,
    /// A write to constant data, or through a parameter that is declared read-only.
    ReadOnly,
    /// Items wait for one another at different barriers or sub-group operations.
    BarrierDivergence,
    /// Every unfinished item waits for something that cannot happen.
    Deadlock,
    /// An unwritten value had an effect. Only in [`Outcome`](crate::Outcome).
    Uninitialized,
    /// The arguments do not match the kernel's parameters.
    Arguments,
    /// The kernel, its group or its memory is past the interpreter's limits.
    TooLarge,
}

impl Error {
    pub(crate) fn refusal(kind: ErrorKind, kernel: &str, detail: String) -> Self {
        Self { kind, kernel: kernel.into(), place: None, detail }
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The global id of the item that went wrong, unless the launch was refused.
    pub fn item(&self) -> Option<[u64; 3]> {
        self.place.as_ref().map(|place| place.item)
    }

    /// Where that item was, and then each call that led there.
    pub fn stack(&self) -> &[Location] {
        self.place.as_ref().map_or(&[], |place| &place.stack)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel `{}`", self.kernel)?;
        if let Some(item) = self.item() {
            write!(f, " went wrong in item {item:?}")?;
        }
        for (depth, location) in self.stack().iter().enumerate() {
            write!(f, "{} {location}", if depth == 0 { " at" } else { ", called from" })?;
        }
        write!(f, ": {}", self.detail)
    }
}

impl std::error::Error for Error {}
