//! Atomics and fences.
//!
//! In a plain launch, items take effect in order and every load reads memory. In a checked one, a
//! seed chooses their order and which store a load reads, and views pass from release to acquire.

use isokern_ir::{Atomic, AtomicOp, Order, Scope, Type, eval};

use crate::checker::{Checker, Watched};
use crate::group::Group;
use crate::habits::{Habits, releases};
use crate::lanes::Active;
use crate::launch::Launch;
use crate::memory::{View, read, write};
use crate::order::{Distance, Message, Store, View as Known};
use crate::program::{Action, Step};
use crate::race::{Kind, Observer};
use crate::registers::{Column, Registers};
use crate::watch::Watch;

/// A value, and which of its bits are undefined.
type Bits = (u64, u64);

/// One item's atomic.
struct Turn {
    lane: usize,
    atomic: Atomic,
    /// Tells apart both addresses and sizes.
    location: u64,
    is_shared: bool,
    /// What memory holds, and what the item puts there.
    old: Bits,
    new: Option<Bits>,
}

impl Group {
    /// Does a step's valid atomic accesses of `N` bytes, and gives whether it has changed anything
    /// that a waiting item could see.
    pub fn atomically<const N: usize>(
        &mut self,
        launch: &mut Launch<'_>,
        at: usize,
        active: &Active,
        (atomic, ty): (Atomic, Type),
        allocation: u64,
    ) -> bool {
        let (step, habits) = (&launch.program.steps[at], &launch.program.habits);
        let (view, registers) = (launch.memory.view(&self.locals, allocation), &mut self.registers);
        let mut lanes = Vec::with_capacity(active.count);
        active.for_each(|lane| lanes.push(lane));
        let watched = launch.checker.as_mut().map_or(Watched::No, |checker| {
            checker.accesses += active.count as u64;
            checker.dice.shuffle(&mut lanes);
            if atomic.internal { Watched::No } else { checker.watched[allocation as usize] }
        });
        let is_shared = matches!(watched, Watched::Shared(_));
        let is_listed = launch.checker.as_mut().is_some_and(|checker| {
            self.watch.list(checker, habits, watched, step, active, &registers.values[step.args[1]])
        });
        let (mut changed, mut results) = (false, vec![(0, 0); active.span.len()]);
        for lane in lanes {
            let offset = registers.values[step.args[1]].get(lane);
            let place = lane * view.stride + offset as usize;
            let old =
                (read::<N>(view.bytes, place), view.undefined.map_or(0, |it| read::<N>(it, place)));
            let mut new = effect(atomic.op, ty, old, registers, step, lane);
            if launch.checker.is_some() && atomic.op.combiner().is_some() {
                // Unwritten bits are reported for this item, so later ones must not be blamed.
                new = new.map(|(value, _)| (value, 0));
            }
            changed |= new.is_some_and(|new| put::<N>(&view, place, new));
            let result = &mut results[lane - active.span.start];
            *result = old;
            let Some(checker) = launch.checker.as_mut().filter(|_| !matches!(watched, Watched::No))
            else {
                continue;
            };
            if habits.atomic_loads || habits.synchronises() {
                let location = view.address.wrapping_add(offset) << 1 | u64::from(N == 8);
                let turn = Turn { lane, atomic, location, is_shared, old, new };
                if let Some(stale) = self.watch.take_turn(checker, habits, &turn) {
                    // The next try may read a newer one.
                    (*result, changed) = (stale, true);
                    self.watch.stale_loads.set(lane, at);
                }
            }
            if !is_listed {
                let kind = Kind::new(new.is_some(), atomic.scope.into());
                self.watch.record(checker, habits, watched, (kind, step), lane, offset);
            }
        }
        if let Some(&out) = step.results.first() {
            let result = |lane: usize| results[lane - active.span.start];
            registers.set(active, out, |_, lane| result(lane).0);
            registers.set_undefined(active, out, |_, lane| result(lane).1);
        }
        if releases(atomic.order) {
            self.watch.clocks.advance();
        }
        let start = if let Watched::Global(_, start) = watched { start } else { 0 };
        self.report_races(launch, allocation, start);
        changed
    }

    /// In a plain launch, accesses take effect in the order that they run, which is all that a fence
    /// can ask.
    pub fn fence(&mut self, launch: &mut Launch<'_>, active: &Active, order: Order, scope: Scope) {
        let Some(checker) = launch.checker.as_mut().filter(|_| launch.program.habits.atomics)
        else {
            return;
        };
        let clocks = &mut self.watch.clocks;
        checker.total_order.keep_for(&checker.running);
        active.for_each(|lane| clocks.fence(lane, order, scope.into(), &mut checker.total_order));
        clocks.advance();
    }
}

