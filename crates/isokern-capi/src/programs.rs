//! The device code that a program registers as it starts, and each device's copy of its variables.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use isokern_hip::container::{Container, HEADER_BYTES, Program};
use isokern_hip::demangle;
use isokern_runtime::library::ready;
use isokern_runtime::{MemoryKind, cxx};

use crate::context::Context;
use crate::lock;
use crate::status::{Out, Result, Status, call};

/// One container's, or one loaded module's.
pub struct Image {
    bytes: &'static [u8],
    program: OnceLock<Result<Program>>,
    /// The address of each variable, by the number of the context. The managed ones are the first's.
    variables: Mutex<BTreeMap<(usize, usize), usize>>,
    _ready: Option<Arc<[ready::Image]>>,
}

/// What the host's code knows a kernel or a variable by, with its name in the device's.
type Names = Mutex<BTreeMap<usize, (Arc<Image>, String)>>;

/// What clang's code holds for a container. It is never dropped.
type Registered = &'static Arc<Image>;

static KERNELS: Names = Mutex::new(BTreeMap::new());
static VARIABLES: Names = Mutex::new(BTreeMap::new());
static IMAGES: Mutex<Vec<Weak<Image>>> = Mutex::new(Vec::new());

/// What the relocatable code of the program or the library that is starting was linked into.
static LINKED: Mutex<Option<Registered>> = Mutex::new(None);

impl Image {
    /// # Safety
    ///
    /// A container starts there, and stays for as long as the program can name what is in it.
    unsafe fn new(start: *const u8) -> Registered {
        // SAFETY: the caller's promise. One that is refused is refused again when it is used.
        let bytes = unsafe {
            let length = Container::length(std::slice::from_raw_parts(start, HEADER_BYTES));
            std::slice::from_raw_parts(start, length.unwrap_or(HEADER_BYTES))
        };
        let (program, variables) = Default::default();
        Box::leak(Box::new(Self { bytes, program, variables, _ready: None }.listed()))
    }

    pub fn of_module(program: Program, ready: Arc<[ready::Image]>) -> Arc<Self> {
        let (program, variables) = (Ok(program).into(), Mutex::default());
        Self { bytes: &[], program, variables, _ready: Some(ready) }.listed()
    }

    fn listed(self) -> Arc<Self> {
        let (image, mut all) = (Arc::new(self), lock(&IMAGES));
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&image));
        image
    }

    pub fn program(&self) -> Result<&Program> {
        let read = || match Container::from_bytes(self.bytes) {
            Ok(Container::Program(program)) => Ok(program),
            Ok(Container::Relocatable(_)) => {
                Err("its relocatable device code was not linked; link it with `isokern cc`".into())
            }
            Err(why) => Err(why),
        };
        let refuse =
            |why| Status::INVALID_IMAGE.because(format!("this program cannot use a device: {why}"));
        self.program.get_or_init(|| read().map_err(refuse)).as_ref().map_err(|&status| status)
    }

    /// A variable's address, after it and all that it points to have been made.
    pub fn variable(&self, context: &'static Context, index: usize) -> Result<*mut u8> {
        self.make(&mut lock(&self.variables), context, index)
    }

    fn make(
        &self,
        made: &mut BTreeMap<(usize, usize), usize>,
        context: &'static Context,
        index: usize,
    ) -> Result<*mut u8> {
        let variable = &self.program()?.variables[index];
        let (owner, kind) = match variable.is_managed {
            true => (Context::numbered(0)?, MemoryKind::Shared),
            false => (context, MemoryKind::Device),
        };
        if let Some(&address) = made.get(&(owner.number, index)) {
            return Ok(std::ptr::with_exposed_provenance_mut(address));
        }
        let bytes = (variable.bytes as usize).max(1);
        let pointer = cxx::allocate(&owner.device, kind, bytes)?;
        made.insert((owner.number, index), pointer.expose_provenance());
        let mut initial = variable.initial.clone();
        let mut fill = || {
            for it in &variable.pointers {
                let target =
                    cxx::kernels_address(self.make(made, context, it.variable as usize)?);
                let address = target.unwrap_or(0).wrapping_add(it.offset);
                initial[it.at as usize..][..8].copy_from_slice(&address.to_le_bytes());
            }
            // On one of the program's streams, all the others would wait for what is ahead there.
            let queue = owner.device.queue()?;
            // SAFETY: the allocation has these bytes, and nothing else knows of it yet.
            unsafe {
                queue.fill_raw(pointer, 0, bytes)?;
                queue.copy_raw(initial.as_ptr(), pointer, initial.len())?;
            }
            Ok(queue.wait()?)
        };
        fill().map(|()| pointer).inspect_err(|_| _ = made.remove(&(owner.number, index)))
    }

    fn index_of(&self, name: &str) -> Result<usize> {
        self.program()?
            .variables
            .iter()
            .position(|it| it.symbol == name)
            .ok_or(Status::INVALID_SYMBOL)
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        for (&(owner, _), &address) in &*lock(&self.variables) {
            let pointer = std::ptr::without_provenance_mut::<u8>(address);
            // SAFETY: no kernel of it can be launched again, and work keeps what it was given.
            _ = Context::numbered(owner as c_int).map(|it| unsafe { it.device.free(pointer) });
        }
    }
}

