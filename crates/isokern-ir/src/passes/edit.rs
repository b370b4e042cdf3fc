//! The tools that passes share for changing a function.

use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;

use crate::{
    Builder, Constant, Exit, ExitKind, Function, Inst, Label, Op, Region, Type, Value, Values,
};

/// Writes a region anew, and replaces values in all that follows.
pub(crate) struct Editor<'a> {
    builder: Builder<&'a mut Function>,
    replaced: FxHashMap<Value, Value>,
}

impl<'a> Deref for Editor<'a> {
    type Target = Builder<&'a mut Function>;

    fn deref(&self) -> &Self::Target {
        &self.builder
    }
}

impl DerefMut for Editor<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.builder
    }
}

impl<'a> Editor<'a> {
    /// Takes the function's body out. The caller puts a new one back.
    pub fn start(function: &'a mut Function) -> (Self, Region) {
        let body = function.body.take();
        (Self { builder: Builder::new(function), replaced: FxHashMap::default() }, body)
    }

    pub fn replace(&mut self, old: Value, new: Value) {
        self.replaced.insert(old, self.current(new));
    }

    pub fn replace_all(&mut self, old: &[Value], new: &[Value]) {
        old.iter().zip(new).for_each(|(&old, &new)| self.replace(old, new));
    }

    /// What stands for the value by now.
    pub fn current(&self, mut value: Value) -> Value {
        while let Some(&new) = self.replaced.get(&value) {
            value = new;
        }
        value
    }

    pub fn update(&self, values: &mut [Value]) {
        if !self.replaced.is_empty() {
            values.iter_mut().for_each(|value| *value = self.current(*value));
        }
    }

    /// Opens a region with parameters of the types that these values have.
    pub fn open_like(&mut self, values: &[Value]) -> Values {
        let types = self.types(values);
        self.open(&types)
    }

    /// Appends an instruction with new results of the types that those in `like` have.
    pub fn nest_like(
        &mut self,
        op: Op,
        args: &[Value],
        regions: Vec<Region>,
        like: &[Value],
    ) -> Values {
        let types = self.types(like);
        self.nest(op, args, regions, &types)
    }

    pub fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    /// Lets `visit` append instructions before each exit, nested ones included, and change it.
    pub fn before_exits(
        &mut self,
        region: &mut Region,
        mut visit: impl FnMut(&mut Self, &mut Exit),
    ) {
        region.for_each_region_mut(&mut |region| {
            self.open(&[]);
            visit(self, &mut region.exit);
            region.insts.extend(self.close(ExitKind::Stop, &[]).insts);
        });
    }

    /// Appends an instruction that gives an existing value a new definition.
    pub fn define(&mut self, result: Value, op: Op, args: &[Value]) {
        let inst = Inst::new(op, args, &[result], self.location);
        self.push(inst);
    }

    pub fn int(&mut self, ty: Type, bits: u64) -> Value {
        self.constant(Constant::new(ty, bits))
    }

    pub fn extend(&mut self, insts: Vec<Inst>) {
        insts.into_iter().for_each(|inst| self.push(inst));
    }

    /// Ends the open region with an exit whose arguments are brought up to date.
    pub fn finish(&mut self, params: Values, mut exit: Exit) -> Region {
        self.update(&mut exit.args);
        Region { params, ..self.close(exit.kind, &exit.args) }
    }

    fn rewrite(&mut self, region: &mut Region, visit: &mut impl FnMut(&mut Self, Inst)) {
        let Region { params, insts, exit } = region.take();
        self.open(&[]);
        for mut inst in insts {
            self.update(&mut inst.args);
            inst.regions.iter_mut().for_each(|nested| self.rewrite(nested, visit));
            self.location = inst.location;
            visit(self, inst);
        }
        *region = self.finish(params, exit);
    }
}

/// Hands over each instruction, after those nested in it. `visit` appends what takes its place.
pub(crate) fn rewrite(function: &mut Function, mut visit: impl FnMut(&mut Editor, Inst)) {
    let (mut editor, mut body) = Editor::start(function);
    editor.rewrite(&mut body, &mut |editor, inst| visit(editor, inst));
    function.body = body;
}

/// Makes each exit of one kind, nested ones included, an exit of another.
pub(crate) fn retarget(region: &mut Region, from: ExitKind, to: ExitKind) {
    region.for_each_region_mut(&mut |region| {
        if region.exit.kind == from {
            region.exit.kind = to;
        }
    });
}

/// Copies code within a function, giving what it defines new values and labels.
#[derive(Default)]
pub(crate) struct Copier {
    values: FxHashMap<Value, Value>,
    labels: FxHashMap<Label, Label>,
}

impl Copier {
    /// A copier that puts each of `new` where the original uses the matching one of `old`.
    pub fn with(old: &[Value], new: &[Value]) -> Self {
        let values = old.iter().copied().zip(new.iter().copied()).collect();
        Self { values, labels: FxHashMap::default() }
    }

    pub fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    pub fn inst(&mut self, function: &mut Function, inst: &Inst) -> Inst {
        let args = inst.args.iter().map(|&arg| self.value(arg)).collect();
        let mut fresh = |label| *self.labels.entry(label).insert_entry(function.new_label()).get();
        let op = match inst.op {
            Op::Block(label) => Op::Block(fresh(label)),
            Op::Loop(label) => Op::Loop(fresh(label)),
            op => op,
        };
        let regions = inst.regions.iter().map(|region| self.region(function, region)).collect();
        let results = self.define(function, &inst.results);
        Inst { op, args, results, regions, location: inst.location }
    }

    /// Appends copies to the editor's open region.
    pub fn append<'a>(&mut self, editor: &mut Editor, insts: impl IntoIterator<Item = &'a Inst>) {
        for inst in insts {
            let copy = self.inst(editor.function(), inst);
            editor.push(copy);
        }
    }

    pub fn region(&mut self, function: &mut Function, region: &Region) -> Region {
        let params = self.define(function, &region.params);
        let insts = region.insts.iter().map(|inst| self.inst(function, inst)).collect();
        Region { params, insts, exit: self.exit(&region.exit) }
    }

    pub fn exit(&self, exit: &Exit) -> Exit {
        let label = |label| self.labels.get(&label).copied().unwrap_or(label);
        let kind = match exit.kind {
            ExitKind::Break(target) => ExitKind::Break(label(target)),
            ExitKind::Continue(target) => ExitKind::Continue(label(target)),
            kind => kind,
        };
        Exit { kind, args: exit.args.iter().map(|&arg| self.value(arg)).collect() }
    }

    fn define(&mut self, function: &mut Function, values: &[Value]) -> Values {
        let mut fresh = |&old: &Value| {
            let new = function.new_value(function.ty(old));
            self.values.insert(old, new);
            new
        };
        values.iter().map(&mut fresh).collect()
    }
}

/// Keeps the values whose mark is true.
pub(crate) fn retain_marked(values: &mut Values, marks: &[bool]) {
    let mut marks = marks.iter();
    values.retain(|_| marks.next() == Some(&true));
}
