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
pub mod algorithms {
    pub use isokern_array::{
        Ascending, Descending, Equal, Max, Min, Product, Reversed, SortKey, Sum, argsort, bincount,
        exclusive_scan, exclusive_scan_by_key, filter, histogram, inclusive_scan,
        inclusive_scan_by_key, lower_bound, partition, reduce, reduce_by_key, sort, sort_by_key,
        unique, upper_bound,
    };
}

/// Fourier transforms of any length, with NumPy's conventions.
pub mod fft {
    #[doc(hidden)]
    pub use isokern_array::fft::with_tuned_transforms as __with_tuned_transforms;
    pub use isokern_array::fft::{
        Fft, FftFloat, Norm, clear_plans, fftfreq, fftshift, ifftshift, rfftfreq,
    };
}

/// Sparse matrices, their Matrix Market files, and iterative solvers.
pub mod sparse {
    pub use isokern_array::sparse::{
        Field, Format, Operator, Outcome, Scalar, Solution, Solver, SparseMatrix,
    };
}

/// Spatially sparse fields: grids that store only the cells in use, in a layout that no kernel sees.
pub mod field {
    pub use isokern_field::{
        Addend, Coordinates, Field, FieldMut, Layout, Level, LevelMut, Tree, TreeField, TreeLevel,
    };
}

/// Launches, copies and fills that are recorded once, and replayed with arguments by name.
pub mod graph {
    pub use isokern_module::{Bindings, Graph, GraphBuilder, GraphGrid, Kernel, Operand};
    pub use isokern_runtime::launch::Export;
}

/// Kernels, graphs and layouts in a file, for programs in any language and machines with no compiler.
pub mod module {
    pub use isokern_module::{Module, ModuleBuilder, Target};
}

/// What [`Expr::stencil`], [`Expr::correlate`] and [`Expr::convolve`] take.
pub mod stencil {
    pub use isokern_array::{Border, Window};
}

/// Interpolation of scattered data.
pub mod spline {
    pub use isokern_array::{Fit, Spline};
}

/// What the methods of [`Array`] and [`Expr`] take.
pub mod array {
    pub use isokern_array::{
        AxisSlice, IntoExpr, IntoShape, NewAxis, NpyElement, Part, PartMut, Source, Target,
        Traffic, Zip,
    };
}

/// What the `check` device finds: see [`Device::check`], [`Device::report`] and [`Error::findings`].
pub mod check {
    pub use isokern_findings::{Code, Finding, Frame, Place, Report, Severity, Site};
}

/// Images and their formats. Kernels take one as a [`View`] or a [`ViewMut`]: see [`View::sample`].
pub mod image {
    pub use isokern_lang::image::{
        Address, Bgra8, Filter, Rgba8, Sampler, Snorm, Srgba8, Texel, Unorm,
    };
    pub use isokern_runtime::Image;
}

/// Kernels in a device's own language: PTX, SPIR-V or OpenCL C.
pub mod native {
    pub use isokern_runtime::native::{Argument, Kernel, Source};
}

/// What most programs need: `use isokern::prelude::*`.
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

#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
pub struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/kernels.md")]
pub struct KernelGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/devices.md")]
pub struct DeviceGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/compiling.md")]
pub struct CompilingGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/maths.md")]
pub struct MathsGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/images.md")]
pub struct ImageGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/queues.md")]
pub struct QueueGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/cuda.md")]
pub struct CudaGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/memory.md")]
pub struct MemoryGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/checker.md")]
pub struct CheckerGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/profiling.md")]
pub struct ProfilingGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/native.md")]
pub struct NativeGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/arrays.md")]
pub struct ArrayGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/algorithms.md")]
pub struct AlgorithmGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/fft.md")]
pub struct FftGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/sparse.md")]
pub struct SparseGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/stencils.md")]
pub struct StencilGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/contexts.md")]
pub struct ContextGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/fields.md")]
pub struct FieldGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/graphs.md")]
pub struct GraphGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/modules.md")]
pub struct ModuleGuide;

/// What generated code uses. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use isokern_lang::__private::*;
    pub use isokern_runtime::argument::*;
    pub use isokern_runtime::launch::LazyKernel;
    pub use isokern_runtime::{BufferSlice, Compilation, Device, Event, Grid, Queue, Result};
}
