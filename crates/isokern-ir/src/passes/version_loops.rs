//! Makes a counted loop's checks once, before it starts, for the least and the greatest values that
//! their operands can take. If they all hold, a copy of the loop without them runs. Otherwise the
//! original does, so an item faults where it always did, with the same effects before.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::cost::size;
use super::edit::{Copier, Editor, rewrite};
use crate::analysis::ranges::{order, ordering};
use crate::analysis::{Counter, Definitions, is_meeting};
use crate::{Binary, Cast, Compare, ExitKind, Function, Inst, Op, Type, Value};

const MAX_SIZE: u32 = 400;

/// How many operations deep an index is followed.
const MAX_DEPTH: u32 = 8;

pub(super) fn version_loops(function: &mut Function, context: &mut Context) {
    let definitions = Definitions::of(function);
    rewrite(function, |editor, inst| {
        let Op::Loop(label) = inst.op else { return editor.push(inst) };
        let body = &inst.regions[0];
        // Items that took different copies would not meet.
        let unsuited = |op| matches!(op, Op::Loop(_)) || is_meeting(op);
        let mut fast = None;
        if !body.insts.iter().any(|inst| inst.contains(&unsuited))
            && !context.cold.contains(&label)
            && size(body) <= MAX_SIZE.min(context.growth)
        {
            fast = without_checks(editor, &definitions, &inst);
        }
        let Some((condition, fast)) = fast else { return editor.push(inst) };
        context.growth -= size(body);
        context.cold.insert(label);
        context.changed = true;
        let (results, location) = (inst.results.clone(), inst.location);
        let regions = [fast, inst].map(|version| {
            editor.open(&[]);
            let results = editor.nest_like(version.op, &version.args, version.regions, &results);
            editor.close(ExitKind::Yield, &results)
        });
        let branch = Inst::new(Op::If, &[condition], &results, location);
        editor.push(Inst { regions: regions.into(), ..branch });
    });
}

/// A copy of the loop with fewer checks, and the condition on which it may run instead.
fn without_checks(
    editor: &mut Editor,
    definitions: &Definitions,
    repeat: &Inst,
) -> Option<(Value, Inst)> {
    let (body, inner) = (&repeat.regions[0], repeat.inner_values());
    let counter = Counter::of(repeat, &inner, definitions)?;
    // A check that only some iterations reach may well not hold for all of them.
    let always = body.insts.iter().enumerate().skip(counter.guard + 1);
    let always = always.take_while(|(_, inst)| !inst.exits_outward());
    let checks: Vec<_> = always.filter(|(_, inst)| matches!(inst.op, Op::Check(_))).collect();
    checks.first()?;

    let (spans, conditions) = Default::default();
    let mut bounds = Bounds { editor, definitions, inner, spans, conditions };
    bounds.count(&counter);
    let mut removed = FxHashSet::default();
    for (at, check) in checks {
        let before = (bounds.spans.clone(), bounds.conditions.len());
        if bounds.guarantee(check.args[0], MAX_DEPTH).is_some() {
            removed.insert(at);
        } else {
            bounds.spans = before.0;
            bounds.conditions.truncate(before.1);
        }
    }
    let conditions = Some(bounds.conditions).filter(|_| !removed.is_empty())?;
    let condition = conditions.into_iter().reduce(|a, b| editor.binary(Binary::And, a, b))?;
    let mut fast = Copier::default().inst(editor.function(), repeat);
    let mut indices = 0..;
    fast.regions[0].insts.retain(|_| indices.next().is_some_and(|at| !removed.contains(&at)));
    Some((condition, fast))
}

/// The least and the greatest value in any iteration, read without a sign.
type Span = [Value; 2];

/// Writes code that computes spans. They are right provided that all `conditions` hold.
struct Bounds<'a, 'b> {
    editor: &'a mut Editor<'b>,
    definitions: &'a Definitions,
    inner: FxHashSet<Value>,
    spans: FxHashMap<Value, Span>,
    conditions: Vec<Value>,
}

impl Bounds<'_, '_> {
    fn require(&mut self, op: Compare, a: Value, b: Value) {
        self.conditions.push(self.editor.compare(op, a, b));
    }

    fn require_no_sign(&mut self, value: Value) {
        let zero = self.editor.int(self.editor.ty(value), 0);
        self.require(Compare::SLe, zero, value);
    }

