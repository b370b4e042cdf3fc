//! Slices with one to four axes.

use std::ops::{Index, IndexMut};

use isokern_ir::{Binary, Compare, FaultKind};

use crate::lower::{Flow, Lowering, Place, Ty, Val, shapes};
use crate::value::Leaves;
use crate::{Value, func};

/// A slice seen as an array of `D` axes, from 1 to 4, indexed as `view[[y, x]]`.
///
/// The last axis is contiguous. An index outside any axis is a fault. `launch` takes a
/// `BufferView` for one.
///
/// ```
/// # use isokern::prelude::*;
/// let view = View::new(&[1, 2, 3, 4, 5, 6], [2, 3]);
/// assert_eq!((view.shape(), view[[1, 0]]), ([2, 3], 4));
/// ```
#[derive(Debug)]
pub struct View<'a, T, const D: usize> {
    elements: &'a [T],
    shape: [usize; D],
}

/// A [`View`] that can be written. `launch` takes a `BufferViewMut` for one.
///
/// ```
/// # use isokern::prelude::*;
/// let mut values = [0.0f32; 4];
/// let mut view = ViewMut::new(&mut values, [2, 2]);
/// view[[0, 1]] = 3.0;
/// view.write([1, 0], view.read([0, 1]) * 2.0); // As texels of one channel.
/// assert_eq!((view.shape(), view.as_view()[[1, 0]]), ([2, 2], 6.0));
/// assert_eq!(values, [0.0, 3.0, 6.0, 0.0]);
/// ```
#[derive(Debug)]
pub struct ViewMut<'a, T, const D: usize> {
    elements: &'a mut [T],
    shape: [usize; D],
}

impl<T, const D: usize> Clone for View<'_, T, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const D: usize> Copy for View<'_, T, D> {}

macro_rules! views {
    ($view:ident $writable:literal $($mutable:tt)?) => {
        #[func]
        impl<'a, T, const D: usize> $view<'a, T, D> {
            /// Views the start of the slice. It is a fault if the shape needs more elements.
            #[intrinsic(lower_new)]
            #[track_caller]
            pub fn new(elements: &'a $($mutable)? [T], shape: [usize; D]) -> Self {
                let fits = element_count(shape).is_some_and(|count| count <= elements.len());
                assert!(fits, "the shape {shape:?} does not fit in {} elements", elements.len());
                Self { elements, shape }
            }

            /// The length of each axis, outermost first.
            #[inline(always)]
            pub fn shape(&self) -> [usize; D] {
                self.shape
            }
        }

        impl<T, const D: usize> Index<[usize; D]> for $view<'_, T, D> {
            type Output = T;

            #[track_caller]
            fn index(&self, index: [usize; D]) -> &T {
                &self.elements[position(self.shape, index)]
            }
        }

        impl<T: Value, const D: usize> Value for $view<'_, T, D> {
            fn __ty() -> Ty {
                let elements = Ty::slice(T::__ty(), $writable);
                Ty::structure(&shapes::VIEW, vec![elements, <[usize; D]>::__ty()])
            }

            fn __flatten(&self, leaves: &mut Leaves) {
                (&*self.elements, self.shape).__flatten(leaves);
            }
        }
    };
}

views!(View false);
views!(ViewMut true mut);

#[func]
impl<T, const D: usize> ViewMut<'_, T, D> {
    /// The same elements, for reading.
    #[intrinsic(reborrow)]
    pub fn as_view(&self) -> View<'_, T, D> {
        View { elements: self.elements, shape: self.shape }
    }
}

impl<T, const D: usize> IndexMut<[usize; D]> for ViewMut<'_, T, D> {
    #[track_caller]
    fn index_mut(&mut self, index: [usize; D]) -> &mut T {
        &mut self.elements[position(self.shape, index)]
    }
}

/// How many elements a view of this shape has, unless that overflows on the way.
pub fn element_count<const D: usize>(shape: [usize; D]) -> Option<usize> {
    const { assert!(D >= 1 && D <= 4, "a view has 1 to 4 axes") };
    shape.into_iter().try_fold(1, usize::checked_mul)
}

#[track_caller]
fn position<const D: usize>(shape: [usize; D], index: [usize; D]) -> usize {
    let axes = || index.into_iter().zip(shape);
    let is_inside = axes().all(|(along, extent)| along < extent);
    assert!(is_inside, "index out of bounds: the shape is {shape:?} but the index is {index:?}");
    axes().fold(0, |outer, (along, extent)| outer * extent + along)
}

fn lower_new(lowering: &mut Lowering, arguments: &[Place]) -> Flow<Val> {
    let (elements, shape) =
        (lowering.elements(arguments[0].clone(), false)?, lowering.read(&arguments[1])?);
    if !(1..=4).contains(&shape.ty.part_count()) {
        return lowering.error("a view has 1 to 4 axes");
    }
    let (zero, length) = (lowering.constant(0u64), elements.parts[1]);
    let (mut count, mut overflow) = (shape.parts[0], zero);
    for &extent in &shape.parts[1..] {
        let high = lowering.binary(Binary::UMulHigh, count, extent);
        overflow = lowering.binary(Binary::Or, overflow, high);
        count = lowering.binary(Binary::Mul, count, extent);
    }
    let (is_exact, is_within) = (
        lowering.compare(Compare::Eq, overflow, zero),
        lowering.compare(Compare::ULe, count, length),
    );
    let fits = lowering.binary(Binary::And, is_exact, is_within);
    let axes = vec!["{}"; shape.parts.len()].join(", ");
    let text = format!("the shape [{axes}] does not fit in {{}} elements");
    lowering.check(fits, FaultKind::OutOfBounds, &text, &[&shape.parts[..], &[length]].concat());
    lowering.structure(&shapes::VIEW, vec![elements, shape])
}

fn reborrow(lowering: &mut Lowering, arguments: &[Place]) -> Flow<Val> {
    let view = lowering.peel(arguments[0].clone())?;
    lowering.read(&view)
}
