//! Describing a tree.

use isokern_ir::field::{Description, Kind, MAX_AXES, Node, Placed};
use isokern_lang::__private::Described;
use isokern_lang::Element;
use isokern_runtime::Result;

use crate::invalid;

/// How the fields of a [`Tree`](crate::Tree) of `D` axes, from 1 to 4, are stored.
///
/// Each level divides every cell of the one before it, so along each axis the extent is the product
/// of the sizes. Other methods apply to the *current* level, which is the last one added. Nothing is
/// checked until [`Tree::new`](crate::Tree::new).
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::field::{Layout, Tree};
///
/// let layout = Layout::new()
///     .origin([-512, -512])
///     .hash([16, 16]).capacity(4).limit(64)
///     .pointer([8, 8]).named("blocks").capacity(16)
///     .dense([8, 8]).field::<f32>("u").interleave::<f32>("v")
///     .branch("blocks")
///     .bitmasked([8, 8]).field::<u8>("flags");
/// let u = Tree::new(&queue, &layout)?.field::<f32>("u")?;
/// assert_eq!((u.level().origin(), u.level().extent()), ([-512; 2], [1024; 2]));
///
/// let lists = Layout::new().dense([10, 1]).dynamic(100, 16).field::<u32>("ids");
/// assert_eq!(Tree::new(&queue, &lists)?.field::<u32>("ids")?.level().extent(), [10, 100]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Layout<const D: usize> {
    description: Description,
    current: Option<usize>,
    /// The first.
    mistake: Option<String>,
}

impl<const D: usize> Default for Layout<D> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const D: usize> Layout<D> {
    /// A layout with no level yet.
    pub fn new() -> Self {
        let (nodes, fields) = Default::default();
        let description = Description { axes: D, origin: [0; MAX_AXES], nodes, fields };
        Self { description, current: None, mistake: None }
    }

    /// Adds a level whose cells are all active whenever the cell above them is.
    pub fn dense(self, shape: [usize; D]) -> Self {
        self.level(Kind::Dense, shape)
    }

    /// Adds a level that is stored like a dense one, with a bit that says whether each cell is active.
    pub fn bitmasked(self, shape: [usize; D]) -> Self {
        self.level(Kind::Bitmasked, shape)
    }

    /// Adds a level whose cells each take a block from a pool while they are active, and 4 bytes always.
    pub fn pointer(self, shape: [usize; D]) -> Self {
        self.level(Kind::Pointer, shape)
    }

    /// Adds a level like a pointer one, whose inactive cells cost nothing. It must be the first.
    ///
    /// With 2³² cells or more, it needs a device that has 64-bit atomics.
    pub fn hash(self, shape: [usize; D]) -> Self {
        self.level(Kind::Hash, shape)
    }

    /// Adds a list of up to `length` cells along the last axis, which takes blocks of `chunk` cells.
    ///
    /// Each list also costs 4 bytes for every chunk that it could have. The levels above must have the
    /// size 1 on that axis, and none can follow.
    pub fn dynamic(self, length: usize, chunk: usize) -> Self {
        let shape = std::array::from_fn(|axis| if axis + 1 == D { length } else { 1 });
        self.level(Kind::Dynamic { chunk: chunk as u64 }, shape)
    }

    /// Names the level, for [`Tree::level`](crate::Tree::level), [`branch`](Self::branch) and messages.
    pub fn named(self, name: &str) -> Self {
        if self.current.is_some_and(|node| self.description.nodes[node].name.is_some()) {
            return self.fail(format!("`{name}` is a second name for a level"));
        }
        self.change("named", |node| node.name = Some(name.into()))
    }

    /// Gives the level's pool this many blocks at first.
    ///
    /// Otherwise it has as many as fit in 16 MiB, up to 65,536. It grows between launches, but not
    /// during one.
    pub fn capacity(self, blocks: usize) -> Self {
        self.change("capacity", |node| node.capacity = Some(blocks as u64))
    }

    /// Keeps the level's pool from growing past this many blocks.
    pub fn limit(self, blocks: usize) -> Self {
        self.change("limit", |node| node.limit = Some(blocks as u64))
    }

    /// Adds a field with a value for each cell of the level, in memory of its own.
    pub fn field<T: Element>(self, name: &str) -> Self {
        self.place::<T>(name, false)
    }

    /// Like [`field`](Self::field), but each value lies beside that of the field before it.
    pub fn interleave<T: Element>(self, name: &str) -> Self {
        self.place::<T>(name, true)
    }

    /// Makes an earlier level the current one again, so that the next divides its cells too.
    pub fn branch(mut self, name: &str) -> Self {
        let mut nodes = self.description.nodes.iter();
        self.current = nodes.position(|node| node.name.as_deref() == Some(name));
        match self.current {
            Some(_) => self,
            None => {
                self.fail(format!("it branches at `{name}`, but no earlier level has that name"))
            }
        }
    }

    /// Sets the least coordinates of the finest cells, which are otherwise 0.
    ///
    /// A coarser level's are these divided by the size of its cells, rounded down.
    pub fn origin(mut self, origin: [i32; D]) -> Self {
        self.description.origin.iter_mut().zip(origin).for_each(|(to, along)| *to = along);
        self
    }

    pub(crate) fn check(&self) -> Result<isokern_ir::field::Tree> {
        self.mistake
            .as_ref()
            .map_or_else(|| check(self.description.clone()), |why| Err(refusal(why)))
    }

    pub(crate) fn described(description: Description) -> Self {
        Self { current: description.nodes.len().checked_sub(1), description, mistake: None }
    }

    fn level(mut self, kind: Kind, sizes: [usize; D]) -> Self {
        let shape = std::array::from_fn(|axis| sizes.get(axis).map_or(1, |&size| size as u64));
        let nodes = &mut self.description.nodes;
        let parent = self.current.replace(nodes.len());
        nodes.push(Node { name: None, kind, shape, parent, capacity: None, limit: None });
        self
    }

    fn change(mut self, method: &str, change: impl FnOnce(&mut Node)) -> Self {
        let Some(node) = self.current else {
            return self.fail(format!("`{method}` comes before any level"));
        };
        change(&mut self.description.nodes[node]);
        self
    }

    fn place<T: Element>(mut self, name: &str, interleaved: bool) -> Self {
        let Some(node) = self.current else {
            return self.fail(format!("the field `{name}` comes before any level"));
        };
        let numbers = Described::of::<T>().numbers();
        self.description.fields.push(Placed { name: name.into(), node, numbers, interleaved });
        self
    }

    fn fail(mut self, mistake: String) -> Self {
        self.mistake.get_or_insert(mistake);
        self
    }
}

pub(crate) fn check(description: Description) -> Result<isokern_ir::field::Tree> {
    isokern_ir::field::Tree::new(description).map_err(|why| refusal(&why))
}

fn refusal(why: &str) -> isokern_runtime::Error {
    invalid(format!("the layout is invalid: {why}"))
}
