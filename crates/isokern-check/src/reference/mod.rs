//! Judges what a device made of a launch, by running it again from the same inputs.
//!
//! A plain run comes first, and settles nearly every launch. If that differs, the device may still
//! be right, so more runs work out which bits are *in doubt*: not fixed by the IR's meaning. They use
//! the marks that every value has for unwritten bits, and add to them wherever a result depends on
//! the device or the schedule. Only a difference outside those bits counts. Doubting too much can
//! only hide a difference, while doubting too little would invent one.

mod compare;
mod contests;
mod control;
mod doubts;
mod floats;
mod inputs;

use std::cell::Cell;

use isokern_findings::Code;
use isokern_ir::{Kernel, Module, Order};

pub use self::compare::{Difference, Subject};
pub use self::doubts::Excuse;
pub(crate) use self::doubts::{Doubts, GroupDoubts};
pub use self::inputs::{Block, Input, Inputs, Results, Window};
use crate::checker::Checker;
use crate::habits::Habits;
use crate::launch::Launch;
use crate::program::Action;
use crate::{Checking, Error, Program, Surroundings};

/// What a device does not promise.
#[derive(Clone, Copy, Debug, Default)]
pub struct Leeway {
    /// For `f32` and `f64`: subnormal numbers may count as zero.
    pub flushes: [bool; 2],
    /// Kernels may see buffers at other addresses than the host knows.
    pub hides_addresses: bool,
}

#[derive(Debug)]
pub enum Judgement {
    Same,
    /// All that differs may. If `wholly`, so might everything else that the launch did.
    Excused {
        excuses: Vec<Excuse>,
        wholly: bool,
    },
    Different(Difference),
}

/// A kernel that is ready to judge a device's launches.
pub struct Reference {
    program: Program,
    leeway: Leeway,
    fast_math: bool,
    is_indirect: bool,
    /// It has acquires and releases, so what looks like a race may be ordered, in some order.
    synchronises: bool,
}

impl Reference {
    /// The module must be verified.
    pub fn new(module: &Module, kernel: usize, leeway: Leeway) -> Result<Self, Error> {
        let mut program = Program::lay_out(module, kernel, true)?;
        let synchronises = program.habits.synchronises();
        // A lock orders accesses, but not in the same way each time, so only barriers may count.
        for step in &mut program.steps {
            match &mut step.action {
                Action::Atomic(atomic, _) => atomic.order = Order::Relaxed,
                Action::Fence(order, _) => *order = Order::Relaxed,
                _ => {}
            }
        }
        // Without its fences, a kernel could go wrong on a value that is out of date.
        program.habits = Habits { atomic_loads: false, ..Habits::of(&program.steps, false) };
        let Kernel { fast_math, indirect, .. } = module.kernels[kernel];
        Ok(Self { program, leeway, fast_math, is_indirect: indirect, synchronises })
    }

    /// See [`Kernel::indirect`].
    pub fn is_indirect(&self) -> bool {
        self.is_indirect
    }

    /// An error says why the launch has no meaning to compare with. `budget` is as in [`Checking`].
    pub fn judge(&self, inputs: &Inputs, found: &Results, budget: u64) -> Result<Judgement, Error> {
        let (plain, reads_unwritten) = self.run(inputs, budget, |launch| {
            launch.run().map(|()| launch.outcome.unspecified.is_some())
        })?;
        if plain == *found {
            return Ok(Judgement::Same);
        }
        drop(plain);

        let mut doubts = Doubts::new(self, inputs);
        if reads_unwritten {
            doubts.excuses.insert(Excuse::Unwritten);
        }
        doubts.add_races(self.check(inputs, budget)?.0);
        // A run may learn that a value which it has already read was in doubt.
        loop {
            let marks = Marks::new(inputs);
            let (expected, learnt) = self.run_with(inputs, budget, &marks, |launch| {
                doubts.begin(&launch.memory);
                launch.doubts = Some(Box::new(doubts));
                launch.run().map(|()| *launch.doubts.take().expect("it was just given them"))
            })?;
            doubts = learnt;
            if !doubts.has_grown {
                let marks = marks.into_bytes();
                let (reference, doubts) = (self, &doubts);
                let all = compare::Comparison { reference, inputs, expected, found, marks, doubts };
                return Ok(all.judge());
            }
        }
    }

