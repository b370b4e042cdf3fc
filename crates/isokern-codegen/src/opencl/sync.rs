//! Atomics, fences and sub-group operations.

use isokern_ir::lower::portable::ArrayKind;
use isokern_ir::{Atomic, AtomicOp, Inst, Op, Order, Scope, Type, Value};

use super::Atomics;
use super::writer::{Name, Writer, emit, signed};

const ALL_MEMORY: &str = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE";

/// One atomic access, in the words of C.
struct Access {
    op: AtomicOp,
    /// `global` or `local`.
    space: &'static str,
    address: String,
    /// Signed if the operation is.
    ty: &'static str,
    /// Each cast to `ty`, and after a comma.
    operands: String,
}

impl Writer<'_> {
    pub fn atomic(&mut self, atomic: Atomic, result: Option<Value>, args: &[Value]) {
        let Atomic { op, order, scope, .. } = atomic;
        let value = self.ty(result.unwrap_or_else(|| args[1]));
        if value == Type::I64 {
            self.enable("cl_khr_int64_base_atomics");
            self.enable("cl_khr_int64_extended_atomics");
        }
        let is_signed = matches!(op, AtomicOp::SMin | AtomicOp::SMax);
        let ty = if is_signed { signed(value) } else { self.name_of(value) };
        let (space, address) = self.address(args[0]);
        let operands = args[1..].iter().map(|&arg| format!(", ({ty}){}", Name(arg))).collect();
        let access = Access { op, space, address, ty, operands };

        // An order of OpenCL C 2.0 holds only for the kind of memory that the access is to.
        let is_shared = |kind| !matches!(kind, ArrayKind::Private(_));
        let has_shared = self.portable.arrays.iter().any(|array| is_shared(array.kind));
        let is_fenced = has_shared || !matches!(self.atomics, Atomics::Ordered { .. });
        if is_fenced && matches!(order, Order::Release | Order::AcqRel | Order::SeqCst) {
            self.fence(if order == Order::SeqCst { order } else { Order::Release }, scope);
        }
        match (self.atomics, result) {
            (Atomics::Ordered { .. }, _) => self.ordered(&access, atomic, result, args),
            (Atomics::Ptx, Some(result)) if op == AtomicOp::FAdd => {
                let code = format!("atom.global.add.f{} %0, [%1], %2;", value.bits());
                let operands = [(Type::Ptr, access.address), (value, Name(args[1]).to_string())];
                self.ptx(result, &code, &operands, true);
            }
            // PTX defines a volatile access to be a relaxed one.
            (Atomics::Ptx, Some(result)) if op == AtomicOp::Load => {
                self.load(result, args[0], true)
            }
            (Atomics::Ptx, None) => self.store(args[0], args[1], true),
            _ => self.relaxed(&access, value, result),
        }
        if is_fenced && matches!(order, Order::Acquire | Order::AcqRel | Order::SeqCst) {
            self.fence(Order::Acquire, scope);
        }
    }

    /// OpenCL C 1.2 has no atomic load or store, so those are updates too.
    fn relaxed(&mut self, access: &Access, value: Type, result: Option<Value>) {
        let Access { op, space, address, ty, operands } = access;
        let (name, operands) = match op {
            AtomicOp::Load => ("add", &format!(", ({ty})0")),
            AtomicOp::Store | AtomicOp::Swap => ("xchg", operands),
            AtomicOp::CompareExchange => ("cmpxchg", operands),
            _ => (update_name(*op), operands),
        };
        let family = if value == Type::I64 { "atom" } else { "atomic" };
        self.call(result, &format!("{family}_{name}((volatile {space} {ty}*){address}{operands})"));
    }

    fn ordered(&mut self, access: &Access, atomic: Atomic, result: Option<Value>, args: &[Value]) {
        let Access { op, space, address, ty, operands } = access;
        let object = format!("(volatile {space} atomic_{ty}*){address}");
        let scope = self.scope_name(if *space == "local" { Scope::Group } else { atomic.scope });
        let order = order_name(atomic.order);
        let name = match (op, result) {
            (AtomicOp::CompareExchange, Some(result)) => {
                let failure = order_name(match atomic.order {
                    Order::Release => Order::Relaxed,
                    Order::AcqRel => Order::Acquire,
                    order => order,
                });
                self.define(result, &Name(args[1]).to_string());
                let (found, new) = (Name(result), Name(args[2]));
                let args = format!("{object}, &{found}, {new}, {order}, {failure}, {scope}");
                return emit!(self, "atomic_compare_exchange_strong_explicit({args});");
            }
            (AtomicOp::Load, _) => "load".into(),
            (AtomicOp::Store, _) => "store".into(),
            (AtomicOp::Swap, _) => "exchange".into(),
            _ => format!("fetch_{}", update_name(*op)),
        };
        self.call(result, &format!("atomic_{name}_explicit({object}{operands}, {order}, {scope})"));
    }

    fn call(&mut self, result: Option<Value>, call: &str) {
        match result {
            Some(result) => self.define(result, call),
            None => emit!(self, "{call};"),
        }
    }

    pub fn fence(&mut self, order: Order, scope: Scope) {
        match self.atomics {
            Atomics::Relaxed => emit!(self, "mem_fence({ALL_MEMORY});"),
            Atomics::Ordered { .. } => {
                let (order, scope) = (order_name(order), self.scope_name(scope));
                emit!(self, "atomic_work_item_fence({ALL_MEMORY}, {order}, {scope});");
            }
            // NVIDIA's `mem_fence` reaches only the group.
            Atomics::Ptx => {
                let order = if order == Order::SeqCst { "sc" } else { "acq_rel" };
                let scope = if scope <= Scope::Group { "cta" } else { "gpu" };
                emit!(self, "__asm__ volatile(\"fence.{order}.{scope};\" ::: \"memory\");");
            }
        }
    }

    /// Only NVIDIA's sub-groups are used. Each instruction waits for all 32 items, even if the
    /// compiler has copied it into several branches.
    pub fn sub_group(&mut self, inst: &Inst) {
        let word = |index: usize| (Type::I32, format!("(uint){}", Name(inst.args[index])));
        match inst.op {
            Op::Ballot => {
                let code = "{ .reg .pred holds; setp.ne.u32 holds, %1, 0; \
                            vote.sync.ballot.b32 %0, holds, 0xffffffff; }";
                self.ptx(inst.results[0], code, &[word(1)], true);
            }
            Op::Shuffle => {
                let code = "shfl.sync.idx.b32 %0, %1, %2, 31, 0xffffffff;";
                self.ptx(inst.results[0], code, &[word(1), word(2)], true);
            }
            _ => emit!(self, "__asm__ volatile(\"bar.warp.sync 0xffffffff;\" ::: \"memory\");"),
        }
    }

    fn scope_name(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::SubGroup | Scope::Group => "memory_scope_work_group",
            Scope::System if self.atomics == (Atomics::Ordered { system: true }) => {
                "memory_scope_all_svm_devices"
            }
            // Only the alarm of a fault asks for more, and the host reads that after the launch.
            Scope::Device | Scope::System => "memory_scope_device",
        }
    }
}

fn update_name(op: AtomicOp) -> &'static str {
    match op {
        AtomicOp::Add => "add",
        AtomicOp::And => "and",
        AtomicOp::Or => "or",
        AtomicOp::Xor => "xor",
        AtomicOp::SMin | AtomicOp::UMin => "min",
        AtomicOp::SMax | AtomicOp::UMax => "max",
        _ => unreachable!("`{op:?}` is no update of an integer"),
    }
}

fn order_name(order: Order) -> &'static str {
    match order {
        Order::Relaxed => "memory_order_relaxed",
        Order::Acquire => "memory_order_acquire",
        Order::Release => "memory_order_release",
        Order::AcqRel => "memory_order_acq_rel",
        Order::SeqCst => "memory_order_seq_cst",
    }
}
