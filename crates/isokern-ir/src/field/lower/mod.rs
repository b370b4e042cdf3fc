//! Writes a kernel anew for the layouts that it was given.

mod actions;
mod messages;
mod own;
mod pools;
mod walk;
mod wipe;

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Access, Action, Part, Style, Survey, Tree};
use crate::code::{Code, V, exit, rebuild};
use crate::{
    Atomic, AtomicOp, ExitKind, Function, FunctionId, Global, GlobalId, Inst, Layout, Message,
    MessageId, Module, Op, Order, Region, Scope, Type, Value,
};
use own::{Own, Split};
use walk::Memo;

/// A kernel without [`Op::Field`]. Its handles are still parameters, and mean nothing.
pub struct Lowered {
    /// Has one kernel.
    pub module: Module,
    /// What each of the module's globals stands for: a part of one of the trees.
    pub parts: Vec<(usize, Part)>,
}

impl Survey {
    /// With `replicates`, what is [only added](Self::only_added) goes to [`Part::Replicas`]. The
    /// surveyed module has no globals.
    pub fn lower(&self, replicates: bool) -> Lowered {
        let mut module = self.module.clone();
        let mut kernel = module.kernels.swap_remove(self.kernel);
        if self.form.style != Style::Watched {
            (module.functions, kernel.function) = (vec![self.exposed.clone()], FunctionId(0));
        }
        let (mut functions, root) = (std::mem::take(&mut module.functions), kernel.function);
        module.kernels = vec![kernel];
        let tables = RefCell::new(Tables { module, parts: Vec::new(), messages: Vec::new() });
        let replicated = self.only_added().into_keys().filter(|_| replicates).collect();
        let lowering = Lowering { survey: self, tables, replicated };
        for (index, function) in functions.iter_mut().enumerate() {
            lowering.rewrite(function, index == root.0 as usize);
        }
        let Tables { module, parts, .. } = lowering.tables.into_inner();
        Lowered { module: Module { functions, ..module }, parts }
    }
}

/// What the writers of all the kernel's functions have in common.
struct Lowering<'a> {
    survey: &'a Survey,
    tables: RefCell<Tables>,
    /// Trees and columns.
    replicated: Vec<(usize, usize)>,
}

struct Tables {
    module: Module,
    parts: Vec<(usize, Part)>,
    /// The checker tells cells apart by their messages, so two trees never share one.
    messages: Vec<(usize, MessageId)>,
}

impl Lowering<'_> {
    fn rewrite(&self, function: &mut Function, is_kernel: bool) {
        let asks =
            |op| matches!(op, Op::Field(Access { action: Action::Cell | Action::Position, .. }));
        let needs_own = is_kernel || function.body.contains(&asks);
        rebuild(function, |code, body| {
            let (own, memos, splits) = Default::default();
            let writer = Writer { code, lowering: self, survey: self.survey, own, memos, splits };
            writer.region(body, || {
                if let Some(sweep) = self.survey.sweep().filter(|_| needs_own) {
                    writer.on(sweep.tree).find_own_cell(sweep, is_kernel);
                }
            })
        });
    }
}

/// Writes one function.
struct Writer<'c> {
    code: &'c Code,
    lowering: &'c Lowering<'c>,
    survey: &'c Survey,
    own: RefCell<Option<Rc<Own>>>,
    /// The walks whose results can be seen from here.
    memos: RefCell<Vec<Memo>>,
    /// By the old pointer, with an offset.
    splits: RefCell<FxHashMap<Value, (Rc<Split>, u64)>>,
}

impl<'c> Writer<'c> {
    fn on(&self, index: usize) -> On<'_, 'c> {
        On { writer: self, code: self.code, index, tree: &self.survey.trees[index] }
    }

    /// For writing a region, whose values cannot be seen after it.
    fn scoped<T>(&self, write: impl FnOnce() -> T) -> T {
        let known = self.memos.borrow().len();
        let written = write();
        self.memos.borrow_mut().truncate(known);
        written
    }

    fn region(&self, Region { params, insts, exit: end }: Region, begin: impl FnOnce()) -> Region {
        let contents = || {
            begin();
            insts.into_iter().for_each(|inst| self.inst(inst));
            exit(end.kind, &self.code.all(&end.args))
        };
        Region { params, ..self.scoped(|| self.code.region(contents)) }
    }

    fn inst(&self, mut inst: Inst) {
        let regions = std::mem::take(&mut inst.regions).into_iter();
        inst.regions = regions.map(|region| self.region(region, || {})).collect();
        self.code.with(|b| b.location = inst.location);
        let split = inst.args.first().and_then(|first| self.splits.borrow().get(first).cloned());
        match (inst.op, split) {
            (Op::Field(access), _) => {
                let handle = self.code.get(inst.args[0]);
                let mut candidates = self.survey.candidates(access, handle.known());
                candidates.retain(|&at| self.survey.uses.contains_key(&(access.action, at)));
                let results = self.dispatch(&inst, access, &candidates, candidates.len() == 1);
                inst.results
                    .iter()
                    .zip(results)
                    .for_each(|(&old, new)| self.code.replace(old, new));
            }
            (Op::Load { volatile: false }, Some((split, offset))) => {
                let ty = self.code.get(inst.results[0]).ty();
                self.code.replace(inst.results[0], split.load(self.code, offset, ty));
            }
            (Op::Offset, Some((split, offset))) => {
                if let Some(further) = self.code.get(inst.args[1]).known() {
                    let offset = offset.wrapping_add(further.bits());
                    self.splits.borrow_mut().insert(inst.results[0], (split, offset));
                }
                self.code.keep(inst);
            }
            _ => self.code.keep(inst),
        }
    }

