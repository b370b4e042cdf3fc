//! Threads with room for recursion.
//!
//! Passes recurse as deep as regions nest, and the caller's stack may be of any size.

use std::cell::Cell;
use std::thread::{self, Builder};

use crate::sync::catch_panic;
use crate::{Error, ErrorKind, Result};

const STACK_BYTES: usize = 64 << 20;

thread_local!(static IS_DEEP: Cell<bool> = const { Cell::new(false) });

fn builder() -> Builder {
    Builder::new().name("isokern-compile".into()).stack_size(STACK_BYTES)
}

pub(crate) fn on_a_deep_stack<T: Send>(work: &(impl Fn() -> T + Sync)) -> T {
    // Passes compute with floats too, and a new thread inherits the mode.
    let _floats = crate::host::StandardFloats::enter();
    if IS_DEEP.get() {
        return work();
    }
    let deep = || {
        IS_DEEP.set(true);
        work()
    };
    thread::scope(|scope| match builder().spawn_scoped(scope, deep) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(_) => work(),
    })
}

/// Runs passes on a deep stack, and turns a panic into an error.
pub fn run_passes<T: Send>(passes: impl Fn() -> Result<T> + Sync) -> Result<T> {
    catch_panic(|| on_a_deep_stack(&passes)).map_err(|panic| {
        Error::new(ErrorKind::Compile, format!("a bug in isokern stopped it: {panic}"))
    })?
}

pub(super) fn spawn_deep(work: fn()) -> std::io::Result<()> {
    let deep = move || {
        IS_DEEP.set(true);
        work();
    };
    builder().spawn(deep).map(drop)
}
