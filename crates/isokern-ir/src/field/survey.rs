//! Learns what a kernel does to the trees that it is given.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Access, Action, Kind, Part, Tree};
use crate::{
    Binary, Constant, ExitKind, Function, Inst, LocationId, Module, Op, Type, Value, analysis,
    passes,
};

/// What one of a kernel's parameters is a handle of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    pub parameter: usize,
    pub tree: usize,
    pub node: usize,
    pub field: Option<usize>,
}

/// What suits a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    pub style: Style,
    pub group_items: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Style {
    /// For the checker: each call and access stays as it was written, with a `Touch` beside it.
    Watched,
    /// Items are lanes, for which a gather is dear and an atomic load dearer.
    Vectors,
    Threads,
}

/// How a launch covers the active cells of a level: block by block of its pool's list.
#[derive(Clone, Copy, Debug)]
pub struct Sweep {
    pub tree: usize,
    pub node: usize,
    /// In a block.
    pub cells: u64,
    pub group_items: u64,
    /// The groups for each block, or `None` if a group takes several blocks.
    pub groups: Option<u64>,
    /// The mask or the lengths that say which cells of a block are active, with their node.
    pub filter: Option<(Part, usize)>,
    /// The kernel may change that part, so it goes by a snapshot.
    pub needs_snapshot: bool,
}

impl Sweep {
    pub fn group_count(&self, blocks: u64) -> u64 {
        match self.groups {
            Some(groups) => blocks * groups,
            None => (blocks * self.cells).div_ceil(self.group_items),
        }
    }
}

/// What a coordinate differs from by a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Base {
    Zero,
    /// That of the item's own cell along this axis.
    Own(usize),
    Other(Value),
}

/// A tree's place among the kernel's, and a node's, field's or column's in the tree.
type Within = (usize, usize);

pub struct Survey {
    pub(super) module: Module,
    pub(super) kernel: usize,
    pub(super) exposed: Function,
    pub(super) trees: Vec<Arc<Tree>>,
    pub(super) bindings: Vec<Binding>,
    pub(super) form: Form,
    /// For the coordinates in `exposed`.
    pub(super) sums: FxHashMap<Value, (Base, i32)>,
    /// How often each action may be done to each binding.
    pub(super) uses: BTreeMap<(Action, usize), u64>,
    /// The fields that an item may write outside its own cell.
    pub(super) written_elsewhere: BTreeSet<Within>,
    sweep: Option<Sweep>,
    activated: BTreeSet<Within>,
    deactivated: BTreeSet<Within>,
}

impl Survey {
    /// The module is verified. An error is a sentence about the kernel.
    pub fn new(
        module: &Module,
        kernel: usize,
        trees: Vec<Arc<Tree>>,
        bindings: Vec<Binding>,
        form: Form,
    ) -> Result<Self, String> {
        let mut module = module.clone();
        let root = module.kernels[kernel].function;
        make_handles_constant(&mut module[root], &bindings);
        let exposed = passes::expose(&module, &module.kernels[kernel]);
        let (sums, uses, written_elsewhere, activated, deactivated) = Default::default();
        let mut survey = Self {
            module,
            kernel,
            exposed: exposed.clone(),
            trees,
            bindings,
            form,
            sums,
            uses,
            written_elsewhere,
            sweep: None,
            activated,
            deactivated,
        };
        survey.look_through(&exposed)?;
        Ok(survey)
    }

    pub fn sweep(&self) -> Option<Sweep> {
        self.sweep
    }

    /// The sparse nodes of a tree whose cells it may activate, with the sparse ones above them.
    pub fn activated(&self, tree: usize) -> impl Iterator<Item = usize> {
        self.activated.iter().filter(move |it| it.0 == tree).map(|it| it.1)
    }

    /// Those that it may deactivate, with those below them.
    pub fn deactivated(&self, tree: usize) -> impl Iterator<Item = usize> {
        self.deactivated.iter().filter(move |it| it.0 == tree).map(|it| it.1)
    }

    /// The columns to which it only adds, and whose numbers have one type. Each comes with how many
    /// places in the kernel add to it.
    pub fn only_added(&self) -> BTreeMap<Within, u64> {
        let (mut added, mut others) = (BTreeMap::new(), Vec::new());
        for (&(action, binding), &count) in self.uses.iter().filter(|it| it.0.0.is_typed()) {
            let Binding { tree, field, .. } = self.bindings[binding];
            let column = (tree, self.trees[tree].place(field.expect("it is typed")).0);
            match action {
                Action::Add => *added.entry(column).or_default() += count,
                _ => others.push(column),
            }
        }
        added.retain(|&(index, column), _| {
            let tree = &self.trees[index];
            let fields = tree.columns()[column].fields.iter();
            let types = fields.flat_map(|it| &tree.fields[it.0].numbers).map(|it| it.ty());
            !others.contains(&(index, column))
                && self.deactivated(index).next().is_none()
                && BTreeSet::from_iter(types).len() == 1
        });
        added
    }

