//! What the checker keeps for one running group, and how it sees the group's accesses.

use crate::checker::{Checker, Watched};
use crate::dice::Dice;
use crate::fields::Names;
use crate::group::Group;
use crate::lanes::{Active, Lanes, each_lane};
use crate::launch::Launch;
use crate::order::{Clocks, Histories};
use crate::race::{Kind, Observer, Race, Shadow, SharedShadow, Stamp, Written};
use crate::vectors::widest;
use crate::{Error, ErrorKind, Program, blocks, cxx};

/// A group's items may be switched at each of its first few atomics, and then ever more rarely.
const EAGER_SWITCHES: usize = 4;

#[derive(Default)]
pub(crate) struct Watch {
    pub clocks: Clocks,
    pub shared: Vec<SharedShadow>,
    /// What may be written before the next barrier.
    written: Written,
    /// Of shared memory.
    pub histories: Histories,
    /// For reports, by lane: the last load of unwritten bits, and of a value that was out of date.
    pub unwritten_loads: LastOf<(usize, u64, u64)>,
    pub stale_loads: LastOf<usize>,
    pub names: Names,
    /// The items of the plain store that is being watched.
    pub storing: Lanes,
    /// How many times its items have come to an atomic.
    chances: usize,
}

/// Something that few lanes have.
pub(crate) struct LastOf<T>(Vec<Option<T>>);

impl<T> Default for LastOf<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy> LastOf<T> {
    pub fn set(&mut self, lane: usize, value: T) {
        self.0.resize(self.0.len().max(lane + 1), None);
        self.0[lane] = Some(value);
    }

    pub fn get(&self, lane: usize) -> Option<T> {
        *self.0.get(lane)?
    }
}

impl Watch {
    pub fn start(&mut self, checker: &Checker<'_>, program: &Program, group: u64, lanes: Lanes) {
        if self.shared.is_empty() {
            self.shared.extend(checker.shared_sizes.iter().map(|&size| SharedShadow::new(size)));
        }
        self.begin_phase(program.written_ahead[0]);
        self.clocks.start(program.habits, group, lanes);
        self.unwritten_loads.0.clear();
        self.stale_loads.0.clear();
        self.names.clear();
        self.chances = 0;
    }

    pub fn pass_barrier(&mut self, program: &Program, at: usize) {
        self.clocks.pass_barrier();
        self.begin_phase(program.written_ahead[at + 1]);
    }

    fn begin_phase(&mut self, written: Written) {
        self.written = written;
        self.shared.iter_mut().for_each(SharedShadow::clear);
        self.histories.clear();
    }

    /// Those of the items before an atomic that must let others go first: none, one, some or all.
    pub fn held_back(&mut self, dice: &mut Dice, active: &Active) -> Option<Lanes> {
        self.chances += 1;
        if dice.below(self.chances.max(2 * EAGER_SWITCHES)) >= EAGER_SWITCHES {
            return None;
        }
        let one = active.lanes.iter().nth(dice.below(active.count));
        let held = match dice.below(4) {
            0 => active.filter(|lane| Some(lane) == one),
            1 => active.filter(|lane| Some(lane) != one),
            2 => active.filter(|lane| Some(lane) >= one),
            _ => active.lanes,
        };
        Some(held).filter(|held| !held.is_empty())
    }
}

