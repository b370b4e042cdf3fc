//! Finds which branches the whole group can take together, and where items must wait for it.

use rustc_hash::FxHashSet;

use crate::analysis::is_meeting;
use crate::code::{exit, rebuild};
use crate::{Builtin, ExitKind, Function, Inst, Label, Op, Region, Value};

pub(super) struct Plan {
    /// The rest are *steady*: every item computes them, active or not, and all get the same.
    varying: FxHashSet<Value>,
    /// The blocks and loops at whose end items may wait.
    split: FxHashSet<Label>,
    /// The block that a failed check leaves. The group does not follow its items there.
    faulted: Option<Label>,
    native_sub_groups: bool,
}

pub(super) fn has_meeting(region: &Region) -> bool {
    region.contains(&is_meeting)
}

/// The exits that lead out of an instruction, each kind once.
pub(in crate::lower::portable) fn outward_exits(inst: &Inst) -> Vec<&crate::Exit> {
    let (mut inner, mut found) = (FxHashSet::default(), Vec::<&crate::Exit>::new());
    inst.walk(&mut |inst| inner.extend(inst.op.label()));
    for region in &inst.regions {
        region.for_each_exit(&mut |exit| {
            let leaves = match exit.kind {
                ExitKind::Yield => false,
                ExitKind::Break(label) | ExitKind::Continue(label) => !inner.contains(&label),
                ExitKind::Return | ExitKind::Stop => true,
            };
            if leaves && found.iter().all(|known| known.kind != exit.kind) {
                found.push(exit);
            }
        });
    }
    found
}

impl Plan {
    /// Also reshapes the function, so that items only ever wait at the end of a block or a loop.
    pub fn new(function: &mut Function, faulted: Option<Label>, native_sub_groups: bool) -> Self {
        let (varying, split) = Default::default();
        let mut plan = Self { varying, split, faulted, native_sub_groups };
        gather_continues(function);
        loop {
            let mut marks = usize::MAX;
            while std::mem::replace(&mut marks, plan.marks()) != marks {
                plan.visit(&function.body, None, &mut Vec::new());
            }
            if !plan.straighten_forks(function) {
                return plan;
            }
        }
    }

    fn marks(&self) -> usize {
        self.varying.len() + self.split.len()
    }

    pub fn is_split(&self, label: Label) -> bool {
        self.split.contains(&label)
    }

    /// Whether the whole group runs this construct, rather than each active item by itself.
    pub fn is_shared(&self, inst: &Inst) -> bool {
        let steers = || {
            let is_fault = |kind| self.faulted.is_some_and(|label| kind == ExitKind::Break(label));
            !inst.results.is_empty() || outward_exits(inst).iter().any(|exit| !is_fault(exit.kind))
        };
        let is_steady_branch = inst.op == Op::If && !self.varying.contains(&inst.args[0]);
        !inst.regions.is_empty() && (inst.contains(&is_meeting) || (is_steady_branch && steers()))
    }

    /// Whether each sub-group goes round this loop by itself.
    pub fn is_sub_group_loop(&self, inst: &Inst) -> bool {
        let is_loop = matches!(inst.op, Op::Loop(_));
        self.native_sub_groups && is_loop && !inst.contains(&|op| op == Op::Barrier)
    }

