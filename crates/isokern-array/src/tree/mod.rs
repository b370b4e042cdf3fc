//! Expressions without their types.

mod slices;
mod stored;
mod views;

use std::panic::Location;
use std::sync::Arc;

use isokern_lang::__private::Leaves;
use isokern_lang::Plain;
use isokern_lang::recipe::{self, Constant, Described};
use isokern_runtime::library::{Untyped, spanning_of};
use isokern_runtime::{Queue, Result};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::shape::{self, Shape};
use crate::spread::{self, Operation};
use crate::{invalid, unsupported};
pub(crate) use slices::{Fetch, fetching};
pub(crate) use stored::Stored;

/// Walking a tree and dropping it both recurse.
const MAX_DEPTH: usize = 256;

#[derive(Clone)]
pub struct Tree(Arc<Node>);

#[derive(Clone)]
pub struct Node {
    pub(crate) shape: Shape,
    /// That of its first array.
    pub(crate) queue: Option<Queue>,
    pub(crate) kind: Kind,
    /// Known of a context's trees wherever their elements may have to move between parts.
    pub(crate) element: Option<Described>,
    /// Whether any index in it is [chosen](Along::Chosen).
    pub(crate) has_choices: bool,
    depth: usize,
}

/// An operand has its node's shape, or else no axes. A source has any.
#[derive(Clone)]
pub(crate) enum Kind {
    /// In row-major order.
    Column(Described, Untyped),
    /// The same, in the parts of a context.
    Spread(Described, spread::Column),
    /// What the parts of a context compute together.
    Spanning(Arc<dyn Operation>),
    /// An argument of the launch, so that its value can change without a compilation.
    Scalar(Described, SmallVec<[Constant; 2]>),
    /// A `usize` that is part of the code, so that loops over it unroll.
    Fixed(usize),
    /// The element's place in row-major order.
    Position,
    /// What the kernel passes to the entry.
    Given,
    /// A function with its state and its argument, and the line that its faults name.
    Call(recipe::Function, [Tree; 2], &'static Location<'static>),
    Zip(Described, Vec<Tree>),
    Part(Tree, usize),
    Select([Tree; 3]),
    /// A source, and the index for each of its axes.
    Reindex(Tree, Vec<Along>),
    Reshape(Tree),
    /// A slice of elements of this type, for a function to index. It has no axes.
    Slice(Described, Tree, Fetch),
}

#[derive(Clone)]
pub(crate) enum Along {
    /// `start + step * index[axis]`. With a step of 0 the axis need not exist.
    Line { start: usize, step: i64, axis: usize },
    /// An operand that faults unless it is within the axis.
    Chosen(Tree),
}

impl Along {
    pub fn whole(axis: usize) -> Self {
        Self::Line { start: 0, step: 1, axis }
    }

    pub fn fixed(start: usize) -> Self {
        Self::Line { start, step: 0, axis: 0 }
    }

    pub fn chosen(&self) -> Option<&Tree> {
        match self {
            Self::Chosen(index) => Some(index),
            Self::Line { .. } => None,
        }
    }
}

impl std::ops::Deref for Tree {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl Kind {
    fn element(&self) -> Option<Described> {
        match self {
            Self::Spread(ty, _) | Self::Zip(ty, _) | Self::Scalar(ty, _) => Some(*ty),
            Self::Position => Some(Described::of::<usize>()),
            Self::Reindex(source, _) | Self::Reshape(source) => source.element,
            Self::Select([_, then, otherwise]) => then.element.or(otherwise.element),
            _ => None,
        }
    }

    pub(crate) fn children(&self) -> SmallVec<[&Tree; 4]> {
        match self {
            Self::Spanning(operation) => operation.operands(),
            Self::Column(..)
            | Self::Spread(..)
            | Self::Scalar(..)
            | Self::Fixed(_)
            | Self::Position
            | Self::Given => SmallVec::new(),
            Self::Call(_, operands, _) => operands.iter().collect(),
            Self::Zip(_, parts) => parts.iter().collect(),
            Self::Select(operands) => operands.iter().collect(),
            Self::Part(source, _) | Self::Reshape(source) | Self::Slice(_, source, _) => {
                [source].into_iter().collect()
            }
            Self::Reindex(source, walks) => {
                [source].into_iter().chain(walks.iter().filter_map(Along::chosen)).collect()
            }
        }
    }
}

impl Tree {
    fn leaf(shape: Shape, queue: Option<&Queue>, kind: Kind) -> Self {
        let queue = queue.cloned();
        Self(Arc::new(Node {
            shape,
            queue,
            element: kind.element(),
            kind,
            has_choices: false,
            depth: 0,
        }))
    }

