//! What suits a kind of device. Only `fuse`, under `fast_math`, changes what a kernel computes.

/// Sizes and costs count simple instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tuning {
    /// If false, only what back ends rely on is done, and the other fields are ignored.
    pub optimize: bool,
    /// The most that both arms of a branch may cost for it to become selects.
    pub select_cost: u32,
    /// The most elements that an array with run-time indices may have to stay in registers.
    pub select_elements: u64,
    /// The largest size to which a loop with a known count of iterations is unrolled in full.
    pub unrolled_size: u32,
    /// The most iterations that run between two tests of any other small loop. A power of two.
    pub unroll_factor: u32,
    /// Whether a loop gets a copy without the checks that can be made before it starts.
    pub version_loops: bool,
    /// Whether a run of checks shares one branch, ahead of the accesses that they guard.
    pub group_checks: bool,
    /// Whether addresses and products that grow evenly become parameters of their loops.
    pub reduce_strength: bool,
    /// Whether division by a constant becomes multiplication: false where the back end does that.
    pub expand_division: bool,
    /// Whether 64-bit arithmetic is done in 32 bits where that gives the same.
    pub narrow: bool,
    /// Whether `fast_math` may use [`Op::Fma`](crate::Op::Fma): false where that is emulated.
    pub fuse: bool,
}

impl Tuning {
    /// For items that run as the lanes of vectors.
    pub fn cpu() -> Self {
        Self {
            optimize: true,
            select_cost: 12,
            select_elements: 16,
            unrolled_size: 320,
            unroll_factor: 1,
            version_loops: true,
            group_checks: false,
            reduce_strength: false,
            expand_division: false,
            narrow: false,
            fuse: true,
        }
    }

    pub fn gpu() -> Self {
        Self {
            select_cost: 8,
            select_elements: 8,
            unrolled_size: 640,
            unroll_factor: 8,
            group_checks: true,
            reduce_strength: true,
            expand_division: true,
            narrow: true,
            ..Self::cpu()
        }
    }

    /// For telling a fault of the optimiser from one of a back end.
    pub fn unoptimized() -> Self {
        Self { optimize: false, ..Self::cpu() }
    }
}
