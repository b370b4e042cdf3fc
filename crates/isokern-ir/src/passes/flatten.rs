//! Gives control flow the plain shape that other passes and the back ends look for.
//!
//! - A branch that leaves is a *guard*, `if condition { ...exit }`, and the rest follows it.
//! - A loop's body ends with its continue, and a loop has no parameter that never changes.
//! - A block is left only where branches cannot say the same.

use super::Context;
use super::cost::size;
use super::edit::{Editor, retain_marked, retarget};
use crate::{Exit, ExitKind, Function, Inst, Label, Op, Region, Type, Unary, Value, Values};

/// A block becomes nested branches only while they stay this shallow.
const MAX_NESTING: usize = 24;

pub(super) fn flatten(function: &mut Function, context: &mut Context) {
    let (editor, mut body) = Editor::start(function);
    let mut flattener = Flattener { editor, depth: 0, changed: false };
    flattener.region(&mut body);
    context.changed |= flattener.changed;
    function.body = body;
}

struct Flattener<'a> {
    editor: Editor<'a>,
    depth: usize,
    changed: bool,
}

impl Flattener<'_> {
    fn region(&mut self, region: &mut Region) {
        let Region { params, mut insts, mut exit } = region.take();
        if let (ExitKind::Return, Some(last)) = (exit.kind, insts.last_mut()) {
            self.return_from_within(last);
        }
        self.editor.open(&[]);
        for mut inst in insts {
            self.editor.update(&mut inst.args);
            self.depth += 1;
            inst.regions.iter_mut().for_each(|nested| self.region(nested));
            self.depth -= 1;
            self.editor.location = inst.location;
            if let Some(reached) = self.place(inst) {
                exit = reached;
                break;
            }
        }
        *region = self.editor.finish(params, exit);
        let same = |arm: &Region| arm.insts.is_empty() && arm.exit == region.exit;
        region.insts.pop_if(|last| last.guard().is_some_and(same));
    }

    /// Lets the last block or one-armed branch before a return do its own returning.
    fn return_from_within(&mut self, last: &mut Inst) {
        let one_armed = last.op == Op::If && last.regions.iter().any(Region::is_empty);
        let returning = Exit { kind: ExitKind::Return, args: Values::new() };
        if let Op::Block(label) = last.op {
            last.regions[0].for_each_region_mut(&mut |region| {
                if region.exit.kind == ExitKind::Break(label) {
                    region.exit = returning.clone();
                }
            });
        } else if !one_armed || last.guard().is_some() {
            return;
        }
        for region in last.regions.iter_mut().filter(|region| region.yields()) {
            region.exit = returning.clone();
        }
    }

    /// Appends what stands for the instruction. Gives an exit if nothing after it can run.
    fn place(&mut self, inst: Inst) -> Option<Exit> {
        match inst.op {
            Op::If => self.branch(inst),
            Op::Block(label) => self.block(inst, label),
            Op::Loop(label) => self.repeat(inst, label),
            _ => {
                self.editor.push(inst);
                None
            }
        }
    }

    /// Appends a region's instructions in place of an instruction with these results.
    fn splice(&mut self, region: Region, results: &[Value]) -> Option<Exit> {
        self.changed = true;
        self.editor.extend(region.insts);
        if region.exit.kind != ExitKind::Yield {
            return Some(region.exit);
        }
        self.editor.replace_all(results, &region.exit.args);
        None
    }

    fn branch(&mut self, mut inst: Inst) -> Option<Exit> {
        let [first, second] = &inst.regions[..] else { unreachable!("a branch has two arms") };
        let swap = match (first.yields(), second.yields()) {
            (true, true) => first.is_empty() && !second.is_empty(),
            (false, false) => size(second) < size(first),
            (first_yields, _) => first_yields,
        };
        if swap {
            inst.args[0] = self.editor.unary(Unary::Not, inst.args[0]);
            inst.regions.swap(0, 1);
        }
        if inst.regions[0].yields() || inst.regions[1].is_empty() {
            self.editor.push(inst);
            return None;
        }
        let rest = std::mem::replace(&mut inst.regions[1], Region::exiting(ExitKind::Yield, &[]));
        let results = std::mem::take(&mut inst.results);
        self.editor.push(inst);
        self.splice(rest, &results)
    }

    fn block(&mut self, mut inst: Inst, label: Label) -> Option<Exit> {
        let (body, leave) = (&mut inst.regions[0], ExitKind::Break(label));
        if body.exit.kind == leave {
            body.exit.kind = ExitKind::Yield;
        }
        if body.exits(leave).is_empty() {
            return self.splice(body.take(), &inst.results);
        }
        let types = self.editor.types(&inst.results);
        self.leave_through_last(body, leave, &types);
        let room = MAX_NESTING.saturating_sub(self.depth);
        if !nests(&body.insts, leave, room) {
            self.editor.push(inst);
            return None;
        }
        let nested = self.nest(body.take(), leave, &types);
        self.splice(nested, &inst.results)
    }

    /// If a block's body ends with a loop or block, makes that one's results the outer block's, so
    /// that exits from within need leave only one level.
    fn leave_through_last(&mut self, body: &mut Region, leave: ExitKind, types: &[Type]) {
        let Some(last) = body.insts.last_mut().filter(|last| holds_exit(last, leave)) else {
            return;
        };
        let Some(inner) = last.op.label().map(ExitKind::Break) else { return };
        let region = &mut last.regions[0];
        if region.yields() {
            region.exit.kind = inner;
        }
        if body.exit.kind != ExitKind::Yield && !region.exits(inner).is_empty() {
            return;
        }
        region.for_each_region_mut(&mut |region| {
            if region.exit.kind == inner {
                region.exit.args = passed_on(&body.exit.args, &last.results, &region.exit.args);
            }
        });
        retarget(region, leave, inner);
        last.results = types.iter().map(|&ty| self.editor.function().new_value(ty)).collect();
        body.exit = Exit { kind: ExitKind::Yield, args: last.results.clone() };
        self.changed = true;
    }

    /// Turns each `leave` of a region that [`nests`] into a yield, by moving what follows a guard
    /// into its second arm.
    fn nest(&mut self, mut region: Region, leave: ExitKind, types: &[Type]) -> Region {
        let Some(at) = region.insts.iter().position(|inst| holds_exit(inst, leave)) else {
            if region.exit.kind == leave {
                region.exit.kind = ExitKind::Yield;
            }
            return region;
        };
        let mut rest = region.insts.split_off(at + 1);
        let branch = &mut region.insts[at];
        for arm in &mut branch.regions {
            if arm.yields() {
                arm.insts.append(&mut rest);
                let args = passed_on(&region.exit.args, &branch.results, &arm.exit.args);
                arm.exit = Exit { kind: region.exit.kind, args };
            }
            *arm = self.nest(arm.take(), leave, types);
        }
        branch.results = types.iter().map(|&ty| self.editor.function().new_value(ty)).collect();
        region.exit = Exit { kind: ExitKind::Yield, args: branch.results.clone() };
        region
    }

    fn repeat(&mut self, mut inst: Inst, label: Label) -> Option<Exit> {
        let (body, again) = (&mut inst.regions[0], ExitKind::Continue(label));
        let continues = body.exits(again);
        let varies = |(at, param): (usize, &Value)| {
            continues.iter().any(|exit| ![*param, inst.args[at]].contains(&exit.args[at]))
        };
        let varying: Vec<bool> = body.params.iter().enumerate().map(varies).collect();
        let repeats = !continues.is_empty();
        if varying.contains(&false) {
            for at in (0..varying.len()).filter(|&at| !varying[at]) {
                self.editor.replace(body.params[at], inst.args[at]);
            }
            body.map_uses(&mut |value| self.editor.current(value));
            body.for_each_region_mut(&mut |region| {
                if region.exit.kind == again {
                    retain_marked(&mut region.exit.args, &varying);
                }
            });
            retain_marked(&mut body.params, &varying);
            retain_marked(&mut inst.args, &varying);
            self.changed = true;
        }
        if !repeats {
            return self.block(Inst { op: Op::Block(label), ..inst }, label);
        }
        self.continue_last(body, again);
        self.editor.push(inst);
        None
    }

    /// Turns `if c { a; continue }; b; break` into `if !c { b; break }; a; continue`.
    fn continue_last(&mut self, body: &mut Region, again: ExitKind) {
        let continues = |inst: &Inst| inst.guard().is_some_and(|arm| arm.exit.kind == again);
        let Some(at) = body.insts.iter().rposition(continues) else { return };
        let rest = &body.insts[at + 1..];
        if body.exit.kind == again || rest.iter().any(|inst| inst.op.label().is_some()) {
            return;
        }
        let Region { params, mut insts, exit } = body.take();
        let leaving = Region { params: Values::new(), insts: insts.split_off(at + 1), exit };
        let mut guard = insts.remove(at);
        let staying = std::mem::replace(&mut guard.regions[0], leaving);
        self.editor.open(&[]);
        self.editor.extend(insts);
        guard.args[0] = self.editor.unary(Unary::Not, guard.args[0]);
        self.editor.push(guard);
        self.editor.extend(staying.insts);
        *body = self.editor.finish(params, staying.exit);
        self.changed = true;
    }
}

fn holds_exit(inst: &Inst, kind: ExitKind) -> bool {
    inst.regions.iter().any(|region| !region.exits(kind).is_empty())
}

/// Whether every `leave` among the instructions is in a guard, or in a branch that comes last.
fn nests(insts: &[Inst], leave: ExitKind, room: usize) -> bool {
    let Some(at) = insts.iter().position(|inst| holds_exit(inst, leave)) else { return true };
    let (branch, rest) = (&insts[at], &insts[at + 1..]);
    room > 0
        && branch.op == Op::If
        && (rest.is_empty() || branch.guard().is_some())
        && branch.regions.iter().all(|arm| nests(&arm.insts, leave, room - 1))
        && nests(rest, leave, room - 1)
}

/// `args`, once `results` have been given the values `given`.
fn passed_on(args: &[Value], results: &[Value], given: &[Value]) -> Values {
    let value = |arg: &Value| results.iter().position(|r| r == arg).map_or(*arg, |at| given[at]);
    args.iter().map(value).collect()
}
