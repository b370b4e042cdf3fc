//! Rules for conversions.

use std::cmp::Ordering;

use super::Simplifier;
use crate::Cast::{self, *};
use crate::{Op, Type, Value};

impl Simplifier<'_> {
    pub(super) fn cast_rules(&mut self, op: Cast, a: Value, to: Type) -> Option<Value> {
        let (from, range) = (self.ty(a), self.range(a));
        if let Some(made) = self.defined().get(a)
            && let Op::Cast(first) = made.op
            && let Some(simpler) = self.cast_twice(first, op, made.args()[0], a, to)
        {
            return Some(simpler);
        }
        match op {
            SignExtend if range.never_negative() => Some(self.cast(ZeroExtend, a, to)),
            // Every device converts signed 32-bit integers fastest.
            UnsignedToFloat if range.never_negative() => Some(self.cast(SignedToFloat, a, to)),
            SignedToFloat if from == Type::I64 && range.fits_signed(Type::I32) => {
                let narrow = self.cast(Truncate, a, Type::I32);
                Some(self.cast(op, narrow, to))
            }
            SignedToFloat if from == Type::I64 && range.fits_unsigned(Type::I32) => {
                let narrow = self.cast(Truncate, a, Type::I32);
                Some(self.cast(UnsignedToFloat, narrow, to))
            }
            _ => None,
        }
    }

    /// `second` of `middle`, which is `first` of `x`.
    fn cast_twice(
        &mut self,
        first: Cast,
        second: Cast,
        x: Value,
        middle: Value,
        to: Type,
    ) -> Option<Value> {
        let (source, between) = (self.range(x), self.ty(middle));
        let extension = match (first, second) {
            (ZeroExtend | SignExtend | Truncate, Truncate)
            | (ZeroExtend, ZeroExtend | SignExtend)
            | (SignExtend, SignExtend) => first,
            (Truncate, ZeroExtend) if source.fits_unsigned(between) => second,
            (Truncate, SignExtend) if source.fits_signed(between) => second,
            (Bits, Bits) => return Some(x),
            (FloatResize, FloatResize) if to == Type::F32 => return Some(x),
            _ => return None,
        };
        Some(match to.bits().cmp(&source.ty.bits()) {
            Ordering::Less => self.cast(Truncate, x, to),
            Ordering::Equal => x,
            Ordering::Greater => self.cast(extension, x, to),
        })
    }
}
