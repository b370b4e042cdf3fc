//! Writes a region for several items at once, one in each lane.
//!
//! Scalar code is the case of one lane. Code only ever runs while some lane is active, so what is
//! uniform needs no mask.

mod atomic;
mod check;
mod control;
mod linear;
mod memory;
mod pause;
mod segment;
mod streaming;
mod sub_group;

use std::mem::offset_of;

use isokern_ir::analysis::uniformity::{Lanes, Question, Shape, Uniformity};
use isokern_ir::{Builtin, Cast, Inst, Module, Op, Region, Type, Value};
use rustc_hash::FxHashMap;

use super::abi::Launch;
use super::buffers::Buffers;
use super::guesses::Guesses;
use super::llvm::{Block, Operand, Ty, Writer, value};
use super::plan::{Segment, Table};
use super::scratch::Scratch;
use super::tally::Tally;
pub use atomic::locked;
use linear::{Rows, Val};
pub use pause::Pauses;
pub use segment::Ended;

/// What stays the same throughout a kernel's function.
pub struct Context<'a> {
    pub module: &'a Module,
    pub buffers: &'a Buffers,
    pub table: &'a Table,
    pub segments: &'a [Segment],
    pub tallies: &'a [Tally],
    pub group_size: [u32; 3],
    pub layout: &'a Scratch,
    pub launch: Operand,
    pub scratch: Operand,
    pub worker: Operand,
    pub group: [Operand; 3],
    /// Where inactive lanes load and store when the target has no masks for that.
    pub dummy: Operand,
    pub ended: Option<Ended>,
}

impl Context<'_> {
    fn analyse<'r>(&self, region: &'r Region, lanes: Lanes, guesses: &Guesses) -> Uniformity<'r> {
        let item = [lanes.linear(Type::I64, 1)];
        let question = Question {
            lanes,
            types: &self.table.types,
            constant: &|value| self.table.constant(value),
            params: &item,
            may_guess: &|inst| guesses.allows(inst),
        };
        Uniformity::new(region, &question)
    }

    /// Loads the kernel's arguments.
    pub fn params(&self, w: &mut Writer, body: &Region) -> Vec<Operand> {
        let words = self.launch_field(w, offset_of!(Launch, params), Ty::PTR);
        let load = |(offset, &param)| {
            let address = w.advance(words, offset);
            w.load(address, self.table.ty(param).into())
        };
        (0..).step_by(8).zip(&body.params).map(load).collect()
    }

    fn launch_field(&self, w: &mut Writer, offset: usize, ty: Ty) -> Operand {
        let address = w.advance(self.launch, offset as i64);
        w.load(address, ty)
    }
}

/// Writes the spine, or a resumable kernel's body for one item. It ends by jumping to `done`.
pub fn scalar(
    w: &mut Writer,
    cx: &Context<'_>,
    region: &Region,
    params: &[Operand],
    item: Operand,
    pauses: Option<&Pauses<'_>>,
    done: Block,
) {
    let lanes = super::tile::lanes(cx.group_size, 1);
    let guesses = Guesses::default();
    let uniformity = cx.analyse(region, lanes, &guesses);
    let mut values = vec![None; cx.table.types.len()];
    for (param, &operand) in region.params.iter().zip(params) {
        values[param.index()] = Some(Val::Uniform(operand));
    }
    let version = Version { lanes, uniformity: &uniformity, guesses: &guesses, bail: None };
    let mut emitter = Emitter::new(w, cx, &mut values, version, item, done);
    match pauses {
        Some(pauses) => emitter.resumable(region, pauses),
        None => emitter.region(region),
    }
}

/// One way of running a region.
#[derive(Clone, Copy)]
struct Version<'a> {
    lanes: Lanes,
    uniformity: &'a Uniformity<'a>,
    guesses: &'a Guesses,
    /// Where to go when a guess fails.
    bail: Option<Block>,
}

struct Emitter<'a> {
    w: &'a mut Writer,
    cx: &'a Context<'a>,
    values: &'a mut Vec<Option<Val>>,
    version: Version<'a>,
    /// The number in its group of the item in lane 0.
    first: Operand,
    mask: Operand,
    open: Vec<control::Open>,
    /// Where to go when no lane has anything left to do.
    done: Block,
    /// Where to note the items that end, if later segments need to know.
    ended: Option<Ended>,
    /// The comparisons and conjunctions so far, which checks may test more cheaply, and the offsets.
    operations: FxHashMap<Value, (Op, [Value; 2])>,
    resumption: Option<pause::Resumption>,
}

impl<'a> Emitter<'a> {
    fn new(
        w: &'a mut Writer,
        cx: &'a Context<'a>,
        values: &'a mut Vec<Option<Val>>,
        version: Version<'a>,
        first: Operand,
        done: Block,
    ) -> Self {
        let mask = Ty::BOOL.times(version.lanes.count()).constant(1);
        let (open, operations) = Default::default();
        let (ended, resumption) = (None, None);
        Self { w, cx, values, version, first, mask, open, done, ended, operations, resumption }
    }

