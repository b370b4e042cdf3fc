//! The processors that code is generated for.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    X86_64,
    Aarch64,
}

/// A level of an architecture's instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Avx512,
    Avx2,
    Baseline,
    /// Armv8.0-A, which every AArch64 processor has.
    Neon,
}

impl Target {
    /// The best of each architecture comes first.
    pub const ALL: [Target; 4] = [Target::Avx512, Target::Avx2, Target::Baseline, Target::Neon];

    pub fn architecture(self) -> Architecture {
        if self == Target::Neon { Architecture::Aarch64 } else { Architecture::X86_64 }
    }

    pub fn name(self) -> &'static str {
        match self {
            Target::Avx512 => "avx512",
            Target::Avx2 => "avx2",
            Target::Baseline => "baseline",
            Target::Neon => "neon",
        }
    }

    pub fn triple(self) -> &'static str {
        match self.architecture() {
            Architecture::X86_64 => "x86_64-unknown-linux-gnu",
            Architecture::Aarch64 => "aarch64-unknown-linux-gnu",
        }
    }

    /// LLVM's name for the level.
    pub fn cpu(self) -> &'static str {
        match self {
            Target::Avx512 => "x86-64-v4",
            Target::Avx2 => "x86-64-v3",
            Target::Baseline => "x86-64",
            Target::Neon => "generic",
        }
    }

    /// What modules and the cache file its code under. No two architectures share one.
    pub fn label(self) -> &'static str {
        if self == Target::Neon { "armv8-a" } else { self.cpu() }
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
            Target::Baseline | Target::Neon => 4,
        }
    }

    /// Whether masks have registers of their own, and gathers and scatters take them.
    pub(super) fn has_mask_registers(self) -> bool {
        self == Target::Avx512
    }

    /// LLVM would turn a comparison and a choice into `fminnm` or `fmaxnm`, which give a NaN for a
    /// signalling one where the choice gives the other operand.
    pub(super) fn selects_floats_as_bits(self) -> bool {
        self == Target::Neon
    }

    pub(super) fn converts_halves(self) -> bool {
        self != Target::Baseline
    }
}
