//! What a run keeps to know which bits are in doubt, and how it sees each step.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use isokern_ir::{Atomic, AtomicOp, Item, Op, Scope, Type, eval};
use rustc_hash::{FxHashMap, FxHashSet};

use super::contests::{Contests, Verdicts, Write};
use super::control::Detour;
use super::floats::{Marked, Operation};
use super::{Inputs, Leeway, Reference};
use crate::group::Group;
use crate::lanes::{Active, Lanes};
use crate::launch::Launch;
use crate::memory::Memory;
use crate::program::{Action, EITHER, Reg};

/// Why a result may differ from the interpreter's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Excuse {
    Nan,
    Order,
    Subnormals,
    FastMath,
    Unwritten,
    Race,
    Address,
    Stopped,
    LostText,
}

impl Excuse {
    pub fn text(self) -> &'static str {
        match self {
            Self::Nan => "a NaN's sign and payload",
            Self::Order => "the order of atomics",
            Self::Subnormals => "subnormal numbers",
            Self::FastMath => "`fast_math`",
            Self::Unwritten => "unwritten memory",
            Self::Race => "a data race",
            Self::Address => "an address",
            Self::Stopped => "a fault among items that wait",
            Self::LostText => "more text than a launch keeps",
        }
    }
}

#[derive(Default)]
pub(crate) struct Doubts {
    pub(super) leeway: Leeway,
    pub(super) fast_math: bool,
    synchronises: bool,
    /// All that have arisen, whether or not they reached a result.
    pub(super) excuses: BTreeSet<Excuse>,
    /// The addresses of bytes.
    pub(super) racy: FxHashSet<u64>,
    pub(super) allocations: Vec<Allocation>,
    /// For each argument and other allocation: see [`Window::is_open`](super::Window::is_open).
    is_open: Vec<bool>,
    verdicts: Verdicts,
    between_groups: Contests,
    pub(super) detours: FxHashMap<usize, Rc<Detour>>,
    /// This run has learnt something that its earlier steps should have known.
    pub(super) has_grown: bool,
    pub(super) is_all_lost: bool,
    /// Whether any item faults is.
    pub(super) faults_are_in_doubt: bool,
    /// Items stopped because a fault kept them from meeting.
    pub has_abandoned: bool,
    /// The items whose text, or whose fault's text, is in doubt.
    pub(super) printers: FxHashSet<Item>,
    pub(super) faulters: FxHashSet<Item>,
    /// For each byte of each block that has been written: the last step that did, plus one.
    pub(super) writers: Vec<Vec<u32>>,
    /// Where each argument and other allocation starts: its block, and its place there.
    starts: Vec<(usize, usize)>,
}

pub(super) struct Allocation {
    pub addresses: Range<u64>,
    /// An item may have written anywhere in it.
    pub is_lost: bool,
}

#[derive(Default)]
pub(crate) struct GroupDoubts {
    between_items: Contests,
    /// Each with the items that are on it.
    pub(super) detours: Vec<(Rc<Detour>, Lanes)>,
}

impl GroupDoubts {
    pub fn start(&mut self) {
        self.detours.clear();
        self.pass_barrier();
    }

    pub fn pass_barrier(&mut self) {
        self.between_items.clear();
    }
}

impl Doubts {
    pub(super) fn new(reference: &Reference, inputs: &Inputs) -> Self {
        let &Reference { leeway, fast_math, synchronises, .. } = reference;
        let windows =
            || (0..inputs.arguments.len() + inputs.others.len()).map(|at| inputs.window(at));
        Self {
            leeway,
            fast_math,
            synchronises,
            is_open: windows().map(|it| it.is_some_and(|it| it.is_open)).collect(),
            starts: windows()
                .map(|it| it.map_or((0, 0), |it| (it.block, it.range.start)))
                .collect(),
            writers: inputs.blocks.iter().map(|block| vec![0; block.bytes.len()]).collect(),
            ..Self::default()
        }
    }

    pub(super) fn add_races(&mut self, addresses: Vec<u64>) {
        if !addresses.is_empty() {
            self.excuses.insert(if self.synchronises { Excuse::Order } else { Excuse::Race });
        }
        self.racy.extend(addresses);
    }

    pub(super) fn begin(&mut self, memory: &Memory<'_>) {
        let unseen = memory.extents().skip(self.allocations.len());
        let addresses = unseen.map(|extent| extent.address..extent.address + extent.size);
        self.allocations
            .extend(addresses.map(|addresses| Allocation { addresses, is_lost: false }));
        self.between_groups.clear();
        self.has_grown = false;
    }

