//! Moves `Private` and `Shared` to the top of the body. Back ends find them all there, and passes
//! that copy code do not copy memory with it.

use super::Context;
use crate::{Function, Inst, Op};

pub(super) fn hoist_allocations(function: &mut Function, _: &mut Context) {
    let mut allocations = Vec::new();
    let allocates = |inst: &mut Inst| matches!(inst.op, Op::Private(_) | Op::Shared(_));
    function.body.for_each_region_mut(&mut |region| {
        allocations.extend(region.insts.extract_if(.., allocates));
    });
    function.body.insts.splice(0..0, allocations);
}
