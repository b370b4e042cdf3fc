//! The few calls of NVIDIA's driver that we use, loaded at run time.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

use libloading::Library;

use crate::{Error, ErrorKind, Result};

const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

pub const MAX_THREADS_PER_BLOCK: c_int = 1;
/// Followed by `y` and `z`, as is the next.
pub const MAX_BLOCK_DIM_X: c_int = 2;
pub const MAX_GRID_DIM_X: c_int = 5;
pub const MAX_PITCH: c_int = 11;
pub const MULTIPROCESSOR_COUNT: c_int = 16;
pub const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
pub const COMPUTE_CAPABILITY_MINOR: c_int = 76;
pub const CONCURRENT_MANAGED_ACCESS: c_int = 89;
pub const MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: c_int = 97;
pub const FUNCTION_STATIC_SHARED_BYTES: c_int = 1;
pub const FUNCTION_MAX_DYNAMIC_SHARED_BYTES: c_int = 8;
pub const JIT_ERROR_LOG_BUFFER: c_int = 5;
pub const JIT_ERROR_LOG_BUFFER_SIZE_BYTES: c_int = 6;
pub const JIT_INPUT_PTX: c_int = 1;
pub const STREAM_NON_BLOCKING: c_uint = 1;
pub const EVENT_DISABLE_TIMING: c_uint = 2;
pub const HOST_ALLOC_PORTABLE: c_uint = 1;
pub const HOST_ALLOC_DEVICE_MAP: c_uint = 2;
pub const MANAGED_ATTACH_GLOBAL: c_uint = 1;
pub const POINTER_CONTEXT: c_int = 1;
pub const POINTER_MEMORY_TYPE: c_int = 2;
pub const POINTER_DEVICE_POINTER: c_int = 3;
pub const POINTER_IS_MANAGED: c_int = 8;
pub const POINTER_DEVICE_ORDINAL: c_int = 9;
pub const POINTER_RANGE_START: c_int = 11;
pub const POINTER_RANGE_SIZE: c_int = 12;
pub const MEMORY_TYPE_HOST: c_uint = 1;
const MEMORY_TYPE_UNIFIED: c_uint = 4;

/// A `CUresult`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub struct Status(c_int);

impl Status {
    pub const SUCCESS: Self = Self(0);
    pub const INVALID_VALUE: Self = Self(1);
    pub const OUT_OF_MEMORY: Self = Self(2);
    pub const NOT_READY: Self = Self(600);
    pub const PEER_ACCESS_ALREADY_ENABLED: Self = Self(704);

    /// Whether the context and all its memory are gone.
    pub fn loses_context(self) -> bool {
        match self.0 {
            // The driver is shutting down, or somebody has reset the device.
            4 | 709 => true,
            // Memory or a link has failed beyond correction.
            214 | 220 => true,
            // `cuda.h` says of each that the process must be restarted or the context destroyed.
            226 | 700 | 702 | 710 | 714..=719 | 721 | 810 | 911 => true,
            _ => false,
        }
    }
}

/// A context, stream, event, module or function. The driver lets any thread use one.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(usize);

impl Handle {
    /// The name by which each thread means a stream of its own.
    pub const PER_THREAD_STREAM: Self = Self(2);

    pub fn from_pointer(pointer: *mut c_void) -> Self {
        Self(pointer.expose_provenance())
    }

    pub fn to_pointer(self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.0)
    }
}

/// A `CUDA_MEMCPY3D`.
#[repr(C)]
pub struct PitchedCopy {
    pub from: PitchedSide,
    pub to: PitchedSide,
    pub extent: [usize; 3],
}

#[derive(Default)]
#[repr(C)]
pub struct PitchedSide {
    origin_and_level: [usize; 4],
    memory_type: c_uint,
    host: usize,
    address: u64,
    array_and_reserved: [usize; 2],
    row_pitch: usize,
    rows_per_layer: usize,
}

impl PitchedSide {
    /// The driver tells from the address what kind of memory it is.
    pub fn new(address: u64, row_pitch: usize, rows_per_layer: usize) -> Self {
        let memory_type = MEMORY_TYPE_UNIFIED;
        Self { memory_type, address, row_pitch, rows_per_layer, ..Self::default() }
    }
}

