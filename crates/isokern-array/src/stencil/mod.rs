//! Expressions of each element's neighbours.

mod convolution;
mod halo;

use std::marker::PhantomData;
use std::panic::Location;

use isokern_lang::recipe::{self, Described};
use isokern_lang::{Element, Plain, Value, func};
use isokern_macros::on_arrays;
use isokern_runtime::Result;

use crate::spread::{Region, Team};
use crate::tree::Tree;
use crate::{Expr, Function, invalid};

/// What lies beyond the ends of an axis that holds `a b c d`.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::stencil::{Border, Window};
///
/// let x = Array::from_slice(&queue, &[1, 2, 3, 4, 5])?;
/// let left = |border| x.stencil(border, function!(|near: Window<i32, 1>| -> i32 { near.at([-2]) }));
/// let all = zip((
///     left(Border::Clamp),
///     left(Border::Wrap),
///     left(Border::Mirror),
///     left(Border::Reflect),
///     left(Border::Constant(0)),
/// ));
/// assert_eq!(all.get(0)?, (1, 4, 3, 2, 0));
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Border<T> {
    /// `a a | a b c d | d d`
    Clamp,
    /// `c d | a b c d | a b`
    Wrap,
    /// `c b | a b c d | c b`
    Mirror,
    /// `b a | a b c d | d c`
    Reflect,
    /// This value.
    Constant(T),
}

const CLAMP: usize = 0;
const WRAP: usize = 1;
const MIRROR: usize = 2;
const REFLECT: usize = 3;
const CONSTANT: usize = 4;

/// The reach of a stencil that may read at any distance.
const ANY: usize = usize::MAX;
/// That of one which does not say, where rows have to be fetched for it.
const USUAL_REACH: usize = 2;

/// An element's surroundings along the last `D` axes, as a [stencil](Expr::stencil)'s function sees them.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::stencil::{Border, Window};
///
/// // Each element at an odd index takes the one before it.
/// let hold =
///     function!(|near: Window<i32, 1>| -> i32 { near.at([-(near.index()[0] as isize % 2)]) });
/// let x = Array::from_slice(&queue, &[1, 2, 3, 4])?;
/// assert_eq!(x.stencil(Border::Clamp, hold).to_vec()?, [1, 1, 3, 3]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Value)]
pub struct Window<T: Element, const D: usize> {
    elements: &'static [T],
    position: usize,
    index: [usize; D],
    shape: [usize; D],
    border: usize,
    outside: T,
    /// How far along the first axis the function may read.
    reach: usize,
    /// 1 if the rows that the border repeats lie before and after the others.
    is_unwound: usize,
}

/// The index that stands for one outside an axis, where the border repeats the axis.
#[func]
fn folded(index: isize, len: usize, border: usize) -> usize {
    let period = match border {
        WRAP => len,
        MIRROR => (2 * len - 2).max(1),
        _ => 2 * len,
    };
    let index = index.rem_euclid(period as isize) as usize;
    if index < len { index } else { period - index - (border == REFLECT) as usize }
}

#[func]
impl<T: Element, const D: usize> Window<T, D> {
    /// The element this far away along each axis. Any distance up to 2⁶¹ will do, and none is unsafe.
    #[inline(always)]
    #[track_caller]
    #[allow(clippy::needless_range_loop, reason = "the index serves several arrays")]
    pub fn at(self, offsets: [isize; D]) -> T {
        assert!(
            (self.reach == ANY) | (offsets[0].unsigned_abs() <= self.reach),
            "a stencil reads {} rows away, but its reach is {}; give a larger one to `stencil_within`",
            offsets[0],
            self.reach
        );
        let (mut distance, mut is_inside) = (0usize, true);
        for axis in 0..D {
            let (wanted, len) = (
                (self.index[axis] as isize).wrapping_add(offsets[axis].min(isize::MAX / 2)),
                self.shape[axis],
            );
            let is_within = (offsets[axis] == 0) | ((wanted as usize) < len);
            let index = if offsets[axis] == 0 {
                self.index[axis]
            } else if (self.border == CLAMP) | (self.border == CONSTANT) {
                (wanted.max(0) as usize).min(len - 1)
            } else if is_within | ((axis == 0) & (self.is_unwound == 1)) {
                wanted as usize
            } else {
                folded(wanted, len, self.border)
            };
            distance =
                distance.wrapping_mul(len).wrapping_add(index.wrapping_sub(self.index[axis]));
            is_inside &= is_within;
        }
        // SAFETY: each index is within its axis.
        let element = unsafe { *self.elements.get_unchecked(self.position.wrapping_add(distance)) };
        if is_inside | (self.border != CONSTANT) { element } else { self.outside }
    }

    /// The element's own index on each of the axes.
    pub fn index(self) -> [usize; D] {
        self.index
    }
}

