//! One thing that is wrong with a program.

use std::fmt;

use crate::text::printable;

/// A mistake, or a likely one. `Display` gives a report in the manner of rustc's.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::check::{Code, Severity};
///
/// #[kernel]
/// fn race(winner: &mut [usize]) {
///     winner[0] = global_id().x;
/// }
///
/// let queue = Device::check(5).queue()?;
/// let error = race::launch(&queue, Grid::items(2), &mut queue.zeros(1)?)?.wait().unwrap_err();
/// let finding = &error.findings()[0];
/// assert_eq!((finding.code, finding.severity, finding.seed), (Code::DataRace, Severity::Error, 5));
/// assert!(finding.to_string().contains(&finding.message));
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// Which kind it is.
    pub code: Code,
    /// Whether it fails the launch.
    pub severity: Severity,
    /// One line that says what happened.
    pub message: String,
    /// Where it was noticed, and then the other places that have a part in it.
    pub sites: Vec<Site>,
    /// The memory that it concerns, if any.
    pub place: Option<Place>,
    /// Why it is wrong.
    pub notes: Vec<String>,
    /// What would mend it.
    pub help: Option<String>,
    /// How often it was met at these source locations. The other fields describe the first time.
    pub count: u64,
    /// The seed that replays it.
    pub seed: u64,
}

/// The kinds of [`Finding`].
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::check::Code::{self, *};
///
/// let memory = [OutOfBounds, UseAfterFree, Misaligned, ReadOnly, Uninitialized, Leak];
/// let order = [DataRace, BarrierDivergence, Deadlock];
/// let only_in_cxx = [MissingAcquire, SameValueRace, PartialBarrier, DivisionByZero];
/// for code in [&memory[..], &order, &only_in_cxx, &[Fault]].concat() {
///     assert!(Code::ALL.contains(&code));
/// }
/// assert_eq!(UseAfterFree.name(), "use-after-free");
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Code {
    /// Two accesses to one byte that nothing orders, of which one writes.
    DataRace,
    /// An access outside the allocation that its pointer came from, or an index outside its slice.
    OutOfBounds,
    /// An access to a freed allocation, or a free of anything but a live one.
    UseAfterFree,
    /// An access that is not aligned for its type.
    Misaligned,
    /// A write to a constant, or through a parameter that is for reading.
    ReadOnly,
    /// A value that was never written decides something.
    Uninitialized,
    /// Items that must meet at a barrier or a sub-group operation do not.
    BarrierDivergence,
    /// Every unfinished item waits, and nothing is left that could free it.
    Deadlock,
    /// A failed assertion, a division by zero or an overflowing one.
    Fault,
    /// A raw allocation that was never freed.
    Leak,
    /// In C++, data that is published with a fence and a flag is read with no acquire.
    MissingAcquire,
    /// In C++, items write one value to one place, with nothing to order them.
    SameValueRace,
    /// In C++, a barrier that part of a group never reaches, because it has returned.
    PartialBarrier,
    /// In C++, an integer is divided by zero. In Rust that is a [`Fault`](Self::Fault).
    DivisionByZero,
}

impl Code {
    /// Every code.
    pub const ALL: &[Self] = &[
        Self::DataRace,
        Self::OutOfBounds,
        Self::UseAfterFree,
        Self::Misaligned,
        Self::ReadOnly,
        Self::Uninitialized,
        Self::BarrierDivergence,
        Self::Deadlock,
        Self::Fault,
        Self::Leak,
        Self::MissingAcquire,
        Self::SameValueRace,
        Self::PartialBarrier,
        Self::DivisionByZero,
    ];

    /// Its name in reports and suppressions, such as `data-race`.
    pub fn name(self) -> &'static str {
        match self {
            Self::DataRace => "data-race",
            Self::OutOfBounds => "out-of-bounds",
            Self::UseAfterFree => "use-after-free",
            Self::Misaligned => "misaligned",
            Self::ReadOnly => "read-only",
            Self::Uninitialized => "uninitialized",
            Self::BarrierDivergence => "barrier-divergence",
            Self::Deadlock => "deadlock",
            Self::Fault => "fault",
            Self::Leak => "leak",
            Self::MissingAcquire => "missing-acquire",
            Self::SameValueRace => "same-value-race",
            Self::PartialBarrier => "partial-barrier",
            Self::DivisionByZero => "division-by-zero",
        }
    }
}

