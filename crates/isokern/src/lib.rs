//! Write a kernel once in Rust, and run it on the CPU's vector units or on a GPU.
//!
//! ```
//! use isokern::prelude::*;
//!
//! #[func]
//! fn square(x: f32) -> f32 {
//!     x * x
//! }
//!
//! #[kernel]
//! fn sum_of_squares(values: &[f32], sums: &mut [f32], finished: &[Atomic<u32>]) {
//!     let mut partial = shared::<f32, 256>();
//!     let (i, lane) = (global_id().x, local_id().x);
//!     partial[lane] = if i < values.len() { square(values[i]) } else { 0.0 };
//!     let mut stride = 128;
//!     while stride > 0 {
//!         barrier();
//!         if lane < stride {
//!             partial[lane] += partial[lane + stride];
//!         }
//!         stride /= 2;
//!     }
//!     if lane == 0 {
//!         sums[group_id().x] = partial[0];
//!         finished[0].fetch_add(1, Ordering::Release, Scope::Device);
//!     }
//! }
//!
//! fn main() -> isokern::Result<()> {
//!     let queue = Device::from_env()?.queue()?;
//!     let values = queue.upload(&[3.0f32; 1000])?;
//!     let mut sums = queue.zeros::<f32>(4)?;
//!     let mut finished = queue.zeros::<u32>(1)?;
//!     sum_of_squares::launch(&queue, Grid::groups(4, 256), &values, &mut sums, &mut finished)?;
//!     assert_eq!(queue.download(&sums)?, [2304.0, 2304.0, 2304.0, 2088.0]);
//!     assert_eq!(queue.download(&finished)?, [4]);
//!     Ok(())
//! }
//! ```

#![deny(missing_docs)]

#[cfg(doctest)]
mod guides;

pub use isokern_array::{
    Array, ArrayViewMut, Context, Expr, Function, assign, function, random, s, select, zip,
};
pub use isokern_lang::{
    Arguments, Atomic, AtomicElement, AtomicInt, Dim3, Element, Ordering, Plain, Scope, Shareable,
    Shared, Value, View, ViewMut, barrier, fence, func, global_id, global_size, group_count,
    group_id, group_size, kernel, launch_shared, local_id, local_index, shared,
};
pub use isokern_lang::{
    Complex, Float, Int, Matrix, Number, SubGroup, Vector, f16, math, sub_group, vec2, vec3, vec4,
};
pub use isokern_lang::{Constant, Global, GlobalValue, constant, global};
pub use isokern_lang::{Numeric, Storable};
pub use isokern_runtime::argument::{BufferView, BufferViewMut};
#[doc(inline)]
pub use isokern_runtime::interop as cuda;
pub use isokern_runtime::{Activity, Profile, ProfileRow, Profiler};
pub use isokern_runtime::{
    Backend, Buffer, BufferSlice, Capability, Compilation, Device, DeviceFilter, Error, ErrorKind,
    Event, Extent, Fault, FaultKind, Grid, Limits, MemoryKind, Queue, Result, SubBuffer,
    SubBufferMut,
};
pub use isokern_runtime::{
    Mapping, MappingMut, MemoryUsage, Pending, PointerInfo, Region, TransferError,
};

/// Reductions, scans, sorts and searches of arrays, expressions and buffers, with their usual operators.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::algorithms::{Ascending, sort};
///
/// let mut values = queue.upload(&[3, 1, 2])?;
/// sort(&queue, &mut values, Ascending)?;
/// assert_eq!(queue.download(&values)?, [1, 2, 3]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub mod algorithms {
    pub use isokern_array::{
        Ascending, Descending, Equal, Max, Min, Product, Reversed, SortKey, Sum, argsort, bincount,
        exclusive_scan, exclusive_scan_by_key, filter, histogram, inclusive_scan,
        inclusive_scan_by_key, lower_bound, partition, reduce, reduce_by_key, sort, sort_by_key,
        unique, upper_bound,
    };
}