    pub(crate) fn branch(shape: Shape, kind: Kind) -> Result<Self> {
        shape::count(&shape)?;
        let (mut queue, mut depth) = (None::<&Queue>, 0);
        let mut has_choices = matches!(&kind, Kind::Reindex(_, walks) if walks.iter().any(|it| it.chosen().is_some()));
        for child in kind.children() {
            has_choices |= child.has_choices;
            depth = depth.max(child.depth + 1);
            match (queue, &child.queue) {
                (Some(one), Some(other)) if !are_alike(one, other) => {
                    let [one, other] = places(one, other);
                    return Err(invalid(format!(
                        "an expression cannot mix arrays of {one} and {other}; copy one with `to_queue`"
                    )));
                }
                _ => queue = queue.or(child.queue.as_ref()),
            }
        }
        if depth > MAX_DEPTH {
            let message = "levels deep; evaluate part of it with `eval`";
            return Err(unsupported(format!("the expression is over {MAX_DEPTH} {message}")));
        }
        let queue = queue.cloned();
        Ok(Self(Arc::new(Node { shape, queue, element: kind.element(), kind, has_choices, depth })))
    }

    pub(crate) fn spread(
        shape: Shape,
        queue: &Queue,
        ty: Described,
        column: spread::Column,
    ) -> Self {
        Self::leaf(shape, Some(queue), Kind::Spread(ty, column))
    }

    pub(crate) fn spanning<T: Plain>(
        shape: Shape,
        operation: impl Operation + 'static,
    ) -> Result<Self> {
        Self::branch(shape, Kind::Spanning(Arc::new(operation))).map(Self::typed::<T>)
    }

    /// Records the type of its elements, if it is a context's.
    pub(crate) fn typed<T: Plain>(self) -> Self {
        match self.queue.as_ref().and_then(spanning_of) {
            Some(_) if self.element.is_none() => {
                Self(Arc::new(Node { element: Some(Described::of::<T>()), ..Node::clone(&self) }))
            }
            _ => self,
        }
    }

    /// For a leaf that is the same on any queue.
    pub(crate) fn unqueued(&self) -> Self {
        match self.queue {
            Some(_) => Self::leaf(self.shape.clone(), None, self.kind.clone()),
            None => self.clone(),
        }
    }

    /// Whether both have a spread column in common.
    pub(crate) fn shares_a_column_with(&self, other: &Self) -> bool {
        let (own, others) = (self.spread_columns(), other.spread_columns());
        own.iter().any(|column| others.iter().any(|other| column.is(other)))
    }

    fn spread_columns(&self) -> Vec<&spread::Column> {
        let (mut columns, mut open, mut seen) = (Vec::new(), vec![self], FxHashSet::default());
        while let Some(tree) = open.pop() {
            match &tree.kind {
                Kind::Spread(_, column) => columns.push(column),
                kind => {
                    open.extend(kind.children().into_iter().filter(|it| seen.insert(it.address())))
                }
            }
        }
        columns
    }

    pub(crate) fn column(
        shape: Shape,
        queue: Option<&Queue>,
        ty: Described,
        memory: Untyped,
    ) -> Self {
        Self::leaf(shape, queue, Kind::Column(ty, memory))
    }

    pub(crate) fn scalar<T: Plain>(value: &T) -> Self {
        let kind = Kind::Scalar(Described::of::<T>(), Leaves::arguments(value).collect());
        Self::leaf(Shape::new(), None, kind)
    }

    pub(crate) fn fixed(number: usize) -> Self {
        Self::leaf(Shape::new(), None, Kind::Fixed(number))
    }

    pub(crate) fn position(shape: Shape, queue: Option<&Queue>) -> Result<Self> {
        shape::count(&shape).map(|_| Self::leaf(shape, queue, Kind::Position))
    }

