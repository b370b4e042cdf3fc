//! What a checked launch keeps beyond a plain one, and what it gives.

use std::cell::Cell;

use isokern_findings::{Code, Finding};
use isokern_ir::Geometry;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::dice::Dice;
use crate::fields::Cells;
use crate::launch::Launch;
use crate::memory::Memory;
use crate::order::{Histories, Message, forget_joins};
use crate::race::{Packing, Race, Shadow};
use crate::{Argument, Error, ErrorKind, Footprint, Outcome, Program, Surroundings};

/// [`Surroundings::progress`] is called after about this much of the budget's work, or items.
const WORK_BETWEEN_REPORTS: u64 = 1 << 26;

/// How to check a launch.
#[derive(Clone, Copy)]
pub struct Checking<'a> {
    pub seed: u64,
    /// Launches with one seed and different numbers get different schedules.
    pub number: u64,
    /// How much work may pass with no item ending. The unit is about a nanosecond, but is counted.
    pub budget: u64,
    pub surroundings: &'a dyn Surroundings,
}

impl Checking<'_> {
    pub const DEFAULT_BUDGET: u64 = 30_000_000_000;

    pub fn with_seed(seed: u64) -> Self {
        Self { seed, number: 0, budget: Self::DEFAULT_BUDGET, surroundings: &() }
    }
}

/// What came of a checked launch.
pub struct Checked {
    pub outcome: Outcome,
    /// In the order that they were met.
    pub findings: Vec<Finding>,
    /// One for each check that items failed.
    pub faults: Vec<Finding>,
    /// Why it could not go on, if so.
    pub end: Option<Error>,
    /// For the arguments that [want one](Surroundings::wants_footprint).
    pub footprints: Vec<(usize, Footprint)>,
}

pub(crate) struct Checker<'a> {
    pub surroundings: &'a dyn Surroundings,
    pub dice: Dice,
    pub packing: Packing,
    /// By allocation.
    pub watched: Vec<Watched>,
    pub regions: Vec<Region>,
    /// Of each shared array.
    pub shared_sizes: Vec<u64>,
    pub cells: Cells,
    /// Those of the running step.
    pub races: Vec<Race>,
    /// If present, it takes the address of each byte that races, in place of findings.
    pub racy: Option<FxHashSet<u64>>,
    /// Of global memory.
    pub histories: Histories,
    pub stores_made: u64,
    /// See [`Clocks::fence`](crate::order::Clocks::fence).
    pub total_order: Message,
    /// The groups that have started and not finished.
    pub running: Vec<u64>,
    /// The steps that have stored unwritten bits, each with the allocation.
    pub admitted: FxHashSet<(usize, u64)>,
    /// Since the last report of progress.
    pub items: u64,
    pub accesses: u64,
    pub work: u64,
    /// Each with the code that it was looked for under.
    pub findings: Vec<(Code, Finding)>,
    places: FxHashMap<(Code, [usize; 2]), usize>,
}

#[derive(Clone, Copy)]
pub(crate) enum Watched {
    /// Nothing can race there.
    No,
    /// By its place in the regions, and its offset in that.
    Global(usize, u64),
    /// By its place among the shared arrays.
    Shared(usize),
}

/// Buffers that overlap, with one shadow.
pub(crate) struct Region {
    pub shadow: Shadow,
    start: u64,
    footprint_for: Option<usize>,
}

