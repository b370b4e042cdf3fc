//! Device code as a program's binary carries it. Every later release must read what this writes.
//!
//! | Bytes | What |
//! |---|---|
//! | 16 | [`MAGIC`] |
//! | 8 | The format's version, which is 1 |
//! | 8 | 0 for a [`Program`], and 1 for relocatable code that has yet to be linked |
//! | 8 | The length of the contents |
//! | 32 | Their BLAKE3 hash |
//!
//! The contents are the fields of the types here, in order. A number takes eight little-endian
//! bytes, and a list or a text comes after its length.

pub use isokern_module::format::{Pointer, Variable};
use isokern_module::format::{Read, Stored};
use isokern_module::stored_fields;

use crate::Source;

pub const MAGIC: &[u8; 16] = b"\x7fisokern device\0";
pub const HEADER_BYTES: usize = 72;
const VERSION: u64 = 1;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Container {
    Program(Program),
    Relocatable(Source),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    pub kernels: Vec<Kernel>,
    pub variables: Vec<Variable>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// As the host's code registers it.
    pub symbol: String,
    /// An unoptimised module with this one kernel and no globals, in the IR's text form.
    pub module: String,
    /// One for each parameter.
    pub bindings: Vec<Binding>,
    /// The most items in a group, from `__launch_bounds__`.
    pub most_items: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// The bytes at an offset in one of the C++ arguments.
    Argument { index: u64, offset: u64 },
    /// A pointer to one of the program's variables.
    Variable(u64),
    /// What `clock` starts from, which rises with each launch.
    Clock,
    /// In a cooperative launch, a pointer to two words of its own that start as 0. Otherwise null.
    GridBarrier,
}

fn damaged<T>() -> Read<T> {
    Err("its device code is damaged; build it again".into())
}

impl Container {
    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut contents, mut bytes) = (Vec::new(), MAGIC.to_vec());
        match self {
            Self::Program(program) => program.write(&mut contents),
            Self::Relocatable(source) => source.write(&mut contents),
        }
        let kind = matches!(self, Self::Relocatable(_)).into();
        [VERSION, kind, contents.len() as u64].iter().for_each(|number| number.write(&mut bytes));
        bytes.extend(blake3::hash(&contents).as_bytes());
        bytes.extend(contents);
        bytes
    }

    /// How many bytes it takes in all, from its first [`HEADER_BYTES`].
    pub fn length(header: &[u8]) -> Read<usize> {
        let rest =
            &mut header.strip_prefix(MAGIC).ok_or("its device code is not from `isokern cc`")?;
        match <[u64; 3]>::read(rest).or_else(|_| damaged())? {
            [VERSION, _, length @ ..=0xffff_ffff] => Ok(HEADER_BYTES + length as usize),
            [version @ (2..), ..] => Err(format!(
                "its device code has format {version}, and this release reads up to {VERSION}; \
                 update isokern"
            )),
            _ => damaged(),
        }
    }

    pub fn is_relocatable(header: &[u8]) -> bool {
        header.starts_with(MAGIC) && header.get(24..32) == Some(&1u64.to_le_bytes())
    }

    /// Reads the one at the start of these bytes.
    pub fn from_bytes(bytes: &[u8]) -> Read<Self> {
        let Some(mut contents) = bytes.get(HEADER_BYTES..Self::length(bytes)?) else {
            return damaged();
        };
        if blake3::hash(contents).as_bytes()[..] != bytes[40..HEADER_BYTES] {
            return damaged();
        }
        let read = match u64::read(&mut &bytes[24..])? {
            0 => Program::read(&mut contents).and_then(Program::checked).map(Self::Program),
            1 => Source::read(&mut contents).map(Self::Relocatable),
            _ => damaged(),
        };
        read.or_else(|_| damaged())
    }
}

impl Program {
    fn checked(self) -> Read<Self> {
        let exists = |variable: u64| variable < self.variables.len() as u64;
        let is_sound = |variable: &Variable| variable.is_sound(self.variables.len());
        let mut bindings = self.kernels.iter().flat_map(|kernel| &kernel.bindings);
        let is_bound = bindings.all(|it| !matches!(it, &Binding::Variable(it) if !exists(it)));
        if is_bound && self.variables.iter().all(is_sound) { Ok(self) } else { damaged() }
    }
}

/// 0, the index and the offset; 1, the variable and 0; or 2 or 3, and two zeros.
impl Stored for Binding {
    fn write(&self, out: &mut Vec<u8>) {
        let numbers = match *self {
            Self::Argument { index, offset } => [0, index, offset],
            Self::Variable(variable) => [1, variable, 0],
            Self::Clock => [2, 0, 0],
            Self::GridBarrier => [3, 0, 0],
        };
        numbers.iter().for_each(|number| number.write(out));
    }

    fn read(rest: &mut &[u8]) -> Read<Self> {
        match [u64::read(rest)?, u64::read(rest)?, u64::read(rest)?] {
            [0, index, offset] => Ok(Self::Argument { index, offset }),
            [1, variable, 0] => Ok(Self::Variable(variable)),
            [2, 0, 0] => Ok(Self::Clock),
            [3, 0, 0] => Ok(Self::GridBarrier),
            _ => damaged(),
        }
    }
}

stored_fields! {
    Source { text, fast_math }
    Program { kernels, variables }
    Kernel { symbol, module, bindings, most_items }
}
