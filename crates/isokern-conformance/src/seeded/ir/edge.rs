//! Numbers that operations tend to get wrong.

use isokern_ir::{Constant, Type};

use crate::seeded::choices::{Choices, Choose};

pub const INTS: [Type; 4] = [Type::I32, Type::I64, Type::I8, Type::I16];
pub const FLOATS: [Type; 2] = [Type::F32, Type::F64];
/// The types that memory holds, apart from pointers.
pub const NUMBERS: [Type; 6] = [Type::I32, Type::I64, Type::F32, Type::F64, Type::I8, Type::I16];

pub fn constant(choose: &mut impl Choose, ty: Type) -> Constant {
    match ty {
        Type::Bool => choose.one_in(2).into(),
        Type::F32 | Type::F64 => float(choose, ty),
        _ => Constant::new(ty, integer(choose, ty)),
    }
}

fn integer(choose: &mut impl Choose, ty: Type) -> u64 {
    let bits = u64::from(ty.bits());
    match choose.below(8) {
        0 | 1 => choose.below(10),
        2 => choose.below(5).wrapping_neg(),
        3 => 1 << choose.below(bits),
        4 => (1u64 << choose.below(bits)).wrapping_add(choose.below(3)).wrapping_sub(1),
        5 => (1u64 << (bits - 1)).wrapping_add(choose.below(5)).wrapping_sub(2),
        6 => choose.below(2 * bits + 2),
        _ => choose.word(),
    }
}

fn float(choose: &mut impl Choose, ty: Type) -> Constant {
    let from =
        |value: f64| if ty == Type::F32 { Constant::from(value as f32) } else { value.into() };
    let infinity = from(f64::INFINITY).bits();
    let magnitude = match choose.below(8) {
        0 | 1 => from(choose.below(8) as f64 / 2.0).bits(),
        2 => from(choose.below(1 << 20) as f64 / 997.0).bits(),
        // Next to the limits of the integer types, of a half, and of exact integers in a float.
        3 | 4 => {
            let power = choose.pick(&[0, 7, 8, 15, 16, 23, 24, 31, 32, 52, 63, 64, -1, -14, -25]);
            let near = 2f64.powi(power) - choose.pick(&[0.0, 0.5, 1.0, 16.0]);
            from(if near > 0.0 { near } else { 2f64.powi(power) }).bits() + choose.below(3) - 1
        }
        5 => choose.pick(&[infinity, infinity - 1, infinity + 1, ty.mask() >> 1]),
        // Subnormals, and the least normal number.
        6 => choose.pick(&[
            1,
            3,
            (infinity & infinity.wrapping_neg()) - 1,
            infinity & infinity.wrapping_neg(),
        ]),
        _ => choose.word(),
    };
    Constant::new(ty, magnitude ^ (u64::from(choose.one_in(3)) << (ty.bits() - 1)))
}

/// Words that are packed with such numbers, of each type in turn.
pub fn words(seed: u64, count: usize) -> Vec<u64> {
    let word = |index: usize| {
        let mut choices = Choices::seeded(seed << 32 | index as u64);
        let ty = choices.pick(&NUMBERS);
        let shifts = (0..64).step_by(ty.bits() as usize);
        shifts.fold(0, |word, shift| word | constant(&mut choices, ty).bits() << shift)
    };
    (0..count).map(word).collect()
}
