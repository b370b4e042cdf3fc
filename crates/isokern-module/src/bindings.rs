//! Arguments by name.

use std::borrow::Cow;
use std::fmt;

use isokern_field::erased::{AnyTree, Handle};
use isokern_field::{Tree, TreeField, TreeLevel};
use isokern_ir::signature::{Parameter, Takes};
use isokern_lang::{Element, Plain};
use isokern_runtime::argument::{BufferView, BufferViewMut};
use isokern_runtime::library::Untyped;
use isokern_runtime::{BufferSlice, Device, Result};
use smallvec::SmallVec;

use crate::given::{Claim, Given, bytes_of, element_of};
use crate::{find, invalid};

/// The arguments of a [`Graph`](crate::Graph) or a [`Kernel`](crate::Kernel), by name.
///
/// One serves for any number of launches. Giving a name again replaces its argument.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::graph::{Bindings, Kernel};
///
/// #[kernel]
/// fn saxpy(y: &mut [f32], x: &[f32], a: f32) {
///     y[global_id().x] += a * x[global_id().x];
/// }
///
/// let (x, mut y) = (queue.upload(&[1.0f32, 2.0])?, queue.zeros::<f32>(2)?);
/// let mut bindings = Bindings::new();
/// bindings.buffer_mut("y", &mut y).buffer("x", &x).value("a", 3.0f32);
/// Kernel::from(saxpy::export()).launch(&queue, Grid::items(2), &bindings)?;
/// assert_eq!(queue.download(&y)?, [3.0, 6.0]);
/// # Ok::<(), isokern::Error>(())
/// ```
///
/// With views and fields:
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::field::{FieldMut, Layout, Level, Tree};
/// use isokern::graph::{Bindings, Kernel};
///
/// #[kernel]
/// fn relay(
///     mut to: ViewMut<i32, 1>,
///     from: View<i32, 1>,
///     mut heat: FieldMut<i32, 1>,
///     cells: Level<1>,
/// ) {
///     heat[0] += from[[0]];
///     to[[0]] = heat[0] + cells.extent()[0];
/// }
///
/// let tree = Tree::new(&queue, &Layout::new().dense([4]).named("cells").field::<i32>("heat"))?;
/// let (from, mut to) = (queue.upload(&[10])?, queue.zeros::<i32>(1)?);
/// let (relay, mut bindings) = (Kernel::from(relay::export()), Bindings::new());
/// bindings.view_mut("to", to.view_mut([1])?).view("from", from.view([1])?);
/// relay.launch(&queue, Grid::items(1), bindings.tree(&tree))?;
/// // The same, one by one.
/// bindings.field("heat", &tree.field::<i32>("heat")?).level("cells", &tree.level("cells")?);
/// relay.launch(&queue, Grid::items(1), &bindings)?;
/// assert_eq!(queue.download(&to)?, [24]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Default)]
pub struct Bindings<'a> {
    named: Vec<(Cow<'a, str>, Given)>,
    trees: Vec<AnyTree>,
}

/// One for each parameter.
pub(crate) type Matched<'a> = SmallVec<[Cow<'a, Given>; 8]>;

impl<'a> Bindings<'a> {
    /// No argument yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// A number, or anything else that a kernel takes by value.
    pub fn value<T: Plain>(&mut self, name: &str, value: T) -> &mut Self {
        let (element, bytes) = bytes_of(&value);
        self.set(name, Given::Value { claim: Claim::Exactly(element), bytes })
    }

    /// A buffer that is only read.
    pub fn buffer<T: Element>(&mut self, name: &str, buffer: &'a BufferSlice<T>) -> &mut Self {
        self.shaped(name, buffer, &[], false)
    }

    /// A buffer that may be written, or used as atomics.
    pub fn buffer_mut<T: Element>(
        &mut self,
        name: &str,
        buffer: &'a mut BufferSlice<T>,
    ) -> &mut Self {
        self.shaped(name, buffer, &[], true)
    }

    /// A view or an image that is only read.
    pub fn view<T: Element, const D: usize>(
        &mut self,
        name: &str,
        view: BufferView<'a, T, D>,
    ) -> &mut Self {
        let (buffer, shape) = view.__parts();
        self.shaped(name, buffer, &shape, false)
    }

    /// A view or an image that may be written.
    pub fn view_mut<T: Element, const D: usize>(
        &mut self,
        name: &str,
        view: BufferViewMut<'a, T, D>,
    ) -> &mut Self {
        let (buffer, shape) = view.__parts();
        self.shaped(name, buffer, &shape, true)
    }

    /// A sparse field, which may be written. It also serves for its level.
    pub fn field<T, const D: usize>(&mut self, name: &str, field: &TreeField<T, D>) -> &mut Self {
        self.set(name, Given::Handle { handle: Handle::of_field(field), is_writable: true })
    }

    /// A level of a tree, whose cells may be activated and deactivated.
    pub fn level<const D: usize>(&mut self, name: &str, level: &TreeLevel<D>) -> &mut Self {
        self.set(name, Given::Handle { handle: Handle::of_level(level), is_writable: true })
    }

