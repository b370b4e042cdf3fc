//! The host's cores and their vector units.

mod compiler;
mod host_function;
mod llvm;
mod loader;
mod pool;
mod processor;
mod run;
mod scheduler;

use std::any::Any;
use std::sync::{Arc, OnceLock};

use isokern_codegen::cpu::Target;
use isokern_ir::{Geometry, Module};

use crate::compile::exit;
use crate::driver::{Arg, Code, Compiler, Description, Driver, Memory, Outcome, Stream};
use crate::host::{self, HostMemory, HostStream, Runner};
use crate::interpreter::{self, OnCallingThread};
use crate::{Result, settings};
use compiler::CpuCompiler;
pub(crate) use compiler::translate_for;
pub use host_function::{HostFunction, Threads};
use llvm::Toolchain;
use pool::Pool;
use run::{Native, OnPool};

/// The best level that this processor has, and why it interprets kernels, if it does.
pub(crate) fn discover() -> Result<(Arc<dyn Driver>, Option<String>)> {
    let threads = threads()?;
    let Some(target) = processor::levels().find(|&level| processor::supports(level).is_ok()) else {
        let reason = processor::check_system().err();
        return Ok((interpreter::driver(&processor::name()), reason));
    };
    let toolchain = Toolchain::get();
    toolchain.check_named()?;
    Ok((open(target, threads), toolchain.library().err().map(String::from)))
}

type Level = (&'static str, Result<Arc<dyn Driver>, String>);

/// Each level of this architecture, if it can be compiled for.
pub(crate) fn levels() -> Vec<Level> {
    let level = |target| {
        processor::supports(target)?;
        exit::keep_out(|| Ok(Toolchain::get().load())).map_err(|error| error.to_string())??;
        Ok(open(target, threads().map_err(|error| error.to_string())?))
    };
    processor::levels().map(|target| (target.name(), level(target))).collect()
}

fn threads() -> Result<u32> {
    let cores = || std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
    Ok(settings::threads()?.unwrap_or_else(cores))
}

fn open(target: Target, threads: u32) -> Arc<dyn Driver> {
    static POOL: OnceLock<Pool> = OnceLock::new();
    let toolchain = Toolchain::get();
    let compiler = match toolchain.library().map(|library| library.version) {
        Ok(Some(version)) => format!("LLVM {version}"),
        Ok(None) => "LLVM".into(),
        Err(_) => "cached code or the interpreter".into(),
    };
    let description = Description {
        name: processor::name(),
        target: format!("{}, {compiler}", target.name()),
        native: true,
        software: false,
        limits: host::limits(threads),
    };
    let (compiler, pool) =
        (CpuCompiler { target, toolchain }, POOL.get_or_init(|| Pool::new(threads)));
    Arc::new(Cpu { description, compiler, pool })
}

struct Cpu {
    description: Description,
    compiler: CpuCompiler,
    pool: &'static Pool,
}

impl Driver for Cpu {
    fn description(&self) -> &Description {
        &self.description
    }

    /// Rows as long as the grid allows, for contiguous vectors. A small grid gets small groups, so
    /// that every thread has some.
    fn group_size_for(&self, items: [u64; 3]) -> [u32; 3] {
        let few = items.iter().fold(1, |all: u64, &n| all.saturating_mul(n)) < 1 << 14;
        let mut room = if few { 64 } else { 256 };
        items.map(|items| {
            let size = [1, 4, 16, 64].into_iter().find(|&size| items < 2 * u64::from(size));
            let size = size.unwrap_or(room).min(room);
            room /= size;
            size
        })
    }

    fn compiler(&self) -> Option<&dyn Compiler> {
        Some(&self.compiler)
    }

    fn interpret(&self, module: &Arc<Module>, kernel: usize) -> Result<Box<dyn Code>> {
        interpreter::program(module, kernel)
    }

    fn allocate(&self, _: crate::MemoryKind, bytes: u64) -> Result<Box<dyn Memory>> {
        Ok(Box::new(HostMemory::new(bytes)?))
    }

    fn stream(&self) -> Result<Arc<dyn Stream>> {
        Ok(Arc::new(HostStream(NativeOrInterpreted(OnPool::new(self.pool)))))
    }
}

/// With no LLVM, the kernels that are not in the cache are interpreted.
struct NativeOrInterpreted(OnPool);

impl Runner for NativeOrInterpreted {
    unsafe fn run(
        &self,
        code: &dyn Code,
        geometry: &Geometry,
        args: &[Arg<'_>],
    ) -> Result<Outcome> {
        if let Some(function) = (code as &dyn Any).downcast_ref::<HostFunction>() {
            return function.run(self.0.pool, args);
        }
        let is_native = (code as &dyn Any).is::<Native>();
        let runner: &dyn Runner = if is_native { &self.0 } else { &OnCallingThread };
        // SAFETY: the caller's promises are passed on, to the runner that is for this code.
        unsafe { runner.run(code, geometry, args) }
    }
}
