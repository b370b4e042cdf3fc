//! What a node does, and how the headers describe that.

use std::ffi::{c_int, c_uint};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use isokern_runtime::Queue;
use isokern_runtime::cxx::Pitched;

use crate::callbacks::{HostCall, HostFunction};
use crate::context::Context;
use crate::copies::{Extent, Fill, Transfer};
use crate::handles::Handle;
use crate::kernels::Dim3;
use crate::launch::Launch;
use crate::modules;
use crate::status::{Result, Status};

// As `cudaGraphNodeType` numbers them.
const KERNEL: c_int = 0;
const COPY: c_int = 1;
const FILL: c_int = 2;
const HOST: c_int = 3;
const CHILD: c_int = 4;
const EMPTY: c_int = 5;

#[derive(Clone)]
pub enum Operation {
    Kernel(Arc<Launch>),
    Copy(Transfer),
    Fill(Fill),
    Host(HostCall),
    /// A graph that its node owns.
    Child(Handle),
    Empty,
}

// SAFETY: its pointers are only addresses, for whose use on any thread the program answers.
unsafe impl Send for Operation {}

/// `isokernRtOperation`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Description {
    kind: c_int,
    direction: c_int,
    kernel: usize,
    sizes: [Dim3; 2],
    shared_bytes: usize,
    arguments: *const *const u8,
    extra: *const usize,
    to: Pitched,
    from: Pitched,
    extent: Extent,
    value: c_uint,
    element_bytes: c_uint,
    function: Option<HostFunction>,
    data: usize,
    child: Handle,
}

/// A kernel's arguments, where the program can read them.
pub struct Shown {
    launch: Arc<Launch>,
    addresses: Vec<usize>,
    _values: Vec<Vec<Aligned>>,
}

#[repr(C, align(64))]
struct Aligned([u8; 64]);

impl Shown {
    fn of(launch: &Arc<Launch>) -> Self {
        let align = |part: &[u8]| Aligned(std::array::from_fn(|at| *part.get(at).unwrap_or(&0)));
        let copy = |bytes: Vec<u8>| bytes.chunks(size_of::<Aligned>()).map(align).collect();
        let mut values: Vec<Vec<_>> = launch.arguments().into_iter().map(copy).collect();
        let addresses = values.iter_mut().map(|it| it.as_mut_ptr().expose_provenance()).collect();
        Self { launch: launch.clone(), addresses, _values: values }
    }
}

impl Operation {
    /// A child is still the program's own graph.
    ///
    /// # Safety
    ///
    /// A kernel's arguments are as for [`modules::with_arguments`].
    pub unsafe fn read(description: Option<&Description>) -> Result<Self> {
        let it = *description.ok_or(Status::INVALID_VALUE)?;
        let Description { to, from, extent, direction, value, element_bytes, data, .. } = it;
        match it.kind {
            // SAFETY: the caller's promise.
            KERNEL => unsafe {
                let make = |given| Launch::new(it.kernel, it.sizes, it.shared_bytes, given, None);
                let launch = modules::with_arguments(it.kernel, it.arguments, it.extra, make);
                launch.map(|launch| Self::Kernel(launch.into()))
            },
            COPY => Transfer { to, from, extent, direction }.into_operation(),
            FILL => Fill { to, extent, value, element_bytes }.into_operation(),
            HOST => {
                let function = it.function.ok_or(Status::INVALID_VALUE)?;
                Ok(Self::Host(HostCall { function, data }))
            }
            CHILD => Ok(Self::Child(it.child)),
            EMPTY => Ok(Self::Empty),
            _ => Err(Status::INVALID_VALUE),
        }
    }

    pub fn kind(&self) -> c_int {
        match self {
            Self::Kernel(_) => KERNEL,
            Self::Copy(_) => COPY,
            Self::Fill(_) => FILL,
            Self::Host(_) => HOST,
            Self::Child(_) => CHILD,
            Self::Empty => EMPTY,
        }
    }

    /// `shown` keeps what the result points to.
    pub fn describe(&self, shown: &mut Option<Shown>) -> Description {
        let nowhere = Pitched { start: null_mut(), pitch: [0; 2] };
        let blank = Description {
            kind: self.kind(),
            direction: 0,
            kernel: 0,
            sizes: [Dim3([0; 3]); 2],
            shared_bytes: 0,
            arguments: null(),
            extra: null(),
            to: nowhere,
            from: nowhere,
            extent: [0; 3],
            value: 0,
            element_bytes: 0,
            function: None,
            data: 0,
            child: 0,
        };
        match *self {
            Self::Kernel(ref launch) => {
                shown.take_if(|shown| !Arc::ptr_eq(&shown.launch, launch));
                let shown = shown.get_or_insert_with(|| Shown::of(launch));
                let Launch { kernel, sizes, shared_bytes, .. } = **launch;
                let arguments = shown.addresses.as_mut_ptr().cast_const().cast();
                Description { kernel, sizes, shared_bytes, arguments, ..blank }
            }
            Self::Copy(Transfer { to, from, extent, direction }) => {
                Description { to, from, extent, direction, ..blank }
            }
            Self::Fill(Fill { to, extent, value, element_bytes }) => {
                Description { to, extent, value, element_bytes, ..blank }
            }
            Self::Host(HostCall { function, data }) => {
                Description { function: Some(function), data, ..blank }
            }
            Self::Child(child) => Description { child, ..blank },
            Self::Empty => blank,
        }
    }

    pub fn check_device(&self, context: &Context) -> Result {
        match self {
            Self::Kernel(launch) if launch.context.number != context.number => {
                Err(Status::NOT_SUPPORTED
                    .because("all of a graph's kernels must be for one device"))
            }
            _ => Ok(()),
        }
    }

    /// A child's nodes are steps of their own.
    pub fn queue(&self, context: &'static Context, queue: &Queue) -> Result {
        match self {
            Self::Kernel(launch) => launch.queue(queue),
            Self::Copy(transfer) => transfer.replay(context, queue),
            Self::Fill(fill) => fill.queue(queue).map_err(|error| context.refusal(error)),
            Self::Host(host) => host.queue(context, queue),
            Self::Child(_) | Self::Empty => Ok(()),
        }
    }
}