    pub(crate) fn given() -> Self {
        Self::leaf(Shape::new(), None, Kind::Given)
    }

    #[track_caller]
    pub(crate) fn call(self, function: recipe::Function, state: Self) -> Result<Self> {
        self.call_at(function, state, Location::caller())
    }

    pub(crate) fn call_at(
        self,
        function: recipe::Function,
        state: Self,
        place: &'static Location<'static>,
    ) -> Result<Self> {
        Self::branch(self.shape.clone(), Kind::Call(function, [state, self], place))
    }

    pub(crate) fn zip(ty: Described, mut parts: Vec<Self>) -> Result<Self> {
        Self::branch(stretch(&mut parts)?, Kind::Zip(ty, parts))
    }

    pub(crate) fn select(mut operands: [Self; 3]) -> Result<Self> {
        Self::branch(stretch(&mut operands)?, Kind::Select(operands))
    }

    pub(crate) fn part(&self, index: usize) -> Result<Self> {
        let Kind::Zip(_, parts) = &self.kind else {
            return Self::branch(self.shape.clone(), Kind::Part(self.clone(), index));
        };
        parts[index].broadcast(&self.shape)?.beside(self)
    }

    /// The same elements, with work on them going to this queue.
    pub(crate) fn on(&self, queue: &Queue) -> Result<Self> {
        if let Some(own) = self.queue.as_ref().filter(|own| !are_alike(own, queue)) {
            let [own, other] = places(own, queue);
            return Err(invalid(format!("the data is on {own}, but the queue is on {other}")));
        }
        if let Some(own) = self.memory().map(Untyped::device).filter(|&own| own != queue.device()) {
            let other = queue.device();
            return Err(invalid(format!("the data is on {own}, but the queue is on {other}")));
        }
        Ok(Self(Arc::new(Node { queue: Some(queue.clone()), ..Node::clone(self) })))
    }

    /// Gives it the queue of another, if it has none.
    pub(crate) fn beside(self, other: &Self) -> Result<Self> {
        match (&self.queue, &other.queue) {
            (None, Some(queue)) => self.on(queue),
            _ => Ok(self),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(crate) fn own_queue(&self) -> Result<&Queue> {
        let message = "the expression has no array, and so no device; assign it to one";
        self.queue.as_ref().ok_or_else(|| invalid(message.into()))
    }

    /// Its memory, if that is one contiguous column.
    pub(crate) fn memory(&self) -> Option<&Untyped> {
        match &self.kind {
            Kind::Column(_, memory) => Some(memory),
            _ => None,
        }
    }

    /// The memory of each component, if all are contiguous columns.
    pub(crate) fn columns(&self) -> Option<Vec<&Untyped>> {
        match &self.kind {
            Kind::Zip(_, parts) if parts.iter().all(|part| part.shape == self.shape) => {
                Some(parts.iter().map(Self::columns).collect::<Option<Vec<_>>>()?.concat())
            }
            _ => Some(vec![self.memory()?]),
        }
    }
}

/// Whether work on one queue can use the other's arrays.
fn are_alike(one: &Queue, other: &Queue) -> bool {
    match [one, other].map(spanning_of) {
        [None, None] => one.device() == other.device(),
        [Some(one), Some(other)] => Arc::ptr_eq(one, other),
        _ => false,
    }
}

/// What to call the places of two queues that are not alike.
fn places(one: &Queue, other: &Queue) -> [String; 2] {
    match [one, other].map(|queue| spanning_of(queue).is_some()) {
        [true, true] => ["one context".into(), "another, with its own partition".into()],
        are_contexts => {
            [(one, are_contexts[0]), (other, are_contexts[1])].map(|(queue, is_context)| {
                if is_context { "a context".into() } else { queue.device().to_string() }
            })
        }
    }
}

/// Broadcasts operands to their common shape, and gives it.
fn stretch(operands: &mut [Tree]) -> Result<Shape> {
    let common = |shape: Shape, operand: &Tree| shape::broadcast(&shape, &operand.shape);
    let shape = operands.iter().try_fold(Shape::new(), common)?;
    for operand in operands.iter_mut().filter(|operand| !operand.shape.is_empty()) {
        *operand = operand.broadcast(&shape)?;
    }
    Ok(shape)
}
