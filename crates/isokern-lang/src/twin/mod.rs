//! What the macros leave of a function, from which its IR is built.
//!
//! A twin has two halves. The [`tree`] is the function's syntax, as static data. What syntax cannot
//! tell (a literal's type, a constant's value, which function a call names) comes from [`probe`]s
//! in a copy of the body that rustc type-checks and nobody runs. Each instance of a generic
//! function has the same tree and its own answers.

mod declared;
pub mod probe;
pub mod shadow;
pub mod tree;

use std::marker::PhantomData;

use isokern_ir::Op;

use crate::Value;
use crate::lower::{Flow, Lowering, Place, Ty, Val};
pub use declared::Declared;
use probe::{Answer, Slot};
use tree::Code;

/// Gives one instance of a function.
pub type Callee = fn() -> Description;

type Intrinsic = fn(&mut Lowering, &[Place]) -> Flow<Val>;

pub struct Description {
    pub(crate) receiver: Declared,
    pub(crate) body: Body,
}

pub(crate) enum Body {
    Code(std::rc::Rc<Instance>),
    Intrinsic(Intrinsic),
    /// With the type of its result.
    Op(Op, Ty),
}

pub(crate) struct Instance {
    pub code: &'static Code,
    pub answers: Vec<Answer>,
    pub parameters: Vec<Declared>,
    pub result: Declared,
}

impl Description {
    pub fn code(
        receiver: Declared,
        code: &'static Code,
        answers: &[Answer],
        parameters: &[Declared],
        result: Declared,
    ) -> Self {
        let instance =
            Instance { code, answers: answers.into(), parameters: parameters.into(), result };
        Self { receiver, body: Body::Code(instance.into()) }
    }

    /// A function that writes its own IR. A receiver that it borrows arrives as the place itself.
    pub fn intrinsic(receiver: Declared, lower: Intrinsic) -> Self {
        Self { receiver, body: Body::Intrinsic(lower) }
    }

    /// One operation on the scalars of the arguments, whose results make an `R`.
    pub fn op<R: Value>(receiver: Declared, op: Op) -> Self {
        Self { receiver, body: Body::Op(op, R::__ty()) }
    }
}

/// The type of the closure that describes a function. Only its type ever reaches a caller.
pub trait Twin {
    fn describe() -> Description;
}

impl<F: Fn() -> Description + Copy> Twin for F {
    fn describe() -> Description {
        const { assert!(size_of::<F>() == 0) };
        // SAFETY: `F` has no bytes to be invalid. Only the macros' closures come here, and they capture
        // nothing but `Slot`s, which anyone may create.
        let describe = unsafe { Conjured::<F> { nothing: () }.closure };
        describe()
    }
}

/// Makes a closure of the generated code from its type, since the code that names it never runs. A
/// function for this would be compiled for each of a crate's constants and calls.
union Conjured<F: Copy> {
    nothing: (),
    closure: F,
}

/// What a hidden sibling returns: the function's result type, and its twin.
pub struct Call<R: ?Sized, T>(PhantomData<(T, R)>);

impl<R, T: Twin> Call<R, T> {
    pub fn new(_: T) -> Self {
        Self(PhantomData)
    }

    pub fn record(self, _: Slot<T>) -> R {
        probe::never_run()
    }
}

/// The twin of an operator, or of `From`. `Tag` names the trait of `std`.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot use this operator or conversion on `{Self}`",
    note = "put `#[func]` on its impl"
)]
pub trait Overload<Tag, Right> {
    /// `None` for the operators of primitives, which are built in.
    fn twin() -> Option<Callee>;
}

/// What built-in operators take. `()` is the missing operand of a unary one.
pub trait Operand {}

impl Operand for () {}

macro_rules! operands {
    ($($ty:ty)*) => {$(impl Operand for $ty {} impl Operand for &$ty {})*};
}

operands!(bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);

impl<Tag: tag::BuiltIn, L: Operand, R: Operand> Overload<Tag, R> for L {
    fn twin() -> Option<Callee> {
        None
    }
}

macro_rules! through_references {
    ($($tag:ident: $left:ty, $right:ty;)*) => {$(
        impl<L: Overload<tag::$tag, R> + ?Sized, R> Overload<tag::$tag, $right> for $left {
            fn twin() -> Option<Callee> {
                L::twin()
            }
        }
    )*};
}

through_references! {
    Index: &L, R;
    Index: &mut L, R;
    IndexMut: &mut L, R;
    PartialEq: &L, &R;
    PartialOrd: &L, &R;
}

/// A type for each trait of `std` that kernel code can overload.
pub mod tag {
    /// Primitives have it.
    pub trait BuiltIn {}

    macro_rules! built_in {
        ($($name:ident)*) => {$(
            pub struct $name;
            impl BuiltIn for $name {}
        )*};
    }

    built_in!(Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not From);
    built_in!(AddAssign SubAssign MulAssign DivAssign RemAssign);
    built_in!(BitAndAssign BitOrAssign BitXorAssign ShlAssign ShrAssign);

    pub struct Index;
    pub struct IndexMut;
    pub struct PartialEq;
    pub struct PartialOrd;
}
