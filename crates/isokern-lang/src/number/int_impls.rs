//! The few operations of each integer type from which all its methods are built.

use isokern_ir::{Binary, Op, Unary};

use super::{Int, IntParts};
use crate::func;

macro_rules! ints {
    ($mul_high:ident in $wide:ident: $($t:ident $unsigned:ident),*) => {$(
        #[func]
        impl IntParts for $t {
            #[op(Op::Binary(Binary::$mul_high))]
            fn __mul_high(self, other: Self) -> Self {
                ((self as $wide * other as $wide) >> $t::BITS) as $t
            }

            #[inline(always)]
            fn __shr_zeros(self, count: u32) -> Self {
                (self as $unsigned).wrapping_shr(count) as $t
            }

            #[op(Op::Unary(Unary::CountOnes))]
            fn __ones_counted(self) -> Self {
                $t::count_ones(self) as $t
            }

            #[op(Op::Unary(Unary::LeadingZeros))]
            fn __leading_zeros_counted(self) -> Self {
                $t::leading_zeros(self) as $t
            }

            #[op(Op::Unary(Unary::TrailingZeros))]
            fn __trailing_zeros_counted(self) -> Self {
                $t::trailing_zeros(self) as $t
            }
        }

        #[func]
        impl Int for $t {
            type Unsigned = $unsigned;

            const BITS: u32 = $t::BITS;

            #[op(Op::Binary(Binary::Add))]
            fn wrapping_add(self, other: Self) -> Self {
                $t::wrapping_add(self, other)
            }

            #[op(Op::Binary(Binary::Sub))]
            fn wrapping_sub(self, other: Self) -> Self {
                $t::wrapping_sub(self, other)
            }

            #[op(Op::Binary(Binary::Mul))]
            fn wrapping_mul(self, other: Self) -> Self {
                $t::wrapping_mul(self, other)
            }

            #[inline(always)]
            #[host($t::wrapping_shl(self, count))]
            fn wrapping_shl(self, count: u32) -> Self {
                self << count
            }

            #[inline(always)]
            #[host($t::wrapping_shr(self, count))]
            fn wrapping_shr(self, count: u32) -> Self {
                self >> count
            }

            #[op(Op::Unary(Unary::ReverseBits))]
            fn reverse_bits(self) -> Self {
                $t::reverse_bits(self)
            }
        }
    )*};
}

ints!(SMulHigh in i128: i8 u8, i16 u16, i32 u32, i64 u64, isize usize);
ints!(UMulHigh in u128: u8 u8, u16 u16, u32 u32, u64 u64, usize usize);
