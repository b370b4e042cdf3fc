//! The operations and what each one means.

use crate::field::{Access, Role};
use crate::{Constant, DataId, FunctionId, GlobalId, Label, Layout, MessageId};

/// What an instruction does. Each variant gives its arguments and results as `(arguments) -> results`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `() -> T`
    Const(Constant),
    /// `() -> T`: an unspecified value, as read from unwritten memory. Not for pointers that are used.
    Undefined,
    /// `() -> I64`
    Builtin(Builtin),
    /// `(T) -> T`
    Unary(Unary),
    /// `(T, T) -> T`
    Binary(Binary),
    /// `(T, T) -> Bool`
    Compare(Compare),
    /// `(T) -> U`
    Cast(Cast),
    /// `(a: F, b: F, c: F) -> F`: `a * b + c`, rounded once.
    Fma,
    /// `(Bool, if_true: T, if_false: T) -> T`
    Select,

    /// `(Ptr, bytes: I64) -> Ptr`: wraps, and may point outside the allocation.
    Offset,
    /// `() -> Ptr`: memory of this item that lasts until the function returns. Running the
    /// instruction again in one call gives the same memory with unspecified contents.
    Private(Layout),
    /// `() -> Ptr`: memory of this group, at first unwritten. There is one allocation for each
    /// chain of calls that leads to the instruction, however often it runs.
    Shared(Layout),
    /// `() -> Ptr`: the group's memory of [`Builtin::LaunchSharedBytes`] bytes, aligned to 16.
    LaunchShared,
    /// `() -> Ptr`: read-only data of the module.
    Data(DataId),
    /// `() -> Ptr`: the start of this device's copy of a global. Nothing is written through it
    /// unless it is `writable`, which that of a constant never is.
    Global { id: GlobalId, writable: bool },
    /// `(Ptr) -> T`. A volatile access is never removed, merged or moved out of a loop.
    Load { volatile: bool },
    /// `(Ptr, T)`
    Store { volatile: bool },
    /// An atomic access to an `I32`, `I64`, `F32` or `F64` in global or shared memory.
    Atomic(Atomic),
    /// `()`: never relaxed.
    Fence(Order, Scope),

    /// `()`: waits until every live item of the group is here, and orders their accesses to all
    /// memory. If live items wait at different barriers, or at one in different iterations or
    /// calls, the program is wrong: it may hang or compute unspecified values.
    Barrier,
    /// `(members: I32)`: a barrier among the live items of the sub-group whose lane has its bit in
    /// `members`. As with the next two, each member names itself and passes the same `members`,
    /// and all meet at one instruction in one iteration and call, as at a [`Barrier`](Op::Barrier).
    SubGroupBarrier,
    /// `(members: I32, Bool) -> I32`: a bit for each live member that passed true.
    Ballot,
    /// `(members: I32, T, lane: I32) -> T`: what the item in `lane` passed, or the item's own value
    /// if `lane` is above 31 or no live member. `T` is an integer or a float.
    Shuffle,

    /// `(Bool, values...)`: if false, the item faults with the message and these values.
    Check(MessageId),
    /// `() -> Bool`: whether any item of the launch is known to have faulted; a fault shows here
    /// eventually. Only passes insert it, to end loops that may wait for a faulted item.
    Faulted,
    /// `(values...)`: text that the host prints after the launch, ordered by item.
    Print(MessageId),

    /// A use of a sparse field whose layout is not known yet: see [`Access`]. No device runs it
    /// until it has been [lowered](crate::field::Survey).
    Field(Access),
    /// `(values...)`, after a `Ptr` for [`Role::Names`]: tells the checker what the item does to the
    /// cell that the message names. It has no other meaning.
    Touch(Role, MessageId),

    /// `(arguments...) -> results...`
    Call(FunctionId),
    /// `(Bool) -> results...`: runs its first region if true and its second if false.
    If,
    /// `() -> results...`: runs its one region, which a break can leave early.
    Block(Label),
    /// `(initial...) -> results...`: runs its one region with `initial` as the parameters, again on
    /// each continue, until a break gives the results. Its region cannot yield.
    Loop(Label),
}

impl Op {
    /// Whether the result depends on nothing but the arguments and the item, with no effect: such
    /// an instruction may be repeated, merged, moved or removed.
    pub fn is_pure(self) -> bool {
        matches!(
            self,
            Op::Const(_)
                | Op::Undefined
                | Op::Builtin(_)
                | Op::Unary(_)
                | Op::Binary(_)
                | Op::Compare(_)
                | Op::Cast(_)
                | Op::Fma
                | Op::Select
                | Op::Offset
                | Op::LaunchShared
                | Op::Data(_)
                | Op::Global { .. }
        )
    }

    /// Whether the items of a sub-group meet here.
    pub fn is_sub_group(self) -> bool {
        matches!(self, Op::SubGroupBarrier | Op::Ballot | Op::Shuffle)
    }

