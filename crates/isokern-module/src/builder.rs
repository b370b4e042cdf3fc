//! Making a module.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use isokern_field::Layout;
use isokern_ir::signature::Source;
use isokern_runtime::global::Copies;
use isokern_runtime::library::{self, ready};
use isokern_runtime::{Error, Extent, Grid, Result};

use crate::format::{Contents, SavedKernel, SavedLayout, SavedStep, Variable};
use crate::kernel::Origin;
use crate::{Graph, Kernel, Module, during, find, invalid, rehearse};

/// What a module can hold ready code for. Every device can run it without.
///
/// ```
/// use isokern::module::Target;
///
/// for level in [Target::Avx512, Target::Avx2, Target::Baseline, Target::Neon] {
///     assert!(Target::CPU.contains(&level));
/// }
/// assert!(!Target::CPU.contains(&Target::Cuda));
/// assert_eq!(Target::Avx2.name(), "x86-64-v3");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Target {
    /// `cpu` on x86-64 with AVX-512.
    Avx512,
    /// `cpu` on x86-64 with AVX2.
    Avx2,
    /// `cpu` on any x86-64.
    Baseline,
    /// `cpu` on any AArch64.
    Neon,
    /// `cuda` on any GPU, as PTX.
    Cuda,
}

impl Target {
    /// Every level of `cpu`. The best that the processor has is chosen when a kernel is loaded.
    pub const CPU: &[Self] = &[Self::Avx512, Self::Avx2, Self::Baseline, Self::Neon];

    /// What a module calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Avx512 => "x86-64-v4",
            Self::Avx2 => "x86-64-v3",
            Self::Baseline => "x86-64",
            Self::Neon => "armv8-a",
            Self::Cuda => ready::PTX,
        }
    }
}

/// Gathers what a [`Module`] is to hold. It needs no GPU, and the same calls give the same bytes.
///
/// A mistake is reported by [`to_bytes`](Self::to_bytes) or [`save`](Self::save).
///
/// ```
/// # use isokern::prelude::*;
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("example");
/// use isokern::field::Layout;
/// use isokern::graph::Graph;
/// use isokern::module::{Module, Target};
///
/// #[kernel]
/// fn number(out: &mut [usize]) {
///     out[global_id().x] = local_id().x;
/// }
///
/// let builder = Module::builder()
///     .kernel(number::export())
///     .graph(&Graph::builder("reset").fill("out", 0usize).build()?)
///     .layout("line", &Layout::new().dense([8]).field::<f32>("heat"))
///     .ready_for(&[Target::Cuda])
///     .group_size("number", 64);
/// builder.save(&path)?;
/// assert_eq!(std::fs::read(&path).unwrap(), builder.to_bytes()?);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct ModuleBuilder {
    contents: Contents,
    /// The static behind each variable.
    globals: Vec<Arc<Copies>>,
    targets: Vec<Target>,
    groups: Vec<(String, Grid)>,
    /// The first.
    mistake: Option<Error>,
}

impl ModuleBuilder {
    /// Adds `my_kernel::export()`, and the globals that it uses.
    pub fn kernel(mut self, kernel: impl Into<Kernel>) -> Self {
        let added = self.add(&kernel.into());
        self.with_mistake(added.err())
    }

    /// Adds a graph, and the kernels that it launches.
    pub fn graph(mut self, graph: &Graph) -> Self {
        let mut saved = graph.0.saved.clone();
        for step in &mut saved.steps {
            if let SavedStep::Launch { kernel, .. } = step {
                match self.add(&graph.0.kernels[*kernel as usize]) {
                    Ok(place) => *kernel = place as u64,
                    Err(error) => return self.with_mistake(Some(error)),
                }
            }
        }
        self.contents.graphs.push(saved);
        self
    }

    /// Adds a layout. A kernel or a graph gets ready code for it, if each field and level that it takes
    /// has the name of one of the layout's.
    pub fn layout<const D: usize>(mut self, name: &str, layout: &Layout<D>) -> Self {
        let described = isokern_field::erased::describe(layout);
        let add = |description| {
            self.contents.layouts.push(SavedLayout { name: name.into(), description })
        };
        let added = described.map(add);
        self.with_mistake(added.err())
    }

