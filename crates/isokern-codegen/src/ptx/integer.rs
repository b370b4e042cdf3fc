//! Arithmetic on integers and `Bool`s.

use isokern_ir::{Binary, Compare, Type, Unary, Value};

use super::writer::{Register, Writer, emit, untyped};

impl Writer<'_> {
    pub fn integer_unary(&mut self, op: Unary, result: Value, operand: Value) {
        let (to, a) = (self.register(result), self.register(operand));
        let (bits, width) = (to.bits, self.ty(result).bits());
        let (operation, a) = match op {
            Unary::Not => {
                emit!(self, "not.{} {to}, {a}", untyped(bits));
                return self.wrap(result);
            }
            Unary::ReverseBits => {
                emit!(self, "brev.b{bits} {to}, {a}");
                if width < bits {
                    emit!(self, "shr.u32 {to}, {to}, {}", bits - width);
                }
                return;
            }
            Unary::CountOnes => ("popc", a),
            Unary::LeadingZeros if width < bits => {
                ("clz", self.compute(32, "shl.b32", &[&a, &(bits - width)]))
            }
            Unary::LeadingZeros => ("clz", a),
            _ => ("clz", self.compute(bits, &format!("brev.b{bits}"), &[&a])),
        };
        let count = self.compute(32, &format!("{operation}.b{bits}"), &[&a]);
        match width {
            64 => emit!(self, "cvt.u64.u32 {to}, {count}"),
            32 => self.copy(to, count),
            _ => emit!(self, "min.u32 {to}, {count}, {width}"),
        }
    }

    pub fn integer_binary(&mut self, op: Binary, result: Value, left: Value, right: Value) {
        use Binary::*;
        let to = self.register(result);
        let (bits, width) = (to.bits, self.ty(result).bits());
        let signed = matches!(op, SMulHigh | SDiv | SRem | SMin | SMax | SShr);
        let ty = format!("{}{bits}", if signed { 's' } else { 'u' });
        let a = self.read(left, signed);
        let b = match op {
            Shl | SShr | UShr => self.shift_count(right),
            _ => self.read(right, signed),
        };
        match op {
            Add => emit!(self, "add.{ty} {to}, {a}, {b}"),
            Sub => emit!(self, "sub.{ty} {to}, {a}, {b}"),
            Mul if width == 64
                && [left, right].iter().any(|&side| self.constant(side).is_some()) =>
            {
                self.multiply_by_halves(to, a, b);
            }
            Mul => emit!(self, "mul.lo.{ty} {to}, {a}, {b}"),
            SMulHigh | UMulHigh if width < bits => {
                emit!(self, "mul.lo.{ty} {to}, {a}, {b}");
                emit!(self, "shr.{ty} {to}, {to}, {width}");
            }
            SMulHigh | UMulHigh => emit!(self, "mul.hi.{ty} {to}, {a}, {b}"),
            SDiv | UDiv | SRem | URem => {
                let quotient = matches!(op, SDiv | UDiv);
                emit!(self, "{}.{ty} {to}, {a}, {b}", if quotient { "div" } else { "rem" });
                // PTX leaves a zero divisor and overflow unspecified. Neither traps.
                let divisor = self.constant(right).map(|constant| constant.signed());
                let zero = self.compute(bits, &format!("mov.b{bits}"), &[&0]);
                if divisor.is_none_or(|divisor| divisor == 0) {
                    self.replace_if_equal(to, b, 0, if quotient { zero } else { a });
                }
                if signed && divisor.is_none_or(|divisor| divisor == -1) {
                    let negated = self.compute(bits, &format!("neg.{ty}"), &[&a]);
                    self.replace_if_equal(to, b, -1, if quotient { negated } else { zero });
                }
            }
            SMin | UMin => emit!(self, "min.{ty} {to}, {a}, {b}"),
            SMax | UMax => emit!(self, "max.{ty} {to}, {a}, {b}"),
            And => emit!(self, "and.{} {to}, {a}, {b}", untyped(bits)),
            Or => emit!(self, "or.{} {to}, {a}, {b}", untyped(bits)),
            Xor => emit!(self, "xor.{} {to}, {a}, {b}", untyped(bits)),
            Shl => emit!(self, "shl.b{bits} {to}, {a}, {b}"),
            SShr | UShr => emit!(self, "shr.{ty} {to}, {a}, {b}"),
            FAdd | FSub | FMul | FDiv | FMin | FMax | CopySign => unreachable!("not for integers"),
        }
        if signed || matches!(op, Add | Sub | Mul | Shl) {
            self.wrap(result);
        }
    }

    /// The assembler of CUDA 13.0 gets the high half wrong in a chain of 64-bit products by
    /// constants, once those multiply up to a multiple of 2^32. In halves it sees no such chain,
    /// and the instructions are the ones that it would have chosen.
    fn multiply_by_halves(&mut self, to: Register, a: Register, b: Register) {
        let halves = |writer: &mut Self, whole: Register| {
            let [low, high] = [writer.temporary(32), writer.temporary(32)];
            emit!(writer, "mov.b64 {{{low}, {high}}}, {whole}");
            [low, high]
        };
        let ([a_low, a_high], [b_low, b_high]) = (halves(self, a), halves(self, b));
        let product = self.compute(64, "mul.wide.u32", &[&a_low, &b_low]);
        let [low, high] = halves(self, product);
        emit!(self, "mad.lo.u32 {high}, {a_high}, {b_low}, {high}");
        emit!(self, "mad.lo.u32 {high}, {a_low}, {b_high}, {high}");
        emit!(self, "mov.b64 {to}, {{{low}, {high}}}");
    }

    pub fn integer_compare(&mut self, op: Compare, result: Value, left: Value, right: Value) {
        let signed = matches!(op, Compare::SLt | Compare::SLe);
        let to = self.register(result);
        let (a, b) = (self.read(left, signed), self.read(right, signed));
        if self.ty(left) == Type::Bool {
            emit!(self, "xor.pred {to}, {a}, {b}");
            if op == Compare::Eq {
                emit!(self, "not.pred {to}, {to}");
            }
            return;
        }
        let test = match op {
            Compare::Eq => "eq",
            Compare::Ne => "ne",
            Compare::SLt | Compare::ULt => "lt",
            _ => "le",
        };
        emit!(self, "setp.{test}.{}{} {to}, {a}, {b}", if signed { 's' } else { 'u' }, a.bits);
    }

    fn read(&mut self, value: Value, signed: bool) -> Register {
        match self.ty(value) {
            Type::Ptr => self.address_in(value, None),
            _ if signed => self.sign_extended(value),
            _ => self.register(value),
        }
    }

    /// PTX takes 32 bits of a count, and clamps it where the IR masks it.
    fn shift_count(&mut self, count: Value) -> Register {
        let mut register = self.register(count);
        if register.bits == 64 {
            register = self.compute(32, "cvt.u32.u64", &[&register]);
        }
        self.compute(32, "and.b32", &[&register, &(self.ty(count).bits() - 1)])
    }

    fn replace_if_equal(&mut self, to: Register, tested: Register, special: i32, with: Register) {
        let equal = self.compute(1, &format!("setp.eq.s{}", to.bits), &[&tested, &special]);
        emit!(self, "selp.b{} {to}, {with}, {to}, {equal}", to.bits);
    }
}
