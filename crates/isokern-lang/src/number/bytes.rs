//! `to_le_bytes` and its kin, for integers and floats. Every device is little-endian.

use super::Number;
use crate::func;

#[func(std)]
pub trait Bytes<const N: usize>: Number {
    fn to_word(self) -> u64;
    fn from_word(word: u64) -> Self;

    fn to_le_bytes(self) -> [u8; N] {
        std::array::from_fn(|i| (self.to_word() >> (8 * i)) as u8)
    }

    fn to_be_bytes(self) -> [u8; N] {
        std::array::from_fn(|i| (self.to_word() >> (8 * (N - 1 - i))) as u8)
    }

    fn to_ne_bytes(self) -> [u8; N] {
        self.to_le_bytes()
    }

    fn from_le_bytes(bytes: [u8; N]) -> Self {
        Self::from_be_bytes(std::array::from_fn(|i| bytes[N - 1 - i]))
    }

    fn from_be_bytes(bytes: [u8; N]) -> Self {
        let mut word = 0u64;
        for byte in bytes {
            word = (word << 8) | byte as u64;
        }
        Self::from_word(word)
    }

    fn from_ne_bytes(bytes: [u8; N]) -> Self {
        Self::from_le_bytes(bytes)
    }
}

macro_rules! bytes {
    ($($t:ident $n:literal),*; |$value:ident| $to:expr, |$word:ident| $from:expr) => {$(
        #[func(std)]
        impl Bytes<$n> for $t {
            fn to_word(self) -> u64 {
                let $value = self;
                $to.cast::<u64>()
            }

            fn from_word($word: u64) -> Self {
                $from
            }
        }
    )*};
}

bytes!(u8 1, u16 2, u32 4, u64 8, usize 8; |value| value, |word| word.cast::<Self>());
bytes!(i8 1, i16 2, i32 4, i64 8, isize 8; |value| value, |word| word.cast::<Self>());
bytes!(f32 4, f64 8; |value| value.to_bits(), |word| Self::from_bits(word.cast()));
