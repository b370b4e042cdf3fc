//! Arithmetic on floats.
//!
//! An explicit rounding, `.rn`, is what keeps the assembler from fusing a product with a sum.

use isokern_ir::{Binary, Compare, Constant, Op, Type, Unary, Value};

use super::writer::{Register, Writer, emit};

impl Writer<'_> {
    pub fn float_unary(&mut self, op: Unary, result: Value, operand: Value) {
        let to = self.register(result);
        let (bits, sign) = (to.bits, 1u64 << (to.bits - 1));
        if let Unary::FNeg | Unary::FAbs = op {
            let a = self.register(operand);
            let (logic, mask) = if op == Unary::FNeg { ("xor", sign) } else { ("and", sign - 1) };
            return emit!(self, "{logic}.b{bits} {to}, {a}, {mask:#x}");
        }
        let a = self.number(operand);
        match op {
            Unary::Sqrt if self.approximates(result) => {
                emit!(self, "sqrt.approx.ftz.f32 {to}, {a}")
            }
            Unary::Sqrt => emit!(self, "sqrt.rn.f{bits} {to}, {a}"),
            Unary::Floor => emit!(self, "cvt.rmi.f{bits}.f{bits} {to}, {a}"),
            Unary::Ceil => emit!(self, "cvt.rpi.f{bits}.f{bits} {to}, {a}"),
            Unary::Trunc => emit!(self, "cvt.rzi.f{bits}.f{bits} {to}, {a}"),
            _ => emit!(self, "cvt.rni.f{bits}.f{bits} {to}, {a}"),
        }
    }

    pub fn float_binary(&mut self, op: Binary, result: Value, left: Value, right: Value) {
        let to = self.register(result);
        let bits = to.bits;
        if op == Binary::FDiv {
            return self.divide(result, left, right);
        }
        if op == Binary::CopySign {
            let (a, b) = (self.register(left), self.register(right));
            let (sign, and) = (1u64 << (bits - 1), format!("and.b{bits}"));
            let magnitude = self.compute(bits, &and, &[&a, &(sign - 1)]);
            let sign = self.compute(bits, &and, &[&b, &format_args!("{sign:#x}")]);
            return emit!(self, "or.b{bits} {to}, {magnitude}, {sign}");
        }
        let (a, b) = (self.number(left), self.number(right));
        let rounding = if self.fast_math { "" } else { ".rn" };
        match op {
            Binary::FAdd => emit!(self, "add{rounding}.f{bits} {to}, {a}, {b}"),
            Binary::FSub => emit!(self, "sub{rounding}.f{bits} {to}, {a}, {b}"),
            Binary::FMul => emit!(self, "mul{rounding}.f{bits} {to}, {a}, {b}"),
            Binary::FMin => emit!(self, "min.f{bits} {to}, {a}, {b}"),
            _ => emit!(self, "max.f{bits} {to}, {a}, {b}"),
        }
    }

    pub fn fma(&mut self, result: Value, operands: [Value; 3]) {
        let (to, [a, b, c]) = (self.register(result), operands.map(|value| self.number(value)));
        emit!(self, "fma.rn.f{} {to}, {a}, {b}, {c}", to.bits);
    }

    pub fn float_compare(&mut self, op: Compare, result: Value, left: Value, right: Value) {
        let (to, a, b) = (self.register(result), self.number(left), self.number(right));
        let test = match op {
            Compare::FEq => "eq",
            Compare::FNe => "neu",
            Compare::FLt => "lt",
            _ => "le",
        };
        emit!(self, "setp.{test}.f{} {to}, {a}, {b}", a.bits);
    }

    /// An operand whose bits do not matter if it is a NaN.
    ///
    /// PTX's `neg` and `abs` may change a NaN, so the IR's are logic on the bits. But they cost
    /// nothing as modifiers of an operand, so arithmetic uses them instead.
    pub fn number(&mut self, value: Value) -> Register {
        let (operation, operand) = match self.definition(value).map(|inst| (inst.op, &inst.args)) {
            Some((Op::Unary(Unary::FNeg), args)) => ("neg", args[0]),
            Some((Op::Unary(Unary::FAbs), args)) => ("abs", args[0]),
            _ => return self.register(value),
        };
        let operand = self.register(operand);
        self.compute(operand.bits, &format!("{operation}.f{}", operand.bits), &[&operand])
    }

    fn divide(&mut self, result: Value, left: Value, right: Value) {
        let to = self.register(result);
        let (a, b) = (self.number(left), self.number(right));
        let one = if to.bits == 32 { Constant::from(1f32) } else { Constant::from(1f64) };
        let is_reciprocal = self.constant(left) == Some(one);
        if self.approximates(result) {
            let root = self.definition(right).filter(|inst| inst.op == Op::Unary(Unary::Sqrt));
            let (operation, operand) = match root {
                Some(root) => ("rsqrt.approx.ftz.f32", self.number(root.args[0])),
                None => ("rcp.approx.ftz.f32", b),
            };
            let reciprocal = self.compute(32, operation, &[&operand]);
            if is_reciprocal {
                self.copy(to, reciprocal);
            } else {
                emit!(self, "mul.f32 {to}, {a}, {reciprocal}");
            }
        } else if is_reciprocal {
            emit!(self, "rcp.rn.f{} {to}, {b}", to.bits);
        } else {
            emit!(self, "div.rn.f{} {to}, {a}, {b}", to.bits);
        }
    }

    fn approximates(&self, result: Value) -> bool {
        self.fast_math && self.ty(result) == Type::F32
    }
}
