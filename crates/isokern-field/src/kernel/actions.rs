//! A function for each [`Action`] of the IR.

use isokern_ir::Op;
use isokern_ir::field::{Access, Action};
use isokern_lang::{Atomic, AtomicElement, Element, Value, func};

/// A reference to an array would be a pointer and a length.
#[derive(Clone, Copy, Value)]
#[repr(transparent)]
pub struct Stored<T>(pub T);

fn op<T, const D: usize>(action: Action) -> Op {
    Op::Field(Access { action, axes: D as u8, bytes: size_of::<T>() as u32 })
}

/// Room for the largest element, of which only the field's own bytes may be used.
type AnyElement = Stored<[u8; 4096]>;

fn op_on_any<const D: usize>(action: Action) -> Op {
    Op::Field(Access { action, axes: D as u8, bytes: Access::ANY_SIZE })
}

#[func]
#[op(op_on_any::<D>(Action::Read))]
pub fn read_any<const D: usize>(handle: u32, cell: [i32; D]) -> &'static AnyElement {
    unreachable!("only a kernel can have a handle, such as {handle} for {cell:?}")
}

#[func]
#[op(op_on_any::<D>(Action::Write))]
pub fn write_any<const D: usize>(handle: u32, cell: [i32; D]) -> &'static mut AnyElement {
    unreachable!("only a kernel can have a handle, such as {handle} for {cell:?}")
}

macro_rules! actions {
    ($(
        $action:ident $of:ty:
        fn $name:ident [$($generics:tt)*] ($($argument:ident: $ty:ty),*) -> $result:ty;
    )*) => {$(
        #[func]
        #[op(op::<$of, D>(Action::$action))]
        pub fn $name<$($generics)* const D: usize>(handle: u32, $($argument: $ty),*) -> $result {
            let _ = (handle, $($argument),*);
            unreachable!("only a kernel can have a handle")
        }
    )*};
}

actions! {
    Read T: fn read[T: Element,](cell: [i32; D]) -> &'static Stored<T>;
    Write T: fn write[T: Element,](cell: [i32; D]) -> &'static mut Stored<T>;
    Write T: fn atomic[T: AtomicElement,](cell: [i32; D]) -> &'static Atomic<T>;
    Add T: fn add[T: Element,](cell: [i32; D], value: T) -> ();
    IsActive (): fn is_active[](cell: [i32; D]) -> bool;
    Activate (): fn activate[](cell: [i32; D]) -> ();
    TryActivate (): fn try_activate[](cell: [i32; D]) -> ();
    Deactivate (): fn deactivate[](cell: [i32; D]) -> ();
    Append (): fn append[](list: [i32; D]) -> i32;
    Length (): fn length[](list: [i32; D]) -> i32;
    Clear (): fn clear[](list: [i32; D]) -> ();
    Cell (): fn cell[]() -> [i32; D];
    Position (): fn position[]() -> usize;
    Origin (): fn origin[]() -> [i32; D];
    Extent (): fn extent[]() -> [i32; D];
}

#[func]
#[inline(always)]
pub fn rescale<const D: usize>(from: u32, cell: [i32; D], to: u32) -> [i32; D] {
    std::array::from_fn(|axis| {
        let along = cell[axis] as i64 - origin::<D>(from)[axis] as i64;
        let scaled = along * extent::<D>(to)[axis] as i64;
        (scaled.div_euclid(extent::<D>(from)[axis] as i64) + origin::<D>(to)[axis] as i64) as i32
    })
}

#[func]
#[inline(always)]
pub fn contains<const D: usize>(handle: u32, cell: [i32; D]) -> bool {
    let (first, sizes, mut is_inside) = (origin::<D>(handle), extent::<D>(handle), true);
    for axis in 0..D {
        is_inside &= (cell[axis].wrapping_sub(first[axis]) as u32) < sizes[axis] as u32;
    }
    is_inside
}
