//! The text so far, and the names of types and values.

use std::collections::BTreeSet;
use std::fmt;

use isokern_ir::lower::portable::Portable;
use isokern_ir::{Cast, Constant, Function, Inst, Op, Type, Value};

use super::turns::Turns;
use super::{Atomics, Dialect};

/// Appends one line.
macro_rules! emit {
    ($writer:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $writer.line(&line)
    }};
}
pub(super) use emit;

/// Deeper regions are not indented further, so that the text grows only with the kernel.
const MOST_INDENTS: usize = 16;

pub(super) struct Writer<'a> {
    pub portable: &'a Portable,
    pub function: &'a Function,
    pub atomics: Atomics,
    pub rounds_by_builtins: bool,
    pub turns: Option<Turns>,
    pub fast_math: bool,
    /// Whether the kernel looks at the number in any pointer.
    pub sees_addresses: bool,
    definitions: Vec<Option<&'a Inst>>,
    /// Lines that the body needs before the entry.
    pub needs: BTreeSet<String>,
    pub depth: usize,
    /// How many `If`s have been given labels.
    pub branches: u32,
    pub text: String,
}

/// A value's variable.
#[derive(Clone, Copy)]
pub(super) struct Name(pub Value);

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0.0)
    }
}

impl<'a> Writer<'a> {
    pub fn new(portable: &'a Portable, dialect: &Dialect, turns: Option<Turns>) -> Self {
        let function = portable.function();
        let is_address = |op| op == Op::Cast(Cast::PtrToInt);
        Self {
            portable,
            function,
            atomics: dialect.atomics,
            rounds_by_builtins: dialect.rounds_by_builtins,
            turns,
            fast_math: portable.module.kernels[0].fast_math,
            sees_addresses: function.body.contains(&is_address),
            definitions: function.definitions(),
            needs: BTreeSet::new(),
            depth: 1,
            branches: 0,
            text: String::new(),
        }
    }

    pub fn line(&mut self, line: &str) {
        self.text.extend(std::iter::repeat_n("  ", self.depth.min(MOST_INDENTS)));
        self.text.extend([line, "\n"]);
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    /// The instruction that gives a value, if its operands may be read where the value is used.
    /// Past a barrier at which items take turns, they may hold another item's numbers.
    pub fn definition(&self, value: Value) -> Option<&'a Inst> {
        self.definitions[value.index()].filter(|_| !self.is_kept(value))
    }

    /// The type's name in C.
    pub fn name_of(&mut self, ty: Type) -> &'static str {
        match ty {
            Type::Bool => "bool",
            Type::I8 => "uchar",
            Type::I16 => "ushort",
            Type::I32 => "uint",
            Type::I64 => "ulong",
            Type::F32 => "float",
            Type::F64 => {
                self.enable("cl_khr_fp64");
                "double"
            }
            Type::Ptr => "global uchar*",
        }
    }

    pub fn enable(&mut self, extension: &str) {
        self.needs.insert(format!("#pragma OPENCL EXTENSION {extension} : enable"));
    }

    pub fn declare(&mut self, value: Value) {
        if !self.is_kept(value) {
            let ty = self.name_of(self.ty(value));
            emit!(self, "{ty} {};", Name(value));
        }
    }

    pub fn define(&mut self, value: Value, expression: &str) {
        if self.is_kept(value) {
            return emit!(self, "{} = {expression};", Name(value));
        }
        let ty = self.name_of(self.ty(value));
        emit!(self, "{ty} {} = {expression};", Name(value));
    }

    /// Whether each item has its own in an array, which is declared before the body.
    fn is_kept(&self, value: Value) -> bool {
        self.turns.as_ref().is_some_and(|turns| turns.keeps(value))
    }

    /// Defines a value by inline PTX, in which it is `%0` and the operands follow.
    ///
    /// One with an `effect` stays where it is among the accesses to memory.
    pub fn ptx(&mut self, result: Value, code: &str, operands: &[(Type, String)], effect: bool) {
        let letter = |ty| match ty {
            Type::F32 => 'f',
            Type::F64 => 'd',
            Type::I64 | Type::Ptr => 'l',
            _ => 'r',
        };
        let input = |(ty, operand): &(Type, String)| format!("\"{}\"({operand})", letter(*ty));
        let inputs = operands.iter().map(input).collect::<Vec<_>>().join(", ");
        let output = format!("\"={}\"({})", letter(self.ty(result)), Name(result));
        let (volatile, clobbers) = if effect { (" volatile", " : \"memory\"") } else { ("", "") };
        self.declare(result);
        emit!(self, "__asm__{volatile}(\"{code}\" : {output} : {inputs}{clobbers});");
    }

    /// All that goes before the entry. Pragmas sort before the declarations that rely on them.
    pub fn prelude(&self) -> String {
        let contract = if self.fast_math { "ON" } else { "OFF" };
        let needs: String = self.needs.iter().flat_map(|line| [line, "\n"]).collect();
        format!("#pragma OPENCL FP_CONTRACT {contract}\n{needs}")
    }
}

/// The signed type of an integer's width.
pub(super) fn signed(ty: Type) -> &'static str {
    if ty == Type::I64 { "long" } else { "int" }
}

/// Floats are given by their bits, which no compiler rounds.
pub(super) fn literal(constant: Constant) -> String {
    let bits = constant.bits();
    match constant.ty() {
        Type::Bool => (bits != 0).to_string(),
        Type::I8 | Type::I16 | Type::I32 => format!("{bits}u"),
        Type::I64 => format!("{bits}ul"),
        Type::F32 => format!("as_float({bits:#x}u)"),
        Type::F64 => format!("as_double({bits:#x}ul)"),
        Type::Ptr => "(global uchar*)0".into(),
    }
}
