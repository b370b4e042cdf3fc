//! From a verified kernel to code on a device, by way of the disk cache.

mod ahead;
mod compiler;
mod dump;
pub(crate) mod exit;
pub mod ready;
mod remember;
mod stack;

use std::path::PathBuf;
use std::sync::{Arc, Once, OnceLock};
use std::time::Instant;

pub use ahead::Compilation;
pub use compiler::Compiler;
pub(crate) use compiler::{join_image, library_identity, split_image};
pub use dump::Dump;
use isokern_ir::passes::prepare;
use isokern_ir::{Module, Specialization};
pub(crate) use remember::remember;
pub(crate) use stack::on_a_deep_stack;
pub use stack::run_passes;
use tracing::{debug, info, info_span};

use crate::cache::{Cache, Key};
use crate::driver::Code;
use crate::sync::catch_panic;
use crate::{Device, Error, ErrorKind, Result, console, observe, settings};

/// What the environment asks for. It is read once, and never changes.
pub(crate) struct Options {
    cache: Option<Cache>,
    dump: Option<PathBuf>,
}

impl Options {
    pub fn get() -> Result<&'static Self> {
        static OPTIONS: OnceLock<Result<Options>> = OnceLock::new();
        let read = || {
            let cache = if cfg!(test) { None } else { Cache::from_env()? };
            Ok(Self { cache, dump: settings::dump_folder()? })
        };
        OPTIONS.get_or_init(read).as_ref().map_err(Error::clone)
    }

    pub fn has_cache(&self) -> bool {
        self.cache.is_some()
    }
}

/// One kernel of a verified module, in one shape, for one device.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub device: &'a Device,
    pub module: &'a Arc<Module>,
    pub kernel: usize,
    pub specialization: Specialization,
}

enum Made {
    Compiled(Box<dyn Code>),
    Cached(Box<dyn Code>),
}

impl Request<'_> {
    pub fn name(&self) -> &str {
        &self.module.kernels[self.kernel].name
    }

    pub fn code(&self) -> Result<Box<dyn Code>> {
        let (kernel, device, group) = (self.name(), self.device, self.specialization.group_size);
        let _span = info_span!(target: "isokern", "compile", kernel, %device, ?group).entered();
        let start = Instant::now();
        let made = catch_panic(|| self.make()).map_err(|panic| {
            let message = format!("a bug in isokern stopped its compilation for {device}: {panic}");
            Error::new(ErrorKind::Compile, message)
        })??;
        let end = Instant::now();
        observe::compiled(kernel, device, start..end, matches!(made, Made::Cached(_)));
        let time = end - start;
        Ok(match made {
            Made::Compiled(code) => {
                info!(target: "isokern", kernel, %device, ?time, "compiled a kernel");
                code
            }
            Made::Cached(code) => {
                info!(target: "isokern", kernel, %device, ?time, "loaded a kernel from the cache");
                code
            }
        })
    }

    fn make(&self) -> Result<Made> {
        let Options { cache, dump } = Options::get()?;
        let dump = Dump::begin(dump.as_deref(), self);
        let Some(compiler) = self.device.driver().compiler() else { return self.interpret() };
        if let Some(code) = self.load_ready(compiler).filter(|_| !dump.is_on()) {
            return code.map(Made::Cached);
        }
        let source = (self.module, self.kernel, self.specialization, compiler.target());
        let cache = cache.as_ref().map(|cache| (cache, Key::new(&source)));
        // A dump shows the steps of a compilation, so there must be one.
        if !dump.is_on()
            && compiler.toolchain().is_ok()
            && let Some(code) = self.load_cached(compiler, cache)?
        {
            return Ok(Made::Cached(code));
        }
        on_a_deep_stack(&|| exit::keep_out(|| compiler.start()))?;
        match compiler.toolchain() {
            Ok(toolchain) => {
                let cache = cache.map(|(cache, key)| (cache, key.with_toolchain(toolchain)));
                on_a_deep_stack(&|| self.translate(compiler, cache, &dump)).map(Made::Compiled)
            }
            Err(reason) => match self.load_cached(compiler, cache)? {
                Some(code) => Ok(Made::Cached(code)),
                None => {
                    self.device.lose_toolchain(reason);
                    ready::tell_if_dropped();
                    self.interpret()
                }
            },
        }
    }

    fn interpret(&self) -> Result<Made> {
        self.device.warn_once();
        let interpret = || self.device.driver().interpret(self.module, self.kernel);
        on_a_deep_stack(&interpret).map(Made::Compiled)
    }

    fn load_ready(&self, compiler: &dyn Compiler) -> Option<Result<Box<dyn Code>>> {
        let (offer, at) = ready::find(compiler, (self.module, self.kernel), self.specialization)?;
        // SAFETY: whoever offered it has promised that this build made it, from IR with this hash.
        Some(exit::keep_out(|| unsafe { compiler.load(&offer[at].bytes, self.module) }))
    }

    fn load_cached(
        &self,
        compiler: &dyn Compiler,
        cache: Option<(&Cache, Key)>,
    ) -> Result<Option<Box<dyn Code>>> {
        let Some((cache, key)) = cache else { return Ok(None) };
        let image = match compiler.toolchain() {
            Ok(toolchain) => cache.get(&key.with_toolchain(toolchain)),
            Err(_) => cache.get_from_any_toolchain(&key),
        };
        let miss = |reason: &dyn std::fmt::Display| {
            debug!(target: "isokern", kernel = self.name(), %reason, "not in the cache");
        };
        let Ok(image) = image.inspect_err(|reason| miss(reason)) else { return Ok(None) };
        // SAFETY: the checksum says that this compiler made the image, from this module.
        let code = exit::keep_out(|| Ok(unsafe { compiler.load(&image, self.module) }))?;
        Ok(code.inspect_err(|reason| miss(reason)).ok())
    }

    fn translate(
        &self,
        compiler: &dyn Compiler,
        cache: Option<(&Cache, Key)>,
        dump: &Dump,
    ) -> Result<Box<dyn Code>> {
        let prepared = prepare(self.module, self.kernel, &self.specialization, &compiler.tuning());
        if dump.is_on() {
            dump.write("prepared.ir", prepared.module().to_string().as_bytes());
        }
        // An exit waits for the entry to be stored too, so that it leaves no half-written file.
        let (code, stored) = exit::keep_out(|| {
            let image = compiler.translate(&prepared, dump)?;
            // SAFETY: the compiler has just made it, from this module.
            let code = unsafe { compiler.load(&image, self.module) }?;
            Ok((code, cache.map(|(cache, key)| (cache.folder(), cache.put(&key, &image)))))
        })?;
        if let Some((folder, Err(error))) = stored {
            static WARNED: Once = Once::new();
            WARNED.call_once(|| {
                console::warn(&format!(
                    "cannot keep compiled kernels in {folder:?}: {error}; each run will compile \
                     them again. Set ISOKERN_CACHE to another folder, or to `off`"
                ));
            });
        }
        Ok(code)
    }
}
