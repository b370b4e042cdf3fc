//! The processors that code is generated for.

/// A level of the x86-64 instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Avx512,
    Avx2,
    Baseline,
}

impl Target {
    /// The best comes first.
    pub const ALL: [Target; 3] = [Target::Avx512, Target::Avx2, Target::Baseline];

    pub fn name(self) -> &'static str {
        match self {
            Target::Avx512 => "avx512",
            Target::Avx2 => "avx2",
            Target::Baseline => "baseline",
        }
    }

    pub fn triple(self) -> &'static str {
        "x86_64-unknown-linux-gnu"
    }

    /// LLVM's name for the level.
    pub fn cpu(self) -> &'static str {
        match self {
            Target::Avx512 => "x86-64-v4",
            Target::Avx2 => "x86-64-v3",
            Target::Baseline => "x86-64",
        }
    }

    /// Changes to the level's features. With 64-bit mask registers, LLVM packs the masks of several
    /// vectors into one and unpacks them at each use, so only kernels that need those get them.
    pub(super) fn features(self, small_integers: bool) -> &'static str {
        if self == Target::Avx512 && !small_integers { "-avx512bw" } else { "" }
    }

    /// How many 32-bit lanes a register has.
    pub(super) fn lanes(self) -> u32 {
        match self {
            Target::Avx512 => 16,
            Target::Avx2 => 8,
            Target::Baseline => 4,
        }
    }

    /// Whether masks have registers of their own, and gathers and scatters take them.
    pub(super) fn has_mask_registers(self) -> bool {
        self == Target::Avx512
    }

    pub(super) fn converts_halves(self) -> bool {
        self != Target::Baseline
    }
}
