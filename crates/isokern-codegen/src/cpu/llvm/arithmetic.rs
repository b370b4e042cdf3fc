//! The IR's arithmetic at any width. LLVM leaves some inputs undefined where the IR does not, so
//! those never reach it.

use isokern_ir::{Binary, Compare, Op, Unary};

use super::{Element, Operand, Ty, Writer, value};

impl Writer {
    /// A pure operation that has operands, with a result of the given type.
    pub fn pure(&mut self, op: Op, args: &[Operand], ty: Ty) -> Operand {
        match (op, args) {
            (Op::Unary(op), &[a]) => self.unary(op, a),
            (Op::Binary(op), &[a, b]) => self.binary(op, a, b),
            (Op::Compare(op), &[a, b]) => self.compare(op, a, b),
            (Op::Cast(op), &[a]) => self.cast(op, a, ty),
            (Op::Fma, _) => self.call("fma", args),
            (Op::Select, &[condition, a, b]) => self.select(condition, a, b),
            (Op::Offset, &[address, bytes]) => self.offset(address, bytes),
            _ => unreachable!("{op:?} with {} operands is not arithmetic", args.len()),
        }
    }

    /// One of LLVM's integer instructions.
    pub fn op(&mut self, name: &str, a: Operand, b: Operand) -> Operand {
        let write = |w: &mut Self, [a, b]: [Operand; 2]| value!(w, a.ty, "{name} {a}, {b:#}");
        if a.ty.bits() == 1 { self.with_mask([a, b], write) } else { write(self, [a, b]) }
    }

    /// The same, with a constant on the right.
    pub fn op_by(&mut self, name: &str, a: Operand, b: i64) -> Operand {
        self.op(name, a, a.ty.constant(b))
    }

    /// Moves an integer or a pointer.
    pub fn plus(&mut self, a: Operand, amount: i64) -> Operand {
        match a.constant() {
            _ if amount == 0 => a,
            _ if a.ty.element == Element::Ptr => self.advance(a, amount),
            Some(bits) => a.ty.constant(bits.wrapping_add(amount)),
            None => self.op_by("add", a, amount),
        }
    }

    pub fn icmp(&mut self, relation: &str, a: Operand, b: Operand) -> Operand {
        self.with_mask([a, b], |w, [a, b]| value!(w, a.ty.of_ints(1), "icmp {relation} {a}, {b:#}"))
    }

    pub(super) fn fcmp(&mut self, relation: &str, a: Operand, b: Operand) -> Operand {
        self.with_mask([a, b], |w, [a, b]| value!(w, a.ty.of_ints(1), "fcmp {relation} {a}, {b:#}"))
    }

    pub fn select(&mut self, condition: Operand, a: Operand, b: Operand) -> Operand {
        if condition.is_true() {
            return a;
        }
        if self.target.selects_floats_as_bits()
            && matches!(a.ty.element, Element::Float | Element::Double)
        {
            let [x, y] = [a, b].map(|float| self.bits_of(float));
            let chosen = self.select(condition, x, y);
            return self.convert("bitcast", chosen, a.ty);
        }
        self.with_mask([condition, a, b], |w, [c, a, b]| value!(w, a.ty, "select {c}, {a}, {b}"))
    }

    fn unary(&mut self, op: Unary, a: Operand) -> Operand {
        let defined_for_zero = Ty::BOOL.constant(0);
        match op {
            Unary::Not => self.not(a),
            Unary::CountOnes => self.call("ctpop", &[a]),
            Unary::LeadingZeros => self.call("ctlz", &[a, defined_for_zero]),
            Unary::TrailingZeros => self.call("cttz", &[a, defined_for_zero]),
            Unary::ReverseBits => self.call("bitreverse", &[a]),
            Unary::FNeg => value!(self, a.ty, "fneg {a}"),
            Unary::FAbs => self.call("fabs", &[a]),
            Unary::Sqrt => self.call("sqrt", &[a]),
            Unary::Floor => self.call("floor", &[a]),
            Unary::Ceil => self.call("ceil", &[a]),
            Unary::Trunc => self.call("trunc", &[a]),
            Unary::RoundEven => self.call("rint", &[a]),
        }
    }

    pub fn binary(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        match op {
            Binary::Add => self.op("add", a, b),
            Binary::Sub => self.op("sub", a, b),
            Binary::Mul => self.op("mul", a, b),
            Binary::SMulHigh => self.high_product("sext", a, b),
            Binary::UMulHigh => self.high_product("zext", a, b),
            Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem => self.divide(op, a, b),
            Binary::SMin => self.call("smin", &[a, b]),
            Binary::UMin => self.call("umin", &[a, b]),
            Binary::SMax => self.call("smax", &[a, b]),
            Binary::UMax => self.call("umax", &[a, b]),
            Binary::And => self.op("and", a, b),
            Binary::Or => self.op("or", a, b),
            Binary::Xor => self.op("xor", a, b),
            Binary::Shl => self.shift("shl", a, b),
            Binary::SShr => self.shift("ashr", a, b),
            Binary::UShr => self.shift("lshr", a, b),
            Binary::FAdd => self.float_op("fadd", a, b),
            Binary::FSub => self.float_op("fsub", a, b),
            Binary::FMul => self.float_op("fmul", a, b),
            Binary::FDiv => self.float_op("fdiv", a, b),
            Binary::FMin => self.extreme("olt", "or", a, b),
            Binary::FMax => self.extreme("ogt", "and", a, b),
            Binary::CopySign => self.call("copysign", &[a, b]),
        }
    }

