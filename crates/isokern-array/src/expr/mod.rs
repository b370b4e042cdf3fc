//! Lazy expressions.

mod generated;
mod maths;
mod operators;
mod views;

use std::marker::PhantomData;

use isokern_lang::recipe::Described;
use isokern_lang::{Plain, Storable};
use isokern_macros::on_arrays;
use isokern_runtime::library::Untyped;
use isokern_runtime::{Queue, Result};

use crate::function::elementwise::Discard;
use crate::function::{Function, code_of};
use crate::operands::{INSIDE, IntoExpr, Source, Zip};
use crate::plan::Job;
use crate::tree::Tree;
use crate::{Array, assign, invalid};

/// Elements that are computed, or read from arrays, only when something asks for them.
///
/// It keeps the memory of its arrays alive without borrowing them, and sees their contents as they are
/// when it is evaluated. A mistake in building one, such as shapes that do not match, is kept and comes
/// from whatever evaluates it. Cloning is cheap.
///
#[doc = include_str!("examples.md")]
#[must_use = "an expression does nothing until it is assigned, reduced or run"]
pub struct Expr<T> {
    tree: Result<Tree>,
    element: PhantomData<fn() -> T>,
}

impl<T> Clone for Expr<T> {
    fn clone(&self) -> Self {
        Self::new(self.tree())
    }
}

/// The tuples of several operands' elements, broadcast to one shape.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let flags = Array::from_slice(&queue, &[true, false])?;
/// assert_eq!(zip((flags.positions(), &flags)).to_vec()?, [(0, true), (1, false)]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn zip<T>(operands: impl Zip<T>) -> Expr<T> {
    Expr::new(operands.__zip(INSIDE))
}

/// `if condition { then } else { otherwise }` for each element. Only the chosen arm can fault.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let x = Array::from_slice(&queue, &[4, 0, -3])?;
/// assert_eq!(select(x.ne(0), 12 / &x, 0).to_vec()?, [3, 0, -4]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn select<T>(
    condition: impl IntoExpr<bool>,
    then: impl IntoExpr<T>,
    otherwise: impl IntoExpr<T>,
) -> Expr<T> {
    Expr::try_new(|| {
        let condition = condition.__operand(INSIDE)?;
        Tree::select([condition, then.__operand(INSIDE)?, otherwise.__operand(INSIDE)?])
    })
}

impl<T> Expr<T> {
    /// The tree's elements are `T`s.
    pub(crate) fn new(tree: Result<Tree>) -> Self {
        Self { tree, element: PhantomData }
    }

    pub(crate) fn try_new(make: impl FnOnce() -> Result<Tree>) -> Self {
        Self::new(make())
    }

    /// It may borrow a buffer, and so must not reach the user.
    pub(crate) fn of(source: impl Source<T>) -> Self {
        Self::new(source.__source(INSIDE))
    }

    pub(crate) fn operand(operand: impl IntoExpr<T>) -> Self {
        Self::new(operand.__operand(INSIDE))
    }

    /// What the kernel passes to an entry.
    pub(crate) fn given() -> Self {
        Self::new(Ok(Tree::given()))
    }

    pub(crate) fn tree(&self) -> Result<Tree> {
        self.tree.clone()
    }

    pub(crate) fn borrow_tree(&self) -> Result<&Tree> {
        self.tree.as_ref().map_err(Clone::clone)
    }

    pub(crate) fn then<U>(&self, make: impl FnOnce(&Tree) -> Result<Tree>) -> Expr<U> {
        Expr::new(self.borrow_tree().and_then(make))
    }

    /// The length of each axis, or what was wrong in building it.
    pub fn shape(&self) -> Result<&[usize]> {
        Ok(&self.borrow_tree()?.shape)
    }
}

impl<T: Plain> Expr<T> {
    /// The memory's elements are `T`s.
    pub(crate) fn of_memory(queue: &Queue, memory: &Untyped) -> Self {
        let (shape, ty) = ([memory.len()][..].into(), Described::of::<T>());
        Self::new(Ok(Tree::column(shape, Some(queue), ty, memory.clone())))
    }

    /// One value with no axes, which broadcasts to any shape.
    pub fn scalar(value: T) -> Self {
        Self::new(Ok(Tree::scalar(&value)))
    }
}

impl<A, B> Expr<(A, B)> {
    pub(crate) fn parts(&self) -> (Expr<A>, Expr<B>) {
        (self.then(|tree| tree.part(0)), self.then(|tree| tree.part(1)))
    }
}

#[on_arrays]
impl<T: Plain> Expr<T> {
    /// The result of a function for each element. For one of several arguments, [`zip`] them first.
    #[track_caller]
    pub fn map<F: Function<T>>(&self, function: F) -> Expr<F::Output> {
        Expr::new(match self.tree() {
            Ok(tree) => {
                tree.call(code_of::<T, F>(), Tree::scalar(&function)).map(Tree::typed::<F::Output>)
            }
            Err(error) => Err(error),
        })
    }

    /// One field of a struct, or of a tuple by its number.
    pub fn field<U: Plain>(&self, name: &str) -> Expr<U> {
        let index = Described::of::<T>().field(name, Described::of::<U>());
        self.then(|tree| tree.part(index.map_err(invalid)?).map(Tree::typed::<U>))
    }

    /// Computes the elements into a new array, with one kernel.
    #[track_caller]
    pub fn eval(&self) -> Result<Array<T>>
    where
        T: Storable,
    {
        let tree = self.borrow_tree()?;
        let array = Array::allocate(tree.own_queue()?, &tree.shape)?;
        assign::store(array.queue(), &array.tree()?, tree)?;
        Ok(array)
    }

    /// Computes each element once and keeps none, for the effects of its functions.
    #[track_caller]
    pub fn run(&self) -> Result<()> {
        let tree = self.map(Discard).tree()?;
        assign::launch(tree.own_queue()?, Job::load(&tree))
    }
}
