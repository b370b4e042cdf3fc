//! The word for each case of the IR's plain enums, shared by the printer and the parser.

use crate::field::{Action, Role};
use crate::{
    Align, AtomicOp, Axis, Binary, Builtin, Cast, Compare, FaultKind, Op, Order, Scope, Shown,
    Style, Type, Unary,
};

pub(super) trait Named: Copy {
    /// What an error says that it expected.
    const WHAT: &str;

    fn name(self) -> &'static str;

    fn from_name(name: &str) -> Option<Self>;
}

macro_rules! named {
    ($ty:ident, $what:literal; $($case:ident $name:literal)*) => {
        impl Named for $ty {
            const WHAT: &str = $what;

            fn name(self) -> &'static str {
                match self {
                    $($ty::$case => $name,)*
                }
            }

            fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some($ty::$case),)*
                    _ => None,
                }
            }
        }
    };
}

named! { Type, "a type";
    Bool "bool" I8 "i8" I16 "i16" I32 "i32" I64 "i64" F32 "f32" F64 "f64" Ptr "ptr"
}
named! { Axis, "an axis";
    X "x" Y "y" Z "z"
}
named! { Unary, "a unary operation";
    Not "not" CountOnes "count_ones" LeadingZeros "leading_zeros" TrailingZeros "trailing_zeros"
    ReverseBits "reverse_bits" FNeg "fneg" FAbs "fabs" Sqrt "sqrt" Floor "floor" Ceil "ceil"
    Trunc "trunc" RoundEven "round_even"
}
named! { Binary, "a binary operation";
    Add "add" Sub "sub" Mul "mul" SMulHigh "smul_high" UMulHigh "umul_high" SDiv "sdiv"
    UDiv "udiv" SRem "srem" URem "urem" SMin "smin" UMin "umin" SMax "smax" UMax "umax"
    And "and" Or "or" Xor "xor" Shl "shl" SShr "sshr" UShr "ushr" FAdd "fadd" FSub "fsub"
    FMul "fmul" FDiv "fdiv" FMin "fmin" FMax "fmax" CopySign "copysign"
}
named! { Compare, "a comparison";
    Eq "eq" Ne "ne" SLt "slt" SLe "sle" ULt "ult" ULe "ule" FEq "feq" FNe "fne" FLt "flt"
    FLe "fle"
}
named! { Cast, "a cast";
    Truncate "truncate" ZeroExtend "zero_extend" SignExtend "sign_extend"
    SignedToFloat "signed_to_float" UnsignedToFloat "unsigned_to_float"
    FloatToSigned "float_to_signed" FloatToUnsigned "float_to_unsigned"
    FloatResize "float_resize" HalfToFloat "half_to_float" FloatToHalf "float_to_half"
    Bits "bits" PtrToInt "ptr_to_int" IntToPtr "int_to_ptr"
}
named! { AtomicOp, "an atomic operation";
    Load "load" Store "store" Swap "swap" CompareExchange "compare_exchange" Add "add" And "and"
    Or "or" Xor "xor" SMin "smin" UMin "umin" SMax "smax" UMax "umax" FAdd "fadd" FMin "fmin"
    FMax "fmax"
}
named! { Order, "a memory order";
    Relaxed "relaxed" Acquire "acquire" Release "release" AcqRel "acq_rel" SeqCst "seq_cst"
}
named! { Scope, "a scope";
    SubGroup "sub_group" Group "group" Device "device" System "system"
}
named! { FaultKind, "a kind of fault";
    OutOfBounds "out_of_bounds" DivisionByZero "division_by_zero" Overflow "overflow"
    Assertion "assertion" Full "full"
}
named! { Action, "a use of a field";
    Read "read" Write "write" Add "add" IsActive "is_active" Activate "activate"
    TryActivate "try_activate" Deactivate "deactivate" Append "append" Length "length" Clear "clear"
    Cell "cell" Position "position" Origin "origin" Extent "extent"
}
named! { Role, "a role";
    Names "names" ReadsInactive "reads_inactive" Writes "writes" Uses "uses"
    Deactivates "deactivates"
}
named! { Style, "a style";
    Display "display" Debug "debug" LowerHex "lower_hex" UpperHex "upper_hex" Octal "octal"
    Binary "binary" LowerExp "lower_exp" UpperExp "upper_exp"
}
named! { Align, "an alignment";
    Left "left" Center "center" Right "right"
}

/// The operations that are one fixed word.
pub(super) const PLAIN_OPS: [(&str, Op); 17] = [
    ("undefined", Op::Undefined),
    ("fma", Op::Fma),
    ("select", Op::Select),
    ("offset", Op::Offset),
    ("launch_shared", Op::LaunchShared),
    ("launch_shared_bytes", Op::Builtin(Builtin::LaunchSharedBytes)),
    ("thread", Op::Builtin(Builtin::Thread)),
    ("load", Op::Load { volatile: false }),
    ("volatile_load", Op::Load { volatile: true }),
    ("store", Op::Store { volatile: false }),
    ("volatile_store", Op::Store { volatile: true }),
    ("barrier", Op::Barrier),
    ("sub_group_barrier", Op::SubGroupBarrier),
    ("ballot", Op::Ballot),
    ("shuffle", Op::Shuffle),
    ("faulted", Op::Faulted),
    ("if", Op::If),
];

type AlongAxis = fn(Axis) -> Builtin;

pub(super) const AXIS_BUILTINS: [(&str, AlongAxis); 6] = [
    ("local_id", Builtin::LocalId),
    ("group_id", Builtin::GroupId),
    ("global_id", Builtin::GlobalId),
    ("group_size", Builtin::GroupSize),
    ("group_count", Builtin::GroupCount),
    ("global_size", Builtin::GlobalSize),
];

/// The ways to show a value that the verifier accepts.
pub(super) const SHOWN: [(&str, Shown); 11] = [
    ("bool", Shown::Bool),
    ("i8", Shown::Signed(Type::I8)),
    ("u8", Shown::Unsigned(Type::I8)),
    ("i16", Shown::Signed(Type::I16)),
    ("u16", Shown::Unsigned(Type::I16)),
    ("i32", Shown::Signed(Type::I32)),
    ("u32", Shown::Unsigned(Type::I32)),
    ("i64", Shown::Signed(Type::I64)),
    ("u64", Shown::Unsigned(Type::I64)),
    ("f32", Shown::Float(Type::F32)),
    ("f64", Shown::Float(Type::F64)),
];