    /// Whether any of these is done to a binding that passes the test.
    pub(super) fn does(&self, actions: &[Action], test: impl Fn(Binding) -> bool) -> bool {
        self.uses.keys().any(|&(action, at)| actions.contains(&action) && test(self.bindings[at]))
    }

    /// The bindings that a handle may stand for.
    pub(super) fn candidates(&self, access: Access, handle: Option<Constant>) -> Vec<usize> {
        let fits = |&at: &usize| {
            let Binding { tree, field, .. } = self.bindings[at];
            let (tree, bytes) = (&self.trees[tree], u64::from(access.bytes));
            handle.is_none_or(|handle| handle.bits() == at as u64)
                && tree.axes == usize::from(access.axes)
                && (bytes == 0
                    || field.is_some_and(|field| {
                        access.bytes == Access::ANY_SIZE || tree.fields[field].bytes() == bytes
                    }))
        };
        (0..self.bindings.len()).filter(fits).collect()
    }

    /// How far a cell is from the item's own, if that is constant and both levels number their
    /// contents alike. Nothing in the tree is deactivated, so the item's block stays its own.
    pub(super) fn distance(&self, binding: Binding, cell: &[Value]) -> Option<Vec<i32>> {
        let sweep = self.sweep.filter(|sweep| sweep.tree == binding.tree)?;
        let tree = &self.trees[sweep.tree];
        let pool = tree.level(sweep.node).pool;
        let shapes = |node| tree.path_within(node, pool).map(|node| tree.nodes[node].shape);
        let is_aligned = tree.level(binding.node).pool == pool
            && shapes(binding.node).eq(shapes(sweep.node))
            && self.deactivated(sweep.tree).next().is_none();
        let along = |(axis, value)| match self.sums.get(value) {
            Some(&(Base::Own(own), distance)) if own == axis && is_aligned => Some(distance),
            _ => None,
        };
        cell.iter().enumerate().map(along).collect()
    }

    /// Whether the cell is the item's own, and so known to be active.
    pub(super) fn is_own(&self, binding: Binding, cell: &[Value]) -> bool {
        let tree = &self.trees[binding.tree];
        let is_implied = |node: usize| {
            tree.nodes[node].kind == Kind::Dense
                || self.sweep.is_some_and(|sweep| tree.is_within(sweep.node, node))
        };
        self.distance(binding, cell).is_some_and(|all| all.iter().all(|&along| along == 0))
            && tree.path(binding.node).all(is_implied)
    }

    fn look_through(&mut self, function: &Function) -> Result<(), String> {
        let (definitions, mut found) = (function.definitions(), Vec::new());
        function.body.walk(&mut |inst| {
            if let Op::Field(access) = inst.op {
                let handle = constant(&definitions, inst.args[0]);
                let cell = inst.args.get(1..=access.axes.into()).unwrap_or_default();
                self.sums.extend(cell.iter().map(|&value| (value, sum(&definitions, value))));
                let candidates = self.candidates(access, handle).into_iter();
                let candidates =
                    candidates.filter(|&at| may_be(function, &definitions, inst.args[0], at, 4));
                found.extend(candidates.map(|at| (access.action, at, cell, handle.is_some())));
            }
        });
        let mut swept = BTreeSet::new();
        for &(action, at, _, is_certain) in &found {
            let Binding { tree: index, node, .. } = self.bindings[at];
            let tree = &self.trees[index];
            match action {
                // If the handle is only chosen later, it is a fault.
                _ if action.is_of_list() && !tree.nodes[node].kind.is_dynamic() && is_certain => {
                    let level = tree.label(node);
                    return Err(format!("it uses {level} as a list, which must be `dynamic`"));
                }
                Action::Cell | Action::Position => _ = swept.insert((index, node)),
                Action::Deactivate | Action::Clear => {
                    let below = (0..tree.nodes.len()).filter(|&it| tree.is_within(it, node));
                    self.deactivated.extend(below.map(|node| (index, node)));
                }
                _ => {}
            }
            *self.uses.entry((action, at)).or_default() += 1;
        }
        self.choose_sweep(swept)?;
        for (action, at, cell, _) in found {
            use Action::{Activate, Add, Append, TryActivate, Write};
            let binding @ Binding { tree: index, node, field, .. } = self.bindings[at];
            let activates = matches!(action, Write | Add | Activate | TryActivate);
            if activates && !self.is_own(binding, cell) || action == Append {
                let tree = &self.trees[index];
                let sparse = tree.path(node).filter(|&node| tree.nodes[node].kind != Kind::Dense);
                self.activated.extend(sparse.map(|node| (index, node)));
                self.written_elsewhere.extend(field.map(|field| (index, field)));
            }
        }
        if let Some(sweep) = &mut self.sweep {
            let filtered = sweep.filter.map(|(_, node)| (sweep.tree, node));
            sweep.needs_snapshot = filtered
                .is_some_and(|it| self.activated.contains(&it) || self.deactivated.contains(&it));
        }
        Ok(())
    }

