//! Launching kernels.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_uint};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use isokern_hip::container::Binding;
use isokern_ir::adapt::{Target, adapt};
use isokern_ir::{Constant, Type};
use isokern_runtime::launch::{Argument, Kernel};
use isokern_runtime::{Capability, Grid, MemoryKind, PointerInfo};
use smallvec::SmallVec;

use crate::context::Context;
use crate::cooperation::GridBarrier;
use crate::devices::Shapes;
use crate::lock;
use crate::programs::{Image, kernel_at};
use crate::status::{Out, Result, Status, call, say};
use crate::streams::{Handle, PER_THREAD, Stream};

/// By what the host's code knows each by, and the number of the context.
static LOADED: Mutex<BTreeMap<(usize, usize), Arc<Loaded>>> = Mutex::new(BTreeMap::new());

/// The clock is counted and not measured, so that all devices agree.
const TICKS_A_LAUNCH: u64 = 1 << 20;

/// A kernel that is ready for one device.
struct Loaded {
    kernel: Kernel,
    image: &'static Image,
    parameters: Vec<(Binding, Type)>,
    most_items: usize,
    constant_bytes: u64,
    /// It follows pointers in memory, and the host knows managed memory by other addresses.
    may_go_astray: bool,
}

/// For when a library that was unloaded leaves its addresses to another.
pub fn forget(kernel: usize) {
    lock(&LOADED).retain(|&(known, _), _| known != kernel);
}

fn load(address: usize, context: &Context) -> Result<Arc<Loaded>> {
    if let Some(loaded) = lock(&LOADED).get(&(address, context.number)) {
        return Ok(loaded.clone());
    }
    let (image, name) = kernel_at(address)?;
    let (program, device) = (image.program()?, &context.device);
    let missing = || {
        Status::INVALID_FUNCTION
            .because(format!("`{}` has no device code", isokern_hip::demangle(&name)))
    };
    let stored = program.kernels.iter().find(|kernel| kernel.symbol == name).ok_or_else(missing)?;
    let damaged = |why: &dyn std::fmt::Display| {
        Status::INVALID_IMAGE.because(format!("a kernel cannot be read: {why}"))
    };
    let mut module = isokern_ir::parse(&stored.module).map_err(|error| damaged(&error))?;
    isokern_ir::verify(&module).map_err(|error| damaged(&error))?;
    if module.kernels.iter().map(|kernel| kernel.parameters.len()).ne([stored.bindings.len()]) {
        return Err(damaged(&"its parameters do not match their bindings"));
    }
    let constant = |binding: &Binding| match *binding {
        Binding::Variable(index) => {
            Some(&program.variables[index as usize]).filter(|it| it.is_constant)
        }
        Binding::Argument { .. } | Binding::Clock | Binding::GridBarrier => None,
    };
    let target = Target {
        checks: context.checks(),
        has_sequential_order: device.supports(Capability::OrderSeqCst),
        has_system_scope: device.supports(Capability::ScopeSystem),
    };
    adapt(&mut module, target, |index| constant(&stored.bindings[index]).is_some());
    let function = &module[module.kernels[0].function];
    let types = function.body.params.iter().map(|&param| function.ty(param));
    let loaded = Loaded {
        image,
        parameters: stored.bindings.iter().copied().zip(types).collect(),
        most_items: Shapes::of(device).block_threads.min(stored.most_items as usize),
        constant_bytes: stored.bindings.iter().filter_map(constant).map(|it| it.bytes).sum(),
        may_go_astray: module.kernels[0].indirect && !device.supports(Capability::HostPointers),
        kernel: Kernel::new(module, 0)?,
    };
    Ok(lock(&LOADED).entry((address, context.number)).or_insert(Arc::new(loaded)).clone())
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Dim3([c_uint; 3]);

impl Loaded {
    fn has_grid_barrier(&self) -> bool {
        self.parameters.iter().any(|&(binding, _)| binding == Binding::GridBarrier)
    }

    fn grid(
        &self,
        context: &Context,
        [grid, block]: [Dim3; 2],
        shared_bytes: usize,
    ) -> Result<Grid> {
        let [grid, block] = [grid, block].map(|size| size.0.map(|along| along as usize));
        let most = Shapes::of(&context.device);
        let fits = |size: [usize; 3], most: [usize; 3]| {
            (0..3).all(|axis| (1..=most[axis]).contains(&size[axis]))
        };
        let items = || block.iter().product::<usize>();
        if !fits(grid, most.grid) || !fits(block, most.block) || items() > most.block_threads {
            return Err(Status::INVALID_CONFIGURATION);
        }
        let all_shared = shared_bytes.saturating_add(self.kernel.shared_bytes() as usize);
        if all_shared > context.device.limits().shared_bytes {
            return Err(Status::INVALID_CONFIGURATION);
        } else if items() > self.most_items {
            return Err(Status::INVALID_VALUE);
        }
        Ok(Grid::groups(grid, block).shared_bytes(shared_bytes))
    }

    /// # Safety
    ///
    /// `given` is null, or has a pointer to each of the kernel's arguments.
    unsafe fn argument(
        &self,
        context: &'static Context,
        given: *const *const u8,
        barrier: Option<&GridBarrier>,
        (binding, ty): (Binding, Type),
    ) -> Result<Argument<'static>> {
        let (index, offset) = match binding {
            Binding::Variable(index) => {
                return Ok(Argument::pointer(self.image.variable(context, index as usize)?));
            }
            Binding::Clock => {
                static TICKS: AtomicU64 = AtomicU64::new(0);
                return Ok(Argument::scalar(TICKS.fetch_add(TICKS_A_LAUNCH, Relaxed)));
            }
            Binding::GridBarrier => {
                return Ok(Argument::any_pointer(barrier.map_or(0, |it| it.words.addr() as u64)));
            }
            Binding::Argument { .. } if given.is_null() => return Err(Status::INVALID_VALUE),
            Binding::Argument { index, offset } => (index as usize, offset as usize),
        };
        let mut bytes = [0; 8];
        // SAFETY: the caller's promise, and the binding is for a part of that argument.
        unsafe {
            given.add(index).read().add(offset).copy_to(bytes.as_mut_ptr(), ty.bytes() as usize)
        };
        let bits = u64::from_le_bytes(bytes);
        if ty != Type::Ptr {
            return Ok(Argument::scalar(Constant::new(ty, bits)));
        }
        let info = || PointerInfo::of(std::ptr::without_provenance::<u8>(bits as usize));
        if self.may_go_astray && info().is_some_and(|info| info.kind() == MemoryKind::Shared) {
            return Err(Status::NOT_SUPPORTED.because(format!(
                "cannot launch kernel `{}`: it follows pointers that it finds in memory and is given \
                 managed memory, which {} knows by other addresses than the host (`host-pointers`)",
                self.kernel.module().kernels[0].name, context.device
            )));
        }
        Ok(Argument::any_pointer(bits))
    }
}