    /// The label by which exits name this instruction.
    pub fn label(self) -> Option<Label> {
        match self {
            Op::Block(label) | Op::Loop(label) => Some(label),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    X,
    Y,
    Z,
}

impl Axis {
    pub const ALL: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];
}

/// Where an item is in its launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    LocalId(Axis),
    /// Less than [`MAX_GROUP_COUNT`](crate::MAX_GROUP_COUNT).
    GroupId(Axis),
    /// `GroupId * GroupSize + LocalId`.
    GlobalId(Axis),
    GroupSize(Axis),
    GroupCount(Axis),
    /// [`Geometry::items`](crate::Geometry::items).
    GlobalSize(Axis),
    LaunchSharedBytes,
    /// On `cpu`, which of the device's threads runs the group, counted from 0. Elsewhere it is 0.
    Thread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Of an integer or `Bool`.
    Not,
    CountOnes,
    /// The width, for zero.
    LeadingZeros,
    /// The width, for zero.
    TrailingZeros,
    ReverseBits,
    /// Flips the sign bit, also of a NaN.
    FNeg,
    /// Clears the sign bit, also of a NaN.
    FAbs,
    /// Correctly rounded.
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
}

/// Integer operations wrap. A leading `S` or `U` says how the operands are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// The high half of the double-width product.
    SMulHigh,
    UMulHigh,
    /// Rounds toward zero. `x / 0` is 0, and `MIN / -1` is `MIN`.
    SDiv,
    /// `x / 0` is 0.
    UDiv,
    /// Has the dividend's sign. `x % 0` is `x`, and `MIN % -1` is 0.
    SRem,
    /// `x % 0` is `x`.
    URem,
    SMin,
    UMin,
    SMax,
    UMax,
    /// This and the next two also take `Bool`s.
    And,
    Or,
    Xor,
    /// Shift counts are taken modulo the width.
    Shl,
    SShr,
    UShr,
    FAdd,
    FSub,
    FMul,
    /// Correctly rounded.
    FDiv,
    /// Skips a NaN, and puts -0 below +0.
    FMin,
    /// Skips a NaN, and puts -0 below +0.
    FMax,
    /// The first operand's magnitude with the second's sign bit.
    CopySign,
}

impl Binary {
    pub fn is_float(self) -> bool {
        use Binary::*;
        matches!(self, FAdd | FSub | FMul | FDiv | FMin | FMax | CopySign)
    }
}

/// "Greater" is written by swapping the operands. Only `FNe` holds for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    /// This and `Ne` take integers or `Bool`s. Pointers must be cast to integers first.
    Eq,
    Ne,
    SLt,
    SLe,
    ULt,
    ULe,
    FEq,
    FNe,
    FLt,
    FLe,
}

impl Compare {
    pub fn is_float(self) -> bool {
        matches!(self, Compare::FEq | Compare::FNe | Compare::FLt | Compare::FLe)
    }
}

/// A conversion to the type of the instruction's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cast {
    /// To a narrower integer, never to `Bool`.
    Truncate,
    /// From an integer or `Bool` to a wider integer.
    ZeroExtend,
    /// From an integer to a wider one.
    SignExtend,
    SignedToFloat,
    UnsignedToFloat,
    /// Rounds toward zero and saturates. A NaN gives 0.
    FloatToSigned,
    /// Rounds toward zero and saturates. A NaN gives 0.
    FloatToUnsigned,
    /// Between `F32` and `F64`.
    FloatResize,
    /// From the `I16` bits of an IEEE half to `F32`.
    HalfToFloat,
    /// From `F32` to the `I16` bits of the nearest IEEE half.
    FloatToHalf,
    /// Between an integer and a float of one width.
    Bits,
    /// To `I64`. Null gives 0. Any other number is unspecified, but for alignment and differences in
    /// one allocation, and for global memory, where it is the address that the host knows.
    PtrToInt,
    /// From `I64`: a pointer into whichever allocation holds that address.
    IntToPtr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Atomic {
    pub op: AtomicOp,
    pub order: Order,
    pub scope: Scope,
    /// It is an allocator's, and no item waits for another through it. The checker does not watch it.
    pub internal: bool,
}

impl Atomic {
    pub fn new(op: AtomicOp, order: Order, scope: Scope) -> Self {
        Self { op, order, scope, internal: false }
    }
}

/// Unless it says otherwise, each is `(Ptr, T) -> T` and gives the old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    /// `(Ptr) -> T`
    Load,
    /// `(Ptr, T)`
    Store,
    Swap,
    /// `(Ptr, expected: T, new: T) -> T`, on integers. It never fails spuriously; a failure has the
    /// acquiring half of the order.
    CompareExchange,
    Add,
    And,
    Or,
    Xor,
    SMin,
    UMin,
    SMax,
    UMax,
    FAdd,
    FMin,
    FMax,
}

impl AtomicOp {
    /// What combines the old value with the operand, if anything does.
    pub fn combiner(self) -> Option<Binary> {
        Some(match self {
            AtomicOp::Load | AtomicOp::Store | AtomicOp::Swap | AtomicOp::CompareExchange => {
                return None;
            }
            AtomicOp::Add => Binary::Add,
            AtomicOp::And => Binary::And,
            AtomicOp::Or => Binary::Or,
            AtomicOp::Xor => Binary::Xor,
            AtomicOp::SMin => Binary::SMin,
            AtomicOp::UMin => Binary::UMin,
            AtomicOp::SMax => Binary::SMax,
            AtomicOp::UMax => Binary::UMax,
            AtomicOp::FAdd => Binary::FAdd,
            AtomicOp::FMin => Binary::FMin,
            AtomicOp::FMax => Binary::FMax,
        })
    }
}

/// As in C++. A load is never `Release` or `AcqRel`, and a store never `Acquire` or `AcqRel`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

/// The items with which an atomic or a fence synchronises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    SubGroup,
    Group,
    Device,
    /// The host and other devices too.
    System,
}
