//! Loops that may be waiting for another item.
//!
//! A *signal* is an instruction through which an item hears from others. A loop waits if a signal
//! inside it can decide whether it ends: through values, through memory or through branches. A
//! fault counts as an end only where the loop has no other: a counted loop that checks what it
//! hears waits for nobody, and must run on when another item faults.

use rustc_hash::FxHashSet;

use super::{Allocation, Origins, is_meeting, origins};
use crate::{Atomic, ExitKind, Function, Inst, Label, Op, Region, Space, Value};

/// The loops whose end depends on an atomic or volatile read inside them. Other items must get to
/// run while one goes round such a loop. The function has no calls.
pub fn spin_loops(function: &Function) -> FxHashSet<Label> {
    loops_ended_by(function, false)
}

/// The [`spin_loops`], and loops whose end depends on what items pass at a barrier or within a
/// sub-group. Any of them may go on for ever once another item has faulted.
pub fn waiting_loops(function: &Function) -> FxHashSet<Label> {
    loops_ended_by(function, true)
}

fn is_shared_read(op: Op) -> bool {
    matches!(op, Op::Atomic(Atomic { internal: false, .. }) | Op::Load { volatile: true })
}

fn loops_ended_by(function: &Function, meetings: bool) -> FxHashSet<Label> {
    let mut found = FxHashSet::default();
    let lazy_origins = std::cell::LazyCell::new(|| origins(function));
    function.body.walk(&mut |inst| {
        let Op::Loop(label) = inst.op else { return };
        if inst.contains(&|op| is_shared_read(op) || (meetings && is_meeting(op))) {
            let mut taint = Taint::new(&lazy_origins, inst, meetings);
            if taint.reaches_end(inst) || (taint.faults && !leaves(inst, true)) {
                found.insert(label);
            }
        }
    });
    found
}

/// Whether the region closes with a check that cannot hold, as a `panic!` does.
fn ends_in_fault(region: &Region) -> bool {
    region.exit.kind == ExitKind::Stop
        && region.insts.last().is_some_and(|inst| matches!(inst.op, Op::Check(_)))
}

/// Whether an exit that is no fault leads out of the instruction. `or_breaks` counts its own label.
fn leaves(outer: &Inst, or_breaks: bool) -> bool {
    let (mut inner, mut found) = (Vec::new(), false);
    outer.walk(&mut |inst| {
        inner.extend(inst.op.label());
        let mut exits = inst.regions.iter().filter(|region| !ends_in_fault(region));
        found |= exits.any(|region| match region.exit.kind {
            ExitKind::Yield => false,
            ExitKind::Break(label) if outer.op.label() == Some(label) => or_breaks,
            ExitKind::Break(label) | ExitKind::Continue(label) => !inner.contains(&label),
            ExitKind::Return | ExitKind::Stop => true,
        });
    });
    found
}

/// What depends on a signal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tainted {
    Value(Value),
    /// `None` is a store through a pointer that may point anywhere.
    Memory(Option<Allocation>),
    AnyMemory,
    /// Whether an exit of this kind is taken.
    Exit(ExitKind),
}

struct Taint<'a> {
    origins: &'a Origins,
    meetings: bool,
    /// Whether a barrier makes each load of what other items may write a signal.
    loads_signal: bool,
    tainted: FxHashSet<Tainted>,
    inner: FxHashSet<Label>,
    /// The instructions around the one being visited.
    enclosing: Vec<&'a Inst>,
    ends: bool,
    /// A signal decides whether a check fails.
    faults: bool,
}

impl<'a> Taint<'a> {
    fn new(origins: &'a Origins, outer: &Inst, meetings: bool) -> Self {
        let mut inner = FxHashSet::default();
        outer.regions[0].walk(&mut |inst| inner.extend(inst.op.label()));
        let loads_signal =
            meetings && outer.contains(&|op| matches!(op, Op::Barrier | Op::SubGroupBarrier));
        let (tainted, enclosing) = Default::default();
        Self {
            origins,
            meetings,
            loads_signal,
            tainted,
            inner,
            enclosing,
            ends: false,
            faults: false,
        }
    }

    fn reaches_end(&mut self, outer: &'a Inst) -> bool {
        self.enclosing.push(outer);
        loop {
            let before = self.tainted.len();
            self.region(&outer.regions[0], false);
            if self.ends || self.tainted.len() == before {
                return self.ends;
            }
        }
    }

