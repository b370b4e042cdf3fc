//! Carries a buffer address, a product or an index that grows evenly as a parameter of its loop, so that each
//! iteration adds instead of multiplying. Integers wrap, so this is exact without conditions.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::edit::{Editor, rewrite};
use crate::analysis::{Definitions, origins, step_of};
use crate::{Binary, ExitKind, Function, Inst, Op, Space, Type, Value};

/// Each parameter takes registers for the whole loop.
const MAX_PARAMETERS: usize = 8;

pub(super) fn reduce_strength(function: &mut Function, context: &mut Context) {
    let (definitions, origins) = (Definitions::of(function), origins(function));
    rewrite(function, |editor, mut inst| {
        if let Op::Loop(label) = inst.op
            && !context.cold.contains(&label)
        {
            let compares =
                inst.regions[0].insts.iter().filter(|inst| matches!(inst.op, Op::Compare(_)));
            let compared: FxHashSet<Value> =
                compares.flat_map(|inst| &inst.args).copied().collect();
            let params = inst.regions[0].params.clone();
            let worthwhile = |inst: &Inst| {
                let dear = match inst.op {
                    Op::Binary(Binary::Mul) => true,
                    Op::Offset => origins.space(inst.args[0]) == Some(Space::Global),
                    // A checked index, unless it is one step from a parameter already.
                    _ => {
                        compared.contains(&inst.results[0])
                            && !inst.args.iter().any(|arg| params.contains(arg))
                    }
                };
                dear && definitions.constant(inst.args[1]).is_none()
            };
            context.changed |= carry(editor, &definitions, &mut inst, worthwhile);
        }
        editor.push(inst);
    });
}

/// A value in the first iteration, and what each iteration adds to it, if anything.
#[derive(Clone, Copy)]
struct Line {
    start: Value,
    step: Option<Value>,
}

struct Lines {
    inner: FxHashSet<Value>,
    known: FxHashMap<Value, Line>,
}

impl Lines {
    fn get(&self, value: Value) -> Option<Line> {
        let fixed = || (!self.inner.contains(&value)).then_some(Line { start: value, step: None });
        self.known.get(&value).copied().or_else(fixed)
    }

    fn derive(&self, editor: &mut Editor, inst: &Inst) -> Option<Line> {
        use Binary::{Add, Mul, Shl, Sub};
        let &[a, b] = &inst.args[..] else { return None };
        let (a, b) = (self.get(a)?, self.get(b)?);
        let step = match (inst.op, a.step, b.step) {
            (Op::Binary(op @ (Add | Sub)), Some(a), Some(b)) => editor.binary(op, a, b),
            (Op::Offset, Some(a), Some(b)) => editor.binary(Add, a, b),
            (Op::Binary(Add | Sub) | Op::Offset, Some(step), None)
            | (Op::Binary(Add) | Op::Offset, None, Some(step)) => step,
            (Op::Binary(Sub), None, Some(step)) => {
                let zero = editor.int(editor.ty(step), 0);
                editor.binary(Sub, zero, step)
            }
            (Op::Binary(op @ (Mul | Shl)), Some(step), None) => editor.binary(op, step, b.start),
            (Op::Binary(Mul), None, Some(step)) => editor.binary(Mul, a.start, step),
            _ => return None,
        };
        let ty = editor.ty(inst.results[0]);
        Some(Line { start: editor.value(inst.op, &[a.start, b.start], ty), step: Some(step) })
    }
}

fn carry(
    editor: &mut Editor,
    definitions: &Definitions,
    repeat: &mut Inst,
    worthwhile: impl Fn(&Inst) -> bool,
) -> bool {
    let mut lines = Lines { inner: repeat.inner_values(), known: FxHashMap::default() };
    for (at, (&param, &start)) in repeat.regions[0].params.iter().zip(&repeat.args).enumerate() {
        if let Some(step) = step_of(repeat, at, &lines.inner, definitions) {
            lines.known.insert(param, Line { start, step: Some(editor.current(step)) });
        }
    }
    let mut carried = Vec::new();
    let body = &mut repeat.regions[0];
    body.insts.retain(|inst| {
        let Some(line) = lines.derive(editor, inst) else { return true };
        lines.known.insert(inst.results[0], line);
        let is_carried = worthwhile(inst) && carried.len() < MAX_PARAMETERS;
        if let (true, Some(step)) = (is_carried, line.step) {
            carried.push((inst.results[0], line.start, step));
        }
        !is_carried
    });
    repeat.args.extend(carried.iter().map(|&(_, start, _)| start));
    body.params.extend(carried.iter().map(|&(param, ..)| param));
    let again = repeat.op.label().map(ExitKind::Continue);
    editor.before_exits(body, |editor, exit| {
        for &(param, _, step) in carried.iter().filter(|_| Some(exit.kind) == again) {
            exit.args.push(match editor.ty(param) {
                Type::Ptr => editor.offset(param, step),
                _ => editor.binary(Binary::Add, param, step),
            });
        }
    });
    !carried.is_empty()
}
