//! Rough measures of code, in simple instructions.

use crate::{Binary, Op, Region, Unary};

/// How long an operation takes.
pub(super) fn cost(op: Op) -> u32 {
    use Binary::*;
    match op {
        Op::Const(_) | Op::Undefined | Op::Builtin(_) | Op::LaunchShared | Op::Data(_) => 0,
        Op::Binary(SDiv | UDiv | SRem | URem) => 20,
        Op::Binary(FDiv) | Op::Unary(Unary::Sqrt) => 10,
        Op::Binary(SMulHigh | UMulHigh) | Op::Field(_) => 4,
        _ => 1,
    }
}

/// How much code a region comes to.
pub(super) fn size(region: &Region) -> u32 {
    let mut size = 0;
    region.walk(&mut |inst| size += cost(inst.op).min(4));
    size
}