/// The first version of `CUDA_KERNEL_NODE_PARAMS`, which the calls without a suffix take.
#[repr(C)]
pub struct KernelNode {
    pub function: Handle,
    pub groups: [c_uint; 3],
    pub group_size: [c_uint; 3],
    pub shared_bytes: c_uint,
    pub parameters: *mut *mut c_void,
    pub extra: *mut *mut c_void,
}

macro_rules! api {
    ($($name:ident = $symbol:literal($($parameter:ty),*);)*) => {
        pub struct Api {
            $(pub $name: unsafe extern "system" fn($($parameter),*) -> Status,)*
        }

        impl Api {
            fn bind(library: &'static Library) -> Result<Self, libloading::Error> {
                // SAFETY: each type is the one that `cuda.h` gives the symbol.
                unsafe { Ok(Self { $($name: *library.get(concat!($symbol, "\0").as_bytes())?,)* }) }
            }
        }
    };
}

api! {
    init = "cuInit"(c_uint);
    driver_version = "cuDriverGetVersion"(&mut c_int);
    error_name = "cuGetErrorName"(Status, &mut *const c_char);
    error_text = "cuGetErrorString"(Status, &mut *const c_char);
    device_count = "cuDeviceGetCount"(&mut c_int);
    device = "cuDeviceGet"(&mut c_int, c_int);
    device_name = "cuDeviceGetName"(*mut u8, c_int, c_int);
    device_attribute = "cuDeviceGetAttribute"(&mut c_int, c_int, c_int);
    device_memory = "cuDeviceTotalMem_v2"(&mut usize, c_int);
    retain_primary_context = "cuDevicePrimaryCtxRetain"(&mut Handle, c_int);
    can_access_peer = "cuDeviceCanAccessPeer"(&mut c_int, c_int, c_int);
    enable_peer_access = "cuCtxEnablePeerAccess"(Handle, c_uint);
    current_context = "cuCtxGetCurrent"(&mut Handle);
    set_context = "cuCtxSetCurrent"(Handle);
    push_context = "cuCtxPushCurrent_v2"(Handle);
    pop_context = "cuCtxPopCurrent_v2"(&mut Handle);
    memory_info = "cuMemGetInfo_v2"(&mut usize, &mut usize);
    allocate = "cuMemAlloc_v2"(&mut u64, usize);
    free = "cuMemFree_v2"(u64);
    allocate_host = "cuMemHostAlloc"(&mut *mut c_void, usize, c_uint);
    allocate_managed = "cuMemAllocManaged"(&mut u64, usize, c_uint);
    free_host = "cuMemFreeHost"(*mut c_void);
    pointer_attributes = "cuPointerGetAttributes"(c_uint, *mut c_int, *mut *mut c_void, u64);
    copy = "cuMemcpyAsync"(u64, u64, usize, Handle);
    copy_pitched = "cuMemcpy3DAsync_v2"(&PitchedCopy, Handle);
    fill_bytes = "cuMemsetD8Async"(u64, u8, usize, Handle);
    fill_words = "cuMemsetD32Async"(u64, u32, usize, Handle);
    create_stream = "cuStreamCreateWithPriority"(&mut Handle, c_uint, c_int);
    destroy_stream = "cuStreamDestroy_v2"(Handle);
    stream_context = "cuStreamGetCtx"(Handle, &mut Handle);
    query_stream = "cuStreamQuery"(Handle);
    wait_for_stream = "cuStreamSynchronize"(Handle);
    follow_event = "cuStreamWaitEvent"(Handle, Handle, c_uint);
    create_event = "cuEventCreate"(&mut Handle, c_uint);
    record_event = "cuEventRecord"(Handle, Handle);
    query_event = "cuEventQuery"(Handle);
    wait_for_event = "cuEventSynchronize"(Handle);
    elapsed_time = "cuEventElapsedTime"(&mut f32, Handle, Handle);
    create_linker = "cuLinkCreate_v2"(c_uint, *mut c_int, *mut *mut c_void, &mut Handle);
    add_to_linker = "cuLinkAddData_v2"(
        Handle, c_int, *const c_char, usize, *const c_char, c_uint, *mut c_int, *mut *mut c_void
    );
    link = "cuLinkComplete"(Handle, &mut *const u8, &mut usize);
    destroy_linker = "cuLinkDestroy"(Handle);
    load_module = "cuModuleLoadDataEx"(&mut Handle, *const c_char, c_uint, *mut c_int, *mut *mut c_void);
    unload_module = "cuModuleUnload"(Handle);
    module_function = "cuModuleGetFunction"(&mut Handle, Handle, *const c_char);
    function_attribute = "cuFuncGetAttribute"(&mut c_int, c_int, Handle);
    set_function_attribute = "cuFuncSetAttribute"(Handle, c_int, c_int);
    create_graph = "cuGraphCreate"(&mut Handle, c_uint);
    add_kernel_node = "cuGraphAddKernelNode"(&mut Handle, Handle, *const Handle, usize, &KernelNode);
    instantiate_graph = "cuGraphInstantiate"(&mut Handle, Handle, *mut Handle, *mut c_char, usize);
    set_kernel_node = "cuGraphExecKernelNodeSetParams"(Handle, Handle, &KernelNode);
    launch_graph = "cuGraphLaunch"(Handle, Handle);
    destroy_executable = "cuGraphExecDestroy"(Handle);
    destroy_graph = "cuGraphDestroy"(Handle);
    launch = "cuLaunchKernel"(
        Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle,
        *mut *mut c_void, *mut *mut c_void
    );
}

