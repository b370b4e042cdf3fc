//! What the generated functions use.

pub use isokern::prelude::*;

/// One seed's functions. They add what they evaluate to the trace `t`.
#[func]
pub trait Seeded: 'static {
    fn run(x: u64, y: u64, z: u64, t: &mut u64) -> u64;
}

#[derive(Clone, Copy, Value)]
pub struct Record {
    pub tag: u8,
    pub count: i32,
    pub cells: [u32; 3],
}

#[derive(Clone, Copy, Value)]
pub enum Mode {
    Low = -2,
    Middle,
    High = 300,
}

#[func]
pub trait Digest: Copy {
    /// A number that depends on the whole value, and is the same for every NaN.
    fn word(self) -> u64;
}

#[func]
pub trait Word: Sized {
    fn from_word(word: u64) -> Self;
}

#[func]
pub fn note<T: Digest>(value: T, t: &mut u64) -> T {
    *t = mix(*t, value.word());
    value
}

#[func]
fn mix(first: u64, second: u64) -> u64 {
    (first ^ (first >> 29)) * 0x0100_0000_01b3 + second
}

macro_rules! ints {
    ($($ty:ident)*) => {$(
        #[func]
        impl Digest for $ty {
            fn word(self) -> u64 {
                self as u64
            }
        }

        #[func]
        impl Word for $ty {
            fn from_word(word: u64) -> Self {
                word as $ty
            }
        }
    )*};
}

macro_rules! floats {
    ($($ty:ident)*) => {$(
        #[func]
        impl Digest for $ty {
            fn word(self) -> u64 {
                if self.is_nan() { 1 } else { (self as f64).to_bits() }
            }
        }

        #[func]
        impl Word for $ty {
            fn from_word(word: u64) -> Self {
                word as i64 as $ty / 4.0
            }
        }
    )*};
}

ints!(i8 u8 i16 u16 i32 u32 i64 u64 isize usize);
floats!(f32 f64);

#[func]
impl Word for bool {
    fn from_word(word: u64) -> Self {
        word & 1 == 1
    }
}

#[func]
impl Digest for bool {
    fn word(self) -> u64 {
        self as u64
    }
}

#[func]
impl Digest for Mode {
    fn word(self) -> u64 {
        self as u64
    }
}

#[func]
impl Digest for Record {
    fn word(self) -> u64 {
        ((self.tag, self.count), self.cells).word()
    }
}

#[func]
impl<A: Digest, B: Digest> Digest for (A, B) {
    fn word(self) -> u64 {
        mix(self.0.word(), self.1.word())
    }
}

#[func]
impl<T: Digest> Digest for Option<T> {
    fn word(self) -> u64 {
        match self {
            Some(value) => mix(1, value.word()),
            None => 0,
        }
    }
}

#[func]
impl<T: Digest, const N: usize> Digest for [T; N] {
    fn word(self) -> u64 {
        let mut word = 0;
        for element in self {
            word = mix(word, element.word());
        }
        word
    }
}
