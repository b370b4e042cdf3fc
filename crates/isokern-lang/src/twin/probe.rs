//! Asking rustc about code that never runs.
//!
//! A [`Slot`] is declared before the copy of a body, with its type left open. The copy passes it to
//! a function that ties that type to an expression's, and after the copy another function turns the
//! slot into an [`Answer`].

use std::marker::PhantomData;

use isokern_ir::{Shown, Type};

use super::{Callee, Conjured, Declared, Overload, Twin, tag};
use crate::lower::{Shape, Ty};
use crate::value::{Leaves, Struct, Value};

pub struct Slot<T>(PhantomData<fn(T) -> T>);

impl<T> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slot<T> {}

impl<T> Slot<T> {
    #[expect(clippy::new_without_default, reason = "only generated code makes one")]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    pub fn of(_: &T) -> Self {
        Self::new()
    }

    pub fn value(self) -> T {
        never_run()
    }
}

/// With nothing to drop, a long list of these needs no code for unwinding.
#[derive(Clone, Copy)]
pub enum Answer {
    Primitive(Shown),
    Pointer {
        mutable: bool,
    },
    Constant(fn() -> Evaluated),
    Callee(Callee),
    Declared(Declared),
    /// The operand of `*`, with what it points to if it is a raw pointer to a `Value`.
    Dereferenced(Declared, Option<fn() -> Ty>),
    /// With whether dropping the struct runs code.
    Shape(&'static Shape, bool),
    Length(u64),
    Overload(Option<Callee>),
    /// With whether both operands are named primitives, for which Rust calls no trait.
    Update(Option<Callee>, bool),
    /// With the types of the operands.
    NoOverload([Declared; 2]),
    Index {
        shared: Option<Callee>,
        mutable: Option<Callee>,
        /// It is a slice or an array and a `usize`, for which Rust calls no trait.
        is_built_in: bool,
    },
}

pub(super) fn never_run() -> ! {
    unreachable!("the copy of a body is never run")
}

#[diagnostic::on_unimplemented(
    message = "kernel code cannot have a literal of type `{Self}`, or cast to it",
    note = "it has `bool`, integers of 8 to 64 bits, `usize`, `isize`, `f32`, `f64`, and raw pointers \
            to anything but slices",
    note = "`carrying_mul` gives both halves of a 64-bit product"
)]
pub trait Primitive: Copy {
    const SHOWN: Shown;
    const ANSWER: Answer = Answer::Primitive(Self::SHOWN);
}

macro_rules! primitives {
    ($($kind:ident: $($ty:ident $bits:ident)*;)*) => {$($(
        impl Primitive for $ty {
            const SHOWN: Shown = Shown::$kind(Type::$bits);
        }
    )*)*};
}

primitives! {
    Signed: i8 I8 i16 I16 i32 I32 i64 I64 isize I64;
    Unsigned: u8 I8 u16 I16 u32 I32 u64 I64 usize I64;
    Float: f32 F32 f64 F64;
}

impl Primitive for bool {
    const SHOWN: Shown = Shown::Bool;
}

impl<T> Primitive for *const T {
    const SHOWN: Shown = usize::SHOWN;
    const ANSWER: Answer = Answer::Pointer { mutable: false };
}

impl<T> Primitive for *mut T {
    const SHOWN: Shown = usize::SHOWN;
    const ANSWER: Answer = Answer::Pointer { mutable: true };
}

pub fn see<T>(_: Slot<T>, value: T) -> T {
    value
}

pub fn see_place<T>(_: Slot<T>, place: &T) -> &T {
    place
}

pub fn primitive<T: Primitive>(_: Slot<T>) -> Answer {
    T::ANSWER
}

pub fn callee<T: Twin>(_: Slot<T>) -> Answer {
    Answer::Callee(T::describe)
}

pub fn declared<T>(slot: Slot<T>) -> Answer {
    Answer::Declared(Declared::of(slot))
}

pub fn shape<T: Struct>(_: Slot<T>) -> Answer {
    Answer::Shape(T::SHAPE, std::mem::needs_drop::<T>())
}

pub fn length<T, const N: usize>(_: Slot<[T; N]>) -> Answer {
    Answer::Length(N as u64)
}

#[diagnostic::on_unimplemented(
    message = "kernel code takes this for the function of `std`, which it is not",
    note = "begin its path with `self::` or `crate::`"
)]
pub trait IsStd<F> {}

impl<F> IsStd<F> for F {}

pub fn is_std<F>(_: F, _written: impl IsStd<F>) {}

/// Lets `?` apply to nothing else.
pub fn optional<T>(option: Option<T>) -> Option<T> {
    option
}

/// What a constant's closure gives its value to.
pub struct Out(());

type Evaluated = (Ty, Leaves);

pub struct Put<T>(Evaluated, PhantomData<T>);

impl Out {
    pub fn put<T: Value>(self, value: &T) -> Put<T> {
        Put((T::__ty(), Leaves::of(value)), PhantomData)
    }
}

/// A closure can name what is in scope only inside the copy, and can be run from outside it.
pub fn constant<T, F: Fn(Out) -> Put<T>>(_: Slot<F>, _: F) -> T {
    never_run()
}

