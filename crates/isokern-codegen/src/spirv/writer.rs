//! The state of one kernel's translation, and the choice of what writes each instruction.

use isokern_ir::lower::portable::Portable;
use isokern_ir::{Constant, Inst, Op as Ir, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{BuiltIn, Op};

use super::control::Construct;
use super::module::{Id, Module};
use super::{arithmetic, sync};

pub(super) struct Writer<'a> {
    pub kernel: &'a Portable,
    pub module: Module,
    pub function: Id,
    /// The block that is being written.
    pub block: Id,
    /// The blocks and loops around it, innermost last.
    pub constructs: Vec<Construct>,
    /// The variable for each of the kernel's arrays.
    pub arrays: Vec<Id>,
    pub builtins: FxHashMap<BuiltIn, Id>,
    pub uses_sub_groups: bool,
    /// Whether anything orders the plain accesses of different items.
    pub synchronizes: bool,
    /// Whether global memory that may change can have been accessed by this point.
    pub has_touched_global: bool,
    /// The values that go anywhere but into float arithmetic.
    pub seen_as_bits: FxHashSet<Value>,
    /// An `I32` that the driver does not know to be zero, where it may not see floats that are.
    pub hidden_zero: Option<Id>,
    /// A 64-bit zero that seems to differ between items.
    pub varying_zero: Option<Id>,
    /// The quotients that take one instruction, each with what it is the inverse root of.
    pub inverse_roots: FxHashMap<Value, Value>,
    values: Vec<Id>,
}

impl<'a> Writer<'a> {
    /// Starts the function and its first block.
    pub fn new(kernel: &'a Portable) -> Self {
        let (mut module, body) = (Module::default(), &kernel.function().body);
        let void = module.declare_type(Op::TypeVoid, &[]);
        let signature = module.declare_type(Op::TypeFunction, &[void]);
        let (function, block) = (module.id(), module.id());
        module.code.add(Op::Function, &[void, function, 0, signature]);
        module.code.add(Op::Label, &[block]);
        Self {
            kernel,
            module,
            function,
            block,
            constructs: Vec::new(),
            arrays: Vec::new(),
            builtins: FxHashMap::default(),
            uses_sub_groups: body.contains(&Ir::is_sub_group),
            synchronizes: body.contains(&sync::synchronizes),
            has_touched_global: false,
            seen_as_bits: arithmetic::seen_as_bits(body),
            hidden_zero: None,
            varying_zero: None,
            inverse_roots: FxHashMap::default(),
            values: vec![0; kernel.function().types.len()],
        }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.kernel.function().ty(value)
    }

    pub fn id(&self, value: Value) -> Id {
        let id = self.values[value.index()];
        assert!(id != 0, "{value:?} is used where SPIR-V has no value for it");
        id
    }

    pub fn ids(&self, values: &[Value]) -> Vec<Id> {
        values.iter().map(|&value| self.id(value)).collect()
    }

    pub fn define(&mut self, value: Value, id: Id) {
        self.values[value.index()] = id;
    }

    pub fn effect(&mut self, op: Op, operands: &[u32]) {
        self.module.code.add(op, operands);
    }

    pub fn compute(&mut self, op: Op, ty: Type, operands: &[u32]) -> Id {
        let ty = self.module.scalar(ty);
        self.compute_as(op, ty, operands)
    }

    pub fn compute_as(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.module.id();
        self.module.code.add_parts(op, &[&[ty, id], operands]);
        id
    }

    /// Writes an instruction that has no regions.
    pub fn instruction(&mut self, inst: &Inst) {
        self.has_touched_global |= self.touches_global(inst);
        let args = &inst.args[..];
        let Some(&result) = inst.results.first() else {
            return match inst.op {
                Ir::Store { volatile } => self.store(args[0], args[1], volatile),
                Ir::Atomic(atomic) => self.atomic_store(atomic, args[0], args[1]),
                Ir::Fence(order, scope) => self.fence(order, scope),
                Ir::Barrier => self.barrier(spirv::Scope::Workgroup),
                Ir::SubGroupBarrier => self.barrier(spirv::Scope::Subgroup),
                op => unreachable!("{op:?} is not portable"),
            };
        };
        let ty = self.ty(result);
        let id = match inst.op {
            Ir::Const(constant) => self.constant(constant),
            Ir::Undefined => self.module.constant(Constant::new(ty, 0)),
            Ir::Builtin(builtin) => self.builtin(builtin),
            Ir::Unary(op) => self.unary(op, result, self.id(args[0])),
            Ir::Binary(_) if self.inverse_roots.contains_key(&result) => {
                self.inverse_root(self.inverse_roots[&result])
            }
            Ir::Binary(op) => self.binary(op, ty, &self.ids(args)),
            Ir::Compare(op) => self.compare(op, self.ty(args[0]), &self.ids(args)),
            Ir::Cast(op) => self.cast(op, ty, self.id(args[0])),
            Ir::Fma => self.fma(ty, &self.ids(args)),
            Ir::Select => self.compute(Op::Select, ty, &self.ids(args)),
            Ir::Offset => self.compute(Op::IAdd, ty, &self.ids(args)),
            Ir::Load { volatile } => self.load(args[0], ty, volatile),
            Ir::Atomic(atomic) => self.atomic(atomic, ty, args[0], &self.ids(&args[1..])),
            Ir::Ballot => self.ballot(self.id(args[1])),
            Ir::Shuffle => self.shuffle(self.id(args[1]), self.id(args[2])),
            op => unreachable!("{op:?} is not portable"),
        };
        self.define(result, id);
    }
}
