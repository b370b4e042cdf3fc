//! The methods of iterators and ranges. An adaptor only records itself, for the loop to read.

use std::iter::{
    Cloned, Copied, Enumerate, Filter, Map, Product, Rev, Skip, StepBy, Sum, Take, Zip,
};
use std::ops::{Range, RangeInclusive};

use isokern_ir::{Compare, FaultKind};

use crate::lower::{Flow, Lowering, Place, Shape, Ty, Val, shapes};
use crate::twin::Declared;
use crate::twin::probe::Slot;
use crate::twin::tree::Operator;
use crate::value::Leaves;
use crate::{Value, func, only_in_kernels};

#[func(extend)]
impl<I: Iterator> IteratorMethods<I> for I {
    #[intrinsic(|lowering, arguments| adapt::<I>(lowering, arguments, &shapes::REV))]
    fn rev(self) -> Rev<I> {}

    #[intrinsic(step_by::<I>)]
    fn step_by(self, step: usize) -> StepBy<I> {}

    #[intrinsic(|lowering, arguments| adapt::<I>(lowering, arguments, &shapes::ENUMERATE))]
    fn enumerate(self) -> Enumerate<I> {}

    #[intrinsic(|lowering, arguments| adapt::<I>(lowering, arguments, &shapes::ZIP))]
    fn zip<U: IntoIterator>(self, other: U) -> Zip<I, U::IntoIter> {}

    #[intrinsic(|lowering, arguments| adapt::<I>(lowering, arguments, &shapes::COPIED))]
    fn copied(self) -> Copied<I> {}

    #[intrinsic(|lowering, arguments| adapt::<I>(lowering, arguments, &shapes::TAKE))]
    fn take(self, count: usize) -> Take<I> {}

    #[intrinsic(|lowering, arguments| adapt::<I>(lowering, arguments, &shapes::SKIP))]
    fn skip(self, count: usize) -> Skip<I> {}

    #[intrinsic(|lowering, arguments| adapt::<I>(lowering, arguments, &shapes::MAP))]
    fn map<B, F: FnMut(I::Item) -> B>(self, change: F) -> Map<I, F> {}

    #[intrinsic(|lowering, arguments| adapt::<I>(lowering, arguments, &shapes::COPIED))]
    fn cloned<'a, T: Copy + 'a>(self) -> Cloned<I>
    where
        I: Iterator<Item = &'a T>,
    {
    }

    #[intrinsic(|lowering, arguments| adapt::<I>(lowering, arguments, &shapes::FILTER))]
    fn filter<F: FnMut(&I::Item) -> bool>(self, test: F) -> Filter<I, F> {}

    #[inline(always)]
    fn count(self) -> usize {
        self.fold(0, |count, _| count + 1)
    }

    #[inline(always)]
    fn reduce<F: FnMut(I::Item, I::Item) -> I::Item>(self, mut combine: F) -> Option<I::Item>
    where
        I::Item: Value,
    {
        self.fold(None, |result, item| match result {
            Some(result) => Some(combine(result, item)),
            None => Some(item),
        })
    }

    /// Of equal items `std` gives the first here, and the last in `max`.
    #[inline(always)]
    fn min(self) -> Option<I::Item>
    where
        I::Item: Ord + Value,
    {
        self.reduce(|least, item| if item < least { item } else { least })
    }

    #[inline(always)]
    fn max(self) -> Option<I::Item>
    where
        I::Item: Ord + Value,
    {
        self.reduce(|most, item| if item < most { most } else { item })
    }

    #[inline(always)]
    fn fold<B, F: FnMut(B, I::Item) -> B>(self, initial: B, mut combine: F) -> B {
        let mut result = initial;
        for item in self {
            result = combine(result, item);
        }
        result
    }

    #[inline(always)]
    fn for_each<F: FnMut(I::Item)>(self, mut visit: F) {
        for item in self {
            visit(item);
        }
    }

    #[inline(always)]
    fn sum<S: Sum<I::Item> + Value>(self) -> S {
        self.fold(empty_sum::<S, I::Item>(), |sum, item| add(sum, item))
    }

    #[inline(always)]
    fn product<P: Product<I::Item> + Value>(self) -> P {
        self.fold(empty_product::<P, I::Item>(), |product, item| multiply(product, item))
    }

    /// `std` lets this and the next three stop part of the way and go on later, and kernel code cannot.
    #[inline(always)]
    #[uses_up]
    fn any<F: FnMut(I::Item) -> bool>(self, mut test: F) -> bool {
        for item in self {
            if test(item) {
                return true;
            }
        }
        false
    }

