//! Kernels that are ready for a device.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_uint};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use isokern_hip::container::Binding;
use isokern_ir::adapt::{Target, adapt};
use isokern_ir::{Constant, Type};
use isokern_runtime::launch::{Argument, Kernel};
use isokern_runtime::{Capability, Grid, MemoryKind, PointerInfo, library};

use crate::context::Context;
use crate::cooperation::GridBarrier;
use crate::devices::Shapes;
use crate::lock;
use crate::programs::{Image, kernel_at};
use crate::status::{Out, Result, Status, call};

/// By what the host's code knows each by, and the number of the context.
static LOADED: Mutex<BTreeMap<(usize, usize), Arc<Loaded>>> = Mutex::new(BTreeMap::new());

/// The clock is counted and not measured, so that all devices agree.
const TICKS_A_LAUNCH: u64 = 1 << 20;

/// A kernel that is ready for one device.
pub struct Loaded {
    pub kernel: Kernel,
    image: Arc<Image>,
    pub parameters: Vec<(Binding, Type)>,
    most_items: usize,
    constant_bytes: u64,
    /// It follows pointers in memory, and the host knows managed memory by other addresses.
    may_go_astray: bool,
}

/// For when a library that was unloaded leaves its addresses to another.
pub fn forget(kernel: usize) {
    lock(&LOADED).retain(|&(known, _), _| known != kernel);
}

pub fn load(address: usize, context: &Context) -> Result<Arc<Loaded>> {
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
    let read = || {
        let module = isokern_ir::parse(&stored.module).map_err(|error| damaged(&error))?;
        isokern_ir::verify(&module).map_err(|error| damaged(&error)).map(|()| module)
    };
    let mut module = library::run_passes(|| Ok(read()))??;
    let counts = module.kernels.iter().map(|kernel| kernel.parameters.len());
    if counts.ne([stored.bindings.len()]) || !module.globals.is_empty() {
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
    if module.kernels[0].cxx {
        adapt(&mut module, target, |index| constant(&stored.bindings[index]).is_some());
    }
    let function = &module[module.kernels[0].function];
    let types = function.body.params.iter().map(|&param| function.ty(param));
    let loaded = Loaded {
        image: image.clone(),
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
pub struct Dim3(pub [c_uint; 3]);

impl Loaded {
    pub fn has_grid_barrier(&self) -> bool {
        self.parameters.iter().any(|&(binding, _)| binding == Binding::GridBarrier)
    }

    pub fn grid(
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

    /// `bits` are the program's, if the parameter is a part of one of its arguments.
    pub fn argument(
        &self,
        context: &'static Context,
        barrier: Option<&GridBarrier>,
        (binding, ty): (Binding, Type),
        bits: u64,
    ) -> Result<Argument<'static>> {
        match binding {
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
            Binding::Argument { .. } => {}
        }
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

/// `fact` is numbered as in `enum isokernRtKernelFact`.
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
