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
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[func]
/// fn length_of<T: isokern::Shareable>() -> usize {
///     launch_shared::<T>().len()
/// }
///
/// #[kernel]
/// fn lengths(out: &mut [[usize; 2]]) {
///     out[0] = [length_of::<Atomic<u32>>(), length_of::<[f32; 4]>()];
/// }
///
/// let mut out = queue.zeros(1)?;
/// lengths::launch(&queue, Grid::groups(1, 1).shared_bytes(64), &mut out)?;
/// assert_eq!(queue.download(&out)?, [[16, 4]]);
/// # Ok::<(), isokern::Error>(())
/// ```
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
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[func]
/// fn from_neighbour(tile: &mut Shared<u32>, own: u32) -> u32 {
///     tile[local_id().x] = own;
///     barrier();
///     tile[local_id().x ^ 1]
/// }
///
/// #[kernel]
/// fn swap_pairs(values: &mut [u32]) {
///     let i = local_id().x;
///     values[i] = from_neighbour(&mut shared::<u32, 4>(), values[i]);
/// }
///
/// let mut values = queue.upload(&[1, 2, 3, 4])?;
/// swap_pairs::launch(&queue, Grid::groups(1, 4), &mut values)?;
/// assert_eq!(queue.download(&values)?, [2, 1, 4, 3]);
/// # Ok::<(), isokern::Error>(())
/// ```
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
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[kernel(group = 3)]
/// fn reverse_groups(values: &mut [u32]) {
///     let (mut tile, i, lane) = (shared::<u32, 3>(), global_id().x, local_id().x);
///     tile[lane] = values[i];
///     barrier();
///     values[i] = tile[2 - lane];
/// }
///
/// let mut values = queue.upload(&[1, 2, 3, 4, 5, 6])?;
/// reverse_groups::launch(&queue, Grid::covering(6), &mut values)?;
/// assert_eq!(queue.download(&values)?, [3, 2, 1, 6, 5, 4]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[func]
#[intrinsic(|lowering, _| shared_array(lowering, T::__ty(), N as u64))]
#[track_caller]
pub fn shared<T: Shareable, const N: usize>() -> Shared<T> {
    only_in_kernels("shared")
}

/// As many elements as fit in the launch's `Grid::shared_bytes`. Every call gives the same memory.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[kernel]
/// fn reverse(values: &mut [u32]) {
///     let (mut tile, i) = (launch_shared::<u32>(), local_id().x);
///     tile[i] = values[i];
///     barrier();
///     values[i] = tile[tile.len() - 1 - i];
/// }
///
/// let mut values = queue.upload(&[1, 2, 3])?;
/// reverse::launch(&queue, Grid::groups(1, 3).shared_bytes(12), &mut values)?;
/// assert_eq!(queue.download(&values)?, [3, 2, 1]);
/// # Ok::<(), isokern::Error>(())
/// ```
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
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[kernel]
/// fn rotate(values: &mut [u32]) {
///     let i = local_id().x;
///     let next = values[(i + 1) % 3];
///     barrier(); // Every item has read before any writes.
///     values[i] = next;
/// }
///
/// let mut values = queue.upload(&[1, 2, 3])?;
/// rotate::launch(&queue, Grid::groups(1, 3), &mut values)?;
/// assert_eq!(queue.download(&values)?, [2, 3, 1]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[func]
#[op(Op::Barrier)]
#[track_caller]
pub fn barrier() {
    only_in_kernels("barrier")
}

pub(crate) fn shared_array(lowering: &mut Lowering, element: Ty, length: u64) -> Flow<Val> {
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
