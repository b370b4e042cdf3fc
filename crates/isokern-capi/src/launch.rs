//! Launching kernels.

use std::ffi::c_int;
use std::sync::Arc;

use isokern_hip::container::Binding;
use isokern_runtime::{Grid, Queue};
use smallvec::SmallVec;

use crate::context::Context;
use crate::cooperation::GridBarrier;
use crate::graphs::{Operation, capture};
use crate::handles::Handle;
use crate::kernels::{Dim3, Loaded, load};
use crate::status::{Result, Status, call, say, valid};
use crate::streams::Stream;

/// What is between `<<<` and `>>>`.
pub type Configuration = ([Dim3; 2], usize, Handle);

/// A launch that has been checked, with a copy of its arguments.
#[derive(Clone)]
pub struct Launch {
    pub context: &'static Context,
    /// What the host's code knows the kernel by.
    pub kernel: usize,
    pub sizes: [Dim3; 2],
    pub shared_bytes: usize,
    loaded: Arc<Loaded>,
    grid: Grid,
    is_cooperative: bool,
    /// For each parameter, or 0 if it is no part of an argument.
    bits: SmallVec<[u64; 16]>,
}

impl Launch {
    /// `resident` is how many blocks run at once, if the launch is cooperative.
    ///
    /// # Safety
    ///
    /// `given` is null, or has a pointer to each of the kernel's arguments.
    pub unsafe fn new(
        kernel: usize,
        sizes @ [blocks, block]: [Dim3; 2],
        shared_bytes: usize,
        given: *const *const u8,
        resident: Option<u64>,
    ) -> Result<Self> {
        let context = Context::working()?;
        let loaded = load(kernel, context)?;
        let fitting = |grid| {
            let count = blocks.0.map(u64::from).iter().product::<u64>();
            let fits = resident.is_none_or(|most| count <= most);
            fits.then_some(grid).ok_or(Status::COOPERATIVE_LAUNCH_TOO_LARGE)
        };
        let grid = loaded.grid(context, sizes, shared_bytes).and_then(fitting);
        // Few programs look at the code, and `isokern check` would only say that nothing ran.
        if grid.is_err() && context.checks() {
            let name = &loaded.kernel.module().kernels[0].name;
            say(format!(
                "kernel `{name}` is refused a grid of {:?} blocks of {:?} threads, with \
                 {shared_bytes} bytes of shared memory",
                blocks.0, block.0
            ));
        }
        let grid = grid?;
        let mut bits = SmallVec::new();
        for &(binding, ty) in &loaded.parameters {
            let mut bytes = [0; 8];
            if let Binding::Argument { index, offset } = binding {
                valid(!given.is_null())?;
                // SAFETY: the caller's promise, and the binding is for a part of that argument.
                unsafe {
                    let argument = given.add(index as usize).read();
                    valid(!argument.is_null())?;
                    argument.add(offset as usize).copy_to(bytes.as_mut_ptr(), ty.bytes() as usize);
                }
            }
            bits.push(u64::from_le_bytes(bytes));
        }
        let is_cooperative = resident.is_some();
        Ok(Self { context, kernel, sizes, shared_bytes, loaded, grid, is_cooperative, bits })
    }

    /// The bytes of each argument, as the program gave them.
    pub fn arguments(&self) -> Vec<Vec<u8>> {
        let mut all = Vec::<Vec<u8>>::new();
        for (&(binding, ty), bits) in self.loaded.parameters.iter().zip(&self.bits) {
            let Binding::Argument { index, offset } = binding else { continue };
            let (index, offset, size) = (index as usize, offset as usize, ty.bytes() as usize);
            all.resize(all.len().max(index + 1), Vec::new());
            let bytes = &mut all[index];
            bytes.resize(bytes.len().max(offset + size), 0);
            bytes[offset..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        all
    }

    pub fn queue(&self, queue: &Queue) -> Result {
        let Self { context, ref loaded, is_cooperative, .. } = *self;
        let needs_barrier = is_cooperative && loaded.has_grid_barrier();
        let barrier = needs_barrier.then(|| GridBarrier::new(context)).transpose()?;
        let argument = |(&it, &bits)| loaded.argument(context, barrier.as_ref(), it, bits);
        let arguments = loaded.parameters.iter().zip(&self.bits).map(argument);
        let arguments = arguments.collect::<Result<SmallVec<[_; 16]>>>()?;
        let cleared = barrier.iter().try_for_each(|barrier| barrier.clear(queue));
        // SAFETY: as with the vendors' compilers, the program answers for its kernels' accesses.
        let launch = || unsafe { loaded.kernel.launch(queue, self.grid, &arguments) }.map(drop);
        let launched = cleared.and_then(|()| match is_cooperative {
            true => context.turns.take(context, queue, launch),
            false => launch(),
        });
        launched.map_err(|error| context.refusal(error))
    }
}

/// # Safety
///
/// As for [`Launch::new`].
pub unsafe fn launch(
    kernel: usize,
    (sizes, shared_bytes, stream): Configuration,
    given: *const *const u8,
    resident: Option<u64>,
) -> Result {
    let (context, stream) = (Context::working()?, Stream::find(stream)?);
    if stream.context.number != context.number {
        return Err(Status::INVALID_HANDLE);
    }
    // SAFETY: the caller's promise.
    let launch = unsafe { Launch::new(kernel, sizes, shared_bytes, given, resident) }?;
    if capture::record(&stream, || Ok(Operation::Kernel(launch.clone().into())))? {
        return Ok(());
    }
    stream.with_turn(|queue| launch.queue(queue))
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
