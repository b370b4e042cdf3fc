//! Runs the examples of the README, the guides and the macros as doctests. `scripts/test` picks the
//! first two by `Readme` and `Guide` in their names.

#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
pub struct Readme;

#[doc = include_str!("../docs/kernels.md")]
pub struct KernelGuide;

#[doc = include_str!("../docs/devices.md")]
pub struct DeviceGuide;

#[doc = include_str!("../docs/compiling.md")]
pub struct CompilingGuide;

#[doc = include_str!("../docs/maths.md")]
pub struct MathsGuide;

#[doc = include_str!("../docs/images.md")]
pub struct ImageGuide;

#[doc = include_str!("../docs/queues.md")]
pub struct QueueGuide;

#[doc = include_str!("../docs/cuda.md")]
pub struct CudaGuide;

#[doc = include_str!("../docs/memory.md")]
pub struct MemoryGuide;

#[doc = include_str!("../docs/checker.md")]
pub struct CheckerGuide;

#[doc = include_str!("../docs/profiling.md")]
pub struct ProfilingGuide;

#[doc = include_str!("../docs/native.md")]
pub struct NativeGuide;

#[doc = include_str!("../docs/arrays.md")]
pub struct ArrayGuide;

#[doc = include_str!("../docs/algorithms.md")]
pub struct AlgorithmGuide;

#[doc = include_str!("../docs/fft.md")]
pub struct FftGuide;

#[doc = include_str!("../docs/sparse.md")]
pub struct SparseGuide;

#[doc = include_str!("../docs/stencils.md")]
pub struct StencilGuide;

#[doc = include_str!("../docs/contexts.md")]
pub struct ContextGuide;

#[doc = include_str!("../docs/fields.md")]
pub struct FieldGuide;

#[doc = include_str!("../docs/graphs.md")]
pub struct GraphGuide;

#[doc = include_str!("../docs/modules.md")]
pub struct ModuleGuide;

#[doc = include_str!("../macro-examples/kernel.md")]
#[doc = include_str!("../macro-examples/func.md")]
#[doc = include_str!("../macro-examples/global.md")]
#[doc = include_str!("../macro-examples/constant.md")]
#[doc = include_str!("../macro-examples/value.md")]
#[doc = include_str!("../macro-examples/element.md")]
#[doc = include_str!("../macro-examples/storable.md")]
#[doc = include_str!("../macro-examples/arguments.md")]
pub struct MacroExamples;
