//! A generated kernel, with all that its launch needs.

use std::fmt;

use isokern_ir::lower::Support;
use isokern_ir::lower::portable::{Features, FloatFeatures};
use isokern_ir::{Constant, Geometry, Module};

use super::{Abilities, MAX_ITEMS, edge, effect, generate};
use crate::seeded::choices::{Choices, Random};

/// Its parameters are the input, the output, the output again if `overlapping`, and the scalars.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub module: Module,
    pub geometry: Geometry,
    /// Otherwise any group size gives the same result.
    pub grouped: bool,
    pub overlapping: bool,
    pub scalars: Vec<Constant>,
    pub(super) data_seed: u64,
    pub(super) output_words: usize,
}

impl Sample {
    pub fn new(seed: u64) -> Self {
        Self::within(seed, &Abilities::ALL)
    }

    pub fn within(seed: u64, abilities: &Abilities) -> Self {
        generate(Choices::seeded(seed), abilities).0
    }

    pub fn input(&self) -> Vec<u64> {
        edge::words(self.data_seed, MAX_ITEMS as usize)
    }

    /// What the output holds before the launch.
    pub fn output(&self) -> Vec<u64> {
        let noise = edge::words(self.data_seed + 1, 509);
        let zeros = std::iter::repeat_n(0, effect::RESERVED_BYTES as usize / 8);
        zeros.chain(noise.into_iter().cycle()).take(self.output_words).collect()
    }

    /// Those of an imagined device, each by the toss of a coin.
    pub fn features(&self) -> Features {
        let mut random = Random(self.data_seed);
        let mut toss = || random.word() & 1 == 1;
        let mut float = || FloatFeatures {
            fused: toss(),
            exact_division: toss(),
            exact_root: toss(),
            exact_rounding: toss(),
            atomic_add: if toss() { Support::Exact } else { Support::Missing },
        };
        let (single, double) = (float(), Some(float()));
        let [narrow_memory, wide_atomics, sub_groups, multiply_in_halves] =
            [(); 4].map(|()| toss());
        let hide_patterns = toss();
        Features {
            narrow_memory,
            wide_atomics,
            sub_groups,
            multiply_in_halves,
            hide_patterns,
            single,
            double,
        }
    }

    pub fn instruction_count(&self) -> usize {
        let mut count = 0;
        self.module.functions.iter().for_each(|function| function.body.walk(&mut |_| count += 1));
        count
    }
}

/// The module's text, after comments that describe the launch.
impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Geometry { group_size, items, shared_bytes } = self.geometry;
        let note = if self.grouped { "" } else { " (or as the device chooses)" };
        writeln!(f, "// {items:?} items in groups of {group_size:?}{note}")?;
        let scalars: Vec<_> = self.scalars.iter().map(|scalar| scalar.bits()).collect();
        writeln!(f, "// launch_shared_bytes {shared_bytes}, scalars (hex) {scalars:x?}")?;
        self.module.fmt(f)
    }
}
