//! The isokern IR, its text form, verifier, analyses and passes.
//!
//! This crate is internal to isokern and may change in any release. Its documentation is the IR's
//! specification: this page gives the model, and [`Op`] and [`ExitKind`] give each operation.
//!
//! # Structure
//!
//! A [`Module`] holds functions, some of which are [`Kernel`]s. A [`Function`]'s body is a
//! [`Region`]: parameters, a list of instructions and one [`Exit`]. Three instructions hold regions
//! of their own ([`Op::If`], [`Op::Block`] and [`Op::Loop`]), so control flow is a tree. An exit may
//! leave several levels at once by naming a [`Label`].
//!
//! Each [`Value`] is a scalar that is defined once. It is visible to the rest of the region that
//! defines it, nested regions included, and leaves a region only as an argument of an exit. Front
//! ends split aggregates into scalars or keep them in memory. Calls may not recurse.
//!
//! # Execution
//!
//! A launch runs a kernel once for each *item* of a [`Geometry`]. Items form *groups*, which share
//! memory and barriers. Within a group, items are numbered with `x` fastest, and each run of
//! [`SUB_GROUP_SIZE`] is a *sub-group*; the last one may be short. An item is *live* until it
//! returns from the kernel, stops or faults. Barriers and sub-group operations wait only for live
//! items.
//!
//! Every operation has a defined result for every input, so pure ones may be moved and speculated
//! freely. The one exception is access to memory outside the allocation that a pointer came from.
//! Front ends keep that from happening with [`Op::Check`].
//!
//! # Faults
//!
//! A failed check ends its item, and the other items run on. The launch reports the fault of the
//! item that comes first in the order of [`Item`]. Items that might be waiting for the ended one
//! may be stopped too, without a report of their own: see [`Op::Faulted`].
//!
//! # Memory
//!
//! Memory is untyped, little-endian bytes. A pointer keeps the identity of its allocation through
//! [`Op::Offset`], and has no address space in its type: an analysis finds the [`Space`] where it
//! can. Accesses are aligned to their size. Kernel arguments may overlap. Unwritten memory and a
//! racing read give an unspecified value, but one value: all uses of a load see the same bits.
//! Atomics and fences follow the C++ model, with [`Scope`]s.
//!
//! A [`Global`] is reached through [`Op::Global`] and offsets. Its initial bytes hold no pointer, so
//! a module needs no relocation, and [`globals::to_parameters`] leaves back ends nothing to know.
//!
//! # Floats
//!
//! Floats are IEEE 754 with round to nearest even and with subnormals. Nothing is fused or
//! approximated unless [`Kernel::fast_math`] is set, and sums are never regrouped. The sign and
//! payload of a NaN that arithmetic produces are unspecified. Half precision is a storage format:
//! see [`Cast::HalfToFloat`].

pub mod adapt;
pub mod analysis;
mod builder;
mod code;
pub mod eval;
pub mod field;
mod function;
pub mod globals;
mod launch;
pub mod lower;
mod message;
mod module;
mod op;
pub mod passes;
mod printf;
pub mod signature;
pub mod text;
mod types;
mod verify;

pub use builder::Builder;
pub use function::{Exit, ExitKind, Function, Inst, Label, Region, Value, Values};
pub use launch::{Geometry, Item, MAX_GROUP_COUNT, Report, SUB_GROUP_SIZE, Specialization};
pub use message::{Align, FaultKind, Format, MAX_FAULT_VALUES, Message, Piece, Shown, Style};
pub use module::{
    Data, DataId, FunctionId, Global, GlobalId, Kernel, Location, LocationId, MessageId, Module,
    Parameter,
};
pub use op::{Atomic, AtomicOp, Axis, Binary, Builtin, Cast, Compare, Op, Order, Scope, Unary};
pub use printf::{Conversion, Count};
pub use text::{ParseError, parse};
pub use types::{Constant, Layout, Space, Type};
pub use verify::{MAX_DEPTH, MAX_INSTRUCTIONS, VerifyError, verify, verify_function};

/// Changes with any edit to this crate. It is part of the key of cached code.
pub const FINGERPRINT: &str = env!("ISOKERN_FINGERPRINT");