    pub fn compare(&mut self, op: Compare, a: Operand, b: Operand) -> Operand {
        match op {
            Compare::Eq => self.icmp("eq", a, b),
            Compare::Ne => self.icmp("ne", a, b),
            Compare::SLt => self.icmp("slt", a, b),
            Compare::SLe => self.icmp("sle", a, b),
            Compare::ULt => self.icmp("ult", a, b),
            Compare::ULe => self.icmp("ule", a, b),
            Compare::FEq => self.fcmp("oeq", a, b),
            Compare::FNe => self.fcmp("une", a, b),
            Compare::FLt => self.fcmp("olt", a, b),
            Compare::FLe => self.fcmp("ole", a, b),
        }
    }

    fn float_op(&mut self, name: &str, a: Operand, b: Operand) -> Operand {
        let flags = self.float_flags;
        value!(self, a.ty, "{name}{flags} {a}, {b:#}")
    }

    fn shift(&mut self, name: &str, a: Operand, count: Operand) -> Operand {
        let most = i64::from(a.ty.bits() - 1);
        let count = match count.constant() {
            Some(count) => a.ty.constant(count & most),
            None => self.op_by("and", count, most),
        };
        self.op(name, a, count)
    }

    fn high_product(&mut self, extend: &str, a: Operand, b: Operand) -> Operand {
        let bits = a.ty.bits();
        let [wide_a, wide_b] = [a, b].map(|x| self.convert(extend, x, a.ty.of_ints(2 * bits)));
        let product = self.op("mul", wide_a, wide_b);
        let high = self.op_by("lshr", product, bits.into());
        self.convert("trunc", high, a.ty)
    }

    fn divide(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        let signed = matches!(op, Binary::SDiv | Binary::SRem);
        let remainder = matches!(op, Binary::SRem | Binary::URem);
        let name =
            [["udiv", "urem"], ["sdiv", "srem"]][usize::from(signed)][usize::from(remainder)];
        if b.constant().is_some_and(|b| b != 0 && b != -1) {
            return self.op(name, a, b);
        }
        let ty = a.ty;
        let by_zero = self.icmp("eq", b, ty.constant(0));
        let mut traps = by_zero;
        if signed {
            let least = self.icmp("eq", a, ty.constant(1 << (ty.bits() - 1)));
            let negates = self.icmp("eq", b, ty.constant(-1));
            let overflows = self.and(least, negates);
            traps = self.op("or", traps, overflows);
        }
        let b = self.select(traps, ty.constant(1), b);
        let result = if ty.lanes > 1 && ty.bits() <= 32 {
            // Vector units only divide floats. With twice the bits, the quotient is exact.
            let floats = ty.of(if ty.bits() == 32 { Element::Double } else { Element::Float });
            let [to, from] = if signed { ["sitofp", "fptosi"] } else { ["uitofp", "fptoui"] };
            let [x, y] = [a, b].map(|x| self.convert(to, x, floats));
            let quotient = self.op("fdiv", x, y);
            let quotient = self.convert(from, quotient, ty);
            let product = self.op("mul", quotient, b);
            if remainder { self.op("sub", a, product) } else { quotient }
        } else {
            self.op(name, a, b)
        };
        self.select(by_zero, if remainder { a } else { ty.constant(0) }, result)
    }

    /// `a` where it `wins`, skipping a NaN. Equal operands have their signs merged by `signs`.
    fn extreme(&mut self, wins: &str, signs: &str, a: Operand, b: Operand) -> Operand {
        let (a, b) = if a.constant().is_some() { (b, a) } else { (a, b) };
        let won = self.fcmp(wins, a, b);
        let mut result = self.select(won, a, b);
        let known = b.constant().map(|bits| match b.ty.element {
            Element::Float => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits as u64),
        });
        if known.is_none_or(f64::is_nan) {
            let skipped = self.fcmp("uno", b, b);
            result = self.select(skipped, a, result);
        }
        let loses_ties = |b: f64| b.is_sign_negative() != (signs == "or");
        if known.is_none_or(|b| b == 0.0 && loses_ties(b)) {
            let [x, y] = [a, b].map(|x| self.bits_of(x));
            let merged = self.op(signs, x, y);
            let merged = self.convert("bitcast", merged, a.ty);
            let equal = self.fcmp("oeq", a, b);
            result = self.select(equal, merged, result);
        }
        result
    }
}
