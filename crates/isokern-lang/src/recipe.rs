//! Code that is put together at run time, and spliced into a kernel.
//!
//! An array expression becomes a [`Recipe`], and a library's kernel runs its entries through
//! [`enter`]. So one kernel serves every expression, and rustc compiles none of them.

use std::hash::{Hash, Hasher};
use std::panic::Location;

pub use isokern_ir::{Binary, Constant};
use isokern_ir::{Cast, Shown, Type};
use smallvec::SmallVec;

use crate::group::shared_array;
use crate::lower::{Flow, Lowering, Place, Ty, Val};
use crate::twin::{Call, Callee, Twin};
use crate::{Plain, Shareable, Shared, Value, func, only_in_kernels};

/// Two recipes that are equal give the same code.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Recipe {
    /// They follow the kernel's own.
    pub parameters: Vec<Parameter>,
    /// Each uses only earlier ones.
    pub steps: Vec<Step>,
    /// For each step, where its faults are reported if not in its own code.
    pub places: Vec<Option<&'static Location<'static>>>,
    pub entries: Vec<Entry>,
    /// What [`setting`] gives.
    pub settings: SmallVec<[usize; 4]>,
    /// Whether [`for_each`] writes its body out.
    pub unrolls: bool,
}

pub type StepId = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Parameter {
    Value(Described),
    Slice { element: Described, writable: bool },
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Step {
    Parameter(usize),
    Literal(Described, SmallVec<[Constant; 2]>),
    /// One of the three that the entry was given.
    Coordinate(usize),
    /// The value that the entry was given.
    Given,
    /// Of two `usize`s.
    Index(Binary, [StepId; 2]),
    /// From a parameter, with no check.
    Load {
        slice: usize,
        position: StepId,
    },
    Call(Function, [StepId; 2]),
    Assemble(Described, SmallVec<[StepId; 2]>),
    Part(StepId, usize),
    /// The second. The first runs too, for its faults.
    After([StepId; 2]),
    /// A condition and two arms. Only the chosen arm runs.
    Select([StepId; 3]),
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Entry {
    /// Without one, the result is `()`.
    pub result: Option<StepId>,
    /// Whether to store.
    pub condition: Option<StepId>,
    /// All their operands are computed before the first is made.
    pub stores: Vec<Store>,
}

/// To a parameter, with no check.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Store {
    pub slice: usize,
    pub position: StepId,
    pub value: StepId,
    /// Takes a pointer to the element and the value, in place of a plain store.
    pub through: Option<Function>,
}

/// A type, in a form that threads can share.
#[derive(Clone, Copy)]
pub struct Described(pub(crate) fn() -> Ty);

/// A `#[func]` of two arguments.
#[derive(Clone, Copy)]
pub struct Function(pub(crate) Callee);

/// One function may have two addresses, which only costs a compilation. Two with one address have
/// the same code.
macro_rules! known_by_address {
    ($($ty:ty),*) => {$(
        impl PartialEq for $ty {
            fn eq(&self, other: &Self) -> bool {
                self.0 as usize == other.0 as usize
            }
        }

        impl Eq for $ty {}

        impl Hash for $ty {
            fn hash<H: Hasher>(&self, state: &mut H) {
                state.write_usize(self.0 as usize);
            }
        }
    )*};
}

known_by_address!(Described, Function);

impl Described {
    pub fn of<T: Value>() -> Self {
        Self(T::__ty)
    }

    pub fn is_integer(self) -> bool {
        matches!(self.0(), Ty::Scalar(Shown::Signed(_) | Shown::Unsigned(_)))
    }

    pub fn is_float(self) -> bool {
        matches!(self.0(), Ty::Scalar(Shown::Float(_)))
    }

    /// The size and the alignment of one in memory.
    pub fn layout(self) -> [usize; 2] {
        let layout = self.0().layout();
        [layout.size as usize, layout.align as usize]
    }

    pub fn element(self) -> isokern_ir::signature::Element {
        self.0().element()
    }

    pub fn passed(self) -> isokern_ir::signature::Element {
        self.0().passed()
    }

    /// The numbers of an element, in order. An `f16` is a float of 16 bits.
    pub fn numbers(self) -> Vec<Shown> {
        let runs = self.element().runs.into_iter();
        runs.flat_map(|run| std::iter::repeat_n(run.number, run.count as usize)).collect()
    }

    /// The position of a struct's or a tuple's field, if it has this type.
    pub fn field(self, name: &str, wanted: Described) -> Result<usize, String> {
        let (ty, wanted) = (self.0(), wanted.0());
        match ty.field_index(name).and_then(|index| Some((index, ty.part(index as u64)?.0))) {
            Some((index, found)) if *found == wanted => Ok(index),
            Some((_, found)) => Err(format!("the field {name:?} is a `{found}`, not a `{wanted}`")),
            None => Err(format!("`{ty}` has no field {name:?}")),
        }
    }
}

impl Function {
    /// From the hidden sibling of a free function.
    pub fn of<A, B, R, T: Twin>(_: unsafe fn(A, B) -> Call<R, T>) -> Self {
        Self(T::describe)
    }
}

/// Runs an entry of the kernel's recipe. Only the kernel itself, and what it inlines, may call it.
///
/// # Safety
///
/// The entry takes a `G` and gives an `R`, and at these coordinates stays within its slices.
#[func]
#[intrinsic(Lowering::enter_recipe)]
pub unsafe fn enter<G: Value, R: Value>(_entry: usize, _coordinates: [usize; 3], _given: G) -> R {
    only_in_kernels("enter")
}

/// A constant that the host chose.
#[func]
#[intrinsic(Lowering::recipe_setting)]
pub fn setting(_index: usize) -> usize {
    only_in_kernels("setting")
}

/// Calls `body` for each number below a constant count: in a loop, or written out for a GPU, so that
/// an array that it indexes stays in registers.
#[func]
#[intrinsic(Lowering::repeat_by_recipe)]
pub fn for_each(_count: usize, _body: impl FnMut(usize)) {
    only_in_kernels("for_each")
}

/// Like [`shared`](crate::shared), for a length that is computed from constants.
#[func]
#[intrinsic(|lowering, arguments| shared_of_length(lowering, T::__ty(), arguments))]
#[track_caller]
pub fn shared_elements<T: Shareable>(_length: usize) -> Shared<T> {
    only_in_kernels("shared_elements")
}

/// A value whose bits are all zero, to stand where none has been computed.
#[func]
#[intrinsic(|lowering, _| lowering.zeroed(T::__ty()))]
pub fn zeroed<T: Plain>() -> T {
    only_in_kernels("zeroed")
}

/// Faults, as indexing does, unless the index is below the length.
#[func]
#[intrinsic(Lowering::checked_position)]
#[track_caller]
pub fn checked_index(_index: usize, _len: usize) -> usize {
    only_in_kernels("checked_index")
}

/// The bits of a number or a `bool`, with zeros above them.
#[func]
#[intrinsic(bits_of_scalar)]
pub fn scalar_bits<T: Plain>(_value: T) -> u64 {
    only_in_kernels("scalar_bits")
}

/// The low bits, as a `T` that [is an integer](Described::is_integer).
#[func]
#[intrinsic(|lowering, arguments| integer_of_bits(lowering, T::__ty(), arguments))]
pub fn integer_from_bits<T: Plain>(_bits: u64) -> T {
    only_in_kernels("integer_from_bits")
}

fn shared_of_length(lowering: &mut Lowering, element: Ty, arguments: &[Place]) -> Flow<Val> {
    let length = lowering.constant_argument(&arguments[0])? as u64;
    shared_array(lowering, element, length)
}

fn bits_of_scalar(lowering: &mut Lowering, arguments: &[Place]) -> Flow<Val> {
    let value = lowering.read(&arguments[0])?;
    let [mut bits] = value.parts[..] else {
        return lowering.error(format!("a `{}` is not one number", value.ty));
    };
    match lowering.type_of(bits) {
        Type::F32 => bits = lowering.cast(Cast::Bits, bits, Type::I32),
        Type::F64 => bits = lowering.cast(Cast::Bits, bits, Type::I64),
        _ => {}
    }
    if lowering.type_of(bits) != Type::I64 {
        bits = lowering.cast(Cast::ZeroExtend, bits, Type::I64);
    }
    Ok(Val::new(u64::__ty(), &[bits]))
}

fn integer_of_bits(lowering: &mut Lowering, to: Ty, arguments: &[Place]) -> Flow<Val> {
    let bits = lowering.read(&arguments[0])?.parts[0];
    match to {
        Ty::Scalar(Shown::Signed(Type::I64) | Shown::Unsigned(Type::I64)) => {
            Ok(Val::new(to, &[bits]))
        }
        Ty::Scalar(Shown::Signed(ty) | Shown::Unsigned(ty)) => {
            Ok(Val::new(to, &[lowering.cast(Cast::Truncate, bits, ty)]))
        }
        _ => lowering.error(format!("a `{to}` is not an integer")),
    }
}
