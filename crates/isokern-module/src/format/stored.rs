//! How numbers, texts and lists are written. A number takes eight little-endian bytes, and a list or a
//! text comes after its length.

/// An error says what is wrong with the bytes.
pub type Read<T> = Result<T, String>;

pub trait Stored: Sized {
    fn write(&self, out: &mut Vec<u8>);
    /// Takes one from the start.
    fn read(rest: &mut &[u8]) -> Read<Self>;

    fn write_all(all: &[Self], out: &mut Vec<u8>) {
        all.iter().for_each(|item| item.write(out));
    }

    /// Room is made only for what has been read, so a false count allocates nothing.
    fn read_all(count: u64, rest: &mut &[u8]) -> Read<Vec<Self>> {
        let mut all = Vec::new();
        (0..count).try_for_each(|_| Self::read(rest).map(|item| all.push(item))).map(|()| all)
    }
}

fn take<'a>(count: u64, rest: &mut &'a [u8]) -> Read<&'a [u8]> {
    let taken = usize::try_from(count).ok().and_then(|count| rest.split_off(..count));
    taken.ok_or_else(|| "something in it runs past its end".into())
}

impl Stored for u8 {
    fn write(&self, out: &mut Vec<u8>) {
        out.push(*self);
    }

    fn read(rest: &mut &[u8]) -> Read<Self> {
        take(1, rest).map(|byte| byte[0])
    }

    fn write_all(all: &[Self], out: &mut Vec<u8>) {
        out.extend(all);
    }

    fn read_all(count: u64, rest: &mut &[u8]) -> Read<Vec<Self>> {
        take(count, rest).map(Vec::from)
    }
}

impl Stored for u64 {
    fn write(&self, out: &mut Vec<u8>) {
        out.extend(self.to_le_bytes());
    }

    fn read(rest: &mut &[u8]) -> Read<Self> {
        take(8, rest).map(|bytes| Self::from_le_bytes(bytes.as_chunks().0[0]))
    }
}

macro_rules! narrower {
    ($($ty:ty as $wide:ty),*) => {$(
        impl Stored for $ty {
            fn write(&self, out: &mut Vec<u8>) {
                (*self as $wide as u64).write(out);
            }

            fn read(rest: &mut &[u8]) -> Read<Self> {
                let number = u64::read(rest)? as $wide;
                number.try_into().map_err(|_| format!("the number {number} is out of range"))
            }
        }
    )*};
}

narrower!(u32 as u64, usize as u64, i32 as i64);

impl Stored for bool {
    fn write(&self, out: &mut Vec<u8>) {
        u64::from(*self).write(out);
    }

    fn read(rest: &mut &[u8]) -> Read<Self> {
        match u64::read(rest)? {
            flag @ (0 | 1) => Ok(flag == 1),
            other => Err(format!("a flag is {other}")),
        }
    }
}

impl Stored for String {
    fn write(&self, out: &mut Vec<u8>) {
        self.len().write(out);
        out.extend(self.as_bytes());
    }

    fn read(rest: &mut &[u8]) -> Read<Self> {
        Self::from_utf8(Vec::read(rest)?).map_err(|_| "a text is not UTF-8".into())
    }
}

impl<T: Stored> Stored for Vec<T> {
    fn write(&self, out: &mut Vec<u8>) {
        self.len().write(out);
        T::write_all(self, out);
    }

    fn read(rest: &mut &[u8]) -> Read<Self> {
        T::read_all(u64::read(rest)?, rest)
    }
}

/// Without its length.
impl<T: Stored, const N: usize> Stored for [T; N] {
    fn write(&self, out: &mut Vec<u8>) {
        T::write_all(self, out);
    }

    fn read(rest: &mut &[u8]) -> Read<Self> {
        Ok(T::read_all(N as u64, rest)?.try_into().ok().expect("it has read that many"))
    }
}

/// A flag, and then the value if there is one.
impl<T: Stored> Stored for Option<T> {
    fn write(&self, out: &mut Vec<u8>) {
        self.is_some().write(out);
        self.iter().for_each(|value| value.write(out));
    }

    fn read(rest: &mut &[u8]) -> Read<Self> {
        bool::read(rest)?.then(|| T::read(rest)).transpose()
    }
}

/// Stores a struct as these fields, in order.
#[macro_export]
#[doc(hidden)]
macro_rules! stored_fields {
    ($($name:ident { $($field:ident),* })*) => {$(
        impl $crate::format::Stored for $name {
            fn write(&self, out: &mut Vec<u8>) {
                $($crate::format::Stored::write(&self.$field, out);)*
            }

            fn read(rest: &mut &[u8]) -> Result<Self, String> {
                Ok(Self { $($field: $crate::format::Stored::read(rest)?),* })
            }
        }
    )*};
}

/// Stores an enum as the number of its variant, and then that one's fields.
macro_rules! stored_variants {
    ($($name:ident {
        $($number:literal: $variant:ident $(($($part:ident),*))? $({$($field:ident),*})?,)*
    })*) => {$(
        impl Stored for $name {
            fn write(&self, out: &mut Vec<u8>) {
                match self {$(
                    Self::$variant $(($($part),*))? $({$($field),*})? => {
                        u64::write(&$number, out);
                        $($($part.write(out);)*)?
                        $($($field.write(out);)*)?
                    }
                )*}
            }

            fn read(rest: &mut &[u8]) -> Result<Self, String> {
                match u64::read(rest)? {
                    $($number => {
                        $($(let $part = Stored::read(rest)?;)*)?
                        $($(let $field = Stored::read(rest)?;)*)?
                        Ok(Self::$variant $(($($part),*))? $({$($field),*})?)
                    })*
                    other => Err(format!("there is no kind {other} of `{}`", stringify!($name))),
                }
            }
        }
    )*};
}

pub(super) use stored_variants;
