//! Registers, and the text of a kernel's body.

use std::fmt;

use isokern_ir::analysis::{Aliasing, spin_loops};
use isokern_ir::{Constant, Function, Inst, Label, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::memory::Pointers;

/// Appends one instruction.
macro_rules! emit {
    ($writer:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $writer.text.extend(["\t", &line, ";\n"]);
    }};
}
pub(super) use emit;

/// A register has a width and no type. `I8` and `I16` values are zero-extended to 32 bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Register {
    pub bits: u32,
    index: usize,
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let class = match self.bits {
            1 => 'p',
            16 => 'h',
            32 => 'r',
            _ => 'd',
        };
        write!(f, "%{class}{}", self.index)
    }
}

pub(super) struct Writer<'a> {
    pub function: &'a Function,
    pub pointers: Pointers,
    pub aliasing: Aliasing<'a>,
    pub fast_math: bool,
    /// Whether an item's lane is the low bits of its id along `x`.
    pub warps_lie_along_x: bool,
    /// Whether the kernel has a loop that may wait for another item.
    pub spins: bool,
    /// The members that last met, if no write and no branch has come since.
    pub met: Option<Register>,
    pub text: String,
    /// The blocks and loops around the instruction that is being written.
    pub targets: FxHashMap<Label, &'a Inst>,
    definitions: Vec<Option<&'a Inst>>,
    registers: Vec<Option<Register>>,
    /// How many there are of 1, 16, 32 and 64 bits.
    register_counts: [usize; 4],
}

impl<'a> Writer<'a> {
    pub fn new(
        function: &'a Function,
        pointers: Pointers,
        aliasing: Aliasing<'a>,
        fast_math: bool,
        [x, y, z]: [u32; 3],
    ) -> Self {
        Self {
            function,
            pointers,
            aliasing,
            fast_math,
            warps_lie_along_x: x.is_multiple_of(32) || y * z == 1,
            spins: !spin_loops(function).is_empty(),
            met: None,
            text: String::new(),
            targets: FxHashMap::default(),
            definitions: function.definitions(),
            registers: vec![None; function.types.len()],
            register_counts: [0; 4],
        }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    pub fn register(&mut self, value: Value) -> Register {
        let known = self.registers[value.index()];
        let register = known.unwrap_or_else(|| match self.ty(value) {
            Type::Bool => self.temporary(1),
            ty => self.temporary(ty.bits().max(32)),
        });
        *self.registers[value.index()].insert(register)
    }

    pub fn temporary(&mut self, bits: u32) -> Register {
        let count = &mut self.register_counts[bits.ilog2().saturating_sub(3) as usize];
        *count += 1;
        Register { bits, index: *count - 1 }
    }

    /// Writes `operation` with a new register as its destination.
    pub fn compute(
        &mut self,
        bits: u32,
        operation: &str,
        operands: &[&dyn fmt::Display],
    ) -> Register {
        let result = self.temporary(bits);
        let operands: String = operands.iter().map(|operand| format!(", {operand}")).collect();
        emit!(self, "{operation} {result}{operands}");
        result
    }

    pub fn copy(&mut self, to: Register, from: impl fmt::Display) {
        emit!(self, "mov.{} {to}, {from}", untyped(to.bits));
    }

    /// The value's register, or a copy whose sign fills the unused bits.
    pub fn sign_extended(&mut self, value: Value) -> Register {
        let register = self.register(value);
        match self.ty(value).bits() {
            bits @ (8 | 16) => self.compute(32, &format!("cvt.s32.s{bits}"), &[&register]),
            _ => register,
        }
    }

    /// Clears the bits of the value's register that its type lacks.
    pub fn wrap(&mut self, value: Value) {
        if let ty @ (Type::I8 | Type::I16) = self.ty(value) {
            let register = self.register(value);
            emit!(self, "and.b32 {register}, {register}, {:#x}", ty.mask());
        }
    }

    pub fn definition(&self, value: Value) -> Option<&'a Inst> {
        self.definitions[value.index()]
    }

    pub fn constant(&self, value: Value) -> Option<Constant> {
        match self.definition(value)?.op {
            Op::Const(constant) => Some(constant),
            _ => None,
        }
    }

    pub fn declarations(&self) -> String {
        let [p, h, r, d] = self.register_counts.map(|count| count.max(1));
        format!("\t.reg .pred %p<{p}>;\n\t.reg .b16 %h<{h}>;\n")
            + &format!("\t.reg .b32 %r<{r}>;\n\t.reg .b64 %d<{d}>;\n")
    }
}

/// The suffix of moves and logic on registers of this width.
pub(super) fn untyped(bits: u32) -> &'static str {
    match bits {
        1 => "pred",
        32 => "b32",
        _ => "b64",
    }
}