pub fn evaluate<T, F: Fn(Out) -> Put<T> + Copy>(_: Slot<F>) -> Answer {
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: as in `Twin::describe`.
    Answer::Constant(|| unsafe { Conjured::<F> { nothing: () }.closure }(Out(())).0)
}

pub struct Operands<Tag, L: ?Sized, R>(PhantomData<(Tag, R, L)>);

pub fn only<Tag, L>(_: Slot<Operands<Tag, L, ()>>, _: Tag, operand: L) -> L {
    operand
}

pub fn left<Tag, L, R>(_: Slot<Operands<Tag, L, R>>, _: Tag, operand: L) -> L {
    operand
}

pub fn place<Tag, L, R>(_: Slot<Operands<Tag, L, R>>, _: Tag, operand: &mut L) -> &mut L {
    operand
}

pub fn indexed<L: ?Sized, R>(_: Slot<Operands<tag::Index, L, R>>, base: &L) -> &L {
    base
}

pub fn right<Tag, L: ?Sized, R>(_: Slot<Operands<Tag, L, R>>, operand: R) -> R {
    operand
}

pub fn mutably<L: ?Sized, R>(
    _: Slot<Operands<tag::Index, L, R>>,
) -> Slot<Operands<tag::IndexMut, L, R>> {
    Slot::new()
}

pub fn index(shared: Answer, mutable: Answer) -> Answer {
    let is_built_in = matches!(
        shared,
        Answer::NoOverload([base, index]) if base.is_slice_or_array() && index.target == "usize"
    );
    Answer::Index { shared: twin(shared), mutable: twin(mutable), is_built_in }
}

pub fn update(overload: Answer, is_built_in: bool) -> Answer {
    Answer::Update(twin(overload), is_built_in)
}

fn twin(answer: Answer) -> Option<Callee> {
    if let Answer::Overload(twin) = answer { twin } else { None }
}

/// On `(&slot).is_built_in()` rustc tries this trait first, and then [`NotBuiltIn`].
pub trait BuiltIn {
    fn is_built_in(&self) -> bool {
        true
    }
}

impl<Tag, L: Primitive, R: Primitive> BuiltIn for Slot<Operands<Tag, L, R>> {}

pub trait NotBuiltIn {
    fn is_built_in(&self) -> bool {
        false
    }
}

impl<T> NotBuiltIn for &Slot<T> {}

/// On `(&slot).overload()` rustc tries this trait first, and then [`LacksOverload`].
pub trait HasOverload {
    fn overload(&self) -> Answer;
}

impl<Tag, L: Overload<Tag, R> + ?Sized, R> HasOverload for Slot<Operands<Tag, L, R>> {
    fn overload(&self) -> Answer {
        Answer::Overload(L::twin())
    }
}

pub trait LacksOverload {
    fn overload(&self) -> Answer;
}

impl<Tag, L: ?Sized, R> LacksOverload for &Slot<Operands<Tag, L, R>> {
    fn overload(&self) -> Answer {
        Answer::NoOverload([Declared::named::<L>(), Declared::named::<R>()])
    }
}

/// On `(&slot).pointee()` rustc tries this trait first, and then [`LacksPointee`].
pub trait HasPointee {
    fn pointee(&self) -> Answer;
}

impl<T: Value> HasPointee for Slot<*const T> {
    fn pointee(&self) -> Answer {
        Answer::Dereferenced(Declared::of(*self), Some(T::__ty))
    }
}

impl<T: Value> HasPointee for Slot<*mut T> {
    fn pointee(&self) -> Answer {
        Answer::Dereferenced(Declared::of(*self), Some(T::__ty))
    }
}

pub trait LacksPointee {
    fn pointee(&self) -> Answer;
}

impl<T> LacksPointee for &Slot<T> {
    fn pointee(&self) -> Answer {
        Answer::Dereferenced(Declared::of(**self), None)
    }
}

/// All the variants of an enum, to be asked whether its `==` and `<` are the derived ones.
pub struct Variants<'a, T>(pub &'a [T]);

pub trait HasEquality {
    fn is_by_variant(&self) -> bool;
}

impl<T: PartialEq> HasEquality for Variants<'_, T> {
    fn is_by_variant(&self) -> bool {
        let numbered = || self.0.iter().enumerate();
        numbered().all(|(i, a)| numbered().all(|(j, b)| (a == b) == (i == j)))
    }
}

pub trait LacksEquality {
    fn is_by_variant(&self) -> bool {
        false
    }
}

impl<T> LacksEquality for &Variants<'_, T> {}

pub trait HasOrder {
    fn is_by_number(&self, numbers: &[i64]) -> bool;
}

impl<T: PartialOrd> HasOrder for Variants<'_, T> {
    fn is_by_number(&self, numbers: &[i64]) -> bool {
        let numbered = || numbers.iter().copied().zip(self.0);
        numbered().all(|(i, a)| {
            numbered().all(|(j, b)| {
                (a.partial_cmp(b), a < b, a <= b, a > b, a >= b)
                    == (Some(i.cmp(&j)), i < j, i <= j, i > j, i >= j)
            })
        })
    }
}

pub trait LacksOrder {
    fn is_by_number(&self, _: &[i64]) -> bool {
        false
    }
}

impl<T> LacksOrder for &Variants<'_, T> {}