/// What an atomic writes, if anything.
#[inline]
fn effect(
    op: AtomicOp,
    ty: Type,
    old: Bits,
    registers: &Registers,
    step: &Step,
    lane: usize,
) -> Option<Bits> {
    let operand = |index: usize| {
        let reg = step.args[2 + index];
        (registers.values[reg].get(lane), registers.undefined[reg].get(lane))
    };
    let spoilt = |bits: u64| if bits == 0 { 0 } else { ty.mask() };
    match (op, op.combiner()) {
        (_, Some(combiner)) => {
            let (value, undefined) = operand(0);
            Some((eval::binary(combiner, ty, old.0, value), spoilt(old.1 | undefined)))
        }
        (AtomicOp::Load, _) => None,
        (AtomicOp::CompareExchange, _) => (old.0 == operand(0).0).then(|| operand(1)),
        _ => Some(operand(0)),
    }
}

fn put<const N: usize>(view: &View<'_>, place: usize, (value, undefined): Bits) -> bool {
    view.undefined.inspect(|bits| _ = write::<N>(bits, place, undefined));
    write::<N>(view.bytes, place, value)
}

impl Watch {
    /// Follows an atomic in its location's history. Gives what it read, if that was out of date.
    fn take_turn(
        &mut self,
        checker: &mut Checker<'_>,
        habits: &Habits,
        turn: &Turn,
    ) -> Option<Bits> {
        let &Turn { lane, atomic: Atomic { op, order, scope, .. }, location, old, .. } = turn;
        let (clocks, scope) = (&mut self.clocks, Distance::from(scope));
        let histories = if turn.is_shared { &mut self.histories } else { &mut checker.histories };
        if let (Some(new), false) = (turn.new, habits.acquires || habits.releases) {
            checker.stores_made += 1;
            histories.put_off(location, old, new, clocks.moment(lane), checker.stores_made);
            return None;
        }
        if turn.new.is_none() && !histories.has(location) {
            return None;
        }
        let history = histories.of(location, old.0, old.1);
        let (number, stale) = match turn.new {
            None => {
                let dice = (op == AtomicOp::Load).then_some(&mut checker.dice);
                let total = (order == Order::SeqCst).then_some(&checker.total_order);
                let (store, is_stale) = history.read(clocks, lane, location, dice, total);
                clocks.receive(lane, &store.message, order, scope);
                (store.number, is_stale.then_some((store.value, store.undefined)))
            }
            Some((value, undefined)) => {
                let mut message = Message::default();
                if habits.synchronises() {
                    // An update continues the release sequence, and a store begins another.
                    if op != AtomicOp::Store {
                        message = history.newest().message.clone();
                        clocks.receive(lane, &message, order, scope);
                        message.keep_for(&checker.running);
                    }
                    clocks.send(lane, &mut message, order, scope);
                }
                checker.stores_made += 1;
                let (made, number) = (Some(clocks.moment(lane)), checker.stores_made);
                history
                    .push(Store { value, undefined, made, number, message }, habits.atomic_loads);
                (number, None)
            }
        };
        if order == Order::SeqCst {
            history.sequential = number;
        }
        if order == Order::SeqCst && habits.sequential_fences {
            let known = Known::having_read(location, number);
            checker.total_order.keep_for(&checker.running);
            clocks.add_to_total(lane, &known, scope, &mut checker.total_order);
        }
        stale
    }

    /// See [`SharedShadow::list`](crate::race::SharedShadow::list).
    fn list(
        &mut self,
        checker: &mut Checker<'_>,
        habits: &Habits,
        watched: Watched,
        step: &Step,
        active: &Active,
        offsets: &Column,
    ) -> bool {
        let (Watched::Shared(array), Action::Atomic(atomic, ty)) = (watched, step.action) else {
            return false;
        };
        let (clocks, packing) = (&self.clocks, checker.packing);
        let kind = Kind::new(atomic.op != AtomicOp::Load, atomic.scope.into());
        let stamp = packing.stamp(kind, step.access, clocks.group(), clocks.now());
        let observer = Observer { packing, habits, clocks, races: &mut checker.races };
        // Whether a comparison writes is known only afterwards.
        atomic.op != AtomicOp::CompareExchange
            && self.shared[array].list(&observer, stamp, ty.bytes().ilog2(), active, offsets)
    }

    fn record(
        &mut self,
        checker: &mut Checker<'_>,
        habits: &Habits,
        watched: Watched,
        (kind, step): (Kind, &Step),
        lane: usize,
        offset: u64,
    ) {
        let (clocks, packing) = (&self.clocks, checker.packing);
        let observer = &mut Observer { packing, habits, clocks, races: &mut checker.races };
        let (shadow, start) = match watched {
            Watched::No => return,
            Watched::Global(region, start) => (&mut checker.regions[region].shadow, start),
            Watched::Shared(array) => (self.shared[array].entered(observer), 0),
        };
        let stamp = packing.stamp(kind, step.access, clocks.group(), clocks.now());
        shadow.record(observer, packing.in_lane(stamp, lane), start + offset, step.bytes().ilog2());
    }
}
