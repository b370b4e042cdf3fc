//! Brings every item of a group to each barrier and sub-group operation, under a mask.
//!
//! In the IR an item may return, fault or go another way while the others meet. Here the whole group
//! follows one path through the constructs that hold meetings, and each item has a flag that says
//! whether it is *active*. The code between meetings runs only in active items. One that exits by
//! itself becomes inactive, until the group reaches the end of what it left.
//!
//! Branches on values that all items share stay branches. Any other loop goes round while a vote
//! finds an active item.

mod exchange;
mod plan;

use rustc_hash::{FxHashMap, FxHashSet};

use self::exchange::Exchange;
pub(super) use self::plan::outward_exits;
use self::plan::{Plan, has_meeting};
use crate::analysis::use_counts;
use crate::code::{Code, V, exit, rebuild};
use crate::{Exit, ExitKind, Function, Inst, Label, Layout, Op, Region, Type};

/// A loop that all items count alike votes once in this many iterations. Its count may be endless
/// where every item was to leave it early, or never to enter it.
const ITERATIONS_PER_VOTE: u64 = 64;

/// Says whether there was a meeting. If so, the function keeps its flags in private memory, as the
/// IR does not allow, until they are promoted.
pub(super) fn converge(
    function: &mut Function,
    group_items: u32,
    faulted: Option<Label>,
    native_sub_groups: bool,
) -> bool {
    if !has_meeting(&function.body) {
        return false;
    }
    let plan = Plan::new(function, faulted, native_sub_groups);
    let uses = use_counts(function);
    let widest = exchange::widest(function);
    rebuild(function, |code, mut body| {
        let params = std::mem::take(&mut body.params);
        let body = code.region(|| {
            let mut masker = Masker {
                code,
                plan,
                uses,
                exchange: Exchange::new(code, group_items, widest, native_sub_groups),
                active: variable(code, Some(code.truth(true))),
                iterations: variable(code, Some(code.constant(Type::I32, 0))),
                open: Vec::new(),
            };
            masker.region(body, None)
        });
        Region { params, ..body }
    });
    true
}

fn variable<'c>(code: &'c Code, initial: Option<V<'c>>) -> V<'c> {
    let place = code.value(Op::Private(Layout { size: 8, align: 8 }), &[], Type::Ptr);
    initial.inspect(|&value| place.store(value));
    place
}

struct Masker<'c> {
    code: &'c Code,
    plan: Plan,
    uses: Vec<u32>,
    exchange: Exchange<'c>,
    active: V<'c>,
    iterations: V<'c>,
    /// The blocks and loops that the group is in.
    open: Vec<Open<'c>>,
}

struct Open<'c> {
    label: Label,
    results: Vec<Type>,
    /// Where it is split: the variable that says whether the item waits at its end, and one for
    /// each of its results.
    waiting: Option<(V<'c>, Vec<V<'c>>)>,
    is_sub_group_loop: bool,
    /// Whether the group has a way out of it besides a vote.
    is_left: bool,
}