    fn width(&self) -> u32 {
        self.version.lanes.count()
    }

    fn shape(&self, value: Value) -> Shape {
        self.version.uniformity.shape(value)
    }

    /// The type of one lane.
    fn ty(&self, value: Value) -> Ty {
        self.cx.table.ty(value).into()
    }

    fn get(&mut self, value: Value) -> Val {
        match self.kept_address(value) {
            Some(address) => Val::Uniform(self.w.load(address, self.ty(value))),
            None => self.values[value.index()].clone().expect("values are defined before use"),
        }
    }

    fn define(&mut self, value: Value, val: Val) {
        if let (Some(address), &Val::Uniform(scalar)) = (self.kept_address(value), &val) {
            self.w.store(address, scalar);
        }
        self.values[value.index()] = Some(val);
    }

    /// A scalar if the value is uniform, and otherwise a vector.
    fn operand(&mut self, value: Value) -> Operand {
        self.get(value).operand(self.w, &self.version.lanes)
    }

    fn vector(&mut self, value: Value) -> Operand {
        let operand = self.operand(value);
        self.w.splat(operand, self.width())
    }

    /// Defines a value by a scalar or a vector, whichever its shape calls for.
    fn define_as(&mut self, value: Value, operand: Operand) {
        let val = match self.shape(value) {
            Shape::Uniform => Val::Uniform(operand),
            _ => Val::Varying(self.w.splat(operand, self.width())),
        };
        self.define(value, val);
    }

    fn region(&mut self, region: &Region) {
        region.insts.iter().for_each(|inst| self.inst(inst));
        self.exit(&region.exit);
    }

    fn inst(&mut self, inst: &Inst) {
        match inst.op {
            Op::If | Op::Block(_) | Op::Loop(_) => self.construct(inst),
            Op::Call(segment) => self.segment(&self.cx.segments[segment.0 as usize]),
            Op::Check(message) => self.check(inst, message),
            Op::Print(message) => self.print(inst, message),
            Op::Load { volatile: false } => self.load(inst),
            Op::Store { volatile: false } => self.store(inst),
            Op::Load { .. } | Op::Store { .. } => self.volatile(inst),
            Op::Atomic(atomic) => self.atomic(inst, atomic),
            Op::Fence(order, scope) => self.fence(order, scope),
            Op::Barrier | Op::SubGroupBarrier | Op::Ballot | Op::Shuffle
                if self.resumption.is_some() =>
            {
                self.meet(inst);
            }
            // The lanes of a vector are in step already, and so is a group of one item.
            Op::Barrier | Op::SubGroupBarrier => {}
            Op::Ballot => self.ballot(inst),
            Op::Shuffle => self.shuffle(inst),
            op => {
                let result = inst.results[0];
                let val = match inst.args[..] {
                    [] => self.source(op, result),
                    _ => self.pure(inst),
                };
                if let (&[a, b], Type::Bool | Type::Ptr) =
                    (&inst.args[..], self.cx.table.ty(result))
                {
                    self.operations.insert(result, (op, [a, b]));
                }
                self.define(result, val);
            }
        }
    }

    fn pure(&mut self, inst: &Inst) -> Val {
        let result = inst.results[0];
        match self.shape(result) {
            Shape::Varying => Val::Varying(
                self.fixed_mask(result)
                    .unwrap_or_else(|| self.by_lanes(inst.op, &inst.args, self.ty(result))),
            ),
            _ if inst.args.iter().all(|&arg| self.shape(arg) == Shape::Uniform) => {
                let args: Vec<_> = inst.args.iter().map(|&arg| self.operand(arg)).collect();
                Val::Uniform(self.w.pure(inst.op, &args, self.ty(result)))
            }
            shape => self.by_rows(inst, shape),
        }
    }

    /// A condition that is the same in every vector, such as `x < 8`. Registers that it leaves whole or
    /// empty then need no mask.
    fn fixed_mask(&mut self, condition: Value) -> Option<Operand> {
        let ids =
            self.cx.table.ids.as_ref().filter(|_| self.cx.table.ty(condition) == Type::Bool)?;
        let truths = ids.by_lane(condition, self.width())?;
        let choices = [0, 1].map(|truth| Ty::BOOL.times(2).constant(truth));
        Some(self.w.shuffle(choices, truths.into_iter().map(|truth| 2 * truth as u32)))
    }