/// Fourier transforms of any length, with NumPy's conventions.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let constant = Array::<Complex<f32>>::ones(&queue, 2)?;
/// let spectrum = isokern::fft::Fft::last_axis().forward(&constant)?;
/// assert_eq!(spectrum.to_vec()?, [Complex::new(2.0, 0.0), Complex::ZERO]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub mod fft {
    #[doc(hidden)]
    pub use isokern_array::fft::with_tuned_transforms as __with_tuned_transforms;
    pub use isokern_array::fft::{
        Fft, FftFloat, Norm, clear_plans, fftfreq, fftshift, ifftshift, rfftfreq,
    };
}

/// Sparse matrices, their Matrix Market files, and iterative solvers.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::sparse::SparseMatrix;
///
/// let swap = SparseMatrix::<f32>::from_triplets(&queue, [2, 2], [(0, 1, 1.0), (1, 0, 1.0)])?;
/// assert_eq!((&swap * Array::from_slice(&queue, &[3.0, 4.0])?).to_vec()?, [4.0, 3.0]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub mod sparse {
    pub use isokern_array::sparse::{
        Format, MtxField, Operator, Outcome, Scalar, Solution, Solver, SparseMatrix,
    };
}

/// Spatially sparse fields: grids that store only the cells in use, in a layout that no kernel sees.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::field::{Layout, Tree};
///
/// let layout = Layout::new().pointer([64, 64]).capacity(4).dense([8, 8]).field::<f32>("heat");
/// let mut heat = Tree::new(&queue, &layout)?.field("heat")?;
/// heat.set([300, 20], 2.5f32)?;
/// assert_eq!((heat.get([300, 20])?, heat.get([0, 0])?), (2.5, 0.0));
/// # Ok::<(), isokern::Error>(())
/// ```
pub mod field {
    pub use isokern_field::{
        Addend, Coordinates, Field, FieldMut, Layout, Level, LevelMut, Tree, TreeField, TreeLevel,
    };
}

/// Launches, copies and fills that are recorded once, and replayed with arguments by name.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::graph::{Bindings, Graph};
///
/// let reset = Graph::builder("reset").fill("counts", 1u32).build()?;
/// let mut counts = queue.zeros::<u32>(2)?;
/// reset.launch(&queue, Bindings::new().buffer_mut("counts", &mut counts))?;
/// assert_eq!(queue.download(&counts)?, [1, 1]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub mod graph {
    pub use isokern_module::{
        Bindings, Graph, GraphBuilder, GraphGrid, Kernel, Operand, Parameter,
    };
    pub use isokern_runtime::launch::Export;
}

/// Kernels, graphs and layouts in a file, for programs in any language and machines with no compiler.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::module::Module;
///
/// #[kernel]
/// fn double(values: &mut [f32]) {
///     values[global_id().x] *= 2.0;
/// }
///
/// let file = Module::builder().kernel(double::export()).to_bytes()?;
/// // SAFETY: we have made it ourselves, of a safe kernel.
/// assert_eq!(unsafe { Module::from_bytes(&file) }?.kernels()[0].name(), "double");
/// # Ok::<(), isokern::Error>(())
/// ```
pub mod module {
    pub use isokern_module::{Module, ModuleBuilder, Target};
}

/// What [`Expr::stencil`], [`Expr::correlate`] and [`Expr::convolve`] take.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::stencil::{Border, Window};
///
/// let rise = function!(|near: Window<i32, 1>| -> i32 { near.at([1]) - near.at([0]) });
/// assert_eq!(
///     Array::from_slice(&queue, &[1, 4, 9])?.stencil(Border::Clamp, rise).to_vec()?,
///     [3, 5, 0]
/// );
/// # Ok::<(), isokern::Error>(())
/// ```
pub mod stencil {
    pub use isokern_array::{Border, Window};
}

/// Interpolation of scattered data.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::spline::{Fit, Spline};
///
/// let (places, heights) = ([[0.0f32, 0.0], [1.0, 0.0], [0.5, 1.0]], [1.0, 3.0, -1.0]);
/// let ground = Spline::fit(&queue, [0.0..=1.0, 0.0..=1.0], &places, &heights, Fit::new())?;
/// assert!(ground.residual() < 1e-5);
/// # Ok::<(), isokern::Error>(())
/// ```
pub mod spline {
    pub use isokern_array::{Fit, Spline};
}

