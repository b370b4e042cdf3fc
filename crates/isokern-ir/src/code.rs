//! Rewriting a function with Rust's operators, so that a long expansion reads as a formula.

use std::cell::RefCell;
use std::ops;

use rustc_hash::FxHashMap;

use crate::{
    Binary, Builder, Cast, Compare, Constant, Exit, ExitKind, Function, Inst, Label, Op, Region,
    Type, Unary, Value,
};

/// A function that is being written anew.
pub(crate) struct Code {
    builder: RefCell<Builder<Function>>,
    replaced: RefCell<FxHashMap<Value, Value>>,
    constants: RefCell<FxHashMap<Value, Constant>>,
}

/// A value with the function that it is in. Its operators append instructions.
#[derive(Clone, Copy)]
pub(crate) struct V<'c> {
    pub code: &'c Code,
    pub id: Value,
}

/// Lets `write` make a new body from the old one.
pub(crate) fn rebuild(function: &mut Function, write: impl FnOnce(&Code, Region) -> Region) {
    let mut old = std::mem::replace(function, Function::new(""));
    let body = old.body.take();
    let (replaced, constants) = Default::default();
    let code = Code { builder: RefCell::new(Builder::new(old)), replaced, constants };
    let body = write(&code, body);
    *function = Function { body, ..code.builder.into_inner().into_function() };
}

