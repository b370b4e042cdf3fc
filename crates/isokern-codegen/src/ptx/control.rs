//! Regions, as labels and branches, and the choice of what writes each instruction.

use isokern_ir::{Cast, Exit, ExitKind, Inst, Op, Region, Type, Value};

use super::writer::{Register, Writer, emit};

impl<'a> Writer<'a> {
    /// `results` are where the region yields to. It does so by running off its end.
    pub fn region(&mut self, region: &'a Region, results: &[Value]) {
        let mut rest = &region.insts[..];
        while let [first, ..] = rest {
            let count = self.run_of_shuffles(rest).unwrap_or_else(|| {
                self.inst(first);
                1
            });
            rest = &rest[count..];
        }
        self.exit(&region.exit, results);
    }

    pub fn inst(&mut self, inst: &'a Inst) {
        let (args, results) = (&inst.args[..], &inst.results[..]);
        let on_floats = args.first().is_some_and(|&arg| self.ty(arg).is_float());
        if matches!(inst.op, Op::Store { .. } | Op::Atomic(_) | Op::If) {
            self.met = None;
        }
        match inst.op {
            Op::Const(constant) => self.set_constant(results[0], constant.bits()),
            // A register that was never written may hold different bits at each use.
            Op::Undefined => self.set_constant(results[0], 0),
            Op::Builtin(builtin) => self.builtin(builtin, results[0]),
            Op::Unary(op) if on_floats => self.float_unary(op, results[0], args[0]),
            Op::Unary(op) => self.integer_unary(op, results[0], args[0]),
            Op::Binary(op) if on_floats => self.float_binary(op, results[0], args[0], args[1]),
            Op::Binary(op) => self.integer_binary(op, results[0], args[0], args[1]),
            Op::Compare(op) if on_floats => self.float_compare(op, results[0], args[0], args[1]),
            Op::Compare(op) => self.integer_compare(op, results[0], args[0], args[1]),
            Op::Cast(op) => self.cast(op, results[0], args[0]),
            Op::Fma => self.fma(results[0], [args[0], args[1], args[2]]),
            Op::Select => self.select(results[0], args[0], args[1], args[2]),

            Op::Offset => self.offset(results[0], args[0], args[1]),
            Op::Private(_) | Op::Shared(_) | Op::LaunchShared | Op::Data(_) => {
                self.allocation(inst)
            }
            Op::Load { volatile } => self.load(results[0], args[0], volatile),
            Op::Store { volatile } => self.store(args[0], args[1], volatile),
            Op::Atomic(atomic) => self.atomic(atomic, results.first().copied(), args),
            Op::Fence(order, scope) => self.fence(order, scope),

            Op::Barrier => self.barrier(),
            Op::SubGroupBarrier => self.sub_group_barrier(args[0]),
            Op::Ballot => self.ballot(results[0], args[0], args[1]),
            Op::Shuffle => self.shuffle(inst),

            Op::If => self.branch(inst),
            Op::Block(label) | Op::Loop(label) => {
                self.targets.insert(label, inst);
                if let Op::Loop(_) = inst.op {
                    self.assign(&inst.regions[0].params, args);
                    self.label(format!("loop{}", label.0));
                }
                self.region(&inst.regions[0], results);
                self.label(format!("end{}", label.0));
            }
            Op::Check(_)
            | Op::Faulted
            | Op::Print(_)
            | Op::Call(_)
            | Op::Global { .. }
            | Op::Field(_)
            | Op::Touch(..) => {
                unreachable!("{:?} is removed before emission", inst.op)
            }
        }
    }

