//! Kernels as object files: LLVM writes them, and we load them ourselves.

use isokern_codegen::cpu::abi::Frames;
use isokern_codegen::cpu::{self, LLVM_PASSES, Target};
use isokern_ir::Module;
use isokern_ir::passes::{Prepared, Tuning};

use super::llvm::{Output, Toolchain};
use super::run::Native;
use super::{loader, processor};
use crate::compile::{Compiler, Dump, join_image, split_image};
use crate::driver::Code;
use crate::{Error, ErrorKind, Result};

pub(super) struct CpuCompiler {
    pub target: Target,
    pub toolchain: &'static Toolchain,
}

fn failed(reason: String) -> Error {
    Error::new(ErrorKind::Compile, reason)
}

/// An image for a level that this processor need not have.
pub(crate) fn translate_for(
    target: Target,
    prepare: impl FnOnce(Tuning) -> Prepared,
) -> Result<Vec<u8>> {
    let compiler = CpuCompiler { target, toolchain: Toolchain::get() };
    compiler.translate(&prepare(compiler.tuning()), &Dump::OFF)
}

impl Compiler for CpuCompiler {
    fn target(&self) -> &str {
        self.target.label()
    }

    fn ready_targets(&self) -> Vec<&'static str> {
        let levels = processor::levels().skip_while(|&level| level != self.target);
        levels.map(Target::label).collect()
    }

    fn toolchain(&self) -> Result<&str, &str> {
        self.toolchain.library().map(|library| &*library.identity)
    }

    fn start(&self) -> Result<()> {
        self.toolchain.start()
    }

    fn tuning(&self) -> Tuning {
        Tuning::cpu()
    }

    fn translate(&self, prepared: &Prepared, dump: &Dump) -> Result<Vec<u8>> {
        let program = cpu::compile(prepared, self.target)
            .map_err(|reason| Error::new(ErrorKind::Unsupported, reason))?;
        dump.write("ll", program.text.as_bytes());
        let llvm = self.toolchain.load().map_err(|reason| failed(reason.into()))?;
        let emit = |output| llvm.compile(&program.text, LLVM_PASSES, self.target, output);
        if dump.is_on() {
            dump.write("s", &emit(Output::Assembly).map_err(failed)?);
        }
        let mut words = vec![program.scratch_bytes];
        words.extend(program.frames.iter().flat_map(|frames| [frames.offset, frames.stride]));
        Ok(join_image(emit(Output::Object).map_err(failed)?, &words))
    }

    unsafe fn load(&self, image: &[u8], module: &Module) -> Result<Box<dyn Code>> {
        let (object, (scratch_bytes, frames)) = split_image(image, |words| match *words {
            [bytes] => Some((bytes, None)),
            [bytes, offset, stride] => Some((bytes, Some(Frames { offset, stride }))),
            _ => None,
        })?;
        let code = loader::load(object, self.target.architecture()).map_err(failed)?;
        Ok(Box::new(Native { code, scratch_bytes, frames, messages: module.messages.clone() }))
    }
}
