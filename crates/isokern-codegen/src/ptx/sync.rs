//! Atomics, fences, barriers and votes.

use isokern_ir::{Atomic, AtomicOp, Order, Scope, Space, Value};

use super::writer::{Writer, emit};

impl Writer<'_> {
    pub fn atomic(&mut self, atomic: Atomic, result: Option<Value>, args: &[Value]) {
        // PTX has sequential consistency only as a fence, which goes before the access.
        if atomic.order == Order::SeqCst {
            self.fence(Order::SeqCst, atomic.scope);
        }
        let order = match (atomic.order, atomic.op) {
            (Order::Relaxed, _) => "relaxed",
            (Order::Acquire, _) | (_, AtomicOp::Load) => "acquire",
            (Order::Release, _) | (_, AtomicOp::Store) => "release",
            _ => "acq_rel",
        };
        // Private memory has no atomics, and the assembler refuses what a dead path might hold.
        let space = self.pointers.space(args[0]).filter(|&space| space != Space::Private);
        let address = self.address_in(args[0], space);
        let how = format!("{order}.{}{}", scope_name(atomic.scope), super::memory::suffix(space));
        let operands: Vec<_> = args[1..].iter().map(|&arg| self.register(arg)).collect();
        let Some(result) = result else {
            return emit!(self, "st.{how}.b{} [{address}], {}", operands[0].bits, operands[0]);
        };
        let to = self.register(result);
        let operation = match atomic.op {
            AtomicOp::Load => return emit!(self, "ld.{how}.b{} {to}, [{address}]", to.bits),
            AtomicOp::Swap => "exch.b",
            AtomicOp::CompareExchange => "cas.b",
            AtomicOp::Add => "add.u",
            AtomicOp::And => "and.b",
            AtomicOp::Or => "or.b",
            AtomicOp::Xor => "xor.b",
            AtomicOp::SMin => "min.s",
            AtomicOp::UMin => "min.u",
            AtomicOp::SMax => "max.s",
            AtomicOp::UMax => "max.u",
            AtomicOp::FAdd => "add.f",
            AtomicOp::Store | AtomicOp::FMin | AtomicOp::FMax => {
                unreachable!("a store has no result, and the others were expanded")
            }
        };
        let operands: String = operands.iter().map(|operand| format!(", {operand}")).collect();
        emit!(self, "atom.{how}.{operation}{} {to}, [{address}]{operands}", to.bits);
    }

    pub fn fence(&mut self, order: Order, scope: Scope) {
        let order = if order == Order::SeqCst { "sc" } else { "acq_rel" };
        emit!(self, "fence.{order}.{}", scope_name(scope));
    }

    pub fn barrier(&mut self) {
        if self.spins {
            emit!(self, "bar.warp.sync 0xffffffff");
        }
        emit!(self, "barrier.sync 0");
        self.met = None;
    }

    pub fn sub_group_barrier(&mut self, members: Value) {
        let members = self.register(members);
        emit!(self, "bar.warp.sync {members}");
        self.met = Some(members);
    }

    pub fn ballot(&mut self, result: Value, members: Value, vote: Value) {
        self.meet_first(members);
        let [to, members, vote] = [result, members, vote].map(|value| self.register(value));
        emit!(self, "vote.sync.ballot.b32 {to}, {vote}, {members}");
        emit!(self, "and.b32 {to}, {to}, {members}");
    }

    /// The assembler brings a warp together for a barrier, vote or shuffle, and may do so before
    /// the stores that precede it. If one of those frees a lock on which another thread of the
    /// warp spins, the warp hangs. An explicit meeting orders memory, and so stays in its place.
    ///
    /// It also splits a warp for a vote whose members differ by lane, and if the result is unused it
    /// forgets to rejoin the parts, which then overwrite each other's uniform registers. It does not
    /// do that after a meeting of those members.
    pub fn meet_first(&mut self, members: Value) {
        let is_needed = self.spins || self.constant(members).is_none();
        let members = self.register(members);
        if self.met.replace(members) != Some(members) && is_needed {
            emit!(self, "bar.warp.sync {members}");
        }
    }
}

fn scope_name(scope: Scope) -> &'static str {
    match scope {
        Scope::SubGroup | Scope::Group => "cta",
        Scope::Device => "gpu",
        Scope::System => "sys",
    }
}
