//! What is found only in C++ kernels: habits that usually work, and what Rust would have checked.

use isokern_findings::{Code, Finding, Severity};

use crate::group::Group;
use crate::lanes::{Active, Lanes};
use crate::launch::Launch;
use crate::program::{Action, Step};
use crate::race::{Kind, Packing, Race};

impl Group {
    /// The code of a race that the running step has met, if it is one, before that step has written.
    pub fn classify(
        &self,
        launch: &Launch<'_>,
        packing: Packing,
        race: &Race,
        allocation: u64,
    ) -> Option<Code> {
        Some(if !launch.program.habits.cxx {
            Code::DataRace
        } else if self.follows_every_update(launch, packing, race, allocation) {
            return None;
        } else if self
            .watch
            .clocks
            .is_loosely_after(packing.lane(race.later), packing.moment(race.earlier))
        {
            Code::MissingAcquire
        } else if self.writes_one_value(launch, packing, race, allocation) {
            Code::SameValueRace
        } else {
            Code::DataRace
        })
    }

    /// Whether a plain access comes after the last of some atomic updates, which have one order. So
    /// the block that draws the last ticket from a counter may reset it.
    fn follows_every_update(
        &self,
        launch: &Launch<'_>,
        packing: Packing,
        race: &Race,
        allocation: u64,
    ) -> bool {
        let (program, kind, lane) = (launch.program, race.earlier.kind(), packing.lane(race.later));
        let step = |stamp| &program.steps[program.step_of(packing, stamp)];
        let (later, bytes) = (step(race.later), step(race.earlier).bytes());
        let is_update = kind.writes() && kind.scope() >= packing.distance(race.earlier, race.later);
        let Some(checker) =
            launch.checker.as_ref().filter(|_| is_update && !race.later.kind().is_atomic())
        else {
            return false;
        };
        let address =
            launch.memory.address(allocation, self.registers.values[later.args[1]].get(lane));
        let is_shared = launch.memory.extent(allocation).is_shared;
        let histories = if is_shared { &self.watch.histories } else { &checker.histories };
        let last = histories.last_made(address << 1 | u64::from(bytes == 8));
        last.is_some_and(|last| self.watch.clocks.is_after(lane, last))
    }

    fn writes_one_value(
        &self,
        launch: &Launch<'_>,
        packing: Packing,
        &Race { earlier, later, .. }: &Race,
        allocation: u64,
    ) -> bool {
        if [earlier, later].iter().any(|stamp| stamp.kind() != Kind::WRITE) {
            return false;
        }
        let program = launch.program;
        let step = &program.steps[program.step_of(packing, later)];
        // The stores of a racing increment agree too, but each came after a read.
        if launch
            .checker
            .as_ref()
            .is_some_and(|it| it.has_found(Code::DataRace, step.access as usize))
        {
            return false;
        }
        let offset = |lane| self.registers.values[step.args[1]].get(lane);
        let (ours, theirs) = (packing.lane(later), packing.lane(earlier));
        let is_same_turn = packing.access(earlier) == step.access
            && packing.moment(earlier).item.group == self.watch.clocks.group()
            && theirs < ours
            && self.watch.storing.contains(theirs)
            && offset(theirs) == offset(ours);
        let value = self.stored(launch, step, ours);
        if is_same_turn {
            return value == self.stored(launch, step, theirs);
        }
        let held = &launch.memory.view(&self.locals, allocation).bytes[offset(ours) as usize..];
        let mut bytes = held.iter().zip(value.to_le_bytes()).take(step.bytes() as usize);
        bytes.all(|(held, byte)| held.get() == byte)
    }

    fn stored(&self, launch: &Launch<'_>, step: &Step, lane: usize) -> u64 {
        let operand = |index: usize| self.registers.values[step.args[index]].get(lane);
        match step.action {
            Action::Store(isokern_ir::Type::Ptr) => launch.memory.address(operand(2), operand(3)),
            _ => operand(2) & u64::MAX >> (64 - 8 * step.bytes()),
        }
    }

    pub fn note_partial_barrier(&self, launch: &mut Launch<'_>, at: usize) {
        let gone = self.watch.clocks.started() - self.live;
        if !launch.program.habits.cxx || gone.is_empty() || launch.outcome.fault.is_some() {
            return;
        }
        launch.find(Code::PartialBarrier, [at; 2], 1, |launch| {
            let sites = vec![launch.site(at, self.item(self.live.first()), "waits here")];
            let what = "only part of a group reaches a barrier, since the rest has returned";
            let mut finding = launch.finding(Code::PartialBarrier, what, sites);
            let (count, all) = (gone.count(), self.watch.clocks.started().count());
            finding.severity = Severity::Warning;
            finding.notes.push(format!(
                "{count} of its {all} items have returned; other compilers and GPUs may hang on that"
            ));
            finding.help = Some("let every item reach the barrier, and guard the work".into());
            finding
        });
    }

    /// Runs an [`Action::Divisor`].
    pub fn note_zero_divisor(&self, launch: &mut Launch<'_>, at: usize, active: &Active) {
        let divisor = launch.program.steps[at].args[0];
        let (values, undefined) =
            (&self.registers.values[divisor], &self.registers.undefined[divisor]);
        if launch.checker.is_none() || values.uniform().is_some_and(|value| value != 0) {
            return;
        }
        let zeros: Lanes = active.filter(|lane| values.get(lane) | undefined.get(lane) == 0);
        if !zeros.is_empty() {
            launch.find(Code::DivisionByZero, [at; 2], zeros.count(), |launch| {
                let sites = vec![launch.site(at, self.item(zeros.first()), "divides")];
                let what = "an integer is divided by zero";
                let mut finding = launch.finding(Code::DivisionByZero, what, sites);
                finding.notes.push("the quotient is 0 here, but undefined in C++".into());
                finding
            });
        }
    }
}

/// Turns the report of a race into that of a milder kind.
pub(crate) fn soften(mut race: Finding, code: Code) -> Finding {
    let (note, help) = match code {
        Code::MissingAcquire => (
            "the earlier access was released, and the later item saw that, but made no acquire",
            "put a `__threadfence()` after the atomic that reads the flag, or load it with \
             `memory_order_acquire`",
        ),
        Code::SameValueRace => {
            ("both write the same value", "let one item write it, or use `atomicExch`")
        }
        _ => return race,
    };
    (race.code, race.severity) = (code, Severity::Warning);
    (race.notes, race.help) = (vec![note.into()], Some(help.into()));
    race
}
