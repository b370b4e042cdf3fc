//! Atomics and fences.

pub use std::sync::atomic::Ordering;

use isokern_ir::{
    self as ir, AtomicOp, Binary, Cast, Compare, FaultKind, Op, Order, Shown, Type, Unary,
};

use crate::lower::{Flow, Kind, Lowering, Place, Ty, Val, shapes};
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

/// A number in a buffer or in shared memory that many items may use at once.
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

#[derive(Clone, Copy)]
enum Update {
    Plain(AtomicOp),
    /// For signed, unsigned and floating-point values.
    ByKind([AtomicOp; 3]),
    Subtract,
}

/// The address, the type of the value, the operands, and the order and scope.
struct Access {
    pointer: ir::Value,
    ty: Shown,
    operands: Vec<ir::Value>,
    synchronisation: [ir::Value; 2],
}

fn access(lowering: &mut Lowering, arguments: &[Place]) -> Flow<Access> {
    let atomic = lowering.peel(arguments[0].clone())?;
    let values = arguments[1..].iter().map(|argument| Ok(lowering.read(argument)?.parts[0]));
    let values = values.collect::<Flow<Vec<_>>>()?;
    match (lowering.part(&atomic, 0)?, &values[..]) {
        (Place::Memory(Ty::Scalar(ty), pointer), &[ref operands @ .., order, scope]) => {
            Ok(Access { pointer, ty, operands: operands.into(), synchronisation: [order, scope] })
        }
        _ => lowering.error("an atomic must be in a buffer or in shared memory"),
    }
}

fn update(lowering: &mut Lowering, arguments: &[Place], update: Update) -> Flow<Val> {
    let mut access = access(lowering, arguments)?;
    let op = match (update, access.ty) {
        (Update::Plain(op), _)
        | (Update::ByKind([op, _, _]), Shown::Signed(_))
        | (Update::ByKind([_, _, op]), Shown::Float(_))
        | (Update::ByKind([_, op, _]), _) => op,
        (Update::Subtract, Shown::Float(_)) => {
            access.operands[0] = lowering.unary(Unary::FNeg, access.operands[0]);
            AtomicOp::FAdd
        }
        (Update::Subtract, ty) => {
            let zero = lowering.bits(ty.ty(), 0);
            access.operands[0] = lowering.binary(Binary::Sub, zero, access.operands[0]);
            AtomicOp::Add
        }
    };
    emit(lowering, op, &access)
}

fn compare_exchange(lowering: &mut Lowering, arguments: &[Place]) -> Flow<Val> {
    let mut access = access(lowering, arguments)?;
    let (ty, bits) = (access.ty, access.ty.ty().as_int());
    let is_float = ty.ty().is_float();
    if is_float {
        access
            .operands
            .iter_mut()
            .for_each(|value| *value = lowering.cast(Cast::Bits, *value, bits));
        access.ty = Shown::Unsigned(bits);
    }
    let mut old = emit(lowering, AtomicOp::CompareExchange, &access)?.parts[0];
    let exchanged = lowering.compare(Compare::Eq, old, access.operands[0]);
    if is_float {
        old = lowering.cast(Cast::Bits, old, ty.ty());
    }
    lowering.record(Kind::Tuple, vec![Val::new(Ty::Scalar(ty), &[old]), Val::bool(exchanged)])
}

fn emit(lowering: &mut Lowering, op: AtomicOp, access: &Access) -> Flow<Val> {
    let (name, forbidden, result): (_, &[_], _) = match op {
        AtomicOp::Load => ("load", &[Order::Release, Order::AcqRel], Ty::Scalar(access.ty)),
        AtomicOp::Store => ("store", &[Order::Acquire, Order::AcqRel], Ty::unit()),
        _ => ("update", &[], Ty::Scalar(access.ty)),
    };
    let operands = [&[access.pointer][..], &access.operands].concat();
    synchronised(lowering, access.synchronisation, name, forbidden, |lowering, order, scope| {
        let op = Op::Atomic(ir::Atomic::new(op, order, scope));
        let parts = lowering.builder().nest(op, &operands, Vec::new(), &result.registers());
        Val::new(result.clone(), &parts)
    })
}

fn lower_fence(lowering: &mut Lowering, arguments: &[Place]) -> Flow<Val> {
    let chosen = [lowering.read(&arguments[0])?.parts[0], lowering.read(&arguments[1])?.parts[0]];
    synchronised(lowering, chosen, "fence", &[Order::Relaxed], |lowering, order, scope| {
        lowering.builder().effect(Op::Fence(order, scope), &[]);
        Val::unit()
    })
}

/// The IR fixes an order and a scope in each instruction. If they are not constants here, as in a
/// function that takes them, this branches on them, and inlining usually leaves one branch.
fn synchronised(
    lowering: &mut Lowering,
    [order, scope]: [ir::Value; 2],
    name: &str,
    forbidden: &[Order],
    emit: impl Fn(&mut Lowering, Order, ir::Scope) -> Val,
) -> Flow<Val> {
    let mut orders = vec![
        (Ordering::Relaxed as u64, Order::Relaxed),
        (Ordering::Acquire as u64, Order::Acquire),
        (Ordering::Release as u64, Order::Release),
        (Ordering::AcqRel as u64, Order::AcqRel),
        (Ordering::SeqCst as u64, Order::SeqCst),
    ];
    let scopes = [
        (Scope::SubGroup as u64, ir::Scope::SubGroup),
        (Scope::Group as u64, ir::Scope::Group),
        (Scope::Device as u64, ir::Scope::Device),
        (Scope::System as u64, ir::Scope::System),
    ];
    for (number, wrong) in orders.extract_if(.., |(_, order)| forbidden.contains(order)) {
        let message = format!("a {name} cannot have the order `{wrong:?}`");
        if lowering.known(order) == Some(number) {
            return lowering.error(message);
        }
        let number = lowering.bits(Type::I32, number);
        let is_allowed = lowering.compare(Compare::Ne, order, number);
        lowering.check(is_allowed, FaultKind::Assertion, &message, &[]);
    }
    choose(lowering, order, &orders, &|lowering, order| {
        choose(lowering, scope, &scopes, &|lowering, scope| Ok(emit(lowering, order, scope)))
    })
}

/// Lowers the case whose number the value is, or else the last.
fn choose<T: Copy>(
    lowering: &mut Lowering,
    value: ir::Value,
    cases: &[(u64, T)],
    lower: &dyn Fn(&mut Lowering, T) -> Flow<Val>,
) -> Flow<Val> {
    let (number, case) = cases[0];
    let number = lowering.bits(Type::I32, number);
    let is_it = if cases.len() == 1 {
        lowering.constant(true)
    } else {
        lowering.compare(Compare::Eq, value, number)
    };
    let side = |lowering: &mut Lowering, is_it| match is_it {
        true => lower(lowering, case),
        false => choose(lowering, value, &cases[1..], lower),
    };
    match lowering.known(is_it) {
        Some(is_it) => side(lowering, is_it != 0),
        None => lowering.branch(is_it, side),
    }
}