#[func]
#[inline(always)]
fn apply<T: Element, const D: usize, F: Function<Window<T, D>>>(
    function: F,
    window: Window<T, D>,
) -> F::Output {
    function.call(window)
}

/// A function of each window of a source.
struct Stencil<T, const D: usize> {
    source: Tree,
    border: usize,
    outside: Tree,
    reach: usize,
    code: recipe::Function,
    state: Tree,
    place: &'static Location<'static>,
    element: PhantomData<fn() -> T>,
}

/// What one device has of a stencil's operands.
struct Held {
    elements: Tree,
    /// The rows to compute, and the place of each of their elements among `elements`.
    rows: Region,
    positions: Tree,
    is_unwound: bool,
    state: Tree,
}

impl<T: Element, const D: usize> Stencil<T, D> {
    fn apply(&self, held: Held) -> Result<Tree> {
        let (shape, first) = (&self.source.shape, self.source.shape.len() - D);
        let all = Expr::<usize>::new(Tree::position(shape.clone(), held.positions.queue.as_ref()));
        let indices = (first..shape.len()).map(|axis| held.rows.of(&all.indices(axis).tree()?));
        let parts = vec![
            held.elements,
            held.positions,
            Tree::zip(Described::of::<[usize; D]>(), indices.collect::<Result<_>>()?)?,
            Tree::scalar(&std::array::from_fn::<_, D, _>(|axis| shape[first + axis])),
            Tree::fixed(self.border),
            self.outside.clone(),
            Tree::fixed(self.reach),
            Tree::fixed(held.is_unwound.into()),
        ];
        Tree::zip(Described::of::<Window<T, D>>(), parts)?
            .call_at(self.code, held.state, self.place)
    }
}

impl<T: Element> Expr<T> {
    /// `code` takes the state and a window, and gives a `U`.
    #[track_caller]
    fn over_windows<const D: usize, U: Plain>(
        &self,
        border: Border<T>,
        reach: Option<usize>,
        (code, state): (recipe::Function, Tree),
    ) -> Result<Tree> {
        let (source, shape) = (self.tree()?.beside(&state)?, self.shape()?);
        if D == 0 || D > shape.len() {
            return Err(invalid(format!("a stencil of {D} axes does not fit the shape {shape:?}")));
        }
        let (border, outside) = match border {
            Border::Clamp => (CLAMP, T::zeroed()),
            Border::Wrap => (WRAP, T::zeroed()),
            Border::Mirror => (MIRROR, T::zeroed()),
            Border::Reflect => (REFLECT, T::zeroed()),
            Border::Constant(value) => (CONSTANT, value),
        };
        let is_spread = source.queue.as_ref().and_then(Team::of).is_some() && source.len() > 0;
        let stencil = Stencil::<T, D> {
            border,
            outside: Tree::scalar(&outside),
            reach: reach.unwrap_or(if is_spread && D == shape.len() { USUAL_REACH } else { ANY }),
            code,
            state: state.clone(),
            place: Location::caller(),
            element: PhantomData,
            source,
        };
        if is_spread {
            return Tree::spanning::<U>(shape.into(), stencil);
        }
        let (elements, positions) = (stencil.source.slice::<T>()?, self.positions().tree()?);
        stencil.apply(Held {
            elements,
            rows: Region::whole(shape),
            positions,
            is_unwound: false,
            state,
        })
    }

    #[track_caller]
    fn function_of_windows<const D: usize, F: Function<Window<T, D>>>(
        &self,
        border: Border<T>,
        reach: Option<usize>,
        function: F,
    ) -> Expr<F::Output> {
        let code = recipe::Function::of(apply::__kernel_version::<T, D, F>);
        Expr::new(self.over_windows::<D, F::Output>(border, reach, (code, Tree::scalar(&function))))
    }
}

#[on_arrays]
impl<T: Element> Expr<T> {
    /// A function of each element's [`Window`] along the last `D` axes.
    ///
    /// In a [`Context`](crate::Context), it may read up to two rows away along the array's first axis.
    #[track_caller]
    pub fn stencil<const D: usize, F: Function<Window<T, D>>>(
        &self,
        border: Border<T>,
        function: F,
    ) -> Expr<F::Output> {
        self.function_of_windows(border, None, function)
    }

    /// The same for a function that reads at most `reach` away along the first of the `D` axes, which is
    /// how many rows the parts of a context exchange. Reading further is a fault, on one device too.
    #[track_caller]
    pub fn stencil_within<const D: usize, F: Function<Window<T, D>>>(
        &self,
        reach: usize,
        border: Border<T>,
        function: F,
    ) -> Expr<F::Output> {
        self.function_of_windows(border, Some(reach), function)
    }
}
