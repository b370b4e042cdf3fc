//! Kernels have one form for a processor's cores, and one for a GPU. Both give the same results.

use std::cell::Cell;

use isokern_runtime::{Backend, Capability, Queue};

thread_local!(static IS_SWAPPED: Cell<bool> = const { Cell::new(false) });

/// Whether a device's kernels should take the form that suits a processor's cores.
pub(crate) fn is_like_a_cpu(queue: &Queue) -> bool {
    let device = queue.device();
    // `check` takes a GPU's form, since that has more to check.
    let is_like = device.backend() == Backend::Cpu
        || device.backend() != Backend::Check && device.is_software();
    is_like != IS_SWAPPED.get()
}

/// Whether a group should wait for those before it, to spare a pass.
pub(crate) fn looks_back(queue: &Queue) -> bool {
    let abilities = [Capability::Progress, Capability::AtomicI64];
    !is_like_a_cpu(queue) && abilities.iter().all(|&it| queue.device().supports(it))
}

/// Whether there is enough work to fill a GPU even if each item takes many elements.
pub(crate) fn fills_a_gpu(queue: &Queue, len: usize) -> bool {
    !is_like_a_cpu(queue) && len >= 1 << 21
}

/// What a kernel may take, with room for what a back end adds. Past 48 KiB, three groups still fit.
pub(crate) fn shared_bytes(queue: &Queue) -> usize {
    let limit = queue.device().limits().shared_bytes;
    limit.min((limit / 3).clamp(48 << 10, 64 << 10)) - (2 << 10)
}

/// For tests: during `work`, this thread gives each device the form that does not suit it.
pub fn with_swapped_forms<R>(work: impl FnOnce() -> R) -> R {
    IS_SWAPPED.set(true);
    let result = work();
    IS_SWAPPED.set(false);
    result
}
