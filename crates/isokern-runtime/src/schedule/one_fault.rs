//! Making the launches of one library call tell of a fault once.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::buffer::Told;

thread_local! {
    static CURRENT: RefCell<Option<Arc<Told>>> = const { RefCell::new(None) };
}

/// While it lives, the faults of this thread's launches count as seen once any of them is.
///
/// A call may evaluate its operand in several passes and on several devices, and so meet one mistake many times.
#[must_use]
pub struct OneFault {
    is_outermost: bool,
    _stays_on_its_thread: PhantomData<*const ()>,
}

impl OneFault {
    pub fn begin() -> Self {
        let begin = |current: &RefCell<Option<_>>| {
            let mut current = current.borrow_mut();
            let is_outermost = current.is_none();
            current.get_or_insert_default();
            is_outermost
        };
        let is_outermost = CURRENT.try_with(begin).unwrap_or(false);
        Self { is_outermost, _stays_on_its_thread: PhantomData }
    }
}

impl Drop for OneFault {
    fn drop(&mut self) {
        if self.is_outermost {
            _ = CURRENT.try_with(RefCell::take);
        }
    }
}

/// A thread that is ending may have none left.
#[inline]
pub(super) fn current() -> Option<Arc<Told>> {
    CURRENT.try_with(|current| current.borrow().clone()).ok().flatten()
}
