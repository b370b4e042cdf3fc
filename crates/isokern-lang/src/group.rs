//! Shared memory and barriers.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use isokern_ir::{Binary, Builtin, Layout, Op, Type};

use crate::lower::{Flow, Lowering, Ty, Val};
use crate::value::Leaves;
use crate::{Atomic, AtomicElement, Plain, Value, func, only_in_kernels};

/// The alignment of [`Op::LaunchShared`].
const LAUNCH_SHARED_ALIGN: u64 = 16;
/// Far more than any device has, and little enough that sums of sizes cannot overflow.
const MAX_SHARED_BYTES: u64 = 1 << 32;

/// What shared memory can hold: [`Plain`] data, [`Atomic`]s and arrays of them. It is sealed.
#[diagnostic::on_unimplemented(
    message = "shared memory cannot hold a `{Self}`",
    note = "it holds `Copy` values without references, and atomics"
)]
pub trait Shareable: Value + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

impl<T: Plain> sealed::Sealed for T {}
impl<T: AtomicElement> sealed::Sealed for Atomic<T> {}
impl<T: AtomicElement, const N: usize> sealed::Sealed for [Atomic<T>; N] {}
#[diagnostic::do_not_recommend]
impl<T: Plain> Shareable for T {}
impl<T: AtomicElement> Shareable for Atomic<T> {}
impl<T: AtomicElement, const N: usize> Shareable for [Atomic<T>; N] {}

/// An array that all the items of a group see. It derefs to a slice.
pub struct Shared<T>(PhantomData<*mut T>);

impl<T> Deref for Shared<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        only_in_kernels("Shared")
    }
}

impl<T> DerefMut for Shared<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        only_in_kernels("Shared")
    }
}

impl<T: Value> Value for Shared<T> {
    fn __ty() -> Ty {
        Ty::slice(T::__ty(), true)
    }

    fn __flatten(&self, _: &mut Leaves) {
        only_in_kernels("Shared")
    }
}

/// `N` elements for each group, whose values are unspecified until they are written.
///
/// Each place in the kernel that calls it has its own array, and so has each place that calls a
/// function which does. A call in a loop gives the same array every time.
#[func]
#[intrinsic(|lowering, _| fixed(lowering, T::__ty(), N as u64))]
#[track_caller]
pub fn shared<T: Shareable, const N: usize>() -> Shared<T> {
    only_in_kernels("shared")
}

/// As many elements as fit in the launch's `Grid::shared_bytes`. Every call gives the same memory.
#[func]
#[intrinsic(|lowering, _| sized_at_launch(lowering, T::__ty()))]
#[track_caller]
pub fn launch_shared<T: Shareable>() -> Shared<T> {
    only_in_kernels("launch_shared")
}

/// Waits for the other items of the group, and makes what they wrote before it visible.
///
/// All items must reach the same barrier the same number of times, apart from those that have
/// returned or faulted.
#[func]
#[op(Op::Barrier)]
#[track_caller]
pub fn barrier() {
    only_in_kernels("barrier")
}

fn fixed(lowering: &mut Lowering, element: Ty, length: u64) -> Flow<Val> {
    let layout = Ty::array(element.clone(), length).layout();
    if layout.size > MAX_SHARED_BYTES {
        let message = format!("no device has shared memory for {length} elements of `{element}`");
        return lowering.error(message);
    }
    let first = lowering.builder().value(Op::Shared(layout), &[], Type::Ptr);
    Ok(Val::new(Ty::slice(element, true), &[first, lowering.constant(length)]))
}

fn sized_at_launch(lowering: &mut Lowering, element: Ty) -> Flow<Val> {
    let Layout { size, align } = element.layout();
    if align > LAUNCH_SHARED_ALIGN {
        return lowering.error(format!(
            "`{element}` is aligned to {align} bytes, and `launch_shared` to \
             {LAUNCH_SHARED_ALIGN}: use `shared`"
        ));
    }
    let first = lowering.builder().value(Op::LaunchShared, &[], Type::Ptr);
    let (bytes, size) =
        (lowering.builder().builtin(Builtin::LaunchSharedBytes), lowering.constant(size));
    Ok(Val::new(Ty::slice(element, true), &[first, lowering.binary(Binary::UDiv, bytes, size)]))
}
