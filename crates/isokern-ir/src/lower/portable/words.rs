//! Accesses of any width, to memory that takes only words of one type.

use super::Features;
use crate::code::V;
use crate::{Atomic, AtomicOp, Binary, Cast, Inst, Op, Order, Scope, Space, Type, Value};

/// The type that a load, store or atomic moves. A pointer counts as an `I64`.
pub(super) fn accessed_type(inst: &Inst, ty: impl Fn(Value) -> Type) -> Option<Type> {
    let is_access = matches!(inst.op, Op::Load { .. } | Op::Store { .. } | Op::Atomic(_));
    let value = inst.results.first().or(inst.args.last()).filter(|_| is_access)?;
    Some(if ty(*value) == Type::Ptr { Type::I64 } else { ty(*value) })
}

/// How an allocation is accessed.
#[derive(Default)]
pub(super) struct Usage {
    plain: Vec<Type>,
    widest_atomic: Option<Type>,
}

impl Usage {
    pub fn add(&mut self, op: Op, ty: Type) {
        match op {
            Op::Atomic(_) => self.widest_atomic = self.widest_atomic.max(Some(ty.as_int())),
            _ if self.plain.contains(&ty) => {}
            _ => self.plain.push(ty),
        }
    }

    /// An atomic cannot be cut up. Without any, the narrowest type spares stores from being atomic.
    pub fn element(&self, features: &Features) -> Type {
        let least = if features.narrow_memory { Type::I8 } else { Type::I32 };
        match (self.widest_atomic, &self.plain[..]) {
            (Some(atomic), _) => atomic,
            (_, &[only]) if only.is_float() => only,
            (_, all) => all.iter().map(|ty| ty.as_int()).min().unwrap_or(Type::I32).max(least),
        }
    }
}

/// Where an access begins.
pub(super) struct Words<'c> {
    ty: Type,
    space: Space,
    /// The array, or for global memory the first word.
    start: V<'c>,
    /// Of the first word in the array, as a value and a constant.
    index: Option<(V<'c>, i64)>,
    /// Its low bits say where in the word the access is.
    byte: Option<V<'c>>,
}

impl<'c> Words<'c> {
    pub fn global(pointer: V<'c>, op: Op, ty: Type, features: &Features) -> Self {
        let whole = Self { ty, space: Space::Global, start: pointer, index: None, byte: None };
        match op {
            Op::Atomic(atomic) if atomic.op != AtomicOp::FAdd => Self { ty: ty.as_int(), ..whole },
            _ if ty.bits() >= 32 || features.narrow_memory => whole,
            _ => {
                let byte = pointer.cast(Cast::PtrToInt, Type::I64) & 3;
                Self { ty: Type::I32, start: pointer.offset(-byte), byte: Some(byte), ..whole }
            }
        }
    }

    /// At `base + constant` bytes into an array.
    pub fn array(start: V<'c>, ty: Type, space: Space, base: V<'c>, constant: i64) -> Self {
        let (size, byte) = (ty.bytes() as i64, base + constant as u64);
        let (base, constant) = if constant % size == 0 { (base, constant) } else { (byte, 0) };
        let index = base.binary(Binary::SShr, u64::from(size.ilog2()));
        Self { ty, space, start, index: Some((index, constant / size)), byte: Some(byte) }
    }

    /// [`super::describe`] knows an element by exactly these instructions.
    fn word(&self, later: u64) -> V<'c> {
        let Some((index, constant)) = self.index else { return self.start };
        let index = (index + later.wrapping_add_signed(constant)).cast(Cast::ZeroExtend, Type::I64);
        self.start.offset(index << u64::from(self.ty.bytes().ilog2()))
    }

    /// Does a load, store or atomic of the type `ty`, and gives its result.
    pub fn access(&self, op: Op, ty: Type, operands: &[V<'c>]) -> Option<V<'c>> {
        let pieces = ty.bytes() / self.ty.bytes();
        if pieces == 0 {
            return self.within_word(op, ty.as_int(), operands).map(|bits| bits.to(ty));
        }
        if pieces == 1 {
            return self.run(op, 0, operands.iter().map(|it| it.to(self.ty))).map(|it| it.to(ty));
        }
        let shift = |piece| piece * u64::from(self.ty.bits());
        let access = |piece| {
            let parts = operands.iter().map(|whole| (whole.bits() >> shift(piece)).to(self.ty));
            Some(self.run(op, piece, parts)?.to(ty.as_int()) << shift(piece))
        };
        (0..pieces).filter_map(access).reduce(|low, high| low | high).map(|bits| bits.to(ty))
    }

    fn run(&self, op: Op, word: u64, operands: impl IntoIterator<Item = V<'c>>) -> Option<V<'c>> {
        let args: Vec<_> = [self.word(word)].into_iter().chain(operands).collect();
        let is_store = match op {
            Op::Atomic(atomic) => atomic.op == AtomicOp::Store,
            op => matches!(op, Op::Store { .. }),
        };
        let results = if is_store { &[][..] } else { &[self.ty] };
        self.start.code.nest(op, &args, Vec::new(), results).pop()
    }

    /// Other items may be writing the rest of the word, so all but private accesses are atomic.
    fn within_word(&self, op: Op, ty: Type, operands: &[V<'c>]) -> Option<V<'c>> {
        let shift = (self.byte?.to(self.ty) & (self.ty.bytes() - 1)) * 8;
        let others = !(shift.like(ty.mask()) << shift);
        let part = |word: V<'c>| (word >> shift).to(ty);
        let placed = |value: V<'c>| value.to(self.ty) << shift;
        let scope = if self.space == Space::Global { Scope::Device } else { Scope::Group };
        let atomic = |op, order, operands: &[V<'c>]| {
            self.run(Op::Atomic(Atomic::new(op, order, scope)), 0, operands.iter().copied())
        };
        let relaxed = |op, operands: &[V<'c>]| atomic(op, Order::Relaxed, operands);
        match (op, operands) {
            (_, []) if self.space == Space::Private => Some(part(self.word(0).load(self.ty))),
            (_, &[value, ..]) if self.space == Space::Private => {
                self.word(0).store(self.word(0).load(self.ty) & others | placed(value));
                None
            }
            (Op::Atomic(wanted), []) => atomic(AtomicOp::Load, wanted.order, &[]).map(part),
            (Op::Atomic(wanted), _) => {
                let first = relaxed(AtomicOp::Load, &[])?;
                let [word] = self.start.code.repeat([first], |[expected]| {
                    let (old, operand) = (part(expected), operands[0].bits());
                    let new = match (wanted.op, wanted.op.combiner()) {
                        (AtomicOp::CompareExchange, _) => old.eq(operand).select(operands[1], old),
                        (_, Some(combiner)) => old.binary(combiner, operand),
                        (_, None) => operand,
                    };
                    let both = [expected, expected & others | placed(new)];
                    let found = atomic(AtomicOp::CompareExchange, wanted.order, &both);
                    let found = found.expect("an exchange gives the old value");
                    (found.eq(expected), [found])
                });
                (wanted.op != AtomicOp::Store).then(|| part(word))
            }
            (_, []) => relaxed(AtomicOp::Load, &[]).map(part),
            (_, &[value, ..]) => {
                relaxed(AtomicOp::And, &[others]);
                relaxed(AtomicOp::Or, &[placed(value)]);
                None
            }
        }
    }
}