    /// Each field and level of a tree, for the parameter that has its name and no other argument.
    /// Where two trees have a name, the later one's is taken.
    pub fn tree<const D: usize>(&mut self, tree: &Tree<D>) -> &mut Self {
        self.__tree(AnyTree::of(tree))
    }

    /// For a parameter that is a raw pointer, which also takes the start of a buffer.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// use isokern::graph::{Bindings, Kernel};
    ///
    /// #[kernel]
    /// unsafe fn seven(out: *mut u32) {
    ///     unsafe { *out = 7 };
    /// }
    ///
    /// let out = queue.device().allocate::<u32>(MemoryKind::Shared, 1)?;
    /// // SAFETY: the kernel writes one number, which the host reads only afterwards.
    /// unsafe {
    ///     let seven = Kernel::from(seven::export());
    ///     seven.launch(&queue, Grid::items(1), Bindings::new().pointer("out", out))?.wait()?;
    ///     assert_eq!(*out, 7);
    ///     queue.device().free(out)?;
    /// }
    /// # Ok::<(), isokern::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// It is valid for all that the kernels do with it, until each launch with it is over.
    pub unsafe fn pointer<T>(&mut self, name: &str, pointer: *const T) -> &mut Self {
        self.set(name, Given::Address(pointer.expose_provenance() as u64))
    }

    /// # Safety
    ///
    /// A buffer lasts for `'a`, and nothing forbids the access that it claims.
    #[doc(hidden)]
    pub unsafe fn __given(&mut self, name: &'a str, given: Given) -> &mut Self {
        self.put(name, || name.into(), given)
    }

    #[doc(hidden)]
    pub fn __tree(&mut self, tree: AnyTree) -> &mut Self {
        self.trees.retain(|earlier| earlier.names().any(|name| tree.find(name).is_none()));
        self.trees.push(tree);
        self
    }

    fn shaped<T: Element>(
        &mut self,
        name: &str,
        buffer: &'a BufferSlice<T>,
        shape: &[usize],
        is_writable: bool,
    ) -> &mut Self {
        // SAFETY: the borrow outlasts these bindings, and was exclusive if the buffer is writable.
        let whole = unsafe { Untyped::borrowed(buffer) };
        // A view may be of only the start of its buffer.
        let buffer = if shape.is_empty() {
            whole
        } else {
            whole.part(0..shape.iter().fold(1, |all: usize, &n| all.saturating_mul(n)))
        };
        let claim = Claim::Exactly(element_of::<T>());
        self.set(name, Given::Buffer { claim, buffer, shape: shape.into(), is_writable })
    }

    fn set(&mut self, name: &str, given: Given) -> &mut Self {
        self.put(name, || name.to_owned().into(), given)
    }

    fn put(&mut self, name: &str, keep: impl FnOnce() -> Cow<'a, str>, given: Given) -> &mut Self {
        match self.named.iter_mut().find(|known| known.0 == name) {
            Some(known) => known.1 = given,
            None => self.named.push((keep(), given)),
        }
        self
    }

    /// Finds and checks the argument for each parameter. `is_cxx` tells by its index whether only
    /// C++ kernels take one.
    pub(crate) fn matched(
        &self,
        parameters: &[Parameter],
        device: &Device,
        is_cxx: impl Fn(usize) -> bool,
    ) -> Result<Matched<'_>> {
        let (mut matched, mut used) = (Matched::new(), 0);
        for (index, parameter) in parameters.iter().enumerate() {
            let named = self.named.iter().find(|known| known.0 == parameter.name);
            used += usize::from(named.is_some());
            let given = named.map(|known| Cow::Borrowed(&known.1));
            let Some(given) = given.or_else(|| self.in_trees(parameter).map(Cow::Owned)) else {
                self.refuse_unknown(parameters)?;
                return Err(invalid(format!("it was given nothing for `{parameter}`")));
            };
            given.check(parameter, Some(device), is_cxx(index))?;
            matched.push(given);
        }
        if used < self.named.len() {
            self.refuse_unknown(parameters)?;
        }
        Ok(matched)
    }

    fn in_trees(&self, parameter: &Parameter) -> Option<Given> {
        let is_handle = matches!(parameter.takes, Takes::Field { .. } | Takes::Level { .. });
        let handle = self
            .trees
            .iter()
            .rev()
            .filter(|_| is_handle)
            .find_map(|tree| tree.find(&parameter.name))?;
        Some(Given::Handle { handle, is_writable: true })
    }

    fn refuse_unknown(&self, parameters: &[Parameter]) -> Result<()> {
        let names = || parameters.iter().map(|parameter| parameter.name.as_str());
        self.named.iter().try_for_each(|known| find("parameter", &known.0, names()).map(drop))
    }
}

impl fmt::Debug for Bindings<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map()
            .entries(self.named.iter().map(|(name, given)| (name, given.to_string())))
            .finish()
    }
}