    #[inline(always)]
    #[uses_up]
    fn all<F: FnMut(I::Item) -> bool>(self, mut test: F) -> bool {
        for item in self {
            if !test(item) {
                return false;
            }
        }
        true
    }

    #[inline(always)]
    #[uses_up]
    fn position<F: FnMut(I::Item) -> bool>(self, mut test: F) -> Option<usize> {
        let mut position = 0;
        for item in self {
            if test(item) {
                return Some(position);
            }
            position += 1;
        }
        None
    }

    #[inline(always)]
    #[uses_up]
    fn find<F: FnMut(&I::Item) -> bool>(self, mut test: F) -> Option<I::Item>
    where
        I::Item: Value,
    {
        for item in self {
            if test(&item) {
                return Some(item);
            }
        }
        None
    }
}

#[func]
#[intrinsic(|lowering, _| lowering.host_value(&S::__ty(), &Leaves::of(&empty_sum::<S, A>())))]
fn empty_sum<S: Sum<A> + Value, A>() -> S {
    std::iter::empty().sum()
}

#[func]
#[intrinsic(|lowering, _| lowering.host_value(&P::__ty(), &Leaves::of(&empty_product::<P, A>())))]
fn empty_product<P: Product<A> + Value, A>() -> P {
    std::iter::empty().product()
}

#[func]
#[intrinsic(|lowering, arguments| combine(lowering, arguments, Operator::Add))]
fn add<S, A>(_: S, _: A) -> S {
    only_in_kernels("add")
}

#[func]
#[intrinsic(|lowering, arguments| combine(lowering, arguments, Operator::Mul))]
fn multiply<P, A>(_: P, _: A) -> P {
    only_in_kernels("multiply")
}

fn combine(lowering: &mut Lowering, arguments: &[Place], operator: Operator) -> Flow<Val> {
    let (total, item) = (lowering.read(&arguments[0])?, lowering.read(&arguments[1])?);
    if !matches!(total.ty, Ty::Scalar(_)) {
        return lowering.error("kernel code has `sum` and `product` only for numbers: use `fold`");
    }
    lowering.arithmetic(operator, total, item)
}

#[func(extend)]
impl<T: PartialOrd> RangeMethods<T> for Range<T> {
    #[inline(always)]
    fn contains(&self, value: &T) -> bool {
        self.start <= *value && *value < self.end
    }

    #[inline(always)]
    fn is_empty(&self) -> bool {
        !(self.start < self.end)
    }
}

#[func(extend)]
impl<T: PartialOrd> InclusiveMethods<T> for RangeInclusive<T> {
    #[intrinsic(|lowering, arguments| bound(lowering, arguments, "start"))]
    fn start(&self) -> &T {}

    #[intrinsic(|lowering, arguments| bound(lowering, arguments, "end"))]
    fn end(&self) -> &T {}

    #[inline(always)]
    fn contains(&self, value: &T) -> bool {
        self.start() <= value && value <= self.end()
    }

    #[inline(always)]
    fn is_empty(&self) -> bool {
        !(self.start() <= self.end())
    }
}

fn adapt<I>(lowering: &mut Lowering, arguments: &[Place], shape: &'static Shape) -> Flow<Val> {
    if Declared::of(Slot::<I>::new()).depth > 0 {
        return lowering.borrowed_iterator("&mut impl Iterator");
    }
    // A slice's iterator is the slice, which as a receiver has been dereferenced.
    let fields = arguments.iter().map(|argument| match argument {
        Place::Elements(slice) => Ok(slice.clone()),
        _ => lowering.read(argument),
    });
    let fields = fields.collect::<Flow<_>>()?;
    lowering.structure(shape, fields)
}

fn step_by<I>(lowering: &mut Lowering, arguments: &[Place]) -> Flow<Val> {
    let (step, zero) = (lowering.read(&arguments[1])?.parts[0], lowering.constant(0u64));
    let advances = lowering.compare(Compare::Ne, step, zero);
    lowering.check(advances, FaultKind::Assertion, "assertion failed: step != 0", &[]);
    adapt::<I>(lowering, arguments, &shapes::STEP_BY)
}

fn bound(lowering: &mut Lowering, arguments: &[Place], name: &str) -> Flow<Val> {
    let bound = lowering.field(arguments[0].clone(), name)?;
    lowering.borrow(&bound, false)
}