    /// An error unless the launch ends, and stays within its memory.
    pub fn admit(&self, inputs: &Inputs, budget: u64) -> Result<(), Error> {
        self.check(inputs, budget)?.1.map_or(Ok(()), Err)
    }

    /// Gives the addresses of the bytes that race, and the first stray access.
    fn check(&self, inputs: &Inputs, budget: u64) -> Result<(Vec<u64>, Option<Error>), Error> {
        let found = self.run(inputs, budget, |launch| {
            let mut checker = Checker::new(launch, Checking::with_seed(0))?;
            checker.racy = Some(Default::default());
            launch.checker = Some(checker);
            let end = launch.run();
            let checker = launch.checker.take().expect("it was just given one");
            let is_stray =
                |code| matches!(code, Code::OutOfBounds | Code::Misaligned | Code::ReadOnly);
            let stray = checker.findings.into_iter().find(|&(code, _)| is_stray(code));
            let racy = checker.racy.into_iter().flatten().collect();
            end.map(|()| (racy, stray.map(|(_, finding)| finding.into())))
        });
        crate::order::forget_joins();
        Ok(found?.1)
    }

    fn run<T>(
        &self,
        inputs: &Inputs,
        budget: u64,
        work: impl FnOnce(&mut Launch<'_>) -> Result<T, Error>,
    ) -> Result<(Results, T), Error> {
        self.run_with(inputs, budget, &(), work)
    }

    /// Lets `work` run the launch on a copy of the inputs, at the addresses that the device saw.
    fn run_with<T>(
        &self,
        inputs: &Inputs,
        budget: u64,
        surroundings: &dyn Surroundings,
        work: impl FnOnce(&mut Launch<'_>) -> Result<T, Error>,
    ) -> Result<(Results, T), Error> {
        let mut blocks: Vec<_> = inputs.blocks.iter().map(|block| block.bytes.clone()).collect();
        let cells =
            blocks.iter_mut().map(|bytes| Cell::from_mut(&mut bytes[..]).as_slice_of_cells());
        let (args, others) = inputs.arguments_in(&Vec::from_iter(cells));
        let mut launch = Launch::new(&self.program, &inputs.geometry, &args, &others)?;
        launch.budget = budget;
        launch.memory.move_buffers(|index| inputs.window(index).map_or(0, |it| inputs.address(it)));
        launch.memory.find_unwritten(surroundings);
        let result = work(&mut launch)?;
        let crate::Outcome { fault, printed, unprinted, .. } = launch.outcome;
        Ok((Results { blocks, fault, printed, unprinted }, result))
    }

    /// Whether a fault may stop other items than its own, at no fixed point.
    fn may_wait(&self) -> bool {
        self.program.steps.iter().any(|step| match step.action {
            Action::Repeat(_, waits) => waits != crate::program::Waits::Never,
            Action::Faulted => true,
            _ => false,
        })
    }
}

/// A one for each bit of each block that is in doubt.
struct Marks<'a> {
    inputs: &'a Inputs,
    blocks: Vec<Vec<Cell<u8>>>,
}

impl<'a> Marks<'a> {
    fn new(inputs: &'a Inputs) -> Self {
        let clear = |block: &Block| vec![Cell::new(0); block.bytes.len()];
        Self { inputs, blocks: inputs.blocks.iter().map(clear).collect() }
    }

    fn into_bytes(self) -> Vec<Vec<u8>> {
        let bytes = |cells: Vec<Cell<u8>>| cells.into_iter().map(Cell::into_inner).collect();
        self.blocks.into_iter().map(bytes).collect()
    }
}

impl Surroundings for Marks<'_> {
    fn unwritten(&self, argument: usize) -> Option<&[Cell<u8>]> {
        let window = self.inputs.window(argument)?;
        Some(&self.blocks[window.block][window.range.clone()])
    }
}
