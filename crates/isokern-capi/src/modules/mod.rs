//! Saved modules, as HIP's and CUDA's calls load them. Their kernels then run as the program's own do.

mod packing;

use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use isokern_hip::container::{Kernel, Program};
use isokern_hip::demangle;
use isokern_module::format::{self, Contents, SavedKernel, Variable};
use isokern_runtime::ErrorKind;
use isokern_runtime::library::ready;

use self::packing::Packing;
use crate::context::Context;
use crate::handles::{Handle, new_handle};
use crate::kernels::Dim3;
use crate::launch::launch;
use crate::lock;
use crate::programs::{self, Image};
use crate::status::{Out, Result, Status, call, valid};

/// Keeps a function's handle apart from the address of any kernel of the program's.
const NO_ADDRESS: Handle = 1 << (Handle::BITS - 2);

static BY_HANDLE: Mutex<BTreeMap<Handle, Module>> = Mutex::new(BTreeMap::new());
/// By the handle of the function.
static PACKINGS: Mutex<BTreeMap<Handle, Packing>> = Mutex::new(BTreeMap::new());

struct Module {
    context: &'static Context,
    image: Arc<Image>,
    /// By name and by symbol. One that takes a field has no handle.
    functions: BTreeMap<String, Option<Handle>>,
}

impl Module {
    /// # Safety
    ///
    /// The program trusts its code.
    unsafe fn new(context: &'static Context, mut contents: Contents) -> Self {
        let (mut kernels, mut handles, mut functions) = (Vec::new(), Vec::new(), BTreeMap::new());
        for SavedKernel { signature, text } in contents.kernels {
            let handle = Packing::of(&signature).map(|(packing, bindings)| {
                let (symbol, most_items) = (signature.symbol.clone(), signature.most_items);
                let handle = new_handle() | NO_ADDRESS;
                handles.push((handle, symbol.clone()));
                kernels.push(Kernel { symbol, module: text, bindings, most_items });
                lock(&PACKINGS).insert(handle, packing);
                handle
            });
            functions.entry(signature.name).or_insert(handle);
            functions.insert(signature.symbol, handle);
        }
        contents.images.retain(|_| contents.abi == ready::abi());
        // SAFETY: the caller trusts the file, which says that this build made them.
        let ready = unsafe { ready::offer(contents.images) };
        let image = Image::of_module(Program { kernels, variables: contents.variables }, ready);
        for (handle, symbol) in handles {
            programs::add_kernel(handle, image.clone(), symbol);
        }
        Self { context, image, functions }
    }
}

/// A graph keeps what it needs of the kernels that it has.
impl Drop for Module {
    fn drop(&mut self) {
        for &handle in self.functions.values().flatten() {
            lock(&PACKINGS).remove(&handle);
            programs::remove_kernel(handle);
        }
    }
}

pub fn unload_all(context: &Context) {
    lock(&BY_HANDLE).retain(|_, module| module.context.number != context.number);
}

/// Gives `work` a pointer to each argument, from either of the two ways to pass them.
///
/// # Safety
///
/// `extra` is null, or as for [`Packing::unpack`].
pub unsafe fn with_arguments<T>(
    function: Handle,
    given: *const *const u8,
    extra: *const usize,
    work: impl FnOnce(*const *const u8) -> Result<T>,
) -> Result<T> {
    if extra.is_null() {
        return work(given);
    }
    let packing = lock(&PACKINGS).get(&function).filter(|_| given.is_null()).cloned();
    // SAFETY: the caller's promise.
    work(unsafe { packing.ok_or(Status::INVALID_VALUE)?.unpack(extra) }?.as_ptr())
}

/// # Safety
///
/// It is null, or ends with a zero.
unsafe fn text<'a>(start: *const c_char) -> Result<&'a CStr> {
    // SAFETY: the caller's promise.
    valid(!start.is_null()).map(|()| unsafe { CStr::from_ptr(start) })
}

