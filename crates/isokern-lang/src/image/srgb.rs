//! The sRGB format. Its conversions are tables, and so are correctly rounded.

use super::{Texel, Unorm};
use crate::{Element, Vector, func, vec4};

/// Red, green and blue in the sRGB encoding, and a linear alpha. Kernels see linear light.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::image::{Srgba8, Texel};
///
/// assert_eq!(Srgba8::encode(vec4(0.5, 0.0, 1.0, 0.2)), Srgba8([188, 0, 255, 51]));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Element)]
#[repr(transparent)]
pub struct Srgba8(pub [u8; 4]);

#[func]
impl Texel for Srgba8 {
    type Number = f32;

    fn decode(self) -> Vector<f32, 4> {
        let [red, green, blue, alpha] = self.0;
        let alpha = Unorm(alpha).decode()[0];
        vec4(LIGHT[red as usize], LIGHT[green as usize], LIGHT[blue as usize], alpha)
    }

    fn encode(value: Vector<f32, 4>) -> Self {
        let alpha = <Unorm<u8> as Texel>::encode(Vector::splat(value[3]));
        Self([nearest_code(value[0]), nearest_code(value[1]), nearest_code(value[2]), alpha.0])
    }
}

/// A NaN fails every comparison, and gives 0.
#[func]
fn nearest_code(light: f32) -> u8 {
    let mut code = 0u32;
    for bit in (0..8).rev() {
        let higher = code | (1 << bit);
        code = if light >= LEAST_LIGHT[(higher & 255) as usize] { higher } else { code };
    }
    code as u8
}

/// What each code stands for.
static LIGHT: [f32; 256] = {
    let (mut table, mut code) = ([0.0; 256], 0);
    while code < 256 {
        table[code] = light(code as f64) as f32;
        code += 1;
    }
    table
};

/// The least `f32` that rounds to each code.
static LEAST_LIGHT: [f32; 256] = {
    let (mut table, mut code) = ([0.0; 256], 1);
    while code < 256 {
        let exact = light(code as f64 - 0.5);
        let near = exact as f32;
        table[code] = if (near as f64) < exact { near.next_up() } else { near };
        code += 1;
    }
    table
};

const fn light(code: f64) -> f64 {
    let encoded = code / 255.0;
    if encoded <= 0.04045 {
        return encoded / 12.92;
    }
    // `powf` is not `const`. x^2.4 is x² times its own fifth root, which Newton's method finds.
    let base = (encoded + 0.055) / 1.055;
    let (square, mut root, mut step) = (base * base, 1.0, 0);
    while step < 16 {
        root = (4.0 * root + square / (root * root * root * root)) / 5.0;
        step += 1;
    }
    square * root
}
