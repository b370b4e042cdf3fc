//! Branches and loops. Where lanes part, those that exit early are *parked*: their values are
//! blended into the target's, their bits join its mask, and the other lanes go on first.

use isokern_ir::analysis::uniformity::Shape;
use isokern_ir::{Exit, ExitKind, Inst, Label, Op, Region, Value};

use super::{Emitter, Rows, Val};
use crate::cpu::llvm::{Block, Variable};

/// An arm with no more pure instructions than this is cheaper to run than to test for.
const TRIVIAL_ARM: usize = 4;

pub struct Open {
    label: Option<Label>,
    exit: Join,
    repeat: Option<Join>,
    /// If lanes may be waiting in this construct: where to go when the active ones are gone.
    resume: Option<Block>,
}

/// Where exits meet: the end of a construct, or the start of an iteration.
#[derive(Clone)]
struct Join {
    block: Block,
    parks: bool,
    /// Whether lanes may be parked here already.
    blends: bool,
    mask: Variable,
    /// The variables of each value: one for each row if it is linear.
    values: Vec<(Value, Vec<Variable>)>,
}

impl Emitter<'_> {
    pub(super) fn construct(&mut self, inst: &Inst) {
        let flow = self.version.uniformity.flow(inst);
        let entry_mask = self.mask;
        let exit = self.join(&inst.results, flow.split_exit);
        let resume = flow.split_exit.then_some(exit.block);
        self.open.push(Open { label: inst.op.label(), exit: exit.clone(), repeat: None, resume });
        match inst.op {
            Op::If if flow.split_exit => self.both_arms(inst, exit.block),
            Op::If => self.one_arm(inst),
            Op::Loop(_) => self.repeat(inst, exit.block),
            _ => self.region(&inst.regions[0]),
        }
        self.open.pop();
        self.w.start(exit.block);
        self.mask = if flow.thins { self.w.get(exit.mask) } else { entry_mask };
        if flow.thins && flow.split_exit {
            self.unless_empty(self.resume());
        }
        self.receive(&exit);
    }

    fn innermost(&mut self) -> &mut Open {
        self.open.last_mut().expect("a construct is open")
    }

    /// Where to go when all the active lanes have exited.
    pub(super) fn resume(&self) -> Block {
        self.open.iter().rev().find_map(|open| open.resume).unwrap_or(self.done)
    }

    pub(super) fn in_loop(&self) -> bool {
        self.open.iter().any(|open| open.repeat.is_some())
    }

    pub(super) fn unless_empty(&mut self, otherwise: Block) {
        let any = self.w.any(self.mask);
        self.w.unless_jump(any, otherwise);
    }

    fn one_arm(&mut self, inst: &Inst) {
        let (condition, mask) = (self.operand(inst.args[0]), self.mask);
        let blocks = [self.w.block(), self.w.block()];
        self.w.branch(condition, blocks[0], blocks[1]);
        for (block, arm) in blocks.into_iter().zip(&inst.regions) {
            self.w.start(block);
            self.mask = mask;
            self.region(arm);
        }
    }

    fn both_arms(&mut self, inst: &Inst, end: Block) {
        let condition = self.vector(inst.args[0]);
        let sides = [condition, self.w.not(condition)].map(|side| self.w.and(self.mask, side));
        for (mask, arm) in sides.into_iter().zip(&inst.regions) {
            let next = self.w.block();
            self.innermost().resume = Some(next);
            self.mask = mask;
            if !self.is_trivial(arm) {
                self.unless_empty(next);
            }
            self.region(arm);
            self.w.start(next);
        }
        self.w.jump(end);
    }

    /// Whether an arm does no harm, and takes no time, with no lane active.
    fn is_trivial(&self, arm: &Region) -> bool {
        let ends = matches!(arm.exit.kind, ExitKind::Return | ExitKind::Stop);
        let harmless =
            |inst: &Inst| inst.op.is_pure() && !self.version.uniformity.is_guess(inst.results[0]);
        arm.insts.len() <= TRIVIAL_ARM
            && arm.insts.iter().all(harmless)
            && !(ends && self.ended.is_some())
    }

    fn repeat(&mut self, inst: &Inst, end: Block) {
        let flow = self.version.uniformity.flow(inst);
        let start = self.join(&inst.regions[0].params, flow.split_repeat);
        self.send(&Join { parks: false, ..start.clone() }, &inst.args);
        self.w.fall_into(start.block);
        if flow.thins || flow.split_exit {
            self.mask = self.w.get(start.mask);
        }
        self.receive(&start);
        let latch = flow.split_repeat.then(|| self.w.block());
        if latch.is_some() {
            self.w.clear(start.mask);
            self.innermost().resume = latch;
        }
        self.innermost().repeat = Some(start.clone());
        self.region(&inst.regions[0]);
        if let Some(latch) = latch {
            self.w.start(latch);
            let waiting = self.w.get(start.mask);
            let any = self.w.any(waiting);
            self.w.branch(any, start.block, end);
        }
    }

    pub(super) fn exit(&mut self, exit: &Exit) {
        let named = |label| self.open.iter().rfind(|open| open.label == Some(label));
        let join = match exit.kind {
            ExitKind::Yield => self.open.last_mut().map(|open| {
                // An arm is the first to arrive or the second, and the first overwrites nothing.
                let blends = std::mem::replace(&mut open.exit.blends, true) || open.label.is_some();
                Join { blends, ..open.exit.clone() }
            }),
            ExitKind::Break(label) => {
                named(label).map(|open| Join { blends: true, ..open.exit.clone() })
            }
            ExitKind::Continue(label) => {
                let join = named(label).and_then(|open| open.repeat.clone());
                self.before_repeating(label);
                join.map(|join| Join { blends: true, ..join })
            }
            ExitKind::Return | ExitKind::Stop => {
                self.end_items(self.mask);
                None
            }
        };
        if let Some(join) = &join {
            self.send(join, &exit.args);
        }
        let direct = join.filter(|join| !join.parks).map(|join| join.block);
        self.w.jump(direct.unwrap_or(self.resume()));
    }

    fn join(&mut self, values: &[Value], parks: bool) -> Join {
        let mut variables = |value| {
            let (ty, count) = match self.shape(value) {
                Shape::Uniform => (self.ty(value), 1),
                Shape::Linear(_) => (self.ty(value), self.version.lanes.rows),
                _ => (self.ty(value).times(self.width()), 1),
            };
            Vec::from_iter((0..count).map(|_| self.w.variable(ty)))
        };
        let values: Vec<_> = values.iter().map(|&value| (value, variables(value))).collect();
        let mask = self.w.variable(self.mask.ty);
        if parks {
            // Inactive lanes are computed on as well, and must not be undefined to LLVM.
            let all = values.iter().flat_map(|(_, variables)| variables);
            all.chain([&mask]).for_each(|&variable| self.w.clear(variable));
        }
        Join { block: self.w.block(), parks, blends: false, mask, values }
    }

    fn send(&mut self, join: &Join, args: &[Value]) {
        for ((to, variables), &arg) in join.values.iter().zip(args) {
            let operands = match self.shape(*to) {
                Shape::Uniform | Shape::Linear(_) => {
                    self.get(arg).rows(&self.version.lanes).expect("shapes were joined").0.firsts
                }
                _ if join.parks && join.blends => {
                    let (new, old) = (self.vector(arg), self.w.get(variables[0]));
                    vec![self.w.select(self.mask, new, old)]
                }
                _ => vec![self.vector(arg)],
            };
            variables.iter().zip(operands).for_each(|(&variable, new)| self.w.set(variable, new));
        }
        let mut mask = self.mask;
        if join.parks {
            let waiting = self.w.get(join.mask);
            mask = self.w.op("or", mask, waiting);
        }
        self.w.set(join.mask, mask);
    }

    fn receive(&mut self, join: &Join) {
        for (value, variables) in &join.values {
            let firsts: Vec<_> = variables.iter().map(|&variable| self.w.get(variable)).collect();
            let val = match self.shape(*value) {
                Shape::Uniform => Val::Uniform(firsts[0]),
                Shape::Linear(stride) => Val::Linear(Rows { firsts, stride }),
                _ => Val::Varying(firsts[0]),
            };
            self.define(*value, val);
        }
    }
}
