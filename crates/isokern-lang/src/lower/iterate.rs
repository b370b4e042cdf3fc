//! `for` loops.
//!
//! Every iterator that kernel code has can give its item at any position, so a loop counts
//! positions, and passes over those that a `filter` rejects. Plain ranges count their own values
//! instead, which is the shape the passes know.

use isokern_ir::{Binary, Compare, ExitKind, Label, Op, Shown, Type, Unary, Value, Values};

use super::{Flow, Join, Kind, Lowering, Place, Target, Ty, Val, shapes};
use crate::twin::tree::{Expr, Operator, Pattern, TargetId};

const POSITION: Shown = Shown::Unsigned(Type::I64);

/// An iterator: its items, and how many there are.
struct Sequence {
    items: Items,
    is_empty: Value,
    /// The last position, which fits in a `u64` even where the count does not.
    last: Value,
    /// Known where it cannot overflow.
    count: Option<Value>,
}

enum Items {
    /// Consecutive integers from this one.
    Numbers(Shown, Value),
    /// References to a slice's elements.
    Elements(Val),
    Copied(Box<Items>),
    /// The inner item at `first + position * step`, where a step of -1 goes backwards.
    Spaced {
        inner: Box<Items>,
        first: Value,
        step: Value,
    },
    Pairs(Box<Items>, Box<Items>),
    /// With the closure.
    Mapped(Box<Items>, Place),
    /// With the closure.
    Filtered(Box<Items>, Place),
    /// Sub-slices that begin `step` apart. The slice's end may cut the last one short.
    Pieces {
        slice: Val,
        step: Value,
        width: Value,
        is_cut: bool,
    },
}

impl Items {
    fn calls_closure(&self) -> bool {
        match self {
            Items::Numbers(..) | Items::Elements(_) | Items::Pieces { .. } => false,
            Items::Copied(inner) | Items::Spaced { inner, .. } => inner.calls_closure(),
            Items::Pairs(left, right) => left.calls_closure() || right.calls_closure(),
            Items::Mapped(..) | Items::Filtered(..) => true,
        }
    }

    /// Whether some positions have no item.
    fn has_gaps(&self) -> bool {
        match self {
            Items::Copied(inner) | Items::Mapped(inner, _) => inner.has_gaps(),
            _ => matches!(self, Items::Filtered(..)),
        }
    }
}

/// `for (i = start; i < end; i += step)`, where that cannot overflow.
struct Counter {
    ty: Shown,
    start: Value,
    end: Value,
    step: Value,
}

impl Lowering {
    pub(super) fn for_loop(
        &mut self,
        id: TargetId,
        pattern: &Pattern,
        iterator: &Expr,
        body: &Expr,
    ) -> Flow<Val> {
        let iterator = self.value(iterator)?;
        let (Counter { ty, start, end, step }, items) = self.counter(iterator)?;
        let (leave, next) = (self.builder().new_label(), self.builder().new_label());
        let unit = || Join { ty: Some(Ty::unit()) };
        let target = Target { id, leave, repeat: Some(ExitKind::Break(next)), join: unit() };
        let repeat = ExitKind::Continue(leave);
        let (region, join) = self.targeted(target, &[ty.ty()], repeat, |lowering, counter| {
            let has_item = lowering.less(ty, counter[0], end)?;
            let is_done = lowering.unary(Unary::Not, has_item);
            lowering.builder().exit_if(is_done, ExitKind::Break(leave), &[]);
            let body = lowering.region(&[], ExitKind::Yield, |lowering, _| {
                let item = match &items {
                    Some(items) => lowering.item(items, counter[0], next)?,
                    None => Val::new(Ty::Scalar(ty), counter),
                };
                lowering.bind(pattern, &Place::Value(item))?;
                lowering.value(body).map(|_| Values::new())
            })?;
            lowering.block(next, body, unit())?;
            Ok([lowering.binary(Binary::Add, counter[0], step)][..].into())
        })?;
        self.nest(Op::Loop(leave), &[start], vec![region], join)
    }

