//! Orders, as functions that say whether their first argument comes before their second.

use std::cmp::Ordering;

use isokern_lang::{Float, Plain, Value, f16, func};

use super::Function;

/// Least first. Floats are in the order of `total_cmp`, and tuples in that of a dictionary.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::algorithms::Ascending;
///
/// assert!(Ascending.call((-0.0f32, 0.0)) && Ascending.call(((1, 9), (2, 0))));
/// ```
#[derive(Clone, Copy, Debug, Value)]
pub struct Ascending;

/// The reverse of [`Ascending`]. A stable sort still keeps equal keys in their order.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::algorithms::Descending;
///
/// assert!(Descending.call((2, 1)) && !Descending.call((1, 1)));
/// ```
#[derive(Clone, Copy, Debug, Value)]
pub struct Descending;

/// The reverse of an order.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::algorithms::Reversed;
///
/// let nearest_first = function!(|a: i32, b: i32| -> bool { a.abs() < b.abs() });
/// assert!(Reversed(nearest_first).call((-5, 2)));
/// ```
#[derive(Clone, Copy, Debug, Value)]
pub struct Reversed<F>(pub F);

/// How a key's bits give its place.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum KeyKind {
    Unsigned,
    Signed,
    Float,
}

/// An order that sorting by digits can follow.
#[derive(Clone, Copy)]
pub struct Radix {
    pub(crate) kind: KeyKind,
    pub(crate) descends: bool,
}

impl Radix {
    const fn of(kind: Option<KeyKind>, descends: bool) -> Option<Self> {
        match kind {
            Some(kind) => Some(Self { kind, descends }),
            None => None,
        }
    }

    /// What to flip in a key whose top bit is clear, and in one where it is set, so that the order
    /// becomes that of unsigned numbers.
    pub(crate) fn flips(self, key_bytes: usize) -> [u64; 2] {
        let (all, top) = (u64::MAX >> (64 - 8 * key_bytes), 1 << (8 * key_bytes - 1));
        let flips = match self.kind {
            KeyKind::Unsigned => [0, 0],
            KeyKind::Signed => [top, top],
            KeyKind::Float => [top, all],
        };
        flips.map(|flip| if self.descends { flip ^ all } else { flip })
    }
}

/// Users cannot name it.
pub trait Sealed {}

/// What [`Ascending`] and [`Descending`] can order: numbers, `bool` and tuples of them. It is sealed.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::algorithms::{Ascending, SortKey};
///
/// fn is_in_order<K: SortKey>(keys: &[K]) -> bool {
///     keys.windows(2).all(|pair| !Ascending.call((pair[1], pair[0])))
/// }
///
/// assert!(is_in_order(&[(false, 2.5), (true, 0.0), (true, f32::NAN)]));
/// ```
#[func]
#[diagnostic::on_unimplemented(
    message = "a `{Self}` has no order of its own",
    note = "give one, as `function!(|a: T, b: T| -> bool {{ a.x < b.x }})`"
)]
pub trait SortKey: Plain + Sealed {
    #[doc(hidden)]
    const __KIND: Option<KeyKind>;

    #[doc(hidden)]
    fn __is_before(a: Self, b: Self) -> bool;
}

macro_rules! primitive_keys {
    ($($ty:ident)*: $kind:ident, |$a:ident, $b:ident| $body:expr) => {$(
        impl Sealed for $ty {}

        #[func]
        impl SortKey for $ty {
            const __KIND: Option<KeyKind> = Some(KeyKind::$kind);

            #[inline(always)]
            fn __is_before($a: Self, $b: Self) -> bool {
                $body
            }
        }
    )*};
}

primitive_keys!(bool: Unsigned, |a, b| !a & b);
primitive_keys!(u8 u16 u32 u64 usize: Unsigned, |a, b| a < b);
primitive_keys!(i8 i16 i32 i64 isize: Signed, |a, b| a < b);
primitive_keys!(f16 f32 f64: Float, |a, b| Float::total_cmp(&a, &b) == Ordering::Less);

macro_rules! tuple_keys {
    ($(($($part:ident $index:tt)*) $last:ident $end:tt;)*) => {$(
        impl<$($part,)* $last> Sealed for ($($part,)* $last,) {}

        #[func]
        impl<$($part: SortKey,)* $last: SortKey> SortKey for ($($part,)* $last,) {
            const __KIND: Option<KeyKind> = None;

            fn __is_before(a: Self, b: Self) -> bool {
                let (mut is_before, mut is_tied) = (false, true);
                $(
                    let is_less = $part::__is_before(a.$index, b.$index);
                    is_before |= is_tied & is_less;
                    is_tied &= !is_less & !$part::__is_before(b.$index, a.$index);
                )*
                is_before | is_tied & $last::__is_before(a.$end, b.$end)
            }
        }
    )*};
}

tuple_keys! {
    (A 0) B 1; (A 0 B 1) C 2; (A 0 B 1 C 2) D 3; (A 0 B 1 C 2 D 3) E 4; (A 0 B 1 C 2 D 3 E 4) F 5;
    (A 0 B 1 C 2 D 3 E 4 F 5) G 6; (A 0 B 1 C 2 D 3 E 4 F 5 G 6) H 7;
}

#[func]
impl<K: SortKey> Function<(K, K)> for Ascending {
    type Output = bool;

    const __RADIX: Option<Radix> = Radix::of(K::__KIND, false);

    fn call(self, (a, b): (K, K)) -> bool {
        K::__is_before(a, b)
    }
}

#[func]
impl<K: SortKey> Function<(K, K)> for Descending {
    type Output = bool;

    const __RADIX: Option<Radix> = Radix::of(K::__KIND, true);

    fn call(self, (a, b): (K, K)) -> bool {
        K::__is_before(b, a)
    }
}

#[func]
impl<K: Plain, F: Function<(K, K), Output = bool>> Function<(K, K)> for Reversed<F> {
    type Output = bool;

    fn call(self, (a, b): (K, K)) -> bool {
        self.0.call((b, a))
    }
}
