//! Runs the items of one group.
//!
//! Items at the same step form a *strand*. The earliest strand runs until it reaches or passes
//! another, and strands that meet become one. A strand that goes round a loop in vain is parked
//! until the group's next turn, which lets the items that it waits for run.

use isokern_ir::{Builtin, Item, MessageId, Report, Type};

use crate::arithmetic::Spread;
use crate::lanes::{Active, Lanes};
use crate::launch::Launch;
use crate::memory::Locals;
use crate::program::{Action, Input, Reg, Waits};
use crate::reference::GroupDoubts;
use crate::registers::{Column, JUNK, Registers};
use crate::watch::Watch;
use crate::{Error, vectors};

/// Whatever a loop does, its strand is parked after at most this many iterations.
const LAPS_PER_TURN: u32 = 256;

/// How many turns apart a group that changes no memory is compared with its earlier self.
const TURNS_PER_COMPARISON: u32 = 16;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Strand {
    /// The next step.
    pub at: usize,
    pub lanes: Lanes,
}

/// Strands at different steps, the earliest last.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Strands(pub Vec<Strand>);

impl Strands {
    pub fn add(&mut self, at: usize, lanes: Lanes) {
        match self.0.binary_search_by(|strand| at.cmp(&strand.at)) {
            _ if lanes.is_empty() => {}
            Ok(index) => self.0[index].lanes = self.0[index].lanes | lanes,
            Err(index) => self.0.insert(index, Strand { at, lanes }),
        }
    }
}

pub(crate) struct Group {
    index: u64,
    pub registers: Registers,
    pub locals: Locals,
    pub live: Lanes,
    pub ready: Strands,
    /// At a barrier or a sub-group operation.
    pub blocked: Strands,
    /// Until the next turn.
    pub parked: Strands,
    pub watch: Watch,
    pub doubts: GroupDoubts,
    laps: u32,
    /// [`Launch::changes`] when a strand last went round a loop, and when the last turn ended.
    changes_at_lap: u64,
    changes_at_turn: u64,
    /// How many turns have passed since memory changed.
    quiet_turns: u32,
    earlier: Option<(Strands, Strands, Vec<Column>)>,
    /// It came back to an earlier state, so only a change to memory can free it.
    cycling: bool,
}

impl Group {
    pub fn new(launch: &Launch<'_>) -> Self {
        let mut registers = Registers::new(launch.program.register_count, launch.width);
        let geometry = launch.geometry;
        for &(reg, input) in &launch.program.inputs {
            registers.values[reg] = Column::of(match input {
                Input::Constant(bits) => bits,
                Input::Argument(index) => launch.args[index].bits(),
                Input::Undefined(ty) => {
                    registers.undefined[reg] = Column::of(ty.mask());
                    u64::from_le_bytes([JUNK; 8]) & ty.mask()
                }
                Input::Builtin(Builtin::LocalId(axis))
                    if geometry.group_size[axis as usize] > 1 =>
                {
                    let id = |local| Item { group: 0, local }.global_id(geometry)[axis as usize];
                    let ids = (0..launch.width as u32).map(id).collect();
                    registers.values[reg] = Column::from_lanes(ids);
                    continue;
                }
                Input::Builtin(builtin) => match builtin {
                    Builtin::GroupSize(axis) => geometry.group_size[axis as usize].into(),
                    Builtin::GroupCount(axis) => geometry.group_count()[axis as usize],
                    Builtin::GlobalSize(axis) => geometry.items[axis as usize],
                    Builtin::LaunchSharedBytes => geometry.shared_bytes,
                    Builtin::LocalId(_) | Builtin::GroupId(_) | Builtin::GlobalId(_) => 0,
                    Builtin::Thread => 0,
                },
            });
        }
        Self {
            index: 0,
            registers,
            locals: launch.memory.new_locals(),
            live: Lanes::default(),
            ready: Strands::default(),
            blocked: Strands::default(),
            parked: Strands::default(),
            watch: Watch::default(),
            doubts: GroupDoubts::default(),
            laps: 0,
            changes_at_lap: 0,
            changes_at_turn: 0,
            quiet_turns: 0,
            earlier: None,
            cycling: false,
        }
    }

    /// Makes a new or finished group into the launch's group number `index`.
    pub fn start(&mut self, launch: &mut Launch<'_>, index: u64) {
        let geometry = launch.geometry;
        let size = geometry.group_size.map(u64::from);
        let origin = Item { group: index, local: 0 }.global_id(geometry);
        for &(reg, input) in &launch.program.inputs {
            if let Input::Builtin(Builtin::GroupId(axis)) = input {
                let id = origin[axis as usize] / size[axis as usize];
                self.registers.values[reg].fill(&Active::FIRST_LANE, launch.width, id);
            }
        }
        self.index = index;
        self.live = Lanes::below(launch.width);
        if (0..3).any(|axis| origin[axis] + size[axis] > geometry.items[axis]) {
            self.live = Active::new(&self.live, true).filter(|lane| {
                let id = self.item(lane).global_id(geometry);
                (0..3).all(|axis| id[axis] < geometry.items[axis])
            });
        }
        launch.memory.forget_shared(&self.locals);
        self.doubts.start();
        if let Some(checker) = &mut launch.checker {
            self.watch.start(checker, launch.program, index, self.live);
            checker.running.push(index);
            checker.items += self.live.count();
        }
        self.parked.add(0, self.live);
        (self.quiet_turns, self.earlier, self.cycling) = (0, None, false);
    }

