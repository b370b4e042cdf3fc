//! A layout, and what follows from it.
//!
//! A node divides each cell of its parent into a *container* of cells. What a cell holds, its values
//! and the containers below it, is its *content*. Contents are numbered through the whole node, block
//! by block of the nearest pool at or above it, so every access is one index into one array.

use std::ops::Deref;

use super::MAX_AXES;
use crate::Shown;

/// Numbers of contents and of slots stay below this, which leaves their top bit free.
const MOST_NUMBERED: u64 = (1 << 31) - 1;
const MOST_NODES: usize = 32;
const MOST_FIELDS: usize = 64;
const MOST_ELEMENT_BYTES: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Dense,
    Bitmasked,
    Pointer,
    Hash,
    /// A list along the last axis, which takes blocks of `chunk` cells.
    Dynamic {
        chunk: u64,
    },
}

impl Kind {
    pub fn has_pool(self) -> bool {
        !matches!(self, Self::Dense | Self::Bitmasked)
    }

    pub fn is_dynamic(self) -> bool {
        matches!(self, Self::Dynamic { .. })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub name: Option<String>,
    pub kind: Kind,
    /// Of a container. Axes that the tree lacks have 1.
    pub shape: [u64; MAX_AXES],
    /// An earlier node.
    pub parent: Option<usize>,
    /// How many blocks its pool has at first, and at most.
    pub capacity: Option<u64>,
    pub limit: Option<u64>,
}

/// A field: one value for each cell of a node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Placed {
    pub name: String,
    pub node: usize,
    /// Of its element, which has no padding.
    pub numbers: Vec<Shown>,
    /// It shares an array with the field before it.
    pub interleaved: bool,
}

impl Placed {
    pub fn bytes(&self) -> u64 {
        self.numbers.iter().map(|number| number.ty().bytes()).sum()
    }

    fn align(&self) -> u64 {
        self.numbers.iter().map(|number| number.ty().bytes()).max().unwrap_or(1)
    }
}

/// A layout that has not been checked.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Description {
    pub axes: usize,
    /// The least coordinates of the finest cells.
    pub origin: [i32; MAX_AXES],
    pub nodes: Vec<Node>,
    pub fields: Vec<Placed>,
}

/// What follows for a node from those above it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Level {
    pub origin: [i32; MAX_AXES],
    pub extent: [u64; MAX_AXES],
    /// The node whose pool holds its contents.
    pub pool: Option<usize>,
    /// How many there are in a block of that pool, or in all if there is none.
    pub contents: u64,
    /// In a container: its cells, or a list's chunks.
    pub slots: u64,
}

/// An array of values, with one place for each content of a node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Column {
    pub node: usize,
    pub stride: u64,
    /// Each with its offset.
    pub fields: Vec<(usize, u64)>,
}

/// A valid layout.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tree {
    description: Description,
    levels: Vec<Level>,
    columns: Vec<Column>,
}

impl Deref for Tree {
    type Target = Description;

    fn deref(&self) -> &Description {
        &self.description
    }
}

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise()) }
}

fn product(sizes: &[u64]) -> u64 {
    sizes.iter().fold(1, |product, &size| product.saturating_mul(size))
}

impl Tree {
    /// An error says what is wrong with the layout.
    pub fn new(description: Description) -> Result<Self, String> {
        let mut tree = Self { description, levels: Vec::new(), columns: Vec::new() };
        tree.check_outline()?;
        for node in 0..tree.nodes.len() {
            let level = tree.measure(node).map_err(|why| format!("{} {why}", tree.label(node)))?;
            tree.levels.push(level);
        }
        tree.set_origins()?;
        tree.gather_columns()?;
        for node in 0..tree.nodes.len() {
            tree.check_pool(node).map_err(|why| format!("{} {why}", tree.label(node)))?;
        }
        Ok(tree)
    }

    pub fn level(&self, node: usize) -> &Level {
        &self.levels[node]
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// A field's column, and its offset there.
    pub fn place(&self, field: usize) -> (usize, u64) {
        let within = |(at, column): (usize, &Column)| {
            column.fields.iter().find(|it| it.0 == field).map(|it| (at, it.1))
        };
        self.columns.iter().enumerate().find_map(within).expect("every field has a column")
    }

    /// The node, and then those above it.
    pub fn path(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent)
    }

