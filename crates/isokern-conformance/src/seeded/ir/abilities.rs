//! Keeps a sample within what a device has.

use isokern_ir::{
    AtomicOp, Binary, Builder, Cast, Compare, Constant, ExitKind, Function, Inst, Op, Order,
    Region, Scope, Type, Unary, Value,
};
use isokern_runtime::{Capability, Device};

/// What a sample may use. A seed gives another kernel for other abilities.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Abilities {
    lacking: Vec<Capability>,
    pub(super) group_items: u64,
    pub(super) shared_bytes: u64,
}

type Code<'a> = Builder<&'a mut Function>;

impl Abilities {
    pub const ALL: Self = Self { lacking: Vec::new(), group_items: 1024, shared_bytes: 24 << 10 };

    pub fn of(device: &Device) -> Self {
        let limits = device.limits();
        let group_items = Self::ALL.group_items.min(limits.group_items as u64);
        // A device may need two words for each item, and a little more, for sub-group operations.
        let spare = (limits.shared_bytes as u64).saturating_sub(8 * group_items + 1024);
        Self {
            lacking: Capability::ALL.iter().copied().filter(|&it| !device.supports(it)).collect(),
            group_items,
            shared_bytes: Self::ALL.shared_bytes.min(spare),
        }
    }

    pub(super) fn has(&self, capability: Capability) -> bool {
        !self.lacking.contains(&capability)
    }

    pub(super) fn has_locks(&self) -> bool {
        use Capability::*;
        [Progress, OrderAcquire, OrderRelease].into_iter().all(|it| self.has(it))
    }

    /// The type, or one to use in its place.
    pub(super) fn usable(&self, ty: Type) -> Type {
        if ty == Type::F64 && !self.has(Capability::F64) { Type::F32 } else { ty }
    }

    pub(super) fn atomic(&self, ty: Type) -> Type {
        match ty {
            Type::I64 if !self.has(Capability::AtomicI64) => Type::I32,
            Type::F64 if !self.has(Capability::AtomicF64) => Type::F32,
            _ => ty,
        }
    }

    pub(super) fn flushes(&self, ty: Type) -> bool {
        let single = ty == Type::F32 && !self.has(Capability::SubnormalsF32);
        single || ty == Type::F64 && !self.has(Capability::SubnormalsF64)
    }

    /// Weakens orders and scopes, and keeps subnormal numbers away from arithmetic.
    ///
    /// No result depends on an order but under a lock. And since the flushing is spelled out, the
    /// interpreter does it too, and must still agree exactly.
    pub(super) fn fit(&self, function: &mut Function) {
        if !self.lacking.is_empty() {
            let body = std::mem::replace(&mut function.body, Region::exiting(ExitKind::Stop, &[]));
            function.body = self.fit_region(&mut Builder::new(&mut *function), body);
        }
    }

    fn fit_region(&self, b: &mut Code, region: Region) -> Region {
        b.open(&[]);
        for mut inst in region.insts {
            inst.regions =
                inst.regions.into_iter().map(|inner| self.fit_region(b, inner)).collect();
            match &mut inst.op {
                Op::Atomic(atomic) => {
                    atomic.order = self.order(atomic.order, Some(atomic.op));
                    atomic.scope = self.scope(atomic.scope);
                }
                Op::Fence(order, _) if self.order(*order, None) == Order::Relaxed => continue,
                Op::Fence(order, scope) => {
                    (*order, *scope) = (self.order(*order, None), self.scope(*scope));
                }
                _ => {}
            }
            self.push_flushing(b, inst);
        }
        Region { params: region.params, ..b.close(region.exit.kind, &region.exit.args) }
    }

    fn order(&self, order: Order, op: Option<AtomicOp>) -> Order {
        let (needed, weaker) = match (order, op) {
            (Order::Relaxed, _) => return order,
            (Order::SeqCst, Some(AtomicOp::Load)) => (Capability::OrderSeqCst, Order::Acquire),
            (Order::SeqCst, Some(AtomicOp::Store)) => (Capability::OrderSeqCst, Order::Release),
            (Order::SeqCst, _) => (Capability::OrderSeqCst, Order::AcqRel),
            (Order::AcqRel, _) => (Capability::OrderAcqRel, Order::Acquire),
            (Order::Acquire, _) => (Capability::OrderAcquire, Order::Relaxed),
            (Order::Release, _) => (Capability::OrderRelease, Order::Relaxed),
        };
        if self.has(needed) { order } else { self.order(weaker, op) }
    }

    fn scope(&self, scope: Scope) -> Scope {
        let lacks = scope == Scope::System && !self.has(Capability::ScopeSystem);
        if lacks { Scope::Device } else { scope }
    }

    fn push_flushing(&self, b: &mut Code, mut inst: Inst) {
        let computes = match inst.op {
            Op::Unary(Unary::FNeg | Unary::FAbs) | Op::Binary(Binary::CopySign) => false,
            Op::Cast(op) => op != Cast::Bits,
            Op::Atomic(atomic) => atomic.op.combiner().is_some(),
            op => matches!(op, Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Fma),
        };
        if !computes {
            return b.push(inst);
        }
        for arg in &mut inst.args {
            if self.flushes(b.ty(*arg)) {
                let (ty, bits) = (b.ty(*arg), flushed_bits(b, *arg));
                *arg = b.cast(Cast::Bits, bits, ty);
            }
        }
        let (result, ty) = (inst.results[0], b.ty(inst.results[0]));
        if !self.flushes(ty) {
            return b.push(inst);
        }
        let raw = b.value(inst.op, &inst.args, ty);
        let bits = flushed_bits(b, raw);
        b.push(Inst::new(Op::Cast(Cast::Bits), &[bits], &[result], inst.location));
    }
}

/// The float's bits, or those of a zero if it is subnormal. The least normal number goes too, since
/// a device may flush what would have been rounded up to it.
pub(super) fn flushed_bits<F: std::borrow::BorrowMut<Function>>(
    b: &mut Builder<F>,
    float: Value,
) -> Value {
    let int = b.ty(float).as_int();
    let least = if int == Type::I32 { 1 << 23 } else { 1 << 52 };
    let [mask, least] = [int.mask() >> 1, least].map(|bits| b.constant(Constant::new(int, bits)));
    let bits = b.cast(Cast::Bits, float, int);
    let magnitude = b.binary(Binary::And, bits, mask);
    let (is_tiny, sign) =
        (b.compare(Compare::ULe, magnitude, least), b.binary(Binary::Xor, bits, magnitude));
    b.select(is_tiny, sign, bits)
}