impl<'c> Masker<'c> {
    fn is_active(&self) -> V<'c> {
        self.active.load(Type::Bool)
    }

    /// `block` is the label of the block whose region it is.
    fn region(&mut self, region: Region, block: Option<Label>) -> Exit {
        let (mut own, mut defined) = (Vec::new(), FxHashSet::default());
        for inst in region.insts {
            let is_free = inst.op.is_pure() || matches!(inst.op, Op::Private(_) | Op::Shared(_));
            let is_meeting = inst.op == Op::Barrier || inst.op.is_sub_group();
            if is_free && !inst.args.iter().any(|arg| defined.contains(arg)) {
                self.code.keep(inst);
            } else if is_meeting || self.plan.is_shared(&inst) {
                self.under_mask(std::mem::take(&mut own));
                defined.clear();
                self.code.with(|b| b.location = inst.location);
                if is_meeting {
                    self.exchange.meet(inst, self.is_active());
                } else {
                    self.construct(inst);
                }
            } else {
                defined.extend(inst.results.iter().copied());
                own.push(inst);
            }
        }
        self.under_mask(own);
        let args = self.code.all(&region.exit.args);
        match (region.exit.kind, block) {
            (ExitKind::Yield, None) => exit(ExitKind::Yield, &args),
            (ExitKind::Yield, Some(label)) => self.leave(ExitKind::Break(label), &args),
            (ExitKind::Continue(label), _) => {
                self.leave_if_idle();
                exit(ExitKind::Continue(label), &args)
            }
            (kind, _) => self.leave(kind, &args),
        }
    }

    /// Appends instructions that only the active items run.
    fn under_mask(&self, insts: Vec<Inst>) {
        if insts.is_empty() {
            return;
        }
        let code = self.code;
        let mut inner_uses = FxHashMap::<_, u32>::default();
        let mut leaving = Vec::new();
        for inst in &insts {
            inst.for_each_use(&mut |value| *inner_uses.entry(value).or_default() += 1);
            leaving.extend(outward_exits(inst).iter().map(|exit| exit.kind));
        }
        let mut results: Vec<_> = insts.iter().flat_map(|inst| inst.results.clone()).collect();
        results.retain(|value| self.uses[value.index()] > *inner_uses.get(value).unwrap_or(&0));
        let types: Vec<_> = code.all(&results).into_iter().map(V::ty).collect();

        let (end, unused) = (code.label(), code.undefined(&types));
        let mut body = Region { insts, ..Region::exiting(ExitKind::Yield, &results) };
        body.map_uses(&mut |value| code.get(value).id);
        body.for_each_region_mut(&mut |region| {
            if leaving.contains(&region.exit.kind) {
                let parking = code.region(|| {
                    self.park(region.exit.kind, &code.all(&region.exit.args));
                    exit(ExitKind::Break(end), &unused)
                });
                region.insts.extend(parking.insts);
                region.exit = parking.exit;
            }
        });
        if !leaving.is_empty() {
            let block = || code.nest(Op::Block(end), &[], vec![body], &types);
            body = code.region(|| exit(ExitKind::Yield, &block()));
        }
        let arms = vec![body, code.region(|| exit(ExitKind::Yield, &unused))];
        let outer = code.nest(Op::If, &[self.is_active()], arms, &types);
        results.iter().zip(outer).for_each(|(&inner, outer)| code.replace(inner, outer));
    }

    /// Has an active item wait where its exit leads, which for a return is nowhere.
    fn park(&self, kind: ExitKind, args: &[V<'c>]) {
        if let Some(target) = self.open.iter().find(|open| kind == ExitKind::Break(open.label)) {
            let (waits, results) = target.waiting.as_ref().expect("the plan has split it");
            waits.store(self.code.truth(true));
            results.iter().zip(args).for_each(|(result, &arg)| result.store(arg));
        }
        self.active.store(self.code.truth(false));
    }

    /// An exit that all the active items take. The group stops wherever others wait on the way.
    fn leave(&mut self, kind: ExitKind, args: &[V<'c>]) -> Exit {
        let target = self.open.iter().position(|open| kind == ExitKind::Break(open.label));
        let target = target.unwrap_or(0);
        let stop = (target..self.open.len()).rfind(|&at| self.open[at].waiting.is_some());
        self.open[stop.unwrap_or(target)..].iter_mut().for_each(|open| open.is_left = true);
        let Some(stop) = stop else { return exit(kind, args) };
        self.is_active().then(|| self.park(kind, args));
        exit(ExitKind::Break(self.open[stop].label), &[])
    }

    /// Leaves the innermost loop if no item is active.
    fn leave_if_idle(&self) {
        let (code, open) = (self.code, self.open.last().expect("a continue is within a loop"));
        let vote = || {
            let busy = self.exchange.any(self.is_active(), open.is_sub_group_loop);
            // Zeros, since a steady result must stay the same in all items.
            let results = open.results.iter().filter(|_| open.waiting.is_none());
            let results: Vec<_> = results.map(|&ty| self.nothing(ty)).collect();
            (!busy).exit_if(ExitKind::Break(open.label), &results);
        };
        if open.waiting.is_some() || !open.is_left {
            return vote();
        }
        let iterations = self.iterations.load(Type::I32) + 1;
        let is_due = iterations.ge(ITERATIONS_PER_VOTE);
        self.iterations.store(iterations);
        // The count starts again only after a vote that passes, so outer loops end at once too.
        is_due.then(|| {
            vote();
            self.iterations.store(code.constant(Type::I32, 0));
        });
    }

    /// A null pointer would count as one into global memory.
    fn nothing(&self, ty: Type) -> V<'c> {
        if ty == Type::Ptr { self.code.undefined(&[ty])[0] } else { self.code.constant(ty, 0) }
    }

    fn construct(&mut self, mut inst: Inst) {
        let code = self.code;
        if let Some(label) = inst.op.label() {
            let results: Vec<_> = code.all(&inst.results).into_iter().map(V::ty).collect();
            let waiting = self.plan.is_split(label).then(|| {
                let waits = variable(code, Some(code.truth(false)));
                (waits, results.iter().map(|_| variable(code, None)).collect())
            });
            let is_sub_group_loop = self.plan.is_sub_group_loop(&inst);
            self.open.push(Open { label, results, waiting, is_sub_group_loop, is_left: false });
        }
        let block = inst.op.label().filter(|_| matches!(inst.op, Op::Block(_)));
        for mut region in std::mem::take(&mut inst.regions) {
            let params = std::mem::take(&mut region.params);
            inst.regions.push(Region { params, ..code.region(|| self.region(region, block)) });
        }
        let open = inst.op.label().and_then(|_| self.open.pop());
        let Some((waits, variables)) = open.and_then(|open| open.waiting) else {
            return code.keep(inst);
        };
        let results = std::mem::take(&mut inst.results);
        code.keep(inst);
        self.active.store(waits.load(Type::Bool));
        for (result, variable) in results.into_iter().zip(variables) {
            code.replace(result, variable.load(code.get(result).ty()));
        }
    }
}