    /// Along with it go the arguments that overlap it.
    pub(super) fn lose(&mut self, allocation: u64) {
        let Allocation { addresses, is_lost } = &self.allocations[allocation as usize];
        if !is_lost {
            let Range { mut start, mut end } = *addresses;
            // A lost one counts as done, so those that overlap these must go too.
            while let Some(other) = self.allocations.iter_mut().find(|other| {
                !other.is_lost && other.addresses.start < end && start < other.addresses.end
            }) {
                other.is_lost = true;
                (start, end) = (start.min(other.addresses.start), end.max(other.addresses.end));
            }
            self.has_grown = true;
        }
    }
}

/// Where one item's access was.
struct Spot {
    allocation: u64,
    offset: u64,
    address: u64,
}

impl Group {
    #[cold]
    pub fn doubt_before(&mut self, launch: &mut Launch<'_>, at: usize, active: &Active) {
        let Some(mut doubts) = launch.doubts.take() else { return };
        self.leave_detours(launch, &mut doubts, at, active.lanes);
        let (action, args) = (launch.program.steps[at].action, &launch.program.steps[at].args);
        match action {
            Action::JumpUnless(_) => {
                let lanes = self.in_doubt(active, &args[..1]);
                if !lanes.is_empty() {
                    self.enter_detour(launch, &mut doubts, at, lanes);
                }
            }
            Action::Check(_) => {
                doubts.faults_are_in_doubt |= !self.in_doubt(active, &args[..1]).is_empty();
                let unsure = self.in_doubt(active, &args[1..]);
                let fails = |&lane: &usize| self.registers.values[args[0]].get(lane) == 0;
                doubts.faulters.extend(unsure.iter().filter(fails).map(|lane| self.item(lane)));
            }
            Action::Print(_) => {
                doubts.printers.extend(self.in_doubt(active, args).iter().map(|it| self.item(it)));
            }
            Action::SubGroupBarrier | Action::Ballot | Action::Shuffle => {
                let source = if matches!(action, Action::Shuffle) { args[2] } else { args[0] };
                doubts.is_all_lost |= !self.in_doubt(active, &[args[0], source]).is_empty();
            }
            _ => {}
        }
        launch.doubts = Some(doubts);
    }

    #[cold]
    pub fn doubt_after(&mut self, launch: &mut Launch<'_>, at: usize, active: &Active) {
        let Some(mut doubts) = launch.doubts.take() else { return };
        let step = &launch.program.steps[at];
        match (step.action, launch.program.sites[step.site as usize].float) {
            (Action::Compute(formula, _, to), Some((op, from))) => {
                let (compute, out) =
                    (&|[a, b, c]: [u64; 3]| (formula.one)(a, b, c), step.results[0]);
                active.for_each(|lane| {
                    let operands = [0, 1, 2].map(|index| self.marked(step.args[index], lane));
                    let result = self.marked(out, lane).0;
                    let operation = Operation { op, from, to, operands, result, compute };
                    self.mark(out, lane, doubts.in_result(&operation));
                });
            }
            (Action::AddressOf, _) => active.for_each(|lane| {
                if doubts.hides_address(launch, self.marked(step.args[0], lane).0) {
                    self.mark(step.results[0], lane, u64::MAX);
                }
            }),
            (Action::Load(_) | Action::Store(_) | Action::Atomic(..), _) => {
                active.for_each(|lane| self.doubt_access(launch, &mut doubts, at, lane));
            }
            _ => {}
        }
        launch.doubts = Some(doubts);
    }

    fn doubt_access(&mut self, launch: &Launch<'_>, doubts: &mut Doubts, at: usize, lane: usize) {
        let (memory, step) = (&launch.memory, &launch.program.steps[at]);
        let [(named, unsure_which), (offset, unsure_where)] =
            [0, 1].map(|index| self.marked(step.args[index], lane));
        let address = memory.address(named, offset);
        let allocation = if named == EITHER { memory.holder(address) } else { named };
        let spot = Spot { allocation, offset: address - memory.address(allocation, 0), address };
        let argument = memory.extent(allocation).argument;

        // The marks to add to what it read, and to what it left.
        let (mut read, mut left) = (0, 0);
        match step.action {
            Action::Atomic(atomic, ty) => {
                (read, left) = self.doubt_atomic(launch, doubts, (at, lane), (atomic, ty), &spot);
            }
            Action::Store(Type::Ptr) => {
                let (target, unsure) = self.marked(step.args[2], lane);
                if unsure != 0 || argument.is_some() && doubts.hides_address(launch, target) {
                    left = u64::MAX;
                }
            }
            _ => {}
        }
        let is_astray = unsure_which | unsure_where != 0;
        let is_racy = (address..address + step.bytes()).any(|byte| doubts.racy.contains(&byte));
        if is_astray || is_racy || doubts.allocations[allocation as usize].is_lost {
            read = u64::MAX >> (64 - 8 * step.bytes());
        }
        for &out in &step.results {
            // A pointer's allocation is as doubtful as its address.
            let all = step.results.iter().fold(read, |all, &reg| all | self.marked(reg, lane).1);
            self.mark(out, lane, all);
        }
        if !step.writes() {
            return;
        }
        if is_astray {
            let mut lanes = Lanes::default();
            lanes.insert_if(lane, true);
            let is_known = unsure_which == 0 && named != EITHER;
            self.lose(launch, doubts, is_known.then_some(allocation), lanes);
        }
        let (view, size) = (memory.view(&self.locals, allocation), step.bytes() as usize);
        if let Some(marks) = view.undefined {
            let marks = &marks[lane * view.stride + spot.offset as usize..][..size];
            marks.iter().zip(left.to_le_bytes()).for_each(|(it, bits)| it.set(it.get() | bits));
        }
        if let Some((block, start)) = argument.map(|argument| doubts.starts[argument]) {
            doubts.writers[block][start + spot.offset as usize..][..size].fill(at as u32 + 1);
        }
    }

