//! Atomics and fences.

mod intrinsics;

pub use std::sync::atomic::Ordering;

use isokern_ir::AtomicOp;

use self::intrinsics::{Update, compare_exchange, lower_fence, update};
use crate::lower::{Ty, shapes};
use crate::value::Leaves;
use crate::{Element, Value, func, only_in_kernels};

/// The items with which an atomic operation or a fence synchronises.
///
/// ```
/// # use isokern::prelude::*;
/// let cpu = Device::select("cpu")?;
/// for scope in [Scope::SubGroup, Scope::Group, Scope::Device, Scope::System] {
///     assert!(cpu.supports(scope));
/// }
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Value)]
#[non_exhaustive]
pub enum Scope {
    /// Those of this item's sub-group.
    SubGroup,
    /// Those of this item's group.
    Group,
    /// All that run on this device.
    Device,
    /// Other devices and the host too.
    System,
}

/// A number that [`Atomic`] can hold: an integer or a float of 32 or 64 bits. It is sealed.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[kernel]
/// fn add_up<T: isokern::AtomicElement>(total: &[Atomic<T>], values: &[T]) {
///     total[0].fetch_add(values[global_id().x], Ordering::Relaxed, Scope::Device);
/// }
///
/// let mut total = queue.zeros(1)?;
/// add_up::launch(&queue, Grid::items(2), &mut total, &queue.upload(&[0.5f32, 2.0])?)?;
/// assert_eq!(queue.download(&total)?, [2.5]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "there is no `Atomic<{Self}>`",
    note = "atomics hold integers and floats of 32 or 64 bits"
)]
pub trait AtomicElement: Element + sealed::Sealed {}

/// An [`AtomicElement`] that is an integer.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[kernel]
/// fn union<T: isokern::AtomicInt>(all: &[Atomic<T>], sets: &[T]) {
///     all[0].fetch_or(sets[global_id().x], Ordering::Relaxed, Scope::Device);
/// }
///
/// let mut all = queue.zeros(1)?;
/// union::launch(&queue, Grid::items(2), &mut all, &queue.upload(&[0b001u32, 0b100])?)?;
/// assert_eq!(queue.download(&all)?, [0b101]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub trait AtomicInt: AtomicElement {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! atomic_elements {
    ($($int:ty)*; $($float:ty)*) => {
        $(impl sealed::Sealed for $int {} impl AtomicElement for $int {})*
        $(impl AtomicInt for $int {})*
        $(impl sealed::Sealed for $float {} impl AtomicElement for $float {})*
    };
}

atomic_elements!(u32 i32 u64 i64 usize isize; f32 f64);

/// A number in a buffer, a global or shared memory that many items may use at once.
///
/// A kernel's `&[Atomic<T>]` takes a `&mut` buffer of `T`. The methods mean what those of `std`'s
/// atomics do, among the items of the [`Scope`].
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[kernel]
/// fn tally(cells: &[Atomic<u32>]) {
///     let (i, order, scope) = (global_id().x as u32, Ordering::Relaxed, Scope::Device);
///     cells[0].fetch_add(i, order, scope);
///     cells[1].fetch_sub(i, order, scope);
///     cells[2].fetch_min(i, order, scope);
///     cells[3].fetch_max(i, order, scope);
///     cells[4].fetch_and(!(1 << i), order, scope);
///     cells[5].fetch_or(1 << i, order, scope);
///     cells[6].fetch_xor(i, order, scope);
///     // Only one item finds the zero.
///     if cells[7].compare_exchange(0, 1, order, scope).1 {
///         let old = cells[8].swap(42, order, scope);
///         cells[9].store(old + cells[8].load(order, scope), order, scope);
///     }
/// }
///
/// let mut cells = queue.upload(&[0, 10, 9, 0, 15, 0, 0, 0, 8, 0])?;
/// tally::launch(&queue, Grid::items(3), &mut cells)?;
/// assert_eq!(queue.download(&cells)?, [3, 7, 0, 2, 8, 7, 3, 1, 42, 50]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[repr(transparent)]
pub struct Atomic<T>(T);

impl<T: AtomicElement> Value for Atomic<T> {
    fn __ty() -> Ty {
        Ty::structure(&shapes::ATOMIC, vec![T::__ty()])
    }

    fn __flatten(&self, _: &mut Leaves) {
        only_in_kernels("Atomic")
    }
}

