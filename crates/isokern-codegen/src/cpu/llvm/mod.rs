//! Writing LLVM's text form, as LLVM 15 and later read it.

mod arithmetic;
mod convert;
mod operand;
mod vector;

use std::collections::BTreeSet;
use std::fmt::{self, Display, Write};

use rustc_hash::FxHashMap;

use super::Target;
pub use operand::{Element, Name, Operand, Ty};

/// Writes an instruction that has a result of the given type.
macro_rules! value {
    ($writer:expr, $ty:expr, $($format:tt)*) => {
        $writer.value($ty, format_args!($($format)*))
    };
}

/// Writes an instruction that has no result.
macro_rules! effect {
    ($writer:expr, $($format:tt)*) => {
        $writer.effect(format_args!($($format)*))
    };
}

pub(super) use {effect, value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block(u32);

impl Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "label %b{}", self.0)
    }
}

/// A stack slot that LLVM turns back into registers, so that we need not place phis.
#[derive(Clone, Copy, Debug)]
pub struct Variable {
    slot: Operand,
    ty: Ty,
}

/// Writes one function.
pub struct Writer {
    pub target: Target,
    /// Put after the name of each float operation.
    float_flags: &'static str,
    params: Vec<String>,
    slots: String,
    body: String,
    declarations: BTreeSet<String>,
    names: u32,
    /// The registers that each wide mask was joined from.
    parts: FxHashMap<Name, Vec<Operand>>,
}

impl Writer {
    pub fn new(target: Target, fast_math: bool) -> Self {
        Self {
            target,
            // With `nnan` or `ninf`, a NaN could become poison, and get past a bounds check.
            // With `reassoc`, LLVM would cancel the `(x + c) - c` by which the maths functions round.
            float_flags: if fast_math { " nsz arcp contract afn" } else { "" },
            params: Vec::new(),
            slots: String::new(),
            body: String::new(),
            declarations: BTreeSet::new(),
            names: 0,
            parts: FxHashMap::default(),
        }
    }

    fn register(&mut self, ty: Ty) -> Operand {
        self.names += 1;
        Operand { ty, name: Name::Register(self.names) }
    }

    pub fn param(&mut self, ty: Ty, attributes: &str) -> Operand {
        let param = self.register(ty);
        self.params.push(format!("{ty} {attributes} {param:#}"));
        param
    }

    pub fn value(&mut self, ty: Ty, text: fmt::Arguments<'_>) -> Operand {
        let result = self.register(ty);
        effect!(self, "{result:#} = {text}");
        result
    }

    pub fn effect(&mut self, text: fmt::Arguments<'_>) {
        _ = writeln!(self.body, "  {text}");
    }

    /// Calls `llvm.NAME`, whose name is completed by the mangled `overloads`.
    pub fn intrinsic(
        &mut self,
        name: &str,
        overloads: &[Ty],
        result: Option<Ty>,
        args: &[Operand],
    ) -> Operand {
        let name = overloads.iter().fold(format!("@llvm.{name}"), |n, ty| n + "." + &ty.mangled());
        let returns = result.map_or("void".into(), |ty| ty.to_string());
        let types = list(args.iter().map(|arg| arg.ty));
        self.declarations.insert(format!("declare {returns} {name}({types})"));
        let args = list(args);
        let Some(ty) = result else {
            effect!(self, "call void {name}({args})");
            return Ty::BOOL.constant(0);
        };
        let floats = matches!(ty.element, Element::Float | Element::Double);
        let flags = if floats { self.float_flags } else { "" };
        value!(self, ty, "call{flags} {ty} {name}({args})")
    }

    /// Calls an intrinsic whose result has the type of its first argument.
    pub fn call(&mut self, name: &str, args: &[Operand]) -> Operand {
        self.intrinsic(name, &[args[0].ty], Some(args[0].ty), args)
    }

    /// Read-only bytes. Each number is given one content.
    pub fn data(&mut self, number: u32, bytes: &[u8], align: u64) -> Operand {
        let mut text = format!("@data{number} = private constant [{} x i8] c\"", bytes.len());
        bytes.iter().for_each(|byte| _ = write!(text, "\\{byte:02X}"));
        self.declarations.insert(format!("{text}\", align {align}"));
        Operand { ty: Ty::PTR, name: Name::Data(number) }
    }

    pub fn block(&mut self) -> Block {
        self.names += 1;
        Block(self.names)
    }

    /// Begins a block. The one before it has ended.
    pub fn start(&mut self, block: Block) {
        _ = writeln!(self.body, "b{}:", block.0);
    }

    pub fn jump(&mut self, to: Block) {
        effect!(self, "br {to}");
    }

    /// Ends the current block by going on into another.
    pub fn fall_into(&mut self, block: Block) {
        self.jump(block);
        self.start(block);
    }

