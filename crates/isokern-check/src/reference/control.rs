//! What follows when a value in doubt decides a branch.
//!
//! On the device the item may take any way through the steps up to where those ways join. So all
//! that any of them could write is in doubt, whether or not the interpreter runs it.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::doubts::Doubts;
use crate::Program;
use crate::group::Group;
use crate::lanes::{Active, Lanes};
use crate::launch::Launch;
use crate::program::{Action, Input, Reg};

/// What the ways from one branch could do before they join.
#[derive(Default)]
pub(super) struct Detour {
    join: usize,
    registers: Vec<Reg>,
    /// `None` stands for any.
    allocations: Vec<Option<u64>>,
    checks: bool,
    prints: bool,
    /// Other items would notice who is missing, so nothing is left to compare.
    meets: bool,
}

impl Detour {
    fn from(program: &Program, branch: usize) -> Self {
        let constant = |&(reg, input)| match input {
            Input::Constant(bits) => Some((reg, bits)),
            _ => None,
        };
        let constants: FxHashMap<Reg, u64> = program.inputs.iter().filter_map(constant).collect();
        let steps = span(program, branch, &constants);
        let mut detour = Self { join: steps.end, ..Self::default() };
        for step in &program.steps[steps] {
            detour.registers.extend(&step.results);
            match step.action {
                Action::Check(_) => detour.checks = true,
                Action::Print(_) => detour.prints = true,
                Action::Forget(allocation) => detour.allocations.push(Some(allocation)),
                Action::Barrier | Action::SubGroupBarrier | Action::Ballot | Action::Shuffle => {
                    detour.meets = true;
                }
                _ if step.writes() => {
                    detour.allocations.push(constants.get(&step.args[0]).copied());
                }
                _ => {}
            }
        }
        detour.registers.sort_unstable();
        detour.registers.dedup();
        detour.allocations.sort_unstable();
        detour.allocations.dedup();
        detour
    }
}

/// The least run of steps around a branch that can be left only by its end.
fn span(program: &Program, branch: usize, constants: &FxHashMap<Reg, u64>) -> Range<usize> {
    let steps = &program.steps;
    let always_faults = |at: usize| {
        matches!(steps[at].action, Action::Check(_))
            && constants.get(&steps[at].args[0]) == Some(&0)
    };
    let (mut wanted, mut seen) = (branch..branch + 1, branch..branch);
    while seen != wanted {
        let at = if seen.end < wanted.end { seen.end } else { seen.start - 1 };
        seen = seen.start.min(at)..seen.end.max(at + 1);
        match steps[at].action {
            Action::Jump(target) | Action::JumpUnless(target) => {
                wanted.end = wanted.end.max(target)
            }
            Action::Repeat(head, _) => wanted.start = wanted.start.min(head),
            Action::Stop if at == 0 || !always_faults(at - 1) => wanted.end = steps.len(),
            _ => {}
        }
    }
    wanted
}

impl Group {
    /// These items' test at a branch is in doubt.
    pub(super) fn enter_detour(
        &mut self,
        launch: &Launch<'_>,
        doubts: &mut Doubts,
        at: usize,
        lanes: Lanes,
    ) {
        let make = || Rc::new(Detour::from(launch.program, at));
        let detour = doubts.detours.entry(at).or_insert_with(make).clone();
        doubts.is_all_lost |= detour.meets;
        doubts.faults_are_in_doubt |= detour.checks;
        if detour.prints {
            doubts.printers.extend(lanes.iter().map(|lane| self.item(lane)));
        }
        self.lose_all_of(launch, doubts, &detour, lanes);
        match self.doubts.detours.iter_mut().find(|(known, _)| Rc::ptr_eq(known, &detour)) {
            Some((_, on_it)) => *on_it = *on_it | lanes,
            None => self.doubts.detours.push((detour, lanes)),
        }
    }

    /// Marks what the items that now reach the end of a detour have, or might have, set on it.
    pub(super) fn leave_detours(
        &mut self,
        launch: &Launch<'_>,
        doubts: &mut Doubts,
        at: usize,
        here: Lanes,
    ) {
        let mut detours = std::mem::take(&mut self.doubts.detours);
        for (detour, on_it) in detours.iter_mut().filter(|(detour, _)| detour.join == at) {
            let leaving = *on_it - (*on_it - here);
            *on_it = *on_it - here;
            if !leaving.is_empty() {
                let (active, width) = (Active::new(&leaving, false), self.registers.width);
                for &reg in &detour.registers {
                    self.registers.undefined[reg].fill(&active, width, u64::MAX);
                }
                self.lose_all_of(launch, doubts, detour, leaving);
            }
        }
        detours.retain(|(_, on_it)| !on_it.is_empty());
        self.doubts.detours = detours;
    }

    fn lose_all_of(&self, launch: &Launch<'_>, doubts: &mut Doubts, detour: &Detour, lanes: Lanes) {
        for &allocation in &detour.allocations {
            self.lose(launch, doubts, allocation, lanes);
        }
    }

    /// These items may have written anywhere in an allocation, or for `None` in any.
    pub(super) fn lose(
        &self,
        launch: &Launch<'_>,
        doubts: &mut Doubts,
        allocation: Option<u64>,
        lanes: Lanes,
    ) {
        let all = 0..doubts.allocations.len() as u64;
        for allocation in allocation.map_or(all, |one| one..one + 1) {
            let view = launch.memory.view(&self.locals, allocation);
            match view.undefined {
                Some(marks) if view.stride > 0 => {
                    let own = |lane| &marks[lane * view.stride..][..view.size];
                    lanes.iter().flat_map(own).for_each(|bits| bits.set(u8::MAX));
                }
                _ if view.writable && view.size > 0 => doubts.lose(allocation),
                _ => {}
            }
        }
    }
}