    fn has(&self, tainted: Tainted) -> bool {
        self.tainted.contains(&tainted)
    }

    /// `steered` says that a signal decides whether the region runs. The result says that one
    /// decides on an exit to somewhere past the instruction that holds it.
    fn region(&mut self, region: &'a Region, mut steered: bool) -> bool {
        let mut diverts = false;
        for inst in &region.insts {
            let fed = inst.args.iter().any(|&arg| self.has(Tainted::Value(arg)));
            if inst.regions.is_empty() {
                self.plain(inst, fed, steered);
            } else if self.nested(inst, fed, steered) {
                (steered, diverts) = (true, true);
            }
        }
        if ends_in_fault(region) {
            return diverts;
        }
        self.exit(region, steered);
        diverts || (steered && !region.yields())
    }

    fn nested(&mut self, inst: &'a Inst, fed: bool, steered: bool) -> bool {
        let mut inside = steered || (fed && inst.op == Op::If);
        if let Op::Loop(label) = inst.op {
            self.pass(&inst.args, &inst.regions[0].params, |_| false);
            inside |= self.has(Tainted::Exit(ExitKind::Continue(label)));
        }
        self.enclosing.push(inst);
        let diverts = inst.regions.iter().fold(false, |any, arm| self.region(arm, inside) | any);
        self.enclosing.pop();
        (diverts || inside) && leaves(inst, false)
    }

    fn plain(&mut self, inst: &Inst, fed: bool, steered: bool) {
        let heard = match inst.op {
            Op::Load { volatile: false } => self.reads_taint(inst.args[0]),
            op => is_shared_read(op) || (self.meetings && op.is_sub_group()),
        };
        self.faults |= (fed || steered) && matches!(inst.op, Op::Check(_));
        if fed || heard {
            self.tainted.extend(inst.results.iter().map(|&result| Tainted::Value(result)));
        }
        if matches!(inst.op, Op::Store { .. } | Op::Atomic(_)) && (fed || steered) {
            self.tainted.insert(Tainted::AnyMemory);
            match self.origins.allocations(inst.args[0]) {
                Some(all) => self.tainted.extend(all.iter().map(|&a| Tainted::Memory(Some(a)))),
                None => self.tainted.extend([Tainted::Memory(None)]),
            }
        }
    }

    fn reads_taint(&self, pointer: Value) -> bool {
        let own = matches!(self.origins.space(pointer), Some(Space::Private | Space::Constant));
        let stored = match self.origins.allocations(pointer) {
            Some(all) => all.iter().any(|&allocation| self.has(Tainted::Memory(Some(allocation)))),
            None => self.has(Tainted::AnyMemory),
        };
        stored || self.has(Tainted::Memory(None)) || (self.loads_signal && !own)
    }

    fn exit(&mut self, region: &Region, steered: bool) {
        let kind = region.exit.kind;
        let named =
            |label| self.enclosing.iter().copied().find(|inst| inst.op.label() == Some(label));
        let receivers = match kind {
            ExitKind::Yield => self.enclosing.last().map(|&inst| &inst.results),
            ExitKind::Break(label) if self.inner.contains(&label) => {
                named(label).map(|inst| &inst.results)
            }
            ExitKind::Continue(label) => named(label).map(|inst| &inst.regions[0].params),
            _ => None,
        };
        let Some(receivers) = receivers else {
            self.ends |= steered;
            return;
        };
        // Where every continue passes the same value, the choice among them does not change it.
        let mut rivals = Vec::new();
        if let (ExitKind::Continue(label), true) = (kind, steered) {
            rivals = named(label).map_or(rivals, |inst| inst.regions[0].exits(kind));
        }
        if steered {
            self.tainted.insert(Tainted::Exit(kind));
        }
        let args = &region.exit.args;
        let agreed =
            |at: usize| !rivals.is_empty() && rivals.iter().all(|r| r.args[at] == args[at]);
        self.pass(args, receivers, |at| steered && !agreed(at));
    }

    fn pass(&mut self, args: &[Value], receivers: &[Value], chosen: impl Fn(usize) -> bool) {
        for (at, (&arg, &receiver)) in args.iter().zip(receivers).enumerate() {
            if chosen(at) || self.has(Tainted::Value(arg)) {
                self.tainted.insert(Tainted::Value(receiver));
            }
        }
    }
}
