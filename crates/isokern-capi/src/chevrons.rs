//! The calls that clang makes of `kernel<<<...>>>(...)`. It fixes their names and signatures.
//!
//! The caller pushes the configuration, and the kernel's stub pops it and launches.

use std::cell::Cell;
use std::ffi::c_int;

use crate::handles::Handle;
use crate::kernels::Dim3;
use crate::launch::{Configuration, launch};
use crate::status::{Out, Status, call};
use crate::streams::PER_THREAD;

/// How deep launches may nest in the arguments of launches.
const MOST_PENDING: usize = 16;

thread_local! {
    /// It has no destructor, so that a static object's may still launch.
    static PENDING: [Cell<Option<Configuration>>; MOST_PENDING] = const { [const { Cell::new(None) }; MOST_PENDING] };
    /// How many have been pushed and not popped. An exception may leave some behind for good.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

#[unsafe(no_mangle)]
extern "C" fn __hipPushCallConfiguration(
    grid: Dim3,
    block: Dim3,
    shared_bytes: usize,
    stream: Handle,
) -> c_int {
    let place = DEPTH.replace(DEPTH.get() + 1) % MOST_PENDING;
    PENDING.with(|pending| pending[place].set(Some(([grid, block], shared_bytes, stream))));
    0
}

#[unsafe(no_mangle)]
extern "C" fn __hipPopCallConfiguration(
    grid: Out<Dim3>,
    block: Out<Dim3>,
    shared_bytes: Out<usize>,
    stream: Out<Handle>,
) -> c_int {
    DEPTH.set(DEPTH.get().saturating_sub(1));
    let pushed = PENDING.with(|pending| pending[DEPTH.get() % MOST_PENDING].take());
    // Clang launches whatever this gives, and an empty grid is refused.
    let (sizes, bytes, handle) = pushed.unwrap_or(([Dim3([0; 3]); 2], 0, 0));
    let written = grid.set(|| Ok(sizes[0])).and(block.set(|| Ok(sizes[1])));
    let written = written.and(shared_bytes.set(|| Ok(bytes))).and(stream.set(|| Ok(handle)));
    call(|| written.and(pushed.map(drop).ok_or(Status::MISSING_CONFIGURATION)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipLaunchKernel(
    kernel: usize,
    grid: Dim3,
    block: Dim3,
    given: *const *const u8,
    shared_bytes: usize,
    stream: Handle,
) -> c_int {
    // SAFETY: the caller passes the kernel's arguments.
    call(|| unsafe { launch(kernel, ([grid, block], shared_bytes, stream), given, None) })
}

/// For code whose default stream is each thread's own.
#[unsafe(no_mangle)]
unsafe extern "C" fn hipLaunchKernel_spt(
    kernel: usize,
    grid: Dim3,
    block: Dim3,
    given: *const *const u8,
    shared_bytes: usize,
    stream: Handle,
) -> c_int {
    let stream = if stream == 0 { PER_THREAD } else { stream };
    // SAFETY: the caller's promise is passed on.
    unsafe { hipLaunchKernel(kernel, grid, block, given, shared_bytes, stream) }
}
