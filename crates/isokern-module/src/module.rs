//! A module that has been loaded.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use isokern_field::Layout;
use isokern_field::erased::{AnyTree, layout_of};
use isokern_lang::Element;
use isokern_runtime::library::ready::{self, Image};
use isokern_runtime::{Device, Queue, Result};

use crate::format::{self, Contents, SavedLayout, SavedStep, Variable};
use crate::variables::Variables;
use crate::{Graph, Kernel, ModuleBuilder, during, find, invalid};

/// Kernels, graphs, layouts of fields and device globals from one file. It belongs to no device.
///
/// Its kernels and graphs may outlive it. Each loading has globals of its own.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::field::Layout;
/// use isokern::graph::Graph;
/// use isokern::module::Module;
///
/// #[constant]
/// static GAIN: f32 = 1.0;
///
/// #[kernel]
/// fn amplify(samples: &mut [f32]) {
///     samples[global_id().x] *= *GAIN;
/// }
///
/// let file = Module::builder()
///     .kernel(amplify::export())
///     .graph(&Graph::builder("mute").fill("samples", 0.0f32).build()?)
///     .layout("line", &Layout::new().dense([8]).field::<f32>("heat"))
///     .to_bytes()?;
///
/// // SAFETY: we have made it ourselves, of a safe kernel.
/// let module = unsafe { Module::from_bytes(&file) }?;
/// assert_eq!(module.kernel("amplify")?.name(), module.kernels()[0].name());
/// assert_eq!(module.graph("mute")?.name(), module.graphs()[0].name());
/// assert!(module.layout::<1>("line").is_ok() && !module.has_ready_code());
/// module.write_global(&queue, "GAIN", &[4.0f32])?;
/// assert_eq!(module.read_global::<f32>(&queue, "GAIN")?, [4.0]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct Module {
    pub(crate) kernels: Vec<Kernel>,
    pub(crate) graphs: Vec<Graph>,
    pub(crate) layouts: Vec<SavedLayout>,
    shared: Arc<Shared>,
}

/// What its kernels keep alive.
pub(crate) struct Shared {
    pub variables: Variables,
    images: Arc<[Image]>,
}

impl Module {
    /// Starts to make one.
    pub fn builder() -> ModuleBuilder {
        ModuleBuilder::default()
    }