    /// The start of its path, as far as the nodes whose contents are in this pool's blocks.
    pub fn path_within(&self, node: usize, pool: Option<usize>) -> impl Iterator<Item = usize> {
        self.path(node).take_while(move |&node| Some(node) != pool)
    }

    pub fn is_within(&self, node: usize, ancestor: usize) -> bool {
        self.path(node).any(|above| above == ancestor)
    }

    pub fn pools(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.nodes.len()).filter(|&node| self.nodes[node].kind.has_pool())
    }

    /// The pool that holds a node's containers, and how many a block has.
    pub fn containers(&self, node: usize) -> (Option<usize>, u64) {
        let parent = self.nodes[node].parent.map(|parent| &self.levels[parent]);
        parent.map_or((None, 1), |parent| (parent.pool, parent.contents))
    }

    /// How many of a pool's blocks are in use when every cell is active.
    pub fn possible_blocks(&self, pool: usize) -> u64 {
        product(&Vec::from_iter(self.path(pool).map(|node| self.levels[node].slots)))
    }

    /// The most blocks that a pool may have.
    pub fn most_blocks(&self, pool: usize) -> u64 {
        self.numberable_blocks(pool).min(self.nodes[pool].limit.unwrap_or(u64::MAX))
    }

    fn numberable_blocks(&self, pool: usize) -> u64 {
        // A hash table has up to four places for each.
        let mut largest = if self.nodes[pool].kind == Kind::Hash { 4 } else { 1 };
        for (node, level) in self.levels.iter().enumerate() {
            if level.pool == Some(pool) {
                largest = largest.max(level.contents);
            }
            if let (Some(above), containers) = self.containers(node)
                && above == pool
            {
                largest = largest.max(containers * level.slots);
            }
        }
        (MOST_NUMBERED / largest).saturating_sub(1)
    }

    /// What messages call a node.
    pub fn label(&self, node: usize) -> String {
        let kind = match self.nodes[node].kind {
            Kind::Dense => "dense",
            Kind::Bitmasked => "bitmasked",
            Kind::Pointer => "pointer",
            Kind::Hash => "hash",
            Kind::Dynamic { .. } => "dynamic",
        };
        match (&self.nodes[node].name, self.fields.iter().find(|field| field.node == node)) {
            (Some(name), _) => format!("`{name}`"),
            (None, Some(field)) => format!("the {kind} level of `{}`", field.name),
            (None, None) => format!("level {node} ({kind})"),
        }
    }

    fn check_outline(&self) -> Result<(), String> {
        let Description { axes, nodes, fields, .. } = &self.description;
        require((1..=MAX_AXES).contains(axes), || format!("it has {axes} axes, not 1 to 4"))?;
        require(!nodes.is_empty(), || "it has no level".into())?;
        require(nodes.len() <= MOST_NODES && fields.len() <= MOST_FIELDS, || {
            format!("it may have {MOST_NODES} levels and {MOST_FIELDS} fields at most")
        })?;
        let is_ordered = nodes.iter().enumerate().all(|(at, node)| node.parent < Some(at))
            && fields.iter().all(|field| field.node < nodes.len());
        require(is_ordered, || "it names a level that does not come before".into())?;
        let of_levels = nodes.iter().filter_map(|node| node.name.as_ref());
        let names = Vec::from_iter(of_levels.chain(fields.iter().map(|field| &field.name)));
        for (at, name) in names.iter().enumerate() {
            let is_text = !name.is_empty() && !name.contains(char::is_control);
            require(is_text, || format!("the name {name:?} is empty or has a control character"))?;
            require(!names[..at].contains(name), || format!("it has the name `{name}` twice"))?;
        }
        Ok(())
    }

    fn measure(&self, node: usize) -> Result<Level, String> {
        let Node { kind, shape, parent, .. } = self.nodes[node];
        let (sizes, last) = (&shape[..self.axes], self.axes - 1);
        let is_sized = !sizes.contains(&0) && shape[self.axes..].iter().all(|&size| size == 1);
        require(is_sized, || format!("has the shape {sizes:?}, but each size must be at least 1"))?;
        require(parent.is_none_or(|parent| !self.nodes[parent].kind.is_dynamic()), || {
            "is below a dynamic level, which can hold only fields".into()
        })?;
        let above = parent.map_or([1; MAX_AXES], |parent| self.levels[parent].extent);
        let extent: [u64; MAX_AXES] =
            std::array::from_fn(|axis| above[axis].saturating_mul(shape[axis]));
        require(extent.iter().all(|&size| size <= i32::MAX as u64), || {
            format!("spans {:?} cells, but an axis has fewer than 2^31", &extent[..self.axes])
        })?;
        let ((pool, containers), cells) = (self.containers(node), product(sizes));
        let (pool, contents, slots) = match kind {
            Kind::Dense | Kind::Bitmasked => (pool, containers.saturating_mul(cells), cells),
            Kind::Pointer => (Some(node), 1, cells),
            Kind::Hash => {
                require(parent.is_none(), || "is not outermost, as a hash level must be".into())?;
                require(cells < 1 << 63, || "has 2^63 cells or more".into())?;
                (Some(node), 1, cells)
            }
            Kind::Dynamic { chunk } => {
                require((1..=cells).contains(&chunk) && cells == shape[last], || {
                    format!("has chunks of {chunk} cells, but they must have 1 to {cells}")
                })?;
                require(above[last] == 1, || {
                    "is a list along the last axis, so the levels above it must have size 1 there"
                        .into()
                })?;
                (Some(node), chunk, cells.div_ceil(chunk))
            }
        };
        require(kind == Kind::Hash || containers.saturating_mul(slots) < MOST_NUMBERED, || {
            "has 2^31 cells or more in one piece; put a pointer or hash level above it".into()
        })?;
        Ok(Level { origin: [0; MAX_AXES], extent, pool, contents, slots })
    }

    /// A coarser level's origin is the cell that holds the finest one's.
    fn set_origins(&mut self) -> Result<(), String> {
        for (axis, origin) in self.description.origin.into_iter().enumerate() {
            let finest = self.levels.iter().map(|level| level.extent[axis] as i64).max();
            let (origin, finest) = (i64::from(origin), finest.unwrap_or(1));
            require(origin + finest <= i32::MAX.into(), || {
                format!("{finest} cells from the origin {origin} do not fit in an `i32`")
            })?;
            let has_lists = axis == self.axes - 1 && self.nodes.iter().any(|n| n.kind.is_dynamic());
            require(origin == 0 || axis < self.axes && !has_lists, || {
                "its origin must be 0 along the axis of a dynamic level".into()
            })?;
            for level in &mut self.levels {
                level.origin[axis] = (origin * level.extent[axis] as i64).div_euclid(finest) as i32;
            }
        }
        Ok(())
    }

    fn gather_columns(&mut self) -> Result<(), String> {
        let fields = &self.description.fields;
        for (index, field @ Placed { name, node, .. }) in fields.iter().enumerate() {
            let bytes = field.bytes();
            require((1..=MOST_ELEMENT_BYTES).contains(&bytes), || {
                format!("`{name}` has elements of {bytes} bytes, not 1 to {MOST_ELEMENT_BYTES}")
            })?;
            if !field.interleaved {
                self.columns.push(Column { node: *node, stride: 0, fields: Vec::new() });
            }
            let column = self.columns.last_mut().filter(|column| column.node == *node);
            let column = column
                .ok_or(format!("`{name}` is interleaved, but follows no field of its level"))?;
            let offset = column.stride.next_multiple_of(field.align());
            column.fields.push((index, offset));
            column.stride = offset + bytes;
        }
        for column in &mut self.columns {
            let align = column.fields.iter().map(|&(field, _)| fields[field].align()).max();
            column.stride = column.stride.next_multiple_of(align.unwrap_or(1));
        }
        Ok(())
    }

    fn check_pool(&self, node: usize) -> Result<(), String> {
        let Node { kind, capacity, limit, .. } = self.nodes[node];
        if !kind.has_pool() {
            return require(capacity.or(limit).is_none(), || {
                "has no pool, so it takes no capacity or limit".into()
            });
        }
        let (least, most) = (capacity.unwrap_or(1), self.most_blocks(node));
        require(least > 0 && limit != Some(0), || "needs room for at least 1 block".into())?;
        require(least <= most, || match limit {
            Some(limit) if least > limit => {
                format!("has a capacity of {least} blocks, above its limit of {limit}")
            }
            _ => format!("can have {most} blocks at most, since a level stores under 2^31 cells"),
        })
    }
}