impl Program {
    /// Like [`run_among`](Self::run_among), with every detector on. An `Err` is a refusal.
    pub fn check<'a>(
        &self,
        geometry: &Geometry,
        args: &[Argument<'a>],
        others: &[&'a [Cell<u8>]],
        checking: Checking<'a>,
    ) -> Result<Checked, Error> {
        let mut launch = Launch::new(self, geometry, args, others)?;
        launch.checker = Some(Checker::new(&launch, checking)?);
        launch.budget = checking.budget;
        launch.memory.find_unwritten(checking.surroundings);
        let end = launch.run().err();
        forget_joins();
        let mut checker = launch.checker.take().expect("it was just given one");
        checker.report_progress();
        let footprint = |region: &Region| {
            let argument = region.footprint_for?;
            let found =
                Footprint::of_launch(&launch, checker.packing, &region.shadow, region.start);
            (!found.is_empty()).then_some((argument, found))
        };
        let footprints = checker.regions.iter().filter_map(footprint).collect();
        let (mut findings, mut faults) = (Vec::new(), Vec::new());
        for (code, finding) in checker.findings {
            if code == Code::Fault { &mut faults } else { &mut findings }.push(finding);
        }
        Ok(Checked { outcome: launch.outcome, findings, faults, end, footprints })
    }
}

impl<'a> Checker<'a> {
    pub fn new(launch: &Launch<'_>, checking: Checking<'a>) -> Result<Self, Error> {
        let Checking { seed, number, surroundings, .. } = checking;
        let program = launch.program;
        let packing = Packing::new(program.accesses.len(), launch.width, launch.groups)
            .ok_or_else(|| {
                let detail =
                    format!("{} groups are too many to check; use a smaller grid", launch.groups);
                Error::refusal(ErrorKind::TooLarge, &program.name, detail)
            })?;
        let mut checker = Self {
            surroundings,
            dice: Dice::new(seed, number),
            packing,
            watched: Vec::new(),
            regions: Vec::new(),
            shared_sizes: Vec::new(),
            cells: Cells::default(),
            races: Vec::new(),
            racy: None,
            histories: Histories::default(),
            stores_made: 0,
            total_order: Message::default(),
            running: Vec::new(),
            admitted: FxHashSet::default(),
            items: 0,
            accesses: 0,
            work: 0,
            findings: Vec::new(),
            places: FxHashMap::default(),
        };
        checker.choose_what_to_watch(&launch.memory);
        Ok(checker)
    }

    fn choose_what_to_watch(&mut self, memory: &Memory<'_>) {
        let mut buffers = Vec::new();
        for (allocation, extent) in memory.extents().enumerate() {
            self.watched.push(Watched::No);
            if extent.is_shared && extent.size > 0 {
                self.watched[allocation] = Watched::Shared(self.shared_sizes.len());
                self.shared_sizes.push(extent.size);
            }
            buffers.extend(extent.argument.map(|argument| (allocation, argument, extent)));
        }
        buffers.sort_by_key(|(.., extent)| extent.address);
        let mut rest = &buffers[..];
        while let Some((.., first)) = rest.first() {
            let (mut count, mut end) = (1, first.address + first.size);
            while let Some((.., next)) = rest.get(count).filter(|(.., next)| next.address < end) {
                (count, end) = (count + 1, end.max(next.address + next.size));
            }
            let overlapping = rest.split_off(..count).expect("they were counted");
            let mut arguments = overlapping.iter().map(|&(_, argument, _)| argument);
            let footprint_for = arguments.find(|&it| self.surroundings.wants_footprint(it));
            if footprint_for.is_some() || overlapping.iter().any(|(.., extent)| extent.writable) {
                // An aligned access must be aligned in the shadow too.
                let start = first.address & !7;
                for &(allocation, _, extent) in overlapping {
                    self.watched[allocation] =
                        Watched::Global(self.regions.len(), extent.address - start);
                }
                self.regions.push(Region {
                    shadow: Shadow::new(end - start),
                    start,
                    footprint_for,
                });
            }
        }
    }

    /// Whether there is a finding with this code that [`Launch::find`] counts under this number.
    pub fn has_found(&self, code: Code, number: usize) -> bool {
        self.places.keys().any(|(known, steps)| *known == code && steps.contains(&number))
    }

    pub fn report_progress_if_due(&mut self) {
        if self.items + self.work >= WORK_BETWEEN_REPORTS {
            self.report_progress();
        }
    }

    fn report_progress(&mut self) {
        self.surroundings.progress(self.items, self.accesses);
        (self.items, self.accesses, self.work) = (0, 0, 0);
    }
}

impl Launch<'_> {
    /// Counts a finding of a checked launch. It is described only the first time for these steps.
    /// A race gives their places in [`Program::accesses`] instead.
    pub fn find(
        &mut self,
        code: Code,
        steps: [usize; 2],
        count: u64,
        describe: impl FnOnce(&Self) -> Finding,
    ) {
        let Some(checker) = &mut self.checker else { return };
        let key = (code, [steps[0].min(steps[1]), steps[0].max(steps[1])]);
        let place = *checker.places.entry(key).or_insert(checker.findings.len());
        if let Some((_, finding)) = checker.findings.get_mut(place) {
            finding.count += count;
            return;
        }
        let mut finding = describe(self);
        finding.count = count;
        self.checker.iter_mut().for_each(|checker| checker.findings.push((code, finding.clone())));
    }
}
