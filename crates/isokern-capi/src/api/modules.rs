//! Loading a module, and finding what it holds.

use std::ffi::{OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;

use super::handles::{Kind, Object, create, destroy, get};
use super::host;
use super::parameters::Parameters;
use super::queues::Queue;
use super::status::{Status, call, invalid};

/// Kernels, graphs, layouts and globals from one file. It belongs to no device.
pub struct Module(pub(super) isokern_module::Module);

/// A kernel of a module, which it may outlive.
pub struct Kernel {
    pub(super) inner: isokern_module::Kernel,
    pub(super) parameters: Parameters,
}

/// Launches, copies, fills and operations on fields that were recorded in a module, which it may outlive.
pub struct Graph {
    pub(super) inner: isokern_module::Graph,
    pub(super) parameters: Parameters,
}

impl Object for Module {
    const KIND: Kind = Kind::Module;
}

impl Object for Kernel {
    const KIND: Kind = Kind::Kernel;
}

impl Object for Graph {
    const KIND: Kind = Kind::Graph;
}

/// Reads a file. A module is code, and must be trusted as a shared library is.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_module_load(
    path: *const c_char,
    module: Option<&mut *mut Module>,
) -> Status {
    // SAFETY: the caller gives a string, and trusts the file.
    create(module, || unsafe {
        let path = OsStr::from_bytes(host::c_str(path, "path")?.to_bytes());
        Ok(Module(isokern_module::Module::load(path)?))
    })
}

/// Like `isokern_module_load`, for a file's bytes, which it does not keep.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_module_load_bytes(
    data: *const c_void,
    bytes: usize,
    module: Option<&mut *mut Module>,
) -> Status {
    // SAFETY: the caller gives this many bytes, and trusts them.
    create(module, || unsafe {
        Ok(Module(isokern_module::Module::from_bytes(host::array(data.cast(), bytes, "data")?)?))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_module_kernel(
    module: *const Module,
    name: *const c_char,
    kernel: Option<&mut *mut Kernel>,
) -> Status {
    create(kernel, || {
        // SAFETY: the caller's promise.
        let inner = get(module)?.0.kernel(unsafe { host::text(name, "name") }?)?;
        Ok(Kernel { parameters: Parameters::new(&inner.__signature().parameters), inner })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_module_graph(
    module: *const Module,
    name: *const c_char,
    graph: Option<&mut *mut Graph>,
) -> Status {
    create(graph, || {
        // SAFETY: the caller's promise.
        let inner = get(module)?.0.graph(unsafe { host::text(name, "name") }?)?;
        Ok(Graph { parameters: Parameters::new(inner.__parameters()), inner })
    })
}

/// Whether it has ready code, for any target, that this release made and so can run.
#[unsafe(no_mangle)]
extern "C" fn isokern_module_has_ready_code(
    module: *const Module,
    has_ready_code: Option<&mut bool>,
) -> Status {
    call(|| {
        *host::out(has_ready_code)? = get(module)?.0.has_ready_code();
        Ok(())
    })
}

/// Waits for the work that writes the device's copy of a global, and copies all of it to the host.
/// The name is a Rust static's whole path, or its last part if no other has that.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_module_read_global(
    queue: *const Queue,
    module: *const Module,
    name: *const c_char,
    data: *mut c_void,
    bytes: usize,
) -> Status {
    call(|| {
        // SAFETY: the caller's promise.
        let (name, data) = unsafe { (host::text(name, "name")?, host::room(data.cast(), bytes)?) };
        let (queue, module) = (get(queue)?, get(module)?);
        let own = module.0.__global(queue.0.device(), name)?.1.bytes;
        if own != bytes as u64 {
            return Err(invalid(format!("`{name}` has {own} bytes, but was given {bytes}")));
        }
        data.copy_from_slice(&module.0.read_global(&queue.0, name)?);
        Ok(())
    })
}

/// Replaces all of the device's copy of a global, and has finished reading `data` when it returns.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_module_write_global(
    queue: *const Queue,
    module: *const Module,
    name: *const c_char,
    data: *const c_void,
    bytes: usize,
) -> Status {
    call(|| {
        // SAFETY: the caller's promise.
        let (name, data) =
            unsafe { (host::text(name, "name")?, host::array(data.cast::<u8>(), bytes, "data")?) };
        Ok(get(module)?.0.write_global(&get(queue)?.0, name, data)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokern_module_destroy(module: *mut Module) -> Status {
    destroy(module)
}

#[unsafe(no_mangle)]
extern "C" fn isokern_kernel_destroy(kernel: *mut Kernel) -> Status {
    destroy(kernel)
}

#[unsafe(no_mangle)]
extern "C" fn isokern_graph_destroy(graph: *mut Graph) -> Status {
    destroy(graph)
}
