//! The host's handles of a tree, its levels and its fields.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use isokern_lang::__private::Described;
use isokern_lang::Element;
use isokern_runtime::{Error, Queue, Result};

use crate::launch::Target;
use crate::store::Shared;
use crate::{Layout, invalid};

/// The sparse fields of one [`Layout`], on one device. At first nothing is active.
///
/// Its fields and levels are handles that keep it alive. Their methods use the queue that it was made
/// on, and kernels may be launched with them on any queue of that device. Threads may share a tree, but
/// what one reads while another changes it is an unspecified mix of old values, new values and zeros.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::field::{Layout, Tree};
///
/// let tree = Tree::new(&queue, &Layout::new().bitmasked([64]).named("cells").field::<f32>("heat"))?;
/// assert!(tree.bytes() >= 256 && tree.queue().device() == queue.device());
/// assert_eq!(tree.level("cells")?.extent(), [64]);
///
/// let mut heat = tree.field("heat")?;
/// heat.set([5], 2.5f32)?;
/// tree.clear()?;
/// assert_eq!(heat.get([5])?, 0.0);
/// assert!(tree.clear_fault()?.is_none());
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct Tree<const D: usize>(pub(crate) Arc<Shared>);

/// One field of a [`Tree`]. `launch` takes it for a kernel's [`Field`](crate::Field) or
/// [`FieldMut`](crate::FieldMut).
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::field::{Layout, Tree};
///
/// let mut heat =
///     Tree::new(&queue, &Layout::new().bitmasked([4]).field::<i32>("heat"))?.field("heat")?;
/// assert_eq!((heat.name(), heat.level().extent()), ("heat", [4]));
///
/// heat.copy_from(&Array::from_slice(&queue, &[5, 0, 0, 0])?)?;
/// heat.write_region([1], &Array::from_slice(&queue, &[0, 6])?)?;
/// assert_eq!(heat.values()?.to_vec()?, [5, 6]);
/// heat.fill(1)?;
/// assert_eq!(heat.to_array()?.to_vec()?, [1, 0, 1, 0]);
///
/// heat.set([1], 7)?;
/// let cells = queue.upload(&[[3], [0]])?;
/// heat.scatter(&cells, &queue.upload(&[8, 9])?)?;
/// assert_eq!(heat.gather(&cells)?.to_vec()?, [8, 9]);
/// assert_eq!((heat.get([0])?, heat.read_region([1], [2])?.to_vec()?), (9, vec![7, 1]));
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct TreeField<T, const D: usize> {
    target: Target,
    element: PhantomData<fn() -> T>,
}

/// One level of a [`Tree`]. `launch` takes it for a kernel's [`Level`](crate::Level) or
/// [`LevelMut`](crate::LevelMut).
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::field::{Layout, Tree};
///
/// let layout =
///     Layout::new().pointer([100]).named("blocks").capacity(4).dense([8]).field::<f32>("heat");
/// let mut blocks = Tree::new(&queue, &layout)?.level("blocks")?;
/// assert_eq!((blocks.origin(), blocks.extent(), blocks.capacity()), ([0], [100], Some(4)));
/// blocks.reserve(50)?;
/// assert!(blocks.capacity() >= Some(50));
///
/// blocks.activate(&queue.upload(&[[3], [70]])?)?;
/// blocks.deactivate(&queue.upload(&[[3]])?)?;
/// assert!(!blocks.is_active([3])?);
/// assert_eq!(blocks.coordinates()?.to_vec()?, [[70]]);
/// blocks.deactivate_all()?;
/// assert_eq!(blocks.count()?, 0);
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct TreeLevel<const D: usize>(pub(crate) Target);

impl<const D: usize> Tree<D> {
    /// Checks the layout, and allocates its first blocks.
    pub fn new(queue: &Queue, layout: &Layout<D>) -> Result<Self> {
        Shared::new(queue, layout.check()?).map(|shared| Self(Arc::new(shared)))
    }

    /// The field with this name, which must hold `T`s.
    pub fn field<T: Element>(&self, name: &str) -> Result<TreeField<T, D>> {
        let fields = &self.0.layout.fields;
        let index = find("field", name, fields.iter().map(|field| Some(&field.name)))?;
        let (held, wanted) = (&self.0.elements[index], std::any::type_name::<T>());
        if *held != Described::of::<T>().element() {
            return Err(invalid(format!("the field `{name}` holds `{held}`, not `{wanted}`")));
        }
        let target = Target { tree: self.0.clone(), node: fields[index].node, field: Some(index) };
        Ok(TreeField { target, element: PhantomData })
    }