impl Group {
    /// Looks for races with a step's plain accesses, which are valid.
    pub fn watch(&mut self, launch: &mut Launch<'_>, at: usize, active: &Active, allocation: u64) {
        let (program, Some(checker)) = (launch.program, &mut launch.checker) else { return };
        checker.accesses += active.count as u64;
        let (step, habits, packing) = (&program.steps[at], &program.habits, checker.packing);
        let Watch { clocks, shared, written, .. } = &mut self.watch;
        let kind = if step.writes() { Kind::WRITE } else { Kind::READ };
        let stamp = packing.stamp(kind, step.access, clocks.group(), clocks.now());
        let (offsets, shift) = (&self.registers.values[step.args[1]], step.bytes().ilog2());
        let observer = &mut Observer { packing, habits, clocks, races: &mut checker.races };
        let (shadow, start) = match checker.watched[allocation as usize] {
            Watched::No => return,
            Watched::Global(region, start) => (&mut checker.regions[region].shadow, start),
            Watched::Shared(_) if !written.may_hold(allocation) => return,
            Watched::Shared(array) => (shared[array].entered(observer), 0),
        };
        let mut record = |lane, offset: u64| {
            shadow.record(observer, packing.in_lane(stamp, lane), start + offset, shift);
        };
        match (offsets.uniform(), offsets.lanes()) {
            (Some(offset), _) if kind == Kind::READ && habits.has_only_barriers() => {
                active.ends().for_each(|lane| record(lane, offset));
            }
            (Some(offset), _) => active.for_each(|lane| record(lane, offset)),
            (None, offsets) => {
                record_lanes(shadow, observer, stamp, [start, shift.into()], active, offsets)
            }
        }
        if !checker.races.is_empty() {
            self.watch.storing = active.lanes;
            self.report_races(launch, allocation, start);
        }
    }

    /// `start` is where the allocation lies in its shadow.
    pub fn report_races(&self, launch: &mut Launch<'_>, allocation: u64, start: u64) {
        let Some(checker) = launch.checker.as_mut().filter(|it| !it.races.is_empty()) else {
            return;
        };
        let (mut races, packing) = (std::mem::take(&mut checker.races), checker.packing);
        if self.watch.clocks.now() > packing.last_time() {
            return;
        }
        let accesses =
            |race: &Race| [race.earlier, race.later].map(|it| packing.access(it) as usize);
        if let Some(racy) = &mut checker.racy {
            let (program, first) = (launch.program, launch.memory.address(allocation, 0));
            for race in races {
                let [one, other] =
                    accesses(&race).map(|it| program.steps[program.accesses[it]].bytes());
                let (size, address) =
                    (one.max(other), first.wrapping_add(race.offset.wrapping_sub(start)));
                racy.extend((0..size).map(|byte| address / size * size + byte));
            }
            return;
        }
        // Those with a read come first, since they decide what two writes amount to.
        races.sort_by_key(|race| race.earlier.kind().writes());
        for race in races {
            let steps = accesses(&race);
            let Some(code) = self.classify(launch, packing, &race, allocation) else { continue };
            launch.find(code, steps, 1, |launch| {
                let (lane, offset) = (packing.lane(race.later), race.offset - start);
                let cell = self.watch.names.of(launch, lane, [allocation, offset]);
                cxx::soften(
                    launch.explain_race(packing, &race, allocation, offset as i64, cell),
                    code,
                )
            });
        }
    }

    /// An error if the group has synchronised more often than its stamps can count.
    pub fn within_time(&self, launch: &Launch<'_>) -> Result<(), Error> {
        match launch.checker.as_ref().map(|checker| checker.packing.last_time()) {
            Some(last) if self.watch.clocks.now() > last => {
                let detail = format!(
                    "with this many items, the checker follows a group through {last} barriers and \
                     releases at most; use a smaller grid"
                );
                Err(Error::refusal(ErrorKind::TooLarge, &launch.program.name, detail))
            }
            _ => Ok(()),
        }
    }
}

widest! {
    /// `place` is where the allocation starts in the shadow, and the shift of the accesses' size.
    fn record_lanes(shadow: &mut Shadow, observer: &mut Observer<'_>, stamp: Stamp, place: [u64; 2], active: &Active, offsets: &[u64]) {
        let ([start, shift], packing) = (place, observer.packing);
        for block @ (first, _) in active.blocks() {
            let is_done = blocks::evenly_spaced(offsets, block, 1 << shift).is_some_and(|offset| {
                shadow.record_block(packing, packing.in_lane(stamp, first), start + offset, shift as u32)
            });
            if !is_done {
                each_lane(block, |lane| {
                    shadow.record(observer, packing.in_lane(stamp, lane), start + offsets[lane], shift as u32);
                });
            }
        }
    }
}
