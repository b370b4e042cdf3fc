//! What a device does by itself. The lowering supplies the rest.

use crate::Type;
use crate::lower::Support;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Features {
    /// Loads and stores of 8 and 16 bits. Without them, the aligned 32 bits around any byte of
    /// global memory must be accessible.
    pub narrow_memory: bool,
    /// Atomics of 64 bits, in global and shared memory.
    pub wide_atomics: bool,
    /// The hardware's sub-groups are 32 items with consecutive `LocalId`s, whenever that divides the
    /// group. Items that leave a branch or a loop together stay together.
    pub sub_groups: bool,
    /// NVIDIA's assembler gets the high half wrong in chains of 64-bit products by constants.
    pub multiply_in_halves: bool,
    /// NVIDIA's compilers take a flip of the sign bit for a subtraction, which changes a NaN,
    /// negate a narrow integer after extending it where that was to come before, and get some
    /// shifts, comparisons, masks and loops wrong.
    pub hide_patterns: bool,
    pub single: FloatFeatures,
    /// `None` if there is no `F64`.
    pub double: Option<FloatFeatures>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatFeatures {
    /// `Fma` rounds once.
    pub fused: bool,
    /// `FDiv` is correctly rounded. If not, a reciprocal that is normal is still within 2.5 of an
    /// `F32`'s last places, as Vulkan and OpenCL both promise.
    pub exact_division: bool,
    /// `Sqrt` is correctly rounded. If not, it is within 5 such places.
    pub exact_root: bool,
    /// `Floor`, `Ceil`, `Trunc` and `RoundEven` are right. Without AVX-512, lavapipe 25 takes any `F64`
    /// beyond 2²⁴ to be whole.
    pub exact_rounding: bool,
    /// Of `FAdd` on global memory.
    pub atomic_add: Support,
}

impl Features {
    /// A device that leaves everything to the lowering.
    pub const LEAST: Self = Self {
        narrow_memory: false,
        wide_atomics: false,
        sub_groups: false,
        multiply_in_halves: true,
        hide_patterns: true,
        single: FloatFeatures::LEAST,
        double: Some(FloatFeatures::LEAST),
    };

    pub fn of(&self, float: Type) -> FloatFeatures {
        if float == Type::F32 { self.single } else { self.double.unwrap_or(FloatFeatures::LEAST) }
    }
}

impl FloatFeatures {
    pub const LEAST: Self = Self {
        fused: false,
        exact_division: false,
        exact_root: false,
        exact_rounding: false,
        atomic_add: Support::Missing,
    };
}