/// How much a [`Finding`] weighs.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::check::Severity;
///
/// let device = Device::check(0);
/// device.allocate::<u8>(MemoryKind::Device, 1)?; // It is never freed.
/// let findings = device.report()?.findings;
/// let count = |severity| findings.iter().filter(|it| it.severity == severity).count();
/// assert_eq!([Severity::Warning, Severity::Error].map(count), [1, 0]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// It is reported, and the program goes on as if nothing were wrong.
    Warning,
    /// It is an `Err` from the next wait, and `isokern check` fails.
    Error,
}

/// Something that an item or the host did.
///
/// ```
/// # use isokern::prelude::*;
/// #[kernel]
/// fn race(winner: &mut [usize]) {
///     winner[0] = global_id().x;
/// }
///
/// let queue = Device::check(0).queue()?;
/// let error = race::launch(&queue, Grid::items(2), &mut queue.zeros(1)?)?.wait().unwrap_err();
/// let sites = &error.findings()[0].sites;
/// assert_eq!(sites[0].kernel.as_deref(), Some("race"));
/// assert!(sites[0].label.contains("writes") && sites[0].item != sites[1].item);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// What, as a sentence with its subject: `item 3 writes 4 bytes`.
    pub label: String,
    /// The kernel, unless it was the host.
    pub kernel: Option<String>,
    /// The item's global id, as `[x, y, z]`.
    pub item: Option<[u64; 3]>,
    /// Where, and then each call that led there.
    pub stack: Vec<Frame>,
}

/// A place in the source.
///
/// ```
/// # use isokern::prelude::*;
/// #[kernel]
/// fn race(winner: &mut [usize]) {
///     winner[0] = global_id().x;
/// }
///
/// let queue = Device::check(0).queue()?;
/// let error = race::launch(&queue, Grid::items(2), &mut queue.zeros(1)?)?.wait().unwrap_err();
/// let frame = &error.findings()[0].sites[0].stack[0];
/// assert_eq!((frame.function.as_deref(), &*frame.file), (Some("race"), file!()));
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// The function that it is in, if that is known.
    pub function: Option<String>,
    /// As `file!()` gives it.
    pub file: String,
    /// From 1, or 0 if it is unknown.
    pub line: u32,
    /// In characters from 1, or 0 if it is unknown.
    pub column: u32,
    /// The text of the line, if the file was found.
    pub source: Option<String>,
}

/// A place in memory.
///
/// ```
/// # use isokern::prelude::*;
/// #[kernel]
/// fn race(cells: &mut [u32]) {
///     cells[2] = global_id().x as u32;
/// }
///
/// let queue = Device::check(0).queue()?;
/// let error = race::launch(&queue, Grid::items(2), &mut queue.zeros(3)?)?.wait().unwrap_err();
/// let place = error.findings()[0].place.as_ref().unwrap();
/// assert_eq!((&*place.allocation, place.offset), ("`cells`", 8));
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// For people: a parameter's name in backquotes, or where the memory was declared or allocated.
    pub allocation: String,
    /// In bytes from its start.
    pub offset: i64,
}

impl Finding {
    /// An error that has been met once.
    #[doc(hidden)]
    pub fn new(code: Code, message: impl Into<String>, sites: Vec<Site>) -> Self {
        Self {
            code,
            severity: Severity::Error,
            message: message.into(),
            sites,
            place: None,
            notes: Vec::new(),
            help: None,
            count: 1,
            seed: 0,
        }
    }
}

impl Site {
    #[doc(hidden)]
    pub fn new(label: impl Into<String>, stack: Vec<Frame>) -> Self {
        Self { label: label.into(), kernel: None, item: None, stack }
    }
}

impl Frame {
    #[doc(hidden)]
    pub fn new(function: Option<&str>, file: &str, line: u32, column: u32) -> Self {
        Self { function: function.map(Into::into), file: file.into(), line, column, source: None }
    }
}

impl Place {
    #[doc(hidden)]
    pub fn new(allocation: impl Into<String>, offset: i64) -> Self {
        Self { allocation: allocation.into(), offset }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// `error` or `warning`.
impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// `file:line:column`, as far as they are known.
impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = printable(&self.file);
        match (self.line, self.column) {
            (0, _) => write!(f, "{file}"),
            (line, 0) => write!(f, "{file}:{line}"),
            (line, column) => write!(f, "{file}:{line}:{column}"),
        }
    }
}
