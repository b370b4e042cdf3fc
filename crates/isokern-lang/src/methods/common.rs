//! The methods of `Clone`, `Default`, `From`, `Ord` and `PartialOrd`.

use std::cmp::Ordering;

use isokern_ir::{Binary, Shown, Type, Value as IrValue};

use crate::lower::{Flow, Kind, Lowering, Place, Ty, Val};
use crate::twin::tree::Operator;
use crate::twin::{Overload, tag};
use crate::value::Leaves;
use crate::{Value, func};

#[func(extend)]
impl<T: Clone> CloneMethods for T {
    /// With the bound on the impl, rustc would pass over a `T` that is not `Copy` and take `&T`.
    #[inline(always)]
    fn clone(&self) -> Self
    where
        Self: Copy,
    {
        *self
    }
}

#[func(extend)]
impl<T: Default + Value> DefaultMethods for T {
    #[intrinsic(|lowering, _| lowering.host_value(&T::__ty(), &Leaves::of(&T::default())))]
    fn default() -> Self {}
}

#[func(extend)]
impl<A, B: Overload<tag::From, A> + Value> FromMethods<A> for B {
    #[intrinsic(convert::<A, B>)]
    fn from(value: A) -> Self {}
}

#[func(extend)]
impl<A, B> IntoMethods<B> for A
where
    B: From<A> + Overload<tag::From, A> + Value,
{
    #[intrinsic(convert::<A, B>)]
    fn into(self) -> B {}
}

#[func(extend)]
impl<T: Ord> OrdMethods for T {
    #[intrinsic(|lowering, arguments| extreme(lowering, arguments, false))]
    fn min(self, other: Self) -> Self {}

    #[intrinsic(|lowering, arguments| extreme(lowering, arguments, true))]
    fn max(self, other: Self) -> Self {}

    #[inline(always)]
    fn clamp(self, min: Self, max: Self) -> Self {
        assert!(min <= max, "min > max. min = {min:?}, max = {max:?}");
        self.max(min).min(max)
    }

    #[intrinsic(|lowering, arguments| order(lowering, arguments).map(|(_, order)| order))]
    fn cmp(&self, other: &Self) -> Ordering {}
}

#[func(extend)]
impl<T: PartialOrd> PartialOrdMethods for T {
    #[intrinsic(partial_order)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {}
}

#[func(extend)]
impl OrderingMethods for Ordering {
    #[inline(always)]
    fn is_eq(self) -> bool {
        self as i32 == 0
    }

    #[inline(always)]
    fn is_ne(self) -> bool {
        self as i32 != 0
    }

    #[inline(always)]
    fn is_lt(self) -> bool {
        (self as i32) < 0
    }

    #[inline(always)]
    fn is_le(self) -> bool {
        self as i32 <= 0
    }

    #[inline(always)]
    fn is_gt(self) -> bool {
        self as i32 > 0
    }

    #[inline(always)]
    fn is_ge(self) -> bool {
        self as i32 >= 0
    }

    #[inline(always)]
    fn reverse(self) -> Ordering {
        0.cmp(&(self as i32))
    }

    #[inline(always)]
    fn then(self, other: Ordering) -> Ordering {
        if self.is_eq() { other } else { self }
    }

    #[inline(always)]
    fn then_with(self, other: impl FnOnce() -> Ordering) -> Ordering {
        if self.is_eq() { other() } else { self }
    }
}

/// Between primitives, `From` is a cast that loses nothing.
fn convert<A, B: Overload<tag::From, A> + Value>(
    lowering: &mut Lowering,
    arguments: &[Place],
) -> Flow<Val> {
    let value = lowering.read(&arguments[0])?;
    match (B::twin(), B::__ty()) {
        (Some(twin), _) => lowering.call(twin, vec![value]),
        (None, Ty::Scalar(to)) => lowering.convert(value, to),
        (None, to) => lowering.error(format!("kernel code cannot convert to a `{to}`")),
    }
}

fn operands(lowering: &mut Lowering, arguments: &[Place]) -> Flow<[Val; 2]> {
    let (a, b) = (lowering.read(&arguments[0])?, lowering.read(&arguments[1])?);
    Ok([lowering.plain(a)?, lowering.plain(b)?])
}

pub(super) fn extreme(lowering: &mut Lowering, arguments: &[Place], greater: bool) -> Flow<Val> {
    let [a, b] = operands(lowering, arguments)?;
    let op = match (&a.ty, greater) {
        (Ty::Scalar(Shown::Signed(_)), false) => Binary::SMin,
        (Ty::Scalar(Shown::Signed(_)), true) => Binary::SMax,
        (Ty::Scalar(Shown::Unsigned(_)), false) => Binary::UMin,
        (Ty::Scalar(Shown::Unsigned(_)), true) => Binary::UMax,
        _ => {
            let is_descending = lowering.relate(Operator::Lt, b.clone(), a.clone())?;
            return lowering.branch(is_descending, |_, is_descending| {
                Ok(if is_descending == greater { a.clone() } else { b.clone() })
            });
        }
    };
    Ok(Val::new(a.ty.clone(), &[lowering.binary(op, a.parts[0], b.parts[0])]))
}

/// Whether the two have an order, and which.
fn order(lowering: &mut Lowering, arguments: &[Place]) -> Flow<(IrValue, Val)> {
    let [a, b] = operands(lowering, arguments)?;
    let (mut is_ordered, mut order) = (lowering.constant(false), lowering.bits(Type::I32, 0));
    for (operator, answer) in [
        (Operator::Eq, Ordering::Equal),
        (Operator::Lt, Ordering::Less),
        (Operator::Gt, Ordering::Greater),
    ] {
        let holds = lowering.relate(operator, a.clone(), b.clone())?;
        let answer = lowering.bits(Type::I32, answer as u64);
        is_ordered = lowering.binary(Binary::Or, is_ordered, holds);
        order = lowering.select(holds, answer, order);
    }
    Ok((is_ordered, Val::new(Ordering::__ty(), &[order])))
}

fn partial_order(lowering: &mut Lowering, arguments: &[Place]) -> Flow<Val> {
    let (is_ordered, order) = order(lowering, arguments)?;
    lowering.record(Kind::Option, vec![Val::bool(is_ordered), order])
}
