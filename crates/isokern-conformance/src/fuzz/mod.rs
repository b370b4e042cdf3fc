//! Mutation fuzzing of what reads a saved module. A target may refuse its input, but never panics.
//!
//! The tests run a few rounds. For more: `cargo run -p isokern-conformance --example fuzz`.

mod bytes;
mod structure;
mod text;

use isokern_ir::Module;
use isokern_runtime::Device;

use crate::seeded::{Choices, Choose, Sample};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Reader,
    Parser,
    Verifier,
}

/// What is mutated.
pub struct Corpus {
    bodies: [Vec<u8>; 2],
    kernels: Vec<Module>,
}

/// Between them, their kernels have nearly every form of the IR.
const TOPICS: [&str; 7] = [
    "printing::",
    "globals::",
    "atomics::",
    "sub_groups::",
    "pointers::",
    "fields::lists::",
    "language::text::",
];

impl Target {
    pub const ALL: [Self; 3] = [Self::Reader, Self::Parser, Self::Verifier];

    /// Whether the input that this seed gives was accepted.
    pub fn run(self, corpus: &Corpus, seed: u64) -> bool {
        let dice = &mut Choices::seeded(seed);
        let kernel =
            |dice: &mut Choices| &corpus.kernels[dice.below(corpus.kernels.len() as u64) as usize];
        match self {
            Self::Reader => bytes::read(&corpus.bodies, dice),
            Self::Parser => text::parse([kernel(dice), kernel(dice)], dice),
            Self::Verifier => structure::verify(kernel(dice), dice),
        }
    }
}

impl Corpus {
    /// A `wide` one also has the kernels of many cases, and takes seconds to gather.
    pub fn gather(wide: bool) -> Self {
        let file = crate::cases::modules::FORMAT_1;
        let saved = isokern_module::format::Contents::from_bytes(file).expect("it loads").kernels;
        let texts = saved.into_iter().map(|kernel| kernel.text);
        let texts = texts
            .chain((0..if wide { 40 } else { 4 }).map(|seed| Sample::new(seed).module.to_string()));
        let mut kernels =
            Vec::from_iter(texts.map(|text| isokern_ir::parse(&text).expect("it was printed")));
        let is_wanted = |name: &str| wide && TOPICS.iter().any(|topic| name.starts_with(topic));
        for case in crate::cases()
            .filter(|case| is_wanted(case.name()) && !case.is_soak_on(&Device::check(0)))
        {
            kernels.extend(
                case.kernels(&Device::check(0)).1.iter().map(|it| Module::clone(&it.module)),
            );
        }
        Self { bodies: bytes::bodies(file), kernels }
    }
}

fn place(dice: &mut Choices, length: usize) -> usize {
    dice.below(length.max(1) as u64) as usize
}