    pub fn is_finished(&self) -> bool {
        self.live.is_empty()
    }

    /// Whether more turns would change nothing.
    pub fn is_stuck(&self, launch: &Launch<'_>) -> bool {
        self.cycling && self.changes_at_turn == launch.changes
    }

    /// Runs until every item has ended, is parked, or waits for one that is.
    pub fn take_turn(&mut self, launch: &mut Launch<'_>) -> Result<(), Error> {
        std::mem::swap(&mut self.ready, &mut self.parked);
        self.laps = 0;
        while !self.ready.0.is_empty() {
            while let Some(strand) = self.ready.0.pop() {
                self.run(launch, strand)?;
            }
            self.release(launch)?;
        }
        self.within_time(launch)?;
        if !self.parked.0.is_empty() {
            self.look_for_cycle(launch);
        } else if !self.is_finished() {
            // An item that faulted may have left the others with nonsense to branch on.
            if launch.outcome.fault.is_none() {
                return Err(launch.divergence(self).into());
            }
            launch.doubts.iter_mut().for_each(|doubts| doubts.has_abandoned = true);
            self.abandon();
        }
        Ok(())
    }

    /// Stops all the items, with no report.
    pub fn abandon(&mut self) {
        self.live = Lanes::default();
        self.blocked.0.clear();
        self.parked.0.clear();
    }

    fn look_for_cycle(&mut self, launch: &Launch<'_>) {
        if std::mem::replace(&mut self.changes_at_turn, launch.changes) != launch.changes {
            (self.quiet_turns, self.earlier, self.cycling) = (0, None, false);
            return;
        }
        self.quiet_turns = self.quiet_turns.wrapping_add(1);
        if self.quiet_turns.is_multiple_of(TURNS_PER_COMPARISON) {
            let values = self.registers.values[launch.program.first_temporary..].to_vec();
            let now = Some((self.parked.clone(), self.blocked.clone(), values));
            self.cycling = self.earlier == now;
            self.earlier = now;
        }
    }

