//! Whether a kernel can tell how its items are grouped.

use super::is_meeting;
use crate::{Builtin, Module, Op};

/// Whether the kernel, or anything that it calls, uses a group's ids, sizes, memory or barriers, or
/// a sub-group operation. If not, a device may choose the group size.
pub fn uses_groups(module: &Module, kernel: usize) -> bool {
    let mut seen = vec![false; module.functions.len()];
    let mut pending = vec![module.kernels[kernel].function];
    let mut found = false;
    while let Some(id) = pending.pop() {
        if std::mem::replace(&mut seen[id.0 as usize], true) {
            continue;
        }
        module[id].body.walk(&mut |inst| match inst.op {
            Op::Call(callee) => pending.push(callee),
            Op::Builtin(Builtin::GlobalId(_) | Builtin::GlobalSize(_) | Builtin::Thread) => {}
            Op::Builtin(_) | Op::Shared(_) | Op::LaunchShared => found = true,
            op => found |= is_meeting(op),
        });
    }
    found
}
