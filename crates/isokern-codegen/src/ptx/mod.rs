//! PTX for NVIDIA GPUs, from sm_70 on.
//!
//! Each IR instruction becomes a few PTX ones on virtual registers. The driver's assembler folds
//! the constants and copies that this leaves, and schedules the rest. None of the user's text goes
//! into the output: the entry has a fixed name, and messages stay on the host.

mod cast;
mod control;
mod float;
mod integer;
mod memory;
mod parameters;
mod shuffle;
mod sync;
mod writer;

use std::ffi::CStr;
use std::fmt;

use isokern_ir::analysis::Aliasing;
use isokern_ir::lower::{Sites, Support, expand_float_atomics, lower_reports};
use isokern_ir::passes::Prepared;
use isokern_ir::{AtomicOp, Type};

use self::memory::{MAX_PRIVATE_BYTES, Pointers};
pub use self::parameters::parameter_words;
use self::parameters::{GEOMETRY_WORDS, MAX_PARAMETERS};
use self::writer::Writer;

/// The name of every kernel's entry.
pub const ENTRY: &CStr = c"isokern";

/// One kernel. Its entry takes [`parameter_words`], and only the group size that it was made for.
#[derive(Clone, Debug)]
pub struct Ptx {
    pub text: String,
    pub sites: Sites,
    /// A launch's dynamic shared memory is this plus the bytes that its grid asks for.
    pub fixed_shared_bytes: u64,
}

/// What a kernel has too much of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Parameters(usize),
    PrivateMemory(u64),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Refusal::Parameters(count) => write!(
                f,
                "its arguments hold {count} numbers and pointers, and CUDA takes \
                 {MAX_PARAMETERS}; pass the large ones in buffers"
            ),
            Refusal::PrivateMemory(bytes) => write!(
                f,
                "its local arrays take {bytes} bytes an item, and CUDA allows \
                 {MAX_PRIVATE_BYTES}; keep the large ones in buffers"
            ),
        }
    }
}

impl std::error::Error for Refusal {}

pub fn emit(prepared: &Prepared) -> Result<Ptx, Refusal> {
    let mut kernel = prepared.kernel().clone();
    if kernel.parameters.len() > MAX_PARAMETERS {
        return Err(Refusal::Parameters(kernel.parameters.len()));
    }
    let group_size @ [x, y, z] = prepared.specialization().group_size;
    let mut function = prepared.function().clone();
    expand_float_atomics(&mut function, |op, ty, _| match (op, ty) {
        (AtomicOp::FAdd, Type::F32) if !kernel.fast_math => Support::FlushesSubnormals,
        (AtomicOp::FAdd, _) => Support::Exact,
        _ => Support::Missing,
    });
    let sites = lower_reports(&mut function, &mut kernel, group_size, Type::I64);

    let pointers = Pointers::new(prepared.module(), &function)?;
    let aliasing = Aliasing::of(&function, &kernel, prepared.specialization());
    let mut writer = Writer::new(&function, pointers, aliasing, kernel.fast_math, group_size);
    for (position, &parameter) in function.body.params.iter().enumerate() {
        writer.parameter(position, parameter);
    }
    writer.region(&function.body, &[]);

    let (entry, registers) = (ENTRY.to_string_lossy(), writer.declarations());
    let parameter_bytes = 8 * (GEOMETRY_WORDS + function.body.params.len());
    let Writer {
        text: body, pointers: Pointers { globals, locals, fixed_shared_bytes, .. }, ..
    } = writer;
    // The driver compiles for the GPU that it has, whatever older target the text names.
    let text = format!(
        ".version 6.4\n.target sm_70\n.address_size 64\n\n{globals}\n\
         .visible .entry {entry}(.param .align 8 .b8 words[{parameter_bytes}])\n\
         .reqntid {x}, {y}, {z}\n{{\n{registers}{locals}{body}}}\n"
    );
    Ok(Ptx { text, sites, fixed_shared_bytes })
}

#[cfg(test)]
mod tests;