    fn choose_sweep(&mut self, swept: BTreeSet<Within>) -> Result<(), String> {
        let Some(&(index, node)) = swept.first() else { return Ok(()) };
        if swept.len() > 1 {
            let levels = swept.iter().map(|&(tree, node)| self.trees[tree].label(node));
            return Err(format!(
                "it may call `cell()` on {}, but a launch runs over one level",
                Vec::from_iter(levels).join(" and on ")
            ));
        }
        let is_id = |op| matches!(op, Op::Builtin(_));
        if analysis::uses_groups(&self.module, self.kernel) || self.exposed.body.contains(&is_id) {
            return Err(
                "its items are arranged to suit the layout, so beside `cell()` it can use no \
                        id, barrier, shared memory or sub-group operation"
                    .into(),
            );
        }
        if self.module.kernels[self.kernel].group_size.is_some() {
            return Err(
                "it calls `cell()`, so the layout decides its groups: remove `group`".into()
            );
        }
        let (tree, Form { style, group_items: most }) = (&self.trees[index], self.form);
        let (cells, pool) = (tree.level(node).contents, tree.level(node).pool);
        let least = if style == Style::Vectors { 16 } else { 32 };
        let (group_items, groups) = match cells {
            _ if cells < least && pool.is_some() => (most.min(256), None),
            _ if cells <= most => (cells, Some(1)),
            _ => {
                let items = cells.div_ceil(cells.div_ceil(most)).next_multiple_of(64).min(most);
                (items, Some(cells.div_ceil(items)))
            }
        };
        let is_masked = |&node: &usize| tree.nodes[node].kind == Kind::Bitmasked;
        let filter = match tree.nodes[node].kind {
            Kind::Dynamic { .. } => Some((Part::Lengths(node), node)),
            _ => tree.path_within(node, pool).find(is_masked).map(|it| (Part::Mask(it), it)),
        };
        let needs_snapshot = false;
        self.sweep =
            Some(Sweep { tree: index, node, cells, group_items, groups, filter, needs_snapshot });
        Ok(())
    }
}

/// Each handle becomes its binding's place in the list.
fn make_handles_constant(function: &mut Function, bindings: &[Binding]) {
    for (index, binding) in bindings.iter().enumerate() {
        let handle = function.body.params[binding.parameter];
        function.body.params[binding.parameter] = function.new_value(function.ty(handle));
        let constant = Op::Const((index as u32).into());
        function.body.insts.insert(0, Inst::new(constant, &[], &[handle], LocationId::UNKNOWN));
    }
}

fn constant(definitions: &[Option<&Inst>], value: Value) -> Option<Constant> {
    if let Op::Const(constant) = definitions[value.index()]?.op { Some(constant) } else { None }
}

/// Whether a handle can have this value, as far as so many choices in a row show.
fn may_be(
    function: &Function,
    definitions: &[Option<&Inst>],
    handle: Value,
    binding: usize,
    depth: u32,
) -> bool {
    let Some(inst) = definitions[handle.index()].filter(|_| depth > 0) else { return true };
    let can = |value| may_be(function, definitions, value, binding, depth - 1);
    match inst.op {
        Op::Const(constant) => constant.bits() == binding as u64,
        Op::Select => can(inst.args[1]) || can(inst.args[2]),
        // A choice between 0 and 1 has become this.
        Op::Cast(_) if function.ty(inst.args[0]) == Type::Bool => binding <= 1,
        Op::If => inst.regions.iter().any(|region| {
            let result = inst.results.iter().position(|&it| it == handle);
            region.exit.kind == ExitKind::Yield && result.is_none_or(|at| can(region.exit.args[at]))
        }),
        _ => true,
    }
}

fn sum(definitions: &[Option<&Inst>], mut value: Value) -> (Base, i32) {
    let known = |value| constant(definitions, value).map(|constant| constant.signed() as i32);
    let mut total = 0i32;
    while let Some(inst) = definitions[value.index()] {
        let (rest, term) = match (inst.op, &inst.args[..]) {
            (Op::Const(constant), _) => {
                return (Base::Zero, total.wrapping_add(constant.signed() as i32));
            }
            (Op::Field(Access { action: Action::Cell, .. }), _) => {
                let axis = inst.results.iter().position(|&result| result == value);
                return (axis.map_or(Base::Other(value), Base::Own), total);
            }
            (Op::Binary(Binary::Add), &[a, b]) if known(a).is_some() => (b, known(a)),
            (Op::Binary(Binary::Add), &[a, b]) => (a, known(b)),
            (Op::Binary(Binary::Sub), &[a, b]) => (a, known(b).map(i32::wrapping_neg)),
            _ => break,
        };
        let Some(term) = term else { break };
        (value, total) = (rest, total.wrapping_add(term));
    }
    (Base::Other(value), total)
}
