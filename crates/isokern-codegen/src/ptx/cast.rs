//! Conversions between types.

use isokern_ir::{Cast, Type, Value};

use super::writer::{Writer, emit};

impl Writer<'_> {
    pub fn cast(&mut self, op: Cast, result: Value, operand: Value) {
        let to = self.register(result);
        let a = match op {
            Cast::SignExtend | Cast::SignedToFloat => self.sign_extended(operand),
            Cast::PtrToInt => self.address_in(operand, None),
            Cast::FloatToSigned | Cast::FloatToUnsigned | Cast::FloatResize | Cast::FloatToHalf => {
                self.number(operand)
            }
            _ => self.register(operand),
        };
        let (bits, from) = (to.bits, a.bits);
        match op {
            Cast::ZeroExtend if from == 1 => emit!(self, "selp.b{bits} {to}, 1, 0, {a}"),
            Cast::ZeroExtend => emit!(self, "cvt.u{bits}.u{from} {to}, {a}"),
            Cast::Truncate | Cast::SignExtend => {
                emit!(self, "cvt.s{bits}.s{from} {to}, {a}");
                self.wrap(result);
            }
            Cast::SignedToFloat => emit!(self, "cvt.rn.f{bits}.s{from} {to}, {a}"),
            Cast::UnsignedToFloat => emit!(self, "cvt.rn.f{bits}.u{from} {to}, {a}"),
            Cast::FloatToSigned | Cast::FloatToUnsigned => {
                let (ty, signed) = (self.ty(result), op == Cast::FloatToSigned);
                let sign = if signed { 's' } else { 'u' };
                emit!(self, "cvt.rzi.{sign}{bits}.f{from} {to}, {a}");
                // Where either side has 64 bits, PTX turns a NaN into the sign bit alone.
                if bits == 64 || from == 64 {
                    let nan = self.compute(1, &format!("setp.nan.f{from}"), &[&a, &a]);
                    emit!(self, "selp.b{bits} {to}, 0, {to}, {nan}");
                }
                if let Type::I8 | Type::I16 = ty {
                    let max = ty.mask() >> u32::from(signed);
                    emit!(self, "min.{sign}32 {to}, {to}, {max}");
                    if signed {
                        emit!(self, "max.s32 {to}, {to}, -{}", max + 1);
                        self.wrap(result);
                    }
                }
            }
            Cast::FloatResize if bits == 32 => emit!(self, "cvt.rn.f32.f64 {to}, {a}"),
            Cast::FloatResize => emit!(self, "cvt.f64.f32 {to}, {a}"),
            Cast::HalfToFloat => {
                let half = self.compute(16, "cvt.u16.u32", &[&a]);
                emit!(self, "cvt.f32.f16 {to}, {half}");
            }
            Cast::FloatToHalf => {
                let half = self.compute(16, "cvt.rn.f16.f32", &[&a]);
                emit!(self, "cvt.u32.u16 {to}, {half}");
            }
            Cast::Bits | Cast::PtrToInt => self.copy(to, a),
            Cast::IntToPtr => self.set_pointer(result, a),
        }
    }
}