    /// Reads a file. One that is cut short, altered or from a later release is refused.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("example");
    /// use isokern::module::Module;
    ///
    /// Module::builder().save(&path)?;
    /// // SAFETY: we have made it ourselves.
    /// assert!(unsafe { Module::load(&path) }?.kernels().is_empty());
    /// # Ok::<(), isokern::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// A module is code, which may include machine code, so it must be trusted as a shared library is.
    /// The checksum finds accidents, and not attacks. If a kernel is `unsafe` or in C++, each launch of
    /// it must also have arguments that are valid for all that it does.
    pub unsafe fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let contents = format::read_file(path).and_then(|bytes| Contents::from_bytes(&bytes));
        // SAFETY: the caller's promise.
        let loaded = contents.and_then(|contents| unsafe { Self::__from_contents(contents) });
        loaded.map_err(during(format_args!("cannot load the module {path:?}")))
    }

    /// Like [`load`](Self::load), for a file's bytes.
    ///
    /// # Safety
    ///
    /// As for [`load`](Self::load).
    pub unsafe fn from_bytes(bytes: &[u8]) -> Result<Self> {
        // SAFETY: the caller's promise.
        let loaded =
            Contents::from_bytes(bytes).and_then(|it| unsafe { Self::__from_contents(it) });
        loaded.map_err(during("cannot load the module"))
    }

    /// # Safety
    ///
    /// As for [`load`](Self::load), and they are valid.
    #[doc(hidden)]
    pub unsafe fn __from_contents(contents: Contents) -> Result<Self> {
        let Contents { kernels, variables, layouts, graphs, abi, mut images } = contents;
        if abi != ready::abi() && !images.is_empty() {
            ready::note_dropped();
            images.clear();
        }
        // SAFETY: the caller trusts the file, which says that this build made them.
        let images = unsafe { ready::offer(images) };
        let shared = Arc::new(Shared { variables: Variables::new(variables), images });
        let kernels =
            Vec::from_iter(kernels.into_iter().map(|it| Kernel::loaded(it, shared.clone())));
        let check = |mut saved: format::SavedGraph| {
            let mut own = Vec::new();
            for step in &mut saved.steps {
                if let SavedStep::Launch { kernel, .. } = step {
                    let found = kernels.get(*kernel as usize);
                    own.push(
                        found.ok_or_else(|| invalid("a graph's kernel is missing".into()))?.clone(),
                    );
                    *kernel = own.len() as u64 - 1;
                }
            }
            Graph::check(saved, own)
        };
        let graphs = graphs.into_iter().map(check).collect::<Result<_>>();
        let graphs = graphs.map_err(|why| format::refusal(format!("it is malformed: {why}")))?;
        Ok(Self { kernels, graphs, layouts, shared })
    }

    /// Whether it has ready code, for any target, that this release of isokern made and so can run.
    pub fn has_ready_code(&self) -> bool {
        !self.shared.images.is_empty()
    }

    /// The kernel with this name. One in C++ is also found by its mangled name.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let mangled = self.kernels.iter().position(|it| it.0.signature.symbol == name);
        let at = find("kernel", name, self.kernels.iter().map(Kernel::name))
            .or_else(|error| mangled.ok_or(error))?;
        Ok(self.kernels[at].clone())
    }

    /// All its kernels, those of its graphs included.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// The graph with this name.
    pub fn graph(&self, name: &str) -> Result<Graph> {
        find("graph", name, self.graphs.iter().map(Graph::name)).map(|at| self.graphs[at].clone())
    }

    /// All its graphs.
    pub fn graphs(&self) -> &[Graph] {
        &self.graphs
    }

    /// The layout with this name, for [`Tree::new`](isokern_field::Tree::new).
    pub fn layout<const D: usize>(&self, name: &str) -> Result<Layout<D>> {
        match &self.saved_layout(name)?.description {
            found if found.axes == D => Ok(layout_of(found.clone())),
            found => Err(invalid(format!("the layout `{name}` has {} axes, not {D}", found.axes))),
        }
    }

    /// Waits for the work that writes this device's copy of a global, and gives all of it as `T`s.
    ///
    /// The name is that of its `static`, with as much of its path as tells it from the others.
    #[track_caller]
    pub fn read_global<T: Element>(&self, queue: &Queue, name: &str) -> Result<Vec<T>> {
        let (start, variable) = self.__global(queue.device(), name)?;
        let (bytes, size) = (variable.bytes as usize, size_of::<T>());
        if size == 0 || !bytes.is_multiple_of(size) {
            return Err(invalid(format!(
                "`{name}` has {bytes} bytes, which make no whole elements of {size}"
            )));
        }
        let mut values = vec![<T as bytemuck::Zeroable>::zeroed(); bytes / size];
        // SAFETY: both sides have this many bytes, and any bytes are a `T`.
        unsafe { queue.copy_raw(start, values.as_mut_ptr().cast(), bytes) }?.wait().map(|()| values)
    }

    /// Queues a write of all of this device's copy of a global. It has finished reading `values` when
    /// it returns.
    #[track_caller]
    pub fn write_global<T: Element>(&self, queue: &Queue, name: &str, values: &[T]) -> Result<()> {
        let (start, variable) = self.__global(queue.device(), name)?;
        let (bytes, given) = (variable.bytes as usize, size_of_val(values));
        if given != bytes {
            return Err(invalid(format!("`{name}` has {bytes} bytes, but was given {given}")));
        }
        // SAFETY: both sides have this many bytes.
        unsafe { queue.copy_raw(values.as_ptr().cast(), start, bytes) }.map(drop)
    }

    /// The raw allocation that is this device's copy of a global. It lasts as long as the kernels.
    #[doc(hidden)]
    pub fn __global(&self, device: &Device, name: &str) -> Result<(*mut u8, &Variable)> {
        let variables = &self.shared.variables;
        let symbols = variables.all.iter().map(|it| it.symbol.as_str());
        let is_last_part =
            |symbol: &str| symbol.strip_suffix(name).is_some_and(|it| it.ends_with("::"));
        let index = find("global", name, symbols.clone()).or_else(|error| {
            let mut ending = symbols.enumerate().filter(|it| is_last_part(it.1));
            ending.next().filter(|_| ending.next().is_none()).map(|it| it.0).ok_or(error)
        })?;
        Ok((variables.on(device, index)?, &variables.all[index]))
    }

    #[doc(hidden)]
    pub fn __tree(&self, queue: &Queue, layout: &str) -> Result<AnyTree> {
        AnyTree::new(queue, self.saved_layout(layout)?.description.clone())
    }

    fn saved_layout(&self, name: &str) -> Result<&SavedLayout> {
        find("layout", name, self.layouts.iter().map(|it| it.name.as_str()))
            .map(|at| &self.layouts[at])
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module")
            .field("kernels", &self.kernels)
            .field("graphs", &self.graphs)
            .finish_non_exhaustive()
    }
}