    /// With the items, unless the counter is the item.
    fn counter(&mut self, iterator: Val) -> Flow<(Counter, Option<Items>)> {
        if let Some(counter) = self.range_counter(&iterator)? {
            return Ok((counter, None));
        }
        let Sequence { items, is_empty, last, count } = self.sequence(iterator)?;
        let (start, step) = (self.constant(0u64), self.constant(1u64));
        let end = count.unwrap_or_else(|| {
            // No loop lives to miss the last of 2^64 items.
            let limit = self.constant(u64::MAX - 1);
            let last = self.binary(Binary::UMin, last, limit);
            let count = self.add(last, 1);
            self.select(is_empty, start, count)
        });
        Ok((Counter { ty: POSITION, start, end, step }, Some(items)))
    }

    /// For `a..b`, and for `..=` and `step_by` where constants show that nothing overflows.
    fn range_counter(&mut self, iterator: &Val) -> Flow<Option<Counter>> {
        let (mut range, mut step) = (iterator.clone(), Some(1));
        if iterator.ty.is(&shapes::STEP_BY) {
            let parts = self.parts(iterator.clone())?;
            (range, step) = (parts[0].clone(), self.known(parts[1].parts[0]));
        }
        let inclusive = range.ty.is(&shapes::RANGE_INCLUSIVE);
        let (Some(step), Some((&Ty::Scalar(ty), _)), &[start, mut end], true) =
            (step, range.ty.part(0), &range.parts[..], inclusive || range.ty.is(&shapes::RANGE))
        else {
            return Ok(None);
        };
        if inclusive || step != 1 {
            let (mask, Some(bits)) = (ty.ty().mask(), self.known(end)) else { return Ok(None) };
            let (bound, max) = match ty {
                Shown::Signed(ty) => (i128::from(ty.signed(bits)), mask >> 1),
                _ => (i128::from(bits), mask),
            };
            let bound = bound + i128::from(inclusive);
            if step > max || bound - 1 + i128::from(step) > i128::from(max) {
                return Ok(None);
            }
            end = self.bits(ty.ty(), bound as u64);
        }
        Ok(Some(Counter { ty, start, end, step: self.bits(ty.ty(), step) }))
    }

    fn less(&mut self, ty: Shown, left: Value, right: Value) -> Flow<Value> {
        let [left, right] = [left, right].map(|value| Val::new(Ty::Scalar(ty), &[value]));
        self.relate(Operator::Lt, left, right)
    }

    fn add(&mut self, position: Value, amount: i64) -> Value {
        let amount = self.constant(amount as u64);
        self.binary(Binary::Add, position, amount)
    }

    fn counted_sequence(&mut self, items: Items, count: Value) -> Sequence {
        let zero = self.constant(0u64);
        let is_empty = self.compare(Compare::Eq, count, zero);
        Sequence { items, is_empty, last: self.add(count, -1), count: Some(count) }
    }