    /// Asks for ready code. For a level of `cpu` that takes LLVM here, and spares it where the module
    /// is loaded.
    pub fn ready_for(mut self, targets: &[Target]) -> Self {
        self.targets.extend(targets);
        self.targets.sort();
        self.targets.dedup();
        self
    }

    /// Asks for ready code for launches of a kernel with groups of this size too.
    ///
    /// Otherwise it has code for the grids of its graphs, for the group size that it fixes, or for
    /// [`Grid::items`]; and failing those, for groups of 256.
    pub fn group_size(mut self, kernel: &str, size: impl Into<Extent>) -> Self {
        self.groups.push((kernel.into(), Grid::groups(1, size)));
        self
    }

    /// The module's file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.finish().map_err(during("cannot make the module"))
    }

    /// Writes the file. A reader, or a crash, finds the old one or the whole new one.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, bytes) = (path.as_ref(), self.to_bytes()?);
        isokern_array::replace_file(path, |file| file.write_all(&bytes))
    }

    /// For a compiler of C++.
    #[doc(hidden)]
    pub fn __from_contents(contents: Contents) -> Self {
        Self { contents, ..Self::default() }
    }

    fn finish(&self) -> Result<Vec<u8>> {
        self.mistake.clone().map_or(Ok(()), Err)?;
        let mut contents = self.contents.clone();
        contents.validate().map_err(invalid)?;
        let names = || contents.kernels.iter().map(|it| it.signature.name.as_str());
        let place = |(name, grid): &(String, Grid)| Ok((find("kernel", name, names())?, *grid));
        let groups = self.groups.iter().map(place).collect::<Result<Vec<_>>>()?;
        if !self.targets.is_empty() {
            // SAFETY: it holds no machine code yet, and its kernels are only rehearsed.
            let module = unsafe { Module::__from_contents(contents.clone()) }?;
            contents.images = rehearse::images(&module, &groups, &self.targets)?;
            contents.abi = ready::abi();
        }
        contents.to_bytes()
    }

    /// Gives its place. A kernel that is added twice is there once.
    fn add(&mut self, kernel: &Kernel) -> Result<usize> {
        let Origin::Exported(code) = kernel.0.origin else {
            return Err(invalid(format!(
                "kernel `{}` is from a module, and cannot be saved in another",
                kernel.name()
            )));
        };
        let (code, mut signature) = (code()?, kernel.0.signature.clone());
        signature
            .sources
            .extend(code.globals().iter().map(|it| Source::Variable(self.variable(it) as u64)));
        let text = library::run_passes(|| {
            let mut module = isokern_ir::Module::clone(code.module());
            module.kernels[0].name.clone_from(&signature.name);
            Ok(module.to_string())
        })?;
        let (saved, kernels) = (SavedKernel { signature, text }, &mut self.contents.kernels);
        match kernels.iter().position(|known| known.signature.name == saved.signature.name) {
            Some(place) if kernels[place] == saved => Ok(place),
            Some(_) => Err(invalid(format!(
                "two kernels are named `{}`; rename one with `Export::named`",
                kernel.name()
            ))),
            None => {
                kernels.push(saved);
                Ok(kernels.len() - 1)
            }
        }
    }

    fn variable(&mut self, global: &Arc<Copies>) -> usize {
        self.globals.iter().position(|known| Arc::ptr_eq(known, global)).unwrap_or_else(|| {
            let isokern_ir::Global { name, layout, constant, initial } =
                global.definition().clone();
            let (symbol, bytes, is_constant) = (name, layout.size, constant);
            self.contents.variables.push(Variable {
                symbol,
                bytes,
                is_constant,
                initial,
                ..Default::default()
            });
            self.globals.push(global.clone());
            self.globals.len() - 1
        })
    }

    fn with_mistake(mut self, mistake: Option<Error>) -> Self {
        self.mistake = self.mistake.or(mistake);
        self
    }
}

impl std::fmt::Debug for ModuleBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names = Vec::from_iter(self.contents.kernels.iter().map(|it| &it.signature.name));
        f.debug_struct("ModuleBuilder")
            .field("kernels", &names)
            .field("targets", &self.targets)
            .finish_non_exhaustive()
    }
}