    /// Runs a strand until it splits, waits or is no longer the earliest.
    fn run(&mut self, launch: &mut Launch<'_>, strand: Strand) -> Result<(), Error> {
        let Strand { mut at, lanes } = strand;
        let program = launch.program;
        let active = &Active::new(&lanes, lanes == self.live);
        let alone = &active.alone();
        let next_strand = self.ready.0.last().map_or(usize::MAX, |strand| strand.at);
        let has_doubts = launch.doubts.is_some();
        while at < next_strand {
            if has_doubts {
                self.doubt_before(launch, at, active);
            }
            let step = &program.steps[at];
            let (args, results) = (&step.args[..], &step.results[..]);
            let registers = &mut self.registers;
            let mut next = at + 1;
            match step.action {
                Action::Compute(formula, spread, ty) => {
                    let (args, out) = ([args[0], args[1], args[2]], results[0]);
                    let active = if step.is_fleeting { alone } else { active };
                    registers.compute(active, formula, args, out);
                    if registers.are_defined(&args) {
                        registers.define(active, out);
                    } else if spread == Spread::Reported && launch.checker.is_some() {
                        registers.define(active, out);
                        self.note_undefined(launch, at, active, &args, "enters arithmetic");
                    } else {
                        registers.spread(active, formula, spread, ty, args, out);
                    }
                }
                Action::Move => registers.relocate(active, args[0], results[0]),
                Action::Copy => registers.copy(active, args[0], results[0]),
                Action::Select(ty) => registers.select(active, ty, args, results[0]),
                Action::AddressOf => {
                    registers.set(active, results[0], |Registers { values, .. }, lane| {
                        launch.memory.address(values[args[0]].get(lane), values[args[1]].get(lane))
                    });
                    registers.inherit(active, Type::I64, args, results[0]);
                }
                Action::PointerTo => self.pointer_to(launch, active, args[0], results),
                Action::Forget(allocation) => {
                    let view = launch.memory.view(&self.locals, allocation);
                    active.for_each(|lane| view.forget(lane));
                }
                Action::Load(_) if step.is_fleeting => self.access(launch, at, alone)?,
                Action::Load(_) | Action::Store(_) => self.access(launch, at, active)?,
                Action::Atomic(..) => {
                    if let Some(held) = self.held_back(launch, active) {
                        self.parked.add(at, held);
                        self.ready.add(at, lanes - held);
                        return Ok(());
                    }
                    self.access(launch, at, active)?;
                }
                Action::Fence(order, scope) => self.fence(launch, active, order, scope),
                Action::Check(message) => {
                    if let Some(failed) = self.failing(launch, at, active) {
                        let report = self.report(launch, at, failed.first(), message, &args[1..]);
                        launch.fault(
                            at,
                            report,
                            failed.count(),
                            self.watch.stale_loads.get(failed.first()),
                        );
                        self.live = self.live - failed;
                        self.ready.add(next, lanes - failed);
                        return Ok(());
                    }
                }
                Action::Touch(..) => self.touch(launch, at, active),
                Action::Divisor => self.note_zero_divisor(launch, at, active),
                Action::Faulted => {
                    let faulted = launch.outcome.fault.is_some().into();
                    registers.values[results[0]].fill(active, registers.width, faulted);
                    registers.inherit(active, Type::Bool, &[], results[0]);
                }
                Action::Print(message) => {
                    self.note_undefined(launch, at, active, args, "is printed");
                    active.for_each(|lane| {
                        launch.print(self.report(launch, at, lane, message, args))
                    });
                }
                Action::Barrier if active.whole => self.pass_barrier(launch, at, active)?,
                Action::Barrier | Action::SubGroupBarrier | Action::Ballot | Action::Shuffle => {
                    return self.arrive(launch, Strand { at, lanes });
                }
                Action::JumpUnless(target) => match self.failing(launch, at, active) {
                    None => {}
                    Some(failed) if failed == lanes => next = target,
                    Some(failed) => {
                        self.ready.add(target, failed);
                        self.ready.add(next, lanes - failed);
                        return Ok(());
                    }
                },
                Action::Jump(target) => next = target,
                Action::Repeat(_, waits) if waits != Waits::Never && launch.gives_up_waiting() => {
                    self.live = self.live - lanes;
                    return Ok(());
                }
                Action::Repeat(head, waits) => {
                    let changes = std::mem::replace(&mut self.changes_at_lap, launch.changes);
                    let in_vain = waits == Waits::ByPolling && changes == launch.changes;
                    self.laps += 1;
                    launch.spend((at - head + 1) * (16 + active.count / 4));
                    if in_vain || self.laps > LAPS_PER_TURN {
                        self.parked.add(head, lanes);
                        return Ok(());
                    }
                    next = head;
                }
                Action::Stop => {
                    self.live = self.live - lanes;
                    launch.note_progress();
                    return Ok(());
                }
            }
            if has_doubts {
                self.doubt_after(launch, at, active);
            }
            at = next;
        }
        self.ready.add(at, lanes);
        Ok(())
    }

    /// The lanes that the seed keeps from an atomic until the next turn.
    fn held_back(&mut self, launch: &mut Launch<'_>, active: &Active) -> Option<Lanes> {
        // A group that may be stuck must repeat itself exactly, to be recognised.
        let checker =
            launch.checker.as_mut().filter(|_| self.quiet_turns < TURNS_PER_COMPARISON / 2)?;
        self.watch.held_back(&mut checker.dice, active)
    }

    /// The lanes in which a step's first argument is false, if there are any.
    fn failing(&self, launch: &mut Launch<'_>, at: usize, active: &Active) -> Option<Lanes> {
        let test = launch.program.steps[at].args[0];
        self.note_undefined(launch, at, active, &[test], "decides a branch or a check");
        let column = &self.registers.values[test];
        match (column.uniform(), column.lanes()) {
            (Some(test), _) => (test == 0).then_some(active.lanes),
            (None, tests) => vectors::zeros(active, tests),
        }
    }

    fn pointer_to(&mut self, launch: &Launch<'_>, active: &Active, address: Reg, out: &[Reg]) {
        let (registers, memory) = (&mut self.registers, &launch.memory);
        registers.set(active, out[0], |Registers { values, .. }, lane| {
            memory.origin(values[address].get(lane))
        });
        registers.set(active, out[1], |Registers { values, .. }, lane| {
            values[address].get(lane).wrapping_sub(memory.address(values[out[0]].get(lane), 0))
        });
        out.iter().for_each(|&out| registers.inherit(active, Type::I64, &[address], out));
    }

    pub fn item(&self, lane: usize) -> Item {
        Item { group: self.index, local: lane as u32 }
    }

    fn report(
        &self,
        launch: &Launch<'_>,
        at: usize,
        lane: usize,
        message: MessageId,
        values: &[Reg],
    ) -> Report {
        let program = launch.program;
        let location = program.sites[program.steps[at].site as usize].reported;
        let values = values.iter().map(|&reg| self.registers.values[reg].get(lane)).collect();
        Report { item: self.item(lane), message, location, values }
    }
}