    /// The level that was [`named`](Layout::named) so.
    pub fn level(&self, name: &str) -> Result<TreeLevel<D>> {
        let node = find("level", name, self.0.layout.nodes.iter().map(|node| node.name.as_ref()))?;
        Ok(TreeLevel(Target { tree: self.0.clone(), node, field: None }))
    }

    /// Where its work goes.
    pub fn queue(&self) -> &Queue {
        &self.0.queue
    }

    /// Deactivates every cell, which makes every field zero and removes its fault marks. It returns at once.
    pub fn clear(&self) -> Result<()> {
        self.0.lock().deactivate_all(self.queue(), 0)
    }

    /// The device's memory that it holds. Pools keep the size that they have grown to.
    pub fn bytes(&self) -> u64 {
        self.0.lock().bytes()
    }

    /// Waits for the work that uses it, then removes its fault marks and gives its fault, if it has one.
    ///
    /// All that was stored can then be read. A list ends before its first chunk that got no block.
    pub fn clear_fault(&self) -> Result<Option<Error>> {
        self.0.clear_fault()
    }
}

fn find<'a>(
    noun: &str,
    name: &str,
    names: impl Iterator<Item = Option<&'a String>> + Clone,
) -> Result<usize> {
    names.clone().position(|known| known.is_some_and(|known| known == name)).ok_or_else(|| {
        let known = Vec::from_iter(names.flatten());
        invalid(format!(
            "the layout has no {noun} named {name:?}; its {noun}s' names are {known:?}"
        ))
    })
}

impl<T, const D: usize> TreeField<T, D> {
    pub(crate) fn target(&self) -> &Target {
        &self.target
    }

    pub(crate) fn queue(&self) -> &Queue {
        &self.target.tree.queue
    }

    /// The name that its layout gave it.
    pub fn name(&self) -> &str {
        self.target.field.map_or("", |field| &self.target.tree.layout.fields[field].name)
    }

    /// The level that it has a value for each cell of.
    pub fn level(&self) -> TreeLevel<D> {
        TreeLevel(Target { field: None, ..self.target.clone() })
    }
}

impl<const D: usize> TreeLevel<D> {
    pub(crate) fn target(&self) -> &Target {
        &self.0
    }

    pub(crate) fn queue(&self) -> &Queue {
        &self.0.tree.queue
    }

    /// The least coordinates.
    pub fn origin(&self) -> [i32; D] {
        std::array::from_fn(|axis| self.0.tree.layout.level(self.0.node).origin[axis])
    }

    /// How many cells there are along each axis.
    pub fn extent(&self) -> [usize; D] {
        std::array::from_fn(|axis| self.0.tree.layout.level(self.0.node).extent[axis] as usize)
    }

    /// Deactivates each of its cells, or empties each of its lists. It returns at once.
    ///
    /// The cells above stay active, and so do a dense level's, with zeros.
    pub fn deactivate_all(&mut self) -> Result<()> {
        self.0.tree.lock().deactivate_all(self.queue(), self.0.node)
    }

    /// How many blocks the pool that holds its cells has now: its own, or else the nearest above it.
    pub fn capacity(&self) -> Option<usize> {
        self.pool().map(|pool| self.0.tree.lock().capacity(pool) as usize)
    }

    /// Grows that pool to at least this many blocks.
    pub fn reserve(&mut self, blocks: usize) -> Result<()> {
        let layout = &self.0.tree.layout;
        let refuse =
            |why| Err(invalid(format!("cannot reserve for {}: {why}", layout.label(self.0.node))));
        let Some(pool) = self.pool() else {
            return refuse("only pointer, hash and dynamic levels have pools".into());
        };
        match layout.most_blocks(pool) {
            most if blocks as u64 > most => {
                refuse(format!("its limit is {most} blocks, not {blocks}"))
            }
            _ => self.0.tree.lock().grow(self.queue(), pool, blocks as u64),
        }
    }

    fn pool(&self) -> Option<usize> {
        self.0.tree.layout.level(self.0.node).pool
    }
}

impl<const D: usize> fmt::Debug for Tree<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.0.layout.fields.iter().map(|field| &field.name));
        write!(f, "Tree({names:?} on {})", self.queue().device())
    }
}

impl<T, const D: usize> fmt::Debug for TreeField<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TreeField(`{}` on {})", self.name(), self.queue().device())
    }
}

impl<const D: usize> fmt::Debug for TreeLevel<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "TreeLevel({} on {})",
            self.0.tree.layout.label(self.0.node),
            self.queue().device()
        )
    }
}