    pub fn branch(&mut self, condition: Operand, if_true: Block, if_false: Block) {
        effect!(self, "br {condition}, {if_true}, {if_false}");
    }

    /// Goes on here if the condition holds.
    pub fn unless_jump(&mut self, condition: Operand, otherwise: Block) {
        let next = self.block();
        self.branch(condition, next, otherwise);
        self.start(next);
    }

    /// Goes on here if the condition holds, as it nearly always does.
    pub fn expect(&mut self, condition: Operand, otherwise: Block) {
        if !condition.is_true() {
            let next = self.block();
            self.branch_likely(condition, next, otherwise);
            self.start(next);
        }
    }

    pub fn branch_likely(&mut self, condition: Operand, likely: Block, rare: Block) {
        effect!(self, "br {condition}, {likely}, {rare}, !prof !0");
    }

    /// Runs one of two pieces of code, the first by far the more often, and gives its result.
    pub fn either(
        &mut self,
        condition: Operand,
        result: Option<Ty>,
        mut arm: impl FnMut(&mut Self, bool) -> Option<Operand>,
    ) -> Option<Operand> {
        let variable = result.map(|ty| self.variable(ty));
        let [likely, rare, end] = [(); 3].map(|()| self.block());
        self.branch_likely(condition, likely, rare);
        for (block, taken) in [(likely, true), (rare, false)] {
            self.start(block);
            if let (Some(value), Some(variable)) = (arm(self, taken), variable) {
                self.set(variable, value);
            }
            self.jump(end);
        }
        self.start(end);
        variable.map(|variable| self.get(variable))
    }

    /// Stack memory for as many scalars as the type has lanes.
    pub fn stack(&mut self, ty: Ty) -> Operand {
        let slot = self.register(Ty::PTR);
        _ = writeln!(self.slots, "  {slot:#} = alloca {ty}, align {}", (ty.bytes() * 8).min(32));
        slot
    }

    pub fn variable(&mut self, ty: Ty) -> Variable {
        Variable { slot: self.stack(self.held(ty)), ty }
    }

    /// Without mask registers, LLVM would pack and unpack a vector of `i1` at each phi.
    fn held(&self, ty: Ty) -> Ty {
        let widens = ty.bits() == 1 && ty.lanes > 1 && !self.target.has_mask_registers();
        if widens { ty.of_ints(32) } else { ty }
    }

    pub fn set(&mut self, variable: Variable, value: Operand) {
        let value = self.convert("sext", value, self.held(variable.ty));
        self.store(variable.slot, value);
    }

    pub fn clear(&mut self, variable: Variable) {
        self.store(variable.slot, self.held(variable.ty).constant(0));
    }

    pub fn get(&mut self, variable: Variable) -> Operand {
        let held = self.load(variable.slot, self.held(variable.ty));
        if held.ty == variable.ty { held } else { self.icmp("slt", held, held.ty.constant(0)) }
    }

    pub fn load(&mut self, address: Operand, ty: Ty) -> Operand {
        value!(self, ty, "load {ty}, {address}, align {}", ty.bytes())
    }

    pub fn store(&mut self, address: Operand, value: Operand) {
        effect!(self, "store {value}, {address}, align {}", value.ty.bytes());
    }

    /// Either operand may be a vector.
    pub fn offset(&mut self, address: Operand, bytes: Operand) -> Operand {
        let ty = Ty::PTR.times(address.ty.lanes.max(bytes.ty.lanes));
        value!(self, ty, "getelementptr i8, {address}, {bytes}")
    }

    pub fn advance(&mut self, address: Operand, bytes: i64) -> Operand {
        if bytes == 0 { address } else { self.offset(address, Ty::I64.constant(bytes)) }
    }

    /// The whole module. The function returns an `i32`.
    pub fn finish(self, name: &str, features: &str) -> String {
        let Self { target, params, slots, body, declarations, .. } = self;
        let declarations = Vec::from_iter(declarations).join("\n");
        let (triple, cpu, bits) = (target.triple(), target.cpu(), target.lanes() * 32);
        format!(
            "target triple = \"{triple}\"\n\
             {declarations}\n\
             define i32 @{name}({params}) #0 {{\n{slots}{body}}}\n\
             attributes #0 = {{ nounwind \"target-cpu\"=\"{cpu}\" \"target-features\"=\"{features}\" \"probe-stack\"=\"inline-asm\" \
             \"prefer-vector-width\"=\"{bits}\" \"min-legal-vector-width\"=\"{bits}\" }}\n\
             !0 = !{{!\"branch_weights\", i32 2000, i32 1}}\n",
            params = list(params),
        )
    }
}

pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut text = String::new();
    for item in items {
        _ = write!(text, "{}{item}", if text.is_empty() { "" } else { ", " });
    }
    text
}
