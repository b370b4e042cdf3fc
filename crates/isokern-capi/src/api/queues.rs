//! Queues.

use super::devices::Device;
use super::exit;
use super::handles::{Kind, Object, create, destroy, get};
use super::status::{Status, call, invalid};

/// Runs work on one device, in order. Work on overlapping memory is ordered across queues too.
pub struct Queue(pub(super) isokern_runtime::Queue);

impl Object for Queue {
    const KIND: Kind = Kind::Queue;
}

/// Bits for `isokern_queue_create`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct QueueFlags(u32);

impl QueueFlags {
    /// Its launches are timed, for `isokern_event_seconds`.
    pub const TIMED: Self = Self(1);
}

/// The flags may be 0.
#[unsafe(no_mangle)]
extern "C" fn isokern_queue_create(
    device: *const Device,
    flags: QueueFlags,
    queue: Option<&mut *mut Queue>,
) -> Status {
    create(queue, || {
        let device = &get(device)?.inner;
        let queue = match flags {
            QueueFlags(0) => device.queue(),
            QueueFlags::TIMED => device.timed_queue(),
            QueueFlags(bits) => return Err(invalid(format!("{bits:#x} are no flags of a queue"))),
        }?;
        exit::finish_checks_at_exit(device);
        Ok(Queue(queue))
    })
}

/// Waits for all its work. Gives its oldest fault that no call has given yet.
#[unsafe(no_mangle)]
extern "C" fn isokern_queue_wait(queue: *const Queue) -> Status {
    call(|| Ok(get(queue)?.0.wait()?))
}

/// Once no tree needs the queue, this waits for its work and prints the faults that no call gave.
#[unsafe(no_mangle)]
extern "C" fn isokern_queue_destroy(queue: *mut Queue) -> Status {
    destroy(queue)
}