    fn visit<'a>(&mut self, region: &'a Region, owner: Option<&'a Inst>, open: &mut Vec<&'a Inst>) {
        for inst in &region.insts {
            if self.is_shared(inst) {
                self.split.extend(inst.op.label().filter(|_| self.is_sub_group_loop(inst)));
                self.pass(&inst.args, &inst.regions[0].params);
                open.push(inst);
                inst.regions.iter().for_each(|region| self.visit(region, Some(inst), open));
                open.pop();
                if inst.op.label().is_some_and(|label| self.is_split(label)) {
                    self.varying.extend(&inst.results);
                }
                continue;
            }
            let is_own = matches!(inst.op, Op::Undefined | Op::Builtin(Builtin::LocalId(_)));
            if is_own || !inst.op.is_pure() || inst.args.iter().any(|a| self.varying.contains(a)) {
                self.varying.extend(&inst.results);
            }
            for exit in outward_exits(inst) {
                if let ExitKind::Break(label) = exit.kind {
                    self.split.insert(label);
                }
            }
        }
        match (region.exit.kind, owner) {
            (ExitKind::Yield, Some(owner)) => self.pass(&region.exit.args, &owner.results),
            (ExitKind::Continue(_), Some(owner)) => {
                self.pass(&region.exit.args, &owner.regions[0].params);
            }
            (ExitKind::Break(label), _) => {
                let at = open.iter().rposition(|inst| inst.op.label() == Some(label));
                let left = &open[at.expect("a break is within its target")..];
                if left.iter().filter_map(|inst| inst.op.label()).any(|it| self.is_split(it)) {
                    self.split.insert(label);
                }
                self.pass(&region.exit.args, &left[0].results);
            }
            _ => {}
        }
    }

    fn pass(&mut self, from: &[Value], to: &[Value]) {
        for (from, &to) in from.iter().zip(to) {
            if self.varying.contains(from) {
                self.varying.insert(to);
            }
        }
    }

    /// Puts one after the other the arms of each branch that parts items and holds a meeting.
    fn straighten_forks(&self, function: &mut Function) -> bool {
        let mut changed = false;
        rebuild(function, |code, body| {
            code.rewrite(body, &mut |mut inst| {
                let is_fork = inst.op == Op::If && self.varying.contains(&inst.args[0]);
                if !is_fork || !inst.contains(&is_meeting) {
                    return code.keep(inst);
                }
                changed = true;
                let (end, skip) = (code.label(), code.label());
                let both = code.region(|| {
                    // Items that leave without a meeting do so before the others meet.
                    let at = usize::from(has_meeting(&inst.regions[0]));
                    let (mut first, second) = (inst.regions.remove(at), inst.regions.remove(0));
                    let condition = code.get(inst.args[0]);
                    if first.yields() {
                        first.exit.kind = ExitKind::Break(end);
                    }
                    if has_meeting(&first) {
                        let guarded = code.region(|| {
                            condition.exit_if(ExitKind::Break(skip), &[]);
                            first.insts.into_iter().for_each(|inst| code.keep(inst));
                            first.exit
                        });
                        code.nest(Op::Block(skip), &[], vec![guarded], &[]);
                    } else {
                        let mut arms = vec![Region::exiting(ExitKind::Yield, &[])];
                        arms.insert(at, first);
                        code.nest(Op::If, &[condition], arms, &[]);
                    }
                    second.insts.into_iter().for_each(|inst| code.keep(inst));
                    second.exit
                });
                let (args, regions) = (Default::default(), vec![both]);
                code.keep(Inst { op: Op::Block(end), args, regions, ..inst });
            })
        });
        changed
    }
}

/// Leaves each loop that holds a meeting one continue at most, as the last thing in its body.
fn gather_continues(function: &mut Function) {
    rebuild(function, |code, body| {
        code.rewrite(body, &mut |mut inst| {
            if let (Op::Loop(label), [body]) = (inst.op, &mut inst.regions[..])
                && let again = ExitKind::Continue(label)
                && body.exits(again).len() > usize::from(body.exit.kind == again)
                && has_meeting(body)
            {
                let (next, params) = (code.label(), std::mem::take(&mut body.params));
                body.for_each_region_mut(&mut |region| {
                    if region.exit.kind == again {
                        region.exit.kind = ExitKind::Break(next);
                    }
                });
                let types: Vec<_> = code.all(&params).iter().map(|param| param.ty()).collect();
                let steps = std::mem::take(&mut inst.regions);
                let body =
                    code.region(|| exit(again, &code.nest(Op::Block(next), &[], steps, &types)));
                inst.regions.push(Region { params, ..body });
            }
            code.keep(inst);
        })
    });
}
