//! Functions, regions and instructions.

use smallvec::SmallVec;

use crate::{LocationId, Op, Type};

/// An index into its function's table of types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub type Values = SmallVec<[Value; 4]>;

/// Names one block or loop of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    /// For reports only: any text, and not unique.
    pub name: String,
    /// Whether a fault in this function is reported at the place that called it.
    pub track_caller: bool,
    pub results: Vec<Type>,
    /// Its parameters are the function's.
    pub body: Region,
    /// The type of each value. Passes leave the entries of removed values behind.
    pub types: Vec<Type>,
    /// Every label in use is below this.
    pub label_count: u32,
}

impl Function {
    /// A function with no parameters that returns at once.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            track_caller: false,
            results: Vec::new(),
            body: Region::exiting(ExitKind::Return, &[]),
            types: Vec::new(),
            label_count: 0,
        }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.types[value.index()]
    }

    pub fn new_value(&mut self, ty: Type) -> Value {
        self.types.push(ty);
        Value(self.types.len() as u32 - 1)
    }

    pub fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    /// The instruction that defines each value, by index. Parameters have none.
    pub fn definitions(&self) -> Vec<Option<&Inst>> {
        let mut definitions = vec![None; self.types.len()];
        self.body.walk(&mut |inst| {
            for result in &inst.results {
                definitions[result.index()] = Some(inst);
            }
        });
        definitions
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    /// Only the bodies of functions and loops have any.
    pub params: Values,
    pub insts: Vec<Inst>,
    pub exit: Exit,
}

impl Region {
    /// A region that does nothing but exit.
    pub fn exiting(kind: ExitKind, args: &[Value]) -> Self {
        Self { params: Values::new(), insts: Vec::new(), exit: Exit { kind, args: args.into() } }
    }

    /// Moves it out, and leaves one that stops in its place.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::exiting(ExitKind::Stop, &[]))
    }

    /// Visits each instruction, and then those nested in it, in program order.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Inst)) {
        self.insts.iter().for_each(|inst| inst.walk(visit));
    }

    /// Like [`walk`](Self::walk), with leave to change them.
    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Inst)) {
        for inst in &mut self.insts {
            visit(inst);
            inst.regions.iter_mut().for_each(|region| region.walk_mut(visit));
        }
    }

    /// Whether any instruction, nested ones included, has an operation that passes the test.
    pub fn contains(&self, test: &impl Fn(Op) -> bool) -> bool {
        self.insts.iter().any(|inst| inst.contains(test))
    }

    /// Visits the exits of nested regions, and then this one's.
    pub fn for_each_exit<'a>(&'a self, visit: &mut impl FnMut(&'a Exit)) {
        let nested = self.insts.iter().flat_map(|inst| &inst.regions);
        nested.for_each(|region| region.for_each_exit(visit));
        visit(&self.exit);
    }

    /// Like [`for_each_exit`](Self::for_each_exit), with leave to change the region of each.
    pub fn for_each_region_mut(&mut self, visit: &mut impl FnMut(&mut Region)) {
        let nested = self.insts.iter_mut().flat_map(|inst| &mut inst.regions);
        nested.for_each(|region| region.for_each_region_mut(visit));
        visit(self);
    }

    /// Visits each argument of each instruction and exit, nested ones included.
    pub fn for_each_use(&self, visit: &mut impl FnMut(Value)) {
        self.insts.iter().for_each(|inst| inst.for_each_use(visit));
        self.exit.args.iter().copied().for_each(visit);
    }

    /// Replaces each argument of each instruction and exit, nested ones included.
    pub fn map_uses(&mut self, map: &mut impl FnMut(Value) -> Value) {
        for inst in &mut self.insts {
            inst.args.iter_mut().for_each(|arg| *arg = map(*arg));
            inst.regions.iter_mut().for_each(|region| region.map_uses(map));
        }
        self.exit.args.iter_mut().for_each(|arg| *arg = map(*arg));
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    pub args: Values,
    pub results: Values,
    /// Two for an `If`, one for a `Block` or `Loop`, and otherwise none.
    pub regions: Vec<Region>,
    pub location: LocationId,
}

impl Inst {
    /// An instruction without regions.
    pub fn new(op: Op, args: &[Value], results: &[Value], location: LocationId) -> Self {
        Self { op, args: args.into(), results: results.into(), regions: Vec::new(), location }
    }

    /// Visits this instruction and those nested in it, in program order.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Inst)) {
        visit(self);
        self.regions.iter().for_each(|region| region.walk(visit));
    }

    /// Whether this instruction or a nested one has an operation that passes the test.
    pub fn contains(&self, test: &impl Fn(Op) -> bool) -> bool {
        test(self.op) || self.regions.iter().any(|region| region.contains(test))
    }

    /// Visits each argument, those in nested regions included.
    pub fn for_each_use(&self, visit: &mut impl FnMut(Value)) {
        self.args.iter().copied().for_each(&mut *visit);
        self.regions.iter().for_each(|region| region.for_each_use(visit));
    }
}

/// How a region ends.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Exit {
    pub kind: ExitKind,
    pub args: Values,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExitKind {
    /// Gives the results of the `If` or `Block` that holds this region.
    Yield,
    /// Gives the results of an enclosing `Block` or `Loop`.
    Break(Label),
    /// Starts the next iteration of an enclosing `Loop`, with new parameters.
    Continue(Label),
    /// Gives the function's results.
    Return,
    /// Ends the item from any depth of calls, with no report. It also closes a region whose end
    /// cannot be reached, as after a check that always fails.
    Stop,
}