macro_rules! updates {
    ($bound:ident: $($(#[$doc:meta])* $name:ident = $lower:expr;)*) => {
        #[func]
        impl<T: $bound> Atomic<T> {$(
            $(#[$doc])*
            ///
            /// Gives the previous value.
            #[intrinsic(|lowering, arguments| update(lowering, arguments, $lower))]
            pub fn $name(&self, value: T, order: Ordering, scope: Scope) -> T {
                let _ = (value, order, scope);
                only_in_kernels("Atomic")
            }
        )*}
    };
}

updates! { AtomicElement:
    /// Replaces the value.
    swap = Update::Plain(AtomicOp::Swap);
    /// Adds to the value. Integers wrap.
    fetch_add = Update::ByKind([AtomicOp::Add, AtomicOp::Add, AtomicOp::FAdd]);
    /// Subtracts from the value. Integers wrap.
    fetch_sub = Update::Subtract;
    /// Keeps the lesser of the two. A NaN is skipped.
    fetch_min = Update::ByKind([AtomicOp::SMin, AtomicOp::UMin, AtomicOp::FMin]);
    /// Keeps the greater of the two. A NaN is skipped.
    fetch_max = Update::ByKind([AtomicOp::SMax, AtomicOp::UMax, AtomicOp::FMax]);
}

updates! { AtomicInt:
    /// Applies `&`.
    fetch_and = Update::Plain(AtomicOp::And);
    /// Applies `|`.
    fetch_or = Update::Plain(AtomicOp::Or);
    /// Applies `^`.
    fetch_xor = Update::Plain(AtomicOp::Xor);
}

#[func]
impl<T: AtomicElement> Atomic<T> {
    /// The number that a raw pointer points to, as an atomic.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// #[kernel]
    /// unsafe fn count(total: *mut u32) {
    ///     unsafe { Atomic::from_ptr(total) }.fetch_add(1, Ordering::Relaxed, Scope::Device);
    /// }
    ///
    /// let total = queue.device().allocate::<u32>(MemoryKind::Shared, 1)?;
    /// // SAFETY: the host uses the number only before the launch and after its end.
    /// unsafe {
    ///     total.write(0);
    ///     count::launch(&queue, Grid::items(5), total)?.wait()?;
    ///     assert_eq!(*total, 5);
    ///     queue.device().free(total)?;
    /// }
    /// # Ok::<(), isokern::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// The pointer is aligned, and valid for reads and writes for `'a`.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn from_ptr<'a>(pointer: *mut T) -> &'a Self {
        // SAFETY: an atomic has the layout of its number.
        unsafe { &*pointer.cast::<Self>() }
    }

    /// Reads the value. The order is not `Release` or `AcqRel`.
    #[intrinsic(|lowering, arguments| update(lowering, arguments, Update::Plain(AtomicOp::Load)))]
    pub fn load(&self, order: Ordering, scope: Scope) -> T {
        let _ = (order, scope);
        only_in_kernels("Atomic")
    }

    /// Writes the value. The order is not `Acquire` or `AcqRel`.
    #[intrinsic(|lowering, arguments| update(lowering, arguments, Update::Plain(AtomicOp::Store)))]
    pub fn store(&self, value: T, order: Ordering, scope: Scope) {
        let _ = (value, order, scope);
        only_in_kernels("Atomic")
    }

    /// Writes `new` if the value has the same bits as `current`, and gives the previous value and
    /// whether it did. A failure has the acquiring half of the order, and is never spurious.
    #[intrinsic(compare_exchange)]
    pub fn compare_exchange(&self, current: T, new: T, order: Ordering, scope: Scope) -> (T, bool) {
        let _ = (current, new, order, scope);
        only_in_kernels("Atomic")
    }
}

/// Orders this item's accesses to memory, as `std`'s `fence` does. The order is not `Relaxed`.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[kernel]
/// fn last_adds_up(shares: &mut [u32], done: &[Atomic<u32>]) {
///     let i = global_id().x;
///     shares[i] = 10 * i as u32;
///     fence(Ordering::Release, Scope::Device);
///     if done[0].fetch_add(1, Ordering::Relaxed, Scope::Device) == 2 {
///         fence(Ordering::Acquire, Scope::Device);
///         shares[3] = shares[0] + shares[1] + shares[2];
///     }
/// }
///
/// let (mut shares, mut done) = (queue.zeros(4)?, queue.zeros(1)?);
/// last_adds_up::launch(&queue, Grid::items(3), &mut shares, &mut done)?;
/// assert_eq!(queue.download(&shares)?, [0, 10, 20, 30]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[func]
#[intrinsic(lower_fence)]
#[track_caller]
pub fn fence(order: Ordering, scope: Scope) {
    let _ = (order, scope);
    only_in_kernels("fence")
}