/// A reset keeps the managed ones, whose addresses the host's code holds.
pub fn free_variables(context: &Context, managed_too: bool) {
    let images = Vec::from_iter(lock(&IMAGES).iter().filter_map(Weak::upgrade));
    for image in images {
        lock(&image.variables).retain(|&(owner, index), &mut address| {
            let is_managed = image.program().is_ok_and(|it| it.variables[index].is_managed);
            let is_kept = owner != context.number || is_managed && !managed_too;
            if !is_kept {
                // SAFETY: the device is idle, and the variable will be made again if it is used.
                _ = unsafe { context.device.free(std::ptr::without_provenance_mut::<u8>(address)) };
            }
            is_kept
        });
    }
}

/// Lets the host's code know a module's kernel by this number.
pub fn add_kernel(address: usize, image: Arc<Image>, symbol: String) {
    lock(&KERNELS).insert(address, (image, symbol));
}

pub fn remove_kernel(address: usize) {
    lock(&KERNELS).remove(&address);
    crate::kernels::forget(address);
}

pub fn kernel_at(address: usize) -> Result<(Arc<Image>, String)> {
    let kernels = lock(&KERNELS);
    let (image, name) = kernels.get(&address).cloned().ok_or(Status::INVALID_FUNCTION)?;
    // Lambdas are known by number, so one that the device lacks gives the others wrong names.
    let has_lambda = |name: &str| demangle(name).contains("{lambda");
    let program = image.program()?;
    let is_missing = |(other, name): &(Arc<Image>, String)| {
        Arc::ptr_eq(other, &image)
            && program.kernels.iter().all(|it| it.symbol != *name)
            && has_lambda(name)
    };
    if has_lambda(&name) && kernels.values().any(is_missing) {
        return Err(Status::INVALID_FUNCTION.because(format!(
            "cannot launch `{}`: the host's code has a lambda that the device's lacks; declare none \
             under `#ifndef __CUDA_ARCH__`",
            demangle(&name)
        )));
    }
    Ok((image, name))
}

/// # Safety
///
/// The name ends with a zero.
unsafe fn register(names: &Names, address: usize, image: Registered, name: *const c_char) {
    // SAFETY: the caller's promise.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned();
    lock(names).insert(address, (image.clone(), name));
}

/// What clang puts around a container.
#[repr(C)]
struct Wrapper {
    _magic_and_version: [u32; 2],
    container: *const u8,
}

/// `isokern cc` adds a call of this, which runs before the constructors that clang writes.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokernRtRegisterLinked(container: *const u8) {
    // SAFETY: the container is part of the caller's binary.
    *lock(&LINKED) = Some(unsafe { Image::new(container) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __hipRegisterFatBinary(wrapper: &Wrapper) -> Registered {
    // SAFETY: the container is part of the caller's binary.
    let image = unsafe { Image::new(wrapper.container) };
    lock(&LINKED).filter(|_| Container::is_relocatable(image.bytes)).unwrap_or(image)
}

/// It comes before the destructors of static objects, which may still use the code. So that stays.
#[unsafe(no_mangle)]
extern "C" fn __hipUnregisterFatBinary(_: Registered) {}

#[unsafe(no_mangle)]
unsafe extern "C" fn __hipRegisterFunction(
    image: Registered,
    kernel: usize,
    name: *const c_char,
) -> c_int {
    crate::kernels::forget(kernel);
    // SAFETY: clang passes a string.
    unsafe { register(&KERNELS, kernel, image, name) };
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __hipRegisterVar(image: Registered, shadow: usize, name: *const c_char) {
    // SAFETY: clang passes a string.
    unsafe { register(&VARIABLES, shadow, image, name) };
}

/// The host's code reads `pointer` at each use, so the variable is made now.
#[unsafe(no_mangle)]
unsafe extern "C" fn __hipRegisterManagedVar(
    image: Registered,
    pointer: &mut *mut u8,
    own: *mut u8,
    name: *const c_char,
) {
    // With no device, the host's own copy serves until the first call fails.
    *pointer = own;
    call(|| {
        // SAFETY: clang passes a string.
        let index = image.index_of(&unsafe { CStr::from_ptr(name) }.to_string_lossy())?;
        *pointer = image.variable(Context::numbered(0)?, index)?;
        Ok(())
    });
    // SAFETY: as above.
    unsafe { register(&VARIABLES, pointer.addr(), image, name) };
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtFindSymbol(
    symbol: *const c_void,
    pointer: Out<*mut u8>,
    bytes: Out<usize>,
) -> c_int {
    call(|| {
        let context = Context::working()?;
        let (image, name) =
            lock(&VARIABLES).get(&symbol.addr()).cloned().ok_or(Status::INVALID_SYMBOL)?;
        let index = image.index_of(&name)?;
        pointer.set(|| image.variable(context, index))?;
        bytes.set(|| Ok(image.program()?.variables[index].bytes as usize))
    })
}