impl Api {
    /// Loads and starts the driver, once. It is never unloaded, since it runs threads of its own.
    pub fn get() -> Result<&'static Api, String> {
        static API: OnceLock<Result<Api, String>> = OnceLock::new();
        API.get_or_init(Self::load).as_ref().map_err(String::clone)
    }

    fn load() -> Result<Api, String> {
        // SAFETY: the library of this name is NVIDIA's driver, which is made to be loaded so.
        let library = unsafe { Library::new(LIBRARY) }.map_err(|error| {
            format!("{error}; on a machine with an NVIDIA GPU, install NVIDIA's driver")
        })?;
        let api = Self::bind(Box::leak(Box::new(library)))
            .map_err(|error| format!("{error}; update NVIDIA's driver"))?;
        // SAFETY: there are no flags, so zero is the one valid argument.
        match unsafe { (api.init)(0) } {
            Status::SUCCESS => {
                load_assembler();
                Ok(api)
            }
            status => Err(format!(
                "NVIDIA's driver did not start: {}; see whether `nvidia-smi` lists a GPU",
                api.explain(status)
            )),
        }
    }

    /// `action` completes "CUDA could not ...".
    #[inline]
    pub fn check(&self, status: Status, action: &str) -> Result<()> {
        if status == Status::SUCCESS { Ok(()) } else { Err(self.error(status, action)) }
    }

    #[cold]
    pub fn error(&self, status: Status, action: &str) -> Error {
        let kind = match status {
            Status::OUT_OF_MEMORY => ErrorKind::OutOfMemory,
            _ => ErrorKind::Driver,
        };
        Error::new(kind, format!("CUDA could not {action}: {}", self.explain(status)))
    }

    pub fn explain(&self, status: Status) -> String {
        let [text, name] = [self.error_text, self.error_name].map(|lookup| {
            let mut text = std::ptr::null();
            // SAFETY: on success, the driver has pointed `text` to a static C string.
            unsafe {
                let found = lookup(status, &mut text) == Status::SUCCESS && !text.is_null();
                found.then(|| CStr::from_ptr(text).to_string_lossy())
            }
        });
        match text.zip(name) {
            Some((text, name)) => format!("{text} ({name})"),
            None => format!("error {}", status.0),
        }
    }
}

/// The driver would load this in the middle of the first compilation. Its destructors would then be
/// the first to run at an exit, before our handler could wait for that compilation.
fn load_assembler() {
    if cfg!(unix) {
        // SAFETY: the library of this name is part of NVIDIA's driver. It is never unloaded, and if
        // it is missing the driver says so when a kernel needs it.
        std::mem::forget(unsafe { Library::new("libnvidia-ptxjitcompiler.so.1") });
    }
}

/// The text that the driver wrote into a zeroed buffer.
pub fn text_in(buffer: &[u8]) -> String {
    let text = buffer.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).trim().to_owned()
}
