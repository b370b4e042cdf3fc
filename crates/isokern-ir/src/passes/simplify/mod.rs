//! Rebuilds the function from the top, making each instruction as simple as what is known allows.
//!
//! Constant folding, algebra, common subexpressions and the removal of checks and branches that
//! [ranges](crate::analysis::ranges) decide all feed one another, so they share one walk.
//! Constants and builtins end up at the top of the body, once each, and values are numbered anew.

mod cast;
mod float;
mod integer;
mod logic;
mod make;

use rustc_hash::FxHashMap;

use super::Context;
use crate::analysis::ranges::{Facts, Trends, trends};
use crate::analysis::{Expression, Range};
use crate::{
    Builder, Constant, Exit, ExitKind, Function, Inst, Label, Module, Op, Region, Type, Value,
    Values,
};

pub(super) fn simplify(function: &mut Function, context: &mut Context) {
    let blank = Function { label_count: function.label_count, ..Function::new(&function.name) };
    let mut simplifier = Simplifier {
        old: function,
        builder: Builder::new(blank),
        module: context.module,
        fast_math: context.kernel.fast_math,
        trends: trends(function, context.specialization),
        facts: Facts::new(context.specialization.group_size),
        renamed: vec![Value(0); function.types.len()],
        pool: Vec::new(),
        available: FxHashMap::default(),
        scoped: Vec::new(),
        targets: Vec::new(),
        nesting: 0,
    };
    let mut body = simplifier.region(&function.body, Entry::Function);
    body.insts.splice(0..0, simplifier.pool);
    *function = Function { body, ..simplifier.builder.into_function() };
}

/// Apart from `old`, `trends` and the indices of `renamed`, all values here are the new ones.
struct Simplifier<'a> {
    old: &'a Function,
    builder: Builder<Function>,
    module: &'a Module,
    fast_math: bool,
    trends: Trends,
    facts: Facts,
    renamed: Vec<Value>,
    /// The instructions without arguments, which go to the top.
    pool: Vec<Inst>,
    available: FxHashMap<(Expression, Type), Value>,
    /// The keys of `available` that belong to open regions, innermost last.
    scoped: Vec<(Expression, Type)>,
    targets: Vec<Target>,
    /// How many rules are waiting for the one being tried.
    nesting: u32,
}

/// An enclosing instruction, and what the exits seen so far pass as its results.
struct Target {
    label: Option<Label>,
    /// For each result: the value if all pass the same, and the range.
    passed: Option<Vec<(Option<Value>, Range)>>,
}

enum Entry<'a> {
    Function,
    Arm(Value, bool),
    /// A block or loop, with its arguments.
    Body(&'a [Value]),
}

fn unreachable_end() -> Exit {
    Exit { kind: ExitKind::Stop, args: Values::new() }
}

