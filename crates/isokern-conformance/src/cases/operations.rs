//! Every pure operation of the IR, at every type, on every pair of awkward operands.
//!
//! The expected values come from [`isokern_ir::eval`], which is plain Rust.

use isokern_ir::{
    Axis, Binary, Builder, Builtin, Cast, Compare, Constant, ExitKind, Function, Module, Op,
    Parameter, Type, Unary, Value, eval,
};
use isokern_runtime::Grid;
use isokern_runtime::launch::{Argument, Kernel};

use super::prelude::*;
use crate::agree::all_pairs;

const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const FLOATS: [Type; 2] = [Type::F32, Type::F64];

/// An operation on an item's two operands.
#[derive(Clone, Copy, Debug)]
struct Form {
    op: Op,
    result: Type,
    /// Stands for the second operand: back ends have short cuts for constants.
    constant: Option<u64>,
}

fn awkward_integers(ty: Type) -> Vec<u64> {
    let (width, top) = (u64::from(ty.bits()), 1 << (ty.bits() - 1));
    let small = [0, 1, 2, 3, 7, 10, width - 1, width, width + 1, top - 1, top, top >> 1];
    // The last two round wrongly if they reach `f32` by way of `f64`, or through a signed type.
    let wide = [1 << 32, 0x1234_5678_9abc_def1, 0x0100_0001, (1 << 60) + (1 << 36) + 1, top + 129];
    let values = small.into_iter().chain(wide).flat_map(|bits| [bits, bits.wrapping_neg()]);
    values.map(|bits| bits & ty.mask()).collect()
}

fn awkward_floats(ty: Type) -> Vec<u64> {
    let halves = [0.0, 0.5, 1.0, 1.5, 2.5, 3.0, 0.1, 127.9, 128.0, 255.5, 256.0, 32768.0, 65519.9];
    let powers = [-25, -24, 23, 31, 32, 52, 63, 64].map(|exponent| 2f64.powi(exponent));
    let numbers = halves.into_iter().chain(powers).chain([65520.0, 1e-40, f64::INFINITY]);
    let encode = |number: f64| match ty {
        Type::F32 => Constant::from(number as f32).bits(),
        _ => number.to_bits(),
    };
    let (sign, infinity) = (1 << (ty.bits() - 1), encode(f64::INFINITY));
    // The least subnormal, the largest number, a signalling NaN and a quiet one.
    let edges = [1, infinity - 1, infinity + 1, sign - 1];
    numbers.map(encode).chain(edges).flat_map(|bits| [bits, bits | sign]).collect()
}

fn integer_forms(ty: Type) -> Vec<Form> {
    use {Binary::*, Compare::*, Unary::*};
    let form = |op, result| Form { op, result, constant: None };
    let unary = [Not, CountOnes, LeadingZeros, TrailingZeros, ReverseBits].map(Op::Unary);
    let binary = [Add, Sub, Mul, SMulHigh, UMulHigh, SMin, UMin, SMax, UMax, And, Or, Xor];
    let by_constants = [SDiv, UDiv, SRem, URem, Shl, SShr, UShr].map(Op::Binary);
    let same_type = unary.into_iter().chain(binary.map(Op::Binary)).chain(by_constants);
    let mut forms: Vec<_> = same_type.map(|op| form(op, ty)).collect();
    for bits in [0, 7, 8, ty.mask()] {
        forms.extend(by_constants.map(|op| Form { constant: Some(bits), ..form(op, ty) }));
    }
    forms.extend([Eq, Ne, SLt, SLe, ULt, ULe].map(|op| form(Op::Compare(op), Type::Bool)));
    let mut cast = |op, to| forms.push(form(Op::Cast(op), to));
    for to in INTEGERS {
        if to < ty {
            cast(Cast::Truncate, to);
        } else if to > ty {
            cast(Cast::ZeroExtend, to);
            cast(Cast::SignExtend, to);
        }
    }
    for to in FLOATS {
        cast(Cast::SignedToFloat, to);
        cast(Cast::UnsignedToFloat, to);
    }
    if ty == Type::I16 {
        cast(Cast::HalfToFloat, Type::F32);
    }
    forms
}

fn float_forms(ty: Type) -> Vec<Form> {
    use {Binary::*, Compare::*, Unary::*};
    let form = |op, result| Form { op, result, constant: None };
    let unary = [FNeg, FAbs, Sqrt, Floor, Ceil, Trunc, RoundEven].map(Op::Unary);
    let binary = [FAdd, FSub, FMul, FDiv, FMin, FMax, CopySign].map(Op::Binary);
    let same_type = unary.into_iter().chain(binary).chain([Op::Fma]);
    let mut forms: Vec<_> = same_type.map(|op| form(op, ty)).collect();
    // Zero, minus zero, one and three.
    for bits in [0, 1, 4, 10].map(|index| awkward_floats(ty)[index]) {
        forms.extend(binary.map(|op| Form { constant: Some(bits), ..form(op, ty) }));
    }
    forms.extend([FEq, FNe, FLt, FLe].map(|op| form(Op::Compare(op), Type::Bool)));
    for op in [Cast::FloatToSigned, Cast::FloatToUnsigned] {
        forms.extend(INTEGERS.map(|to| form(Op::Cast(op), to)));
    }
    if ty == Type::F32 {
        forms.push(form(Op::Cast(Cast::FloatToHalf), Type::I16));
    }
    let other = if ty == Type::F32 { Type::F64 } else { Type::F32 };
    forms.push(form(Op::Cast(Cast::FloatResize), other));
    forms
}