/// Replaces each instruction for which `expand` gives a value. It is shown the arguments.
pub(crate) fn expand(
    function: &mut Function,
    expand: impl for<'c> Fn(&'c Code, &Inst, &[V<'c>]) -> Option<V<'c>>,
) {
    rebuild(function, |code, body| {
        code.rewrite(body, &mut |inst| match expand(code, &inst, &code.all(&inst.args)) {
            Some(value) => code.replace(inst.results[0], value),
            None => code.keep(inst),
        })
    });
}

impl Code {
    pub fn with<T>(&self, build: impl FnOnce(&mut Builder<Function>) -> T) -> T {
        build(&mut self.builder.borrow_mut())
    }

    /// What stands for a value by now.
    pub fn get(&self, value: Value) -> V<'_> {
        V { code: self, id: self.replaced.borrow().get(&value).copied().unwrap_or(value) }
    }

    pub fn all(&self, values: &[Value]) -> Vec<V<'_>> {
        values.iter().map(|&value| self.get(value)).collect()
    }

    pub fn replace(&self, old: Value, new: V<'_>) {
        self.replaced.borrow_mut().insert(old, new.id);
    }

    /// Appends an instruction of the old body.
    pub fn keep(&self, mut inst: Inst) {
        inst.args.iter_mut().for_each(|arg| *arg = self.get(*arg).id);
        if let Op::Const(constant) = inst.op {
            self.constants.borrow_mut().insert(inst.results[0], constant);
        }
        self.with(|b| b.push(inst));
    }

    /// Hands over each instruction, after those nested in it, for `visit` to append something else.
    pub fn rewrite(&self, region: Region, visit: &mut impl FnMut(Inst)) -> Region {
        let Region { params, insts, exit } = region;
        let new = self.region(|| {
            for mut inst in insts {
                let regions = std::mem::take(&mut inst.regions).into_iter();
                inst.regions = regions.map(|region| self.rewrite(region, visit)).collect();
                self.with(|b| b.location = inst.location);
                visit(inst);
            }
            self::exit(exit.kind, &self.all(&exit.args))
        });
        Region { params, ..new }
    }

    pub fn region(&self, write: impl FnOnce() -> Exit) -> Region {
        self.with(|b| b.open(&[]));
        let exit = write();
        self.with(|b| b.close(exit.kind, &exit.args))
    }

    pub fn label(&self) -> Label {
        self.with(Builder::new_label)
    }

    pub fn nest(&self, op: Op, args: &[V<'_>], regions: Vec<Region>, types: &[Type]) -> Vec<V<'_>> {
        let args: Vec<_> = args.iter().map(|arg| arg.id).collect();
        self.all(&self.with(|b| b.nest(op, &args, regions, types)))
    }

    pub fn value(&self, op: Op, args: &[V<'_>], ty: Type) -> V<'_> {
        self.nest(op, args, Vec::new(), &[ty])[0]
    }

    pub fn effect(&self, op: Op, args: &[V<'_>]) {
        self.nest(op, args, Vec::new(), &[]);
    }

    pub fn constant(&self, ty: Type, bits: u64) -> V<'_> {
        let constant = Constant::new(ty, bits);
        let value = self.value(Op::Const(constant), &[], ty);
        self.constants.borrow_mut().insert(value.id, constant);
        value
    }

    pub fn truth(&self, truth: bool) -> V<'_> {
        self.constant(Type::Bool, truth.into())
    }

    pub fn undefined(&self, types: &[Type]) -> Vec<V<'_>> {
        types.iter().map(|&ty| self.value(Op::Undefined, &[], ty)).collect()
    }

    /// Runs `step` until it says that it is done, and gives the values that it made last.
    pub fn repeat<'c, const N: usize>(
        &'c self,
        initial: [V<'c>; N],
        step: impl FnOnce([V<'c>; N]) -> (V<'c>, [V<'c>; N]),
    ) -> [V<'c>; N] {
        let (again, types) = (self.label(), initial.map(V::ty));
        let params = self.with(|b| b.open(&types));
        let (done, next) = step(std::array::from_fn(|at| self.get(params[at])));
        done.exit_if(ExitKind::Break(again), &next);
        let body = self.with(|b| b.close(ExitKind::Continue(again), &next.map(|value| value.id)));
        let results = self.nest(Op::Loop(again), &initial, vec![body], &types);
        std::array::from_fn(|at| results[at])
    }
}

pub(crate) fn exit(kind: ExitKind, args: &[V<'_>]) -> Exit {
    Exit { kind, args: args.iter().map(|arg| arg.id).collect() }
}

/// A value, or a number that takes the type of the value beside it.
pub(crate) trait Operand<'c> {
    fn beside(self, other: V<'c>) -> V<'c>;
}

impl<'c> Operand<'c> for V<'c> {
    fn beside(self, _: V<'c>) -> V<'c> {
        self
    }
}

impl<'c> Operand<'c> for u64 {
    fn beside(self, other: V<'c>) -> V<'c> {
        other.code.constant(other.ty(), self)
    }
}

impl<'c> Operand<'c> for f64 {
    fn beside(self, other: V<'c>) -> V<'c> {
        let single = other.ty() == Type::F32;
        other.like(if single { (self as f32).to_bits().into() } else { self.to_bits() })
    }
}

impl<'c> V<'c> {
    pub fn ty(self) -> Type {
        self.code.with(|b| b.ty(self.id))
    }

    pub fn known(self) -> Option<Constant> {
        self.code.constants.borrow().get(&self.id).copied()
    }

    pub fn like(self, number: impl Operand<'c>) -> Self {
        number.beside(self)
    }

    /// The same integer, but not to a driver's optimiser, if an
    /// [`Input::Zero`](crate::lower::portable::Input::Zero) is given.
    pub fn hidden(self, zero: Option<Value>) -> Self {
        zero.map_or(self, |zero| self | self.code.get(zero).to(self.ty()))
    }

    pub fn unary(self, op: Unary) -> Self {
        self.code.value(Op::Unary(op), &[self], self.ty())
    }

    pub fn binary(self, op: Binary, other: impl Operand<'c>) -> Self {
        self.code.value(Op::Binary(op), &[self, self.like(other)], self.ty())
    }

    pub fn compare(self, op: Compare, other: impl Operand<'c>) -> Self {
        self.code.value(Op::Compare(op), &[self, self.like(other)], Type::Bool)
    }

    pub fn cast(self, op: Cast, to: Type) -> Self {
        self.code.value(Op::Cast(op), &[self], to)
    }

    fn either<T>(self, of_integers: T, of_floats: T) -> T {
        if self.ty().is_float() { of_floats } else { of_integers }
    }

    pub fn eq(self, other: impl Operand<'c>) -> Self {
        self.compare(self.either(Compare::Eq, Compare::FEq), other)
    }

    pub fn ne(self, other: impl Operand<'c>) -> Self {
        self.compare(self.either(Compare::Ne, Compare::FNe), other)
    }

    /// This and the next three take integers as unsigned.
    pub fn lt(self, other: impl Operand<'c>) -> Self {
        self.compare(self.either(Compare::ULt, Compare::FLt), other)
    }

    pub fn le(self, other: impl Operand<'c>) -> Self {
        self.compare(self.either(Compare::ULe, Compare::FLe), other)
    }

    pub fn gt(self, other: impl Operand<'c>) -> Self {
        self.like(other).lt(self)
    }

    pub fn ge(self, other: impl Operand<'c>) -> Self {
        self.like(other).le(self)
    }

    /// Of an integer.
    pub fn is_negative(self) -> Self {
        self.compare(Compare::SLt, 0)
    }

    pub fn abs(self) -> Self {
        self.unary(Unary::FAbs)
    }

    pub fn fma(self, factor: Self, addend: Self) -> Self {
        self.code.value(Op::Fma, &[self, factor, addend], self.ty())
    }

    pub fn select(self, if_true: Self, if_false: Self) -> Self {
        self.code.value(Op::Select, &[self, if_true, if_false], if_true.ty())
    }

    /// This value, but `other` where the condition holds.
    pub fn unless(self, condition: Self, other: impl Operand<'c>) -> Self {
        condition.select(self.like(other), self)
    }

    /// Its bits as another type, cut short or with zeros above them.
    pub fn to(self, to: Type) -> Self {
        let from = self.ty();
        match self.known() {
            _ if from == to => self,
            Some(constant) => self.code.constant(to, constant.bits()),
            _ if from.is_float() => self.cast(Cast::Bits, from.as_int()).to(to),
            _ if to.is_float() => self.to(to.as_int()).cast(Cast::Bits, to),
            _ if to.bits() < from.bits() => self.cast(Cast::Truncate, to),
            _ => self.cast(Cast::ZeroExtend, to),
        }
    }

    pub fn bits(self) -> Self {
        self.to(self.ty().as_int())
    }

    /// A pointer that is this many bytes further on.
    pub fn offset(self, bytes: Self) -> Self {
        self.code.value(Op::Offset, &[self, bytes], Type::Ptr)
    }

    pub fn load(self, ty: Type) -> Self {
        self.code.value(Op::Load { volatile: false }, &[self], ty)
    }

    pub fn store(self, value: Self) {
        self.code.effect(Op::Store { volatile: false }, &[self, value]);
    }

    pub fn branch_all(
        self,
        if_true: impl FnOnce() -> Vec<Self>,
        if_false: impl FnOnce() -> Vec<Self>,
    ) -> Vec<Self> {
        let first = self.code.region(|| exit(ExitKind::Yield, &if_true()));
        let types: Vec<_> = self.code.all(&first.exit.args).into_iter().map(V::ty).collect();
        let second = self.code.region(|| exit(ExitKind::Yield, &if_false()));
        self.code.nest(Op::If, &[self], vec![first, second], &types)
    }

    pub fn branch(self, if_true: impl FnOnce() -> Self, if_false: impl FnOnce() -> Self) -> Self {
        self.branch_all(|| vec![if_true()], || vec![if_false()])[0]
    }

    pub fn then(self, write: impl FnOnce()) {
        let arm = || {
            write();
            Vec::new()
        };
        self.branch_all(arm, Vec::new);
    }

    pub fn exit_if(self, kind: ExitKind, args: &[Self]) {
        self.code.with(|b| b.exit_if(self.id, kind, &exit(kind, args).args));
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $of_integers:ident $of_floats:ident,)*) => {$(
        impl<'c, T: Operand<'c>> ops::$name<T> for V<'c> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(self.either(Binary::$of_integers, Binary::$of_floats), other)
            }
        }
    )*};
}

operators! {
    Add add Add FAdd,
    Sub sub Sub FSub,
    Mul mul Mul FMul,
    Div div UDiv FDiv,
    Rem rem URem URem,
    BitAnd bitand And And,
    BitOr bitor Or Or,
    BitXor bitxor Xor Xor,
    Shl shl Shl Shl,
    Shr shr UShr UShr,
}

impl ops::Not for V<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}

impl ops::Neg for V<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.ty().is_float() { self.unary(Unary::FNeg) } else { self.like(0) - self }
    }
}
