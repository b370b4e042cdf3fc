//! What a back end implements.
//!
//! The runtime checks every request against the driver's [`Limits`] and the kernel's parameters,
//! drops empty launches and copies, caches compiled code, orders work between queues and tracks
//! faults. A driver only moves bytes and runs code.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use isokern_findings::Finding;
use isokern_ir::{Constant, Geometry, Module, Report};

pub use crate::check::Checker;
pub use crate::compile::{Compiler, Dump};
pub use crate::native::Signature;
use crate::native::Source;
pub use crate::schedule::Occasion;
use crate::{Error, ErrorKind, Limits, MemoryKind, Result};

/// How far apart the numbers of a stream's launches may be while their outcomes are not taken.
pub const MAX_QUEUED: usize = 2048;

/// The most launches in one [run](Stream::launch_run).
pub const MAX_RUN: usize = 256;

/// What a back end found, or the reason why it could not look and what to do about it.
pub type Discovery = std::result::Result<Found, String>;

/// It holds at least one driver or one refusal.
#[derive(Default)]
pub struct Found {
    /// Best first. The runtime moves the [software](Description::software) ones to the end.
    pub drivers: Vec<Arc<dyn Driver>>,
    /// For each device or driver that is broken or unfit, a sentence that names it and says why.
    pub refusals: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Description {
    /// The hardware's name, without the back end's.
    pub name: String,
    /// What the generated code is for, such as `avx512` or `sm_90`, and what compiles it.
    pub target: String,
    /// False where the interpreter runs the kernels.
    pub native: bool,
    /// Whether the CPU stands in for a GPU behind a GPU's interface, as in lavapipe and PoCL.
    pub software: bool,
    pub limits: Limits,
}

/// One device. It is used from many threads at once, and may never be dropped.
pub trait Driver: Any + Send + Sync {
    fn description(&self) -> &Description;

    /// The group size for a grid that leaves it open. No count of items is zero.
    ///
    /// Each distinct answer costs a compilation, so there should be few.
    fn group_size_for(&self, items: [u64; 3]) -> [u32; 3];

    /// What makes its machine code, unless it only interprets.
    fn compiler(&self) -> Option<&dyn Compiler> {
        None
    }

    /// Readies `module.kernels[kernel]` to run without machine code, where there is no compiler or
    /// that has no toolchain. The module is verified.
    fn interpret(&self, _: &Arc<Module>, _kernel: usize) -> Result<Box<dyn Code>> {
        Err(Error::new(ErrorKind::Compile, "the device has no compiler, and cannot interpret"))
    }

    /// Compiles a user's own kernel. The code is [imported](Code::imported).
    ///
    /// # Safety
    ///
    /// As for [`Kernel::new`](crate::native::Kernel::new).
    unsafe fn import(&self, source: Source<'_>, _entry: &str) -> Result<Box<dyn Code>> {
        Err(source.refusal())
    }

    /// Allocates at least one byte, aligned to 64 or more.
    ///
    /// [`MemoryKind::Host`] and [`MemoryKind::Shared`] memory is [on the host](Memory::on_host).
    fn allocate(&self, kind: MemoryKind, bytes: u64) -> Result<Box<dyn Memory>>;

    fn stream(&self) -> Result<Arc<dyn Stream>>;

    /// Whether its streams can copy from and to another device's own memory, with no stop on the host.
    fn reaches(&self, _peer: &dyn Driver) -> bool {
        false
    }

    /// An error if the device has failed for good. Every call asks first, so this must be cheap.
    fn health(&self) -> Result<()> {
        Ok(())
    }

    /// What wants to hear of raw allocations and of the order of operations, if anything.
    fn checker(&self) -> Option<&'static Checker> {
        None
    }
}

/// A compiled kernel. It outlives the launches that run it.
pub trait Code: Any + Send + Sync {
    /// Whether an [indirect](isokern_ir::Kernel::indirect) launch is to be given, after its
    /// arguments, a pointer to each raw allocation that it might reach.
    fn traces_pointers(&self) -> bool {
        false
    }

    /// Refuses a grid that is within the device's [`Limits`] but too much for this code.
    fn admits(&self, _: &Geometry) -> Result<()> {
        Ok(())
    }

