//! Writes code, before a counted loop, that bounds what the loop will compute.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Binary::{self, *};
use crate::analysis::ranges::{order, ordering};
use crate::analysis::{Counter, Definitions};
use crate::passes::edit::Editor;
use crate::{Cast, Compare, Op, Type, Value};

/// How many operations deep a condition is followed.
const MAX_DEPTH: u32 = 10;

/// In every iteration, a value is met on counting up from the first of these to the second. The
/// count may wrap, so a span is the same with a sign and without, and a sum needs no condition.
type Span = [Value; 2];

fn is_fixed(span: Span) -> bool {
    span[0] == span[1]
}

pub(super) struct Bounds<'a, 'b> {
    editor: &'a mut Editor<'b>,
    definitions: &'a Definitions,
    inner: FxHashSet<Value>,
    spans: FxHashMap<Value, Span>,
    /// The spans are right, and what was guaranteed holds, provided that these all do.
    pub conditions: Vec<Value>,
}

impl<'a, 'b> Bounds<'a, 'b> {
    pub fn new(
        editor: &'a mut Editor<'b>,
        definitions: &'a Definitions,
        inner: FxHashSet<Value>,
        counter: &Counter,
    ) -> Self {
        let (spans, conditions) = Default::default();
        let mut bounds = Self { editor, definitions, inner, spans, conditions };
        let span = bounds.count(counter);
        bounds.spans.insert(counter.param, span);
        bounds
    }

    /// Adds conditions that make this one hold in every iteration, if it can.
    pub fn guarantee(&mut self, condition: Value) -> bool {
        let (spans, conditions) = (self.spans.clone(), self.conditions.len());
        let guaranteed = self.holds(condition, MAX_DEPTH).is_some();
        if !guaranteed {
            self.spans = spans;
            self.conditions.truncate(conditions);
        }
        guaranteed
    }

    fn require(&mut self, op: Compare, a: Value, b: Value) {
        self.conditions.push(self.editor.compare(op, a, b));
    }

    /// Makes the span's ends its least and greatest members.
    fn require_ordered(&mut self, span: Span, signed: bool) {
        self.require(ordering(signed, false), span[0], span[1]);
    }

    fn width(&mut self, span: Span) -> Value {
        self.editor.binary(Sub, span[1], span[0])
    }

    fn count(&mut self, counter: &Counter) -> Span {
        let &Counter { initial, step, bound, falls, signed, strict, .. } = counter;
        let gap = self.editor.int(self.editor.ty(initial), strict.into());
        let mut last = self.editor.binary(if falls { Add } else { Sub }, bound, gap);
        if !falls && self.definitions.constant(step).is_some() {
            let distance = self.width([initial, last]);
            let spare = self.editor.binary(URem, distance, step);
            last = self.editor.binary(Sub, last, spare);
        }
        let after = self.editor.binary(Add, last, step);
        let rising = |a, b| if falls { [b, a] } else { [a, b] };
        // The loop is entered, and its last step does not wrap.
        let [low, high] = rising(initial, bound);
        self.require(ordering(signed, strict), low, high);
        self.require_ordered(rising(last, after), signed);
        rising(initial, last)
    }

    fn holds(&mut self, condition: Value, depth: u32) -> Option<()> {
        if !self.inner.contains(&condition) {
            self.conditions.push(condition);
            return Some(());
        }
        let depth = depth.checked_sub(1)?;
        if let Some((a, b)) = self.definitions.binary(condition, And) {
            return self.holds(a, depth).and_then(|()| self.holds(b, depth));
        }
        let (op, a, b) = self.definitions.compare(condition)?;
        let (signed, _) = order(op)?;
        let (a, b) = (self.span(a, depth)?, self.span(b, depth)?);
        self.require_ordered(a, signed);
        self.require_ordered(b, signed);
        self.require(op, a[1], b[0]);
        Some(())
    }

    fn span(&mut self, value: Value, depth: u32) -> Option<Span> {
        if !self.inner.contains(&value) {
            return Some([value; 2]);
        }
        if let Some(&span) = self.spans.get(&value) {
            return Some(span);
        }
        let (made, depth) = (self.definitions.get(value)?, depth.checked_sub(1)?);
        let ty = Some(self.editor.ty(value)).filter(|ty| ty.is_int())?;
        let span = match (made.op, made.args(), self.definitions.scaled(value)) {
            (Op::Cast(op), &[from], _) if self.editor.ty(from).is_int() => {
                let span = self.span(from, depth)?;
                self.cast(op, span, ty)
            }
            (_, _, Some((a, factor))) => {
                let span = self.span(a, depth)?;
                let size = self.editor.int(ty, ty.signed(factor).unsigned_abs());
                let product = self.multiply(span, [size; 2]);
                let zero = self.editor.int(ty, 0);
                if ty.signed(factor) < 0 { self.binary(Sub, [zero; 2], product)? } else { product }
            }
            (Op::Binary(op), &[a, b], _) => {
                let (a, b) = (self.span(a, depth)?, self.span(b, depth)?);
                self.binary(op, a, b)?
            }
            _ => return None,
        };
        self.spans.insert(value, span);
        Some(span)
    }

    fn cast(&mut self, op: Cast, span: Span, to: Type) -> Span {
        if op == Cast::Truncate {
            let (width, most) =
                (self.width(span), self.editor.int(self.editor.ty(span[0]), to.mask()));
            self.require(Compare::ULe, width, most);
        } else {
            self.require_ordered(span, op == Cast::SignExtend);
        }
        span.map(|end| self.editor.cast(op, end, to))
    }

    fn binary(&mut self, op: Binary, a: Span, mut b: Span) -> Option<Span> {
        match op {
            Mul => return Some(self.multiply(a, b)),
            Add | Sub if is_fixed(a) || is_fixed(b) => {}
            Add | Sub => {
                let widths = [a, b].map(|span| self.width(span));
                let total = self.editor.binary(Add, widths[0], widths[1]);
                self.require(Compare::ULe, widths[0], total);
            }
            UShr | UDiv if is_fixed(b) => self.require_ordered(a, false),
            UMin | UMax | SMin | SMax => {
                self.require_ordered(a, matches!(op, SMin | SMax));
                self.require_ordered(b, matches!(op, SMin | SMax));
            }
            _ => return None,
        }
        if op == Sub {
            b.reverse();
        }
        Some([0, 1].map(|end| self.editor.binary(op, a[end], b[end])))
    }

    fn multiply(&mut self, a: Span, b: Span) -> Span {
        let factors = match (is_fixed(a), is_fixed(b)) {
            (_, true) => [self.width(a), b[0]],
            (true, _) => [self.width(b), a[0]],
            _ => [a, b].map(|span| {
                self.require_ordered(span, false);
                span[1]
            }),
        };
        self.require_exact_product(factors);
        [0, 1].map(|end| self.editor.binary(Mul, a[end], b[end]))
    }

    fn require_exact_product(&mut self, [a, b]: [Value; 2]) {
        let ty = self.editor.ty(a);
        if ty == Type::I64 {
            // Stricter than need be, but vector units lack the high half of such a product.
            let (either, most) =
                (self.editor.binary(Or, a, b), self.editor.int(ty, u32::MAX.into()));
            self.require(Compare::ULe, either, most);
        } else {
            let (high, zero) = (self.editor.binary(UMulHigh, a, b), self.editor.int(ty, 0));
            self.require(Compare::Eq, high, zero);
        }
    }
}
