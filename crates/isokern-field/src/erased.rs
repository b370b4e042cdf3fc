//! Trees, fields and levels whose types are known only at run time, for graphs, modules and C.

use std::sync::Arc;

use isokern_ir::field::{Description, MAX_AXES};
use isokern_ir::signature::Element;
use isokern_runtime::library::Argument;
use isokern_runtime::{BufferSlice, Queue, Result};

pub use crate::copies::fill_with;
use crate::launch::Target;
use crate::store::Shared;
use crate::{Layout, Tree, TreeField, TreeLevel, invalid};

#[derive(Clone)]
pub struct AnyTree(Arc<Shared>);

/// A field or a level.
#[derive(Clone)]
pub struct Handle(pub(crate) Target);

/// Evaluates an expression with `$level` as the `TreeLevel` of a handle.
macro_rules! with_level {
    ($handle:expr, |$level:pat_param| $body:expr) => {
        with_level!(@ $handle, $level, $body, 1 2 3 4)
    };
    (@ $handle:expr, $level:pat_param, $body:expr, $($axes:literal)*) => {
        match $handle.axes() {
            $($axes => {
                let $level = TreeLevel::<$axes>(Target { field: None, ..$handle.0.clone() });
                $body
            })*
            _ => unreachable!("a tree has 1 to 4 axes"),
        }
    };
}

/// The description of a valid layout.
pub fn describe<const D: usize>(layout: &Layout<D>) -> Result<Description> {
    layout.check().map(|tree| Description::clone(&tree))
}

/// It must have `D` axes.
pub fn layout_of<const D: usize>(description: Description) -> Layout<D> {
    Layout::described(description)
}

impl AnyTree {
    pub fn new(queue: &Queue, description: Description) -> Result<Self> {
        Shared::new(queue, crate::layout::check(description)?).map(|shared| Self(shared.into()))
    }

    pub fn of<const D: usize>(tree: &Tree<D>) -> Self {
        Self(tree.0.clone())
    }

    /// The field or the level with this name.
    pub fn find(&self, name: &str) -> Option<Handle> {
        let layout = &self.0.layout;
        let field = layout.fields.iter().position(|field| field.name == name);
        let level = || layout.nodes.iter().position(|node| node.name.as_deref() == Some(name));
        let node = field.map(|field| layout.fields[field].node).or_else(level)?;
        Some(Handle(Target { tree: self.0.clone(), node, field }))
    }

    /// Those of its fields, and then of its levels.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let levels = self.0.layout.nodes.iter().filter_map(|node| node.name.as_deref());
        self.0.layout.fields.iter().map(|field| field.name.as_str()).chain(levels)
    }

    pub fn queue(&self) -> &Queue {
        &self.0.queue
    }

    /// As [`Tree::clear`], on any queue of its device.
    pub fn clear(&self, queue: &Queue) -> Result<()> {
        Handle(Target { tree: self.0.clone(), node: 0, field: None }).deactivate_all(queue)
    }

    pub fn bytes(&self) -> u64 {
        self.0.lock().bytes()
    }

    pub fn clear_fault(&self) -> Result<Option<isokern_runtime::Error>> {
        self.0.clear_fault()
    }
}

impl Handle {
    pub fn of_field<T, const D: usize>(field: &TreeField<T, D>) -> Self {
        Self(field.target().clone())
    }

    pub fn of_level<const D: usize>(level: &TreeLevel<D>) -> Self {
        Self(level.target().clone())
    }

    pub fn tree(&self) -> AnyTree {
        AnyTree(self.0.tree.clone())
    }

    pub fn device(&self) -> &isokern_runtime::Device {
        self.0.tree.queue.device()
    }

    pub fn axes(&self) -> usize {
        self.0.tree.layout.axes
    }

    /// A level has none.
    pub fn element(&self) -> Option<&Element> {
        self.0.field.map(|field| &self.0.tree.elements[field])
    }

    pub fn argument(&self) -> Argument<'_> {
        Argument::field(&self.0)
    }

    /// Axes that it lacks have 0.
    pub fn origin(&self) -> [i32; MAX_AXES] {
        self.0.tree.layout.level(self.0.node).origin
    }

    /// Axes that it lacks have 1.
    pub fn extent(&self) -> [u64; MAX_AXES] {
        self.0.tree.layout.level(self.0.node).extent
    }

    /// As [`TreeLevel::deactivate_all`], on any queue of its device.
    pub fn deactivate_all(&self, queue: &Queue) -> Result<()> {
        self.0.check_device(queue.device())?;
        self.0.tree.lock().deactivate_all(queue, self.0.node)
    }

    pub fn count(&self) -> Result<usize> {
        with_level!(self, |level| level.count())
    }

    pub fn reserve(&self, blocks: usize) -> Result<()> {
        with_level!(self, |mut level| level.reserve(blocks))
    }

    /// As [`TreeField::read_region`], into exactly the region's bytes.
    pub fn read_region(
        &self,
        corner: &[i32],
        shape: &[usize],
        to: &mut BufferSlice<u8>,
    ) -> Result<()> {
        let size = self.check_region(corner, shape, to.len())?;
        with_level!(self, |level| level.read_bytes(self, fixed(corner), fixed(shape), size, to))
    }

    /// As [`TreeField::write_region`], from exactly the region's bytes.
    pub fn write_region(
        &self,
        corner: &[i32],
        shape: &[usize],
        from: &BufferSlice<u8>,
    ) -> Result<()> {
        let size = self.check_region(corner, shape, from.len())?;
        with_level!(self, |mut level| level.write_bytes(
            self,
            fixed(corner),
            fixed(shape),
            size,
            from
        ))
    }

    /// Gives the size of an element.
    fn check_region(&self, corner: &[i32], shape: &[usize], bytes: usize) -> Result<usize> {
        let (label, axes) = (self.0.tree.layout.label(self.0.node), self.axes());
        let size = self.element().ok_or_else(|| invalid(format!("{label} is no field")))?.bytes;
        if (corner.len(), shape.len()) != (axes, axes) {
            return Err(invalid(format!("{label} has {axes} axes, not {}", shape.len())));
        }
        let needed = shape.iter().fold(u128::from(size), |all, &n| all.saturating_mul(n as u128));
        if needed != bytes as u128 {
            return Err(invalid(format!(
                "{shape:?} cells take {needed} bytes, but the buffer has {bytes}"
            )));
        }
        Ok(size as usize)
    }
}

fn fixed<T: Copy, const D: usize>(all: &[T]) -> [T; D] {
    std::array::from_fn(|axis| all[axis])
}