    /// Gives the marks to add to what it read, and to what it left.
    fn doubt_atomic(
        &mut self,
        launch: &Launch<'_>,
        doubts: &mut Doubts,
        (at, lane): (usize, usize),
        (atomic, ty): (Atomic, Type),
        spot: &Spot,
    ) -> (u64, u64) {
        let (step, op) = (&launch.program.steps[at], atomic.op);
        let operand = step.args.get(2).map_or((0, 0), |&reg| self.marked(reg, lane));
        let old = step.results.first().map_or((0, 0), |&reg| self.marked(reg, lane));
        let write = Write::of(op, ty, (operand.1 == 0).then_some(operand.0));
        let argument = launch.memory.extent(spot.allocation).argument;
        if atomic.scope == Scope::System && argument.is_some_and(|it| doubts.is_open[it]) {
            doubts.excuses.insert(Excuse::Order);
            doubts.lose(spot.allocation);
        }
        let (mut is_unordered, mut is_spoilt) = (false, false);
        for word in (spot.address..spot.address + ty.bytes()).step_by(4) {
            let (key, verdicts) = ((at as u32, word), &mut doubts.verdicts);
            doubts.has_grown |= self.doubts.between_items.enter(key, lane as u64, write, verdicts);
            if argument.is_some() {
                let group = self.item(0).group;
                doubts.has_grown |= doubts.between_groups.enter(key, group, write, verdicts);
            }
            is_unordered |= verdicts.unordered.contains(&key);
            is_spoilt |= verdicts.spoilt.contains(&key);
        }
        if is_unordered {
            doubts.excuses.insert(Excuse::Order);
        }
        let whole = |is_in_doubt| if is_in_doubt { ty.mask() } else { 0 };
        let mut left =
            whole(is_spoilt || op == AtomicOp::CompareExchange && old.1 | operand.1 != 0);
        if let Some(combiner) = op.combiner().filter(|combiner| combiner.is_float()) {
            let compute = &|[a, b, _]: [u64; 3]| eval::binary(combiner, ty, a, b);
            let (operands, result) = ([old, operand, operand], compute([old.0, operand.0, 0]));
            let op = Op::Binary(combiner);
            left |=
                doubts.in_result(&Operation { op, from: ty, to: ty, operands, result, compute });
        }
        (whole(is_unordered), left)
    }

    fn marked(&self, reg: Reg, lane: usize) -> Marked {
        (self.registers.values[reg].get(lane), self.registers.undefined[reg].get(lane))
    }

    fn mark(&mut self, reg: Reg, lane: usize, bits: u64) {
        let (width, column) = (self.registers.width, &mut self.registers.undefined[reg]);
        if column.get(lane) != bits {
            column.spread(width);
            column.overwrite(&Active::FIRST_LANE, width)[lane] = bits;
        }
    }

    fn in_doubt(&self, active: &Active, regs: &[Reg]) -> Lanes {
        if self.registers.are_defined(regs) {
            return Lanes::default();
        }
        active.filter(|lane| regs.iter().any(|&reg| self.marked(reg, lane).1 != 0))
    }
}

impl Doubts {
    /// Whether an address in the allocation is in doubt, which is then an excuse.
    fn hides_address(&mut self, launch: &Launch<'_>, allocation: u64) -> bool {
        let extent = launch.memory.extent(allocation);
        let hides =
            extent.address != 0 && (extent.argument.is_none() || self.leeway.hides_addresses);
        if hides {
            self.excuses.insert(Excuse::Address);
        }
        hides
    }
}