    fn sequence(&mut self, iterator: Val) -> Flow<Sequence> {
        let ty = iterator.ty.clone();
        let is = |shape| ty.is(shape);
        if let Ty::Ref(_) = ty {
            return self.borrowed_iterator(&ty);
        }
        if is(&shapes::INTO_ITER) {
            let array = self.read_part(&Place::Value(iterator), 0)?;
            return self.sequence(array);
        }
        if let Ty::Array(..) | Ty::Slice { .. } = ty {
            let slice = self.elements(Place::Value(iterator), false)?;
            let (count, mut items) = (slice.parts[1], Items::Elements(slice));
            if let Ty::Array(..) = ty {
                items = Items::Copied(items.into());
            }
            return Ok(self.counted_sequence(items, count));
        }
        if is(&shapes::RANGE) || is(&shapes::RANGE_INCLUSIVE) || is(&shapes::RANGE_FROM) {
            return self.numbers(&iterator);
        }
        if is(&shapes::PIECES) {
            return self.pieces(iterator);
        }
        use shapes::{COPIED, ENUMERATE, FILTER, MAP, REV, SKIP, STEP_BY, TAKE, ZIP};
        if ![&COPIED, &ENUMERATE, &FILTER, &MAP, &REV, &SKIP, &STEP_BY, &TAKE, &ZIP]
            .into_iter()
            .any(is)
        {
            return self.error(format!(
                "kernel code cannot loop over a `{ty}`: it loops over ranges, arrays and slices"
            ));
        }
        let parts = self.parts(iterator)?;
        let inner = self.sequence(parts[0].clone())?;
        let keeps_positions = [&COPIED, &FILTER, &MAP].into_iter().any(is);
        if inner.items.has_gaps() && !keeps_positions {
            return self.after_filter(&ty);
        }
        if inner.items.calls_closure() && !keeps_positions && !is(&ENUMERATE) && !is(&TAKE) {
            // `std` would also call the closure for items that are then passed over.
            return self.error(format!("kernel code cannot have `{ty}` after `map()`: swap them"));
        }
        let zero = self.constant(0u64);
        Ok(match parts.get(1) {
            None if is(&COPIED) => Sequence { items: Items::Copied(inner.items.into()), ..inner },
            None if is(&ENUMERATE) => {
                let positions = Items::Numbers(POSITION, zero);
                Sequence { items: Items::Pairs(positions.into(), inner.items.into()), ..inner }
            }
            None => {
                let (first, step) = (inner.last, self.constant(u64::MAX));
                Sequence {
                    items: Items::Spaced { inner: inner.items.into(), first, step },
                    ..inner
                }
            }
            Some(other) if is(&ZIP) => {
                let other = self.sequence(other.clone())?;
                if other.items.has_gaps() {
                    return self.after_filter(&ty);
                }
                self.shorter(inner, other, |a, b| Items::Pairs(a.into(), b.into()))
            }
            Some(change) if is(&MAP) => {
                let change = self.stateful(Place::Value(change.clone()))?;
                Sequence { items: Items::Mapped(inner.items.into(), change), ..inner }
            }
            Some(test) if is(&FILTER) => {
                let test = self.stateful(Place::Value(test.clone()))?;
                Sequence { items: Items::Filtered(inner.items.into(), test), ..inner }
            }
            Some(count) if is(&TAKE) => {
                let limit = self.counted_sequence(Items::Numbers(POSITION, zero), count.parts[0]);
                self.shorter(inner, limit, |items, _| items)
            }
            Some(count) if is(&SKIP) => self.skip(inner, count.parts[0]),
            Some(step) => self.step_by(inner, step.parts[0]),
        })
    }

    /// A loop counts positions and never advances its iterator, so nobody may look at that later.
    pub(crate) fn borrowed_iterator<T>(&self, ty: impl std::fmt::Display) -> Flow<T> {
        self.error(format!(
            "kernel code cannot loop over a `{ty}`: it loops over ranges, arrays and slices, and \
             over an iterator only by value"
        ))
    }

    fn after_filter<T>(&self, ty: &Ty) -> Flow<T> {
        self.error(format!("kernel code cannot have `{ty}` after `filter()`: use a loop with `if`"))
    }

    fn pieces(&mut self, iterator: Val) -> Flow<Sequence> {
        let [slice, count, step, width, is_cut] = &self.parts(iterator)?[..] else {
            return self.malformed();
        };
        let is_cut = self.known(is_cut.parts[0]) != Some(0);
        let items = Items::Pieces {
            slice: slice.clone(),
            step: step.parts[0],
            width: width.parts[0],
            is_cut,
        };
        Ok(self.counted_sequence(items, count.parts[0]))
    }

    fn numbers(&mut self, range: &Val) -> Flow<Sequence> {
        let Some((&Ty::Scalar(ty), _)) = range.ty.part(0) else { return self.malformed() };
        let (start, items) = (range.parts[0], Items::Numbers(ty, range.parts[0]));
        let Some(&end) = range.parts.get(1) else {
            let (is_empty, last) = (self.constant(false), self.constant(u64::MAX));
            return Ok(Sequence { items, is_empty, last, count: None });
        };
        // Unlike a choice of zero, a minimum keeps the distance's range and its stride across items.
        let least = if let Shown::Signed(_) = ty { Binary::SMin } else { Binary::UMin };
        let first = self.binary(least, start, end);
        let distance = self.binary(Binary::Sub, end, first);
        let distance = self.convert_scalar(distance, Shown::Unsigned(ty.ty()), POSITION);
        if range.ty.is(&shapes::RANGE_INCLUSIVE) {
            let is_empty = self.less(ty, end, start)?;
            return Ok(Sequence { items, is_empty, last: distance, count: None });
        }
        Ok(self.counted_sequence(items, distance))
    }