    /// A pure operation on whole vectors.
    fn by_lanes(&mut self, op: Op, args: &[Value], ty: Ty) -> Operand {
        let ty = ty.times(self.width());
        if let Op::Cast(cast @ (Cast::SignedToFloat | Cast::UnsignedToFloat)) = op
            && let Some(floats) = self.index_to_float(cast, args[0], ty)
        {
            return floats;
        }
        let mut args: Vec<_> = args.iter().map(|&arg| self.operand(arg)).collect();
        // A scalar base or condition is allowed, and lets LLVM choose better instructions.
        let may_be_scalar = usize::from(matches!(op, Op::Offset | Op::Select));
        for arg in &mut args[may_be_scalar..] {
            *arg = self.w.splat(*arg, ty.lanes);
        }
        self.w.pure(op, &args, ty)
    }

    /// An operation without operands.
    fn source(&mut self, op: Op, result: Value) -> Val {
        let cx = self.cx;
        let mut word = |offset, index: usize| cx.launch_field(self.w, offset + 8 * index, Ty::I64);
        Val::Uniform(match op {
            Op::Builtin(Builtin::GroupCount(axis)) => {
                word(offset_of!(Launch, group_count), axis as usize)
            }
            Op::Builtin(Builtin::GlobalSize(axis)) => {
                word(offset_of!(Launch, items), axis as usize)
            }
            Op::Builtin(Builtin::LaunchSharedBytes) => word(offset_of!(Launch, shared_bytes), 0),
            Op::Builtin(Builtin::Thread) => word(offset_of!(Launch, thread), 0),
            Op::Builtin(Builtin::GroupId(axis)) => cx.group[axis as usize],
            Op::Builtin(Builtin::LocalId(axis)) => return self.local_id(axis as usize),
            Op::Const(constant) => constant.into(),
            Op::Undefined => self.ty(result).constant(0),
            Op::Shared(_) => self.w.advance(cx.scratch, cx.layout.offset(result)),
            Op::LaunchShared => self.w.advance(cx.scratch, cx.layout.bytes as i64),
            Op::Private(layout) => {
                let stride = layout.size.max(1).next_multiple_of(layout.align) as i64;
                let mut start = self.w.advance(cx.scratch, cx.layout.offset(result));
                if cx.layout.private_for_all {
                    let skipped = self.w.op_by("mul", self.first, stride);
                    start = self.w.offset(start, skipped);
                }
                return self.consecutive(start, stride);
            }
            Op::Data(id) => self.w.data(id.0, &cx.module[id].bytes, cx.module[id].align),
            Op::Faulted => {
                let flag = cx.launch_field(self.w, offset_of!(Launch, faulted), Ty::PTR);
                let flag = value!(self.w, Ty::I32, "load atomic i32, {flag} monotonic, align 4");
                self.w.icmp("ne", flag, Ty::I32.constant(0))
            }
            _ => unreachable!("{op:?} does not survive preparation"),
        })
    }

    /// A value that grows evenly across all the lanes.
    fn consecutive(&mut self, start: Operand, stride: i64) -> Val {
        let Lanes { rows, columns, .. } = self.version.lanes;
        let firsts = (0..rows).map(|row| self.w.plus(start, i64::from(row * columns) * stride));
        match columns {
            1 => Val::Uniform(start),
            _ => Val::Linear(Rows { firsts: firsts.collect(), stride }),
        }
    }

    fn local_id(&mut self, axis: usize) -> Val {
        let Lanes { rows, columns, ids, .. } = self.version.lanes;
        let size = self.cx.group_size;
        let below: u32 = size[..axis].iter().product();
        let is_slowest = size[axis + 1..].iter().all(|&size| size == 1);
        let id_of = |w: &mut Writer, item: Operand| {
            let id = w.op_by("udiv", item, below.into());
            if is_slowest { id } else { w.op_by("urem", id, size[axis].into()) }
        };
        let stride = match ids[axis] {
            _ if size[axis] == 1 => return Val::Uniform(Ty::I64.constant(0)),
            Shape::Uniform => return Val::Uniform(id_of(self.w, self.first)),
            Shape::Linear(stride) => stride,
            Shape::Likely(_) | Shape::Varying => {
                let first = self.w.convert("trunc", self.first, Ty::int(16));
                let items = self.consecutive(first, 1).operand(self.w, &self.version.lanes);
                let ids = id_of(self.w, items);
                return Val::Varying(self.w.convert("zext", ids, Ty::I64.times(ids.ty.lanes)));
            }
        };
        // Spelling out how the rows are related lets them share addresses and loads.
        let first = id_of(self.w, self.first);
        let firsts = (0..rows).map(|row| {
            let (lane, period) = (row * columns, below * size[axis]);
            if (rows * columns).is_multiple_of(period) {
                Ty::I64.constant((lane / below % size[axis]).into())
            } else if (rows * columns).is_multiple_of(below)
                && (is_slowest || period.is_multiple_of(rows * columns))
            {
                self.w.plus(first, (lane / below).into())
            } else {
                let item = self.w.plus(self.first, lane.into());
                id_of(self.w, item)
            }
        });
        Val::Linear(Rows { firsts: firsts.collect(), stride })
    }
}