impl Form {
    fn emit(self, b: &mut Builder<Function>, x: Value, y: Value) -> Value {
        let y = self.constant.map_or(y, |bits| b.constant(Constant::new(b.ty(x), bits)));
        let operands = match self.op {
            Op::Unary(_) | Op::Cast(_) => 1,
            Op::Fma => 3,
            _ => 2,
        };
        let mut value = b.value(self.op, &[x, y, x][..operands], self.result);
        if self.result.is_float() {
            value = b.cast(Cast::Bits, value, self.result.as_int());
        }
        // Widening shows stray high bits, which a narrow store would hide.
        if b.ty(value) == Type::I64 { value } else { b.cast(Cast::ZeroExtend, value, Type::I64) }
    }

    fn accepts(self, queue: &Queue, ty: Type, [x, y]: [u64; 2], found: u64) -> Result<(), u64> {
        let y = self.constant.unwrap_or(y);
        let expected = match self.op {
            Op::Unary(op) => eval::unary(op, ty, x),
            Op::Binary(op) => eval::binary(op, ty, x, y),
            Op::Compare(op) => eval::compare(op, ty, x, y).into(),
            Op::Cast(op) => eval::cast(op, ty, self.result, x),
            _ => eval::fma(ty, x, y, x),
        };
        if [(ty, x), (ty, y), (self.result, expected)].into_iter().any(|it| may_flush(queue, it)) {
            return Ok(());
        }
        let is_free_nan = |bits: u64| match self.op {
            Op::Unary(Unary::FNeg | Unary::FAbs) | Op::Binary(Binary::CopySign) => false,
            Op::Cast(Cast::FloatToHalf) => bits & 0x7fff > 0x7c00,
            _ => self.result.is_float() && eval::compare(Compare::FNe, self.result, bits, bits),
        };
        if found == expected || is_free_nan(found) && is_free_nan(expected) {
            return Ok(());
        }
        Err(expected)
    }
}

/// Whether the device may take this number for zero, or what was rounded up to it.
fn may_flush(queue: &Queue, (ty, bits): (Type, u64)) -> bool {
    let (least_normal, subnormals) = match ty {
        Type::F32 => (1 << 23, Capability::SubnormalsF32),
        Type::F64 => (1 << 52, Capability::SubnormalsF64),
        _ => return false,
    };
    (1..=least_normal).contains(&(bits & ty.mask() >> 1)) && !has(queue, subnormals)
}

/// Item `i` reads pair `i`, and writes one word for each form.
fn kernel_for(ty: Type, forms: &[Form]) -> Result<Kernel> {
    let mut b = Builder::new(Function::new("operations"));
    let buffers = b.open(&[Type::Ptr, Type::Ptr]);
    let item = b.builtin(Builtin::GlobalId(Axis::X));
    let word = |b: &mut Builder<Function>, buffer, words_per_item: usize, index: usize| {
        let [stride, start] = [words_per_item, index].map(|words| b.constant(8 * words as u64));
        let bytes = b.binary(Binary::Mul, item, stride);
        let row = b.offset(buffer, bytes);
        b.offset(row, start)
    };
    let [x, y] = [0, 1].map(|index| {
        let place = word(&mut b, buffers[0], 2, index);
        b.load(place, ty)
    });
    for (index, form) in forms.iter().enumerate() {
        let (place, value) =
            (word(&mut b, buffers[1], forms.len(), index), form.emit(&mut b, x, y));
        b.store(place, value);
    }
    b.function().body = b.close(ExitKind::Return, &[]);

    let mut module = Module::default();
    let function = module.add_function(b.into_function());
    let parameters = [("pairs", true), ("results", false)];
    module.kernels.push(isokern_ir::Kernel {
        name: "operations".into(),
        function,
        parameters: parameters
            .map(|(name, read_only)| Parameter { name: name.into(), read_only })
            .into(),
        group_size: None,
        fast_math: false,
        needs_progress: false,
        cxx: false,
        indirect: false,
    });
    Kernel::new(module, 0)
}

fn compare_all(queue: &Queue, ty: Type, forms: &[Form], operands: &[u64]) -> Result<()> {
    let can_run = |form: &Form| form.result != Type::F64 || has(queue, Capability::F64);
    let forms = &Vec::from_iter(forms.iter().copied().filter(can_run));
    let pairs = all_pairs(operands);
    let (input, mut output) =
        (queue.upload(&pairs)?, queue.zeros::<u64>(pairs.len() * forms.len())?);
    let arguments = [Argument::buffer(&input), Argument::buffer_mut(&mut output)];
    // SAFETY: each item touches only its own pair and its own row of results.
    unsafe { kernel_for(ty, forms)?.launch(queue, Grid::items(pairs.len()), &arguments) }?;
    let results = queue.download(&output)?;
    let first_wrong = |(index, form): (usize, &Form)| {
        pairs.iter().zip(results.chunks(forms.len())).find_map(|(&pair, row)| {
            let (found, expected) = (row[index], form.accepts(queue, ty, pair, row[index]).err()?);
            Some(format!("{form:x?} of {ty:?} {pair:x?} is {found:#x}, not {expected:#x}"))
        })
    };
    let wrong: Vec<_> = forms.iter().enumerate().filter_map(first_wrong).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    Ok(())
}

fn integer_operations_are_exact_on_awkward_operands(queue: &Queue) -> Result<()> {
    let compare = |ty| compare_all(queue, ty, &integer_forms(ty), &awkward_integers(ty));
    INTEGERS.into_iter().try_for_each(compare)
}

fn float_operations_are_exact_on_awkward_operands(queue: &Queue) -> Result<()> {
    FLOATS
        .into_iter()
        .try_for_each(|ty| compare_all(queue, ty, &float_forms(ty), &awkward_floats(ty)))
}

cases![
    integer_operations_are_exact_on_awkward_operands,
    float_operations_are_exact_on_awkward_operands,
];
