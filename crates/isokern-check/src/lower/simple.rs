//! The steps of each instruction that has no regions and is not a call.

use isokern_ir::{AtomicOp, Binary, Builtin, Cast, Op, Space, Type};
use smallvec::smallvec;

use super::{LAUNCH_SHARED, Lowering, Regs};
use crate::arithmetic::{self, Formula, Spread};
use crate::program::{Action, Allocation, Input, NOWHERE, Reg, Waits};

impl Lowering<'_> {
    pub(super) fn simple(&mut self, op: Op, args: &[Reg], from: &[Type], to: &[Type]) -> Regs {
        self.waits = self.waits.max(waits(op));
        let spread = Spread::of(op);
        match op {
            Op::Const(constant) if constant.ty() == Type::Ptr => self.start_of(NOWHERE),
            Op::Const(constant) => smallvec![self.input(Input::Constant(constant.bits()))],
            Op::Undefined if to[0] == Type::Ptr => {
                let nowhere = self.input(Input::Constant(NOWHERE));
                smallvec![nowhere, self.input(Input::Undefined(Type::I64))]
            }
            Op::Undefined => smallvec![self.input(Input::Undefined(to[0]))],
            Op::Builtin(Builtin::GlobalId(axis)) => {
                let [group, size, local] = [Builtin::GroupId, Builtin::GroupSize, Builtin::LocalId]
                    .map(|builtin| self.input(Input::Builtin(builtin(axis))));
                let first = self.on_words(Binary::Mul, group, size);
                smallvec![self.on_words(Binary::Add, first, local)]
            }
            Op::Builtin(builtin) => smallvec![self.input(Input::Builtin(builtin))],
            Op::Unary(op) => self.compute(arithmetic::unary(op, to[0]), spread, args, to[0]),
            Op::Binary(op) => {
                let divides =
                    matches!(op, Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem);
                if divides && self.cxx && self.constants.get(&args[1]).is_none_or(|&it| it == 0) {
                    self.emit(Action::Divisor, &args[1..], &[]);
                }
                self.compute(arithmetic::binary(op, to[0]), spread, args, to[0])
            }
            Op::Compare(op) if from[0] == Type::Ptr => {
                let addresses = [&args[..2], &args[2..]]
                    .map(|pointer| self.step(Action::AddressOf, pointer, &[Type::I64])[0]);
                self.compute(arithmetic::compare(op, Type::I64), spread, &addresses, to[0])
            }
            Op::Compare(op) => self.compute(arithmetic::compare(op, from[0]), spread, args, to[0]),
            Op::Cast(Cast::PtrToInt) => self.step(Action::AddressOf, args, to),
            Op::Cast(Cast::IntToPtr) => self.step(Action::PointerTo, args, to),
            Op::Cast(op) => match arithmetic::cast(op, from[0], to[0]) {
                Some(formula) => self.compute(formula, spread, args, to[0]),
                None => args.into(),
            },
            Op::Fma => self.compute(arithmetic::fma(to[0]), spread, args, to[0]),
            Op::Select if to[0] == Type::Ptr => [[0, 1, 3], [0, 2, 4]]
                .map(|half| half.map(|index| args[index]))
                .iter()
                .map(|half| self.step(Action::Select(Type::I64), half, &[Type::I64])[0])
                .collect(),
            Op::Select => self.step(Action::Select(to[0]), args, to),
            Op::Offset => smallvec![args[0], self.on_words(Binary::Add, args[1], args[2])],
            Op::Private(layout) => {
                self.emit(Action::Forget(self.program.allocations.len() as u64), &[], &[]);
                self.allocate(Allocation::Declared(Space::Private, layout.size, self.site))
            }
            Op::Shared(layout) => {
                self.allocate(Allocation::Declared(Space::Shared, layout.size, self.site))
            }
            Op::LaunchShared => self.start_of(LAUNCH_SHARED),
            Op::Data(id) => {
                if !self.data.contains_key(&id) {
                    let start = self.allocate(Allocation::Data(self.module[id].bytes.clone()));
                    self.data.insert(id, start);
                }
                self.data[&id].clone()
            }
            Op::Load { .. } => self.step(Action::Load(to[0]), args, to),
            Op::Store { .. } => self.step(Action::Store(from[1]), args, to),
            Op::Atomic(atomic) => {
                let ty = if atomic.op == AtomicOp::Store { from[1] } else { to[0] };
                self.step(Action::Atomic(atomic, ty), args, to)
            }
            Op::Fence(order, scope) => self.step(Action::Fence(order, scope), args, to),
            Op::Barrier => self.meeting(Action::Barrier, args, to),
            Op::SubGroupBarrier => self.meeting(Action::SubGroupBarrier, args, to),
            Op::Ballot => self.meeting(Action::Ballot, args, to),
            Op::Shuffle => self.meeting(Action::Shuffle, args, to),
            Op::Check(message) => self.step(Action::Check(message), args, to),
            Op::Faulted => self.step(Action::Faulted, args, to),
            Op::Print(message) => self.step(Action::Print(message), args, to),
            Op::Touch(role, message) => self.step(Action::Touch(role, message), args, to),
            Op::Global { .. } | Op::Field(_) => unreachable!("{op:?} has been lowered or refused"),
            Op::Call(_) | Op::If | Op::Block(_) | Op::Loop(_) => unreachable!("{op:?} nests"),
        }
    }

    fn meeting(&mut self, action: Action, args: &[Reg], to: &[Type]) -> Regs {
        self.step(action, &[args, &self.open_counters].concat(), to)
    }

    fn on_words(&mut self, op: Binary, left: Reg, right: Reg) -> Reg {
        self.compute(arithmetic::binary(op, Type::I64), Spread::Whole, &[left, right], Type::I64)[0]
    }

    fn compute(&mut self, formula: Formula, spread: Spread, args: &[Reg], ty: Type) -> Regs {
        let padded = [0, 1, 2].map(|index| args[index.min(args.len() - 1)]);
        if let [Some(&a), Some(&b), Some(&c)] = padded.map(|arg| self.constants.get(&arg))
            && self.program.sites[self.site as usize].float.is_none()
        {
            return smallvec![self.input(Input::Constant((formula.one)(a, b, c)))];
        }
        self.step(Action::Compute(formula, spread, ty), &padded, &[ty])
    }
}

fn waits(op: Op) -> Waits {
    match op {
        Op::Atomic(atomic) if atomic.op != AtomicOp::Store && !atomic.internal => Waits::ByPolling,
        Op::Load { volatile: true } => Waits::ByPolling,
        _ if op == Op::Barrier || op.is_sub_group() => Waits::ByMeeting,
        _ => Waits::Never,
    }
}