/// # Safety
///
/// The program trusts the module's code.
unsafe fn load(
    name: &str,
    read: impl FnOnce() -> isokern_runtime::Result<Contents>,
) -> Result<Handle> {
    let context = Context::working()?;
    let contents = read().map_err(|error| {
        let is_missing = error.kind() == ErrorKind::Io;
        let status = if is_missing { Status::FILE_NOT_FOUND } else { Status::INVALID_IMAGE };
        status.because(format!("cannot load {name}: {error}"))
    })?;
    // SAFETY: the caller's promise.
    let (module, handle) = (unsafe { Module::new(context, contents) }, new_handle());
    lock(&BY_HANDLE).insert(handle, module);
    Ok(handle)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokernRtModuleLoad(module: Out<Handle>, path: *const c_char) -> c_int {
    call(|| {
        // SAFETY: the program passes a string.
        let path = Path::new(OsStr::from_bytes(unsafe { text(path) }?.to_bytes()));
        let read = || Contents::from_bytes(&format::read_file(path)?);
        // SAFETY: the program asks for this code.
        module.set(|| unsafe { load(&format!("the module {path:?}"), read) })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokernRtModuleLoadData(module: Out<Handle>, start: *const u8) -> c_int {
    // SAFETY: no more is read than the bytes so far say that a module has there.
    let first = |count| unsafe { std::slice::from_raw_parts(start, count) };
    let read = || {
        // Anything else, such as a short text, is read only up to its first wrong byte.
        let wrong =
            (1..=format::MAGIC.len()).find(|&count| !format::MAGIC.starts_with(first(count)));
        let length = format::length(first(wrong.unwrap_or(format::HEADER_BYTES)))?;
        Contents::from_bytes(first(length))
    };
    call(|| {
        valid(!start.is_null())?;
        // SAFETY: the program asks for this code.
        module.set(|| unsafe { load("the module", read) })
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtModuleUnload(module: Handle) -> c_int {
    call(|| lock(&BY_HANDLE).remove(&module).ok_or(Status::INVALID_HANDLE)?.context.health())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokernRtModuleFunction(
    function: Out<Handle>,
    module: Handle,
    name: *const c_char,
) -> c_int {
    call(|| {
        // SAFETY: the program passes a string.
        let (name, all) = (unsafe { text(name) }?.to_string_lossy(), lock(&BY_HANDLE));
        let found = all.get(&module).ok_or(Status::INVALID_HANDLE)?.functions.get(&*name);
        let refuse = || {
            let why =
                format!("`{name}` takes a field, so only the calls of isokern.h can launch it");
            Status::NOT_SUPPORTED.because(why)
        };
        function.set(|| found.ok_or(Status::NOT_FOUND)?.ok_or_else(refuse))
    })
}

/// By its name, its mangled name, or an end of its path that no other has.
fn find_global(all: &[Variable], name: &str) -> Option<usize> {
    let (plain, ending) = (demangle(name), format!("::{name}"));
    let named = |name: &str| all.iter().position(|it| it.symbol == name);
    let mut alike = (0..all.len()).filter(|&index| all[index].symbol.ends_with(&ending));
    named(name).or(named(&plain)).or(alike.next().filter(|_| alike.next().is_none()))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokernRtModuleGlobal(
    pointer: Out<*mut u8>,
    bytes: Out<usize>,
    module: Handle,
    name: *const c_char,
) -> c_int {
    call(|| {
        // SAFETY: the program passes a string.
        let (name, context) = (unsafe { text(name) }?.to_string_lossy(), Context::working()?);
        let image = lock(&BY_HANDLE).get(&module).ok_or(Status::INVALID_HANDLE)?.image.clone();
        let variables = &image.program()?.variables;
        let index = find_global(variables, &name).ok_or(Status::NOT_FOUND)?;
        pointer.offer(image.variable(context, index)?);
        bytes.offer(variables[index].bytes as usize);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokernRtModuleLaunch(
    function: Handle,
    &sizes: &[Dim3; 2],
    shared_bytes: usize,
    stream: Handle,
    given: *const *const u8,
    extra: *const usize,
) -> c_int {
    call(|| {
        lock(&PACKINGS).get(&function).ok_or(Status::INVALID_HANDLE)?;
        // SAFETY: the program passes the kernel's arguments.
        let launched = unsafe {
            let run = |given| launch(function, (sizes, shared_bytes, stream), given, None);
            with_arguments(function, given, extra, run)
        };
        // These calls have no code of their own for a bad shape.
        launched.map_err(|status| match status {
            Status::INVALID_CONFIGURATION => Status::INVALID_VALUE,
            other => other,
        })
    })
}
