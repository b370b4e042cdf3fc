//! Events.

use super::handles::{Kind, Object, create, destroy, get};
use super::host::out;
use super::queues::Queue;
use super::status::{Status, call};

/// Work that may still be running.
pub struct Event(pub(super) isokern_runtime::Event);

impl Object for Event {
    const KIND: Kind = Kind::Event;
}

/// An event that is over when all the work that the queue has been given is.
#[unsafe(no_mangle)]
extern "C" fn isokern_event_record(queue: *const Queue, event: Option<&mut *mut Event>) -> Status {
    create(event, || Ok(Event(get(queue)?.0.event()?)))
}

/// Holds a queue's later work back until an event of any device is over. It returns at once.
#[unsafe(no_mangle)]
extern "C" fn isokern_queue_wait_for(queue: *const Queue, event: *const Event) -> Status {
    call(|| Ok(get(queue)?.0.wait_for(&get(event)?.0)?))
}

/// Waits until it is over. A launch's event gives that launch's fault.
#[unsafe(no_mangle)]
extern "C" fn isokern_event_wait(event: *const Event) -> Status {
    call(|| Ok(get(event)?.0.wait()?))
}

/// Whether `isokern_event_wait` would return at once.
#[unsafe(no_mangle)]
extern "C" fn isokern_event_query(event: *const Event, is_over: Option<&mut bool>) -> Status {
    call(|| {
        *out(is_over)? = get(event)?.0.is_finished();
        Ok(())
    })
}

/// Waits for two launches of timed queues, and gives the time from the start of the first to the end
/// of the last. They may be the same. A graph's event is that of its last step.
#[unsafe(no_mangle)]
extern "C" fn isokern_event_seconds(
    first: *const Event,
    last: *const Event,
    seconds: Option<&mut f64>,
) -> Status {
    call(|| {
        let (first, last, seconds) = (get(first)?, get(last)?, out(seconds)?);
        let (start, end) = (first.0.timestamps()?.start, last.0.timestamps()?.end);
        *seconds =
            end.duration_since(start).as_secs_f64() - start.duration_since(end).as_secs_f64();
        Ok(())
    })
}

/// The work goes on.
#[unsafe(no_mangle)]
extern "C" fn isokern_event_destroy(event: *mut Event) -> Status {
    destroy(event)
}
