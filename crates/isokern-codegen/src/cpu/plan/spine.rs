//! Chooses what runs once for a whole group: the constructs that hold barriers, those that decide
//! the way through them, and the values that these need.

use isokern_ir::analysis::uniformity::{Lanes, Question, Shape, Uniformity};
use isokern_ir::{ExitKind, Function, Inst, Op, Region, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Table, is_repeatable};

pub struct Spine<'a> {
    table: &'a Table,
    uniformity: Uniformity<'a>,
    definitions: Vec<Option<&'a Inst>>,
    /// What is passed to each parameter of a loop and each result of a construct.
    sources: FxHashMap<Value, (&'a Inst, Vec<Value>)>,
    /// For each construct, those that an exit leaves on its way to it.
    crossed: FxHashMap<*const Inst, Vec<&'a Inst>>,
    constructs: FxHashSet<*const Inst>,
    once: FxHashSet<Value>,
}

impl<'a> Spine<'a> {
    pub fn new(function: &'a Function, table: &'a Table, group_size: [u32; 3]) -> Option<Self> {
        let question = Question {
            lanes: Lanes::group(group_size),
            types: &table.types,
            constant: &|value| table.constant(value),
            params: &[],
            may_guess: &|_| false,
        };
        let mut spine = Self {
            table,
            uniformity: Uniformity::new(&function.body, &question),
            definitions: function.definitions(),
            sources: FxHashMap::default(),
            crossed: FxHashMap::default(),
            constructs: FxHashSet::default(),
            once: function.body.params.iter().copied().collect(),
        };
        let mut waiting = Vec::new();
        spine.survey(&function.body, &mut Vec::new(), &mut waiting);
        // A lone item has nobody to wait for.
        if group_size != [1; 3] {
            waiting.into_iter().try_for_each(|construct| spine.include(construct))?;
        }
        Some(spine)
    }

    pub fn has_construct(&self, inst: &Inst) -> bool {
        self.constructs.contains(&std::ptr::from_ref(inst))
    }

    /// The values that must be computed once. Pure functions of them may be, too.
    pub fn once(&self) -> &FxHashSet<Value> {
        &self.once
    }

    pub fn definition(&self, value: Value) -> Option<&'a Inst> {
        self.definitions.get(value.index()).copied().flatten()
    }

    /// Moves into the spine the uniform integer loads that these values are computed from, since
    /// what comes back from a slot for each item is no longer known to be uniform or linear. They
    /// cannot simply be repeated: a racing load could give another value than the one checked.
    pub fn take_over_loads(&mut self, spilled: &[Value]) -> bool {
        let before = self.once.len();
        let mut seen = FxHashSet::default();
        let mut work = spilled.to_vec();
        while let Some(value) = work.pop() {
            let Some(inst) = self.definition(value) else { continue };
            if self.table.ty(value).is_float() || !seen.insert(value) {
                continue;
            }
            if inst.op.is_pure() {
                work.extend(&inst.args);
            } else if self.is_loadable(value, &mut FxHashSet::default()) {
                self.demand(value);
            }
        }
        self.once.len() > before
    }

    fn is_loadable(&self, value: Value, seen: &mut FxHashSet<Value>) -> bool {
        if self.once.contains(&value) || !seen.insert(value) {
            return true;
        }
        self.uniformity.shape(value) == Shape::Uniform
            && self.definition(value).is_some_and(|inst| {
                (is_repeatable(inst.op) || inst.op == Op::Load { volatile: false })
                    && inst.args.iter().all(|&arg| self.is_loadable(arg, seen))
            })
    }

    fn survey(
        &mut self,
        region: &'a Region,
        open: &mut Vec<&'a Inst>,
        waiting: &mut Vec<&'a Inst>,
    ) {
        for inst in &region.insts {
            match inst.op {
                Op::Barrier => waiting.extend(&*open),
                Op::Loop(_) => self.connect(inst, &inst.args, &inst.regions[0].params),
                _ => {}
            }
            open.push(inst);
            inst.regions.iter().for_each(|region| self.survey(region, open, waiting));
            open.pop();
        }
        let named = |label| open.iter().rposition(|inst| inst.op.label() == Some(label));
        let target = match region.exit.kind {
            ExitKind::Yield => open.len().checked_sub(1),
            ExitKind::Break(label) | ExitKind::Continue(label) => named(label),
            ExitKind::Return | ExitKind::Stop => None,
        };
        if let Some(depth) = target {
            let target = open[depth];
            self.crossed.entry(target).or_default().extend(&open[depth + 1..]);
            let repeats = matches!(region.exit.kind, ExitKind::Continue(_));
            let to = if repeats { &target.regions[0].params } else { &target.results };
            self.connect(target, &region.exit.args, to);
        }
    }

    fn connect(&mut self, construct: &'a Inst, from: &[Value], to: &[Value]) {
        for (&from, &to) in from.iter().zip(to) {
            self.sources.entry(to).or_insert((construct, Vec::new())).1.push(from);
        }
    }

    fn include(&mut self, construct: &'a Inst) -> Option<()> {
        if !self.constructs.insert(construct) {
            return Some(());
        }
        if self.uniformity.flow(construct).split_exit {
            return None;
        }
        if construct.op == Op::If {
            self.demand(construct.args[0])?;
        }
        let crossed = self.crossed.remove(&std::ptr::from_ref(construct)).unwrap_or_default();
        crossed.into_iter().try_for_each(|inner| self.include(inner))?;
        for &value in construct.results.iter().chain(&construct.regions[0].params) {
            if self.uniformity.shape(value) == Shape::Uniform {
                self.demand(value)?;
            }
        }
        Some(())
    }

    fn demand(&mut self, value: Value) -> Option<()> {
        let mut work = vec![value];
        while let Some(value) = work.pop() {
            if self.uniformity.shape(value) != Shape::Uniform {
                return None;
            }
            if !self.once.insert(value) {
                continue;
            }
            match (self.sources.remove(&value), self.definition(value)) {
                (Some((construct, sources)), _) => {
                    self.include(construct)?;
                    work.extend(sources);
                }
                (None, Some(inst)) if inst.regions.is_empty() => work.extend(&inst.args),
                // The result of a construct whose end is never reached.
                (None, Some(construct)) => self.include(construct)?,
                (None, None) => {}
            }
        }
        Some(())
    }
}
