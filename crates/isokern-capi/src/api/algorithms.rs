//! Sorts, scans and sums of buffers.

use std::ffi::c_void;

use isokern_array::{Ascending, Descending, Function, Sum};
use isokern_lang::Element;

use super::buffers::Buffer;
use super::handles::get;
use super::host;
use super::queues::Queue;
use super::status::{Result, Status, call, invalid};
use super::types::Type;

/// Floats go by IEEE 754's total order: -0 is below +0, and NaNs are at the ends.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Order(u32);

impl Order {
    pub const ASCENDING: Self = Self(0);
    pub const DESCENDING: Self = Self(1);
}

/// Whether a running sum includes the number in its own place.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct ScanKind(u32);

impl ScanKind {
    pub const INCLUSIVE: Self = Self(0);
    pub const EXCLUSIVE: Self = Self(1);
}

/// Evaluates an expression with `$number` as the Rust type for a tag. Each one adds to the library's
/// size and build time.
macro_rules! with_number {
    ($ty:expr, |$number:ident| $body:expr) => {
        with_number!(@ $ty, $number, $body, I32 i32, U32 u32, I64 i64, U64 u64, F32 f32, F64 f64)
    };
    (@ $ty:expr, $number:ident, $body:expr, $($tag:ident $rust:ty),*) => {
        match $ty {
            $(Type::$tag => {
                type $number = $rust;
                $body
            })*
            other => Err(Status::UNSUPPORTED.because(format!(
                "it takes integers and floats of 32 and 64 bits, not `{}`",
                other.name()
            ))),
        }
    };
}

fn sort<K: Element, F: Function<(K, K), Output = bool>>(
    Queue(queue): &Queue,
    keys: &Buffer,
    values: Option<&Buffer>,
    order: F,
) -> Result {
    let mut memory = keys.memory_of::<K>()?;
    let (count, keys) = (memory.len(), memory.as_slice_mut::<K>());
    let Some(values) = values else { return Ok(isokern_array::sort(queue, keys, order)?) };
    // Values are only moved, so two types serve for all.
    Ok(match values.memory.len() {
        bytes if bytes == 4 * count => {
            let mut values = values.memory_of::<u32>()?;
            isokern_array::sort_by_key(queue, keys, values.as_slice_mut::<u32>(), order)
        }
        bytes if bytes == 8 * count => {
            let mut values = values.memory_of::<u64>()?;
            isokern_array::sort_by_key(queue, keys, values.as_slice_mut::<u64>(), order)
        }
        bytes => {
            return Err(invalid(format!(
                "the values must have 4 or 8 bytes for each of the {count} keys, but have {bytes} in all"
            )));
        }
    }?)
}

fn sort_in_order(queue: &Queue, keys: &Buffer, values: Option<&Buffer>, order: Order) -> Result {
    with_number!(keys.ty, |Key| match order {
        Order::ASCENDING => sort::<Key, _>(queue, keys, values, Ascending),
        Order::DESCENDING => sort::<Key, _>(queue, keys, values, Descending),
        Order(other) => Err(invalid(format!("{other} is no isokern_order"))),
    })
}

/// Queues a stable sort, in place. No other thread may queue a write to its buffers during the call.
/// This and the next three take integers and floats of 32 and 64 bits.
#[unsafe(no_mangle)]
extern "C" fn isokern_sort(queue: *const Queue, keys: *const Buffer, order: Order) -> Status {
    call(|| sort_in_order(&*get(queue)?, &*get(keys)?, None, order))
}

/// Like `isokern_sort`, and moves each value with its key. Values have any type, and 4 or 8 bytes each.
#[unsafe(no_mangle)]
extern "C" fn isokern_sort_pairs(
    queue: *const Queue,
    keys: *const Buffer,
    values: *const Buffer,
    order: Order,
) -> Status {
    call(|| {
        let (queue, keys, values) = (get(queue)?, get(keys)?, get(values)?);
        if keys.memory.overlaps(&values.memory) {
            return Err(invalid("the keys and the values overlap"));
        }
        sort_in_order(&queue, &keys, Some(&values), order)
    })
}

/// Queues the running sums of a buffer, into itself or another of its type and size.
#[unsafe(no_mangle)]
extern "C" fn isokern_scan(
    queue: *const Queue,
    from: *const Buffer,
    to: *const Buffer,
    kind: ScanKind,
) -> Status {
    call(|| {
        let (queue, from, to) = (&get(queue)?.0, get(from)?, get(to)?);
        from.ty.check_like(to.ty)?;
        with_number!(from.ty, |Number| {
            let (from, mut to) = (from.memory_of::<Number>()?, to.memory_of::<Number>()?);
            let (from, to) = (from.as_slice::<Number>(), to.as_slice_mut::<Number>());
            Ok(match kind {
                ScanKind::INCLUSIVE => isokern_array::inclusive_scan(queue, from, to, Sum),
                ScanKind::EXCLUSIVE => {
                    isokern_array::exclusive_scan(queue, from, to, Number::default(), Sum)
                }
                ScanKind(other) => return Err(invalid(format!("{other} is no isokern_scan_kind"))),
            }?)
        })
    })
}

/// Waits, and gives the sum in the buffer's own type. Integers wrap, and floats have the same bits on
/// every device.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_sum(
    queue: *const Queue,
    buffer: *const Buffer,
    sum: *mut c_void,
    bytes: usize,
) -> Status {
    call(|| {
        let (queue, buffer) = (&get(queue)?.0, get(buffer)?);
        // SAFETY: the caller's promise.
        let sum = unsafe { host::room(sum.cast(), bytes) }?;
        with_number!(buffer.ty, |Number| {
            let (size, memory) = (size_of::<Number>(), buffer.memory_of::<Number>()?);
            if bytes != size {
                return Err(invalid(format!("the sum has {size} bytes, but was given {bytes}")));
            }
            let total = isokern_array::reduce(queue, memory.as_slice(), Number::default(), Sum)?;
            sum.copy_from_slice(&total.to_ne_bytes());
            Ok(())
        })
    })
}
