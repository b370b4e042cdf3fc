//! Functions of the program's that run on the host, in a stream's order.

use std::ffi::{c_int, c_void};

use isokern_runtime::Queue;

use crate::context::Context;
use crate::graphs::{Operation, capture};
use crate::handles::Handle;
use crate::status::{Result, Status, call};
use crate::streams::Stream;

type Callback = unsafe extern "C" fn(Handle, c_int, *mut c_void);

#[unsafe(no_mangle)]
unsafe extern "C" fn isokernRtStreamCall(
    handle: Handle,
    function: Option<Callback>,
    data: *mut c_void,
) -> c_int {
    call(|| {
        let (stream, function) = (Stream::find(handle)?, function.ok_or(Status::INVALID_VALUE)?);
        let (context, data) = (stream.context, data.expose_provenance());
        let run = move || {
            context.make_current();
            let status = context.streams.collect_errors(context).err().map_or(0, |status| status.0);
            // SAFETY: the program asked for this call.
            unsafe { function(handle, status, std::ptr::with_exposed_provenance_mut(data)) }
        };
        stream.give(|queue| queue.callback(run).map(drop))
    })
}

/// A function of the program's, and its argument.
#[derive(Clone, Copy)]
pub struct HostCall {
    pub function: HostFunction,
    pub data: usize,
}

pub type HostFunction = unsafe extern "C" fn(usize);

impl HostCall {
    pub fn queue(self, context: &'static Context, queue: &Queue) -> Result {
        let run = move || {
            context.make_current();
            // It cannot be told of an error, so it does not run after one.
            if context.streams.collect_errors(context).is_ok() {
                // SAFETY: the program asked for this call.
                unsafe { (self.function)(self.data) }
            }
        };
        queue.callback(run).map(drop).map_err(|error| context.refusal(error))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokernRtStreamHostFunction(
    stream: Handle,
    function: Option<HostFunction>,
    data: usize,
) -> c_int {
    call(|| {
        let stream = Stream::find(stream)?;
        let host = HostCall { function: function.ok_or(Status::INVALID_VALUE)?, data };
        if capture::record(&stream, || Ok(Operation::Host(host)))? {
            return Ok(());
        }
        stream.with_turn(|queue| host.queue(stream.context, queue))
    })
}
