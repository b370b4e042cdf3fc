//! The IR's casts at any width.

use isokern_ir::Cast;

use super::{Element, Operand, Ty, Writer, value};

impl Writer {
    /// One of LLVM's conversions, or nothing if the type is right already.
    pub fn convert(&mut self, name: &str, a: Operand, to: Ty) -> Operand {
        if a.ty == to {
            a
        } else if a.ty.bits() == 1 && a.ty.lanes == to.lanes {
            self.with_mask([a], |w, [a]| {
                let to = to.times(a.ty.lanes);
                value!(w, to, "{name} {a} to {to}")
            })
        } else {
            value!(self, to, "{name} {a} to {to}")
        }
    }

    /// The integer with the same bits.
    pub fn bits_of(&mut self, a: Operand) -> Operand {
        let name = if a.ty.element == Element::Ptr { "ptrtoint" } else { "bitcast" };
        self.convert(name, a, a.ty.of_ints(a.ty.bits()))
    }

    /// A scalar's bits, zero-extended.
    pub fn word_of(&mut self, a: Operand) -> Operand {
        let bits = self.bits_of(a);
        self.convert("zext", bits, Ty::I64)
    }

    /// The scalar that the low bits of a word hold.
    pub fn low_bits_as(&mut self, word: Operand, ty: Ty) -> Operand {
        let bits = self.convert("trunc", word, Ty::int(ty.bits()));
        self.convert(if ty.element == Element::Ptr { "inttoptr" } else { "bitcast" }, bits, ty)
    }

    pub fn cast(&mut self, op: Cast, a: Operand, to: Ty) -> Operand {
        let name = match op {
            Cast::Truncate => "trunc",
            Cast::ZeroExtend => "zext",
            Cast::SignExtend => "sext",
            Cast::SignedToFloat => "sitofp",
            Cast::UnsignedToFloat => "uitofp",
            Cast::FloatResize if to.bits() < a.ty.bits() => "fptrunc",
            Cast::FloatResize => "fpext",
            Cast::Bits => "bitcast",
            Cast::PtrToInt => "ptrtoint",
            Cast::IntToPtr => "inttoptr",
            Cast::FloatToSigned => return self.saturate(a, to, true),
            Cast::FloatToUnsigned => return self.saturate(a, to, false),
            Cast::HalfToFloat => return self.widen_half(a),
            Cast::FloatToHalf => return self.narrow_to_half(a),
        };
        self.convert(name, a, to)
    }

    /// LLVM's own saturating casts are done one lane at a time.
    fn saturate(&mut self, a: Operand, to: Ty, signed: bool) -> Operand {
        let bits = to.bits() - u32::from(signed);
        let (end, greatest) = (2f64.powi(bits as i32), (u64::MAX >> (64 - bits)) as i64);
        let (start, least) = if signed { (-end, !greatest) } else { (0.0, 0) };
        let mut result = self.convert(if signed { "fptosi" } else { "fptoui" }, a, to);
        let above = self.fcmp("oge", a, a.ty.float(end));
        result = self.select(above, to.constant(greatest), result);
        let below = self.fcmp("ule", a, a.ty.float(start));
        result = self.select(below, to.constant(least), result);
        if signed {
            let nan = self.fcmp("uno", a, a);
            result = self.select(nan, to.constant(0), result);
        }
        result
    }

    fn widen_half(&mut self, a: Operand) -> Operand {
        let (ints, floats) = (a.ty.of_ints(32), a.ty.of(Element::Float));
        if self.target.converts_halves() {
            let half = self.convert("bitcast", a, a.ty.of(Element::Half));
            return self.convert("fpext", half, floats);
        }
        // With the fields moved into place, one exact product corrects the exponent's bias.
        let wide = self.convert("sext", a, ints);
        let moved = self.op_by("shl", wide, 13);
        let moved = self.op_by("and", moved, 0x8fff_e000);
        let small = self.convert("bitcast", moved, floats);
        let finite = self.op("fmul", small, floats.float(2f64.powi(112)));
        let special = self.op_by("or", moved, 0x7f80_0000);
        let special = self.convert("bitcast", special, floats);
        let exponent = self.op_by("and", wide, 0x7c00);
        let is_special = self.icmp("eq", exponent, ints.constant(0x7c00));
        self.select(is_special, special, finite)
    }

    fn narrow_to_half(&mut self, a: Operand) -> Operand {
        let (ints, shorts) = (a.ty.of_ints(32), a.ty.of_ints(16));
        if self.target.converts_halves() {
            let half = self.convert("fptrunc", a, a.ty.of(Element::Half));
            return self.bits_of(half);
        }
        let bits = self.bits_of(a);
        let magnitude = self.op_by("and", bits, 0x7fff_ffff);

        // Correct the bias, and round to even by adding just under a half, plus the last bit kept.
        let kept = self.op_by("lshr", magnitude, 13);
        let odd = self.op_by("and", kept, 1);
        let normal = self.op_by("add", magnitude, 0xfff - (112 << 23));
        let normal = self.op("add", normal, odd);
        let normal = self.op_by("lshr", normal, 13);
        let normal = self.call("umin", &[normal, ints.constant(0x7c00)]);

        // Adding a half rounds to a multiple of 2^-24, and leaves that multiple in the low bits.
        let positive = self.convert("bitcast", magnitude, a.ty);
        let subnormal = self.op("fadd", positive, a.ty.float(0.5));
        let subnormal = self.bits_of(subnormal);

        let is_subnormal = self.icmp("ult", magnitude, ints.constant(113 << 23));
        let result = self.select(is_subnormal, subnormal, normal);
        let is_nan = self.fcmp("uno", a, a);
        let result = self.select(is_nan, ints.constant(0x7e00), result);
        let sign = self.op_by("lshr", bits, 16);
        let sign = self.op_by("and", sign, 0x8000);
        let result = self.op("or", result, sign);
        self.convert("trunc", result, shorts)
    }
}
