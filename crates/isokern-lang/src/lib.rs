//! What kernels are written with: types, intrinsics and maths.
//!
//! This crate is internal to isokern and may change in any release. [`twin`] is what the macros
//! leave of a function, and [`lower`] turns that into IR. The rest is a library, most of it written
//! in the kernel language itself.

extern crate self as isokern;

mod algebra;
mod atomic;
mod global;
mod group;
mod ids;
pub mod image;
pub mod lower;
pub mod math;
mod methods;
mod number;
pub mod recipe;
mod storable;
mod sub_groups;
pub mod twin;
mod value;
mod view;

pub use algebra::{Complex, Matrix, Vector, vec2, vec3, vec4};
pub use atomic::{Atomic, AtomicElement, AtomicInt, Ordering, Scope, fence};
pub use global::{Constant, Global, GlobalValue};
pub use group::{Shareable, Shared, barrier, launch_shared, shared};
pub use ids::{
    Dim3, global_id, global_size, group_count, group_id, group_size, local_id, local_index,
};
pub use isokern_macros::{Arguments, Element, Storable, Value, constant, func, global, kernel};
pub use number::{Float, Int, Number, Numeric, f16};
pub use storable::Storable;
pub use sub_groups::{SubGroup, sub_group};
pub use value::{Element, Plain, Value};
pub use view::{View, ViewMut};

/// What generated code uses.
#[doc(hidden)]
pub mod __private {
    pub use bytemuck::{Pod, Zeroable};

    pub use crate::global::{Constant, Declaration, Global, GlobalValue, Initial, Typed};
    pub use crate::lower::{Field, KernelDescription, Shape, Ty};
    pub use crate::methods::std_functions;
    pub use crate::recipe::{Described, Recipe};
    pub use crate::storable::{ColumnReader, ColumnWriter, Form, Host, Storable};
    pub use crate::twin::{
        Call, Callee, Declared, Description, Overload, Twin, probe, shadow, tag, tree,
    };
    pub use crate::value::{
        Element, Leaves, Plain, Struct, Value, WithoutPointers, without_pointers,
    };

    pub mod methods {
        pub use crate::methods::*;
        pub use crate::twin::probe::{BuiltIn as _, NotBuiltIn as _};
        pub use crate::twin::probe::{
            HasOverload as _, HasPointee as _, LacksOverload as _, LacksPointee as _,
        };
    }

    pub use crate::view::element_count;

    pub type Same<T> = T;
}

/// The host's body of a function that means something only to an item of a launch.
#[track_caller]
fn only_in_kernels(name: &str) -> ! {
    panic!("`{name}` was called on the host, but it has a meaning only inside a kernel")
}
