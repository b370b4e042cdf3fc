//! How the runtime and generated code call each other.

use std::ffi::c_void;
use std::sync::atomic::AtomicU32;

/// The one symbol that a program defines.
pub const ENTRY: &str = "entry";

/// The alignment of a thread's scratch memory, and the most that an allocation in it may ask for.
pub const SCRATCH_ALIGN: u64 = 4096;

/// What the groups that one thread runs of a launch share.
#[repr(C)]
pub struct Launch {
    pub group_count: [u64; 3],
    pub items: [u64; 3],
    pub shared_bytes: u64,
    pub thread: u64,
    /// Not zero once an item has faulted.
    pub faulted: *const AtomicU32,
    pub report: Reporter,
    /// One word for each parameter of the kernel, zero-extended.
    pub params: *const u64,
}

/// Takes a fault or a piece of text. `values` has as many words as the message takes.
pub type Reporter = unsafe extern "C" fn(
    worker: *mut c_void,
    message: u32,
    location: u32,
    group: u64,
    local: u64,
    values: *const u64,
);

/// Runs the groups from `x` up to `end` in one row of the grid, and returns 0. If the program has
/// [`Frames`], it instead resumes the item numbered `end` in one group, and returns a [`Pause`].
///
/// `scratch` is the thread's own, and `worker` is passed on to [`Launch::report`]. Stores may
/// bypass the caches: other threads are only sure to see them after a store fence.
pub type Entry = unsafe extern "C" fn(
    launch: *const Launch,
    scratch: *mut u8,
    worker: *mut c_void,
    x: u64,
    y: u64,
    z: u64,
    end: u64,
) -> u32;

/// Where in scratch memory each resumable item has its [`Frame`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frames {
    pub offset: u64,
    pub stride: u64,
}

/// The start of a resumable item's state. Operands are zero-extended.
#[repr(C)]
#[derive(Default)]
pub struct Frame {
    /// Where the item goes on: 0 is the start of the kernel.
    pub state: u64,
    pub members: u64,
    pub value: u64,
    pub lane: u64,
    /// What the sub-group operation gives, written by the runtime.
    pub result: u64,
}

/// Why a resumable item returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    Ended,
    /// It is spinning, and others should get a turn.
    Yielded,
    Barrier,
    SubGroupBarrier,
    Ballot,
    Shuffle,
}

impl Pause {
    pub fn from_code(code: u32) -> Self {
        use Pause::*;
        [Ended, Yielded, Barrier, SubGroupBarrier, Ballot, Shuffle][code as usize]
    }
}