    fn shorter(&mut self, a: Sequence, b: Sequence, items: fn(Items, Items) -> Items) -> Sequence {
        Sequence {
            is_empty: self.binary(Binary::Or, a.is_empty, b.is_empty),
            last: self.binary(Binary::UMin, a.last, b.last),
            count: a.count.zip(b.count).map(|(a, b)| self.binary(Binary::UMin, a, b)),
            items: items(a.items, b.items),
        }
    }

    fn skip(&mut self, inner: Sequence, skipped: Value) -> Sequence {
        let is_past = self.compare(Compare::ULt, inner.last, skipped);
        let step = self.constant(1u64);
        Sequence {
            is_empty: self.binary(Binary::Or, inner.is_empty, is_past),
            last: self.binary(Binary::Sub, inner.last, skipped),
            count: inner.count.map(|count| {
                let skipped = self.binary(Binary::UMin, count, skipped);
                self.binary(Binary::Sub, count, skipped)
            }),
            items: Items::Spaced { inner: inner.items.into(), first: skipped, step },
        }
    }

    fn step_by(&mut self, inner: Sequence, step: Value) -> Sequence {
        // One that does not wrap for an empty sequence keeps the count's range.
        let last = inner.count.map_or(inner.last, |count| {
            let one = self.constant(1u64);
            let count = self.binary(Binary::UMax, count, one);
            self.add(count, -1)
        });
        let (first, last) = (self.constant(0u64), self.binary(Binary::UDiv, last, step));
        let count = inner.count.map(|_| {
            let count = self.add(last, 1);
            self.select(inner.is_empty, first, count)
        });
        let items = Items::Spaced { inner: inner.items.into(), first, step };
        Sequence { items, is_empty: inner.is_empty, last, count }
    }

    /// Where there is none, control leaves the block `next`.
    fn item(&mut self, items: &Items, position: Value, next: Label) -> Flow<Val> {
        match *items {
            Items::Numbers(ty, start) => {
                let offset = self.convert_scalar(position, POSITION, ty);
                Ok(Val::new(Ty::Scalar(ty), &[self.binary(Binary::Add, start, offset)]))
            }
            Items::Elements(ref slice) => {
                let element = self.unchecked_element(slice, position)?;
                self.borrow(&element, false)
            }
            Items::Copied(ref inner) => {
                let reference = self.item(inner, position, next)?;
                let element = self.deref(Place::Value(reference))?;
                self.read(&element)
            }
            Items::Spaced { ref inner, first, step } => {
                let position = if self.known(step) == Some(u64::MAX) {
                    self.binary(Binary::Sub, first, position)
                } else {
                    let offset = self.binary(Binary::Mul, position, step);
                    self.binary(Binary::Add, first, offset)
                };
                self.item(inner, position, next)
            }
            Items::Mapped(ref inner, ref change) => {
                let item = self.item(inner, position, next)?;
                self.invoke(change.clone(), vec![item])
            }
            Items::Filtered(ref inner, ref test) => {
                let item = self.item(inner, position, next)?;
                let borrowed = self.borrow(&Place::Value(item.clone()), false)?;
                let is_kept = self.invoke(test.clone(), vec![borrowed])?.parts[0];
                let is_dropped = self.unary(Unary::Not, is_kept);
                self.builder().exit_if(is_dropped, ExitKind::Break(next), &[]);
                Ok(item)
            }
            Items::Pieces { ref slice, step, mut width, is_cut } => {
                let start = self.binary(Binary::Mul, position, step);
                if is_cut {
                    let left = self.binary(Binary::Sub, slice.parts[1], start);
                    width = self.binary(Binary::UMin, width, left);
                }
                self.unchecked_slice(slice, start, width)
            }
            Items::Pairs(ref left, ref right) => {
                let pair =
                    vec![self.item(left, position, next)?, self.item(right, position, next)?];
                self.record(Kind::Tuple, pair)
            }
        }
    }
}