/// `resident` is how many blocks run at once, if the launch is cooperative.
///
/// # Safety
///
/// `given` is null, or has a pointer to each of the kernel's arguments.
unsafe fn launch(
    kernel: usize,
    (sizes @ [blocks, block], shared_bytes, stream): Configuration,
    given: *const *const u8,
    resident: Option<u64>,
) -> Result {
    let (context, stream) = (Context::working()?, Stream::find(stream)?);
    if stream.context.number != context.number {
        return Err(Status::INVALID_HANDLE);
    }
    let loaded = load(kernel, context)?;
    let fitting = |grid| {
        let count = blocks.0.map(u64::from).iter().product::<u64>();
        let fits = resident.is_none_or(|most| count <= most);
        fits.then_some(grid).ok_or(Status::COOPERATIVE_LAUNCH_TOO_LARGE)
    };
    let grid = loaded.grid(context, sizes, shared_bytes).and_then(fitting).inspect_err(|_| {
        // Few programs look at the code, and `isokern check` would only say that nothing ran.
        if context.checks() {
            say(format!(
                "kernel `{}` is refused a grid of {:?} blocks of {:?} threads, with {shared_bytes} bytes of shared memory",
                loaded.kernel.module().kernels[0].name, blocks.0, block.0
            ));
        }
    })?;
    let needs_barrier = resident.is_some() && loaded.has_grid_barrier();
    let barrier = needs_barrier.then(|| GridBarrier::new(context)).transpose()?;
    // SAFETY: the caller passes the kernel's arguments.
    let argument = |&it| unsafe { loaded.argument(context, given, barrier.as_ref(), it) };
    let arguments =
        loaded.parameters.iter().map(argument).collect::<Result<SmallVec<[_; 16]>>>()?;
    stream.give(|queue| {
        barrier.iter().try_for_each(|barrier| barrier.clear(queue))?;
        // SAFETY: as with the vendors' compilers, the program answers for its kernels' accesses.
        let launch = || unsafe { loaded.kernel.launch(queue, grid, &arguments) }.map(drop);
        if resident.is_some() { context.turns.take(context, queue, launch) } else { launch() }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipLaunchKernel(
    kernel: usize,
    grid: Dim3,
    block: Dim3,
    given: *const *const u8,
    shared_bytes: usize,
    stream: Handle,
) -> c_int {
    // SAFETY: the caller passes the kernel's arguments.
    call(|| unsafe { launch(kernel, ([grid, block], shared_bytes, stream), given, None) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokernRtLaunchCooperative(
    kernel: usize,
    &grid: &Dim3,
    &block: &Dim3,
    given: *const *const u8,
    shared_bytes: usize,
    stream: Handle,
    resident: u64,
) -> c_int {
    // SAFETY: the caller passes the kernel's arguments.
    call(|| unsafe { launch(kernel, ([grid, block], shared_bytes, stream), given, Some(resident)) })
}

/// For code whose default stream is each thread's own.
#[unsafe(no_mangle)]
unsafe extern "C" fn hipLaunchKernel_spt(
    kernel: usize,
    grid: Dim3,
    block: Dim3,
    given: *const *const u8,
    shared_bytes: usize,
    stream: Handle,
) -> c_int {
    let stream = if stream == 0 { PER_THREAD } else { stream };
    // SAFETY: the caller's promise is passed on.
    unsafe { hipLaunchKernel(kernel, grid, block, given, shared_bytes, stream) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokernRtLaunch(
    kernel: usize,
    grid: &Dim3,
    block: &Dim3,
    given: *const *const u8,
    shared_bytes: usize,
    stream: Handle,
) -> c_int {
    // SAFETY: the caller's promise is passed on.
    unsafe { hipLaunchKernel(kernel, *grid, *block, given, shared_bytes, stream) }
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtKernelFact(kernel: usize, fact: c_int, value: Out<u64>) -> c_int {
    call(|| {
        let loaded = load(kernel, Context::working()?)?;
        let facts = [
            loaded.kernel.shared_bytes(),
            loaded.most_items as u64,
            loaded.constant_bytes,
            loaded.has_grid_barrier().into(),
        ];
        value.set(|| facts.get(fact as usize).copied().ok_or(Status::INVALID_VALUE))
    })
}

/// What is between `<<<` and `>>>`.
type Configuration = ([Dim3; 2], usize, Handle);

/// How deep launches may nest in the arguments of launches.
const MOST_PENDING: usize = 16;

thread_local! {
    /// It has no destructor, so that a static object's may still launch.
    static PENDING: [Cell<Option<Configuration>>; MOST_PENDING] = const { [const { Cell::new(None) }; MOST_PENDING] };
    /// How many have been pushed and not popped. An exception may leave some behind for good.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

#[unsafe(no_mangle)]
extern "C" fn __hipPushCallConfiguration(
    grid: Dim3,
    block: Dim3,
    shared_bytes: usize,
    stream: Handle,
) -> c_int {
    let place = DEPTH.replace(DEPTH.get() + 1) % MOST_PENDING;
    PENDING.with(|pending| pending[place].set(Some(([grid, block], shared_bytes, stream))));
    0
}

#[unsafe(no_mangle)]
extern "C" fn __hipPopCallConfiguration(
    grid: Out<Dim3>,
    block: Out<Dim3>,
    shared_bytes: Out<usize>,
    stream: Out<Handle>,
) -> c_int {
    DEPTH.set(DEPTH.get().saturating_sub(1));
    let pushed = PENDING.with(|pending| pending[DEPTH.get() % MOST_PENDING].take());
    // Clang launches whatever this gives, and an empty grid is refused.
    let (sizes, bytes, handle) = pushed.unwrap_or(([Dim3([0; 3]); 2], 0, 0));
    let written = grid.set(|| Ok(sizes[0])).and(block.set(|| Ok(sizes[1])));
    let written = written.and(shared_bytes.set(|| Ok(bytes))).and(stream.set(|| Ok(handle)));
    call(|| written.and(pushed.map(drop).ok_or(Status::MISSING_CONFIGURATION)))
}