    /// Branches on the handle. With no candidate, the survey has shown that no item comes here.
    fn dispatch(
        &self,
        inst: &Inst,
        access: Access,
        candidates: &[usize],
        is_certain: bool,
    ) -> Vec<V<'c>> {
        let lower = |at: usize| {
            let binding = self.survey.bindings[at];
            self.on(binding.tree).act(inst, access, binding, is_certain)
        };
        match *candidates {
            [] => {
                self.code.truth(true).exit_if(ExitKind::Stop, &[]);
                self.code.undefined(&Vec::from_iter(
                    self.code.all(&inst.results).iter().map(|it| it.ty()),
                ))
            }
            [only] => lower(only),
            [first, ref rest @ ..] => self.code.get(inst.args[0]).eq(first as u64).branch_all(
                || self.scoped(|| lower(first)),
                || self.scoped(|| self.dispatch(inst, access, rest, false)),
            ),
        }
    }
}

/// Writes the accesses to one tree.
#[derive(Clone, Copy)]
struct On<'w, 'c> {
    writer: &'w Writer<'c>,
    code: &'c Code,
    index: usize,
    tree: &'c Tree,
}

impl<'c> On<'_, 'c> {
    fn word(self, number: u64) -> V<'c> {
        self.code.constant(Type::I32, number)
    }

    fn style(self) -> Style {
        self.writer.survey.form.style
    }

    fn activates(self) -> bool {
        self.writer.survey.activated(self.index).next().is_some()
    }

    fn deactivates(self) -> bool {
        self.writer.survey.deactivated(self.index).next().is_some()
    }

    fn part(self, part: Part, writable: bool) -> V<'c> {
        let Tables { module, parts, .. } = &mut *self.writer.lowering.tables.borrow_mut();
        let id = parts.iter().position(|&known| known == (self.index, part)).unwrap_or_else(|| {
            let (name, layout) = (self.tree.part_name(part), Layout { size: 8, align: 8 });
            module.add_global(Global { name, layout, constant: false, initial: Vec::new() });
            parts.push((self.index, part));
            parts.len() - 1
        });
        self.code.value(Op::Global { id: GlobalId(id as u32), writable }, &[], Type::Ptr)
    }

    fn message(self, message: Message) -> MessageId {
        let Tables { module, messages, .. } = &mut *self.writer.lowering.tables.borrow_mut();
        let same = messages.iter().find(|&&(tree, id)| tree == self.index && module[id] == message);
        same.map(|known| known.1).unwrap_or_else(|| {
            messages.push((self.index, module.add_message(message)));
            messages[messages.len() - 1].1
        })
    }

    fn element(self, part: Part, writable: bool, index: V<'c>, bytes: u64) -> V<'c> {
        self.part(part, writable).offset(index.to(Type::I64) * bytes)
    }

    /// A word of a part that nothing writes during the launch.
    fn fixed(self, part: Part, index: V<'c>) -> V<'c> {
        self.element(part, false, index, 4).load(Type::I32)
    }

    /// A number that other items may be changing. Any value that it has had will do.
    fn read(self, part: Part, index: V<'c>, ty: Type) -> V<'c> {
        let pointer = self.element(part, false, index, ty.bytes());
        match self.style() != Style::Vectors && (self.activates() || self.deactivates()) {
            true => self.code.value(internal(AtomicOp::Load), &[pointer], ty),
            false => pointer.load(ty),
        }
    }

    /// Gives the old value.
    fn update(self, op: AtomicOp, part: Part, index: V<'c>, operands: &[V<'c>]) -> V<'c> {
        let ty = operands[0].ty();
        let pointer = self.element(part, true, index, ty.bytes());
        self.code.value(internal(op), &[&[pointer], operands].concat(), ty)
    }

    fn set(self, part: Part, index: V<'c>, word: V<'c>) {
        self.code.effect(internal(AtomicOp::Store), &[self.element(part, true, index, 4), word]);
    }

    /// Runs `body` for each number from `first` to before `end`, of which there is at least one.
    fn each(self, first: V<'c>, end: V<'c>, body: impl FnOnce(V<'c>)) {
        self.code.repeat([first], |[number]| {
            body(number);
            let next = number + 1;
            (next.ge(end), [next])
        });
    }
}

fn internal(op: AtomicOp) -> Op {
    Op::Atomic(Atomic { op, order: Order::Relaxed, scope: Scope::Device, internal: true })
}
