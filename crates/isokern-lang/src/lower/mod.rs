//! From twins to IR.
//!
//! rustc has already checked the code, so the lowering only carries types along: each [`Val`] has
//! its [`Ty`], and a function is lowered once for each set of argument types. Aggregates are split
//! into scalars. Mutable variables live in private memory, which the passes turn into registers.
//!
//! The tree does not show where rustc inserted a dereference, so whatever needs a number, a field or
//! an element looks through any references that it is given. `coerce` repeats rustc's coercions.

mod aggregate;
mod call;
mod closure;
mod coerce;
mod compare;
mod constant;
mod control;
mod emit;
mod expr;
mod global;
mod iterate;
mod kernel;
mod memory;
mod operator;
mod pattern;
mod place;
mod pointer;
mod shape;
mod signature;
mod splice;
mod text;
mod ty;

use std::fmt;
use std::rc::Rc;

use isokern_ir::{
    Builder, Constant, Data, DataId, ExitKind, Function, GlobalId, Inst, Label, Location,
    LocationId, Message, MessageId, Module, Value, Values,
};
use rustc_hash::FxHashMap;

pub use kernel::KernelDescription;
pub(crate) use shape::shapes;
pub use shape::{Field, Shape};
pub(crate) use ty::Kind;
pub use ty::Ty;

use crate::recipe::Recipe;
use crate::twin::probe::Answer;
use crate::twin::tree::{Closure, Probe, TargetId, VariableId};
use crate::twin::{Declared, Description, Instance};

/// The lowering recurses, and this keeps it within a stack of some tens of megabytes.
const MAX_DEPTH: usize = 2000;

/// Something in a kernel that cannot be run and that rustc could not be made to refuse.
#[derive(Debug)]
pub struct BuildError {
    message: String,
    location: Location,
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.location, self.message)
    }
}

impl std::error::Error for BuildError {}

/// Why an expression has no value.
pub enum Stop {
    /// Control left it. Whoever opened the current region closes it with this exit.
    Exit(ExitKind, Values),
    Error(Box<BuildError>),
}

pub type Flow<T> = Result<T, Stop>;

/// A value: one IR value for each scalar, or a pointer to a copy if it is large.
#[derive(Clone)]
pub struct Val {
    pub(crate) ty: Ty,
    pub(crate) parts: Values,
}

impl Val {
    pub(crate) fn new(ty: Ty, parts: &[Value]) -> Self {
        Self { ty, parts: parts.into() }
    }

    pub(crate) fn unit() -> Self {
        Self::new(Ty::unit(), &[])
    }

    pub(crate) fn bool(value: Value) -> Self {
        Self::new(Ty::BOOL, &[value])
    }

    pub(crate) fn usize(value: Value) -> Self {
        Self::new(Ty::USIZE, &[value])
    }
}

/// Where a value is.
#[derive(Clone)]
pub enum Place {
    /// An immutable variable or a temporary, which gets memory only if it needs an address.
    Value(Val),
    Memory(Ty, Value),
    /// What this slice refers to.
    Elements(Val),
}

/// Where control flow meets: the end of a function, branch, loop or labelled block.
#[derive(Default)]
struct Join {
    /// Set by the first value that arrives.
    ty: Option<Ty>,
}

struct Target {
    id: TargetId,
    leave: Label,
    /// How the next iteration of a loop is reached.
    repeat: Option<ExitKind>,
    join: Join,
}

/// One call of a function or closure. Several share an IR function when they are inlined.
struct Frame {
    instance: Rc<Instance>,
    variables: Vec<Option<Place>>,
    /// The closures that point to a variable.
    borrowers: Vec<(VariableId, *const Closure)>,
    targets: Vec<Target>,
    /// The block that `return` leaves, if the frame is inlined.
    inlined: Option<Label>,
    result: Join,
    /// A closure does not say.
    returns: Option<Declared>,
    returns_slice: bool,
    /// Everything in the frame keeps the location of its call.
    tracks_caller: bool,
}

/// The IR function that is being written.
struct Output {
    builder: Builder<Function>,
    /// Instructions that go before the rest, so that their results are visible everywhere.
    prologue: Vec<Inst>,
    constants: FxHashMap<Constant, Value>,
    known: FxHashMap<Value, Constant>,
    /// The values that are the start of a global.
    globals: FxHashMap<Value, GlobalId>,
    /// The extra parameter through which a large result is returned.
    result_pointer: Option<Value>,
    /// The recipe's parameters, if this is the kernel's function.
    operands: Option<Rc<[Val]>>,
}

impl Output {
    fn new(name: &str) -> Self {
        Self {
            builder: Builder::new(Function::new(name)),
            prologue: Vec::new(),
            constants: FxHashMap::default(),
            known: FxHashMap::default(),
            globals: FxHashMap::default(),
            result_pointer: None,
            operands: None,
        }
    }
}

pub struct Lowering {
    recipe: Rc<Recipe>,
    module: Module,
    locations: FxHashMap<Location, LocationId>,
    messages: FxHashMap<Message, MessageId>,
    data: FxHashMap<Data, DataId>,
    /// In the order of the module's.
    globals: Vec<global::Used>,
    /// The kernel may write any global of these types.
    written_types: Vec<Ty>,
    pointers: pointer::PointerUse,
    /// Whether a borrowed variable has one address, where it could have a copy for each borrow.
    keeps_addresses: bool,
    /// By the address of their `Callee`. One that has two addresses is only lowered twice.
    descriptions: FxHashMap<usize, Rc<Description>>,
    functions: Vec<call::Lowered>,
    /// The functions whose lowering has begun and not ended.
    calls: Vec<Rc<Instance>>,
    /// Closures that point to a variable which was assigned after they were made.
    outdated: Vec<*const Closure>,
    /// Each time so far that a closure was called, or if the flag is set, made.
    closure_uses: Vec<(*const Closure, bool)>,
    /// How many expressions are open, across all calls.
    depth: usize,
    output: Output,
    frame: Frame,
}

impl Lowering {
    pub(crate) fn builder(&mut self) -> &mut Builder<Function> {
        &mut self.output.builder
    }

    pub(crate) fn error<T>(&self, message: impl fmt::Display) -> Flow<T> {
        let location = self.module[self.output.builder.location].clone();
        Err(Stop::Error(BuildError { message: message.to_string(), location }.into()))
    }

    /// For what only a mismatch between the macros and this crate could cause.
    fn malformed<T>(&self) -> Flow<T> {
        self.error("isokern misread this code; please report it")
    }

    fn answer<T>(&self, probe: Probe, read: impl FnOnce(&Answer) -> Option<T>) -> Flow<T> {
        self.frame.instance.answers.get(probe).and_then(read).map_or_else(|| self.malformed(), Ok)
    }

    fn location_id(&mut self, location: Location) -> LocationId {
        let entry = self.locations.entry(location);
        *entry.or_insert_with_key(|location| self.module.add_location(location.clone()))
    }

    /// Lowers something with its location.
    fn at<T>(
        &mut self,
        line: u32,
        column: u32,
        lower: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<T> {
        if self.depth == MAX_DEPTH {
            return self.error(format!(
                "expressions and calls nest more than {MAX_DEPTH} deep: name some parts with `let`"
            ));
        }
        let outer = self.output.builder.location;
        if !self.frame.tracks_caller {
            let location = Location { file: self.frame.instance.code.file.into(), line, column };
            self.output.builder.location = self.location_id(location);
        }
        self.depth += 1;
        let result = lower(self);
        self.depth -= 1;
        self.output.builder.location = outer;
        result
    }
}