    /// How to run it, if it is a user's own. [`Stream::launch`] is then never given it.
    fn imported(&self) -> Option<&dyn Imported> {
        None
    }
}

/// A user's own kernel, which reports nothing.
pub trait Imported {
    fn signature(&self) -> &Signature;

    /// Refuses arguments that fit the signature, but that this driver cannot pass.
    fn takes(&self, _args: &[Arg<'_>]) -> Result<()> {
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`Stream::launch`], on a stream of the driver that imported it.
    unsafe fn launch(&self, to: &dyn Stream, geometry: &Geometry, args: &[Arg<'_>]) -> Result<()>;
}

/// An allocation. It outlives the work that uses it.
pub trait Memory: Any + Send + Sync {
    /// The address of its first byte, as kernels see it.
    fn address(&self) -> u64;

    /// Where the host can read and write it while no work does, if anywhere.
    fn on_host(&self) -> Option<*mut u8>;

    /// The address that users know its first byte by. No other memory of the process has it.
    fn pointer(&self) -> u64 {
        self.on_host().map_or(self.address(), |start| start.expose_provenance() as u64)
    }

    /// Whether it held only zeros when it was allocated.
    fn starts_zeroed(&self) -> bool {
        false
    }
}

impl dyn Code {
    /// The driver's own type. A stream is only ever given code from its own driver.
    pub fn downcast<T: Code>(&self) -> &T {
        (self as &dyn Any).downcast_ref().expect("code runs on the driver that compiled it")
    }
}

impl dyn Memory {
    /// The driver's own type. A stream is only ever given memory of its own back end.
    pub fn downcast<T: Memory>(&self) -> &T {
        (self as &dyn Any).downcast_ref().expect("memory is used on the driver that allocated it")
    }
}

/// Bytes that lie within one allocation.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub memory: &'a dyn Memory,
    pub offset: u64,
    pub bytes: u64,
}

impl Span<'_> {
    pub fn address(&self) -> u64 {
        self.memory.address() + self.offset
    }
}

/// The value of one parameter of a kernel's function.
#[derive(Clone, Copy)]
pub enum Arg<'a> {
    /// A number, or the null pointer of an empty buffer.
    Scalar(Constant),
    Pointer(Span<'a>),
    /// A raw pointer: all of its allocation, and its offset there.
    Within(Span<'a>, u64),
}

impl Arg<'_> {
    /// The scalar's bits, zero-extended, or the address.
    pub fn bits(&self) -> u64 {
        match self {
            Arg::Scalar(constant) => constant.bits(),
            Arg::Pointer(span) => span.address(),
            Arg::Within(span, offset) => span.address() + offset,
        }
    }
}

/// What a launch had to say. Messages and locations index the module that was compiled.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// The fault of the lowest item.
    pub fault: Option<Report>,
    /// Each item's in the order that it printed them. The runtime sorts them by item.
    pub printed: Vec<Report>,
    /// How many more pieces of text there was no room for.
    pub unprinted: u64,
    /// The errors that a checker found, unless there was nothing but faults.
    pub findings: Vec<Finding>,
}

/// One launch of a run.
#[derive(Clone, Copy)]
pub struct Launching<'a> {
    pub code: &'a dyn Code,
    pub geometry: &'a Geometry,
    pub args: &'a [Arg<'a>],
}

/// Gives a run to a stream that always answers [`Launched::Queued`], one launch at a time.
///
/// # Safety
///
/// As for [`Stream::launch_run`].
pub unsafe fn launch_each(to: &dyn Stream, first: u64, all: &[Launching<'_>]) -> Result<()> {
    (first..).zip(all).try_for_each(|(number, it)| {
        // SAFETY: the caller's promise.
        unsafe { to.launch(number, it.code, it.geometry, it.args) }.map(drop)
    })
}

pub enum Launched {
    Finished(Outcome),
    /// [`Progress::outcome`] gives the outcome.
    Queued,
}

/// A copy of `extent[2]` layers, each of `extent[1]` rows of `extent[0]` bytes. None is zero.
#[derive(Clone, Copy)]
pub struct Transfer<'a> {
    pub from: Side<'a>,
    pub to: Side<'a>,
    pub extent: [u64; 3],
}

