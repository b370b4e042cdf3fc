//! A kernel as the interpreter runs it: a flat list of steps over registers.

use isokern_ir::field::Role;
use isokern_ir::{
    Atomic, AtomicOp, Builtin, Location, LocationId, Message, MessageId, Module, Op, Order,
    Parameter, Scope, Space, Type, globals,
};
use smallvec::SmallVec;

use crate::arithmetic::{Formula, Spread};
use crate::habits::Habits;
use crate::race::{Packing, Stamp, Written, written_ahead};
use crate::{Error, copies, lower, renumber};

/// A kernel that is ready to run, with any group size.
pub struct Program {
    pub(crate) name: String,
    pub(crate) parameters: Vec<(Parameter, Type)>,
    pub(crate) steps: Vec<Step>,
    /// The registers that hold a value before the first step, and keep it.
    pub(crate) inputs: Vec<(Reg, Input)>,
    /// The registers from here on are all that a group's future depends on, apart from memory.
    pub(crate) first_temporary: usize,
    pub(crate) register_count: usize,
    /// What each pointer's first register indexes. Entry [`NOWHERE`] has no bytes.
    pub(crate) allocations: Vec<Allocation>,
    pub(crate) sites: Vec<Site>,
    pub(crate) locations: Vec<Location>,
    pub(crate) function_names: Vec<String>,
    pub(crate) messages: Vec<Message>,
    /// The steps that access memory or touch a cell, in order.
    pub(crate) accesses: Vec<usize>,
    pub(crate) habits: Habits,
    /// By step.
    pub(crate) written_ahead: Vec<Written>,
}

impl Program {
    /// Lays out `module.kernels[kernel]`. The module must be verified, and may be optimised.
    ///
    /// Its globals [become parameters](globals::to_parameters).
    pub fn new(module: &Module, kernel: usize) -> Result<Self, Error> {
        Self::lay_out(module, kernel, false)
    }

    /// With `marks_floats`, operations on floats are never folded, and have a [`Site::float`].
    pub(crate) fn lay_out(
        module: &Module,
        kernel: usize,
        marks_floats: bool,
    ) -> Result<Self, Error> {
        let module = &*globals::to_parameters(module);
        let (mut program, counters) = lower::lower(module, &module.kernels[kernel], marks_floats)?;
        copies::remove_copies(&mut program);
        renumber::renumber(&mut program, &counters);
        program.written_ahead = written_ahead(&program);
        program.habits = Habits::of(&program.steps, module.kernels[kernel].cxx);
        for (at, step) in program.steps.iter_mut().enumerate() {
            if let Action::Load(_) | Action::Store(_) | Action::Atomic(..) | Action::Touch(..) =
                step.action
            {
                step.access = program.accesses.len() as u32;
                program.accesses.push(at);
            }
        }
        Ok(program)
    }

    /// The step that made an access.
    pub(crate) fn step_of(&self, packing: Packing, stamp: Stamp) -> usize {
        self.accesses[packing.access(stamp) as usize]
    }

    pub fn parameter_count(&self) -> usize {
        self.parameters.len()
    }
}

/// An index into a group's registers.
pub(crate) type Reg = usize;

/// The allocation of null and of addresses that no allocation holds. Its offsets are addresses.
pub(crate) const NOWHERE: u64 = 0;

/// The same for an address at which one allocation ends and another begins. Each access decides.
pub(crate) const EITHER: u64 = 2;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Input {
    Constant(u64),
    Undefined(Type),
    /// Any but a global id.
    Builtin(Builtin),
    /// A scalar argument, or the offset of a pointer.
    Argument(usize),
}

pub(crate) enum Allocation {
    Nowhere,
    Argument(usize),
    Data(Vec<u8>),
    LaunchShared,
    /// Shared or private bytes, and the site that declares them.
    Declared(Space, u64, u32),
}

/// An instruction as one chain of calls reaches it.
pub(crate) struct Site {
    pub location: LocationId,
    /// Where its faults are reported, which `track_caller` may move.
    pub reported: LocationId,
    pub function: u32,
    pub caller: Option<u32>,
    /// An operation that takes or gives a float, and the type of its first operand.
    pub float: Option<(Op, Type)>,
}

pub(crate) struct Step {
    pub action: Action,
    /// A pointer takes two registers, here and in the results: its allocation and its offset.
    pub args: SmallVec<[Reg; 4]>,
    /// Never the same registers as the arguments.
    pub results: SmallVec<[Reg; 2]>,
    pub site: u32,
    /// No item is ever set aside while it needs the result, so any lane of that may be overwritten.
    pub is_fleeting: bool,
    /// For an access, its place in [`Program::accesses`].
    pub access: u32,
}

impl Step {
    /// For a step at which items meet: the registers that count the iterations of the loops around it.
    pub fn counters(&self) -> &[Reg] {
        &self.args[match self.action {
            Action::SubGroupBarrier => 1,
            Action::Ballot => 2,
            Action::Shuffle => 3,
            _ => 0,
        }..]
    }

    /// Whether it is an access that may write.
    pub fn writes(&self) -> bool {
        match self.action {
            Action::Store(_) => true,
            Action::Atomic(atomic, _) => atomic.op != AtomicOp::Load,
            _ => false,
        }
    }

    /// The size of an access.
    pub fn bytes(&self) -> u64 {
        match self.action {
            Action::Load(ty) | Action::Store(ty) | Action::Atomic(_, ty) => ty.bytes(),
            _ => 0,
        }
    }
}

/// Targets of jumps are indices of steps. Only `Repeat` goes backwards.
#[derive(Clone, Copy)]
pub(crate) enum Action {
    /// Has three arguments.
    Compute(Formula, Spread, Type),
    Copy,
    /// A copy that is the last use of its argument.
    Move,
    Select(Type),
    AddressOf,
    PointerTo,
    /// Makes the items' copies of a private allocation unwritten.
    Forget(u64),
    Load(Type),
    Store(Type),
    Atomic(Atomic, Type),
    Fence(Order, Scope),
    Check(MessageId),
    Touch(Role, MessageId),
    /// Its argument is about to divide an integer, in a language that does not check it.
    Divisor,
    Faulted,
    Print(MessageId),
    /// This and the next three end with [counters](Step::counters).
    Barrier,
    SubGroupBarrier,
    Ballot,
    Shuffle,
    /// Items whose argument is false go to the target.
    JumpUnless(usize),
    Jump(usize),
    /// The last step of a loop.
    Repeat(usize, Waits),
    Stop,
}

/// How a loop might wait for other items.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Waits {
    Never,
    /// It holds a barrier or a sub-group operation.
    ByMeeting,
    /// It holds an atomic or volatile read.
    ByPolling,
}