    fn branch(&mut self, inst: &'a Inst) {
        // Every branch adds text, so the length so far names it.
        let id = self.text.len();
        let condition = self.register(inst.args[0]);
        let is_empty = |arm: &Region| *arm == Region::exiting(ExitKind::Yield, &[]);
        let (first, second, skip) = match &inst.regions[..] {
            [then, otherwise] if is_empty(then) => (otherwise, then, ""),
            arms => (&arms[0], &arms[1], "!"),
        };
        emit!(self, "@{skip}{condition} bra $else{id}");
        self.region(first, &inst.results);
        let jumps_over = first.exit.kind == ExitKind::Yield && !is_empty(second);
        if jumps_over {
            emit!(self, "bra $join{id}");
        }
        self.label(format!("else{id}"));
        if is_rare_and_long(first, second) {
            // The assembler would predicate the arm, and every warp would then step through it. It
            // keeps the branch around this, which only signals a profiler.
            emit!(self, "pmevent 0");
        }
        self.region(second, &inst.results);
        if jumps_over {
            self.label(format!("join{id}"));
        }
    }

    fn exit(&mut self, exit: &Exit, results: &[Value]) {
        match exit.kind {
            ExitKind::Yield => self.assign(results, &exit.args),
            ExitKind::Break(label) => {
                self.assign(&self.targets[&label].results, &exit.args);
                emit!(self, "bra $end{}", label.0);
            }
            ExitKind::Continue(label) => {
                self.assign(&self.targets[&label].regions[0].params, &exit.args);
                emit!(self, "bra $loop{}", label.0);
            }
            // Barriers and sub-group operations do not wait for threads that have exited.
            ExitKind::Return | ExitKind::Stop => emit!(self, "exit"),
        }
    }

    pub fn label(&mut self, name: String) {
        self.met = None;
        self.text.extend(["$", &name, ":\n"]);
    }

    /// Copies all the values at once: a loop may pass its parameters on in another order.
    fn assign(&mut self, targets: &[Value], values: &[Value]) {
        let mut sources = Vec::new();
        for (&target, &value) in targets.iter().zip(values) {
            let mut source = self.as_held_by(target, value);
            if targets.contains(&value) {
                let saved = self.temporary(source.bits);
                self.copy(saved, source);
                source = saved;
            }
            sources.push(source);
        }
        for (&target, source) in targets.iter().zip(sources) {
            let target = self.register(target);
            self.copy(target, source);
        }
    }

    fn select(&mut self, result: Value, condition: Value, if_true: Value, if_false: Value) {
        let (to, condition) = (self.register(result), self.register(condition));
        let (a, b) = (self.as_held_by(result, if_true), self.as_held_by(result, if_false));
        if self.ty(result) == Type::Bool {
            let opposite = self.compute(1, "not.pred", &[&condition]);
            let a = self.compute(1, "and.pred", &[&a, &condition]);
            let b = self.compute(1, "and.pred", &[&b, &opposite]);
            emit!(self, "or.pred {to}, {a}, {b}");
        } else {
            emit!(self, "selp.b{} {to}, {a}, {b}, {condition}", to.bits);
        }
    }

    fn set_constant(&mut self, result: Value, bits: u64) {
        let to = self.register(result);
        self.copy(to, format_args!("{bits:#x}"));
    }

    /// The value, in the form that `holder`'s register would have it.
    fn as_held_by(&mut self, holder: Value, value: Value) -> Register {
        match self.ty(value) {
            Type::Ptr => self.address_in(value, self.pointers.space(holder)),
            _ => self.register(value),
        }
    }
}

/// Whether the second arm looks like the special case of a function of numbers: arithmetic alone, and
/// much longer than the usual case, which has some too.
fn is_rare_and_long(usual: &Region, other: &Region) -> bool {
    let length = |arm: &Region| {
        let is_arithmetic = arm.yields() && arm.insts.iter().all(|inst| inst.op.is_pure());
        let is_free = |op| matches!(op, Op::Const(_) | Op::Cast(Cast::Bits));
        is_arithmetic.then(|| arm.insts.iter().filter(|inst| !is_free(inst.op)).count())
    };
    matches!((length(usual), length(other)), (Some(short @ 1..), Some(long @ 8..)) if long >= 4 * short)
}