/// What the methods of [`Array`] and [`Expr`] take.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::array::{IntoShape, NewAxis};
///
/// fn batch_of_one(queue: &Queue, shape: impl IntoShape) -> Expr<usize> {
///     Expr::arange(queue, shape).slice(s![NewAxis])
/// }
///
/// assert_eq!(batch_of_one(&queue, [2, 3]).shape()?, [1, 2, 3]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub mod array {
    pub use isokern_array::{
        AxisSlice, IntoExpr, IntoShape, NewAxis, NpyElement, Part, PartMut, Source, Target,
        Traffic, Zip,
    };
}

/// What the `check` device finds: see [`Device::check`], [`Device::report`] and [`Error::findings`].
///
/// ```
/// # use isokern::prelude::*;
/// #[kernel]
/// fn race(winner: &mut [usize]) {
///     winner[0] = global_id().x;
/// }
///
/// let queue = Device::check(0).queue()?;
/// race::launch(&queue, Grid::items(2), &mut queue.zeros(1)?)?;
/// assert_eq!(queue.wait().unwrap_err().findings()[0].code, isokern::check::Code::DataRace);
/// # Ok::<(), isokern::Error>(())
/// ```
pub mod check {
    pub use isokern_findings::{Code, Finding, Frame, Place, Report, Severity, Site};
}

/// Images and their formats. Kernels take one as a [`View`] or a [`ViewMut`]: see [`View::sample`].
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::image::{Address, Filter, Sampler};
///
/// #[kernel]
/// fn middle(out: &mut [f32], image: View<f32, 2>) {
///     out[0] = image.sample(Sampler::new(Filter::Linear, Address::Clamp), vec2(1.0, 1.0)).x();
/// }
///
/// let (image, mut out) = (queue.upload_image([2, 2], &[1.0, 2.0, 3.0, 6.0])?, queue.zeros(1)?);
/// middle::launch(&queue, Grid::items(1), &mut out, image.view())?;
/// assert_eq!(queue.download(&out)?, [3.0]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub mod image {
    pub use isokern_lang::image::{
        Address, Bgra8, Filter, Rgba8, Sampler, Snorm, Srgba8, Texel, Unorm,
    };
    pub use isokern_runtime::Image;
}

/// Kernels in a device's own language: PTX, SPIR-V or OpenCL C.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::native::{Kernel, Source};
///
/// let device = Device::from_env()?;
/// // SAFETY: only SPIR-V needs care here.
/// let kernel = unsafe { Kernel::new(&device, Source::OpenClC("kernel void idle() {}"), "idle") };
/// assert_eq!(kernel.is_ok(), device.backend() == isokern::Backend::OpenCl);
/// # Ok::<(), isokern::Error>(())
/// ```
pub mod native {
    pub use isokern_runtime::native::{Argument, Kernel, Source};
}

/// What most programs need: `use isokern::prelude::*`.
///
/// ```
/// use isokern::prelude::*;
///
/// let queue = Device::from_env()?.queue()?;
/// assert_eq!(queue.download(&queue.upload(&[vec2(1, 2)])?)?[0].y(), 2);
/// # Ok::<(), isokern::Error>(())
/// ```
pub mod prelude {
    pub use crate::{
        Arguments, Atomic, Buffer, BufferSlice, Device, Dim3, Element, Grid, MemoryKind, Ordering,
        Plain, Queue, Scope, Shared, Value, View, ViewMut, barrier, fence, func, global_id,
        global_size, group_count, group_id, group_size, kernel, launch_shared, local_id,
        local_index, shared,
    };
    pub use crate::{Array, Context, Expr, Function, Storable, assign, function, s, select, zip};
    pub use crate::{
        Complex, Float, Int, Matrix, Number, SubGroup, Vector, f16, sub_group, vec2, vec3, vec4,
    };
    pub use crate::{Constant, Global, constant, global};
}

/// What generated code uses. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use isokern_lang::__private::*;
    pub use isokern_runtime::argument::*;
    pub use isokern_runtime::launch::LazyKernel;
    pub use isokern_runtime::{BufferSlice, Compilation, Device, Event, Grid, Queue, Result};
}
