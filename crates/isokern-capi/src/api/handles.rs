//! Handles look like pointers, but are serial numbers that are never used twice or followed.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock};

use super::host::out;
use super::status::{Failure, Result, Status, call};

/// What a handle stands for.
pub(super) trait Object: Any + Send + Sync {
    const KIND: Kind;
}

/// A handle's low bits, so that even a stale one can be named.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Device,
    Queue,
    Event,
    Buffer,
    Module,
    Kernel,
    Graph,
    Tree,
    Field,
}

const NOUNS: [&str; 9] =
    ["device", "queue", "event", "buffer", "module", "kernel", "graph", "tree", "field"];
const KINDS: usize = 16;
/// No address of the program's is this high, so neither a pointer nor a small number is a handle.
const FIRST: usize = 0b1010 << (usize::BITS - 4);

static NEXT: AtomicUsize = AtomicUsize::new(FIRST);
static LIVE: RwLock<BTreeMap<usize, Arc<dyn Any + Send + Sync>>> = RwLock::new(BTreeMap::new());

pub(super) fn issue<T: Object>(object: T) -> *mut T {
    let (number, object) = (NEXT.fetch_add(KINDS, Relaxed) + T::KIND as usize, Arc::new(object));
    LIVE.write().unwrap_or_else(PoisonError::into_inner).insert(number, object);
    std::ptr::without_provenance_mut(number)
}

/// The object outlasts the call, even if another thread destroys its handle meanwhile.
pub(super) fn get<T: Object>(handle: *const T) -> Result<Arc<T>> {
    let found = LIVE.read().unwrap_or_else(PoisonError::into_inner).get(&handle.addr()).cloned();
    found.and_then(|it| it.downcast().ok()).ok_or_else(|| refusal(handle.addr(), T::KIND))
}

pub(super) fn all<T: Object>() -> Vec<Arc<T>> {
    let live = LIVE.read().unwrap_or_else(PoisonError::into_inner);
    live.values().filter_map(|it| it.clone().downcast().ok()).collect()
}

/// A handle that a call was to give is null after a failure.
pub(super) fn cleared<T>(mut result: Option<&mut *mut T>) -> Option<&mut *mut T> {
    if let Some(place) = &mut result {
        **place = std::ptr::null_mut();
    }
    result
}

/// The body of a function that makes a handle.
pub(super) fn create<T: Object>(
    result: Option<&mut *mut T>,
    make: impl FnOnce() -> Result<T>,
) -> Status {
    let result = cleared(result);
    call(|| {
        let result = out(result)?;
        *result = issue(make()?);
        Ok(())
    })
}

/// Null is let through, as by `free`, so that cleaning up after a failure keeps its message.
pub(super) fn destroy<T: Object>(handle: *mut T) -> Status {
    if handle.is_null() {
        return Status::OK;
    }
    call(|| {
        // Held here so that it drops, which may wait for a device, with the table unlocked.
        let _object = get(handle)?;
        let removed = LIVE.write().unwrap_or_else(PoisonError::into_inner).remove(&handle.addr());
        removed.map(drop).ok_or_else(|| refusal(handle.addr(), T::KIND))
    })
}

#[cold]
fn refusal(number: usize, kind: Kind) -> Failure {
    let was_issued = (FIRST..NEXT.load(Relaxed)).contains(&number);
    let (wanted, given) = (NOUNS[kind as usize], NOUNS.get(number % KINDS).filter(|_| was_issued));
    Status::INVALID_HANDLE.because(match given {
        None if number == 0 => format!("the {wanted} is null"),
        None => format!("the {wanted} is {number:#x}, which is no handle"),
        Some(&given) if given == wanted => format!("the {wanted} has been destroyed"),
        Some(given) => format!("an isokern_{given} was given in place of an isokern_{wanted}"),
    })
}
