//! Where an item is in its launch.

use isokern_ir::{Axis, Builtin};

use crate::lower::{Lowering, Val};
use crate::{Value, func, only_in_kernels};

/// An id or a size along each axis. An axis that the grid leaves out has id 0 and size 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Value)]
pub struct Dim3 {
    /// The axis along which neighbouring items are numbered first.
    pub x: usize,
    /// The second axis.
    pub y: usize,
    /// The third axis.
    pub z: usize,
}

fn axes(lowering: &mut Lowering, builtin: fn(Axis) -> Builtin) -> Val {
    Val::new(Dim3::__ty(), &Axis::ALL.map(|axis| lowering.builder().builtin(builtin(axis))))
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident: $builtin:ident;)*) => {$(
        $(#[$doc])*
        #[func]
        #[intrinsic(|lowering, _| Ok(axes(lowering, Builtin::$builtin)))]
        #[track_caller]
        pub fn $name() -> Dim3 {
            only_in_kernels(stringify!($name))
        }
    )*};
}

ids! {
    /// This item's place in the grid.
    global_id: GlobalId;
    /// The number of items in the grid.
    global_size: GlobalSize;
    /// This item's place in its group.
    local_id: LocalId;
    /// The number of items in a group.
    group_size: GroupSize;
    /// The place of this item's group in the grid.
    group_id: GroupId;
    /// The number of groups in the grid.
    group_count: GroupCount;
}

/// This item's number in its group, counted with `x` fastest.
#[func]
#[inline(always)]
pub fn local_index() -> usize {
    let (id, size) = (local_id(), group_size());
    (id.z * size.y + id.y) * size.x + id.x
}