/// The bytes of one side of a [`Transfer`] that are copied, counted from the first, in order.
pub(crate) fn rows(
    [row_pitch, layer_pitch]: [u64; 2],
    [bytes, rows, layers]: [u64; 3],
) -> impl Iterator<Item = Range<u64>> {
    let starts = move |layer| (0..rows).map(move |row| layer * layer_pitch + row * row_pitch);
    (0..layers).flat_map(starts).map(move |start| start..start + bytes)
}

/// The source or the target of a [`Transfer`]. Its rows do not overlap.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub place: Place<'a>,
    /// The bytes from one row to the next, and from one layer to the next.
    pub pitch: [u64; 2],
}

#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// From the first byte that is copied to the last, in memory of the stream's driver or of one that
    /// it [reaches](Driver::reaches).
    Own(Span<'a>),
    /// Any other memory that the host can reach.
    Host(*mut u8),
}

/// Runs commands in order.
///
/// The unsafe methods, and `follow`, are called by one thread at a time. The others may be called
/// by any thread meanwhile, and never wait for the device.
///
/// # Safety of the methods
///
/// Spans are not empty (but for a launch's arguments), and belong to this stream's driver, or in a
/// copy to one that it [reaches](Driver::reaches). They, the host's memory and the code stay
/// allocated until the command is known to be over. No other stream writes them meanwhile, nor
/// reads what this one writes. A copy's sides do not overlap. A launch's code was compiled by this
/// driver for a specialisation that holds, its arguments match the parameters, and it touches no
/// memory outside them.
#[expect(clippy::missing_safety_doc, reason = "stated once, for all the methods")]
pub trait Stream: Any + Send + Sync {
    /// Comes before each command, if the driver has a [checker](Driver::checker).
    fn introduce(&self, _: &Arc<Occasion>) {}

    /// It may block while it copies to or from a [`Place::Host`].
    unsafe fn copy(&self, transfer: &Transfer<'_>) -> Result<()>;

    /// Repeats a pattern whose length divides the span's length.
    unsafe fn fill(&self, to: Span<'_>, pattern: &[u8]) -> Result<()>;

    /// Runs a grid that is not empty, and that the code admits. `number` rises with each call.
    unsafe fn launch(
        &self,
        number: u64,
        code: &dyn Code,
        geometry: &Geometry,
        args: &[Arg<'_>],
    ) -> Result<Launched>;

    /// Whether [`launch_run`](Self::launch_run) may be called.
    fn takes_runs(&self) -> bool {
        false
    }

    /// Queues launches with the numbers from `first` on. The same code is likely to come again in the
    /// same order. After an error, none is still running.
    unsafe fn launch_run(&self, _first: u64, _: &[Launching<'_>]) -> Result<()> {
        Err(Error::new(ErrorKind::Driver, "the stream takes one launch at a time"))
    }

    /// `None` if each command is over when its method returns.
    fn progress(&self) -> Option<&dyn Progress>;
}

/// How to follow a stream whose commands run after their methods have returned.
///
/// The runtime polls, so a driver needs no way to block.
pub trait Progress {
    /// Whether every command so far is over. An error says that nothing is known of them.
    fn is_idle(&self) -> Result<bool>;

    /// A fence after every command so far. Only a `timed` one is asked for its time.
    fn fence(&self, timed: bool) -> Result<Arc<dyn Fence>>;

    /// Holds later commands back until a fence in another stream of this driver is reached.
    fn follow(&self, fence: &dyn Fence) -> Result<()>;

    /// What a [`Launched::Queued`] launch had to say. It is asked once for each, in order, when
    /// the launch is over.
    fn outcome(&self, number: u64, code: &dyn Code, geometry: &Geometry) -> Result<Outcome>;
}

/// A point in a stream. It may be dropped before it is reached, and may outlive its stream.
pub trait Fence: Any + Send + Sync {
    fn is_reached(&self) -> Result<bool>;

    /// When it was reached, by the host's clock. The times of one device are in their true order.
    fn time(&self) -> Result<Instant>;
}
