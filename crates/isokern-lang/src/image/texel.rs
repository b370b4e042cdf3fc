//! The formats of texels.

use crate::{Element, Number, Vector, f16, func, vec4};

/// The format of an image: how a texel is stored, and what kernels see of it.
///
/// A channel by itself is one, and so is an array of one to four. For a format of your own,
/// implement this under `#[func]`.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::image::Texel;
///
/// #[derive(Clone, Copy, Element)]
/// #[repr(transparent)]
/// struct Percent(u8);
///
/// #[func]
/// impl Texel for Percent {
///     type Number = f32;
///
///     fn decode(self) -> Vector<f32, 4> {
///         vec4(self.0 as f32 / 100.0, 0.0, 0.0, 1.0)
///     }
///
///     fn encode(value: Vector<f32, 4>) -> Self {
///         Percent((value.x() * 100.0).round() as u8)
///     }
/// }
///
/// assert_eq!(View::new(&[Percent(25)], [1]).read([0]).x(), 0.25);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a format of texels",
    note = "a channel is `Unorm`, `Snorm`, `f16`, `f32` or an integer of up to 32 bits, and a \
            texel is one channel, an array of up to four, `Srgba8` or `Bgra8`"
)]
#[func]
pub trait Texel: Element {
    /// What kernels see each channel as: `f32`, or for integers `u32` or `i32`.
    type Number: Number;

    /// Red, green, blue and alpha. Those that the format lacks are 0, 0, 0 and 1.
    fn decode(self) -> Vector<Self::Number, 4>;

    /// The nearest texel. Channels that the format lacks are dropped.
    fn encode(value: Vector<Self::Number, 4>) -> Self;
}

/// A texel of one channel. Users cannot name it, which seals it.
pub trait Channel: Texel {}

/// A `u8` or `u16` that stands for a number from 0 to 1.
///
/// ```
/// use isokern::image::{Texel, Unorm};
///
/// assert_eq!([0u8, 51, 255].map(|it| Unorm(it).decode().x()), [0.0, 0.2, 1.0]);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Element)]
#[repr(transparent)]
pub struct Unorm<T>(pub T);

/// An `i8` or `i16` that stands for a number from -1 to 1. Its two least values both mean -1.
///
/// ```
/// use isokern::image::{Snorm, Texel};
///
/// assert_eq!([-128i8, -127, 127].map(|it| Snorm(it).decode().x()), [-1.0, -1.0, 1.0]);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Element)]
#[repr(transparent)]
pub struct Snorm<T>(pub T);

/// Red, green, blue and alpha, each a byte that stands for a number from 0 to 1.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::image::{Rgba8, Texel, Unorm};
///
/// assert_eq!(Rgba8::encode(vec4(1.0, 0.2, 0.0, 1.0)), [255, 51, 0, 255].map(Unorm));
/// ```
pub type Rgba8 = [Unorm<u8>; 4];

/// Like [`Rgba8`], but stored as blue, green, red and alpha.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::image::{Bgra8, Texel};
///
/// assert_eq!(Bgra8::encode(vec4(1.0, 0.0, 0.0, 1.0)), Bgra8([0, 0, 255, 255]));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Element)]
#[repr(transparent)]
pub struct Bgra8(pub [u8; 4]);

macro_rules! channels {
    ($($channel:ty => $number:ty, |$stored:ident| $decode:expr, |$seen:ident| $encode:expr;)*) => {$(
        impl Channel for $channel {}

        #[func]
        impl Texel for $channel {
            type Number = $number;

            #[inline(always)]
            fn decode(self) -> Vector<$number, 4> {
                let $stored = self;
                vec4($decode, 0 as $number, 0 as $number, 1 as $number)
            }

            #[inline(always)]
            fn encode(value: Vector<$number, 4>) -> Self {
                let $seen = value[0];
                $encode
            }
        }
    )*};
}

// Casts to integers saturate and turn a NaN into 0, which is what these formats ask for.
channels! {
    f32 => f32, |c| c, |v| v;
    f16 => f32, |c| c.to_f32(), |v| f16::from_f32(v);
    Unorm<u8> => f32, |c| c.0 as f32 / 255.0, |v| Unorm((v * 255.0).round_ties_even() as u8);
    Unorm<u16> => f32, |c| c.0 as f32 / 65535.0, |v| Unorm((v * 65535.0).round_ties_even() as u16);
    Snorm<i8> => f32, |c| c.0.max(-127) as f32 / 127.0,
        |v| Snorm(((v * 127.0).round_ties_even() as i8).max(-127));
    Snorm<i16> => f32, |c| c.0.max(-32767) as f32 / 32767.0,
        |v| Snorm(((v * 32767.0).round_ties_even() as i16).max(-32767));
    u8 => u32, |c| c as u32, |v| v.min(255) as u8;
    u16 => u32, |c| c as u32, |v| v.min(65535) as u16;
    u32 => u32, |c| c, |v| v;
    i8 => i32, |c| c as i32, |v| v.clamp(-128, 127) as i8;
    i16 => i32, |c| c as i32, |v| v.clamp(-32768, 32767) as i16;
    i32 => i32, |c| c, |v| v;
}

macro_rules! arrays {
    ($($count:literal: [$($index:literal)*] [$($missing:ident)*];)*) => {$(
        #[func]
        impl<C: Channel> Texel for [C; $count] {
            type Number = C::Number;

            #[inline(always)]
            fn decode(self) -> Vector<C::Number, 4> {
                vec4($(self[$index].decode()[0],)* $(<C::Number as Number>::$missing,)*)
            }

            #[inline(always)]
            fn encode(value: Vector<C::Number, 4>) -> Self {
                [$(C::encode(Vector::splat(value[$index]))),*]
            }
        }
    )*};
}

arrays! {
    1: [0] [ZERO ZERO ONE];
    2: [0 1] [ZERO ONE];
    3: [0 1 2] [ONE];
    4: [0 1 2 3] [];
}

#[func]
impl Texel for Bgra8 {
    type Number = f32;

    #[inline(always)]
    fn decode(self) -> Vector<f32, 4> {
        let [blue, green, red, alpha] = self.0;
        [Unorm(red), Unorm(green), Unorm(blue), Unorm(alpha)].decode()
    }

    #[inline(always)]
    fn encode(value: Vector<f32, 4>) -> Self {
        let [red, green, blue, alpha] = <Rgba8 as Texel>::encode(value);
        Self([blue.0, green.0, red.0, alpha.0])
    }
}
