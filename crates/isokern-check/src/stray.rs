//! Accesses that may not be made: outside their allocation, misaligned, or writes to a constant.

use isokern_findings::{Code, Finding, Place};

use crate::group::Group;
use crate::lanes::Active;
use crate::launch::Launch;
use crate::memory::View;
use crate::program::Step;
use crate::{Error, describe, vectors};

/// In the budget, a stray access costs this much more: a loop that has run off its
/// array may never find its end.
const COST: usize = 1 << 10;

/// An address below this is taken for a field or an element behind a null pointer.
const NULL_PAGE: u64 = 4096;

fn problem(step: &Step, view: &View<'_>, offset: u64) -> Option<Code> {
    let bytes = step.bytes();
    if offset >= (view.size as u64 + 1).saturating_sub(bytes) {
        Some(Code::OutOfBounds)
    } else if view.address.wrapping_add(offset) & (bytes - 1) != 0 {
        Some(Code::Misaligned)
    } else {
        (step.writes() && !view.writable).then_some(Code::ReadOnly)
    }
}

impl Group {
    /// The first lane whose access may not be made.
    #[inline]
    pub fn first_stray(&self, step: &Step, active: &Active, view: &View<'_>) -> Option<usize> {
        let (offsets, odd) = (&self.registers.values[step.args[1]], step.bytes() - 1);
        if let Some(offset) = offsets.uniform() {
            return problem(step, view, offset).map(|_| active.span.start);
        }
        let (offsets, limit) = (offsets.lanes(), (view.size as u64).saturating_sub(odd));
        let is_simple = view.address & odd == 0 && (view.writable || !step.writes());
        if is_simple
            && active.is_thick()
            && vectors::all_within(&offsets[active.span.clone()], limit, odd)
        {
            return None;
        }
        active.find(|lane| problem(step, view, offsets[lane]).is_some())
    }

    /// Ends a plain launch. A checked one goes on without the stray accesses, whose loads give 0.
    #[cold]
    pub fn go_astray(
        &mut self,
        launch: &mut Launch<'_>,
        at: usize,
        active: &Active,
        allocation: u64,
        lane: usize,
    ) -> Result<(), Error> {
        if launch.checker.is_none() {
            return Err(self.explain_stray(launch, at, allocation, lane).into());
        }
        let (step, view) =
            (&launch.program.steps[at], launch.memory.view(&self.locals, allocation));
        let problem = |lane| problem(step, &view, self.registers.values[step.args[1]].get(lane));
        let code = problem(lane).expect("the lane is astray");
        let stray = Active::new(&active.filter(|other| problem(other) == Some(code)), false);
        launch.find(code, [at; 2], stray.count as u64, |launch| {
            self.explain_stray(launch, at, allocation, lane)
        });
        launch.spend(COST * 16.max(stray.count));
        for &out in &step.results {
            self.registers.values[out].fill(&stray, self.registers.width, 0);
            self.registers.define(&stray, out);
        }
        match active.lanes - stray.lanes {
            rest if rest.is_empty() => Ok(()),
            rest => self.access_in(launch, at, &Active::new(&rest, false), allocation),
        }
    }

    fn explain_stray(
        &self,
        launch: &Launch<'_>,
        at: usize,
        allocation: u64,
        lane: usize,
    ) -> Finding {
        let (step, view) =
            (&launch.program.steps[at], launch.memory.view(&self.locals, allocation));
        let offset = self.registers.values[step.args[1]].get(lane);
        let verb = if step.writes() { "writes" } else { "reads" };
        let deed = format!("{verb} {}", describe::bytes(step.bytes()));
        let sites = vec![launch.site(at, self.item(lane), &deed)];
        let address = if view.address == 0 { offset } else { view.address };
        let raw = launch.checker.as_ref().and_then(|it| it.surroundings.raw_allocation(address));
        if view.address == 0 {
            let Some((freed, raw)) = raw.and_then(|raw| Some((raw.freed.clone()?, raw))) else {
                let what = match offset {
                    0 => format!("an item {deed} through a null pointer"),
                    1..NULL_PAGE => {
                        format!("an item {deed} at offset {offset} from a null pointer")
                    }
                    _ => format!("an item {deed} at {offset:#x}, which is in no allocation"),
                };
                return launch.finding(Code::OutOfBounds, &what, sites);
            };
            let what = format!("an item {deed} of {} after it was freed", raw.name);
            let mut finding = launch.finding(Code::UseAfterFree, &what, sites);
            finding.sites.extend([freed, raw.allocated]);
            finding.place = Some(Place::new(raw.name, (offset - raw.start) as i64));
            finding.help = Some("launch the work that uses an allocation before freeing it".into());
            return finding;
        }
        let code = problem(step, &view, offset).expect("the lane is astray");
        let (why, help) = match code {
            Code::OutOfBounds if launch.program.habits.cxx => (
                format!("which has {}", describe::bytes(view.size as u64)),
                "a pointer may reach only the allocation that it came from; test the index",
            ),
            Code::ReadOnly if launch.program.habits.cxx => {
                ("which is read-only".into(), "only the host may write `__constant__` memory")
            }
            Code::OutOfBounds => (
                format!("which has {}", describe::bytes(view.size as u64)),
                "a pointer may reach only the allocation that it came from; test the index, or use a slice",
            ),
            Code::Misaligned => (
                format!("where the address is not a multiple of {}", step.bytes()),
                "align the offset, or use smaller accesses",
            ),
            _ => ("which is read-only".into(), "take the parameter as `*mut` or `&mut`"),
        };
        let place = launch.place(allocation, offset as i64);
        let what =
            format!("an item {deed} at offset {} of {}, {why}", place.offset, place.allocation);
        let mut finding = launch.finding(code, &what, sites);
        (finding.place, finding.help) = (Some(place), Some(help.into()));
        finding
    }
}