impl Simplifier<'_> {
    fn region(&mut self, old: &Region, entry: Entry) -> Region {
        let (facts, scoped) = (self.facts.mark(), self.scoped.len());
        let params: Values = old.params.iter().map(|&param| self.rename(param)).collect();
        match entry {
            Entry::Function => {}
            Entry::Arm(condition, truth) => self.facts.assume(condition, truth),
            Entry::Body(initial) => {
                for ((&param, &initial), old) in params.iter().zip(initial).zip(&old.params) {
                    self.facts.declare_parameter(param, initial, self.trends.get(old));
                }
            }
        }
        self.builder.open(&[]);
        let exit = self.contents(old);
        self.arrive(&exit);
        self.facts.forget(facts);
        for key in self.scoped.drain(scoped..) {
            self.available.remove(&key);
        }
        Region { params, ..self.builder.close(exit.kind, &exit.args) }
    }

    /// Appends a region's instructions to the open one, and gives the exit that is reached.
    fn contents(&mut self, old: &Region) -> Exit {
        for inst in &old.insts {
            self.builder.location = inst.location;
            if let Some(exit) = self.instruction(inst) {
                return exit;
            }
        }
        // Constants that hold only on this path would hide that several exits pass one value.
        let args = old.exit.args.iter().map(|arg| self.chosen(self.renamed[arg.index()]));
        Exit { kind: old.exit.kind, args: args.collect() }
    }

    /// Gives an exit if nothing after the instruction can run.
    fn instruction(&mut self, inst: &Inst) -> Option<Exit> {
        let mut args: Values =
            inst.args.iter().map(|arg| self.operand(self.renamed[arg.index()])).collect();
        if inst.op.is_pure() {
            let result = inst.results[0];
            self.renamed[result.index()] = self.make(inst.op, &args, self.old.ty(result));
            return None;
        }
        if let Some(constant) = self.loaded_constant(inst, &args) {
            self.renamed[inst.results[0].index()] = self.constant(constant);
            return None;
        }
        let truth = match inst.op {
            Op::If | Op::Check(_) => self.facts.truth(args[0]),
            _ => None,
        };
        match (inst.op, truth) {
            (Op::If, Some(truth)) => return self.taken_arm(inst, truth),
            (Op::If | Op::Block(_) | Op::Loop(_), _) => return self.nested(inst, args),
            (Op::Check(_), Some(true)) => return None,
            (Op::Check(_), Some(false)) => args[0] = self.constant(false),
            (Op::Check(_), None) => self.facts.assume(args[0], true),
            _ => {}
        }
        let results: Values = inst.results.iter().map(|&result| self.rename(result)).collect();
        self.builder.push(Inst::new(inst.op, &args, &results, inst.location));
        (truth == Some(false)).then(unreachable_end)
    }

    /// What a load from a fixed place in the module's data gives.
    fn loaded_constant(&self, inst: &Inst, args: &[Value]) -> Option<Constant> {
        let Op::Load { volatile: false } = inst.op else { return None };
        let (base, offset) = self.defined().displaced(args[0]);
        let Op::Data(id) = self.defined().get(base)?.op else { return None };
        let ty = Some(self.old.ty(inst.results[0])).filter(|&ty| ty != Type::Ptr)?;
        let rest = self.module[id].bytes.get(usize::try_from(offset).ok()?..)?;
        let bytes = rest.get(..ty.bytes() as usize)?.iter().rev();
        Some(Constant::new(ty, bytes.fold(0, |bits, &byte| bits << 8 | u64::from(byte))))
    }

    fn taken_arm(&mut self, inst: &Inst, truth: bool) -> Option<Exit> {
        let exit = self.contents(&inst.regions[usize::from(!truth)]);
        if exit.kind != ExitKind::Yield {
            return Some(exit);
        }
        for (result, arg) in inst.results.iter().zip(exit.args) {
            self.renamed[result.index()] = arg;
        }
        None
    }

    fn nested(&mut self, inst: &Inst, args: Values) -> Option<Exit> {
        let first_inner = Value(self.builder.function().types.len() as u32);
        self.targets.push(Target { label: inst.op.label(), passed: None });
        let mut regions = Vec::new();
        for (region, truth) in inst.regions.iter().zip([true, false]) {
            let entry =
                if inst.op == Op::If { Entry::Arm(args[0], truth) } else { Entry::Body(&args) };
            regions.push(self.region(region, entry));
        }
        let passed = self.targets.pop().and_then(|target| target.passed);
        if inst.op == Op::If && regions[0].yields() != regions[1].yields() {
            self.facts.assume(args[0], regions[0].yields());
        }
        let results: Values = inst.results.iter().map(|&result| self.rename(result)).collect();
        self.builder.push(Inst { regions, ..Inst::new(inst.op, &args, &results, inst.location) });
        let Some(passed) = passed else { return Some(unreachable_end()) };
        for ((old, new), (same, range)) in inst.results.iter().zip(results).zip(passed) {
            self.facts.declare(new, range);
            let outer = same.filter(|&value| value < first_inner || self.is_pooled(value));
            self.renamed[old.index()] = outer.unwrap_or_else(|| self.operand(new));
        }
        None
    }

    fn arrive(&mut self, exit: &Exit) {
        let mut targets = self.targets.iter_mut().rev();
        let target = match exit.kind {
            ExitKind::Yield => targets.next(),
            ExitKind::Break(label) => targets.find(|target| target.label == Some(label)),
            _ => None,
        };
        let Some(target) = target else { return };
        let arriving = exit.args.iter().map(|&arg| (Some(arg), self.facts.range(arg)));
        let passed = target.passed.get_or_insert_with(|| arriving.clone().collect());
        for ((same, range), (value, more)) in passed.iter_mut().zip(arriving) {
            (*same, *range) = (same.filter(|&same| Some(same) == value), range.union(more));
        }
    }

    /// A new value, of which nothing is known yet, for an old one.
    fn rename(&mut self, old: Value) -> Value {
        let ty = self.old.ty(old);
        let new = self.builder.function().new_value(ty);
        self.facts.declare(new, Range::full(ty));
        self.renamed[old.index()] = new;
        new
    }

    /// Looks through selects whose condition has been settled since they were made.
    fn chosen(&self, mut value: Value) -> Value {
        while let Some([condition, if_true, if_false]) = self.facts.definitions.select(value)
            && let Some(truth) = self.facts.range(condition).constant()
        {
            value = if truth == Constant::from(true) { if_true } else { if_false };
        }
        value
    }

    /// The simplest value that equals this one here.
    fn operand(&mut self, value: Value) -> Value {
        let value = self.chosen(value);
        match self.facts.range(value).constant() {
            Some(constant) if !self.is_constant(value) => self.constant(constant),
            _ => value,
        }
    }
}
