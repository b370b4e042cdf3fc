//! Turns a kernel, which says what one item does, into a plan of what one thread does for a group.

mod ids;
mod resumable;
mod segments;
mod spine;
mod trim;

use std::rc::Rc;

use isokern_ir::analysis::use_counts;
use isokern_ir::{Constant, ExitKind, Function, Inst, Layout, LocationId, Op, Region, Type, Value};

use ids::Ids;
pub use resumable::{Resumable, resumable};

/// The values of a kernel, and those that planning adds to them.
#[derive(Clone)]
pub struct Table {
    pub types: Vec<Type>,
    constants: Vec<Option<Constant>>,
    uses: Vec<u32>,
    /// Present if the items run in lockstep.
    pub ids: Option<Rc<Ids>>,
}

impl Table {
    fn new(function: &Function) -> Self {
        let mut constants = vec![None; function.types.len()];
        function.body.walk(&mut |inst| {
            if let Op::Const(constant) = inst.op {
                constants[inst.results[0].index()] = Some(constant);
            }
        });
        Self { types: function.types.clone(), constants, uses: use_counts(function), ids: None }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.types[value.index()]
    }

    pub fn constant(&self, value: Value) -> Option<Constant> {
        self.constants[value.index()]
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.uses.get(value.index()) != Some(&0)
    }

    fn add(&mut self, ty: Type) -> Value {
        self.types.push(ty);
        self.constants.push(None);
        Value(self.types.len() as u32 - 1)
    }

    /// Appends an instruction with a new result.
    fn push(&mut self, insts: &mut Vec<Inst>, op: Op, args: &[Value], ty: Type) -> Value {
        let result = self.add(ty);
        if let Op::Const(constant) = op {
            self.constants[result.index()] = Some(constant);
        }
        insts.push(Inst::new(op, args, &[result], LocationId::UNKNOWN));
        result
    }

    fn push_constant(&mut self, insts: &mut Vec<Inst>, constant: Constant) -> Value {
        self.push(insts, Op::Const(constant), &[], constant.ty())
    }
}

/// A group as one scalar program, the *spine*, that calls a barrier-free segment for all the items
/// wherever they have work to do. Barriers are gone: they lie between the calls.
pub struct Plan {
    pub table: Table,
    /// Its parameters are the kernel's. The function that an `Op::Call` names is a segment.
    pub spine: Region,
    pub segments: Vec<Segment>,
}

impl Plan {
    /// Whether an item may end while the group has segments left to run.
    pub fn outlives_items(&self) -> bool {
        let ends = |region: &Region| matches!(region.exit.kind, ExitKind::Return | ExitKind::Stop);
        let mut found = false;
        for segment in self.segments.iter().filter(|segment| !segment.is_last) {
            segment.region.walk(&mut |inst| {
                found |= matches!(inst.op, Op::Check(_)) || inst.regions.iter().any(ends);
            });
        }
        found
    }
}

pub struct Segment {
    /// Its parameter is the item's number in the group. It sees the spine's values, and yields.
    pub region: Region,
    /// It runs for this many items at the start of the group.
    pub items: u32,
    /// Whether the group ends after it, so that nobody asks which items ended in it.
    pub is_last: bool,
}

/// Gives `None` unless the items of a group are sure to take the same way to each barrier.
pub fn lockstep(function: &Function, group_size: [u32; 3]) -> Option<Plan> {
    let table = Table { ids: Some(Ids::new(function, group_size).into()), ..Table::new(function) };
    let mut spine = spine::Spine::new(function, &table, group_size)?;
    loop {
        let (mut plan, spilled) = segments::split(&spine, function, table.clone(), group_size);
        if !spine.take_over_loads(&spilled) {
            plan.segments.iter_mut().for_each(|s| trim::trim(s, &plan.table));
            return Some(plan);
        }
    }
}

/// Whether an instruction gives the same result wherever and however often it is repeated.
pub fn is_repeatable(op: Op) -> bool {
    op.is_pure() || matches!(op, Op::Shared(_) | Op::Private(_))
}

/// Room for one value of each item of a group.
fn per_item(ty: Type, items: u32) -> Layout {
    Layout { size: ty.bytes() * u64::from(items), align: 64 }
}
