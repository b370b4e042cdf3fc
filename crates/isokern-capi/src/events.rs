//! Events.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_uint};
use std::sync::Mutex;

use isokern_runtime::{Queue, cxx};

use crate::context::Context;
use crate::graphs::capture::{self, Mark};
use crate::handles::{Handle, new_handle};
use crate::lock;
use crate::status::{Out, Result, Status, call};
use crate::streams::Stream;

const DISABLE_TIMING: c_uint = 2;
const INTERPROCESS: c_uint = 4;

static BY_HANDLE: Mutex<BTreeMap<Handle, Event>> = Mutex::new(BTreeMap::new());

#[derive(Clone)]
struct Event {
    context: &'static Context,
    is_timed: bool,
    /// The last record. One that was never recorded counts as over.
    record: Option<isokern_runtime::Event>,
    /// In its place, if the stream was capturing.
    mark: Option<Mark>,
}

fn find(handle: Handle) -> Result<Event> {
    let event = lock(&BY_HANDLE).get(&handle).cloned().ok_or(Status::INVALID_HANDLE)?;
    event.context.health().map(|()| event)
}

/// One that stands for real work, and so can be waited for.
fn find_real(handle: Handle) -> Result<Event> {
    let event = find(handle)?;
    event.mark.as_ref().map_or(Ok(()), |mark| Err(mark.misused())).map(|()| event)
}

pub fn destroy_all(context: &Context) {
    lock(&BY_HANDLE).retain(|_, event| event.context.number != context.number);
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtEventCreate(event: Out<Handle>, flags: c_uint) -> c_int {
    call(|| {
        let (context, is_timed) = (Context::working()?, flags & DISABLE_TIMING == 0);
        if flags >= 2 * INTERPROCESS || flags & INTERPROCESS != 0 && is_timed {
            return Err(Status::INVALID_VALUE);
        }
        event.set(|| {
            let handle = new_handle();
            lock(&BY_HANDLE).insert(handle, Event { context, is_timed, record: None, mark: None });
            Ok(handle)
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtEventDestroy(event: Handle) -> c_int {
    call(|| lock(&BY_HANDLE).remove(&event).ok_or(Status::INVALID_HANDLE)?.context.health())
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtEventRecord(handle: Handle, stream: Handle) -> c_int {
    call(|| {
        let (event, stream) = (find(handle)?, Stream::find(stream)?);
        if event.context.number != stream.context.number {
            return Err(Status::INVALID_HANDLE);
        }
        let mark = capture::mark(&stream)?;
        let record =
            |queue: &Queue| if event.is_timed { cxx::timestamp(queue) } else { queue.event() };
        let record = mark.is_none().then(|| stream.give(record)).transpose()?;
        *lock(&BY_HANDLE).get_mut(&handle).ok_or(Status::INVALID_HANDLE)? =
            Event { record, mark, ..event };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtStreamWaitEvent(stream: Handle, event: Handle) -> c_int {
    call(|| {
        let (stream, event) = (Stream::find(stream)?, find(event)?);
        if capture::wait(&stream, event.mark.as_ref(), event.record.is_some())? {
            return Ok(());
        }
        // Even a wait for nothing takes its turn, and so on the legacy stream orders the others.
        stream.give(|queue| event.record.map_or(Ok(()), |record| queue.wait_for(&record)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtEventSynchronize(event: Handle) -> c_int {
    call(|| {
        let Event { context, record, .. } = find_real(event)?;
        record.map_or(Ok(()), |record| record.wait()).or_else(|error| context.failed(error))?;
        context.streams.collect_errors(context)
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtEventQuery(event: Handle) -> c_int {
    call(|| match find_real(event)? {
        Event { record: Some(record), .. } if !record.is_finished() => Err(Status::NOT_READY),
        Event { context, .. } => context.streams.collect_errors(context),
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtEventElapsed(milliseconds: Out<f32>, start: Handle, end: Handle) -> c_int {
    call(|| {
        milliseconds.set(|| {
            let record = |handle| {
                find_real(handle)
                    .and_then(|it| it.record.filter(|_| it.is_timed).ok_or(Status::INVALID_HANDLE))
            };
            let records = [record(start)?, record(end)?];
            if !records.iter().all(|record| record.is_finished()) {
                return Err(Status::NOT_READY);
            }
            let (start, end) = (records[0].timestamps()?.end, records[1].timestamps()?.end);
            Ok(1e3 * ((end - start).as_secs_f32() - (start - end).as_secs_f32()))
        })
    })
}