    fn count(&mut self, counter: &Counter) {
        let &Counter { initial, step, bound, falls, signed, strict, .. } = counter;
        let ty = self.editor.ty(initial);
        let gap = self.editor.int(ty, strict.into());
        let (enters, at_most) = (ordering(signed, strict), ordering(signed, false));
        let span = if falls {
            self.require(enters, bound, initial);
            let last = self.editor.binary(Binary::Add, bound, gap);
            let after = self.editor.binary(Binary::Add, last, step);
            self.require(at_most, after, last);
            [last, initial]
        } else {
            self.require(enters, initial, bound);
            let mut last = self.editor.binary(Binary::Sub, bound, gap);
            if self.definitions.constant(step).is_some() {
                let distance = self.editor.binary(Binary::Sub, last, initial);
                let spare = self.editor.binary(Binary::URem, distance, step);
                last = self.editor.binary(Binary::Sub, last, spare);
            }
            let after = self.editor.binary(Binary::Add, last, step);
            self.require(at_most, last, after);
            [initial, last]
        };
        if signed {
            self.require_no_sign(span[0]);
        }
        self.spans.insert(counter.param, span);
    }

    /// Adds conditions that make this one hold in every iteration.
    fn guarantee(&mut self, condition: Value, depth: u32) -> Option<()> {
        if !self.inner.contains(&condition) {
            self.conditions.push(condition);
            return Some(());
        }
        let depth = depth.checked_sub(1)?;
        if let Some((a, b)) = self.definitions.binary(condition, Binary::And) {
            return self.guarantee(a, depth).and_then(|()| self.guarantee(b, depth));
        }
        let (op, a, b) = self.definitions.compare(condition)?;
        let (signed, strict) = order(op)?;
        let (a, b) = (self.span(a, depth)?, self.span(b, depth)?);
        if signed {
            self.require_no_sign(b[1]);
        }
        self.require(ordering(false, strict), a[1], b[0]);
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
        let ty = self.editor.ty(value);
        let span = match (made.op, made.args()) {
            (Op::Cast(op @ (Cast::ZeroExtend | Cast::SignExtend)), &[narrow]) => {
                let span = self.span(narrow, depth)?;
                if op == Cast::SignExtend {
                    self.require_no_sign(span[1]);
                }
                span.map(|end| self.editor.cast(Cast::ZeroExtend, end, ty))
            }
            (Op::Cast(Cast::Truncate), &[wide]) => {
                let span = self.span(wide, depth)?;
                let most = self.editor.int(self.editor.ty(wide), ty.mask());
                self.require(Compare::ULe, span[1], most);
                span.map(|end| self.editor.cast(Cast::Truncate, end, ty))
            }
            (Op::Binary(_), &[a, _]) if self.definitions.scaled(value).is_some() => {
                let factor = self.editor.int(ty, self.definitions.scaled(value)?.1);
                let span = self.span(a, depth)?;
                self.binary(Binary::Mul, span, [factor; 2])?
            }
            (Op::Binary(op), &[a, b]) if ty.is_int() => {
                let (a, b) = (self.span(a, depth)?, self.span(b, depth)?);
                self.binary(op, a, b)?
            }
            _ => return None,
        };
        self.spans.insert(value, span);
        Some(span)
    }

    fn binary(&mut self, op: Binary, a: Span, mut b: Span) -> Option<Span> {
        let fixed = |span: Span| span[0] == span[1];
        match op {
            Binary::Add | Binary::Mul | Binary::UMin | Binary::UMax => {}
            Binary::UShr | Binary::UDiv if fixed(b) => {}
            Binary::Sub => b.reverse(),
            _ => return None,
        }
        let span = [0, 1].map(|end| self.editor.binary(op, a[end], b[end]));
        match op {
            // A shift of the whole span may wrap, so long as it does not wrap in the middle.
            Binary::Add | Binary::Sub if fixed(a) || fixed(b) => {
                self.require(Compare::ULe, span[0], span[1]);
            }
            Binary::Add => self.require(Compare::ULe, a[1], span[1]),
            Binary::Sub => self.require(Compare::ULe, b[0], a[0]),
            Binary::Mul => self.require_exact_product(a[1], b[1]),
            _ => {}
        }
        Some(span)
    }

    fn require_exact_product(&mut self, a: Value, b: Value) {
        let ty = self.editor.ty(a);
        if ty == Type::I64 {
            // Stricter than need be, but vector units lack the high half of such a product.
            let (either, most) =
                (self.editor.binary(Binary::Or, a, b), self.editor.int(ty, u32::MAX.into()));
            self.require(Compare::ULe, either, most);
        } else {
            let (high, zero) = (self.editor.binary(Binary::UMulHigh, a, b), self.editor.int(ty, 0));
            self.require(Compare::Eq, high, zero);
        }
    }
}
