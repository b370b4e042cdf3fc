//! Shuffles. What PTX reads from an absent lane is undefined, so such an item keeps its own value.

use isokern_ir::{Axis, Binary, Builtin, Cast, Inst, Op, Value};

use super::writer::{Register, Writer, emit};

/// A run is written twice, so it is kept short.
const MAX_RUN: usize = 128;

impl<'a> Writer<'a> {
    pub fn shuffle(&mut self, inst: &Inst) {
        self.meet_first(inst.args[0]);
        let [members, lane] = [0, 2].map(|at| self.register(inst.args[at]));
        let live = self.live_among(members);
        // The shift clamps its count, which makes lanes above 31 absent too.
        let bit = self.compute(32, "shl.b32", &[&1, &lane]);
        let bit = self.compute(32, "and.b32", &[&bit, &live]);
        let present = self.compute(1, "setp.ne.u32", &[&bit, &0]);
        self.exchange(inst, present);
    }

    /// If the instructions begin with several shuffles of a whole warp and only arithmetic between,
    /// writes those and gives their count. One test, that no lane has exited, then serves them all.
    pub fn run_of_shuffles(&mut self, insts: &'a [Inst]) -> Option<usize> {
        let is_of_all = |inst: &Inst| {
            inst.op == Op::Shuffle
                && self.constant(inst.args[0]).is_some_and(|members| members.signed() == -1)
        };
        if self.spins || !is_of_all(&insts[0]) {
            return None;
        }
        let run = insts.iter().take(MAX_RUN).take_while(|it| is_of_all(it) || it.op.is_pure());
        let (last, _) = run.enumerate().skip(1).filter(|(_, inst)| is_of_all(inst)).last()?;
        let (run, id) = (&insts[..=last], self.text.len());

        let members = self.register(run[0].args[0]);
        let live = self.live_among(members);
        let some_absent = self.compute(1, "setp.ne.u32", &[&live, &members]);
        emit!(self, "@{some_absent} bra $absent{id}");
        for inst in run {
            if inst.op == Op::Shuffle {
                let lane = self.register(inst.args[2]);
                let present = self.compute(1, "setp.lt.u32", &[&lane, &32]);
                self.exchange(inst, present);
            } else {
                self.inst(inst);
            }
        }
        emit!(self, "bra $shuffled{id}");
        self.label(format!("absent{id}"));
        run.iter().for_each(|inst| self.inst(inst));
        self.label(format!("shuffled{id}"));
        Some(run.len())
    }

    /// The bits in which a lane differs from the item's own, if those are constant.
    fn flipped_bits(&self, lane: Value) -> Option<u64> {
        let with_constant = |value, op| {
            let inst = self.definition(value).filter(|inst| inst.op == Op::Binary(op))?;
            Some((inst.args[0], self.constant(inst.args[1])?.bits()))
        };
        let (own, bits) = with_constant(lane, Binary::Xor).filter(|&(_, bits)| bits < 32)?;
        let (narrow, 31) = with_constant(own, Binary::And)? else { return None };
        let cast = self.definition(narrow).filter(|inst| inst.op == Op::Cast(Cast::Truncate))?;
        let is_x = self.definition(cast.args[0])?.op == Op::Builtin(Builtin::LocalId(Axis::X));
        (is_x && self.warps_lie_along_x).then_some(bits)
    }

    fn live_among(&mut self, members: Register) -> Register {
        let yes = self.compute(1, "mov.pred", &[&1]);
        let live = self.compute(32, "vote.sync.ballot.b32", &[&yes, &members]);
        self.compute(32, "and.b32", &[&live, &members])
    }

    fn exchange(&mut self, inst: &Inst, present: Register) {
        let to = self.register(inst.results[0]);
        let [members, own, lane] = [0, 1, 2].map(|at| self.register(inst.args[at]));
        let halves = if to.bits == 64 {
            let (low, high) = (self.temporary(32), self.temporary(32));
            emit!(self, "mov.b64 {{{low}, {high}}}, {own}");
            vec![low, high]
        } else {
            vec![own]
        };
        let (how, lane) = match self.flipped_bits(inst.args[2]) {
            Some(bits) => ("shfl.sync.bfly.b32", bits.to_string()),
            None => ("shfl.sync.idx.b32", lane.to_string()),
        };
        let shuffle = |half| self.compute(32, how, &[half, &lane, &31, &members]);
        let halves: Vec<_> = halves.iter().map(|half| half as _).map(shuffle).collect();
        let other = match halves[..] {
            [low, high] => self.compute(64, "mov.b64", &[&format_args!("{{{low}, {high}}}")]),
            _ => halves[0],
        };
        emit!(self, "selp.b{} {to}, {other}, {own}, {present}", to.bits);
    }
}
